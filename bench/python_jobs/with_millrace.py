"""The jobs, as a user of Millrace would write them."""

from collections.abc import Iterable
from operator import add
from typing import Any

import millrace as mr
from common import arguments, sessions, widest

Pairs = mr.Dataset[tuple[Any, Any]]


def total_by_path(events: mr.Dataset[Any]) -> Pairs:
    return events.map(lambda e: (e["path"], e["bytes"])).reduce_by_key(add)


def words(folder: str) -> Pairs:
    return mr.read(folder).flat_map(str.split).count_by_value()


def fields(folder: str) -> Pairs:
    return total_by_path(mr.read(folder, fields=["path", "bytes"]))


def dicts(folder: str) -> Pairs:
    return total_by_path(mr.read(folder))


def user_sessions(folder: str) -> Pairs:
    return (
        mr.read(folder, fields=["user", "ts"])
        .map(lambda e: (e["user"], e["ts"]))
        .group_by_key()
        .map(lambda pair: (sessions(pair[1]), 1))
        .reduce_by_key(add)
    )


def csv_fields(folder: str) -> Pairs:
    events = mr.read(folder, fields=["path", "bytes"], types={"bytes": int})
    return total_by_path(events)


def csv_dicts(folder: str) -> Pairs:
    return total_by_path(mr.read(folder, types={"bytes": int}))


def tuple_keys(folder: str) -> Pairs:
    return (
        mr.read(folder, fields=["path", "status", "bytes"])
        .map(lambda e: ((e["path"], e["status"]), e["bytes"]))
        .reduce_by_key(add)
        .map(lambda pair: (f"{pair[0][0]} {pair[0][1]}", pair[1]))
    )


def dict_values(folder: str) -> Pairs:
    return (
        mr.read(folder, fields=["path", "bytes"])
        .map(lambda e: (e["path"], {"n": 1, "most": e["bytes"]}))
        .reduce_by_key(widest)
        .map_values(lambda it: f"{it['n']} {it['most']}")
    )


def sort(folder: str) -> Pairs:
    events = mr.read(folder, fields=["user", "bytes"])
    return events.map(lambda e: (e["user"], e["bytes"])).sort_by(lambda it: it[1])


def join(folder: str, users: str) -> Pairs:
    plans = mr.read(users, fields=["user", "plan"]).map(
        lambda u: (u["user"], u["plan"])
    )
    return (
        mr.read(folder, fields=["user", "bytes"])
        .map(lambda e: (e["user"], e["bytes"]))
        .join(plans)
        .map(lambda pair: (pair[1][1], pair[1][0]))
        .reduce_by_key(add)
    )


def batches(folder: str) -> Pairs:
    def magnitudes(events: list[Any]) -> Iterable[tuple[int, int]]:
        import numpy

        sizes = numpy.array([e["bytes"] for e in events])
        return enumerate(numpy.bincount(numpy.frexp(sizes)[1], minlength=64).tolist())

    return mr.read(folder, fields=["bytes"]).map_batches(magnitudes).reduce_by_key(add)


parquet = fields

if __name__ == "__main__":
    job, cores, inputs = arguments()
    globals()[job](*inputs).write(".", workers=cores)
