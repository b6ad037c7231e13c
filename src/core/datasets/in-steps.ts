import type { Session } from "../engines/engine.ts";
import { id, type Sql, sql } from "../sql/fragment.ts";
import type { Positioned } from "../sql/order.ts";
import type { Participant, Selection } from "./selection.ts";
import type { Spine } from "./spine.ts";

const JOINED = "almanac_joined";

/**
 * Joins with one join to a statement, and leaves the sort for another. Each of those can spill to disk, but together
 * they leave each other too little memory. Halves are staged apart and then joined by position, so that no value is
 * copied once for every process.
 */
export async function joinInSteps(db: Session, selection: Selection, spine: Spine): Promise<Positioned> {
  const cell = (index: number): string => `x${index}`;
  const cellsOf = (participants: readonly Participant[]): { name: string; value: Sql }[] =>
    participants
      .flatMap((participant) => selection.featuresOf(participant))
      .map((one) => ({ name: cell(selection.features.indexOf(one)), value: selection.value(one, spine) }));

  const stage = async (participants: readonly Participant[], depth: number, side: string): Promise<Sql> => {
    const name = `almanac_part_${depth}${side}`;
    const half = Math.floor(participants.length / 2);
    let select: Sql;
    if (half === 0) {
      const values = cellsOf(participants).map((one) => sql`${one.value} as ${id(one.name)}`);
      select = sql`select ${spine.position} as nth, ${values} from ${spine.from} ${selection.joins(spine, participants)}`;
    } else {
      const left = await stage(participants.slice(0, half), depth + 1, "a");
      const right = await stage(participants.slice(half), depth + 1, "b");
      const added = cellsOf(participants.slice(half)).map((one) => id("b", one.name));
      select = sql`select a.*, ${added} from ${left} as a join ${right} as b on b.nth = a.nth`;
    }
    await db.stage(name, select, { primaryIndex: ["nth"] });
    return id(name);
  };

  const features = await stage(selection.participants, 0, "a");
  const own = spine.columns.map((_, index) => `s${index}`);
  await db.stage(
    JOINED,
    sql`select f.*, ${own.map((name) => id("r", name))} from ${features} as f
      join (select ${spine.position}, ${spine.values} from ${spine.from}) as r (nth, ${own.map((name) => id(name))}) on r.nth = f.nth`,
  );
  const columns = [...spine.columns, ...selection.columns];
  const values = columns.map(
    ({ name }, index) => sql`${id("j", own[index] ?? cell(index - own.length))} as ${id(name)}`,
  );
  return { columns, values, from: sql`${id(JOINED)} as j`, position: id("j", "nth") };
}
