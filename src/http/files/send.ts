import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Exchange, JSON_TYPE } from "../exchange.ts";
import { FORM_TYPE, PARQUET_TYPE } from "./formats.ts";
import { setMetadata } from "./parquet-footer.ts";

export const REPORT_KEY = "almanac.report";
export const REPORT_HEADER = "almanac-report";
/** Proxies allow as little as 4 kB for all the headers of a response. */
const REPORT_HEADER_BYTES = 3000;

export interface Report {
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

/** What stands around a file in a form of two parts, the report and the rows. */
function formAround(name: string, type: string, report: Report): { type: string; before: string; after: string } {
  const boundary = randomUUID();
  const part = (fields: string, partType: string): string =>
    `--${boundary}\r\nContent-Disposition: form-data; ${fields}\r\nContent-Type: ${partType}\r\n\r\n`;
  return {
    type: `${FORM_TYPE}; boundary=${boundary}`,
    before: `${part('name="report"', JSON_TYPE)}${JSON.stringify(report)}\r\n${part(`name="rows"; filename="${name}"`, type)}`,
    after: `\r\n--${boundary}--\r\n`,
  };
}

/** Answers with a file of rows, and with their report wherever the format has room for it. */
export async function sendRows(exchange: Exchange, path: string, fileType: string, report: Report): Promise<void> {
  if (fileType === PARQUET_TYPE) await setMetadata(path, REPORT_KEY, JSON.stringify(report));
  const bare = { type: fileType === PARQUET_TYPE ? fileType : `${fileType}; charset=utf-8`, before: "", after: "" };
  const { type, before, after } = exchange.accepts(FORM_TYPE) ? formAround(basename(path), bare.type, report) : bare;
  exchange.begin(200, type, {
    "content-length": (await stat(path)).size + Buffer.byteLength(before + after),
    [REPORT_HEADER]: headerOf(report),
  });
  async function* body(): AsyncGenerator<Buffer | string> {
    yield before;
    yield* createReadStream(path, { highWaterMark: 2 ** 20 });
    yield after;
  }
  await pipeline(body, exchange.response, { signal: exchange.signal });
}
