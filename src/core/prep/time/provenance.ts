import { sameName } from "../../../kernel/text.ts";
import { type Definitions, isA } from "../../catalog/definitions.ts";
import { splitName } from "../../catalog/names.ts";
import { DATASET, type Dataset, type Labelling } from "../../datasets/dataset.ts";
import { splitOffset } from "../../datasets/offset.ts";
import type { Receipt } from "../../datasets/receipts/receipt.ts";
import { selectedIn } from "../../datasets/views.ts";
import type { FeatureRef } from "../../processes/features.ts";
import type { Process } from "../../processes/process.ts";
import type { FittedOn } from "../fitted-on.ts";

export const SPLIT = "split";

/** A column whose values tell of the time after their row's. */
export interface Label {
  readonly column: string;
  readonly horizon: string;
  readonly timeZone?: string | undefined;
}

/** What the store knows of how some rows were made. */
export interface Provenance extends Pick<FittedOn, "features" | "receipt"> {
  readonly time?: string | undefined;
  readonly labels: readonly Label[];
}

const fullName = ({ process, feature }: FeatureRef): string => `${process.domain}.${process.name}.${feature.name}`;

export function leadOf(offset: string | undefined): string | undefined {
  const found = offset === undefined ? undefined : splitOffset(`_${offset}`)?.offset;
  return found?.isLead ? found.length : undefined;
}

function leadsAmong(features: NonNullable<FittedOn["features"]>): Label[] {
  return features.flatMap(({ column, offset }) => {
    const horizon = leadOf(offset);
    return horizon === undefined ? [] : { column, horizon };
  });
}

export function ofProcess(process: Process): Provenance {
  const features = process.spec.features.map((feature) => ({
    column: feature.name,
    feature: fullName({ process, feature }),
  }));
  return { features, labels: [] };
}

export function ofDataset(definitions: Definitions, dataset: Dataset): Provenance {
  const { receipt, labelling, columns = [], window } = dataset.spec;
  if (receipt) return ofReceipt(definitions, receipt);
  if (labelling) return { time: labelling.time, labels: labelsAmong(columns, labelling) };
  const features = selectedIn(definitions, dataset).map((selected) => ({
    column: selected.column,
    feature: fullName(selected),
    offset: selected.offset?.label,
  }));
  return { time: window && "valid_from", features, labels: leadsAmong(features) };
}

/** The population's other columns count too: nothing records which query gave which. */
function labelsAmong(columns: readonly string[], { entity, time = "", horizon, timeZone }: Labelling): Label[] {
  return columns
    .filter((column) => ![...entity, time, SPLIT].some((other) => sameName(other, column)))
    .map((column) => ({ column, horizon, timeZone }));
}

export function ofReceipt(definitions: Definitions, receipt: Receipt): Provenance {
  const { request, knowledge, spine, result } = receipt;
  const features = receipt.features.map(({ column, feature, offset }) => ({ column, feature, offset }));
  const then = definitions.asOf(knowledge.step);
  const base = then.named(splitName(spine.from, request.domain));
  const inherited = isA(DATASET, base) ? ofDataset(definitions.asOf(base.step - 1), base).labels : [];
  const qualified = features.map((one) => {
    const isLocal = then.named(splitName(one.feature.split(".")[0] ?? "", request.domain))?.kind === "process";
    return isLocal ? { ...one, feature: `${request.domain}.${one.feature}` } : one;
  });
  return {
    time: request.time,
    receipt: { checksum: result.checksum, spineChecksum: spine.checksum, knownAt: knowledge.at },
    // After a pipeline, a column is no longer the feature whose name it has.
    features: receipt.prep ? [] : qualified,
    labels: [...inherited, ...leadsAmong(features)],
  };
}
