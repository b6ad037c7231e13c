export const python = `
def one_hot(X, T, **options):
    """In our order: the most frequent first, and then everything else."""
    encoder = OneHotEncoder(sparse_output=False, handle_unknown="infrequent_if_exist", **options).fit(X)
    found = pd.DataFrame(encoder.transform(T), columns=encoder.get_feature_names_out())
    counts = X.iloc[:, 0].value_counts()
    kept = [f"{X.columns[0]}_{value}" for value in sorted(counts.index, key=lambda value: (-counts[value], value))]
    kept = [name for name in kept if name in found]
    return np.c_[found[kept], 1 - found[kept].sum(axis=1)]

def multi_label(X, T):
    counts = X.iloc[:, 0].str.split(",").explode().value_counts()
    classes = sorted(counts.index, key=lambda label: (-counts[label], label))
    return MultiLabelBinarizer(classes=classes).fit([]).transform(T.iloc[:, 0].str.split(","))

def fold_of(key):
    return sum(ord(c) * 950706376 ** (at + 1) for at, c in enumerate(str(key)[::-1])) % (2 ** 31 - 1) % 5

def out_of_fold(X, y, keys, **options):
    folds = keys.map(fold_of).values
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(5)]
    return TargetEncoder(cv=splits, **options).fit_transform(X, y)
`;

const step = (name, column, options, sklearn, more = {}) => ({
  name,
  columns: [column],
  apply: [options],
  sklearn,
  ...more,
});
const whole = (target, more = {}) => ({ kind: "target", target, folds: 1, ...more });
const folded = (target, more = {}) => ({ kind: "target", target, keys: ["id"], ...more });
const ordinal = 'OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)';
const homes = ["RENT", "MORTGAGE", "OWN", "OTHER"];
const onTrain = { on: "train" };

export const cases = [
  step("one-hot", "intent", { kind: "one_hot" }, "one_hot(X, T)"),
  step("one-hot of integers", "age", { kind: "one_hot" }, "one_hot(X, T)"),
  step("one-hot with gaps", "intent_gaps", { kind: "one_hot" }, "one_hot(X, T)"),
  step(
    "one-hot of the most frequent",
    "home",
    { kind: "one_hot", maxCategories: 2 },
    "one_hot(X, T, max_categories=3)",
  ),
  step("one-hot by count", "age", { kind: "one_hot", minFrequency: 8 }, "one_hot(X, T, min_frequency=8)"),
  step("one-hot by share", "age", { kind: "one_hot", minFrequency: 0.05 }, "one_hot(X, T, min_frequency=0.05)"),
  step("label", "intent_gaps", { kind: "label" }, ordinal),
  step("label of many", "zipcode", { kind: "label" }, ordinal),
  step(
    "label in a given order",
    "home",
    { kind: "label", categories: homes },
    `OrdinalEncoder(categories=[${JSON.stringify(homes)}])`,
  ),
  step("multi-label", "tags", { kind: "multi_label" }, "multi_label(X, T)"),
  step("target, binary", "intent_gaps", whole("loan_status"), "TargetEncoder()"),
  step("target, smoothed", "age", whole("loan_status", { smooth: 20 }), "TargetEncoder(smooth=20)"),
  step(
    "target, continuous",
    "zipcode",
    whole("rate"),
    'TargetEncoder(target_type="continuous").fit(X, train["rate"]).transform(T)',
  ),
  step("target, multiclass", "home", whole("intent"), 'TargetEncoder().fit(X, train["intent"]).transform(T)'),
  step(
    "target out of fold, binary",
    "intent_gaps",
    folded("loan_status"),
    'out_of_fold(X, train["loan_status"], train["id"])',
    onTrain,
  ),
  step(
    "target out of fold, continuous",
    "age",
    folded("income"),
    'out_of_fold(X, train["income"], train["id"], target_type="continuous")',
    onTrain,
  ),
  step(
    "target out of fold, multiclass",
    "home",
    folded("intent", { smooth: 3 }),
    'out_of_fold(X, train["intent"], train["id"], smooth=3)',
    onTrain,
  ),
];
