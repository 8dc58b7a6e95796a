"""Datasets: what the user chains operations on."""

from __future__ import annotations

import heapq
import itertools
import operator
import os
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

from millrace import _options, _plan, _sources
from millrace._counters import Counter
from millrace._plan import Operation, Site
from millrace._unusual import records_of

if TYPE_CHECKING:
    from millrace._job import Job

T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")
Path = str | os.PathLike[str]

# Whether a join keeps: matches, lefts without one, rights without one.
_JOINS = {
    "inner": (True, False, False),
    "left": (True, True, False),
    "right": (True, False, True),
    "full": (True, True, True),
    "outer": (True, True, True),
    "anti": (False, True, False),
}


def read(
    *paths: Path | Iterable[Path],
    fields: Sequence[str] | None = None,
    types: Mapping[str, Callable[[Any], Any]] | None = None,
    records: str | None = None,
    encoding: str | None = None,
    with_source: bool = False,
    **options: Any,
) -> Dataset[Any]:
    """The records of files, folders and patterns, which may be compressed.

    A line is a str without its end. A record of CSV, JSON lines or Parquet, as the
    file's name says, is a dict.

    Args:
        fields: The only keys that the dicts need, which is much faster. "geo.city"
            reaches into JSON.
        types: Converts fields, as in {"bytes": int}. An empty number is None.
        records: What the files hold, whatever their names: "lines", "csv", "tsv",
            "jsonl", "parquet", "file", "paragraphs", "lines:N", "fixed:BYTES" or
            "delimited:TEXT".
        encoding: Such as "windows-1252". The default is UTF-8.
        with_source: Gives (file, record) pairs.
        options: mrrun's other options for reading, such as header=False,
            separator=";" or include="*.log".
    """
    named = [
        os.fsdecode(path)
        for given in paths
        for path in ([given] if isinstance(given, str | os.PathLike) else given)
    ]
    if not named:
        raise TypeError("read() needs at least one path")
    if fields is not None:
        if isinstance(fields, str) or not all(isinstance(it, str) for it in fields):
            raise TypeError(f"fields is a list of names, not {fields!r}")
        if not fields:
            raise ValueError("fields is empty")
    for name, kind in (types or {}).items():
        _function(kind)
        if fields is not None and name not in fields:
            raise ValueError(f"types has {name!r}, which is not among the fields")
    given = _options.checked(options, _options.FOR_READING, "read")
    # A byte-order mark is dropped in any case.
    given |= {
        "records": records,
        "encoding": encoding and encoding.removesuffix("-sig"),
    }
    given = {name: value for name, value in given.items() if value is not None}
    source = _sources.Files(named, fields, types or {}, with_source, given, Site.here())
    return Dataset(_plan.Read(source))


def from_items(items: Iterable[T]) -> Dataset[T]:
    """A small collection, or a DataFrame's rows. Each worker gets all of it."""
    return Dataset(_plan.Read(_sources.Items(list(records_of(items)), Site.here())))


def _function(given: T) -> T:
    is_function = callable(given)
    if not is_function:
        raise TypeError(f"expected a function, not {given!r}")
    return given


def _count(given: int) -> int:
    if operator.index(given) < 0:
        raise ValueError(f"expected a count, not {given}")
    return operator.index(given)


def _only_adds(function: object) -> bool:
    """Whether it is operator.add, or written as `lambda a, b: a + b`."""
    if not isinstance(function, types.FunctionType):
        return function is operator.add
    code, model = function.__code__, (lambda a, b: a + b).__code__
    return code.co_code == model.co_code and code.co_argcount == 2


