import { AlmanacError } from "../../kernel/errors.ts";
import { quoteList, sameName, shellWord } from "../../kernel/text.ts";
import { formatBriefly } from "../../kernel/time.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import { checkDistinctNames, findColumn, splitName } from "../catalog/names.ts";
import { isNumeric } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import { byColumn, checkColumns, checkValuesFit, refuseLeaks } from "../processes/compile.ts";
import { PROCESS, spellFor } from "../processes/process.ts";
import type { Scalar } from "../schemas.ts";
import { readFolders } from "../sources/folders/reader.ts";
import { type SourceTime, visibleWindow, type Window } from "../sources/source.ts";
import { type Bindings, bindQuery, type Reads } from "../sql/binder.ts";
import { compileBindings, Surroundings } from "../sql/bindings.ts";
import { id, type Sql, sql } from "../sql/fragment.ts";
import { tableLabel } from "../sql/resolve.ts";
import type { SpineInput } from "./input.ts";
import type { Period } from "./periods.ts";

/** The population or the label SQL, ready to be asked at any of the spine's instants. */
export interface Query {
  /** What messages call it. */
  readonly title: string;
  readonly reads: Reads;
  /** With the types that a table needs to hold them. */
  readonly columns: readonly Column[];
  /** Those of `columns` that name the entity, in the same order for both queries. */
  readonly keys: readonly Column[];
  readonly warnings: readonly string[];
  rowsFor(period: Period): Sql;
}

interface Label extends Column {
  readonly default: Scalar | undefined;
}

export interface Queries {
  readonly population: Query;
  readonly label: Query;
  readonly labels: readonly Label[];
}

/** Checks both queries against the engine and each other. It runs neither, but reads the files of folder sources. */
export async function compileQueries(
  db: Session,
  definitions: Definitions,
  input: SpineInput,
  periods: readonly Period[],
): Promise<Queries> {
  const compile = compiler(db, definitions, periods);
  const population = await compile(
    "the population",
    populationSql(db, definitions, input),
    input.entity,
    (before) => before,
  );
  const entity = population.keys.map(({ name }) => name);
  const label = await compile("the label SQL", input.label, entity, (before, period) => ({
    ...before,
    window: (time, outermost) => {
      const window = horizonWindow(time, period);
      // A source that is made from others may need their earlier rows for its own.
      return outermost ? window : { to: window.to };
    },
  }));
  checkLooksAhead(definitions, label, periods);
  checkKeysAgree(db, population, label);

  const outputs = label.columns.filter((column) => !label.keys.includes(column));
  if (outputs.length === 0) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      "The label SQL gives only key columns. Add a label to its select list, as in: 1 as bought.",
    );
  }
  const defaults = byColumn(input.defaults, outputs, "the labels");
  const labels = outputs.map((column) => ({ ...column, default: defaults.get(column.name) }));
  await checkValuesFit(db, [], labels);
  return { population, label, labels };
}

/** The rows that a process sees at the horizon's end and not at its start, so that none is both a feature and a label. */
export function horizonWindow(time: SourceTime, { at, end }: Period): Window {
  return { from: visibleWindow(time, at).to, to: visibleWindow(time, end).to };
}

function populationSql({ dialect }: Session, definitions: Definitions, { population, entity }: SpineInput): string {
  const text = population.trim();
  const isName = !/\s/.test(text) || definitions.everything().some((other) => sameName(definitions.label(other), text));
  if (!isName) return text;
  const named = definitions.named(splitName(text, definitions.domain));
  if (named && !isA(PROCESS, named)) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `"${text}" is a ${named.kind}, but a population is a process or a SELECT. Select its keys, as in: select distinct KEY from ${text}`,
    );
  }
  const { domain, name, spec } = definitions.find(PROCESS, text);
  const keys = entity?.map((key) => findColumn(spec.keys, key, `the keys of "${text}"`)) ?? spec.keys;
  return sql`select distinct ${keys.map((key) => id(key.name))} from ${id(domain, name)}`.render(dialect);
}

type Compile = (
  title: string,
  text: string,
  entity: readonly string[] | undefined,
  bind: (before: Bindings, period: Period) => Bindings,
) => Promise<Query>;

