import assert from "node:assert/strict";
import { COLUMNS, withDuckDB } from "../workload.mjs";

const valuesOf = (alias) => `[${COLUMNS.replaceAll("f", `${alias}.f`)}]`;

/**
 * Pairs the rows of two training sets, and fails unless each pair is equal or differs in a way that the snapshots
 * explain. `vanished`: the entity is missing from the month's snapshot, where Almanac gives NULL and Feast the
 * snapshot before. `dropped`: Feast has no row where Almanac has one of NULLs. Feast's order is not compared.
 */
export function compareTrainingSets({ ours, theirs, spine, snapshots }) {
  return withDuckDB(":memory:", {}, async (run) => {
    const numbered = (file, time) => `(select id, label, make_timestamp(epoch_us(${time})) as ts, ${COLUMNS},
      row_number() over (partition by id, ${time}, label) as copy from '${file}')`;
    const snapshot = (alias, month) =>
      `left join '${snapshots}' ${alias} on ${alias}.id = a.id and ${alias}.ts = ${month}`;
    const counted = await run(`select count(*)::int as n, case
        when a.id is null then 'wrong'
        when b.id is not null and ${valuesOf("a")} is not distinct from ${valuesOf("b")} then 'equal'
        when present.id is not null or coalesce(${COLUMNS.replaceAll("f", "a.f")}) is not null then 'wrong'
        when b.id is null then 'dropped'
        when ${valuesOf("b")} is not distinct from ${valuesOf("previous")} then 'vanished'
        else 'wrong' end as kind
      from ${numbered(ours, "ts")} a full join ${numbered(theirs, "event_timestamp")} b using (id, ts, label, copy)
        ${snapshot("present", "date_trunc('month', a.ts)")}
        ${snapshot("previous", "date_trunc('month', a.ts) - interval 1 month")}
      group by kind`);
    const { wrong = 0, equal = 0, vanished = 0, dropped = 0 } = Object.fromEntries(counted.map((c) => [c.kind, c.n]));
    assert.equal(wrong, 0, "Some rows of the training set differ from Feast's, for no known reason");
    const [{ misplaced }] = await run(`select count(*)::int as misplaced from '${ours}' a positional join '${spine}' s
      where (a.id, a.ts, a.label) is distinct from (s.id, s.ts, s.label)`);
    assert.equal(misplaced, 0, "Almanac's training set does not have the spine's rows in their order");
    return { equal, vanished, dropped };
  });
}

/** The rows of an answer of Feast's server, which comes column by column. */
export function rowsOfResponse({ metadata, results }) {
  return results[0].values.map((_, row) =>
    Object.fromEntries(metadata.feature_names.map((name, column) => [name, results[column].values[row]])),
  );
}
