#!/usr/bin/env python3
"""Times Millrace beside its peers, and checks that their outputs agree.

Run scripts/build.sh first. Figures are medians, then the range. The exit status
is 1 if a command fails or outputs differ; a missed goal is only reported.
"""

import argparse
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median

from comparison import Comparison, Runner
from datasets import MB, Datasets, UnavailableError
from measure import BenchError, Measurement, spread
from rows import GROUPS, Row
from workloads import Workloads


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    listing = [
        f"{group}: {' '.join(row.name for row in rows)}"
        for group, rows in GROUPS.items()
    ]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    build = Path(__file__).resolve().parent.parent / "build"
    add = parser.add_argument
    add("names", nargs="*", default=["headline"], help="rows, groups or all (headline)")
    add("--runs", type=int, default=5, help="timed runs of each side (5)")
    add("--warm-ups", type=int, default=1, help="untimed runs before them (1)")
    add("--scale", type=float, default=1, help="multiplies the input sizes (1)")
    add("--cores", type=int, default=2, help="the cores that each side may use (2)")
    add("--data", type=absolute, help="where input is kept (BUILD/bench-data)")
    add("--books", type=absolute, help="a folder of real texts for the books row")
    add("--build", type=absolute, default=build, help="the build folder (build)")
    add("--against", type=absolute, help="another build, to time in the peer's place")
    add("--commands", action="store_true", help="make the input, print the commands")
    args = parser.parse_args()

    named = {row.name: [row] for rows in GROUPS.values() for row in rows}
    named |= {"all": [rows[0] for rows in named.values()], **GROUPS}
    if unknown := [name for name in args.names if name not in named]:
        parser.error(f"no such row or group: {' '.join(unknown)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if not (args.build / "bench/generate").exists():
        parser.error(f"{args.build} is not built: run scripts/build.sh")
    args.rows = [row for name in args.names for row in named[name]]
    return args


def side_line(name: str, runs: list[Measurement]) -> str:
    largest = max(runs, key=lambda run: run.peak)
    each = ", ".join(f"{name} {peak / MB:.0f}" for name, peak in largest.process_peaks)
    return (
        f"  {name:13} {spread([run.wall for run in runs], 3)} s,"
        f" CPU {median(run.cpu for run in runs):.3f} s,"
        f" peak {largest.peak / MB:.0f} MB" + (f" ({each})" if each else "")
    )


def verdict(
    row: Row, comparison: Comparison, ours: list[Measurement], peer: list[Measurement]
) -> str:
    def goal(text: str, met: bool) -> str:
        return f" [goal {text}: {'met' if met else 'MISSED'}]"

    pairs = list(zip(ours, peer, strict=True))
    time_costs = [a.wall / b.wall / comparison.size_ratio for a, b in pairs]
    cpu_costs = [a.cpu / b.cpu / comparison.size_ratio for a, b in pairs]
    if row.cpu_cost:
        text = f"{spread(cpu_costs, 3)} x the CPU time per byte of"
        goals = goal(f"at most {row.cpu_cost}", median(cpu_costs) <= row.cpu_cost)
    elif row.time_cost:
        text = f"{spread(time_costs, 3)} x the time of"
        goals = goal(f"at most {row.time_cost}", median(time_costs) <= row.time_cost)
    else:
        speedups = [1 / cost for cost in time_costs]
        text = f"{spread(speedups)} x as fast as"
        least = row.speedup
        goals = goal(f"at least {least}", median(speedups) >= least) if least else ""
    if row.peak:
        peak = max(run.peak for run in ours)
        goals += goal(f"under {row.peak // MB} MB", peak < row.peak)
    return f"{text} {comparison.peer.name}{goals}"


def against(row: Row, workloads: Workloads, build: Path) -> Row:
    """The row with another build of Millrace as its peer."""
    ours = row.make(workloads)
    theirs = row.make(replace(workloads, build=build)).ours
    path = f"PATH={shlex.quote(str(build / 'bin'))}:$PATH; "
    peer = replace(theirs, name="other build", command=path + theirs.command)
    return Row(
        row.name, lambda _: replace(ours, peer=peer, size_ratio=1), time_cost=1.03
    )


def run_row(
    row: Row, workloads: Workloads, runner: Runner, args: argparse.Namespace
) -> list[str]:
    if args.against:
        row = against(row, workloads, args.against)
    comparison = row.make(workloads)
    if args.commands:
        return ["", f"  {comparison.ours.command}", f"  {comparison.peer.command}"]
    ours, peer = runner.alternate(comparison, args.runs, args.warm_ups)
    return [
        verdict(row, comparison, ours, peer),
        side_line(comparison.ours.name, ours),
        side_line(comparison.peer.name, peer),
    ]


def main() -> int:
    args = parse_arguments()
    cores = sorted(os.sched_getaffinity(0))[: args.cores]
    os.sched_setaffinity(0, cores)
    os.environ["PATH"] = f"{args.build / 'bin'}:{os.environ['PATH']}"
    root = args.data or args.build / "bench-data"
    data = Datasets(root, args.build / "bench/generate", args.scale)
    workloads = Workloads(args.build, data, len(cores), args.books)
    runner = Runner(args.build / "bench/digest", root / f"output-{os.getpid()}")

    print(f"{len(cores)} cores, scale {args.scale:g}, {args.runs} runs of each side")
    failed = False
    for row in args.rows:
        try:
            result = "\n".join(run_row(row, workloads, runner, args))
        except UnavailableError as reason:
            result = f"skipped: {reason}"
        except BenchError as error:
            result = f"FAILED: {error}"
            failed = True
        print(f"{row.name}: {result}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
