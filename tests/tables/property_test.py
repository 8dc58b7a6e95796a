"""Random tables at tiny split sizes, against Python's csv, json and decimal.

MILLRACE_SEEDS=N runs more seeds.
"""

import decimal
import json
import os
import random
import unittest
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

from jobs import JobCase, csv_text, mapper, parse_csv, parse_json

SEEDS = range(int(os.environ.get("MILLRACE_SEEDS", "25")))
COLUMNS = ["id", "key", "text", "x"]
PIECES = [
    "a",
    "B",
    "é",
    "😀",
    " ",
    '"',
    '""',
    ",",
    ";",
    "\t",
    "\n",
    "\r\n",
    "\\",
    "\x01",
]
ROW_LOOKALIKES = ["\n1,a,b,2\n", '\n3,"a","b",4\n', '",\n', '\n"', "\n5;a;b;6\n", '","']
decimal.getcontext().prec = 1000


def random_text(rng):
    pieces = PIECES + rng.choice([[], ROW_LOOKALIKES * 3])
    return "".join(rng.choices(pieces, k=rng.choice([0, 1, 1, 2, 5, 40])))


def random_number(rng):
    """Never three decimals, which might be thousands in a file with semicolons."""
    digits = rng.choice([1, 2, 4, 7, 9, 18, 19, 25, 45])
    whole = rng.randrange(-(10**digits), 10**digits)
    fraction = "".join(rng.choices("0123456789", k=rng.choice([1, 2, 4, 17, 30])))
    exponent = rng.randrange(-70, 70)
    spellings = [f"{whole}", f"{whole}.{fraction}", f"{whole}.{fraction}e{exponent}"]
    return rng.choices([*spellings, "", "0"], weights=[6, 6, 1, 1, 1])[0]


def random_rows(rng, first_id=0):
    keys = [random_text(rng) for _ in range(rng.choice([1, 4, 30]))]
    return [
        {
            "id": str(first_id + i),
            "key": rng.choice(keys),
            "text": rng.choice([random_text(rng), f'{i % 3}" disk']),
            "x": random_number(rng),
        }
        for i in range(rng.choice([1, 5, 60]))
    ]


def as_csv(rng, rows, columns, delimiter):
    """As a writer that quotes only what it must, so `5" disk` stays bare."""
    end = rng.choice(["\n", "\r\n", "\r"])

    def cell(text):
        is_bare = not text.startswith('"') and not set(text) & set(delimiter + "\r\n")
        if is_bare and rng.random() < 0.8:
            return text
        return '"' + text.replace('"', '""') + '"'

    table = [columns, *([row[name] for name in columns] for row in rows)]
    text = "".join(delimiter.join(map(cell, row)) + end for row in table)
    assert parse_csv(text, delimiter) == table
    return text if rng.random() < 0.8 else text.removesuffix(end)


def as_json(rng, rows, columns):
    def line(row):
        members = []
        for name in (
            columns if rng.random() < 0.7 else rng.sample(columns, len(columns))
        ):
            value = json.dumps(row[name], ensure_ascii=rng.random() < 0.2)
            if name == "x":
                value = row[name] or "null"
            members.append(f'"{name}":{rng.choices(["", " "], [9, 1])[0]}{value}')
        return "{" + ",".join(members) + "}"

    return "".join(line(row) + rng.choice(["\n", "\n", "\r\n", "\n\n"]) for row in rows)


class PropertyCase(JobCase):
    def for_each_seed(self, check):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                check(random.Random(seed))

    def write_input(self, rng, name, rename=None):
        """Returns the rows of a few files, and the arguments that name them."""
        rows = []
        folder = f"{name}-{rng.getrandbits(40)}"
        for number in range(rng.choice([1, 1, 3])):
            more = random_rows(rng, len(rows))
            if rename:
                more = [rename(row) for row in more]
            columns = list(more[0])
            if number > 0:
                rng.shuffle(columns)
            kind = rng.choice([",", ",", ";", "\t", "json"])
            if kind == "json":
                self.write(f"{folder}/{number}.jsonl", as_json(rng, more, columns))
            else:
                extension = "tsv" if kind == "\t" else "csv"
                text = as_csv(rng, more, columns, kind)
                self.write(f"{folder}/{number}.{extension}", text)
            rows += more
        return rows, folder

    def run_job(self, rng, job):
        """The result's rows, with text for each cell, from any of the formats."""
        kind = rng.choice(["csv", "tsv", "jsonl"])
        options = (
            f"--format {kind} -r {rng.choice([1, 3])}"
            f" --split-size {rng.choice([13, 60, 300, 1 << 20])}"
            f" --memory {rng.choice(['64K', '32M'])}"
        )
        program = rng.choice(["mrrun"] * 5 + ["mrsequential"])
        if program == "mrsequential":
            text = self.shell(f"mrsequential -o - --format {kind} {job}")
        else:
            text = self.output(f"{options} {job}")
        if kind == "jsonl":
            rows = [
                json.loads(line, parse_float=str, parse_int=str)
                for line in text.split("\n")[:-1]
            ]
            return [{name: value or "" for name, value in row.items()} for row in rows]
        header, *rows = parse_csv(text, "\t" if kind == "tsv" else ",")
        return [dict(zip(header, row, strict=True)) for row in rows]

    def assert_same_rows(self, got, expected):
        def in_order(rows):
            return sorted(sorted(row.items()) for row in rows)

        self.assertEqual(in_order(got), in_order(expected))


def plain(number):
    return "0" if number == 0 else format(number.normalize(), "f")


