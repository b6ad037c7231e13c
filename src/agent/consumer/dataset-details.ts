/** What a request for a dataset says besides its features. Times are as written, or in ISO 8601 once they are read. */
export interface Details {
  readonly name?: string | undefined;
  readonly at?: string | undefined;
  /** Makes it a history, of this window. */
  readonly window?: { readonly start?: string | undefined; readonly end?: string | undefined } | undefined;
  /** A file of labels to join the features to. */
  readonly spine?: string | undefined;
}

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const MONTH = `(?:${MONTHS.join("|")})[a-z]*\\.?`;
const DAY = String.raw`\d{1,2}(?:st|nd|rd|th)?`;
const TIME = [
  String.raw`\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:]+(?:Z|[+-][\d:]+)?)?`,
  String.raw`\d{1,4}[/.]\d\d?[/.]\d{1,4}`,
  String.raw`(?:the )?(?:${DAY} (?:of )?)?${MONTH}(?: ${DAY})?,? \d{4}`,
  "yesterday|today",
].join("|");

const WINDOW = new RegExp(`\\b(?:from|between|since) (${TIME})(?: (?:to|until|and|through) (${TIME}))?`, "i");
const INSTANT = new RegExp(`\\b(?:(?:as of|as at|at|on|for) )?(${TIME})\\b`, "i");
/** A time that is announced but cannot be read is kept, so that it is refused and not dropped. */
const OTHER_INSTANT = /\bas (?:of|at) (?!now\b)(.+?)(?=[,;?!]| with | and |\.?$)/i;
const NAME =
  /\b(?:(?:call|name|rename) (?:it|that|this|the \w+)(?: to)?|called|named|save (?:it|that) as)\s+["'`]?([\p{L}\p{N}_-]+)["'`]?/iu;
const SPINE = /[\w./-]+\.(?:csv|tsv|parquet|jsonl?)\b/i;
const HISTORY = /\b(?:history|over time)\b/i;

function isoOf(written: string): string {
  const daysBack = ["today", "yesterday"].indexOf(written.toLowerCase());
  if (daysBack >= 0) return new Date(Date.now() - daysBack * 86_400_000).toISOString().slice(0, 10);
  const month = MONTHS.findIndex((name) => written.toLowerCase().includes(name)) + 1;
  if (month === 0) return written;
  const day = /\b(\d{1,2})(?!\d)/.exec(written)?.[1] ?? "1";
  return `${written.slice(-4)}-${String(month).padStart(2, "0")}-${day.padStart(2, "0")}`;
}

/** The details that the text gives, and the text without them. */
export function detailsOf(text: string): Details & { readonly rest: string } {
  let rest = text;
  const take = (pattern: RegExp): (string | undefined)[] => {
    const match = pattern.exec(rest) ?? [];
    rest = rest.replace(pattern, " ");
    return match;
  };
  const [spine] = take(SPINE);
  const [, name] = take(NAME);
  const [start, end] = take(WINDOW)
    .slice(1)
    .map((time) => time && isoOf(time));
  const [, instant] = take(INSTANT);
  const at = instant === undefined ? take(OTHER_INSTANT)[1] : isoOf(instant);
  const isHistory = take(HISTORY).length > 0 || start !== undefined;
  return { rest, spine, name, at, window: isHistory ? { start, end } : undefined };
}
