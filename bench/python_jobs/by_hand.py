"""The jobs on multiprocessing and orjson: a task for each file, then a merge."""

import csv
import gc
import heapq
import multiprocessing
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson
from common import arguments, save, sessions, widest

Totals = dict[Any, int]
Pairs = Iterable[tuple[Any, Any]]
JOB, CORES, INPUTS = arguments()


def each_file(task: Callable[[Path], Any]) -> Iterator[Any]:
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        yield from pool.imap(task, sorted(Path(INPUTS[0]).iterdir()))


def added(task: Callable[[Path], Totals]) -> Pairs:
    totals: Counter[Any] = Counter()
    for part in each_file(task):
        totals.update(part)
    return totals.items()


def events(path: Path) -> Iterator[Any]:
    return map(orjson.loads, path.open("rb"))


def count_words(path: Path) -> Totals:
    counts: Counter[str] = Counter()
    with path.open(encoding="utf-8") as file:
        while lines := file.readlines(1 << 16):
            counts.update("".join(lines).split())
    return counts


def add_json(path: Path) -> Totals:
    totals: Totals = defaultdict(int)
    for e in events(path):
        totals[e["path"]] += e["bytes"]
    return totals


def add_csv(path: Path) -> Totals:
    totals: Totals = defaultdict(int)
    rows = csv.reader(path.open(newline="", encoding="utf-8"))
    key, number = map(next(rows).index, ["path", "bytes"])
    for row in rows:
        totals[row[key]] += int(row[number])
    return totals


def add_by_two(path: Path) -> Totals:
    totals: Totals = defaultdict(int)
    for e in events(path):
        totals[e["path"], e["status"]] += e["bytes"]
    return totals


def add_parquet(path: Path) -> Totals:
    import pyarrow.parquet

    totals: Totals = defaultdict(int)
    for batch in pyarrow.parquet.ParquetFile(path).iter_batches(
        columns=["path", "bytes"]
    ):
        for e in batch.to_pylist():
            totals[e["path"]] += e["bytes"]
    return totals


def list_times(path: Path) -> dict[str, list[int]]:
    times = defaultdict(list)
    for e in events(path):
        times[e["user"]].append(e["ts"])
    return times


def user_sessions() -> Pairs:
    times: dict[str, list[int]] = defaultdict(list)
    for part in each_file(list_times):
        for user, some in part.items():
            times[user] += some
    return Counter(map(sessions, times.values())).items()


def fold(pairs: Pairs) -> dict[str, Any]:
    folded: dict[str, Any] = {}
    for key, value in pairs:
        folded[key] = widest(folded[key], value) if key in folded else value
    return folded


def fold_file(path: Path) -> dict[str, Any]:
    return fold((e["path"], {"n": 1, "most": e["bytes"]}) for e in events(path))


def dict_values() -> Pairs:
    folded = fold(pair for part in each_file(fold_file) for pair in part.items())
    return ((key, f"{it['n']} {it['most']}") for key, it in folded.items())


def sort_file(path: Path) -> Pairs:
    pairs = [(e["user"], e["bytes"]) for e in events(path)]
    return sorted(pairs, key=operator.itemgetter(1))


PLANS: dict[str, str] = {}


def add_by_plan(path: Path) -> Totals:
    totals: Totals = defaultdict(int)
    for e in events(path):
        if plan := PLANS.get(e["user"]):
            totals[plan] += e["bytes"]
    return totals


def join() -> Pairs:
    """The users fit in memory, and the forked workers share them."""
    for path in Path(INPUTS[1]).iterdir():
        PLANS.update((u["user"], u["plan"]) for u in csv.DictReader(path.open()))
    return added(add_by_plan)


def magnitudes(path: Path) -> Totals:
    import numpy

    sizes = numpy.array([e["bytes"] for e in events(path)])
    return dict(enumerate(numpy.bincount(numpy.frexp(sizes)[1], minlength=64).tolist()))


JOBS: dict[str, Callable[[], Pairs]] = {
    "words": lambda: added(count_words),
    "fields": lambda: added(add_json),
    "dicts": lambda: added(add_json),
    "user_sessions": user_sessions,
    "csv_fields": lambda: added(add_csv),
    "csv_dicts": lambda: added(add_csv),
    "tuple_keys": lambda: ((f"{a} {b}", it) for (a, b), it in added(add_by_two)),
    "dict_values": dict_values,
    "sort": lambda: heapq.merge(*each_file(sort_file), key=operator.itemgetter(1)),
    "join": join,
    "batches": lambda: added(magnitudes),
    "parquet": lambda: added(add_parquet),
}

if __name__ == "__main__":
    gc.disable()  # It would go through the growing tables again and again.
    save(JOBS[JOB]())
