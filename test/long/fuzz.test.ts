import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createContext, runInContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkNewName, splitName } from "../../src/core/catalog/names.ts";
import { refuseMalformedOffset, splitOffset } from "../../src/core/datasets/offset.ts";
import { isQuery, looksLikeFile } from "../../src/core/datasets/spine-text.ts";
import { duckdbDialect } from "../../src/core/engines/duckdb/dialect.ts";
import { postgresDialect } from "../../src/core/engines/postgres/dialect.ts";
import { withinStack } from "../../src/core/engines/refusals.ts";
import { fit } from "../../src/core/engines/teradata/sql/fit.ts";
import { readSelect } from "../../src/core/engines/teradata/sql/read.ts";
import { toStandard } from "../../src/core/engines/teradata/sql/standard.ts";
import { parseQuery as parseTrino } from "../../src/core/engines/trino/sql/parse.ts";
import { readTrino } from "../../src/core/engines/trino/sql/read.ts";
import { explainPasted } from "../../src/core/optimizer/explain/explain.ts";
import { everyPhrase, namesOf, spell, tokensOf } from "../../src/core/sql/phrases/phrase.ts";
import { readPostgresLike } from "../../src/core/sql/phrases/postgres-queries.ts";
import { AlmanacError } from "../../src/index.ts";
import { PathScope } from "../../src/kernel/paths.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import * as time from "../../src/kernel/time.ts";
import { instantsBetween, parseInZone, zoneOf } from "../../src/kernel/zones.ts";
import { readDefinitionFiles } from "../../src/workflows/apply/definition-file.ts";
import { duckdb, scratchFolder } from "../support/store.ts";
import { FORMS } from "../teradata-sql/forms.ts";

const seed = Number(process.env.ALMANAC_TEST_SEED ?? 1);
const rounds = Number(process.env.ALMANAC_TEST_CASES ?? 12);
const inRounds = (runs) => ({ seed, numRuns: runs * rounds });

/** Far more CPU time than any of these texts needs, unless the work grows faster than the text. */
const HANG_SECONDS = 2;
const PUMPED_LENGTH = 100_000;

const ODD = [
  ..."'\"`\\()[]{},.;:*/-+|#&!?$%<>=@ \n\t\0é😀\ud800\ufeff".split(/(?:)/u),
  "__proto__",
  "constructor",
  "1e999",
  "-0",
  "/*",
  "*/",
];

/** The samples, cut, mixed with each other and with odd characters. One in twenty has a piece repeated at length. */
function mutants(samples) {
  const words = [...new Set(samples.flatMap((sample) => sample.match(/\w+ ?|\W/g) ?? []))];
  const place = fc.noBias(fc.nat(100_000));
  const insertion = fc.oneof(fc.constant(""), fc.constantFrom(...words), fc.constantFrom(...ODD));
  const edited = (sample, edits) =>
    edits.reduce((text, [at, cut, inserted]) => {
      const start = at % (text.length + 1);
      return text.slice(0, start) + inserted + text.slice(start + cut);
    }, sample);
  const sample = fc.noBias(fc.constantFrom(...samples));
  const edits = fc.array(fc.tuple(place, fc.constantFrom(0, 0, 1, 2, 5, 20), insertion), { maxLength: 4 });
  const pumped = fc
    .tuple(sample, place, fc.array(insertion, { minLength: 1, maxLength: 2 }))
    .map(([text, at, parts]) => {
      const piece = parts.join("") || " ";
      return edited(text, [[at, 0, piece.repeat(PUMPED_LENGTH / piece.length)]]);
    });
  return fc.oneof(
    { weight: 19, arbitrary: fc.tuple(sample, edits).map(([text, list]) => edited(text, list)) },
    { weight: 1, arbitrary: pumped },
  );
}

/** Whatever the text, `read` gives an answer or one of our errors, soon. Both must happen, or the texts test little. */
async function expectSturdy(samples, runs, read, extremes = []) {
  const [seen, faults, context] = [new Set(), new Map(), createContext()];
  for (const text of [...fc.sample(mutants(samples), inRounds(runs)), ...extremes]) {
    const shown = JSON.stringify(text.replaceAll(/(.{1,40}?)\1{50,}/gs, "«$1»…").slice(0, 400));
    const before = process.cpuUsage();
    try {
      // Only this can end a loop that never yields.
      await runInContext("read()", Object.assign(context, { read: () => read(text) }), { timeout: 120_000 });
      seen.add("read");
    } catch (error) {
      const isOurs = error instanceof AlmanacError && error.code !== "INTERNAL" && !(error.cause instanceof RangeError);
      if (isOurs) seen.add("refused");
      else faults.set((error.cause ?? error).stack.split("\n").slice(0, 3).join(" ").slice(0, 300), shown);
    }
    if (process.cpuUsage(before).user > HANG_SECONDS * 1e6) {
      faults.set("hangs", shown);
      break;
    }
  }
  expect([...faults]).toEqual([]);
  expect(seen).toEqual(new Set(["read", "refused"]));
}

