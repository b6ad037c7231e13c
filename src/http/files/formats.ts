import { extname } from "node:path";
import { AlmanacError } from "../../kernel/errors.ts";
import type { Operation } from "../../kernel/operation.ts";
import { type Exchange, JSON_TYPE } from "../exchange.ts";

export const PARQUET_TYPE = "application/vnd.apache.parquet";
const CSV_TYPE = "text/csv";
export const FORM_TYPE = "multipart/form-data";

/** With the extension that each stands for. A web page can declare none of them without asking the server first. */
export const UPLOAD_TYPES: ReadonlyMap<string, string> = new Map([
  [PARQUET_TYPE, ".parquet"],
  [CSV_TYPE, ".csv"],
  ["text/tab-separated-values", ".tsv"],
  ["application/jsonl", ".jsonl"],
  ["application/x-ndjson", ".jsonl"],
  ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", ".xlsx"],
  ["application/octet-stream", ""],
]);

export const DOWNLOAD_TYPES: ReadonlyMap<string, string> = new Map([
  [PARQUET_TYPE, ".parquet"],
  [CSV_TYPE, ".csv"],
]);

/** Leaves room for an extension within what file systems allow. */
const NAME_BYTES = 240;

/** Whether it delivers a table of rows, which can then come back as a file. */
export function givesRows({ input, output }: Operation): boolean {
  return "out" in input.shape && "rowCount" in output.shape && "rows" in output.shape;
}

export const takesSpine = ({ input }: Operation): boolean => "spine" in input.shape;

export const isUpload = (exchange: Exchange): boolean => UPLOAD_TYPES.has(exchange.contentType);

export function asksForFile(exchange: Exchange): boolean {
  return exchange.accepts(PARQUET_TYPE) || exchange.accepts(CSV_TYPE) || exchange.accepts(FORM_TYPE);
}

/** The type of the file to answer with, or none for JSON. */
export function downloadType(exchange: Exchange, operation: Operation): string | undefined {
  if (!asksForFile(exchange) && (exchange.accepts(JSON_TYPE) || !givesRows(operation))) return undefined;
  const named = [...DOWNLOAD_TYPES.keys()].find((type) => exchange.accepts(type));
  return named ?? (exchange.contentType === CSV_TYPE ? CSV_TYPE : PARQUET_TYPE);
}

/** What an upload is saved as. The readers go by its extension. */
export function uploadName({ contentType }: Exchange, given: unknown = "spine"): string {
  if (typeof given !== "string" || /^[. ]*$|[/\\]/.test(given) || Buffer.byteLength(given) > NAME_BYTES) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `Leave out "spine", or make it a name for the file in the body, such as labels.csv: no folder, and at most ${NAME_BYTES} bytes.`,
    );
  }
  // Some file systems refuse these.
  const name = given.replaceAll(/[\p{Cc}:*?"<>|]/gu, "_");
  return extname(name) === "" ? `${name}${UPLOAD_TYPES.get(contentType)}` : name;
}
