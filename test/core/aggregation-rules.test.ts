import { expect, onTestFinished, test } from "vitest";
import { engineOpener } from "../../src/app.ts";
import { Definitions } from "../../src/core/catalog/definitions.ts";
import { AGGREGATION_RULES } from "../../src/core/optimizer/rules/aggregation/rules.ts";
import { rewritesOf } from "../../src/core/optimizer/rules/rewrites.ts";
import { Subject } from "../../src/core/optimizer/subject.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { NEAR_MISSES, NOT_FOR, SLOW, TABLES } from "../support/slow-queries.ts";
import { engine, newStore } from "../support/store.ts";

// The long run also tries what all the rules make of each query together.
const isLong = Number(process.env.ALMANAC_TEST_CASES) > 1;

/** Engines round a mean and a quotient in different places. */
const rounded = (value) => (/^-?\d+\.\d+$/.test(String(value)) ? Number(Number(value).toFixed(6)) : value);

const named = (rule) => AGGREGATION_RULES.filter(({ name }) => name === rule);

test("the aggregation rules rewrite slow queries into ones with the same columns and rows", async () => {
  const { store, path, load } = await newStore();
  for (const [name, { columns, rows }] of Object.entries(TABLES)) {
    await load(name, [Object.keys(columns), ...rows].join("\n"), { types: columns });
  }
  await store.close();
  const opened = await engineOpener(loadSettings({ given: { store: path } }))(path);
  onTestFinished(() => opened.close());
  await opened.session({ mode: "read" }, async (db) => {
    const definitions = await Definitions.load(db, "default");
    for (const [rule, sql, only] of SLOW) {
      if ({ standard: engine === "teradata", counted: engine === "trino", duckdb: engine !== "duckdb" }[only]) continue;
      const subject = new Subject(db, definitions, sql);
      const resultOf = async (text) => {
        const { columns, rows } = await db.query(await subject.select(text));
        return { columns, rows: rows.map((row) => JSON.stringify(row.map(rounded))).toSorted() };
      };
      // Trino cannot run every correlated subquery, and then there is nothing to speed up.
      const expected = await resultOf(sql).catch((error) => {
        if (error.details?.trino !== "NOT_SUPPORTED") throw error;
      });
      if (!expected) continue;
      const alone = await rewritesOf(db, subject, "speed", named(rule));
      expect.soft(alone, `${rule} on ${sql}`).toHaveLength(1);
      const together = isLong ? await rewritesOf(db, subject) : [];
      for (const text of new Set([...alone, ...together].map((rewrite) => rewrite.sql))) {
        expect.soft(await resultOf(text), text).toEqual(expected);
      }
    }
    for (const [rule, sql] of engine === "teradata" ? [] : NOT_FOR) {
      expect.soft(await rewritesOf(db, new Subject(db, definitions, sql), "speed", named(rule)), sql).toEqual([]);
    }
    for (const sql of NEAR_MISSES) {
      expect.soft(await rewritesOf(db, new Subject(db, definitions, sql), "speed", AGGREGATION_RULES), sql).toEqual([]);
    }
  });
});
