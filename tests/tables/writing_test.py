"""Where a result goes: standard output, one file, or a folder for each key."""

import gzip
import itertools
import os
import signal
import subprocess
import time
import unittest

from jobs import JobCase, csv_text

TABLE = 'city,n\nLyon,1\nOslo,2\nLyon,3\n"a,\nb",4\n'
SORTED = 'city,n\n"a,\nb",4\nLyon,3\nOslo,2\nLyon,1\n'
SORT = "sort -D by=n:nr a.csv"


class WritingCase(JobCase):
    def setUp(self):
        super().setUp()
        self.write("a.csv", TABLE)

    def tree(self, folder):
        top = self.dir / folder
        return {
            str(path.relative_to(top)): path.read_bytes().decode()
            for path in top.glob("[!.]*/*")
        }

    def kill_at_each_step(self, job, before, check):
        """Kills the job at each of its calls that change a name, and resumes it."""
        if self.try_shell("strace -o /dev/null true")[0] != 0:
            self.skipTest("strace cannot run here")
        for call in ("rename", "fsync", "mkdir", "unlink"):
            for number in itertools.count(1):
                self.shell(before)
                inject = f"-e inject={call}:signal=KILL:when={number}"
                status = self.try_shell(f"strace -o /dev/null {inject} {job}")[0]
                if status != 0:
                    check(is_resumed=False)
                    self.shell(f"{job} --resume")
                check(is_resumed=True)
                if status == 0:
                    break
            self.assertGreater(number, 1, call)


class StandardOutputTest(WritingCase):
    def assert_nothing_is_left(self):
        self.assertEqual(self.names(), ["a.csv"])
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_one_header_and_partition_order(self):
        self.assertEqual(self.output(f"-r 7 {SORT}"), SORTED)
        self.assertEqual(
            self.shell(f"mrrun -o - --compress gzip {SORT} | zcat"), SORTED
        )
        self.assert_nothing_is_left()

    def test_a_failure_prints_nothing(self):
        self.refused("--mapper 'cat; false' a.csv", "status 1")
        self.assert_nothing_is_left()

    def test_a_closed_pipe_is_quiet(self):
        job = "seq 300000 | mrrun -q -o - sort - | head -1"
        self.assertEqual(self.try_shell(job), (0, "1\n", ""))
        self.assert_nothing_is_left()

    def test_a_full_disk_is_not(self):
        self.refused(f"{SORT} > /dev/full", "cannot write to standard output")

    def test_an_interrupt_leaves_nothing(self):
        for command, is_there in {
            "sort -": lambda: any(self.temporary.glob("*/.millrace/spool")),
            "--mapper 'sleep 99' a.csv": lambda: any(
                self.temporary.glob("*/*/address")
            ),
            "--mapper 'seq 999999' a.csv": lambda: any(
                self.temporary.glob("*/mr-out-0")
            ),
        }.items():
            with subprocess.Popen(
                f"exec mrrun -q -o - {command}",
                shell=True,
                cwd=self.dir,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            ) as job:
                while not is_there():
                    self.assertIsNone(job.poll())
                    time.sleep(0.005)
                job.terminate()
                self.assertEqual(job.wait(), -signal.SIGTERM)
            self.assert_nothing_is_left()


class OneFileTest(WritingCase):
    def test_its_name_chooses_format_and_codec(self):
        for name in ("o.csv", "new/o.tsv.gz", "o.jsonl.zst", "o"):
            self.shell(f"mrrun -r 3 --output-file {name} {SORT}")
        self.assertEqual(self.read("o.csv"), SORTED)
        self.assertEqual(self.read("o"), SORTED)
        self.assertEqual(
            gzip.decompress((self.dir / "new/o.tsv.gz").read_bytes()).decode(),
            'city\tn\n"a,\nb"\t4\nLyon\t3\nOslo\t2\nLyon\t1\n',
        )
        self.assertEqual(
            self.shell("zstd -dc o.jsonl.zst | sed -n 1p"),
            '{"city":"a,\\nb","n":"4"}\n',
        )
        self.assertEqual(self.names(), ["a.csv", "new", "o", "o.csv", "o.jsonl.zst"])

    def test_it_is_whole_or_absent_and_never_replaced_unasked(self):
        output = "--output-file o.csv"
        self.refused("--mapper 'cat; false' a.csv", output=output)
        self.assertEqual(self.names(), ["a.csv"])
        self.write("o.csv", "old")
        (self.dir / "o.csv").chmod(0o600)
        self.refused(SORT, "o.csv exists", "--overwrite", output=output)
        self.refused("--overwrite --mapper false a.csv", output=output)
        self.assertEqual(self.read("o.csv"), "old")
        self.shell(f"mrrun {output} --overwrite {SORT}")
        self.assertEqual(self.read("o.csv"), SORTED)
        self.assertEqual((self.dir / "o.csv").stat().st_mode & 0o777, 0o600)
        self.shell(f"mrrun {output} --resume {SORT}")
        self.assertIn("already finished", self.log)
        self.refused(
            f"--overwrite {SORT}", "its own input", output="--output-file a.csv"
        )
        self.assertEqual(self.names(), ["a.csv", "o.csv"])

    def test_options_that_do_not_fit(self):
        for output, cause in {
            "--output-file o.parquet": "Parquet",
            "--output-file o.csv --format jsonl": "contradicts",
            "--output-file o.gz --compress zstd": "contradicts",
            "--output-file o.csv --compress gzip": "contradicts",
            "--output-file o.csv -o out": "either",
            "-o - --output-by-key": "needs an output folder",
        }.items():
            self.refused(SORT, cause, output=output, status=2)
        self.refused("--format csv wc a.csv", "--format is for rows")
        (self.dir / "folder").mkdir()
        self.refused(
            f"--overwrite {SORT}", "no regular file", output="--output-file folder"
        )

    def test_a_kill_at_any_step(self):
        def check(is_resumed):
            if is_resumed:
                self.assertEqual(self.names(), ["a.csv", "o.csv"])
            if "o.csv" in self.names():
                self.assertEqual(self.read("o.csv"), SORTED)

        job = f"mrrun -j 1 -r 2 --output-file o.csv {SORT}"
        self.kill_at_each_step(job, "rm -f o.csv", check)


