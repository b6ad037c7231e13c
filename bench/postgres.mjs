import assert from "node:assert/strict";
import { createReadStream, createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import copyStreams from "pg-copy-streams";
import { evaluate } from "../scripts/bundle/evaluate.mjs";
import { printRow, race } from "./measure.mjs";
import { assertSameRows, count, inMemory } from "./wide/bench.mjs";
import { COLUMNS, FIRST, MONTHS } from "./workload.mjs";

const OPEN = "timestamp '9999-12-31'";
const FEATURES = COLUMNS.split(",");
const of = (alias) => FEATURES.map((name) => `${alias}.${name}`).join();
const month = (index) => `${FIRST.slice(0, 5)}${String(index + 1).padStart(2, "0")}-01`;

/** Finds the entities that differ from their open periods, closes those, and opens new ones. */
const handRun = (at) => `begin;
  create temp table changes on commit drop as
    select coalesce(a.id, b.id) as id, a.id is not null as has, ${of("a")}
    from (select * from almanac.snapshots where ts = '${at}') a
    full join (select * from history where valid_to = ${OPEN}) b on a.id = b.id
    where a.id is null or b.id is null or (${of("a")}) is distinct from (${of("b")});
  analyze changes (id);
  update history h set valid_to = '${at}' from changes c where h.id = c.id and h.valid_to = ${OPEN};
  insert into history select id, '${at}', ${OPEN}, ${COLUMNS} from changes where has;
  commit`;

const rangeJoin = (spine, order) => `select s.id, s.ts, s.label, ${COLUMNS} from ${spine} s
  left join history h on h.id = s.id and s.ts >= h.valid_from and s.ts < h.valid_to order by ${order}`;

async function runs({ store, client }) {
  await client.query(`create table history (id bigint, valid_from timestamp, valid_to timestamp,
    ${FEATURES.map((name) => `${name} float8`).join()}); create index on history (id)`);
  let [ours, theirs] = [0, 0];
  const times = await race(MONTHS, {
    almanac: () => store.process.run({ at: month(ours++) }),
    hand: { before: () => client.query("analyze history"), run: () => client.query(handRun(month(theirs++))) },
  });
  printRow("one run of W, PostgreSQL", times.almanac, times.hand, "compare, update and insert", 1.5);
  await client.query("vacuum analyze");
}

async function joinToTable({ store, client, rounds }, file, size) {
  await store.source.load({ name: "spine", files: [file], ifExists: "replace" });
  const times = await race(rounds, {
    almanac: () =>
      store.dataset.join({ spine: "spine", time: "ts", features: ["w"], into: "train", ifExists: "replace" }),
    hand: () =>
      client.query(`drop table if exists train; create table train as ${rangeJoin("almanac.spine", "s.ctid")}`),
  });
  const digest = async (table) =>
    (await client.query(`select sum(hash_record_extended(t, 0)) from (select row_number() over (), * from ${table}) t`))
      .rows;
  assert.deepEqual(await digest("almanac.train"), await digest("train"), "Almanac's training set differs");
  assert((await store.dataset.reproduce({ receipt: "train" })).reproduced, "The table's receipt does not reproduce");
  printRow(
    `spine join, ${count(size)} rows to a table, PostgreSQL`,
    times.almanac,
    times.hand,
    "range join, in spine order",
    1.5,
  );
}

async function joinToFile({ store, client, folder, rounds }, file, size) {
  const [sent, fetched, out, handOut] = ["sent.csv", "fetched.csv", "pg.parquet", "pg-hand.parquet"].map((name) =>
    join(folder, name),
  );
  const types = `id: 'bigint', ts: 'timestamp', label: 'int', ${FEATURES.map((name) => `${name}: 'double'`).join()}`;
  const times = await race(rounds, {
    almanac: () => store.dataset.join({ spine: file, time: "ts", features: ["w"], out }),
    async hand() {
      await inMemory(`copy (from read_parquet('${file}', file_row_number = true)) to '${sent}' (header false)`);
      await client.query("create temp table sent (id bigint, ts timestamp, label int, nth bigint)");
      await pipeline(createReadStream(sent), client.query(copyStreams.from("copy sent from stdin (format csv)")));
      await client.query("analyze sent");
      const copy = copyStreams.to(`copy (${rangeJoin("sent", "nth")}) to stdout (format csv)`);
      await pipeline(client.query(copy), createWriteStream(fetched));
      await client.query("drop table sent");
      await inMemory(`copy (from read_csv('${fetched}', columns = {${types}}, auto_detect = false)) to '${handOut}'`);
    },
  });
  await assertSameRows(out, handOut);
  printRow(
    `spine join, ${count(size)} rows to Parquet, PostgreSQL`,
    times.almanac,
    times.hand,
    "COPY in, the same, COPY out",
    1.5,
  );
}

/** Runs and joins of W on a server of its own. The hand-written side has the settings that Almanac gives its sessions. */
export async function onPostgres({ openStore, folder, spineSizes, rounds }) {
  const { findBinaries, NO_BINARIES, startServer, urlOf } = await evaluate("test/support/postgres-server.ts");
  const binaries = findBinaries();
  if (!binaries) return console.error(`Skipped the part that ${NO_BINARIES}`);
  const server = await startServer(binaries);
  const url = urlOf(server.port, "admin", "postgres");
  const [store, client] = [await openStore({ url, create: true }), new pg.Client({ connectionString: url })];
  try {
    await client.connect();
    await client.query(
      "set work_mem = '64MB'; set jit = off; set enable_memoize = off; set synchronize_seqscans = off",
    );
    await store.source.load({
      name: "snapshots",
      files: [join(folder, "snapshots.parquet")],
      time: "ts",
      inclusive: true,
    });
    await store.process.define({
      name: "w",
      entity: ["id"],
      sql: `select id, ${COLUMNS} from snapshots where ts = $at`,
    });
    const job = { store, client, folder, rounds };
    await runs(job);
    for (const size of spineSizes) {
      await joinToTable(job, join(folder, `spine-${size}.parquet`), size);
      await joinToFile(job, join(folder, `spine-${size}.parquet`), size);
    }
  } finally {
    await Promise.allSettled([store.close(), client.end()]);
    await server.remove();
  }
}
