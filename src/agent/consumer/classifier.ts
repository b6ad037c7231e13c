/** A sparse vector: `values[i]` is at `indexes[i]`. */
export interface Features {
  readonly indexes: Int32Array;
  readonly values: Float32Array;
}

export interface Sample {
  readonly features: Features;
  readonly label: number;
}

/** The score of each class: its log probability, but for a constant. */
export type Classifier = (features: Features) => Float64Array;

const EPOCHS = 10;
const FIRST_RATE = 3;
const NEGLIGIBLE = 0.005;
/** A prime above any number of samples. Striding by it mixes the classes, the same way every time. */
const STRIDE = 1_000_003;

/** What a cosine of 1 with an example adds to the score of its class. */
const NEAREST = 4;

/**
 * A regression, which weighs the evidence of all examples, plus each class's nearest example, which lets a class of three
 * examples hold its own. Vectors have length 1.
 */
export function fit(
  samples: readonly Sample[],
  classes: number,
  width: number,
  weights = regress(samples, classes, width),
): Classifier {
  return (features) => {
    const asked = new Float32Array(width);
    for (let at = 0; at < features.indexes.length; at += 1)
      asked[features.indexes[at] as number] = features.values[at] as number;
    const nearest = new Float64Array(classes);
    for (const sample of samples) {
      nearest[sample.label] = Math.max(nearest[sample.label] as number, dot(sample.features, asked, 0));
    }
    return nearest.map((cosine, label) => dot(features, weights, label * width) + NEAREST * cosine);
  };
}

function dot({ indexes, values }: Features, dense: Float32Array, offset: number): number {
  let sum = 0;
  for (let at = 0; at < indexes.length; at += 1)
    sum += (dense[offset + (indexes[at] as number)] as number) * (values[at] as number);
  return sum;
}

/** Multinomial logistic regression by stochastic gradient descent. Stopping early is all its regularisation. */
export function regress(samples: readonly Sample[], classes: number, width: number): Float32Array {
  const weights = new Float32Array(classes * width);
  const probabilities = new Float64Array(classes);
  const steps = EPOCHS * samples.length;
  for (let step = 0; step < steps; step += 1) {
    const { features, label } = samples[(step * STRIDE) % samples.length] as Sample;
    const { indexes, values } = features;
    const rate = FIRST_RATE * (1 - step / steps);
    for (let other = 0; other < classes; other += 1) probabilities[other] = dot(features, weights, other * width);
    softmax(probabilities);
    for (let other = 0; other < classes; other += 1) {
      const change = rate * (Number(other === label) - (probabilities[other] as number));
      if (Math.abs(change) < NEGLIGIBLE) continue;
      for (let at = 0; at < indexes.length; at += 1) {
        (weights[other * width + (indexes[at] as number)] as number) += change * (values[at] as number);
      }
    }
  }
  return weights;
}

/** In place and in plain loops, since it runs for every step of a fit. */
function softmax(scores: Float64Array): void {
  let [top, sum] = [Number.NEGATIVE_INFINITY, 0];
  for (const score of scores) top = Math.max(top, score);
  for (let at = 0; at < scores.length; at += 1) sum += scores[at] = Math.exp((scores[at] as number) - top);
  for (let at = 0; at < scores.length; at += 1) (scores[at] as number) /= sum;
}
