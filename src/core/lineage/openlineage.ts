import { groupBy } from "../../kernel/collections.ts";
import { packageVersion } from "../../kernel/package-info.ts";
import type { Node } from "./node.ts";
import type { Role } from "./trace/flow.ts";
import type { Edge, Walk } from "./walk.ts";

type Json = Record<string, unknown>;

const SPEC = "https://openlineage.io/spec";
const CORE = `${SPEC}/2-0-2/OpenLineage.json#/$defs`;
const PRODUCER = `pkg:npm/almanac-store@${packageVersion}`;
const SUBTYPES: Partial<Record<Role, string>> = {
  filter: "FILTER",
  time: "FILTER",
  join: "JOIN",
  group: "GROUP_BY",
  order: "SORT",
};

const facet = (schemaUrl: string, fields: Json): Json => ({ _producer: PRODUCER, _schemaURL: schemaUrl, ...fields });

/**
 * Static lineage: a JobEvent for each node that is made from others, and a DatasetEvent for each that is not.
 *
 * @param nameOf - A node's name in the namespace.
 */
export function toOpenLineage(
  { nodes, links, edges, gaps }: Walk,
  { namespace, eventTime, nameOf }: { namespace: string; eventTime: string; nameOf: (node: Node) => string },
): Json[] {
  const dataset = (node: Node): Json => ({ namespace: node.kind === "file" ? "file" : namespace, name: nameOf(node) });
  const inputFields = (arriving: readonly Edge[] = []): Json[] =>
    [...groupBy(arriving, ({ from }) => `${from.node.key}\0${from.column}`).values()].flatMap((same) => {
      const from = same[0]?.from;
      const transformations = [...new Set(same.map(({ role }) => SUBTYPES[role]))].map((subtype) =>
        subtype === undefined ? { type: "DIRECT" } : { type: "INDIRECT", subtype },
      );
      return from?.column === undefined ? [] : { ...dataset(from.node), field: from.column, transformations };
    });
  const inputsOf = groupBy(links, ({ to }) => to);
  const edgesOf = groupBy(edges, ({ to }) => to.node);
  const gapsOf = groupBy(gaps, ({ node }) => node);

  return [...nodes.keys()].map((node) => {
    const event = { eventTime, producer: PRODUCER };
    const [inputs, unknown] = [inputsOf.get(node) ?? [], gapsOf.get(node)];
    if (inputs.length === 0 && !unknown) return { ...event, schemaURL: `${CORE}/DatasetEvent`, dataset: dataset(node) };
    const byColumn = groupBy(edgesOf.get(node) ?? [], ({ to }) => to.column);
    const fields = [...byColumn].flatMap(([column, arriving]) =>
      column === undefined ? [] : [[column, { inputFields: inputFields(arriving) }] as const],
    );
    const columnLineage = facet(
      `${SPEC}/facets/1-2-0/ColumnLineageDatasetFacet.json#/$defs/ColumnLineageDatasetFacet`,
      {
        fields: Object.fromEntries(fields),
        dataset: inputFields(byColumn.get(undefined)),
      },
    );
    const reasons = unknown && [...new Set(unknown.map(({ reason }) => reason))];
    return {
      ...event,
      schemaURL: `${CORE}/JobEvent`,
      job: {
        ...dataset(node),
        ...(reasons && { facets: { almanac_unknown: facet(`${CORE}/JobFacet`, { reasons }) } }),
      },
      inputs: inputs.map(({ from }) => dataset(from)),
      outputs: [{ ...dataset(node), facets: { columnLineage } }],
    };
  });
}
