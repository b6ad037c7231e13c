import { AlmanacError, toAlmanacError } from "../../kernel/errors.ts";

export interface Place {
  /** The path, as it is shown. */
  readonly file: string;
  readonly line?: number | undefined;
}

/** The error with its place in front, as `file:line`, which editors and terminals can open. */
export function placed(error: AlmanacError, { file, line }: Place): AlmanacError {
  const message = `${line === undefined ? file : `${file}:${line}`}: ${error.message}`;
  return new AlmanacError(error.code, message, { ...error.details, file, line }, error.cause);
}

export function invalidAt(place: Place, message: string): AlmanacError {
  return placed(new AlmanacError("INVALID_DEFINITION", message), place);
}

/** Runs `work`, and puts down to the file whatever failure its author can mend. */
export async function inFile<T>({ file, text }: { file: string; text: string }, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (thrown) {
    const error = toAlmanacError(thrown);
    if (error.kind === "cancelled" || error.kind === "unavailable") throw error;
    throw placed(error, { file, line: lineOf(error, text) });
  }
}

/** Compiling gives no positions, but its errors quote the word at fault. If one line alone has it, that is the line. */
function lineOf({ message }: AlmanacError, text: string): number | undefined {
  const stated = /\. Correct line (\d+), column/.exec(message)?.[1];
  if (stated !== undefined) return Number(stated);
  const quoted = /"([^"]+)"/.exec(message)?.[1];
  if (quoted === undefined) return undefined;
  const word = new RegExp(String.raw`(?<!\w)${quoted.replaceAll(/\W/g, String.raw`\$&`)}(?!\w)`, "i");
  const lines = text.split("\n").flatMap((line, index) => (word.test(line) ? [index + 1] : []));
  return lines.length === 1 ? lines[0] : undefined;
}
