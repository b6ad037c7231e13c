import { groupBy } from "../../../kernel/collections.ts";
import { fold } from "../../../kernel/text.ts";
import type { QueryText } from "../../engines/engine.ts";
import { aliasOf, everyPhrase, namesOf, type Phrase, partOf, phrasesOf, says, spanOf, tokensOf } from "./phrase.ts";

export interface References extends Omit<QueryText, "text"> {
  /** For each table that is a name from WITH, its definition. */
  readonly definitions: ReadonlyMap<Phrase, Phrase>;
  /** Columns and stars whose qualifier is no table in reach. */
  readonly strays: readonly Phrase[];
}

interface Scope {
  /** The definition that a name from WITH has here. */
  readonly named: (key: string) => Phrase | undefined;
  /** The qualifiers in reach. */
  readonly reach: ReadonlySet<string>;
}

/** More parts than any engine gives the name of a table. */
const LONGEST_PATH = 8;

const keyOf = (path: readonly string[]): string => JSON.stringify(path.map(fold));

/**
 * Finds what a query reads.
 *
 * @param seenBy - Which other definitions of its clause see a name from WITH.
 */
export function findReferences(root: Phrase, seenBy: "all" | "later"): References {
  const tables: QueryText["tables"][number][] = [];
  const qualifiers: QueryText["qualifiers"][number][] = [];
  const definitions = new Map<Phrase, Phrase>();
  const strays: Phrase[] = [];

  function noteTable(table: Phrase, { named }: Scope, isInput: boolean): void {
    const written = partOf(table, "path");
    const path = namesOf(written);
    const definition = named(keyOf(path));
    // An operator tells its inputs apart by their aliases, so none may be made up for them.
    if (definition) definitions.set(table, definition);
    else tables.push({ path, span: spanOf(written), aliased: isInput || aliasOf(table) !== undefined });
  }

  function noteColumn(column: Phrase, { reach }: Scope): void {
    const path = column.kind === "star" ? namesOf(column) : namesOf(column).slice(0, -1);
    if (path.length > 0 && !reach.has(keyOf(path))) strays.push(column);
    if (path.length < 2) return;
    qualifiers.push({ path, span: [spanOf(column)[0], spanOf(tokensOf(column).at(-4))[1]] });
  }

  function visitQuery(query: Phrase, outer: Scope): void {
    const clause = partOf(query, "with");
    const own = clause ? phrasesOf(clause, "definition") : [];
    const byName = groupBy(own.entries(), ([, one]) => keyOf([aliasOf(one) ?? ""]));
    const naming =
      (isSeen: (position: number) => boolean): Scope["named"] =>
      (key) =>
        byName.get(key)?.findLast(([position]) => isSeen(position))?.[1] ?? outer.named(key);
    for (const [index, definition] of own.entries()) {
      const isRecursive = says(seenBy === "all" ? definition : own[0], "recursive");
      const seesItself = isRecursive && partOf(partOf(partOf(definition, "nested")), "set");
      const named = naming((other) => (other === index ? Boolean(seesItself) : seenBy === "all" || other < index));
      visit(definition, { named, reach: new Set() });
    }
    const scope = clause ? { ...outer, named: naming(() => true) } : outer;
    for (const part of phrasesOf(query)) if (part !== clause) visit(part, scope);
  }

  function visit(phrase: Phrase, outer: Scope, isInput = false): void {
    const { kind } = phrase;
    if (kind === "query") return visitQuery(phrase, outer);
    if (kind === "table") noteTable(phrase, outer, isInput);
    if (kind === "column" || kind === "star") noteColumn(phrase, outer);
    const scope = { ...outer, reach: reachIn(phrase, outer.reach) };
    for (const part of phrasesOf(phrase)) visit(part, scope, kind === "input");
  }

  visit(root, { named: () => undefined, reach: new Set() });
  const parameters = everyPhrase(root, "parameter").map((parameter) => ({
    name: tokensOf(parameter)[0]?.text.slice(1) ?? "",
    span: spanOf(parameter),
  }));
  return { tables, qualifiers, parameters, definitions, strays };
}

/** A subquery sees the tables around it, but a query in FROM sees none. */
function reachIn(phrase: Phrase, outer: ReadonlySet<string>): ReadonlySet<string> {
  switch (phrase.kind) {
    case "select":
      return new Set([...outer, ...phrasesOf(phrase, "from").flatMap(qualifiersGivenBy)]);
    case "pivot":
      return new Set(phrasesOf(phrase).slice(0, 1).flatMap(qualifiersGivenBy));
    case "input":
      return new Set(phrasesOf(phrase, "table", "derived").filter(aliasOf).flatMap(qualifiersGivenBy));
    case "derived":
    case "operator":
      return new Set();
    default:
      return outer;
  }
}

function qualifiersGivenBy(source: Phrase): string[] {
  if (source.kind === "from" || source.kind === "join") {
    return phrasesOf(source, "join", "table", "derived", "pivot", "function", "operator").flatMap(qualifiersGivenBy);
  }
  const alias = aliasOf(source);
  if (alias !== undefined) return [keyOf([alias])];
  const path = source.kind === "table" ? namesOf(partOf(source, "path")).slice(-LONGEST_PATH) : [];
  return path.map((_, index) => keyOf(path.slice(index)));
}
