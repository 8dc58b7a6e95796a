"""Where records come from: files that the engine reads, and the two other kinds."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from millrace import _native, _options
from millrace._plan import Site

# What the engine's walks leave out: hidden files, and the markers of jobs.
_LEFT_OUT = re.compile(
    r"\.|_(started|committed)_"
    r"|_(SUCCESS|SKIPPED|temporary|delta_log|(spark_|common_)?metadata)$"
)

Converter = Callable[[Any], Any]


class Source:
    def __init__(self, site: Site) -> None:
        self.site = site

    def settled(self, options: Mapping[str, Any]) -> Source:
        """As it is when a job starts."""
        return self


class Units(Source):
    """Its tasks make their own records."""

    def count(self) -> int:
        """Of its tasks."""
        raise NotImplementedError

    def records(self, index: int) -> Iterable[Any]:
        raise NotImplementedError


class Items(Units):
    _MOST_TASKS = 64

    def __init__(self, items: list[Any], site: Site) -> None:
        super().__init__(site)
        self._items = items

    def count(self) -> int:
        return max(min(len(self._items), self._MOST_TASKS), 1)

    def records(self, index: int) -> Iterable[Any]:
        start, end = (len(self._items) * i // self.count() for i in (index, index + 1))
        # A function may change its record, and a task may run again.
        yield from _native.decode(_native.encode(self._items[start:end]))


class Files(Source):
    def __init__(
        self,
        paths: Sequence[str],
        fields: Sequence[str] | None,
        types: Mapping[str, Converter],
        with_source: bool,
        options: Mapping[str, Any],
        site: Site,
    ) -> None:
        super().__init__(site)
        self.paths = paths
        self.keeps_whole_rows = fields is None
        # Of whole rows, only those to convert.
        self.fields = tuple((name, types.get(name)) for name in fields or types)
        self.with_source = with_source
        self.options = options

    def settled(self, options: Mapping[str, Any]) -> Source:
        import copy

        files = copy.copy(self)
        files.options = {
            name: value
            for name, value in {**options, **self.options}.items()
            if name in _options.FOR_READING and value is not None
        }
        files.paths = [found for path in self.paths for found in _expand(path)]
        kind = files.options.get("records")
        if kind == "parquet" or (kind is None and _is_parquet(files.paths[0])):
            from millrace._parquet import Parquet

            return Parquet(files)
        return files

    def record_kind(self) -> str:
        """A PythonStep.Records."""
        kind = self.options.get("records")
        if kind in ("csv", "tsv", "jsonl") or self.fields:
            return "ROWS"
        if kind is not None:
            return "PLAIN"
        return "ROWS" if _options.FOR_TABLES & self.options.keys() else "AS_NAMED"


def _expand(path: str) -> list[str]:
    """A name that exists is no pattern."""
    import glob

    path = os.path.expanduser(path)
    if path == "-" or os.path.lexists(path):
        return [path]
    named = path.split(os.sep)
    found = [
        match
        for match in sorted(glob.glob(path, recursive=True))
        if not any(
            _LEFT_OUT.match(it) and it not in named for it in match.split(os.sep)
        )
    ]
    if not found:
        raise FileNotFoundError(errno.ENOENT, "No file has or matches the name", path)
    return found


def files_under(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    for name in sorted(os.listdir(path)):
        if not _LEFT_OUT.match(name):
            yield from files_under(os.path.join(path, name))


def _is_parquet(path: str) -> bool:
    return next(files_under(path), "").lower().endswith((".parquet", ".parq", ".pq"))
