import { type SankeyLink, type SankeyNode, sankey, sankeyLinkHorizontal } from "d3-sankey";
import { groupBy } from "../../../kernel/collections.ts";
import { required } from "../../../kernel/errors.ts";
import { safeLine } from "../../../kernel/safe-text.ts";
import type { Drawing } from "./drawing.ts";
import type { Flows, Stop } from "./flows.ts";
import { HUES } from "./hues.ts";

/** Without a `stop`, it only keeps a lane free for a ribbon that skips a layer, so that none runs under a bar. */
interface Bar {
  readonly stop?: Stop;
  readonly rank: number;
  readonly hue: number;
}
interface Ribbon {
  readonly hue: number;
}
type Laid = SankeyNode<Bar, Ribbon>;

const [BAR, GAP, LANE, LAYER, THICKEST] = [8, 8, 16, 150, 160];
/** Of a character in a 12 px monospaced font, which is what lets labels be measured without one. */
const ADVANCE = 7.3;
const LONGEST_LABEL = 48;

/** Names that a step makes differ at their end, so a long one loses its middle. A list loses its end. */
function clipped(label: string): string {
  const letters = Array.from(safeLine(label));
  if (letters.length <= LONGEST_LABEL) return letters.join("");
  const tail = label.includes(", ") ? [] : letters.slice(-LONGEST_LABEL / 2);
  return [...letters.slice(0, LONGEST_LABEL - tail.length - 1), "…", ...tail].join("");
}

/** East Asian letters and emoji take two cells. */
export const widthOf = (text: string): number => text.replaceAll(/[\u2e80-\u{10ffff}]/gu, "..").length * ADVANCE;
const largest = (numbers: readonly number[]): number => numbers.reduce((a, b) => Math.max(a, b), 0);
export const px = (number = 0): number => Math.round(number * 10) / 10;

function lanesOf({ stops, links }: Flows): { nodes: Laid[]; links: SankeyLink<Bar, Ribbon>[] } {
  const arriving = groupBy(links, ({ target }) => target);
  const ranks = new Map<number, number>();
  const rankOf = (index: number): number => {
    const rank = ranks.get(index) ?? largest((arriving.get(index) ?? []).map(({ source }) => rankOf(source) + 1));
    ranks.set(index, rank);
    return rank;
  };
  const last = largest(stops.map((_, index) => rankOf(index)));
  const hueOf = (stop: Stop | undefined): number => (stop?.step ?? 0) % HUES;
  const nodes = stops.map(
    (stop, index): Laid => ({ stop, rank: stop.role === "output" ? last : rankOf(index), hue: hueOf(stop) }),
  );
  const widest = largest(links.map(({ columns }) => columns));
  const ribbons = links.flatMap(({ source, target, columns }) => {
    const [from, to] = [required(nodes[source], "a bar"), required(nodes[target], "a bar")];
    const { hue } = from.stop?.role === "input" ? to : from;
    // One column stays thick enough for its label beside a bundle of hundreds.
    const value = LANE + (columns - 1) * Math.min(LANE, (THICKEST - LANE) / widest);
    const between = Array.from(
      { length: to.rank - from.rank - 1 },
      (_, at): Laid => ({ rank: from.rank + at + 1, hue }),
    );
    nodes.push(...between);
    return [...between, to].map((next, at) => ({ source: between[at - 1] ?? from, target: next, value, hue }));
  });
  return { nodes: inLaneOrder(nodes, ribbons), links: ribbons };
}

/** Each layer follows the order of what flows into it, which keeps ribbons from crossing. */
function inLaneOrder(nodes: readonly Laid[], ribbons: readonly { source: Laid; target: Laid }[]): Laid[] {
  const arriving = groupBy(ribbons, ({ target }) => target);
  const places = new Map<Laid, number>();
  const pull = (node: Laid): number => {
    const sources = arriving.get(node) ?? [];
    return sources.reduce((sum, { source }) => sum + (places.get(source) ?? 0), 0) / (sources.length || 1);
  };
  const layers = [...groupBy(nodes, ({ rank }) => rank)].toSorted(([a], [b]) => a - b);
  for (const [, layer] of layers) {
    for (const node of layer.toSorted((a, b) => pull(a) - pull(b))) places.set(node, places.size);
  }
  return [...places.keys()];
}

function barOf({ stop, hue, x0 = 0, x1 = 0, y0 = 0, y1 = 0 }: Laid): Drawing["bars"] {
  if (!stop) return [];
  const { role, title } = stop;
  const label = { text: clipped(stop.label), x: px(role === "input" ? x0 - 6 : x1 + 6), y: px((y0 + y1) / 2 + 4) };
  return [{ role, title, hue, x: px(x0), y: px(y0), width: BAR, height: px(y1 - y0), label }];
}

function laneOf({ stop, hue, x0 = 0, x1 = 0, y0 = 0, y1 = 0 }: Laid): Drawing["ribbons"] {
  return stop ? [] : [{ hue, width: px(y1 - y0), path: `M${px(x0)},${px((y0 + y1) / 2)}H${px(x1)}` }];
}

/** It grows with what it shows, so that no label is ever squeezed. */
export function laySankey(flows: Flows): Drawing {
  const graph = lanesOf(flows);
  const room = (role: Stop["role"]): number =>
    largest(flows.stops.filter((stop) => stop.role === role).map(({ label }) => widthOf(clipped(label)))) + 6;
  const layers = [...groupBy(graph.nodes, ({ rank }) => rank).values()];
  const [arriving, leaving] = [
    groupBy(graph.links, (link) => link.target),
    groupBy(graph.links, (link) => link.source),
  ];
  const thickness = (node: Laid): number =>
    largest([arriving, leaving].map((side) => (side.get(node) ?? []).reduce((sum, { value }) => sum + value, 0)));
  const height = largest(layers.map((layer) => layer.reduce((sum, node) => sum + thickness(node) + GAP, -GAP)));
  const left = room("input");
  const right = left + Math.max(layers.length - 1, 0) * Math.max(LAYER, room("step") + 40) + BAR;
  if (graph.links.length > 0) {
    sankey<Bar, Ribbon>()
      .nodeWidth(BAR)
      .nodePadding(GAP)
      .nodeAlign(({ rank }) => rank)
      .nodeSort(null)
      .iterations(32)
      .extent([
        [left, 0],
        [right, height],
      ])(graph);
  }
  const pathOf = sankeyLinkHorizontal<Bar, Ribbon>();
  const ribbons = graph.links.map((link) => ({
    hue: link.hue,
    width: px(link.width),
    path: pathOf(link)?.replaceAll(/\d+\.\d+(?:e-\d+)?/g, (number) => String(px(Number(number)))) ?? "",
  }));
  return {
    width: px(right + room("output")),
    height: px(height),
    ribbons: [...ribbons, ...graph.nodes.flatMap(laneOf)],
    bars: graph.nodes.flatMap(barOf),
  };
}
