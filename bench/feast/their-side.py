"""Feast's side. Usage: their-side.py REPO. Reads a job from each line of input, and answers it with a line of JSON."""

import json
import os
import sys
import time
from datetime import datetime, timedelta, timezone

import pandas
from feast import Entity, FeatureService, FeatureStore, FeatureView, Field, FileSource, ValueType
from feast.data_format import ParquetFormat
from feast.infra.offline_stores.file_source import SavedDatasetFileStorage
from feast.types import Float64

# The longest month. Without it Feast joins each spine row to all earlier snapshots, which takes over twice as long.
TTL = timedelta(days=31)

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
store = FeatureStore(sys.argv[1])


def timed(work):
    start, cpu_start = time.perf_counter(), time.process_time()
    result = work()
    return result, {"ms": (time.perf_counter() - start) * 1000, "cpuMs": (time.process_time() - cpu_start) * 1000}


def define(snapshots, views):
    entity = Entity(name="id", value_type=ValueType.INT64)
    source = FileSource(name="snapshots", path=snapshots, file_format=ParquetFormat(), timestamp_field="ts")
    defined = [
        FeatureView(
            name=name,
            entities=[entity],
            schema=[Field(name=feature, dtype=Float64) for feature in features],
            source=source,
            ttl=TTL,
        )
        for name, features in views.items()
    ]
    store.apply([entity, source, *defined, FeatureService(name="served", features=defined[:1])])
    return {}


def ingest(snapshots, views, last):
    """Only the last snapshot goes to the online store: training sets read the file where it is."""
    instant = datetime.fromisoformat(last).replace(tzinfo=timezone.utc)

    def work():
        define(snapshots, views)
        store.materialize(instant, instant + timedelta(seconds=1))
        store.get_online_features(store.get_feature_service("served"), {"id": [0]}).to_dict()

    return timed(work)[1]


def train(spine, form, out=None):
    def work():
        rows = pandas.read_parquet(spine).rename(columns={"ts": "event_timestamp"})
        job = store.get_historical_features(rows, store.get_feature_service("served"))
        if form == "table":
            return job.to_df()
        return job.persist(SavedDatasetFileStorage(path=out, file_format=ParquetFormat()), allow_overwrite=True)

    frame, figures = timed(work)
    if form == "table" and out:
        frame.to_parquet(out)
    return figures


def look_up(batches):
    service = store.get_feature_service("served")
    times = []
    for ids in batches:
        start = time.perf_counter()
        columns = store.get_online_features(service, {"id": ids}).to_dict()
        times.append((time.perf_counter() - start) * 1000)
    return {"times": times, "rows": [dict(zip(columns, row)) for row in zip(*columns.values())]}


JOBS = {"define": define, "ingest": ingest, "train": train, "lookUp": look_up}
for line in sys.stdin:
    job, arguments = json.loads(line)
    print(json.dumps(JOBS[job](**arguments)), file=answers, flush=True)
