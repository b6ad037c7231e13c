import { randomBytes } from "node:crypto";
import { listJobs } from "../../kernel/jobs.ts";
import type { WorkingState } from "../../kernel/working-state.ts";
import type { Session, Value } from "../engines/engine.ts";
import { RUNS } from "../history/runs.ts";
import type { Process } from "../processes/process.ts";
import { allOf, anyOf, type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import { spell } from "./erased-key.ts";

/** Messages cut a long value at 60 characters, quotes and escapes included. */
const QUOTED_LENGTH = 50;
const WITHHELD = "The message was deleted, because it quoted a key that has been erased.";

const literally = (text: string): string => text.replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`);

/** Finds a key where it is only quoted: in the run log and in job records. */
export class Traces {
  readonly #spellings: ReadonlyMap<string, ReadonlySet<string>>;
  readonly #processes: readonly Process[];
  /** For each column, its value as a word of its own; and the same just after the column's name. */
  readonly #alone: RegExp[] = [];
  readonly #named: RegExp[] = [];

  constructor(spellings: ReadonlyMap<string, ReadonlySet<string>>, processes: readonly Process[]) {
    this.#spellings = spellings;
    this.#processes = processes;
    for (const [column, texts] of spellings) {
      const forms = [...texts]
        .flatMap((text) => (text === "" ? [] : [text, JSON.stringify(text).slice(1, -1)]))
        .map((text) => literally(text.slice(0, QUOTED_LENGTH)) + (text.length > QUOTED_LENGTH ? "" : "(?![\\w-])"));
      const value = `(?:${forms.join("|") || "(?!)"})`;
      this.#alone.push(new RegExp(String.raw`(?<![\w-])${value}`));
      this.#named.push(new RegExp(String.raw`${literally(column)}["\s]*[=:]["\s]*${value}`, "i"));
    }
  }

  /** Whether a segment is the key's own: one that has each of its columns, with its value. */
  isSegment(segmentKey: string): boolean {
    const values = JSON.parse(segmentKey || "{}") as Record<string, Value>;
    return [...this.#spellings].every(
      ([column, texts]) => Object.hasOwn(values, column) && texts.has(spell(values[column] ?? null)),
    );
  }

  /** Whether a row's raw text holds the key. CSV doubles the quotes in a value. */
  isInRow(raw: string): boolean {
    return this.#quotedIn(raw) || this.#quotedIn(raw.replaceAll('""', '"'));
  }

  /** A cheap test in SQL, which passes every text that `isInRow` would. */
  mayBeIn(text: Sql): Sql {
    const hasStart = (value: string): Sql =>
      sql`position(${/\w{1,20}/.exec(value.slice(0, QUOTED_LENGTH))?.[0] ?? ""} in ${text}) > 0`;
    return allOf([...this.#spellings.values()].map((texts) => anyOf([...texts].map(hasStart))));
  }

  #quotedIn(message: string): boolean {
    return this.#alone.every((pattern) => pattern.test(message));
  }

  /** The number of runs that quote it, and the statements after which none does. */
  async inRunLog(db: Session): Promise<{ count: number; statements: Sql[] }> {
    const ours = sql`process_id in (${this.#processes.map(({ id }) => id)})`;
    const runs = await selectRows<{ id: number; segment: string; error: string | null }>(
      db,
      sql`select run_id as id, segment, error_message as "error" from ${RUNS}
        where ${ours} and (segment <> '' or error_message is not null)`,
    );
    const failed = runs.filter(({ error }) => error !== null && this.#quotedIn(error));
    const segmented = runs.filter(({ segment }) => this.isSegment(segment));
    const statements = [...new Set(segmented.map(({ segment }) => segment))].map(
      (segment) => sql`update ${RUNS} set segment = ${this.#standIn(segment)} where ${ours} and segment = ${segment}`,
    );
    if (failed.length > 0) {
      statements.push(
        sql`update ${RUNS} set error_message = ${WITHHELD} where run_id in (${failed.map(({ id }) => id)})`,
      );
    }
    return { count: new Set([...failed, ...segmented]).size, statements };
  }

  /** Random, so that it stays a segment apart from all others, and says nothing of the key. */
  #standIn(segmentKey: string): string {
    const mark = `erased ${randomBytes(6).toString("hex")}`;
    const values = Object.entries(JSON.parse(segmentKey) as Record<string, Value>);
    return JSON.stringify(
      Object.fromEntries(values.map(([name, value]) => [name, this.#spellings.has(name) ? mark : value])),
    );
  }

  /** The ids of the ended jobs that quote it. A running one would only write its record again. */
  async inJobs(state: WorkingState): Promise<string[]> {
    const jobs = (await listJobs(state)).filter(({ status, input, log, error }) => {
      const lines = [JSON.stringify(input), ...log.map(({ message }) => message)];
      const failure = error?.message ?? "";
      const ofOurs = this.#processes.some(({ name }) => failure.includes(`${name}"`));
      const named = lines.some((line) => this.#named.every((pattern) => pattern.test(line)));
      return status !== "running" && (named || (ofOurs && this.#quotedIn(failure)));
    });
    return jobs.map(({ id }) => id);
  }
}
