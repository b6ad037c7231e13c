import { type Sql, sql } from "../../sql/fragment.ts";
import type { PlanStep, Session } from "../engine.ts";

interface Node {
  readonly name: string;
  readonly children: readonly Node[];
  readonly extra_info: Readonly<Partial<Record<"Table" | "Join Type" | "Estimated Cardinality", string>>>;
}

function stepsOf({ name, children, extra_info: info }: Node): PlanStep[] {
  const inputs = children.flatMap(stepsOf);
  if (name === "PROJECTION") return inputs;
  const rows = info["Estimated Cardinality"];
  const operation = [info["Join Type"], name.trim().replaceAll("_", " ")].filter(Boolean).join(" ").toLowerCase();
  return [{ operation, table: info.Table?.split(".").at(-1), rows: rows ? Number(rows) : undefined, inputs }];
}

export async function planOf(db: Session, select: Sql): Promise<PlanStep[]> {
  const { rows } = await db.query(sql`explain (format json) ${select}`);
  return (JSON.parse(rows[0]?.[1] as string) as Node[]).flatMap(stepsOf);
}
