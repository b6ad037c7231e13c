import { type Change, statusOf } from "../../core/catalog/change.ts";
import { type Definition, Definitions, isA, isDraft } from "../../core/catalog/definitions.ts";
import { DATASET } from "../../core/datasets/dataset.ts";
import type { Session } from "../../core/engines/engine.ts";
import { checkReaders } from "../../core/processes/readers.ts";
import { recalling } from "../../core/sql/recall.ts";
import type { PlannedStep } from "../../kernel/plan.ts";
import type { DefinitionFile } from "./definition-file.ts";
import { fileKinds } from "./kinds.ts";
import { inPlanOrder } from "./order.ts";
import { inFile } from "./place.ts";

const ACTIONS = { created: "create", updated: "update", unchanged: "none" } as const;

interface PlannedFile {
  /** Missing for a change that follows from the others. */
  readonly file?: DefinitionFile;
  readonly change: Change;
}

/** Compiles every file, and writes nothing. The steps must be performed in order, in one transaction. */
export async function planFiles(
  db: Session,
  stored: Definitions,
  files: readonly DefinitionFile[],
): Promise<{ steps: PlannedStep[]; warnings: string[] }> {
  const planned = await recalling(db, [], async () => compileFiles(db, stored, await inPlanOrder(db, stored, files)));
  const drafts = draftsOf(planned);
  await checkReaders(db, withAll(stored, drafts), drafts);

  // Saving a process rewrites the views of its snapshots. Those must show the other processes as saved so far, whose
  // new columns are not there yet; and a snapshot that changes too must be passed over, which a draft is.
  let saved = withAll(
    stored,
    drafts.filter((draft) => isA(DATASET, draft)),
  );
  const steps = planned.map(({ file, change }) => {
    const { definition, notes } = change;
    const action = ACTIONS[statusOf(change)];
    const save = (): Promise<void> => {
      if (isDraft(definition)) saved = saved.with(definition);
      return change.save(db, saved);
    };
    return {
      action,
      kind: definition.kind,
      name: stored.label(definition),
      ...(action !== "none" && { detail: notes.join("; "), perform: file ? () => inFile(file, save) : save }),
    };
  });
  return { steps, warnings: planned.flatMap(({ change }) => change.warnings ?? []) };
}

/** Each file sees the drafts of those before it, from its own domain. */
async function compileFiles(
  db: Session,
  stored: Definitions,
  files: readonly DefinitionFile[],
): Promise<PlannedFile[]> {
  const planned: PlannedFile[] = [];
  let seen = stored;
  for (const file of files) {
    const { domain = stored.domain } = file.input;
    if (domain !== seen.domain) seen = withAll(await Definitions.load(db, domain), draftsOf(planned));
    const change = await inFile(file, () => file.kind.plan(db, seen, file.input, file.dataFiles));
    seen = seen.with(change.definition);
    planned.push({ file, change });
  }
  for (const kind of fileKinds) {
    const own = planned.flatMap(({ file, change }) =>
      file?.kind === kind ? [{ input: file.input, definition: change.definition }] : [],
    );
    planned.push(...(kind.settle?.(seen, own) ?? []).map((change) => ({ change })));
  }
  return planned;
}

function draftsOf(planned: readonly PlannedFile[]): Definition[] {
  return planned.map(({ change }) => change.definition).filter(isDraft);
}

function withAll(definitions: Definitions, drafts: readonly Definition[]): Definitions {
  return definitions.with(...drafts);
}
