import { z } from "zod";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural, sameName } from "../../kernel/text.ts";
import { type Definition, type Definitions, isA, saveDefinition } from "../catalog/definitions.ts";
import { splitName } from "../catalog/names.ts";
import { DATASET, isView } from "../datasets/dataset.ts";
import {
  deliver,
  destinationInput,
  destinationOutput,
  effectOfDestination,
  showDelivery,
} from "../datasets/destination.ts";
import { claimDataset } from "../datasets/plan-view.ts";
import type { Column, Session } from "../engines/engine.ts";
import { everyStep } from "../engines/plans/plan.ts";
import { type FileWritten, fileOptionsInput } from "../files/formats.ts";
import { objectName, warningsOutput } from "../schemas.ts";
import { bindQuery } from "../sql/binder.ts";
import type { Sql } from "../sql/fragment.ts";
import { countRows } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { type Compiled, compile, type Rows } from "./compile.ts";
import { findPipeline, type Pipeline } from "./pipeline.ts";
import { listingOf } from "./prepared-rows.ts";
import { numbered, type Origin, originOf, queryOf, readRows, settle } from "./rows.ts";
import { needsAlmanac } from "./sql-operation.ts";
import { asProcessFields, defineFromPipeline } from "./time/process.ts";
import { loadToRun, skipWarnings, useInput } from "./use.ts";

const Input = z.strictObject({
  ...useInput,
  ...destinationInput,
  view: objectName.optional().describe('A view to make in the database, which follows "from"'),
  ...asProcessFields,
  ifExists: destinationInput.ifExists.describe(
    'What to do when "into", "view" or another "process" exists or, on a server, "out"',
  ),
  ...fileOptionsInput,
});
type Input = z.output<typeof Input>;

interface Transformed {
  readonly select: Sql;
  readonly from: Sql;
  readonly columns: Column[];
  readonly pipeline: Pipeline;
  readonly warnings: string[];
}

/** DuckDB makes a join of some expressions, such as a long IN list, and a join gives its rows in any order. */
async function shuffles(db: Session, select: Sql): Promise<boolean> {
  return db.dialect.name === "duckdb" && everyStep((await db.plan(select)).steps).some(({ kind }) => kind === "join");
}

async function transformed(db: Session, definitions: Definitions, input: Input, origin: Origin): Promise<Transformed> {
  const pipeline = findPipeline(definitions, input.name, input.version);
  const fitted = await loadToRun(db, pipeline);
  const read = await readRows(db, definitions, origin, fitted.inputs);
  // Staging runs the user's SQL under the engine's guard, which writing a table or a file does not.
  const rows = origin.files.length > 0 || input.view !== undefined ? read : await settle(db, read);
  const over = (some: Rows): Compiled => compile(db.dialect, fitted, some, input.missing, input);
  const plain = over(rows);
  const { select, skipped } =
    input.view === undefined && (await shuffles(db, plain.select)) ? over(numbered(rows)) : plain;
  const warnings = [...read.warnings, ...skipWarnings(skipped)];
  return { select, from: rows.from, columns: await db.describe(select), pipeline, warnings };
}

async function refuseOwnInput(db: Session, definitions: Definitions, origin: Origin, target: string): Promise<void> {
  if (origin.files.length > 0) return;
  const { domain, name } = splitName(target, definitions.domain);
  const { datasets } = (await bindQuery(db, definitions, queryOf(db, origin.from))).reads;
  const reached = new Set<Definition>(datasets);
  for (const one of reached)
    if (isA(DATASET, one) && isView(one)) for (const need of definitions.graph.needs(one)) reached.add(need);
  const isRead = [...reached].some((one) => sameName(one.domain, domain) && sameName(one.name, name));
  if (!isRead && !sameName(origin.from, target)) return;
  throw new AlmanacError(
    "INVALID_INPUT",
    `"${target}" is read by "from", so it cannot be replaced. Choose another name.`,
  );
}

/** A dataset reads bare names in its own domain, which may not be the caller's. */
function seenBy(definitions: Definitions, dataset: string, origin: Origin): Origin {
  const named = origin.files.length === 0 && definitions.named(splitName(origin.from, definitions.domain));
  const isNear = !named || sameName(named.domain, splitName(dataset, definitions.domain).domain);
  return isNear ? origin : { ...origin, from: `${named.domain}.${named.name}` };
}

