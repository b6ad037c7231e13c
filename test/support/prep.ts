let pipelines = 0;

/**
 * Fits steps on one table or SELECT, and applies them to another. `column` gives one output's values, in the order of
 * the column `id` if there is one.
 */
export async function prepared(store, steps, from, to = from) {
  const name = `pipeline_${++pipelines}`;
  const fit = await store.prep.fit({ name, from, steps });
  const result = await store.prep.transform({ name, from: to, limit: 10_000 });
  const rows = result.rows.toSorted((a, b) => (a.id ?? 0) - (b.id ?? 0));
  const names = result.columns.map((column) => column.name);
  return { name, fit, rows, names, column: (output) => rows.map((row) => row[output]) };
}
