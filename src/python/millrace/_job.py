"""Runs a plan as one job of the engine."""

import collections
import contextlib
import os
import pickle
import re
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from millrace import _counters, _errors, _native, _options
from millrace._command_line import arguments_of
from millrace._engine import Engine
from millrace._plan import Step
from millrace._sources import Files, Units

_BLOCK_SIZE = struct.Struct("Q")
_ONE_FILE = re.compile(
    r".*\.(csv|tsv|tab|psv|jsonl?|ndjson|txt|log|gz|zst|bz2|xz|lz4)", re.IGNORECASE
)
_THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"

# How many resumable jobs of each shape this process has finished.
_finished: collections.Counter[str] = collections.Counter()


class Job:
    def __init__(self, steps: list[Step], options: Mapping[str, Any]) -> None:
        self._steps = steps
        self._options = {name: it for name, it in options.items() if it is not None}
        for step in steps:
            step.source = step.source and step.source.settled(options)
        self.left_input_unread = False

    def write(self, path: str) -> None:
        if path == "-":
            path = "./-"
        if re.search(r"\.(parquet|xlsx?|feather|arrow|zip)$", path, re.IGNORECASE):
            raise ValueError(f"{path}: write() makes text, CSV, TSV or JSON lines")
        is_file = _ONE_FILE.fullmatch(path) and not os.path.isdir(path)
        output = ["--output-file" if is_file else "-o", os.path.expanduser(path)]
        collections.deque(self._run(output, self._options, is_resumable=True), 0)

    def can_read_a_share(self) -> bool:
        """A pipe can be read only once."""
        first = self._steps[0]
        paths = first.source.paths if isinstance(first.source, Files) else []
        are_stored = all(os.path.isfile(it) or os.path.isdir(it) for it in paths)
        return (
            len(self._steps) == 1 and not first.tail and are_stored and "-" not in paths
        )

    def blocks(self, share: int | None = None) -> Iterator[list[Any]]:
        """The result. With a `share`, that of the start of the input."""
        options = self._options.copy()
        for name in _options.FOR_WRITING:
            options.pop(name, None)
        if options.pop("resume", False) and share is None:
            return _decoded(self._run_resumable(options))
        if share == 1:
            options.setdefault("split_size", "8M")
        return _decoded(self._run(["-o", "-"], options, False, share))

    def _run_resumable(self, options: dict[str, Any]) -> Iterator[bytes]:
        """Works in a folder that the same script will come to again."""
        import hashlib
        import shutil

        shape = [os.getcwd(), sys.argv]
        for step in self._steps:
            shape += [getattr(step.source, "paths", [])]
            shape += [[it.site.function for it in step.head + step.tail]]
        name = hashlib.sha256(ascii(shape).encode()).hexdigest()[:16]
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        parent = os.path.join(options.pop("scratch", cache), "millrace")
        folder = os.path.join(parent, f"{name}-{_finished[name]}")
        os.makedirs(folder, 0o700, exist_ok=True)
        if self._options.get("overwrite"):
            shutil.rmtree(folder)
            os.mkdir(folder, 0o700)
        try:
            yield from self._run(["-o", folder], options | {"resume": True}, True)
        except BaseException:
            with contextlib.suppress(OSError):
                os.rmdir(folder)  # Unless it holds work.
            raise
        _finished[name] += 1
        try:
            for part in sorted(os.listdir(folder)):
                if part.startswith("mr-out-"):
                    with open(os.path.join(folder, part), "rb") as file:
                        yield from iter(lambda: file.read(1 << 20), b"")  # noqa: B023
        finally:
            shutil.rmtree(folder)

    def _run(
        self,
        output: list[str],
        options: Mapping[str, Any],
        is_resumable: bool,
        share: int | None = None,
    ) -> Iterator[bytes]:
        from millrace import _shipping

        environment = _environment(options.get("workers"))
        with contextlib.ExitStack() as stack:
            code, interpreter = b"", None
            if options.get("workers") == 0:
                from millrace._in_process import InProcess

                skips = bool(options.get("skip_bad_records"))
                interpreter = InProcess(self._steps, skips)
                stack.callback(interpreter.close)
                environment["MILLRACE_PYTHON_RELAY"] = interpreter.relay
                # A debugger may keep a task still for any time.
                options = {**options, "workers": 1, "task_timeout": "1000h"}
            else:
                code = _shipping.dump(self._steps)
            arguments = arguments_of(
                self._steps, options, self._fingerprint(is_resumable), share
            )
            engine = Engine(bool(options.get("quiet")), interpreter)
            _counters.totals = {}
            chunks = engine.run(output + arguments, code, environment)
            stack.callback(chunks.close)
            for chunk in chunks:
                _counters.totals = engine.report.get("counters")
                yield chunk

        if engine.error:
            sites = [it.source.site if it.source else None for it in self._steps]
            error = _errors.from_message(engine.error, sites)
            if interpreter and interpreter.last_error and "[raised " in engine.error:
                raise _with_note(interpreter.last_error, error)
            raise error
        _counters.totals = engine.report.get("counters")
        if skipped := engine.report.get("skipped_records"):
            engine.warn(f"bad records were left out: {skipped:,}")
        source = self._steps[0].source
        self.left_input_unread = engine.left_input_unread or (
            isinstance(source, Units) and source.count() > (share or source.count())
        )

    def _fingerprint(self, is_resumable: bool) -> str:
        """One that matches no other, where there can be no true one."""
        if is_resumable:
            from millrace._fingerprint import fingerprint

            # With workers=0, a function need not be fit to pickle.
            with contextlib.suppress(TypeError, ValueError, pickle.PicklingError):
                return fingerprint(self._steps)
        return os.urandom(16).hex()


def _environment(workers: int | None) -> dict[str, str]:
    """The workers use every core, so a library's threads would only get in the way."""
    cores = len(os.sched_getaffinity(0))
    threads = max(cores // workers, 1) if isinstance(workers, int) and workers else 1
    return dict.fromkeys(_THREAD_LIMITS, str(threads)) | dict(os.environ)


def _with_note(original: Exception, described: Exception) -> Exception:
    """The exception itself has the frames that a debugger needs."""
    places = str(described).partition("\n\nTraceback")[0].splitlines()
    vars(original).setdefault("__notes__", []).extend(
        line for line in places if line.startswith(("  in ", "  at "))
    )
    return original


def _decoded(chunks: Iterable[bytes]) -> Iterator[list[Any]]:
    """See results.h."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) >= _BLOCK_SIZE.size:
            end = _BLOCK_SIZE.size + _BLOCK_SIZE.unpack_from(held)[0]
            if len(held) < end:
                break
            yield _native.decode(bytes(memoryview(held)[_BLOCK_SIZE.size : end]))
            del held[:end]
