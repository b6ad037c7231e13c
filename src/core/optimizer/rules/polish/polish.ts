import { hasCode } from "../../../../kernel/errors.ts";
import type { Query } from "../query.ts";
import { laidOut } from "./layout.ts";
import { withPlainNames } from "./names.ts";

/** Makes what the rules added fit for a person to review. */
export async function polished(original: Query, text: string): Promise<string> {
  const rewritten = original.reread(text);
  if (!rewritten) return text;
  const named = withPlainNames(original, rewritten);
  return laidOut(original, named === rewritten || (await haveSameColumns(rewritten, named)) ? named : rewritten);
}

async function haveSameColumns(a: Query, b: Query): Promise<boolean> {
  try {
    return JSON.stringify(await a.describe(a.text)) === JSON.stringify(await b.describe(b.text));
  } catch (error) {
    if (hasCode(error, "INVALID_SQL")) return false;
    throw error;
  }
}
