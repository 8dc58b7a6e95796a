"""Random chains and files give what plain Python gives."""

import collections
import csv
import datetime
import enum
import functools
import json
import math
import operator
import random
import unittest
import zlib
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from cases import Case, mr, seeds

Point = collections.namedtuple("Point", "x y")


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 256


class Name(str):
    def __repr__(self):
        return f"Name({str.__repr__(self)})"


TEXTS = ["", "a", "a\0", "a\0b", "ab", "é", "\udcff", "\udcc3\udca9", "\uffff", "😀"]
EDGES = [0, 1, 255, 256, 2**53, 2**63, 2**64, 10**30]


def random_number(rng):
    whole = rng.choice(EDGES) * rng.choice([1, -1]) + rng.randint(-1, 1)
    small = rng.randint(-2, 2)
    return rng.choice(
        [
            *(whole, small, float(whole), float(small), small / 10, whole + 0.5),
            *(small > 0, -0.0, math.inf * (small or 1), 5e-324 * small, 1e308),
            *(Fraction(whole, 3), Fraction(small, 10), Decimal(small) / 10),
            Fraction(small, 10)
            + Fraction(rng.randint(1, 9), rng.randint(1, 9) * 10**25),
            *(Decimal(whole), rng.choice(list(Level))),
        ]
    )


def random_key(rng, depth=0):
    kind = rng.randrange(9 if depth < 2 else 6)
    if kind < 3:
        return random_number(rng)
    text = rng.choice(TEXTS)
    if kind < 6:
        return rng.choice([None, text, text, Name(text), text.encode(errors="replace")])
    parts = tuple(random_key(rng, depth + 1) for _ in range(rng.randrange(3)))
    return Point(*parts) if len(parts) == 2 and rng.random() < 0.3 else parts


def random_value(rng, depth=0):
    kind = rng.randrange(8 if depth < 3 else 4)
    if kind < 4:
        return rng.choice([random_key(rng), datetime.date(2000, 1, 1 + kind), math.nan])
    parts = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return [parts, tuple(parts), *[{random_key(rng): it for it in parts}] * 2][kind - 4]


def rank(key):
    """Extends < to keys of different kinds."""
    if isinstance(key, tuple):
        return 4, tuple(map(rank, key))
    if key is None:
        return (0,)
    if isinstance(key, Decimal):
        key = Fraction(key)
    return 2 if isinstance(key, str) else 3 if isinstance(key, bytes) else 1, key


def number_of(value):
    return zlib.crc32(ascii(value).encode())


