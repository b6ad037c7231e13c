import { type Duration, type Instant, parseInstant, shift } from "../../kernel/time.ts";
import type { Process } from "../processes/process.ts";
import { type SourceTime, visibleWindow, type Window, withinWindow } from "../sources/source.ts";
import type { Bindings } from "./binder.ts";
import { cast, id, instant, type Sql, sql } from "./fragment.ts";

/** An instant, and how far back from it sources are read. */
export interface Viewpoint {
  readonly at: Instant;
  readonly lookback?: Duration | undefined;
}

export function windowAt({ at, lookback }: Viewpoint, time: SourceTime, outermost: boolean): Window {
  return visibleWindow(time, at, lookback && outermost ? shift(at, lookback, -1) : undefined);
}

/** Shows a query only what existed at the viewpoint. */
export function bindingsAt(viewpoint: Viewpoint, valuesOf: (process: Process) => Sql): Bindings {
  return {
    at: instant(viewpoint.at),
    visible: (time, outermost) => withinWindow(time, windowAt(viewpoint, time, outermost)),
    valuesOf,
  };
}

/** Fixed, so that compiling gives the same text each time; and odd, so that no user's literal equals it. */
const COMPILE_INSTANT = parseInstant("2001-02-03T04:05:06.789012");

/** For compiling: a process stands in with its columns alone, so it need not be stored yet. */
export function compileBindings(lookback?: Duration): Bindings {
  return bindingsAt({ at: COMPILE_INSTANT, lookback }, ({ id: processId, spec }) => {
    const columns = [...spec.keys, ...spec.features].map(({ name, type }) => sql`${cast(null, type)} as ${id(name)}`);
    return sql`select ${columns} where ${processId} = 0`;
  });
}

/** For comparing definitions: a time filter shows only its settings, so that it counts as no use of its column. */
export function shapeBindings(): Bindings {
  return { ...compileBindings(), visible: (time) => sql`${JSON.stringify(time)} is not null` };
}