const instants = fc.bigInt({ min: time.START_OF_TIME, max: time.END_OF_TIME - 1n });
const ZONES = ["UTC", "Europe/Paris", "Pacific/Apia", "Australia/Lord_Howe", "America/St_Johns"].map(zoneOf);

test("times", async () => {
  const samples = ["2024-02-29", "2024/4/3 9:30", "0001-01-01T00:00:00.000001+14:00", "9999-12-30 23:59:59,9 UTC"];
  await expectSturdy([...samples, "03/04/2024"], 200, (text) => {
    const at = time.parseInstant(text);
    expect(time.parseInstant(time.formatInstant(at))).toBe(at);
    for (const zone of ZONES) time.formatInstant(parseInZone(text, zone));
  });
  const printed = (at) =>
    [time.formatInstant, time.formatBriefly].every((print) => time.parseInstant(print(at)) === at);
  fc.assert(fc.property(instants, printed), inRounds(200));
});

test("durations, and the steps that they make", async () => {
  const start = time.parseInstant("2024-01-31 02:30");
  await expectSturdy(["30 days", "1 day 12 hours", "6h", "daily", "999999 years 999999 weeks", "0 ms"], 100, (text) => {
    const duration = time.parseDuration(text);
    expect(time.shift(start, duration)).toBeGreaterThanOrEqual(start);
    for (const times of [-100_000, 100_000]) time.formatInstant(time.shift(start, duration, times));
    for (const zone of ZONES) expect(instantsBetween(start, start, duration, zone)).toEqual([start]);
  });
});

test("names, and the offsets that end them", async () => {
  await expectSturdy(
    ["sales", "shop.Größe der Bestellung", "spend_LAG_1D", "a_LEAD_12MO", "almanac_x"],
    200,
    (long) => {
      const text = long.slice(0, 2048);
      const split = splitOffset(text);
      expect(split && splitOffset(`${split.name}_${split.offset.label}`)).toEqual(split);
      if (!split) refuseMalformedOffset(text, () => true);
      const name = splitName(text, "default");
      checkNewName(name);
      expect(splitName(`${name.domain}.${name.name}`, "other")).toEqual(name);
    },
  );
  const quotedNames = (name) => {
    for (const dialect of [duckdbDialect("db"), postgresDialect("home")]) {
      const [column] = everyPhrase(dialect.phrases(`select ${dialect.quote(name)} from t`), "column");
      expect(namesOf(column)).toEqual([name]);
    }
  };
  const names = fc.array(fc.constantFrom(...ODD.filter((odd) => odd !== "\0"), "a"), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(
      names.map((parts) => parts.join("")),
      quotedNames,
    ),
    inRounds(50),
  );
});

test("what tells a file from a query and a name", async () => {
  const samples = ["labels/*.csv", "/* a */ -- b\n select 1", "current validtime sel 1", "shop.sales"];
  const read = (text) => looksLikeFile(text) || isQuery(text) || checkNewName(splitName(text, "default"));
  await expectSturdy(samples, 100, read, [`${"/**/".repeat(100)}x`]);
});

test("definition files", async () => {
  const folder = scratchFolder();
  const reach = { paths: new PathScope(folder, [folder], []), settings: loadSettings({ given: {} }) };
  const select = "select k, sum(v) as v from sales group by k";
  const laughs = "bcdefgh"
    .split("")
    .map((name, n) => `${name}: &${name} [${`*${"abcdefg"[n]}, `.repeat(9)}]`)
    .join("\n");
  const samples = [
    `---\nentity: [k]\nttl: 30 days\ndefaults: { v: 0 }\ndescriptions:\n  v: >\n    Money\n---\n${select}`,
    `/*---\nname: &n spend\nentity: k, j\ntags: [*n, !!str 007]\nincremental: yes\n---*/\n${select}`,
    `-- ---\n-- kind: source\n-- time: ts\n-- ---\n${select}`,
    `/*\n * ---\n * kind: segments\n * rows: [{ part: 1.50 }]\n * ---\n */`,
    "---\nkind: calendar\nfrom: 2024-01-01\nto: 2024-02-01\nevery: 1 day\n---\n",
    "---\nkind: pipeline\nfrom: sales\nsteps:\n  - columns: [v]\n    apply: { kind: scale }\n---\n",
    `---\nentity: &k [*k]\n---\n${select}`,
    `---\na: &a [x]\n${laughs}\n---\n${select}`,
  ];
  await expectSturdy(samples, 60, (text) => {
    writeFileSync(join(folder, "one.sql"), text);
    return readDefinitionFiles(folder, reach);
  });
});

