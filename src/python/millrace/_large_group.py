"""The values of a key that has too many for memory."""

import bisect
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

from millrace import _native


class LargeGroup(Sequence[Any]):
    """Acts as a list, but keeps its values in a scratch file.

    What only a list can do, such as `sort()`, first loads them all.
    """

    # The interpreter sets this, so that reading counts as progress.
    on_read: ClassVar[Callable[[], None]] = staticmethod(lambda: None)

    def __init__(self, folder: str) -> None:
        import tempfile

        with tempfile.TemporaryFile(dir=folder) as file:
            self._file = os.dup(file.fileno())
        # Where each block starts, and where the last ends, in bytes and in values.
        self._offsets = [0]
        self._starts = [0]
        self._last_read: tuple[int, list[Any]] = (-1, [])
        self._loaded: list[Any] | None = None

    def __del__(self) -> None:
        if "_file" in vars(self):
            os.close(self._file)

    def _add_block(self, cells: bytes, count: int) -> None:
        with open(self._file, "ab", closefd=False) as file:
            file.write(cells)
        self._offsets.append(self._offsets[-1] + len(cells))
        self._starts.append(self._starts[-1] + count)

    def _block(self, index: int) -> list[Any]:
        LargeGroup.on_read()
        start, end = self._offsets[index : index + 2]
        return _native.decode(os.pread(self._file, end - start, start))

    def _load(self) -> list[Any]:
        if self._loaded is None:
            self._loaded = list(self)
        return self._loaded

    def __len__(self) -> int:
        return self._starts[-1] if self._loaded is None else len(self._loaded)

    def __iter__(self) -> Iterator[Any]:
        if self._loaded is not None:
            return iter(self._loaded)
        blocks = map(self._block, range(len(self._starts) - 1))
        return itertools.chain.from_iterable(blocks)

    def __getitem__(self, index: Any) -> Any:
        if self._loaded is not None:
            return self._loaded[index]
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[i] for i in place]
        block = bisect.bisect(self._starts, place) - 1
        if self._last_read[0] != block:
            self._last_read = block, self._block(block)
        return self._last_read[1][place - self._starts[block]]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._load()[index] = value

    def __delitem__(self, index: Any) -> None:
        del self._load()[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(list, name):
            raise AttributeError(f"a group's values have no attribute {name!r}")
        return getattr(self._load(), name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | LargeGroup) or len(self) != len(other):
            return False
        return all(a is b or a == b for a, b in zip(self, other, strict=True))

    def __add__(self, other: list[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: list[Any]) -> list[Any]:
        return [*other, *self]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def __repr__(self) -> str:
        return repr(list(self))
