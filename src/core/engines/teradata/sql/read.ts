import { Cursor } from "../../../sql/phrases/cursor.ts";
import { type Phrase, spanOf, spell } from "../../../sql/phrases/phrase.ts";
import { findReferences, type References } from "../../../sql/phrases/references.ts";
import { blank, oneStatement } from "../../../sql/phrases/tokens.ts";
import { notAllowed, notOneSelect, withinStack } from "../../refusals.ts";
import { Grammar } from "./grammar.ts";
import { checkQuery } from "./guard.ts";
import { dottedName } from "./names.ts";
import { tokensIn } from "./tokens.ts";

export interface Reading extends References {
  /** Comments and LOCKING are blanked, so that the driver and the server see only what was checked here. */
  readonly text: string;
  readonly root: Phrase;
}

const STATEMENTS =
  /^(ins(ert)?|upd(ate)?|del(ete)?|merge|create|c[tvm]|replace|drop|alter|rename|modify|grant|revoke|give|call|exec(ute)?|set|ss|database|begin|end|bt|et|commit|rollback|abort|collect|comment|help|show|explain|using|nontemporal|diagnostic|checkpoint|dump|flush|echo|truncate|copy)$/;

/** Reads exactly one SELECT. Teradata has no read-only transaction, so nothing else stands between this and a write. */
export function readSelect(original: string): Reading {
  const c = new Cursor(original, oneStatement(tokensIn(original), STATEMENTS));
  while (c.accept("locking", "lock")) lock(c);
  if (STATEMENTS.test(c.key())) throw notOneSelect();
  const root = withinStack(() => new Grammar(c).query());
  if (c.peek() && c.key() !== ";") c.fail("the end of the query");
  const references = findReferences(root, "all");
  checkQuery(root, references);
  return { ...references, root, text: blank(original.slice(0, spanOf(root)[0])) + spell(root).trimStart() };
}

function lock(c: Cursor): void {
  if (!c.accept("row")) {
    c.accept("table", "view", "database");
    dottedName(c);
  }
  c.accept("for", "in");
  if (/^(write|excl|exclusive)$/.test(c.key())) {
    throw notAllowed(`A ${c.key().toUpperCase()} lock keeps others out. Only reading is allowed here.`);
  }
  c.expect("access", "read", "share", "checksum", "load committed");
  c.accept("mode");
  c.accept("nowait");
}
