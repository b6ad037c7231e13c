import type { Dialect } from "../engines/dialect.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { float } from "./float.ts";
import { intermediate } from "./terms.ts";

/** Probabilities nearer than this to 0 or 1 count as this near, as in scikit-learn. */
const TAIL = 1e-7;
const SCORE_AT_TAIL = 5.199337582605575;

// With w = -ln(4p(1 - p)), the score is ±sqrt(w) times a smooth function of w. These are a minimax fit of that
// function between the tails, lowest power first. The score is then within 1e-9.
const NUMERATOR = [
  1.25331414048, 0.260225433921, 0.0528552320075, 0.00574932379925, 0.00042381787927, 1.32513545616e-5,
];
const DENOMINATOR = [1, 0.195830495549, 0.0401960850787, 0.00424863257511, 0.000310201639147, 9.38742908071e-6];

function horner(coefficients: readonly number[], x: Sql): Sql {
  return coefficients.map(float).reduceRight((higher, coefficient) => sql`(${coefficient} + ${x} * ${higher})`);
}

/** The standard normal score below which a share of `probability` lies, held within ±5.2. */
export function inverseNormal(name: string, probability: Sql, dialect: Dialect): Sql {
  const p = intermediate(dialect, `${name}_rank`, probability);
  const isInside = sql`${p} between ${float(TAIL)} and ${float(1 - TAIL)}`;
  const w = intermediate(dialect, `${name}_tail`, sql`case when ${isInside} then abs(ln(4 * ${p} * (1 - ${p}))) end`);
  const size = sql`sqrt(${w}) * ${horner(NUMERATOR, w)} / ${horner(DENOMINATOR, w)}`;
  return sql`sign(${p} - ${float(0.5)}) * coalesce(${size}, ${float(SCORE_AT_TAIL)})`;
}
