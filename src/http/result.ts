import { pipeline } from "node:stream/promises";
import { type Exchange, JSON_TYPE } from "./exchange.ts";

const ROWS_AT_ONCE = 5000;

function* inPieces(rows: readonly unknown[], rest: object): Generator<string> {
  yield JSON.stringify({ ...rest, rows: [] }).slice(0, -"]}".length);
  for (let first = 0; first < rows.length; first += ROWS_AT_ONCE) {
    yield `${first === 0 ? "" : ","}${JSON.stringify(rows.slice(first, first + ROWS_AT_ONCE)).slice(1, -1)}`;
  }
  yield "]}";
}

/** Many rows go out piece by piece: as one text, a million would hold up every other request, or not fit at all. */
export function sendResult(exchange: Exchange, result: unknown): Promise<void> | void {
  const { rows } = result as { rows?: unknown };
  if (!Array.isArray(rows) || rows.length <= ROWS_AT_ONCE) return exchange.sendJson(result);
  const { rows: _rows, ...rest } = result as { rows: unknown };
  exchange.begin(200, JSON_TYPE);
  return pipeline(inPieces(rows, rest), exchange.response, { signal: exchange.signal });
}
