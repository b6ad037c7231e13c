import { AlmanacError, type ErrorCode, messageOf } from "../../../kernel/errors.ts";
import { tooDeep } from "../refusals.ts";

const CODES: readonly (readonly [RegExp, ErrorCode, nextStep?: string])[] = [
  [/^Binder Error: (Referenced column|.* does not have a column named|Column .* does not exist)/, "UNKNOWN_COLUMN"],
  [
    /No function matches .*'[-+]\(TIMESTAMP, INTEGER/,
    "INVALID_SQL",
    "Give the number a unit, as in: $at - interval '30' day.",
  ],
  [
    /^Binder Error: Cannot compare .*INTERVAL/,
    "INVALID_SQL",
    "If a shell took $at for its own variable, put the SQL in single quotes.",
  ],
  [/^Conversion Error: .*"\$at"/, "QUERY_FAILED", "Write $at without quotes."],
  [/^(Parser|Binder|Catalog|Syntax|Not implemented) Error/i, "INVALID_SQL"],
  [/^Permission Error|read-only mode/, "SQL_NOT_ALLOWED"],
  [/^Out of Memory Error/, "OUT_OF_MEMORY", "Raise the memoryLimit setting, or free disk space for spilling."],
  [/^(IO|FATAL) Error|Failed to commit/, "IO_ERROR", "Check the path, its permissions and the free space."],
  [/^INTERNAL Error/, "INTERNAL"],
];

/** Codes a DuckDB failure. Its excerpt of the statement is dropped: that is our rewrite, not what the user wrote. */
export function engineError(error: unknown): AlmanacError {
  if (error instanceof AlmanacError) return error;
  const full = messageOf(error).replace(/^Failed to \w+ statements?: /, "");
  if (full.includes("Max expression depth limit")) return tooDeep();
  const [, code = "QUERY_FAILED", nextStep = ""] = CODES.find(([pattern]) => pattern.test(full)) ?? [];
  const message = full
    .replace(/\s*\nLINE \d+:.*$/s, "")
    .replace(/^[\w ]+ Error: /, "")
    .replace(/\s*Candidate functions:.*$/s, "")
    .replace(/[!.]?\s*Candidate bindings: (?:: )?(.*)/, ". Did you mean $1?")
    .slice(0, 1500)
    .trim()
    .replace(/!$|(?<![.?])$/, ".");
  return new AlmanacError(code, `${message} ${nextStep}`.trim(), {}, error);
}
