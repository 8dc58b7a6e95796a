"""How a failure gets from a task, through the engine's message, to the caller."""

import contextlib
import re
import reprlib
import sys
from collections.abc import Sequence

from millrace import _options
from millrace._plan import Site

# Starts the part of a message that an interpreter wrote.
_RAISED = re.compile(r"\[raised ([\w. ]+)\] ")
_ENGINE_PREFIX = re.compile(
    r"(step (?P<step>\d+)\S* \(Python[^)]*\): )?"
    r"(\w+ task \d+ failed (twice at the same (key|record \([^)]*\))|\d+ times): )?"
)
_OPTION = re.compile(r"(?<!\S)--([a-z-]+)( (windows-1252|raw|[,.](?= |$)|\d+\b))?")
_LONGEST_PART = 5000


class JobError(Exception):
    """A job has failed.

    If one of its functions raised an exception, this is an instance of that class
    too, though without its attributes: `except KeyError` catches it.
    """

    __module__ = "millrace"

    def __init__(self, message: str) -> None:
        BaseException.__init__(self, message)

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[object, ...]:
        return _job_error, (str(self), _names_of(type(self).__bases__[-1]))


class Refusal(TypeError):
    """No record is to blame, and another attempt would not help."""


def _names_of(kind: type) -> str:
    """Of the class and its bases, for _job_error."""
    return " ".join(
        f"{it.__module__}.{it.__name__}" for it in kind.__mro__[:-2] or [kind]
    )


def _job_error(message: str, kinds: str = "") -> JobError:
    """It also has the first of `kinds` that this process knows, and can derive from."""
    for kind in kinds.split():
        module, _, name = kind.rpartition(".")
        base = getattr(sys.modules.get(module), name, None)
        if not (isinstance(base, type) and issubclass(base, Exception)):
            continue
        if issubclass(base, StopIteration | StopAsyncIteration):
            break  # A loop would swallow it.
        with contextlib.suppress(Exception):
            both = type("JobError", (JobError, base), {"__module__": "millrace"})
            error: JobError = both(message)
            return error
    return JobError(message)


def brief(value: object) -> str:
    """A repr of bounded length."""
    shower = reprlib.Repr()
    shower.maxstring = shower.maxother = 200
    shower.maxdict = shower.maxlist = shower.maxtuple = 12
    shower.maxlevel = 3
    return shower.repr(value)[:1000]


def describe(error: BaseException, context: str) -> bytes:
    """In a task: the message for the engine. `context` may be empty."""
    import traceback

    whole = traceback.TracebackException.from_exception(error)
    whole.stack[:] = [it for it in whole.stack if not Site.is_ours(it.filename)]
    summary = "".join(whole.format_exception_only()).strip()
    lines = [f"[raised {_names_of(type(error))}] {summary[:_LONGEST_PART]}"]
    if context:
        lines.append(f"  {context}")
    if whole.stack:
        lines += ["", "".join(whole.format()).rstrip()[-2 * _LONGEST_PART :]]
    return "\n".join(lines).encode(errors="backslashreplace")


def _as_keyword(option: re.Match[str]) -> str:
    name, value = option[1].replace("-", "_"), option[3]
    special = {
        "no_header": "header=False",
        "repeat_while": "while_counter",
        "max_rounds": "max_rounds",
        "output_file": "write()",
    }
    if name in special or name in _options.FLAGS:
        return special.get(name, f"{name}=True") + (option[2] or "")
    if name not in _options.ALL:
        return option[0]
    return (
        f"{name}={'' if value is None else value if value.isdigit() else repr(value)}"
    )


def in_python_terms(message: str) -> str:
    """One of the engine's messages, with keywords in place of mrrun's options."""
    message = message.removesuffix("\nSee `mrrun --help`.")
    return _OPTION.sub(_as_keyword, message)


def first_line(message: str) -> str:
    """Of a warning, which may tell of an exception."""
    return _RAISED.sub("", message).partition("\n")[0]


def from_message(message: str, sources: Sequence[Site | None]) -> JobError:
    """In the caller. `sources` has, for each step, where its input was named."""
    prefix = _ENGINE_PREFIX.match(message)
    assert prefix is not None  # It may be empty.
    own, *raised = _RAISED.split(message[prefix.end() :], maxsplit=1)
    own = in_python_terms(own)
    if raised:
        kind, text = raised
        details, gap, trace = text.partition("\n\nTraceback")
        # A place in what an earlier step wrote would mean nothing to the user.
        if own and not re.match(r"step-\d+/mr-out", own):
            details += f"\n  at {own.removesuffix(': ')}"
        return _job_error(details + gap + trace, kind)
    if "overwrite=True" in own or "resume=True" in own:
        return _job_error(
            own, "" if "resume=True" in own else "builtins.FileExistsError"
        )
    step = int(prefix["step"] or 0)
    site = sources[step - 1] if step or len(sources) == 1 else None
    if message.startswith("--"):  # It is about an option.
        site = None
    return JobError(f"{own}\n  for {site}" if site else own)
