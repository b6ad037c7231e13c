import { z } from "zod";
import { groupBy } from "../../kernel/collections.ts";
import { throwIfCancelled } from "../../kernel/errors.ts";
import { type CallContext, defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural, quoteList, sameName } from "../../kernel/text.ts";
import { isA } from "../catalog/definitions.ts";
import { DATASET, isView } from "../datasets/dataset.ts";
import type { Session } from "../engines/engine.ts";
import { PROCESS } from "../processes/process.ts";
import { domainInput, warningsOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { attempt, Untraceable } from "./database.ts";
import { Lineage } from "./graph.ts";
import { type Node, nodeKinds } from "./node.ts";
import { changeWarnings, dotted, findSpot, gapsOutput, gapWarnings, spellGaps, spotName } from "./spot.ts";
import { downstream, type Spot, type Walk } from "./walk.ts";
import { WhatIf } from "./what-if.ts";

const Effect = z.object({
  name: z.string(),
  kind: z.enum(nodeKinds),
  effect: z
    .enum(["breaks", "stalls", "changes", "kept"])
    .describe(
      "It no longer compiles; gets no new values; gives other columns or values; or keeps the rows it was written with",
    ),
  columns: z.array(z.string()).describe("Its columns whose values are made from what goes"),
  rows: z.boolean().describe("Whether what goes decides which rows it has"),
  reason: z.string(),
});
type Effect = z.output<typeof Effect>;
type Verdict = Pick<Effect, "effect" | "reason">;

/** Each node after all that it reads. */
function inOrder({ nodes, links }: Walk): Node[] {
  const inputs = groupBy(links, ({ to }) => to);
  const [seen, ordered] = [new Set<Node>(), [] as Node[]];
  const visit = (node: Node): void => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const { from } of inputs.get(node) ?? []) visit(from);
    ordered.push(node);
  };
  for (const node of nodes.keys()) visit(node);
  return ordered;
}

/** Why a node outlasts what it was made from, if it does. */
function keptBy({ kind, definition }: Node): string | undefined {
  if (kind === "pipeline") return "Its fitted values stay, but the rows that it is given must still have its inputs.";
  return isA(DATASET, definition) && !isView(definition) ? "Its rows were written once, and stay." : undefined;
}

/** Takes one thing away, and judges what is downstream in order. */
class Trial {
  readonly #lineage: Lineage;
  readonly #db: Session;
  readonly #whatIf: WhatIf;
  /** The columns that each node would lose, or `all`. */
  readonly #lost = new Map<Node, readonly string[] | "all">();
  /** What would keep its values, and get no new ones. */
  readonly #stopped = new Set<Node>();

  constructor(db: Session, lineage: Lineage) {
    this.#db = db;
    this.#lineage = lineage;
    this.#whatIf = new WhatIf(db, lineage.definitions);
  }

  async remove({ node, column }: Spot): Promise<void> {
    this.#lost.set(node, column === undefined ? "all" : [column]);
    if (column === undefined) this.#whatIf.drop(node);
    else await this.#whatIf.dropColumns(node, [column]);
  }

