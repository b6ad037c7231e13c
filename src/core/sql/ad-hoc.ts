import { AlmanacError, required } from "../../kernel/errors.ts";
import { type Instant, now } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { TODAY } from "../history/knowledge.ts";
import { HistoryReader } from "../history/read.ts";
import type { Process } from "../processes/process.ts";
import { bindQuery } from "./binder.ts";
import { bindingsAt } from "./bindings.ts";
import { instant, type Sql } from "./fragment.ts";

/** Makes a user's ad hoc query fit to run. Without `at`, sources are whole and processes are read as of now. */
export async function prepareQuery(db: Session, definitions: Definitions, text: string, at?: Instant): Promise<Sql> {
  const { reads, render } = await bindQuery(db, definitions, text);
  if (reads.usesAt && at === undefined) {
    throw new AlmanacError(
      "INVALID_SQL",
      `The SQL uses $at, but no instant was given. Give "at", or write a time out.`,
    );
  }
  const readers = await HistoryReader.open(db, definitions, reads.processes, TODAY);
  const moment = at ?? now();
  const valuesOf = (process: Process): Sql => required(readers.get(process.id), "a reader").valuesAt(instant(moment));
  const bindings = bindingsAt({ at: moment }, valuesOf);
  return render(at === undefined ? { ...bindings, visible: () => undefined } : bindings);
}
