import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { teradataDialect } from "../../src/core/engines/teradata/dialect.ts";
import { parseQuery } from "../../src/core/engines/teradata/sql/parse.ts";
import { readSelect } from "../../src/core/engines/teradata/sql/read.ts";
import { selectOfView } from "../../src/core/engines/teradata/sql/view-text.ts";
import { parseSetup } from "../../src/core/sql/setup.ts";
import { AlmanacError } from "../../src/index.ts";
import { refused } from "../support/store.ts";
import { FORMS } from "./forms.ts";

const parse = (text) => parseQuery(undefined, text);
const tidy = (text) => text.replaceAll(/\s+/g, " ").replaceAll("( ", "(").replaceAll(" )", ")").trim();
const spelled = ({ text }, places) => places.map(({ span }) => text.slice(...span));

test.for(FORMS)("reads and traces: %s", async ([sql, tables]) => {
  const parsed = await parse(sql);
  expect(spelled(parsed, parsed.tables).join(" ")).toBe(tables);
  const outline = JSON.stringify(parsed.outline());
  expect(outline).not.toContain('"unknown"');
  for (const { path } of parsed.tables) expect(outline).toContain(`"table":${JSON.stringify(path)}`);
  expect(parsed.clocks).toEqual(sql.includes("current validtime") ? ["current validtime"] : []);
});

