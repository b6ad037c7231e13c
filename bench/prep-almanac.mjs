// Fits and transforms once, and prints what that took.
const [entry, path, from, out, threads] = process.argv.slice(2);
const { openStore } = await import(entry);
const store = await openStore({ path, create: true, ...(threads && { threads: Number(threads) }) });
const step = (prefix, strategy, next) => ({ columns: { prefix }, apply: [{ kind: "impute", strategy }, next] });
const steps = [
  step("bell_", "mean", { kind: "scale", method: "zscore" }),
  step("skew_", "median", { kind: "scale", method: "robust" }),
  step("count_", "median", { kind: "scale", method: "minmax" }),
  step("kind_", "mode", { kind: "one_hot" }),
];

const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
await store.prep.fit({ name: "p", from, steps });
await store.prep.transform({ name: "p", from, out });
const [ms, { user, system }] = [performance.now() - start, process.cpuUsage(cpuBefore)];
await store.close();
console.log(JSON.stringify({ ms, cpuMs: (user + system) / 1000, peakMB: process.resourceUsage().maxRSS / 1024 }));
