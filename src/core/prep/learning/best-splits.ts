/** The rows whose values lie from `least` to `most`. A tree cuts only between cells. */
export interface Cell {
  readonly least: number;
  readonly most: number;
  readonly rows: number;
  /** The sum of the target, or the count of each class: Gini impurity is the squared error of classes as 0 or 1. */
  readonly sums: readonly number[];
}

interface Split {
  readonly start: number;
  /** The first cell on the right. */
  readonly at: number;
  readonly end: number;
  readonly gain: number;
}

/** Gains this close are a tie, whatever the order in which the engine added up. */
const tie = 1 + 1e-10;

function bestSplit(cells: readonly Cell[], start: number, end: number, minRows: number): Split[] {
  const leaf = cells.slice(start, end);
  const rows = leaf.reduce((sum, cell) => sum + cell.rows, 0);
  const totals = (leaf[0]?.sums ?? []).map((_, index) => leaf.reduce((sum, cell) => sum + (cell.sums[index] ?? 0), 0));
  let left = totals.map(() => 0);
  let leftRows = 0;
  let best: Split | undefined;
  for (const [index, cell] of leaf.entries()) {
    leftRows += cell.rows;
    left = left.map((sum, target) => sum + (cell.sums[target] ?? 0));
    const rightRows = rows - leftRows;
    if (leftRows < minRows || rightRows < minRows) continue;
    let distance = 0;
    for (const [target, sum] of left.entries()) {
      const [a, b] = [sum / leftRows, ((totals[target] ?? 0) - sum) / rightRows];
      // Means that differ by rounding alone are no reason to split.
      if (Math.abs(a - b) > 1e-11 * Math.abs(a)) distance += (a - b) ** 2;
    }
    const gain = (distance * leftRows * rightRows) / rows;
    if (gain > (best?.gain ?? 0) * tie) best = { start, at: start + index + 1, end, gain };
  }
  return best ? [best] : [];
}

/**
 * Grows a tree on one column, always splitting the leaf where that gains most. A tie goes to the lowest threshold.
 *
 * @param cells - In ascending order.
 * @returns The thresholds, ascending, each halfway between two cells. A value equal to one belongs below it.
 */
export function bestThresholds(cells: readonly Cell[], maxLeaves: number, minRows: number): number[] {
  const candidates = bestSplit(cells, 0, cells.length, minRows);
  const thresholds: number[] = [];
  while (candidates.length > 0 && thresholds.length < maxLeaves - 1) {
    const split = candidates.reduce((best, other) => (other.gain > best.gain * tie ? other : best));
    const { start, at, end } = split;
    const halves = [...bestSplit(cells, start, at, minRows), ...bestSplit(cells, at, end, minRows)];
    candidates.splice(candidates.indexOf(split), 1, ...halves);
    const [below, above] = [cells[at - 1]?.most ?? 0, cells[at]?.least ?? 0];
    const halfway = below / 2 + above / 2;
    thresholds.push(halfway < above ? halfway : below);
  }
  return thresholds.toSorted((a, b) => a - b);
}
