import { Graph, layout } from "@dagrejs/dagre";
import { WIDTH } from "./box.ts";

export interface Sketch {
  readonly heights: readonly number[];
  /** Between indexes of `heights`. */
  readonly links: readonly (readonly [from: number, to: number])[];
}

export interface Box {
  readonly x: number;
  readonly y: number;
  readonly height: number;
}

/** A level stretch of an edge, which takes it past nodes. */
export type Lane = readonly [left: number, right: number, y: number];

export interface Layout {
  readonly boxes: readonly Box[];
  /** For each link, from left to right. */
  readonly lanes: readonly (readonly Lane[])[];
}

const [GAP, RANK_GAP, COLUMN_GAP, BAND_GAP] = [16, 64, 32, 220];
/** Above it, the best ranking takes five times as long as a good one. */
const MOST_FOR_BEST_RANKS = 200;
const MOST_IN_ONE_COLUMN = 32;
/** Width over height, before the gaps between ranks make it that of a screen. */
const SHAPE = 1.1;

function layered({ heights, links }: Sketch): Layout {
  const graph = new Graph();
  const ranker = heights.length > MOST_FOR_BEST_RANKS ? "tight-tree" : "network-simplex";
  graph.setGraph({ rankdir: "LR", ranker, nodesep: GAP, edgesep: GAP / 2, ranksep: RANK_GAP });
  for (const [index, height] of heights.entries()) graph.setNode(String(index), { width: WIDTH, height });
  for (const [from, to] of links) graph.setEdge(String(from), String(to), {});
  layout(graph);
  const boxes = heights.map((height, index) => {
    const { x, y } = graph.node(String(index)) as { x: number; y: number };
    return { x: Math.round(x - WIDTH / 2), y: Math.round(y - height / 2), height };
  });
  const lanes = links.map(([from, to]) => {
    const { points } = graph.edge(String(from), String(to)) as { points: { x: number; y: number }[] };
    // Between its ends, an edge has a point in each gap and in each rank, by turns.
    const inRanks = points.slice(1, -1).filter((_, index) => index % 2 === 1);
    return inRanks.map(({ x, y }): Lane => [x - WIDTH / 2, x + WIDTH / 2, y]);
  });
  return { boxes, lanes };
}

/** One rank, wrapped into rows. */
interface Band {
  readonly left: number;
  readonly right: number;
  /** The free line above each row. */
  readonly gutters: readonly number[];
}

/**
 * A thousand nodes in a few ranks make a strip forty screens tall. So each rank is wrapped into rows, in its own order,
 * and edges reach their nodes between the rows.
 */
function folded(ranks: readonly (readonly number[])[], { heights, links }: Sketch): Layout {
  const pitchOf = (index: number): number => (heights[index] ?? 0) + GAP;
  const sum = (indexes: readonly number[]): number => indexes.reduce((total, index) => total + pitchOf(index), 0);
  const tallest = Math.sqrt((sum(ranks.flat()) * (WIDTH + COLUMN_GAP)) / SHAPE);
  const boxes: Box[] = [];
  const bands: Band[] = [];
  const bandOf: number[] = [];
  for (const rank of ranks) {
    const across = Math.ceil(sum(rank) / tallest);
    const rows = Array.from({ length: Math.ceil(rank.length / across) }, (_, row) =>
      rank.slice(row * across, (row + 1) * across),
    );
    const pitches = rows.map((row) => Math.max(...row.map(pitchOf)));
    const left = (bands.at(-1)?.right ?? -BAND_GAP) + BAND_GAP;
    const gutters: number[] = [];
    let y = -Math.round(pitches.reduce((a, b) => a + b) / 2);
    for (const [at, row] of rows.entries()) {
      gutters.push(y - GAP / 2);
      for (const [place, index] of row.entries()) {
        boxes[index] = { x: left + place * (WIDTH + COLUMN_GAP), y, height: pitchOf(index) - GAP };
        bandOf[index] = bands.length;
      }
      y += pitches[at] ?? 0;
    }
    bands.push({ left, right: left + across * (WIDTH + COLUMN_GAP) - COLUMN_GAP, gutters });
  }
  const lanes = links.map(([from, to]) => {
    const [source, target] = [boxes[from], boxes[to]];
    const [first, ...between] = bands.slice(bandOf[from], (bandOf[to] ?? 0) + 1);
    const last = between.pop();
    if (!source || !target || !first || !last) return [];
    const nearest = ({ gutters }: Band): number =>
      gutters.reduce((best, y) => (Math.abs(y - target.y) < Math.abs(best - target.y) ? y : best));
    const stretches: Lane[] = [
      [source.x + WIDTH + COLUMN_GAP, first.right, source.y - GAP / 2],
      ...between.map((band): Lane => [band.left, band.right, nearest(band)]),
      [last.left, target.x - COLUMN_GAP, target.y - GAP / 2],
    ];
    return stretches.filter(([left, right]) => left < right);
  });
  return { boxes, lanes };
}

/** Data flows from left to right. */
export function layOut(sketch: Sketch): Layout {
  const plain = layered(sketch);
  const ranks = new Map<number, number[]>();
  const inOrder = [...plain.boxes.entries()].toSorted(([, a], [, b]) => a.x - b.x || a.y - b.y);
  for (const [index, { x }] of inOrder) ranks.set(x, [...(ranks.get(x) ?? []), index]);
  const all = [...ranks.values()];
  return all.some((rank) => rank.length > MOST_IN_ONE_COLUMN) ? folded(all, sketch) : plain;
}
