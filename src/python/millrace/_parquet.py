"""Parquet files, through the user's pyarrow. Each row group is a task."""

import functools
import importlib.util
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from millrace import _native
from millrace._errors import JobError
from millrace._sources import Files, Units, files_under
from millrace._unusual import convert_value, set_nested

_BATCH_ROWS = 4096


def _open(path: str) -> Any:
    return importlib.import_module("pyarrow.parquet").ParquetFile(path)


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


@functools.cache
def _has_numpy() -> bool:
    return importlib.util.find_spec("numpy") is not None


def _as_list(column: Any) -> list[Any]:
    """Through NumPy a plain column is over ten times as fast, once that is loaded."""
    types = importlib.import_module("pyarrow.types")
    kind = column.type
    is_number = types.is_integer(kind) or types.is_floating(kind)
    is_text = types.is_string(kind) or types.is_large_string(kind)
    is_plain = is_text or (is_number and not column.null_count)
    if is_plain and len(column) == _BATCH_ROWS and _has_numpy():
        return list(column.to_numpy(zero_copy_only=False).tolist())
    return list(column.to_pylist())


def _path_of(name: str, schema: Any) -> list[str]:
    """The column, and then the members of structs that `geo.city` reaches into."""
    path = [name] if name in schema.names else name.split(".")
    fields = schema
    for part in path:
        names = [field.name for field in fields]
        if part not in names:
            columns = ", ".join(map(repr, schema.names))
            raise ValueError(f"it has no column {name!r}; its columns are {columns}")
        kind = fields[names.index(part)].type
        fields = [kind.field(i) for i in range(kind.num_fields)]
    return path


def _column_of(name: str, batch: Any) -> Any:
    outer, *inner = _path_of(name, batch.schema)
    if not inner:
        return batch.column(outer)
    compute = importlib.import_module("pyarrow.compute")
    return compute.struct_field(batch.column(outer), inner)


def _folder_columns(path: str, file: Any) -> dict[str, str | None]:
    """Writers keep the columns that they partition by in names such as city=Lyon/."""
    folders = (it.partition("=") for it in os.path.dirname(path).split(os.sep))
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, equals, value in folders
        if equals and unquote(name) not in file.schema_arrow.names
    }


class Parquet(Units):
    def __init__(self, files: Files) -> None:
        super().__init__(files.site)
        self._files = files
        self._groups: list[tuple[str, tuple[int, int], int]] = []
        if files.options.keys() & {"include", "exclude"}:
            raise ValueError(
                "choose Parquet files with a pattern, not include or exclude"
            )
        paths: dict[str, str] = {}
        for path in itertools.chain.from_iterable(map(files_under, files.paths)):
            paths.setdefault(os.path.realpath(path), path)
        for path in paths.values():
            stamp = _stamp(path)
            try:
                file = _open(path)
                for name in (
                    dict(files.fields).keys() - _folder_columns(path, file).keys()
                ):
                    _path_of(name, file.schema_arrow)
            except (OSError, ValueError) as error:
                raise JobError(f"{path}: {error}\n  for {self.site}") from None
            self._groups += [(path, stamp, i) for i in range(file.num_row_groups)]

    def count(self) -> int:
        return max(len(self._groups), 1)

    def records(self, index: int) -> Iterator[Any]:
        batches = self._batches(*self._groups[index]) if self._groups else ()
        return itertools.chain.from_iterable(batches)

    def _batches(
        self, path: str, stamp: tuple[int, int], group: int
    ) -> Iterator[Iterable[Any]]:
        files = self._files
        file = _open(path)
        constants = _folder_columns(path, file)
        names = [name for name, _ in files.fields if name not in constants]
        columns = None if files.keeps_whole_rows else names
        for batch in file.iter_batches(
            _BATCH_ROWS, [group], columns, use_threads=False
        ):
            if _stamp(path) != stamp:
                raise OSError(f"{path} has changed since the job started")
            rows = self._rows(batch, constants)
            yield zip(itertools.repeat(path), rows) if files.with_source else rows

    def _rows(
        self, batch: Any, constants: dict[str, str | None]
    ) -> Iterable[dict[str, Any]]:
        repeated = {name: [it] * batch.num_rows for name, it in constants.items()}
        columns = {}
        if self._files.keeps_whole_rows:
            lists = map(_as_list, batch.columns)
            columns = dict(zip(batch.schema.names, lists, strict=True)) | repeated
        nested: dict[str, list[Any]] = {}
        for name, kind in self._files.fields:
            values = (
                repeated[name]
                if name in repeated
                else _as_list(_column_of(name, batch))
            )
            if kind is not None:
                values = [convert_value(name, kind, value) for value in values]
            is_nested = self._files.keeps_whole_rows and name not in columns
            (nested if is_nested else columns)[name] = values
        cells = zip(*columns.values(), strict=True)
        rows: Iterable[dict[str, Any]]
        rows = map(functools.partial(_native.make_row, tuple(columns)), cells)
        for name, values in nested.items():
            rows = list(rows)
            for row, value in zip(rows, values, strict=True):
                set_nested(row, name, value)
        return rows
