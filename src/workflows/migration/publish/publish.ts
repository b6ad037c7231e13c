import { CALENDAR } from "../../../core/calendars/calendar.ts";
import { CALENDAR_LIST } from "../../../core/calendars/kind.ts";
import { type Definition, type Definitions, isA } from "../../../core/catalog/definitions.ts";
import { DATASET, type Dataset, isView } from "../../../core/datasets/dataset.ts";
import { createView, refreshViews } from "../../../core/datasets/views.ts";
import type { TableName } from "../../../core/engines/dialect.ts";
import type { Column, Session } from "../../../core/engines/engine.ts";
import { clearUnpublished } from "../../../core/history/publish.ts";
import { publishedRuns } from "../../../core/history/runs.ts";
import type { ListKind } from "../../../core/lists/list.ts";
import { itemsPlace, type ListSpec } from "../../../core/lists/spec.ts";
import { storeFitted } from "../../../core/prep/save.ts";
import { PROCESS } from "../../../core/processes/process.ts";
import { SEGMENTS_LIST } from "../../../core/segments/kind.ts";
import { SEGMENTS } from "../../../core/segments/segments.ts";
import { recordDigests } from "../../../core/sources/digests.ts";
import { SOURCE_CURSORS } from "../../../core/sources/ingested.ts";
import { forgetFiles, SOURCE_FILES } from "../../../core/sources/loaded-files.ts";
import { RowMarks } from "../../../core/sources/row-marks.ts";
import { asideTablesOf, createAsideTable, placeOf } from "../../../core/sources/set-aside/tables.ts";
import { SOURCE, type Source } from "../../../core/sources/source.ts";
import { id, type Sql, sql, table } from "../../../core/sql/fragment.ts";
import { findOwnRelation, keptName, ownRelationOf } from "../../../core/storage/holdings.ts";
import { required } from "../../../kernel/errors.ts";
import { sameName } from "../../../kernel/text.ts";
import { Fitting } from "../plan/fit.ts";
import { isCarried, type Move } from "../plan/moves.ts";
import type { Plan } from "../plan/plan.ts";
import { refusal } from "../plan/refusal.ts";
import { cargoFor, FILE_COLUMN } from "../rows/cargo.ts";
import { arrivedRows, dropArrivals } from "../rows/transfer.ts";
import { type Likeness, publishProcess, runsReplaced } from "./history.ts";
import { Ledger } from "./ledger.ts";

/** Puts all that has arrived in its place, in one transaction: the target shows the whole migration, or none of it. */
export async function publish(
  db: Session,
  definitions: Definitions,
  plan: Plan,
  from: string,
  likeness: Likeness,
): Promise<void> {
  const moves = plan.moves.filter(isCarried);
  let undos = 0;
  for (const move of moves) {
    const { existing } = move;
    if (isA(PROCESS, existing))
      await clearUnpublished(db, existing, (await publishedRuns(db, [existing.id])).at(-1)?.id ?? 0);
    undos += (await runsReplaced(db, plan, move)).length;
  }
  await db.transaction(async () => {
    const publication = new Publication(
      new Fitting(db, plan, definitions),
      await Ledger.open(db, plan, undos),
      likeness,
    );
    for (const move of moves) await publication.place(move);
    await publication.close(from);
    await dropArrivals(db, plan.survey.createdAt);
  });
}

class Publication {
  readonly #db: Session;
  readonly #fitting: Fitting;
  readonly #ledger: Ledger;
  readonly #likeness: Likeness;

