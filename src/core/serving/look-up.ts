import { quoteList } from "../../kernel/text.ts";
import { formatBriefly, type Instant, shift } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { findColumn } from "../catalog/names.ts";
import { gapsLongerThan, isPastLastRun, pastLastRunWarning, sameRunWarning } from "../datasets/leads.ts";
import { featuresKnown, nameColumns } from "../datasets/requested.ts";
import { keysOf, type Participant, Selection } from "../datasets/selection.ts";
import { stageSpine } from "../datasets/spine.ts";
import type { Column, Session, Value } from "../engines/engine.ts";
import type { Knowledge } from "../history/knowledge.ts";
import type { Key } from "../processes/process.ts";
import { id, instant, type Sql, sql } from "../sql/fragment.ts";
import { inOrder, textSource } from "../sql/order.ts";
import { toObjects } from "../sql/rows.ts";
import { fewKeys, type KeyRows } from "./few-keys.ts";
import { type GivenKey, keyTexts } from "./keys.ts";

export interface Answer {
  readonly columns: Column[];
  readonly rows: Record<string, Value>[];
  readonly warnings: string[];
}

/** What some feature names mean, and the keys that they need. */
export interface LookUp {
  readonly definitions: Definitions;
  readonly keys: readonly Key[];
  readonly selection: Selection;
}

export async function openLookUp(
  db: Session,
  definitions: Definitions,
  features: readonly string[],
  knowledge: Knowledge,
): Promise<LookUp> {
  const refs = await featuresKnown(db, definitions, features, knowledge);
  const keys = keysOf(refs);
  const named = nameColumns(
    definitions,
    refs,
    keys.map(({ name }) => name),
  );
  return { definitions, keys, selection: await Selection.open(db, definitions, named, knowledge) };
}

interface JoinedKeys {
  /** Select lists. */
  readonly keys: readonly Sql[];
  readonly features: readonly Sql[];
  readonly from: Sql;
  readonly position: Sql;
}

/**
 * The join of a training set, with the keys for its spine, which goes by `s`.
 *
 * @param texts - For each entity its keys, and then its values of the `others`.
 */
export async function joinKeys(
  db: Session,
  { keys, selection }: LookUp,
  texts: readonly (readonly (string | null)[])[],
  at: Instant,
  {
    others = [],
    mostListed = db.dialect.mostListedKeys ?? 0,
  }: { others?: readonly string[]; mostListed?: number } = {},
): Promise<JoinedKeys> {
  const { dialect } = db;
  const rows = textSource(dialect, texts, [...keys.map(({ name }) => name), ...others]);
  const spine: KeyRows =
    fewKeys(dialect, keys, texts, rows, mostListed) ??
    (await stageSpine(db, rows, keys, (key) => findColumn(rows.columns, key.name, "the keys")));
  const anchor = { key: spine.key, among: spine.among, from: spine.from, time: instant(at) };
  return {
    keys: keys.map(
      (key) => sql`${dialect.convert(spine.key(key).value, dialect.types.text, key.type)} as ${id(key.name)}`,
    ),
    features: selection.values(anchor),
    from: sql`${spine.from} ${selection.joins(anchor)}`,
    position: spine.position,
  };
}

export function selectOf({ keys, features, from, position }: JoinedKeys): Sql {
  return inOrder({ columns: [], values: [...keys, ...features], from, position }).select;
}

export async function answerInSql(
  db: Session,
  lookUp: LookUp,
  given: readonly GivenKey[],
  at: Instant,
): Promise<Answer> {
  const { definitions, keys, selection } = lookUp;
  const texts = given.map((key, position) => keyTexts(key, keys, position));
  const found = await db.query(selectOf(await joinKeys(db, lookUp, texts, at)));
  // A key that its type cannot hold matches nothing, and comes back as it was given.
  found.rows.forEach((row, position) => keys.forEach((_, index) => (row[index] ??= texts[position]?.[index] ?? null)));
  return {
    columns: found.columns,
    rows: toObjects(found),
    warnings: selection.participants.flatMap((participant) => warningsOf(definitions, participant, at)),
  };
}

export function warningsOf(
  definitions: Definitions,
  { reader, features, offset }: Participant,
  asOf: Instant,
): string[] {
  const process = definitions.label(reader.process);
  const at = offset ? shift(asOf, offset.by) : asOf;
  const versions = reader.versions(at);
  if (versions.length === 0)
    return [`"${process}" has no run at or before ${formatBriefly(at)}, so its features are NULL.`];
  if (offset?.isLead && isPastLastRun(reader, at)) return [pastLastRunWarning(process, offset)];
  const gap = offset?.isLead && gapsLongerThan(reader, offset).find(({ from, to }) => from <= asOf && at < to);
  const warnings = offset && gap ? [sameRunWarning(reader, process, offset, { from: gap.from, to: at })] : [];
  const stale = features.filter((feature) =>
    versions.some((v) => reader.featureIn(v, feature)?.shape !== feature.shape),
  );
  if (stale.length === 0) return warnings;
  const names = quoteList(stale.map(({ name }) => name));
  return [
    ...warnings,
    `The values of "${process}" are stale: a run that they come from predates the current definition of ${names}.`,
  ];
}
