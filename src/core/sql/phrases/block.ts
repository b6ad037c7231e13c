import { fold } from "../../../kernel/text.ts";
import type { Span } from "../../engines/engine.ts";
import {
  aliasOf,
  isPhrase,
  namesOf,
  type Phrase,
  partOf,
  phrasesOf,
  says,
  spanOf,
  type Token,
  tokensOf,
} from "./phrase.ts";
import { aggregatesIn, bare, columnName, ownPhrases } from "./terms.ts";

/** `from` is the first source and any after a comma. `other` is ASOF, SEMI, ANTI, NATURAL, POSITIONAL or a nested join. */
type JoinKind = "from" | "inner" | "cross" | "left" | "right" | "full" | "other";

/** One thing in FROM. */
export interface Source {
  /** A `table`, `derived`, `function`, `operator` or `pivot`. */
  readonly phrase: Phrase;
  /** What qualifies its columns, in lower case. Empty for a subquery without an alias. */
  readonly name: string;
  /** Of a table or a name from WITH, as written. */
  readonly path: readonly string[];
  readonly join: JoinKind;
  readonly on: Phrase | undefined;
  /** In lower case. */
  readonly using: readonly string[];
  /** From the comma or the first word of its join to the end of its condition. */
  readonly span: Span;
}

export interface Item {
  readonly phrase: Phrase;
  /** An expression or a `star`. */
  readonly value: Phrase;
  /** Its alias or its column's name, in lower case. */
  readonly name: string | undefined;
}

/** One SELECT. Each clause is its phrase, keywords included. */
export interface Block {
  readonly select: Phrase;
  /** The query whose whole body it is. None for a bare branch of a set operation. */
  readonly query: Phrase | undefined;
  readonly distinct: Phrase | undefined;
  readonly items: readonly Item[];
  readonly from: Phrase | undefined;
  readonly sources: readonly Source[];
  readonly where: Phrase | undefined;
  readonly groups: Phrase | undefined;
  readonly having: Phrase | undefined;
  readonly qualify: Phrase | undefined;
  readonly order: Phrase | undefined;
  /** LIMIT, TOP or SAMPLE. */
  readonly limit: Phrase | undefined;
  /** Whether it has GROUP BY, HAVING or an aggregate. */
  readonly isGrouped: boolean;
  readonly hasWindows: boolean;
}

export function toBlock(select: Phrase, above: Phrase | undefined): Block {
  const query = above?.kind === "query" ? above : undefined;
  const filter = (word: string): Phrase | undefined => phrasesOf(select, "filter").find((one) => says(one, word));
  const [from, groups, having] = [partOf(select, "from"), partOf(select, "groups"), filter("having")];
  const order = partOf(select, "order") ?? partOf(query, "order");
  return {
    select,
    query,
    distinct: partOf(select, "distinct"),
    items: phrasesOf(select, "item").map(toItem),
    from,
    sources: from ? sourcesIn(from) : [],
    where: filter("where"),
    groups,
    having,
    qualify: filter("qualify"),
    order,
    limit: partOf(select, "top", "sample") ?? partOf(query, "top"),
    isGrouped: Boolean(groups ?? having) || [select, order].some((part) => aggregatesIn(part).length > 0),
    hasWindows: [select, order].some((part) => ownPhrases(part, "window").length > 0),
  };
}

function toItem(phrase: Phrase): Item {
  const value = partOf(phrase) ?? phrase;
  const alias = aliasOf(phrase);
  const own = bare(value).kind === "column" ? columnName(bare(value)) : undefined;
  return { phrase, value, name: alias === undefined ? own : fold(alias) };
}

function sourcesIn(from: Phrase): Source[] {
  return from.parts.flatMap((part, index) => {
    if (!isPhrase(part)) return [];
    const [first, ...others] = joinedIn(part);
    const start = spanOf(index > 1 ? from.parts[index - 1] : part)[0];
    return first ? [{ ...first, span: [start, first.span[1]] as const }, ...others] : [];
  });
}

function joinedIn(phrase: Phrase): Source[] {
  if (phrase.kind !== "join") {
    const path = phrase.kind === "table" ? namesOf(partOf(phrase, "path")) : [];
    const name = fold(aliasOf(phrase) ?? namesOf(partOf(phrase, "path")).at(-1) ?? "");
    return [{ phrase, name, path, join: "from", on: undefined, using: [], span: spanOf(phrase) }];
  }
  const sources: Source[] = [];
  let words: Token[] = [];
  for (const part of phrase.parts) {
    if (!isPhrase(part)) {
      if (part.kind === "word") words.push(part);
      continue;
    }
    const last = words.some(({ key }) => key === "on" || key === "using") ? sources.pop() : undefined;
    sources.push(...(last ? [conditioned(last, part)] : joining(joinedIn(part), words)));
    words = [];
  }
  return tokensOf(phrase)[0]?.key === "(" && sources.length > 1 ? sources.map(unfollowed) : sources;
}

const unfollowed = (source: Source): Source => ({ ...source, join: "other" });

function conditioned(source: Source, condition: Phrase): Source {
  const span = [source.span[0], spanOf(condition)[1]] as const;
  if (condition.kind === "names") return { ...source, span, using: namesOf(condition).map(fold) };
  return { ...source, span, on: condition };
}

function joining(sources: Source[], [word]: Token[]): Source[] {
  if (!word) return sources;
  const side = word.key === "join" ? "inner" : word.key;
  const join = (["inner", "cross", "left", "right", "full"] as const).find((kind) => kind === side) ?? "other";
  if (sources.length > 1) return sources.map(unfollowed);
  return sources.map((source) => ({ ...source, join, span: [word.start, source.span[1]] }));
}