def grouped(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return list(groups.items())


def joined(lefts, rights, how):
    of_right, of_left = dict(grouped(rights)), dict(grouped(lefts))
    result = []
    for key, left in lefts:
        if key in of_right and how != "anti":
            result += [(key, (left, right)) for right in of_right[key]]
        elif key not in of_right and how in ("left", "full", "anti"):
            result.append((key, (left, None)))
    if how in ("right", "full"):
        for key, values in of_right.items():
            result += [(key, (None, it)) for it in values if key not in of_left]
    return result


class Chain:
    """A dataset of pairs, beside the list that it should be."""

    def __init__(self, rng, has_one_reducer):
        self.rng = rng
        self.has_one_reducer = has_one_reducer
        self.keys = [random_key(rng) for _ in range(rng.choice([1, 5, 40]))]
        count = rng.choice([0, 1, 30, 200])
        self.plain = [(rng.choice(self.keys), random_value(rng)) for _ in range(count)]
        self.data = mr.from_items(self.plain)
        self.earlier = []

    def grow(self):
        self.earlier.append((self.data, self.plain))
        steps = [name for name in vars(Chain) if name.startswith("do_")]
        getattr(self, self.rng.choice(steps))()

    def map(self, function):
        self.data, self.plain = self.data.map(function), list(map(function, self.plain))

    def shuffled(self, data, plain):
        """Keys come in order only within a reducer."""
        self.data = data if self.has_one_reducer else data.sort_by(lambda it: it[0])
        self.plain = sorted(plain, key=lambda pair: rank(pair[0]))

    def do_new_keys(self):
        keys = self.keys
        self.map(lambda pair: (keys[number_of(pair) % len(keys)], pair[1]))

    def do_filter(self):
        self.data = self.data.filter(lambda pair: number_of(pair) % 4)
        self.plain = [pair for pair in self.plain if number_of(pair) % 4]

    def do_flat_map(self):
        def repeat(pair):
            yield from [pair] * (number_of(pair) % 3)

        self.data = self.data.flat_map(repeat)
        self.plain = [it for pair in self.plain for it in repeat(pair)]

    def do_map_batches(self):
        self.data = self.data.map_batches(lambda some: [(k, [v]) for k, v in some])
        self.plain = [(key, [value]) for key, value in self.plain]

    def do_map_values(self):
        self.data = self.data.map_values(number_of)
        self.plain = [(key, number_of(value)) for key, value in self.plain]

    def do_group(self):
        self.shuffled(self.data.group_by_key(), grouped(self.plain))

    def do_reduce(self):
        fold = self.rng.choice(
            [operator.add, min, max, lambda a, b: (a * 3 + b) % 1000]
        )
        kinds = [[int], [lambda it: it / 7], [lambda it: it << 60]]
        if fold is not operator.add:
            kinds.append([int, int, float, bool])
        makers = self.rng.choice(kinds)
        self.map(
            lambda it: (it[0], makers[number_of(it) % len(makers)](number_of(it) % 9))
        )
        plain = [(key, functools.reduce(fold, it)) for key, it in grouped(self.plain)]
        self.shuffled(self.data.reduce_by_key(fold), plain)

    def do_count(self):
        self.map(lambda pair: pair[0])
        self.shuffled(
            self.data.count_by_value(), collections.Counter(self.plain).items()
        )

    def do_distinct(self):
        self.map(lambda pair: pair[0])
        data = self.data.distinct().map(lambda key: (key, None))
        self.shuffled(data, dict.fromkeys(self.plain).items())

    def do_sort(self):
        reverse = self.rng.random() < 0.5
        self.data = self.data.sort_by(lambda pair: pair[0], reverse=reverse)
        self.plain = sorted(self.plain, key=lambda it: rank(it[0]), reverse=reverse)

    def do_join(self):
        data, plain = self.rng.choice(self.earlier)
        how = self.rng.choice(["inner", "left", "right", "full", "anti"])
        if len(expected := joined(self.plain, plain, how)) < 3000:
            self.shuffled(self.data.join(data, how=how), expected)

    def do_repeat(self):
        fixed, plain_fixed = self.rng.choice(self.earlier)
        uses_it_twice = self.rng.random() < 0.5
        rounds = self.rng.randint(1, 3)

        def step(last):
            pairs = last.join((last if uses_it_twice else fixed).group_by_key(), "left")
            return pairs.map_values(number_of).sort_by(lambda pair: pair[0])

        self.data = self.data.repeat(step, max_rounds=rounds)
        for _ in range(rounds):
            other = grouped(self.plain if uses_it_twice else plain_fixed)
            pairs = [(k, number_of(v)) for k, v in joined(self.plain, other, "left")]
            self.plain = sorted(pairs, key=lambda pair: rank(pair[0]))


class ChainPropertyTest(Case):
    def test_random_chains(self):
        for seed in seeds(30):
            rng = random.Random(seed)
            reducers = rng.choice([1, 1, 3, None])
            chain = Chain(rng, has_one_reducer=reducers == 1)
            for _ in range(rng.randint(1, 6)):
                chain.grow()
            options = mr.options(reducers=reducers, workers=rng.choice([0, 1, 2]))
            with self.subTest(seed=seed), options:
                self.assertSame(chain.data.collect(), chain.plain)

    def test_keys_sort_and_group(self):
        for seed in seeds(3):
            rng = random.Random(seed)
            keys = [random_key(rng) for _ in range(5000)]
            data = mr.from_items(keys)
            with self.subTest(seed=seed), mr.options(reducers=1):
                for reverse in False, True:
                    expected = sorted(keys, key=rank, reverse=reverse)
                    self.assertSame(data.sort_by(reverse=reverse).collect(), expected)
                counts = collections.Counter(keys).items()
                expected = sorted(counts, key=lambda pair: rank(pair[0]))
                self.assertSame(data.count_by_value().collect(), expected)

    def test_sums_do_not_depend_on_the_splits(self):
        rng = random.Random(0)
        values = [rng.choice([1, 2**62, 0.1, 3, 7]) for _ in range(3000)]
        self.write("in.jsonl", "".join(f'{{"v":{it}}}\n' for it in values))
        total = (
            mr.read("in.jsonl").map(lambda e: (0, e["v"])).reduce_by_key(operator.add)
        )
        floats = functools.reduce(operator.add, (it for it in values if it == 0.1))
        for size in 300, 5000, "1M":
            with mr.options(split_size=size):
                expected = sum(it for it in values if it != 0.1) + floats
                self.assertSame(total.collect(), [(0, expected)])


def random_text(rng):
    pieces = ["a", "Zz", " ", ",", '"', "\n", "\r\n", "\t", "\\", "é", "😀", "1", "\b"]
    return "".join(rng.choices(pieces, k=rng.randrange(6)))


def random_json(rng, depth=0):
    kind = rng.randrange(6 if depth < 3 else 4)
    if kind < 4:
        number = rng.choice([rng.random() * 10.0 ** rng.randint(-30, 30), -0.0, 1e16])
        whole = rng.choice(EDGES) * rng.choice([1, -1])
        return [random_text(rng), number, whole, rng.choice([None, True, False])][kind]
    parts = [random_json(rng, depth + 1) for _ in range(rng.randrange(4))]
    return parts if kind == 4 else {random_text(rng): it for it in parts}


class FilePropertyTest(Case):
    def test_json_is_read_and_written_as_json_does(self):
        for seed in seeds(4):
            rng = random.Random(seed)
            names = ["a", "b", "a rather long name of a key", "é"]
            rows = [
                {name: random_json(rng) for name in rng.sample(names, rng.randrange(5))}
                for _ in range(300)
            ]
            styles = [{}, {"ensure_ascii": False}, {"separators": (" , ", " : ")}]
            lines = [json.dumps(row, **rng.choice(styles)) + "\n" for row in rows]
            self.write("in.jsonl", "".join(lines))
            with (
                self.subTest(seed=seed),
                mr.options(split_size=rng.choice([999, None])),
            ):
                self.assertSame(mr.read("in.jsonl").collect(), rows)
                cut = [
                    {name: row[name] for name in "bé" if name in row} for row in rows
                ]
                self.assertSame(mr.read("in.jsonl", fields=["b", "é"]).collect(), cut)
                mr.read("in.jsonl").write("out.jsonl", overwrite=True)
                lines = Path("out.jsonl").read_bytes().splitlines()
                self.assertSame(list(map(json.loads, lines)), rows)

    def test_runs_of_alike_lines_and_their_numbers(self):
        for seed in seeds(4):
            rng = random.Random(seed)

            def number(rng=rng):
                digits = str(rng.randrange(10 ** rng.randint(1, 19)))
                point = rng.randint(1, len(digits))
                fraction = f".{digits[point:]}".rstrip(".")
                return rng.choice(["", "-"]) + digits[:point] + fraction

            lines = []
            for _ in range(60):
                # A key may come twice.
                keys = rng.choices(
                    ["a", "b", "ab", "\\u0061", "k" * 40], k=rng.randrange(5)
                )
                for _ in range(rng.choice([1, 40])):
                    values = [number(), json.dumps(random_text(rng))]
                    inner = ",".join(f'"{key}":{rng.choice(values)}' for key in keys)
                    lines.append(f'{{{inner}{"," * bool(keys)}"in":[{{{inner}}}]}}')
            found = mr.read(self.write("in.jsonl", "\n".join(lines)))
            with self.subTest(seed=seed), mr.options(split_size="1M"):
                self.assertSame(found.collect(), list(map(json.loads, lines)))

    def test_csv_is_read_and_written_as_csv_does(self):
        for seed in seeds(4):
            rng = random.Random(seed)
            rows = [
                {"id": str(i), "a b": random_text(rng), "c": random_text(rng)}
                for i in range(300)
            ]
            with open("in.csv", "w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, rows[0], delimiter=rng.choice(",;\t"))
                writer.writeheader()
                writer.writerows(rows)

            def some_columns(row):
                chosen = random.Random(row["id"]).sample(list(row), 2)
                return {name: row[name] for name in chosen}

            with (
                self.subTest(seed=seed),
                mr.options(split_size=rng.choice([499, None])),
            ):
                self.assertSame(mr.read("in.csv").collect(), rows)
                mr.read("in.csv").map(some_columns).write("out.csv", overwrite=True)
                with open("out.csv", newline="", encoding="utf-8") as file:
                    written = list(csv.DictReader(file))
                blank = dict.fromkeys(rows[0], "")
                self.assertEqual(written, [blank | some_columns(row) for row in rows])


if __name__ == "__main__":
    unittest.main()
