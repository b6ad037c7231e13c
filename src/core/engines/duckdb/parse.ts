import { type Sql, sql } from "../../sql/fragment.ts";
import { likener } from "../../sql/likeness.ts";
import { selectRows } from "../../sql/rows.ts";
import { shaper } from "../../sql/shape.ts";
import type { ParsedQuery, Session } from "../engine.ts";
import { emptySql, hidesTable, notOneSelect, refuseNul, syntaxError, tooDeep, withinStack } from "../refusals.ts";
import { characterOffsets } from "../syntax-tree.ts";
import { refuseMultiplyingAliases } from "./aliases.ts";
import { checkNode, clockOf } from "./guard.ts";
import { toOutline } from "./outline.ts";
import { findReferences } from "./references.ts";
import { toShape } from "./shape.ts";
import { foldAscii, nodesIn, type SyntaxNode } from "./syntax-tree.ts";

interface Serialized {
  readonly error_type?: string;
  readonly error_message?: string;
  readonly position?: string;
  readonly statements?: readonly { readonly node: SyntaxNode }[];
}

/** Gives the tree of the query in its one parameter. Preparing it anew for each takes longer than parsing most. */
export const SERIALIZE: Sql = sql`select json_serialize_sql(cast($1 as varchar), skip_null := true, skip_empty := true)`;

interface Parsing extends Session {
  /** Runs `SERIALIZE`. */
  serializeSql(text: string): Promise<string>;
}

/** The same for every database, and 30 ms to list. */
let builtInFunctions: ReadonlySet<string> | undefined;

/** Reads a query with DuckDB's own parser, so that what we check is what it will run. */
export async function parseQuery(session: Parsing, database: string, original: string): Promise<ParsedQuery> {
  const root = await syntaxTreeOf(session, original);
  const text = original.includes(";") ? await withoutTerminators(session, original) : original;
  const nodes = nodesIn(root);
  nodes.forEach(checkNode);
  nodes.forEach(refuseMultiplyingAliases);
  const macros = await macroBodies(session, nodes);
  const selectList = (root.select_list ?? []).map((item) => Boolean(item.alias) || isColumns(item));
  let shapes: Parameters<typeof shaper> | undefined;
  const shaped = (): Parameters<typeof shaper> => (shapes ??= [toShape(root), macros.map(toShape)]);
  let shapeOf: ParsedQuery["shapeOf"] | undefined;
  let likenessOf: ParsedQuery["likenessOf"] | undefined;
  return {
    text,
    ...withinStack(() => findReferences(root, text, database)),
    clocks: [...new Set([...nodes, ...macros.flatMap((body) => nodesIn(body))].flatMap((n) => clockOf(n) ?? []))],
    unnamedColumns: selectList.flatMap((named, position) => (named ? [] : [position])),
    shapeOf: (columns) => withinStack(() => (shapeOf ??= shaper(...shaped()))(columns)),
    likenessOf: (column, keys) => withinStack(() => (likenessOf ??= likener(...shaped()))(column, keys)),
    outline: () => withinStack(() => toOutline(root)),
  };
}

/** Whether a select item takes its name, or names, from columns. */
function isColumns(item: SyntaxNode): boolean {
  const unnests = foldAscii(item.function_name ?? "") === "unnest" && (item.arguments?.length ?? 0) > 1;
  return item.class === "COLUMN_REF" || unnests || nodesIn(item).some((node) => node.class === "STAR");
}

async function syntaxTreeOf(session: Parsing, text: string): Promise<SyntaxNode> {
  refuseNul(text);
  const json = await session.serializeSql(text);
  const { error_type, error_message = "", position, statements = [] } = JSON.parse(json) as Serialized;
  if (error_type === "not implemented" || statements.length > 1) {
    throw notOneSelect(/\bpivot\b/i.test(text) ? " A PIVOT must list its values, as in: on kind in ('a', 'b')." : "");
  }
  if (error_message.startsWith("Max expression depth")) throw tooDeep();
  if (error_type !== undefined) {
    throw syntaxError(
      text,
      error_message,
      position === undefined ? undefined : characterOffsets(text)(Number(position)),
    );
  }
  if (!statements[0]) throw emptySql();
  return statements[0].node;
}

/** Blanks the semicolons, which would break the query inside parentheses. Offsets stay as they were. */
async function withoutTerminators(session: Session, text: string): Promise<string> {
  const { rows } = await session.query(sql`select * from sql_tokenize(${text})`);
  const bytes = Buffer.from(text);
  for (const [offset, kind] of rows) if (kind === "TERMINATOR") bytes.write(" ", Number(offset));
  return bytes.toString().trimEnd();
}

/** The bodies of the database's own macros that the nodes call. One that reads a table would hide that read. */
async function macroBodies(session: Parsing, nodes: readonly SyntaxNode[]): Promise<SyntaxNode[]> {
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
      const inner = nodesIn(tree);
      inner.forEach(checkNode);
      if (inner.some((node) => node.type === "BASE_TABLE")) throw hidesTable(`macro ${name}()`);
      bodies.push(tree);
      for (const next of callsIn(inner)) called.add(next);
    }
  }
  return bodies;
}
