import type { Calendar } from "../../core/calendars/calendar.ts";
import { CALENDAR_LIST } from "../../core/calendars/kind.ts";
import { type Definition, Definitions } from "../../core/catalog/definitions.ts";
import { DEFAULT_DOMAIN, isReservedDomain, type QualifiedName } from "../../core/catalog/names.ts";
import type { TableName } from "../../core/engines/dialect.ts";
import type { Relation, Session } from "../../core/engines/engine.ts";
import { relationKey } from "../../core/lineage/records.ts";
import { digestOfItems, type ListKind, type Traits } from "../../core/lists/list.ts";
import { checkCount, distinctRows, instantReader, type OriginRows } from "../../core/lists/origin.ts";
import { itemsPlace, type ListSpec } from "../../core/lists/spec.ts";
import { sortedOnce } from "../../core/processes/instants.ts";
import { SEGMENTS_LIST } from "../../core/segments/kind.ts";
import { readSegments } from "../../core/segments/rows.ts";
import type { Segment, Segments } from "../../core/segments/segments.ts";
import { queryContents } from "../../core/sources/define.ts";
import { SOURCE } from "../../core/sources/source.ts";
import { type Sql, sql, table } from "../../core/sql/fragment.ts";
import { sameTable } from "../../core/sql/resolve.ts";
import { orProblem, required } from "../../kernel/errors.ts";
import { fold } from "../../kernel/text.ts";
import { DAY, floorTo, type Instant } from "../../kernel/time.ts";
import { INSTANT_LIMIT, zoneOf } from "../../kernel/zones.ts";
import { dateColumnOf, type Manager } from "./managers.ts";

/** The nearest thing to a name that we allow. */
function allowed(written: string): string {
  const name = written
    .trim()
    .slice(0, 100)
    .replaceAll(/[.:\p{Cc}]/gu, "_");
  return name === "" || /^almanac_/i.test(name) ? `fs_${name}` : name;
}

/** Our catalog, while a tdfs4ds store is being translated into it. What several domains share is in the default one. */
export class Draft {
  definitions = Definitions.none(DEFAULT_DOMAIN);
  /** By the name of each list's table, the query that fills it. */
  readonly lists = new Map<string, Sql>();
  readonly segments = new Map<number, readonly Segment[]>();
  /** By `relationKey` of a view that we would have made, tdfs4ds's own. */
  readonly views = new Map<string, TableName>();
  readonly db: Session;
  readonly timeZone: string | undefined;
  readonly #made = new Map<string, Definition>();
  readonly #taken = new Set<string>();
  readonly #domains = new Map<string, string>();

  constructor(db: Session, timeZone: string | undefined) {
    [this.db, this.timeZone] = [db, timeZone];
  }

  add<Spec>(definition: Definition<Spec>): Definition<Spec> {
    this.definitions = this.definitions.with(definition);
    return definition;
  }

  domain(written: string): string {
    const name = fold(written) === DEFAULT_DOMAIN || written === "" ? DEFAULT_DOMAIN : allowed(written);
    const domain = this.#domains.get(fold(name)) ?? (isReservedDomain(name) ? `fs_${name}` : name);
    this.#domains.set(fold(name), domain);
    return domain;
  }

  /**
   * A name that hides no other, and no table or view of the database.
   *
   * @param own - The one that it may hide.
   */
  async name(domain: string, wanted: string, own?: TableName): Promise<QualifiedName> {
    for (let attempt = 1; ; attempt++) {
      const name = attempt === 1 ? allowed(wanted) : `${allowed(wanted)}_${attempt}`;
      const rival = domain === DEFAULT_DOMAIN ? name : `${DEFAULT_DOMAIN}.${name}`;
      if ([`${domain}.${name}`, rival].some((key) => this.#taken.has(fold(key)))) continue;
      const relation = await this.db.relation({ schema: this.db.dialect.schemaOf(domain), name });
      if (relation && !sameTable(own, relation)) continue;
      this.#taken.add(fold(`${domain}.${name}`)).add(fold(name));
      return { domain, name };
    }
  }

  /** Where we would keep a view of this name. Reads of it go to `own`. */
  viewFor({ domain, name }: QualifiedName, own?: TableName): TableName {
    const place = { schema: this.db.dialect.schemaOf(domain), name };
    if (own) this.views.set(relationKey(place), { schema: own.schema, name: own.name });
    return place;
  }

  /** It has no time column: the view that reads it has its own conditions, which stay as they are. */
  source(relation: Relation): Promise<Definition> {
    return this.#once(relationKey(relation), async () => {
      const place = { schema: relation.schema, name: relation.name };
      const name = await this.name(DEFAULT_DOMAIN, relation.name, relation);
      const {
        columns,
        undeclared,
        needs = [],
      } = await queryContents(this.db, this.definitions, name, { table: place });
      const ids = needs.map(({ id }) => id);
      return this.add(
        this.definitions.draft(SOURCE, name, { origin: "existing", table: place, columns, undeclared }, ids),
      );
    });
  }

