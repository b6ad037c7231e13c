import fc from "fast-check";
import { expect, test } from "vitest";
import { everyStep, MOST_STEPS, planCost } from "../../src/core/engines/plans/plan.ts";
import { readPlan } from "../../src/core/engines/teradata/plan/read.ts";
import { explainPasted } from "../../src/core/optimizer/explain/explain.ts";
import { planLines } from "../../src/core/optimizer/explain/lines.ts";
import { AlmanacError } from "../../src/index.ts";

// Every Teradata plan here is written from the manuals' description, not taken from a server.
const SQL = `select c.tier, sum(s.amount) as total
from shop.sales s
left join shop.customers c on s.k = c.k
cross join shop.days d
where extract(year from s.sold_on) = 2020 and s.note <> 'secret'
group by 1`;

const EXPLAINED = `
 *** Help information returned. 40 rows.
Explanation
---------------------------------------------------------------------------
  This request is eligible for incremental planning and execution (IPE).
  The following is the static plan for the request.
  1) First, we lock shop.s in TD_MAP1 for read on a reserved RowHash to
     prevent global deadlock.
  2) Next, we lock shop.s in TD_MAP1 for read, and we lock shop.c for access.
  3) We execute the following steps in parallel.
       1) We do an all-AMPs RETRIEVE step in TD_MAP1 from shop.s by way of
          an all-rows scan with a condition of ("((EXTRACT(YEAR FROM (
          shop.s.sold_on )))= 2020) AND (shop.s.note <> 'secret ") from a.b.
          4) We go into Spool 9')") into Spool 2 (all_amps) (compressed columns
          allowed), which is redistributed by the hash code of (
          shop.s.k) to all AMPs in TD_Map1.  Then we do a SORT to order Spool
          2 by row hash.  The size of Spool 2 is estimated with no confidence
          to be 120,000,000 rows (
          6,000,000,000 bytes).  The estimated time for this step is 1 minute and 2 seconds.
     2) We do an all-AMPs RETRIEVE step from shop.d (Load Committed) by way of an all-rows scan
        with no residual conditions into Spool 3 (all_amps), which is
        duplicated on all AMPs.  The input table will not be cached in memory,
        but it is eligible for synchronized scanning.  The size of Spool 3 is estimated with high
        confidence to be 720000 rows (21,600,000,000 bytes).  The estimated time for this step is 0.50 seconds.
  4) We do an all-AMPs JOIN step in TD_Map1 from Spool 2 (Last Use) by way of a
     RowHash match scan, which is joined to shop.c by way of a Row Hash match
     scan locking shop.c for access.  Spool 2 and shop.c are left outer joined using a merge join, with
     condition(s) used for non-matching on left table ("NOT (k IS NULL)"), with a join
     condition of ("k = shop.c.k").  The result goes into Spool
     4 (all_amps), which is built locally on the AMPs.  The size of Spool 4 is estimated with index join confidence to be
     120,000,000 rows.  The estimated time for this step is 0.00 seconds.
  5) We do an all-AMPs JOIN step from Spool 4 (Last Use) by way of an all-rows scan, which is joined to Spool 3 (Last
     Use) by way of an all-rows scan.  Spool 4 and Spool 3 are joined using a product join, with a join condition
     of ("(1=1)").  The result goes into Spool 2 (all_amps), which is built locally on the AMPs.  The size of Spool 2 is
     estimated with low confidence to be 600,000,000,000 rows.  The estimated time for this step is 2 hours and 1 minute.
  6) We do an all-AMPs SUM step to aggregate from Spool 2 (Last Use), grouping by field1 ( shop.c.tier).  Aggregate
     Intermediate Results are computed globally, then placed in Spool 1.  The size
     of Spool 1 is estimated with high confidence to be 1 row (23 bytes).
  7) Finally, we send out an END TRANSACTION step to all AMPs involved.
  -> The contents of Spool 1 , are sent back to the user as the result of statement 1.  The total estimated time is 2 hours and 3 minutes.`;

const linesOf = (text) => planLines(readPlan(text));
const step = (text) => readPlan(`1) ${text}`).steps[0];
const explain = (plan, sql) => explainPasted(plan, () => sql);

