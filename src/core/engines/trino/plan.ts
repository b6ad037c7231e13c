import type { Condition } from "../plans/condition.ts";
import { conditionIn, meaningOf, numberIn } from "../plans/fields.ts";
import { JOIN_KINDS, type Join, type Plan, type PlanStep, type StepKind } from "../plans/plan.ts";

const KINDS: readonly (readonly [RegExp, StepKind])[] = [
  [/Join$/, "join"],
  [/Scan|^Values|^IndexSource/, "scan"],
  [/^Filter/, "filter"],
  [/^(Window|RowNumber|TopNRanking|PatternRecognition)/, "window"],
  [/^(Aggregate|MarkDistinct|DistinctLimit)/, "aggregate"],
  [/Sort|^TopN/, "sort"],
  [/^(Limit|Offset)/, "limit"],
  [/^(Union|Intersect|Except)/, "union"],
  [/^(Table(Writer|Commit|Delete|Update)|Merge)/, "write"],
];
/** With one input these only pass rows on. With several they are a UNION ALL. */
const PLUMBING = /^(Output|Project|AssignUniqueId|(Local|Remote)(Exchange|Merge|Source)|(TopN|Limit)Partial)$/;
const OPERATOR = /^([\s│]*(?:[├└]─ )?)([A-Z]\w*)\[(.*)\]$/;
/** A literal, with the type in front of it that would pass for a column. */
const LITERAL = /(?:\b(?!(?:and|or|not|between|like|when|then|else|from)\b)\w{1,20}(?:\([\d, ]{1,8}\))? )?'([^']*)'/gi;
const MILLISECONDS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 3.6e6 };

interface Operator {
  readonly name: string;
  readonly indent: number;
  /** Its `key = value` pairs. What has no key is under `""`. */
  readonly fields: ReadonlyMap<string, string>;
  readonly details: string[];
  readonly inputs: Operator[];
}

interface Outline {
  /** The top operator of each fragment, by its number. */
  readonly fragments: Map<string, Operator>;
  /** The column behind each symbol, such as `amount` for `amount_12`. */
  readonly columns: Map<string, string>;
}

