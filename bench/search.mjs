import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fillCatalog, MEASURES, SUBJECTS } from "./catalog.mjs";
import { printRow } from "./measure.mjs";

const QUERIES = [
  (subject, measure) => `${subject} ${measure}`,
  (subject, measure, days) => `what is the average ${measure} of a customer's ${subject}s in the last ${days} days?`,
  (subject, measure, days) => `sum_${subject}_${measure}_${days}d`,
  (subject, measure) => `${subject}s with unusual ${measure.slice(0, -2)}${measure.at(-1)}`,
];

async function percentile(share, queries, work) {
  const times = [];
  for (const query of queries) {
    const start = performance.now();
    await work(query);
    times.push(performance.now() - start);
  }
  return times.toSorted((a, b) => a - b)[Math.floor(share * times.length)];
}

async function timed(work) {
  const start = performance.now();
  return [await work(), performance.now() - start];
}

/** Stands in for a chat model: it gives every text that the schema asks for. */
async function describingServer() {
  const fitting = ({ type, properties }) =>
    type === "object"
      ? Object.fromEntries(Object.entries(properties).map(([name, schema]) => [name, fitting(schema)]))
      : "It says how active a customer has been.";
  const server = createServer(async (request, response) => {
    const content = JSON.stringify(fitting((await json(request)).response_format.json_schema.schema));
    server.requests += 1;
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [{ index: 0, message: { role: "assistant", content } }] }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return Object.assign(server, { requests: 0 });
}

export async function searching({ openStore, folder, features }) {
  const path = join(folder, "catalog.duckdb");
  const store = await openStore({ path, create: true });
  await fillCatalog(store, folder, features);
  const size = `${features.toLocaleString("en-US")} features`;
  const [, firstIndex] = await timed(() => store.index.update());

  const queries = Array.from({ length: 300 }, (_, n) =>
    QUERIES[n % 4](SUBJECTS[(n * 7) % 20], MEASURES[Math.floor(n / 20) % 10], 1 + (n % 23)),
  );
  const searchIn = (searched, mode) => async (query) =>
    assert.equal((await searched.search({ query, mode })).mode, mode);
  // In a store of one source, a search by vector is the query's embedding and next to nothing else.
  const tiny = await openStore({ path: join(folder, "tiny.duckdb"), create: true });
  await tiny.source.load({ name: "events", files: [join(folder, "events.csv")] });
  await tiny.index.update();
  const embedding = await percentile(0.5, queries, searchIn(tiny, "vector"));
  const p95 = await percentile(0.95, queries, searchIn(store, "hybrid"));
  const goal = Math.min(20, Math.floor(100 / embedding));
  printRow(`warm search of ${size}, p95`, p95, embedding, "one query's embedding", goal);
  await Promise.all([tiny.close(), store.close()]);

  const server = await describingServer();
  const withModel = () =>
    openStore({ path, model: "describer", modelUrl: `http://127.0.0.1:${server.address().port}/v1` });
  const reopened = await withModel();
  const [{ embedded }, againIndex] = await timed(() => reopened.index.update());
  assert.equal(embedded, 0, "An unchanged store was embedded again");
  printRow(`index ${size} again: no model call`, againIndex, firstIndex, "the first time");

  const [, firstDocs] = await timed(() => reopened.docs.generate());
  const { requests } = server;
  const [, againDocs] = await timed(() => reopened.docs.generate());
  assert(requests > 0 && server.requests === requests, "An unchanged store was documented again");
  printRow(`document ${size} again: no model call`, againDocs, firstDocs, "the first time, with an instant model");
  await reopened.close();
  server.close();
}
