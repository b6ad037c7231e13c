import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { descriptions } from "../../src/cli/descriptions.ts";
import { firstSteps, helpOn } from "../../src/cli/help.ts";
import { programs } from "../../src/cli/programs.ts";
import { inputOf } from "../../src/cli/syntax/input.ts";
import { parseCommandLine } from "../../src/cli/syntax/parse.ts";
import { describeOperation } from "../../src/kernel/describe.ts";
import { commandsOf } from "../../src/workflows/command-line/commands.ts";
import { spell } from "../../src/workflows/command-line/spell.ts";
import { refused, scratchFolder } from "../support/store.ts";
import { needs } from "./support.ts";

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const sample = describeOperation({
  name: "thing.make",
  summary: "Make a thing",
  positional: ["name", "files"],
  examples: [],
  output: z.object({}),
  input: z.strictObject({
    name: z.string(),
    files: z.array(z.string()),
    sql: z.string().max(100_000),
    ifExists: z.enum(["fail", "replace"]),
    version: z.number().nullable(),
    tidy: z.boolean().default(true),
    sizes: z.array(z.number()),
    defaults: z.record(z.string(), scalar),
    keys: z.array(z.record(z.string(), scalar)),
    steps: z.array(z.object({ columns: z.array(z.string()), bins: z.number() })),
    anything: z.unknown(),
    domain: z.string(),
  }),
});
const commands = commandsOf([...descriptions, sample]);
const parse = (args) => parseCommandLine(commands, args);
const read = async (...args) => inputOf(parse(["thing", "make", ...args]));

/** The arguments that a real shell makes of a command line. */
function shellWords(line) {
  const script = `almanac() { printf '%s\\0' "$@"; }\n${line}`;
  return execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\0").slice(0, -1);
}

describe("values", () => {
  test.each([
    [["a", "x.csv", "y.csv"], { name: "a", files: ["x.csv", "y.csv"] }],
    [["x.csv", "--name", "a", "--files", "y.csv"], { name: "a", files: ["x.csv", "y.csv"] }],
    [["--files", "a, b", "c", "--files", '["d,e"]'], { files: ["a", "b", "c", "d,e"] }],
    [["--files", "*.{a,b},[x,y]*.csv", "[0-9].csv"], { files: ["*.{a,b}", "[x,y]*.csv", "[0-9].csv"] }],
    [["--files", ""], { files: [""] }],
    [["--if-exists=replace"], { ifExists: "replace" }],
    [["--ifExists", "replace"], { ifExists: "replace" }],
    [["--version", "2", "--sizes", "-1.5,2", "-3"], { version: 2, sizes: [-1.5, 2, -3] }],
    [["--version", ""], { version: "" }],
    [["--tidy", "--no-tidy"], { tidy: false }],
    [["--defaults", "a=007,b=", "--defaults", '{"c":null}'], { defaults: { a: "007", b: "", c: null } }],
    [["--defaults", "a=DECIMAL(10,2)", "b=net, where x=1"], { defaults: { a: "DECIMAL(10,2)", b: "net, where x=1" } }],
    [["--keys", "id=9007199254740993", "a=1,b=x"], { keys: [{ id: "9007199254740993" }, { a: "1", b: "x" }] }],
    [["--keys", '[{"id":1}]', '{"id":2}'], { keys: [{ id: 1 }, { id: 2 }] }],
    [["--steps", "columns=a,b,bins=3"], { steps: [{ columns: ["a", "b"], bins: 3 }] }],
    [["--anything", '{"a":[1]}'], { anything: { a: [1] } }],
    [["@ana", "--sql", "@@ana"], { name: "@ana", sql: "@ana" }],
    [["--sql", "--json"], { sql: "--json" }],
    [["-- a comment\nselect 1", "--tidy"], { name: "-- a comment\nselect 1", tidy: true }],
    [["--", "--tidy"], { name: "--tidy" }],
    [["--input", '{"name":"a","sql":"b"}', "--sql", "c"], { name: "a", sql: "c" }],
  ])("%j", async (args, input) => {
    expect(await read(...args)).toEqual(input);
  });

  test("files give text, JSON or one value a line, and a comma in a file's name does not split", async () => {
    const folder = scratchFolder();
    const file = (name, content) => {
      writeFileSync(join(folder, name), content);
      return join(folder, name);
    };
    const comma = file("a,b.csv", "");
    const flags = [
      ["--sql", `@${file("q.sql", Buffer.from("\ufeffselect 'é'\r\n", "utf16le"))}`],
      ["--files", comma, `@${file("names.txt", "x\r\n\r\ny\r\n")}`],
      ["--keys", `@${file("keys.jsonl", '{"id":1}\n{"id":2}\n')}`],
      ["--input", `@${file("input.json", '\ufeff{\n"name": "n"\n}')}`],
    ];
    const input = await read(...flags.flat());
    expect(input).toEqual({ name: "n", sql: "select 'é'", files: [comma, "x", "y"], keys: [{ id: 1 }, { id: 2 }] });
    await refused(read("--sql", `@${file("latin.sql", Buffer.from([0x61, 0xe9, 0x61]))}`), "INVALID_FILE", "UTF-8");
    await refused(read("--sql", file("bare.sql", "select 1")), "INVALID_INPUT", `write: @${folder}`);
    await refused(read("--sql", "@nobody"), "FILE_NOT_FOUND", "--sql", "@@");
  });

  test.each([
    [["--keys", "17850"], "--keys takes name=value"],
    [["--keys", "id=1,id=2"], '"id" twice'],
    [["--keys", '[{"id":1}'], "--keys is not valid JSON"],
    [["--input", "[]"], "one JSON object"],
    [["--sql", "a", "--sql", "b"], "--sql is given 2 times"],
    [["--sql", "-", "--input", "-"], "Only one value can come from standard input"],
    [["--sql"], "--sql needs a value"],
    [["--tidy=no"], "--no-tidy"],
  ])("%j is refused", async (args, message) => {
    await refused(read(...args), "INVALID_INPUT", message);
  });

  test("any input can be spelled, and reads back the same", async (context) => {
    needs("sh", context);
    const text = fc.string({ unit: fc.constantFrom(...` \n'"\\$*@-,=[]{}()a1é`.split("")), maxLength: 5 });
    const record = fc.dictionary(text, fc.option(text), { maxKeys: 2, noNullPrototype: true });
    const list = (item) => fc.array(item, { maxLength: 2 });
    const inputs = fc.record(
      {
        name: text,
        files: list(text),
        sql: text,
        defaults: record,
        keys: list(record),
        tidy: fc.boolean(),
        version: fc.option(fc.integer()),
        anything: fc.oneof(text, fc.constantFrom("true", true, 1, [1])),
      },
      { requiredKeys: [] },
    );
    const readsBack = async (input) => {
      expect(await inputOf(parse(shellWords(spell(commands.at(-1), input).join(" "))))).toEqual(input);
    };
    await fc.assert(fc.asyncProperty(inputs, readsBack), { seed: 1, numRuns: 500 });
  });
});

