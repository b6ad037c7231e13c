import { expect, test } from "vitest";
import { parseQuery } from "../../src/core/engines/trino/sql/parse.ts";
import { AlmanacError } from "../../src/kernel/errors.ts";
import { FORMS } from "./forms.ts";

const parse = (text) => parseQuery(text, { catalog: "iceberg", schema: "shop", connector: "postgresql" });
const spelled = ({ text }, places) => places.map(({ span }) => text.slice(...span));

test.for(FORMS)("finds the tables of: %s", ([sql, tables]) => {
  const parsed = parse(sql);
  expect(spelled(parsed, parsed.tables).join(" ")).toBe(tables);
});

test("places hold after any characters, comments are blanked, and a table has one name", () => {
  const sql = `/* 😀 /* */ select '😀 $at', ICEBERG."é""".t.x from ICEBERG."é""".t -- from x\r, crm.public.u u, "iceberg.s".v where d < $AT;`;
  const parsed = parse(sql);
  expect(parsed.tables).toMatchObject([
    { path: ['é"', "t"], aliased: false },
    { path: ["crm.public", "u"], aliased: true },
    { path: ["s", "v"] },
  ]);
  const places = [parsed.tables[1], ...parsed.qualifiers, ...parsed.parameters];
  expect(spelled(parsed, places)).toEqual(["crm.public.u", 'ICEBERG."é""".', "$AT"]);
  expect(spelled({ text: sql }, places)).toEqual(spelled(parsed, places));
  expect(parsed.text).not.toMatch(/\*|from x|;/);
});

test("finds clocks, and columns without a name", () => {
  const parsed = parse(`select k, current_date, "NOW"() n, localtimestamp(3), "current_time", 'now', t.* from t`);
  expect(parsed).toMatchObject({ clocks: ["current_date", "localtimestamp", "now()"], unnamedColumns: [1, 3, 5] });
});

test.for([
  ["call system.rollback_to_snapshot('s', 't', 1)", "one SELECT"],
  ["select '\\'; delete from t --'", "one SELECT"],
  ["select 1 /* /* */ ; delete from t /* */", "one SELECT"],
  ["with a as (select 1) insert into t select * from a", "one SELECT"],
  ["with function f(x bigint) returns bigint return x select f(1)", "WITH FUNCTION"],
  ["with session query_max_run_time = '9h' select 1", "WITH SESSION"],
  ["select * from t for version as of 1", "FOR VERSION AS OF"],
  ["select * from u, t for timestamp as of $at", "FOR TIMESTAMP AS OF"],
  ['select * from "t$data"', "no time filter"],
  ['select (select count(*) from s."T$Files")', "no time filter"],
  ["select * from table(postgresql.system.query(query => 'select 1'))", "table function"],
  ["select * from table(crm.system.sequence(1))", "table function"],
  ["select * from system.runtime.queries", "own state"],
  ['select * from "System.runtime".queries', "own state"],
  ["select * from postgresql.information_schema.tables", "own state"],
  ["select current_user", "own state"],
  ["select * from '/data/t.csv'", "source load"],
])("does not allow: %s", ([sql, words]) => {
  expect(() => parse(sql)).toThrow(
    expect.objectContaining({ code: "SQL_NOT_ALLOWED", message: expect.stringContaining(words) }),
  );
});

test.for([
  ["select k::text from t", "cast(x as type)"],
  ["select k from t qualify row_number() over () = 1", "no QUALIFY"],
  ["select k, count(*) from t group by all", "no GROUP BY ALL"],
  ["select 1 from t where b ilike 'a'", "no ILIKE"],
  ["select ts - interval '30 days' from t", "INTERVAL '30' DAY"],
  ["select größe from t", "double quotes"],
  ["select * from (table t)", "SELECT * FROM"],
  ["select ?", "$at"],
  ["select 1\nfrom t where", "line 2"],
  [" -- nothing\n;", "empty"],
  [`select ${"(".repeat(5000)}1${")".repeat(5000)}`, "too deeply"],
])("explains bad SQL %#", ([sql, words]) => {
  expect(() => parse(sql)).toThrow(
    expect.objectContaining({
      code: words === "too deeply" ? "LIMIT_EXCEEDED" : "INVALID_SQL",
      message: expect.stringContaining(words),
    }),
  );
});

test("a read that is put in the place of any token is either refused or seen", () => {
  let seen = 0;
  for (const [sql] of FORMS) {
    for (const { index, 0: token } of sql.matchAll(/'[^']*'|[\w.]+/g)) {
      try {
        const { tables } = parse(`${sql.slice(0, index)} (select 1 from hidden) ${sql.slice(index + token.length)}`);
        expect(tables.map(({ path }) => path[0])).toContain("hidden");
        seen++;
      } catch (error) {
        if (!(error instanceof AlmanacError)) throw error;
      }
    }
  }
  expect(seen).toBeGreaterThan(100);
});

test("a feature's shape has only what it depends on, also through WITH, USING and a row's star", () => {
  const shape = (sql) => parse(sql).shapeOf(["k", "x"]);
  const using = (extra, key = "g") =>
    `with a as (select k, ${key} as j, v ${extra} from t) select k, v as x from a join u using (j)`;
  expect(shape(using(", ts").toUpperCase())).toBe(shape(using("")));
  expect(shape(using("", "g + 1"))).not.toBe(shape(using("")));
  const spread = (value) => `select s.r.* from (select cast(row(1, ${value}) as row(k int, x int)) as r) s`;
  expect(shape(spread(1))).not.toBe(shape(spread(2)));
  const likeness = (name, value) =>
    parse(`with ${name} as (select k, ${value} ${name}1 from t) select k, ${name}1 x from ${name}`).likenessOf("x", [
      "k",
    ]);
  expect(likeness("a", "v + g")).toBe(likeness("b", "g + v"));
  expect(likeness("a", "v + g")).not.toBe(likeness("a", "v - g"));
});
