import type { Dialect } from "../../../core/engines/dialect.ts";
import { dialectNamed } from "../../../core/lineage/trace/foreign.ts";
import { loadPolyglot } from "../../../kernel/polyglot.ts";
import { fold } from "../../../kernel/text.ts";

/** Text, quoted names and comments come first, so that nothing inside them is taken for a word. */
const TOKEN = /'(?:[^']|'')*'|"(?:[^"]|"")*"|--.*|\/\*[\s\S]*?\*\/|\$?[\p{L}_][\p{L}\d_]*(\s*\()?/gu;
const PARAMETER = "almanac_parameter_";

/**
 * A machine's attempt at the SQL for another engine, for a person to review; `undefined` when it has none.
 *
 * @param columns - Of all that the SQL may read. Engines differ in whether a bare word finds a name with capitals.
 */
export async function translate(
  text: string,
  from: Dialect,
  to: Dialect,
  columns: readonly string[],
): Promise<string | undefined> {
  const { transpile } = await loadPolyglot();
  type Name = Parameters<typeof transpile>[1];
  const nameOf = ({ name }: Dialect): Name => dialectNamed(name) as Name;
  const capitalized = new Map(columns.filter((name) => name !== fold(name)).map((name) => [fold(name), name]));
  const prepared = text.replaceAll(TOKEN, (token) => {
    if (/^\$(at|previous)\b/i.test(token)) return PARAMETER + token.slice(1);
    const name = capitalized.get(fold(token));
    return name === undefined ? token : from.quote(name);
  });
  const { success, sql = [] } = transpile(prepared, nameOf(from), nameOf(to), { pretty: true });
  if (!success || sql.length !== 1) return undefined;
  return sql[0]?.replaceAll(TOKEN, (token) =>
    token.startsWith(PARAMETER) ? `$${token.slice(PARAMETER.length)}` : token,
  );
}