class GroupPropertyTest(PropertyCase):
    def test_group(self):
        def check(rng):
            rows, folder = self.write_input(rng, "in")
            by = rng.choice([[], ["key"], ["key", "text"]])
            distinct = rng.random() < 0.5
            compute = "count,sum:x,min:x,max:x,mean:x" + ",distinct:text" * distinct
            got = self.run_job(
                rng, f"group -D by={','.join(by)} -D compute={compute} {folder}"
            )
            groups = defaultdict(list)
            for row in rows:
                groups[tuple(row[name] for name in by)].append(row)
            expected = []
            for key, members in groups.items():
                xs = [Decimal(row["x"]) for row in members if row["x"]]
                result = dict(zip(by, key, strict=True)) | {"count": str(len(members))}
                for name, fold in {"sum": sum, "min": min, "max": max}.items():
                    result[f"{name}_x"] = plain(fold(xs)) if xs else ""
                result["mean_x"] = (
                    repr(float(Fraction(sum(xs)) / len(xs))) if xs else ""
                )
                if distinct:
                    texts = {row["text"] for row in members if row["text"].strip(" \t")}
                    result["distinct_text"] = str(len(texts))
                expected.append(result)
            for row in got:
                row["mean_x"] = row["mean_x"] and repr(float(row["mean_x"]))
            self.assert_same_rows(got, expected)

        self.for_each_seed(check)

    def test_sum(self):
        def check(rng):
            pairs = [(rng.choice("abc"), random_number(rng) or "1") for _ in range(400)]
            self.write("in", "".join(f"{key}\t{number}\n" for key, number in pairs))
            program, fold = rng.choice(
                [
                    ("sum", sum),
                    ("--reducer sum", sum),
                    ("--reducer min", min),
                    ("--reducer max", max),
                ]
            )
            expected = "".join(
                f"{key}\t{plain(fold(Decimal(x) for k, x in pairs if k == key))}\n"
                for key in "abc"
            )
            job = f"-r 1 --split-size {rng.choice([900, 99999])} {program} in"
            self.assertEqual(self.output(job), expected)

        self.for_each_seed(check)


class OrderPropertyTest(PropertyCase):
    def test_sort(self):
        def check(rng):
            rows, folder = self.write_input(rng, "in")
            order = rng.sample(
                ["key", "text:r", "x:n", "x:nr", "key:r"], rng.choice([1, 2])
            )
            limit = rng.choice([None, None, 1, 7])
            for part in reversed(order):
                name, _, flags = part.partition(":")
                if "n" in flags:
                    sign = -1 if "r" in flags else 1
                    rows.sort(
                        key=lambda row, s=sign: (
                            not row["x"],
                            s * Decimal(row["x"] or 0),
                        )
                    )
                else:
                    rows.sort(
                        key=lambda row, n=name: row[n].encode(), reverse="r" in flags
                    )
            job = (
                f"sort -D by={','.join(order)} {folder}"
                + f" -D limit={limit}" * bool(limit)
            )
            self.assertEqual(self.run_job(rng, job), rows[:limit])

        self.for_each_seed(check)

    def test_uniq(self):
        def check(rng):
            rows, folder = self.write_input(rng, "in")
            by = rng.choice([["key"], ["text", "key"]])
            firsts = {}
            for row in rows:
                firsts.setdefault(tuple(row[name] for name in by), row)
            job = f"uniq -D by={','.join(by)} {folder}"
            if rng.random() < 0.5:
                self.assert_same_rows(self.run_job(rng, job), firsts.values())
            else:
                got = self.run_job(rng, f"{job} -D order=input")
                self.assertEqual(got, list(firsts.values()))

        self.for_each_seed(check)


class JoinPropertyTest(PropertyCase):
    def test_join(self):
        def check(rng):
            lefts, left_folder = self.write_input(rng, "left")
            on = rng.choice([["key"], ["key", "text"]])

            def to_right(row):
                like = rng.choice(lefts) if rng.random() < 0.5 else row
                return {name: like[name] for name in on} | {
                    "id": row["id"],
                    "more": row["text"],
                }

            rights, right_folder = self.write_input(rng, "right", to_right)
            how = rng.choice(["inner", "left", "full", "anti"])

            def match(left, right):
                return all(left[name] and left[name] == right[name] for name in on)

            def joined(left, right):
                return left | {"id_right": right["id"], "more": right["more"]}

            expected = [joined(a, b) for a in lefts for b in rights if match(a, b)]
            alone = [a for a in lefts if not any(match(a, b) for b in rights)]
            if how != "inner":
                expected += [joined(left, {"id": "", "more": ""}) for left in alone]
            if how == "full":
                expected += [
                    joined(
                        dict.fromkeys(COLUMNS, "") | {name: b[name] for name in on}, b
                    )
                    for b in rights
                    if not any(match(a, b) for a in lefts)
                ]
            job = f"join -D on={','.join(on)} -D how={how} {left_folder} {right_folder}"
            self.assert_same_rows(
                self.run_job(rng, job), alone if how == "anti" else expected
            )

        self.for_each_seed(check)


class CommandPropertyTest(PropertyCase):
    def test_a_reader_of_csv_sees_each_row_once(self):
        program = mapper(
            "import csv, json\n"
            "for row in csv.DictReader(open(0, newline='')): print(json.dumps(row))"
        )

        def check(rng):
            rows = random_rows(rng)
            text = rng.choice(
                [
                    as_csv(rng, rows, COLUMNS, ","),
                    csv_text([COLUMNS, *(r.values() for r in rows)]),
                ]
            )
            self.write("a.csv", text)
            size = len(text) // rng.choice([1, 3, 6]) + 1
            got = self.output(f"--header --split-size {size} {program} a.csv")
            self.assertEqual(parse_json(got), rows)

        self.for_each_seed(check)


if __name__ == "__main__":
    unittest.main()
