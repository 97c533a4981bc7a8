"""Score a Spark DataFrame by region: a monitor for each partition, added up. Needs PySpark and Java 17.

It runs in local mode. On a cluster, use your own session, and install streamprf on the executors.
Only counts reach the driver, and a task that Spark retries still gives one monitor.
"""

import os
import sys
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import SparkSession
from regions import make_table, report

from streamprf import Monitor, dumps, loads

LOCAL = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def count(batches: Iterable[pa.RecordBatch]) -> Monitor:
    monitor = Monitor(windows=["all"], group_by=["region"])
    for rows in batches:
        monitor.update_many(rows["is_fraud"], score=rows["score"], group={"region": rows["region"]})
    return monitor


def count_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One row, which holds the partition's monitor as text."""
    yield pa.record_batch({"monitor": [dumps(count(batches))]})


if __name__ == "__main__":
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    table = pa.Table.from_pandas(make_table())

    with SparkSession.builder.config(map=LOCAL).getOrCreate() as spark:
        frame = spark.createDataFrame(table).repartition(4)  # or spark.read.parquet(...)
        saved = frame.mapInArrow(count_partition, "monitor string").collect()
    total = sum(loads(row.monitor) for row in saved)

    report(total, one_pass=count(table.to_batches()))
