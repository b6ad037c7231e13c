import { notAllowed, reachesEngineState, writesInWith } from "../../refusals.ts";
import { objectsIn } from "../../syntax-tree.ts";
import { as, namesOf } from "./syntax-tree.ts";

/** Types whose values are looked up in the system's catalog. Those of text search name only a language. */
export const CATALOG_TYPES = "^(reg(class|collation|namespace|oper|operator|proc|procedure|role|type)|aclitem)$";

/** Refuses syntax that does more than compute on the rows of named tables. */
export function checkSyntax(tree: unknown): void {
  for (const node of objectsIn(tree)) {
    const definition = as("CommonTableExpr", node);
    if (definition && !as("SelectStmt", definition.ctequery)) throw writesInWith();
    if (node.intoClause) throw notAllowed("SELECT INTO makes a table. Only reading is allowed here.");
    if (node.lockingClause) throw notAllowed("FOR UPDATE and FOR SHARE lock rows. Only reading is allowed here.");
    const type = namesOf(as("TypeCast", node)?.typeName?.names).at(-1) ?? "";
    if (new RegExp(CATALOG_TYPES).test(type.replace(/^_/, ""))) throw reachesEngineState(`The type ${type}`);
    const word = as("SQLValueFunction", node)?.op ?? "";
    if (/USER|ROLE|CATALOG|SCHEMA/.test(word)) throw reachesEngineState(word.replace("SVFOP_", "").toLowerCase());
  }
}
