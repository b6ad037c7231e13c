import type { Node } from "libpg-query";
import { objectsIn } from "../../syntax-tree.ts";

type KindOf<Each> = Each extends unknown ? keyof Each : never;
/** The parser wraps most nodes in an object whose one key is their kind. */
export type Kind = KindOf<Node>;
export type NodeOf<Name extends Kind> = Extract<Node, Record<Name, unknown>>[Name];

export function as<Name extends Kind>(kind: Name, node: unknown): NodeOf<Name> | undefined {
  return (node as Partial<Record<Name, NodeOf<Name>>> | undefined)?.[kind];
}

export function all<Name extends Kind>(kind: Name, tree: unknown): NodeOf<Name>[] {
  return objectsIn(tree).flatMap((node) => {
    const found = as(kind, node);
    return found === undefined ? [] : [found];
  });
}

/** The parts of a dotted name. Stars and subscripts are left out. */
export function namesOf(parts: readonly Node[] | undefined): string[] {
  return (parts ?? []).flatMap((part) => as("String", part)?.sval ?? []);
}

export function isStar(node: unknown): boolean {
  const parts = as("ColumnRef", node)?.fields ?? as("A_Indirection", node)?.indirection;
  return as("A_Star", parts?.at(-1)) !== undefined;
}
