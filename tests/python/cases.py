"""Runs each test in a folder of its own, and checks that it leaves nothing else."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import textwrap
import time
import unittest
from pathlib import Path
from unittest import mock

if "MILLRACE_BUILD" in os.environ:
    os.environ["PYTHONPATH"] = os.path.join(os.environ["MILLRACE_BUILD"], "python")
    sys.path.insert(0, os.environ["PYTHONPATH"])

import millrace as mr  # noqa: E402


def seeds(usual):
    return range(int(os.environ.get("MILLRACE_SEEDS", usual)))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)
        self.dir, self.temporary = (
            Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
            for _ in range(2)
        )
        places = dict.fromkeys(["TMPDIR", "XDG_CACHE_HOME"], str(self.temporary))
        self.stack.enter_context(mock.patch.dict(os.environ, places))
        self.stack.callback(os.chdir, os.getcwd())
        os.chdir(self.dir)
        self.stack.enter_context(mr.options(workers=2))

    def tearDown(self):
        wait_until(lambda: not self.processes())
        left = [it for it in self.temporary.rglob("*") if it.name != "millrace"]
        self.assertEqual(left, [])

    def processes(self):
        """Those that the test has started, however indirectly."""
        mark = f"TMPDIR={self.temporary}\0".encode()
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                found += [int(path.parent.name)] * (mark in path.read_bytes())
        return found

    def write(self, name, contents):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def numbers(self, count, name="numbers.txt"):
        return self.write(name, "".join(f"{i}\n" for i in range(count)))

    def names(self, folder="."):
        return sorted(os.listdir(folder))

    def start(self, source, **options):
        self.write("script.py", "import millrace as mr\n" + textwrap.dedent(source))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        script = subprocess.Popen(
            [sys.executable, "-B", "script.py"], **pipes | options
        )
        self.stack.enter_context(script)
        self.stack.callback(script.kill)
        return script

    def run_script(self, source):
        script = self.start(source)
        out, errors = script.communicate()
        self.assertEqual(script.returncode, 0, errors)
        return out

    def fails(self, action, *parts, kind=mr.JobError):
        with self.assertRaises(kind) as caught:
            action()
        for part in parts:
            self.assertIn(part, str(caught.exception))
        return caught.exception

    def printed(self, action):
        """What it prints on stdout and on stderr."""
        out, errors = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
            action()
        return out.getvalue(), errors.getvalue()

    def assertSame(self, got, expected):
        """Types and order included."""
        self.assertEqual(len(got), len(expected))
        for one, other in zip(got, expected, strict=True):
            self.assertEqual(ascii(one), ascii(other))
