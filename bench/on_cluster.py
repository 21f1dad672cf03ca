"""Runs queries on a Spark Connect server, with each Parquet file as a view.

Takes the server's URL and the files. Reads one query a line, as JSON, and prints its nanoseconds.
"""

import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession


def main() -> None:
    url, *files = sys.argv[1:]
    spark = SparkSession.builder.remote(url).getOrCreate()
    for file in files:
        spark.read.parquet(file).createTempView(Path(file).stem)
    for line in sys.stdin:
        start = time.perf_counter_ns()
        spark.sql(json.loads(line)).toArrow()
        print(time.perf_counter_ns() - start, flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
