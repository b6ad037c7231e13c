// Runs sql.optimize with no model on bench/slow-queries/*/*.sql, then checks and times its advice on bare DuckDB.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { race } from "./measure.mjs";
import { withDuckDB } from "./workload.mjs";

const QUERIES = join(import.meta.dirname, "slow-queries");
const RETAIL = join(process.env.ALMANAC_TEST_DATA ?? "../shared/data", "retail");
/** Floating sums may be added up in another order. */
const TOLERANCE = 1e-9;

const dataSets = (folder) => ({
  sales: { files: [join(RETAIL, "*.csv")], time: "InvoiceDate", at: "2011-04-01" },
  snapshots: { files: [join(folder, "snapshots.parquet")], time: "ts", inclusive: true, at: "2025-01-01" },
});

/** @param only - A folder's name, a query's name, or the end of its path. */
function queriesNamed(only) {
  const files = readdirSync(QUERIES, { recursive: true }).filter((file) => file.endsWith(".sql"));
  return files
    .toSorted((a, b) => a.localeCompare(b))
    .flatMap((file) => {
      const [group, name, path] = [dirname(file), basename(file, ".sql"), join(QUERIES, file)];
      const isWanted =
        ["", group, name, file, `${name}.sql`].includes(only) || [path, dirname(path)].includes(resolve(only));
      const sql = readFileSync(path, "utf8")
        .replace(/^--.*\n/, "")
        .trim();
      return isWanted ? [{ group, name, sql, source: /\bsales\b/i.test(sql) ? "sales" : "snapshots" }] : [];
    });
}

/** Both instants lie after the last row, so the bare tables hold just what the optimizer saw. */
function measured(path, at, original, rewrite, rounds) {
  return withDuckDB(path, { access_mode: "READ_ONLY" }, async (run) => {
    const into = (table, sql) => () =>
      run(`create or replace temp table ${table} as ${sql.replaceAll(/\$at\b/g, `timestamp '${at}'`)}`);
    const contenders = { original: into("a", original), rewrite: into("b", rewrite) };
    await race(1, contenders);
    await assertSameRows(run);
    return race(rounds, contenders);
  });
}

async function assertSameRows(run) {
  const columnsOf = async (table) => (await run(`describe ${table}`)).map((one) => [one.column_name, one.column_type]);
  const columns = await columnsOf("a");
  assert.deepEqual(await columnsOf("b"), columns, "the columns differ");
  const all = columns.map(([name, type]) => ({
    id: `"${name.replaceAll('"', '""')}"`,
    floats: /^(DOUBLE|FLOAT)$/.test(type),
  }));
  const order = all.toSorted((x, y) => x.floats - y.floats).map(({ id }) => id);
  const numbered = (table) =>
    `(select *, row_number() over (order by ${order.join()}) as bench_row from ${table}) ${table}`;
  const alike = all.map(({ id, floats }) => {
    const near = `coalesce(abs(a.${id} - b.${id}) <= ${TOLERANCE} * greatest(1, abs(a.${id})), false)`;
    return `(a.${id} is not distinct from b.${id}${floats ? ` or ${near}` : ""})`;
  });
  const [{ differing }] = await run(`select count(*)::int as differing
    from ${numbered("a")} full join ${numbered("b")} on a.bench_row = b.bench_row
    where a.bench_row is null or b.bench_row is null or not (${alike.join(" and ")})`);
  assert.equal(differing, 0, `${differing} rows differ`);
}

const geometricMean = (results) =>
  Math.exp(results.reduce((total, { speedUp }) => total + Math.log(speedUp), 0) / results.length);

function printSummary(results) {
  const groups = [...new Set(results.map(({ group }) => group))];
  const parts = [...groups.map((name) => [name, results.filter(({ group }) => group === name)]), ["all", results]];
  console.log("\n| Queries | Count | Geometric mean | Worst | Left alone |\n| --- | ---: | ---: | --- | --- |");
  for (const [label, some] of parts) {
    const [worst] = some.toSorted((a, b) => a.speedUp - b.speedUp);
    const alone = some.filter(({ times }) => !times).map(({ name }) => name);
    console.log(
      `| ${label} | ${some.length} | ${geometricMean(some).toFixed(2)}x | ${worst.speedUp.toFixed(2)}x, ${worst.name} | ${alone.join(", ") || "none"} |`,
    );
  }
}

export async function optimizing({ openStore, folder, only, rounds }) {
  const named = queriesNamed(only);
  assert(named.length > 0, `No query in ${QUERIES} is called "${only}"`);
  const queries = named.filter(({ source }) => source !== "sales" || existsSync(RETAIL));
  if (queries.length < named.length)
    console.log(
      `\nLeft out ${named.length - queries.length} queries: set ALMANAC_TEST_DATA to a folder that holds "retail".`,
    );
  if (queries.length === 0) return;

  const [path, sets] = [join(folder, "optimize.duckdb"), dataSets(folder)];
  const store = await openStore({ path, create: true });
  for (const name of new Set(queries.map(({ source }) => source))) {
    const { at: _at, ...fields } = sets[name];
    await store.source.load({ name, ...fields });
  }
  console.log("\n| Query | Original | Recommended | Speed-up | Optimizing took |\n| --- | ---: | ---: | ---: | ---: |");
  const results = [];
  for (const { group, name, sql, source } of queries) {
    const { at } = sets[source];
    const start = performance.now();
    const { recommended } = await store.sql.optimize({ sql, at: [at], maxCandidates: 0 });
    const seconds = (performance.now() - start) / 1000;
    const times =
      recommended &&
      (await measured(path, at, sql, recommended.sql, rounds).catch((cause) => {
        throw new Error(`The rewrite of ${group}/${name} is wrong`, { cause });
      }));
    const speedUp = times ? times.original / times.rewrite : 1;
    const shown = times ? `${Math.round(times.original)} ms | ${Math.round(times.rewrite)} ms` : " | left alone";
    console.log(`| ${group}/${name} | ${shown} | ${speedUp.toFixed(2)}x | ${seconds.toFixed(1)} s |`);
    results.push({ group, name, times, speedUp });
  }
  await store.close();
  printSummary(results);
}
