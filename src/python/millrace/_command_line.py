"""A job's steps as arguments for mrrun; see proto/python.proto."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from millrace import _options
from millrace._plan import Step
from millrace._sources import Files, Units


def _quoted(text: str) -> str:
    """For protobuf's text format."""
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def _describe(step: Step, most_units: int | None) -> list[str]:
    chain = step.head + step.tail
    output = chain and {"collect": "ITEMS", "write": "TEXT"}.get(chain[-1].kind)
    parts = [f"shuffle: {step.shuffle}", f"output: {output or 'PAIRS'}"]
    parts += [f"reads: {index}" for index in step.reads]
    if not step.head:
        parts.append("passes_pairs_on: true")
    if any(operation.kind == "limit" for operation in step.head):
        parts.append("stops_early: true")
    if step.repeat:
        parts.append(f"loop_start: {step.repeat.first_step}")
    source = step.source
    if isinstance(source, Units):
        parts.append(f"units: {min(source.count(), most_units or source.count())}")
    if not isinstance(source, Files):
        return [*parts, "records: PLAIN"]
    return [
        *parts,
        f"records: {source.record_kind()}",
        f"keeps_whole_rows: {source.keeps_whole_rows}",
        *(f"fields: {_quoted(name)}" for name, _ in source.fields),
    ]


def _own_arguments(step: Step, options: Mapping[str, Any]) -> list[str]:
    arguments = _options.arguments(options, _options.FOR_SHUFFLES) if step.tail else []
    if step.repeat:
        rule = {
            "repeat_while": step.repeat.counter,
            "max_rounds": step.repeat.max_rounds,
        }
        arguments += _options.arguments(rule, set(rule))
    if isinstance(step.source, Files):
        arguments += _options.arguments(step.source.options, _options.FOR_READING)
        arguments += [
            f"./{path}" if path.startswith("-") and path != "-" else path
            for path in step.source.paths
        ]
    return arguments


def arguments_of(
    steps: list[Step], options: Mapping[str, Any], fingerprint: str, share: int | None
) -> list[str]:
    """With a `share`, it reads only about so many megabytes, or units."""
    package_folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    common = [
        f"interpreter: {_quoted(sys.executable)}",
        f"package_folder: {_quoted(package_folder)}",
        f"fingerprint: {_quoted(fingerprint)}",
        f"first_bytes: {(share or 0) << 20}",
    ]
    arguments = _options.arguments(options, _options.FOR_JOB | _options.FOR_WRITING)
    for index, step in enumerate(steps):
        description = [*common, f"index: {index}", *_describe(step, share)]
        arguments += ["--then"] * (index > 0) + ["--python", " ".join(description)]
        arguments += _own_arguments(step, options)
    return arguments
