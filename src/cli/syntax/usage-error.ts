import { AlmanacError } from "../../kernel/errors.ts";

/** A command line that cannot be read. Whether what it says is valid is for `invoke` to judge. */
export function usageError(message: string): AlmanacError {
  return new AlmanacError("INVALID_INPUT", message);
}

/** The user's own word, short enough for a message. */
export function quoted(word: string): string {
  return `"${word.length > 60 ? `${word.slice(0, 60)}…` : word}"`;
}
