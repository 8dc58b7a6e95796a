"""Runs tasks: in the interpreter that a worker starts, or with workers=0 the caller."""

import functools
import heapq
import io
import os
import struct
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from millrace import _counters, _errors, _native, _randomness, _shipping
from millrace._large_group import LargeGroup
from millrace._plan import Operation, Step
from millrace._sources import Files, Units

_GREETING = struct.Struct("4i")
_TO_WORKER = 10  # ChildProcess::kReportDescriptor.
_TSV = 1  # MR_ROWS_TSV.


class TextFormat(NamedTuple):
    """The first two are each an MrRowFormat."""

    of_dicts: int
    of_tuples: int
    is_for_row_writer: bool
    is_asked_for: bool


class _Top:
    """For `gather`: keeps the largest records, and gives them at the end."""

    def __init__(self, count: int, key: Callable[[Any], Any] | None) -> None:
        self._largest = functools.partial(heapq.nlargest, count, key=key)
        self._count = count
        self._kept: list[Any] = []

    def __call__(self, batch: list[Any] | None) -> list[Any]:
        self._kept += batch or []
        if batch is None or len(self._kept) > 2 * self._count:
            self._kept = self._largest(self._kept)
        return self._kept if batch is None else []


class Task:
    """What the extension module needs to run one; see task.cc."""

    def __init__(self, steps: list[Step], cells: list[str], server: "Server") -> None:
        self.spill_dir, number, turn, phase, index, skips, rows, choice, sink = cells
        step = steps[int(number)]
        self._server = server
        self._source = source = step.source
        self._may_skip = int(skips) > 0
        is_asked_for = choice == "asked"
        of_tuples = int(rows) if is_asked_for else _TSV
        self._format = TextFormat(int(rows), of_tuples, sink == "pairs", is_asked_for)
        self.is_reduce = phase == "reduce"
        _randomness.reseed(int(number), int(turn), self.is_reduce, int(index))
        chain = step.tail if self.is_reduce else step.head
        self.operations = tuple(map(self._prepare, chain))
        self.own_records: Iterable[Any] | None = None
        if isinstance(source, Units) and not self.is_reduce:
            self.own_records = source.records(int(index))
        self.fields = source.fields if isinstance(source, Files) else ()
        self.with_source = isinstance(source, Files) and source.with_source

    def _prepare(self, operation: Operation) -> Operation:
        if operation.kind == "top":
            return Operation("gather", _Top(*operation.argument), operation.site)
        if operation.kind == "write":
            return operation._replace(argument=self._format)
        if operation.kind == "map_batches" and self._may_skip:
            # Only a batch of one tells which record to skip.
            return operation._replace(kind="map_singly")
        return operation

    def report(
        self, error: BaseException, operation: int, subject: tuple[Any, ...]
    ) -> tuple[bytes, bytes, bool]:
        """A fault's message, what it was at, and whether to try again."""
        may_retry = self._server.may_retry(error)
        may_retry &= not isinstance(error, _errors.Refusal)
        site = self._source and self._source.site
        if operation >= 0:
            site = self.operations[operation].site
        context = f"in {site}" if site else "in a step's input"
        if subject:
            noun = "key" if self.is_reduce else "record"
            context += f", on the {noun} {_errors.brief(subject[0])}"
        place = context.encode(errors="backslashreplace")
        return _errors.describe(error, context), place, may_retry


class Server:
    """Runs the tasks of one worker."""

    def __init__(self, from_worker: int, to_worker: int) -> None:
        worker, *shared = _GREETING.unpack(os.read(from_worker, _GREETING.size))
        self._files = [io.FileIO(f"/proc/{worker}/fd/{fd}", "r+") for fd in shared]
        descriptors = (file.fileno() for file in self._files)
        self._link = _native.connect(from_worker, to_worker, *descriptors)
        LargeGroup.on_read = functools.partial(_native.pulse, self._link)

    def close(self) -> None:
        for file in self._files:
            file.close()

    def load_steps(self, path: str) -> list[Step]:
        return _shipping.load(path)

    def may_retry(self, error: BaseException) -> bool:
        """Hears of each exception, before the worker does."""
        _flush()
        return True

    def serve_task(self) -> bool:
        """False if the worker has gone."""
        cells = list(map(os.fsdecode, _native.await_task(self._link)))
        if not cells:
            return False
        try:
            task = Task(self.load_steps(cells[0]), cells[1:], self)
            _counters.added.clear()
            if _native.run(self._link, task):
                counters = _counted()
                _flush()
                _native.finish(self._link, counters)
        except Exception as error:
            context = "while a worker loaded the job's functions, or ended a task"
            _native.refuse(self._link, _errors.describe(error, context))
        return True


def _counted() -> list[tuple[bytes, int]]:
    for name, amount in _counters.added.items():
        if not -(2**63) <= amount < 2**63:
            raise OverflowError(f"the counter {name!r} does not fit in 64 bits")
    return [(name.encode(), amount) for name, amount in _counters.added.items()]


def _flush() -> None:
    for stream in sys.stdout, sys.stderr:
        if stream and not stream.closed:
            stream.flush()


def _refuse_to_stop(*_: object, **__: object) -> None:
    raise _errors.Refusal("breakpoint() needs `with millrace.options(workers=0):`")


def main() -> None:
    import faulthandler

    faulthandler.enable()
    sys.breakpointhook = _refuse_to_stop
    # The user's code, and what it starts, must not get at the worker's pipes.
    from_worker = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.set_inheritable(_TO_WORKER, False)
    for stream in sys.stdout, sys.stderr:
        # Whole lines, so that those of several workers do not mix.
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(
            encoding="utf-8",
            errors="backslashreplace",
            line_buffering=True,
            write_through=False,
        )
    server = Server(from_worker, _TO_WORKER)
    while server.serve_task():
        pass
