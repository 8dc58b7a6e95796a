"""Counters, which tasks add to and the caller reads."""

import operator
from collections import defaultdict
from typing import Any

# By name: what the running task has added, and the totals of the last job.
added: defaultdict[str, int] = defaultdict(int)
totals: dict[str, int] | None = {}


class Counter:
    """A total over a job. Each record counts once, however often a task is run."""

    def __init__(self, name: str) -> None:
        if not (isinstance(name, str) and name.isprintable() and name[:1] not in "."):
            raise ValueError(
                f"a counter's name is printable text that starts with no dot: {name!r}"
            )
        self.name = name

    def add(self, amount: int = 1) -> None:
        """Adds an integer. Call it in a function of a job."""
        added[self.name] += operator.index(amount)

    @property
    def value(self) -> int:
        """The total of the last job. Read it after the job, not within it."""
        if totals is None:
            raise LookupError("the job had already finished, so nothing was counted")
        return totals.get(self.name, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Counter, (self.name,)

    def __repr__(self) -> str:
        return f"<counter {self.name!r}>"


def counter(name: str) -> Counter:
    """The counter of that name: `add` to it in a function, and then read `value`."""
    return Counter(name)
