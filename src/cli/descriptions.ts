import { operations } from "../app.ts";
import { describeOperation } from "../kernel/describe.ts";
import type { CommandDescription } from "../workflows/command-line/commands.ts";

/** The build replaces this module by its value, so that help loads no operation. Export only plain JSON. */
export const descriptions: readonly CommandDescription[] = operations.map((operation) => {
  const { output: _output, ...description } = describeOperation(operation);
  return description;
});
