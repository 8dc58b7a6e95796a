"""What a job does besides giving records: counters, loops, printing, memory."""

import dataclasses
import operator
import os
import pty
import re
import resource
import sys
import unittest

from cases import Case, mr


@dataclasses.dataclass
class Visit:
    page: str


class JobTest(Case):
    def test_a_function_runs_once_for_each_record(self):
        calls = mr.counter("calls")

        def note(line):
            calls.add()
            print(line)
            return int(line) % 7, 1

        pairs = mr.read(self.numbers(3000)).map(note)
        both = pairs.sort_by().join(pairs.reduce_by_key(operator.add))
        out, _ = self.printed(lambda: self.assertEqual(both.count(), 3000))
        self.assertEqual(sorted(map(int, out.split())), list(range(3000)))
        self.assertEqual(calls.value, 3000)
        mr.from_items([]).count()
        self.assertEqual(calls.value, 0)

    def test_streams_stay_apart(self):
        noisy = mr.from_items([1]).map(
            lambda _: print("é") or print(2, file=sys.stderr)
        )
        self.assertEqual(self.printed(noisy.collect), ("é\n", "2\n"))

    def test_a_loop_ends_with_its_counter(self):
        halved = mr.counter("halved")

        def halve(number):
            halved.add(number > 1)
            return max(number // 2, 1)

        start = mr.from_items([40, 3])
        ones = start.repeat(lambda last: last.map(halve), while_counter=halved)
        self.assertEqual((ones.collect(), halved.value), ([1, 1], 6))
        short = start.repeat(lambda last: last.map(halve), "halved", max_rounds=2)
        self.fails(short.collect, "max_rounds allows 2")

    def test_top_is_stable(self):
        numbers = mr.read(self.numbers(30_000)).map(int)
        self.assertEqual(numbers.top(3, key=lambda n: n % 1000), [999, 1999, 2999])

    def test_instances_keep_their_class(self):
        visits = mr.from_items([Visit("a")]).map(lambda it: (1, it)).group_by_key()
        self.assertEqual(visits.collect(), [(1, [Visit("a")])])

    def test_a_value_may_hold_itself_or_be_large(self):
        loop = []
        loop += [loop, loop]
        (found,) = mr.from_items([(1, loop)]).reduce_by_key(min).collect()
        self.assertIs(found[1][1], found[1])
        large = mr.from_items([1]).map(lambda n: ("k" * 2**20, "v" * 2**24))
        self.assertEqual(large.group_by_key().collect(), [("k" * 2**20, ["v" * 2**24])])

    def test_all_workers_agree_on_hash(self):
        self.assertEqual(mr.from_items("a" * 64).map(hash).distinct().count(), 1)

    def test_an_iterator_that_is_dropped_ends_its_job(self):
        records = iter(mr.read(self.numbers(500_000)))
        self.assertEqual(next(records), "0")
        del records
        self.assertEqual(self.processes(), [])

    def test_without_workers_functions_run_here(self):
        seen = []
        with mr.options(workers=0):
            data = mr.read(self.numbers(3)).map(
                lambda it: seen.append(os.getpid()) or it
            )
            self.assertEqual(data.distinct().count(), 3)
            with self.assertRaises(ZeroDivisionError) as caught:
                data.map(lambda line: 1 / (int(line) - 1)).collect()
        self.assertEqual(seen, [os.getpid()] * 5)
        self.assertIn("  at numbers.txt:2", caught.exception.__notes__)

    def test_bad_options(self):
        self.fails(lambda: mr.options(wrokers=1), "workers", kind=TypeError)
        with mr.options(memory="lots"):
            self.fails(mr.from_items([]).count, "memory=", "lots")

    def test_a_terminal_shows_a_bar(self):
        screen, terminal = pty.openpty()
        self.start(
            """
            import fcntl, os, termios, time
            fcntl.ioctl(2, termios.TIOCSCTTY, 0)
            def wait(_):
                while not os.path.exists("seen"):
                    time.sleep(0.01)
            mr.from_items([1]).map(wait).collect()
            """,
            stderr=terminal,
            start_new_session=True,
            env=os.environ | {"TERM": "xterm"},
        )
        os.close(terminal)
        shown = b""
        while not re.search(rb"\[-{20}\] map 0%", shown):
            shown += os.read(screen, 4096)
        self.write("seen", "")
        while not shown.endswith(b"\r\x1b[K"):
            shown += os.read(screen, 4096)
        os.close(screen)


class LargeGroupTest(Case):
    def test_it_acts_as_a_list(self):
        def probe(values):
            found = [len(values), values[-1], values[5:200_000:90_000], max(values)]
            found += [sum(values), values == list(values), 7 in values]
            values.sort(reverse=True)
            return [*found, values[0]]

        groups = (
            mr.read(self.numbers(300_000)).map(lambda n: (0, int(n))).group_by_key()
        )
        expected = list(range(300_000))
        self.assertEqual(groups.collect(), [(0, expected)])
        self.assertEqual(groups.map_values(probe).collect(), [(0, probe(expected))])
        self.assertEqual(groups.map_values(type).collect()[0][1].__name__, "LargeGroup")

    def test_one_key_larger_than_memory(self):
        def peak(_):
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        many = mr.from_items(range(8)).flat_map(
            lambda _: zip([0] * 10**6, range(10**6))
        )  # noqa: B905
        one = mr.from_items([(0, 1)])
        with mr.options(memory="16M"):
            sums = many.group_by_key().map_values(lambda it: (sum(it), peak(it)))
            ((_, (total, kilobytes)),) = sums.collect()
            self.assertEqual(one.join(many).count(), 8 * 10**6)
        self.assertEqual(total, 8 * sum(range(10**6)))
        self.assertLess(kilobytes, 100_000)  # As a list, they would take 320 MB.


if __name__ == "__main__":
    unittest.main()
