import { AlmanacError } from "../../kernel/errors.ts";
import { didYouMean, fold, quoteList } from "../../kernel/text.ts";
import { validate } from "../../kernel/validate.ts";
import { type Dialect, isNumeric, type TypeKind } from "../engines/dialect.ts";
import type { Column } from "../engines/engine.ts";
import { id, raw, type Sql, sql } from "../sql/fragment.ts";
import { Ordered } from "../sql/order.ts";
import { blamed, nodeTitle } from "./blame.ts";
import { layered, refuseTooWide, selectList } from "./layers.ts";
import type { FittedNode, FittedPipeline, PipelineColumn } from "./pipeline.ts";
import type { Use } from "./preprocessor.ts";
import { readPreprocessor, stepTitle } from "./steps.ts";
import { columnsIn, newTerm, type Term } from "./terms.ts";

export interface Rows {
  readonly columns: readonly Column[];
  /** What follows FROM. */
  readonly from: Sql;
  /** Where rows keep no order: a further column of `from` to sort by. */
  readonly position?: string | undefined;
}

export interface Compiled {
  readonly select: Sql;
  /** An output's type is the widest of its kind; `Session.describe` has the exact one. */
  readonly columns: readonly (Column & PipelineColumn)[];
  /** The expected columns that were missing. */
  readonly skipped: string[];
}

function kindAsFitted(dialect: Dialect, { name, type }: Column, fitted: TypeKind | undefined): TypeKind {
  const kind = dialect.kindOf(type);
  if (fitted === undefined || fitted === kind || (isNumeric(fitted) && isNumeric(kind))) return kind;
  // Teradata keeps flags as integers.
  if (fitted === "boolean" && kind === "integer" && dialect.name === "teradata") return fitted;
  throw new AlmanacError(
    "INVALID_VALUE",
    `"${name}" was ${fitted} when the pipeline was fitted, and is ${type} here. Cast it with a SELECT in "from", or fit again.`,
  );
}

/** `undefined` if a column that it reads is missing. */
function outputsOf(
  dialect: Dialect,
  node: FittedNode,
  current: ReadonlyMap<string, Term>,
  use: Use,
): Term[] | undefined {
  const [first, ...others] = node.inputs.flatMap((name) => current.get(fold(name)) ?? []);
  if (!first || others.length + 1 < node.inputs.length) return undefined;
  const { preprocessor, options } = readPreprocessor(
    { ...(node.options as object), kind: node.kind },
    stepTitle(node.step),
  );
  const fitted = validate(preprocessor.fitted, node.fitted, "Its fitted values");
  const absent = newTerm(dialect, { name: "absent", kind: "float" });
  const outputs = preprocessor.outputs(
    [first, ...others],
    options,
    fitted,
    dialect,
    (name) => current.get(fold(name)) ?? absent,
    use,
  );
  if (outputs.length !== node.outputs.length) {
    throw new AlmanacError("INVALID_DEFINITION", "Its fitted values do not give its outputs. Fit the pipeline again.");
  }
  if (preprocessor.consults && outputs.some(({ value }) => columnsIn(value, dialect).includes(absent)))
    return undefined;
  return outputs.map((output, index) =>
    newTerm(dialect, { ...output, name: node.outputs[index]?.name ?? output.name }, output.value),
  );
}

/** Puts each node's outputs in the place of its first input. */
function replay(dialect: Dialect, nodes: readonly FittedNode[], roots: readonly Term[], use: Use): Term[] {
  const current = new Map(roots.map((term) => [fold(term.name), term]));
  const leaves = [...roots];
  for (const node of nodes) {
    try {
      const outputs = outputsOf(dialect, node, current, use);
      if (!outputs) continue;
      const places = node.inputs.map((name) => leaves.indexOf(current.get(fold(name)) as Term)).sort((a, b) => b - a);
      for (const place of places) leaves.splice(place, 1);
      leaves.splice(places.at(-1) ?? 0, 0, ...outputs);
      for (const name of node.inputs) current.delete(fold(name));
      for (const term of outputs) {
        const other = current.get(fold(term.name));
        if (other) {
          throw new AlmanacError(
            "COLUMN_CLASH",
            `Its output "${term.name}" clashes with the column "${other.name}". Leave that column out of "from", or give the step a "rename".`,
          );
        }
        current.set(fold(term.name), term);
      }
    } catch (error) {
      throw blamed(nodeTitle(node.step, node.kind, node.inputs), error);
    }
  }
  return leaves;
}

/**
 * One query that applies a fitted pipeline to rows. Columns that it does not know pass through, in their places.
 *
 * @param missing - With `skip`, whatever reads a missing column is left out.
 */
export function compile(
  dialect: Dialect,
  { inputs, nodes }: FittedPipeline,
  rows: Rows,
  missing: "fail" | "skip" = "fail",
  use: Use = {},
): Compiled {
  const kinds = new Map(inputs.map(({ name, kind }) => [fold(name), kind]));
  const present = new Set(rows.columns.map(({ name }) => fold(name)));
  const skipped = inputs.map(({ name }) => name).filter((name) => !present.has(fold(name)));
  if (missing === "fail" && skipped.length > 0) {
    const unknown = rows.columns.map(({ name }) => name).filter((name) => !kinds.has(fold(name)));
    throw new AlmanacError(
      "UNKNOWN_COLUMN",
      `The pipeline reads ${quoteList(skipped)}, which the rows lack.${didYouMean(skipped[0] ?? "", unknown)} Add what is missing, or set missing to "skip".`,
    );
  }
  const roots = rows.columns.map((column) =>
    newTerm(dialect, { ...column, kind: kindAsFitted(dialect, column, kinds.get(fold(column.name))) }),
  );
  const leaves = replay(dialect, nodes, roots, use);
  refuseTooWide(dialect, leaves.length);
  const order = rows.position === undefined ? [] : [newTerm(dialect, { name: rows.position, kind: "integer" })];
  const { values, from } = layered(
    dialect,
    [...leaves, ...order].map(({ value }) => value),
    rows.from,
  );
  const items = leaves.map(({ name }, index) => {
    const alias = dialect.quote(name);
    return values[index] === alias ? alias : `${values[index]} as ${alias}`;
  });
  const select = sql`${raw(selectList(items))}\nfrom ${from}`;
  return {
    select: rows.position === undefined ? select : new Ordered(select, [id(rows.position)]),
    columns: leaves.map(({ name, type, kind }) => ({ name, type, kind })),
    skipped,
  };
}
