import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { SPEND, shop, workplace } from "./support.ts";

const words = (line) => line.split(" ");

test("the main job, from a CSV file to a training set", async () => {
  const { cwd, write, ok, json } = await shop();
  write("spend.sql", SPEND);
  write("labels.csv", "buyer,ts\n007,2011-01-02 12:00:00\n042,2011-01-02 12:00:00\n042,2011-01-03 00:00:00\n");
  await ok(words("process define spend --entity customer --sql @spend.sql --defaults spend_total=0"));
  expect(await ok(words("process backfill spend --from 2011-01-02 --to 2011-01-03"))).toContain("2 runs computed");
  await ok(words("dataset join labels.csv --time ts --features spend_total --keys customer=buyer --out train.csv"));
  const lines = readFileSync(join(cwd, "train.csv"), "utf8").trim().split("\n");
  expect(lines.map((line) => line.split(",").at(-1))).toEqual(["spend_total", "10", "0", "1200"]);

  const result = await json(words("feature get spend_total --keys customer=007 --as-of 2011-01-03"));
  const store = await openStore({ path: join(cwd, "almanac.duckdb") });
  const expected = await store.feature.get({
    features: ["spend_total"],
    keys: [{ customer: "007" }],
    asOf: "2011-01-03",
  });
  await store.close();
  expect(result).toEqual(expected);
  expect(result.rows).toEqual([{ customer: "007", spend_total: 15 }]);
});

test("warnings go to standard error, or with --json stay in the result", async () => {
  const { run } = await shop();
  const args = words("feature get spend_total --keys customer=007");
  const plain = await run(args);
  expect(plain.stderr).toMatch(/^warning: .*no run/);
  expect(plain.stdout).not.toContain("no run");
  const json = await run([...args, "--json"]);
  expect([json.stderr, JSON.parse(json.stdout).warnings.length]).toEqual(["", 1]);
});

test("bad input is named, with its exit code and no stack trace, and changes nothing", async () => {
  const { run, ok, json } = await shop();
  const define = (name, sql, key = "customer") => ["process", "define", name, "--entity", key, "--sql", sql];
  await ok(define("nulls", "select nullif(customer, '007') as customer, sum(amount) as n from sales group by 1"));
  await ok(define("twice", "select customer, amount as n from sales"));
  const state = () => Promise.all([json(words("process list")), json(words("source list"))]);
  const before = await state();
  const cases = [
    [define("p", "selec 1"), 2, "INVALID_SQL", "selec"],
    [define("p", "select customer, amuont from sales"), 2, "UNKNOWN_COLUMN", "amuont"],
    [define("p", SPEND, "custmer"), 2, "UNKNOWN_COLUMN", "customer"],
    [words("process run nulls"), 2, "NULL_KEY", "NULL"],
    [words("process run twice"), 2, "DUPLICATE_KEY", "007"],
    [words("feature get n --keys customer=007"), 2, "AMBIGUOUS_NAME", "twice.n"],
    [words("process run spend --at 03/04/2024"), 2, "AMBIGUOUS_DATE", "2024-04-03"],
    [words("source load more missing.csv"), 3, "FILE_NOT_FOUND", "missing.csv"],
    [words("info --store missing.duckdb"), 3, "STORE_NOT_FOUND", "almanac init"],
    [words("process show spnd"), 3, "NOT_FOUND", 'Did you mean "spend"?'],
    [words("source load sales sales.csv"), 4, "ALREADY_EXISTS", "sales"],
    [words("--access read process run spend"), 5, "ACCESS_DENIED", "--access write"],
    [words("process backfill spend --to 2011-01-01"), 2, "INVALID_INPUT", 'needs "from" and "to"'],
    [words("dataset snapshot s"), 2, "INVALID_INPUT", "--features is required"],
    [words("source load a b --if-exists maybe"), 2, "INVALID_INPUT", "--if-exists: "],
    [words("info --lock-timeout soon"), 2, "INVALID_SETTING", "--lock-timeout must be"],
    [words("process run --froce"), 2, "INVALID_INPUT", "Did you mean --force?"],
  ];
  for (const [args, exitCode, code, fragment] of cases) {
    const [plain, asJson] = await Promise.all([run(args), run([...args, "--json"])]);
    expect(plain, `almanac ${args.join(" ")}`).toMatchObject({ code: exitCode, stdout: "" });
    expect(plain.stderr).toContain(fragment);
    expect(plain.stderr).not.toMatch(/^\s+at |\.js:\d/m);
    expect(asJson.code).toBe(exitCode);
    expect(asJson.stderr).toMatch(/^error: .*\n$/);
    expect(JSON.parse(asJson.stdout)).toEqual({
      error: { code, message: expect.any(String), details: expect.any(Object) },
    });
  }
  expect(await state()).toEqual(before);
});

