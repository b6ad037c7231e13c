import { createReadStream } from "node:fs";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { AlmanacError, toAlmanacError } from "../kernel/errors.ts";
import type { InvokeOptions, Operation } from "../kernel/operation.ts";
import type { BodyAllowance } from "./allowance.ts";
import { readJson, saveBody, unsupportedBody } from "./body.ts";
import { type Exchange, JSON_TYPE, PARQUET_TYPE } from "./exchange.ts";
import { HttpError } from "./failure.ts";
import { setMetadata } from "./parquet-footer.ts";
import { fieldsOf, inputFromQuery } from "./query.ts";

export const REPORT_KEY = "almanac.report";
export const REPORT_HEADER = "almanac-report";
/** Proxies allow as little as 4 kB for all the headers of a response. */
const REPORT_HEADER_BYTES = 3000;
const SPINE_FILE = "spine.parquet";

/** Whether it delivers a table of rows, which can then come back as Parquet. */
export const givesRows = ({ input: { shape } }: Operation): boolean => "out" in shape && "into" in shape;
export const takesSpine = (operation: Operation): boolean => givesRows(operation) && "spine" in operation.input.shape;

export interface ParquetCall {
  readonly operation: Operation;
  readonly invoke: (input: unknown, options: InvokeOptions) => Promise<unknown>;
  readonly bodyLimit: BodyAllowance;
  readonly uploadLimit: BodyAllowance;
}

interface Report {
  readonly rowCount: number;
  readonly warnings?: readonly string[];
}

function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The counts, and as many of the warnings as fit. */
function headerOf({ rowCount, warnings = [] }: Report): string {
  let room = REPORT_HEADER_BYTES;
  const fitting = warnings.filter((warning) => (room -= asciiJson(warning).length + 1) > 0);
  return asciiJson({ rowCount, warningCount: warnings.length, warnings: fitting });
}

function refuseFields(input: Record<string, unknown>, names: readonly string[], why: string): void {
  const given = names.find((name) => name in input);
  if (given !== undefined) throw new AlmanacError("INVALID_INPUT", `Leave out "${given}": ${why}.`);
}

/** Answers with the rows as Parquet. They pass through files in a private folder, and never through this program's memory. */
export async function exchangeParquet(exchange: Exchange, call: ParquetCall): Promise<void> {
  const { operation } = call;
  const uploads = exchange.contentType === PARQUET_TYPE;
  if (uploads && !takesSpine(operation)) throw unsupportedBody(`${operation.name} takes ${JSON_TYPE}, not Parquet.`);
  if (!givesRows(operation)) {
    throw new HttpError("INVALID_INPUT", `${operation.name} gives no Parquet. Accept ${JSON_TYPE}.`, { status: 406 });
  }
  const input = uploads
    ? inputFromQuery(exchange.query, operation)
    : fieldsOf(await readJson(exchange, call.bodyLimit), "The body");
  refuseFields(input, ["out", "into", "limit"], "all the rows come back as Parquet");
  if (uploads) refuseFields(input, ["spine", "format"], "the spine is the Parquet in the body");

  const scratch = await mkdtemp(join(tmpdir(), "almanac-request-"));
  const [spine, out] = [join(scratch, SPINE_FILE), join(scratch, "rows.parquet")];
  // The folder means nothing to the client, and is gone by the time it reads the answer.
  const unplaced = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? value.replaceAll(`${scratch}${sep}`, "") : value;
  try {
    if (uploads) await saveBody(exchange, call.uploadLimit, spine);
    const result = await call.invoke({ ...input, ...(uploads && { spine }), out }, { scratch }).catch((thrown) => {
      const { code, message, details } = JSON.parse(JSON.stringify(toAlmanacError(thrown), unplaced)) as AlmanacError;
      throw new AlmanacError(code, message, details, thrown);
    });
    const report = JSON.stringify({ ...(result as Report), out: undefined, receiptFile: undefined }, unplaced);
    await setMetadata(out, REPORT_KEY, report);
    exchange.begin(200, PARQUET_TYPE, {
      "content-length": (await stat(out)).size,
      [REPORT_HEADER]: headerOf(JSON.parse(report) as Report),
    });
    await pipeline(createReadStream(out, { highWaterMark: 2 ** 20 }), exchange.response, { signal: exchange.signal });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
