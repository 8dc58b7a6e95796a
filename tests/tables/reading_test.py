"""Files as people save them give the clean file's result, or a clear message."""

import gzip
import json
import unittest

from jobs import PLUGIN, JobCase, csv_text, mapper

ROWS = [
    ["name", "note", "x"],
    ["Ann", 'said "hi", twice', "1.5"],
    ["ann", "two\nlines", "2"],
    ["Zoë", "a;b|c\td", "-4"],
    ["Ann", "", "10"],
]
GROUP = "group -D by=name -D compute=count,sum:x"
TOTALS = [
    ["name", "count", "sum_x"],
    ["Ann", "2", "11.5"],
    ["Zoë", "1", "-4"],
    ["ann", "1", "2"],
]
CLEAN = csv_text(ROWS, lineterminator="\n")
WHOLE = ROWS[:1] + sorted(ROWS[1:])


class SavedFormsTest(JobCase):
    def same_as_clean(self, forms):
        for name, contents in forms.items():
            self.write(name, contents)
            for size in ("1M", "9"):
                with self.subTest(name=name, size=size):
                    job = f"--split-size {size} -r 2 {name}"
                    self.assertEqual(self.table(f"{GROUP} {job}"), TOTALS)
                    self.assertEqual(self.table(f"sort -D by=x:n {job}"), WHOLE)

    def test_quotes_line_ends_and_marks(self):
        self.same_as_clean(
            {
                "lf.csv": CLEAN,
                "crlf.csv": csv_text(ROWS),
                "cr.csv": csv_text(ROWS).replace("\r\n", "\r"),
                "all-quoted.csv": csv_text(ROWS, quoting=1),
                "no-last-end.csv": CLEAN[:-1],
                "mark.csv": "\ufeff" + CLEAN,
                "utf16.csv": CLEAN.encode("utf-16"),
                "packed.CSV.gz": gzip.compress(CLEAN.encode()),
                "unnamed": CLEAN,
            }
        )

    def test_separators(self):
        semicolons = csv_text(ROWS, delimiter=";")
        self.same_as_clean(
            {
                "semicolons.csv": semicolons,
                "tabs.csv": csv_text(ROWS, delimiter="\t"),
                "tabs.tsv": csv_text(ROWS, delimiter="\t"),
                "bars.csv": csv_text(ROWS, delimiter="|"),
                "excel.csv": "\ufeffsep=;\r\n" + semicolons,
            }
        )

    def test_titles_and_blank_rows(self):
        self.same_as_clean(
            {
                "title.csv": "Sales report\n" + CLEAN,
                "padded.csv": "Sales report,,\n,,\n" + CLEAN,
                "comma.csv": "Sales, 2024\nBy region\n\n" + CLEAN,
                "other.csv": "Sales, 2024\n" + csv_text(ROWS, delimiter=";"),
                "two.csv": "Sales,,\nMade:,today,\n,,\n" + CLEAN,
                "above.csv": "\n \n" + CLEAN,
                "blanks.csv": csv_text(ROWS).replace("\r\n", "\n\n,,\n,\n \n"),
                "windows.csv": csv_text(ROWS, lineterminator="\r\r\n"),
            }
        )


