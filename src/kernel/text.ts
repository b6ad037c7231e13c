import { distance } from "fastest-levenshtein";

/** Names are compared whatever their letter case, and shown as they were written. */
export function fold(name: string): string {
  return name.toLowerCase();
}

export function sameName(a: string, b: string): boolean {
  return fold(a) === fold(b);
}

/** `a, b and c`. */
export function spellList(items: readonly string[], conjunction = "and"): string {
  return items.length < 2 ? items.join("") : `${items.slice(0, -1).join(", ")} ${conjunction} ${items.at(-1)}`;
}

/** `"a", "b" and "c"`, cut after `most` names. */
export function quoteList(names: readonly string[], conjunction = "and", most = 12): string {
  const shown = names.slice(0, most).map((name) => `"${name}"`);
  if (names.length > most) shown.push(`${names.length - most} more`);
  return spellList(shown, conjunction);
}

export function plural(count: number, one: string, many = `${one}s`): string {
  // The first number that is formatted loads a locale, which takes longer than most commands' own work.
  const digits = Number.isInteger(count) && Math.abs(count) < 1000 ? String(count) : count.toLocaleString("en-US");
  return `${digits} ${count === 1 ? one : many}`;
}

/** Up to three of the candidates that `name` could be a misspelling or a part of, best first. */
export function closestNames(name: string, candidates: Iterable<string>): string[] {
  const wanted = fold(name).slice(0, 256);
  const tolerance = Math.max(2, Math.floor(wanted.length / 3));
  const scored = [...new Set(candidates)].map((candidate) => {
    const folded = fold(candidate);
    const edits = Math.min(distance(wanted, folded), distance(wanted, folded.slice(folded.lastIndexOf(".") + 1)));
    return { candidate, edits: wanted.length > 2 && folded.includes(wanted) ? Math.min(edits, tolerance) : edits };
  });
  return scored
    .filter(({ edits }) => edits <= tolerance && edits < wanted.length)
    .toSorted((a, b) => a.edits - b.edits)
    .filter(({ edits }, _, [best]) => edits <= (best?.edits ?? 0) + 1)
    .slice(0, 3)
    .map(({ candidate }) => candidate);
}

/** A sentence to append to a message, with its leading space; empty when nothing is close. */
export function didYouMean(name: string, candidates: Iterable<string>): string {
  const closest = closestNames(name, candidates);
  return closest.length === 0 ? "" : ` Did you mean ${quoteList(closest, "or")}?`;
}

/** One word of a shell command that a message tells the user to run. */
export function shellWord(text: string): string {
  return /^[\w./:@%+=,-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/** As SQL quotes a name, and CSV a field. */
export function doubleQuoted(text: string): string {
  return `"${text.replaceAll('"', '""')}"`;
}
