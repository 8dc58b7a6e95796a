"""cloudpickle, with what it lacks for scripts."""

import dataclasses
import functools
import io
import pickle
import sys
from typing import Any

import cloudpickle

_CachedFunction = type(functools.cache(id))
# cloudpickle 2.2 copies these, and dataclasses then seem to have no fields.
_MARKERS = {
    id(getattr(dataclasses, name)): name
    for name in ("MISSING", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
}

# The classes that no module has, under names that the caller has given them. A copy
# that came back in a record would replace the methods of the caller's class.
known_classes: dict[str, type] = {}
_class_names: dict[type, str] = {}
_is_caller = True


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _is_in_no_module(thing: Any) -> bool:
    return bool(thing.__module__ == "__main__" or "<locals>" in thing.__qualname__)


def _marker(name: str) -> Any:
    return getattr(dataclasses, name)


def _known_class(name: str) -> type:
    return known_classes[name]


def name_class(kind: type) -> str | None:
    """None if it needs no such name, or the caller has not heard of it."""
    if _is_caller and kind not in _class_names and _is_in_no_module(kind):
        name = kind.__qualname__
        while name in known_classes:
            name += "'"
        known_classes[name], _class_names[kind] = kind, name
    return _class_names.get(kind)


def adopt_classes(classes: dict[str, type], in_main: set[str]) -> None:
    """In a worker. Plain pickle, which is faster, can then find those `in_main`."""
    global _is_caller
    _is_caller = False
    known_classes.update(classes)
    _class_names.update({kind: name for name, kind in classes.items()})
    for name in in_main:
        setattr(sys.modules["__main__"], classes[name].__name__, classes[name])


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        if id(obj) in _MARKERS:
            return _marker, (_MARKERS[id(obj)],)
        if isinstance(obj, _CachedFunction) and _is_in_no_module(obj):
            function: Any = obj
            return _cached, (function.__wrapped__, function.cache_parameters())
        return super().reducer_override(obj)


class _ValuePickler(Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type) and (name := name_class(obj)):
            return _known_class, (name,)
        return super().reducer_override(obj)


def dump_value(value: object) -> bytes:
    file = io.BytesIO()
    _ValuePickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()
