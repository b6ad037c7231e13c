/** Of some rows' targets: how many, their sum, and the sum of their squares. */
export type Moments = readonly [count: number, sum: number, squares: number];

export const NO_ROWS: Moments = [0, 0, 0];

export function total(parts: readonly Moments[]): Moments {
  return parts.reduce((a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]], NO_ROWS);
}

function variance([count, sum, squares]: Moments): number {
  return Math.max(0, squares / count - (sum / count) ** 2);
}

/**
 * Each category's mean, drawn towards the mean of all as if it had `smooth` more rows at that mean, and last that mean
 * itself. `auto` takes the ratio of the variance within the category to the whole variance.
 */
export function shrunkMeans(categories: readonly Moments[], smooth: number | "auto"): number[] {
  const all = total(categories);
  const [mean, spread] = [all[1] / all[0], variance(all)];
  const means = categories.map((moments) => {
    const [count, sum] = moments;
    if (count === 0 || spread === 0) return mean;
    const weight = smooth === "auto" ? variance(moments) / spread : smooth;
    return (sum + weight * mean) / (count + weight);
  });
  return [...means, mean];
}
