import { existsSync } from "node:fs";
import type { PathScope } from "../../../kernel/paths.ts";
import type { Receipt } from "../../datasets/receipts/receipt.ts";
import { companionsOf, readReceipt } from "../../datasets/receipts/receipt-file.ts";
import type { Session } from "../../engines/engine.ts";
import type { FittedOn } from "../fitted-on.ts";
import { type Fit, fitSteps } from "../fitting.ts";
import type { Origin } from "../rows.ts";
import { readSteps } from "../steps.ts";
import type { FittingPeriod } from "./period.ts";

/** The receipt of a training set that is read from its file. */
export async function receiptBeside({ files }: Origin, paths: PathScope): Promise<Receipt | undefined> {
  const [file, another] = files;
  const path = file === undefined || another !== undefined ? undefined : companionsOf(file).receipt;
  return path !== undefined && existsSync(path) ? readReceipt(paths.resolve(path)) : undefined;
}

function targetsOf(steps: readonly unknown[]): string[] {
  const all = readSteps(steps).flatMap(({ apply }) => apply);
  return all.flatMap(({ options }) => (typeof options.target === "string" ? options.target : []));
}

/** Fits on the period's rows, without those whose labels, if the steps read any, end too late. */
export async function fitWithin(
  db: Session,
  steps: readonly unknown[],
  period: FittingPeriod,
): Promise<Fit & { fittedOn: FittedOn }> {
  const targets = targetsOf(steps);
  const expected = period.labelsAmong([], targets);
  const first = await fitSteps(db, steps, period.rows(expected));
  // Only fitting shows what the selectors select.
  const inputs = first.fitted.inputs.map(({ name }) => name);
  const labels = period.labelsAmong(inputs, targets);
  const isSame = labels.length === expected.length || !period.isBounded;
  const fit = isSame ? first : await fitSteps(db, steps, period.rows(labels));
  return { ...fit, fittedOn: { ...(await period.record(labels, inputs)), rows: fit.rows } };
}
