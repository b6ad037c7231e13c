import type { Fields } from "../../../kernel/json.ts";
import { namesIn } from "../plans/condition.ts";

type Node = Record<string, unknown> & { readonly Plans: Node[] };

const FIGURES = / \((?:cost=|actual |never executed)/;
const ESTIMATE = /\(cost=\d+\.\d+\.\.([\d.]+) rows=(\d+)/;
const ACTUAL = /\(actual (?:time=\d+\.\d+\.\.([\d.]+) )?rows=([\d.]+) loops=(\d+)/;
const JOIN = /^(Hash|Merge|Nested Loop)(?: ((?:Left|Right|Full|Semi|Anti)(?: Semi| Anti)?))?(?: Join)?$/;
const SUBPLAN = /^(?:(?:SubPlan|InitPlan) \w+|CTE [^:]+$)/;

function nodeOf(line: string): Node {
  const head = (line.split(FIGURES)[0] ?? "").trim().replace(/^(?:Parallel|Partial|Finalize) /, "");
  const [action = "", target] = head.split(" on ");
  const type = action.split(/ using | Backward/)[0] ?? "";
  const [, method, kind = "Inner"] = (type === "Hash" ? undefined : JOIN.exec(type)) ?? [];
  const [path = "", alias] = target?.match(/(?:"[^"]*"|[^ "])+/g) ?? [];
  const [name, schema] = namesIn(path).toReversed();
  const [, cost, rows] = ESTIMATE.exec(line) ?? [];
  const [, ms, actual, loops] = ACTUAL.exec(line) ?? [];
  const isTable = !/^(Subquery|Function|Values|WorkTable|Bitmap Index) /.test(type);
  return {
    "Node Type": method === undefined ? type : method === "Nested Loop" ? method : `${method} Join`,
    "Join Type": kind,
    [type === "CTE Scan" ? "CTE Name" : "Relation Name"]: isTable ? name : undefined,
    Schema: schema,
    Alias: type.startsWith("Bitmap Index") ? undefined : (namesIn(alias ?? "")[0] ?? name),
    "Total Cost": cost,
    "Plan Rows": rows,
    "Actual Total Time": ms,
    "Actual Rows": actual,
    "Actual Loops": loops,
    Plans: [],
  };
}

/** Turns EXPLAIN's indented text, with or without psql's frame, into what it gives as JSON. */
export function jsonOfText(text: string): Fields {
  const whole: Node = { Plans: [] };
  const open: { indent: number; node: Node }[] = [];
  let subplan: { indent: number; name: string } | undefined;
  for (const framed of text.split("\n")) {
    const line = framed.replace(/^\s?[|│]/, " ").replace(/[|│]\s?$/, "");
    const [content, indent] = [line.trim(), line.length - line.trimStart().length];
    const isRoot = whole.Plans.length === 0;
    const isNode = isRoot ? FIGURES.test(content) : content.startsWith("->");
    if (content === "" || (isRoot && !isNode)) continue;
    while (open.length > 1 && (open.at(-1)?.indent ?? 0) >= indent) open.pop();
    const owner = open.at(-1)?.node ?? whole;
    const name = SUBPLAN.exec(content)?.[0];
    if (isNode) {
      const node = nodeOf(content.replace(/^->/, ""));
      if (subplan && subplan.indent < indent) node["Subplan Name"] = subplan.name;
      subplan = undefined;
      owner.Plans.push(node);
      open.push({ indent, node });
    } else if (name !== undefined) subplan = { indent, name };
    else {
      const [label = "", field = ""] = /^([A-Z][A-Za-z -]{1,30}): /.exec(content) ?? [];
      const value = content.slice(label.length);
      if (field === "Execution Time") whole[field] = Number.parseFloat(value);
      else if (field === "Sort Method" && value.includes("Disk:")) owner["Sort Space Type"] = "Disk";
      else if (/(Filter|Cond|Output)$/.test(field)) owner[field] = value;
    }
  }
  return { ...whole, Plan: whole.Plans };
}
