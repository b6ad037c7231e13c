import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { seededRandom } from "../../src/workflows/demo/random.ts";
import { almanac, startAlmanac } from "../support/cli.ts";
import { serverForTest } from "../support/postgres.ts";
import { PASSWORD, postgres, urlOf } from "../support/postgres-server.ts";
import { startPagedServer } from "../support/rest-server.ts";
import { sharedData } from "../support/shared.ts";
import { duckdb, newStore, scratchFolder } from "../support/store.ts";

const ROUNDS = 22;
const literal = (value) => (typeof value === "number" ? value : `'${value.replaceAll("'", "''")}'`);
const asBag = (rows) => rows.map((row) => JSON.stringify(Object.values(row).map(String))).toSorted();

async function originDatabase(context) {
  const { port } = await serverForTest(context);
  await postgres(urlOf(port, "admin", "postgres"), "create database erp owner shop");
  return urlOf(port, "shop", "erp");
}

test("a job that copies the jaffle shop while it grows, killed at random points, ends equal to its origins", async (context) => {
  const data = sharedData("jaffle_shop", context);
  const read = (name, columns) => duckdb(`select ${columns} from '${join(data, `raw_${name}.csv`)}'`);
  const customers = await read("customers", "id::int as id, first_name, last_name");
  const orders = await read("orders", "id::int as id, user_id::int as user_id, order_date, status");
  const payments = await read(
    "payments",
    "id::int as id, order_id::int as order_id, payment_method, amount::int as amount",
  );
  const url = await originDatabase(context);
  await postgres(
    url,
    `create table customers (id int, first_name text, last_name text);
     create table orders (id int, user_id int, order_date date, status text);
     create table statuses (id int primary key, status text, version serial)`,
  );
  const random = seededRandom(7);
  const served = [];
  const api = await startPagedServer({
    tables: { payments: served },
    pageSize: 7,
    style: "token",
    cursorColumn: "order_id",
  });
  onTestFinished(() => api.close());

  const { store, path, rows } = await newStore();
  await store.ingestion.define({
    name: "jaffle",
    from: { database: url.replace(`:${PASSWORD}`, ""), passwordEnv: "ALMANAC_SECRET_ERP" },
    batchSize: 2,
    tables: [
      { target: "customers", partitions: 2, batchSize: 25 },
      { target: "orders", cursor: "order_date", overlap: "10 days", time: "order_date" },
      { target: "statuses", cursor: "version", overlap: 0, keys: ["id"] },
      { target: "payments", from: api.url, paging: "token", cursor: "order_id", cursorParam: "since", overlap: 10 },
    ],
  });

  // Some orders arrive a round late, and some orders and payments are there twice.
  const arrivals = orders.map((_, index) =>
    Math.min(ROUNDS, Math.floor((index * ROUNDS) / orders.length + random() * 1.4)),
  );
  arrivals[0] = 0;
  async function grow(round) {
    const insert = (table, row) => `insert into ${table} values (${Object.values(row).map(literal).join(", ")})`;
    const due = orders.filter((_, index) => arrivals[index] === round);
    const twiceIf = (rows, often) => rows.flatMap((row) => (row.id % often === 0 ? [row, row] : [row]));
    served.push(
      ...twiceIf(
        payments.filter(({ order_id }) => due.some(({ id }) => id === order_id)),
        9,
      ),
    );
    const statements = [
      ...customers.filter(({ id }) => id % ROUNDS === round).map((row) => insert("customers", row)),
      ...twiceIf(due, 8).map((row) => insert("orders", row)),
      ...due.map(({ id }) => insert("statuses", { id, status: "new" })),
      ...orders
        .filter((_, index) => arrivals[index] === round - 2)
        .map(
          ({ id, status }) =>
            `update statuses set status = ${literal(status)}, version = default where id = ${literal(id)}`,
        ),
    ];
    await postgres(url, [...statements, "select 1"].join(";"));
  }

  const spool = scratchFolder();
  const command = [
    ["ingestion", "run", "jaffle", "--store", path],
    { env: { ALMANAC_SECRET_ERP: PASSWORD, TMPDIR: spool } },
  ];
  async function finishAndCompare() {
    const started = performance.now();
    const { code, stderr } = await almanac(...command);
    const took = performance.now() - started;
    expect(code === 0 ? "ran" : stderr).toBe("ran");
    const origins = {
      customers: await postgres(url, "select * from customers"),
      orders: await postgres(url, "select id, user_id, order_date::text, status from orders"),
      statuses: await postgres(url, "select * from statuses"),
      payments: served,
    };
    for (const [name, expected] of Object.entries(origins)) {
      expect({ [name]: asBag(await rows(`select * from ${name}`)) }).toEqual({ [name]: asBag(expected) });
    }
    return took;
  }

  await grow(0);
  let whole = await finishAndCompare();
  const cutOff = new Set();
  let kills = 0;
  for (let round = 1; round <= ROUNDS + 2; round++) {
    await grow(round);
    const { child, done } = startAlmanac(...command);
    // A share of a whole run, so that it falls inside one on a fast machine and on a busy one.
    await sleep(whole * (0.2 + 0.8 * random()));
    child.kill("SIGKILL");
    if ((await done).signal === "SIGKILL") kills += 1;
    const { tables, running } = await store.ingestion.status({ name: "jaffle" });
    expect(running).toBe(false);
    for (const { target, status } of tables) if (status === "interrupted") cutOff.add(target);
    if (round % 6 === 0) whole = await finishAndCompare();
  }
  expect(kills).toBeGreaterThan(ROUNDS / 4);
  expect(cutOff.size).toBe(4);
  expect(await rows("select count(distinct id) as n from payments")).toEqual([{ n: payments.length }]);
  expect(asBag(await rows("select distinct * from orders"))).toEqual(asBag(orders));
  expect(readdirSync(spool).filter((name) => name.startsWith("almanac-ingestion-"))).toEqual([]);
  await context.annotate(`${kills} kills`);
});
