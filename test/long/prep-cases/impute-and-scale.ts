const columns = ["spread", "age_gaps", "income_gaps", "rate_gaps"];
const imputing = (options, sklearn) => ({ name: sklearn, columns, apply: [{ kind: "impute", ...options }], sklearn });
const scaling = (options, sklearn) => ({ name: sklearn, columns, apply: [{ kind: "scale", ...options }], sklearn });

export const cases = [
  imputing({ strategy: "mean" }, "SimpleImputer()"),
  imputing({ strategy: "median" }, "SimpleImputer(strategy='median')"),
  imputing({ strategy: "mode" }, "SimpleImputer(strategy='most_frequent')"),
  imputing({ strategy: "constant", value: -1.5 }, "SimpleImputer(strategy='constant', fill_value=-1.5)"),
  {
    ...imputing({ strategy: "mode" }, "SimpleImputer(strategy='most_frequent')"),
    name: "mode of text",
    columns: ["intent_gaps"],
  },
  { ...imputing({ strategy: "constant" }, "SimpleImputer(strategy='constant')"), columns: ["intent_gaps"] },
  scaling({ method: "zscore" }, "StandardScaler()"),
  scaling({ method: "zscore", center: false }, "StandardScaler(with_mean=False)"),
  scaling({ method: "zscore", scale: false }, "StandardScaler(with_std=False)"),
  scaling({ method: "minmax" }, "MinMaxScaler()"),
  scaling({ method: "minmax", range: [-2, 3], clip: true }, "MinMaxScaler((-2, 3), clip=True)"),
  scaling({ method: "robust" }, "RobustScaler()"),
  scaling(
    { method: "robust", quantileRange: [10, 95], center: false },
    "RobustScaler(quantile_range=(10, 95), with_centering=False)",
  ),
  scaling({ method: "maxabs" }, "MaxAbsScaler()"),
  {
    name: "a chain",
    columns,
    apply: [{ kind: "impute", strategy: "median" }, { kind: "scale" }],
    sklearn: "make_pipeline(SimpleImputer(strategy='median'), StandardScaler())",
  },
];
