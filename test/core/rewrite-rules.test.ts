import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { engineOpener } from "../../src/app.ts";
import { Definitions } from "../../src/core/catalog/definitions.ts";
import { RULES } from "../../src/core/optimizer/rules/all-rules.ts";
import { rewritesOf } from "../../src/core/optimizer/rules/rewrites.ts";
import { Subject } from "../../src/core/optimizer/subject.ts";
import { applyEdits, replace } from "../../src/core/sql/phrases/edit.ts";
import { everyPhrase } from "../../src/core/sql/phrases/phrase.ts";
import { readPostgresLike } from "../../src/core/sql/phrases/postgres-queries.ts";
import { readPhrases } from "../../src/core/sql/phrases/read.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { parseInstant } from "../../src/kernel/time.ts";
import { AT, CASES, RANGES, SET_UP } from "../support/rewrite-cases.ts";
import { engine, hasKeys, newStore } from "../support/store.ts";

const GROUPS = {
  any: true,
  both: engine === "duckdb" || engine === "postgres",
  keyed: hasKeys,
  counted: engine !== "trino",
};
const runsHere = (engines = "any") => GROUPS[engines] ?? engines === engine;

const casesHere = (cases) =>
  cases.flatMap((text) => {
    const [, engines, sql, part = ""] = /^(?:(\w+): )?(.*?)(?: => (.*))?$/s.exec(text);
    return runsHere(engines) ? [{ sql, part }] : [];
  });

function inEveryComparison(value, constant) {
  const tests = ["=", "<>", "<", "<=", ">", ">="].map((operator, n) =>
    n % 3 === 2
      ? `${constant} ${operator.replace(/[<>]/, (sign) => (sign === "<" ? ">" : "<"))} ${value}`
      : `${value} ${operator} ${constant}`,
  );
  return tests.map((condition, n) => `select ${n} as n, id from orders where ${condition}`).join(" union all ");
}

test("each rule keeps a query's columns and rows, and leaves near misses alone", async () => {
  const { store, path, outside } = await newStore();
  for (const statement of engine === "teradata" ? SET_UP : [`set timezone = 'UTC'; ${SET_UP.join(";")}`])
    await outside(statement);
  await store.close();
  const opened = await engineOpener(loadSettings({ given: { store: path } }))(path);
  onTestFinished(() => opened.close());
  await opened.session({ mode: "read" }, async (db) => {
    const definitions = await Definitions.load(db, "default");
    const subjectOf = (sql) => new Subject(db, definitions, sql, [parseInstant(AT)]);
    const resultOf = async (sql) => {
      const { columns, rows } = await db.query(await subjectOf(sql).select(sql, undefined, { place: "alone" }));
      return { columns, rows: rows.map((row) => JSON.stringify(row)).toSorted() };
    };
    const rewritesBy = (name, sql) => {
      const rule = RULES.find((one) => one.name === name);
      return rewritesOf(db, subjectOf(sql), rule.aim === "both" ? "speed" : rule.aim, [rule]);
    };
    const expectSame = async (sql, rewrites) => {
      expect.soft(rewrites, sql).not.toEqual([]);
      const expected = await resultOf(sql);
      for (const { sql: other } of rewrites) expect.soft(await resultOf(other).catch(String), other).toEqual(expected);
      return rewrites[0]?.sql ?? sql;
    };

    for (const [value, constant] of Object.entries(RANGES).flatMap(([engines, pairs]) =>
      runsHere(engines) ? pairs : [],
    )) {
      const sql = inEveryComparison(value, constant);
      expect.soft(await expectSame(sql, await rewritesBy("range-filter", sql))).not.toContain(value);
    }
    for (const [name, { rewrites, leaves }] of Object.entries(CASES)) {
      for (const { sql, part } of casesHere(rewrites))
        expect.soft(await expectSame(sql, await rewritesBy(name, sql))).toContain(part);
      for (const { sql } of casesHere(leaves)) {
        expect.soft(readPhrases(sql, db.dialect), sql).toBeDefined();
        expect.soft(await rewritesBy(name, sql), sql).toEqual([]);
      }
    }

    if (!hasKeys) return;
    // The manual's example, which drops a join by its key: rules open the way for each other at any depth, and the
    // rest of the text stays as it was.
    const [slow, fast, simple] = [
      ...readFileSync("docs/rewrite-rules.md", "utf8").matchAll(/```sql\n(.*?)\n```/gs),
    ].map(([, sql]) => sql);
    const rewrites = await rewritesOf(db, subjectOf(slow));
    expect(await expectSame(slow, rewrites)).toBe(fast);
    expect(new Set(rewrites.map(({ sql }) => sql)).size).toBe(rewrites.length);
    expect(rewrites.map(({ rules }) => rules)).toContainEqual(["range-filter"]);
    expect(rewrites[1].rules).toEqual(rewrites[0].rules.filter((name) => name !== "range-filter"));
    expect(await expectSame(slow, await rewritesOf(db, subjectOf(slow), "simplicity"))).toBe(simple);
  });
});

test("the reader knows each column's place in DuckDB's and PostgreSQL's syntax, or says that it does not", () => {
  const dialect = { phrases: readPostgresLike };
  const sql = (c) => `with recursive r (n) as not materialized (values (1), (2))
    select distinct on (${c}) * exclude (${c}), E'c\\'' || $q$ c ' $q$ /* c /* c */ c */, ${c}::numeric(9, 2)[], [${c}, 1][1:2],
      {'c': ${c}}, list_transform(${c}, lambda x: 1), sum(${c} order by ${c}) filter (where ${c} not ilike 'c') over w,
      interval 3 days + interval (${c}) hour + interval '1-2' year to month, -- c
    from t asof left join u using (k) anti join v on ${c} is not distinct from $at, lateral (select ${c}) l, unnest(${c}) z (y)
    group by all window w as (partition by ${c} groups 1 preceding exclude ties) qualify ${c} order by all limit 1 offset 2;`;
  const columns = everyPhrase(readPhrases(sql("c"), dialect), "column");
  expect(
    applyEdits(
      sql("c"),
      columns.map((column) => replace(column, "other")),
    ),
  ).toBe(sql("other"));
  for (const unknown of [
    "pivot t on a",
    "select columns('a.*') from t",
    "select 'open",
    "select 1; select 2",
    "(".repeat(5000),
  ]) {
    expect(readPhrases(unknown, dialect)).toBeUndefined();
  }
});
