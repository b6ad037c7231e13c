import { expect, onTestFinished, test, vi } from "vitest";
import { operations } from "../../src/app.ts";
import { programs } from "../../src/cli/programs.ts";
import { globalFlags } from "../../src/cli/syntax/flags.ts";
import { parseCommandLine } from "../../src/cli/syntax/parse.ts";
import { describeOperation } from "../../src/kernel/describe.ts";
import { errorCodes } from "../../src/kernel/errors.ts";
import { toolNameOf } from "../../src/kernel/operation.ts";
import { settingNames, variableOf } from "../../src/kernel/settings-table.ts";
import { routingTools } from "../../src/mcp/core-tools.ts";
import { loadSkills } from "../../src/skills/load.ts";
import { flagOf } from "../../src/workflows/command-line/flag.ts";
import { needs } from "../cli/support.ts";
import { codeBlocks, expectScriptsRun, inLanguage, readersFolder } from "../support/examples.ts";
import { scratchFolder } from "../support/store.ts";
import { commands, runShell } from "./shell.ts";

const skills = await loadSkills();
const tools = [...operations.map(toolNameOf), ...Object.keys(routingTools)];
const nouns = new Set(tools.map((name) => name.split("_")[0]));
const flags = [
  ...commands.flatMap(({ fields }) => fields),
  ...programs.flatMap((each) => each.flags ?? []),
  ...globalFlags,
];
// Some values in results are spelt like tools.
const results = JSON.stringify(operations.map((operation) => describeOperation(operation).output));
const capitals = new Set([...Object.keys(errorCodes), ...settingNames.map(variableOf)]);

function parses(command) {
  const words = (command.match(/'[^']*'|"[^"]*"|\S+/g) ?? []).slice(1);
  try {
    return !!parseCommandLine(commands, words);
  } catch {
    return false;
  }
}

const isFlag = (word) => flags.some(({ name }) => [flagOf(name), flagOf(name).replace("--", "--no-")].includes(word));

/** What a text names and Almanac lacks. */
function unknownIn(prose) {
  const all = (pattern) => [...prose.replaceAll(/\s+/g, " ").matchAll(pattern)].map(([, found]) => found);
  const spans = all(/`([^`]+)`/g);
  const isTool = (span) =>
    /^[a-z]+_[a-z]+$/.test(span) && nouns.has(span.split("_")[0]) && !results.includes(`"${span}"`);
  return [
    ...spans.filter((span) => span.startsWith("almanac ") && !parses(span)),
    ...spans.filter((span) => span.startsWith("--") && !span.match(/--[\w-]+/g).every(isFlag)),
    ...spans.filter((span) => /^[A-Z]+(_[A-Z]+)+$/.test(span) && !capitals.has(span)),
    ...spans.filter((span) => isTool(span) && !tools.includes(span)),
    ...all(/`store\.([\w.]+)\(/g).filter((name) => !operations.some((operation) => operation.name === name)),
    ...all(/\b((?:fs|ca|qo-skill)-[a-z]+)\b/g).filter((name) => !skills.some((skill) => skill.name === name)),
  ];
}

test("the check of prose finds what does not exist", () => {
  const wrong = ["almanac process rerun", "almanac process run --every 1d", "--nope", "NO_SUCH_CODE", "feature_fetch"];
  const right = ["almanac process run NAME --at TIME", "--no-plans", "TIME_LEAK", "feature_get", "customer_id"];
  expect(unknownIn(`${[...wrong, ...right].map((span) => `\`${span}\``).join(" ")} fs-nope`)).toEqual([
    ...wrong,
    "fs-nope",
  ]);
});

test("a failing command fails its script", async () => {
  const { code, calls } = await runShell("almanac info | cat\nalmanac init", scratchFolder());
  expect([code, calls.length, calls[0].stderr]).toEqual([3, 1, expect.stringContaining("STORE_NOT_FOUND")]);
});

/** What the examples must print, by a part of the command: the checks that the skills teach have to come out right. */
const outcomes = {
  "fs-setup": { info: /data.shop\.duckdb/ },
  "fs-upload": { "feature get": /17850 +900\n/, "sql query select sum": / 900\n/ },
  "fs-backfill": { refresh: /2 runs computed/, "process plan": /spend +0 +0 +32/, "run list": /No runs/ },
  "fs-dataset": { "--out train.parquet": /spend +12 +0 +0 +0/, "dataset reproduce": /is intact/ },
  "fs-filter": { "process backfill": /6 runs computed/, "segments show": /FR.*UK/s },
  "fs-prep": { "prep transform": /country__OHE_1_/, "lineage show": /sales/, "prep show ready_copy": /imported/ },
  "fs-analyze": { "feature explain": /run 4 at 2011-01-16/, "lineage impact": /breaks +process +spend/ },
  "fs-agent": { "Where does": /sales/, "and who uses it": /"name": ?"spend\.spend_30d"/ },
  "fs-deploy": { "deploy package": /variables to set +ALMANAC_TOKEN/ },
  "fs-document": { search: /─\nspend\.spend_30d/ },
};

test.for(skills)("$name is short, says when to use it, and names only what exists", ({ description, body }) => {
  const blocks = codeBlocks(body);
  expect(description).toMatch(/^[^<>]+ Use [^<>]+$/);
  expect(body.split("\n").length).toBeLessThan(500);
  expect(unknownIn(blocks.reduce((text, { whole }) => text.replace(whole, ""), `${description} ${body}`))).toEqual([]);
});

test.for(skills.filter(({ body }) => body.includes("```")))(
  "the code in $name runs",
  async ({ name, body }, context) => {
    if (body.includes("\ncurl ")) needs("curl", context);
    const blocks = codeBlocks(body);
    expect(blocks.filter(({ language }) => !["sh", "js"].includes(language))).toEqual([]);
    const place = await readersFolder(blocks.some(({ text }) => /almanac init|source load/.test(text)));
    place.write("almanac.json", '{ "store": "shop.duckdb" }');
    vi.stubEnv("HOME", scratchFolder());
    onTestFinished(() => void vi.unstubAllEnvs());
    const { code, stderr, calls } = await runShell(inLanguage(blocks, "sh").join("\n"), place.folder);
    expect({ code, stderr, failed: calls.filter((call) => call.code !== 0) }).toEqual({
      code: 0,
      stderr: "",
      failed: [],
    });
    for (const [part, printed] of Object.entries(outcomes[name] ?? {})) {
      expect(calls.findLast(({ command }) => command.includes(part)).stdout).toMatch(printed as RegExp);
    }
    await expectScriptsRun(inLanguage(blocks, "js"), place);
  },
);
