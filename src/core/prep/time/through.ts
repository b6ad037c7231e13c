import type { Dialect } from "../../engines/dialect.ts";
import { id, sql } from "../../sql/fragment.ts";
import type { Positioned } from "../../sql/order.ts";
import { compile } from "../compile.ts";
import type { FittedPipeline } from "../pipeline.ts";

const POSITION = "almanac position";

/** Puts a pipeline over a join. Training sets and look-ups both come here, so they cannot differ. */
export function through(dialect: Dialect, fitted: FittedPipeline, joined: Positioned): Positioned {
  const { select, columns } = compile(dialect, fitted, {
    columns: [{ name: POSITION, type: dialect.types.integer }, ...joined.columns],
    from: sql`(select ${joined.position} as ${id(POSITION)}, ${joined.values} from ${joined.from}) as joined`,
  });
  const outputs = columns.slice(1).map(({ name, type }) => ({ name, type }));
  return {
    columns: outputs,
    values: outputs.map(({ name }) => id("prepared", name)),
    from: sql`(${select}) as prepared`,
    position: id("prepared", POSITION),
  };
}
