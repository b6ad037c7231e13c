import { readFile, stat, writeFile } from "node:fs/promises";
import { AlmanacError } from "../../../kernel/errors.ts";
import { RECEIPT_FORMAT, Receipt } from "./receipt.ts";

export const RECEIPT_BYTES = 50_000_000;
const RECEIPT_SUFFIX = ".receipt.json";

/** The files that go with a training set. No pattern for data files picks them up. */
export function companionsOf(path: string): { trainingSet: string; receipt: string; spine: string } {
  const trainingSet = path.endsWith(RECEIPT_SUFFIX) ? path.slice(0, -RECEIPT_SUFFIX.length) : path;
  return { trainingSet, receipt: `${trainingSet}${RECEIPT_SUFFIX}`, spine: `${trainingSet}.spine` };
}

export function writeReceipt(path: string, receipt: Receipt): Promise<void> {
  return writeFile(path, `${JSON.stringify(receipt, null, 2)}\n`);
}

export async function readReceipt(path: string): Promise<Receipt> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) {
    throw new AlmanacError("FILE_NOT_FOUND", `There is no receipt at ${path}. Name the one that dataset.join wrote.`);
  }
  if (found.size > RECEIPT_BYTES) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `${path} is over 50 MB, so it is no receipt. Name the .receipt.json file.`,
    );
  }
  return parseReceipt(new TextDecoder().decode(await readFile(path)), path);
}

/** @param origin - Where the text came from, for messages. */
export function parseReceipt(text: string, origin: string): Receipt {
  const invalid = (why: string): AlmanacError =>
    new AlmanacError("INVALID_FILE", `${origin} is not a whole receipt: ${why}. Use it as dataset.join wrote it.`);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw invalid("it is not JSON in UTF-8");
  }
  if (Number((json as { format?: unknown } | null)?.format) > RECEIPT_FORMAT) {
    throw new AlmanacError("FORMAT_TOO_NEW", `${origin} was written by a newer Almanac. Upgrade to reproduce it.`);
  }
  const { data, error } = Receipt.safeParse(json);
  if (!data) throw invalid(`"${error.issues[0]?.path.join(".")}" is missing or of the wrong form`);
  return data;
}
