import { z } from "zod";
import { quoteList } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import type { Run } from "../history/runs.ts";
import { ownShape } from "../processes/rewrites.ts";
import { tableLabel } from "../sql/resolve.ts";
import type { Replay } from "./replay.ts";

export const Cause = z.object({
  kind: z.enum(["nondeterministic_sql", "sql_changed", "untimed_input", "input_changed", "unexplained"]),
  input: z.string().optional(),
  message: z.string(),
});
export type Cause = z.infer<typeof Cause>;

export const InputName = z.object({ kind: z.string(), name: z.string() });
export type InputName = z.infer<typeof InputName>;

/** Names what a replay reads, and says why its runs may no longer come out as they did. */
export class Diagnosis {
  readonly #db: Session;
  readonly #definitions: Definitions;
  readonly #replay: Replay;

  constructor(db: Session, definitions: Definitions, replay: Replay) {
    this.#db = db;
    this.#definitions = definitions;
    this.#replay = replay;
  }

  /** The tables and sources of which a run sees every row, whatever its instant. */
  get untimed(): InputName[] {
    return this.#replay.compiled.query.reads.tables.filter(({ time }) => !time).map(({ key }) => this.#nameOf(key));
  }

  /**
   * The likely causes of drift in these runs, the surest first.
   *
   * @param repeats - Whether they gave the same rows twice in a row.
   */
  async causes(runs: readonly Run[], repeats: boolean): Promise<Cause[]> {
    const replay = this.#replay;
    const causes: Cause[] = [];
    if (!repeats) {
      causes.push({
        kind: "nondeterministic_sql",
        message:
          "The SQL gave different rows twice in a row. Look for random(), a sample, or a first row or a limit without a full order.",
      });
    }
    const redefined = replay.features.filter(({ before, after }) => ownShape(before) !== ownShape(after));
    if (redefined.length > 0) {
      const names = quoteList(redefined.map(({ before }) => before.name));
      causes.push({
        kind: "sql_changed",
        message: `A view, source or process that the SQL reads has been redefined, which changes how it computes ${names}.`,
      });
    }
    const changed = new Set(runs.flatMap((run) => replay.changedInputs(run)));
    if (causes.length + changed.size === 0) {
      for (const run of runs) for (const key of await replay.editedInputs(run)) changed.add(key);
    }
    causes.push(...[...changed].map((key) => this.#causeIn(key)));
    if (causes.length > 0) return causes;
    const message =
      "The SQL and its inputs are as they were. Either the result depends on the order of rows, the engine's version or a database function, or stored values were erased or edited.";
    return [{ kind: "unexplained", message }];
  }

  #causeIn(inputKey: string): Cause {
    const { kind, name } = this.#nameOf(inputKey);
    if (this.#replay.compiled.query.reads.tables.some(({ key, time }) => key === inputKey && !time)) {
      const message = `The ${kind} "${name}" has changed, and has no time bound, so the audit saw today's rows. The stored values may be the right ones: keep it as a source with a time column.`;
      return { kind: "untimed_input", input: name, message };
    }
    const message = `What the run read of the ${kind} "${name}" has changed since. Run the instant again to take that in.`;
    return { kind: "input_changed", input: name, message };
  }

  /** @param key - As a run records it: `table:schema.name`, or a kind and the id of a definition. */
  #nameOf(key: string): InputName {
    const [kind = "", objectId] = key.split(":");
    const definition = kind === "table" ? undefined : this.#definitions.latest(Number(objectId));
    if (definition) return { kind, name: this.#definitions.label(definition) };
    const found = this.#replay.compiled.query.reads.undeclared.find(
      ({ table }) => key === `table:${table.schema}.${table.name}`,
    );
    return { kind, name: found ? tableLabel(this.#db, found.table) : key.slice(kind.length + 1) };
  }
}
