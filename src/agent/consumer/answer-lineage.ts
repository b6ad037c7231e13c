import { processShow } from "../../core/browse/processes.ts";
import { lineageImpact } from "../../core/lineage/impact.ts";
import { lineageShow } from "../../core/lineage/show.ts";
import { dotted } from "../../core/lineage/spot.ts";
import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import type { OutputOf } from "../../kernel/operation.ts";
import { quoteList, spellList } from "../../kernel/text.ts";
import { aboutSubject } from "./answer-subject.ts";
import type { Catalog } from "./catalog.ts";
import { type Describer, describe } from "./describe.ts";
import { asData, Citation, type Draft, inCatalog, MOST_OFFERED } from "./reply.ts";

type Graph = OutputOf<typeof lineageShow>;
type End = NonNullable<Graph["columns"]>[number]["from"];
type Node = Pick<Graph["nodes"][number], "kind" | "name">;

const keyOf = ({ name, column }: End): string => dotted(name, column);

/** Tables, views and files are real but have no entry in the catalog, so they are quoted and not cited. */
function spellNode(draft: Draft, node: Node): string {
  const { data } = Citation.safeParse(node);
  return data ? draft.citeWithKind(data) : `the ${node.kind} "${asData(node.name)}"`;
}

/** The features and source columns among the ends of edges. Keys and the columns of views are neither. */
async function partsAmong(ends: readonly End[], { nodes }: Graph, catalog: Catalog): Promise<Citation[]> {
  const parts: Citation[] = [];
  for (const end of uniqueBy(ends, keyOf).filter(({ column }) => column !== undefined)) {
    const kind = nodes.find(({ name }) => name === end.name)?.kind;
    if (kind === "source") parts.push({ kind: "column", name: keyOf(end) });
    if (kind !== "process") continue;
    const { features } = await catalog(processShow, { name: end.name });
    if (features.some(({ name }) => name === end.column)) parts.push({ kind: "feature", name: keyOf(end) });
  }
  return parts;
}

/** What the subject's value is made from, nearest first, apart from what only decides its rows. */
function valueEnds({ name, column, columns = [] }: Graph): End[] {
  const into = groupBy(
    columns.filter(({ role }) => role === "value"),
    ({ to }) => keyOf(to),
  );
  const own = columns.map(({ to }) => to).filter((to) => to.name === name && to.column === (column ?? to.column));
  const found = new Map(own.map((end) => [keyOf(end), end]));
  for (const key of found.keys()) for (const { from } of into.get(key) ?? []) found.set(keyOf(from), from);
  return [...found.values()].filter((end) => end.name !== name);
}

function sayGaps(draft: Draft, { unknown }: Pick<Graph, "unknown">): void {
  draft.bullets("This is incomplete:", unknown, (gap) => asData(`"${keyOf(gap)}": ${gap.reason}`, 300));
}

const traceBack: Describer = async (subject, draft, catalog) => {
  if (subject.kind === "entity") return describe(subject, draft, catalog);
  const graph = await catalog(lineageShow, { name: subject.name, direction: "upstream", columns: true });
  const isPart = graph.column !== undefined;
  const own = graph.nodes.find(({ direction }) => direction === "self");
  const values = await partsAmong(valueEnds(graph), graph, catalog);
  // Of a whole, the graph also holds upstream columns that it does not use.
  const used = isPart
    ? await partsAmong(
        (graph.columns ?? []).map(({ from }) => from),
        graph,
        catalog,
      )
    : [];
  const deciding = used.filter((part) => part.kind === "column" && !values.some(({ name }) => name === part.name));
  const nodes = graph.nodes.toReversed();
  const inputsOf = (node: Node): Node[] =>
    nodes.filter(({ name }) => graph.edges.some(({ from, to }) => from === name && to === node.name));
  const steps = nodes.filter((node) => inputsOf(node).length > 0);
  const roots = nodes.filter(
    (node) => node.direction === "upstream" && (node.kind === "source" || inputsOf(node).length === 0),
  );
  const spellAll = (some: readonly Node[]): string =>
    spellList(some.slice(0, MOST_OFFERED).map((node) => spellNode(draft, node)));
  const [features, columns] = ["feature", "column"].map((kind) => values.filter((part) => part.kind === kind)) as [
    Citation[],
    Citation[],
  ];

  draft.say(
    roots.length > 0
      ? `${draft.cite(subject)} comes from ${spellAll(roots)}.`
      : `${draft.cite(subject)} is where the data starts: nothing else in the store feeds it.`,
    isPart && subject.kind === "column" && own && `It is a column of ${spellNode(draft, own)}.`,
    features.length > 0 && `It is made from ${draft.list(features)}.`,
    columns.length > 0 && `Its values go back to ${draft.list(columns)}.`,
    deciding.length > 0 && `Which rows count is decided by ${draft.list(deciding)}.`,
  );
  draft.bullets("Step by step:", steps, (node) => `${spellNode(draft, node)} reads ${spellAll(inputsOf(node))}`);
  return sayGaps(draft, graph);
};

const EFFECTS = {
  breaks: "would break",
  stalls: "would get no new values",
  changes: "would change",
  kept: "would keep its rows",
} as const;

const traceForward: Describer = async (subject, draft, catalog) => {
  if (subject.kind === "entity") return describe(subject, draft, catalog);
  const graph = await catalog(lineageShow, { name: subject.name, direction: "downstream" });
  const impact = await catalog(lineageImpact, { name: subject.name });
  const features = await partsAmong(
    (graph.columns ?? []).map(({ to }) => to),
    graph,
    catalog,
  );
  const readers = graph.nodes.filter(({ direction }) => direction === "downstream");
  const views = readers.filter(({ kind }) => kind === "view").map(({ name }) => name);
  draft.say(
    inCatalog(readers).length > 0
      ? `${draft.cite(subject)} is used by ${draft.list(inCatalog(readers), { kinds: true })}.`
      : `${draft.cite(subject)} is used by no process or dataset.`,
    features.length > 0 && `It goes into ${draft.list(features)}.`,
    views.length > 0 && `It passes through ${asData(quoteList(views), 300)} in the database.`,
  );
  draft.bullets("Without it:", impact.affected, (node) => `${spellNode(draft, node)} ${EFFECTS[node.effect]}`);
  draft.say("Programs that only read values from the store are not recorded.");
  return sayGaps(draft, impact);
};

export const answerLineage = aboutSubject(traceBack);
export const answerUsage = aboutSubject(traceForward);
