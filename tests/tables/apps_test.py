"""The apps' table settings, exact sums, and the SDK's typed keys and values."""

import unittest

from jobs import PLUGIN, JobCase, csv_text, parse_csv, parse_json

EVENTS = "path,user,bytes\n/a,ann,10\n/b,bob,9\n/a,,100\n/c,cy,\n/b,ann,9\n"
USERS = "User,city,path\nann,Lyon,p\nann,Oslo,q\nzed,Lima,r\n,Nowhere,s\n"


class AppsTest(JobCase):
    def setUp(self):
        super().setUp()
        self.write("e.csv", EVENTS)
        self.write("u.csv", USERS)

    def test_group_then_the_top(self):
        job = "group -D by=path -D compute=count,sum:bytes,mean:bytes e.csv"
        self.assertEqual(
            self.output(f"{job} --then sort -D by=sum_bytes:nr -D limit=2"),
            "path,count,sum_bytes,mean_bytes\n/a,2,110,55\n/b,2,18,9\n",
        )
        self.assertEqual(
            self.output(f"--format jsonl {job} --then sort -D by=path -D limit=1"),
            '{"path":"/a","count":2,"sum_bytes":110,"mean_bytes":55}\n',
        )

    def test_group_of_nothing_has_one_row(self):
        self.write("none.csv", "x\n")
        job = "group -D compute=count,sum:x,distinct:x none.csv"
        self.assertEqual(self.output(job), "count,sum_x,distinct_x\n0,,0\n")
        self.assertEqual(self.output("group -D by=x none.csv"), "x,count\n")

    def test_sort_is_stable_and_no_value_comes_last(self):
        def users(by):
            return [row[1] for row in parse_csv(self.output(f"sort -D {by} e.csv"))[1:]]

        self.assertEqual(users("by=bytes:n"), ["bob", "ann", "ann", "", "cy"])
        self.assertEqual(users("by=bytes:nr"), ["", "ann", "bob", "ann", "cy"])
        self.assertEqual(users("by=bytes"), ["cy", "ann", "", "bob", "ann"])
        self.assertEqual(users("by=path:r,user"), ["cy", "ann", "bob", "", "ann"])
        self.assertEqual(users("by=path -D limit=0"), [])
        self.assertEqual(
            self.shell("seq 9 12 | mrrun -o - sort -D limit=2 -"), "10\n11\n"
        )

    def test_a_limit_beyond_what_a_map_holds(self):
        self.shell(f"(echo n,pad; seq -f '%.0f,{'p' * 100}' 200000) > big.csv")
        job = "--split-size 1G sort -D by=n:nr -D limit=90000 big.csv"
        rows = parse_csv(self.output(job))[1:]
        self.assertEqual([int(row[0]) for row in rows], list(range(200000, 110000, -1)))

    def test_uniq(self):
        self.assertEqual(
            self.output("--split-size 8 uniq -D by=bytes -D order=input e.csv"),
            "path,user,bytes\n/a,ann,10\n/b,bob,9\n/a,,100\n/c,cy,\n",
        )
        self.write("lines", "z\nb\nz\n\na\nb\n")
        job = "--split-size 3 uniq -D order=input lines"
        self.assertEqual(self.output(job), "z\nb\n\na\n")

    def test_join(self):
        def join(how):
            rows = self.table(f"join -D on=user -D how={how} e.csv u.csv")
            return [",".join(row) for row in rows]

        header = ["path,user,bytes,city,path_right"]
        inner = [
            f"{left},{right}"
            for left in ("/a,ann,10", "/b,ann,9")
            for right in ("Lyon,p", "Oslo,q")
        ]
        lefts = ["/a,,100", "/b,bob,9", "/c,cy,"]
        padded = [left + ",," for left in lefts]
        rights = [",,,Nowhere,s", ",zed,,Lima,r"]
        self.assertEqual(join("inner"), header + inner)
        self.assertEqual(join("left"), header + sorted(inner + padded))
        self.assertEqual(join("full"), header + sorted(inner + padded + rights))
        self.assertEqual(join("anti"), ["path,user,bytes", *lefts])

    def test_join_of_json_keeps_types_and_late_keys(self):
        self.write("l.jsonl", '{"id":1,"a":[1]}\n{"id":2,"late":"l"}\n')
        self.write("r.jsonl", '{"id":1,"b":1.50}\n{"id":"2","late":null}\n')
        self.assertEqual(
            sorted(self.output("join -D on=id l.jsonl r.jsonl").splitlines()),
            ['{"id":1,"a":[1],"b":1.50}', '{"id":2,"late":"l","late_right":null}'],
        )

    def test_join_saves_one_key_in_a_file(self):
        self.shell("(echo k,l; seq -f 'k,%0100.0f' 100000) > l.csv")
        self.write("r.csv", "k,r\nk,1\nk,2\n")
        rows = parse_csv(self.output("--memory 4M join -D on=k l.csv r.csv"))[1:]
        expected = [(left, right) for right in (1, 2) for left in range(1, 100001)]
        self.assertEqual([(int(row[1]), int(row[2])) for row in rows], expected)

    def test_join_with_no_tab_says_what_to_pass(self):
        self.refused("join e.csv u.csv", "no tab", "-D on=FIELD")
        self.write("keys", "a\nb\n")
        self.write("values", "b\t1\n")
        self.assertEqual(self.output("join keys values"), "b\t1\n")
        self.assertNotIn("counter", self.log)
        job = "--records tsv --no-header -D on=1 -r 1 join keys keys"
        self.assertEqual(self.output(job), "a\nb\n")

    def test_bad_settings(self):
        self.refused("group -D compute=median:bytes e.csv", 'not "median:bytes"')
        self.refused("sort -D limit=few e.csv", "-D limit")
        self.refused("uniq -D order=key e.csv", "-D order")
        self.refused("join -D on=user -D how=outer e.csv u.csv", "full or anti")
        self.refused("join -D on=city e.csv u.csv", 'e.csv: it has no column "city"')
        self.refused("group e.csv --then sort -D by=count -D limit=x", "step 2")

    def test_help_lists_the_settings(self):
        self.assertIn("mean:FIELD", self.shell("mrrun group --help"))
        self.assertIn("  limit ", self.shell("mrrun wc e.csv --then sort -h"))
        self.assertIn("It has no settings", self.shell("mrrun wc --help"))
        self.assertIn("--output-by-key", self.shell("mrrun --help"))

    def test_every_way_of_running_it(self):
        job = "-D by=path -D compute=sum:bytes,distinct:user"
        expected = "path,sum_bytes,distinct_user\n/a,110,1\n/b,18,2\n/c,,1\n"
        for command in (
            f"mrsequential -o - {job} group e.csv",
            f"mrpipe map {job} group < e.csv | mrpipe reduce {job} group",
            f"mrworker group & mrcoordinator -r 1 {job} e.csv && cat mr-out-0.csv",
        ):
            self.assertEqual(self.shell(command), expected)
        self.assertIn("needs mrrun", self.try_shell("mrpipe map -D by=a sort")[2])

    def test_full_join_on_a_nested_key(self):
        self.write("l.csv", "u.id,a\nx,1\n")
        self.write("r.jsonl", '{"u":{"id":7}}\n')
        self.assertEqual(
            self.table("join -D on=u.id -D how=full l.csv r.jsonl")[1:],
            [["7", "", '{"id":7}'], ["x", "1", ""]],
        )


