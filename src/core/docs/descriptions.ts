import { fold } from "../../kernel/text.ts";
import type { Definition } from "../catalog/definitions.ts";
import { recordStep } from "../catalog/steps.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Session } from "../engines/engine.ts";
import { sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";

/** Every description ever written. The last one of a target stands. */
export const DOCS = new CatalogTable("docs", { target: "text", step: "integer", description: "text" });

export type Descriptions = ReadonlyMap<string, string>;

/** What a description is filed under: a definition, or one of its columns. */
export function docKey({ id }: Pick<Definition, "id">, column?: string): string {
  return column === undefined ? `object:${id}` : `object:${id}:${fold(column)}`;
}

export async function loadDescriptions(db: Session): Promise<Descriptions> {
  const rows = await selectRows<{ target: string; description: string }>(
    db,
    sql`select target, description from ${DOCS} order by step`,
  );
  const latest = new Map(rows.map(({ target, description }) => [target, description]));
  return new Map([...latest].filter(([, description]) => description !== ""));
}

export type DescriptionEdit = readonly [key: string, description: string];

/** The wanted descriptions that differ from what stands. `undefined` leaves one alone; empty text clears it. */
export function descriptionEdits(
  current: Descriptions,
  wanted: readonly (readonly [key: string, description: string | undefined])[],
): DescriptionEdit[] {
  return wanted.flatMap(([key, text]) =>
    text === undefined || text.trim() === (current.get(key) ?? "") ? [] : [[key, text.trim()] as const],
  );
}

export async function saveDescriptions(db: Session, edits: readonly DescriptionEdit[]): Promise<void> {
  if (edits.length === 0) return;
  const { step } = await recordStep(db, { action: "describe" });
  const rows = db.dialect.textRows(edits, ["target", "description"]);
  await db.execute(sql`insert into ${DOCS} select target, ${step}, description from (${rows}) as edits`);
}
