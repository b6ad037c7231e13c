import type { RangeVar, WithClause } from "libpg-query";
import { countLeading } from "../../../../kernel/collections.ts";
import { AlmanacError } from "../../../../kernel/errors.ts";
import { isObject } from "../../../../kernel/json.ts";
import type { ParsedQuery, Span, TableReference } from "../../engine.ts";
import { characterOffsets, childrenOf } from "../../syntax-tree.ts";
import type { Reading } from "./read.ts";
import { as, namesOf } from "./syntax-tree.ts";

type References = Pick<ParsedQuery, "tables" | "qualifiers">;

/** Finds what a query reads, and where in its text each name stands. */
export function findReferences({ root, text, tokens }: Reading): References {
  const offset = characterOffsets(text);
  const tables: TableReference[] = [];
  const qualifiers: References["qualifiers"][number][] = [];
  const tokenAt = (location = 0): number => countLeading(tokens, ({ start }) => start < location);
  const spanOf = (first: number, count: number): Span => [
    offset(tokens[first]?.start ?? 0),
    offset(tokens[first + count - 1]?.end ?? 0),
  ];

  function noteTable({ catalogname, schemaname, relname = "", inh, alias, location }: RangeVar): void {
    const path = [catalogname, schemaname, relname].filter((part) => part !== undefined);
    if (!inh) {
      throw new AlmanacError(
        "INVALID_SQL",
        `ONLY cannot be used: "${relname}" is read whole, with its partitions. Remove it.`,
      );
    }
    const first = tokenAt(location);
    const bare = tokens[first - 1]?.text.toLowerCase() === "table";
    tables.push({ path, span: bare ? undefined : spanOf(first, path.length * 2 - 1), aliased: alias !== undefined });
  }

  function visit(value: unknown, outer: ReadonlySet<string>): void {
    const table = as("RangeVar", value);
    if (table && (table.schemaname !== undefined || !outer.has(table.relname ?? ""))) noteTable(table);
    const { fields = [], location } = as("ColumnRef", value) ?? {};
    if (fields.length > 2) {
      qualifiers.push({ path: namesOf(fields.slice(0, -1)), span: spanOf(tokenAt(location), (fields.length - 2) * 2) });
    }
    // A WITH name is in scope after its own definition. Under RECURSIVE, it is in all the definitions of its clause.
    const clause = isObject(value) ? (value.withClause as WithClause | undefined) : undefined;
    const definitions = (clause?.ctes ?? []).flatMap((node) => as("CommonTableExpr", node) ?? []);
    const names = definitions.map(({ ctename = "" }) => ctename);
    const scope = (count: number): ReadonlySet<string> =>
      count === 0 ? outer : new Set([...outer, ...names.slice(0, count)]);
    for (const [index, definition] of definitions.entries())
      visit(definition, scope(clause?.recursive ? names.length : index));
    const inner = scope(names.length);
    for (const child of childrenOf(value)) if (child !== clause) visit(child, inner);
  }

  visit(root, new Set());
  return { tables, qualifiers };
}
