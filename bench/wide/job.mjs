// Does one job in a program of its own, and prints its time and its peak memory.
import { readFileSync } from "node:fs";

const { entry, place, calls, path, options, sql } = JSON.parse(readFileSync(0, "utf8"));

async function onAlmanac() {
  const store = await (await import(entry)).openStore(place);
  return async () => {
    for (const [name, input] of calls) await name.split(".").reduce((part, word) => part[word], store)(input);
    await store.close();
  };
}

async function byHand() {
  const { withDuckDB } = await import("../workload.mjs");
  return () => withDuckDB(path, options, (run) => run(sql));
}

const work = await (sql === undefined ? onAlmanac() : byHand());
const start = performance.now();
await work();
const mb = process.resourceUsage().maxRSS / 1000;
console.log(JSON.stringify({ ms: performance.now() - start, mb }));
