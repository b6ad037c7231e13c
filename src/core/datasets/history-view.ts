import { groupBy } from "../../kernel/collections.ts";
import { parseDuration, parseInstant, START_OF_TIME } from "../../kernel/time.ts";
import type { Dialect } from "../engines/dialect.ts";
import { valuesTable } from "../history/values-table.ts";
import type { Key } from "../processes/process.ts";
import { allOf, anyOf, cast, id, instant, join, type Sql, sql } from "../sql/fragment.ts";
import type { HistoryWindow } from "./dataset.ts";
import { crossings, reversed } from "./offset.ts";
import { type Anchor, entityColumns, keyIndex, type Participant, type Selection } from "./selection.ts";

/** A window with no fixed end slides: its bounds are worked out whenever the view is read. */
function boundsOf(dialect: Dialect, { start, end, duration, delay }: HistoryWindow): [start: Sql, end: Sql] {
  const [from, to] = [start, end].map((text) => (text === undefined ? undefined : instant(parseInstant(text))));
  const length = duration === undefined ? undefined : parseDuration(duration);
  const present =
    delay === undefined
      ? dialect.currentInstant
      : dialect.shift(dialect.currentInstant, reversed(parseDuration(delay)));
  const last = to ?? (from && length ? dialect.shift(from, length) : present);
  return [from ?? (length ? dialect.shift(last, reversed(length)) : instant(START_OF_TIME)), last];
}

/** The name of the column that holds the version of a participant's process. */
export function versionColumn({
  reader,
  offset,
}: {
  readonly reader: { readonly process: { readonly name: string } };
  readonly offset?: { readonly label: string } | undefined;
}): string {
  return `${reader.process.name}__version${offset ? `_${offset.label}` : ""}`;
}

/** A query for `columns` and, as `t`, each time at which a read by one of `readers` may cross one of `boundaries`. */
function crossingsIn(
  dialect: Dialect,
  from: Sql,
  columns: readonly Sql[],
  boundaries: readonly Sql[],
  readers: readonly Participant[],
): Sql[] {
  const times = readers.flatMap(({ offset }) => boundaries.flatMap((edge) => crossings(dialect, edge, offset)));
  const select = (time: Sql): Sql => sql`select ${[...columns, sql`${time} as t`]} from ${from}`;
  if (!dialect.plansSlowly || times.length < 2) return times.map(select);
  // `from` can be a large query, so it is named once for all its times.
  const places = times.map((_, nth) => sql`select ${nth} as nth ${dialect.fromNowhere}`);
  const cases = times.map((time, nth) => sql`when ${nth} then ${time}`);
  return [
    sql`${select(sql`case edges.nth ${join(cases, " ")} end`)} cross join (${join(places, " union all ")}) as edges`,
  ];
}

/** Every entity, with each time at which anything that it shows may change. */
function turningPoints(dialect: Dialect, selection: Selection, keys: readonly Key[], withVersions: boolean): Sql {
  const processes = [...groupBy(selection.participants, ({ reader }) => reader)].map(([reader, readers]) => ({
    reader,
    readers,
    entity: entityColumns(selection, keys, reader, "v"),
  }));
  const own = processes.flatMap(({ reader, readers, entity }) =>
    crossingsIn(dialect, sql`${reader.rows} as v`, entity, reader.edges("v"), readers),
  );
  const shared = processes.flatMap(({ reader, readers }) => {
    const crossing = (times: Sql, matters: (participant: Participant) => boolean): Sql[] =>
      crossingsIn(dialect, sql`(${times}) as x`, [], [sql`x.t`], readers.filter(matters));
    const unknownFrom = sql`select ${dialect.shift(reader.completeUpTo, { months: 0, micros: 1n })} as t`;
    return [
      ...crossing(
        reader.versionChanges,
        ({ features }) => withVersions || features.some((one) => reader.hasDefault(one)),
      ),
      ...crossing(unknownFrom, ({ offset }) => offset?.isLead ?? false),
    ];
  });
  if (shared.length === 0) return join(own, " union all ");
  const entities = processes.map(
    ({ reader, entity }) => sql`select ${entity} from ${valuesTable(reader.process)} as v`,
  );
  const forEveryone = sql`select e.*, s.t from (select distinct * from (${join(entities, " union all ")}) as o) as e
    cross join (${join(shared, " union ")}) as s`;
  return join([...own, forEveryone], " union all ");
}

/**
 * One row for each entity and period of the window in which nothing that it shows changed. It is the snapshot's own
 * join, made at every turning point, so at any instant it equals the snapshot of that instant.
 */
export function historySelect(
  dialect: Dialect,
  selection: Selection,
  keys: readonly Key[],
  window: HistoryWindow,
  inner: boolean,
): Sql {
  const [start, end] = boundsOf(dialect, window);
  const entity = keys.map((_, index) => id(`e${index}`));
  const anchor: Anchor = {
    time: sql`e.t`,
    key: (key) => ({ value: id("e", `e${keyIndex(keys, key)}`), type: key.type }),
  };
  const points = sql`select distinct ${entity}, greatest(t, ${start}) as t
    from (${turningPoints(dialect, selection, keys, window.processVersions ?? false)}) as p where t < ${end} and ${start} < ${end}`;

  const versioned = window.processVersions ? selection.participants : [];
  const names = [...selection.features.map(({ column }) => column), ...versioned.map(versionColumn)];
  const versions = versioned.map(
    ({ reader, alias, timeOf }) =>
      sql`case when ${id(alias, "k1")} is not null then ${cast(reader.versionAt(timeOf(anchor)), dialect.types.integer)} end`,
  );
  const found = (inner ? allOf : anyOf)(selection.participants.map(({ alias }) => sql`${id(alias, "k1")} is not null`));
  const columns = [id("present"), ...names.map((_, index) => id(`c${index}`))];
  const states = sql`select * from (
      select ${entity}, e.t, case when ${found} then 1 else 0 end, ${[...selection.values(anchor), ...versions]}
      from (${points}) as e ${selection.joins(anchor)}
    ) as s (${entity}, t, ${columns})`;

  const inOrder = sql`over (partition by ${entity} order by t)`;
  const types = [undefined, ...selection.columns.map(({ type }) => type)];
  const changed = anyOf(
    columns.map((column, index) => dialect.differs(column, sql`lag(${column}) ${inOrder}`, types[index])),
  );
  const periods = sql`select c.*, coalesce(lead(t) ${inOrder}, ${end}) as t_end
    from (select s.*, case when ${changed} then 1 else 0 end as changed from (${states}) as s) as c where changed = 1`;
  return sql`select ${keys.map(({ name }, index) => sql`${id(`e${index}`)} as ${id(name)}`)}, t as valid_from, t_end as valid_to,
      ${names.map((name, index) => sql`${id(`c${index}`)} as ${id(name)}`)}
    from (${periods}) as periods where present = 1`;
}
