import { AlmanacError } from "../../../kernel/errors.ts";
import { plural } from "../../../kernel/text.ts";
import { foldAscii, nodesIn, type SyntaxNode } from "./syntax-tree.ts";

export const ALIAS_TERM_LIMIT = 200_000;

/**
 * DuckDB copies an item's expression to wherever a later item uses its alias, and cannot be stopped meanwhile. Forty
 * items that each use the one before twice would take it years.
 */
export function refuseMultiplyingAliases({ select_list: items = [] }: SyntaxNode): void {
  if (items.length < 3) return;
  const terms = new Map<string, number>();
  let copied = 0;
  for (const item of items) {
    let count = 0;
    for (const node of nodesIn(item)) {
      const [name, ...more] = node.column_names ?? [];
      const used = name === undefined || more.length > 0 ? undefined : terms.get(foldAscii(name));
      count += used ?? Number(node.class !== undefined);
      copied += used ?? 0;
    }
    if (copied > ALIAS_TERM_LIMIT) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        `The SQL's aliases build on each other, and come to more than ${plural(ALIAS_TERM_LIMIT, "term")} when written out. Compute the earlier ones in a WITH clause.`,
      );
    }
    if (item.alias) terms.set(foldAscii(item.alias), count);
  }
}
