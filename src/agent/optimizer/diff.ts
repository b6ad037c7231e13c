import { diffLines } from "diff";

/** Comparing texts that share no line takes time by the square of their length. */
const MOST_EDITS = 2000;

const marked = (mark: string, text: string): string[] =>
  text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => mark + line);

/** Every line of both texts, after `-`, `+` or a space. */
export function diffOf(original: string, rewrite: string): string {
  const [a, b] = [original, rewrite].map((text) => `${text.replaceAll("\r\n", "\n").trim()}\n`) as [string, string];
  const changes = diffLines(a, b, { maxEditLength: MOST_EDITS });
  const lines = changes?.flatMap(({ added, removed, value }) => marked(added ? "+" : removed ? "-" : " ", value));
  return (lines ?? [...marked("-", a), ...marked("+", b)]).join("\n");
}
