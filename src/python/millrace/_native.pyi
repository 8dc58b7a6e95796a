from collections.abc import Iterable
from typing import Any, NewType

Link = NewType("Link", object)

def connect(
    from_worker: int, to_worker: int, input: int, output: int, position: int, /
) -> Link:
    """The descriptors must stay open for as long as the link lives."""

def await_task(link: Link, /) -> list[bytes]:
    """Empty if the worker has gone."""

def run(link: Link, task: object, /) -> bool:
    """False if the worker has dropped the task."""

def finish(link: Link, counters: Iterable[tuple[bytes, int]], /) -> bool:
    """Ends a task that has run."""

def refuse(link: Link, message: bytes, /) -> bool:
    """Ends a task, and its job."""

def pulse(link: Link, /) -> None:
    """A sign of life."""

def decode(block: bytes, /) -> list[Any]:
    """The values that a block of cells holds."""

def encode(values: list[Any], /) -> bytes:
    """The reverse."""

def are_frozen(values: list[Any], /) -> bool:
    """Whether nothing in them can change."""

def shared_values(lists: dict[int, list[Any]], key: int, /) -> dict[int, Any] | None:
    """By index, those of lists[key] that others can change. None if it is in use."""

def memory_file() -> int:
    """As os.memfd_create, which conda's Python lacks."""

def make_row(names: tuple[str, ...], cells: tuple[Any, ...], /) -> dict[str, Any]:
    """dict(zip(names, cells)), for tuples of one length."""
