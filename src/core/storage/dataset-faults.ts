import { hasCode } from "../../kernel/errors.ts";
import { quoteList, sameName, shellWord } from "../../kernel/text.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { DATASET, type Dataset, isView, showsFeatures } from "../datasets/dataset.ts";
import { viewSelect } from "../datasets/views.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Relation, Session } from "../engines/engine.ts";
import { historyTables } from "../history/values-table.ts";
import { PROCESS } from "../processes/process.ts";
import { raw, sql, table } from "../sql/fragment.ts";
import { sameTable, tableLabel } from "../sql/resolve.ts";
import { type Finding, finding, type Problem } from "./findings.ts";

/** How a dataset's view or table differs from what the catalog says of it. */
export interface DatasetFault {
  readonly finding: Finding;
  /** What has its name in the database now. */
  readonly occupant: Relation | undefined;
  /** False for a view that cannot be made again as things stand. */
  readonly repairable: boolean;
}

interface Difference {
  readonly problem: Problem;
  readonly message: string;
  /** Given where `dataset.check` cannot repair it. */
  readonly remedy?: string;
}

/** It changes nothing, and must not be called inside a transaction. */
export async function faultOf(
  db: Session,
  definitions: Definitions,
  dataset: Dataset,
): Promise<DatasetFault | undefined> {
  const occupant = await db.relation(dataset.spec.table);
  const difference = await (isView(dataset)
    ? viewDifference(db, definitions, dataset, occupant)
    : tableDifference(db, dataset, occupant));
  if (!difference) return undefined;
  const name = shellWord(definitions.label(dataset));
  // Rebuilding takes less access, but would not keep what stands in the view's place.
  const command =
    showsFeatures(dataset) && !occupant ? `almanac dataset rebuild ${name}` : `almanac dataset check ${name} --confirm`;
  const repair = isView(dataset) ? "Make its view again" : "Take it out of the catalog, so that it can be built anew,";
  const remedy = difference.remedy ?? `${repair} with: ${command}`;
  return {
    finding: finding(definitions, dataset, { ...difference, remedy }),
    occupant,
    repairable: difference.remedy === undefined,
  };
}

async function viewDifference(
  db: Session,
  definitions: Definitions,
  dataset: Dataset,
  found: Relation | undefined,
): Promise<Difference | undefined> {
  const label = tableLabel(db, dataset.spec.table);
  let wanted: string;
  try {
    wanted = await db.viewDefinition(await viewSelect(db, definitions, dataset));
  } catch (error) {
    if (!hasCode(error, "INVALID_SQL", "UNKNOWN_COLUMN", "NOT_FOUND")) throw error;
    return {
      problem: "missing",
      message: `The view "${label}" needs a table or column that is gone. ${error.message}`,
      remedy: `Bring that back and check again, or give the view up with: almanac dataset remove ${shellWord(definitions.label(dataset))}`,
    };
  }
  if (!found) return { problem: "missing", message: `The view "${label}" is gone.` };
  if (found.definition === undefined)
    return { problem: "replaced", message: `A table has taken the place of the view "${label}".` };
  // A view that was restored from a dump has been put in the engine's words twice.
  if (found.definition === wanted || found.definition === (await db.viewDefinition(raw(wanted)))) return undefined;
  return { problem: "altered", message: `The view "${label}" has other SQL than the catalog defines.` };
}

async function tableDifference(
  db: Session,
  { spec }: Dataset,
  found: Relation | undefined,
): Promise<Difference | undefined> {
  const label = tableLabel(db, spec.table);
  if (!found) return { problem: "missing", message: `The table "${label}" is gone.` };
  if (found.definition !== undefined)
    return { problem: "replaced", message: `A view has taken the place of the table "${label}".` };
  const stored = (await db.describe(sql`select * from ${table(found)}`)).map(({ name }) => name);
  const lost = (spec.columns ?? spec.features.map(({ column }) => column)).filter((name) => !stored.includes(name));
  // Columns that another tool added take nothing from what the catalog says of it.
  return lost.length === 0
    ? undefined
    : { problem: "altered", message: `The table "${label}" has lost ${quoteList(lost)}.` };
}

export interface UnlistedView {
  readonly name: TableName;
  readonly finding: Finding;
}

/**
 * Views that read stored values and are no datasets. Nothing rewrites them when a process changes.
 *
 * @param only - The one domain in whose schema to look.
 */
export async function unlistedViews(
  db: Session,
  definitions: Definitions,
  only: string | undefined,
): Promise<UnlistedView[]> {
  const values = definitions
    .everDefined(PROCESS)
    .flatMap((process) => historyTables(db.dialect, definitions.versions(process)));
  const listed = definitions.all(DATASET).filter(isView);
  return (await db.viewsOver(values))
    .filter((view) => only === undefined || sameName(view.schema, db.dialect.schemaOf(only)))
    .filter((view) => !listed.some(({ spec }) => sameTable(spec.table, view)))
    .map((name) => ({
      name,
      finding: {
        problem: "unlisted",
        severity: "notice",
        kind: "view",
        name: tableLabel(db, name),
        message: "It reads stored values but is no dataset, so it is not kept right when their process changes.",
        remedy: "Make it read a snapshot or a history, or drop it with: almanac dataset check --drop-unlisted",
      },
    }));
}
