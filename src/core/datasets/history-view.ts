import { parseDuration, parseInstant, START_OF_TIME } from "../../kernel/time.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Key } from "../processes/process.ts";
import { allOf, anyOf, cast, id, instant, join, type Sql, sql } from "../sql/fragment.ts";
import type { HistoryWindow } from "./dataset.ts";
import { crossings, reversed } from "./offset.ts";
import { type Anchor, entityColumns, keyIndex, type Selection } from "./selection.ts";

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

/** Every entity, with each time at which anything that it shows may change. */
function turningPoints(dialect: Dialect, selection: Selection, keys: readonly Key[], withVersions: boolean): Sql {
  const entity = keys.map((_, index) => id(`e${index}`));
  const points = selection.participants.flatMap(({ reader, offset }) => {
    const times = reader.edges("v").flatMap((edge) => crossings(dialect, edge, offset));
    const select = (time: Sql): Sql =>
      sql`select ${entityColumns(selection, keys, reader, "v")}, ${time} as t from ${reader.rows} as v`;
    if (!dialect.plansSlowly) return times.map(select);
    // With a ttl the rows are a large query, so they are named once for all their edges.
    const places = times.map((_, nth) => sql`select ${nth} as nth ${dialect.fromNowhere}`);
    const cases = times.map((time, nth) => sql`when ${nth} then ${time}`);
    return sql`${select(sql`case edges.nth ${join(cases, " ")} end`)} cross join (${join(places, " union all ")}) as edges`;
  });
  const shared = selection.participants.flatMap(({ reader, offset, features }) => {
    const times = [
      ...(withVersions || features.some((feature) => reader.hasDefault(feature)) ? [reader.versionChanges] : []),
      ...(offset?.isLead ? [sql`select ${dialect.shift(reader.completeUpTo, { months: 0, micros: 1n })} as t`] : []),
    ];
    return times.flatMap((select) =>
      crossings(dialect, sql`x.t`, offset).map((time) => sql`select ${time} as t from (${select}) as x`),
    );
  });
  const own = sql`select * from (${join(points, " union all ")}) as p`;
  if (shared.length === 0) return own;
  return dialect.sharing(
    "own",
    own,
    (rows) => sql`select * from ${rows} as o union all
    select ${entity}, s.t from (select distinct ${entity} from ${rows} as o) as e cross join (${join(shared, " union ")}) as s`,
  );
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
