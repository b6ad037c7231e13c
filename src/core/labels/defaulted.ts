import { plural, spellList } from "../../kernel/text.ts";
import { formatBriefly } from "../../kernel/time.ts";
import { type Activity, isEmptyIn } from "./activity.ts";
import type { Period } from "./periods.ts";
import { horizonWindow, type Query } from "./queries.ts";
import type { LabelledRows } from "./rows.ts";

const INSTANTS_SHOWN = 4;

function spellInstants(periods: readonly Period[]): string {
  const instants = periods.map(({ at }) => formatBriefly(at));
  return instants.length <= INSTANTS_SHOWN
    ? spellList(instants)
    : `${plural(instants.length, "instant")} between ${instants[0]} and ${instants.at(-1)}`;
}

function likelyCause({ days }: Activity, empty: readonly Period[]): string {
  const [first] = days;
  return first && empty.every(({ at }) => at < first.first)
    ? `It starts only at ${formatBriefly(first.first)}: start the instants later.`
    : `Unless its rows are rare, data is missing there, or a row with a wrong time makes it look complete: check its times, or set "completeUpTo".`;
}

/** Says where labels are defaults because nothing could be seen, which is no proof that nothing happened. */
export function defaultedWarnings(
  label: Query,
  activities: readonly Activity[],
  counts: LabelledRows["counts"],
): string[] {
  const periods = counts.map(({ period }) => period);
  const unexplained = new Set(periods);
  const warnings = activities.flatMap((activity) => {
    const empty = periods.filter((period) => isEmptyIn(activity, horizonWindow(activity.time, period)));
    for (const period of empty) unexplained.delete(period);
    return empty.length === 0
      ? []
      : `"${activity.source}" has no row at all in the horizon of ${spellInstants(empty)}, so those labels say that nothing happened. ${likelyCause(activity, empty)}`;
  });
  if (unexplained.size === 0 || counts.some(({ rows, absent }) => absent < rows)) return warnings;
  const cause = label.reads.usesAt
    ? 'Its sources hold only the rows of the horizon, so a condition such as "t < $at" leaves none: take it out.'
    : "Check its conditions, and that its keys have the form of the population's.";
  return [
    ...warnings,
    `The label SQL matched no entity at ${spellInstants(periods)}, so every label is its default, or NULL. ${cause}`,
  ];
}
