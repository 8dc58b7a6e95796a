"""The values of a key that has too many for memory."""

import bisect
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

from millrace import _native


class _Blocks:
    """Lists of values in a scratch file. What the user changes in a value is kept.

    So a list is saved again when it goes out of use, and any of its values that the
    user still refers to stays in memory, to stand in for its saved copy.
    """

    def __init__(self, folder: str) -> None:
        import tempfile

        with tempfile.TemporaryFile(dir=folder) as file:
            self._file = os.dup(file.fileno())
        self._places: list[tuple[int, int]] = []  # Each block's size and offset.
        self._open: dict[int, list[Any]] = {}
        self._shared: dict[int, dict[int, Any]] = {}
        self._most_shared = 4

    def __del__(self) -> None:
        if "_file" in vars(self):
            os.close(self._file)

    def add(self, cells: bytes) -> None:
        self._places.append(self._write(cells))

    def copy_of(self, index: int) -> list[Any]:
        LargeGroup.on_read()
        return _native.decode(os.pread(self._file, *self._places[index]))

    def get(self, index: int) -> list[Any]:
        if index not in self._open:
            for other in list(self._open):
                self._close(other)
            # The user may have let go of some by now.
            if len(self._shared) > self._most_shared:
                for other in list(self._shared):
                    self._open[other] = self._read(other)
                    self._close(other)
                self._most_shared = 4 + 2 * len(self._shared)
            values = self._read(index)
            if _native.are_frozen(values):
                return values
            self._open[index] = values
        return self._open[index]

    def _write(self, cells: bytes) -> tuple[int, int]:
        offset = os.fstat(self._file).st_size
        with open(self._file, "ab", closefd=False) as file:
            file.write(cells)
        return len(cells), offset

    def _read(self, index: int) -> list[Any]:
        values = self.copy_of(index)
        for place, value in self._shared.pop(index, {}).items():
            values[place] = value
        return values

    def _close(self, index: int) -> None:
        shared = _native.shared_values(self._open, index)
        if shared is None:
            return
        if shared:
            self._shared[index] = shared
        cells = _native.encode(self._open.pop(index))
        if cells != os.pread(self._file, *self._places[index]):
            self._places[index] = self._write(cells)


class LargeGroup(Sequence[Any]):
    """Acts as a list, but keeps its values in a scratch file.

    What only a list can do, such as `sort()`, first loads them all.
    """

    # The interpreter sets this, so that reading counts as progress.
    on_read: ClassVar[Callable[[], None]] = staticmethod(lambda: None)

    def __init__(self, folder: str) -> None:
        self._blocks = _Blocks(folder)
        self._starts = [0]  # Of each block among the values, and then their count.
        self._last_read: tuple[int, list[Any]] = (-1, [])
        self._loaded: list[Any] | None = None

    def _add_block(self, cells: bytes, count: int) -> None:
        self._blocks.add(cells)
        self._starts.append(self._starts[-1] + count)

    def _all_of(self, block: Callable[[int], list[Any]]) -> Iterator[Any]:
        return itertools.chain.from_iterable(map(block, range(len(self._starts) - 1)))

    def _copies(self) -> Iterator[Any]:
        return self._all_of(self._blocks.copy_of)

    def _load(self) -> list[Any]:
        if self._loaded is None:
            self._loaded = list(self)
        return self._loaded

    def __len__(self) -> int:
        return self._starts[-1] if self._loaded is None else len(self._loaded)

    def __iter__(self) -> Iterator[Any]:
        done = 0
        for value in self._all_of(self._blocks.get) if self._loaded is None else ():
            yield value
            done += 1
            if self._loaded is not None:  # The loop has changed the list.
                break
        yield from itertools.islice(self._loaded or (), done, None)

    def __getitem__(self, index: Any) -> Any:
        if self._loaded is not None:
            return self._loaded[index]
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[i] for i in place]
        block = bisect.bisect(self._starts, place) - 1
        if self._last_read[0] != block:
            self._last_read = block, self._blocks.get(block)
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
