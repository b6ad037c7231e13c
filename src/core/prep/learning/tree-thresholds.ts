import { AlmanacError } from "../../../kernel/errors.ts";
import { cast, flagOf, id, type Sql, sql } from "../../sql/fragment.ts";
import { float } from "../float.ts";
import { type Input, NUMBERS, type Survey } from "../preprocessor.ts";
import { bestThresholds, type Cell } from "./best-splits.ts";
import { queryNumbers } from "./summaries.ts";

const MOST_CELLS = 10_000;
const MOST_CLASSES = 50;

export interface TreeOptions {
  readonly task?: "classification" | "regression" | undefined;
  readonly maxBins: number;
  readonly minRows: number;
}

/** For each class, 1 in its rows and 0 in the others. */
async function classFlags(target: Input, survey: Survey): Promise<Sql[]> {
  const { dialect } = survey;
  const key = target.kind === "text" ? target : { value: target.number, type: dialect.types.float };
  const classes = await survey.groups(key, [], MOST_CLASSES + 1, "key");
  if (classes.length > MOST_CLASSES) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `The target "${target.name}" has more than ${MOST_CLASSES} classes. Merge some, or for a quantity use the task "regression".`,
    );
  }
  return classes.map(({ key: label }) => {
    const literal = target.kind === "text" && typeof label === "string" ? sql`${label}` : float(Number(label));
    return sql`1 - ${flagOf(dialect.differs(key.value, literal, key.type))}`;
  });
}

/** A cell for each distinct value, or where those are too many, for each equal run of them. */
async function cellsOf(number: Sql, targets: readonly Sql[], survey: Survey): Promise<Cell[]> {
  const asFloat = (value: Sql): Sql => cast(value, survey.dialect.types.float);
  const x = id("v0");
  const names = targets.map((_, index) => id(`v${index + 1}`));
  const totals = targets.map((_, index) => id(`s${index + 1}`));
  const named = names.map((name, index) => sql`sum(${asFloat(name)}) as ${totals[index] ?? null}`);
  const select = (rows: Sql): Sql => {
    const distinct = sql`select ${x}, count(*) as n, ${named} from ${rows} t where ${x} is not null group by ${x}`;
    const all = sql`count(*) over (rows between unbounded preceding and unbounded following)`;
    const cell = sql`floor(${asFloat(sql`row_number() over (order by ${x}) - 1`)} * ${MOST_CELLS} / ${all})`;
    const placed = sql`select ${x}, n, ${totals}, ${cell} as cell from (${distinct}) d`;
    const sums = totals.map((total) => sql`sum(${total})`);
    return sql`select min(${x}), max(${x}), sum(n), ${sums} from (${placed}) p group by cell`;
  };
  const found = await queryNumbers(survey, [number, ...targets], select, MOST_CELLS);
  return found
    .map(([least = 0, most = 0, rows = 0, ...sums]) => ({ least, most, rows, sums }))
    .toSorted((a, b) => a.least - b.least);
}

/** Where a decision tree on `number` alone would cut it. Rows that lack the value or the target are left out. */
export async function treeThresholds(
  number: Sql,
  target: Input,
  { task, maxBins, minRows }: TreeOptions,
  survey: Survey,
): Promise<number[]> {
  const isText = target.kind === "text";
  if (isText ? task === "regression" : !NUMBERS.includes(target.kind)) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `The target "${target.name}" is ${target.kind}. Give numbers, or text for the task "classification".`,
    );
  }
  const targets = isText || task === "classification" ? await classFlags(target, survey) : [target.number];
  const labelled = sql`case when ${isText ? target.value : target.number} is not null then ${number} end`;
  const cells = targets.length > 0 ? await cellsOf(labelled, targets, survey) : [];
  if (cells.length === 0) {
    throw new AlmanacError(
      "INVALID_VALUE",
      `No row has both a value and the target "${target.name}". Impute first, or leave the column out.`,
    );
  }
  return bestThresholds(cells, maxBins, minRows);
}