/** How many operators a text has, which is none unless it is Trino's. */
export function countOperators(text: string): number {
  return /^[\s│]*Layout: \[/m.test(text) ? text.split("\n").filter((line) => OPERATOR.test(line.trimEnd())).length : 0;
}

function fieldsOf(text: string): Map<string, string> {
  const plain = text.replaceAll(LITERAL, (_, value: string) => (/^\d+$/.test(value) ? value : "''"));
  const [bare = "", ...pairs] = plain.split(/(?:^|, )([a-z][A-Za-z]*) = /);
  return new Map([["", bare], ...pairs.flatMap((key, at) => (at % 2 ? [] : [[key, pairs[at + 1] ?? ""] as const]))]);
}

function outlineOf(text: string): Outline {
  const outline: Outline = { fragments: new Map(), columns: new Map() };
  let [fragment, open] = ["", [] as Operator[]];
  for (const line of text.split("\n").map((one) => one.trimEnd())) {
    const [, margin, name = "", fields = ""] = OPERATOR.exec(line) ?? [];
    const [, number] = /^[\s"]*Fragment (\d+) \[/.exec(line) ?? [];
    if (number !== undefined) [fragment, open] = [number, []];
    else if (margin === undefined) {
      const detail = line.replace(/^[\s│]+/, "");
      const [, symbol, column] = /^(\S+) := (?:\d+:)?([^:()"]+):[a-z]/.exec(detail) ?? [];
      if (symbol && column) outline.columns.set(symbol, column);
      open.at(-1)?.details.push(detail);
    } else {
      const operator = { name, indent: margin.length, fields: fieldsOf(fields), details: [], inputs: [] };
      while ((open.at(-1)?.indent ?? -1) >= operator.indent) open.pop();
      if (open.length === 0) outline.fragments.set(fragment, operator);
      open.at(-1)?.inputs.push(operator);
      open.push(operator);
    }
  }
  return outline;
}

function millisecondsIn(text: string, label: string): number | undefined {
  const [, amount, unit = ""] = new RegExp(String.raw`${label}: ([\d.]+)([a-z]+)`).exec(text) ?? [];
  return amount === undefined ? undefined : Number(amount) * (MILLISECONDS[unit] ?? 1);
}

function figuresOf({ details }: Operator): Pick<PlanStep, "rows" | "actual" | "spilled"> {
  const estimates = details.find((line) => line.startsWith("Estimates:")) ?? "";
  const counted = details.find((line) => line.startsWith("CPU:")) ?? "";
  const rows = numberIn(/Output: (\d+) row/.exec(counted)?.[1]);
  return {
    // Of a scan with a filter, the last is after the filter.
    rows: numberIn([...estimates.matchAll(/rows: (\S+)/g)].at(-1)?.[1]),
    actual: rows === undefined ? undefined : { rows, ms: millisecondsIn(counted, "CPU") },
    spilled: counted.includes("Spilled:") || undefined,
  };
}

/** From `catalog:schema.table$data@snapshot constraint on [day]`, or another connector's like of it. */
function tableOf(handle = ""): Pick<PlanStep, "schema" | "table" | "access"> {
  const [, schema, table] =
    /^[^:]+:([^.:\s[]+)[.:](.+?)(?:\$data|@\d| \1\.| constraint| columns=|$)/.exec(handle) ?? [];
  return {
    schema,
    table,
    access: table && handle.includes(" constraint on ") ? "partitions" : table ? "full" : undefined,
  };
}

function stepOf(operator: Operator, outline: Outline): PlanStep {
  const { name, fields } = operator;
  const remote = (fields.get("sourceFragmentIds")?.match(/\d+/g) ?? []).flatMap((number) => {
    const top = outline.fragments.get(number);
    outline.fragments.delete(number);
    return top ?? [];
  });
  const inputs = [...operator.inputs, ...remote].map((input) => stepOf(input, outline));
  const [only] = inputs.length === 1 ? inputs : [];
  const isPlumbing = PLUMBING.test(name) || /^(PARTIAL|INTERMEDIATE)/.test(fields.get("type") ?? "");
  if (only && isPlumbing) return only;

  const condition = (...keys: string[]): Condition | undefined => {
    const named = <T extends { name: string }>(one: T): T => ({
      ...one,
      name: outline.columns.get(one.name) ?? one.name,
    });
    const found = conditionIn(keys.map((key) => fields.get(key)));
    return found && { ...found, columns: found.columns.map(named), truncated: found.truncated.map(named) };
  };
  const kind = isPlumbing ? "union" : (meaningOf(name, KINDS) ?? "other");
  const [filter, figures] = [condition("filterPredicate"), figuresOf(operator)];
  // An inner join without an equality is printed as a filter over a cross join.
  if (kind === "filter" && only?.join?.kind === "cross") {
    return { ...only, ...figures, join: { method: "product", kind: "inner", condition: filter } };
  }
  return {
    kind,
    operation: isPlumbing ? "union all" : name.replaceAll(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase(),
    ...tableOf(fields.get("table")),
    filter,
    join: kind === "join" ? joinOf(operator, condition("", "criteria", "filter")) : undefined,
    ...figures,
    inputs,
  };
}

function joinOf({ name, fields }: Operator, condition: Condition | undefined): Join {
  const kind = JOIN_KINDS.find((known) => name.toLowerCase().startsWith(known)) ?? "inner";
  const method = name.includes("Spatial") ? "other" : kind === "semi" || fields.has("criteria") ? "hash" : "product";
  return { method, kind, condition };
}

/** Reads the text of EXPLAIN or EXPLAIN ANALYZE, which has no other format. Fragments are put together as one tree. */
export function readPlan(text: string): Plan {
  const outline = outlineOf(text);
  const steps: PlanStep[] = [];
  for (const [number, top] of outline.fragments) {
    outline.fragments.delete(number);
    steps.push(stepOf(top, outline));
  }
  return { engine: "trino", steps, ms: millisecondsIn(text, "Execution") };
}
