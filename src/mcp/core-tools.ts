import type { Tool } from "@modelcontextprotocol/server";
import { type ObjectKind, objectKinds } from "../kernel/entry-kinds.ts";

export const operationOf = (kind: ObjectKind, verb: "show" | "list"): string =>
  `${kind === "pipeline" ? "prep" : kind}.${verb}`;

/**
 * The operations that are always tools, each with the fields that most calls need, or `true` for all.
 * A field that is not listed still works, and `operation_find` shows it.
 */
export const coreOperations: Readonly<Record<string, readonly string[] | true>> = {
  search: true,
  ask: ["question", "thread", "earlier", "approve", "domain"],
  "lineage.show": ["name", "direction", "depth"],
  "feature.get": true,
  "sql.query": ["sql", "at", "limit"],
  "source.load": ["name", "files", "time", "ifExists", "description"],
  "process.define": ["name", "entity", "sql", "lookback", "defaults", "every", "description", "descriptions"],
  "process.run": ["names", "at", "dryRun"],
  "process.backfill": ["names", "from", "to", "every"],
  "dataset.join": ["spine", "time", "features", "prep", "keys", "out", "into", "limit"],
  "job.wait": true,
  "job.cancel": true,
};

export const SHOW = "show";
export const FIND = "operation_find";
export const CALL = "operation_call";

/** The tools that stand for several operations. */
export const routingTools = {
  [SHOW]: {
    description:
      "Show one thing in full: its meaning, SQL, columns or features, what it reads, what uses it, and its runs. " +
      "For a column, show its source.",
    inputSchema: {
      type: "object",
      properties: {
        kind: { type: "string", enum: [...objectKinds] },
        name: { type: "string", description: "As search gives it" },
      },
      required: ["kind", "name"],
    },
    outputSchema: { type: "object", properties: { name: { type: "string" }, description: { type: "string" } } },
  },
  [FIND]: {
    description:
      "Find an operation for a task that no other tool does: list things, explain or profile values, make labels, " +
      "snapshots, calendars and segments, refresh, audit, undo, optimize, document, remove, and more. " +
      `Gives its whole input schema and examples, for ${CALL}. A tool's name gives that tool's further fields.`,
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", description: "The task in a few words, or a name. Leave it out to list every name" },
      },
    },
    outputSchema: { type: "object", properties: { operations: { type: "array", items: { type: "object" } } } },
  },
  [CALL]: {
    description: `Call an operation that ${FIND} gave or a message named. The access level holds here too.`,
    inputSchema: {
      type: "object",
      properties: {
        operation: { type: "string", description: "Such as feature.list" },
        input: { type: "object", description: "Its fields" },
      },
      required: ["operation"],
    },
    outputSchema: { type: "object", properties: {} },
  },
} satisfies Record<string, Pick<Tool, "description" | "inputSchema" | "outputSchema">>;