class Dataset(Generic[T]):
    """Records that a job would make. Nothing runs until you ask for a result.

    Keys are None, numbers, str, bytes and tuples of them. Other records and values
    may be anything that pickles.
    """

    __module__ = "millrace"

    def __init__(self, node: _plan.Node) -> None:
        self._node = node

    def map(self, function: Callable[[T], U]) -> Dataset[U]:
        """`function(record)` for each record."""
        return self._then("map", _function(function))

    def flat_map(self, function: Callable[[T], Iterable[U]]) -> Dataset[U]:
        """All that `function(record)` returns or yields."""
        return self._then("flat_map", _function(function))

    def filter(self, function: Callable[[T], object]) -> Dataset[T]:
        """The records for which `function(record)` is true."""
        return self._then("filter", _function(function))

    def map_batches(self, function: Callable[[list[T]], Iterable[U]]) -> Dataset[U]:
        """All that `function` gives for lists of 1 to 4,096 neighbouring records."""
        return self._then("map_batches", _function(function))

    def map_values(
        self: Dataset[tuple[K, V]], function: Callable[[V], U]
    ) -> Dataset[tuple[K, U]]:
        """(key, `function(value)`) for each pair."""
        return self._then("map_values", _function(function))

    def reduce_by_key(
        self: Dataset[tuple[K, V]], function: Callable[[V, V], V]
    ) -> Dataset[tuple[K, V]]:
        """A pair for each key, with `functools.reduce(function, its values)`.

        The values come in input order. operator.add, min and max are the fastest.
        """
        if _only_adds(function):
            return self._shuffled("SUM", "by_key", None, "sum")
        kind = "MIN" if function is min else "MAX" if function is max else "GROUP"
        return self._shuffled(kind, "by_key", None, "fold", _function(function))

    def group_by_key(self: Dataset[tuple[K, V]]) -> Dataset[tuple[K, list[V]]]:
        """(key, its values in input order) for each key.

        The values are a list. If they take over 2 MB, they are an object that acts
        as one, and reads them from disk.
        """
        return self._shuffled("GROUP", "by_key", None, "group")

    def count_by_value(self) -> Dataset[tuple[T, int]]:
        """(record, how often it occurs) for each different record."""
        return self._shuffled("SUM", "as_key", 1, "sum")

    def distinct(self) -> Dataset[T]:
        """The first of each set of equal records, which must be fit for keys."""
        return self._shuffled("MIN", "as_key", 0, "distinct")

    def sort_by(
        self, key: Callable[[T], Any] | None = None, reverse: bool = False
    ) -> Dataset[T]:
        """The records as `sorted` would order them."""
        order = "descending" if reverse else "ascending"
        return self._shuffled("SORT", order, key and _function(key), "sorted")

    def join(
        self: Dataset[tuple[K, V]], other: Dataset[tuple[K, U]], how: str = "inner"
    ) -> Dataset[tuple[K, tuple[V, U]]]:
        """(key, (left, right)) for each two pairs with equal keys.

        `how` is "inner", "left", "right", "full", or "anti" for only the lefts that
        have no match. A missing side is None.
        """
        if not isinstance(other, Dataset):
            raise TypeError("join() takes a Dataset; from_items() makes one")
        if how not in _JOINS:
            raise ValueError(f"how is one of {', '.join(_JOINS)}, not {how!r}")
        site = Site.here()
        return Dataset(
            _plan.Shuffle(
                "GROUP",
                Operation("join", _JOINS[how], site),
                (other._node, Operation("right", None, site)),
                (self._node, Operation("left", None, site)),
            )
        )

    def repeat(
        self,
        step: Callable[[Dataset[T]], Dataset[T]],
        while_counter: Counter | str | None = None,
        max_rounds: int | None = None,
    ) -> Dataset[T]:
        """Applies `step`, which chains operations, to its own result again and again.

        With a counter, it ends after a round that adds nothing to it, and fails after
        `max_rounds` (1,000). Without one, it runs exactly `max_rounds` rounds.
        """
        if while_counter is None and max_rounds is None:
            raise TypeError("repeat() needs while_counter or max_rounds")
        if max_rounds is not None and _count(max_rounds) == 0:
            return self
        start = _plan.LastRound()
        result = step(Dataset(start))
        if not isinstance(result, Dataset) or start not in result._node.walk():
            raise TypeError("the step must return a Dataset made from the one it gets")
        for node in result._node.walk():
            if isinstance(node, _plan.Loop) and start in node.walk():
                raise ValueError("one repeat() cannot be within another")
        if isinstance(while_counter, Counter):
            while_counter = while_counter.name
        rule = _plan.Repeat(while_counter, max_rounds)
        return Dataset(_plan.Loop(self._node, start, result._node, rule))

    def __iter__(self) -> Iterator[T]:
        """Runs the job, and then holds only a few of its records at a time."""
        return itertools.chain.from_iterable(self._job("collect").blocks())

    def collect(self) -> list[T]:
        """Runs the job, and returns its records."""
        return list(self)

    def take(self, n: int) -> list[T]:
        """The first `n` records. Without a shuffle, it reads only as far as it must."""
        if _count(n) == 0:
            return []
        job = self._then("limit", _count(n))._job("collect")
        share = 1 if job.can_read_a_share() else None
        while True:
            taken: list[T] = []
            for block in job.blocks(share):
                taken += block
                if len(taken) >= n:
                    return taken[:n]
            if share is None or not job.left_input_unread:
                return taken
            share *= 8

    def count(self) -> int:
        """Runs the job, and returns how many records it has."""
        return sum(self._then("count", None))

    def top(self, n: int, key: Callable[[T], Any] | None = None) -> list[T]:
        """Runs the job, and returns `sorted(records, key=key, reverse=True)[:n]`."""
        best = self._then("top", (_count(n), key and _function(key)))
        return heapq.nlargest(n, best, key=key)

    def to_pandas(self) -> Any:
        """Runs the job, and returns a pandas.DataFrame of its records."""
        __import__("pandas")
        return sys.modules["pandas"].DataFrame(self.collect())

    def write(self, path: Path, **options: Any) -> None:
        """Runs the job, and saves its result, whole or not at all.

        A name such as out.csv, out.jsonl.gz or out.txt makes one file, and any other
        a folder. A str is a line, and a tuple is a line of cells. A dict, a dataclass
        or a namedtuple is a row. `options`, such as overwrite=True, are those of
        `millrace.options` that are not for reading.
        """
        given = _options.current() | _options.checked(
            options, _options.ALL - _options.FOR_READING, "write"
        )
        _make_job(self._steps("write"), given).write(os.fsdecode(path))

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a function cannot use a Dataset: collect() it first, or join()"
        )

    def __repr__(self) -> str:
        return "<millrace.Dataset: take(5) shows its first records>"

    def _then(self, kind: str, argument: object) -> Dataset[Any]:
        operation = Operation(kind, argument, Site.here())
        return Dataset(_plan.Transform(self._node, operation))

    def _shuffled(
        self,
        kind: str,
        keying: str,
        argument: object,
        reducer: str,
        fold: object = None,
    ) -> Dataset[Any]:
        site = Site.here()
        side = self._node, Operation(keying, argument, site)
        return Dataset(_plan.Shuffle(kind, Operation(reducer, fold, site), side))

    def _steps(self, ending: str) -> list[_plan.Step]:
        return _plan.plan(self._node, Operation(ending, None, Site.here()))

    def _job(self, ending: str) -> Job:
        return _make_job(self._steps(ending), _options.current())


def _make_job(steps: list[_plan.Step], options: Mapping[str, Any]) -> Job:
    # Not at the top, as each worker's interpreter would load it too.
    from millrace._job import Job

    return Job(steps, options)
