import { AlmanacError } from "../../kernel/errors.ts";
import { DependencyGraph } from "../../kernel/graph.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import { DATASET, isView } from "../datasets/dataset.ts";
import type { Dialect } from "../engines/dialect.ts";
import { SOURCE } from "../sources/source.ts";
import { sameTable } from "../sql/resolve.ts";
import { ownRelationOf } from "../storage/holdings.ts";

const MOST_NAMED = 30;

/**
 * The catalog's graph, as a removal meets it. A training set's rows are its own, so it needs nothing; and a source
 * declared over the table of a loaded one needs that one, although it does not read through it.
 */
export function removalGraph(dialect: Dialect, definitions: Definitions): DependencyGraph<Definition> {
  const loaded = definitions.all(SOURCE).filter((source) => ownRelationOf(dialect, source));
  const needsOf = (definition: Definition): readonly number[] => {
    if (isA(DATASET, definition) && !isView(definition)) return [];
    const table = isA(SOURCE, definition) ? definition.spec.table : undefined;
    const owners = table ? loaded.filter((other) => other !== definition && sameTable(other.spec.table, table)) : [];
    return [...definition.needs, ...owners.map(({ id }) => id)];
  };
  return new DependencyGraph(definitions.everything(), {
    keyOf: ({ id }) => String(id),
    needsOf: (definition) => needsOf(definition).map(String),
    labelOf: (definition) => definitions.label(definition),
  });
}

/**
 * @param subject - What was asked to go: `the process "spend"`.
 * @param dependents - In the order to remove them in.
 */
export function inUse(definitions: Definitions, subject: string, dependents: readonly Definition[]): AlmanacError {
  const listed = dependents.map((dependent) => ({ kind: dependent.kind, name: definitions.label(dependent) }));
  const named = listed.slice(0, MOST_NAMED).map(({ kind, name }) => `the ${kind} "${name}"`);
  if (listed.length > MOST_NAMED) named.push(`${listed.length - MOST_NAMED} more`);
  return new AlmanacError(
    "IN_USE",
    `Nothing was removed, because something needs ${subject}. First remove ${named.join(", then ")}; or set cascade to take ${listed.length === 1 ? "that" : "those"} too.`,
    { dependents: listed },
  );
}
