import { type Fields } from "../../../kernel/json.ts";
import { type Sql, sql } from "../../sql/fragment.ts";
import type { Session } from "../engine.ts";
import { namesIn } from "../plans/condition.ts";
import { conditionIn, meaningOf, nodesIn, numberIn, textIn } from "../plans/fields.ts";
import type { Join, Plan, PlanOptions, PlanStep, StepKind } from "../plans/plan.ts";

const UNSHOWN = /^(projection|result collector|explain analyze|execute|query|)$/;
const KINDS: readonly (readonly [RegExp, StepKind])[] = [
  [/^(rec )?cte scan|^delim scan/, "reuse"],
  [/delim join|^cte$/, "materialize"],
  [/join|cross product/, "join"],
  [/scan$|^read /, "scan"],
  [/group by|aggregate|distinct/, "aggregate"],
  [/window/, "window"],
  [/^order by/, "sort"],
  [/top n|limit/, "limit"],
  [/^filter/, "filter"],
  [/union/, "union"],
  [/insert|update|delete|create/, "write"],
];
const METHODS: readonly (readonly [RegExp, Join["method"]])[] = [
  [/hash/, "hash"],
  [/cross product|nested loop|nl join/, "product"],
  [/ie join|piecewise/, "range"],
  [/asof/, "merge"],
];
const JOIN_KINDS: readonly (readonly [RegExp, Join["kind"]])[] = [
  [/semi|mark/, "semi"],
  [/anti/, "anti"],
  [/left|single/, "left"],
  [/right/, "right"],
  [/full|outer/, "full"],
  [/cross/, "cross"],
];

const inWords = (name: unknown): string => (textIn(name) ?? "").trim().replaceAll("_", " ").toLowerCase();

/** @param made - By index, the WITH queries so far. */
function stepsOf(node: Fields, made: Map<unknown, PlanStep | undefined>): PlanStep[] {
  const name = inWords(node.name ?? node.operator_name ?? node.type);
  const [info = {}] = nodesIn(node.extra_info);
  const inputs: PlanStep[] = [];
  for (const child of nodesIn(node.children)) {
    inputs.push(...stepsOf(child, made));
    if (name === "cte") made.set(info["Table Index"], inputs[0]);
  }
  if (UNSHOWN.test(name)) return inputs;

  const kind = meaningOf(name, KINDS) ?? "other";
  const operation = `${inWords(info["Join Type"])} ${name}`.trim();
  const [table, schema] = namesIn(textIn(info.Table) ?? "").toReversed();
  // A WITH passes rows on without counting them.
  const rows = name === "cte" ? undefined : numberIn(node.intermediate_rows ?? node.operator_cardinality);
  const seconds = numberIn(node.timing ?? node.operator_timing);
  const join = (): Join => ({
    method: meaningOf(name, METHODS) ?? "other",
    kind: meaningOf(operation, JOIN_KINDS) ?? "inner",
    condition: conditionIn(info.Conditions, info.Condition),
  });
  const step: PlanStep = {
    kind,
    operation,
    schema,
    table,
    access: table === undefined ? undefined : /index/.test(name + inWords(info.Type)) ? "index" : "full",
    filter: conditionIn(info.Filters, kind === "filter" ? info.Expression : undefined),
    join: kind === "join" ? join() : undefined,
    rows: numberIn(info["Estimated Cardinality"]),
    actual: rows === undefined ? undefined : { rows, ms: seconds === undefined ? undefined : seconds * 1000 },
    // What DuckDB makes of a correlated subquery that it cannot turn into a plain join.
    perRow: name.includes("delim join") || textIn(info["CTE Name"])?.startsWith("__duckdb_delim") || undefined,
    origin: kind === "reuse" ? made.get(info["CTE Index"]) : undefined,
    inputs,
  };
  return [step];
}

/** @param json - What EXPLAIN (FORMAT JSON) gave, with or without ANALYZE. */
export function readPlan(json: unknown): Plan {
  const [first = {}] = nodesIn(json);
  const seconds = numberIn(nodesIn(first.query)[0]?.total_time ?? first.latency);
  const made = new Map<unknown, PlanStep | undefined>();
  const steps = nodesIn(first.operator ?? json).flatMap((node) => stepsOf(node, made));
  return { engine: "duckdb", steps, ms: seconds ? seconds * 1000 : undefined };
}

export async function planOf(db: Session, select: Sql, { analyze }: PlanOptions = {}): Promise<Plan> {
  const { rows } = await db.query(sql`explain (${analyze ? sql`analyze, format json` : sql`format json`}) ${select}`);
  return readPlan(JSON.parse(rows[0]?.[1] as string));
}