class FolderTest(WritingCase):
    def test_each_file_has_its_header_and_by_default_none_is_empty(self):
        self.shell("mrrun -o out -r 9 group -D by=city a.csv")
        names = [f"mr-out-{i}.csv" for i in range(9)]
        self.assertEqual(self.names("out"), ["_SUCCESS", *names])
        texts = [self.read(f"out/{name}") for name in names]
        self.assertTrue(all(text.startswith("city,count\n") for text in texts))
        self.assertIn("3 records out", self.log)
        self.assertEqual(self.table("group -D compute=sum:count out")[1], ["4"])
        self.shell(f"mrrun -o few --compress gzip {SORT}")
        self.assertEqual(self.names("few"), ["_SUCCESS", "mr-out-0.csv.gz"])
        self.assertEqual(self.shell("zcat few/*.gz"), SORTED)
        self.shell(f"mrrun -o few --compress gzip --resume {SORT}")
        self.assertIn("already finished", self.log)
        self.write(
            "b.csv", "k,pad\n" + "".join(f"{k},{'p' * 999}\n" for k in "ab" * 3000)
        )
        self.shell("mrrun -o many sort -D by=k b.csv")
        self.assertEqual(
            self.names("many"), ["_SUCCESS", "mr-out-0.csv", "mr-out-1.csv"]
        )
        self.shell("echo x | mrrun -o none group -D by=x -")
        self.assertEqual(self.shell("cat none/*"), "x,count\n")
        self.shell(f"mrrun -o out -r 1 --overwrite --format jsonl {SORT}")
        self.assertEqual(self.names("out"), ["_SUCCESS", "mr-out-0.jsonl"])

    def test_a_row_with_no_values_is_not_blank(self):
        self.write("b.jsonl", '{"a":null,"b":null}\n')
        self.shell("mrrun --output-file b.csv sort -D by=a b.jsonl")
        self.assertEqual(self.table("group b.csv")[1], ["1"])

    def test_include_and_exclude(self):
        for name in ("a.log", "b.txt", "old/c.log", "new/d.log", "new/old.log"):
            self.write(f"in/{name}", name + "\n")
        for options, expected in {
            "--include '*.log' --exclude old": "a.log new/d.log new/old.log",
            "--include '*.txt' --include 'new/*'": "b.txt new/d.log new/old.log",
            "--exclude 'new/d*' --exclude '?.*'": "new/old.log",
            "--include '*.txt' in/a.log": "a.log b.txt",
        }.items():
            self.assertEqual(
                self.output(f"sort {options} in").split(), expected.split()
            )


