import { fold } from "../../kernel/text.ts";
import type { Definition } from "../catalog/definitions.ts";
import { recordStep, type Step } from "../catalog/steps.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Session } from "../engines/engine.ts";
import { nothing, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";

/** Every description ever written. The last one of a target stands. */
export const DOCS = new CatalogTable("docs", { target: "text", step: "integer", description: "text" });

export type Descriptions = ReadonlyMap<string, string>;

/** What a description is filed under: a definition, or one of its columns. */
export function docKey({ id }: Pick<Definition, "id">, column?: string): string {
  return column === undefined ? `object:${id}` : `object:${id}:${fold(column)}`;
}

/** Takes a key apart: the id of its `owner` and the `name` of any column, or else an entity's or a domain's `name`. */
export function readDocKey(key: string): { kind: string; owner?: number; name?: string | undefined } {
  const [kind = "", ...rest] = key.split(":");
  if (kind !== "object") return { kind, name: rest.join(":") };
  return { kind, owner: Number(rest[0]), name: rest.slice(1).join(":") || undefined };
}

/** @param upTo - A step, for the descriptions as they stood after it. */
export async function loadDescriptions(db: Session, upTo?: number): Promise<Descriptions> {
  const rows = await selectRows<{ target: string; description: string }>(
    db,
    sql`select target, description from ${DOCS} ${upTo === undefined ? nothing : sql`where step <= ${upTo}`} order by step`,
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

/** @param partOf - The step that makes the edits, where they are no step of their own. */
export async function saveDescriptions(db: Session, edits: readonly DescriptionEdit[], partOf?: Step): Promise<void> {
  if (edits.length === 0) return;
  const { step } = partOf ?? (await recordStep(db, { action: "describe" }));
  const rows = db.dialect.textRows(edits, ["target", "description"]);
  await db.execute(sql`insert into ${DOCS} select target, ${step}, description from (${rows}) as edits`);
}

/** Deletes every description ever written under the keys that pass `test`. */
export async function purgeDescriptions(db: Session, test: (key: string) => boolean): Promise<void> {
  const rows = await selectRows<{ target: string }>(db, sql`select distinct target from ${DOCS}`);
  const keys = rows.map(({ target }) => target).filter(test);
  if (keys.length > 0) await db.execute(sql`delete from ${DOCS} where target in (${keys})`);
}
