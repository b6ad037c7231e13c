import { spell } from "../measure.mjs";

export function printHeader(version) {
  console.log(`\n| Job | Almanac | Feast ${version} | Feast's set-up | Lead | Goal | Floor | Its lead |`);
  console.log("| --- | ---: | ---: | --- | ---: | --- | ---: | ---: |");
}

/**
 * A lead is Feast's figure over the other. Feast is given its best set-up.
 *
 * @param figures - Of `almanac`, of the `floor`, and of each of Feast's set-ups by its name.
 */
export function printLead(job, { almanac, floor, ...setUps }, goal, unit = "ms") {
  const [[best, feast], ...others] = Object.entries(setUps).toSorted(([, a], [, b]) => a - b);
  const setUp = [best, ...others.map(([name, figure]) => `(${name}: ${spell(figure, unit)})`)].join(" ");
  const lead = (figure) => `${(feast / figure).toFixed(1)}x`;
  const missed = feast / floor < goal ? "missed, by the floor too" : "missed";
  const verdict = goal === undefined ? "" : `${goal}x: ${feast / almanac >= goal ? "met" : missed}`;
  const cells = [
    spell(almanac, unit),
    spell(feast, unit),
    setUp,
    lead(almanac),
    verdict,
    spell(floor, unit),
    lead(floor),
  ];
  console.log(`| ${job} | ${cells.join(" | ")} |`);
}
