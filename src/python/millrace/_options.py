"""The options of jobs, and their spelling for mrrun."""

import contextlib
import contextvars
import os
from collections.abc import Mapping
from typing import Any

FOR_JOB = {
    *("workers", "memory", "scratch", "resume", "skip_bad_records", "split_size"),
    *("task_timeout", "compress_scratch", "listen", "http", "report", "quiet"),
}
FOR_SHUFFLES = {"reducers"}
FOR_WRITING = {"overwrite", "format", "compress", "output_by_key"}
FOR_TABLES = {
    *("header", "header_line", "separator", "decimal", "no_quotes", "keep_totals")
}
FOR_READING = {"records", "encoding", "max_record", "include", "exclude", *FOR_TABLES}
ALL = FOR_JOB | FOR_SHUFFLES | FOR_WRITING | FOR_READING
FLAGS = {
    *("resume", "compress_scratch", "quiet", "overwrite", "output_by_key"),
    *("header", "no_quotes", "keep_totals"),
}


class _Layer:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options


# Layers of options, of which later ones win: those of all threads, and those from
# within `with` statements.
_lasting: list[_Layer] = []
_scoped: contextvars.ContextVar[list[_Layer]] = contextvars.ContextVar("options")


def current() -> dict[str, Any]:
    layers = _lasting + _scoped.get([])
    return {name: value for layer in layers for name, value in layer.options.items()}


def checked(given: Mapping[str, Any], known: set[str], function: str) -> dict[str, Any]:
    for name in given:
        if name not in known:
            names = ", ".join(sorted(known))
            raise TypeError(f"{function}() has no option {name!r}; it has {names}")
        if name in FLAGS and not isinstance(given[name], bool):
            raise TypeError(f"{name} is True or False, not {given[name]!r}")
    return dict(given)


def arguments(given: Mapping[str, Any], names: set[str]) -> list[str]:
    """mrrun's arguments for those of `given` that are among `names`."""
    spelled = []
    for name, value in sorted(given.items()):
        if name not in names or value is None:
            continue
        option = "--" + name.replace("_", "-")
        if name in FLAGS:
            spelled += [option] if value else ["--no-header"] * (name == "header")
        elif name == "task_timeout" and not isinstance(value, str):
            spelled.append(f"{option}={value:f}s")
        else:
            for one in value if isinstance(value, list | tuple) else [value]:
                is_path = isinstance(one, os.PathLike)
                spelled += [option, os.fsdecode(one) if is_path else str(one)]
    return spelled


class options:
    """Sets mrrun's options, with `_` for `-`, for the jobs that run from now on.

        with mr.options(workers=4, memory="1G", resume=True):
            events.write("out")

    In a `with` statement they hold until its end. `workers=0` runs the functions
    in this process, where a debugger can stop in them.
    """

    def __init__(self, **given: Any) -> None:
        # Whether a `with` follows is not known yet. If so, it takes this back.
        self._layer = _Layer(checked(given, ALL, "options"))
        self._added_to = _scoped.get(_lasting)
        self._added_to.append(self._layer)

    def __enter__(self) -> None:
        with contextlib.suppress(ValueError):  # It is entered for the second time.
            self._added_to.remove(self._layer)
        self._token = _scoped.set([*_scoped.get([]), self._layer])

    def __exit__(self, *_: object) -> None:
        _scoped.reset(self._token)
