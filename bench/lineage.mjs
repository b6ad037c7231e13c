// Usage: node bench/lineage.mjs [folder of the build] [postgres://URL of an empty database]
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const [dist = "dist", url] = process.argv.slice(2);
const [PROCESSES, FEATURES, CHAIN] = [500, 20, 5];
const { openStore } = await import(pathToFileURL(resolve(dist, "index.js")));
const folder = mkdtempSync(join(tmpdir(), "almanac-bench-"));
const columns = Array.from({ length: FEATURES }, (_, index) => `c${index}`);

/** Chains of processes, each of which starts at the source. */
function sqlOf(index, factor = index) {
  return index % CHAIN === 0
    ? `select id, ${columns.map((name) => `sum(${name} * ${factor}) as ${name}`).join()} from events group by id`
    : `select id, ${columns.map((name) => `${name} + ${factor} as ${name}`).join()} from p${index - 1}`;
}

async function time(title, rounds, work) {
  const times = [];
  const used = process.cpuUsage();
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    await work(round);
    times.push(performance.now() - start);
  }
  const { user, system } = process.cpuUsage(used);
  const [median, cpu] = [times.toSorted((a, b) => a - b)[rounds >> 1], (user + system) / rounds / 1000];
  console.log(`${title}: ${Math.round(median)} ms, ${Math.round(cpu)} ms of CPU`);
}

const store = await openStore({ ...(url ? { url } : { path: join(folder, "store.duckdb") }), create: true });
try {
  writeFileSync(join(folder, "events.csv"), `id,ts,${columns.join()}\n1,2024-01-01,${columns.map(() => 1).join()}\n`);
  await store.source.load({ name: "events", files: [join(folder, "events.csv")], time: "ts" });
  const dir = join(folder, "definitions");
  mkdirSync(dir);
  for (let index = 0; index < PROCESSES; index++) {
    writeFileSync(join(dir, `p${index}.sql`), `---\nentity: id\n---\n${sqlOf(index)}`);
  }
  await time(`apply ${PROCESSES} processes`, 1, () => store.apply({ dir, confirm: true }));
  await time("info, which only reads the catalog", 5, () => store.info({}));
  await time("define one more", 5, (round) =>
    store.process.define({ name: `extra${round}`, entity: ["id"], sql: sqlOf(0, round) }),
  );
  await time("upstream of a feature", 5, () => store.lineage.show({ name: "p4.c1", direction: "upstream" }));
  await time("downstream of a source's column", 5, () => store.lineage.show({ name: "events.c1" }));
  await time("the whole graph by column", 5, () => store.lineage.show({ name: "events", columns: true }));
  await time("impact of a feature", 5, () => store.lineage.impact({ name: "p0.c1" }));
  await time("impact of a source's column", 1, () => store.lineage.impact({ name: "events.c1" }));
  await time("rebuild all", 1, () => store.lineage.rebuild({}));
} finally {
  await store.close();
  rmSync(folder, { recursive: true, force: true });
}