test("Teradata's prose becomes a tree that follows the spools, without its values", () => {
  const plan = readPlan(EXPLAINED);
  expect(planLines(plan)).toEqual([
    "[6] sum (~1 row, high confidence) → spool 1 (23 bytes)",
    "└─ [5] product join (~600,000,000,000 rows, low confidence, 7,260 s) → spool 2 (local)",
    "   ├─ [4] left outer merge join (~120,000,000 rows, index join confidence, 0 s) → spool 4 (local)",
    "   │  ├─ [3.1] retrieve on s (filter pushed, sorts, ~120,000,000 rows, no confidence, 62 s) → spool 2 (redistributed, 6 GB)",
    "   │  └─ retrieve on c",
    "   └─ [3.2] retrieve on d (~720,000 rows, high confidence, 0.5 s) → spool 3 (duplicated, 21.6 GB)",
  ]);
  expect(plan.notes).toEqual([expect.stringContaining("may differ"), "Locks: shop.s for read, shop.c for access."]);
  expect(JSON.stringify(plan)).not.toMatch(/secret|2020/);
  expect(planCost(plan)).toBe(7380);
  expect(planCost(readPlan(EXPLAINED.split("->")[0]))).toBe(7322.5);
  expect(planCost(readPlan("1) We do an all-AMPs SUM step."))).toBeUndefined();
});

test("however it was pasted", () => {
  const words = EXPLAINED.replace(/.*\*\*\*.*/, "").split(/\s+/);
  const forms = [
    words.join(" "),
    words.join("\r\n"),
    EXPLAINED.replaceAll(/^(?! \*).+/gm, (line) => `${line.padEnd(130)}|`),
    EXPLAINED.replaceAll(/^(?! \*).+/gm, "<tr><td>$&</td></tr>"),
    EXPLAINED.replaceAll(/^( +\d)\)/gm, "$1."),
  ];
  for (const form of forms) expect(linesOf(form)).toEqual(linesOf(EXPLAINED));
});

test.each([
  ["from db.t by way of the unique primary index \"db.t.k = 'x'\" with no residual conditions", "index", ["k"]],
  [
    'from db.t by way of index # 4 "db.t."Date" = :?" with a residual condition of ("db.t.b = :*")',
    "index",
    ["Date", "b"],
  ],
  ['from db.t by way of a traversal of index # 8 with a range constraint of ("db.t.a > 1")', "index", ["a"]],
  ['from db.t by way of the hash value of "db.t.a = 1"', "index", ["a"]],
  ["from a single partition of db.t with a condition of (\"db.t.d = DATE '2020-01-01'\")", "partitions", ["d"]],
  ["from 12 partitions of db.t in view db.v", "partitions", undefined],
  ["from 4 combined partitions (2 column partitions and 2 row partitions) of db.t", "partitions", undefined],
  ["from 3 column partitions of db.t", "full", undefined],
  ["from all partitions of db.t", "full", undefined],
  ["from join index table db.t in TD_MAP1 by way of an all-rows scan", "full", undefined],
])("a retrieve %s", (source, access, columns) => {
  const read = step(
    `First, We do a two-AMP RETRIEVE step ${source} into Spool 1. The size of Spool 1 is estimated to be 5 rows.`,
  );
  expect(read).toMatchObject({ kind: "scan", schema: "db", table: "t", access, rows: 5, confidence: undefined });
  expect(read.filter?.columns.map(({ name }) => name)).toEqual(columns);
});

test.each([
  ["joined using a nested join", "index", "inner"],
  ["joined using a row id join", "index", "inner"],
  ["right outer joined using a dynamic hash join", "hash", "right"],
  ["joined using a single partition in-memory hash join", "hash", "inner"],
  ["joined using a in-memory hash join of 5 partitions", "hash", "inner"],
  ["joined using a sliding-window merge join", "merge", "inner"],
  ["joined using an inclusion merge join", "merge", "semi"],
  ["joined using an exclusion product join", "product", "anti"],
])("tables %s", (how, method, kind) => {
  const read =
    step(`We do a group-AMPs JOIN step from db.a by way of an all-rows scan with a condition of ("db.a.x = 1"), which is
    joined to 3 partitions of db.b. db.a and db.b are ${how}, with a join condition of ("db.a.k = db.b.k") enhanced by dynamic
    partition elimination. The result goes into Spool 1 (group_amps) fanned out into 5 hash join partitions, which is redistributed by value to few AMPs.`);
  expect(read).toMatchObject({
    join: { method, kind, condition: { keyed: true } },
    spools: [{ number: 1, movement: "redistributed" }],
    inputs: [
      { table: "a", access: "full", filter: { columns: [{ name: "x" }] } },
      { table: "b", access: "partitions", filter: undefined },
    ],
  });
});