class ChainsTest(JobCase):
    """What one step knows about its rows, the next does not guess."""

    def test_text_needs_a_word_on_its_header(self):
        self.write("e.csv", EVENTS)
        first = "--header --split-size 9 --mapper cat e.csv"
        self.assertEqual(self.table(f"{first} --then group --header")[1], ["5"])
        self.assertEqual(self.table(f"{first} --then group -D by=path")[1], ["/a", "2"])
        first = "--header grep -D pattern=/a e.csv"
        self.refused(f"{first} --then group", "--header or --no-header")
        self.assertEqual(self.table(f"{first} --then group --no-header")[1], ["2"])

    def test_options_are_for_a_steps_own_file(self):
        self.write("e.csv", EVENTS)
        self.write("names.csv", "path;name\n/a;home\n")
        job = "group -D by=path e.csv --then join -D on=path --separator ';' names.csv"
        self.assertEqual(self.output(job), "path,count,name\n/a,2,home\n")

    def test_headers_are_neither_lost_nor_made_up(self):
        self.write("bare.csv", "".join(f"k{n},{n}\n" for n in range(100)))
        first = "--no-header sort -D by=2:n bare.csv"
        for options in ("", "--format jsonl"):
            job = f"{options} {first} --then uniq -D by=1 --then group"
            self.assertIn("100", self.output(job))
        self.assertEqual(
            self.output(f"{first} --then sort -D by=2:nr -D limit=1"), "k99,99\n"
        )
        job = "--no-header group -D by=1 bare.csv --then group --no-header -D by=count"
        self.assertEqual(self.output(job), "count,count_2\n1,100\n")
        self.write("tags.csv", "tags\na;b\nc;d\n")
        self.assertEqual(
            self.table("-r 1 uniq -D by=tags tags.csv --then group")[1], ["2"]
        )
        self.assertEqual(
            self.output("uniq -D by=tags tags.csv --then sort"), "a;b\nc;d\n"
        )
        for program in ("mrrun", "mrsequential"):
            job = f"{program} -o - -r 1 --header --max-rounds 3 sort tags.csv"
            self.assertEqual(self.shell(job), "a;b\nc;d\n")

    def test_numbers_keep_their_meaning(self):
        total = "--then uniq -D by=k --then group -D compute=sum:v"
        self.write("a.csv", "k;v\na;1.200\nb;950\n")
        self.write("b.csv", "k;v\na;3,50\nb;1\n")
        for options in ("", "--format jsonl"):
            job = f"{options} sort -D by=k"
            self.refused(f"{job} a.csv {total}", "thousands")
            self.assertIn("2150", self.output(f"{job} --decimal , a.csv {total}"))
            self.assertIn("4.5", self.output(f"{job} b.csv {total}"))

    def test_names_and_nested_fields_survive(self):
        self.write("a.csv", "k\nx\n")
        self.write("b.csv", "K\nx\n")
        job = "--format jsonl sort -D by=K a.csv b.csv --then group -D by=k"
        self.assertEqual(self.output(job), '{"k":"x","count":2}\n')
        self.write("c.jsonl", '{"k":"x","geo":{"city":"Lyon"}}\n')
        job = "join -D on=k a.csv c.jsonl --then group -D by=geo.city"
        self.assertEqual(self.table(job)[1], ["Lyon", "1"])


