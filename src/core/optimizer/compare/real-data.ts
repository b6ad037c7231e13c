import { fold } from "../../../kernel/text.ts";
import type { Column, Value } from "../../engines/engine.ts";
import { allOf, anyOf, cast, flagOf, id, raw, recast, type Sql, sql, typedColumns } from "../../sql/fragment.ts";
import { countRows } from "../../sql/rows.ts";
import { type Cell, type Database, type StandIn, withoutOrphans } from "./database.ts";
import { attempt, type Outcome, over, type Pair, type Side } from "./pair.ts";
import { type Counterexample, instantOf, SHOWN_ROWS, scriptOf, shownResult } from "./report.ts";
import { toleranceOf } from "./results.ts";
import { note, ROUNDING, type Search, type Tally, tieIn } from "./search.ts";
import { flatten, isGroup, keyOf, levelsOf } from "./terms.ts";

/** A table with no more rows than this leaves the engine, to be shrunk like a generated one. */
const FEW_ROWS = 200;
const MOST_HALVINGS = 80;

type Tested = Pick<Side, "real" | "columns">;

/** Compares the queries on the real rows, inside the engine. A difference is cut down by halving the tables. */
export async function compareRealData(
  pair: Pair,
  tally: Tally,
  searchAt: () => Promise<Search>,
): Promise<Counterexample | undefined> {
  const { db, sides } = pair;
  const { evidence } = tally;
  const found = await attempt(db, tallyOf(pair, sides[0], sides[1]));
  const [differing = 1, rows = 0] = found.error === undefined ? (found.rows[0] ?? []).map(Number) : [];
  if (differing === 0) {
    evidence.realData.push({ at: instantOf(pair), rows });
    return undefined;
  }
  const failures = found.error === undefined ? [] : await failuresOf(pair, sides);
  if (found.error !== undefined && failures.filter(Boolean).length !== 1) {
    if (failures[0]) note(evidence, `Both queries fail on the real rows: ${failures[0]}`);
    else tally.doubt ??= `The results on the real rows could not be compared: ${found.error}`;
    return undefined;
  }
  const search = await searchAt();
  const database = await cutDown(pair, search, tally, found.error !== undefined);
  const valid = database && withoutOrphans(pair.tables, database);
  const lead = valid && (await search.judge.trial(valid));
  if (lead?.differs) return search.follow(lead, "real");

  const hasFloats = pair.tables.some(({ columns }) =>
    columns.some(({ name, kind }) => kind === "float" && search.clues.words.has(fold(name))),
  );
  const picker = sides.findIndex((side) => side.picksByOrder);
  const whole = await differingRows(pair, failures);
  if (failures.length > 0) return whole;
  if (picker >= 0)
    tally.doubt ??= `The results on the real rows differ, but that may come from ties. ${tieIn(picker).replace("is not", "may not be")}`;
  else if (hasFloats && lead && valid === database) note(evidence, ROUNDING);
  else if (hasFloats && whole.a.rowCount === whole.b.rowCount) {
    tally.doubt ??= "The results on the real rows differ, but that may come from the order in which floats are added.";
  } else return whole;
  return undefined;
}

/**
 * Groups the rows of both results by their exact columns. The floats of a group are compared by their count, sum, least
 * and greatest, which for a group of one row a side is their value.
 */