function compiler(db: Session, definitions: Definitions, periods: readonly Period[]): Compile {
  return async (title, text, entity, bind) => {
    const query = await bindQuery(db, definitions, text);
    const { reads, render } = query;
    refuseLeaks(db, definitions, reads);
    for (const segments of reads.segments) {
      throw new AlmanacError(
        "INVALID_DEFINITION",
        `A spine is not computed in segments, so ${title} cannot read "${definitions.label(segments)}". Write the filter out.`,
      );
    }
    const described = await db.describe(render(compileBindings(db.dialect)));
    checkColumns(query, described);
    const columns = described.map(({ name, type }) => ({ name, type: db.dialect.storedType(type) }));
    const keys =
      entity?.map((key) => findColumn(columns, key, title, `Select it, or name the keys with "entity".`)) ?? columns;
    checkDistinctNames(keys, `"entity"`);
    const surroundings = await Surroundings.load(db, definitions, reads);
    const bindingsFor = (period: Period): Bindings => bind(surroundings.bindings({ at: period.at }), period);
    const folders = await readFolders(db, reads, periods.map(bindingsFor));
    return {
      title,
      reads,
      columns,
      keys,
      warnings: [
        ...checkProcesses(definitions, surroundings, reads, title, periods),
        ...untimedWarnings(db, definitions, reads, title),
      ],
      rowsFor: (period) => render({ ...bindingsFor(period), ...folders }),
    };
  };
}

/** Refuses instants from before a process's first run, where it would pass for empty, and warns of those past its last. */
function checkProcesses(
  definitions: Definitions,
  surroundings: Surroundings,
  reads: Reads,
  title: string,
  periods: readonly Period[],
): string[] {
  return [...reads.processes].flatMap((process) => {
    const [name, { spans }] = [definitions.label(process), surroundings.reader(process)];
    const [first, last] = [spans[0]?.run.at, spans.at(-1)?.run.at];
    // With validTime, any run speaks for earlier times too.
    const early = periods.find(({ at }) => first === undefined || (at < first && process.spec.validTime === undefined));
    if (early) {
      throw new AlmanacError(
        "UPSTREAM_NOT_RUN",
        `"${name}", which ${title} reads, has no run at or before ${formatBriefly(early.at)}. Start later, or first: almanac process run ${shellWord(name)} --at ${spellFor(process, early.at)}`,
      );
    }
    return last !== undefined && process.spec.temporal && periods.some(({ at }) => at > last)
      ? [`Past its last run (${formatBriefly(last)}), "${name}" gave ${title} that run's values.`]
      : [];
  });
}

function untimedWarnings(
  db: Session,
  definitions: Definitions,
  { sources, undeclared }: Reads,
  title: string,
): string[] {
  const underTimed = new Set(
    [...sources].flatMap((source) => (source.spec.time ? definitions.graph.upstream(source) : [])),
  );
  const untimed = [...sources].filter(
    (source) => !source.spec.time && !underTimed.has(source) && source.spec.origin !== "query",
  );
  const names = new Set([
    ...untimed.map((source) => definitions.label(source)),
    ...undeclared.flatMap(({ table, covered }) => (covered ? [] : tableLabel(db, table))),
  ]);
  return names.size === 0
    ? []
    : [`With no time column, ${quoteList([...names])} gave ${title} today's rows at every instant.`];
}

function checkLooksAhead(definitions: Definitions, { reads }: Query, periods: readonly Period[]): void {
  const timed = [...reads.sources].flatMap((source) => (source.spec.time ? [{ source, time: source.spec.time }] : []));
  if (timed.length === 0) {
    throw new AlmanacError(
      "NOT_TEMPORAL",
      "The label SQL reads no source with a time column, so nothing in it follows the horizon. Give its source a time column. " +
        "A process's name means its values at $at: for a later value, join a lead such as FEATURE_LEAD_1MO.",
    );
  }
  for (const { source, time } of timed) {
    const blind = periods.find((period) => {
      const { from, to } = horizonWindow(time, period);
      return from === to;
    });
    if (!blind) continue;
    throw new AlmanacError(
      "INVALID_TIME",
      `"${definitions.label(source)}" is timed by dates, and no day ends within the horizon from ${formatBriefly(blind.at)}. Use a horizon of a day or more.`,
    );
  }
}

/** Keys that cannot be compared would match nothing, and every label would silently be its default. */
function checkKeysAgree({ dialect }: Session, population: Query, label: Query): void {
  for (const { name, type } of population.keys) {
    const other = findColumn(label.keys, name, label.title).type;
    const [kind, otherKind] = [dialect.kindOf(type), dialect.kindOf(other)];
    if (type === other || (kind === otherKind && kind !== "other") || (isNumeric(kind) && isNumeric(otherKind)))
      continue;
    throw new AlmanacError(
      "INVALID_DEFINITION",
      `The key "${name}" is ${type} in the population and ${other} in the label SQL. Cast one to the type of the other.`,
    );
  }
}
