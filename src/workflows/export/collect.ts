import { type Entry, entriesOf } from "../../core/browse/entries.ts";
import type { CatalogView } from "../../core/browse/view.ts";
import { CALENDAR } from "../../core/calendars/calendar.ts";
import { type Definition, isA } from "../../core/catalog/definitions.ts";
import { DATASET } from "../../core/datasets/dataset.ts";
import { planKey } from "../../core/docs/descriptions.ts";
import { strandsOf } from "../../core/prep/catalog/strands.ts";
import { outputInWords, pipelineInWords } from "../../core/prep/catalog/words.ts";
import { loadFitted, PIPELINE } from "../../core/prep/pipeline.ts";
import { entityOf, PROCESS, settingsOf } from "../../core/processes/process.ts";
import { SEGMENTS } from "../../core/segments/segments.ts";
import { SOURCE } from "../../core/sources/source.ts";
import { tableLabel } from "../../core/sql/resolve.ts";
import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { required } from "../../kernel/errors.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { columnReads } from "./column-reads.ts";
import { type Item, keyOf, type Link, SECTIONS } from "./item.ts";

type Details = Partial<
  Pick<Item, "definition" | "plan" | "settings" | "sql" | "reads" | "untraced" | "entity" | "outputs">
>;

/** Every named thing in the view's domains, by kind and then by name. */
export async function collectItems(view: CatalogView, { signal }: CallContext): Promise<Item[]> {
  const kinds = Object.keys(SECTIONS);
  const entries = view
    .listed(entriesOf(view.definitions))
    .toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
  const items: Omit<Item, "usedBy">[] = [];
  for (const entry of entries) {
    signal.throwIfAborted();
    const { kind, name, domain, type, definition } = entry;
    const isPart = kind === "feature" || kind === "column";
    const { settings = {}, reads = [], ...details } = definition ? await detailsOf(view, entry, definition) : {};
    items.push({
      kind,
      name,
      domain,
      parent: definition && isPart ? view.relatives([definition])[0] : undefined,
      type,
      version: isPart ? undefined : definition?.version,
      ...view.described(entry.docKey),
      ...details,
      settings: Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)),
      reads,
    });
  }
  const edges = items.flatMap(({ kind, name, reads }) => reads.map((read) => ({ read, reader: { kind, name } })));
  const readers = groupBy(edges, ({ read }) => keyOf(read));
  return items.map((item) => ({ ...item, usedBy: readers.get(keyOf(item))?.map(({ reader }) => reader) ?? [] }));
}

async function detailsOf(view: CatalogView, { kind, ownName }: Entry, definition: Definition): Promise<Details> {
  const { db, definitions } = view;
  const reader = await view.reader();
  const lineage = await reader.lineage();
  const ownReads = async (): Promise<Details> =>
    columnReads(lineage, { node: await lineage.nodeOf(definition), column: ownName });
  if (kind === "column") return ownReads();
  const reads = view.inputs(definition);
  if (isA(PROCESS, definition)) {
    const { features, setup = [], sql, undeclared } = definition.spec;
    const entity = definitions.label({ domain: definition.domain, name: entityOf(definition) });
    if (kind === "feature") {
      const feature = required(
        features.find(({ name }) => name === ownName),
        `the feature ${ownName}`,
      );
      return {
        entity,
        definition: await reader.feature(definition, feature),
        settings: { default: feature.default },
        ...(await ownReads()),
      };
    }
    const plan = view.described(planKey(definition));
    return {
      entity,
      definition: await reader.process(definition),
      plan: plan.provenance && plan,
      settings: { ...settingsOf(definition), setup: undefined },
      sql: [...setup, sql].join(";\n\n"),
      reads: [...reads, ...undeclared.map((name) => ({ kind: "table", name }))],
    };
  }
  if (isA(SOURCE, definition)) {
    const { origin, table, time, sql } = definition.spec;
    const settings = {
      origin,
      table: table && tableLabel(db, table),
      time: time?.column,
      inclusive: time?.inclusive || undefined,
    };
    return { definition: await reader.source(definition), settings, sql, reads };
  }
  if (isA(DATASET, definition)) {
    const { type, table, features } = definition.spec;
    const held = features.flatMap(({ processId, featureId }): Link[] => {
      const process = definitions.byId(PROCESS, processId);
      const feature = process.spec.features.find(({ id }) => id === featureId);
      return feature ? [{ kind: "feature", name: `${definitions.label(process)}.${feature.name}` }] : [];
    });
    const settings = { form: type, table: tableLabel(db, table) };
    return { definition: reader.dataset(definition), settings, reads: [...reads, ...uniqueBy(held, keyOf)] };
  }
  if (isA(PIPELINE, definition)) {
    const fitted = await loadFitted(db, definition);
    const { inputs } = await lineage.trace(await lineage.nodeOf(definition));
    return {
      definition: { text: pipelineInWords(fitted) },
      outputs: strandsOf(fitted).outputs.map((output) => ({ name: output.name, text: outputInWords(output) })),
      settings: { hash: definition.spec.hash, "fitted by": definition.spec.author },
      reads: inputs.map(({ name, definition: input }) => ({ kind: input?.kind ?? "table", name })),
    };
  }
  if (isA(CALENDAR, definition)) {
    const { count, cursor, timeZone, isDefault } = definition.spec;
    return { settings: { instants: count, cursor, timeZone, default: isDefault || undefined }, reads };
  }
  if (!isA(SEGMENTS, definition)) return { reads };
  const { count, cursor, columns } = definition.spec;
  return { settings: { segments: count, cursor, columns: columns.map(({ name }) => name) }, reads };
}
