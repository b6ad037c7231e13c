import { z } from "zod";
import { AlmanacError, required, toAlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { confirmInput, type PlannedStep, PlanResult, planAndConfirm, presentPlan } from "../../kernel/plan.ts";
import { show } from "../../kernel/presentation.ts";
import { quoteList } from "../../kernel/text.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { fieldsOf } from "../processes/compile.ts";
import { PROCESS, type Process } from "../processes/process.ts";
import { adminOnConfirm } from "../removal/confirmed.ts";
import { warningsOutput } from "../schemas.ts";
import { SOURCE, type Source } from "../sources/source.ts";
import { bindQuery } from "../sql/binder.ts";
import { id, raw, sql } from "../sql/fragment.ts";
import { type NameScope, sameTable, tableLabel } from "../sql/resolve.ts";
import { parseSetup } from "../sql/setup.ts";
import { withSql } from "../sql/variants.ts";
import type { StoreContext } from "../store-access.ts";
import { dbaOf } from "./capability.ts";
import { Inliner } from "./inline.ts";

/** The input that defines it anew, unless only views of the database under it must change. */
async function redefinition(db: Session, inliner: Inliner, definition: Process | Source): Promise<object | undefined> {
  const { domain } = definition;
  const scope = { domain, self: definition };
  if (isA(PROCESS, definition)) {
    const { spec } = definition;
    const text = await inliner.query(spec.sql, scope);
    const setup: string[] = [];
    for (const statement of spec.setup ?? []) setup.push(await inlinedSetup(db, inliner, statement, scope));
    if (text === spec.sql && setup.every((statement, index) => statement === spec.setup?.[index])) return undefined;
    return { ...fieldsOf(definition), view: undefined, ...withSql(db.dialect, spec, text), setup: spec.setup && setup };
  }
  const before = textOf(db, definition);
  const text = await inliner.query(before, scope);
  return text === before
    ? undefined
    : { name: `${domain}.${definition.name}`, ...withSql(db.dialect, definition.spec, text) };
}

async function inlinedSetup(db: Session, inliner: Inliner, statement: string, scope: NameScope): Promise<string> {
  const { selects, call } = required(parseSetup(db.dialect, [statement])[0], "a set-up statement");
  let text = statement;
  for (const select of selects) {
    const inlined = await inliner.query(select, scope);
    if (call && inlined !== select) {
      throw new AlmanacError(
        "INVALID_DEFINITION",
        `The call that makes "${call.name}" reads a temporary view, and a call takes only a table's name. Put the view in a set-up table before it.`,
      );
    }
    text = text.replace(select, () => inlined);
  }
  return text;
}

function textOf({ dialect }: Session, { spec }: Process | Source): string {
  const place = "table" in spec ? spec.table : undefined;
  return place ? sql`select * from ${id(place.schema, place.name)}`.render(dialect) : (spec.sql ?? "");
}

async function plan(
  db: Session,
  definitions: Definitions,
  { store, invoke }: StoreContext,
): Promise<{ steps: PlannedStep[]; warnings: string[] }> {
  await dbaOf(db, "the temporary views of teradataml. There is nothing to do.");
  const [steps, warnings]: [PlannedStep[], string[]] = [[], []];
  const replaced: Inliner["views"] = [];
  const sources = definitions.all(SOURCE).filter(({ spec }) => spec.origin === "existing" || spec.origin === "query");
  // Readers first: each finds the source that stands on a view only while it still does.
  for (const definition of definitions.graph.inOrder([...sources, ...definitions.all(PROCESS)]).toReversed()) {
    if (!isA(PROCESS, definition) && !isA(SOURCE, definition)) continue;
    const name = definitions.label(definition);
    try {
      const setup = isA(PROCESS, definition) ? definition.spec.setup : undefined;
      const { temporary } = (await bindQuery(db, definitions, textOf(db, definition), definition, setup)).reads;
      if (temporary.size === 0) continue;
      const inliner = new Inliner(db, definitions);
      const input = await redefinition(db, inliner, definition);
      // The list grows as it is gone through.
      for (const view of inliner.views) {
        const before = inliner.inlined;
        const text = await inliner.ofView(view, definition.domain);
        if (inliner.inlined === before || replaced.some((other) => sameTable(other, view))) continue;
        replaced.push(view);
        const perform = (): Promise<number> =>
          store.write({}, (writer) => writer.execute(...writer.dialect.replaceView(view, raw(text))));
        const detail = "Is replaced by one that holds the SQL of the temporary views that it reads";
        steps.push({ action: "update", kind: "view", name: tableLabel(db, view), detail, perform });
      }
      if (!input) continue;
      const detail = `Gets a new version that does not need ${quoteList([...temporary])}`;
      const perform = (): Promise<unknown> => invoke(`${definition.kind}.define`, input);
      steps.push({ action: "update", kind: definition.kind, name, detail, perform });
    } catch (thrown) {
      const error = toAlmanacError(thrown);
      if (error.kind !== "input" && error.kind !== "missing") throw error;
      warnings.push(`The ${definition.kind} "${name}" is left as it is: ${error.message}`);
    }
  }
  return { steps, warnings };
}

export const storagePersist = defineOperation({
  name: "storage.persist",
  summary: "Make permanent the temporary teradataml views that processes and sources rest on",
  description:
    "The SQL of each ml__ view is written into the definition, or the database's own view, that reads it. " +
    "Do it before the Python session ends, which drops them.",
  ...adminOnConfirm,
  input: z.strictObject({ ...confirmInput }),
  output: PlanResult.extend({ warnings: warningsOutput }),
  examples: [{}, { confirm: true }],
  async run({ confirm }, context: StoreContext) {
    const { steps, warnings } = await context.store.read({}, (db, definitions) => plan(db, definitions, context));
    return { ...(await planAndConfirm(steps, confirm, context)), warnings };
  },
  present: (output) => [...presentPlan(output), ...show.warnings(output.warnings)],
  verdict: ({ warnings }) => (warnings.length > 0 ? "notice" : undefined),
});
