import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { codeBlocks, examplesOf, expectCommandsRun, inLanguage, pages, readersFolder } from "./support/examples.ts";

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
