import type { Session } from "../engines/engine.ts";
import { type Definition, type Definitions, isDraft } from "./definitions.ts";

/** A definition that has been checked but not stored, so that a plan can show it or build on it. */
export interface Change<Spec = unknown> {
  readonly definition: Definition<Spec>;
  /** What differs, in words. Empty when saving would change nothing. */
  readonly notes: readonly string[];
  readonly warnings?: readonly string[];
  /** @param after - The definitions with this change and those planned beside it. */
  save(db: Session, after: Definitions): Promise<void>;
}

export function statusOf({ definition, notes }: Change): "created" | "updated" | "unchanged" {
  if (isDraft(definition)) return definition.version === 1 || definition.followsRemoval ? "created" : "updated";
  return notes.length > 0 ? "updated" : "unchanged";
}
