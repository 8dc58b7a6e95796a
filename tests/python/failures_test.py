"""Exceptions, crashes, kills and resuming."""

import ctypes
import operator
import os
import pickle
import signal
import sys
import threading
import unittest
from pathlib import Path

from cases import Case, mr, wait_until


def here():
    return f"{sys._getframe(1).f_code.co_filename}:{sys._getframe(1).f_lineno}"


class BadRow(KeyError):
    pass


class ExceptionTest(Case):
    def refused(self, data, *parts, kind=mr.JobError):
        before = self.names()
        for name in "out", "out.csv":
            self.fails(lambda: data.write(name), *parts, kind=kind)  # noqa: B023
        self.assertEqual(self.names(), before)

    def test_an_exception_has_its_type_traceback_and_record(self):
        def check(line):
            if line == "70000":
                raise BadRow("no good")

        data, line = mr.read(self.numbers(100_000)).filter(check), here()
        parts = "BadRow: 'no good'", "numbers.txt:70001", 'raise BadRow("no good")'
        self.refused(data, *parts, f"filter() at {line}", "'70000'", kind=BadRow)
        error = self.fails(data.count)
        self.assertIsInstance(pickle.loads(pickle.dumps(error)), KeyError)

    def test_a_reduce_names_its_key(self):
        pairs = mr.from_items([("a", 1), (("b", 2), 1), (("b", 2), "x")])
        self.refused(pairs.reduce_by_key(operator.add), "key ('b', 2)", kind=TypeError)

    def test_a_function_that_cannot_be_pickled(self):
        lock = threading.Lock()
        data, line = mr.from_items([1]).map(lambda _: lock), here()
        self.refused(data, f"map() at {line}", "'lock'", kind=pickle.PicklingError)

    def test_a_bad_key(self):
        data, line = mr.from_items([((1, [2]), 3)]).group_by_key(), here()
        self.refused(data, f"group_by_key() at {line}", "list [2]", kind=TypeError)

    def test_a_record_that_is_no_pair(self):
        data, line = mr.read(self.write("a", "ab\n")).reduce_by_key(min), here()
        self.refused(data, f"reduce_by_key() at {line}", "'ab'", "a:1", kind=TypeError)

    def test_a_missing_column(self):
        self.write("a.csv", "x,y\n1,2\n")
        self.write("a.jsonl", '{"x":1,"y":2}\n')
        for name in "a.csv", "a.jsonl":
            data, line = mr.read(name, fields=["z"]), here()
            data = mr.from_items([(1, 2)]).join(data.map(lambda e: (1, e)))
            self.refused(data, f"read() at {line}", '"z"', '"x", "y"')

    def test_what_would_end_a_loop_or_the_interpreter_is_an_error(self):
        for function, name in (
            (lambda _: next(iter([])), "StopIter"),
            (sys.exit, "Exit"),
        ):
            self.fails(mr.from_items([0]).map(function).collect, name)

    def test_bad_records_can_be_skipped(self):
        lines = [f'{{"n":{i}}}' if i % 900 != 5 else "{" for i in range(5000)]
        numbers = mr.read(self.write("a.jsonl", "\n".join(lines))).map(lambda e: e["n"])
        expected = [i for i in range(5000) if i % 900 != 5 and i % 700]
        for data in (
            numbers.filter(lambda n: 1 / (n % 700)),
            numbers.map_batches(lambda some: [n for n in some if 1 / (n % 700)]),
        ):
            with mr.options(skip_bad_records=14):
                _, log = self.printed(lambda: self.assertSame(data.collect(), expected))  # noqa: B023
            self.assertIn("a.jsonl:701: ZeroDivisionError", log)
            self.assertIn("left out: 14", log)
            with mr.options(skip_bad_records=13):
                self.fails(data.collect)


def first_time(name):
    try:
        open(name, "x").close()
    except FileExistsError:
        return False
    return True


