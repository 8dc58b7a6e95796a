"""Spark jobs whose map and reduce are Millrace plugins. run.sh starts this."""

import random
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from pyspark import SparkConf, SparkContext


def run_on_spark(spark, plugin, path):
    mrpipe = shutil.which("mrpipe")  # PySpark gives a filter no PATH.
    return (
        spark.textFile(path, 4)
        .pipe(shlex.join([mrpipe, "map", plugin]), checkCode=True)
        .keyBy(lambda line: line.split("\t", 1)[0])
        .partitionBy(3)
        .values()
        .pipe(shlex.join([mrpipe, "reduce", plugin]), checkCode=True)
        .collect()
    )


def check(spark, plugin, path):
    subprocess.run(["mrsequential", "-o", f"{path}.out", plugin, path], check=True)
    expected = Path(f"{path}.out/mr-out-0").read_text().splitlines()
    if not expected or sorted(run_on_spark(spark, plugin, path)) != sorted(expected):
        sys.exit(f"{path}: Spark's lines differ from mrsequential's")
    print(f"{path}: the same {len(expected)} lines as mrsequential")


def write_awkward_pairs(path):
    """Distinct keys and their values, in hexadecimal, for echo_pairs."""
    pieces = [b"\t", b"\n", b"\r", b"\\", b"n", b"\0", b"\xff", "\ufeff".encode()]
    rng = random.Random(1)

    def some_hex():
        return b"".join(rng.choices(pieces, k=rng.randrange(7))).hex()

    pairs = {some_hex(): some_hex() for _ in range(20_000)}
    Path(path).write_text("".join(f"{key} {value}\n" for key, value in pairs.items()))


def main():
    conf = SparkConf().set("spark.ui.enabled", "false")
    with SparkContext("local[2]", "mrpipe", conf=conf) as spark:
        check(spark, "wc", "words")
        write_awkward_pairs("pairs")
        check(spark, sys.argv[1], "pairs")


if __name__ == "__main__":
    main()
