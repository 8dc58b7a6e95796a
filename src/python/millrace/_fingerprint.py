"""A hash of a job's functions that is the same in every run of the same script.

A pickle is not: it has line numbers, random names for classes, and sets in any order.
"""

import dis
import hashlib
import importlib.machinery
import os
import pickle
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

from millrace import _pickling
from millrace._plan import Site, Step
from millrace._shipping import decimal_context

_ENCODINGS_VERSION = 1  # Of the keys and values in a job's files.
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_RANDOM_NAME = re.compile("[0-9a-f]{32}")


class _Hasher(_pickling.Pickler):
    """Adds the modules that the code imports to `imports`."""

    def __init__(self, imports: set[str], outer_sets: tuple[int, ...] = ()) -> None:
        self.hash = hashlib.blake2b(digest_size=16)
        self._imports = imports
        self._outer_sets = outer_sets
        file = types.SimpleNamespace(write=self.hash.update)
        super().__init__(file, pickle.HIGHEST_PROTOCOL - 1)

    def persistent_id(self, obj: Any) -> Any:
        kind = type(obj)
        if kind is str:
            # Which equal strings are one object differs from run to run.
            return obj.encode(errors="surrogatepass")
        if kind is set or kind is frozenset:
            # An item may lead back to its set.
            items = () if id(obj) in self._outer_sets else obj
            return ascii(
                sorted(self._hash_of(item, id(obj)) for item in items)
            ).encode()
        return 0 if kind is Site else None

    def _hash_of(self, item: object, its_set: int) -> str:
        if type(item) in (str, bytes, int, float):
            return repr(item)
        hasher = _Hasher(self._imports, (*self._outer_sets, its_set))
        hasher.dump(item)
        return hasher.hash.hexdigest()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, types.CodeType):
            self._imports.update(_imports_of(obj, package=""))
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


def _imports_of(code: types.CodeType, package: str) -> Iterator[str]:
    """All that they might be: any import may be relative, and any name a module."""
    starts = ["", *(package[: it.end()] for it in re.finditer(r"\.", package))]
    if {"import_module", "__import__"} & set(code.co_names):
        yield from (it for it in code.co_consts if isinstance(it, str))
    module = ""
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            module = step.argval
            yield from (start + module for start in starts)
        elif step.opname == "IMPORT_FROM":
            name = f"{module}.{step.argval}".lstrip(".")
            yield from (start + name for start in starts)
        elif isinstance(step.argval, types.CodeType):
            yield from _imports_of(step.argval, package)


def _files_of(name: str) -> Iterator[tuple[str, str]]:
    """The module and the packages above it, each with its file. It imports none."""
    folders, found = None, ""
    for part in filter(None, name.split(".")):
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
        if spec is None:
            return
        found += f"{part}."
        if spec.origin:
            yield found, spec.origin
        folders = list(spec.submodule_search_locations or ())


def _is_own(file: object) -> bool:
    return (
        isinstance(file, str)
        and not file.startswith(_STANDARD_LIBRARY)
        and not re.search("/(site|dist)-packages/", file)
        and not Site.is_ours(file)
        and os.path.isfile(file)
    )


def _own_modules(imports: set[str]) -> dict[str, bytes]:
    """The user's files, which travel by name: those loaded, and their imports."""
    waiting = [found for name in imports for found in _files_of(name)]
    for name, module in list(sys.modules.items()):
        if module is not sys.modules["__main__"]:
            waiting.append(
                (f"{name}.", getattr(module, "__dict__", {}).get("__file__", ""))
            )
    contents: dict[str, bytes] = {}
    for package, path in waiting:
        if not _is_own(path) or os.path.abspath(path) in contents:
            continue
        with open(path, "rb") as file:
            source = contents[os.path.abspath(path)] = file.read()
        try:
            code = compile(source, path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            continue  # Such as an extension module.
        for name in set(_imports_of(code, package)) - imports:
            imports.add(name)
            waiting += _files_of(name)
    return contents


def fingerprint(steps: list[Step]) -> str:
    imports: set[str] = set()
    hasher = _Hasher(imports)
    context = decimal_context()
    rounding = (context.prec, context.rounding) if context else (28, "ROUND_HALF_EVEN")
    hasher.dump((_ENCODINGS_VERSION, steps, rounding))
    for _, source in sorted(_own_modules(imports).items()):
        hasher.hash.update(source)
        # A module that reads the command line does so again in each worker.
        if re.search(rb"argv|parse_(known_)?args", source):
            hasher.dump(sys.argv[1:])
    return hasher.hash.hexdigest()
