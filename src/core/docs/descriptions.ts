import { fold } from "../../kernel/text.ts";
import { DEFINITIONS, type Definition } from "../catalog/definitions.ts";
import { recordStep, STEPS, type Step, stepsUpTo } from "../catalog/steps.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Session } from "../engines/engine.ts";
import { ViewHistory } from "../lineage/view-history.ts";
import { cast, id, nothing, type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";

/** Every description ever written. The last one of a target stands. */
export const DOCS = new CatalogTable(
  "docs",
  {
    target: "text",
    step: "integer",
    description: "longText",
    writer: "text",
    author: "text",
    version: "integer",
    fingerprint: "text",
    unrecorded: "longText",
  },
  ["target"],
);

/** A description, and where it came from. */
export interface Note {
  readonly text: string;
  /** Only what our own `model` wrote is ever written again. An `assistant` writes on its user's behalf. */
  readonly writer: "person" | "assistant" | "model";
  /** The person's or the model's name. */
  readonly author: string | null;
  readonly at: string;
  readonly step: number;
  /** The version of the definition that it was written about. */
  readonly version: number | null;
  /** Of what a model was told, so that it is not asked the same again. */
  readonly fingerprint: string | null;
  /** As JSON, the views under it whose edits were not on record when it was written. */
  readonly unrecorded: string;
}

/** Whether a person wrote it, or had it written. */
export function isAuthored(note: Note | undefined): note is Note {
  return note !== undefined && note.writer !== "model";
}

/** The descriptions that stand, by key. */
export class Descriptions {
  readonly notes: ReadonlyMap<string, Note>;
  /** A description is also about the views under what it describes. */
  readonly views: ViewHistory;

  constructor(notes: ReadonlyMap<string, Note>, views: ViewHistory) {
    this.notes = notes;
    this.views = views;
  }

  get(key: string): string | undefined {
    return this.notes.get(key)?.text;
  }
}

/** What a description is filed under: a definition, or one of its columns. */
export function docKey({ id }: Pick<Definition, "id">, column?: string): string {
  return column === undefined ? `object:${id}` : `object:${id}:${fold(column)}`;
}

/** What the reading of a process's query plan is filed under. */
export function planKey({ id }: Pick<Definition, "id">): string {
  return `plan:${id}`;
}

/** Takes a key apart: the id of its `owner` and the `name` of any column, or else an entity's or a domain's `name`. */
export function readDocKey(key: string): { kind: string; owner?: number; name?: string | undefined } {
  const [kind = "", ...rest] = key.split(":");
  if (kind !== "object" && kind !== "plan") return { kind, name: rest.join(":") };
  return { kind, owner: Number(rest[0]), name: rest.slice(1).join(":") || undefined };
}

/** @param upTo - A step, for the descriptions as they stood after it. */
export async function loadDescriptions(db: Session, upTo?: number): Promise<Descriptions> {
  const rows = await selectRows<Note & { target: string }>(
    db,
    sql`select d.target, d.description as "text", d.writer, d.author, d.version, d.fingerprint, d.unrecorded,
        d.step, s.committed_at as "at"
      from ${DOCS} d join ${STEPS} s on s.step = d.step
      where character_length(d.description) > 0 and (d.target, d.step) in (
        select target, max(step) from ${DOCS} ${upTo === undefined ? nothing : sql`where step in (${stepsUpTo(upTo)})`} group by target)`,
  );
  return new Descriptions(new Map(rows.map(({ target, ...note }) => [target, note])), await ViewHistory.load(db, upTo));
}

/** Without an origin, it is the word of the caller, about the version that stands. */
export type DescriptionEdit = readonly [
  key: string,
  description: string,
  origin?: Partial<Pick<Note, "writer" | "author" | "version" | "fingerprint">>,
];

/**
 * A person's wanted descriptions that differ from what stands. `undefined` leaves one alone; empty text clears it.
 * Repeating a model's text makes it the person's own.
 */
export function descriptionEdits(
  current: Descriptions,
  wanted: readonly (readonly [key: string, description: string | undefined])[],
): DescriptionEdit[] {
  return wanted.flatMap(([key, text]) => {
    const note = current.notes.get(key);
    const stands = text?.trim() === (note?.text ?? "") && note?.writer !== "model";
    return text === undefined || stands ? [] : [[key, text.trim()] as const];
  });
}

/** Who makes the call: a server's user, or else the system's. */
export function authorOf(db: Session): string | undefined {
  return db.caller?.user ?? process.env.USER ?? process.env.USERNAME;
}

/** @param partOf - The step that makes the edits, where they are no step of their own. */
export async function saveDescriptions(db: Session, edits: readonly DescriptionEdit[], partOf?: Step): Promise<void> {
  if (edits.length === 0) return;
  const { step } = partOf ?? (await recordStep(db, { action: "describe" }));
  const user = authorOf(db) ?? null;
  const hand = db.caller?.byAssistant ? "assistant" : "person";
  const views = await ViewHistory.load(db);
  const rows = db.dialect.textRows(
    edits.map(([key, text, { writer = hand, author = user, version, fingerprint = null } = {}]) => {
      const { owner } = readDocKey(key);
      const unrecorded = JSON.stringify(owner === undefined ? {} : views.unrecorded(owner));
      const numbers = [version, owner].map((number) => number?.toString() ?? null);
      return [key, text, writer, author, fingerprint, unrecorded, ...numbers];
    }),
    ["target", "description", "writer", "author", "fingerprint", "unrecorded", "version", "owner"],
  );
  const integer = (name: string): Sql => cast(id("e", name), db.dialect.types.integer);
  await db.execute(
    sql`insert into ${DOCS} select target, ${step}, description, writer, author, coalesce(${integer("version")}, d.version),
        fingerprint, unrecorded
      from (${rows}) as e
      left join (select object_id, max(version) as version from ${DEFINITIONS} group by object_id) as d on d.object_id = ${integer("owner")}`,
  );
}

/** Deletes every description ever written under the keys that pass `test`. */
export async function purgeDescriptions(db: Session, test: (key: string) => boolean): Promise<void> {
  const rows = await selectRows<{ target: string }>(db, sql`select distinct target from ${DOCS}`);
  const keys = rows.map(({ target }) => target).filter(test);
  if (keys.length > 0) await db.execute(sql`delete from ${DOCS} where target in (${keys})`);
}
