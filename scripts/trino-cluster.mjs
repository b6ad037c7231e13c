// Usage: node scripts/trino-cluster.mjs [--heap 2G]
// Starts a Trino coordinator, a worker and PostgreSQL on loopback. Ctrl-C stops them and deletes their data.
import { parseArgs } from "node:util";
import { evaluate } from "./bundle/evaluate.mjs";

const { values } = parseArgs({ options: { heap: { type: "string", default: "2G" } } });
const { startCluster, whatIsMissing } = await evaluate("test/support/trino-cluster.ts");

delete process.env.ALMANAC_TEST_TRINO_URL;
const missing = whatIsMissing();
if (missing) {
  console.error(`This script ${missing}.`);
  process.exit(1);
}

const stopped = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
});
console.error("Starting PostgreSQL, a coordinator and a worker. That takes about half a minute.");
const { url, postgresUrl, remove } = await startCluster(values);
console.log(`# For a store:
export ALMANAC_STORE=${url}/shop ALMANAC_TRINO_POSTGRES=${postgresUrl}
# For the tests and the benchmark:
export ALMANAC_TEST_TRINO_URL=${url} ALMANAC_TEST_TRINO_POSTGRES=${postgresUrl}`);
console.error("Ready. Ctrl-C stops the cluster and deletes its data.");
await stopped;
await remove();
