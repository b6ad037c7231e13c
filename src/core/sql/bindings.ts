import { required } from "../../kernel/errors.ts";
import { type Instant, parseInstant } from "../../kernel/time.ts";
import { CALENDAR, type Calendar, calendarRow, instantsOf, positionAt } from "../calendars/calendar.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { TODAY } from "../history/knowledge.ts";
import { HistoryReader } from "../history/read.ts";
import type { Process } from "../processes/process.ts";
import { type Segment, segmentRow } from "../segments/segments.ts";
import { noRowsOf } from "../sources/folders/reader.ts";
import { type Source, type SourceTime, visibleWindow, type Window } from "../sources/source.ts";
import type { Bindings, Reads } from "./binder.ts";
import { cast, fromNowhere, id, instant, sql } from "./fragment.ts";
import { recalled } from "./recall.ts";

/** The parameters of a run. They are passed along, never set anywhere, so runs share no state. */
export interface Viewpoint {
  readonly at: Instant;
  readonly segment?: Segment | undefined;
  /** Where the window of an incremental run begins. */
  readonly previous?: Instant | undefined;
  /** The earliest time that is read of a source, if there is one. */
  readonly since?: (source: Source) => Instant | undefined;
  /** Shows only the data that existed at this earlier time, with `$at` unchanged. */
  readonly dataUpTo?: Instant | undefined;
}

export function windowAt(
  { at, since, dataUpTo }: Viewpoint,
  time: SourceTime,
  outermost: boolean,
  source: Source | undefined,
): Window {
  // An event is part of the data up to its own time.
  const end = dataUpTo === undefined ? at : dataUpTo + (time.inclusive ? 0n : 1n);
  return visibleWindow(time, end, source && outermost ? since?.(source) : undefined);
}

/** What a query reads besides tables, loaded once so that it can be bound at any viewpoint. */
export class Surroundings {
  readonly #dialect: Dialect;
  readonly #readers: ReadonlyMap<number, HistoryReader>;
  readonly #instants: ReadonlyMap<number, Instant[]>;

  static async load(db: Session, definitions: Definitions, reads: Reads): Promise<Surroundings> {
    const instants = new Map<number, Instant[]>();
    for (const calendar of reads.calendars)
      instants.set(calendar.id, await recalled(db, ["instants", calendar.id], () => instantsOf(db, calendar)));
    return new Surroundings(db.dialect, await HistoryReader.open(db, definitions, reads.processes, TODAY), instants);
  }

  private constructor(
    dialect: Dialect,
    readers: ReadonlyMap<number, HistoryReader>,
    instants: ReadonlyMap<number, Instant[]>,
  ) {
    this.#dialect = dialect;
    this.#readers = readers;
    this.#instants = instants;
  }

  reader(process: Process): HistoryReader {
    return required(this.#readers.get(process.id), "a reader");
  }

  position(calendar: Calendar, at: Instant): number {
    return positionAt(this.#instants.get(calendar.id) ?? [], at);
  }

  /** Shows a query only what existed at the viewpoint. */
  bindings(viewpoint: Viewpoint): Bindings {
    const { at, previous, segment, dataUpTo = at } = viewpoint;
    return {
      at: instant(at),
      previous: previous === undefined ? undefined : instant(previous),
      window: (time, outermost, source) => windowAt(viewpoint, time, outermost, source),
      valuesOf: (process) => this.reader(process).valuesAt(instant(dataUpTo)),
      rowOf: (list) =>
        isA(CALENDAR, list)
          ? calendarRow(this.#dialect, list.spec, this.position(list, at), at)
          : segment && segmentRow(this.#dialect, list.spec, segment.values, at),
    };
  }
}

/** With no time filters, and with calendars and segments at their cursors. */
export function withWholeSources(bindings: Bindings): Bindings {
  return { ...bindings, window: () => undefined, rowOf: () => undefined };
}

/** Fixed, so that compiling gives the same text each time; and odd, so that no user's literal equals it. */
const COMPILE_INSTANT = parseInstant("2001-02-03T04:05:06.789012");

/** For compiling: folders, processes, calendars and segments stand in with their columns alone, so they need not be stored yet. */
export function compileBindings(dialect: Dialect): Bindings {
  const at = COMPILE_INSTANT;
  return {
    at: instant(at),
    previous: instant(at - 1n),
    window: (time) => visibleWindow(time, at),
    folderRows: noRowsOf,
    valuesOf: ({ id: processId, spec }) => {
      const columns = [...spec.keys, ...spec.features].map(({ name, type }) => sql`${cast(null, type)} as ${id(name)}`);
      return sql`select ${columns} ${fromNowhere} where ${processId} = 0`;
    },
    rowOf: (list) => {
      const [row, dates] = isA(CALENDAR, list)
        ? [calendarRow(dialect, list.spec, 0, at), list.spec]
        : [segmentRow(dialect, list.spec, [], at), list.spec.dated];
      return sql`${row} ${fromNowhere} where ${`${list.id} ${dates?.timeZone}`} = ''`;
    },
  };
}

export function shapeBindings(dialect: Dialect): Bindings {
  return { ...compileBindings(dialect), forShape: true };
}
