const step = (name, columns, preprocessor, sklearn) => ({ name, columns, apply: [preprocessor], sklearn });

const whole = ["age", "income", "employed", "amount", "rate", "spread", "loan_status"];
const withGaps = ["age_gaps", "income_gaps", "rate_gaps", "employed", "amount", "loan_status"];
const few = ["age", "income", "spread"];

export const cases = [
  ...["l1", "l2", "max"].map((norm) =>
    step(`${norm} norm`, ["age", "employed", "spread"], { kind: "normalize", norm }, `Normalizer("${norm}")`),
  ),
  // scikit-learn does not clip, so these are pandas.
  step("fixed clip", withGaps, { kind: "clip", method: "fixed", lower: 8, upper: 30 }, "T.clip(8, 30)"),
  step(
    "quantile clip",
    withGaps,
    { kind: "clip", method: "quantile", lower: 0.05, upper: 0.9 },
    "T.astype(float).clip(X.quantile(0.05), X.quantile(0.9), axis=1)",
  ),
  step(
    "clip at standard deviations",
    withGaps,
    { kind: "clip", method: "std", deviations: 1.5 },
    "T.astype(float).clip(X.mean() - 1.5 * X.std(ddof=0), X.mean() + 1.5 * X.std(ddof=0), axis=1)",
  ),
  ...["uniform", "normal"].flatMap((output) =>
    [
      { quantiles: 10, columns: withGaps },
      { quantiles: 100, columns: ["age_gaps", "amount", "spread"] },
      { quantiles: 1000, columns: ["rate_gaps"] },
    ].map(({ quantiles, columns }) =>
      step(
        `${quantiles} quantiles to ${output}`,
        columns,
        { kind: "quantile", quantiles, output },
        `QuantileTransformer(n_quantiles=${quantiles}, output_distribution="${output}", subsample=None)`,
      ),
    ),
  ),
  ...["uniform", "quantile"].flatMap((strategy) =>
    [5, 32].map((count) =>
      step(
        `${count} ${strategy} bins`,
        whole,
        { kind: "bins", strategy, count },
        `KBinsDiscretizer(${count}, encode="ordinal", strategy="${strategy}", subsample=None)`,
      ),
    ),
  ),
  step(
    "fixed bins",
    few,
    { kind: "bins", strategy: "fixed", edges: [0, 25, 30, 5e4] },
    "np.digitize(T, [0, 25, 30, 5e4])",
  ),
  step("binarizer", whole, { kind: "binarize" }, "Binarizer()"),
  step("binarizer at 25", whole, { kind: "binarize", threshold: 25 }, "Binarizer(threshold=25)"),
  step("squares", few, { kind: "polynomial" }, "PolynomialFeatures(include_bias=False)"),
  step("fourth powers", few, { kind: "polynomial", degree: 4 }, "PolynomialFeatures(4, include_bias=False)"),
  step(
    "interactions",
    [...few, "employed"],
    { kind: "polynomial", degree: 3, interactionOnly: true },
    "PolynomialFeatures(3, interaction_only=True, include_bias=False)",
  ),
];
