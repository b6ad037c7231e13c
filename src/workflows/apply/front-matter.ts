import { invalidAt } from "./place.ts";

/** The two parts of a file. Each is padded with empty lines, so that its line numbers are the file's. */
export interface FileParts {
  readonly header: string;
  /** The line of the opening `---`. */
  readonly headerLine: number;
  /** `undefined` when nothing but comments follows the header. */
  readonly body: string | undefined;
}

/** `---`, bare or with the marks of a SQL comment around it. */
const FENCE = /^\s*(?:(?:\/\*+|--|\*)\s*)?---\s*(?:\*\/\s*)?$/;
const COMMENTS = /--.*|\/\*[\s\S]*?(?:\*\/|$)/g;
const COMMENT_MARKS = [/^\s*--/, /^\s*\*(?=\s|$)/];

const hasSql = (sql: string): boolean => sql.replaceAll(COMMENTS, "").trim() !== "";
const endsInsideComment = (sql: string): boolean => !hasSql(`${sql}\nx`);

/** Finds the YAML between `---` lines at the top of a file: bare, in a block comment or in line comments. */
export function splitFile(file: string, text: string): FileParts {
  const lines = text.split("\n");
  const open = lines.findIndex((line) => FENCE.test(line));
  if (open < 0 || hasSql(lines.slice(0, open).join("\n"))) {
    throw invalidAt(
      { file, line: 1 },
      `The file does not start with a header. Put one between two lines of "---", with at least "entity: <key column>", or move the file out of the folder.`,
    );
  }
  const close = lines.findIndex((line, index) => index > open && FENCE.test(line));
  if (close < 0) {
    throw invalidAt({ file, line: open + 1 }, `The header that starts here has no end. Close it with a line of "---".`);
  }

  let body = "\n".repeat(close + 1) + lines.slice(close + 1).join("\n");
  if (endsInsideComment(lines.slice(0, open + 1).join("\n")) && !lines[close]?.includes("*/")) {
    const end = body.indexOf("*/");
    if (end < 0) {
      throw invalidAt({ file, line: close + 1 }, `The comment around the header has no end. Close it with "*/".`);
    }
    body = body.slice(0, end + 2).replaceAll(/./g, " ") + body.slice(end + 2);
  }
  return {
    header: `${"\n".repeat(open + 1)}${uncommented(lines.slice(open + 1, close)).join("\n")}\n`,
    headerLine: open + 1,
    body: hasSql(body) ? body : undefined,
  };
}

function uncommented(lines: readonly string[]): readonly string[] {
  const mark = COMMENT_MARKS.find((pattern) => lines.every((line) => line.trim() === "" || pattern.test(line)));
  return mark ? lines.map((line) => line.replace(mark, "")) : lines;
}
