"""One run of mrrun, and all that it says; see tools/python_call.h."""

import codecs
import contextlib
import json
import os
import selectors
import socket
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from millrace import _errors, _native, _programs, _progress

if TYPE_CHECKING:
    from millrace._in_process import InProcess

_READ_BYTES = 1 << 20
_SECONDS_TO_STOP = 10


class Engine:
    """After `run`, it has what the engine said. `error` is empty on success."""

    def __init__(self, is_quiet: bool, interpreter: "InProcess | None") -> None:
        self.error = ""
        self.report: dict[str, Any] = {}
        self.left_input_unread = False
        self._is_quiet = is_quiet
        self._interpreter = interpreter
        self._progress = _progress.for_this_process()
        self._unfinished_news = b""

    def run(
        self, arguments: list[str], code: bytes, environment: Mapping[str, str]
    ) -> Generator[bytes, None, None]:
        """Yields the result of `-o -`. However it ends, no process is left."""
        with contextlib.ExitStack() as ours:
            ours.callback(self._progress.close)
            process, news, result = self._start(arguments, code, environment, ours)
            selector = ours.enter_context(selectors.PollSelector())
            readers: dict[Any, Callable[[bytes], None] | None] = {
                news: self._take_news,
                result: None,
                process.stdout: self._printer("stdout"),
                process.stderr: self._printer("stderr"),
            }
            for file, reader in readers.items():
                selector.register(file, selectors.EVENT_READ, reader)
            if self._interpreter:
                selector.register(self._interpreter.from_worker, selectors.EVENT_READ)
            yield from self._listen(selector, news, result)
            status = process.wait()
        if status != 0 and not self.error:
            how = f"signal {-status}" if status < 0 else f"status {status}"
            self.error = f"the engine, mrrun, ended with {how}"

    def _start(
        self,
        arguments: list[str],
        code: bytes,
        environment: Mapping[str, str],
        ours: contextlib.ExitStack,
    ) -> tuple["subprocess.Popen[bytes]", int, int]:
        """Also returns the descriptors of its news and its result."""
        if any("\0" in argument for argument in arguments):
            raise ValueError("a path or an option holds a NUL")
        spelled = b"".join(os.fsencode(it) + b"\0" for it in arguments)
        with contextlib.ExitStack() as its, contextlib.ExitStack() as ends:
            news, its_news = socket.socketpair()
            result, its_result = os.pipe()
            passed = its_news.detach(), *map(_memory_file, [spelled, code]), its_result
            for fd in passed:
                its.callback(os.close, fd)
            ends.callback(os.close, result)
            ends.enter_context(news)
            # Closing would not do, as a forked child may hold it too.
            ends.callback(news.shutdown, socket.SHUT_RDWR)
            # In a session of its own, it hears of Ctrl-C only from us.
            process = subprocess.Popen(
                [_programs.path_of("mrrun"), "--from-python", *map(str, passed)],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=passed,
                env=environment,
                start_new_session=True,
            )
            ours.callback(_stop, process, ends.pop_all())
        return process, news.fileno(), result

    def _listen(
        self, selector: selectors.BaseSelector, news: int, result: int
    ) -> Iterator[bytes]:
        """Until mrrun has gone, and then for what is still in its pipes."""
        while events := selector.select(None if news in selector.get_map() else 0):
            for key, _ in events:
                if self._interpreter and key.fd == self._interpreter.from_worker:
                    goes_on = self._interpreter.serve()
                elif goes_on := bool(data := os.read(key.fd, _READ_BYTES)):
                    if key.fd == result:
                        self._progress.make_room()
                        yield data
                    else:
                        key.data(data)
                if not goes_on:
                    selector.unregister(key.fd)

    def _printer(self, stream: str) -> Callable[[bytes], None]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return lambda data: self._print(stream, decoder.decode(data))

    def _print(self, name: str, text: str) -> None:
        """To the stream of the moment, which in a notebook is the cell."""
        self._progress.make_room()
        if stream := getattr(sys, name):
            stream.write(text)
            stream.flush()

    def _take_news(self, data: bytes) -> None:
        """See base/caller.h."""
        *messages, self._unfinished_news = (self._unfinished_news + data).split(b"\0")
        for message in messages:
            kind, text = message[:1], message[1:].decode(errors="replace")
            if kind == b"e":
                self.error = text
            elif kind == b"r":
                self.report = json.loads(text)
            elif kind == b"u":
                self.left_input_unread = True
            elif kind == b"p" and not self._interpreter:
                self._progress.show(text)
            elif kind == b"w":
                self.warn(_errors.first_line(text))
            elif kind == b"i" and (
                not self._is_quiet or text.startswith("status page")
            ):
                self._print("stderr", f"millrace: {_errors.in_python_terms(text)}\n")

    def warn(self, text: str) -> None:
        self._print("stderr", f"millrace: warning: {_errors.in_python_terms(text)}\n")


def _memory_file(contents: bytes) -> int:
    fd = _native.memory_file()
    with open(fd, "wb", closefd=False) as file:
        file.write(contents)
    return fd


def _stop(process: "subprocess.Popen[bytes]", ends: contextlib.ExitStack) -> None:
    """Once it loses its caller, mrrun ends its workers and tidies up."""
    ends.close()
    with process:
        try:
            process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            process.kill()
