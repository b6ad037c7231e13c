import type { Fields } from "../../../kernel/json.ts";

interface Box {
  readonly left: number;
  readonly right: number;
  readonly lines: string[];
  readonly children: Box[];
}

const TOP = /[╭┌][^╭┌╮┐]*[╮┐]/g;
const BORDER = /[\u2500-\u257f]/g;
const FIELD = /^([A-Z][A-Za-z ]{1,30}):(?: |$)/;
const ROWS = /^(~?)([\d,]{1,30}) rows?\b/i;
const HEADINGS = /^(summary|physical plan|query profiling|total time)/i;

/** Turns the boxes that EXPLAIN draws into the nodes that it gives as JSON. */
export function nodesOfDrawing(text: string): Fields[] {
  const roots: Box[] = [];
  let [open, above]: [Box[], Box[]] = [[], []];
  for (const line of text.split("\n")) {
    open = open.filter(({ left }) => line[left] === "│");
    for (const { left, right, lines } of open) lines.push(line.slice(left, right));
    const row = [...line.matchAll(TOP)].map(
      ({ index, 0: top }): Box => ({ left: index, right: index + top.length, lines: [top], children: [] }),
    );
    if (row.length === 0) continue;
    // A box's first input stands right under it, and the others further right.
    for (const box of row) (above.findLast(({ left }) => left <= box.left)?.children ?? roots).push(box);
    [open, above] = [row, row];
  }
  return roots.map(nodeOf);
}

function nodeOf({ lines, children }: Box): Fields {
  const [name = "", ...rest] = lines.map((line) => line.replaceAll(BORDER, "").trim()).filter(Boolean);
  const info: Record<string, string> = {};
  let [field, actual]: [string, string | undefined] = ["Expression", undefined];
  for (const line of rest) {
    const [, estimated, rows] = ROWS.exec(line) ?? [];
    const [label = "", named] = FIELD.exec(line) ?? [];
    if (rows === undefined) {
      field = named ?? field;
      // A long name is broken anywhere, and a condition between words.
      const gap = field === "Table" || field === "CTE Name" ? "" : " ";
      info[field] = `${info[field] ?? ""}${info[field] ? gap : ""}${line.slice(label.length)}`;
    } else if (estimated) info["Estimated Cardinality"] = rows;
    else actual = rows;
  }
  return {
    name: HEADINGS.test(name) ? "" : name,
    extra_info: info,
    intermediate_rows: actual,
    children: children.map(nodeOf),
  };
}