test("pasted plans", async () => {
  const sql = "select a.k, count(*) from range(9) a (k) join range(7) b (k) on a.k < b.k group by 1 order by 2";
  const drawn = async (options) => (await duckdb(`explain ${options} ${sql}`)).at(-1).explain_value;
  const scan = { "Node Type": "Seq Scan", "Relation Name": "a", Alias: "a", "Plan Rows": 9e6, Filter: "(k = 1)" };
  const samples = [
    await drawn(""),
    await drawn("(format json)"),
    JSON.stringify([{ Plan: { "Node Type": "Nested Loop", "Total Cost": 9.5, Plans: [scan, scan] } }]),
    `Hash Left Join  (cost=1.09..2.21 rows=4000000 width=8) (actual time=0.1..0.2 rows=4 loops=1)
  Hash Cond: (a.k = b.k)
  ->  Seq Scan on public.a  (cost=0.00..1.04 rows=4000000 width=4)
        Filter: (date_part('year'::text, ts) = '2020'::double precision)
        SubPlan 1
          ->  Index Scan using b_k on "b" x  (cost=0.00..1.04 rows=4 width=4) (never executed)
Execution Time: 0.3 ms`,
    `1) We do an all-AMPs RETRIEVE step from shop.a by way of an all-rows scan with a condition of ("shop.a.k = 'x'")
   into Spool 2 (all_amps), which is duplicated on all AMPs.  The size of Spool 2 is estimated with no confidence to be
   120,000,000 rows (6,000 bytes).  The estimated time for this step is 1 minute and 2 seconds.
2) We do an all-AMPs JOIN step from Spool 2 (Last Use), which is joined to shop.b.  Spool 2 and shop.b are joined using
   a product join, with a join condition of ("(1=1)").  The result goes into Spool 1.
-> The contents of Spool 1 are sent back to the user as the result of statement 1.`,
  ];
  await expectSturdy(samples, 60, (text) => explainPasted(text, () => sql));
});

const QUERIES = [
  ...FORMS.map(([sql]) => sql),
  `with recursive t (n) as (select 1 union all select n + 1 from t where n < 3) select "a""b", 'it''s' /* note */ from t`,
  "select k, sum(v) filter (where v > 0) over (partition by k order by ts rows between 1 preceding and current row) from s",
  "select cast(v as decimal(9, 2)), case when v in (1, 2) then $at - interval '3' day end from a left join b using (k)",
  "select array[1, 2][1], e'\\'', $x$ y $x$, v::int from s, lateral (select 1) q group by rollup (k, j) limit 3 -- end",
  "select transform(a, x -> x + 1), try_cast(v as row(a int)) from s cross join unnest(a) with ordinality as u (x, n)",
];

const WRAPPERS = [
  "trunc(?, 'x')",
  "trunc(?, 'mm')",
  "add_months(?, 1)",
  "add_months(?, v)",
  "cast(? as period(date))",
  "(?) (format 'x')",

  "case ? when 1 then 2 end",
  "(select ?)",
  "((?), 1)",
  "sum(?) over (order by k)",
  "f(x -> ?)",
  "array[?]",
  "not ?",
];
const CHAINS = [" + v", " or v", " (integer)", "::int", "[1]", " at time zone 'UTC'", " from s union select v"];
const names = Array.from({ length: 2000 }, (_, n) => `c${n}`);
/** Mutation seldom nests anything, or repeats it under new names. */
const EXTREMES = [
  ...WRAPPERS.map(
    (wrapper) => `select ${names.slice(0, 40).reduce((inner) => wrapper.replace("?", inner), "v")} from s`,
  ),
  ...CHAINS.map((link) => `select v${link.repeat(8000)} from s`),
  `select v from s ${names.map((name) => `join s ${name} on 1 = 1`).join(" ")}`,
  `with ${names.map((name) => `${name} as (select 1 as v)`).join()} select v from c1`,
];

const keysOf = (root) =>
  everyPhrase(root)
    .map((phrase) => [phrase.kind, ...tokensOf(phrase).map(({ text }) => text)])
    .join("\n");
const GRAMMARS = {
  "DuckDB and PostgreSQL": [readPostgresLike, () => undefined],
  Teradata: [(text) => readSelect(text).root, (text) => toStandard(fit(readSelect(text), "nested"))],
  Trino: [
    readTrino,
    (text) => {
      const parsed = parseTrino(text, "iceberg");
      return [parsed.outline(), parsed.shapeOf(["k"]), parsed.likenessOf("k", [])];
    },
  ],
};

test.for(Object.keys(GRAMMARS))("the grammar of %s, whose tree prints as what it read", async (name) => {
  const [read, use] = GRAMMARS[name];
  const readTwice = (text) => {
    const root = read(text);
    expect(keysOf(read(withinStack(() => spell(root))))).toBe(keysOf(root));
    use(text);
  };
  await expectSturdy(QUERIES, 100, readTwice, EXTREMES);
});
