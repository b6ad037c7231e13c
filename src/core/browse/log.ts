import { z } from "zod";
import { groupBy } from "../../kernel/collections.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageInput, pageOutput, paginate, readPage, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { fold, quoteList, sameName } from "../../kernel/text.ts";
import { formatBriefly, parseInstant } from "../../kernel/time.ts";
import { DEFINITIONS, type Definitions, isA } from "../catalog/definitions.ts";
import { splitName } from "../catalog/names.ts";
import { STEPS, type StepAction, stepActions } from "../catalog/steps.ts";
import { DOCS, readDocKey } from "../docs/descriptions.ts";
import type { Session } from "../engines/engine.ts";
import { RUNS } from "../history/runs.ts";
import { PROCESS } from "../processes/process.ts";
import { type MadeBy, spellMadeBy } from "../processes/rewrites.ts";
import { instantText } from "../schemas.ts";
import { allOf, instant, type Sql, sql } from "../sql/fragment.ts";
import { countRows, selectRows } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { listFields, onlyDomain } from "./view.ts";

const Entry = z.object({
  step: z.number(),
  time: z.string().describe("When it was committed; as knownAt, it gives the store just after"),
  action: z.enum(stepActions),
  kind: z.string().optional(),
  name: z.string().optional(),
  version: z.number().optional(),
  runId: z.number().optional(),
  detail: z.string().optional(),
});
type Entry = z.infer<typeof Entry>;

interface Row {
  readonly step: number;
  readonly time: string;
  readonly action: StepAction;
  readonly objectId: number | null;
  readonly kind: string | null;
  readonly name: string | null;
  readonly detail: string | null;
  readonly version: number | null;
  readonly runId: number | null;
  readonly runAt: string | null;
  readonly undoes: number | null;
}

interface Subject {
  readonly kind: string;
  readonly name: string;
  /** `undefined` for what spans domains. */
  readonly domain?: string | undefined;
}

/** A definition, or with `part` one of its columns. */
function objectSubject(definitions: Definitions, id: number, part?: string, kind?: string): Subject[] {
  const object = definitions.latest(id);
  if (!object) return [];
  const [name, domain] = [definitions.label(object), object.domain];
  if (part === undefined) return [{ kind: kind ?? object.kind, name, domain }];
  return [{ kind: object.kind === "process" ? "feature" : "column", name: `${name}.${part}`, domain }];
}

function describedSubject(definitions: Definitions, key: string): Subject[] {
  const { kind, name, owner } = readDocKey(key);
  if (owner !== undefined) return objectSubject(definitions, owner, name);
  if (kind === "domain") return [{ kind, name: name ?? "", domain: name }];
  const entity = splitName(name ?? "", definitions.domain);
  return [{ kind, name: definitions.label(entity), domain: entity.domain }];
}

function subjectsOf(definitions: Definitions, { objectId, kind, name }: Row, described: readonly string[]): Subject[] {
  if (objectId !== null)
    return objectSubject(definitions, objectId, (kind === "feature" && name) || undefined, kind ?? undefined);
  if (kind !== null && name !== null) return [{ kind, name }];
  return described.flatMap((key) => describedSubject(definitions, key));
}

function madeByOf(definitions: Definitions, { action, objectId, version }: Row): MadeBy | undefined {
  const object = action === "define" && objectId !== null ? definitions.latest(objectId) : undefined;
  return isA(PROCESS, object) ? definitions.versions(object)[(version ?? 0) - 1]?.spec.madeBy : undefined;
}

function detailOf(definitions: Definitions, row: Row, others: readonly Subject[]): string | undefined {
  const { detail, runAt, undoes } = row;
  const madeBy = madeByOf(definitions, row);
  if (madeBy) return spellMadeBy(madeBy);
  if (undoes !== null) return `takes back run ${undoes}`;
  if (runAt !== null) return `at ${formatBriefly(parseInstant(runAt))}`;
  return others.length > 0 ? `also ${quoteList(others.map(({ name }) => name))}` : (detail ?? undefined);
}