function groupsOf(pair: Pair, a: Tested, b: Tested): { groups: Sql; differs: Sql; values: Sql[] } {
  const { dialect } = pair.db;
  const names = a.columns.map((_, at) => id(`c${at}`));
  const tolerances = a.columns.map((column, at) => toleranceOf(dialect, column, b.columns[at]));
  const isRough = (at: number): boolean =>
    (tolerances[at] ?? 0) > 0 && [a, b].every(({ columns }) => dialect.kindOf(columns[at]?.type ?? "") !== "other");
  const comparable = ({ type }: Column, at: number): Sql => {
    const value = id(`c${at}`);
    if (isRough(at)) return cast(value, dialect.types.float);
    const isPlain = dialect.kindOf(type) !== "other" || (dialect.name === "duckdb" && type === b.columns[at]?.type);
    const mixesText = [a, b].filter(({ columns }) => dialect.kindOf(columns[at]?.type ?? "") === "text").length === 1;
    if (!isPlain || mixesText) return dialect.comparable(dialect.asText(value, type));
    // On Teradata the first branch of a UNION sets the width.
    return dialect.kindOf(type) === "text" && type !== b.columns[at]?.type
      ? recast(value, type, dialect.types.text)
      : value;
  };
  const branch = ({ real, columns }: Tested, side: number): Sql =>
    sql`select ${cast(side, "INTEGER")} as "side", ${columns.map((column, at) => sql`${comparable(column, at)} as ${id(`c${at}`)}`)} from (${real}) as compared (${names})`;
  const step = cast(String(roundingStep(pair)), dialect.types.float);
  const measures: Sql[] = [];
  const tests = [sql`n0 <> n1`];
  for (const [at, name] of names.entries()) {
    if (!isRough(at)) continue;
    const tolerance = cast(String(tolerances[at]), dialect.types.float);
    for (const measure of ["count", "sum", "min", "max"]) {
      const [x, y] = [id(`${measure}${at}_0`), id(`${measure}${at}_1`)];
      measures.push(
        ...[x, y].map((alias, side) => sql`${raw(measure)}(case when "side" = ${side} then ${name} end) as ${alias}`),
      );
      const margin = sql`(${tolerance} * (1 + abs(${x})) + ${step}) * ${measure === "sum" ? sql`n0` : 1}`;
      tests.push(measure === "count" ? sql`${x} <> ${y}` : sql`(${x} <> ${y} and abs(${x} - ${y}) > ${margin})`);
    }
  }
  const keys = names.filter((_, at) => !isRough(at));
  const counts = [sql`count(case when "side" = 0 then 1 end) as n0`, sql`count(case when "side" = 1 then 1 end) as n1`];
  return {
    groups: sql`(select ${[...counts, ...keys, ...measures]} from (${branch(a, 0)} union all ${branch(b, 1)}) as both_sides
      ${keys.length > 0 ? sql`group by ${keys}` : sql``}) as grouped`,
    differs: anyOf(tests),
    values: [0, 1].flatMap((side) =>
      names.map((name, at) => sql`${isRough(at) ? id(`min${at}_${side}`) : name} as ${id(`v${at}_${side}`)}`),
    ),
  };
}

/** The number of groups that differ, and of the rows of a. */
function tallyOf(pair: Pair, a: Tested, b: Tested): Sql {
  const { groups, differs } = groupsOf(pair, a, b);
  return sql`select coalesce(sum(${flagOf(differs)}), 0) as differing, coalesce(sum(n0), 0) as total from ${groups}`;
}

/** Among many real sums, some lie on the edge between two roundings. So where both queries round, one step is allowed. */
function roundingStep({ sides }: Pair): number {
  const digits = sides.map(({ terms }) =>
    levelsOf(terms).flatMap((level) =>
      level.flatMap((term, at) => {
        const last =
          isGroup(term) && keyOf(level[at - 1]) === "round" && keyOf(term.terms.at(-2)) === ","
            ? flatten(term.terms).at(-1)
            : undefined;
        return last?.kind === "number" ? Number(last.text) : [];
      }),
    ),
  );
  return digits.some((own) => own.length === 0) ? 0 : 1.01 * 10 ** -Math.max(2, ...digits.flat());
}

async function failuresOf(pair: Pair, sides: readonly Tested[]): Promise<(string | undefined)[]> {
  const failures: (string | undefined)[] = [];
  for (const { real, columns } of sides) {
    const names = columns.map((_, at) => id(`c${at}`));
    const counts = names.map(
      (name, at) => sql`count(${pair.db.dialect.asText(name, columns[at]?.type ?? "")}) as ${name}`,
    );
    failures.push((await attempt(pair.db, sql`select ${counts} from (${real}) as compared (${names})`)).error);
  }
  return failures;
}

