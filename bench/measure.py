"""Runs one shell command and measures its time and its processes' memory."""

import contextlib
import os
import re
import select
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

POLL_SECONDS = 0.1


class BenchError(Exception):
    """A command failed, or its output is wrong."""


@dataclass(frozen=True)
class Measurement:
    wall: float
    cpu: float  # User and system, of the command and all its descendants.
    peak: int  # The largest process's peak resident bytes, from the kernel.
    process_peaks: list[tuple[str, int]]  # Sampled, so short lives are missed.


def spread(values: Sequence[float], digits: int = 2) -> str:
    """The median, then the range: "4.10 (3.95-4.31)"."""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def measure(command: str, folder: Path, *, watched: bool = False) -> Measurement:
    """Runs `command` in `folder`, from start to exit.

    A watched command runs on a terminal, and its status page is followed as a
    browser would. The watcher's own CPU time is not counted.
    """
    if watched:
        return _measure_watched(command, folder)
    with tempfile.TemporaryFile() as log:
        status, measurement = _run(["sh", "-c", command], folder, log.fileno())
        if status != 0:
            log.seek(0)
            said = log.read().decode(errors="replace")
            raise BenchError(f"exit status {status} from: {command}\n{said}")
    return measurement


def _run(argv: list[str], folder: Path, stdio: int) -> tuple[int, Measurement]:
    if not shutil.which("time"):
        raise BenchError("GNU time is missing: install the package time")
    peaks: dict[int, tuple[str, int]] = {}
    with tempfile.NamedTemporaryFile("r") as kilobytes:
        # A direct child's peak would include this process's own, from before exec.
        argv = ["time", "--quiet", "--format=%M", "--output", kilobytes.name, *argv]
        start = time.perf_counter()
        child = subprocess.Popen(
            argv, cwd=folder, stdin=stdio, stdout=stdio, stderr=stdio
        )
        exited = os.pidfd_open(child.pid)
        while not select.select([exited], [], [], POLL_SECONDS)[0]:
            _sample_peaks(child.pid, peaks)
        wall = time.perf_counter() - start
        os.close(exited)
        _, status, usage = os.wait4(child.pid, 0)
        peak = int(kilobytes.read()) * 1024
    child.returncode = os.waitstatus_to_exitcode(status)
    cpu = usage.ru_utime + usage.ru_stime
    sampled = [entry for entry in peaks.values() if entry[0] not in ("sh", "time")]
    return child.returncode, Measurement(wall, cpu, peak, sampled)


def _sample_peaks(pid: int, peaks: dict[int, tuple[str, int]]) -> None:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        status = Path(f"/proc/{pid}/status").read_text()
        if found := re.search(r"Name:\t(\S+).*VmHWM:\s*(\d+)", status, re.DOTALL):
            peaks[pid] = (found[1], int(found[2]) * 1024)
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in (thread / "children").read_text().split():
                _sample_peaks(int(child), peaks)


def _measure_watched(command: str, folder: Path) -> Measurement:
    screen, terminal = os.openpty()
    replies: list[bytes] = []
    watcher = threading.Thread(target=_watch, args=(screen, replies), daemon=True)
    watcher.start()
    argv = ["setsid", "--ctty", "env", "TERM=xterm", "sh", "-c", command]
    status, measurement = _run(argv, folder, terminal)
    os.close(terminal)
    watcher.join()
    os.close(screen)
    if status != 0 or not replies:
        raise BenchError(f"exit status {status}, {len(replies)} pages from: {command}")
    return measurement


def _watch(screen: int, replies: list[bytes]) -> None:
    """Finds the page's address on the screen, and polls it until it goes away."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError):
        shown = b""
        while not (url := re.search(rb"(http://\S+)\s", shown)):
            shown += os.read(screen, 4096)
        while True:
            replies.append(opener.open(f"{url[1].decode()}status.json?wait=1").read())
            if select.select([screen], [], [], 0)[0]:
                os.read(screen, 65536)
