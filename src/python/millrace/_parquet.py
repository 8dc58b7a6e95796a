"""Parquet files, through the user's pyarrow. Each row group is a task."""

import importlib.util
import os
from collections.abc import Iterator
from typing import Any

from millrace._errors import JobError
from millrace._sources import Files, Units, files_under
from millrace._unusual import convert_value, set_nested

_BATCH_ROWS = 4096


def _open(path: str) -> Any:
    return importlib.import_module("pyarrow.parquet").ParquetFile(path)


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _as_list(column: Any) -> list[Any]:
    """NumPy makes the objects of plain columns several times as fast."""
    types = importlib.import_module("pyarrow.types")
    is_number = types.is_integer(column.type) or types.is_floating(column.type)
    has_fast_way = types.is_string(column.type) or (is_number and not column.null_count)
    values: list[Any] = (
        column.to_numpy(zero_copy_only=False).tolist()
        if has_fast_way and importlib.util.find_spec("numpy")
        else column.to_pylist()
    )
    return values


class Parquet(Units):
    def __init__(self, files: Files) -> None:
        super().__init__(files.site)
        self._files = files
        self._groups: list[tuple[str, tuple[int, int], int]] = []
        paths = (path for named in files.paths for path in files_under(named))
        for path in dict.fromkeys(paths):
            stamp = _stamp(path)
            try:
                file = _open(path)
                for name, _ in files.fields:
                    self._column_of(name, file.schema_arrow.empty_table())
            except (OSError, ValueError) as error:
                raise JobError(f"{path}: {error}\n  for {self.site}") from None
            self._groups += [(path, stamp, i) for i in range(file.num_row_groups)]

    def count(self) -> int:
        return max(len(self._groups), 1)

    def records(self, index: int) -> Iterator[Any]:
        if not self._groups:
            return
        path, stamp, group = self._groups[index]
        names = [name for name, _ in self._files.fields]
        batches = _open(path).iter_batches(
            _BATCH_ROWS,
            [group],
            None if self._files.keeps_whole_rows else names,
            use_threads=False,
        )
        for batch in batches:
            if _stamp(path) != stamp:
                raise OSError(f"{path} has changed since the job started")
            rows = self._rows(batch)
            yield from ((path, row) for row in rows) if self._files.with_source else rows

    def _rows(self, batch: Any) -> list[dict[str, Any]]:
        columns = {}
        if self._files.keeps_whole_rows:
            columns = dict(zip(batch.schema.names, map(_as_list, batch), strict=True))
        nested = {}
        for name, kind in self._files.fields:
            values = _as_list(self._column_of(name, batch))
            if kind is not None:
                values = [convert_value(name, kind, value) for value in values]
            is_nested = self._files.keeps_whole_rows and name not in columns
            (nested if is_nested else columns)[name] = values
        names = list(columns)
        cells = zip(*columns.values(), strict=True)
        rows = [dict(zip(names, row)) for row in cells]  # noqa: B905
        for name, values in nested.items():
            for row, value in zip(rows, values, strict=True):
                if value is not None:
                    set_nested(row, name, value)
        return rows

    @staticmethod
    def _column_of(name: str, table: Any) -> Any:
        """`geo.city` reaches into a struct."""
        if name in table.schema.names:
            return table.column(name)
        outer, *inner = name.split(".")
        if inner and outer in table.schema.names:
            compute = importlib.import_module("pyarrow.compute")
            return compute.struct_field(table.column(outer), inner)
        columns = ", ".join(map(repr, table.schema.names))
        raise ValueError(f"it has no column {name!r}; its columns are {columns}")
