import { fold, sameName, shellWord } from "../../../kernel/text.ts";
import { type Definitions, isA } from "../../catalog/definitions.ts";
import type { Session } from "../../engines/engine.ts";
import { loadFitted, PIPELINE } from "../pipeline.ts";
import { inputsBehind, strandsOf } from "./strands.ts";

/** Whether some value anywhere in the JSON is written as one of these. */
function holds(json: unknown, texts: ReadonlySet<string>): boolean {
  if (typeof json === "string") return texts.has(json);
  if (typeof json === "number") return texts.has(String(json));
  return typeof json === "object" && json !== null && Object.values(json).some((part) => holds(part, texts));
}

/**
 * Tells of each pipeline that keeps a key among its fitted values, as an encoder keeps its categories.
 * They are not changed: a model that was trained on their columns needs every one.
 *
 * @param spellings - By key column, the ways to write its value.
 */
export async function pipelinesHolding(
  db: Session,
  definitions: Definitions,
  spellings: ReadonlyMap<string, ReadonlySet<string>>,
): Promise<string[]> {
  const notes = [];
  for (const pipeline of definitions.unpurged().filter((definition) => isA(PIPELINE, definition))) {
    const versions = [];
    for (const version of definitions.versions(pipeline)) {
      const reads = (column: string): boolean => version.spec.inputs.some((input) => sameName(input, column));
      if (![...spellings.keys()].some(reads)) continue;
      const { nodes } = strandsOf(await loadFitted(db, version));
      const isHeld = nodes.some(({ node, takes }) =>
        takes.flatMap(inputsBehind).some((input) => holds(node.fitted, spellings.get(fold(input)) ?? new Set())),
      );
      if (isHeld) versions.push(version.version);
    }
    if (versions.length === 0) continue;
    const label = definitions.label(pipeline);
    notes.push(
      `The erasure is incomplete: the pipeline "${label}" keeps the key among its fitted values (version ${versions.join(", ")}), and so may the SQL and column names of what was made with it. Purge those and the pipeline, then fit it again without the key: almanac prep remove ${shellWord(label)} --purge --cascade --confirm`,
    );
  }
  return notes;
}
