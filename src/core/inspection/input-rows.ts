import { z } from "zod";
import { uniqueBy } from "../../kernel/collections.ts";
import { fold, sameName } from "../../kernel/text.ts";
import { formatInstant, type Instant } from "../../kernel/time.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { Column, Session } from "../engines/engine.ts";
import { Lineage } from "../lineage/graph.ts";
import type { Trace } from "../lineage/node.ts";
import { flowNamed } from "../lineage/trace/shape.ts";
import { type Key, PROCESS, type Process } from "../processes/process.ts";
import { viewpointOf } from "../processes/viewpoint.ts";
import { columnsOutput, rowsOutput } from "../schemas.ts";
import { readFolders } from "../sources/folders/reader.ts";
import { SOURCE, type Source } from "../sources/source.ts";
import { bindQuery } from "../sql/binder.ts";
import { Surroundings, windowAt } from "../sql/bindings.ts";
import { allOf, id, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";
import { countRows, toObjects } from "../sql/rows.ts";
import type { Subject } from "./entity-history.ts";

export const InputRows = z.object({
  name: z.string(),
  kind: z.enum(["source", "process"]),
  matchedOn: z
    .array(z.object({ column: z.string(), key: z.string() }))
    .describe("Its columns that hold the entity's keys. With none, no rows are looked for"),
  from: z.string().optional().describe("The earliest time that the run could see"),
  to: z.string().optional().describe("The first time that it could not"),
  total: z.number(),
  columns: columnsOutput,
  rows: rowsOutput.describe("Newest first"),
});
export type InputRows = z.infer<typeof InputRows>;

/** The column of an input that a key is taken from, where there is exactly one. */
function columnOfKey(trace: Trace, table: string, input: Source | Process, { name }: Key): string | undefined {
  const [only, ...others] =
    flowNamed(trace, name)?.uses.filter((use) => use.table === table && use.role === "value") ?? [];
  if (only && others.length === 0) return only.column;
  // A key's name means the same entity in every process.
  return isA(PROCESS, input) ? input.spec.keys.find((key) => sameName(key.name, name))?.name : undefined;
}

/**
 * For each source and process that a feature is made from, an entity's rows within what a run could see. They are read
 * as they are now, and the run's own conditions are not applied.
 *
 * @param version - The version of the process that ran.
 */
export async function inputRows(
  db: Session,
  definitions: Definitions,
  { feature, key: texts }: Subject,
  { version, at, limit }: { version: Process; at: Instant; limit: number },
): Promise<InputRows[]> {
  const lineage = await Lineage.open(db, definitions);
  const trace = await lineage.trace({ ...(await lineage.nodeOf(version)), definition: version });
  const { keys, features } = version.spec;
  const nameThen = features.find((own) => own.id === feature.id)?.name ?? feature.name;
  const uses = [...(flowNamed(trace, nameThen)?.uses ?? []), ...trace.rows.uses];
  const viewpoint = viewpointOf(version.spec, at);

  async function read(table: string, input: Source | Process): Promise<InputRows> {
    const [all, time]: [readonly Column[], Source["spec"]["time"]] = isA(SOURCE, input)
      ? [input.spec.columns, input.spec.time]
      : [[...input.spec.keys, ...input.spec.features], undefined];
    const find = (name: string | undefined): Column[] => all.filter((column) => column.name === name);
    const matches = keys.flatMap((key, index) =>
      find(columnOfKey(trace, table, input, key)).map((column) => ({ column, key, text: texts[index] ?? null })),
    );
    const window = time && isA(SOURCE, input) ? windowAt(viewpoint, time, true, input) : undefined;
    const about = {
      name: definitions.label(input),
      kind: isA(SOURCE, input) ? ("source" as const) : ("process" as const),
      matchedOn: matches.map(({ column, key }) => ({ column: column.name, key: key.name })),
      from: window?.from === undefined ? undefined : formatInstant(window.from),
      to: window && formatInstant(window.to),
    };
    if (matches.length === 0) return { ...about, total: 0, columns: [], rows: [] };

    const used = uses.flatMap((use) => (use.table === table ? find(use.column) : []));
    const shown = uniqueBy([...find(time?.column), ...matches.map(({ column }) => column), ...used], ({ name }) =>
      fold(name),
    );
    const whole = sql`select * from ${id(input.domain, input.name)}`.render(db.dialect);
    const { reads, render } = await bindQuery(db, definitions, whole);
    const bindings = (await Surroundings.load(db, definitions, reads)).bindings(viewpoint);
    const seen = render({ ...bindings, ...(await readFolders(db, reads, [bindings])) });
    const isEntity = matches.map(({ column: { name, type }, text }) =>
      text === null ? sql`${id(name)} is null` : sql`${id(name)} = ${typedLiteral(db.dialect, text, type)}`,
    );
    const own = sql`(${seen}) as i where ${allOf(isEntity)}`;
    const order = time ? sql` order by ${id(time.column)} desc` : sql``;
    return db.guarded(async () => {
      const found = await db.query(
        db.dialect.firstRows(sql`select ${shown.map(({ name }) => id(name))} from ${own}${order}`, limit),
      );
      const total = found.rows.length < limit ? found.rows.length : await countRows(db, own);
      return { ...about, total, columns: [...found.columns], rows: toObjects(found) };
    });
  }

  const found: InputRows[] = [];
  for (const table of new Set(uses.map((use) => use.table))) {
    const { definition } = lineage.node(table);
    if (isA(SOURCE, definition) || isA(PROCESS, definition)) found.push(await read(table, definition));
  }
  return found;
}
