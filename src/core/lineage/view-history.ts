import { groupBy } from "../../kernel/collections.ts";
import { shortHash } from "../../kernel/hash.ts";
import type { Definition } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { asRecorded } from "./database.ts";
import { loadRelationRecords, relationKey, type Sighting } from "./records.ts";

/** By the key of a view, the hash of its SQL, which is empty when it is no view any more. */
export type ViewStates = Readonly<Record<string, string>>;

interface Seen {
  readonly owner: number | null;
  readonly key: string;
  readonly step: number;
  readonly state: string;
}

const stateOf = (view: Sighting | null): string => (view?.definition === undefined ? "" : shortHash(view.definition));

/** What the views under each definition say, and have said. Other tools edit them, which makes no new version. */
export class ViewHistory {
  readonly #byView: ReadonlyMap<string, readonly Seen[]>;
  readonly #byOwner: ReadonlyMap<number | null, readonly Seen[]>;
  readonly #live: ReadonlyMap<string, string> | undefined;

  /** @param upTo - A step, for the views as they were recorded by then. */
  static async load(db: Session, upTo?: number): Promise<ViewHistory> {
    const seen = (await loadRelationRecords(db, upTo)).map(
      ({ owner, subject, step, body }): Seen => ({
        owner,
        key: subject,
        step,
        state: stateOf(JSON.parse(body) as Sighting | null),
      }),
    );
    if (upTo !== undefined || !seen.some(({ state }) => state)) return new ViewHistory(seen);
    const [known, live] = [new Set(seen.map(({ key }) => key)), new Map<string, string>()];
    for (const view of await db.views())
      if (known.has(relationKey(view))) live.set(relationKey(view), stateOf(await asRecorded(db, view)));
    return new ViewHistory(seen, live);
  }

  private constructor(seen: readonly Seen[], live?: ReadonlyMap<string, string>) {
    const views = seen.filter(({ state }) => state);
    this.#byView = groupBy(seen, ({ key }) => key);
    this.#byOwner = groupBy(views, ({ owner }) => owner);
    this.#live = live;
  }

  /** The views that this version reads with no definition in between, as they are now. */
  under(definition: Pick<Definition, "id" | "step">): ViewStates {
    const own = this.#byOwner.get(definition.id)?.filter(({ step }) => step >= definition.step) ?? [];
    const keys = own.map(({ key }) => key).toSorted();
    return Object.fromEntries(keys.map((key) => [key, this.#live ? (this.#live.get(key) ?? "") : this.#at(key)]));
  }

  /** The views of any version of an object whose last edit is not on record yet. */
  unrecorded(id: number): ViewStates {
    const all = Object.entries(this.under({ id, step: 0 }));
    return Object.fromEntries(all.filter(([key, state]) => state !== this.#at(key)));
  }

  /** @param unrecorded - What `unrecorded` gave at that step. */
  editedSince(definition: Definition, step: number, unrecorded: ViewStates): boolean {
    return Object.entries(this.under(definition)).some(
      ([key, now]) => now !== (unrecorded[key] ?? this.#at(key, step)),
    );
  }

  /** As last recorded by a step, or else as first seen. */
  #at(key: string, step = Number.POSITIVE_INFINITY): string {
    const seen = this.#byView.get(key) ?? [];
    return (seen.findLast((it) => it.step <= step) ?? seen[0])?.state ?? "";
  }
}
