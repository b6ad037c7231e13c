import { groupBy } from "../../../kernel/collections.ts";
import { required } from "../../../kernel/errors.ts";
import { plural } from "../../../kernel/text.ts";
import type { FittedNode, FittedPipeline } from "../pipeline.ts";
import { type Strand, strandsOf } from "./strands.ts";

/** A bar of the diagram: columns that come in or go out, or a preprocessor. */
export interface Stop {
  readonly role: "input" | "step" | "output";
  readonly label: string;
  /** All that the label leaves out. */
  readonly title: string;
  /** The index of its step. */
  readonly step?: number;
}

export interface Flows {
  /** Each after those that flow into it. */
  readonly stops: readonly Stop[];
  /** Between indexes of `stops`. */
  readonly links: readonly { readonly source: number; readonly target: number; readonly columns: number }[];
}

const MOST_IN_TITLE = 50;

function some(names: readonly string[], most: number): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ", …" : "");
}

/** One column, or one node, before any are bundled. Those with the same `bundle` are treated alike. */
interface Part {
  readonly role: Stop["role"];
  readonly bundle: string;
  readonly names: readonly string[];
  readonly node?: FittedNode;
}

function stopOf(parts: readonly Part[]): Stop {
  const { role, node } = required(parts[0], "a part");
  const names = parts.flatMap((part) => part.names);
  const title = some(names, MOST_IN_TITLE);
  if (!node) return { role, title, label: names.length > 1 ? `${plural(names.length, "column")}: ${title}` : title };
  const label = parts.length > 1 ? `${node.kind} × ${parts.length}` : node.kind;
  return { role, label, step: node.step, title: `Step ${node.step + 1}, ${node.kind}: ${title}` };
}

/** @param bundled - Draws as one all the columns that a step treats alike. */
export function flowsOf(fitted: FittedPipeline, bundled: boolean): Flows {
  const { inputs, nodes, outputs } = strandsOf(fitted);
  const makers = new Map<Strand, Part>();
  const places = new Map<Part | undefined, number>();
  const edges: [Part, Part][] = [];
  const steps = nodes.map(({ node, takes, gives }) => {
    // A step can apply one kind twice, so its place in the step's chain tells them apart.
    const before = takes.filter((strand) => strand.node?.step === node.step).map((strand) => makers.get(strand));
    const place = before.reduce((most, part) => Math.max(most, places.get(part) ?? 0), 0) + 1;
    const bundle = `${node.step} ${place} ${node.kind}`;
    const part: Part = { role: "step", bundle, names: node.inputs, node };
    places.set(part, place);
    for (const strand of takes) {
      const maker = makers.get(strand) ?? { role: "input", bundle: `into ${bundle}`, names: [strand.name] };
      makers.set(strand, maker);
      edges.push([maker, part]);
    }
    for (const strand of gives) makers.set(strand, part);
    return part;
  });
  const ends = outputs.flatMap((strand) => {
    const maker = makers.get(strand);
    if (!maker) return [];
    const part: Part = { role: "output", bundle: `out of ${maker.bundle}`, names: [strand.name] };
    edges.push([maker, part]);
    return [part];
  });

  const parts = [...inputs.flatMap((input) => makers.get(input) ?? []), ...steps, ...ends];
  const groups = [...groupBy(parts, (part) => (bundled ? part.bundle : part)).values()];
  const indexes = new Map(groups.flatMap((group, index) => group.map((part) => [part, index])));
  const pairs = edges.map(([from, to]) => ({ source: indexes.get(from) ?? 0, target: indexes.get(to) ?? 0 }));
  const links = [...groupBy(pairs, ({ source, target }) => `${source} ${target}`).values()].map((alike) => ({
    ...required(alike[0], "a link"),
    columns: alike.length,
  }));
  return { stops: groups.map(stopOf), links };
}
