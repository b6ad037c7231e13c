import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { fold, sameName } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import type { Knowledge } from "../history/knowledge.ts";
import { HistoryReader } from "../history/read.ts";
import { type FeatureRef, featureLabel, purgedName, resolveFeatures } from "../processes/features.ts";
import type { Feature, Key } from "../processes/process.ts";
import { allOf, id, join, type Sql, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";

export interface SelectedFeature extends FeatureRef {
  /** Its name in the result. */
  readonly column: string;
}

/** The rows that features are put beside: how to get each one's keys and time. */
export interface Anchor {
  readonly time: Sql;
  key(key: Key): { value: Sql; type: string };
}

/** One process's part in a selection. */
export interface Participant {
  readonly reader: HistoryReader;
  /** What its rows go by in the SQL. */
  readonly alias: string;
  readonly features: readonly Feature[];
}

/**
 * Gives each feature its own name where that is free, and otherwise `process__feature`, then
 * `domain__process__feature`. All that share a name are prefixed, so the order of features changes nothing.
 */
export function nameColumns(
  definitions: Definitions,
  refs: readonly FeatureRef[],
  taken: readonly string[],
): SelectedFeature[] {
  const reserved = new Set(taken.map(fold));
  let selected = refs.map((ref) => ({ ...ref, column: ref.feature.name }));
  const clashing = (): SelectedFeature[] => {
    const uses = groupBy(selected, ({ column }) => fold(column));
    return selected.filter(({ column }) => reserved.has(fold(column)) || (uses.get(fold(column))?.length ?? 0) > 1);
  };
  for (const parts of [2, 3]) {
    const clashes = new Set(clashing());
    const longer = ({ process, feature }: FeatureRef): string =>
      [process.domain, process.name, feature.name].slice(-parts).join("__");
    selected = selected.map((item) => (clashes.has(item) ? { ...item, column: longer(item) } : item));
  }
  for (const item of clashing()) {
    throw new AlmanacError(
      "COLUMN_CLASH",
      `The feature "${featureLabel(definitions, item)}" has no free column name: "${item.column}" is taken too. Rename or drop that column.`,
    );
  }
  return selected;
}

/**
 * Resolves names as they stood under that knowledge.
 *
 * @throws {AlmanacError} `NOT_FOUND` for a feature whose values have been purged since.
 */
export function featuresKnown(definitions: Definitions, names: readonly string[], knowledge: Knowledge): FeatureRef[] {
  const refs = resolveFeatures(definitions, names, knowledge === "spine" ? definitions : definitions.asOf(knowledge));
  const lost = refs.find(({ process, feature }) => definitions.isPurged(process) || purgedName(feature) !== undefined);
  if (!lost) return refs;
  const name = `${definitions.label(lost.process)}.${purgedName(lost.feature) ?? lost.feature.name}`;
  throw new AlmanacError(
    "NOT_FOUND",
    `The values of "${name}" have been purged, so not even knownAt can read them. Name only other features. To see when it happened: almanac log --action purge`,
  );
}

/** A value as a process stores that key: converted exactly or else NULL, with the key's substitute for NULL. */
export function keyValue(dialect: Dialect, { value, type }: { value: Sql; type: string }, key: Key): Sql {
  const converted = dialect.convert(value, type, key.type);
  if (key.substitute === undefined) return converted;
  return sql`case when ${value} is null then ${typedLiteral(dialect, key.substitute, key.type)} else ${converted} end`;
}

/** Every key that the features' processes have, once. */
export function keysOf(refs: readonly FeatureRef[]): Key[] {
  const processes = uniqueBy(refs, ({ process }) => process.id).map(({ process }) => process);
  return uniqueBy(
    processes.flatMap(({ spec }) => spec.keys),
    ({ name }) => fold(name),
  );
}

/** Puts features beside rows of keys and times: training sets, snapshots and look-ups are all this join. */
export class Selection {
  readonly participants: readonly Participant[];
  readonly features: readonly SelectedFeature[];
  readonly #dialect: Dialect;

  static async open(
    db: Session,
    definitions: Definitions,
    features: readonly SelectedFeature[],
    horizon: Knowledge | "live",
  ): Promise<Selection> {
    const byProcess = groupBy(features, ({ process }) => process.id);
    const readers = await HistoryReader.open(
      db,
      definitions,
      features.map(({ process }) => process),
      horizon,
    );
    const participants = [...byProcess].map(([processId, own]) => ({
      reader: required(readers.get(processId), "a reader"),
      alias: `p${processId}`,
      features: own.map(({ feature }) => feature),
    }));
    return new Selection(db.dialect, participants, features);
  }

  private constructor(dialect: Dialect, participants: readonly Participant[], features: readonly SelectedFeature[]) {
    this.#dialect = dialect;
    this.participants = participants;
    this.features = features;
  }

  #participant({ process }: FeatureRef): Participant {
    return required(
      this.participants.find(({ reader }) => reader.process.id === process.id),
      "a participant",
    );
  }

  get columns(): Column[] {
    return this.features.map((selected) => ({
      name: selected.column,
      type: this.#participant(selected).reader.stored(selected.feature, "v").type,
    }));
  }

  /** The select list of the features, given `joins`. */
  values(anchor: Anchor): Sql[] {
    return this.features.map((selected) => {
      const { reader, alias } = this.#participant(selected);
      const plain = reader.process.spec.keys.filter(({ substitute }) => substitute === undefined);
      const named = allOf(plain.map((key) => sql`${anchor.key(key).value} is not null`));
      return sql`${reader.value(selected.feature, alias, anchor.time, named)} as ${id(selected.column)}`;
    });
  }

  /** Each adds at most one row to an anchor row, since a key's periods never overlap. */
  joins(anchor: Anchor, participants = this.participants): Sql {
    const joins = participants.map(({ reader, alias }) => {
      const keys = reader.process.spec.keys.map(
        (key, index) => sql`${id(alias, `k${index + 1}`)} = ${keyValue(this.#dialect, anchor.key(key), key)}`,
      );
      return sql`left join ${reader.rows} as ${id(alias)} on ${allOf(keys)} and ${reader.holds(alias, anchor.time)}`;
    });
    return join(joins, "\n");
  }
}

export function keyIndex(keys: readonly Key[], { name }: Key): number {
  return keys.findIndex((key) => sameName(key.name, name));
}