/** Newest first. One step can describe several things: it is listed under the first that passes `wanted`. */
async function readEntries(
  db: Session,
  definitions: Definitions,
  where: Sql,
  wanted: (subject: Subject | undefined) => boolean,
  count?: number,
): Promise<Entry[]> {
  const select = sql`select s.step, s.committed_at as "time", s.action, s.object_id as "objectId", s.kind, s.name, s.detail,
        coalesce(d.version, r.version) as version, s.run_id as "runId", r.run_at as "runAt", r.undoes
      from ${STEPS} s left join ${DEFINITIONS} d on d.step = s.step left join ${RUNS} r on r.run_id = s.run_id
      where ${where} order by s.step desc`;
  const rows = await selectRows<Row>(db, count === undefined ? select : db.dialect.firstRows(select, count));
  const docs = await selectRows<{ step: number; target: string }>(db, sql`select step, target from ${DOCS} order by 2`);
  const described = groupBy(docs, ({ step }) => step);
  return rows.flatMap((row) => {
    const subjects = subjectsOf(definitions, row, described.get(row.step)?.map(({ target }) => target) ?? []);
    const subject = subjects.find(wanted);
    if (!subject && (subjects.length > 0 || !wanted(undefined))) return [];
    const { step, time, action, version, runId } = row;
    const others = subjects.filter((other) => other !== subject);
    const about = { kind: subject?.kind, name: subject?.name, detail: detailOf(definitions, row, others) };
    return [{ step, time, action, ...about, version: version ?? undefined, runId: runId ?? undefined }];
  });
}

export const log = defineOperation({
  name: "log",
  summary: "List the changes to the store, newest first",
  description: "Definitions, loads, descriptions, undos, removals, purges and erasures; runs only when asked for.",
  effect: "read",
  input: z.strictObject({
    action: z.enum(stepActions).optional().describe("Only this sort of change"),
    kind: z.string().min(1).max(64).optional().describe("Only changes to this kind of thing, such as process"),
    name: z.string().min(1).max(2048).optional().describe("Only changes to the thing of this name, or to its columns"),
    from: instantText.optional().describe("Only changes made at or after this time"),
    to: instantText.optional().describe("Only changes made at or before this time"),
    runs: z.boolean().default(false).describe("List runs too"),
    domain: listFields.domain,
    ...pageInput,
  }),
  output: z.object({ changes: z.array(Entry), ...pageOutput }),
  examples: [{ limit: 20 }, { name: "spend", runs: true }, { action: "purge" }],
  run: (input, context: StoreContext) =>
    context.store.read(input, async (db, definitions) => {
      const { action, kind, name, from, to } = input;
      const conditions: Sql[] = [];
      if (action !== undefined) conditions.push(sql`s.action = ${action}`);
      else if (!input.runs) conditions.push(sql`s.action <> 'run'`);
      if (from !== undefined) conditions.push(sql`s.committed_at >= ${instant(parseInstant(from))}`);
      if (to !== undefined) conditions.push(sql`s.committed_at <= ${instant(parseInstant(to))}`);
      const only = onlyDomain(input.domain, context);
      const isFiltered = (kind ?? name ?? only) !== undefined;
      const isNamed = (label: string): boolean =>
        name === undefined ||
        [label, `${definitions.domain}.${label}`].some((text) => fold(`${text}.`).startsWith(fold(`${name}.`)));
      const wanted = (subject: Subject | undefined): boolean =>
        subject
          ? sameName(subject.kind, kind ?? subject.kind) &&
            isNamed(subject.name) &&
            (only === undefined || sameName(subject.domain ?? only, only))
          : !isFiltered;
      if (isFiltered) {
        // Runs are most of the log, and each is about its process alone.
        const ids = definitions
          .everDefined(PROCESS)
          .flatMap(({ id }) => (objectSubject(definitions, id).some(wanted) ? id : []));
        conditions.push(sql`(s.action <> 'run' or s.object_id in (${[0, ...ids]}))`);
      }
      const entries = (count?: number): Promise<Entry[]> =>
        readEntries(db, definitions, allOf(conditions), wanted, count);
      const [changes, page] = isFiltered
        ? paginate(await entries(), input)
        : await readPage(input, entries, () => countRows(db, sql`${STEPS} s where ${allOf(conditions)}`));
      return { changes, ...page };
    }),
  present: ({ changes, ...page }) => [
    show.table(changes, ["time", "action", "kind", "name", "version", "detail"], "No changes."),
    ...showPage(page),
  ],
});
