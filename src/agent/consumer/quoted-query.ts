const FENCED = /(`{3,})(?:sql\b)?([\s\S]+?)\1|`(\s*(?:select|with)\b[^`]+)`/i;
const START = /\b(?:select\b(?=[\s\S]*\bfrom\b)|with\s+(?:recursive\s+)?\S+\s+as\s*\()/i;

export interface QuotedQuery {
  readonly sql: string;
  /** The question, with words in the place of its SQL. */
  readonly rest: string;
  /** By backticks, a colon or a line break. Otherwise it may be English, as in "select features from spend". */
  readonly isSetApart: boolean;
}

/** The SELECT that a question holds: in backticks, or from its first word to the end. */
export function quotedQueryIn(question: string): QuotedQuery | undefined {
  const fenced = FENCED.exec(question);
  const start = fenced?.index ?? question.search(START);
  if (start < 0) return undefined;
  const before = question.slice(0, start);
  const after = fenced ? question.slice(start + fenced[0].length) : "";
  const words = `${before} ${after}`.replace(
    /\b(?:this|that|my|the following)(?: (?:query|sql|select))?\b/i,
    "this query",
  );
  return {
    sql: (fenced ? (fenced[2] ?? fenced[3] ?? "") : question.slice(start).replace(/\?$/, "")).trim(),
    rest: words.includes("this query") ? words : `${before} this query ${after}`,
    isSetApart: fenced !== null || /[:?\n]\s*$/.test(before),
  };
}