class HeaderTest(JobCase):
    def test_two_separators_are_refused(self):
        self.write("a.csv", "name;price, EUR\ntea;3,50\n")
        self.refused("group a.csv", "a.csv", '";"', '","', "--separator")
        self.assertEqual(self.table("group -D by=name a.csv")[1], ["tea", "1"])
        job = "--separator ';' group -D 'compute=sum:price\\, EUR' a.csv"
        self.assertEqual(self.table(job), [["sum_price, EUR"], ["3.5"]])

    def test_the_rows_settle_the_separator(self):
        self.write("a.csv", "name,note;more\nann,hi\nbob,a;b\n")
        self.assertEqual(self.table("group a.csv"), [["count"], ["2"]])

    def test_case_and_padding(self):
        self.write("a.csv", " NAME ,Größe\nann,1\n")
        job = "group -D by=name -D compute=sum:GRÖßE a.csv"
        self.assertEqual(self.table(job), [["name", "sum_GRÖßE"], ["ann", "1"]])
        self.write("b.csv", "Name,NAME,name\n1,2,3\n")
        self.assertEqual(self.table("group -D by=NAME b.csv")[1], ["2", "1"])
        self.refused("group -D by=naMe b.csv", "several columns", '"Name", "NAME"')

    def test_missing_and_double_columns(self):
        self.write("a.csv", "a,b,a\n1,2,3\n")
        self.refused("group -D by=c a.csv", 'a.csv: it has no column "c"', '"a", "b"')
        self.refused("group -D by=a a.csv", 'several columns named "a"', '"b", "a"')
        self.assertEqual(self.output("sort -D by=b a.csv"), "a,b,a\n1,2,3\n")
        self.write("only.csv", "a,b\n")
        self.refused("group -D by=c only.csv", "only.csv: it has no column")

    def test_a_short_header_is_no_title(self):
        self.write("a.csv", "a,b\n1,2,3\n4,5,6\n")
        self.refused("group a.csv", "a.csv:2: the row has 3 fields")
        self.write("b.csv", "a,b,\nx,1,7\ny,2,8\n")
        self.assertEqual(self.table("group b.csv"), [["count"], ["2"]])
        self.write("c.csv", ",v\n0,a\n1,b\n")
        self.assertEqual(self.table("group c.csv"), [["count"], ["2"]])

    def test_a_title_that_may_be_the_header(self):
        for text, first, second in [
            ("tags\na;b\nc;d\n", "tags", "a"),
            ("id,,\na,x,y\nb,p,q\n", "id", "a"),
            ("id,k,\n\na,x,y\nb,p,q\n", "id", "a"),
        ]:
            with self.subTest(text):
                self.write("a.csv", text)
                self.refused("group a.csv", "a.csv: its header may be", "--header-line")
                self.assertEqual(self.table("--header-line 1 group a.csv")[1], ["2"])
                self.assertEqual(self.table("--header-line 2 group a.csv")[1], ["1"])
                self.assertEqual(len(self.table(f"group -D by={first} a.csv")), 3)
                self.assertEqual(len(self.table(f"group -D by={second} a.csv")), 2)
                self.assertEqual(self.output("--header --mapper cat a.csv"), text)
        self.write("one.csv", "Title\n\nname\nann\nbob\n")
        self.assertEqual(len(self.table("group -D by=name one.csv")), 3)

    def test_spaces_after_separators_and_a_misnamed_file(self):
        self.write("a.csv", 'n, "name"\n1, ann\n2, "ann"\n')
        self.write("b.tsv", "n;name\n3;ann\n")
        self.assertEqual(self.table("group -D by=name a.csv b.tsv")[1:], [["ann", "3"]])
        self.assertEqual(self.output("sort -D by=n a.csv"), "n,name\n1,ann\n2,ann\n")

    def test_spaces_after_separators_but_not_before_quotes(self):
        self.write("a.csv", 'n, name\n1, ann\n2,"a, b"\n')
        self.assertEqual(self.output("sort -D by=n a.csv"), 'n,name\n1,ann\n2,"a, b"\n')

    def test_a_row_of_totals(self):
        self.write("a.csv", "day,city,n\nmon,Lyon,1\nTotal,Oslo,2\nTotal:,,3\n")
        job = "--split-size 9 group -D compute=sum:n a.csv"
        self.refused(job, "a.csv:4: the row looks like the totals", "--keep-totals")
        self.assertEqual(self.table(f"--skip-bad-records 1 {job}")[1], ["3"])
        self.assertEqual(self.table(f"--keep-totals {job}")[1], ["6"])

    def test_files_differ_in_order_and_format(self):
        self.write("in/a.csv", "name,x\nann,1\n")
        self.write("in/b.tsv", "X\tmore\tname\n2\tm\tann\n")
        self.write("in/c.ndjson", '{"x":4,"name":"ann","late":true}\n')
        self.write("in/empty.csv", "")
        self.assertEqual(self.table(f"{GROUP} in")[1:], [["ann", "3", "7"]])
        self.assertEqual(
            self.output("sort -D by=x:n in"),
            "name,x,more,late\nann,1,,\nann,2,m,\nann,4,,true\n",
        )

    def test_no_header(self):
        self.write("a.csv", "b,1\na,2\nb,3\n")
        job = "--no-header group -D by=1 -D compute=sum:2 a.csv"
        self.assertEqual(self.table(job), [["1", "sum_2"], ["a", "2"], ["b", "4"]])
        job = "--no-header sort -D by=1,2:nr a.csv"
        self.assertEqual(self.output(job), "a,2\nb,3\nb,1\n")

    def test_pipes(self):
        self.write("a", CLEAN)
        self.write("b", '{"x":2}\n{"x":1}\n')
        job = "mrrun -o - sort -D by=x:n -D limit=1 -"
        self.assertEqual(self.shell(f"cat a | {job}"), "name,note,x\nZoë,a;b|c\td,-4\n")
        self.assertEqual(self.shell(f"gzip < b | {job}"), '{"x":1}\n')

    def test_a_header_of_many_columns(self):
        names = [f"column-number-{i}" for i in range(12_000)]
        self.write("a.csv", csv_text([names, range(12_000), range(12_000)]))
        job = "group -D compute=sum:column-number-11999 a.csv"
        self.assertEqual(self.table(job)[1], ["23998"])


