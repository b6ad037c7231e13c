import type { Tool, ToolAnnotations } from "@modelcontextprotocol/server";
import { type Access, permits } from "../kernel/access.ts";
import { AlmanacError } from "../kernel/errors.ts";
import { toolNameOf } from "../kernel/operation.ts";
import type { ObjectSchema } from "../kernel/portable-schema.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { didYouMean, quoteList } from "../kernel/text.ts";
import { CALL, coreOperations, FIND, routingTools, SHOW } from "./core-tools.ts";
import type { Served } from "./served.ts";

const EVERY_SET = "all";
/** Any reply may have these fields of the server's own, so no output schema gives them a type. */
const REPLY_FIELDS = ["notice", "cut", "job", "next", "replayed", "error"];
/** What a chat model does, where one is set, is outside the store. */
const MAY_USE_MODEL = new Set(["ask", "docs.generate"]);

/** An operation's noun, or `store` for those of one word. */
export function setOf({ name }: Pick<Served, "name">): string {
  return name.includes(".") ? name.slice(0, name.indexOf(".")) : "store";
}

/** Those that `access` allows come first, and an empty one last. */
export function examplesOf({ examples }: Served, access: Access): Served["examples"][number]["input"][] {
  const rank = ({ input, effect }: Served["examples"][number]): number =>
    (Object.keys(input).length === 0 ? 2 : 0) + (permits(access, effect) ? 0 : 1);
  return examples.toSorted((a, b) => rank(a) - rank(b)).map(({ input }) => input);
}

/** The same for `process.run`, `process_run` and `almanac process run`. */
function keyOf(name: string): string {
  return name.toLowerCase().replaceAll(/^almanac |[\s._-]/g, "");
}

/** The operations that a server offers, and which of them it lists as tools. */
export class Toolbox {
  readonly operations: readonly Served[];
  readonly #byName: ReadonlyMap<string, Served>;
  readonly #sets: ReadonlySet<string>;
  readonly #hasModel: boolean;

  /** @throws {AlmanacError} `INVALID_SETTING` for a tool set that does not exist. */
  constructor(operations: readonly Served[], { toolSets = [], modelUrl }: Pick<Settings, "toolSets" | "modelUrl">) {
    const known = [...new Set(operations.map(setOf)), EVERY_SET];
    const unknown = toolSets.find((name) => !known.includes(name));
    if (unknown !== undefined) {
      const hint = `${didYouMean(unknown, known)} The sets are ${quoteList(known, "and", known.length)}.`;
      throw new AlmanacError("INVALID_SETTING", `There is no tool set "${unknown}".${hint}`);
    }
    this.operations = operations;
    this.#byName = new Map(operations.map((operation) => [keyOf(operation.name), operation]));
    this.#sets = new Set(toolSets.includes(EVERY_SET) ? known : toolSets);
    this.#hasModel = modelUrl !== undefined;
  }

  /** By its name as an operation, a tool or a command. */
  named(name: string): Served | undefined {
    return this.#byName.get(keyOf(name));
  }

  /** Whether it is a tool at `access`. Previews of removals are not worth their room below admin. */
  lists(operation: Served, access: Access): boolean {
    const { name, effect, previews } = operation;
    const usable = permits(access, effect) || (previews && effect !== "admin");
    return usable && (name in coreOperations || this.#sets.has(setOf(operation)));
  }

  tools(access: Access): Tool[] {
    const listed = this.operations.filter((operation) => this.lists(operation, access));
    return [
      ...listed.map((operation) => this.#toolOf(operation, access)),
      { name: SHOW, ...routingTools[SHOW], annotations: annotate(true, false) },
      { name: FIND, ...routingTools[FIND], annotations: annotate(true, false) },
      { name: CALL, ...routingTools[CALL], annotations: annotate(access === "read", this.#hasModel) },
    ];
  }

  #toolOf(operation: Served, access: Access): Tool {
    const { name, summary, description, effect, previews, input, output, examples } = operation;
    const core = coreOperations[name];
    const offered = (field: string): boolean =>
      !Array.isArray(core) || this.#sets.has(setOf(operation)) || core.includes(field);
    const example = examples.find(({ input: given, effect: needs }) => {
      const fields = Object.keys(given);
      return permits(access, needs) && fields.length > 0 && fields.every(offered);
    });
    const stopsJob = name === "job.cancel";
    const readOnly = !stopsJob && (access === "read" || (effect === "read" && !previews));
    return {
      name: toolNameOf(operation),
      description: [
        `${summary}.`,
        description,
        !permits(access, effect) &&
          !stopsJob &&
          `Here it changes nothing: a call that would needs the access level ${effect}.`,
        example && `Example: ${JSON.stringify(example.input)}`,
      ]
        .filter(Boolean)
        .join(" "),
      inputSchema: withFields(input, offered),
      outputSchema: withFields(output, (field) => !REPLY_FIELDS.includes(field)),
      annotations: annotate(readOnly, this.#hasModel && MAY_USE_MODEL.has(name)),
    };
  }
}

function withFields(schema: ObjectSchema, keep: (field: string) => boolean): ObjectSchema {
  return {
    ...schema,
    properties: Object.fromEntries(Object.entries(schema.properties).filter(([name]) => keep(name))),
  };
}

/** Even a plain write can replace a table or a file when asked to. */
function annotate(readOnlyHint: boolean, openWorldHint: boolean): ToolAnnotations {
  return { readOnlyHint, ...(!readOnlyHint && { destructiveHint: true }), openWorldHint };
}
