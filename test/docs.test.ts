import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { codeBlocks, expectScriptsRun, inLanguage, readersFolder } from "./support/examples.ts";

const pages = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

function examplesOf(page) {
  const blocks = codeBlocks(readFileSync(page, "utf8"));
  const code = (...languages) => inLanguage(blocks, ...languages);
  // Examples that need a server of the reader's own are left out.
  const local = (text) => !text.includes("://");
  return {
    scripts: code("js", "ts").filter(local),
    commands: code("sh").filter((text) => /^almanac /m.test(text) && local(text)),
  };
}

// The reference is made from the operations, whose examples the command line's tests parse.
const withExamples = pages.filter(
  (page) => !page.endsWith("reference.md") && Object.values(examplesOf(page)).flat().length > 0,
);

test.for(withExamples)("the examples in %s run", async (page) => {
  const { scripts, commands } = examplesOf(page);
  const { write, folder } = await readersFolder(
    [...scripts, ...commands].some((text) => /create: true|--create/.test(text)),
  );
  await expectScriptsRun(scripts, { write, folder });
  const env = { ...process.env, PATH: `${folder}/bin:${process.env.PATH}`, ALMANAC_STORE: "shop.duckdb" };
  const shell = spawnSync("bash", ["--norc", "-euo", "pipefail", "-c", commands.join("\n")], {
    cwd: folder,
    env,
    encoding: "utf8",
  });
  expect(shell.status === 0 ? "ran" : shell.stderr).toBe("ran");
});

test.for(pages)("the links in %s lead somewhere", (page) => {
  const links = [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const target = path === "" ? page : join(dirname(page), path);
    if (!existsSync(target) || anchor === undefined) return !existsSync(target);
    const headings = [...readFileSync(target, "utf8").matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading.toLowerCase(),
    );
    return !headings.some((heading) => heading.replaceAll(/[^\w -]/g, "").replaceAll(" ", "-") === anchor);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
