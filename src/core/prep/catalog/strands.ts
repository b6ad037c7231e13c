import { required } from "../../../kernel/errors.ts";
import type { FittedNode, FittedPipeline, PipelineColumn } from "../pipeline.ts";

/** A column at one point of a pipeline. A name can stand for several in turn, since a step may keep it. */
export interface Strand extends PipelineColumn {
  /** What made it; missing for an input. */
  readonly node?: FittedNode;
  /** The columns that its value is computed from. */
  readonly from: readonly Strand[];
}

export interface Strands {
  readonly inputs: readonly Strand[];
  /** What each node takes and gives, in the nodes' order. */
  readonly nodes: readonly { node: FittedNode; takes: readonly Strand[]; gives: readonly Strand[] }[];
  readonly outputs: readonly Strand[];
}

/** Follows the columns through the nodes. */
export function strandsOf(fitted: FittedPipeline): Strands {
  const inputs = fitted.inputs.map((input): Strand => ({ ...input, from: [] }));
  const current = new Map(inputs.map((input) => [input.name, input]));
  const named = (name: string): Strand => required(current.get(name), `the column ${name}`);
  const nodes = fitted.nodes.map((node) => {
    const takes = node.inputs.map(named);
    const gives = node.outputs.map(({ name, kind, from }): Strand => ({ name, kind, node, from: from.map(named) }));
    for (const strand of gives) current.set(strand.name, strand);
    return { node, takes, gives };
  });
  return { inputs, nodes, outputs: fitted.outputs.map(({ name }) => named(name)) };
}

/** The strand and all that lead to it, each once, nearest first. */
export function ancestryOf(strand: Strand): Strand[] {
  const reached = new Set([strand]);
  for (const { from } of reached) for (const earlier of from) reached.add(earlier);
  return [...reached];
}

/** The names of the pipeline's inputs that it is made from. */
export function inputsBehind(strand: Strand): string[] {
  return ancestryOf(strand).flatMap(({ node, name }) => (node ? [] : [name]));
}
