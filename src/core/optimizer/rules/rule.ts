import type { Edit } from "../../sql/phrases/edit.ts";
import type { Query } from "./query.ts";

export type Goal = "speed" | "simplicity";

/** A rewrite that keeps the bag of rows, and the columns' names, types and order, whatever the tables hold. */
export interface Rule {
  /** In kebab-case. */
  readonly name: string;
  readonly aim: Goal | "both";
  /** Whether it clears up after other rules, and so is never left out. */
  readonly clearsUp?: boolean;
  /** One sentence for the user: what it does, and why that helps. */
  readonly why: string;
  /** It rewrites every place in one go, and is not tried again on what other rules make of that. */
  readonly once?: boolean;
  /**
   * For each place where it applies, the edits that make one whole rewrite. Only the first is taken before the text is
   * read again, so they may overlap. A rule must not apply to its own result for ever.
   */
  find(query: Query): Iterable<readonly Edit[]> | AsyncIterable<readonly Edit[]>;
}
