"""Times two commands in alternating runs, and checks their output every time."""

import enum
import shutil
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

from datasets import files_in
from measure import BenchError, Measurement, measure


class Agree(enum.Enum):
    """In what sense the two outputs must be the same."""

    LINES = enum.auto()  # The same lines, in any order.
    FIELDS = enum.auto()  # Likewise, but blanks and the order of fields are free.
    ORDER = enum.auto()  # The same lines in the same order.
    SORTED_INPUT = enum.auto()  # Each is its own side's input, in byte order.
    RANKS = enum.auto()  # The same graph, with ranks that differ only by rounding.
    TABLE = enum.auto()  # The same rows, by the comparison's `digest_command`.


@dataclass(frozen=True)
class Side:
    name: str
    command: str  # Runs in an empty folder, and leaves mr-out-* there, synced.
    watched: bool = False  # See measure().
    input: Path | None = None  # For Agree.SORTED_INPUT.


@dataclass(frozen=True)
class Comparison:
    ours: Side
    peer: Side
    agree: Agree = Agree.LINES
    size_ratio: float = 1  # Our input's size over the peer's.
    digest_command: list[str] | None = None  # Runs in the output folder.


@dataclass(frozen=True)
class Digest:
    lines: int
    unordered: int
    ordered: int
    is_sorted: int


@dataclass(frozen=True)
class Runner:
    digest_program: Path
    folder: Path  # Emptied before every run.

    def alternate(
        self, comparison: Comparison, runs: int, warm_ups: int
    ) -> tuple[list[Measurement], list[Measurement]]:
        """Our measurements and the peer's. The sides take turns to go first."""
        sides = [comparison.ours, comparison.peer]
        results: tuple[list[Measurement], list[Measurement]] = ([], [])
        for run in range(-warm_ups, runs):
            digests = []
            for index in (1, 0) if run % 2 else (0, 1):
                measurement, digest = self._run(sides[index], comparison)
                digests.append(digest)
                if run >= 0:
                    results[index].append(measurement)
            if not _agree(comparison.agree, *digests):
                raise BenchError(f"the outputs differ: {digests[0]}, {digests[1]}")
        return results

    def _run(self, side: Side, comparison: Comparison) -> tuple[Measurement, Digest]:
        agree = comparison.agree
        # Reading the input also brings it into the page cache.
        expected = self._digest(files_in(side.input), agree) if side.input else None
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        try:
            # Nobody pays for the writes and deletions of the run before.
            subprocess.run(["sync", "--file-system", self.folder], check=True)
            measurement = measure(side.command, self.folder, watched=side.watched)
            if command := comparison.digest_command:
                printed = subprocess.check_output(command, cwd=self.folder)
                digest = Digest(*map(int, printed.split()))
            else:
                digest = self._digest(sorted(self.folder.glob("mr-out-*")), agree)
        finally:
            shutil.rmtree(self.folder)
        if digest.lines == 0:
            raise BenchError(f"{side.name} wrote nothing")
        if expected and not _agree(Agree.LINES, digest, expected):
            raise BenchError(f"{side.name} did not write its input's lines")
        return measurement, digest

    def _digest(self, paths: list[Path], agree: Agree) -> Digest:
        if agree is Agree.RANKS:
            return _digest_ranks(paths)
        flags = ["--fields"] if agree is Agree.FIELDS else []
        printed = subprocess.check_output([self.digest_program, *flags, *paths])
        return Digest(*map(int, printed.split()))


def _digest_ranks(paths: list[Path]) -> Digest:
    """`ordered` is a sum of the ranks in millionths, each with a sign by its name."""
    lines, graph, ranks = 0, 0, 0.0
    for path in paths:
        for line in path.read_bytes().splitlines():
            node, rank, targets = line.split(b"\t")
            name = zlib.crc32(node)
            lines += 1
            graph += name * (1 + sum(map(zlib.crc32, targets.split())))
            ranks += float(rank) * (1 if name % 2 else -1)
    return Digest(lines, graph, round(ranks * 1e6), is_sorted=0)


def _agree(agree: Agree, a: Digest, b: Digest) -> bool:
    if agree is Agree.SORTED_INPUT:
        return bool(a.is_sorted and b.is_sorted)
    if agree is Agree.TABLE and not (a.is_sorted and b.is_sorted):
        return False
    if agree in (Agree.RANKS, Agree.TABLE) and abs(a.ordered - b.ordered) > 1:
        return False
    if agree is Agree.ORDER:
        return a == b
    return (a.lines, a.unordered) == (b.lines, b.unordered)
