"""Shows a job's progress on a terminal or in a notebook, and nowhere else."""

import os
import re
import sys
from typing import Any

_BAR_WIDTH = 20


def _percent(line: str) -> int:
    found = re.search(r"(\d+)%", line)
    return int(found[1]) if found else 0


class Progress:
    def show(self, line: str) -> None:
        """`line` is the engine's."""

    def make_room(self) -> None:
        """Before something else is printed."""

    def close(self) -> None:
        self.make_room()


class _OnTerminal(Progress):
    _is_shown = False

    def show(self, line: str) -> None:
        if os.tcgetpgrp(sys.stderr.fileno()) != os.getpgrp():
            return  # The shell's prompt is there.
        bar = "#" * (_percent(line) * _BAR_WIDTH // 100)
        # With wrapping off, so that a long line is cut.
        self._draw(f"\x1b[?7l[{bar:-<{_BAR_WIDTH}}] {line}\x1b[?7h\r")

    def make_room(self) -> None:
        if self._is_shown:
            self._draw("")

    def _draw(self, text: str) -> None:
        self._is_shown = bool(text)
        print(f"\x1b[K{text}", end="", file=sys.stderr, flush=True)


class _InNotebook(Progress):
    _handle: Any = None

    def show(self, line: str) -> None:
        import html

        bar = f'<progress max="100" value="{_percent(line)}"></progress>'
        shown = {"text/html": f"{bar} {html.escape(line)}", "text/plain": line}
        if self._handle is None:
            display = sys.modules["IPython.display"].display
            self._handle = display(shown, raw=True, display_id=True)
        else:
            self._handle.update(shown, raw=True)

    def close(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/plain": ""}, raw=True)


def for_this_process() -> Progress:
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return _InNotebook()
    try:
        os.tcgetpgrp(sys.stderr.fileno())
    except (AttributeError, OSError, ValueError):
        return Progress()
    return Progress() if os.environ.get("TERM", "dumb") == "dumb" else _OnTerminal()
