"""The pipeline of prep-almanac.mjs. Prints what it took.

Text stays in pandas' categoricals, which are many times faster than scikit-learn's imputer and encoder are on
strings, and numbers are changed in place.
"""

import json
import resource
import sys
import time

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

source, out = sys.argv[1:]
start, cpu_before = time.perf_counter(), time.process_time()


def read(prefix, **options):
    columns = [name for name in pq.read_schema(source).names if name.startswith(prefix)]
    return pd.read_parquet(source, columns=columns, **options)


def numbers(prefix, strategy, scaler):
    frame = read(prefix)
    steps = make_pipeline(SimpleImputer(strategy=strategy, copy=False), scaler(copy=False))
    values = steps.fit_transform(frame.to_numpy(dtype=np.float64, copy=True))
    return pd.DataFrame(values, columns=frame.columns, copy=False)


def one_hot(column):
    categories = column.value_counts().index
    filled = column.fillna(categories[0])
    flags = {f"{column.name}__OHE_{rank}_{value}": filled == value for rank, value in enumerate(categories, 1)}
    flags[f"{column.name}__OHE_0_otherwise"] = ~filled.isin(categories)
    return pd.DataFrame(flags).astype(np.int8)


texts = read("kind_", read_dictionary=[f"kind_{index}" for index in range(10)])
parts = [
    read("id"),
    numbers("bell_", "mean", StandardScaler),
    numbers("skew_", "median", RobustScaler),
    numbers("count_", "median", MinMaxScaler),
    *(one_hot(texts[name]) for name in texts),
]
pd.concat(parts, axis=1).to_parquet(out, index=False)

peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
ms, cpu_ms = 1000 * (time.perf_counter() - start), 1000 * (time.process_time() - cpu_before)
print(json.dumps({"ms": ms, "cpuMs": cpu_ms, "peakMB": peak}))
