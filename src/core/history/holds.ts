import { END_OF_TIME } from "../../kernel/time.ts";
import { id, instant, type Sql, sql } from "../sql/fragment.ts";

/** Where a row's period ended, as far as was known then. */
export function knownEnd(alias: string, known: Sql): Sql {
  return sql`case when ${id(alias, "closed")} > ${known} then ${instant(END_OF_TIME)} else ${id(alias, "valid_to")} end`;
}

/** True for the rows that were part of the history once the run `known` had been published. */
export function isKnown(alias: string, known: Sql): Sql {
  const retired = id(alias, "retired");
  return sql`${id(alias, "written")} <= ${known} and (${retired} is null or ${retired} > ${known})`;
}

/** True for the one row, if any, that gave an entity's values at `at`. */
export function holds(alias: string, at: Sql, known: Sql): Sql {
  return sql`${isKnown(alias, known)} and ${at} >= ${id(alias, "valid_from")} and ${at} < ${knownEnd(alias, known)}`;
}
