import { z } from "zod";
import { spellTiming } from "../optimizer/timing/spell.ts";
import { Timing } from "../optimizer/timing/timing.ts";
import type { Feature, Process } from "./process.ts";

/** Why a version that `process.define` did not make exists. It holds no value from the data. */
export const MadeBy = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("rewrite"),
    verdict: z.string(),
    comparison: z.string().describe("What was searched for a difference"),
    timing: Timing,
    rules: z.array(z.string()).describe("Where the caller says that the SQL came from"),
  }),
  z.object({
    kind: z.literal("revert"),
    to: z.number(),
    withdraws: z.array(z.string()).describe("The hashes of the rewritten SQL that is no longer trusted"),
  }),
]);
export type MadeBy = z.infer<typeof MadeBy>;

export function spellMadeBy(madeBy: MadeBy): string {
  if (madeBy.kind === "revert") return `a revert to version ${madeBy.to}`;
  const rules = madeBy.rules.length > 0 ? ` by ${madeBy.rules.join(", ")}` : "";
  return `a rewrite${rules}: ${spellTiming(madeBy.timing)}`;
}

/** The hash of the SQL that really computes it. */
export function ownShape({ shape, rewritten }: Feature): string {
  return rewritten ?? shape;
}

/** The feature as a definition of its own SQL, whatever a rewrite said. */
export function asWritten(feature: Feature): Feature {
  return { ...feature, shape: ownShape(feature), rewritten: undefined };
}

/** The feature as another way to compute the definition that has this shape. */
export function standingFor(shape: string, feature: Feature): Feature {
  return shape === ownShape(feature) ? asWritten(feature) : { ...feature, shape, rewritten: ownShape(feature) };
}

/** Whether a version computed the feature by a rewrite that has been reverted since. */
export function isWithdrawn(versions: readonly Process[], version: number, { rewritten }: Feature): boolean {
  return (
    rewritten !== undefined &&
    versions
      .slice(version)
      .some(({ spec: { madeBy } }) => madeBy?.kind === "revert" && madeBy.withdraws.includes(rewritten))
  );
}

/** Whether the runs of a version may be wrong, since a rewrite that they used has been reverted. */
export function ranWithdrawn(versions: readonly Process[], version: number): boolean {
  return versions[version - 1]?.spec.features.some((feature) => isWithdrawn(versions, version, feature)) ?? false;
}

/** A newly compiled feature keeps the definition that its SQL was accepted for, in any version so far. */
export function withAcceptedShape(versions: readonly Process[], feature: Feature): Feature {
  const accepted = versions.flatMap(({ version, spec }) =>
    spec.features.filter(
      (one) => one.id === feature.id && one.rewritten === feature.shape && !isWithdrawn(versions, version, one),
    ),
  );
  return standingFor(accepted.at(-1)?.shape ?? feature.shape, feature);
}

/** Whether a definition goes back to SQL from before a rewrite, as a file that was not updated does. */
export function losesRewrite(previous: Process, next: Process): boolean {
  return previous.spec.features.some(
    ({ id, shape, rewritten }) =>
      rewritten !== undefined &&
      next.spec.features.some((one) => one.id === id && one.shape === shape && one.rewritten !== rewritten),
  );
}