test.each([
  ["proces run", 'Did you mean "process"?'],
  ["process bakfill", 'Did you mean "process backfill"?'],
  ["backfill", 'Did you mean "process backfill"?'],
  ["list features", 'Did you mean "feature list"?'],
  ["sql select", 'almanac sql takes "query", "explain", '],
  ["process backfill --start 2011-01-01", "--from, --to, --every"],
  ["--stor x info", "Did you mean --store "],
  ["sql query select 1", "Put quotes around"],
  ["--store x process", "needs a command"],
  ["mcp --acess write --json", "Did you mean --access?"],
])("almanac %s says: %s", async (line, hint) => {
  const { code, stdout, stderr } = await workplace().run(words(line));
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(hint);
});

test("a stack trace shows only at --log-level debug", async () => {
  const { run } = workplace();
  const args = words("sql query @.");
  const [quiet, debug] = await Promise.all([run(args), run([...args, "--log-level", "debug"])]);
  expect(quiet).toMatchObject({ code: 6, stderr: expect.stringMatching(/^error: .*\[IO_ERROR\]\n$/) });
  expect(debug.stderr).toMatch(/^almanac debug: Error: EISDIR/);
});

test("flags win over variables, and variables over almanac.json", async () => {
  const { cwd, write, json } = workplace();
  write("almanac.json", '{ "store": "file.duckdb" }');
  const env = { ALMANAC_STORE: "variable.duckdb" };
  expect((await json(["init"])).location).toMatch(/file\.duckdb$/);
  expect((await json(["init"], { env })).location).toMatch(/variable\.duckdb$/);
  expect((await json(words("--store flag.duckdb init"), { env })).location).toMatch(/flag\.duckdb$/);
  expect(existsSync(join(cwd, "almanac.duckdb"))).toBe(false);
});

test("mcp writes nothing of its own to standard output", async () => {
  const { cwd, run } = workplace();
  expect(await run(words("mcp --create --store new.duckdb"))).toMatchObject({ code: 0, stdout: "" });
  expect(existsSync(join(cwd, "new.duckdb"))).toBe(true);
  expect(await run(words("mcp --access all --json"))).toMatchObject({ code: 2, stdout: "" });
});

test("help and the version need no store", async () => {
  const { ok } = workplace();
  expect(await ok([])).toContain("To begin:");
  expect(await ok(["process"])).toMatch(/backfill +Compute/);
  expect(await ok(words("help source load"))).toBe(await ok(words("source.load -h")));
  expect(await ok(words("source load --help"))).toMatch(
    /--if-exists <choice>.*fail,\s+append,\s+replace,\s+merge;\s+default:/s,
  );
  expect(await ok(words("help settings"))).toContain("--lock-timeout <duration>");
  expect(await ok(words("mcp --help"))).toContain("starts at the access level read");
  expect(await ok(["--version"])).toBe(`${JSON.parse(readFileSync("package.json", "utf8")).version}\n`);
});
