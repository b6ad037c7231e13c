import type { StepInput } from "../steps.ts";

/** Steps being put together. It never changes: `step` gives another. */
export interface PipelineBuilder {
  /** Plain JSON, for the `steps` of `prep.fit`. */
  readonly steps: readonly StepInput[];
  /**
   * @param columns - Selects among the columns as the steps so far leave them.
   * @param apply - A preprocessor, or several that each take the outputs of the one before.
   */
  step(columns: StepInput["columns"], apply: StepInput["apply"], rename?: StepInput["rename"]): PipelineBuilder;
}

/** Builds the steps of a preprocessing pipeline, with types for each kind's options. `prep.fit` checks them. */
export function pipeline(steps: readonly StepInput[] = []): PipelineBuilder {
  return {
    steps,
    step: (columns, apply, rename) =>
      pipeline([...steps, structuredClone({ columns, apply, ...(rename && { rename }) })]),
  };
}
