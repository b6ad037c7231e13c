import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { fold, sameName } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import type { Knowledge } from "../history/knowledge.ts";
import { joinNearestStart } from "../history/nearest.ts";
import { HistoryReader } from "../history/read.ts";
import type { FeatureRef } from "../processes/features.ts";
import type { Feature, Key } from "../processes/process.ts";
import { allOf, cast, endsInBlank, id, join, type Sql, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";
import type { Offset } from "./offset.ts";
import type { RequestedFeature, SelectedFeature } from "./requested.ts";

/** The rows that features are put beside: how to get each one's keys and time. */
export interface Anchor {
  readonly time: Sql;
  key(key: Key): { value: Sql; type: string };
  /** The table that its keys come from, where that can be read again cheaply. */
  readonly from?: Sql;
  /** All the values that a key has, as constants, which let an engine go straight to their rows. */
  readonly among?: ((key: Key) => readonly Sql[] | undefined) | undefined;
  /** Tells the rows of `from` apart. */
  readonly position?: Sql;
  /** The ids of the processes in which each row's period is found by sorting. See `crowding.ts`. */
  readonly crowded?: ReadonlySet<number>;
}

/** The part of one process, at one offset, in a selection. */
export interface Participant {
  readonly reader: HistoryReader;
  readonly offset: Offset | undefined;
  /** What its rows go by in the SQL. */
  readonly alias: string;
  readonly features: readonly Feature[];
  /** The instant at which it is read. */
  readonly timeOf: (anchor: Timed) => Sql;
  /** False for a lead past the last run, where today's value would pass for a future one. */
  readonly isKnown: (anchor: Timed) => Sql;
  /** True for the one row, if any, that gives an entity's values. */
  readonly holds: (alias: string, anchor: Timed) => Sql;
}

type Timed = Pick<Anchor, "time">;

/** Past both, joining in groups is faster. */
const LONGEST_CHAIN = { joins: 12, features: 250 };

const participantKey = ({ process, offset }: RequestedFeature): string => `p${process.id}${offset?.label ?? ""}`;

function participantOf(
  dialect: Dialect,
  reader: HistoryReader,
  alias: string,
  own: readonly SelectedFeature[],
): Participant {
  const offset = own[0]?.offset;
  const timeOf = ({ time }: Timed): Sql => (offset ? dialect.shift(time, offset.by) : time);
  const isKnown = (anchor: Timed): Sql =>
    allOf(offset?.isLead ? [sql`${timeOf(anchor)} <= ${reader.completeUpTo}`] : []);
  const holds = (rows: string, anchor: Timed): Sql =>
    allOf([reader.holds(rows, timeOf(anchor)), ...(offset?.isLead ? [isKnown(anchor)] : [])]);
  return { reader, offset, alias, features: own.map(({ feature }) => feature), timeOf, isKnown, holds };
}

/** A process's keys as `e0`, `e1` and so on, in the order of `keys`, and in types that hold every participant's. */
export function entityColumns(
  { participants }: Selection,
  keys: readonly Key[],
  reader: HistoryReader,
  alias: string,
): Sql[] {
  const typeIn = ({ process }: HistoryReader, key: Key): string =>
    process.spec.keys[keyIndex(process.spec.keys, key)]?.type ?? key.type;
  return keys.map((key, index) => {
    const own = id(alias, `k${keyIndex(reader.process.spec.keys, key) + 1}`);
    // In some engines, the first branch of a UNION sets its types.
    const types = [...new Set(participants.map((other) => typeIn(other.reader, key)))];
    const value = types.length === 1 ? own : sql`coalesce(${own}, ${types.map((type) => cast(null, type))})`;
    return sql`${value} as ${id(`e${index}`)}`;
  });
}

/** A value as a process stores that key: converted exactly or else NULL, with the key's substitute for NULL. */
export function keyValue(dialect: Dialect, { value, type }: { value: Sql; type: string }, key: Key): Sql {
  const exact = dialect.convert(value, type, key.type);
  // No stored key ends in a blank there, and comparing would overlook it.
  const isPadded = dialect.ignoresTrailingBlanks && dialect.kindOf(key.type) === "text";
  const converted = isPadded ? sql`case when not ${endsInBlank(exact)} then ${exact} end` : exact;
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
    const readers = await HistoryReader.open(
      db,
      definitions,
      features.map(({ process }) => process),
      horizon,
    );
    const participants = [...groupBy(features, participantKey)].map(([alias, own]) =>
      participantOf(db.dialect, required(readers.get(own[0]?.process.id ?? 0), "a reader"), alias, own),
    );
    if (participants.length >= db.dialect.mostTables) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        `These features need ${participants.length} joins, one for each process and offset, and this database allows ${db.dialect.mostTables - 1} in a query. Take them in parts: a training set's table can be the spine of the next.`,
      );
    }
    return new Selection(db.dialect, participants, features);
  }

  private constructor(dialect: Dialect, participants: readonly Participant[], features: readonly SelectedFeature[]) {
    this.#dialect = dialect;
    this.participants = participants;
    this.features = features;
  }

  #participant(selected: RequestedFeature): Participant {
    const key = participantKey(selected);
    return required(
      this.participants.find(({ alias }) => alias === key),
      "a participant",
    );
  }

  /** The features that a participant gives. */
  featuresOf({ alias }: Participant): SelectedFeature[] {
    return this.features.filter((selected) => participantKey(selected) === alias);
  }

  get columns(): Column[] {
    return this.features.map((selected) => ({
      name: selected.column,
      type: this.#participant(selected).reader.stored(selected.feature, "v").type,
    }));
  }

  /** The select list of the features, given `joins`. */
  values(anchor: Anchor): Sql[] {
    return this.features.map((selected) => sql`${this.value(selected, anchor)} as ${id(selected.column)}`);
  }

  value(selected: SelectedFeature, anchor: Anchor): Sql {
    const { reader, alias, timeOf, isKnown } = this.#participant(selected);
    const plain = reader.process.spec.keys.filter(({ substitute }) => substitute === undefined);
    const named = allOf([isKnown(anchor), ...plain.map((key) => sql`${anchor.key(key).value} is not null`)]);
    return reader.value(selected.feature, alias, timeOf(anchor), named);
  }

  /**
   * `values` and `joins` for a staged table. Each join in a chain may copy all the columns before it, so many wide
   * processes are joined in groups, and the groups by position.
   */
  beside(anchor: Anchor & { from: Sql; position: Sql }): { values: Sql[]; joins: Sql } {
    const { participants, features } = this;
    if (participants.length <= LONGEST_CHAIN.joins || features.length <= LONGEST_CHAIN.features)
      return { values: this.values(anchor), joins: this.joins(anchor) };
    const size = Math.ceil(Math.sqrt(participants.length));
    const groupOf = (participant: Participant): string => `g${Math.floor(participants.indexOf(participant) / size)}`;
    const cells = features.map((selected, index) => ({
      selected,
      group: groupOf(this.#participant(selected)),
      cell: `x${index}`,
    }));
    const joins = [...groupBy(participants, groupOf)].map(([group, members]) => {
      const own = cells.filter((one) => one.group === group);
      const values = own.map(({ selected, cell }) => sql`${this.value(selected, anchor)} as ${id(cell)}`);
      return sql`left join (select ${anchor.position} as nth, ${values} from ${anchor.from} ${this.joins(anchor, members)})
        as ${id(group)} on ${id(group, "nth")} = ${anchor.position}`;
    });
    const values = cells.map(({ selected, group, cell }) => sql`${id(group, cell)} as ${id(selected.column)}`);
    return { values, joins: join(joins, "\n") };
  }

  /** Each adds at most one row to an anchor row, since a key's periods never overlap. */
  joins(anchor: Anchor, participants = this.participants): Sql {
    const joins = participants.map(({ reader, alias, holds, timeOf }) => {
      const values = reader.process.spec.keys.map((key) => keyValue(this.#dialect, anchor.key(key), key));
      const keys = values.map((value, index) => sql`${id(alias, `k${index + 1}`)} = ${value}`);
      for (const [index, key] of reader.process.spec.keys.entries()) {
        const listed = anchor.among?.(key);
        if (listed) keys.push(sql`${id(alias, `k${index + 1}`)} in (${listed})`);
      }
      const rows = reader.rowsFor(anchor.from && sql`select ${values} from ${anchor.from}`);
      const joined = sql`left join ${rows} as ${id(alias)} on ${allOf(keys)} and ${holds(alias, anchor)}`;
      const { from, position, crowded } = anchor;
      const starts = crowded?.has(reader.process.id) && reader.starts;
      if (!starts || !from || !position) return joined;
      const near = `${alias}_start`;
      return sql`${joinNearestStart(this.#dialect, { from, position, keys: values, time: timeOf(anchor) }, starts, near)}
        ${joined} and ${id(alias, "valid_from")} = ${id(near, "valid_from")}`;
    });
    return join(joins, "\n");
  }
}

export function keyIndex(keys: readonly Key[], { name }: Key): number {
  return keys.findIndex((key) => sameName(key.name, name));
}
