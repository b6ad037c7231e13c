import { describe, expect, test } from "vitest";
import { byEngine, engine, hasKeys, newStore, PRIMARY_KEY, refused } from "../support/store.ts";

async function shop() {
  const made = await newStore();
  await made.outside(`create table dept (id integer not null ${PRIMARY_KEY}, name varchar(10) not null)`);
  await made.outside(
    `create table emp (id integer not null ${PRIMARY_KEY}, dept integer, pay double precision, job varchar(12), hired timestamp)`,
  );
  await made.outside("insert into dept values (1, 'sales')");
  await made.outside("insert into emp values (1, 1, 10, 'clerk', timestamp '2024-01-05 00:00:00')");
  await made.outside("insert into emp values (2, 1, 20, 'zookeeper', timestamp '2024-03-05 00:00:00')");
  const compare = (a, b, more = {}) => made.store.sql.compare({ a, b, effort: "quick", ...more });
  return { ...made, compare };
}

const rowsIn = ({ counterexample }) => Object.fromEntries(counterexample.tables.map(({ name, rows }) => [name, rows]));

describe("sql.compare", () => {
  test("finds a small counterexample whose script reproduces it", async () => {
    const { compare, rows } = await shop();
    const query = (test) =>
      `select e.id from emp e join dept d on d.id = e.dept where d.name like 'r_d%' and e.pay ${test} 1234`;
    const found = await compare(query(">"), query(">="), { effort: "normal" });
    expect(found).toMatchObject({ verdict: "different", reason: "The results differ on a database of 2 rows." });
    expect(rowsIn(found)).toMatchObject({ emp: [{ pay: 1234 }], dept: [{ name: expect.stringMatching(/^r.d/) }] });
    expect(found.counterexample).toMatchObject({ a: { rowCount: 0 }, b: { rowCount: 1 } });
    const [a, b] = found.counterexample.script.split(";\n");
    expect([await rows(a), await rows(b)]).toEqual([[], found.counterexample.b.rows]);
    expect(await rows("select count(*) as n from emp")).toEqual([{ n: 2 }]);

    expect(await compare("select id from emp", "select id as nr from emp")).toMatchObject({
      verdict: "different",
      reason: 'Column 1 is named "id" in query a and "nr" in query b.',
    });
    const fails = await compare("select 10 / nullif(dept, 0) as n from emp", "select 10 / dept as n from emp");
    expect(fails.verdict).toBe("different");
    expect(fails.reason).toMatch(byEngine({ duckdb: /^The results differ/, postgres: /^Only query b fails/ }));
    await refused(compare("select id from emp", "select wage from emp"), "UNKNOWN_COLUMN", "Query b does not compile");
    await refused(compare("delete from emp", "select id from emp"), "SQL_NOT_ALLOWED", "Query a");
  });

  test("passes what keys and rounding make equal, and never what hangs on chance", async () => {
    const { compare } = await shop();
    const verdict = async (...given) => (await compare(...given)).verdict;
    const joined = hasKeys
      ? "select distinct e.id as nr, e.pay * 0.1 * 3 as p from emp e left join dept d on d.id = e.dept"
      : "select id as nr, pay * 0.1 * 3 as p from emp";
    expect(await compare(joined, "select id, pay * 0.3 as q from emp", { ignore: ["names"] })).toMatchObject({
      verdict: "no_difference_found",
      evidence: { realData: [{ rows: 2 }] },
    });
    const numbered = (order) => `select id, row_number() over (order by ${order}) as n from emp`;
    expect(await verdict(numbered("pay"), numbered("pay, id desc"))).toBe("inconclusive");
    expect(await verdict("select id from emp where 1 = 0", "select id from emp where 2 = 0")).toBe("inconclusive");
    expect((await compare("select current_date as d from emp", "select current_date as d from emp")).reason).toContain(
      "not deterministic",
    );
    expect((await compare("select id from emp", "select id from emp", { timeLimit: "0s" })).reason).toContain(
      "time limit",
    );
  });

  test.skipIf(engine === "teradata" || !hasKeys)("keeps foreign keys and CHECK constraints", async () => {
    const { compare, outside } = await shop();
    await outside("create table desk (nr integer check (nr > 500), dept integer references dept (id))");
    const joined = "select nr from desk join dept on dept.id = desk.dept";
    expect((await compare(joined, "select nr from desk where dept is not null and coalesce(nr, 1) > 0")).verdict).toBe(
      "no_difference_found",
    );
    expect(rowsIn(await compare(joined, "select nr from desk"))).toMatchObject({ desk: [{ dept: null }], dept: [] });
  });

  test("puts generated rows beneath a process's time filter, and tries the real ones", async () => {
    const { store, compare } = await shop();
    await store.source.define({ name: "staff", table: "emp", time: "hired" });
    const recent = (more) => `select id, count(*) as n from staff where hired ${more} group by id`;
    await store.process.define({ name: "recent", entity: ["id"], sql: recent(">= $at - interval '30' day") });
    const against = (b) => compare(undefined, b, { process: "recent", at: "2024-04-01" });
    expect((await against(recent(">= $at - interval '30' day and hired < $at"))).verdict).toBe("no_difference_found");
    expect(rowsIn(await against(recent("> $at - interval '30' day")))).toMatchObject({
      emp: [{ hired: "2024-03-02T00:00:00Z" }],
    });

    // No constant of the query leads to this value.
    const rare = await compare(
      "select id from emp",
      "select id from emp where job is null or substr(job, 3, 2) <> 'ok' or substr(job, 8, 2) <> 'er'",
    );
    expect(rowsIn(rare)).toMatchObject({ emp: [{ job: "zookeeper" }] });
  });
});