class CrashTest(Case):
    def test_nothing_is_lost(self):
        seen = mr.counter("seen")
        mishaps = {
            1000: lambda: os.kill(os.getpid(), signal.SIGKILL),
            9000: lambda: os.kill(os.getppid(), signal.SIGKILL),
            17000: lambda: ctypes.string_at(0),
            25000: lambda: os._exit(0),
        }

        def stumble(number, phase):
            if number in mishaps and first_time(f"{phase}-{number}"):
                mishaps[number]()
            seen.add()
            return number

        numbers = mr.read(self.numbers(30_000)).map(lambda it: stumble(int(it), "map"))
        data = numbers.sort_by().map(lambda it: stumble(it, "reduce"))
        self.printed(lambda: self.assertSame(data.collect(), range(30_000)))
        self.assertEqual((seen.value, len(self.names())), (60_000, 9))

    def test_a_crash_that_comes_again_names_its_record(self):
        data = mr.read(self.numbers(9000)).map(
            lambda n: n == "8000" and ctypes.string_at(0)
        )
        parts = "SIGSEGV", "numbers.txt:8001", "failures_test.py"
        self.printed(lambda: self.fails(data.collect, *parts))

    def test_a_script_that_is_stopped_leaves_nothing(self):
        for workers, how in (2, signal.SIGINT), (0, signal.SIGINT), (2, signal.SIGKILL):
            script = self.start(
                f"""
                import signal, time
                signal.signal(signal.SIGINT, signal.default_int_handler)
                mr.options(workers={workers})
                sleep = lambda _: print(1, flush=True) or time.sleep(999)
                mr.from_items([1, 2]).map(sleep).count()
                """
            )
            script.stdout.readline()
            script.send_signal(how)
            self.assertEqual(script.wait(), -how)
            self.tearDown()


SLOW_JOB = """
import dataclasses, enum, importlib, os, time
import helper

@dataclasses.dataclass(frozen=True)
class Rule:
    limit: int

class Kind(enum.Enum):
    PLAIN = 1
    def is_usual(self):
        return self in USUAL

USUAL = {{Kind.PLAIN}}

SKIPPED = {{"one", "two", "three", Rule(1), Rule(2)}}

def work(line):
    import late
    with open("calls", "a") as calls:
        print(line, file=calls)
    while line == "1999" and not os.path.exists("go"):
        time.sleep(0.01)
    named = importlib.import_module("named")
    one = helper.ONE * late.ONE * named.ONE * Kind.PLAIN.value
    return int(line) * {factor} * one + (line in SKIPPED)

with mr.options(workers=1, reducers=1, split_size=999, resume={resume}):
    data = mr.read("numbers.txt").map(work).sort_by()
    {action}
"""


class ResumeTest(Case):
    def setUp(self):
        super().setUp()
        self.numbers(2000)
        self.write("late/__init__.py", "from .inner import ONE\n")
        for module in "helper.py", "late/inner.py", "named.py":
            self.write(module, "ONE = 1\n")
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

    def calls(self):
        return Path("calls").read_text().split() if os.path.exists("calls") else []

    def kill_near_the_end(self, action, resume):
        script = self.start(SLOW_JOB.format(factor=2, resume=resume, action=action))
        wait_until(lambda: "1999" in self.calls())
        script.kill()
        wait_until(lambda: not self.processes())
        self.write("go", "")
        os.remove("calls")

    def assertRefused(self, action, factor=2):
        script = self.start(SLOW_JOB.format(factor=factor, resume=True, action=action))
        self.assertIn(
            "a function, or something that one uses, has", script.stderr.read()
        )
        self.assertEqual(self.calls(), [])

    def test_write_carries_on_unless_its_functions_have_changed(self):
        action = 'data.write("out")'
        self.kill_near_the_end(action, resume=False)
        self.assertRefused(action, factor=3)
        for module in "helper.py", "late/inner.py", "named.py":
            self.write(module, "ONE = 2\n")
            self.assertRefused(action)
            self.write(module, "ONE = 1\n")
        moved = "\n\n" + SLOW_JOB.format(factor=2, resume=True, action=action)
        self.run_script(moved)
        self.assertLess(len(self.calls()), 1000)
        self.assertSame(mr.read("out").map(int).collect(), range(0, 4000, 2))

    def test_so_does_collect(self):
        action = "print(sum(data))"
        self.kill_near_the_end(action, resume=True)
        self.assertRefused(action, factor=3)
        out = self.run_script(SLOW_JOB.format(factor=2, resume=True, action=action))
        self.assertLess(len(self.calls()), 1000)
        self.assertEqual(int(out), sum(range(0, 4000, 2)))


if __name__ == "__main__":
    unittest.main()
