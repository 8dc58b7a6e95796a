"""Runs the examples of one page of the manual, in order, in an empty folder.

A comment on the line before a fenced block says what the block is:
  <!-- run -->        commands for bash -e
  <!-- file NAME -->  the contents of NAME
  <!-- output -->     the standard output of the run before it
"""

import contextlib
import difflib
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
MARKER = r"^<!-- (run|output|file) ?(\S*) -->$"
BLOCK = MARKER + r"\n(`{3,})[^\n]*\n(.*?)^\3$"
SECONDS = 120


def run(script, folder):
    """Returns its process group, its exit status, its stdout and its stderr."""
    build = Path(os.environ["MILLRACE_BUILD"])
    env = os.environ | {
        "PATH": f"{build}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{build}/python",
        "MILLRACE": str(SOURCE),
    }
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        shell = subprocess.Popen(
            ["timeout", str(SECONDS), "bash", "-ec", script],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        status = shell.wait()
        out.seek(0)
        err.seek(0)
        return shell.pid, status, out.read(), err.read()


def check(page, folder, groups):
    text = page.read_text()
    blocks = list(re.finditer(BLOCK, text, re.MULTILINE | re.DOTALL))
    if len(blocks) != len(re.findall(MARKER, text, re.MULTILINE)):
        sys.exit(f"{page}: a marker has no fenced block right after it")
    stdout = None
    for block in blocks:
        kind, name, _, body = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        if kind == "file":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(body)
        elif kind == "run":
            group, status, stdout, stderr = run(body, folder)
            groups.append(group)
            if status != 0:
                sys.exit(f"{page}:{line}: exit status {status}\n{body}{stdout}{stderr}")
        elif body != stdout:
            lines = (body.splitlines(True), (stdout or "").splitlines(True))
            diff = "".join(difflib.unified_diff(*lines, "the page", "the run"))
            sys.exit(f"{page}:{line}: the output differs\n{diff}")
    print(f"{page}: {len(groups)} examples ran")


def main():
    groups = []
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(Path(sys.argv[1]), Path(folder), groups)
        finally:
            # A server that one example starts may serve the next, but not outlive us.
            for group in groups:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    main()
