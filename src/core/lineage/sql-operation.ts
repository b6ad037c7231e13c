import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { byName } from "../../kernel/record.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { columnName, domainInput, sqlText } from "../schemas.ts";
import { bindQuery } from "../sql/binder.ts";
import { compileBindings } from "../sql/bindings.ts";
import type { Path } from "../sql/outline.ts";
import type { StoreContext } from "../store-access.ts";
import { attempt, Untraceable } from "./database.ts";
import { Lineage, traceOver } from "./graph.ts";
import { Flow, roles } from "./trace/flow.ts";
import { dialectNamed, readForeign } from "./trace/foreign.ts";
import type { Statement } from "./trace/foreign-outline.ts";
import { tableShape } from "./trace/query.ts";
import { endsAlike } from "./trace/scope.ts";
import { renamed, type Shape, withNames } from "./trace/shape.ts";
import { upstream } from "./walk.ts";

const Conditions = z.array(z.object({ column: z.string(), role: z.enum(roles) }));
const Traced = z.object({
  tables: z.array(z.string()),
  columns: z.array(
    z.object({
      name: z.string(),
      from: z.array(z.string()).describe("The columns in its expression, as table.column"),
      fields: z
        .array(z.string())
        .optional()
        .describe("The fields of those that it reads by name, as table.column.field"),
      origins: z.array(z.string()).optional().describe("Where those get their values, when that is further upstream"),
      conditions: Conditions.optional().describe("What only picks the rows of its subqueries"),
      unknown: z.array(z.string()).optional().describe("Why it may come from more"),
    }),
  ),
  conditions: Conditions.describe("The columns that filter, join, group or order the rows"),
  target: z.string().optional().describe("The table or view that the statement writes"),
  unknown: z.array(z.string()).describe("Why the lineage may be incomplete; empty when it is complete"),
});
type Traced = z.output<typeof Traced>;
type Schemas = Readonly<Record<string, readonly string[]>>;

/** The result's columns, and a `*` for those whose names are not known. */
function listed({ columns, rest }: Shape): Shape["columns"] {
  const flow = rest?.("*");
  return !flow || columns.some((column) => column.flow === flow) ? columns : [...columns, { name: "*", flow }];
}

function report(shape: Shape, tables: readonly string[], nameOf: (key: string) => string): Traced {
  const spelled = ({ uses }: Flow): z.output<typeof Conditions> =>
    uses
      .flatMap(({ table, column, role }) =>
        column === undefined ? [] : { column: `${nameOf(table)}.${column}`, role },
      )
      .toSorted((a, b) => (a.column < b.column ? -1 : Number(a.column > b.column)));
  const columns = listed(shape).map(({ name, flow }, index) => {
    const uses = spelled(flow);
    const conditions = uses.filter(({ role }) => role !== "value");
    const fields = [...new Set(flow.fields.map(({ table, column }) => `${nameOf(table)}.${column}`))].toSorted();
    return {
      name: name || `_col_${index}`,
      from: uses.filter(({ role }) => role === "value").map(({ column }) => column),
      ...(fields.length > 0 && { fields }),
      ...(conditions.length > 0 && { conditions }),
      ...(flow.unknown.length > 0 && { unknown: flow.unknown }),
    };
  });
  const unknown = [...new Set([...columns.flatMap((column) => column.unknown ?? []), ...shape.rows.unknown])];
  return { tables: [...new Set(tables)].toSorted(), columns, conditions: spelled(shape.rows), unknown };
}

/** A name means the one table of `schemas` that it spells in full, or else the only one that it ends like. */
async function traceElsewhere({ outline, target, columns }: Statement, schemas: Schemas): Promise<Traced> {
  const known = Object.entries(schemas).map(([name, names]) => ({ name, names, path: name.split(".") }));
  const tables: string[] = [];
  const find = (path: Path): { name: string; names?: readonly string[] } => {
    const alike = known.filter((table) => endsAlike(table.path, path));
    const full = alike.filter((table) => table.path.length === path.length);
    const [only, other] = full.length > 0 ? full : alike;
    return full.find(({ name }) => name === path.join(".")) ?? (only && !other ? only : { name: path.join(".") });
  };
  const shape = await traceOver(outline, (path) => {
    const { name, names } = find(path);
    tables.push(name);
    return Promise.resolve(tableShape(name, names));
  });
  return { ...report(renamed(shape, columns), tables, (name) => name), ...(target && { target: find(target).name }) };
}

