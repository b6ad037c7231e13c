import { plural, sameName } from "../../kernel/text.ts";
import { type Definitions, isDraft } from "../catalog/definitions.ts";
import { type FeatureRef, featureLabel } from "./features.ts";
import { PROCESS, type Process } from "./process.ts";

const MOST_NAMED = 5;

/**
 * Names the features of a draft that compute what another does. A duplicate that its last version had is not news.
 *
 * @param definitions - As they are before the draft.
 */
export function duplicateWarnings(definitions: Definitions, process: Process): string[] {
  if (!isDraft(process)) return [];
  const standing = definitions.all(PROCESS);
  const before = standing.find(({ id }) => id === process.id)?.spec.features ?? [];
  const isOld = ({ feature }: FeatureRef): boolean =>
    before.some(({ name, likeness }) => likeness === feature.likeness && sameName(name, feature.name));
  const own = process.spec.features.map((feature) => ({ process, feature }));
  const likenesses = new Set(own.map(({ feature }) => feature.likeness));
  const others = standing.flatMap((other) =>
    other.id === process.id
      ? []
      : other.spec.features
          .filter(({ likeness }) => likenesses.has(likeness))
          .map((feature) => ({ process: other, feature })),
  );
  const firsts = new Map(
    [...others, ...own.filter(isOld), ...own].toReversed().map((ref) => [ref.feature.likeness, ref]),
  );
  const warnings = own.flatMap((ref) => {
    const first = firsts.get(ref.feature.likeness) ?? ref;
    if (first === ref || isOld(ref)) return [];
    return `"${featureLabel(definitions, ref)}" duplicates "${featureLabel(definitions, first)}": the same computation on the same inputs. Consider using that one.`;
  });
  const more = warnings.length - MOST_NAMED;
  return more > 1 ? [...warnings.slice(0, MOST_NAMED), `${plural(more, "more feature")} duplicate others.`] : warnings;
}
