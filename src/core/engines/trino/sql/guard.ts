import { fold } from "../../../../kernel/text.ts";
import { everyPhrase, lastNameOf, namesOf, type Phrase, tokensOf } from "../../../sql/phrases/phrase.ts";
import type { TableReference } from "../../engine.ts";
import { notAllowed, reachesEngineState } from "../../refusals.ts";

export const CLOCK_WORDS = /^(current_(date|time|timestamp)|localtime(stamp)?)$/;
export const SESSION_WORDS = /^current_(user|role|catalog|schema|path)$/;
const SYSTEM_CATALOGS = /^(system|jmx)$/;
const SYSTEM_SCHEMAS = /^(information_schema|pg_catalog|system)$/;

/** A connector's table functions pass text to another system, which may write, or read around the time filter. */
export function checkTableFunction(path: Phrase): void {
  const name = namesOf(path).join(".");
  if (/^(system\.builtin\.)?sequence$/.test(fold(name))) return;
  throw notAllowed(
    `The table function ${name}() is not allowed: only UNNEST and TABLE(sequence(…)) are. Store its result in a table, and read that.`,
  );
}

/** Refuses what is well formed, but does more than compute on the rows of tables. */
export function checkQuery(root: Phrase, tables: readonly TableReference[]): void {
  for (const { path } of tables) {
    const [name = "", place = ""] = path.map(fold).toReversed();
    const [schema = "", catalog = ""] = place.split(".").toReversed();
    if (SYSTEM_CATALOGS.test(catalog) || SYSTEM_SCHEMAS.test(schema)) throw reachesEngineState(path.join("."));
    if (/\$[a-z_]+$/.test(name)) {
      throw notAllowed(
        `With "$" in its name, "${name}" shows the files or the history of a table, where no time filter can reach. Read the table itself.`,
      );
    }
  }
  for (const name of everyPhrase(root, "call").map(lastNameOf)) {
    if (name.startsWith("$") || name === "current_groups") throw reachesEngineState(`${name}()`);
  }
  for (const word of keywordsIn(root)) if (SESSION_WORDS.test(word)) throw reachesEngineState(word.toUpperCase());
}

/** The ways in which a query reads the wall clock. */
export function clocksIn(root: Phrase): string[] {
  const calls = everyPhrase(root, "call").map(lastNameOf);
  return [
    ...new Set([
      ...keywordsIn(root).filter((word) => CLOCK_WORDS.test(word)),
      ...calls.filter((name) => name === "now" || CLOCK_WORDS.test(name)).map((name) => `${name}()`),
    ]),
  ];
}

function keywordsIn(root: Phrase): string[] {
  return everyPhrase(root, "keyword").flatMap((phrase) => tokensOf(phrase).map(({ key }) => key));
}
