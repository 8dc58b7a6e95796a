"""The main jobs on PySpark's RDDs, with orjson."""

import os
import sys
from operator import add
from typing import Any

import common
import orjson
import pyspark


def words(lines: Any) -> Any:
    return lines.flatMap(str.split).countByValue().items()


def dicts(lines: Any) -> Any:
    pairs = lines.map(orjson.loads).map(lambda e: (e["path"], e["bytes"]))
    return pairs.reduceByKey(add).collect()


def user_sessions(lines: Any) -> Any:
    times = lines.map(orjson.loads).map(lambda e: (e["user"], e["ts"])).groupByKey()
    return times.map(lambda pair: common.sessions(pair[1])).countByValue().items()


fields = dicts

if __name__ == "__main__":
    job, cores, inputs = common.arguments()
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.hadoop.fs.local.block.size": str(128 << 20),
        "spark.python.worker.memory": "4g",
    }
    configuration = pyspark.SparkConf().setAll(list(settings.items()))
    with pyspark.SparkContext(f"local[{cores}]", conf=configuration) as spark:
        spark.addPyFile(common.__file__)
        common.save(globals()[job](spark.textFile(inputs[0])))
