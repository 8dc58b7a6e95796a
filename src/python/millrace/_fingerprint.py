"""A hash of a job's functions that is the same in every run of the same script.

A pickle is not: it has line numbers, random names for classes, and sets in any order.
"""

import contextlib
import dis
import hashlib
import importlib.util
import os
import pickle
import re
import sys
import sysconfig
import types
from typing import Any

import cloudpickle

from millrace._plan import Site, Step

_ENCODINGS_VERSION = 1  # Of the keys and values in a job's files.
_RANDOM_NAME = re.compile("[0-9a-f]{32}")


class _Hasher(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, imports: set[str]) -> None:
        self.hash = hashlib.blake2b(digest_size=16)
        self._imports = imports
        file = types.SimpleNamespace(write=self.hash.update)
        super().__init__(file, pickle.HIGHEST_PROTOCOL - 1)

    def persistent_id(self, obj: Any) -> Any:
        kind = type(obj)
        if kind is str:
            # Which equal strings are one object differs from run to run.
            return obj.encode(errors="surrogatepass") + b"\0\0"
        if kind is set or kind is frozenset:
            if all(type(item) in (str, bytes, int, float) for item in obj):
                return ascii(sorted(map(repr, obj)))
            return ascii(sorted(self._shallow_hash(item) for item in obj))
        return 0 if kind is Site else None

    def _shallow_hash(self, item: object) -> str:
        """An item of a set may lead back to the set."""
        hasher = _Hasher(self._imports)
        with contextlib.suppress(RecursionError):
            hasher.dump(item)
            return hasher.hash.hexdigest()
        return type(item).__name__

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, types.CodeType):
            steps = dis.get_instructions(obj)
            self._imports.update(
                it.argval for it in steps if it.opname == "IMPORT_NAME"
            )
            names = obj.co_names, obj.co_varnames, obj.co_freevars, obj.co_argcount
            handlers = getattr(obj, "co_exceptiontable", b"")
            return tuple, ((obj.co_code, obj.co_consts, names, handlers),)
        reduced = super().reducer_override(obj)
        if not isinstance(obj, type) or reduced is NotImplemented:
            return reduced
        make, arguments, *rest = reduced
        kept = (it for it in arguments if not _is_random_name(it))
        if rest and isinstance(rest[0], tuple):
            for name in "__firstlineno__", "__doc__", "__slotnames__":
                rest[0][0].pop(name, None)
        return make, tuple(kept), *rest


def _is_random_name(value: object) -> bool:
    return isinstance(value, str) and _RANDOM_NAME.fullmatch(value) is not None


def _own_module_files(imports: set[str]) -> list[str]:
    """Those of the user's, which are pickled by name: loaded, or among `imports`."""
    files = [
        getattr(module, "__dict__", {}).get("__file__")
        for module in list(sys.modules.values())
        if module is not sys.modules["__main__"]
    ]
    for name in imports - sys.modules.keys():
        with contextlib.suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name.partition(".")[0])
            files.append(spec and spec.origin)
            for folder in (spec and spec.submodule_search_locations) or ():
                files.append(os.path.join(folder, *name.split(".")[1:]) + ".py")
    standard = sysconfig.get_path("stdlib") + os.sep
    return sorted(
        file
        for file in set(filter(lambda file: isinstance(file, str), files))
        if file and not (file.startswith(standard) or Site.is_ours(file))
        if not re.search("/(site|dist)-packages/", file) and os.path.isfile(file)
    )


def fingerprint(steps: list[Step]) -> str:
    imports: set[str] = set()
    hasher = _Hasher(imports)
    hasher.dump((_ENCODINGS_VERSION, steps))
    for path in _own_module_files(imports):
        with open(path, "rb") as file:
            hasher.hash.update(file.read())
    return hasher.hash.hexdigest()
