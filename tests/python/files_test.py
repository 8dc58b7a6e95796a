"""read() and write()."""

import collections
import dataclasses
import datetime
import enum
import functools
import gzip
import math
import subprocess
import unittest
from decimal import Decimal
from pathlib import Path

from cases import Case, mr


class ReadTest(Case):
    def test_lines_keep_their_bytes_and_lose_their_ends(self):
        self.write("a.txt", b"\xef\xbb\xbfone\r\n\ncaf\xe9\nlast")
        self.assertSame(mr.read("a.txt").collect(), ["one", "", "caf\udce9", "last"])
        mr.read("a.txt").write("b.txt")
        self.assertEqual(Path("b.txt").read_bytes(), b"one\n\ncaf\xe9\nlast\n")
        self.assertEqual(mr.read("b.txt", encoding="latin1").take(3)[2], "café")

    def test_folders_patterns_and_sources(self):
        self.write("logs/b.log.gz", gzip.compress(b"2\n"))
        self.write("logs/a.log", "1\n")
        self.write("-[x]", "3\n")
        both = [("logs/a.log", "1"), ("logs/b.log.gz", "2")]
        for paths in ["logs"], ["logs/*.log*"], [sorted(Path("logs").iterdir())]:
            self.assertEqual(mr.read(*paths, with_source=True).collect(), both)
        self.assertEqual(mr.read("-[x]", "logs", exclude="*.gz").collect(), ["3", "1"])
        self.fails(mr.read("logs/*.csv").collect, "logs/*.csv", kind=FileNotFoundError)

    def test_kinds_of_records(self):
        self.write("a.csv", "a,b\n\n1,2\n")
        for kind, expected in {
            "lines": ["a,b", "", "1,2"],
            "file": ["a,b\n\n1,2\n"],
            "paragraphs": ["a,b", "1,2"],
            "fixed:3": [b"a,b", b"\n\n1", b",2\n"],
            None: [{"a": "1", "b": "2"}],
        }.items():
            self.assertSame(mr.read("a.csv", records=kind).collect(), expected)
        self.assertEqual(mr.read("a.csv", header=False).take(1), [{"1": "a", "2": "b"}])

    def test_a_folder_of_tables_and_text_is_refused(self):
        self.write("in/a.csv", "a\n1\n")
        self.write("in/README", "hello\n")
        self.fails(mr.read("in").collect, "in/a.csv", "in/README", "records=")

    def test_two_columns_of_one_name_are_refused(self):
        self.write("a.csv", "a,b,a\n1,2,3\n")
        self.fails(mr.read("a.csv").collect, "a.csv", 'several columns named "a"')
        self.assertEqual(mr.read("a.csv", fields=["b"]).collect(), [{"b": "2"}])

    def test_types_follow_the_rules_of_tables(self):
        self.write("a.csv", "N;x;d;ok;s\n+5;3,50;1,25;TRUE;NA\n12,0;;NA;no;\n")
        types = {"n": int, "x": float, "d": Decimal, "ok": bool, "s": str.lower}
        self.assertSame(
            mr.read("a.csv", types=types).collect(),
            [
                {"N": 5, "x": 3.5, "d": Decimal("1.25"), "ok": True, "s": "na"},
                {"N": 12, "x": None, "d": None, "ok": False, "s": ""},
            ],
        )
        for cell, kind in ("1.5", int), ('"1,200"', float), ("$5", int), ("2", bool):
            self.write("b.csv", f"a,n\nx,1\ny,{cell}\n")
            bad = mr.read("b.csv", fields=["n"], types={"n": kind})
            self.fails(bad.collect, "b.csv:3", "'n'", cell.strip('"'), kind=ValueError)

    def test_nested_json(self):
        self.write(
            "a.jsonl", '{"g":{"n":"7","p":3.50},"x":NaN,"y":1e999}\n{"g":null}\n'
        )
        cut = mr.read("a.jsonl", fields=["g.p", "g.n"], types={"g.p": Decimal})
        self.assertSame(cut.collect(), [{"g.p": Decimal("3.50"), "g.n": "7"}, {}])
        self.assertSame(
            mr.read("a.jsonl", types={"g.n": int}).collect(),
            [{"g": {"n": 7, "p": 3.5}, "x": math.nan, "y": math.inf}, {"g": None}],
        )

    def test_a_pattern_leaves_out_the_markers_of_jobs(self):
        for name in "a", "_b", "_SUCCESS", "_temporary/a":
            self.write(f"in/{name}", f"{name}\n")
        self.assertEqual(sorted(mr.read("in/**")), ["_b", "a"])

    def test_an_empty_cell_that_does_not_convert_is_none(self):
        self.write("a.csv", b"\xef\xbb\xbfn,day\n1,\n")
        days = mr.read(
            "a.csv", types={"day": datetime.date.fromisoformat}, encoding="utf-8-sig"
        )
        self.assertEqual(days.collect(), [{"n": "1", "day": None}])

    def test_take_reads_a_pipe_once(self):
        script = self.start(
            'print(mr.read("-").filter(lambda it: it == "y").take(1))',
            stdin=subprocess.PIPE,
        )
        self.assertEqual(script.communicate("x\n" * 2_000_000 + "y")[0], "['y']\n")

    def test_take_warns_of_a_field_that_it_has_not_met(self):
        rows = mr.read(self.write("a.jsonl", '{"a":1}'), fields=["b"])
        self.assertIn('has the field "b"', self.printed(lambda: rows.take(1))[1])

    def test_empty_input(self):
        for name, text in ("a.txt", ""), ("a.csv", "a,b\n"), ("a.jsonl", ""):
            data = mr.read(self.write(name, text))
            self.assertEqual((data.count(), data.take(1), data.top(1)), (0, [], []))

    def test_take_reads_only_as_far_as_it_must(self):
        rows = "".join(f'{i},"a\nb"\n' for i in range(1_500_000))
        numbers = mr.read(self.write("a.csv", f"n,t\n{rows}bad\n"), types={"n": int})
        numbers = numbers.map(lambda row: row["n"])
        self.assertEqual(numbers.take(3), [0, 1, 2])
        rare = numbers.filter(lambda n: n % 200_000 == 0)
        self.assertEqual(rare.take(3), [0, 200_000, 400_000])
        self.fails(lambda: rare.take(9), "a.csv:3000002")
        self.assertEqual(mr.from_items(range(99)).take(70), list(range(70)))