test("settings work anywhere, and one --domain is both the setting and the field", async () => {
  const call = parse(
    "--store a --folders x thing --domain d --config c make --store b --folders y --lockTimeout 1s".split(" "),
  );
  expect(call.sources).toEqual({
    given: { store: "b", domain: "d", folders: `x${delimiter}y`, lockTimeout: "1s" },
    config: "c",
    discover: true,
  });
  expect(await inputOf(call)).toEqual({ domain: "d" });
});

describe.each(commandsOf(descriptions))("$title", (command) => {
  /** A number after `name=` stays text, for the operation to convert. */
  const numbersAsText = (value) =>
    JSON.parse(JSON.stringify(value), (_key, inner) => (typeof inner === "number" ? String(inner) : inner));
  const comparable = (input) =>
    Object.fromEntries(
      Object.entries(input).map(([name, value]) => [name, typeof value === "object" ? numbersAsText(value) : value]),
    );

  test("each example in its help, pasted into a shell, gives that example's input", async (context) => {
    needs("sh", context);
    const help = helpOn(command.words, commands, { width: 60, paint: (_style, text) => text });
    const section = /^Examples:\n(.*?)\n\n(Flags:|For --store)/ms.exec(help)?.[1];
    const lines = section?.split(/\n(?= {2}almanac )/) ?? [];
    const inputs = await Promise.all(lines.map((line) => inputOf(parse(shellWords(line)))));
    expect(inputs.map(comparable)).toEqual(command.operation.examples.map(comparable));
  });

  test("takes no name that the command line needs", () => {
    expect([...programs.map(({ name }) => name), "help", "settings"]).not.toContain(command.words[0]);
    expect(command.fields.filter(({ name }) => ["json", "input", "help", "config"].includes(name))).toEqual([]);
    expect(command.positional.map(({ name }) => name)).toEqual(command.operation.positional ?? []);
  });
});

test("the first steps that help shows are operations", () => {
  expect(descriptions.map(({ name }) => name)).toEqual(expect.arrayContaining(firstSteps));
});
