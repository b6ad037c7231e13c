import { AlmanacError } from "../../../kernel/errors.ts";
import { plural } from "../../../kernel/text.ts";
import { readPlan as readDuckDB } from "../../engines/duckdb/plan.ts";
import { nodesOfDrawing } from "../../engines/duckdb/plan-drawing.ts";
import { nodesIn } from "../../engines/plans/fields.ts";
import { MOST_STEPS, type Plan } from "../../engines/plans/plan.ts";
import { readPlan as readPostgres } from "../../engines/postgres/plan.ts";
import { jsonOfText } from "../../engines/postgres/plan-text.ts";
import { readPlan as readTeradata } from "../../engines/teradata/plan/read.ts";
import { countOperators, readPlan as readTrino } from "../../engines/trino/plan.ts";

function refuseLarge(steps: number): void {
  if (steps <= MOST_STEPS) return;
  const message = `The plan has more than ${plural(MOST_STEPS, "step")}. Explain one part of the query at a time.`;
  throw new AlmanacError("LIMIT_EXCEEDED", message);
}

/** Without what psql puts around it: a heading, a plus at each line's end, and a count of rows. */
function jsonIn(text: string): unknown {
  const start = text.search(/[[{]/);
  const lines = text.slice(start, Math.max(text.lastIndexOf("]"), text.lastIndexOf("}")) + 1).split("\n");
  try {
    return JSON.parse(lines.map((line) => line.trimEnd().replace(/\+$/, "")).join("\n"));
  } catch {
    return undefined;
  }
}

function countNodes(json: unknown): number {
  const nodes = nodesIn(json);
  for (const { Plan: root, Plans, operator, children } of nodes) {
    for (const node of [root, Plans, operator, children].flatMap(nodesIn)) nodes.push(node);
  }
  return nodes.length;
}

function planIn(text: string): Plan {
  const operators = countOperators(text);
  refuseLarge(operators);
  if (operators > 0) return readTrino(text);
  const json = jsonIn(text);
  const [first] = nodesIn(json);
  if (first && ["Plan", "children", "operator"].some((field) => field in first)) {
    refuseLarge(countNodes(json));
    return "Plan" in first ? readPostgres(json) : readDuckDB(json);
  }
  if (/\((?:cost=\d|actual (?:time|rows)=)/.test(text)) {
    refuseLarge(text.split("\n").filter((line) => /^[\s|│]*->/.test(line)).length);
    return readPostgres(jsonOfText(text));
  }
  const prose = readTeradata(text);
  if (prose.steps.length > 0) return prose;
  refuseLarge(text.split(/[╭┌]/).length);
  return readDuckDB(nodesOfDrawing(text));
}

/**
 * Reads what any of the engines' EXPLAIN printed, and tells by its form which one that was.
 *
 * @throws {AlmanacError} `INVALID_INPUT` if it is no plan, or `LIMIT_EXCEEDED`.
 */
export function readPastedPlan(text: string): Plan {
  const plan = planIn(text);
  if (plan.steps.length > 0) return plan;
  throw new AlmanacError(
    "INVALID_INPUT",
    `No step was found in "plan". Paste all that EXPLAIN printed: Teradata's numbered steps, Trino's fragments, PostgreSQL's text with costs, DuckDB's boxes, or the JSON of the last two. XML and YAML are not read.`,
  );
}
