import { AlmanacError, required } from "../../kernel/errors.ts";
import { fold, quoteList, sameName, spellList } from "../../kernel/text.ts";
import { findColumn } from "../catalog/names.ts";
import type { Column, Session } from "../engines/engine.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { blamed, nodeTitle } from "./blame.ts";
import { compile } from "./compile.ts";
import { finite } from "./finite.ts";
import { refuseTooWide } from "./layers.ts";
import { portableName } from "./names.ts";
import type { FittedNode, FittedPipeline, PipelineColumn } from "./pipeline.ts";
import type { Input, Inputs, Survey } from "./preprocessor.ts";
import { isList, selects } from "./selector.ts";
import { type Applied, readSteps, type Step, spellSteps, stepTitle } from "./steps.ts";
import { BatchedSurvey } from "./survey.ts";
import { columnsIn, newTerm, type Term } from "./terms.ts";

/** Each level may become a subquery, and Teradata nests 64. */
const MOST_LEVELS = 50;

/** Rows to fit on, which are read once for each pass. */
export interface FittingRows {
  readonly columns: readonly Column[];
  /** What follows FROM. */
  readonly from: Sql;
  readonly rowCount?: number | undefined;
}

export interface Fit {
  readonly fitted: FittedPipeline;
  readonly rows: number;
  readonly passes: number;
  readonly statements: number;
}

/** A current output, with what orders it among the others. */
interface Leaf extends PipelineColumn {
  readonly term: Term;
  readonly place: readonly number[];
  readonly level: number;
  readonly madeBy?: Stage;
}

/** One preprocessor of one step. */
interface Stage extends Applied {
  readonly step: number;
  readonly rename: Step["rename"];
  readonly takes: (leaf: Leaf) => boolean;
  /** The columns, where the step lists them and this is its first preprocessor. */
  readonly listed?: readonly string[] | undefined;
  readonly selector?: Step["columns"] | undefined;
  readonly nodes: { readonly node: FittedNode; readonly place: readonly number[] }[];
}

/**
 * What has become of one column, or of one fan-in. Strands advance on their own, each as soon as its last fit is
 * answered, so steps that do not read each other share a pass even where a selector needs fitted names.
 */
type Strand = Promise<readonly Leaf[]>;

function byPlace({ place: a }: Pick<Leaf, "place">, { place: b }: Pick<Leaf, "place">): number {
  const at = a.findIndex((part, index) => part !== b[index]);
  return at < 0 ? a.length - b.length : (a[at] ?? 0) - (b[at] ?? -1);
}

function stagesOf({ columns, apply, rename }: Step, step: number): Stage[] {
  const stages: Stage[] = [];
  for (const applied of apply) {
    const previous = stages.at(-1);
    const first = { rename, takes: selects(columns), selector: columns, listed: isList(columns) ? columns : undefined };
    const chained = { rename: {}, takes: ({ madeBy }: Leaf) => madeBy === previous };
    stages.push({ ...applied, step, nodes: [], ...(previous ? chained : first) });
  }
  return stages;
}

function findLeaf(leaves: readonly Leaf[], name: string, step: number): Leaf {
  try {
    return findColumn(leaves, name, step === 0 ? "the rows" : "the outputs of the steps before it");
  } catch (error) {
    throw blamed(stepTitle(step), error);
  }
}

const allLeaves = async (strands: readonly Strand[]): Promise<Leaf[]> =>
  (await Promise.all(strands)).flat().sort(byPlace);

/** Waits only for the strands that hold them. */
function leavesNamed(strands: readonly Strand[], names: readonly string[], step: number): Promise<Leaf[]> {
  if (names.length === 0) return Promise.resolve([]);
  const wanted = new Set(names.map(fold));
  const seen: Leaf[] = [];
  return new Promise<void>((resolve, reject) => {
    const look = async (strand: Strand): Promise<void> => {
      for (const leaf of await strand) {
        seen.push(leaf);
        wanted.delete(fold(leaf.name));
      }
      if (wanted.size === 0) resolve();
    };
    Promise.all(strands.map(look)).then(() => resolve(), reject);
  }).then(() => names.map((name) => findLeaf(seen, name, step)));
}

