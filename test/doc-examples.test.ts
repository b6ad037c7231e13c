import { test } from "vitest";
import { examplesOf, expectCommandsRun, expectScriptsRun, pages, readersFolder } from "./support/examples.ts";

// The reference is made from the operations, whose examples the command line's tests parse.
// The README brings its own files.
const withExamples = pages.filter(
  (page) => !/reference.md|README.md/.test(page) && Object.values(examplesOf(page)).flat().length > 0,
);

test.for(withExamples)("the examples in %s run", async (page) => {
  const { scripts, commands } = examplesOf(page);
  const { write, folder } = await readersFolder(
    [...scripts, ...commands].some((text) => /create: true|--create/.test(text)),
  );
  await expectScriptsRun(scripts, { write, folder });
  expectCommandsRun(commands, folder);
});
