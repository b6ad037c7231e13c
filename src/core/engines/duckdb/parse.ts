import { AlmanacError } from "../../../kernel/errors.ts";
import { sql } from "../../sql/fragment.ts";
import { selectRow, selectRows } from "../../sql/rows.ts";
import type { ParsedQuery, Session } from "../engine.ts";
import { checkNode, clockOf, notAllowed } from "./guard.ts";
import { findReferences } from "./references.ts";
import { shaper } from "./shape.ts";
import { foldAscii, nodesIn, type SyntaxNode } from "./syntax-tree.ts";

interface Serialized {
  readonly error_type?: string;
  readonly error_message?: string;
  readonly position?: string;
  readonly statements?: readonly { readonly node: SyntaxNode }[];
}

/** The same for every database, and 30 ms to list. */
let builtInFunctions: ReadonlySet<string> | undefined;

/** Reads a query with DuckDB's own parser, so that what we check is what it will run. */
export async function parseQuery(session: Session, database: string, original: string): Promise<ParsedQuery> {
  const root = await syntaxTreeOf(session, original);
  const text = original.includes(";") ? await withoutTerminators(session, original) : original;
  const nodes = [...nodesIn(root)];
  nodes.forEach(checkNode);
  const macros = await macroBodies(session, nodes);
  const selectList = (root.select_list ?? []).map((item) => Boolean(item.alias) || isColumns(item));
  let shapeOf: ParsedQuery["shapeOf"] | undefined;
  return {
    text,
    ...findReferences(root, text, database),
    clocks: [...new Set([...nodes, ...macros.flatMap((body) => [...nodesIn(body)])].flatMap((n) => clockOf(n) ?? []))],
    unnamedColumns: selectList.flatMap((named, position) => (named ? [] : [position])),
    shapeOf: (columns) => (shapeOf ??= shaper(root, macros))(columns),
  };
}

/** Whether a select item takes its name, or names, from columns. */
function isColumns(item: SyntaxNode): boolean {
  const unnests = foldAscii(item.function_name ?? "") === "unnest" && (item.arguments?.length ?? 0) > 1;
  return item.class === "COLUMN_REF" || unnests || [...nodesIn(item)].some((node) => node.class === "STAR");
}

async function syntaxTreeOf(session: Session, text: string): Promise<SyntaxNode> {
  if (text.includes("\0")) throw new AlmanacError("INVALID_SQL", "The SQL holds a NUL character. Remove it.");
  const { json } = await selectRow<{ json: string }>(
    session,
    sql`select json_serialize_sql(${text}, skip_null := true, skip_empty := true) as json`,
  );
  const { error_type, error_message, position, statements = [] } = JSON.parse(json) as Serialized;
  if (error_type === "not implemented" || statements.length > 1) {
    const pivot = /\bpivot\b/i.test(text) ? " A PIVOT must list its values, as in: on kind in ('a', 'b')." : "";
    throw notAllowed(`Only one SELECT statement is allowed here.${pivot}`);
  }
  if (error_type !== undefined) {
    throw new AlmanacError("INVALID_SQL", `The SQL does not parse: ${error_message}${placeOf(text, position)}`);
  }
  if (!statements[0]) throw new AlmanacError("INVALID_SQL", "The SQL is empty. Write a SELECT statement.");
  return statements[0].node;
}

function placeOf(text: string, position: string | undefined): string {
  if (position === undefined) return ". Correct it and try again.";
  const before = Buffer.from(text).subarray(0, Number(position)).toString().split("\n");
  const line = text.split("\n")[before.length - 1] ?? "";
  const column = before.at(-1)?.length ?? 0;
  return `. Correct line ${before.length}, column ${column + 1}: ${line.slice(Math.max(0, column - 60), column + 60).trim()}`;
}

/** Blanks the semicolons, which would break the query inside parentheses. Offsets stay as they were. */
async function withoutTerminators(session: Session, text: string): Promise<string> {
  const { rows } = await session.query(sql`select * from sql_tokenize(${text})`);
  const bytes = Buffer.from(text);
  for (const [offset, kind] of rows) if (kind === "TERMINATOR") bytes.write(" ", Number(offset));
  return bytes.toString().trimEnd();
}

/** The bodies of the database's own macros that the nodes call. One that reads a table would hide that read. */
async function macroBodies(session: Session, nodes: readonly SyntaxNode[]): Promise<SyntaxNode[]> {
  const callsIn = (among: Iterable<SyntaxNode>): string[] =>
    [...among].flatMap((node) => (node.function_name && !node.is_operator ? [foldAscii(node.function_name)] : []));
  const called = new Set(callsIn(nodes));
  if (called.size === 0) return [];
  builtInFunctions ??= new Set(
    (await session.query(sql`select distinct function_name from duckdb_functions() where internal`)).rows.map(
      ([name]) => name as string,
    ),
  );
  const bodies: SyntaxNode[] = [];
  for (const name of called) {
    if (builtInFunctions.has(name)) continue;
    const macros = await selectRows<{ body: string }>(
      session,
      sql`select macro_definition as body from duckdb_functions()
        where function_type = 'macro' and lower(function_name) = lower(${name}) order by 1`,
    );
    for (const { body } of macros) {
      const tree = await syntaxTreeOf(session, `select ${body}`);
      const inner = [...nodesIn(tree)];
      inner.forEach(checkNode);
      if (inner.some((node) => node.type === "BASE_TABLE")) {
        throw notAllowed(
          `The macro ${name}() reads a table, where no time filter can reach. Write that read in the query.`,
        );
      }
      bodies.push(tree);
      for (const next of callsIn(inner)) called.add(next);
    }
  }
  return bodies;
}
