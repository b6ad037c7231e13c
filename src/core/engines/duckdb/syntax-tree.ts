/** The parts that we read of a node from `json_serialize_sql`. */
export interface SyntaxNode {
  readonly type?: string;
  readonly class?: string;
  readonly alias?: string;
  /** In bytes. */
  readonly query_location?: number;
  readonly query_location_length?: number;
  readonly qualified_name?: { readonly path?: readonly string[] };
  readonly function_name?: string;
  readonly is_operator?: boolean;
  readonly function?: SyntaxNode;
  readonly arguments?: readonly unknown[];
  readonly column_names?: readonly string[];
  readonly identifier?: string;
  readonly literal?: { readonly kind: string; readonly text?: string };
  readonly cte_name?: string;
  readonly cte_map?: { readonly map?: readonly { readonly key: string; readonly value: SyntaxNode }[] };
  readonly select_list?: readonly SyntaxNode[];
  readonly children?: readonly SyntaxNode[];
  readonly left?: SyntaxNode;
  readonly [field: string]: unknown;
}

export function isNode(value: unknown): value is SyntaxNode {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function childrenOf(value: unknown): unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value) : [];
}

export function* nodesIn(value: unknown): Generator<SyntaxNode> {
  const pending = [value];
  while (pending.length > 0) {
    const next = pending.pop();
    if (isNode(next)) yield next;
    for (const child of childrenOf(next)) pending.push(child);
  }
}

/** DuckDB ignores the case of ASCII letters only. */
export function foldAscii(name: string): string {
  return name.replaceAll(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
