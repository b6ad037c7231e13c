import { AlmanacError } from "../../../kernel/errors.ts";
import { quoteList } from "../../../kernel/text.ts";
import type { Definitions } from "../../catalog/definitions.ts";
import type { Session } from "../../engines/engine.ts";
import { fieldsOf } from "../../processes/compile.ts";
import { compileDefinition } from "../../processes/define.ts";
import { recompile } from "../../processes/lanes.ts";
import type { Process } from "../../processes/process.ts";
import { standingFor } from "../../processes/rewrites.ts";
import type { Reads } from "../../sql/binder.ts";
import { withSql } from "../../sql/variants.ts";

/**
 * The process with other SQL that stands for the same definitions. That it gives the same rows is not checked here.
 *
 * @throws {AlmanacError} Whatever `process.define` would, and `INVALID_DEFINITION` if it reads something new.
 */
export async function draftRewrite(
  db: Session,
  definitions: Definitions,
  current: Process,
  text: string,
): Promise<Pick<Process, "spec" | "needs">> {
  const before = await recompile(db, definitions, current);
  const fields = { ...fieldsOf(current), view: undefined, ...withSql(db.dialect, current.spec, text) };
  const { process, reads } = await compileDefinition(db, definitions, fields);

  const known = inputsOf(definitions, before.query.reads);
  const added = [...inputsOf(definitions, reads)].flatMap(([key, label]) => (known.has(key) ? [] : label));
  if (added.length > 0) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      `The SQL reads ${quoteList(added)}, which the process does not, so it could agree today and differ later. Make that change with: almanac process define`,
    );
  }
  if (process.spec.segments !== current.spec.segments) {
    throw new AlmanacError("INVALID_DEFINITION", "The SQL no longer reads the segments that the process is run in.");
  }
  const features = process.spec.features.map((feature) => {
    const meant = before.process.spec.features.find(({ slot }) => slot === feature.slot);
    return meant ? standingFor(meant.shape, feature) : feature;
  });
  return { spec: { ...process.spec, features }, needs: process.needs };
}

/** The labels of all that a query reads, by what tells them apart. */
function inputsOf(definitions: Definitions, { tables, processes, calendars }: Reads): Map<string | number, string> {
  return new Map<string | number, string>([
    ...tables.map(({ key, source }) => [key, source ? definitions.label(source) : key.replace(/^table:/, "")] as const),
    ...[...processes, ...calendars].map((input) => [input.id, definitions.label(input)] as const),
  ]);
}
