"""Gets a job's steps, with the user's functions, to the workers' interpreters."""

import functools
import gc
import io
import linecache
import os
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

from millrace import _pickling, _randomness
from millrace._plan import Site, Step


class _Pickler(_pickling.Pickler):
    """Notes what `load` must know of the things that it pickles."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.classes: dict[str, type] = {}
        self.sources: dict[str, list[str]] = {}  # Those that are in no file.
        self.generators: list[Any] = []

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type):
            if name := _pickling.name_class(obj):
                self.classes[name] = obj
        elif isinstance(obj, types.CodeType):
            if not os.path.isfile(obj.co_filename):
                self.sources[obj.co_filename] = linecache.getlines(obj.co_filename)
        elif _randomness.is_generator(obj):
            self.generators.append(obj)
        return super().reducer_override(obj)


def decimal_context() -> Any:
    """The caller's, as it decides how numbers are rounded. None if it has none."""
    if "decimal" not in sys.modules:
        return None
    context = sys.modules["decimal"].getcontext().copy()
    context.clear_flags()
    return context


def dump(steps: list[Step]) -> bytes:
    file = io.BytesIO()
    pickle.dump(([os.path.abspath(it) for it in sys.path], sys.argv), file)
    pickler = _Pickler(file)
    try:
        # A generator that is a record is used once, so it keeps its state.
        pickler.dump([step.source for step in steps])
        pickler.generators = []
        pickler.dump(steps)
    except Exception as error:
        raise pickle.PicklingError(_explain(steps, error)) from None
    main = vars(sys.modules["__main__"])
    classes = dict(pickler.classes)
    in_main = {name for name, it in classes.items() if main.get(it.__name__) is it}
    notes = dict(pickler.sources), list(pickler.generators), decimal_context()
    pickler.dump((classes, in_main, *notes))
    return file.getvalue()


@functools.cache
def load(path: str) -> list[Step]:
    """Once for each interpreter, which it makes like the caller's."""
    with open(path, "rb") as file:
        sys.path[:], sys.argv[:] = pickle.load(file)
        unpickler = pickle.Unpickler(file)
        unpickler.load()
        steps: list[Step] = unpickler.load()
        classes, in_main, sources, generators, context = unpickler.load()
    _pickling.adopt_classes(classes, in_main)
    _randomness.adopt(generators)
    if context:
        sys.modules["decimal"].setcontext(context)
    for name, lines in sources.items():
        linecache.cache[name] = (0, None, lines, name)
    gc.freeze()
    return steps


def _can_pickle(value: object) -> bool:
    try:
        _pickling.Pickler(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _culprit(function: object, seen: set[int]) -> str | None:
    """The name of a variable that keeps `function` from being pickled."""
    if not isinstance(function, types.FunctionType) or id(function) in seen:
        return None
    seen.add(id(function))
    code, known = function.__code__, function.__globals__
    used = {name: known[name] for name in _names_in(code) if name in known}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        used[name] = cell.cell_contents
    for name, value in used.items():
        if id(value) not in seen and not _can_pickle(value):
            return _culprit(value, seen) or name
    return None


def _explain(steps: list[Step], error: Exception) -> str:
    parts: list[tuple[object, Site]] = []
    for step in steps:
        parts += [(step.source, step.source.site)] if step.source else []
        parts += [(it.argument, it.site) for it in step.head + step.tail]
    for part, site in parts:
        if not _can_pickle(part):
            name = _culprit(part, set())
            cause = f", as it uses {name!r}" if name else ""
            return (
                f"what was given to {site} cannot be sent to the workers{cause}:"
                f" {error}. Make such an object within the function, or in a module"
                " that the function imports"
            )
    return f"the job cannot be sent to the workers: {error}"
