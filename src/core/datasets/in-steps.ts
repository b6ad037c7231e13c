import { required } from "../../kernel/errors.ts";
import type { Session } from "../engines/engine.ts";
import { id, join, type Sql, sql } from "../sql/fragment.ts";
import type { Positioned } from "../sql/order.ts";
import type { Selection } from "./selection.ts";
import type { Spine } from "./spine.ts";

const UNSORTED = "almanac_unsorted";

/**
 * For DuckDB, where joins and sorts can each spill to disk, but in one statement leave each other too little memory.
 * Each process is joined alone and then sorted alone. The parts are put side by side, which takes no memory.
 *
 * @returns Rows that come in order of position without being sorted.
 */
export async function joinInSteps(db: Session, selection: Selection, spine: Spine): Promise<Positioned> {
  const parts: Sql[] = [];
  const values = new Map<string, Sql>();
  const addPart = async (names: readonly string[], selected: readonly Sql[], from: Sql): Promise<void> => {
    const part = `almanac_part_${parts.length}`;
    const cells = names.map((_, index) => id(`c${index}`));
    await db.stage(
      UNSORTED,
      sql`select * from (select ${spine.position}, ${selected} from ${from}) as r (nth, ${cells})`,
    );
    await db.stage(part, sql`select * from ${id(UNSORTED)} order by nth`);
    for (const [index, name] of names.entries()) values.set(name, id(part, `c${index}`));
    parts.push(id(part));
  };

  const own = spine.columns.map(({ name }) => name);
  await addPart(own, spine.values, spine.from);
  for (const participant of selection.participants) {
    const features = selection.featuresOf(participant);
    await addPart(
      features.map(({ column }) => column),
      features.map((feature) => selection.value(feature, spine)),
      sql`${spine.from} ${selection.joins(spine, [participant])}`,
    );
  }
  const columns = [...spine.columns, ...selection.columns];
  return {
    columns,
    values: columns.map(({ name }) => sql`${required(values.get(name), "a column")} as ${id(name)}`),
    from: join(parts, " positional join "),
    position: id("almanac_part_0", "nth"),
  };
}
