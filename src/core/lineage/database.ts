import { memoized } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Relation, Session } from "../engines/engine.ts";
import { sql, table } from "../sql/fragment.ts";
import type { Outline } from "../sql/outline.ts";
import { sameTable, withFullNames } from "../sql/resolve.ts";
import { relationKey, type Sighting } from "./records.ts";

/** The user's own tables and views: as they are, or as they were recorded. */
export interface Database extends Pick<Session, "dialect" | "relation" | "relations" | "views"> {
  sight(relation: Relation): Promise<Sighting>;
}

/** Why SQL or a name cannot be followed. */
export class Untraceable {
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}

/** What follows the cause is for someone who has just run that SQL, and here nobody has. */
const ADVICE = / (?:Did you mean |Nothing was run\.|See the sources with|Name tables directly|Write that read ).*/s;

/** Turns what is wrong with the user's SQL into a value. A failure of the store is still thrown. */
export async function attempt<T>(work: () => Promise<T>): Promise<T | Untraceable> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RangeError) return new Untraceable("the SQL is nested too deeply");
    if (!(error instanceof AlmanacError) || error.kind === "cancelled") throw error;
    if (error.kind === "internal" || (error.kind === "unavailable" && error.code !== "IO_ERROR")) throw error;
    return new Untraceable(error.message.replace(ADVICE, ""));
  }
}

export function parseOutline(db: Session, text: string): Promise<Outline | Untraceable> {
  return attempt(async () => (await db.parse(text)).outline());
}

/** A view with its tables named in full, or else as it was written. */
export async function asRecorded(db: Session, view: Relation): Promise<Relation> {
  const inFull = await attempt(() => withFullNames(db, view));
  return inFull instanceof Untraceable ? view : inFull;
}

export function liveDatabase(db: Session): Database {
  let listed: Promise<Relation[]> | undefined;
  const views = (): Promise<Relation[]> => (listed ??= db.views());
  return {
    dialect: db.dialect,
    relation: memoized((name: TableName) => db.relation(name), relationKey),
    relations: () => Promise.resolve([]),
    views,
    async sight(relation) {
      const { schema, name, overlaps } = relation;
      // A materialized view is read as a table, but it is made by a query.
      const made = overlaps ? (await views()).find((view) => sameTable(view, relation)) : relation;
      const definition = made && (await asRecorded(db, made)).definition;
      const columns = await attempt(() => db.describe(sql`select * from ${table(relation)}`));
      return { schema, name, definition, columns: Array.isArray(columns) ? columns : undefined };
    },
  };
}

export function recordedDatabase({ dialect }: Session, sightings: ReadonlyMap<string, Sighting>): Database {
  return {
    dialect,
    relation: (name) => Promise.resolve(sightings.get(relationKey(name))),
    relations: () => Promise.resolve([]),
    views: () => Promise.resolve([...sightings.values()].filter(({ definition }) => definition !== undefined)),
    sight: (relation) => Promise.resolve(relation),
  };
}

/** What another tool has done to a relation, in words. */
export function changeBetween(before: Sighting | undefined, now: Sighting): string | undefined {
  if (!before) return undefined;
  if (before.definition !== now.definition) return "was edited outside Almanac";
  if (JSON.stringify(before.columns) === JSON.stringify(now.columns)) return undefined;
  return now.columns ? "has had its columns changed outside Almanac" : "no longer compiles";
}
