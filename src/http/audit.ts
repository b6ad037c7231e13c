import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { AlmanacError, toAlmanacError } from "../kernel/errors.ts";
import type { Logger } from "../kernel/log.ts";
import type { Write } from "../kernel/operation.ts";
import { safeJson } from "../kernel/safe-text.ts";

/** The inputs that say what is written, where and how far. Any other can hold rows, keys, SQL or prose. */
const NAMING_FIELDS = [
  "domain",
  "name",
  "names",
  "target",
  "process",
  "entity",
  "id",
  "as",
  "files",
  "dir",
  "into",
  "out",
  "at",
  "from",
  "to",
  "until",
  "ifExists",
  "purge",
  "cascade",
];
const LONGEST_VALUE = 200;
const LONGEST_LIST = 50;

export interface Actor {
  readonly surface: "api" | "mcp" | "agent";
  readonly user: string | undefined;
  readonly address?: string | undefined;
}

function shortened(value: unknown): unknown {
  if (Array.isArray(value)) return value.slice(0, LONGEST_LIST).map(shortened);
  if (typeof value === "string") return value.slice(0, LONGEST_VALUE);
  return typeof value === "object" ? undefined : value;
}

/** Messages quote keys and values, so only the code is kept. */
function outcomeOf({ kind, code }: AlmanacError): object {
  return { outcome: kind === "denied" ? "refused" : kind === "cancelled" ? kind : "failed", code };
}

/** One line of JSON for each event. The file is opened for each line, so it can be rotated by renaming it. */
export class AuditLog {
  readonly #path: string;
  readonly #log: Logger;

  constructor(path: string, log: Logger) {
    this.#path = path;
    this.#log = log;
  }

  /** @throws {AlmanacError} `IO_ERROR` unless the log can be appended to. */
  check(): void {
    this.#append("");
  }

  /** Logs the write before it starts, and does not start it otherwise: a crash then leaves a trace too. */
  async record(actor: Actor, { operation, effect, input }: Write, perform: () => Promise<unknown>): Promise<unknown> {
    const target = Object.fromEntries(NAMING_FIELDS.map((field) => [field, shortened(input[field])]));
    const entry = { call: randomUUID(), ...actor, operation, effect, target };
    this.#append(this.#line({ ...entry, outcome: "requested" }));
    const began = Date.now();
    try {
      const result = await perform();
      this.#note({ ...entry, outcome: "succeeded", milliseconds: Date.now() - began });
      return result;
    } catch (error) {
      this.#note({ ...entry, ...outcomeOf(toAlmanacError(error)), milliseconds: Date.now() - began });
      throw error;
    }
  }

  /** For a write that was turned away before it could start. */
  refusal(actor: Actor, operation: string | undefined, { code }: AlmanacError): void {
    this.#note({ call: randomUUID(), ...actor, operation, outcome: "refused", code });
  }

  #line(entry: object): string {
    return `${safeJson({ at: new Date().toISOString(), ...entry }, 0)}\n`;
  }

  /** What has happened stands even if the log cannot take it. */
  #note(entry: object): void {
    const line = this.#line(entry);
    try {
      this.#append(line);
    } catch {
      this.#log("error", `the audit log cannot be written: ${line.trimEnd()}`);
    }
  }

  #append(text: string): void {
    try {
      appendFileSync(this.#path, text, { mode: 0o600 });
    } catch (error) {
      throw new AlmanacError(
        "IO_ERROR",
        `The audit log cannot be written, so nothing is changed: ${(error as Error).message}. Name another file with --audit-log.`,
      );
    }
  }
}
