"""From a graph of operations to the engine's steps.

A step is at most one shuffle, with a chain of operations on each side. Operations
join the chain before them, so records are stored only where they must be.
"""

from __future__ import annotations

import collections
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from millrace._sources import Source


class Site(NamedTuple):
    """Where the user called one of our functions."""

    function: str
    file: str
    line: int

    @staticmethod
    def is_ours(file: str) -> bool:
        return os.path.dirname(file) == os.path.dirname(__file__)

    @classmethod
    def here(cls) -> Site:
        frame = sys._getframe(1)
        while frame.f_back and cls.is_ours(frame.f_back.f_code.co_filename):
            frame = frame.f_back
        user = frame.f_back or frame
        return cls(frame.f_code.co_name, user.f_code.co_filename, user.f_lineno)

    def __str__(self) -> str:
        return f"{self.function}() at {self.file}:{self.line}"


class Operation(NamedTuple):
    """`kind` names a class of the extension module."""

    kind: str
    argument: Any
    site: Site


class Node:
    """A dataset, as it comes from others."""

    def __init__(self, *inputs: Node) -> None:
        self.inputs = inputs

    def walk(self) -> Iterator[Node]:
        """This node and all that it comes from, each once."""
        waiting, seen = [self], {self}
        for node in waiting:
            yield node
            waiting += [it for it in dict.fromkeys(node.inputs) if it not in seen]
            seen.update(node.inputs)


class Read(Node):
    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source


class Transform(Node):
    def __init__(self, before: Node, operation: Operation) -> None:
        super().__init__(before)
        self.operation = operation


class Shuffle(Node):
    """Each side is an input, and the operation that makes pairs of its records."""

    def __init__(
        self, kind: str, reducer: Operation, *sides: tuple[Node, Operation]
    ) -> None:
        super().__init__(*(node for node, _ in sides))
        self.kind = kind  # A PythonStep.Shuffle.
        self.reducer = reducer
        self.sides = sides


class LastRound(Node):
    """Within a loop: its input, and then what its body gave."""


class Repeat(NamedTuple):
    counter: str | None
    max_rounds: int | None
    first_step: int = 0


class Loop(Node):
    def __init__(self, before: Node, start: LastRound, body: Node, rule: Repeat):
        super().__init__(before, body)
        self.start = start
        self.rule = rule


class Step:
    """With no `head`, it passes the pairs that it reads straight on."""

    def __init__(self, *reads: int, source: Source | None = None) -> None:
        self.source = source
        self.reads = reads
        self.head: list[Operation] = []
        self.shuffle = "NO_SHUFFLE"
        self.tail: list[Operation] = []  # The first is the reducer.
        self.repeat: Repeat | None = None

    def add(self, operation: Operation) -> None:
        (self.tail or self.head).append(operation)


def plan(last: Node, ending: Operation) -> list[Step]:
    """The steps that give the records of `last` to `ending`."""
    planner = _Planner(last, ending.site)
    planner.close(planner.open(last), ending)
    return planner.steps


class _Planner:
    def __init__(self, last: Node, site: Site) -> None:
        self.steps: list[Step] = []
        self._hand_over = Operation("hand_over", None, site)
        self._uses = collections.Counter(
            node for user in last.walk() for node in user.inputs
        )
        # The steps that have written a node's records, or the pairs of one side.
        self._written: dict[Node | tuple[Node, Operation], int] = {}

    def close(self, step: Step, ending: Operation | None = None) -> int:
        if ending:
            step.add(ending)
        self.steps.append(step)
        return len(self.steps) - 1

    def open(self, node: Node) -> Step:
        """A step that has the node's records, and can take more operations."""
        later = []  # Not by recursion, as a chain may be long.
        while isinstance(node, Transform) and self._uses[node] <= 1:
            later.append(node.operation)
            node = node.inputs[0]
        if node not in self._written:
            step = self._build(node)
            # A function runs once for each record, however many use its results.
            if self._uses[node] > 1 and (step.head or step.tail):
                self._written[node] = self.close(step, self._hand_over)
        if node in self._written:
            step = Step(self._written[node])
        for operation in reversed(later):
            step.add(operation)
        return step

    def _build(self, node: Node) -> Step:
        if isinstance(node, Read):
            return Step(source=node.source)
        if isinstance(node, Transform):
            step = self.open(node.inputs[0])
            step.add(node.operation)
            return step
        if isinstance(node, Shuffle):
            return self._shuffle(node)
        if isinstance(node, Loop):
            self._written[node] = self._loop(node)
            return Step(self._written[node])
        raise ValueError("the dataset that repeat() gives its step is only for that")

    def _shuffle(self, node: Shuffle) -> Step:
        if len(node.sides) > 1:
            step = Step(*map(self._write_pairs, node.sides))
        else:
            step = self.open(node.inputs[0])
            # A sort samples its input first, which must not call functions twice.
            is_taken = bool(step.tail) or node.kind == "SORT"
            step.add(node.sides[0][1])
            if is_taken:
                step = Step(self.close(step))
        step.shuffle = node.kind
        step.tail.append(node.reducer)
        return step

    def _write_pairs(self, side: tuple[Node, Operation]) -> int:
        if side not in self._written:
            self._written[side] = self.close(self.open(side[0]), side[1])
        return self._written[side]

    def _loop(self, loop: Loop) -> int:
        before, body = loop.inputs
        start = self.close(self.open(before), self._hand_over)
        # What does not change from round to round is made once, before the first.
        changing = [node for node in body.walk() if loop.start in node.walk()]
        for node in changing:
            for side in node.sides if isinstance(node, Shuffle) else ():
                if side[0] not in changing:
                    self._write_pairs(side)
        # The engine gives the last round's records to the loop's first step alone.
        first = len(self.steps)
        is_shared = self._uses[loop.start] > 1
        self._written[loop.start] = self.close(Step(start)) if is_shared else start
        last = self.close(self.open(body), self._hand_over)
        self.steps[last].repeat = loop.rule._replace(first_step=first)
        return last
