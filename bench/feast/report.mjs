import { spell } from "../measure.mjs";

export function printHeader(version) {
  console.log(
    `\n| Job | Almanac | Feast ${version} | Feast's set-up | Lead | Goal | The floor's lead | Like for like |`,
  );
  console.log("| --- | ---: | ---: | --- | ---: | --- | ---: | ---: |");
}

/**
 * A lead is Feast's figure over the other. Feast is given its best set-up.
 *
 * @param figures - Of `almanac`, of the `floor`, of the floor that does the same job `alike`, and of each of Feast's
 * set-ups by its name.
 */
export function printLead(job, { almanac, floor, alike, ...setUps }, goal, unit = "ms") {
  const [[best, feast], ...others] = Object.entries(setUps).toSorted(([, a], [, b]) => a - b);
  const setUp = [best, ...others.map(([name, figure]) => `(${name}: ${spell(figure, unit)})`)].join(" ");
  const lead = (figure) => (figure ? `${(feast / figure).toFixed(1)}x` : "");
  const verdict = goal === undefined ? "" : `${goal}x: ${feast / almanac >= goal ? "met" : "missed"}`;
  const cells = [spell(almanac, unit), spell(feast, unit), setUp, lead(almanac), verdict, lead(floor), lead(alike)];
  console.log(`| ${job} | ${cells.join(" | ")} |`);
}
