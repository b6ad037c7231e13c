import measure from "fast-string-truncated-width";

const ASCII = /^[ -~]*$/;

/** In terminal columns: wide characters take two, and combining ones none. */
export function widthOf(line: string): number {
  return ASCII.test(line) ? line.length : measure(line).width;
}

/** Ends with `…` when something was left out. */
export function cut(line: string, width: number): string {
  const { index, truncated } = measure(line, { limit: width, ellipsisWidth: 1 });
  // The index can fall inside a surrogate pair.
  return truncated ? `${line.slice(0, index).replace(/\p{Surrogate}$/u, "")}…` : line;
}

/** Breaks a line between words. A word that is too long stays whole. */
export function wrap(line: string, width: number): string {
  const lines: string[] = [];
  for (const word of line.split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && widthOf(`${last} ${word}`) <= width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines.join("\n");
}