  constructor(fitting: Fitting, ledger: Ledger, likeness: Likeness) {
    [this.#db, this.#fitting, this.#ledger, this.#likeness] = [fitting.db, fitting, ledger, likeness];
  }

  async place(move: Move): Promise<void> {
    const [db, fitting] = [this.#db, this.#fitting];
    const { naming, survey } = fitting.plan;
    const { definition, relation } = move.part;
    const rows = cargoFor(move, "rows");
    if (!definition) {
      const place = naming.table(required(relation, "a relation"));
      if (rows) await db.replaceTable(place, arrivedRows(rows));
      else if (!move.isBroken)
        await this.#view(place, await naming.respelled(db, move.part, move.sql ?? relation?.definition ?? ""));
      return;
    }
    await this.#makeWay(move);
    const versions = isA(PROCESS, definition)
      ? await publishProcess(fitting, this.#ledger, move, this.#likeness)
      : await this.#ledger.enter(
          move,
          (await fitting.fit(move)).map((version) => (isA(DATASET, version) ? this.#withReceipt(version) : version)),
        );
    const last = required(versions.at(-1), "a version");
    const stands = !survey.definitions.isRemoved(definition);
    if (stands) fitting.known = fitting.known.with(...versions);

    const own = stands ? ownRelationOf(db.dialect, last)?.name : undefined;
    if (rows) await db.replaceTable(required(own, "a table"), arrivedRows(rows));
    for (const cargo of move.cargo) {
      if (cargo.role === "items")
        await db.replaceTable(itemsPlace(db.dialect, { name: last.kind }, last.id), arrivedRows(cargo));
      if (cargo.role === "kept")
        await db.replaceTable(
          keptName(db.dialect, required(versions[(cargo.version ?? 0) - 1], "a version")),
          arrivedRows(cargo),
        );
    }
    if (isA(SOURCE, last)) await this.#sourceRecords(move, last, own ?? keptName(db.dialect, last));
    for (const { object_id, fit_hash, fitted } of fitting.plan.records.fits)
      if (object_id === definition.id) await db.execute(...storeFitted(last.id, fit_hash, fitted));
    if (!stands) return;
    if (isA(CALENDAR, last)) await this.#listView(CALENDAR_LIST, last);
    if (isA(SEGMENTS, last)) await this.#listView(SEGMENTS_LIST, last);
    if (isA(DATASET, last) && isView(last)) await createView(db, fitting.known, last);
  }

  async close(from: string): Promise<void> {
    const fitting = this.#fitting;
    for (const [{ part }, problem] of await fitting.breakages())
      throw refusal(`"${part.label}": ${problem} Nothing was migrated.`);
    for (const { existing } of fitting.plan.moves.filter(isCarried)) {
      if (existing) await refreshViews(this.#db, fitting.known, existing);
    }
    await this.#ledger.close(from);
  }

  /** Drops the table or view of what is replaced, unless one of the same sort will take its place. */
  async #makeWay({ existing, part, table: mapped }: Move): Promise<void> {
    const { dialect } = this.#db;
    const old = existing && this.#fitting.known.named(existing) && (await findOwnRelation(this.#db, existing));
    const next = part.definition && ownRelationOf(this.#fitting.plan.originDialect, part.definition);
    if (!old || mapped || old.isView === next?.isView) return;
    await this.#db.execute(old.isView ? dialect.dropView(old.name) : dialect.dropTable(old.name));
  }

  /** A receipt's checksums are one engine's, and its request is in the origin's names. */
  #withReceipt(dataset: Dataset): Dataset {
    const { sameEngine, asWritten, survey, naming, request, moves } = this.#fitting.plan;
    const { receipt } = dataset.spec;
    const comesBack = moves.some(({ part }) => part.definition && survey.isKeptAsWritten(part.definition));
    const holds =
      (sameEngine || asWritten || comesBack) &&
      request.history === "copy" &&
      !naming.renames &&
      !moves.some(({ existing }) => existing);
    const knowledge = receipt && { ...receipt.knowledge, step: receipt.knowledge.step + this.#ledger.stepOffset };
    return {
      ...dataset,
      spec: { ...dataset.spec, receipt: holds && knowledge ? { ...receipt, knowledge } : undefined },
    };
  }

  async #view(place: TableName, select: Sql): Promise<void> {
    const { dialect } = this.#db;
    await this.#db.execute(...dialect.ensureSchema(place.schema), ...dialect.replaceView(place, select));
  }

  async #listView<Spec extends ListSpec, Item>(kind: ListKind<Spec, Item>, list: Definition<Spec>): Promise<void> {
    const item = required((await kind.itemsOf(this.#db, list))[list.spec.cursor - 1], "the item at the cursor");
    await this.#view(list.spec.table, kind.shown(this.#db.dialect, list.spec, item));
  }

  /** Hashes are one engine's, so the marks of rows and the digests of days are made again from the rows. */
  async #sourceRecords(move: Move, source: Source, place: TableName): Promise<void> {
    const db = this.#db;
    const { naming, records, types } = this.#fitting.plan;
    const [marked, files, { time }] = [cargoFor(move, "marks"), cargoFor(move, "files"), source.spec];
    const marks = new RowMarks(db, source.id, place);
    await marks.clear();
    await forgetFiles(db, source.id);
    await db.execute(sql`delete from ${SOURCE_CURSORS} where source_id = ${source.id}`);
    if (!marked || !files) return;
    await marks.add(
      { rows: sql`(${arrivedRows(marked)})`, columns: marked.columns.slice(1), time },
      id(FILE_COLUMN),
      0,
    );
    await recordDigests(db, source.id, { rows: table(place), time });
    await db.execute(sql`insert into ${SOURCE_FILES} select ${source.id}, f.* from (${arrivedRows(files)}) as f`);

    for (const { step, bookmark } of records.cursors.filter(
      ({ source_id }) => source_id === move.part.definition?.id,
    )) {
      const { columns, ...rest } = JSON.parse(bookmark) as { columns: Column[] };
      const retyped = JSON.stringify({
        ...rest,
        columns: columns.map(({ name, type }) => ({ name, type: types.of(type) })),
      });
      await db.execute(
        SOURCE_CURSORS.insert({ source_id: source.id, step: step + this.#ledger.stepOffset, bookmark: retyped }),
      );
    }
    const standing = await asideTablesOf(db, source.id);
    for (const cargo of move.cargo) {
      if (!cargo.aside) continue;
      const aside = { ...cargo.aside, ...naming.name(cargo.aside) };
      const [own, name] = [standing.some((other) => sameName(other.name, aside.name)), placeOf(db, aside)];
      if (!own && (await db.relation(name)))
        throw refusal(
          `The target has a table "${aside.name}", which "${move.as}" needs for its bad rows. Rename it. Nothing was migrated.`,
        );
      if (own) await db.execute(sql`delete from ${table(name)}`);
      else await createAsideTable(db, source.id, aside);
      await db.execute(sql`insert into ${table(name)} ${arrivedRows(cargo)}`);
    }
  }
}
