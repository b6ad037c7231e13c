export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export const spell = (value, unit) =>
  `${value < 10 ? value.toPrecision(2) : Math.round(value).toLocaleString("en-US")} ${unit}`;

/** Times each contender in turn, round after round, so that drift hits them alike. Gives medians in milliseconds. */
export async function race(rounds, contenders) {
  const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      const { before, run } = typeof contender === "function" ? { run: contender } : contender;
      await before?.();
      const start = performance.now();
      await run();
      times[name].push(performance.now() - start);
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]));
}

export function printHeader() {
  console.log("| Job | Almanac | Baseline | Baseline is | Ratio | Goal |\n| --- | ---: | ---: | --- | ---: | --- |");
}

export function printRow(job, almanac, baseline, what, goal, unit = "ms") {
  const shown = (value) => spell(value, unit);
  const ratio = almanac / baseline;
  const verdict = goal === undefined ? "" : `${goal}x: ${ratio <= goal ? "met" : "missed"}`;
  console.log(`| ${job} | ${shown(almanac)} | ${shown(baseline)} | ${what} | ${ratio.toFixed(2)}x | ${verdict} |`);
}
