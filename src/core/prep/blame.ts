import { AlmanacError } from "../../kernel/errors.ts";
import { quoteList } from "../../kernel/text.ts";
import { stepTitle } from "./steps.ts";

export const nodeTitle = (step: number, kind: string, inputs: readonly string[]): string =>
  `${stepTitle(step)}, ${kind} of ${quoteList(inputs, "and", 4)}`;

/** Says where a fault of the input lies. Any other failure is left as it is. */
export function blamed(title: string, error: unknown): unknown {
  if (!(error instanceof AlmanacError) || (error.kind !== "input" && error.code !== "SQL_NOT_ALLOWED")) return error;
  return new AlmanacError(error.code, `${title}: ${error.message}`, error.details, error);
}
