import assert from "node:assert/strict";
import { evaluate } from "../scripts/bundle/evaluate.mjs";
import { printRow, race } from "./measure.mjs";
import { COLUMNS } from "./workload.mjs";

const FEATURES = COLUMNS.split(",");
const END = "timestamp '9999-12-31 00:00:00.000000'";
const ROUNDS = 3;
const month = (index) => `2024-0${index + 1}-01`;
const of = (alias) => FEATURES.map((name) => `${alias}.${name}`).join();
const random = (...parts) => `abs(from_big_endian_64(xxhash64(to_big_endian_64(${parts.join(" * 1009 + ")}))) / 2)`;

/** `n` counts from 0. Trino's sequences end at 10,000. */
const numbers = (count) => `(select high + low as n from unnest(sequence(0, ${count - 1}, 5000)) as a (high)
  cross join unnest(sequence(0, 4999)) as b (low) where high + low < ${count})`;

/** Like workload W, and made in the cluster: each month 30% of the entities change, and 1% are missing. */
function workload(entities, spineRows) {
  const changed = `array_max(transform(sequence(0, m), k -> if(${random("n", "k", 1)} % 100 < 30, k, 0)))`;
  const features = FEATURES.map((name, index) => `${random("seed", index)} % 1000000000 / 1e6 as ${name}`);
  const start = `timestamp '${month(0)} 00:00:00.000000'`;
  return [
    `create table snapshots with (partitioning = array['month(ts)']) as
      select n as id, date_add('month', m, ${start}) as ts, ${features.join()}
      from (select n, m, n * 16 + ${changed} as seed from ${numbers(entities)}
        cross join unnest(sequence(0, ${ROUNDS})) as months (m) where ${random("n", "m", 2)} % 100 > 0)`,
    `create table spine as select ${random("n", 3)} % ${entities} as id,
      date_add('second', ${random("n", 4)} % ${(ROUNDS + 1) * 30 * 86_400}, ${start}) as ts, n as label
      from ${numbers(spineRows)}`,
    `create table history as select id, ts as valid_from, ${END} as valid_to, ${COLUMNS} from snapshots with no data`,
  ];
}

/** Closes what changed or vanished and opens what is new, in one statement. */
const handWrittenRun = (at) => `merge into history as h using (
    select coalesce(n.id, o.id) as id, ${of("n")}, opens
    from (select * from snapshots where ts = timestamp '${at}') as n
      full join (select * from history where valid_to = ${END}) as o on n.id = o.id
      cross join (values true, false) as sides (opens)
    where row(${of("n")}) is distinct from row(${of("o")}) and if(opens, n.id, o.id) is not null) as c
  on h.id = if(not c.opens, c.id) and h.valid_to = ${END}
  when matched then update set valid_to = timestamp '${at}'
  when not matched then insert values (c.id, timestamp '${at}', ${END}, ${of("c")})`;

const HAND_WRITTEN_JOIN = `create table hand as select s.*, ${of("h")} from spine as s
  left join history as h on h.id = s.id and s.ts >= h.valid_from and s.ts < h.valid_to`;

async function compare(store, run, entities, spineRows) {
  const count = (number) => number.toLocaleString("en-US");
  await store.source.define({ name: "facts", table: "snapshots", time: "ts", inclusive: true });
  await store.process.define({ name: "w", entity: ["id"], sql: `select id, ${COLUMNS} from facts where ts = $at` });
  const next = { almanac: 0, hand: 0 };
  const runs = {
    almanac: () => store.process.run({ at: month(next.almanac++) }),
    hand: () => run(handWrittenRun(month(next.hand++))),
  };
  // The first month has nothing to compare with, and warms the nodes up.
  await race(1, runs);
  const ran = await race(ROUNDS, runs);
  printRow(`Trino: a run of ${count(entities)} entities`, ran.almanac, ran.hand, "one MERGE", 1.5);

  const joined = await race(ROUNDS, {
    almanac: () =>
      store.dataset.join({ spine: "spine", time: "ts", features: ["w"], into: "train", ifExists: "replace" }),
    hand: { before: () => run("drop table if exists hand"), run: () => run(HAND_WRITTEN_JOIN) },
  });
  const digest = async (table) =>
    (await run(`select count(*), count(f0), checksum(row(id, ts, label, ${COLUMNS})) from ${table}`)).rows;
  assert.deepEqual(await digest("train"), await digest("hand"), "Almanac's training set differs");
  printRow(
    `Trino: spine join, ${count(spineRows)} rows to a table`,
    joined.almanac,
    joined.hand,
    "bare range join",
    1.5,
  );
}

/** On the cluster that the tests' variables name, or on one of its own. */
export async function onTrino({ openStore, scale }) {
  const { useCluster, whatIsMissing } = await evaluate("test/support/trino-cluster.ts");
  if (whatIsMissing()) return console.error(`Skipped the benchmark that ${whatIsMissing()}`);
  const { clientAt, dropSchemas } = await evaluate("test/support/trino-client.ts");
  const cluster = await useCluster({ heap: "4G", forLongQueries: true });
  const schema = `bench${Date.now()}`;
  const url = `${cluster.url}/${schema}`;
  const run = (sql) => clientAt(url).run(sql);
  const [entities, spineRows] = [500_000 * scale, 2_000_000 * scale].map(Math.round);
  try {
    const store = await openStore({ url, trinoPostgres: cluster.postgresUrl, create: true });
    try {
      await run(`create schema if not exists ${schema}`);
      for (const statement of workload(entities, spineRows)) await run(statement);
      await compare(store, run, entities, spineRows);
    } finally {
      await store.close();
    }
  } finally {
    await dropSchemas(cluster, schema).finally(cluster.remove);
  }
}