  list(manager: Manager): Promise<Calendar | Segments> {
    return this.#once(relationKey(manager.view), async () => {
      const name = await this.name(DEFAULT_DOMAIN, manager.view.name, manager.view);
      const all = { columns: manager.columns, select: manager.select, place: manager.view.name };
      const shown = { ...all, select: sql`select * from ${table(manager.view)}` };
      const view = this.viewFor(name, manager.view);
      if (manager.kind === "time") {
        const isDate = this.db.dialect.kindOf(dateColumnOf(manager)?.type ?? "") === "date";
        const [items, [cursor]] = [await this.instants(manager, all), await this.instants(manager, shown)];
        return this.#list(
          CALENDAR_LIST,
          name,
          view,
          { isDate, timeZone: this.timeZone, isDefault: false },
          items,
          cursor,
        );
      }
      const { timeZone, db } = this;
      const { traits, items } = await readSegments(db, all, { timeZone });
      const cursor = await orProblem(() => readSegments(db, shown, { timeZone }));
      const list = this.#list(
        SEGMENTS_LIST,
        name,
        view,
        traits,
        items,
        typeof cursor === "string" ? undefined : cursor.items[0],
      );
      this.segments.set(list.id, items);
      return list;
    }) as Promise<Calendar | Segments>;
  }

  /** A calendar that is only there to show the zone's date, as any does in a run. */
  async today(since: Instant): Promise<Definition> {
    return this.#once("today", async () => {
      const [name, zone] = [await this.name(DEFAULT_DOMAIN, "local_date"), zoneOf(this.timeZone)];
      const traits = { isDate: true, timeZone: this.timeZone, isDefault: false };
      return this.#list(CALENDAR_LIST, name, this.viewFor(name), traits, [zone.instantOf(floorTo(since, DAY))]);
    });
  }

  async instants(manager: Manager, rows: OriginRows): Promise<Instant[]> {
    const column = required(dateColumnOf(manager), "a business date");
    const instantOf = instantReader(this.db.dialect, rows, column, this.timeZone);
    return sortedOnce((await distinctRows(this.db, rows, [column], INSTANT_LIMIT)).map(([value]) => instantOf(value)));
  }

  #list<Spec extends ListSpec, Item>(
    kind: ListKind<Spec, Item>,
    name: QualifiedName,
    view: TableName,
    traits: Traits<Spec>,
    items: readonly Item[],
    atCursor?: Item,
  ): Definition<Spec> {
    const { dialect } = this.db;
    checkCount(items.length, kind.noun, INSTANT_LIMIT);
    const wanted = atCursor === undefined ? "" : kind.identify(atCursor);
    const cursor = Math.max(1, items.findIndex((item) => kind.identify(item) === wanted) + 1);
    const spec = { ...traits, table: view, count: items.length, digest: digestOfItems(items), cursor } as Spec;
    const list = this.add(this.definitions.draft(kind, name, spec, []));
    this.lists.set(itemsPlace(dialect, kind, list.id).name, kind.stored(dialect, list.spec, items));
    return list;
  }

  async #once(key: string, make: () => Promise<Definition>): Promise<Definition> {
    const made = this.#made.get(key) ?? (await make());
    this.#made.set(key, made);
    return made;
  }
}
