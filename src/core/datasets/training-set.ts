import { z } from "zod";
import { uniqueBy } from "../../kernel/collections.ts";
import { hasCode } from "../../kernel/errors.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { formatInstant, now } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { TableName } from "../engines/dialect.ts";
import type { RowSource, Session } from "../engines/engine.ts";
import type { FileWritten } from "../files/formats.ts";
import { drafted } from "../files/output.ts";
import type { PipelineInUse } from "../prep/time/applied.ts";
import { through } from "../prep/time/through.ts";
import { featureLabel } from "../processes/features.ts";
import { warningsOutput } from "../schemas.ts";
import { type Sql, sql, table } from "../sql/fragment.ts";
import { inOrder, Ordered, type Positioned } from "../sql/order.ts";
import type { StoreContext } from "../store-access.ts";
import { Coverage, checkCoverage, type Knows } from "./coverage.ts";
import { crowdedProcesses } from "./crowding.ts";
import { type Destination, deliver, destinationOutput, type Product, showDelivery } from "./destination.ts";
import { joinInSteps } from "./in-steps.ts";
import { storedFeatures } from "./plan-view.ts";
import { contentsFrom, contentsOf, rowHash } from "./receipts/checksum.ts";
import { RECEIPT_FORMAT, Receipt } from "./receipts/receipt.ts";
import { companionsOf, writeReceipt } from "./receipts/receipt-file.ts";
import { nameColumns, type RequestedFeature } from "./requested.ts";
import { Selection } from "./selection.ts";
import type { Spine } from "./spine.ts";

export const TrainingSet = z.object({
  ...destinationOutput,
  processes: z.array(Coverage),
  warnings: warningsOutput,
  sql: z.string().optional(),
  receipt: Receipt.optional().describe("Left out of a preview that lacks rows"),
  receiptFile: z.string().optional(),
});
export type TrainingSet = z.output<typeof TrainingSet>;

/** A join with its spine staged and its names resolved. */
export interface JoinPlan extends Pick<Receipt, "knowledge" | "request"> {
  readonly refs: readonly RequestedFeature[];
  readonly spine: Spine;
  readonly spineReceipt: Receipt["spine"];
  readonly prep?: PipelineInUse | undefined;
  readonly warnings?: readonly string[] | undefined;
  readonly mixedVersions: boolean;
  readonly knows: Knows;
  /** May refuse the result, before anything is kept. */
  readonly check?: (receipt: Receipt, rows: RowSource) => Promise<void>;
}

interface Inputs {
  /** The files that the spine may come from. */
  readonly files: readonly string[];
  /** Whether the spine comes from the store, whose corrections could change it. */
  readonly keepSpine: boolean;
  readonly showSql?: boolean;
}

type Summary = Omit<TrainingSet, "receipt"> & { receipt: Receipt };

