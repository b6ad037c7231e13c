import { fold } from "../../../kernel/text.ts";
import { isAggregate } from "../outline.ts";
import type { SelectList, ShapeNode } from "../shape.ts";
import {
  aliasOf,
  everyPhrase,
  isPhrase,
  type Kind,
  lastNameOf,
  nameIn,
  namesOf,
  type Phrase,
  partOf,
  phrasesOf,
  says,
  type Token,
  tokensOf,
} from "./phrase.ts";

/** The kinds of phrase between a select and those in its FROM and WITH clauses, and above a star in its list. */
const PLUMBING = new Set<Kind>(["select", "from", "join", "derived", "with", "definition", "item", "star"]);
const SYNONYMS = new Map(Object.entries({ sel: "select", minus: "except", "^=": "<>", "!=": "<>" }));
const NOISE = new Set(["as", "inner", "outer", "asc"]);

export function toShape(root: Phrase): ShapeNode {
  // How far back a conversion reaches is the engine's to say, so near one no parentheses are taken for layout.
  const keepsParentheses = everyPhrase(root, "conversion").length > 0;

  function convert(phrase: Phrase): ShapeNode {
    const { kind } = phrase;
    const inner = phrasesOf(phrase);
    const [first] = inner;
    const encloses = kind === "nested" || kind === "query" || (kind === "parentheses" && !keepsParentheses);
    if (encloses && first && inner.length === 1) return convert(first);
    const body = kind === "query" ? partOf(phrase, "select") : undefined;
    if (body) return convert({ ...body, parts: [...inner.filter((part) => part !== body), ...body.parts] });

    const listed = (part: Phrase | Token): boolean =>
      kind === "select" && (isPhrase(part) ? part.kind === "item" || part.kind === "groups" : part.key === ",");
    const parts = phrase.parts.filter((part) => !listed(part));
    const column = kind === "column" ? namesOf(phrase) : undefined;
    return {
      label: JSON.stringify([kind, ...parts.flatMap(labelOf)]),
      children: parts.filter(isPhrase).map(convert),
      select: kind === "select" ? selectListOf(phrase) : undefined,
      columns: column ? [column] : columnsBehind(phrase),
      table: kind === "table" || kind === "derived" ? (aliasOf(phrase) ?? lastNameOf(phrase)) : undefined,
      isStar: kind === "star",
      takesWholeRows: !PLUMBING.has(kind),
      readsUnnamed: readsUnnamed(phrase),
      aggregates: kind === "call" && isAggregate(lastNameOf(phrase)) && !partOf(phrase, "window"),
      naming: {
        column,
        reads: kind === "table" && inner.every(isName) && namesOf(first).length === 1 ? lastNameOf(phrase) : undefined,
        defines: kind === "definition" ? aliasOf(phrase) : undefined,
        onlyNames: kind === "alias" || kind === "with",
        wraps: kind === "item",
        commutes: commutes(phrase),
      },
    };
  }

  function selectListOf(select: Phrase): SelectList {
    const keysOf = (kind: Kind): Phrase[] => phrasesOf(select, kind).flatMap((clause) => phrasesOf(clause));
    const groups = keysOf("groups");
    // Positions inside ROLLUP and its like are not followed.
    const nestsPositions = (group: Phrase): boolean =>
      (says(group, "sets") || group.kind === "parentheses" || /^(rollup|cube)$/.test(lastNameOf(group))) &&
      everyPhrase(group).some(positionOf);
    return {
      items: phrasesOf(select, "item").map((item) => ({
        node: { ...convert(item), isStar: partOf(item, "star") !== undefined },
        name: aliasOf(item) ?? namesOf(partOf(item, "column")).at(-1),
      })),
      groups: groups.map((group) => positionOf(group) ?? convert(group)),
      comparesRows:
        Boolean(partOf(select, "distinct")) || keysOf("order").some(positionOf) || groups.some(nestsPositions),
    };
  }

  return convert(root);
}

const isName = ({ kind }: Phrase): boolean => kind === "path" || kind === "alias";

/** Those of USING, and the column whose fields a star may stand for. */
function columnsBehind(phrase: Phrase): string[][] | undefined {
  if (phrase.kind === "star") return namesOf(phrase).length > 0 ? [[...namesOf(phrase), "*"]] : undefined;
  if (phrase.kind !== "join") return undefined;
  return phrasesOf(phrase, "names").flatMap((list) => namesOf(list).map((name) => [name]));
}

function readsUnnamed(phrase: Phrase): boolean {
  const { kind } = phrase;
  if (["pivot", "operator", "function", "expand"].includes(kind)) return true;
  if (kind === "definition") return says(phrase, "recursive");
  if (kind === "attribute" && says(phrase, "named")) return true;
  return kind !== "join" && kind !== "lambda" && partOf(phrase, "names") !== undefined;
}

function labelOf(part: Phrase | Token): (string | number)[] {
  if (isPhrase(part)) return part.kind === "alias" ? [] : [0];
  if (part.kind === "quoted") return [fold(nameIn(part))];
  if (part.kind === "parameter") return [fold(part.text)];
  return NOISE.has(part.key) ? [] : [SYNONYMS.get(part.key) ?? (part.key || part.text)];
}

export function positionOf(phrase: Phrase): number | undefined {
  const [token] = tokensOf(phrase);
  return phrase.kind === "literal" && token?.kind === "number" ? Number(token.text) : undefined;
}

function commutes(phrase: Phrase): boolean {
  if (phrase.kind !== "operation") return false;
  const [first = "", ...others] = tokensOf(phrase).map(({ key }) => key);
  return first === "and" || first === "or" || (others.length === 0 && ["+", "*", "="].includes(first));
}
