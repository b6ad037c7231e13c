import { AlmanacError } from "../../../kernel/errors.ts";
import { fold } from "../../../kernel/text.ts";
import { validate } from "../../../kernel/validate.ts";
import type { Dialect } from "../../engines/dialect.ts";
import type { Session } from "../../engines/engine.ts";
import { cast, fromNowhere, id, sql } from "../../sql/fragment.ts";
import { blamed, nodeTitle } from "../blame.ts";
import { compile } from "../compile.ts";
import { guardExpressions } from "../encoding/expression.ts";
import { portableName } from "../names.ts";
import type { FittedNode, FittedPipeline, PipelineColumn } from "../pipeline.ts";
import { hashOf } from "../save.ts";
import { readSteps, type Step, spellSteps } from "../steps.ts";
import { newTerm, type Term, typeFor } from "../terms.ts";
import { SUBJECT } from "./document.ts";
import { brief } from "./words.ts";

const invalid = (problem: string): AlmanacError =>
  new AlmanacError("INVALID_INPUT", `${problem} Export the pipeline again.`);

/** Takes a pipeline's nodes in order, and holds each to what fitting could have made. */
class Replay {
  readonly #dialect: Dialect;
  readonly #steps: readonly Step[];
  readonly #current = new Map<string, Term>();
  readonly #made = new Set<Term>();

  constructor(dialect: Dialect, steps: readonly Step[], inputs: readonly PipelineColumn[]) {
    [this.#dialect, this.#steps] = [dialect, steps];
    for (const input of inputs) this.#add(input);
  }

  get outputs(): PipelineColumn[] {
    return [...this.#current.values()].filter((term) => this.#made.has(term)).map(({ name, kind }) => ({ name, kind }));
  }

  /** Gives the node with only what its kind's schemas let through. */
  take(node: FittedNode): FittedNode {
    const applied = this.#steps[node.step]?.apply.find(
      ({ preprocessor, options }) => preprocessor.kind === node.kind && hashOf(options) === hashOf(node.options),
    );
    if (!applied) throw invalid("The step declares no such preprocessor, with these options.");
    const { preprocessor, options } = applied;
    const fitted = validate(preprocessor.fitted, node.fitted, "Its fitted values");
    const column = (name: string): Term => this.#find(name);
    const [first, ...others] = node.inputs.map(column);
    if (!first || (others.length > 0 && !preprocessor.combines)) throw invalid("It takes one column.");
    for (const { name, kind } of [first, ...others])
      if (!preprocessor.takes.includes(kind)) throw invalid(`It cannot take "${name}", which is ${kind}.`);
    const consulted = (name: string): Term => this.#current.get(fold(name)) ?? first;
    const kinds = preprocessor
      .outputs([first, ...others], options, fitted, this.#dialect, consulted, {})
      .map(({ kind }) => kind);
    if (kinds.join() !== node.outputs.map(({ kind }) => kind).join())
      throw invalid("Its fitted values do not give the outputs that it lists.");
    for (const { name, from } of node.outputs) {
      from.forEach(column);
      if (name !== portableName(name) && !node.inputs.includes(name))
        throw invalid(`Not every engine takes the name "${name}".`);
    }
    for (const name of node.inputs) if (!this.#current.delete(fold(name))) throw invalid(`It lists "${name}" twice.`);
    for (const output of node.outputs) this.#made.add(this.#add(output));
    return { ...node, options, fitted };
  }

  #find(name: string): Term {
    const term = this.#current.get(fold(name));
    if (term?.name !== name) throw invalid(`There is no column "${name}" at that point.`);
    return term;
  }

  #add({ name, kind }: PipelineColumn): Term {
    if (this.#current.has(fold(name))) throw invalid(`There are two columns "${name}".`);
    const term = newTerm(this.#dialect, { name, kind });
    this.#current.set(fold(name), term);
    return term;
  }
}

function refuseSql(steps: readonly Step[]): void {
  const texts = steps.flatMap(({ apply }) => apply).filter(({ preprocessor }) => preprocessor.kind === "sql");
  if (texts.length === 0) return;
  throw new AlmanacError(
    "SQL_NOT_ALLOWED",
    `The pipeline holds SQL of its own: ${texts
      .slice(0, 5)
      .map(({ options }) => brief(options.sql ?? options.sqlFor))
      .join(", ")}. Read it in the file, and set allowSql if you trust it.`,
  );
}

const byName = (columns: readonly PipelineColumn[]): string => hashOf(columns.map(hashOf).toSorted());

/** A pipeline from outside, once it is known to be whole and to compile. Any SQL of its own meets the guard of a user's query. */
export async function checkFitted(db: Session, given: FittedPipeline, allowSql: boolean): Promise<FittedPipeline> {
  const { dialect } = db;
  const { inputs, outputs } = given;
  try {
    const steps = readSteps(given.steps);
    if (!allowSql) refuseSql(steps);
    const replay = new Replay(dialect, steps, inputs);
    const nodes = given.nodes.map((node) => {
      try {
        return replay.take(node);
      } catch (error) {
        // A preprocessor may take for granted that its own lists agree in length.
        const known = error instanceof AlmanacError && error.code !== "INTERNAL";
        throw blamed(
          nodeTitle(node.step, node.kind, node.inputs),
          known ? error : invalid("Its fitted values do not agree."),
        );
      }
    });
    if (byName(replay.outputs) !== byName(outputs)) throw invalid(`"outputs" is not what its nodes give.`);

    const fitted = { steps: spellSteps(steps), inputs, nodes, outputs };
    const columns = inputs.map(({ name, kind }) => ({ name, type: typeFor(dialect, kind) }));
    const nulls = columns.map(({ name, type }) => sql`${cast(null, type)} as ${id(name)}`);
    const { select } = compile(dialect, fitted, { columns, from: sql`(select ${nulls} ${fromNowhere}) as input_rows` });
    await guardExpressions(db, fitted);
    await db.describe(select);
    return fitted;
  } catch (error) {
    throw blamed(SUBJECT, error);
  }
}
