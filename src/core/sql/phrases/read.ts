import { AlmanacError } from "../../../kernel/errors.ts";
import type { Dialect } from "../../engines/dialect.ts";
import type { Phrase } from "./phrase.ts";

/** The tree of one query, or `undefined` where its syntax is not known. It is advice, never a guard. */
export function readPhrases(text: string, dialect: Pick<Dialect, "phrases">): Phrase | undefined {
  try {
    return dialect.phrases(text);
  } catch (error) {
    if (error instanceof AlmanacError) return undefined;
    throw error;
  }
}
