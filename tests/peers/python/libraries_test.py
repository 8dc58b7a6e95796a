"""The package beside NumPy, pyarrow, pandas and Jupyter."""

import datetime
import json
import operator
import os
import sys
import unittest
from decimal import Decimal

from cases import Case, mr, wait_until  # isort: skip
import numpy
import pandas
import pyarrow
import pyarrow.parquet
from jupyter_client import KernelManager


class LibraryTest(Case):
    def test_a_function_imports_libraries_with_their_own_openssl_and_libstdcxx(self):
        out = self.run_script(
            """
            def version(_):
                import ssl, numpy, pyarrow
                return ssl.OPENSSL_VERSION, pyarrow.array(numpy.arange(3)).to_pylist()
            print(mr.from_items([0]).map(version).collect() == [version(0)])
            """
        )
        self.assertEqual(out, "True\n")

    def test_numpy_keys_and_values(self):
        keys = [numpy.int64(1), 1, numpy.float32(1), numpy.True_, numpy.str_("a"), "a"]
        pairs = mr.from_items((key, numpy.arange(2)) for key in keys)
        found = pairs.reduce_by_key(operator.add).sort_by(lambda it: it[0]).collect()
        self.assertSame(
            found, [(keys[0], numpy.array([0, 4])), (keys[4], numpy.array([0, 2]))]
        )
        mr.from_items([{"a": numpy.float64(0.5), "b": numpy.arange(2)}]).write(
            "o.jsonl"
        )
        self.assertSame(mr.read("o.jsonl").collect(), [{"a": 0.5, "b": [0, 1]}])

    def test_data_frames_give_their_rows(self):
        frame = pandas.DataFrame(
            {"day": pandas.to_datetime(["2020-01-02", None]), "n": [1, 2]}
        )
        rows = mr.from_items(frame).map_batches(
            lambda it: pandas.DataFrame(it).assign(c=pandas.NA)
        )
        rows.write("o.csv")
        with open("o.csv") as file:
            self.assertEqual(file.read(), "day,n,c\n2020-01-02 00:00:00,1,\n,2,\n")

    def test_a_named_index_is_kept(self):
        sums = pandas.DataFrame({"k": ["a", "a"], "v": [1, 2]}).groupby("k").sum()
        self.assertEqual(mr.from_items(sums).collect(), [{"k": "a", "v": 3}])

    def test_spawned_generators_differ(self):
        parent = numpy.random.default_rng(1)
        numbers = mr.from_items(range(200)).map(lambda _: parent.spawn(1)[0].random())
        self.assertEqual(numbers.distinct().count(), 200)

    def test_each_task_draws_its_own_random_numbers(self):
        for draw in numpy.random.default_rng().random, numpy.random.RandomState(1).rand:
            numbers = mr.from_items(range(500)).map(lambda _, draw=draw: draw())
            self.assertEqual(numbers.distinct().count(), 500)

    def test_parquet_keeps_the_columns_of_its_folders(self):
        pandas.DataFrame({"n": [1, 2], "c": ["a/b", "7"]}).to_parquet(
            "in", partition_cols=["c"]
        )
        self.assertEqual(
            mr.read("in").collect(), [{"n": 2, "c": "7"}, {"n": 1, "c": "a/b"}]
        )
        self.assertEqual(
            mr.read("in", "./in", fields=["c"]).collect(), [{"c": "7"}, {"c": "a/b"}]
        )

    def test_parquet(self):
        rows = [
            {
                "n": i,
                "x": i / 3 if i % 5 else None,
                "s": f"é{i}" if i % 7 else None,
                "geo": {"city": str(i % 3)},
                "day": datetime.date(2020, 1, 1),
                "price": Decimal("1.50"),
            }
            for i in range(20_000)
        ]
        os.mkdir("in")
        table = pyarrow.Table.from_pylist(rows)
        pyarrow.parquet.write_table(table, "in/a.parquet", row_group_size=9000)
        self.assertSame(mr.read("in").collect(), rows)
        cut = mr.read("in/*", fields=["geo.city", "n"], types={"geo.city": int})
        self.assertSame(
            cut.take(9001), [{"geo.city": i % 3, "n": i} for i in range(9001)]
        )
        self.fails(mr.read("in", fields=["geo.town"]).count, "a.parquet", "'geo.town'")
        pandas.testing.assert_frame_equal(
            mr.read("in").to_pandas(), pandas.DataFrame(rows)
        )


class NotebookTest(Case):
    def setUp(self):
        super().setUp()
        os.environ.update(IPYTHONDIR=str(self.dir), JUPYTER_RUNTIME_DIR=str(self.dir))
        self.kernel = KernelManager(
            transport="ipc", connection_file=f"{self.dir}/k.json"
        )
        self.kernel.kernel_spec.argv[0] = sys.executable
        self.kernel.start_kernel()
        self.client = self.kernel.client()
        self.client.start_channels()
        self.client.wait_for_ready()

    def tearDown(self):
        self.client.stop_channels()
        self.kernel.shutdown_kernel(now=True)
        super().tearDown()

    def cell(self, source, on_output=lambda _: None):
        """All that it shows, as JSON."""
        shown = []

        def take(message):
            if message["msg_type"] != "execute_input":
                shown.append(json.dumps(message["content"]))
                on_output(shown[-1])

        self.client.execute_interactive(source, output_hook=take, timeout=120)
        return "\n".join(shown)

    def test_cells(self):
        self.cell("import millrace as mr, os, time\ndef invert(n):\n    return 1 / n")
        shown = self.cell(
            "mr.from_items([4]).map(lambda n: print('hi') or invert(n)).take(1)"
        )
        self.assertIn('"name": "stdout", "text": "hi\\n"', shown)
        self.assertIn("[0.25]", shown)
        shown = self.cell("mr.from_items([0]).map(invert).collect()")
        self.assertIn("ZeroDivisionError", shown)
        self.assertIn("return 1 / n", shown)

        def interrupt_at_bar(output):
            if "<progress" in output and not interrupted:
                interrupted.append(self.kernel.interrupt_kernel())

        interrupted = []
        shown = self.cell(
            "mr.from_items([999]).map(time.sleep).count()", interrupt_at_bar
        )
        self.assertIn("KeyboardInterrupt", shown)
        wait_until(lambda: len(self.processes()) == 1)


if __name__ == "__main__":
    unittest.main()