class ByKeyTest(WritingCase):
    def test_rows(self):
        self.write("b.csv", "city,n\n../x,5\n,6\n")
        self.shell(f"mrrun -o out --output-by-key {SORT} b.csv")
        self.assertEqual(
            self.tree("out"),
            {
                "city=Lyon/mr-out-0.csv": "city,n\nLyon,3\nLyon,1\n",
                "city=Oslo/mr-out-0.csv": "city,n\nOslo,2\n",
                "city=a,%0Ab/mr-out-0.csv": 'city,n\n"a,\nb",4\n',
                "city=%2E.%2Fx/mr-out-0.csv": "city,n\n../x,5\n",
                "city=__HIVE_DEFAULT_PARTITION__/mr-out-0.csv": "city,n\n,6\n",
            },
        )
        self.assertEqual(self.table("group out")[1], ["6"])
        options = "--output-by-key --format jsonl --compress gzip"
        self.shell(f"mrrun -o json {options} group -D by=city a.csv")
        self.assertEqual(
            self.shell("zcat json/city=Lyon/mr-out-0.jsonl.gz"),
            '{"city":"Lyon","count":2}\n',
        )

    def test_json_goes_by_the_first_column_of_all(self):
        self.write("a.jsonl", '{"a":1,"b":2}\n{"b":3,"a":1}\n{"b":4}\n')
        self.shell("mrrun -o out --output-by-key sort -D by=b a.jsonl")
        self.assertEqual(
            self.tree("out"),
            {
                "a=1/mr-out-0.jsonl": '{"a":1,"b":2}\n{"b":3,"a":1}\n',
                "a=__HIVE_DEFAULT_PARTITION__/mr-out-0.jsonl": '{"b":4}\n',
            },
        )

    def test_a_key_stays_a_name(self):
        keys = ["..", "../x", "/tmp/x", ".", "", "_SUCCESS", ".millrace", "mr-out-0"]
        keys += ["%2E", "_EMPTY", "a b", "é", "day=1"]
        self.write("in", "".join(f"{key}\t{i}\n" for i, key in enumerate(keys)))
        self.shell("mrrun -o out --output-by-key --mapper cat in")
        files = self.tree("out")
        self.assertEqual(
            sorted(files.values()), sorted(self.read("in").splitlines(True))
        )
        self.assertEqual(files["day=1/mr-out-0"], "day=1\t12\n")
        self.assertEqual(self.names(), ["a.csv", "in", "out"])
        self.assertEqual(len(self.output("sort out").splitlines()), len(keys))
        self.write("in", "k" * 300 + "\t1\n")
        self.refused("--mapper cat in", "too long", output="-o long --output-by-key")

    def test_overwrite_replaces_only_its_own_folders(self):
        output = "-o out --output-by-key"
        self.write("out/mine/mr-out-0", "kept")
        self.shell(f"echo a b | mrrun {output} wc -")
        self.refused("wc a.csv", "out/a exists", output=output)
        self.write("out/a/notes", "kept")
        self.refused("--overwrite wc a.csv", "out/a/notes", output=output)
        os.remove(self.dir / "out/a/notes")
        self.refused("--overwrite wc out/a", "its own input", output=output)
        self.write("words", "b mine")
        self.refused("--overwrite wc words", "out/mine is in the way", output=output)
        self.assertEqual(self.names("out/a"), ["mr-out-0"])
        self.shell(f"echo b c c | mrrun {output} --overwrite wc -")
        expected = {
            "b/mr-out-0": "b 1\n",
            "c/mr-out-0": "c 2\n",
            "mine/mr-out-0": "kept",
        }
        self.assertEqual(self.tree("out"), expected)
        self.shell(f"echo b c c | mrrun {output} --resume wc -")
        self.assertIn("already finished", self.log)
        self.shell("mrrun -o out -r 1 --overwrite wc words")
        self.assertEqual(self.names("out"), ["_SUCCESS", "mine", "mr-out-0"])

    def test_ten_thousand_keys_with_few_files_open(self):
        self.write(
            "b.csv", csv_text([("k", "n"), *((n % 10_000, n) for n in range(30_000))])
        )
        job = "mrrun -j 2 -o out --output-by-key sort -D by=n:n b.csv"
        self.shell(f"ulimit -n 256; {job}")
        expected = {
            f"k={k}/mr-out-0.csv": f"k,n\n{k},{k}\n{k},{k + 10_000}\n{k},{k + 20_000}\n"
            for k in range(10_000)
        }
        self.assertTrue(self.tree("out") == expected)


class KilledByKeyTest(WritingCase):
    def test_a_kill_at_any_step(self):
        self.write("old", "a b")
        self.write("new", "b b c")
        old = {"a/mr-out-0": "a 1\n", "b/mr-out-0": "b 1\n"}
        new = {"b/mr-out-0": "b 2\n", "c/mr-out-0": "c 1\n"}

        def check(is_resumed):
            if is_resumed:
                self.assertEqual(self.tree("out"), new)
                self.assertEqual(
                    self.names("out"), [".millrace-keys", "_SUCCESS", "b", "c"]
                )
            elif "_SUCCESS" in self.names("out"):
                self.assertIn(self.tree("out"), (old, new))

        job = "mrrun -j 1 -r 2 -o out --output-by-key --overwrite wc"
        self.kill_at_each_step(f"{job} new", f"{job} old", check)


if __name__ == "__main__":
    unittest.main()