async function makeView(
  db: Session,
  definitions: Definitions,
  input: Input,
  origin: Origin,
  view: string,
): Promise<Transformed> {
  if (origin.files.length > 0 || (await needsAlmanac(db, definitions, queryOf(db, origin.from)))) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `A view cannot follow a file, a folder, a list or a process. Load the files, or make a dataset.snapshot and read that.`,
    );
  }
  await refuseOwnInput(db, definitions, origin, view);
  const { name, current, table } = await claimDataset(db, definitions, view, "prepared view");
  if (current && input.ifExists === "fail") {
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `The view "${view}" exists. Choose another name, or set ifExists to "replace".`,
    );
  }
  const pipeline = findPipeline(definitions, input.name, input.version);
  const [there, rows] = [definitions.seenFrom(name.domain), seenBy(definitions, view, origin)];
  const result = await transformed(db, there, { ...input, name: `${pipeline.domain}.${pipeline.name}` }, rows);
  const { spec, needs } = await listingOf(db, there, "prepared view", pipeline, rows);
  const { missing, wholeFit } = input;
  const columns = result.columns.map((column) => column.name);
  const dataset = definitions.draft(DATASET, name, { ...spec, table, columns, missing, wholeFit }, needs);
  await db.transaction(async () => {
    await db.execute(...db.dialect.ensureSchema(table.schema), ...db.dialect.replaceView(table, result.select));
    await saveDefinition(db, dataset);
  });
  return result;
}

export const prepTransform = defineOperation({
  name: "prep.transform",
  summary: "Apply a fitted pipeline to rows",
  description:
    'The rows go to the file "out", the table "into", the view "view" or the process "process"; with none, the first rows are returned. ' +
    "They keep their order, and columns that the pipeline does not know pass through.",
  effect: "write",
  effectOf: (input) => ((input.view ?? input.process) === undefined ? effectOfDestination(input) : "write"),
  job: true,
  positional: ["name"],
  input: Input,
  output: z.object({
    ...destinationOutput,
    rowCount: z.number().optional().describe("Left out for a view or a process"),
    view: z.string().optional(),
    process: z.string().optional(),
    notBefore: z.string().optional().describe("The earliest instant that the process can run at"),
    version: z.number(),
    warnings: warningsOutput,
  }),
  examples: [
    { name: "scaled", from: "new_loans", limit: 5 },
    { name: "scaled", from: "loans.parquet", out: "ready.parquet" },
    { name: "scaled", from: "new_loans", view: "loans_ready" },
  ],
  async run(input, context: StoreContext) {
    const { view, process, into, domain } = input;
    const origin = await originOf(input, context.paths);
    if ([input.out, into, view, process].filter((place) => place !== undefined).length > 1) {
      throw new AlmanacError("INVALID_INPUT", `Give only one of "out", "into", "view" and "process".`);
    }
    if (process !== undefined) {
      return context.store.write({ domain }, async (db, definitions) => ({
        process,
        ...(await defineFromPipeline(db, definitions, input, origin, process)),
      }));
    }
    if (view !== undefined) {
      const { columns, pipeline, warnings } = await context.store.write({ domain }, (db, definitions) =>
        makeView(db, definitions, input, origin, view),
      );
      return { view, columns, version: pipeline.version, warnings };
    }
    return deliver(input, context, origin.files, async (db, definitions) => {
      if (into !== undefined) await refuseOwnInput(db, definitions, origin, into);
      const { select, from, pipeline, ...report } = await transformed(db, definitions, input, origin);
      const listed =
        into === undefined
          ? undefined
          : await listingOf(db, definitions, "prepared", pipeline, seenBy(definitions, into, origin));
      return {
        select,
        columns: report.columns,
        summary: async (written?: FileWritten) => ({
          rowCount: written?.rows ?? (await db.guarded(() => countRows(db, from))),
          version: pipeline.version,
          ...report,
        }),
        listing: () => required(listed, "the listing of a table"),
      };
    });
  },
  present: ({ view, process, notBefore, rowCount = 0, warnings, ...delivered }) => [
    ...((view ?? process) === undefined
      ? showDelivery({ ...delivered, rowCount })
      : [
          show.text(
            `Made the ${view === undefined ? "process" : "view"} ${view ?? process}, of ${plural(delivered.columns.length, "column")}.`,
          ),
        ]),
    ...(notBefore === undefined ? [] : [show.text(`It can run at ${notBefore} or later.`)]),
    ...show.warnings(warnings),
  ],
});
