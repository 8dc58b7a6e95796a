"""The main jobs on Dask's bags, with orjson."""

from operator import add
from typing import Any

import dask.bag
import orjson
from common import arguments, save, sessions


def words(lines: Any) -> Any:
    return lines.map(str.split).flatten().frequencies()


def dicts(lines: Any) -> Any:
    events = lines.map(orjson.loads)
    return events.foldby("path", lambda total, e: total + e["bytes"], 0, add, 0)


def user_sessions(lines: Any) -> Any:
    """foldby is faster than groupby, which shuffles through files."""
    events = lines.map(orjson.loads)
    times = events.foldby("user", lambda some, e: some + [e["ts"]], [], add, [])
    return times.map(lambda pair: sessions(pair[1])).frequencies()


fields = dicts

if __name__ == "__main__":
    job, cores, inputs = arguments()
    bag = globals()[job](dask.bag.read_text(f"{inputs[0]}/*"))
    save(bag.compute(scheduler="processes", num_workers=cores, chunksize=1))