/** @param foreign - The statement, when it is not in the engine's dialect and so cannot be compiled. */
async function traceHere(db: Session, definitions: Definitions, text: string, foreign?: Statement): Promise<Traced> {
  const outline = foreign?.outline ?? (await db.parse(text)).outline();
  const lineage = await Lineage.open(db, definitions);
  const missing: string[] = [];
  const trace = await lineage.read((reader) =>
    traceOver(outline, async (path) => {
      const node = await lineage.resolve(path, { domain: definitions.domain });
      if (!(node instanceof Untraceable)) return reader.input(node);
      missing.push(path.join("."));
      const stranger = await reader.input({ key: `stranger:${path.join(".")}`, kind: "table", name: path.join(".") });
      return { ...stranger, rows: Flow.merge([stranger.rows, foreign ? Flow.NONE : Flow.unknown(node.reason)]) };
    }),
  );
  const compiled =
    foreign || missing.length > 0
      ? undefined
      : await attempt(async () =>
          db.describe((await bindQuery(db, definitions, text)).render(compileBindings(db.dialect))),
        );
  const names = Array.isArray(compiled) ? compiled.map(({ name }) => name) : undefined;
  const shape = names ? withNames(trace, names, "in order") : renamed(trace, foreign?.columns);
  const tables = trace.inputs.map(({ name }) => name);
  const traced = report(shape, tables, (key) => lineage.node(key).name);

  const columns: Traced["columns"] = [];
  for (const [index, column] of traced.columns.entries()) {
    const origins = await originsOf(lineage, listed(shape)[index]?.flow ?? Flow.NONE);
    columns.push(origins.join() !== column.from.join() ? { ...column, origins } : column);
  }
  const unknown = [...traced.unknown, ...(compiled instanceof Untraceable ? [compiled.reason] : [])];
  return { ...traced, columns, unknown, ...(foreign?.target && { target: foreign.target.join(".") }) };
}

/** The columns at which the values begin. Where lineage is unknown, that is as far as it goes. */
async function originsOf(lineage: Lineage, { uses }: Flow): Promise<string[]> {
  const origins: string[] = [];
  for (const { table, column } of uses.filter(({ role }) => role === "value")) {
    const start = { node: lineage.node(table), column };
    const { edges } = await upstream(lineage, start, { valuesOnly: true });
    const ends = [start, ...edges.map(({ from }) => from)].filter(
      (spot) => !edges.some(({ to }) => to.node === spot.node && to.column === spot.column),
    );
    origins.push(...ends.map((spot) => `${spot.node.name}.${spot.column}`));
  }
  return [...new Set(origins)].toSorted();
}

export const sqlLineage = defineOperation({
  name: "sql.lineage",
  summary: "Trace the tables and columns that a query reads",
  description:
    "Gives for each result column the columns that it is made from, and apart from those the ones that only filter, join or group. " +
    'Nothing is run. For the SQL of another system, give its "dialect" and "schemas". What cannot be traced is listed in "unknown".',
  effect: "read",
  positional: ["sql"],
  input: z.strictObject({
    sql: sqlText.describe("One SELECT, which may use $at"),
    dialect: z.string().min(1).max(64).optional().describe("Such as snowflake or teradata; the engine's when left out"),
    schemas: byName(z.string().min(1).max(2048), z.union([z.array(columnName), byName(columnName, z.string())]))
      .optional()
      .describe("By table, its columns as a list or with their types. Used in place of the store's tables"),
    ...domainInput,
  }),
  output: Traced,
  examples: [
    { sql: "select customer_id, sum(amount) as spend from sales where not cancelled group by customer_id" },
    { sql: "select top 5 * from dbo.orders", dialect: "tsql", schemas: { "dbo.orders": ["id", "total"] } },
  ],
  async run({ sql: text, dialect, schemas, domain }, { store }: StoreContext) {
    const isOwn = dialect === undefined || dialectNamed(dialect) === dialectNamed(store.engine.kind);
    const foreign = isOwn ? undefined : await readForeign(text, dialect);
    if (!schemas) return store.read({ domain }, (db, definitions) => traceHere(db, definitions, text, foreign));
    const statement = foreign ?? { outline: await store.read({}, async (db) => (await db.parse(text)).outline()) };
    const tables = Object.entries(schemas).map(
      ([name, columns]) => [name, Array.isArray(columns) ? columns : Object.keys(columns)] as const,
    );
    return traceElsewhere(statement, Object.fromEntries(tables));
  },
  present: ({ tables, columns, conditions, target, unknown }) => [
    show.fields({ reads: tables, writes: target }),
    show.table(
      columns.map(({ name, from, origins, unknown: gaps }) => ({
        column: name,
        from: [...from, ...(gaps ? ["(unknown)"] : [])].join(", "),
        origins: origins?.join(", "),
      })),
      ["column", "from", ...(columns.some(({ origins }) => origins) ? (["origins"] as const) : [])],
    ),
    ...(conditions.length > 0 ? [show.table(conditions, ["column", "role"])] : []),
    ...show.warnings(unknown.map((reason) => `Unknown: ${reason}`)),
  ],
});
