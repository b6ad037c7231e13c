import { z } from "zod";
import { CatalogView } from "../../core/browse/view.ts";
import type { Definition, Definitions } from "../../core/catalog/definitions.ts";
import { type DescriptionEdit, isAuthored, loadDescriptions, saveDescriptions } from "../../core/docs/descriptions.ts";
import type { StoreContext } from "../../core/store-access.ts";
import { groupBy, inChunks } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { type Brief, Briefer } from "./brief.ts";
import { isDocumented, isDue, type Scope, type Target, targetsOf } from "./targets.ts";
import type { Outcome } from "./writer.ts";

const OBJECTS_IN_A_WAVE = 32;
/** Working state: for each object, the fingerprints of the texts that this model failed to get right. */
const REJECTIONS = "rejected-texts";
const Rejections = z.object({ model: z.string(), texts: z.record(z.string(), z.string()) });

export interface Written {
  readonly brief: Brief;
  readonly outcomes: readonly Outcome[];
  readonly failure?: AlmanacError;
}

interface Miss {
  readonly name: string;
  readonly reason: string;
}

/** Each after all that it reads. */
function wavesOf({ graph }: Definitions, chosen: readonly Definition[]): Definition[][] {
  const depths = new Map<Definition, number>();
  for (const definition of graph.inOrder(chosen)) {
    depths.set(definition, Math.max(0, ...graph.needs(definition).map((input) => (depths.get(input) ?? -1) + 1)));
  }
  const levels = [...groupBy(depths.keys(), (definition) => depths.get(definition) ?? 0)].toSorted(([a], [b]) => a - b);
  return levels.flatMap(([, level]) => inChunks(level.filter(isDocumented), OBJECTS_IN_A_WAVE));
}

/** The documenter's side of the store: what is due, and keeping what was written. It holds no session while a model works. */
export class Desk {
  readonly tally = {
    written: 0,
    unchanged: 0,
    byPeople: 0,
    due: [] as string[],
    rejected: [] as Miss[],
    failed: [] as Miss[],
  };
  readonly #waves: readonly (readonly Definition[])[];
  readonly #scope: Scope & { readonly model: string; readonly domain: string };
  readonly #context: StoreContext;

  constructor(
    definitions: Definitions,
    chosen: readonly Definition[],
    scope: Scope & { model: string },
    context: StoreContext,
  ) {
    this.#waves = wavesOf(definitions, chosen);
    this.#scope = { ...scope, domain: definitions.domain };
    this.#context = context;
  }

  get waves(): number {
    return this.#waves.length;
  }

  async #rejections({ id }: Definition): Promise<Record<string, string>> {
    const { data } = Rejections.safeParse(await this.#context.state.get(REJECTIONS, String(id)));
    return data?.model === this.#scope.model ? data.texts : {};
  }

  async #dueOf({ definitions, descriptions }: CatalogView, definition: Definition): Promise<Target[]> {
    const targets = targetsOf(definitions, descriptions, definition, this.#scope);
    const open = targets.filter(({ key }) => !isAuthored(descriptions.notes.get(key)));
    const outdated = open.filter((target) =>
      isDue(target, descriptions.notes.get(target.key)?.fingerprint, this.#scope),
    );
    const rejections = outdated.length > 0 ? await this.#rejections(definition) : {};
    const due = outdated.filter((target) => isDue(target, rejections[target.key], this.#scope));
    const nameOf = (target: Target): string => labelOf(definitions.label(definition), target);
    const passed = outdated.filter((target) => !due.includes(target));
    this.tally.rejected.push(
      ...passed.map((target) => ({ name: nameOf(target), reason: "Rejected before. Set force to try again." })),
    );
    this.tally.byPeople += targets.length - open.length;
    this.tally.unchanged += open.length - outdated.length;
    this.tally.due.push(...due.map(nameOf));
    return due;
  }

  #eachDue<T>(
    waves: readonly (readonly Definition[])[],
    use: (view: CatalogView, definition: Definition, due: Target[]) => Promise<T[]>,
  ): Promise<T[]> {
    return CatalogView.read({ domain: this.#scope.domain }, this.#context, async (view) => {
      const results: T[] = [];
      for (const planned of waves.flat()) {
        const definition = view.definitions.named(planned);
        const due = definition?.id === planned.id ? await this.#dueOf(view, definition) : [];
        if (definition && due.length > 0) results.push(...(await use(view, definition, due)));
      }
      return results;
    });
  }

  /** Fills the tally as things stand, with no model. */
  async survey(): Promise<void> {
    await this.#eachDue(this.#waves, () => Promise.resolve([]));
  }

  briefsOf(wave: number): Promise<Brief[]> {
    const { settings, progress } = this.#context;
    progress({ done: wave, total: this.waves, message: "Writing descriptions" });
    let briefer: Briefer | undefined;
    return this.#eachDue(this.#waves.slice(wave, wave + 1), async (view, definition, due) => {
      briefer ??= await Briefer.open(view, settings.modelRows === "on");
      return briefer.briefs(definition, due).catch((error: unknown) => {
        // SQL that no longer compiles must not keep the rest from being described.
        if (!(error instanceof AlmanacError) || ["cancelled", "unavailable"].includes(error.kind)) throw error;
        this.tally.failed.push({ name: view.definitions.label(definition), reason: error.message });
        return [];
      });
    });
  }

  async save(results: readonly Written[]): Promise<void> {
    const { model, domain } = this.#scope;
    const edits: { definition: Definition; edit: DescriptionEdit }[] = [];
    for (const { brief, outcomes, failure } of results) {
      const { definition, label } = brief;
      if (failure) this.tally.failed.push({ name: label, reason: failure.message });
      const rejected = outcomes.filter(({ text }) => text === undefined);
      this.tally.rejected.push(
        ...rejected.map(({ target, fault = "" }) => ({ name: labelOf(label, target), reason: fault })),
      );
      if (rejected.length > 0) {
        const texts = {
          ...(await this.#rejections(definition)),
          ...Object.fromEntries(rejected.map(({ target }) => [target.key, target.fingerprint])),
        };
        await this.#context.state.put(REJECTIONS, String(definition.id), { model, texts });
      }
      for (const {
        target: { key, fingerprint },
        text,
      } of outcomes) {
        if (text !== undefined)
          edits.push({
            definition,
            edit: [key, text, { writer: "model", author: model, version: definition.version, fingerprint }],
          });
      }
    }
    if (edits.length === 0) return;
    await this.#context.store.write({ domain }, async (db, definitions) => {
      // While the model wrote, a person may have too, or removed the thing.
      const { notes } = await loadDescriptions(db);
      const kept = edits.filter(
        ({ definition, edit: [key] }) => !definitions.isRemoved(definition) && !isAuthored(notes.get(key)),
      );
      await db.transaction(() =>
        saveDescriptions(
          db,
          kept.map(({ edit }) => edit),
        ),
      );
      this.tally.written += kept.length;
    });
  }
}

function labelOf(object: string, { subject, name }: Target): string {
  return { object, column: `${object}.${name}`, plan: `${object} (plan)` }[subject];
}
