/** A row of a CSV file's head or tail. These only show the layout: the engine reads the values. */
export interface CsvRecord {
  /** Without quotes and surrounding spaces. */
  readonly cells: readonly string[];
  /** As written, without its line end. */
  readonly text: string;
  /** Empty where the text stops first. */
  readonly lineEnd: string;
  /** Whether a cell opens with a quote and does not end with its partner. */
  readonly strayQuote: boolean;
  /** Where it starts, from 1. */
  readonly line: number;
}

export const LINE_END: RegExp = /\r\n|\r|\n/g;
/** A number, a date or a time: what a column name seldom is. */
const FIGURE = /^[-+]?[.,]?\d[\d.,:/ TZ+-]*$/;

export function isFigure(text: string): boolean {
  return FIGURE.test(text);
}

export function filledCells({ cells }: CsvRecord): string[] {
  return cells.filter((text) => text !== "");
}

export function isBlank({ cells }: CsvRecord): boolean {
  return cells.every((text) => text === "");
}

/** The character as a regular expression that JavaScript and DuckDB read alike, also inside brackets. */
export function escapeCharacter(character: string): string {
  return character.replace(/[\\^$.*+?()[\]{}|-]/, "\\$&");
}

export function parseRecords(text: string, delimiter: string, most: number): CsvRecord[] {
  const separator = escapeCharacter(delimiter);
  const padding = delimiter === " " ? "" : " *";
  const cellPattern = new RegExp(
    `(?:${padding}"([^"]*(?:""[^"]*)*)"${padding}|([^${separator}\\r\\n]*))(${separator}|\\r\\n|\\r|\\n|$)`,
    "y",
  );
  const records: CsvRecord[] = [];
  let line = 1;
  while (cellPattern.lastIndex < text.length && records.length < most) {
    const start = cellPattern.lastIndex;
    const cells: string[] = [];
    let end = delimiter;
    let strayQuote = false;
    while (end === delimiter) {
      const [, quoted, bare = "", after = ""] = cellPattern.exec(text) ?? [];
      cells.push((quoted?.replaceAll('""', '"') ?? bare).trim());
      strayQuote ||= bare.trimStart().startsWith('"');
      end = after;
    }
    const written = text.slice(start, cellPattern.lastIndex - end.length);
    records.push({ cells, text: written, lineEnd: end, strayQuote, line });
    line += 1 + (written.match(LINE_END)?.length ?? 0);
  }
  return records;
}

/** The number of cells that most rows have, and how many rows have it. The larger wins a tie. */
export function usualWidth(records: readonly CsvRecord[]): { width: number; rows: number } {
  const counts = new Map<number, number>();
  for (const { cells } of records) counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1);
  const [width, rows] = [...counts].toSorted((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [0, 0];
  return { width, rows };
}
