import { sameName } from "../../../kernel/text.ts";
import type { Path } from "../../sql/outline.ts";
import { Flow } from "./flow.ts";
import { columnNamed, flowNamed, type Shape, type TracedColumn, wholeRow } from "./shape.ts";

/** What a FROM clause offers: its columns as `*` gives them, and its tables by name. */
export interface Inputs extends Shape {
  readonly tables: readonly { readonly path: Path; readonly shape: Shape }[];
}

export const NO_INPUTS: Inputs = { columns: [], rows: Flow.NONE, tables: [] };

/** The names that an expression can see. */
export interface Scope {
  readonly inputs: Inputs;
  /** The columns of the select list so far. */
  readonly outputs?: readonly TracedColumn[];
  /** A query that WITH has named. */
  readonly named: (name: string) => Shape | undefined;
  readonly outer?: Scope | undefined;
}

/** SQL's functions without parentheses, which some parsers take for columns. */
const KEYWORDS = /^(current_\w+|local(time|timestamp)|(session_|system_)?user|sysdate|systimestamp|rownum|rowid)$/i;

function chain(scope: Scope): Scope[] {
  return scope.outer ? [scope, ...chain(scope.outer)] : [scope];
}

/** One name may be written with more of its schema than the other. */
export function endsAlike(a: Path, b: Path): boolean {
  const shared = Math.min(a.length, b.length);
  return shared > 0 && a.slice(-shared).every((part, index) => sameName(part, b.at(index - shared) ?? ""));
}

function tableIn({ inputs }: Scope, path: Path): Shape | undefined {
  return inputs.tables.find((table) => endsAlike(table.path, path))?.shape;
}

export function findTable(scope: Scope, path: Path): Shape | undefined {
  return tableIn(scope, path) ?? (scope.outer && findTable(scope.outer, path));
}

/** A struct that the query made has fields of its own naming, which say nothing of those of its inputs. */
function fieldOf({ flow, isStored }: Pick<TracedColumn, "flow" | "isStored">, path: Path): Flow {
  return isStored && path.length > 0 ? flow.inField(path) : flow;
}

/**
 * What a dotted name reads: `table.column`, else a column, an alias or a whole row, from the innermost query outwards.
 * Any parts after the column are its fields.
 */
export function findName(scope: Scope, path: Path): Flow | undefined {
  const [first = ""] = path;
  for (const level of chain(scope)) {
    for (let length = 1; length < path.length; length++) {
      const table = tableIn(level, path.slice(0, length));
      const flow = table && flowNamed(table, path[length] ?? "");
      if (flow) return fieldOf(columnNamed(table.columns, path[length] ?? "") ?? { flow }, path.slice(length + 1));
    }
    const column =
      columnNamed(level.inputs.columns, first) ??
      (path.length === 1 || !findTable(scope, [first])
        ? level.outputs?.findLast(({ name }) => sameName(name, first))
        : undefined);
    if (column) return fieldOf(column, path.slice(1));
  }
  const row = path.length === 1 ? findTable(scope, path) : undefined;
  return row && (row.rest ? row.rest(first) : wholeRow(row));
}

/** As `findName`, and a name that nothing is known to have goes to the nearest table that may have it. */
export function resolveColumn(scope: Scope, path: Path): Flow {
  const [first = ""] = path;
  const found = findName(scope, path) ?? (path.length === 1 && KEYWORDS.test(first) ? Flow.NONE : undefined);
  if (found) return found;
  const open = findTable(scope, [first]) ? undefined : chain(scope).find(({ inputs }) => inputs.rest);
  return open?.inputs.rest?.(first) ?? Flow.unknown(`no table has the column "${path.join(".")}"`);
}
