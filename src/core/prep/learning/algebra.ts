/** Decompositions of small matrices. Import this file lazily: it loads the matrix library. */
import { EigenvalueDecomposition, Matrix, SingularValueDecomposition } from "ml-matrix";

import { dot, type Scatter } from "./scatter.ts";

/** Below this, an eigenvalue of a correlation matrix is rounding. */
const noise = 1e-12;

/**
 * A square table with the same centred sums of products as the data, so that it can stand in for the rows.
 * Going through correlations keeps the digits of a small column beside a large one.
 */
function standIn(scatter: Scatter): Matrix {
  const width = scatter.means.length;
  const scales = scatter.products.map((row, index) => Math.sqrt(Math.max(row[index] ?? 0, 0)));
  const correlations = scatter.products.map((row, i) =>
    row.map((product, j) => (scales[i] && scales[j] ? product / (scales[i] * scales[j]) : 0)),
  );
  const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(correlations, { assumeSymmetric: true });
  const lengths = realEigenvalues.map((value) => (value > noise * width ? Math.sqrt(value) : 0));
  return eigenvectorMatrix.transpose().mulColumnVector(lengths).mulRowVector(scales);
}

export interface Axis {
  /** Of unit length. */
  readonly direction: number[];
  /** The sum of squares along it. */
  readonly squares: number;
}

function axesOf(table: Matrix): Axis[] {
  const { diagonal, rightSingularVectors } = new SingularValueDecomposition(table, {
    computeLeftSingularVectors: false,
  });
  const least = (diagonal[0] ?? 0) * table.rows * Number.EPSILON;
  return Array.from({ length: table.columns }, (_, index) => {
    const length = diagonal[index] ?? 0;
    return { direction: rightSingularVectors.getColumn(index), squares: length > least ? length ** 2 : 0 };
  });
}

/** Longest first. The largest weight of each is positive, and the first such if several are as large. */
export function principalAxes(scatter: Scatter): Axis[] {
  return axesOf(standIn(scatter)).map(({ direction, squares }) => {
    const largest = direction.reduce((best, weight) => (Math.abs(weight) > Math.abs(best) + 1e-12 ? weight : best), 0);
    return { direction: direction.map((weight) => (largest < 0 ? -weight : weight)), squares };
  });
}

/** The shape and the rate of the gamma priors on both precisions. This and the next two are scikit-learn's defaults. */
const prior = 1e-6;
const mostRounds = 300;
const settled = 1e-3;

/**
 * Bayesian ridge regression of one column on the others, by MacKay's updates of the evidence.
 *
 * @returns A weight for each column, 0 for the target, and then the intercept.
 */
export function bayesianRidge(scatter: Scatter, target: number): number[] {
  const table = standIn(scatter);
  const wanted = table.getColumn(target);
  const predictors = table.removeColumn(target);
  const pull = predictors.transpose().mmul(Matrix.columnVector(wanted)).to1DArray();
  const axes = axesOf(predictors).filter(({ squares }) => squares > 0);
  const weightsAt = (penalty: number): number[] => {
    const along = axes.map(({ direction, squares }) => dot(direction, pull) / (squares + penalty));
    return pull.map((_, column) =>
      axes.reduce((sum, { direction }, axis) => sum + (direction[column] ?? 0) * (along[axis] ?? 0), 0),
    );
  };
  const rows = predictors.to2DArray();

  let penalty = dot(wanted, wanted) / scatter.rows + Number.EPSILON;
  let before: number[] | undefined;
  for (let round = 0; round < mostRounds; round++) {
    const weights = weightsAt(penalty);
    const error = rows.reduce((sum, row, index) => sum + (dot(row, weights) - (wanted[index] ?? 0)) ** 2, 0);
    let freedom = 0;
    for (const { squares } of axes) freedom += squares / (squares + penalty);
    const ofWeights = (freedom + 2 * prior) / (dot(weights, weights) + 2 * prior);
    const ofNoise = (scatter.rows - freedom + 2 * prior) / (error + 2 * prior);
    penalty = ofWeights / ofNoise;
    const moved = before?.reduce((sum, old, index) => sum + Math.abs(old - (weights[index] ?? 0)), 0);
    if (moved !== undefined && moved < settled) break;
    before = weights;
  }
  const weights = weightsAt(penalty).toSpliced(target, 0, 0);
  return [...weights, (scatter.means[target] ?? 0) - dot(weights, scatter.means)];
}
