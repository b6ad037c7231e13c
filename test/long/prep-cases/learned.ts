const step = (name, columns, preprocessor, sklearn, more = {}) => ({
  name,
  columns,
  apply: [preprocessor],
  sklearn,
  ...more,
});

const whole = ["age", "income", "employed", "amount", "rate", "loan_status"];
const withGaps = ["employed", "amount", "age_gaps", "income_gaps", "rate_gaps"];
const positive = ["zipcode", "amount", "age_gaps", "income_gaps", "rate_gaps"];
const inPython = (value) => (value ? "True" : "False");

export const python = `
def on_complete_rows(transformer, X, T):
    return pd.DataFrame(transformer.fit(X.dropna()).transform(T.dropna()), index=T.dropna().index).reindex(T.index)

def tree_bins(estimator, X, y, T):
    def bins(column):
        known = X[column].notna()
        nodes = estimator.fit(X.loc[known, [column]], y[known]).tree_
        return np.where(T[column].isna(), np.nan, np.searchsorted(np.sort(nodes.threshold[nodes.feature >= 0]), T[column]))
    return np.column_stack([bins(column) for column in X])
`;

export const cases = [
  ...[true, false].flatMap((standardize) =>
    Object.entries({ "yeo-johnson": ["employed", "spread", "age_gaps", "income_gaps"], "box-cox": positive }).map(
      ([method, columns]) =>
        step(
          `${method}, standardize ${standardize}`,
          columns,
          { kind: "power", method, standardize },
          `PowerTransformer("${method}", standardize=${inPython(standardize)})`,
          { tolerance: 1e-5 },
        ),
    ),
  ),
  {
    name: "yeo-johnson of negative numbers",
    columns: ["income", "spread", "age_gaps"],
    apply: [{ kind: "scale", method: "minmax", range: [-9, -1] }, { kind: "power" }],
    sklearn: "make_pipeline(MinMaxScaler((-9, -1)), PowerTransformer())",
    tolerance: 1e-5,
  },
  step("every principal component", whole, { kind: "pca" }, "PCA(svd_solver='full')"),
  step(
    "whitened components",
    whole,
    { kind: "pca", components: 5, whiten: true },
    "PCA(5, whiten=True, svd_solver='full')",
  ),
  {
    name: "components for a share of variance",
    columns: whole,
    apply: [{ kind: "scale" }, { kind: "pca", components: 0.8 }],
    sklearn: "make_pipeline(StandardScaler(), PCA(0.8))",
  },
  step("components with gaps", withGaps, { kind: "pca", components: 3 }, "on_complete_rows(PCA(3), X, T)"),
  step("collinear components", ["rate", "spread", "age"], { kind: "pca", components: 2 }, "PCA(2)"),
  ...[
    { target: "loan_status", model: "Classifier", count: 8 },
    { target: "home", model: "Classifier", count: 6, minRows: 20 },
    { target: "employed", model: "Classifier", count: 4, minRows: 10, task: "classification" },
    { target: "rate", model: "Regressor", count: 12, minRows: 5 },
  ].map(({ target, model, ...options }) =>
    step(
      `tree bins for ${target}`,
      ["amount", "age_gaps", "income_gaps"],
      { kind: "bins", target, ...options },
      `tree_bins(DecisionTree${model}(max_leaf_nodes=${options.count}, min_samples_leaf=${options.minRows ?? 1}), X, train["${target}"], T)`,
    ),
  ),
  step("iterative imputing", withGaps, { kind: "iterative_impute" }, "IterativeImputer(tol=0)"),
  step("one round of imputing", withGaps, { kind: "iterative_impute", rounds: 1 }, "IterativeImputer(max_iter=1)"),
  step(
    "imputing from a collinear column",
    ["loan_status", "spread", "age_gaps", "rate_gaps"],
    { kind: "iterative_impute" },
    "IterativeImputer(tol=0)",
  ),
];
