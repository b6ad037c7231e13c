import { uniqueBy } from "../../kernel/collections.ts";
import { fold, sameName } from "../../kernel/text.ts";
import { search } from "../../vector/search.ts";
import { CODE_WORD, WORD } from "../code-words.ts";
import type { Catalog } from "../consumer/catalog.ts";
import { nameInStore } from "../consumer/mentions.ts";
import { type Citation, eachOnce } from "../consumer/reply.ts";

/** An answer with more names than this is no answer, and each costs a search. */
const MOST_NAMES = 200;

/** With the attached store that it is in, if it gives one. */
const DOTTED = new RegExp(String.raw`(?<![\p{L}\p{N}_$])(?:${WORD}:)?${WORD}(?:\.${WORD})*`, "gu");
const LOOKS_LIKE_CODE = new RegExp(CODE_WORD, "u");
const QUOTED = /(?<!`)`([^`\n]+)`(?!`)/g;
/** Whatever a Markdown reader would fetch or link to. */
const ADDRESS = /(?:\b[a-z][a-z\d+.-]*:)?\/\/[^\s)>"'`]*[^\s)>"'`.,;]|(?<=\]\()[^\s)]+/gi;

export interface Evidence {
  readonly question: string;
  /** The answer from the catalog alone. It repeats the question's names, known or not. */
  readonly draft: string;
  /** The texts that the tools returned. Failures are left out, since they repeat the names that the model made up. */
  readonly results: readonly string[];
}

export interface Grounding {
  /** The catalog's objects among the names, in the answer's order. */
  readonly citations: Citation[];
  /** Names that only the question has. An answer may repeat them, to say that they do not exist. */
  readonly unknown: string[];
  /** Names of what is not in the catalog, such as views, that the draft or a tool gave. */
  readonly others: string[];
  /** Names and addresses that nothing bears out. */
  readonly invented: string[];
}

/** The texts in a tool's result. The names of its fields are ours, and bear nothing out. */
export function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

function namesIn(text: string): string[] {
  return text.match(DOTTED) ?? [];
}

/** Each name whole, and its tails: `shop.spend.total` bears out `spend.total`, but not `refunds.total`. */
function spellingsIn(texts: readonly string[]): Set<string> {
  const names = texts.flatMap((text) => namesIn(fold(text)));
  return new Set(
    names
      .flatMap((name) => [name, ...name.split(":")])
      .flatMap((name) => name.split(".").flatMap((part, at, parts) => [part, parts.slice(at).join(".")])),
  );
}

interface Grounds {
  readonly shown: readonly string[];
  readonly returned: ReadonlySet<string>;
  readonly given: ReadonlySet<string>;
  readonly asked: ReadonlySet<string>;
}

/** Reads the evidence once, for all the texts that are held against it. */
export function groundsOf({ question, draft, results }: Evidence): Grounds {
  const shown = [draft, ...results];
  return { shown, returned: spellingsIn(results), given: spellingsIn(shown), asked: spellingsIn([question]) };
}

/** Backticks are for what is cited, so other names go in quotes. */
export function requoted(text: string, { unknown, others }: Pick<Grounding, "unknown" | "others">): string {
  return [...unknown, ...others].reduce((rest, name) => rest.replaceAll(`\`${name}\``, () => `"${name}"`), text);
}

/** Sorts the names of a model's answer by what bears them out. */
export async function groundingOf(
  answer: string,
  { shown, returned, given, asked }: Grounds,
  catalog: Catalog,
): Promise<Grounding> {
  const addresses = answer.match(ADDRESS) ?? [];
  const prose = answer.replaceAll(ADDRESS, " ");
  const quoted = [...prose.matchAll(QUOTED)].map(([, span = ""]) => span);
  const isWhole = (span: string): boolean => namesIn(span)[0] === span;
  const names = uniqueBy(
    [...namesIn(prose).filter((name) => quoted.includes(name) || LOOKS_LIKE_CODE.test(name)), ...quoted],
    fold,
  );
  const grounding: Grounding = {
    citations: [],
    unknown: [],
    others: [],
    invented: [
      ...addresses.filter((address) => !shown.some((text) => text.includes(address))),
      ...names.slice(MOST_NAMES),
    ],
  };
  for (const name of names.slice(0, MOST_NAMES)) {
    const objects = await objectsNamed(name, catalog);
    // Of several objects with one bare name, those that the model has looked at.
    const seen = objects.filter((object) => given.has(fold(object.name)));
    grounding.citations.push(...(seen.length > 0 ? seen : objects));
    // Any other span is SQL or a command, whose own names are in the list already.
    const isName = isWhole(name) || !/[\s(]/.test(name);
    if (objects.length > 0 || !isName) continue;
    const isGiven = isWhole(name) ? given.has(fold(name)) : shown.some((text) => text.includes(name));
    if (asked.has(fold(name)) && !returned.has(fold(name))) grounding.unknown.push(name);
    else (isGiven ? grounding.others : grounding.invented).push(name);
  }
  return { ...grounding, citations: eachOnce(grounding.citations) };
}

/** As elsewhere, a whole name goes before a bare one, and a feature before a source's column. */
async function objectsNamed(name: string, catalog: Catalog): Promise<Citation[]> {
  if (name.trim() === "" || name.length > 256) return [];
  const { hits } = await catalog(search, { query: name, mode: "keyword", limit: 20 });
  const whole = hits.filter((hit) => sameName(hit.name, name) || sameName(`${hit.domain}.${hit.name}`, name));
  const bare = hits.filter((hit) => {
    const inStore = hit.store !== undefined && fold(name).startsWith(`${hit.store}:`);
    return fold(`.${nameInStore(hit)}`).endsWith(fold(`.${inStore ? nameInStore({ ...hit, name }) : name}`));
  });
  const best = [whole, bare.filter(({ kind }) => kind !== "column"), bare].find((some) => some.length > 0) ?? [];
  return best.map(({ kind, name: full }) => ({ kind, name: full }));
}
