"""Times queries on Spark's local mode, with each Parquet file cached as a table.

Reads a request as JSON, and prints the results.
"""

import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession


def main() -> None:
    request = json.load(sys.stdin)
    threads = request["threads"]
    spark = (
        SparkSession.builder.master(f"local[{threads}]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.memory", "6g")
        .config("spark.sql.shuffle.partitions", threads)
        .getOrCreate()
    )
    for file in request["files"]:
        spark.read.parquet(file).repartition(threads).cache().createTempView(Path(file).stem)
    results = []
    for query in request["queries"]:
        nanoseconds = []
        for _ in range(request["runs"]):
            start = time.perf_counter_ns()
            rows = spark.sql(query).collect()
            nanoseconds.append(time.perf_counter_ns() - start)
        results.append({"nanoseconds": nanoseconds, "rows": rows})
    spark.stop()
    print(json.dumps(results, default=str))


if __name__ == "__main__":
    main()
