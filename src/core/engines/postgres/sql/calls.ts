import type { Node } from "libpg-query";
import { objectsIn } from "../../syntax-tree.ts";
import { all, as, namesOf } from "./syntax-tree.ts";

/** A place where the server may call a function. */
export interface Call {
  readonly schema?: string | undefined;
  readonly name: string;
  readonly argumentCount: number;
  /** The name is an operator's. */
  readonly isOperator?: boolean;
  /** Written `x.f`, which calls `f(x)` unless `x` has a column of that name. */
  readonly dotted?: boolean;
  /** That `x` is a table's row. */
  readonly onRow?: boolean;
}

function pathOf(parts: readonly Node[] | undefined): Pick<Call, "schema" | "name"> {
  const [name = "", schema] = namesOf(parts).toReversed();
  return { schema, name };
}

export function callsIn(tree: unknown): Call[] {
  // A function in FROM may give plain values, not rows. Without an alias, its name is hard to foresee.
  const functions = all("RangeFunction", tree);
  const mayBeValue = (qualifier: string | undefined, name: string): boolean =>
    functions.some(({ alias }) => !alias || (alias.aliasname === qualifier && !namesOf(alias.colnames).includes(name)));

  return objectsIn(tree).flatMap((node): Call[] => {
    const call = as("FuncCall", node);
    if (call) return [{ ...pathOf(call.funcname), argumentCount: call.args?.length ?? 0 }];
    const operator = as("A_Expr", node)?.name ?? as("SubLink", node)?.operName ?? as("SortBy", node)?.useOp;
    if (operator) return [{ ...pathOf(operator), argumentCount: 2, isOperator: true }];
    const { schema: qualifier, name } = pathOf(as("ColumnRef", node)?.fields);
    if (qualifier !== undefined) return [{ name, argumentCount: 1, dotted: true, onRow: !mayBeValue(qualifier, name) }];
    return namesOf(as("A_Indirection", node)?.indirection).map((field) => ({
      name: field,
      argumentCount: 1,
      dotted: true,
    }));
  });
}