class SumsTest(JobCase):
    def test_a_tenth_ten_million_times(self):
        self.shell("(echo x; yes 0.1 | head -10000000) > a.csv; true")
        for workers in (1, 3):
            job = f"mrrun -j {workers} -o - group -D compute=sum:x,mean:x a.csv"
            self.assertEqual(self.shell(job), "sum_x,mean_x\n1000000,0.1\n")

    def test_a_mean_has_no_needless_exponent(self):
        self.write("a.csv", "x\n100000\n")
        self.assertEqual(self.table("group -D compute=mean:x a.csv")[1], ["100000"])

    def test_sum_and_the_built_in_reducers(self):
        self.write(
            "in", "a\t1\n" * 300 + "a\t0.1\nb\t 1e30 \na\t0.2\nb\t1e-30\nb\t-2\n"
        )
        b = "9" * 29 + "8." + "0" * 29 + "1"
        for size in ("1M", "400"):
            job = f"-r 1 --split-size {size} in"
            self.assertEqual(self.output(f"sum {job}"), f"a\t300.3\nb\t{b}\n")
            self.assertEqual(self.output(f"--reducer sum {job}"), f"a\t300.3\nb\t{b}\n")
            self.assertEqual(self.output(f"--reducer min {job}"), "a\t0.1\nb\t-2\n")
            self.assertEqual(
                self.output(f"--reducer max {job}"), f"a\t1\nb\t{10**30}\n"
            )
        job = "printf 'a\\t0.1\\na\\t0.2\\n' | "
        combined = "mrrun -o - --combiner sum --reducer cat -"
        self.assertEqual(self.shell(job + combined), "a\t0.3\n")
        self.assertEqual(
            self.shell(job + "mrpipe map sum | mrpipe reduce sum"), "a\t0.3\n"
        )


class SdkTest(JobCase):
    def test_tuples_sort_by_value(self):
        self.write("a.csv", "name,x\nb,10\na,9\nz,-0.5\na,10\na,1e1\ny,-20\n")
        self.assertEqual(
            self.output(f"-D job=tuples {PLUGIN} a.csv"),
            "-20 y -10\n-0.5 z -0.25\n9 a 4.5\n10 a 10\n10 b 5\n",
        )

    def test_structs_merge_in_order(self):
        rows = [(i, i * i % 23 - 11) for i in range(30_000)]
        self.write("a.csv", csv_text([("id", "x"), *rows]))
        ids = {}
        for i, x in rows:
            ids.setdefault(x, []).append(i)
        expected = [
            {"x": x, "first": ids[x][0], "last": ids[x][-1], "count": len(ids[x])}
            for x in sorted(ids)
        ]
        for memory in ("64K", "64M"):
            job = f"--memory {memory} --split-size 90K --format jsonl -D job=structs"
            self.assertEqual(parse_json(self.output(f"{job} {PLUGIN} a.csv")), expected)

    def test_one_plugin_serves_each_format(self):
        self.write("a.csv", "name,x\na,0.1\na,-7\n")
        self.write("b.tsv", "x\tname\n0.2\ta\n")
        self.write("c.jsonl", '{"name":"a","x":7}\n{"name":"a"}\n')
        job = f"-D job=totals {PLUGIN} a.csv b.tsv c.jsonl"
        self.assertEqual(self.output(job), "a 0.3\n")
        job = f"-D job=filter {PLUGIN} a.csv b.tsv c.jsonl"
        self.assertEqual(self.output(job), "name,x\na,0.1\na,0.2\na,7\n")

    def test_mistakes_are_no_wrong_results(self):
        self.write("in", "a\n")
        self.refused(f"-D job=mistyped {PLUGIN} in", "Reduce must take that type")
        self.refused(f"-D job=overflows {PLUGIN} in", 'key "k"', "overflows 64 bits")


if __name__ == "__main__":
    unittest.main()
