"""What the jobs share. Each script is run as: SCRIPT JOB CORES INPUT..."""

import sys
from collections.abc import Iterable
from typing import Any


def arguments() -> tuple[str, int, list[str]]:
    return sys.argv[1], int(sys.argv[2]), sys.argv[3:]


def sessions(times: Iterable[int]) -> int:
    """A pause of over half an hour starts a new one."""
    times = sorted(times)
    return 1 + sum(b - a > 1800 for a, b in zip(times, times[1:], strict=False))


def widest(a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
    return {"n": a["n"] + b["n"], "most": max(a["most"], b["most"])}


def save(pairs: Iterable[tuple[Any, Any]]) -> None:
    with open("mr-out-0", "w", encoding="utf-8") as file:
        file.writelines(f"{key}\t{value}\n" for key, value in pairs)
