import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { didYouMean, fold, quoteList, sameName } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { type Feature, PROCESS, type Process } from "./process.ts";

export interface FeatureRef {
  readonly process: Process;
  readonly feature: Feature;
}

export function featureLabel(definitions: Definitions, { process, feature }: FeatureRef): string {
  return `${definitions.label(process)}.${feature.name}`;
}

export function allFeatures(definitions: Definitions): FeatureRef[] {
  return definitions.all(PROCESS).flatMap((process) => process.spec.features.map((feature) => ({ process, feature })));
}

const indexes = new WeakMap<Definitions, Map<string, { ref: FeatureRef; rank: number }[]>>();

/** Every way to write each feature. Column names may hold dots, so names are looked up whole, never split. */
function spellings(definitions: Definitions): Map<string, { ref: FeatureRef; rank: number }[]> {
  const entries = (): { text: string; ref: FeatureRef; rank: number }[] =>
    allFeatures(definitions).flatMap((ref) => {
      const { domain, name } = ref.process;
      const prefixes = sameName(domain, definitions.domain) ? [`${domain}.${name}`, name] : [`${domain}.${name}`];
      const ofFeature = prefixes.map((prefix) => `${prefix}.${ref.feature.name}`);
      if (prefixes.length > 1) ofFeature.push(ref.feature.name);
      const ofProcess = prefixes.flatMap((prefix) => [prefix, `${prefix}.*`]);
      return [ofFeature, ofProcess].flatMap((written, rank) =>
        written.map((text) => ({ text: fold(text), ref, rank })),
      );
    });
  const index = indexes.get(definitions) ?? groupBy(entries(), ({ text }) => text);
  indexes.set(definitions, index);
  return index;
}

/** What one name means: a feature, else every feature of the process of that name, else nothing. */
export function matchFeatures(definitions: Definitions, written: string): FeatureRef[] {
  const matches = spellings(definitions).get(fold(written.trim())) ?? [];
  const exact = matches.filter(({ rank }) => rank === 0).map(({ ref }) => ref);
  if (exact.length < 2) return exact.length === 1 ? exact : matches.map(({ ref }) => ref);
  const candidates = exact.map((ref) => featureLabel(definitions, ref));
  throw new AlmanacError(
    "AMBIGUOUS_NAME",
    `More than one process has a feature "${written}". Write ${quoteList(candidates, "or")}.`,
    { candidates },
  );
}

/**
 * @param earlier - For a read with `knownAt`: the definitions of that time, which win where they know the name.
 * @throws {AlmanacError} `NOT_FOUND` with the closest names, or `AMBIGUOUS_NAME` with the full ones.
 */
export function resolveFeatures(
  definitions: Definitions,
  names: readonly string[],
  earlier = definitions,
): FeatureRef[] {
  const refs = names.flatMap((written) => {
    const then = matchFeatures(earlier, written);
    const found = then.length > 0 ? then : matchFeatures(definitions, written);
    if (found.length > 0) return found;
    const labels = allFeatures(definitions).map((ref) => featureLabel(definitions, ref));
    throw new AlmanacError(
      "NOT_FOUND",
      `There is no feature "${written}".${didYouMean(written, labels)} See them with: almanac feature list`,
    );
  });
  return uniqueBy(refs, ({ process, feature }) => `${process.id}.${feature.id}`);
}
