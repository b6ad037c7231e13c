import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { type Definitions, isA } from "../../catalog/definitions.ts";
import { checkDistinctNames, splitName } from "../../catalog/names.ts";
import type { Column, Session } from "../../engines/engine.ts";
import { planProcess } from "../../processes/define.ts";
import { PROCESS, settingsOf } from "../../processes/process.ts";
import { checkReaders } from "../../processes/readers.ts";
import { columnName, objectName } from "../../schemas.ts";
import { bindQuery } from "../../sql/binder.ts";
import { compileBindings } from "../../sql/bindings.ts";
import { raw } from "../../sql/fragment.ts";
import { compile } from "../compile.ts";
import { findPipeline } from "../pipeline.ts";
import { asSource, type Origin, queryOf } from "../rows.ts";
import { loadToRun, skipWarnings, type useInput } from "../use.ts";

export const asProcessFields = {
  process: objectName.optional().describe("A process to define, whose SQL is this version's query"),
  entity: z.array(columnName).min(1).max(32).optional().describe('Its key columns, unless "from" is a process'),
  allowLeak: z.boolean().default(false).describe("Let it run at instants before the end of the fitting data"),
};
type Request = z.output<z.ZodObject<typeof asProcessFields & typeof useInput>> & { ifExists: "fail" | "replace" };

const invalid = (message: string): AlmanacError => new AlmanacError("INVALID_INPUT", message);

/** Defines a process whose SQL is one version's query over `from`, which the binder filters by time as it does any. */
export async function defineFromPipeline(
  db: Session,
  definitions: Definitions,
  request: Request,
  { from, files }: Origin,
  name: string,
): Promise<{ columns: Column[]; version: number; notBefore: string | undefined; warnings: string[] }> {
  const { dialect } = db;
  if (files.length > 0) throw invalid("A process cannot read a file. Load it with source.load, and name the source.");
  const pipeline = findPipeline(definitions, request.name, request.version);
  const { version, spec } = pipeline;
  const label = `${pipeline.domain}.${pipeline.name}`;
  const { current, name: own } = definitions.claim(PROCESS, name);
  if (current && current.spec.metadata?.prep !== label && request.ifExists === "fail") {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `The process "${name}" exists, and does not come from this pipeline. Choose another name, or set ifExists to "replace".`,
    );
  }
  const named = definitions.named(splitName(from, definitions.domain));
  const upstream = isA(PROCESS, named) ? named.spec : undefined;
  const entity = request.entity ?? (upstream ?? current?.spec)?.keys.map((key) => key.name);
  if (!entity) throw invalid(`"from" is no process, so name the key columns with "entity".`);

  // The process reads bare names in its own domain, which may not be the caller's.
  const text = queryOf(db, named && own.domain !== named.domain ? `${named.domain}.${named.name}` : from);
  const query = await bindQuery(db, definitions, text, own);
  const columns = await db.describe(query.render(compileBindings(dialect)));
  checkDistinctNames(columns, `"from"`);
  const rows = { columns, ...asSource(dialect, raw(query.parsed.text)) };
  const { select, skipped } = compile(dialect, await loadToRun(db, pipeline), rows, request.missing, request);

  const known = spec.fittedOn?.knownFrom;
  const notBefore = request.allowLeak ? undefined : known;
  const { every, start, timeZone, delay } = upstream ?? {};
  const change = await planProcess(db, definitions, {
    ...(current ? settingsOf(current) : { every, start, timeZone, delay }),
    name,
    entity,
    sql: select.render(dialect),
    notBefore,
    metadata: { ...current?.spec.metadata, prep: label, prepVersion: version, prepHash: spec.hash },
  });
  const after = definitions.with(change.definition);
  await checkReaders(db, after, [change.definition]);
  await db.transaction(() => change.save(db, after));
  const { keys, features } = change.definition.spec;
  const untimed = `The pipeline was fitted on rows without a time, so no run is refused for being earlier than they are.`;
  return {
    columns: [...keys, ...features].map((column) => ({ name: column.name, type: column.type })),
    version,
    notBefore,
    warnings: [...(known === undefined ? [untimed] : []), ...skipWarnings(skipped), ...(change.warnings ?? [])],
  };
}
