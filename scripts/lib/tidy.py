"""Runs clang-tidy on C++ files, a folder at a time: tidy.py BUILD FILE...

Nearly all of clang-tidy's time goes to library headers, so reading them once for
each folder is several times as fast. Files that do not compile together, as when
two use one private name, are checked apart.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ERROR = re.compile(r"^(\S+):\d+:\d+: error: .*\[clang-diagnostic-error\]", re.MULTILINE)
FINDING_START = re.compile(r"^(?=\S+: error: )", re.MULTILINE)
INCLUDED = re.compile(r'^#include "(.*)"', re.MULTILINE)
ENTRY_POINTS = ("main", "Main", "LLVMFuzzerTestOneInput")
# Plugins, and code that includes itself for each instruction set.
STANDS_ALONE = re.compile(
    r"^MILLRACE_(\w*PLUGIN|FORMS)|foreach_target\.h", re.MULTILINE
)


def read_flags(build: Path) -> dict[Path, list[str]]:
    """Each compiled file's include paths and definitions."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        kept = [word for word in words if word.startswith(("-I", "-isystem", "-D"))]
        unit = Path(entry["file"])
        # CMake lists only the unit that it has made of several files.
        parts = (
            INCLUDED.findall(unit.read_text()) if unit.parent.name == "Unity" else []
        )
        flags.update(dict.fromkeys([unit, *map(Path, parts)], kept))
    return flags


def make_batches(files: list[Path]) -> list[list[Path]]:
    batches = defaultdict(list)
    for file in files:
        alone = STANDS_ALONE.search(file.read_text())
        batches[file if alone else file.parent].append(file)
    return sorted(batches.values(), key=len, reverse=True)


def include(file: Path) -> str:
    """Lines that include `file`, with its entry points under names of their own."""
    before = [f"#define {name} {name}_{file.stem}\n" for name in ENTRY_POINTS]
    after = [f"#undef {name}\n" for name in ENTRY_POINTS]
    return "".join([*before, f'#include "{file}"  // NOLINT\n', *after])


def check(batch: list[Path], flags: dict[Path, list[str]], build: Path) -> list[str]:
    """The findings, each with its notes."""
    unit = batch[0]
    if len(batch) > 1:
        unit = build / f"tidy-{batch[0].parent.name}-{batch[0].name}"
        unit.write_text("".join(map(include, batch)))
    union = dict.fromkeys(flag for file in batch for flag in flags.get(file, []))
    run = subprocess.run(
        ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(unit)]
        + ["--", "-std=c++20", f"-I{ROOT}/include", *union],
        capture_output=True,
        text=True,
    )
    if len(batch) > 1 and (errors := ERROR.findall(run.stdout)):
        clashing = [file for file in batch[1:] if str(file) in errors] or batch[1::2]
        print("tidy: slower, as these clash with their neighbours:", *clashing)
        parts = [[file for file in batch if file not in clashing], clashing]
        return [finding for part in parts for finding in check(part, flags, build)]
    if run.returncode == 0:
        return []
    return FINDING_START.split(run.stdout)[1:] or [f"{unit}: {run.stdout}{run.stderr}"]


def main() -> int:
    build, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    flags = read_flags(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(lambda b: check(b, flags, build), make_batches(files))
    findings = sorted({finding for result in results for finding in result})
    print(*findings, f"tidy: {len(findings)} findings in {len(files)} files", sep="")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