async function prepare(
  db: Session,
  definitions: Definitions,
  plan: JoinPlan,
  { showSql, inSteps }: { readonly showSql: boolean; readonly inSteps: boolean },
): Promise<Product<Summary>> {
  const { knowledge, request, prep } = plan;
  const taken = plan.spine.columns.map(({ name }) => name);
  const features = nameColumns(definitions, plan.refs, taken);
  const selection = await Selection.open(db, definitions, features, knowledge.bySpine ? "spine" : knowledge.step);
  const spine = { ...plan.spine, crowded: await crowdedProcesses(db, selection, plan.spine) };
  const report = await checkCoverage(db, definitions, selection, spine, plan);
  const { values, joins } = selection.beside(spine);
  const joined: Positioned = {
    columns: [...spine.columns, ...selection.columns],
    values: [...spine.values, ...values],
    from: sql`${spine.from} ${joins}`,
    position: spine.position,
  };
  const finish = (rows: Positioned): ReturnType<typeof inOrder> =>
    inOrder(prep ? through(db.dialect, prep.fitted, rows) : rows);
  const stepped = inSteps ? await joinInSteps(db, selection, spine) : undefined;
  const { select: sorted, numbered } = finish(stepped ?? joined);
  const select = stepped && !prep ? sql`select ${stepped.values} from ${stepped.from}` : sorted;
  const columns = prep ? await db.describe(select) : [...joined.columns];
  const summed = { columns, anyOrder: plan.spineReceipt.anyOrder };

  const summary = async (written?: FileWritten): Promise<Summary> => {
    // A pipeline's NULLs are not those of its features.
    const { processes, warnings: ofCoverage } = await report(prep ? undefined : written?.nullsIn);
    const warnings = [...(spine.warnings ?? []), ...ofCoverage, ...(plan.warnings ?? [])];
    const used = selection.participants.flatMap(({ reader }, index) =>
      definitions.versions(reader.process).filter(({ version }) => processes[index]?.versions.includes(version)),
    );
    const receipt: Receipt = {
      format: RECEIPT_FORMAT,
      createdAt: formatInstant(now()),
      knowledge,
      request,
      features: features.map((selected) => ({
        column: selected.column,
        feature: featureLabel(definitions, selected),
        ...(selected.offset && { offset: selected.offset.label }),
      })),
      processes: uniqueBy(used, (process) => process.step).map((process) => ({
        name: definitions.label(process),
        version: process.version,
        sql: process.spec.sql,
      })),
      ...(prep && { prep: prep.used }),
      spine: plan.spineReceipt,
      result:
        written?.tally === undefined
          ? await contentsOf(db, summed, written?.numbered ?? numbered)
          : contentsFrom(summed, written.rows, written.tally),
    };
    await plan.check?.(receipt, { select, columns });
    const text = showSql && { sql: sql`with ${spine.definition}\n${finish(joined).select}`.render(db.dialect) };
    return { rowCount: spine.rowCount, columns, processes, warnings, ...text, receipt };
  };
  const listing: Product<Summary>["listing"] = ({ receipt }) => ({
    spec: {
      type: "join",
      features: storedFeatures(features),
      spine: receipt.spine.from,
      keys: request.keys,
      receipt,
      prep: prep && {
        name: `${prep.pipeline.domain}.${prep.pipeline.name}`,
        version: prep.used.version,
        hash: prep.used.hash,
      },
    },
    needs: [...features.map(({ process }) => process.id), ...(prep ? [prep.pipeline.id] : [])],
  });
  const numberedTable = summed.anyOrder
    ? (name: TableName): Sql => sql`select 0, * from ${table(name)}`
    : db.dialect.numberedTable;
  return {
    select,
    columns,
    rowCount: spine.rowCount,
    shortOfMemory: inSteps,
    tally: (cells) => rowHash(db.dialect, summed, cells),
    summary,
    listing,
    // A check may look at the table that this one is to replace.
    readBack: plan.check ? undefined : numberedTable,
  };
}

/** Joins, and delivers the rows with their receipt. */
export async function buildTrainingSet(
  destination: Destination,
  context: StoreContext,
  { files, keepSpine, showSql = false }: Inputs,
  planJoin: (db: Session, definitions: Definitions) => Promise<JoinPlan>,
): Promise<TrainingSet> {
  const { paths } = context;
  const beside =
    destination.out === undefined ? undefined : companionsOf(paths.placeFor(paths.resolve(destination.out)));
  const copy = beside && keepSpine ? drafted(beside.spine) : undefined;
  const receiptFile = beside && drafted(beside.receipt);
  const companions = [copy, receiptFile].filter((file) => file !== undefined);
  const attempt = (inSteps: boolean): Promise<Summary> =>
    deliver<Summary>(
      { ...destination, companions },
      context,
      copy ? [...files, copy.draft.path] : files,
      async (db, definitions) => {
        const plan = await planJoin(db, definitions);
        const product = await prepare(db, definitions, plan, { showSql, inSteps });
        const { columns, values, from, position } = plan.spine;
        const select = new Ordered(sql`select ${values} from ${from}`, [position]);
        if (copy) await db.writeFile({ columns, select }, { ...copy.draft, format: "parquet" });
        return {
          ...product,
          async summary(written) {
            const summary = await product.summary(written);
            if (receiptFile) await writeReceipt(receiptFile.draft.path, summary.receipt);
            return summary;
          },
        };
      },
    );
  const { receipt, ...built } = await attempt(false).catch((error: unknown) => {
    if (!hasCode(error, "OUT_OF_MEMORY") || context.store.engine.kind !== "duckdb") throw error;
    context.log("The join does not fit in memory, so it goes in steps.");
    return attempt(true);
  });
  if (!beside) return built.rows && built.rows.length < built.rowCount ? built : { ...built, receipt };
  return { ...built, receipt, receiptFile: beside.receipt };
}

export function showTrainingSet({ processes, warnings, sql: text, receiptFile, ...delivered }: TrainingSet): Block[] {
  const prep = delivered.receipt?.prep;
  const offsets = processes.some(({ offset }) => offset) ? (["offset"] as const) : [];
  return [
    ...showDelivery(delivered),
    ...(prep ? [show.text(`Prepared by the pipeline ${prep.name}, version ${prep.version}.`)] : []),
    ...(receiptFile === undefined ? [] : [show.text(`Its receipt is ${receiptFile}`)]),
    show.table(processes, ["process", ...offsets, "matched", "absent", "beforeFirstRun", "afterLastRun"]),
    ...(text === undefined ? [] : [show.sql(text)]),
    ...show.warnings(warnings),
  ];
}
