import { AlmanacError } from "../../kernel/errors.ts";
import { formatBriefly, type Instant, parseInstant } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import type { Run } from "../history/runs.ts";
import { type Layout, slotName } from "../history/values-table.ts";
import type { Bindings } from "../sql/binder.ts";
import type { Surroundings, Viewpoint } from "../sql/bindings.ts";
import { anyOf, cast, id, instant, type Sql, sql } from "../sql/fragment.ts";
import { differsBeyondRounding } from "../sql/rounding.ts";
import { selectRow } from "../sql/rows.ts";
import type { CompiledProcess } from "./compile.ts";
import { Increments } from "./increments.ts";
import type { Feature } from "./process.ts";
import { computedRows, spellRow } from "./stage.ts";
import { viewpointOf } from "./viewpoint.ts";

const SAMPLES = 5;

function differsReally({ dialect }: Session, feature: Feature): Sql {
  return differsBeyondRounding(dialect, id("a", slotName(feature)), id("b", slotName(feature)), feature.type);
}

/**
 * With `validTime`, a row stamped `t` must come out the same from the data up to `t`. Tries times spread over the run's.
 *
 * @param upTo - The bindings that show only the data up to a time.
 * @throws {AlmanacError} `TIME_LEAK`, with a row that does not.
 */
export async function checkStamps(
  db: Session,
  compiled: CompiledProcess,
  layout: Layout,
  { rows, at }: { rows: Sql; at: Instant },
  upTo: (time: Instant) => Bindings,
): Promise<void> {
  const { keys, features, validTime } = compiled.process.spec;
  const times = sql`select distinct stated_at from ${rows} as a where stated_at < ${instant(at)}`;
  const place = cast(sql`row_number() over (order by stated_at) - 1`, db.dialect.types.float);
  const sample = await db.query(
    sql`select min(stated_at) from (select stated_at, floor(${place} * ${SAMPLES} / count(*) over ()) as part from (${times}) as t) as parts
      group by part order by 1`,
  );
  for (const [text] of sample.rows) {
    const time = parseInstant(text as string);
    const again = await computedRows(db, compiled, layout, upTo(time));
    await db.stage("almanac_again", sql`select * from (${again}) as b where stated_at = ${instant(time)}`);
    const unlike = anyOf([sql`b.k1 is null`, ...features.map((feature) => differsReally(db, feature))]);
    const found = await db.query(
      sql`select b.k1, ${layout.keys("a")} from ${rows} as a left join ${id("almanac_again")} as b on ${layout.sameKeys("a", "b")}
        where a.stated_at = ${instant(time)} and ${unlike}`,
      1,
    );
    for (const [existed, ...key] of found.rows) {
      throw new AlmanacError(
        "TIME_LEAK",
        `The row for ${spellRow(keys, key)} has "${validTime}" = ${formatBriefly(time)}, but ${existed === null ? "does not exist in" : "has other values in"} the data up to then, so it would show the future. ` +
          "Stamp each row with the end of what it covers, such as the first day after its month. A source timed by dates shows a day only once it ends, unless it is inclusive.",
      );
    }
  }
}

/**
 * An incremental run leaves rows stamped `$at` or later to a later run, which must then reach back to what they are
 * made of. Tries the earliest such time.
 *
 * @throws {AlmanacError} `INVALID_DEFINITION`, with a row that no run would state.
 */
export async function checkClippedRows(
  db: Session,
  compiled: CompiledProcess,
  layout: Layout,
  viewpoint: Viewpoint,
  surroundings: Surroundings,
): Promise<void> {
  const { spec } = compiled.process;
  const own = surroundings.bindings(viewpoint);
  const ahead = sql`select * from (${await computedRows(db, compiled, layout, own)}) as a where stated_at >= ${own.at}`;
  if ((await db.stage("almanac_ahead", ahead)) === 0) return;
  const { first } = await selectRow<{ first: string }>(
    db,
    sql`select min(stated_at) as "first" from ${id("almanac_ahead")}`,
  );
  const time = parseInstant(first);
  const later = surroundings.bindings(viewpointOf(spec, new Increments(spec).after(time), viewpoint.segment));
  const again = await computedRows(db, compiled, layout, {
    ...later,
    valuesOf: (process) => own.valuesOf(process),
    window(...of) {
      const upTo = own.window(...of);
      return upTo && { from: later.window(...of)?.from, to: upTo.to };
    },
  });
  await db.stage("almanac_again", sql`select * from (${again}) as b where stated_at = ${instant(time)}`);
  const lost = await db.query(
    sql`select ${layout.keys("a")} from ${id("almanac_ahead")} as a left join ${id("almanac_again")} as b on ${layout.sameKeys("a", "b")}
      where a.stated_at = ${instant(time)} and b.k1 is null`,
    1,
  );
  for (const key of lost.rows) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      `The row for ${spellRow(spec.keys, key)} has "${spec.validTime}" = ${formatBriefly(time)}, past this run's window, and the run whose window holds that time would not give it, so it would be lost. ` +
        `Give a "lookback" that reaches from a row's time back to the source rows that it is made of, such as "1 day" for a day's sum stamped with the next day.`,
    );
  }
}

/**
 * Two segments must not give one key different values at one time.
 *
 * @param rivals - The runs of other segments at this instant that are up to date. An outdated one may be about to let go.
 */
export async function checkSegmentsAgree(
  db: Session,
  layout: Layout,
  rows: Sql,
  rivals: readonly Run[],
): Promise<void> {
  if (rivals.length === 0) return;
  const { process } = layout;
  const time = process.spec.validTime === undefined ? sql`1 = 1` : sql`s.stated_at = n.stated_at`;
  const found = await db.query(
    sql`select s.run_id, ${layout.keys("n")} from ${rows} as n join ${layout.statedBy(rivals.map((run) => run.id))} as s
      on ${layout.sameKeys("s", "n")} and ${time} where ${layout.differs("n", "s")}`,
    1,
  );
  for (const [runId, ...key] of found.rows) {
    throw new AlmanacError(
      "DUPLICATE_KEY",
      `The segment ${rivals.find((run) => run.id === runId)?.segment} gave other values for ${spellRow(process.spec.keys, key)} at this instant; an entity must be in one segment at a time. Add the segment's columns to "entity", or narrow the SQL to the segment's own entities.`,
    );
  }
}
