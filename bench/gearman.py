#!/usr/bin/env python3
"""Times `mrgearman serve` beside gearmand, and wc through `mrgearman work`.

It needs scripts/build.sh and Debian's gearman-job-server. Each run has a fresh
server on loopback. Figures are medians, then the range.
"""

import argparse
import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from datasets import MB, Datasets, files_in
from measure import BenchError, measure, spread

OURS, PEER = "mrgearman", "gearmand"


@contextlib.contextmanager
def running(argv: list[str]) -> Iterator[int]:
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def ask(port: int, command: str) -> str:
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"{command}\n".encode())
        return connection.recv(65536).decode()


def await_status(port: int, text: str) -> None:
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError):
            if text in ask(port, "status"):
                return
        time.sleep(0.01)
    raise BenchError(f"the status of port {port} never showed {text!r}")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def resident_bytes(pid: int) -> int:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Bench:
    build: Path
    runs: int

    @contextlib.contextmanager
    def server(self, side: str, *, sqlite: bool = False) -> Iterator[tuple[int, int]]:
        """Yields its port and its process id. Ours is always durable."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        # Not in /tmp, which may be memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(dir=self.build) as state:
            if side == OURS:
                argv = [str(self.build / "bin/mrgearman"), "serve", "--state", state]
            else:
                argv = ["/usr/sbin/gearmand", "-t", "1", "-P", f"{state}/pid"]
                if sqlite:
                    argv += ["-q", "libsqlite3", f"--libsqlite3-db={state}/db"]
            argv += ["-L", "127.0.0.1", "-p", str(port), "-l", "stderr"]
            with running(argv) as pid:
                await_status(port, ".")
                yield port, pid

    def load(self, port: int, kind: str, jobs: int, grabs: int = 1) -> float:
        """Returns the jobs done in a second."""
        argv = [str(self.build / "bench/gearman_load"), str(port), kind]
        rate = jobs / float(subprocess.check_output([*argv, str(jobs), str(grabs)]))
        await_status(port, f"echo\t{jobs if kind == 'background' else 0}\t")
        return rate

    def compare(self, titles: list[str], run: Callable[[str], list[float]]) -> None:
        """`run` gives one figure for each title. The sides take turns."""
        rounds = [(run(OURS), run(PEER)) for _ in range(self.runs)]
        for i, title in enumerate(titles):
            ours = [figures[i] for figures, _ in rounds]
            peer = [figures[i] for _, figures in rounds]
            digits = 1 if median(ours) < 100 else 0
            print(f"{title}: ours / gearmand = {median(ours) / median(peer):.2f}")
            print(f"  {OURS:10}{spread(ours, digits)}")
            print(f"  {PEER:10}{spread(peer, digits)}", flush=True)

    def foreground(self, grabs: int = 1) -> None:
        jobs = 100_000 if grabs == 1 else 1_000_000

        def run(side: str) -> list[float]:
            with self.server(side) as (port, pid):
                rate = self.load(port, "foreground", jobs, grabs)
                return [rate, cpu_seconds(pid) / jobs * 1e6]

        titles = ["round trips a second", "server CPU microseconds a job"]
        self.compare([f"{title}, {grabs} a worker at once" for title in titles], run)

    def pipelined(self) -> None:
        """Workers that grab ahead, so that TCP's cost a job does not dominate."""
        self.foreground(grabs=16)

    def background(self) -> None:
        def run(side: str) -> list[float]:
            jobs = 300_000 if side == OURS else 2_000  # A second or two of each.
            with self.server(side, sqlite=True) as (port, _):
                return [self.load(port, "background", jobs)]

        self.compare(["durable submissions a second"], run)

    def memory(self) -> None:
        jobs = 100_000

        def run(side: str) -> list[float]:
            with self.server(side) as (port, pid):
                before = resident_bytes(pid)
                self.load(port, "background", jobs)
                return [(resident_bytes(pid) - before) / jobs]

        self.compare(["bytes of memory a queued job"], run)

    def wc(self) -> None:
        """Whole `mrgearman submit` commands, with two workers waiting."""
        program = self.build / "bin/mrgearman"
        with tempfile.TemporaryDirectory() as name, self.server(OURS) as (port, _):
            folder, server = Path(name), f"--server=127.0.0.1:{port}"
            data = Datasets(folder, self.build / "bench/generate")
            with running([str(program), "work", server, "-j2", "wc"]):
                await_status(port, "wc.reduce\t0\t0\t2")
                for size in (1_200, 600_000, 60 * MB):
                    [text] = files_in(data.generated("words", size, 1))
                    mrrun = f"{self.build}/bin/mrrun --overwrite -r1 wc {text}"
                    submit = f"{program} submit {server} wc {text}"
                    print(f"wc on {size:,} bytes, milliseconds")
                    self.time("mrrun", mrrun, folder)
                    for title, flag in (
                        ("in place", ""),
                        ("reduce job", "--reducer wc.reduce"),
                    ):
                        self.time(title, f"{submit} {flag} >result", folder)
                        measure("cmp result mr-out-0", folder)

    def time(self, title: str, command: str, folder: Path) -> None:
        walls = [measure(command, folder).wall * 1000 for _ in range(self.runs)]
        print(f"  {title:12}{spread(walls, 1)}", flush=True)


def main() -> None:
    rows = ["foreground", "pipelined", "background", "memory", "wc"]
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=rows, help=" ".join(rows))
    parser.add_argument("--runs", type=int, default=5, help="of each side (5)")
    parser.add_argument("--build", type=Path, default=build, help="the build folder")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(rows):
        parser.error(f"no such row: {' '.join(unknown)}")
    bench = Bench(args.build.resolve(), args.runs)
    try:
        for row in args.rows:
            getattr(bench, row)()
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"gearman.py: {error}")


if __name__ == "__main__":
    main()