async function checkSelection(strands: readonly Strand[], stage: Stage, consulted: Promise<Leaf[]>): Promise<void> {
  const { selector, step, takes, preprocessor } = stage;
  const [leaves, others] = await Promise.all([allLeaves(strands), consulted]);
  if (selector) for (const name of isList(selector) ? selector : (selector.exclude ?? [])) findLeaf(leaves, name, step);
  const taken = leaves.filter(takes);
  if (selector && taken.length === 0) {
    const has = quoteList(leaves.map(({ name }) => name));
    throw new AlmanacError(
      "UNKNOWN_COLUMN",
      `${stepTitle(step)}: ${JSON.stringify(selector)} selects none of ${has}. Correct it, or remove the step.`,
    );
  }
  const both = others.find((leaf) => taken.includes(leaf));
  if (both && taken.length > 1 && !preprocessor.combines) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `${stepTitle(step)}: ${preprocessor.kind} reads "${both.name}" for the other columns, so the step cannot change it too. Leave it out of "columns".`,
    );
  }
}

class Fitting {
  /** The columns of the rows that will be needed again. */
  readonly needed = new Set<Term>();
  readonly #survey: BatchedSurvey;

  constructor(survey: BatchedSurvey) {
    this.#survey = survey;
  }

  advance(strands: readonly Strand[], stage: Stage): { strands: Strand[]; checked: Promise<void> } {
    const { preprocessor, options, takes, listed, step } = stage;
    const consulted = leavesNamed(strands, preprocessor.consults?.(options) ?? [], step);
    const checked = checkSelection(strands, stage, consulted);
    if (preprocessor.combines) {
      const inputs = listed ? leavesNamed(strands, listed, step) : allLeaves(strands).then((all) => all.filter(takes));
      const rest = strands.map(async (strand) => (await strand).filter((leaf) => !takes(leaf)));
      const combined = Promise.all([inputs, consulted]).then(([taken, others]) => this.#fit(stage, taken, others));
      return { strands: [...rest, combined], checked };
    }
    const fitEach = async (leaves: readonly Leaf[]): Strand => {
      const others = await consulted;
      const next = leaves.map(async (leaf) => (takes(leaf) ? this.#fit(stage, [leaf], others) : [leaf]));
      return (await Promise.all(next)).flat();
    };
    const next = strands.map((strand) => strand.then((leaves) => (leaves.some(takes) ? fitEach(leaves) : leaves)));
    return { strands: next, checked };
  }

  async #fit(stage: Stage, leaves: readonly Leaf[], consulted: readonly Leaf[]): Strand {
    const [first, ...others] = leaves.map(({ term }) => term);
    if (!first) return [];
    try {
      return await this.#fitNode(stage, [first, ...others], leaves, consulted);
    } catch (error) {
      const names = leaves.map(({ name }) => name);
      throw blamed(nodeTitle(stage.step, stage.preprocessor.kind, names), error);
    }
  }

  async #fitNode(stage: Stage, inputs: Inputs, leaves: readonly Leaf[], consulted: readonly Leaf[]): Strand {
    const { preprocessor, options, step, rename } = stage;
    const { dialect } = this.#survey;
    const level = Math.max(...[...leaves, ...consulted].map((leaf) => leaf.level)) + 1;
    if (level > MOST_LEVELS) {
      throw new AlmanacError("LIMIT_EXCEEDED", `A column can pass through ${MOST_LEVELS} preprocessors. Use fewer.`);
    }
    for (const { name, kind } of inputs.filter((input) => !preprocessor.takes.includes(input.kind))) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `"${name}" is ${kind}, and it takes ${spellList(preprocessor.takes, "or")}. Leave the column out, or convert it first.`,
      );
    }
    const column = (name: string): Term =>
      required(
        [...consulted, ...leaves].find((leaf) => sameName(leaf.name, name)),
        `the consulted column ${name}`,
      ).term;
    const usable = (input: Input): Input => (preprocessor.seesInfinity ? input : finite(input, dialect));
    const [first, ...others] = inputs;
    const survey = this.#surveyWith((name) => usable(column(name)));
    const learned = await preprocessor.fit([usable(first), ...others.map(usable)], options, survey);
    // What is used now is what will be loaded later.
    const fitted: unknown = JSON.parse(JSON.stringify(learned ?? null));
    const outputs = preprocessor.outputs(inputs, options, fitted, dialect, column, {}).map((output) => {
      const wanted = `${rename.prefix ?? ""}${output.name}${rename.suffix ?? ""}`;
      const name = inputs.some((input) => input.name === wanted) ? wanted : portableName(wanted);
      const reads = columnsIn(output.value, dialect);
      return { term: newTerm(dialect, { ...output, name }, output.value), reads };
    });
    refuseTooWide(dialect, outputs.length);
    for (const term of [...inputs, ...outputs.flatMap(({ reads }) => reads)]) this.needed.add(term);
    const { place } = required(leaves.toSorted(byPlace)[0], "an input");
    const node: FittedNode = {
      kind: preprocessor.kind,
      options,
      fitted,
      inputs: inputs.map(({ name }) => name),
      outputs: outputs.map(({ term, reads }) => ({ ...described(term), from: reads.map(({ name }) => name) })),
      step,
      level,
    };
    stage.nodes.push({ node, place });
    return outputs.map(({ term }, index) => ({
      ...described(term),
      term,
      level,
      place: [...place, index],
      madeBy: stage,
    }));
  }

  #surveyWith(column: Survey["column"]): Survey {
    const survey = this.#survey;
    return {
      dialect: survey.dialect,
      aggregate: survey.aggregate.bind(survey),
      number: survey.number.bind(survey),
      quantiles: survey.quantiles.bind(survey),
      groups: survey.groups.bind(survey),
      query: survey.query.bind(survey),
      inspect: survey.inspect.bind(survey),
      column,
    };
  }
}

