// From the Online Retail daily files to a training set. See README.md.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { AlmanacError, openStore } from "almanac-store";

async function run(store, data, output) {
  const loaded = await store.source.load({
    name: "sales",
    files: [data],
    time: "InvoiceDate",
    types: { InvoiceNo: "VARCHAR", UnitPrice: "DECIMAL(12,3)" },
    description: "Invoice lines of a UK online gift shop",
    ifExists: "replace",
  });
  console.log(`Loaded ${loaded.rowCount} rows from ${loaded.files} files.`);

  const { plan } = await store.apply({ dir: fileURLToPath(new URL("definitions", import.meta.url)), confirm: true });
  console.table(plan, ["action", "kind", "name"]);

  // A run at midnight sees the day that has just ended.
  const span = `select cast(min("InvoiceDate") + interval '1' day as date) as "from",
    cast(max("InvoiceDate") + interval '1' day as date) as "to" from sales`;
  const [{ from, to }] = (await store.sql.query({ sql: span })).rows;
  const { computed, skipped } = await store.process.backfill({ from, to, every: "1 day" });
  console.log(`Backfilled ${from} to ${to}: ${computed} runs computed, ${skipped} up to date.`);

  // Each week, for each customer who had ordered by then: did the next 14 days pass without an order?
  const { dropped } = await store.dataset.spine({
    population: "select distinct customer_id from customer_lines where not cancelled",
    label: "select distinct customer_id, false as churned from customer_lines where not cancelled",
    defaults: { churned: true },
    horizon: "14 days",
    from,
    to,
    every: "1 week",
    into: "churn",
    ifExists: "replace",
  });
  console.log(`Dropped ${dropped.incomplete} rows whose 14 days are not over.`);

  const features = ["spend", "refunds", "net"];
  const training = await store.dataset.join({
    spine: "churn",
    time: "ts",
    features,
    out: join(output, "train.parquet"),
  });
  console.log(`Wrote ${training.rowCount} labelled rows to ${training.out}, with the receipt ${training.receiptFile}.`);

  const best = await store.sql.query({ sql: "select * from customers_now order by net_spend_30d desc limit 3" });
  const keys = best.rows.map(({ customer_id }) => ({ customer_id }));
  console.log(`The best customers on ${to}:`);
  console.table((await store.feature.get({ features: ["net_spend_30d", "orders_30d"], keys, asOf: to })).rows);

  const question = "How is net_spend_30d defined?";
  console.log(`${question}\n${(await store.ask({ question })).answer}`);
}

const [data, output = "almanac-retail", url] = process.argv.slice(2);
if (data === undefined) {
  console.error(
    "Usage: node run.mjs <folder of daily CSV files> [folder for the store and the training set] [postgres:// or trino:// URL]",
  );
  process.exit(2);
}
let store;
try {
  store = await openStore({ ...(url ? { url } : { path: join(output, "retail.duckdb") }), create: true });
  await run(store, data, output);
} catch (error) {
  if (!(error instanceof AlmanacError)) throw error;
  console.error(`${error.code}: ${error.message}`);
  process.exitCode = 1;
} finally {
  await store?.close();
}
