import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { formatInstant, now } from "../../kernel/time.ts";
import { stepTime } from "../catalog/steps.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import { domainInput, knownAtText, warningsOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { Lineage } from "./graph.ts";
import { toMermaid } from "./mermaid.ts";
import { type Node, nodeKinds } from "./node.ts";
import { toOpenLineage } from "./openlineage.ts";
import { changeWarnings, dotted, findSpot, gapsOutput, gapWarnings, spellGaps, spotName } from "./spot.ts";
import { roles } from "./trace/flow.ts";
import { downstream, mergeWalks, upstream, type Walk, wholeGraph } from "./walk.ts";

const End = z.object({ name: z.string(), column: z.string().optional() });
const Shown = z.object({
  name: z.string().optional().describe("Left out for the whole store"),
  kind: z.enum(nodeKinds).optional(),
  column: z.string().optional(),
  nodes: z.array(
    z.object({
      name: z.string(),
      kind: z.enum(nodeKinds),
      version: z.number().optional(),
      direction: z.enum(["upstream", "self", "downstream"]),
      depth: z.number(),
      columns: z.array(z.string()).optional(),
    }),
  ),
  edges: z.array(z.object({ from: z.string(), to: z.string() })).describe("Which node is read by which"),
  columns: z
    .array(z.object({ from: End, to: End, role: z.enum(roles) }))
    .optional()
    .describe('Column by column. Where "to" has no column, the edge decides its rows'),
  mermaid: z.string().optional(),
  openlineage: z.array(z.record(z.string(), z.unknown())).optional(),
  unknown: gapsOutput,
  warnings: warningsOutput,
});
type Shown = z.output<typeof Shown>;

function columnEdges({ edges }: Walk): Shown["columns"] {
  return edges.flatMap(({ from, to, role }) =>
    // That a node's rows come from another's is told by the edge between the two.
    role === "rows" && to.column === undefined
      ? []
      : { from: { name: from.node.name, column: from.column }, to: { name: to.node.name, column: to.column }, role },
  );
}

function showGraph({ name, kind, column, nodes, edges, columns }: Shown): Block[] {
  const reads = (node: string): string[] => edges.filter(({ to }) => to === node).map(({ from }) => from);
  const rows = (columns ?? []).map(({ from, to, role }) => ({
    from: dotted(from.name, from.column),
    to: to.column === undefined ? `rows of ${to.name}` : dotted(to.name, to.column),
    role,
  }));
  const subject = name && (column === undefined ? `The ${kind} ${name}` : `The column ${dotted(name, column)}`);
  const listed = nodes.some((node) => node.columns) ? (["columns"] as const) : [];
  return [
    show.heading(subject ?? "The whole store"),
    show.table(
      nodes.map((node) => ({ ...node, reads: reads(node.name).join(", "), columns: node.columns?.join(", ") })),
      [...(subject ? (["direction", "depth"] as const) : []), "kind", "name", "reads", ...listed],
    ),
    ...(rows.length > 0 ? [show.table(rows, ["from", "to", "role"])] : []),
  ];
}

export const lineageShow = defineOperation({
  name: "lineage.show",
  summary: "Show where an object, a column or a feature comes from, and what is made from it",
  description:
    "Follows tables and nested views through sources and processes to datasets. The role of a column's edge tells " +
    'whether it gives a value or only filters, joins or groups. What cannot be traced is listed in "unknown". ' +
    "Without a name it gives the whole store.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({
    name: spotName.optional(),
    direction: z.enum(["upstream", "downstream", "both"]).default("both").describe("Which way to look"),
    depth: z.number().int().min(1).max(1000).optional().describe("The most steps to follow; all when left out"),
    columns: z.boolean().optional().describe("Give the edges between columns; the default when a column is named"),
    listColumns: z.boolean().default(false).describe("Give each node the names of its columns"),
    valuesOnly: z.boolean().default(false).describe("Leave out the columns that only filter, join, group or order"),
    knownAt: knownAtText.optional().describe("A time or a run's id: the lineage as it was recorded then"),
    format: z.enum(["json", "mermaid", "openlineage"]).default("json").describe("Also give it in this form"),
    namespace: z.string().min(1).max(256).default("almanac").describe("The namespace of the OpenLineage events"),
    ...domainInput,
  }),
  output: Shown,
  examples: [
    { name: "spend.spend_30d", direction: "upstream" },
    { name: "sales", direction: "downstream", format: "mermaid" },
  ],
  run: (input, { store }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      const { direction, format, namespace } = input;
      const knowledge = await knowledgeOf(db, input.knownAt);
      if (knowledge === "spine") {
        throw new AlmanacError("INVALID_INPUT", `Lineage has no spine. Give "knownAt" a time or a run's id.`);
      }
      const upTo = Number.isFinite(knowledge) ? knowledge : undefined;
      const lineage = await Lineage.open(db, definitions, { upTo });
      const start =
        input.name === undefined ? undefined : await findSpot(lineage, input.name, input.knownAt !== undefined);
      const byColumn = input.columns ?? start?.column !== undefined;
      const above = start && direction !== "downstream" ? await upstream(lineage, start, input) : undefined;
      const below = start && direction !== "upstream" ? await downstream(lineage, start, input) : undefined;
      const walk = start
        ? mergeWalks([above, below].filter((part) => part !== undefined))
        : await wholeGraph(lineage, input, byColumn);
      const listed = new Map<Node, string[]>();
      for (const node of input.listColumns ? walk.nodes.keys() : [])
        listed.set(node, [...((await lineage.columnsOf(node)) ?? [])]);

      const nodes = [...walk.nodes].map(([node, depth]) => ({
        name: node.name,
        kind: node.kind,
        version: node.definition?.version,
        direction:
          depth === 0 ? ("self" as const) : above?.nodes.has(node) ? ("upstream" as const) : ("downstream" as const),
        depth,
        columns: listed.get(node),
      }));
      const place = (node: (typeof nodes)[number]): number =>
        node.direction === "upstream" ? -node.depth : node.depth;
      const eventTime = upTo === undefined ? formatInstant(now()) : await stepTime(db, upTo);
      const nameOf = ({ definition, relation, name }: Node): string =>
        definition
          ? `${definition.domain}.${definition.name}`
          : relation
            ? `${relation.schema}.${relation.name}`
            : name;
      return {
        name: start?.node.name,
        kind: start?.node.kind,
        column: start?.column,
        nodes: nodes.toSorted((a, b) => place(a) - place(b)),
        edges: walk.links.map(({ from, to }) => ({ from: from.name, to: to.name })),
        columns: byColumn ? columnEdges(walk) : undefined,
        mermaid: format === "mermaid" ? toMermaid(walk, byColumn) : undefined,
        openlineage: format === "openlineage" ? toOpenLineage(walk, { namespace, eventTime, nameOf }) : undefined,
        unknown: spellGaps(walk.gaps),
        warnings: changeWarnings(lineage, walk.nodes.keys()),
      };
    }),
  present(shown) {
    const { mermaid, openlineage, unknown, warnings } = shown;
    const text = mermaid ?? openlineage?.map((event) => JSON.stringify(event)).join("\n");
    return [
      ...(text === undefined ? showGraph(shown) : [show.text(text)]),
      ...show.warnings([...warnings, ...gapWarnings(unknown)]),
    ];
  },
});
