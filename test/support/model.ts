// The rules of time in their plainest form, over whole lists, with none of the store's code.

export const KEYS = ["a", "b", "c", "d"];
export const DAYS = [1, 2, 3, 4, 5, 6];
export const SEGMENTS = ["north", "south"];
export const DEFAULT = -1;

/** The runs that have not been undone, nor replaced by a later one for the same day and segment. */
export function standingAfter(log) {
  const live = log.filter(({ rows, id }) => rows && !log.some(({ undoes }) => undoes === id));
  return live.filter(
    (run, index) => !live.slice(index + 1).some(({ day, segment }) => day === run.day && segment === run.segment),
  );
}

function storedAt({ validTime, keep }, runs, key, day) {
  const statements = runs.flatMap((run) =>
    run.rows.map((row) => ({ ...row, run, day: validTime ? row.day : run.day })),
  );
  const last = statements
    .filter((statement) => statement.k === key && statement.day <= day)
    .toSorted((a, b) => a.day - b.day || a.run.day - b.run.day || a.run.segment.localeCompare(b.run.segment))
    .at(-1);
  const closed = last && runs.some((run) => run.segment === last.run.segment && run.day > last.day && run.day <= day);
  return closed && !keep && !validTime ? undefined : last;
}

export function valueAt(rules, runs, key, day) {
  const stored = storedAt(rules, runs, key, day);
  if (stored && day < stored.day + (rules.ttl ?? Infinity)) return { x: stored.x, y: stored.y };
  const begun = runs.some((run) => run.day <= day || (rules.validTime && run.rows.some((row) => row.day <= day)));
  return { x: begun ? DEFAULT : null, y: null };
}

/** The fewest rows that can hold the history: one for each stretch in which an entity keeps the same values. */
export function periodsOf(rules, runs) {
  const spell = (key, day) => {
    const stored = storedAt(rules, runs, key, day);
    return stored && JSON.stringify([stored.x, stored.y]);
  };
  return KEYS.flatMap((key) => DAYS.filter((day) => spell(key, day) && spell(key, day) !== spell(key, day - 1))).length;
}