  /** `undefined` when it works as it does today. */
  async judge(node: Node): Promise<Verdict | undefined> {
    const { relation } = node;
    if (keptBy(node) !== undefined) return undefined;
    // The binder does not look into these two.
    const isOpaque =
      node.kind === "dataset" || (relation?.definition && !(await this.#db.relation(relation))?.definition);
    const verdict = isOpaque ? await this.#byLineage(node) : await this.#byCompiling(node);
    if (verdict?.effect === "breaks") {
      if (node.kind === "process") this.#stopped.add(node);
      else this.#lost.set(node, "all");
      if (isOpaque) this.#whatIf.drop(node);
      return verdict;
    }
    const waitsFor = (await this.#lineage.trace(node)).inputs.find((input) => this.#stopped.has(input));
    if (!waitsFor) return verdict;
    this.#stopped.add(node);
    return { effect: "stalls", reason: `It reads "${waitsFor.name}", which would get no new values.` };
  }

  async #byCompiling(node: Node): Promise<Verdict | undefined> {
    const given = await attempt(() => this.#whatIf.compile(node));
    if (given instanceof Untraceable) return { effect: "breaks", reason: given.reason };
    const isLost = (name: string): boolean => !given.some((column) => sameName(column.name, name));
    const { definition } = node;
    const needed = isA(PROCESS, definition)
      ? [...definition.spec.keys.map(({ name }) => name), definition.spec.validTime ?? []].flat()
      : [];
    if (needed.some(isLost)) return { effect: "breaks", reason: `It would lose ${quoteList(needed.filter(isLost))}.` };
    const lost = (await this.#lineage.trace(node)).columns.map(({ name }) => name).filter(isLost);
    if (lost.length === 0) return undefined;
    if (this.#db.dialect.freezesStars && node.relation?.definition !== undefined) {
      this.#whatIf.drop(node);
      return { effect: "breaks", reason: `It would lose ${quoteList(lost)}, which its star stands for.` };
    }
    this.#lost.set(node, lost);
    if (node.kind === "process") await this.#whatIf.dropColumns(node, lost);
    return { effect: "changes", reason: `It would lose ${quoteList(lost)}.` };
  }

  async #byLineage(node: Node): Promise<Verdict | undefined> {
    const { columns, rows } = await this.#lineage.trace(node);
    for (const { table, column } of [...columns.flatMap(({ flow }) => flow.uses), ...rows.uses]) {
      const input = this.#lineage.node(table);
      const lost = this.#lost.get(input);
      if (lost === "all") return { effect: "breaks", reason: `It reads "${input.name}".` };
      if (column !== undefined && lost?.includes(column)) {
        return { effect: "breaks", reason: `It reads "${dotted(input.name, column)}".` };
      }
    }
    return undefined;
  }
}

async function effectsOf(
  db: Session,
  lineage: Lineage,
  start: Spot,
  { signal, progress }: CallContext,
): Promise<{ affected: Effect[]; unaffected: string[]; everything: Walk }> {
  const everything = await downstream(lineage, { node: start.node });
  const touched = start.column === undefined ? everything : await downstream(lineage, start);
  const arriving = groupBy(touched.edges, ({ to }) => to.node);
  const trial = new Trial(db, lineage);
  await trial.remove(start);
  const readers = inOrder(everything).filter((node) => node !== start.node);
  const [affected, unaffected]: [Effect[], string[]] = [[], []];
  for (const [done, node] of readers.entries()) {
    throwIfCancelled(signal);
    progress({ done, total: readers.length, message: `Compiling ${node.name}` });
    const { name, kind } = node;
    const reached = arriving.get(node)?.map(({ to }) => to.column) ?? [];
    const kept = keptBy(node);
    const otherwise: Verdict = kept
      ? { effect: "kept", reason: kept }
      : { effect: "changes", reason: "It still compiles, but its values are made from what goes." };
    const verdict = (await trial.judge(node)) ?? (reached.length > 0 ? otherwise : undefined);
    const columns = [...new Set(reached)].filter((column) => column !== undefined);
    if (verdict) affected.push({ name, kind, ...verdict, columns, rows: reached.includes(undefined) });
    else unaffected.push(name);
  }
  return { affected, unaffected, everything };
}

export const lineageImpact = defineOperation({
  name: "lineage.impact",
  summary: "Show what would break if an object, a column or a feature went",
  description:
    "Compiles every view, source and process downstream as if it were gone, and changes nothing. " +
    "Call it before dropping or renaming something.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({ name: spotName, ...domainInput }),
  output: z.object({
    name: z.string(),
    kind: z.enum(nodeKinds),
    column: z.string().optional(),
    affected: z.array(Effect).describe("Each after what it reads"),
    unaffected: z.array(z.string()).describe("What is downstream of the object, and would work as it does now"),
    unknown: gapsOutput,
    warnings: warningsOutput,
  }),
  examples: [{ name: "sales.amount" }, { name: "spend" }],
  run: (input, context: StoreContext) =>
    context.store.read(input, async (db, definitions) => {
      const lineage = await Lineage.open(db, definitions);
      const start = await findSpot(lineage, input.name);
      const { everything, ...effects } = await effectsOf(db, lineage, start, context);
      return {
        name: start.node.name,
        kind: start.node.kind,
        column: start.column,
        ...effects,
        unknown: spellGaps(everything.gaps),
        warnings: changeWarnings(lineage, everything.nodes.keys()),
      };
    }),
  present: ({ name, column, affected, unaffected, unknown, warnings }) => [
    show.heading(`Without ${dotted(name, column)}`),
    show.table(
      affected.map((effect) => ({
        ...effect,
        columns: [...effect.columns, ...(effect.rows ? ["(its rows)"] : [])].join(", "),
      })),
      ["effect", "kind", "name", "columns", "reason"],
      unknown.length > 0 ? "Nothing is known to be affected." : "Nothing would be affected.",
    ),
    ...(unaffected.length > 0
      ? [show.text(`${plural(unaffected.length, "other")} downstream would work as now.`)]
      : []),
    ...show.warnings([...warnings, ...gapWarnings(unknown)]),
  ],
});
