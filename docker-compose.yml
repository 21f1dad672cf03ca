# PGSPARKD_PASSWORD=... docker compose up
# Set TABLES to serve another folder than the example shop.
# With a Spark cluster of two workers, which docs/scaling.md describes:
# PGSPARKD_PASSWORD=... PGSPARKD_SPARK=sc://spark:15002 docker compose --profile spark up
x-tables: &tables
  type: bind
  source: ${TABLES:-./examples/shop}
  target: /tables
  read_only: true

# Spark finds the files at the same paths as pgsparkd. It asks for no password, so none of its ports is published.
x-spark: &spark
  image: apache/spark:4.1.2
  profiles: [spark]
  volumes: [*tables]

services:
  pgsparkd:
    build: .
    environment:
      PGSPARKD_PASSWORD: ${PGSPARKD_PASSWORD:?set it to a password for the role postgres}
      PGSPARKD_SPARK: ${PGSPARKD_SPARK:-}
    ports:
      - "127.0.0.1:5432:5432"
    volumes:
      - *tables
      - data:/data

  spark:
    <<: *spark
    depends_on: [spark-master]
    command: >-
      /opt/spark/bin/spark-submit --class org.apache.spark.sql.connect.service.SparkConnectServer
      --master spark://spark-master:7077 --driver-memory 2g --executor-memory 2g
      --conf spark.driver.host=spark --conf spark.sql.shuffle.partitions=8 spark-internal

  spark-master:
    <<: *spark
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    command: /opt/spark/bin/spark-class org.apache.spark.deploy.master.Master --host spark-master

  spark-worker:
    <<: *spark
    depends_on: [spark-master]
    deploy:
      replicas: 2
    command: /opt/spark/bin/spark-class org.apache.spark.deploy.worker.Worker --memory 2g --work-dir /tmp/work spark://spark-master:7077

volumes:
  data:
