import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { sameName } from "../../kernel/text.ts";
import { listFields, onlyDomain } from "../browse/view.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import { splitName } from "../catalog/names.ts";
import type { Session } from "../engines/engine.ts";
import { clearUnpublished } from "../history/publish.ts";
import { PROCESS } from "../processes/process.ts";
import { objectName } from "../schemas.ts";
import { sql } from "../sql/fragment.ts";
import { recalling } from "../sql/recall.ts";
import { selectRow } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { unlistedViews } from "./dataset-faults.ts";
import { Finding, showFindings, verdictOf } from "./findings.ts";
import { headOf } from "./history-checks.ts";
import { type Inspection, inspect, Usage } from "./inspect.ts";

function chosen(
  definitions: Definitions,
  names: readonly string[] | undefined,
  only: string | undefined,
): Definition[] {
  const all = definitions.unpurged();
  if (!names) return all.filter(({ domain }) => sameName(domain, only ?? domain));
  const named = names.flatMap((written) => {
    const { domain, name } = splitName(written, definitions.domain);
    const found = all.filter((other) => sameName(other.domain, domain) && sameName(other.name, name));
    return found.length > 0 ? found : [definitions.find(PROCESS, written)];
  });
  return [...new Set(named)];
}

/** False when there was nothing that it could put right. */
async function fix(db: Session, definition: Definition, { findings, unanalyzed }: Inspection): Promise<boolean> {
  const leftovers = isA(PROCESS, definition) && findings.some(({ problem }) => problem === "unpublished");
  if (leftovers) {
    const { head } = await selectRow<{ head: number }>(db, sql`select ${headOf(definition)} as head`);
    await clearUnpublished(db, definition, head);
  }
  // One at a time: an engine may allow only one in a transaction.
  for (const statement of unanalyzed) await db.execute(statement);
  return leftovers || unanalyzed.length > 0;
}

export const storageCheck = defineOperation({
  name: "storage.check",
  summary: "Show what is stored, and check it for damage, leftovers and stale statistics",
  description:
    "It reads every table in full. Each finding names its remedy. With fix, it takes the planner's statistics " +
    "again and clears what unpublished runs left; it never deletes history.",
  effect: "write",
  effectOf: (input) => (input.fix ? "write" : "read"),
  positional: ["names"],
  input: z.strictObject({
    names: z.array(objectName).min(1).max(10_000).optional().describe("Only these processes, sources or datasets"),
    fix: z.boolean().default(false).describe("Refresh statistics and clear the leftovers of unpublished runs"),
    domain: listFields.domain,
  }),
  output: z.object({
    ok: z.boolean().describe("Whether no finding is a fault"),
    tables: z.array(Usage),
    space: z
      .object({ database: z.string(), usedBytes: z.number(), maxBytes: z.number(), fullestPercent: z.number() })
      .optional()
      .describe("Teradata: the database's permanent space. It is full when its fullest AMP is"),
    findings: z.array(Finding).describe("With fix, those that are left"),
    fixed: z.array(Finding),
  }),
  examples: [{}, { names: ["spend"], fix: true }],
  run: (input, context: StoreContext) =>
    context.store[input.fix ? "write" : "read"](input, async (db, definitions) => {
      const only = onlyDomain(input.domain, context);
      const targets = chosen(definitions, input.names, only);
      const [tables, findings, fixed]: [Usage[], Finding[], Finding[]] = [[], [], []];
      // Fixing publishes no run, so what is recalled of the steps stays true.
      await recalling(db, [], async () => {
        for (const [index, definition] of targets.entries()) {
          const before = await inspect(db, definitions, definition);
          const changed = input.fix && (await fix(db, definition, before));
          const after = changed ? await inspect(db, definitions, definition) : before;
          if (after.usage) tables.push(after.usage);
          findings.push(...after.findings);
          fixed.push(
            ...before.findings.filter(({ problem }) => !after.findings.some((left) => left.problem === problem)),
          );
          context.progress({ done: index + 1, total: targets.length, message: definitions.label(definition) });
        }
      });
      if (!input.names) findings.push(...(await unlistedViews(db, definitions, only)).map((view) => view.finding));
      const space = await (await db.dba?.())?.space();
      return { ok: verdictOf({ findings }) !== "fault", tables, ...(space && { space }), findings, fixed };
    }),
  present: ({ tables, space, findings, fixed }) => [
    show.table(
      tables.map((usage) => ({ ...usage, name: usage.removed ? `${usage.name} (removed)` : usage.name })),
      [
        "kind",
        "name",
        "rows",
        "current",
        "closed",
        "retired",
        "statements",
        "bytes",
        ...(space ? (["skewPercent"] as const) : []),
        "statistics",
      ],
      "Nothing is stored.",
    ),
    ...(space ? [show.fields(space)] : []),
    ...showFindings(findings, fixed),
  ],
  verdict: verdictOf,
});
