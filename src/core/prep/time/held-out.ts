import { AlmanacError } from "../../../kernel/errors.ts";
import { plural, sameName } from "../../../kernel/text.ts";
import { compareInstants, formatBriefly, type Instant, parseInstant } from "../../../kernel/time.ts";
import type { Spine } from "../../datasets/spine.ts";
import type { Dialect } from "../../engines/dialect.ts";
import type { Column, Session } from "../../engines/engine.ts";
import { id, instant, type Sql, sql } from "../../sql/fragment.ts";
import { countRows, toObjects } from "../../sql/rows.ts";
import type { PipelineUsed } from "../fitted-on.ts";
import { SPLIT } from "./provenance.ts";

export const MOST_SPLITS = 100;

export function splitColumn(dialect: Dialect, columns: readonly Column[]): Column | undefined {
  return columns.find(({ name, type }) => sameName(name, SPLIT) && dialect.kindOf(type) === "text");
}

interface Split {
  readonly name: string;
  readonly first: Instant;
  readonly last: Instant;
}

/** In order of their first rows. */
async function splitsOf(db: Session, spine: Spine): Promise<Split[]> {
  const column = splitColumn(db.dialect, spine.columns);
  if (!column) return [];
  const name = id("s", `c${spine.columns.indexOf(column)}`);
  const found = await db.query(
    sql`select ${name} as "name", min(${spine.time}) as "first", max(${spine.time}) as "last" from ${spine.from}
      where ${name} is not null and ${spine.time} is not null group by ${name} order by 2, 1`,
    MOST_SPLITS,
  );
  return (toObjects(found) as Record<keyof Split, string>[])
    .map((split) => ({ name: split.name, first: parseInstant(split.first), last: parseInstant(split.last) }))
    .toSorted((a, b) => compareInstants(a.first, b.first));
}

function trainingAmong(splits: readonly Split[]): Split | undefined {
  return splits.find(({ name }) => /^train/i.test(name)) ?? splits.find(({ name }) => !/^(test|val|hold)/i.test(name));
}

function earlyRows(db: Session, { from, time }: { from: Sql; time: Sql }, known: Instant): Promise<number> {
  return countRows(db, sql`${from} where ${time} < ${instant(known)}`);
}

/**
 * Sets what a pipeline was fitted on against the rows of a spine that are held out from training.
 *
 * @returns Warnings, for what cannot be judged or is allowed.
 * @throws {AlmanacError} `TIME_LEAK` if it has seen their period, unless that is allowed.
 */
export async function checkHeldOut(
  db: Session,
  spine: Spine,
  { name, version, fittedOn }: PipelineUsed,
  allowLeak: boolean,
): Promise<string[]> {
  const title = `The pipeline "${name}" (version ${version})`;
  const splits = await splitsOf(db, spine);
  const training = trainingAmong(splits);
  const heldOut = splits.find((split) => split !== training);
  if (fittedOn?.latest === undefined || fittedOn.knownFrom === undefined) {
    return [`${title} was fitted on rows without a time, so whether it has seen this set's future cannot be checked.`];
  }
  const [latest, known] = [parseInstant(fittedOn.latest), parseInstant(fittedOn.knownFrom)];
  const seen = `${title} was fitted on data up to ${formatBriefly(known)}`;
  if (!heldOut) {
    const rows = training ? 0 : await earlyRows(db, spine, known);
    if (rows === 0) return [];
    return [
      `${seen}, which is after the time of ${plural(rows, "row")} here. Train on those, but do not test on them.`,
    ];
  }
  // A dataset's row at the split's first instant belongs to it. A run at that instant knows only what came before.
  if (known <= heldOut.first && (fittedOn.time === undefined || latest < heldOut.first)) return [];
  const leak = `${seen}, and the split "${heldOut.name}" starts at ${formatBriefly(heldOut.first)}`;
  if (training && fittedOn.split === training.name && training.last >= heldOut.first) {
    return [`${leak}. The splits overlap in time, so scores on it may be too good.`];
  }
  if (allowLeak) return [`${leak}, so scores on it may be too good.`];
  const split = training && fittedOn.split !== training.name ? `split ${JSON.stringify(training.name)} or ` : "";
  throw new AlmanacError(
    "TIME_LEAK",
    `${leak}, so scores on it would be too good. Nothing was written. Fit it again with ${split}until ${formatBriefly(heldOut.first)}, or set allowLeak.`,
  );
}