test("skew, windows, shared spools, writes and unknown steps", () => {
  const plan = readPlan(`
    1) First, we lock a distinct db."pseudo table" for write on a RowHash to prevent global deadlock for db.w.
    2) We execute the following steps in parallel.
      1) We do an all-AMPs RETRIEVE step from db.t by way of an all-rows scan split into Spool 2 (all_amps) with a condition of
         ("k IN (1)") to qualify skewed rows and Spool 3 (all_amps) with a condition of ("k NOT IN (1)"). Spool 2 is built locally
         on the AMPs. The size of Spool 2 is estimated with high confidence to be 90 rows. Spool 3 is redistributed by hash code
         to all AMPs. The size of Spool 3 is estimated with high confidence to be 10 rows.
      2) We do a single-AMP ABORT test from db.g by way of the unique primary index "db.g.k = 1".
      3) We do a BMSMS (bit map set manipulation) step that builds a bit map.
    3) We do an all-AMPs STAT FUNCTION step from Spool 2 (Last Use) by way of an all-rows scan into Spool 7 (Last Use), which is
       redistributed by hash code to all AMPs. The result rows are put into Spool 5 (all_amps), which is built locally on the
       AMPs. The size is estimated with low confidence to be 90 rows (900 bytes).
    4) We do a few-AMPs RETRIEVE step from Spool 3 (Last Use) with a condition of ("k > 1") into Spool 5 (all_amps).
    5) We do an all-AMPs MERGE into db.w from Spool 5 (Last Use).
    6) We spoil the parser's dictionary cache for the table.
    7) The remote system runs its part.
    8) Finally, we send out an END TRANSACTION step.
    -> No rows are returned to the user as the result of statement 1.
    BEGIN RECOMMENDED STATS -> 9) "COLLECT STATISTICS COLUMN (k, j) ON db.t". (HighConf) <- END RECOMMENDED STATS`);
  expect(planLines(plan)).toEqual([
    "[2.2] abort",
    "└─ retrieve on g (by index, filter pushed)",
    "[2.3] bmsms",
    "[5] merge on w",
    "└─ spool 5",
    "   ├─ [3] stat function (~90 rows, low confidence) → spool 7 (redistributed), spool 5 (local, 900 bytes)",
    "   │  └─ [2.1] retrieve on t (~100 rows, high confidence) → spool 2 (local), spool 3 (redistributed)",
    "   └─ [4] retrieve → spool 5",
    "      └─ filter",
    "         └─ spool 3 (~10 rows)",
    "[6] spoil",
    "[7] other",
  ]);
  expect(plan).toMatchObject({ notes: [], wanted: [{ schema: "db", table: "t", columns: ["k", "j"] }] });
});

test("findings of a Teradata plan have their places in its SQL, and come without it too", async () => {
  const { findings } = await explain(EXPLAINED, SQL);
  expect(
    findings.map(
      ({ id, severity, steps, place }) =>
        `${severity} ${id} [${steps.join()}] ${place.line}:${place.column} ${place.excerpt}`,
    ),
  ).toEqual([
    "high product-join [5] 4:1 cross join shop.days d",
    "high large-duplication [3.2] 4:1 cross join shop.days d",
    "medium unpushed-filter [3.1] 5:7 extract(year from s.sold_on) = 2020",
    "medium large-redistribution [3.1] 3:1 left join shop.customers c on s.k = c.k",
    "medium missing-statistics [3.1] 2:6 shop.sales s",
  ]);
  expect(findings.at(-1).statements).toEqual(['collect statistics column ("note") on "shop"."sales";']);
  for (const sql of [undefined, "not sql", "select 1 from elsewhere"]) {
    const bare = await explain(EXPLAINED, sql);
    expect(bare.findings.map(({ id, place }) => [id, place])).toEqual(findings.map(({ id }) => [id, undefined]));
    expect(bare.notes.join().includes("no places")).toBe(sql !== undefined);
  }
});

test("what happens inside a view is placed at its name, and statistics are those of its table", async () => {
  const plan = `1) We do an all-AMPs JOIN step from db.a in view v.pairs by way of an all-rows scan, which is joined to db.b in
    view v.pairs with a condition of ("db.b in view v.pairs.x = 1"). db.a and db.b are joined using a product join, with a join condition of
    ("(1=1)"). The result goes into Spool 1. The size of Spool 1 is estimated with no confidence to be 50,000,000 rows.`;
  expect((await explain(plan, "locking row for access sel * from v.pairs")).findings).toMatchObject([
    { id: "product-join", place: { column: 35, excerpt: "v.pairs" } },
    { statements: ['collect summary statistics on "db"."a";', 'collect statistics column ("x") on "db"."b";'] },
  ]);
});

