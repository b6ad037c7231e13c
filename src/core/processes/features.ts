import { memoized, uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { didYouMean, fold, quoteList, sameName } from "../../kernel/text.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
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

/** In the versions that had it, a purged feature keeps its id and its column, but leaves its name to a new feature. */
interface PurgedFeature extends Feature {
  readonly purged?: string;
}

export function asPurged(feature: Feature): PurgedFeature {
  return { ...feature, name: `${feature.name} (purged #${feature.id})`, purged: feature.name };
}

/** The name that a purged feature had; `undefined` for any other. */
export function purgedName({ purged }: PurgedFeature): string | undefined {
  return purged;
}

/** An earlier version as it can be compiled today. */
export function withoutPurged(version: Process): Process {
  const features = version.spec.features.filter((feature) => purgedName(feature) === undefined);
  return { ...version, spec: { ...version.spec, features } };
}

/** The features that earlier versions had and this one lacks, unless purged. Their values are still stored. */
export function formerFeatures(definitions: Definitions, process: Process): FeatureRef[] {
  const current = new Set(process.spec.features.map(({ id }) => id));
  const newestFirst = definitions
    .versions(process)
    .flatMap(({ spec }) => spec.features)
    .toReversed();
  return uniqueBy(newestFirst, ({ id }) => id)
    .filter((feature) => !current.has(feature.id) && purgedName(feature) === undefined)
    .map((feature) => ({ process, feature }));
}

/** What a name can mean: features by their own names, and the features of a process by its name. */
interface Meanings {
  readonly exact: FeatureRef[];
  readonly ofProcess: FeatureRef[];
}

type Spellings = Map<string, Meanings>;

/** Every way to write each feature. Column names may hold dots, so names are looked up whole, never split. */
function spellingsOf(definitions: Definitions, refs: readonly FeatureRef[]): Spellings {
  const index: Spellings = new Map();
  const entryOf = (written: string): Meanings => {
    const text = fold(written);
    const entry = index.get(text) ?? { exact: [], ofProcess: [] };
    index.set(text, entry);
    return entry;
  };
  const spell = memoized(({ domain, name }: Process) => {
    const names = sameName(domain, definitions.domain) ? [`${domain}.${name}`, name] : [`${domain}.${name}`];
    return {
      prefixes: [...names.map((prefix) => `${prefix}.`), ...(names.length > 1 ? [""] : [])],
      wholes: names.flatMap((prefix) => [prefix, `${prefix}.*`]).map(entryOf),
    };
  });
  for (const ref of refs) {
    const { prefixes, wholes } = spell(ref.process);
    const own = purgedName(ref.feature) ?? ref.feature.name;
    for (const prefix of prefixes) entryOf(prefix + own).exact.push(ref);
    for (const { ofProcess } of wholes) ofProcess.push(ref);
  }
  return index;
}

const indexes = new WeakMap<Definitions, Spellings>();

function currentSpellings(definitions: Definitions): Spellings {
  const index = indexes.get(definitions) ?? spellingsOf(definitions, allFeatures(definitions));
  indexes.set(definitions, index);
  return index;
}

/**
 * What one name means: a feature, else every feature of the process of that name, else nothing.
 *
 * @param among - The features to look in, if not the current ones.
 */
export function matchFeatures(definitions: Definitions, written: string, among?: readonly FeatureRef[]): FeatureRef[] {
  const index = among ? spellingsOf(definitions, among) : currentSpellings(definitions);
  const { exact = [], ofProcess = [] } = index.get(fold(written.trim())) ?? {};
  if (exact.length < 2) return [...(exact.length === 1 ? exact : ofProcess)];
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
    throw noSuchFeature(definitions, written);
  });
  return uniqueBy(refs, ({ process, feature }) => `${process.id}.${feature.id}`);
}

function noSuchFeature(definitions: Definitions, written: string): AlmanacError {
  const labels = allFeatures(definitions).map((ref) => featureLabel(definitions, ref));
  const ofRemoved = definitions
    .removed()
    .filter((definition) => isA(PROCESS, definition))
    .flatMap((process) => process.spec.features.map((feature) => ({ process, feature })));
  const former = definitions.all(PROCESS).flatMap((process) => formerFeatures(definitions, process));
  const hint = spellingsOf(definitions, [...ofRemoved, ...former]).has(fold(written.trim()))
    ? " It was removed; a knownAt from before then still reads its values."
    : didYouMean(written, labels);
  return new AlmanacError("NOT_FOUND", `There is no feature "${written}".${hint} See them with: almanac feature list`);
}

/** As `resolveFeatures`, for a name that must mean one feature. */
export function resolveFeature(definitions: Definitions, written: string): FeatureRef {
  return onlyOne(definitions, written, resolveFeatures(definitions, [written]));
}

/** @param refs - The features that `written` was found to mean. */
export function onlyOne<Ref extends FeatureRef>(definitions: Definitions, written: string, refs: readonly Ref[]): Ref {
  const [ref] = refs;
  if (ref && refs.length === 1) return ref;
  const names = refs.map((other) => featureLabel(definitions, other));
  throw new AlmanacError(
    "AMBIGUOUS_NAME",
    `"${written}" is a process. Name one of its features: ${quoteList(names, "or")}.`,
  );
}
