import { groupBy } from "../../kernel/collections.ts";
import type { Node } from "./node.ts";
import type { Spot, Walk } from "./walk.ts";

/** Names stand only inside quotes, and all that Mermaid, Markdown or HTML could act on becomes an entity. */
function label(text: string): string {
  const escaped = text.replaceAll(/[^\p{L}\p{N} _.-]|(?<![\p{L}\p{N}])_/gu, (character) =>
    /\p{C}/u.test(character) ? " " : `#${character.codePointAt(0)};`,
  );
  return `"${escaped}"`;
}

/** A flowchart of the nodes or, with `columns`, of their columns. Dotted arrows only decide rows. */
export function toMermaid({ nodes, links, edges, gaps }: Walk, columns: boolean): string {
  const ids = new Map<string, string>();
  const idOf = ({ node, column }: Spot): string => {
    const key = JSON.stringify([node.key, column]);
    if (!ids.has(key)) ids.set(key, `n${ids.size}`);
    return ids.get(key) ?? "";
  };
  const drawn = columns ? edges.filter(({ role }) => role !== "rows") : [];
  const spots = groupBy(
    drawn.flatMap(({ from, to }) => [from, to]),
    ({ node }) => node,
  );
  const box = (node: Node): string[] => {
    const head = `${idOf({ node })}[${label(`${node.kind} ${node.name}`)}]`;
    const inside = [...new Set(spots.get(node)?.flatMap(({ column }) => column ?? []))];
    if (inside.length === 0) return [head];
    return [`subgraph ${head}`, ...inside.map((column) => `  ${idOf({ node, column })}[${label(column)}]`), "end"];
  };
  const joined = new Set(drawn.map(({ from, to }) => `${from.node.key}\0${to.node.key}`));
  const unsure = [...new Set(gaps.map(({ node }) => node))].filter((node) => nodes.has(node));
  const lines = [
    ...[...nodes.keys()].flatMap(box),
    ...links
      .filter(({ from, to }) => !joined.has(`${from.key}\0${to.key}`))
      .map(({ from, to }) => `${idOf({ node: from })} --> ${idOf({ node: to })}`),
    ...drawn.map(({ from, to, role }) => `${idOf(from)} ${role === "value" ? "-->" : `-.->|${role}|`} ${idOf(to)}`),
    ...unsure.map((node, index) => `u${index}(["unknown"]) -.-> ${idOf({ node })}`),
  ];
  return ["flowchart LR", ...lines.map((line) => `  ${line}`)].join("\n");
}
