import type { Phrase } from "../../../sql/phrases/phrase.ts";
import type { Comparator } from "../../../sql/phrases/terms.ts";

/** Where a function of a column, which never falls as the column rises, meets a constant. */
export interface Bounds {
  readonly column: Phrase;
  /** The least value of the column for which the function is at least the constant. */
  readonly reaches: string;
  /** The least for which it is greater. */
  readonly passes: string;
}

/** The condition on the bare column. Like the one that it stands for, it is NULL only where the column is. */
export function rangeOf(column: string, operator: Comparator, { reaches, passes }: Bounds): string {
  if (operator === "=") return `${column} >= ${reaches} and ${column} < ${passes}`;
  if (operator === "<>") return `(${column} < ${reaches} or ${column} >= ${passes})`;
  return `${column} ${operator.startsWith(">") ? ">=" : "<"} ${operator === ">=" || operator === "<" ? reaches : passes}`;
}
