import { STORE } from "./names.ts";

/** How an operation reads attached stores. One that has no rule is refused any name in them. */
export interface Rule {
  /** Where its result holds catalog names, which come back with their store before them. */
  readonly names: readonly string[];
  /**
   * What it does when its input names no store. Without this, it reads our own alone.
   * - `list`: joins every store's `items`, ours first.
   * - `show`: looks in the others for a name that ours lacks.
   * - `lineage`, `impact`: as `show`, then follows the tables and files that stores share.
   * - `search`: ranks every store's entries together.
   * - `agent`: nothing itself, but the calls that it makes span.
   */
  readonly span?: "list" | "show" | "lineage" | "impact" | "search" | "agent";
  readonly items?: string;
}

const list = (items: string, ...more: string[]): Rule => ({
  span: "list",
  items,
  names: [STORE, "name", "domain", ...more].map((field) => `${items}.${field}`),
});
const shown = (...more: string[]): Rule => ({ span: "show", names: [STORE, "name", "domain", ...more] });
const named = (...names: string[]): Rule => ({ names });

export const rules: ReadonlyMap<string, Rule> = new Map(
  Object.entries<Rule>({
    "source.list": list("sources"),
    "process.list": list("processes"),
    "feature.list": list("features", "process"),
    "dataset.list": list("datasets"),
    "calendar.list": list("calendars"),
    "segments.list": list("segments"),
    "entity.list": list("entities", "processes"),
    "domain.list": list("domains"),
    "ingestion.list": list("ingestions", "targets"),
    "prep.list": list("pipelines"),

    "source.show": shown("usedBy.name"),
    "process.show": shown("inputs.name", "usedBy.name"),
    "feature.show": shown("process", "inputs.name", "datasets"),
    "dataset.show": shown("columns.feature"),
    "calendar.show": shown("readers.name"),
    "segments.show": shown("readers.name"),
    "entity.show": shown("processes", "features"),
    "domain.show": shown("sources", "processes", "entities", "datasets", "calendars", "segments", "pipelines"),
    "ingestion.show": shown("tables.target", "tables.source"),
    "prep.show": shown("usedBy.name"),

    "lineage.show": {
      span: "lineage",
      names: ["name", "nodes.name", "edges.from", "edges.to", "columns.from.name", "columns.to.name", "unknown.name"],
    },
    "lineage.impact": { span: "impact", names: ["name", "affected.name", "unaffected", "unknown.name"] },
    search: { span: "search", names: [] },
    "index.update": { span: "search", names: [] },
    ask: { span: "agent", names: [] },

    // Values and histories never come from a store that the caller did not name.
    "feature.get": named(),
    "feature.explain": named("feature", "inputs.name"),
    "feature.history": named("feature"),
    "feature.examples": named(),
    "feature.profile": named("features.name"),
    "source.profile": named(),
    "process.plan": named("plan.process", "plan.reads", "waiting.process"),
    "process.calendar": named("process", "waiting.process"),
    "process.confirmed": named(),
    "process.audit": named("process"),
    "prep.export": named("name"),
    "prep.diagram": named("name"),
    "run.list": named("runs.process"),
    log: named("changes.name"),
    "sql.query": named(),
    "sql.explain": named(),
    "sql.lineage": named(),
  }),
);
