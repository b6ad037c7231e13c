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

test("the README's job runs word for word, twice, and gives the values that it says", async () => {
  const { scripts, commands } = examplesOf("README.md");
  const { write, folder } = await readersFolder(true);
  const [sales, labels] = inLanguage(codeBlocks(readFileSync("README.md", "utf8")), "csv");
  write("sales.csv", sales);
  write("labels.csv", labels);
  write("job.mjs", scripts[0]);
  const job = () => spawnSync(process.execPath, ["job.mjs"], { cwd: folder, encoding: "utf8" });
  const printed = { stderr: "", stdout: `${/console.log.* \/\/ (.*)/.exec(scripts[0])[1]}\n` };
  expect([job(), job()]).toMatchObject([printed, printed]);
  expect(readFileSync(join(folder, "train.csv"), "utf8")).toMatch(/,spend_30d\n.*,20\n.*,35\n.*,\n$/);
  expectCommandsRun(commands, folder);
});

test("the README links to every page", () => {
  const readme = readFileSync("README.md", "utf8");
  expect(pages.slice(1).filter((page) => !readme.includes(`](${page})`))).toEqual([]);
});

function expectCommandsRun(commands, folder) {
  const env = { ...process.env, PATH: `${folder}/bin:${process.env.PATH}`, ALMANAC_STORE: "shop.duckdb" };
  const shell = spawnSync("bash", ["--norc", "-euo", "pipefail", "-c", commands.join("\n")], {
    cwd: folder,
    env,
    encoding: "utf8",
  });
  expect(shell.status === 0 ? "ran" : shell.stderr).toBe("ran");
}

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