class BadRecordsTest(JobCase):
    def test_a_quote_within_a_field_is_text(self):
        self.write("a.csv", 'name,x\n5" disk,1\n"a\nb",2\n5" disk,4\n"Bob" Lee,8\n')
        for size in range(1, 40, 3):
            self.assertEqual(
                self.table(f"--split-size {size} {GROUP} a.csv")[1:],
                [['5" disk', "2", "5"], ["Bob Lee", "1", "8"], ["a\nb", "1", "2"]],
            )

    def test_each_has_its_line_and_can_be_skipped(self):
        start = 'Title\n\nname,x\n"two\nlines",1\n\n'
        for bad, cause in {
            '"open,2': "never closed",
            "a,2,3": "the row has 3 fields, and the header has 2",
            "a": "the row has 1 field",
            "a,$5": 'the column x holds "$5"',
            'a,"1,200"': 'the column x holds "1,200"',
            "a,1e999": "not a number",
        }.items():
            self.write("a.csv", f'{start}{bad}\n"b",4\n')
            for size in ("1M", "7"):
                with self.subTest(bad=bad, size=size):
                    job = f"--split-size {size} {GROUP} a.csv"
                    self.refused(job, "a.csv:7: ", cause, "--skip-bad-records")
                    self.assertEqual(
                        self.table(f"--skip-bad-records 1 {job}")[1:],
                        [["b", "1", "4"], ["two\nlines", "1", "1"]],
                    )
                    self.assertIn("skipped a.csv:7: ", self.log)

    def test_a_quote_that_outlasts_the_limit(self):
        self.write("a.csv", 'name,x\n"open,1\n' + "b,1\n" * 300_000 + '"\n')
        self.refused(f"--max-record 1K {GROUP} a.csv", "a.csv:2: ", "--max-record")
        self.write("b.csv", "name,x\nb,1\nb,1\n" + "c" * 2000 + ",1\n")
        self.refused(f"--max-record 1K {GROUP} b.csv", "b.csv", "larger than 1024")

    def test_no_quotes(self):
        self.write("a.tsv", 'name\tx\n"open\t1\n"b" c\t2\n')
        self.refused(f"{GROUP} a.tsv", "a.tsv:2: ", "--no-quotes")
        self.assertEqual(
            self.table("--no-quotes sort -D by=x a.tsv")[1:],
            [['"b" c', "2"], ['"open', "1"]],
        )

    def test_text_that_is_not_utf8(self):
        self.write("a.csv", "name,x\nb,1\nZoë,2\n".encode("latin1"))
        self.refused(f"{GROUP} a.csv", "a.csv:3: ", "--encoding")
        job = f"--encoding latin1 --split-size 4 {GROUP} a.csv"
        self.assertEqual(self.table(job)[1], ["Zoë", "1", "2"])


class JsonTest(JobCase):
    GOOD = '{"name":"a","x":1,"more":[1,"s"]}\n'

    def test_lines_that_are_no_json(self):
        for bad in [
            '{"name":"a","x":1,"more":[1,"s"]',
            '{"name":"a","x":1,"more":[tru,"s"]}',
            '{"name":"a","x":1,"more":[01,"s"]}',
            '{"name":"a","x":1,"more":[1.,"s"]}',
            '{"name":"a","x":1,"more":[1,"\\q"]}',
            '{"name":"a","x":1,"more":[1,"\t"]}',
            '{"name":"a","x":1,"more":[1,"s"]} {}',
            '{"name":"a","x":1,}',
            '{"name":"a" "x":1}',
            "name,x",
            "[1]",
            '{"more":' + "[" * 5000 + "]" * 5000 + "}",
        ]:
            with self.subTest(bad=bad[:50]):
                self.write("a.jsonl", f"{self.GOOD}\n{bad}\n{self.GOOD}")
                self.refused(f"{GROUP} a.jsonl", "a.jsonl:3: the line ")
                job = f"--skip-bad-records 1 {GROUP} a.jsonl"
                self.assertEqual(self.table(job)[1:], [["a", "2", "2"]])

    def test_paths_escapes_and_types(self):
        lines = [
            '{"geo":{"city":"Lyon"},"n":1}',
            ' { "n" : 1 , "geo" : { "\\u0063ity" : "L\\u0079on" } }\r',
            '{"geo.city":"Lyon","n":1}',
            '{"geo":{"city":"x"},"geo":{"city":"Lyon"},"n":1}',
            '{"geo":null,"n":true}',
            '{"geo":"Lyon","n":[1, 2]}',
        ]
        self.write("a.jsonl", "\ufeff" + "\n".join(lines))
        self.assertEqual(
            sorted(self.output("group -D by=geo.city,n a.jsonl").splitlines()),
            [
                '{"geo.city":"Lyon","n":1,"count":4}',
                '{"geo.city":null,"n":[1, 2],"count":1}',
                '{"geo.city":null,"n":true,"count":1}',
            ],
        )

    def test_a_field_that_no_line_has(self):
        self.write("a.jsonl", self.GOOD * 5 + '{"rare":1}\n')
        job = "--split-size 40 group a.jsonl -D compute=sum:"
        self.assertEqual(self.table(job + "rare")[1], ["1"])
        self.refused(job + "y", 'no line has the field "y"', '"name", "x", "more"')
        job += "y --resume"
        for _ in range(2):
            self.refused(job, "no line has the field", output="-o out")

    def test_an_array_says_what_to_do(self):
        self.write("a.json", json.dumps([{"x": 1}], indent=1))
        self.refused("group a.json", "a.json:1: ", "jq -c")


