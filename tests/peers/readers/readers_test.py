"""Other tools get the same values from each kind of output."""

import itertools
import unittest

import duckdb
import pandas
import polars
from jobs import JobCase, csv_text

CITIES = ["Lyon", "a,b", 'say "hi"', "two\nlines", "../x", "Zürich", "a=b%", "x;y\tz"]
JOB = "group -D by=city -D compute=count,mean:n in.csv"
EXPECTED = sorted((city, 2, i + 0.5) for i, city in enumerate(CITIES))
# pandas takes one file, and is told its format by the function that is called.
PANDAS = {
    "csv": pandas.read_csv,
    "tsv": pandas.read_table,
    "jsonl": lambda path: pandas.read_json(path, lines=True),
}


class ReadersTest(JobCase):
    def setUp(self):
        super().setUp()
        rows = [(city, i + more) for i, city in enumerate(CITIES) for more in (0, 1)]
        self.write("in.csv", csv_text([("city", "n"), *rows]))

    def test_each_kind(self):
        for number, (kind, codec, place) in enumerate(
            itertools.product(
                PANDAS, ["", "gzip", "zstd"], ["folder", "30", "key", "file"]
            )
        ):
            extension = kind + {"": "", "gzip": ".gz", "zstd": ".zst"}[codec]
            options = f"--format {kind}" + f" --compress {codec}" * bool(codec)
            output, pattern = {
                "folder": (f"-o {number}", f"{number}/*.{extension}"),
                "30": (f"-o {number} -r 30", f"{number}/*.{extension}"),
                "key": (f"-o {number} --output-by-key", f"{number}/*/*.{extension}"),
                "file": (
                    f"--output-file {number}.{extension}",
                    f"{number}.{extension}",
                ),
            }[place]
            self.shell(f"mrrun {options} {output} {JOB}")
            with self.subTest(pattern, reader="DuckDB"):
                table = f"'{self.dir / pattern}'"
                if place == "30" and kind != "jsonl":
                    # It looks for quotes only in the first files.
                    table = f"read_csv({table}, quote='\"')"
                rows = duckdb.sql(f"SELECT city, count, mean_n FROM {table}").fetchall()
                self.assertEqual(sorted(rows), EXPECTED)
            with self.subTest(pattern, reader="pandas"):
                frame = pandas.concat(map(PANDAS[kind], self.dir.glob(pattern)))
                self.assertEqual(sorted(frame.itertuples(False, None)), EXPECTED)
            if kind == "csv" and place != "30":
                with self.subTest(pattern, reader="Polars"):
                    rows = polars.read_csv(self.dir / pattern).rows()
                    self.assertEqual(sorted(rows), EXPECTED)

    def test_empty_partitions_need_no_option(self):
        self.write("in.csv", "city,n\nLyon,1\nOslo,2.5\n")
        self.shell(f"mrrun -o out -r 5 {JOB}")
        query = f"SELECT sum(count), sum(mean_n) FROM '{self.dir}/out/*.csv'"
        self.assertEqual(duckdb.sql(query).fetchall(), [(2, 3.5)])

    def test_keys_that_look_like_no_value(self):
        self.write("in.csv", "city,n\nNULL,1\n,2\n")
        self.shell(f"mrrun -o out --output-by-key {JOB}")
        query = f"SELECT city FROM '{self.dir}/out/*/*.csv' ORDER BY mean_n"
        self.assertEqual(duckdb.sql(query).fetchall(), [("NULL",), (None,)])

    def test_an_empty_result_has_its_columns(self):
        self.write("in.csv", "city,n\n")
        self.shell(f"mrrun -o out {JOB}")
        columns = ["city", "count", "mean_n"]
        self.assertEqual(duckdb.sql(f"FROM '{self.dir}/out/*.csv'").columns, columns)
        self.assertEqual(list(pandas.read_csv(self.dir / "out/mr-out-0.csv")), columns)


if __name__ == "__main__":
    unittest.main()
