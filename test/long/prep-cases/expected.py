"""Reads cases as JSON from standard input and prints what scikit-learn makes of each: rows, or an error."""

import json
import sys
import warnings

import numpy as np
import pandas as pd
from sklearn import decomposition, impute, linear_model, pipeline, preprocessing, tree
from sklearn.experimental import enable_iterative_imputer  # noqa: F401

warnings.simplefilter("ignore")
request = json.load(sys.stdin)
train, test = (pd.read_parquet(request[part]) for part in ("train", "test"))
names = {"np": np, "pd": pd}
for module in (decomposition, impute, linear_model, pipeline, preprocessing, tree):
    names.update({name: getattr(module, name) for name in module.__all__})
exec(request["python"], names)


def expected(case):
    scope = {**names, "train": train, "test": test, "X": train[case["columns"]], "T": test[case["columns"]]}
    result = eval(case["sklearn"], scope)
    if hasattr(result, "fit"):
        result = result.fit(scope["X"], train["loan_status"]).transform(scope["T"])
    if hasattr(result, "toarray"):
        result = result.toarray()
    frame = pd.DataFrame(result).astype(object)
    return frame.where(frame.notna(), None).values.tolist()


def attempt(case):
    try:
        return {"rows": expected(case)}
    except Exception as error:
        return {"error": repr(error)}


json.dump({case["name"]: attempt(case) for case in request["cases"]}, sys.stdout)