class WriteTest(Case):
    def written(self, records, name, **options):
        mr.from_items(records).write(name, overwrite=True, **options)
        return Path(name).read_text()

    def test_rows_get_all_columns(self):
        rows = [
            {"a": 1.0},
            {"b": "x,y", "a": None},
            {"c": [1, True], 4: False},
            {"a": ""},
        ]
        self.assertEqual(
            self.written(rows, "o.csv"),
            'a,b,c,4\n1.0,,,\n,"x,y",,\n,,"[1,true]",False\n,,,""\n',
        )

    def test_lines_and_tuples(self):
        records = ['5" disk', ("a b", 1, "x\ty"), 7]
        self.assertEqual(self.written(records, "o.txt"), '5" disk\na b\t1\t"x\ty"\n7\n')
        self.assertEqual(self.written(records, "o.csv"), '5" disk\na b,1,x\ty\n7\n')
        self.assertEqual(self.written(records[1:], "o.jsonl"), '["a b",1,"x\\ty"]\n7\n')
        self.assertEqual(self.written([], "o.csv"), "")
        self.assertEqual(self.written([('"a', 1)], "o.txt"), '"a\t1\n')
        self.assertEqual(self.written([('"a', 1)], "o.tsv"), '"""a"\t1\n')

    def test_nan_is_an_empty_cell_and_an_enum_is_its_value(self):
        row = {"x": math.nan, "kind": enum.Enum("Kind", {"A": "a"}).A, "y": math.inf}
        self.assertEqual(self.written([row], "o.csv"), "x,kind,y\n,a,inf\n")

    def test_records_with_named_fields_are_rows(self):
        for make in collections.namedtuple, dataclasses.make_dataclass:
            records = [make("Pair", ["a", "b"])(1, "x,y")]
            self.assertEqual(self.written(records, "o.csv"), 'a,b\n1,"x,y"\n')
            self.assertEqual(self.written(records, "o.jsonl"), '{"a":1,"b":"x,y"}\n')

    def test_options_for_reading_are_refused(self):
        self.fails(lambda: self.written([], "o.csv", separator=";"), kind=TypeError)
        self.fails(lambda: mr.read("a.csv", header=None), "False", kind=TypeError)

    def test_json_of_other_types(self):
        row = {"d": datetime.date(2020, 1, 2), "m": Decimal("1.10"), "n": math.nan}
        row |= {"i": -math.inf, "big": 10**30, "s": {3}, "t": "\udcff", 5: 1e-7}
        self.assertEqual(
            self.written([row], "o.jsonl"),
            '{"d":"2020-01-02","m":1.10,"n":null,"i":-1e999,'
            f'"big":{10**30},"s":[3],"t":"\\udcff","5":1e-07}}\n',
        )
        self.fails(lambda: self.written([{"a": print}], "o.jsonl"), kind=TypeError)

    def test_dicts_and_lines_do_not_mix(self):
        for name in "o.csv", "o.jsonl":
            mixed = mr.from_items([0]).flat_map(lambda _: [{"a": 1}, "a"])
            self.fails(lambda: mixed.write(name), "both dicts and other")  # noqa: B023
        self.assertEqual(self.names(), [])

    def test_a_folder_has_the_format_of_the_input(self):
        table = mr.read(self.write("in.tsv", "k\tv\na\t1\nb\t2\n"))
        table.write("rows")
        self.assertEqual(Path("rows/mr-out-0.tsv").read_text(), "k\tv\na\t1\nb\t2\n")
        table.map(lambda row: row["k"] + '"').write("lines")
        self.assertEqual(Path("lines/mr-out-0").read_text(), 'a"\nb"\n')
        table.write("json", format="jsonl", compress="gzip")
        self.assertEqual(self.names("json"), ["_SUCCESS", "mr-out-0.jsonl.gz"])
        self.assertEqual(mr.read("json").collect(), table.collect())

    def test_by_key(self):
        rows = [{"k": "a", "v": 1}, {"k": "b", "v": 2}, {"k": "a", "v": 3}]
        for kind in "csv", "jsonl":
            mr.from_items(rows).write(kind, output_by_key=True, format=kind)
            found = mr.read(f"{kind}/k=a", types={"v": int}).collect()
            self.assertEqual(found, rows[::2])

    def test_nothing_is_replaced_unasked(self):
        for name in "out", "out.txt":
            mr.from_items("a").write(name)
            again = functools.partial(mr.from_items("b").write, name)
            self.fails(again, "overwrite=True", kind=FileExistsError)
            self.assertEqual(mr.read(name).collect(), ["a"])


if __name__ == "__main__":
    unittest.main()
