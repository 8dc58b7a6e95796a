"""Runs jobs in a folder of the test's own."""

import csv
import io
import json
import os
import shlex
import subprocess
import tempfile
import unittest
from decimal import Decimal
from pathlib import Path

BUILD = Path(os.environ["MILLRACE_BUILD"])
PLUGIN = BUILD / "tests/tables/table_jobs.so"


def parse_csv(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def parse_json(text):
    return [json.loads(line, parse_float=Decimal) for line in text.split("\n")[:-1]]


def csv_text(rows, **options):
    out = io.StringIO(newline="")
    csv.writer(out, **options).writerows(rows)
    return out.getvalue()


class JobCase(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = os.environ | {
            "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
            "TMPDIR": str(self.temporary),
        }

    def write(self, name, contents):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def read(self, name):
        return (self.dir / name).read_bytes().decode()

    def names(self, folder="."):
        return sorted(path.name for path in (self.dir / folder).iterdir())

    def try_shell(self, command):
        argv = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(argv, cwd=self.dir, env=self.env, capture_output=True)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    def shell(self, command):
        status, out, self.log = self.try_shell(command)
        self.assertEqual(status, 0, f"{command}\n{self.log}")
        return out

    def output(self, arguments):
        return self.shell(f"mrrun -j 2 -o - {arguments}")

    def table(self, arguments):
        """The header of a CSV result, and then its rows, sorted."""
        rows = parse_csv(self.output(f"--format csv {arguments}"))
        return rows[:1] + sorted(rows[1:])

    def refused(self, arguments, *causes, status=1, output="-o -"):
        got, out, log = self.try_shell(f"mrrun -j 2 {output} {arguments}")
        self.assertEqual((got, out), (status, ""), f"{arguments}\n{log}")
        for cause in causes:
            self.assertIn(cause, log)


def mapper(python):
    return "--mapper " + shlex.quote("python3 -c " + shlex.quote(python))
