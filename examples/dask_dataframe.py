"""Score a Dask DataFrame by region: a monitor for each partition, added up. Needs `dask[dataframe]`.

It runs in two local processes. On a cluster, open a `distributed.Client` and call `compute()` bare.
"""

import dask
import dask.dataframe as dd
import pandas as pd
from regions import make_table, report

from streamprf import Monitor


def count(rows: pd.DataFrame) -> Monitor:
    monitor = Monitor(windows=["all"], group_by=["region"])
    monitor.update_many(rows["is_fraud"], score=rows["score"], group={"region": rows["region"]})
    return monitor


if __name__ == "__main__":
    table = make_table()
    frame = dd.from_pandas(table, npartitions=6)  # or dd.read_parquet(...)

    monitors = [dask.delayed(count)(partition) for partition in frame.to_delayed()]
    total = dask.delayed(sum)(monitors).compute(scheduler="processes", num_workers=2)

    report(total, one_pass=count(table))
