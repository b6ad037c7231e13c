import { uniqueBy } from "../../../kernel/collections.ts";
import type { ParsedQuery, Span, TableReference } from "../engine.ts";
import { characterOffsets, childrenOf } from "../syntax-tree.ts";
import { foldAscii, isNode, type SyntaxNode } from "./syntax-tree.ts";

type References = Pick<ParsedQuery, "tables" | "qualifiers" | "parameters">;

const NAME = String.raw`"(?:[^"]|"")*"|'(?:[^']|'')*'|[\w$\u0080-\u{10FFFF}]+`;
const GAP = String.raw`(?:\s|--[^\n]*\n|/\*[^]*?\*/)*`;
/** A table's name at the start of its reference, after any `alias:` in front of it. */
const TABLE_NAME = new RegExp(`^((?:${NAME})${GAP}:${GAP})?((?:${NAME})(?:${GAP}[.]${GAP}(?:${NAME}))*)`, "u");
const LEADING_NAMES = (count: number): RegExp => new RegExp(`^(?:(?:${NAME})${GAP}[.]${GAP}){${count}}`, "u");

/** Finds what a query reads, and where in its text each name stands. */
export function findReferences(root: SyntaxNode, text: string, database: string): References {
  const size = Buffer.byteLength(text);
  const offset = characterOffsets(text);
  const found = { tables: [] as TableReference[], qualifiers: [], parameters: [] } as {
    [Kind in keyof References]: References[Kind][number][];
  };

  const spanOf = ({ query_location: start = 0, query_location_length: length = 0 }: SyntaxNode): Span | undefined => {
    if (length === 0 || start > size) return undefined;
    return [offset(start), offset(start + length)];
  };
  const withoutDatabase = (path: readonly string[]): readonly string[] =>
    path.length === 3 && foldAscii(path[0] ?? "") === foldAscii(database) ? path.slice(1) : path;

  function note(node: SyntaxNode, ctes: ReadonlySet<string>): void {
    if (node.type === "BASE_TABLE") {
      const path = node.qualified_name?.path ?? [];
      const local = path.length === 1 || (path.length === 2 && ctes.has(`recurring.${foldAscii(path[1] ?? "")}`));
      if (local && ctes.has(foldAscii(path.join(".")))) return;
      found.tables.push({
        path: withoutDatabase(path),
        span: nameSpan(text, spanOf(node)),
        aliased: Boolean(node.alias),
      });
    } else if (node.class === "PARAMETER") {
      found.parameters.push({ name: node.identifier ?? "", span: spanOf(node) ?? [0, 0] });
    } else if (node.column_names && node.column_names.length > 2) {
      const path = node.column_names.slice(0, -1);
      const span = spanOf(node);
      const prefix = span && LEADING_NAMES(path.length - 1).exec(text.slice(...span))?.[0];
      if (span && prefix)
        found.qualifiers.push({ path: withoutDatabase(path), span: [span[0], span[0] + prefix.length] });
    }
  }

  function visit(value: unknown, outer: ReadonlySet<string>): void {
    if (!isNode(value)) {
      for (const child of childrenOf(value)) visit(child, outer);
      return;
    }
    // A WITH name is in scope only after its own definition, and in the second half of its own recursion.
    let ctes = outer;
    for (const cte of value.cte_map?.map ?? []) {
      visit(cte.value, ctes);
      ctes = new Set(ctes).add(foldAscii(cte.key));
    }
    note(value, ctes);
    for (const field of Object.keys(value)) {
      const child = value[field];
      if (typeof child !== "object") continue;
      const self = value.type === "RECURSIVE_CTE_NODE" && field === "right" && foldAscii(value.cte_name ?? "");
      if (field !== "cte_map") visit(child, self ? new Set([...ctes, self, `recurring.${self}`]) : ctes);
    }
  }

  visit(root, new Set());
  // The parser copies some expressions, such as a named window, to each place that uses them.
  const once = <T extends { readonly span?: Span | undefined }>(items: T[]): T[] =>
    uniqueBy(items, (item) => item.span?.[0] ?? item);
  return { tables: once(found.tables), qualifiers: once(found.qualifiers), parameters: once(found.parameters) };
}

function nameSpan(text: string, reference: Span | undefined): Span | undefined {
  const match = reference && TABLE_NAME.exec(text.slice(...reference));
  if (!match) return undefined;
  return [reference[0] + (match[1]?.length ?? 0), reference[0] + match[0].length];
}
