"""What a job does besides giving records: counters, loops, printing, memory."""

import dataclasses
import decimal
import functools
import operator
import os
import pty
import random
import re
import resource
import sys
import unittest

from cases import Case, mr, wait_until


@dataclasses.dataclass
class Visit:
    page: str


class JobTest(Case):
    def test_a_function_runs_once_for_each_record(self):
        mr.options(workers=1)  # A second could start a copy of a slow task.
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
        mr.options(workers=1)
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

    def test_a_class_that_comes_back_is_left_as_it_is(self):
        rate = [1]

        @dataclasses.dataclass
        class Price:
            amount: int

            def scaled(self):
                return self.amount * rate[0]

        for workers in 0, 2:
            with mr.options(workers=workers):
                prices = mr.from_items([3]).map(Price)
                self.assertEqual(
                    prices.map(dataclasses.asdict).take(1), [{"amount": 3}]
                )
                (price,) = prices.collect()
            rate[0] += 1
            self.assertEqual((type(price), price.scaled()), (Price, 3 * rate[0]))

    def test_cached_functions_and_the_decimal_context_travel(self):
        @functools.cache
        def factorial(n):
            return n * factorial(n - 1) if n else decimal.Decimal(1)

        with decimal.localcontext(decimal.Context(prec=2)):
            mr.from_items([6]).map(factorial).write("o.txt")
        self.assertEqual(mr.read("o.txt").collect(), ["7.2E+2"])

    def test_each_task_draws_its_own_random_numbers(self):
        draw = random.Random(1).random
        numbers = mr.from_items(range(500)).map(lambda _: draw())
        drawn = numbers.collect()
        self.assertEqual(len(set(drawn)), 500)
        with mr.options(workers=1):
            self.assertEqual(numbers.collect(), drawn)
        own = mr.from_items([random.Random(7)]).map(random.Random.random)
        self.assertEqual(own.collect(), [random.Random(7).random()])

    def test_matches_of_a_join_share_no_object(self):
        def merge(pair):
            left, right = pair[1]
            left.append(right.pop())
            return left

        lefts, rights = (mr.from_items((0, [it]) for it in two) for two in ("ab", "xy"))
        found = lefts.join(rights).map(merge).map("".join).collect()
        self.assertEqual(found, ["ax", "ay", "bx", "by"])

    def test_options_without_with_last_and_reach_threads(self):
        out = self.run_script(
            """
            import threading
            mr.options(memory="lots")
            with mr.options(memory="64M", workers=1):
                print(mr.from_items([1]).count())
            threading.excepthook = lambda it: print("lots" in str(it.exc_value))
            threading.Thread(target=mr.from_items([1]).count).start()
            """
        )
        self.assertEqual(out, "1\nTrue\n")

    def test_all_workers_agree_on_hash(self):
        self.assertEqual(mr.from_items("a" * 64).map(hash).distinct().count(), 1)

    def test_an_iterator_that_is_dropped_ends_its_job(self):
        records = iter(mr.read(self.numbers(500_000)))
        self.assertEqual(next(records), "0")
        del records
        wait_until(lambda: not self.processes())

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

    def test_a_loop_sees_what_it_changes(self):
        def visit(values):
            for value in values:
                if value == 5:
                    values[7:] = [-1]
                yield value

        groups = mr.from_items([0]).flat_map(lambda _: ((0, n) for n in range(200_000)))
        found = groups.group_by_key().flat_map(lambda it: visit(it[1])).collect()
        self.assertEqual(found, [*range(7), -1])

    def test_changes_to_its_values_are_kept(self):
        def change(rows):
            kept = [row["tags"] for row in rows if row["n"] % 7000 == 0]
            for number, row in enumerate(rows):
                row["rank"] = number
            rows[5]["rank"] = -1
            for tags in kept:
                tags.append("kept")
            return rows

        def make(_):
            return [(0, {"n": n, "tags": []}) for n in range(150_000)]

        groups = mr.from_items([0]).flat_map(make).group_by_key()
        expected = change([row for _, row in make(0)])
        self.assertSame(groups.flat_map(lambda it: change(it[1])).collect(), expected)

    def test_dicts_that_pass_through_batches_are_let_go(self):
        def peak(_):
            return [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]

        rows = mr.from_items([0]).flat_map(
            lambda _: ((0, {"n": n}) for n in range(10**6))
        )
        peaks = rows.group_by_key().flat_map(lambda it: it[1]).map_batches(peak)
        self.assertLess(max(peaks), 120_000)  # All of them would take 230 MB.

    def test_one_key_larger_than_memory(self):
        def peak(_):
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        many = mr.from_items(range(8)).flat_map(
            lambda _: ((0, i) for i in range(10**6))
        )
        one = mr.from_items([(0, 1)])
        with mr.options(memory="16M"):
            sums = many.group_by_key().map_values(lambda it: (sum(it), peak(it)))
            ((_, (total, kilobytes)),) = sums.collect()
            self.assertEqual(one.join(many).count(), 8 * 10**6)
        self.assertEqual(total, 8 * sum(range(10**6)))
        self.assertLess(kilobytes, 100_000)  # As a list, they would take 320 MB.


if __name__ == "__main__":
    unittest.main()
