import { z } from "zod";
import { Provenance, spellProvenance } from "../docs/provenance.ts";

export const describedOutput = { description: z.string().optional(), provenance: Provenance.optional() };
export type Described = z.infer<z.ZodObject<typeof describedOutput>>;

/** The fields that show a description to a person. */
export function describedFields({ description, provenance }: Described): Record<string, string | undefined> {
  return { description, "written by": provenance && spellProvenance(provenance) };
}

/** For a table's row, which has no room for more than a mark. */
export function withMarks<Row extends Described>(row: Row): Row {
  const marks = [
    row.provenance && row.provenance.writer !== "person" && "by a model",
    row.provenance?.stale && "stale",
  ].filter(Boolean);
  return marks.length === 0 ? row : { ...row, description: `${row.description} (${marks.join(", ")})` };
}
