"""The benchmark's rows, in groups, each with the goal that it has to meet."""

from collections.abc import Callable
from dataclasses import dataclass

import python_rows
import tables
from comparison import Comparison
from datasets import GB, MB
from workloads import Workloads


@dataclass(frozen=True)
class Row:
    name: str
    make: Callable[[Workloads], Comparison]
    speedup: float | None = None  # At least: the peer's time over ours.
    time_cost: float | None = None  # At most: our time over the peer's, per byte.
    cpu_cost: float | None = None  # Likewise for CPU time.
    peak: int | None = None  # At most: the bytes of our largest process.


def beside_both(
    name: str, job: Callable[[Workloads], tables.TableJob], speedup: float | None = None
) -> list[Row]:
    return [
        Row(name, lambda w: job(w).beside_duckdb(w), speedup),
        Row(f"{name}-polars", lambda w: job(w).beside_polars(w), speedup),
    ]


def in_python(job: str, peer: str = "by_hand", speedup: float | None = None) -> Row:
    name = f"python-{job.replace('_', '-')}" + peer.replace("with_", "-").replace(
        "by_hand", ""
    )
    return Row(name, lambda w: python_rows.compare(w, job, peer), speedup)


# The goals beside multiprocessing, and beside Dask and PySpark.
PYTHON_GOALS = {
    "words": (4, 10),
    "fields": (2, 6),
    "dicts": (1, 4),
    "user_sessions": (3, 8),
}
SMALL_MEMORY = ("--memory", "128M")
SMALL_PEAK = 192 * MB


def in_small_memory(name: str, job: Callable[[Workloads], tables.TableJob]) -> Row:
    return Row(name, lambda w: job(w).beside_duckdb(w), peak=SMALL_PEAK)


GROUPS = {
    "headline": [
        Row("wc", lambda w: w.wc(w.words()), speedup=4),
        Row("sum", lambda w: w.sum("amounts"), speedup=4),
        Row("sort", lambda w: w.sort("records"), speedup=2.2),
        Row("books", Workloads.books, speedup=2),
        Row("join", Workloads.join, speedup=2),
        Row("uniq", Workloads.uniq, speedup=2),
        Row("wc-gzip", lambda w: w.wc_compressed("gz"), speedup=2.5),
        Row("wc-russian", lambda w: w.wc(w.data.generated("russian")), speedup=2.5),
        Row(
            "wc-lab-form",
            lambda w: w.wc(w.words(files=1000), w.build / "examples/lab_wc.so"),
            speedup=1,
        ),
        Row("grep", Workloads.grep_rare_word, speedup=1.5),
        Row("wc-cores", lambda w: w.on_one_core("wc", w.words()), speedup=1.8),
        Row(
            "sum-cores",
            lambda w: w.on_one_core("sum", w.data.generated("amounts")),
            speedup=1.8,
        ),
    ],
    "commands": [
        Row("commands-uniq", lambda w: w.commands("uniq -c"), speedup=3),
        Row("commands-count", lambda w: w.commands("count"), speedup=10),
    ],
    "steps": [
        Row("pagerank", lambda w: w.pagerank(numbered=True), speedup=2),
        Row("pagerank-names", lambda w: w.pagerank(numbered=False), speedup=2),
    ],
    "tables": [
        *beside_both("json-by-path", tables.json_by_path, speedup=2),
        *beside_both("csv-by-path", tables.csv_by_path, speedup=2),
        *beside_both("csv-by-user", tables.csv_by_user, speedup=2),
        *beside_both("csv-sort", tables.csv_sort, speedup=2),
        *beside_both("csv-join", tables.csv_join, speedup=2),
    ],
    "other-tables": [
        *beside_both("csv-wide", tables.wide_csv),
        Row("json-nested", lambda w: tables.nested_json(w).beside_duckdb(w)),
        *beside_both("csv-one-file", tables.one_csv_by_path),
        *beside_both("csv-small", tables.small_csv_by_path),
        *beside_both("csv-distinct", tables.csv_distinct),
    ],
    "python": [in_python(job, speedup=goals[0]) for job, goals in PYTHON_GOALS.items()],
    "python-frameworks": [
        in_python(job, peer, goals[1])
        for job, goals in PYTHON_GOALS.items()
        for peer in ("with_dask", "with_spark")
    ],
    "other-python": [
        *map(in_python, ["csv_fields", "csv_dicts", "tuple_keys", "dict_values"]),
        *map(in_python, ["sort", "join", "batches", "parquet"]),
    ],
    "memory": [
        Row("sort-10gb", Workloads.sort_beyond_memory, cpu_cost=1.3, peak=SMALL_PEAK),
        Row(
            "one-key",  # 100 million values, which all reach Reduce.
            lambda w: w.sum(
                "one-key", GB, *SMALL_MEMORY, w.build / "bench/uncombined_sum.so"
            ),
            peak=SMALL_PEAK,
        ),
        Row(
            "distinct-keys",  # 100 million of them.
            lambda w: w.sum("distinct-keys", 1500 * MB, *SMALL_MEMORY, "sum"),
            peak=SMALL_PEAK,
        ),
        in_small_memory("group-many", tables.many_groups),
        in_small_memory("group-distinct", tables.one_huge_group),
        in_small_memory(
            "join-hot-left", lambda w: tables.join_on_one_key(w, many_left=True)
        ),
        in_small_memory(
            "join-hot-right", lambda w: tables.join_on_one_key(w, many_left=False)
        ),
    ],
    "overhead": [
        Row("linux-tree", Workloads.wc_tree, time_cost=1.5),
        Row("sort-tls", Workloads.sort_over_tls, time_cost=1.5),
        Row("status-page", Workloads.wc_watched, cpu_cost=1.02),
    ],
    "untuned": [
        Row("sum-long-keys", lambda w: w.sum("amounts-long-keys")),
        Row("sum-skewed", lambda w: w.sum("amounts-skewed")),
        Row("sort-long-keys", lambda w: w.sort("records-long-keys")),
        Row("sort-skewed", lambda w: w.sort("records-skewed")),
        Row("sort-sorted", lambda w: w.sort("records-sorted")),
        Row("grep-source", Workloads.grep_source),
        Row("wc-tiny-files", Workloads.wc_tiny_files),
        Row("wc-zstd", lambda w: w.wc_compressed("zst")),
        Row("wc-bzip2", lambda w: w.wc_compressed("bz2")),
        Row("wc-xz", lambda w: w.wc_compressed("xz")),
        Row(
            "wc-own-combiner",
            lambda w: w.wc(w.words(), w.build / "examples/own_combiner_wc.so"),
        ),
        Row(
            "wc-lab-vector",
            lambda w: w.wc(w.words(files=1000), w.build / "bench/vector_wc.so"),
        ),
        Row("wc-coordinator", Workloads.wc_with_coordinator),
        Row("mrpipe", Workloads.mrpipe),
    ],
}