test("a product with one duplicated row, or with a small table by its key, is no finding", async () => {
  const plan = (
    side,
    condition,
  ) => `1) We do an all-AMPs SUM step to aggregate from db.p, then placed in Spool 3. The size of Spool 3 is estimated with high confidence to be ${side} rows.
    2) We do an all-AMPs RETRIEVE step from Spool 3 (Last Use) into Spool 2, which is duplicated on all AMPs. The size of Spool 2 is estimated with high confidence to be ${side * 720} rows.
    3) We do an all-AMPs JOIN step from Spool 2 (Last Use), which is joined to db.t. Spool 2 and db.t are joined using a product join, with a join condition of ("${condition}"). The result goes into Spool 1.`;
  const ids = async (...given) => (await explain(plan(...given))).findings.map(({ id }) => id);
  expect([await ids(1, "(1=1)"), await ids(200, "k = db.t.k"), await ids(200, "k < db.t.k")]).toEqual([
    [],
    [],
    ["product-join"],
  ]);
});

test("PostgreSQL's text as psql frames it, with counted rows", async () => {
  const { plan, findings, ms } = await explain(`                 QUERY PLAN
------------------------------------------
 Sort  (cost=90.10..95.20 rows=100 width=8) (actual time=80.1..90.5 rows=250000 loops=1)
   Sort Method: external merge  Disk: 4400kB
   ->  Hash Right Anti Join  (cost=1.00..80.00 rows=100 width=8) (actual time=1.0..50.0 rows=250000 loops=1)
         Hash Cond: (c.k = v.k)
         ->  Index Only Scan using c_pkey on "My Customers" c  (cost=0.10..8.00 rows=5 width=4) (never executed)
         ->  Hash  (cost=9.00..9.00 rows=100 width=8) (actual time=9.0..9.0 rows=250000 loops=1)
               ->  Seq Scan on public.visits v  (cost=0.00..9.00 rows=100 width=8) (actual time=0.1..5.0 rows=250000 loops=1)
 Execution Time: 91.5 ms
(8 rows)`);
  expect(plan.slice(1, 3)).toEqual([
    "└─ [2] right anti hash join (~100 rows, 250,000 rows in fact, 50 ms)",
    "   ├─ [3] index only scan on My Customers (by index, ~5 rows, cost 8)",
  ]);
  expect(ms).toBe(91.5);
  expect(findings).toMatchObject([
    { id: "sort-on-disk" },
    { id: "stale-statistics", statements: ['analyze "public"."visits";'] },
  ]);
});

test("no text breaks a reader", async () => {
  const words = EXPLAINED.split(/(?<=\s)(?=\S)/);
  const debris = [
    '("',
    '")',
    "'",
    "⟦7⟧",
    "1) We ",
    "(cost=1.0..2.0 rows=",
    "\n ->  ",
    "╭─╮\n",
    "│",
    "Spool 99999999999999999999 ",
  ];
  const edit = fc.tuple(fc.nat(words.length), fc.nat(30), fc.oneof(fc.constantFrom(...words, ...debris), fc.string()));
  const mangled = fc
    .array(edit, { maxLength: 20 })
    .map((edits) => edits.reduce((all, one) => all.toSpliced(...one), words).join(""));
  const keys = fc.constantFrom(
    "Plan",
    "Plans",
    "Node Type",
    "Filter",
    "Strategy",
    "children",
    "name",
    "extra_info",
    "operator",
  );
  const json = fc.object({ key: keys, maxDepth: 4 }).map((value) => JSON.stringify(value));
  const survives = fc.asyncProperty(fc.oneof(mangled, mangled, json), async (text) => {
    expect(linesOf(text).join()).not.toMatch(/NaN|undefined/);
    const outcome = await explain(text, SQL).catch((error) => error);
    expect(outcome instanceof AlmanacError || Array.isArray(outcome.findings)).toBe(true);
  });
  await fc.assert(survives, { seed: 9, numRuns: 300 });
});

test("a long plan stays a tree, and is cut or refused at the limit", async () => {
  const joins = Array.from(
    { length: MOST_STEPS + 5 },
    (_, n) => `${n + 1}) We do a JOIN step from Spool ${n}, which is joined to Spool ${n} into Spool ${n + 1}.`,
  );
  const { steps, notes } = readPlan(joins.join("\n"));
  expect([everyStep(steps).length, notes]).toEqual([2 * MOST_STEPS + 1, ["Only the first 2000 steps were read."]]);
  const deep = `${'{"children":['.repeat(20_000)}${"]}".repeat(20_000)}`;
  await expect(explain(deep)).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
});
