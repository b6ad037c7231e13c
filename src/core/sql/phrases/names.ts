import type { Cursor } from "./cursor.ts";

export interface Names {
  readonly seesName: (c: Cursor, ahead?: number) => boolean;
  readonly name: (c: Cursor) => void;
  readonly dottedName: (c: Cursor) => void;
  readonly nameList: (c: Cursor) => void;
  /** Reads an alias if one comes next. */
  readonly alias: (c: Cursor, options?: { columns?: boolean }) => void;
}

/**
 * How a grammar reads names. Both lists are words with spaces between them.
 *
 * @param reserved - Never a name.
 * @param noBareAlias - Not an alias without AS.
 */
export function namesBut(reserved: string, noBareAlias: string): Names {
  const [structure, clauses] = [new Set(reserved.split(" ")), new Set(noBareAlias.split(" "))];

  function seesName(c: Cursor, ahead = 0): boolean {
    const token = c.peek(ahead);
    return token?.kind === "quoted" || (token?.kind === "word" && !structure.has(token.key));
  }

  function name(c: Cursor): void {
    if (!seesName(c)) c.fail("a name");
    c.take();
  }

  function dottedName(c: Cursor): void {
    name(c);
    while (c.key() === "." && seesName(c, 1) && c.accept(".")) name(c);
  }

  function nameList(c: Cursor): void {
    c.phrase("names", () => c.enclosed(() => c.list(() => name(c))));
  }

  function alias(c: Cursor, { columns = false } = {}): void {
    if (c.key() !== "as" && (!seesName(c) || clauses.has(c.key()))) return;
    c.phrase("alias", () => {
      c.accept("as");
      name(c);
      if (columns && c.key() === "(") nameList(c);
    });
  }

  return { seesName, name, dottedName, nameList, alias };
}
