import { AlmanacError } from "../../kernel/errors.ts";
import type { RequestedFeature } from "../datasets/requested.ts";

/** Inspection is about stored features: an offset only names another instant. */
export function refuseOffsets(features: readonly RequestedFeature[]): void {
  const shifted = features.find(({ offset }) => offset);
  if (!shifted) return;
  throw new AlmanacError(
    "INVALID_INPUT",
    `A lag or a lead cannot be inspected. Name "${shifted.feature.name}" itself, and give the instant that you mean in "asOf".`,
  );
}