class NumbersTest(JobCase):
    ALL = "group -D compute=count,sum:x,min:x,max:x,mean:x,distinct:x"

    def test_spellings(self):
        self.write("a.csv", 'x,y\n+5,\n 7 ,\n12.0,\n1e3,\n"3.50",\n-.5,\n')
        self.assertEqual(
            self.table(f"{self.ALL} a.csv")[1],
            ["6", "1027", "-0.5", "1000", str(1027 / 6), "6"],
        )

    def test_no_value(self):
        self.write("a.csv", "x,y\n,1\nnull,1\nNA,1\n4,1\n")
        self.write("a.jsonl", '{"x":null}\n{}\n{"x":""}\n{"x":"4"}\n')
        for name in ("a.csv", "a.jsonl"):
            self.assertEqual(self.table(f"{self.ALL} {name}")[1], ["4"] * 5 + ["1"])
        self.write("b.csv", "x,y\nNA,1\n")
        self.assertEqual(self.table(f"{self.ALL} b.csv")[1], ["1", "", "", "", "", "0"])
        self.assertEqual(self.table("group -D by=x b.csv")[1], ["NA", "1"])

    def test_decimal_commas(self):
        total = "group -D compute=sum:x"
        self.write("a.csv", "x;y\n3,50;a\n1,200;b\n1;c\n")
        self.assertEqual(self.table(f"{total} a.csv")[1], ["5.7"])
        self.write("b.csv", "x;y\n3.50;a\n1.200;b\n")
        self.assertEqual(self.table(f"{total} b.csv")[1], ["4.7"])
        for text in ("1,200", "1.200"):
            self.write("c.csv", f"x;y\n7;a\n{text};b\n")
            self.refused(f"{total} c.csv", "c.csv:3: ", text, "thousands", "--decimal")
            self.assertEqual(
                self.table(f"--decimal {text[1]} {total} c.csv")[1], ["8.2"]
            )
        self.write("e.csv", "x;y\n1.200;a\n1.000.000,5;b\n")
        self.assertEqual(self.table(f"--decimal , {total} e.csv")[1], ["1001200.5"])
        self.write("f.csv", 'x\n"1,200.5"\n"1,20"\n')
        self.refused(f"--decimal . {total} f.csv", "f.csv:3: ")
        self.write("d.csv", "x;y\n3,50;a\n1.200;b\n")
        self.refused(f"{total} d.csv", "d.csv:3: ", "thousands")


