import { createReadStream } from "node:fs";
import { join } from "node:path";
import { AlmanacError } from "../../../kernel/errors.ts";
import { secretsOf, spellingsOf } from "../../../kernel/redact.ts";
import { readEnvFile } from "../../../kernel/settings.ts";
import type { Settings } from "../../../kernel/settings-table.ts";
import { SECRET_PREFIX } from "../../ingestion/origins/origin.ts";
import type { Draft } from "./draft.ts";
import { PROGRAM } from "./program.ts";

/** A password as short as this that Almanac's own code holds, such as "postgres", is a word and no leak. */
const LONGEST_WORD = 12;

async function holds(file: string, spellings: readonly Buffer[]): Promise<boolean> {
  const overlap = Math.max(...spellings.map(({ length }) => length));
  let tail = Buffer.alloc(0);
  for await (const chunk of createReadStream(file, { highWaterMark: 2 ** 20 })) {
    const bytes = Buffer.concat([tail, chunk as Buffer]);
    if (spellings.some((spelling) => bytes.includes(spelling))) return true;
    tail = bytes.subarray(-overlap);
  }
  return false;
}

/**
 * The last check, behind the allow-lists: looks for each configured secret in every file.
 *
 * @returns Warnings about the secrets that cannot be looked for.
 * @throws {AlmanacError} `SECRET_FOUND`.
 */
export async function scanForSecrets({ folder, paths }: Draft, settings: Settings, cwd: string): Promise<string[]> {
  const secrets = [readEnvFile(join(cwd, ".env")), process.env]
    .flatMap((variables) => Object.entries(variables))
    .filter(([name]) => name === "PGPASSWORD" || name.startsWith(SECRET_PREFIX));
  const programFirst = [...paths].toSorted((a, b) => Number(b.startsWith(PROGRAM)) - Number(a.startsWith(PROGRAM)));
  const warnings: string[] = [];
  for (const [name, secret] of [...secretsOf(settings), ...secrets]) {
    if (!secret) continue;
    const spellings = [...new Set(spellingsOf(secret))].map((spelling) => Buffer.from(spelling));
    for (const path of programFirst) {
      if (!path.includes(secret) && !(await holds(join(folder, path), spellings))) continue;
      if (!path.startsWith(PROGRAM) || secret.length > LONGEST_WORD) {
        throw new AlmanacError(
          "SECRET_FOUND",
          `The value of ${name} is in the package's ${path.replaceAll(secret, "***")}. Nothing was written. Take it out of what that file is made from, and package again.`,
        );
      }
      warnings.push(`The value of ${name} is ordinary text, so the package could not be searched for it.`);
      break;
    }
  }
  return warnings;
}
