import { uniqueBy } from "../../../kernel/collections.ts";
import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { quoteList } from "../../../kernel/text.ts";
import { id, raw, type Sql, sql } from "../../sql/fragment.ts";
import { spell } from "../../sql/phrases/phrase.ts";
import { findReferences } from "../../sql/phrases/references.ts";
import { withinStack } from "../refusals.ts";
import type { Cluster, RunOptions } from "./cluster.ts";
import { type Path, spellPath } from "./names.ts";
import { readTrino } from "./sql/read.ts";

/** The catalog and the schema of the session in which a view may have been written. */
type Home = readonly string[];

const completed = (home: Home, written: readonly string[]): Path =>
  [...home.slice(0, 3 - written.length), ...written.map((part) => part.toLowerCase())] as unknown as Path;

/**
 * A view's text with every table named in full. Trino reads a short name as the session that made the view did. It does
 * not show that session, but it does show all that a query reads, and only one catalog and schema may lead to that.
 *
 * @throws {AlmanacError} `AMBIGUOUS_NAME`, or the cluster's error for a view that it cannot read itself.
 */
export async function namedInFull(
  cluster: Cluster,
  view: Path,
  definition: string,
  options: RunOptions,
): Promise<string> {
  const root = readTrino(definition);
  const short = withinStack(() => findReferences(root, "later"))
    .tables.filter(({ path }) => path.length < 3)
    .map(({ path, span = [0, 0] }) => ({ path, span }))
    .toSorted((a, b) => b.span[0] - a.span[0]);
  if (short.length === 0) return definition;
  const textFrom = (home: Home): string =>
    short.reduce(
      (text, { path, span }) => text.slice(0, span[0]) + spellPath(completed(home, path)) + text.slice(span[1]),
      spell(root),
    );
  const readBy = async (rows: Sql): Promise<Path[]> =>
    (await cluster.readBy(sql`select * from ${rows} limit 0`, options)).filter(
      (one) => spellPath(one) !== spellPath(view),
    );

  const read = await readBy(id(...view));
  const keys = new Set(read.map(spellPath));
  const possible = uniqueBy(
    read.filter((home) => short.every(({ path }) => keys.has(spellPath(completed(home, path))))).map(textFrom),
    (text) => text,
  );
  const readsAll = async (text: string): Promise<boolean> => {
    const own = await readBy(sql`(${raw(text)}\n) as q`).catch((error: unknown) => {
      if (!hasCode(error, "INVALID_SQL", "UNKNOWN_COLUMN")) throw error;
      return [];
    });
    return new Set(own.map(spellPath)).size === keys.size;
  };
  const fitting: string[] = [];
  for (const text of possible) if (possible.length === 1 || (await readsAll(text))) fitting.push(text);
  const [only] = fitting;
  if (only !== undefined && fitting.length === 1) return only;
  const names = quoteList([...new Set(short.map(({ path }) => path.join(".")))], "and", 3);
  throw new AlmanacError(
    "AMBIGUOUS_NAME",
    `The view "${view.join(".")}" reads ${names}, and Trino does not tell in which schema or catalog. Make the view again with each table written as catalog.schema.table.`,
  );
}
