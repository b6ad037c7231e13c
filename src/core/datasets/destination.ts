import { existsSync } from "node:fs";
import { z } from "zod";
import type { Access } from "../../kernel/access.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { type Definitions, saveDefinition } from "../catalog/definitions.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { RowSource, Session } from "../engines/engine.ts";
import type { FileWritten } from "../files/formats.ts";
import { type Drafted, outputFile, writeAtomically } from "../files/output.ts";
import { columnsOutput, objectName, rowsOutput } from "../schemas.ts";
import { refuseOverwritingSource } from "../sources/loaded-files.ts";
import { id, sql, table as tableNamed } from "../sql/fragment.ts";
import { nested } from "../sql/order.ts";
import { countRows, toObjects } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { DATASET, type DatasetSpec } from "./dataset.ts";
import { claimDataset } from "./plan-view.ts";
import { companionsOf } from "./receipts/receipt-file.ts";

export const destinationInput = {
  out: z.string().min(1).optional().describe("A .parquet or .csv file to write; an earlier one is replaced"),
  into: objectName.optional().describe("A table to write in the store"),
  ifExists: z
    .enum(["fail", "replace"])
    .default("fail")
    .describe('What to do when the table of "into" exists or, on a server, a file that is no earlier training set'),
  limit: z
    .number()
    .int()
    .min(0)
    .max(1_000_000)
    .default(100)
    .describe('Without "out" or "into", the most rows to return'),
};
export type Destination = z.output<z.ZodObject<typeof destinationInput>> & {
  readonly domain?: string | undefined;
  /** Files that land with `out`. Their drafts must be written by the time that the summary is given. */
  readonly companions?: readonly Drafted[];
};

export const destinationOutput = {
  rowCount: z.number(),
  columns: columnsOutput,
  out: z.string().optional(),
  into: z.string().optional(),
  rows: rowsOutput.optional(),
};
type Delivered = z.output<z.ZodObject<typeof destinationOutput>>;

export function effectOfDestination({ out, into }: Pick<Destination, "out" | "into">): Access {
  return out === undefined && into === undefined ? "read" : "write";
}

/** Rows that are staged and checked, but still a query. */
export interface Product<Summary> extends RowSource {
  /** @param written - The file that the rows went to, if they did. */
  readonly summary: (written?: FileWritten) => Promise<Summary>;
  /** Numbers a table's rows. With it, `summary` waits until the table is written, and is told of it as of a file. */
  readonly readBack?: Dialect["numberedTable"] | undefined;
  /** How the catalog lists the rows when they are kept as a table. */
  readonly listing: (summary: Summary) => { readonly spec: Omit<DatasetSpec, "table">; readonly needs: number[] };
}

/**
 * Sends rows to the file `out`, to the table `into`, or back to the caller, whole or not at all.
 *
 * @param files - The other files that `prepare` may touch. `out` cannot be one of them.
 */
export function deliver<Summary extends object>(
  { out, into, ifExists, limit, domain, companions }: Destination,
  context: StoreContext,
  files: readonly string[],
  prepare: (db: Session, definitions: Definitions) => Promise<Product<Summary>>,
): Promise<Summary & Pick<Delivered, "out" | "into" | "rows">> {
  if (out !== undefined && into !== undefined) {
    throw new AlmanacError("INVALID_INPUT", `Give "out" for a file or "into" for a table, not both.`);
  }
  if (into !== undefined) {
    return context.store.write({ domain, files }, async (db, definitions) => {
      const { name, current, table } = await claimDataset(db, definitions, into, "table");
      if (current && ifExists === "fail") {
        throw new AlmanacError(
          "ALREADY_EXISTS",
          `The dataset "${into}" exists. Choose another name, or set ifExists to "replace".`,
        );
      }
      const product = await prepare(db, definitions);
      const early = product.readBack ? undefined : await product.summary();
      const columns = product.columns.map((column) => column.name);
      const summary = await db.transaction(async () => {
        const rows = await db.replaceTable(table, nested(product.select));
        const nullsIn = (column: string): Promise<number> =>
          countRows(db, sql`${tableNamed(table)} where ${id(column)} is null`);
        const made = early ?? (await product.summary({ rows, nullsIn, numbered: product.readBack?.(table) }));
        const { spec, needs } = product.listing(made);
        await saveDefinition(db, definitions.draft(DATASET, name, { ...spec, table, columns }, needs));
        return made;
      });
      return { ...summary, into: definitions.label(name) };
    });
  }
  return handOut({ out, ifExists, limit, domain, companions }, context, files, prepare);
}

/** As `deliver`, for rows that are not kept in the store. */
export function handOut<Summary extends object>(
  { out, ifExists, limit, domain, companions }: Omit<Destination, "into">,
  { store, paths }: StoreContext,
  files: readonly string[],
  prepare: (db: Session, definitions: Definitions) => Promise<Omit<Product<Summary>, "listing">>,
): Promise<Summary & Pick<Delivered, "out" | "rows">> {
  if (out === undefined) {
    return store.read({ domain, files }, async (db, definitions) => {
      const { select, summary } = await prepare(db, definitions);
      return { ...(await summary()), rows: toObjects(await db.query(db.dialect.firstRows(select, limit))) };
    });
  }
  const file = outputFile(out, paths, [...files, store.engine.location]);
  return writeAtomically(
    file,
    () =>
      store.read({ domain, files: [...files, file.draft.path] }, async (db, definitions) => {
        await refuseOverwritingSource(db, file.path);
        if (ifExists === "fail" && !existsSync(companionsOf(file.path).receipt)) paths.refuseUnseen(file.path);
        const product = await prepare(db, definitions);
        return { ...(await product.summary(await db.writeFile(product, file.draft))), out: file.path };
      }),
    companions,
  );
}

export function showDelivery({ rowCount, columns, out, into, rows }: Delivered, ways = "--out or --into"): Block[] {
  const size = `${plural(rowCount, "row")} of ${plural(columns.length, "column")}`;
  if (!rows) return [show.text(`Wrote ${size} to ${out ?? `the table ${into}`}.`)];
  const names = columns.map(({ name }) => name);
  return [show.table(rows, names), show.text(`${rows.length} of ${size}. To keep them all, add ${ways}.`)];
}
