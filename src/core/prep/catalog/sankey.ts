import { type SankeyLink, type SankeyNode, sankey, sankeyLinkHorizontal } from "d3-sankey";
import { groupBy } from "../../../kernel/collections.ts";
import { required } from "../../../kernel/errors.ts";
import { safeLine } from "../../../kernel/safe-text.ts";
import type { Flows, Stop } from "./flows.ts";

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

const [MARGIN, HEADER, BAR, GAP, LANE, LAYER, THICKEST] = [20, 64, 8, 8, 16, 150, 160];
/** Of a character in a 12 px monospaced font, which is what lets labels be measured without one. */
const ADVANCE = 7.3;
const LONGEST_LABEL = 48;
const HUES = ["#3b82d6", "#e08a1e", "#2fa372", "#b566c9", "#d9566a", "#23a5b8", "#9a9a2c"];

const STYLE = `text{font:12px ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace;fill:#1c1f24;white-space:pre}
.page{fill:#fff}.name{font-size:16px;font-weight:700}.quiet,.end{fill:#646a73}
path{fill:none;stroke-opacity:.25}path:hover{stroke-opacity:.55}
${HUES.map((hue, index) => `path.h${index}{stroke:${hue}}rect.h${index}{fill:${hue}}`).join("")}
@media (prefers-color-scheme:dark){.page{fill:#14161a}text{fill:#e4e6ea}.quiet,.end{fill:#9aa1ac}path{stroke-opacity:.35}}`;

/** XML cannot hold some code points even as entities. */
function xml(text: string): string {
  return safeLine(text)
    .replaceAll(/[\p{Cs}\ufffe\uffff]/gu, "\ufffd")
    .replaceAll(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** Names that a step makes differ at their end, so a long one loses its middle. A list loses its end. */
function clipped(label: string): string {
  const letters = Array.from(safeLine(label));
  if (letters.length <= LONGEST_LABEL) return letters.join("");
  const tail = label.includes(", ") ? [] : letters.slice(-LONGEST_LABEL / 2);
  return [...letters.slice(0, LONGEST_LABEL - tail.length - 1), "…", ...tail].join("");
}

/** East Asian letters and emoji take two cells. */
const widthOf = (text: string): number => text.replaceAll(/[\u2e80-\u{10ffff}]/gu, "..").length * ADVANCE;
const largest = (numbers: readonly number[]): number => numbers.reduce((a, b) => Math.max(a, b), 0);
const px = (number = 0): string => String(Math.round(number * 10) / 10);

function lanesOf({ stops, links }: Flows): { nodes: Laid[]; links: SankeyLink<Bar, Ribbon>[] } {
  const arriving = groupBy(links, ({ target }) => target);
  const ranks = new Map<number, number>();
  const rankOf = (index: number): number => {
    const rank = ranks.get(index) ?? largest((arriving.get(index) ?? []).map(({ source }) => rankOf(source) + 1));
    ranks.set(index, rank);
    return rank;
  };
  const last = largest(stops.map((_, index) => rankOf(index)));
  const hueOf = (stop: Stop | undefined): number => (stop?.step ?? 0) % HUES.length;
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

function barOf({ stop, hue, x0 = 0, x1 = 0, y0 = 0, y1 = 0 }: Laid): string {
  const box = `x="${px(x0)}" y="${px(y0)}" width="${BAR}" height="${px(y1 - y0)}"`;
  if (!stop)
    return `<path class="h${hue}" stroke-width="${px(y1 - y0)}" d="M${px(x0)},${px((y0 + y1) / 2)}H${px(x1)}"/>`;
  const place = stop.role === "input" ? `x="${px(x0 - 6)}" text-anchor="end"` : `x="${px(x1 + 6)}"`;
  return (
    `<g><title>${xml(stop.title)}</title><rect class="${stop.role === "step" ? `h${hue}` : "end"}" ${box}/>` +
    `<text ${place} y="${px((y0 + y1) / 2 + 4)}">${xml(clipped(stop.label))}</text></g>`
  );
}

/** One file that runs no script and fetches nothing. It grows with what it shows, so that no label is ever squeezed. */
export function toSankey(flows: Flows, heading: string, caption: string): string {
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
  const left = MARGIN + room("input");
  const right = left + Math.max(layers.length - 1, 0) * Math.max(LAYER, room("step") + 40) + BAR;
  if (graph.links.length > 0) {
    sankey<Bar, Ribbon>()
      .nodeWidth(BAR)
      .nodePadding(GAP)
      .nodeAlign(({ rank }) => rank)
      .nodeSort(null)
      .iterations(32)
      .extent([
        [left, HEADER],
        [right, HEADER + height],
      ])(graph);
  }
  const pathOf = sankeyLinkHorizontal<Bar, Ribbon>();
  const ribbons = graph.links.map((link) => {
    const path = pathOf(link)?.replaceAll(/\d+\.\d+/g, (number) => px(Number(number)));
    return `<path class="h${link.hue}" stroke-width="${px(link.width)}" d="${path}"/>`;
  });
  const titles = MARGIN + Math.max(widthOf(heading) * (4 / 3), widthOf(caption));
  const [wide, tall] = [px(Math.max(right + room("output"), titles) + MARGIN), px(HEADER + height + MARGIN)];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="${wide}" height="${tall}" viewBox="0 0 ${wide} ${tall}">`,
    `<title>${xml(heading)}</title><desc>${xml(caption)}</desc>`,
    `<style>${STYLE}</style>`,
    `<rect class="page" width="100%" height="100%"/>`,
    `<text class="name" x="${MARGIN}" y="28">${xml(heading)}</text>`,
    `<text class="quiet" x="${MARGIN}" y="46">${xml(caption)}</text>`,
    ...ribbons,
    ...graph.nodes.map(barOf),
    "</svg>\n",
  ].join("\n");
}
