import { CALENDAR, calendarRow } from "../../../core/calendars/calendar.ts";
import { type Definition, type Definitions, isA } from "../../../core/catalog/definitions.ts";
import type { Dialect, TableName } from "../../../core/engines/dialect.ts";
import type { Column, ResultSet, Session, Value } from "../../../core/engines/engine.ts";
import { publishedRuns } from "../../../core/history/runs.ts";
import { relationKey } from "../../../core/lineage/records.ts";
import { segmentsFor } from "../../../core/processes/lanes.ts";
import { PROCESS } from "../../../core/processes/process.ts";
import { viewpointOf } from "../../../core/processes/viewpoint.ts";
import { segmentRow } from "../../../core/segments/segments.ts";
import { SOURCE, withinWindow } from "../../../core/sources/source.ts";
import { type Bindings, type BoundQuery, bindQuery, selectAllFrom } from "../../../core/sql/binder.ts";
import { compileBindings, Surroundings, windowAt } from "../../../core/sql/bindings.ts";
import { allOf, cast, id, instant, type Sql, sql, table } from "../../../core/sql/fragment.ts";
import { sameTable } from "../../../core/sql/resolve.ts";
import { orProblem, required } from "../../../kernel/errors.ts";
import { fold, plural } from "../../../kernel/text.ts";
import { latest, now } from "../../../kernel/time.ts";
import type { Comparison } from "../request.ts";
import type { Fitting } from "./fit.ts";
import type { Move } from "./moves.ts";
import { StandIns } from "./stand-ins.ts";

const SAMPLE_ROWS = 300;
const RESULT_LIMIT = 10_000;
/** Engines add floats in different orders. */
const DIGITS = 9;

export function queryOf(db: Session, definitions: Definitions, subject: Definition | TableName): Promise<BoundQuery> {
  if ("schema" in subject)
    return bindQuery(db, definitions.asOf(0), selectAllFrom(db, `${subject.schema}.${subject.name}`));
  if (isA(PROCESS, subject)) return bindQuery(db, definitions, subject.spec.sql, subject, subject.spec.setup);
  return bindQuery(db, definitions, selectAllFrom(db, `${subject.domain}.${subject.name}`));
}

/** Rows as literals. Values that have no plain text are left out, on both sides alike. */
function literalRows(dialect: Dialect, { rows }: ResultSet, columns: readonly Column[]): Sql {
  const texts = rows.map((row) => row.map((value) => (typeof value === "object" ? null : String(value))));
  const cells = columns.map(({ name, type }, index) => {
    const value =
      dialect.kindOf(type) === "other" ? cast(null, type) : dialect.convert(id(`c${index}`), dialect.types.text, type);
    return sql`${value} as ${id(name)}`;
  });
  return sql`select ${cells} from (${dialect.textRows(
    texts,
    columns.map((_, index) => `c${index}`),
  )}) as t`;
}

/**
 * Runs a part's SQL in both stores over the same few rows of all that it reads, as of its latest run. Nothing is written.
 *
 * @param known - The target's definitions, with the part as it would be there.
 */
export async function compareOnSample(
  origin: Session,
  fitting: Fitting,
  known: Definitions,
  move: Move,
): Promise<Comparison> {
  const results = await orProblem(() => runBoth(origin, fitting, known, move));
  if (typeof results === "string") return { verdict: "inconclusive", detail: `It failed on the sample: ${results}` };
  const [ours, theirs] = [spell(results[0]), spell(results[1])];
  if (ours.length + theirs.length === 0 || ours.length >= RESULT_LIMIT) {
    return {
      verdict: "inconclusive",
      detail: `The sample gave ${ours.length === 0 ? "no" : "too many"} rows to compare.`,
    };
  }
  if (ours.join() === theirs.join())
    return { verdict: "no_difference_found", detail: `Both gave the same ${plural(ours.length, "row")} on a sample.` };
  const at = Math.max(
    0,
    ours.findIndex((row, index) => row !== theirs[index]),
  );
  return {
    verdict: "different",
    detail: `On a sample, the origin gave ${plural(ours.length, "row")} with ${ours[at] ?? "none"}, and the target ${theirs.length} with ${theirs[at] ?? "none"}.`,
  };
}