/** Halves each large table by the hash of a column, so that groups and joins stay whole, or else of the row. */
async function cutDown(pair: Pair, { clues }: Search, tally: Tally, byFailure: boolean): Promise<Database | undefined> {
  const { db, tables, sides } = pair;
  const kept = tables.map((): Sql[] => []);
  const from = (table: StandIn, conditions: readonly Sql[] = []): Sql =>
    sql`${table.real} as r where ${allOf(conditions)}`;
  const stillDiffers = async (conditions: readonly Sql[][]): Promise<boolean> => {
    const rows = tables.map((table, at) => sql`select * from ${from(table, conditions[at])}`);
    const within = (side: Side): Tested => ({ ...side, real: raw(side.text) });
    if (!byFailure) {
      const found = await attempt(db, over(tables, rows, tallyOf(pair, within(sides[0]), within(sides[1]))));
      return found.error === undefined && Number(found.rows[0]?.[0]) > 0;
    }
    const apart = sides.map((side) => ({
      ...side,
      real: over(tables, rows, sql`select * from (${raw(side.text)}) as alone`),
    }));
    return (await failuresOf(pair, apart)).filter(Boolean).length === 1;
  };

  let halvings = 0;
  const database: Cell[][][] = [];
  for (const [at, table] of tables.entries()) {
    const hashable = table.columns.filter(({ kind }) => kind !== "other");
    const ways = [...hashable.filter(({ name }) => clues.words.has(fold(name))).map((column) => [column]), hashable];
    const size = (conditions?: readonly Sql[]): Promise<number> =>
      db.guarded(() => countRows(db, from(table, conditions)));
    let rows = await size();
    for (let way = 0, misses = 0; rows > FEW_ROWS; ) {
      if (hashable.length === 0 || misses > 2 * ways.length || halvings++ > MOST_HALVINGS || !tally.goOn())
        return undefined;
      const hash = db.dialect.hash([
        ...typedColumns("r", ways[way % ways.length] ?? []),
        { value: cast(halvings, "INTEGER"), type: "INTEGER" },
      ]);
      const before = rows;
      for (const test of ["<", ">="]) {
        const conditions = [...(kept[at] ?? []), sql`abs(mod(${hash}, 1021)) ${raw(test)} 510`];
        const left = await size(conditions);
        if (left > 0.9 * before || !(await stillDiffers(kept.with(at, conditions)))) continue;
        [kept[at], rows] = [conditions, left];
        break;
      }
      if (rows === before) [way, misses] = [way + 1, misses + 1];
      else misses = 0;
    }
    const texts = table.columns.map(
      ({ name, type }, n) => sql`${db.dialect.asText(id("r", name), type)} as ${id(`c${n}`)}`,
    );
    const found = await attempt(db, sql`select ${texts} from ${from(table, kept[at])}`, FEW_ROWS);
    if (found.error !== undefined) return undefined;
    database.push(found.rows as Cell[][]);
  }
  return database;
}

/** For a difference that could not be cut down. */
async function differingRows(pair: Pair, failures: readonly (string | undefined)[]): Promise<Counterexample> {
  const [a, b] = pair.sides;
  const { groups, differs, values } = groupsOf(pair, a, b);
  const found =
    failures.length > 0
      ? undefined
      : await attempt(pair.db, sql`select n0, n1, ${values} from ${groups} where ${differs}`, SHOWN_ROWS);
  const rows: Value[][] = found && found.error === undefined ? found.rows : [];
  const width = a.columns.length;
  const outcomeOf = (side: number): Outcome => {
    const error = failures[side];
    const own = rows.filter((row) => Number(row[side]) >= Number(row[1 - side]));
    return error === undefined
      ? { rows: own.map((row) => row.slice(2 + side * width, 2 + (side + 1) * width)) }
      : { error };
  };
  const shown = { a: shownResult(a.columns, outcomeOf(0)), b: shownResult(b.columns, outcomeOf(1)) };
  return {
    origin: "real",
    shrunk: false,
    at: instantOf(pair),
    tables: [],
    ...shown,
    script: scriptOf(pair, a.real, b.real),
  };
}
