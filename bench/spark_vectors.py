"""Times a query of a cached table on Spark's local mode, for vectors.go."""

import json
import sys
import time

from pyspark.sql import SparkSession


def main(file: str, query: str, threads: str, runs: str) -> None:
    spark = (
        SparkSession.builder.master(f"local[{threads}]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", threads)
        .getOrCreate()
    )
    spark.read.parquet(file).repartition(int(threads)).cache().createTempView("points")
    nanoseconds = []
    for _ in range(int(runs)):
        start = time.perf_counter_ns()
        rows = spark.sql(query).collect()
        nanoseconds.append(time.perf_counter_ns() - start)
    spark.stop()
    print(json.dumps({"nanoseconds": nanoseconds, "greatest": dict(rows)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
