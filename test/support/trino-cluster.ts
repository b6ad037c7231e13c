import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { findBinaries, freePort, NO_BINARIES, PASSWORD, postgres, startServer, urlOf } from "./postgres-server.ts";

const NO_TRINO =
  "needs Trino: run `micromamba create --prefix FOLDER --channel conda-forge trino-server`, and name FOLDER in ALMANAC_TEST_TRINO";
const START_MS = 300_000;

/** Why no cluster can be had here, if none can. */
export function whatIsMissing() {
  if (process.env.ALMANAC_TEST_TRINO_URL) return undefined;
  const home = process.env.ALMANAC_TEST_TRINO;
  if (!home || !existsSync(join(home, "opt/trino-server"))) return NO_TRINO;
  return findBinaries() ? undefined : NO_BINARIES;
}

/**
 * The running cluster that the variables name, or else a new one.
 *
 * @returns `url` ends with the Iceberg catalog. `postgresUrl` is the database that the catalog `postgresql` reads.
 */
export async function useCluster(options) {
  const { ALMANAC_TEST_TRINO_URL: url, ALMANAC_TEST_TRINO_POSTGRES: postgresUrl } = process.env;
  if (!url) return startCluster(options);
  if (!postgresUrl)
    throw new Error("ALMANAC_TEST_TRINO_URL needs ALMANAC_TEST_TRINO_POSTGRES, the URL of its database.");
  return { url, postgresUrl, remove: async () => undefined };
}

/** A coordinator, a worker and PostgreSQL on loopback, with all their data in temporary folders. */
export async function startCluster({ heap = "2G", forLongQueries = false } = {}) {
  const home = resolve(process.env.ALMANAC_TEST_TRINO);
  const folder = mkdtempSync(join(tmpdir(), "almanac-trino-"));
  const nodes = [];
  let database;
  const abandon = () => {
    for (const node of nodes) node.kill("SIGKILL");
  };
  async function remove() {
    process.off("exit", abandon);
    const ended = nodes.filter(isRunning).map((node) => once(node, "exit"));
    abandon();
    await Promise.all([...ended, database?.remove()]);
    rmSync(folder, { recursive: true, force: true });
  }
  process.once("exit", abandon);
  try {
    database = await startServer(findBinaries());
    await postgres(urlOf(database.port, "admin", "postgres"), "create database almanac owner shop");
    for (const name of ["plugin", "warehouse"]) mkdirSync(join(folder, name));
    // Loading all the plugins would take three times as long.
    for (const name of ["iceberg", "postgresql", "memory"])
      symlinkSync(join(home, "opt/trino-server/plugin", name), join(folder, "plugin", name));
    const coordinator = await freePort();
    for (const name of ["coordinator", "worker"]) {
      const port = name === "coordinator" ? coordinator : await freePort();
      const place = join(folder, name);
      configure(place, { name, port, coordinator, folder, databasePort: database.port, forLongQueries });
      const node = launch(home, place, heap, forLongQueries);
      nodes.push(node);
      await untilServing(node, place, coordinator, nodes.length);
    }
    const url = `trino://almanac@127.0.0.1:${coordinator}/iceberg`;
    return { url, postgresUrl: urlOf(database.port, "shop", "almanac"), remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

function configure(place, { name, port, coordinator, folder, databasePort, forLongQueries }) {
  const files = {
    config: {
      coordinator: name === "coordinator",
      "http-server.http.port": port,
      "http-server.log.enabled": false,
      "discovery.uri": `http://127.0.0.1:${coordinator}`,
      "node.environment": "almanac",
      "node.id": name,
      "node.internal-address": "127.0.0.1",
      "node.bind-ip": "127.0.0.1",
      "plugin.dir": join(folder, "plugin"),
      // Both nodes share one machine's cores and memory.
      "task.concurrency": 2,
      "task.min-writer-count": 1,
      "task.max-writer-count": 1,
      "query.min-hash-partition-count": 1,
      "query.max-hash-partition-count": forLongQueries ? 2 : 1,
      "query.max-history": 50,
      "query.min-expire-age": "30s",
      // Five times a second a node goes through all the tasks that it remembers, by default those of 15 minutes.
      "task.info.max-age": "30s",
      // This pays on large tables, and only adds to the cost of small statements. So do sketches of distinct values.
      "enable-dynamic-filtering": forLongQueries,
    },
    "catalog/iceberg": {
      "connector.name": "iceberg",
      "iceberg.catalog.type": "TESTING_FILE_METASTORE",
      "hive.metastore.catalog.dir": pathToFileURL(join(folder, "warehouse")),
      "iceberg.extended-statistics.collect-on-write": forLongQueries,
    },
    "catalog/postgresql": {
      "connector.name": "postgresql",
      "connection-url": `jdbc:postgresql://127.0.0.1:${databasePort}/almanac`,
      "connection-user": "shop",
      "connection-password": PASSWORD,
    },
  };
  mkdirSync(join(place, "etc/catalog"), { recursive: true });
  for (const [file, properties] of Object.entries(files)) {
    const lines = Object.entries(properties).map(([key, value]) => `${key}=${value}\n`);
    writeFileSync(join(place, "etc", `${file}.properties`), lines.join(""));
  }
}

function launch(home, place, heap, forLongQueries) {
  const log = openSync(join(place, "log"), "w");
  const flags = [
    `-Xmx${heap}`,
    "-XX:+UseParallelGC",
    "-XX:ReservedCodeCacheSize=400M",
    // Each statement makes classes, and each time that their room grows there is a full collection.
    "-XX:MetaspaceSize=512M",
    "-Xms1G",
    // On many small statements, the optimizing compiler costs more than it ever gives back.
    ...(forLongQueries ? [] : ["-XX:TieredStopAtLevel=1"]),
    "-Djdk.attach.allowAttachSelf=true",
    "-Dconfig=etc/config.properties",
  ];
  const main = ["-cp", join(home, "opt/trino-server/lib/*"), "io.trino.server.TrinoServer"];
  return spawn(join(home, "lib/jvm/bin/java"), [...flags, ...main], { cwd: place, stdio: ["ignore", log, log] });
}

const isRunning = (node) => node.pid !== undefined && node.exitCode === null && node.signalCode === null;

async function untilServing(node, place, coordinator, count) {
  const log = () => readFileSync(join(place, "log"), "utf8");
  node.on("error", () => undefined);
  for (const end = Date.now() + START_MS; isRunning(node) && Date.now() < end; await sleep(500))
    if (log().includes("SERVER STARTED") && (await activeNodes(coordinator)) === count) return;
  throw new Error(`Trino did not start:\n${log().slice(-3000)}`);
}

async function activeNodes(port) {
  const headers = { "x-trino-user": "almanac" };
  const body = "select count(*) from system.runtime.nodes where state = 'active'";
  let reply = await (await fetch(`http://127.0.0.1:${port}/v1/statement`, { method: "POST", headers, body })).json();
  let count;
  for (; reply.nextUri; count ??= reply.data?.[0][0]) reply = await (await fetch(reply.nextUri, { headers })).json();
  return count;
}