const described = ({ name, kind }: PipelineColumn): PipelineColumn => ({ name, kind });

async function countRows(survey: BatchedSurvey, known: number | undefined): Promise<number> {
  const count = known ?? (await survey.number(sql`count(*)`));
  if (count) return count;
  throw new AlmanacError("INVALID_VALUE", `There are no rows to fit on, so nothing was saved. Check "from".`);
}

/** Fits declared steps in the database. Not inside a transaction. */
export async function fitSteps(db: Session, declared: readonly unknown[], source: FittingRows): Promise<Fit> {
  const { dialect } = db;
  const steps = readSteps(declared);
  const stages = steps.flatMap(stagesOf);
  const roots = source.columns.map(({ name, type }) => newTerm(dialect, { name, type, kind: dialect.kindOf(type) }));
  const survey = new BatchedSurvey(db, source.from, source.rowCount);
  const fitting = new Fitting(survey);
  const counted = countRows(survey, source.rowCount);
  const checks: Promise<unknown>[] = [];
  let strands: Strand[] = roots.map(async (term, index) => [{ ...described(term), term, place: [index], level: 0 }]);
  for (const stage of stages) {
    const next = fitting.advance(strands, stage);
    strands = next.strands;
    checks.push(next.checked);
  }
  const [rows, leaves] = await Promise.all([counted, allLeaves(strands), ...checks]).finally(() => survey.close());
  const fitted: FittedPipeline = {
    steps: spellSteps(steps),
    inputs: roots.filter((term) => fitting.needed.has(term)).map(described),
    nodes: stages.flatMap(({ nodes }) => nodes.sort(byPlace).map(({ node }) => node)),
    outputs: leaves.filter(({ madeBy }) => madeBy).map(described),
  };
  // Names that clash, and queries that the engine refuses, are found before anything is saved.
  await db.describe(compile(dialect, fitted, source).select);
  return { fitted, rows, ...survey.cost };
}
