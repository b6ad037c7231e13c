import { isObject } from "../../../kernel/json.ts";
import { objectsIn } from "../syntax-tree.ts";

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

export const isNode: (value: unknown) => value is SyntaxNode = isObject;
export const nodesIn: (value: unknown) => SyntaxNode[] = objectsIn;

/** DuckDB ignores the case of ASCII letters only. */
export function foldAscii(name: string): string {
  return /[^ -~]/.test(name) ? name.replaceAll(/[A-Z]+/g, (letters) => letters.toLowerCase()) : name.toLowerCase();
}
