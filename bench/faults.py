#!/usr/bin/env python3
"""Measures what a killed or frozen worker costs a job.

Run scripts/build.sh first. Figures are medians, then the range. The exit status
is 1 if a job fails or its output changes; a missed goal is only reported.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from datasets import Datasets
from measure import BenchError, spread

Process = subprocess.Popen[bytes]


@dataclass
class Job:
    """The processes of one run of traced_wc.cc, in a folder of their own."""

    build: Path
    folder: Path
    processes: list[Process] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)

    @property
    def plugin(self) -> Path:
        return self.build / "bench/traced_wc.so"

    def start(self, program: str, *args: str | Path, **env: str) -> Process:
        argv = [self.build / "bin" / program, *args]
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                argv, cwd=self.folder, env=os.environ | env, stderr=log
            )
        self.processes.append(process)
        return process

    def task_starts(self, least: int) -> list[tuple[int, float]]:
        """Each task's process and start time, once there are `least` of them."""
        path = self.folder / "starts"
        while len(lines := path.read_text().splitlines()) < least:
            if self.processes[0].poll() is not None:
                raise BenchError(f"the job ended too soon:\n{self.log()}")
            time.sleep(0.001)
        return [(int(pid), float(start)) for pid, start in map(str.split, lines)]

    def finish(self) -> tuple[float, bytes]:
        """The time to the end of the first process, and the output's digest."""
        if self.processes[0].wait() != 0:
            raise BenchError(f"the job failed:\n{self.log()}")
        wall = time.monotonic() - self.began
        digest = [self.build / "bench/digest", *sorted(self.folder.glob("mr-out-*"))]
        return wall, subprocess.check_output(digest)

    def log(self) -> str:
        return (self.folder / "log").read_text()


@dataclass(frozen=True)
class Bench:
    build: Path
    data: Datasets
    runs: int

    @contextlib.contextmanager
    def job(self) -> Iterator[Job]:
        with tempfile.TemporaryDirectory(dir=self.data.root) as folder:
            Path(folder, "starts").touch()
            job = Job(self.build, Path(folder))
            try:
                yield job
            finally:
                for process in job.processes:
                    process.kill()
                    process.wait()

    def small_input(self) -> Path:
        return replace(self.data, scale=1).generated("words", 3_300_000)

    def alternate(self, run: Callable[[Job, bool], None]) -> list[tuple[float, float]]:
        """Times `run(job, with_fault)` in pairs: without the fault, and with."""
        pairs = []
        for index in range(self.runs):
            results = {}
            for with_fault in (True, False) if index % 2 else (False, True):
                with self.job() as job:
                    run(job, with_fault)
                    results[with_fault] = job.finish()
            if results[False][1] != results[True][1]:
                raise BenchError("the fault changed the output")
            pairs.append((results[False][0], results[True][0]))
        return pairs


def goal(text: str, met: bool) -> str:
    return f"[goal {text}: {'met' if met else 'MISSED'}]"


def rerun(bench: Bench) -> Iterator[str]:
    """How soon the only task of a job runs again."""
    one_file = min(bench.small_input().iterdir())
    delays: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(bench.runs):
        for workers, its_delays in delays.items():
            with bench.job() as job:
                options = ["-j", str(workers), "-D", "pause_ms=9000"]
                job.start("mrrun", *options, "--split-size=1G", job.plugin, one_file)
                [(pid, _start)] = job.task_starts(1)
                time.sleep(0.1)  # For the other worker to ask for a task.
                killed = time.monotonic()
                os.kill(pid, signal.SIGKILL)
                its_delays.append((job.task_starts(2)[1][1] - killed) * 1000)
    for workers, where in ((2, "an idle worker"), (1, "the replacement")):
        met = goal("at most 100", median(delays[workers]) <= 100)
        yield f"running again on {where} after {spread(delays[workers], 1)} ms {met}"


def kill(bench: Bench) -> Iterator[str]:
    """What killing one of two workers half way adds to a word count."""
    words = bench.data.generated("words")
    with bench.job() as job:
        job.start("mrrun", "-j", "2", job.plugin, words)
        half_way = job.finish()[0] / 2
    lost: list[float] = []

    def run(job: Job, with_fault: bool) -> None:
        job.start("mrrun", "-j", "2", job.plugin, words)
        if with_fault:
            time.sleep(half_way)
            pid, start = max(dict(job.task_starts(1)).items())
            os.kill(pid, signal.SIGKILL)
            lost.append(time.monotonic() - start)

    pairs = bench.alternate(run)
    beyond = [
        100 * (faulty - clean - attempt) / clean
        for (clean, faulty), attempt in zip(pairs, lost, strict=True)
    ]
    met = goal("at most 5", median(beyond) <= 5)
    yield f"adds the lost attempt and {spread(beyond, 1)} % {met}"
    yield f"job {spread([clean for clean, _ in pairs])} s, lost {spread(lost)} s"


def freeze(bench: Bench) -> Iterator[str]:
    """What a worker that freezes in its first task adds to a short job."""
    words = bench.small_input()

    def run(job: Job, with_fault: bool) -> None:
        job.start("mrcoordinator", "--split-size=400K", words)
        env = {"TRACED_WC_RAISES": str(int(signal.SIGSTOP))} if with_fault else {}
        job.start("mrworker", job.plugin, **env)
        job.task_starts(1)
        job.start("mrworker", job.plugin)

    delays = [faulty - clean for clean, faulty in bench.alternate(run)]
    yield f"delays the job by {spread(delays)} s {goal('under 2', median(delays) < 2)}"


def main() -> int:
    rows = {row.__name__: row for row in (rerun, kill, freeze)}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=list(rows), help=f"any of: {' '.join(rows)} (all)")
    add("--runs", type=int, default=20, help="runs of each side (20)")
    add("--scale", type=float, default=1, help="multiplies the large input's size (1)")
    add("--data", type=Path, help="where input is kept (BUILD/bench-data)")
    add("--build", type=Path, default=Path(__file__).parent.parent / "build")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in rows]:
        parser.error(f"no such row: {' '.join(unknown)}")

    build = args.build.resolve()
    root = (args.data or build / "bench-data").resolve()
    bench = Bench(
        build, Datasets(root, build / "bench/generate", args.scale), args.runs
    )
    try:
        for name in args.names:
            for line in rows[name](bench):
                print(f"{name}: {line}", flush=True)
    except BenchError as error:
        print(f"FAILED: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
