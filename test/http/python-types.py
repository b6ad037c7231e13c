# Runs after the code of docs/python.md, and checks what that page says of types.
import numpy as np

instants = ["2011-01-01 00:59:59.999999999", "2011-01-01 01:00:00.000000001", None, "2011-01-10 12:00:00.000000000"]
spine = pd.DataFrame(
    {
        "customer_id": pd.array([17850, 17850, 17850, None], dtype="Int64"),
        "ts": pd.to_datetime(instants).as_unit("ns").tz_localize("Europe/Paris"),
        "big": pd.array([2**53 + 1, None, -1, 0], dtype="Int64"),
        "tier": pd.Categorical(["gold", None, "tin", "gold"], categories=["tin", "gold", "unused"], ordered=True),
        "weight": np.array([0.1, np.nan, np.inf, 1], dtype="float32"),
    },
    index=pd.Index(["z", "y", "y", "é"], name="row"),
)
joined, _ = join(spine, time="ts", features=["orders_30d"])
pd.testing.assert_frame_equal(joined.drop(columns="orders_30d"), spine)
# The first run is at midnight UTC, and a nanosecond before it sees nothing.
assert joined["orders_30d"].dtype == "Int64"
assert joined["orders_30d"].fillna(-1).tolist() == [-1, 30, -1, -1], joined

naive = spine.assign(ts=spine["ts"].dt.tz_convert("UTC").dt.tz_localize(None), customer_id=spine["customer_id"].astype("category"))
pd.testing.assert_series_equal(join(naive, time="ts", features=["orders_30d"])[0]["orders_30d"], joined["orders_30d"])
assert join(spine.iloc[:0], time="ts", features=["orders_30d"])[0].shape == (0, 6)

body = post("dataset.join?time=ts&features=orders_30d", spine.to_parquet(), "application/vnd.apache.parquet")
whole = pd.read_parquet(io.BytesIO(body), dtype_backend="numpy_nullable")
assert whole["row"].tolist() == spine.index.tolist()
assert whole["big"].tolist() == spine["big"].tolist()
assert whole["tier"].fillna("").tolist() == ["gold", "", "tin", "gold"]
assert whole["ts"][0] == pd.Timestamp("2010-12-31 23:59:59.999999", tz="UTC"), whole["ts"]

try:
    join(spine, time="ts", features=["orders_31d"])
    raise AssertionError("An unknown feature was joined")
except AlmanacError as error:
    assert error.code == "NOT_FOUND", error
