import { sameName } from "../../../kernel/text.ts";
import type { Expression, Star } from "../../sql/outline.ts";
import { Flow } from "./flow.ts";
import { findTable, resolveColumn, type Scope } from "./scope.ts";
import { columnNamed, type Shape, type TracedColumn } from "./shape.ts";

/** Patterns are the user's, and JavaScript's matcher can take exponential time over a repeated group. */
const REPEATED_GROUP = /\)[*+{]/;

function toRegExp(pattern: string): RegExp | undefined {
  if (REPEATED_GROUP.test(pattern)) return undefined;
  try {
    return pattern.startsWith("(?i)") ? new RegExp(pattern.slice(4), "i") : new RegExp(pattern);
  } catch {
    return undefined;
  }
}

/** The columns that a star stands for. */
export function expandStar(star: Star, scope: Scope, flowOf: (terms: Expression) => Flow): Shape {
  const { of = [], exclude = [], replace = [], rename = [], pattern, only } = star;
  const open = (flow: Flow): Shape => ({ columns: [], rows: Flow.NONE, rest: () => flow });
  const table = of.length === 0 ? scope.inputs : findTable(scope, of);
  // No table has that name, so these are the fields of a struct.
  if (!table) return open(resolveColumn(scope, of));
  const matcher = pattern === undefined ? /^/ : toRegExp(pattern);
  if (!matcher) return open(Flow.unknown(`the pattern '${pattern}' for columns is not traced`));

  const isExcluded = ({ name, owner }: TracedColumn): boolean =>
    exclude.some((path) => sameName(path.at(-1) ?? "", name) && sameName(path.at(-2) ?? owner ?? "", owner ?? ""));
  const isPicked = ({ name }: TracedColumn): boolean => only?.some((one) => sameName(one, name)) ?? matcher.test(name);
  const unlisted = table.rest ? replace.filter(([name]) => !columnNamed(table.columns, name)) : [];
  const columns = [...table.columns, ...unlisted.map(([name]) => ({ name, flow: Flow.NONE }))]
    .filter((column) => !isExcluded(column) && isPicked(column))
    .map(({ name, flow }) => {
      const replacement = replace.find(([column]) => sameName(column, name))?.[1];
      return {
        name: rename.find(([column]) => sameName(column, name))?.[1] ?? name,
        flow: replacement ? flowOf(replacement) : flow,
      };
    });
  const { rest } = table;
  const formerName = (name: string): string => rename.find(([, to]) => sameName(to, name))?.[0] ?? name;
  return { columns, rows: Flow.NONE, rest: rest && ((name) => rest(formerName(name))) };
}

/** The alias of COLUMNS() can quote what its pattern matched, as `\0`, `\1` and so on. */
export function aliasFor({ pattern }: Star, alias: string | undefined, column: string): string {
  if (alias === undefined) return column;
  const groups = pattern === undefined ? undefined : toRegExp(pattern)?.exec(column);
  return alias.replaceAll(/\\(\d)/g, (_, group: string) => (group === "0" ? column : (groups?.[Number(group)] ?? "")));
}