class CommandsTest(JobCase):
    NOTES = mapper(
        "import csv, sys\n"
        "for row in csv.DictReader(open(0, newline='')): print(ascii(row['note']))"
    )

    def test_each_mapper_gets_the_header(self):
        self.write("a.csv", "Title\r\n\r\n" + csv_text(ROWS))
        notes = "".join(ascii(row[1]) + "\n" for row in ROWS[1:])
        self.assertEqual(
            self.output(f"--header --split-size 9 {self.NOTES} a.csv"), notes
        )
        self.write("b", CLEAN)
        job = f"cat b | mrrun -o - --header --split-size 9 {self.NOTES} -"
        self.assertEqual(self.shell(job), notes)
        job = "--header --split-size 9 --mapper 'tail -n +2' a.csv b"
        self.assertEqual(self.output(job), 2 * CLEAN.split("\n", 1)[1])
        self.shell("mrrun -o out --header --split-size 9 --mapper cat b")
        self.assertEqual(len(self.names("out")), 1 + len(ROWS))

    def test_no_header_is_cut_between_records(self):
        self.write("a.csv", CLEAN)
        self.shell("mrrun -o out --no-header --split-size 1 --mapper cat a.csv")
        parts = [self.read(f"out/{name}") for name in self.names("out")[1:]]
        self.assertEqual(parts, [csv_text([row], lineterminator="\n") for row in ROWS])

    def test_with_neither_it_is_whole_and_draws_a_hint(self):
        self.write("a.csv", CLEAN)
        self.assertEqual(self.output("--split-size 9 --mapper 'wc -l' a.csv"), "6\n")
        self.assertIn("--header", self.log)
        self.output("--mapper 'wc -l' a.csv")
        self.assertNotIn("--header", self.log)

    def test_the_first_line_of_a_log_is_its_header(self):
        self.write("a.log", "who what\nann a,b\nbob c,d\n")
        job = "--header --split-size 5 --mapper 'tail -n +2' a.log"
        self.assertEqual(self.output(job), "ann a,b\nbob c,d\n")

    def test_an_unclosed_quote(self):
        self.write("a.csv", 'a,b\n1,2\n3,"4\n5,6\n')
        self.refused("--header --mapper cat a.csv", "a.csv:3: ", "never closed")

    def test_a_reducer_alone(self):
        self.write("a.csv", "item,price\ntea,0.1\nbun,2\ntea,0.2\n")
        job = "-r 1 --header --separator , --reducer sum a.csv"
        self.assertEqual(self.output(job), "bun,2\ntea,0.3\n")
        self.assertEqual(
            self.shell("seq 2 | mrrun -r 1 -o - --reducer cat -"), "1\n2\n"
        )

    def test_a_plugin_for_lines_gets_lines(self):
        self.write("a.csv", 'h\n"b\na"\n')
        self.assertEqual(self.output("sort a.csv"), '"b\na"\nh\n')
        self.assertEqual(self.output("--header --split-size 2 sort a.csv"), '"b\na"\n')
        self.write("b.csv", 'h\r\nz\r\n"b\r\na"\r\n')
        job = "--header --records csv sort b.csv"
        self.assertEqual(self.output(job), '"b\r\na"\nz\n')


class OtherRecordsTest(JobCase):
    def records(self, kind, contents):
        self.write("in", contents)
        results = [
            self.output(f"--records '{kind}' --split-size {size} {PLUGIN} in")
            for size in ("1M", "1", "5")
        ]
        self.assertEqual(len(set(results)), 1)
        return [json.loads(line) for line in results[0].splitlines()]

    def test_paragraphs(self):
        text = "\n\na\nb\n\n \n\nc\n\nd e\nf"
        for end in ("\n", "\r\n", "\r"):
            got = self.records("paragraphs", text.replace("\n", end))
            self.assertEqual(got, ["a\nb", "c", "d e\nf"])
        self.write("in", "b\nx\n\n\na\n\nb\nx")
        self.assertEqual(
            self.output("--records paragraphs -r 1 uniq in"), "a\n\nb\nx\n\n"
        )
        self.write("in", "a\nb\n\n\nbad\n\nc\n")
        self.refused(f"--records paragraphs --split-size 3 {PLUGIN} in", "in:5: ")

    def test_delimited(self):
        text = "abcde-----f--g\nh------ijklm--n--o"
        self.assertEqual(self.records("delimited:--", text), text.split("--"))
        self.assertEqual(
            self.records("delimited:\\0", "a\0\0b\nc\0"), ["a", "", "b\nc"]
        )
        self.assertEqual(self.records("delimited:;", "a;b;\n"), ["a", "b"])
        for end in ("\n", "\r\n"):
            text = "first\nof two\n%\nsecond\n%\nthird\n%\n".replace("\n", end)
            got = self.records("delimited:\\n%\\n", text)
            self.assertEqual(got, ["first\nof two", "second", "third"])
        self.write("in", "b;a")
        self.refused("--records 'delimited:;' wc in", "reads lines or words")
        self.assertEqual(self.output("--records 'delimited:;' sort in"), "a;b;")

    def test_options_that_do_not_fit(self):
        self.write("in", "a\n")
        self.refused("--records paragraphs group in", "csv, tsv or jsonl")
        self.refused("--records lines:2 --header sort in", "--header")
        self.refused("--separator , sort in", "reads no fields")
        self.refused("--header --no-header sort in", "--no-header", status=2)
        self.refused("--records delimited: sort in", "delimiter", status=2)


if __name__ == "__main__":
    unittest.main()
