import { operations } from "../app.ts";
import { describeOperation, type OperationDescription } from "../kernel/describe.ts";

export type CommandDescription = Omit<OperationDescription, "output">;

/** The build replaces this module by its value, so that help loads no operation. Export only plain JSON. */
export const descriptions: readonly CommandDescription[] = operations.map((operation) => {
  const { output: _output, ...description } = describeOperation(operation);
  return description;
});
