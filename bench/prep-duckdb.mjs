// The pipeline of prep-almanac.mjs as the fastest SQL that we could write by hand, with Almanac's engine settings.
// It knows what a general pipeline cannot: that there is no NaN, that categories are few, and how filling changes a
// mean, a deviation and a range. Prints what it took.
import { withDuckDB } from "./workload.mjs";

const [from, out] = process.argv.slice(2);
const names = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}_${index}`);
const [bells, skews, counts, kinds] = [names("bell", 20), names("skew", 10), names("count", 9), names("kind", 10)];
const double = (value) => `(${value.toExponential()})`;
const scaled = (name, fill, center, spread) =>
  `(coalesce(${name}, ${double(fill)}) - ${double(center)}) / ${double(spread)} as ${name}`;

const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
await withDuckDB(":memory:", {}, async (run) => {
  await run("set global disable_parquet_prefetching = true; set global read_ahead_depth = 0");
  /** One aggregate of each column, `width` columns to a statement. */
  async function each(columns, aggregate, width = columns.length) {
    const found = {};
    for (let at = 0; at < columns.length; at += width) {
      const items = columns.slice(at, at + width).map((name) => `to_json(${aggregate(name)})::text as ${name}`);
      const [row] = await run(`select ${items.join()} from '${from}'`);
      for (const [name, json] of Object.entries(row)) found[name] = JSON.parse(json);
    }
    return found;
  }
  const moments = await each(bells, (x) => `[avg(${x}), sqrt(var_pop(${x}) * count(${x}) / count(*))]`);
  const medians = await each(skews, (x) => `median(${x})`, 4);
  const quartiles = await each(skews, (x) => `quantile_cont(coalesce(${x}, ${double(medians[x])}), [0.25, 0.75])`, 4);
  const ranges = await each(counts, (x) => `[median(${x}), min(${x}), max(${x}) - min(${x})]`, 5);
  const flags = [];
  for (const name of kinds) {
    const groups = await run(
      `select ${name} as k from '${from}' where k is not null group by k order by count(*) desc`,
    );
    const is = ({ k }, rank) => `coalesce(${name} = '${k}', ${rank === 0})`;
    flags.push(
      ...groups.map((group, rank) => `${is(group, rank)}::integer as "${name}__OHE_${rank + 1}_${group.k}"`),
      `case when ${groups.map(is).join(" or ")} then 0 else 1 end as ${name}__OHE_0_otherwise`,
    );
  }
  const columns = [
    ...bells.map((name) => scaled(name, moments[name][0], ...moments[name])),
    ...skews.map((name) => scaled(name, medians[name], medians[name], quartiles[name][1] - quartiles[name][0])),
    ...counts.map((name) => scaled(name, ...ranges[name])),
    ...flags,
  ];
  await run(`copy (select id, ${columns.join()} from '${from}') to '${out}' (dictionary_size_limit 4096)`);
});
const [ms, { user, system }] = [performance.now() - start, process.cpuUsage(cpuBefore)];
console.log(JSON.stringify({ ms, cpuMs: (user + system) / 1000, peakMB: process.resourceUsage().maxRSS / 1024 }));
