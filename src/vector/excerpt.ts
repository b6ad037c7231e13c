/** A text on one line, cut at a word when it is longer than `most` characters. */
export function excerpt(text: string, most = 120): string {
  const line = text.replaceAll(/\s+/g, " ").trim();
  return line.length <= most ? line : `${line.slice(0, most).replace(/ \S*$/, "")}…`;
}
