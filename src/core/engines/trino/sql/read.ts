import { Cursor } from "../../../sql/phrases/cursor.ts";
import type { Phrase } from "../../../sql/phrases/phrase.ts";
import { oneStatement } from "../../../sql/phrases/tokens.ts";
import { withinStack } from "../../refusals.ts";
import { Grammar } from "./grammar.ts";
import { tokensIn } from "./tokens.ts";

const STATEMENTS =
  /^(insert|update|delete|merge|truncate|create|alter|drop|comment|refresh|analyze|call|grant|revoke|deny|use|set|reset|show|desc(ribe)?|explain|prepare|execute|deallocate|start|begin|commit|rollback|copy)$/;

/** The tree of exactly one query. It is the dialect's `phrases`. */
export function readTrino(text: string): Phrase {
  const c = new Cursor(text, oneStatement(tokensIn(text), STATEMENTS));
  const root = withinStack(() => new Grammar(c).query());
  if (c.peek() && c.key() !== ";") c.fail("the end of the query");
  return root;
}