test("places hold after any characters, and comments and LOCKING are blanked", async () => {
  const sql = `locking row for access /* 😀 { */ sel '😀 $at', "é😀"."a""b".größe from "é😀" . "a""b" -- from x\r, 表 t where d < $AT;`;
  const parsed = await parse(sql);
  expect(parsed.tables).toMatchObject([
    { path: ["é😀", 'a"b'], aliased: false },
    { path: ["表"], aliased: true },
  ]);
  const places = [...parsed.tables, ...parsed.qualifiers, ...parsed.parameters];
  expect(spelled(parsed, places)).toEqual(['"é😀" . "a""b"', "表", '"é😀".', "$AT"]);
  expect(spelled({ text: sql }, places)).toEqual(spelled(parsed, places));
  expect(parsed.text).not.toMatch(/locking|\{|from x|;/);
});

test.for([
  ["current_date, current_timestamp(0), temporal_date, now()", "current_date current_timestamp temporal_date now()"],
  ["date, time - 1", "date time"],
  ["last_day(date)", "date"],
  ["add_months(date, -1)", "date"],
  [`a (date), t.date, "date", date '2020-01-01', cast(a as date), 'current_date'`, ""],
])("finds the clocks in: %s", async ([list, clocks]) => {
  const parsed = await parse(`select ${list} from t`);
  expect(parsed.clocks.map((clock) => clock.split(" ")[0]).join(" ")).toBe(clocks);
});

test("finds the columns without a name, by the first branch", async () => {
  const parsed = await parse("sel k, a + 1, b (named c), sum(a) (title 'x'), t.*, 1 one from t union sel 1 from u");
  expect(parsed.unnamedColumns).toEqual([1, 3]);
});

describe("the guard", () => {
  test.for([
    ["del from t", "one SELECT"],
    ["select 1; drop table t", "one SELECT"],
    ["select '\\'; delete from t --'", "one SELECT"],
    ["select 1 /* /* */ ; delete from t /* */", "one SELECT"],
    ["select 1 --\r; delete from t", "one SELECT"],
    ["locking row for access update t set a = 1", "one SELECT"],
    ["with d as (select 1 x) delete from t", "one SELECT"],
    ["current validtime delete from t", "one SELECT"],
    ["with d as (delete from t) select 1", "writes inside"],
    ["{fn teradata_write_csv(out.csv)}select * from t", "driver"],
    ["select a into b from t", "INTO"],
    ["select and consume top 1 * from q", "CONSUME"],
    ["locking table t for exclusive select 1", "lock"],
    ["lock row write select * from t", "lock"],
    ["select * from td_scalefit(on t as InputTable out table OutputTable(x) using a('b')) d", "OUT TABLE"],
    ["select * from td_glm(on t using InputTable('sales')) d", "no time filter"],
    ["select * from write_nos(on t using location('x')) d", "write_nos"],
    ['select * from "READ_NOS"(using location(1)) d', "READ_NOS"],
    ["select * from script(on t script_command('ls')) d", "script"],
    ["select * from apply(on t using apply_command('ls')) d", "apply"],
    ["select * from mine.td_own(on t) d", "mine.td_own"],
    ["select * from table(monitorsession(-1, '*', 0)) d", "monitorsession"],
    ["select syslib.abortsessions(1, 'u', 0, 'Y', 'Y')", "own state"],
    ["select account from t", 'write "account"'],
    ["select * from dbc.qrylogv", "own state"],
    ["select * from t@other", "another server"],
  ])("refuses: %s", ([sql, why]) => refused(parse(sql), "SQL_NOT_ALLOWED", why));

  test.for([
    "select sales.x",
    "select sales.* from other",
    "select k from sales s where sales.x > 0",
    "select shop.sales.x from sales",
    "select shop.sales.x from other as shop",
    "select sales.x (integer) from other",
    "select sales.x (timestamp at local) from other",
    "select sales.j.JSONExtractValue('$.a') from other",
    "select k from other order by sales.x",
    "select k from other where exists (select 1 from sales) and sales.x = 1",
    "select k from sales, (select sales.x from other) d",
    "select (select max(x) from (select sales.x from other) d) m from sales",
    "with sales as (select 1 x) select sales.x from other",
    "select k from sales union select sales.x from other",
    "select * from table(strtok_split_to_table(sales.k, sales.x, ',') returns (k integer)) d",
    "select * from td_x(on other partition by sales.x) d, sales",
    "validtime as of sales.x select k from sales",
  ])("refuses the implicit join in: %s", (sql) => refused(parse(sql), "SQL_NOT_ALLOWED", "join that table unasked"));

  test.for([
    [" -- nothing\n;", "empty"],
    ["select a from t limit 5", "TOP n"],
    ["select a::int from t", "cast("],
    ["select a from t where b = ?", "$at and $previous"],
    ["select 'a from t", "not closed"],
    ['select * from U&"#0074"', "codes"],
    ['select * from "74"xn', "codes"],
    ["select a\nfrom t wher b = 1", "line 2, column 13"],
    ["select a from t with sum(a) by b", "found with"],
    [`select ${"(".repeat(5000)}1${")".repeat(5000)}`, "too deeply"],
    [`select ${"case when 1 = ".repeat(5000)}`, "too deeply"],
    [`select ${"not ".repeat(5000)}1`, "too deeply"],
  ])("explains bad SQL %#", ([sql, why]) =>
    refused(parse(sql), why === "too deeply" ? "LIMIT_EXCEEDED" : "INVALID_SQL", why),
  );

  test("takes long and deep SQL", async () => {
    const deep = await parse(`${"select * from (".repeat(60)}select a from t${") d".repeat(60)}`);
    expect(deep.likenessOf("a", [])).toMatch(/^\w+$/);
    const parsed = await parse(`select ${Array(3000).fill("a").join(" + ")} as x from t`);
    expect(parsed.shapeOf(["x"]).length).toBeGreaterThan(3000);
  });

  test("a subquery put anywhere is either refused or seen", () => {
    const word = fc.constantFrom("(sel x from hidden)", ", hidden", "join hidden on 1 = 1", "union sel x from hidden");
    fc.assert(
      fc.property(fc.constantFrom(...FORMS), fc.nat(), word, ([sql], place, extra) => {
        const words = sql.replaceAll(/'[^']*'/g, "'x'").split(" ");
        const text = words.toSpliced(place % (words.length + 1), 0, extra).join(" ");
        try {
          const { tables } = readSelect(text);
          return extra.startsWith(",") || tables.some(({ path }) => path.at(-1) === "hidden");
        } catch (error) {
          return error instanceof AlmanacError;
        }
      }),
      { numRuns: 1500, seed: 1 },
    );
  });
});

describe("a query is fitted to its place", () => {
  const fitted = async (sql, place = "nested") => tidy((await parse(sql)).fitted(place).text);

  test("ORDER BY stays only at the very top, or with TOP", async () => {
    expect(await fitted("sel a from t order by 1", "alone")).toBe("sel a from t order by 1");
    expect(await fitted("sel a from t union sel a from u order by 1", "alone")).toContain("order by 1");
    expect(await fitted("sel rank() over (order by a) r from t order by 1")).toBe(
      "sel rank() over (order by a) r from t",
    );
    expect(await fitted("sel top 3 a from t order by 1")).toBe("sel top 3 a from t order by 1");
  });

  test("names from WITH are written out, in any order", async () => {
    expect(await fitted("with b as (sel * from a x), a (n) as (sel 1 from t) sel * from b")).toBe(
      "sel * from (sel * from (select * from (sel 1 from t) as a (n)) x) as b",
    );
    expect(await fitted("with a as (sel * from t) sel * from td_x(on a partition by any) d")).toBe(
      "sel * from td_x(on (sel * from t) partition by any) d",
    );
  });

  test("only a definition marked RECURSIVE reads itself, and only at the very top", async () => {
    const sql =
      "with recursive r (n) as (sel 1 from u union all sel n from r), t as (sel * from t union sel 1) sel * from r";
    expect((await parse(sql)).fitted("alone").tables.map(({ path }) => path[0])).toEqual(["u", "t"]);
    await refused(fitted(sql), "INVALID_SQL", "WITH RECURSIVE only at the very start");
  });

  test("circles and explosions are refused", async () => {
    await refused(fitted("with a as (sel * from b), b as (sel * from a) sel * from a"), "INVALID_SQL", "reads itself");
    const steps = Array.from({ length: 40 }, (_, n) => `q${n + 1} as (sel * from q${n} a, q${n} b)`);
    await refused(fitted(`with ${steps.join()} sel * from q40`), "LIMIT_EXCEEDED", "set-up statement");
  });
});

describe("shape and likeness", () => {
  const base = "select k, sum(a) as x, max(b) as y from t where c = 'p' group by k";
  const same = async (read, a, b) => read(await parse(a)) === read(await parse(b));
  const shape = (parsed) => parsed.shapeOf(["x", "k"]);

  test.for([
    "LOCKING ROW FOR ACCESS SEL k, SUM((a)) x /* only */ FROM \"T\" WHERE c = 'p' GROUP BY k;",
    "select min(d) as z, sum(a) as x, k from t where c = 'p' group by k",
  ])("layout and other columns do not count: %s", async (sql) => expect(await same(shape, base, sql)).toBe(true));

  test.for([
    [base, base.replace("'p'", "'P'")],
    [base, `validtime as of $at ${base}`],
    [base, `${base} sample 5`],
    [base, base.replace("select", "select top 5")],
    ["sel k, a (format '99') (char(2)) x from t", "sel k, a (format 'Z9') (char(2)) x from t"],
    ["sel k, a x, b + 1 y from t where y > 0", "sel k, a x, b + 2 y from t where y > 0"],
    ["sel k, y x, (b + 1 (named y)) * 2 z from t", "sel k, y x, (b + 2 (named y)) * 2 z from t"],
    ["sel distinct k, a x, b from t", "sel distinct k, a x from t"],
    ["sel k, (a + b) * c x from t", "sel k, a + b * c x from t"],
    ["sel k, sum(a) x, b, c from t group by 1, 3", "sel k, sum(a) x, c, b from t group by 1, 3"],
    ["with q as (sel k, a + 1 x from t) sel * from q", "with q as (sel k, a + 2 x from t) sel * from q"],
    ["sel * from td_x(on t using n(1)) d", "sel * from td_x(on t using n(2)) d"],
  ])("these differ: %s | %s", async ([a, b]) => {
    expect(await same(shape, a, b)).toBe(false);
    expect(await same((parsed) => parsed.likenessOf("x", ["k"]), a, b)).toBe(false);
  });

  test("a duplicate is found under other names", async () => {
    const other = await parse("sel s.k as id, sum(s.a) total from t s where 'p' = s.c group by 1");
    expect(other.likenessOf("total", ["id"])).toBe((await parse(base)).likenessOf("x", ["k"]));
  });
});

test.for([
  ["REPLACE VIEW db.v AS LOCKING ROW FOR ACCESS\rSELECT a -- note\rFROM t;\r", "SELECT a -- note\nFROM t"],
  ['/* x */ create view "d b"."v" (p, "q") as sel a, b from t', 'select * from (sel a, b from t) as "v" (p, "q")'],
  ["cv v as (lock table t for access sel a from t) ;", "sel a from t"],
  ["create view v as (sel a from t) union (sel a from u)", "(sel a from t) union (sel a from u)"],
  ["create view v as sel '\r;' a from t@far where a > 0 with check option", "sel '\r;' a from t@far where a > 0"],
  ["create recursive view v (n) as (sel 1 from t)", "with recursive v (n) as (sel 1 from t) select * from v"],
])("finds the query of: %j", ([statement, select]) => expect(selectOfView(statement)).toBe(select));

test("a set-up statement may be written as for a volatile table", () => {
  const statement =
    "create multiset volatile table v as (sel 1 a) with data primary index (a) on commit preserve rows;";
  const dialect = teradataDialect({ database: "shop" });
  expect(parseSetup(dialect, [statement])).toEqual([{ name: "v", selects: [" (sel 1 a)"] }]);
});