async function runBoth(
  origin: Session,
  { db, plan }: Fitting,
  known: Definitions,
  move: Move,
): Promise<[ResultSet, ResultSet]> {
  const { definition, relation } = move.part;
  const {
    naming,
    types,
    survey: { definitions },
  } = plan;
  const ours = await queryOf(origin, definitions, relation ?? required(definition, "a definition"));
  const theirs = await queryOf(
    db,
    known,
    relation ? naming.table(relation) : required(known.latest(move.id), "a definition"),
  );
  const process = isA(PROCESS, definition) ? definition : undefined;
  const instants = process ? (await publishedRuns(origin, [process.id])).map(({ at }) => at) : [];
  const [segment] = (process && (await segmentsFor(origin, definitions, process))) ?? [];
  const viewpoint = viewpointOf(
    process?.spec ?? {},
    instants.length > 0 ? instants.reduce((a, b) => latest(a, b)) : now(),
    segment,
  );
  const { at, previous = at } = viewpoint;
  const sides = [origin, db].map((session) => ({
    dialect: session.dialect,
    standIns: new StandIns(session),
    values: new Map<number | undefined, Sql>(),
  }));
  const [here, there] = [required(sides[0], "a side"), required(sides[1], "a side")];
  const sample = async (select: Sql): Promise<[Sql, Sql]> => {
    const rows = await origin.guarded(() => origin.query(origin.dialect.firstRows(select, SAMPLE_ROWS)));
    await types.learn(rows.columns);
    const mapped = rows.columns.map(({ name, type }) => ({ name, type: types.of(type) }));
    return [literalRows(here.dialect, rows, rows.columns), literalRows(there.dialect, rows, mapped)];
  };

  const tables = new Map<string, TableName>();
  const noting = (name: TableName): string =>
    origin.dialect.table(required(tables.set(relationKey(name), name).get(relationKey(name)), "a table"));
  ours.render(compileBindings(origin.dialect)).render({ ...origin.dialect, table: noting });
  for (const name of [...tables.values()].filter(({ schema }) => schema !== origin.dialect.catalogSchema)) {
    const source = definitions.all(SOURCE).find(({ spec }) => spec.time && sameTable(spec.table, name));
    const time = process && source?.spec.time;
    const [own, other] = await sample(
      sql`select * from ${table(name)} where ${allOf(time ? [withinWindow(time, windowAt(viewpoint, time, true, source))] : [])}`,
    );
    here.standIns.add(name, own);
    there.standIns.add(naming.table(name), other);
  }
  const stored = (await Surroundings.load(origin, definitions, ours.reads)).bindings(viewpoint);
  for (const upstream of ours.reads.processes) {
    const [own, other] = await sample(sql`${stored.valuesOf(upstream)} order by 1`);
    here.values.set(upstream.id, own);
    there.values.set(plan.moves.find(({ part }) => part.definition?.id === upstream.id)?.id, other);
  }

  const run = ({ dialect, standIns: { session }, values }: typeof here, query: BoundQuery): Promise<ResultSet> => {
    const base = compileBindings(dialect);
    const bindings: Bindings = {
      ...base,
      at: instant(at),
      previous: instant(previous),
      // The sample has been taken from the window.
      window: () => undefined,
      valuesOf: (upstream) => values.get(upstream.id) ?? base.valuesOf(upstream),
      rowOf: (list) =>
        isA(CALENDAR, list)
          ? calendarRow(dialect, list.spec, 1, at)
          : segmentRow(dialect, list.spec, segment?.values ?? [], at),
    };
    return session.guarded(() => session.query(query.render(bindings), RESULT_LIMIT));
  };
  return [await run(here, ours), await run(there, theirs)];
}

/** Each row as text, in one order, with the differences that only come from types taken out. */
function spell({ columns, rows }: ResultSet): string[] {
  const plain = (value: Value): Value => {
    if (Array.isArray(value)) return value.map(plain);
    const isFraction = /^-?\d*[.]\d+(e[-+]?\d+)?$/.test(typeof value === "object" ? "" : String(value));
    if (isFraction) return Number.isInteger(Number(value)) ? Number(value) : Number(Number(value).toPrecision(DIGITS));
    return typeof value === "string" ? value.replace(/T00:00:00(\.0+)?Z$/, "") : value;
  };
  const names = columns.map(({ name }) => fold(name));
  return rows
    .map((row) =>
      JSON.stringify(
        Object.fromEntries(names.map((name, index) => [name, plain(row[index] ?? null)])),
        names.toSorted(),
      ),
    )
    .toSorted();
}
