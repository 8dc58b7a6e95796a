"""What is compared: for each kind of job, our command and the peer's."""

import os
import shlex
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import duck
from comparison import Agree, Comparison, Side
from datasets import COMPRESSORS, GB, MB, Datasets, files_in

SPLIT_WORDS = r"tr ' ' '\n'"


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def peer_side(name: str, command: str) -> Side:
    return Side(name, f"export LC_ALL=C; {command} && sync mr-out-0 .")


@dataclass(frozen=True)
class Workloads:
    """The commands expect Millrace's programs on the PATH."""

    build: Path
    data: Datasets
    cores: int
    books_folder: Path | None

    def mrrun(self, *args: str | Path) -> Side:
        argv = ["mrrun", "-j", str(self.cores), *map(str, args)]
        return Side("Millrace", shlex.join(argv))

    def duckdb(self, query: str, separator: str = "\t", before: str = "") -> Side:
        program = duck.find_or_install(self.data.root / "duckdb")
        command = duck.command(program, self.cores, query, separator)
        return peer_side("DuckDB", before + command)

    def words(self, size: int = GB, files: int = 8) -> Path:
        return self.data.generated("words", size, files)

    # Beside DuckDB.

    def wc(self, folder: Path, plugin: str | Path = "wc") -> Comparison:
        peer = self.duckdb(duck.word_count(folder), " ")
        return Comparison(self.mrrun(plugin, folder), peer)

    def sum(self, kind: str, size: int = GB, *args: str | Path) -> Comparison:
        folder = self.data.generated(kind, size)
        ours = self.mrrun(*(args or ["sum"]), folder)
        return Comparison(ours, self.duckdb(duck.totals(folder)))

    def sort(self, kind: str) -> Comparison:
        folder = self.data.generated(kind)
        peer = self.duckdb(duck.sort(folder))
        return Comparison(self.mrrun("sort", folder), peer, Agree.ORDER)

    def books(self) -> Comparison:
        if not self.books_folder:
            return self.wc(replace(self.data, scale=1).generated("words", 3_300_000))
        peer = self.duckdb(duck.prose_word_count(self.books_folder), " ")
        return Comparison(self.mrrun("wc", self.books_folder), peer)

    def join(self) -> Comparison:
        left = self.data.generated("customers", GB // 2, 4)
        right = self.data.generated("orders", GB // 2, 4)
        peer = self.duckdb(duck.join(left, right))
        return Comparison(self.mrrun("join", left, right), peer)

    def uniq(self) -> Comparison:
        folder = self.data.generated("repeats")
        peer = self.duckdb(duck.distinct(folder))
        return Comparison(self.mrrun("uniq", folder), peer)

    def pagerank(self, *, numbered: bool) -> Comparison:
        folder = self.data.generated("edges", 180 * MB)
        tables, query = duck.pagerank(folder, 10, numbered=numbered)
        program = duck.find_or_install(self.data.root / "duckdb")
        peer = peer_side(
            "DuckDB", duck.command(program, self.cores, query, "\t", tables)
        )
        ours = self.mrrun("-D", "rounds=10", "pagerank", folder)
        return Comparison(ours, peer, Agree.RANKS)

    def wc_compressed(self, extension: str) -> Comparison:
        if extension in ("gz", "zst"):
            return self.wc(self.data.compressed(self.words(), extension))
        # DuckDB cannot read these, so they are unpacked for it, on every core.
        folder = self.data.compressed(self.words(200 * MB), extension)
        one = shlex.quote(f'{COMPRESSORS[extension]} -dc "$0" > "in/${{0##*/}}.txt"')
        names = f"find {_quoted(folder)} -type f -print0"
        unpack = f"mkdir in && {names} | xargs -0 -n1 -P{self.cores} sh -c {one} && "
        peer = self.duckdb(duck.word_count(Path("in")), " ", before=unpack)
        return Comparison(self.mrrun("wc", folder), peer)

    def wc_tiny_files(self) -> Comparison:
        return self.wc(self.words(100 * MB, max(int(50_000 * self.data.scale), 8)))

    def wc_with_coordinator(self) -> Comparison:
        folder = self.words()
        workers = "mrworker wc & " * self.cores
        command = f"{workers}mrcoordinator {_quoted(folder)} && wait"
        return replace(self.wc(folder), ours=Side("Millrace", command))

    # Beside the shell's tools.

    def grep(self, folder: Path, pattern: str, flag: str) -> Comparison:
        ours = self.mrrun("-D", f"pattern={pattern}", "grep", folder)
        grep = f"grep -ah {flag} {shlex.quote(pattern)} {_quoted(folder)}/* > mr-out-0"
        return Comparison(ours, peer_side("GNU grep", grep), Agree.ORDER)

    def grep_rare_word(self) -> Comparison:
        with files_in(self.words())[0].open() as file:
            counts = Counter(file.read(MB).split()[:-1])
        rare = next(w for w, count in counts.items() if count == 1 and len(w) == 9)
        return self.grep(self.words(), rare, "-F")

    def grep_source(self) -> Comparison:
        folder = self.data.concatenated(self.data.linux_tree())
        return self.grep(folder, "[a-z]+_(lock|unlock)_irq", "-E")

    def commands(self, reducer: str) -> Comparison:
        folder = self.words(200 * MB)
        ours = self.mrrun("--mapper", SPLIT_WORDS, "--reducer", reducer, folder)
        peer = peer_side("tr|sort|uniq", self._pipeline(SPLIT_WORDS, "uniq -c"))
        return Comparison(ours, peer, Agree.FIELDS)

    def mrpipe(self) -> Comparison:
        ours = peer_side(
            "Millrace", self._pipeline("mrpipe map wc", "mrpipe reduce wc")
        )
        return replace(self.commands("count"), ours=ours)

    def _pipeline(self, mapper: str, reducer: str) -> str:
        return (
            f"cat {_quoted(self.words(200 * MB))}/* | {mapper}"
            f" | sort --parallel={self.cores} -S 8G | {reducer} > mr-out-0"
        )

    # Beside ourselves.

    def on_one_core(self, app: str, folder: Path) -> Comparison:
        pin = f"taskset -c {min(os.sched_getaffinity(0))}"
        one = replace(self, cores=1).mrrun(app, folder).command
        return Comparison(self.mrrun(app, folder), Side("one core", f"{pin} {one}"))

    def sort_beyond_memory(self) -> Comparison:
        def side(name: str, size: int) -> Side:
            folder = self.data.generated("records", size)
            job = self.mrrun("--memory", "128M", "sort", folder)
            return replace(job, name=name, input=folder)

        ours, peer = side("Millrace", 10 * GB), side("a tenth", GB)
        return Comparison(ours, peer, Agree.SORTED_INPUT, size_ratio=10)

    def sort_over_tls(self) -> Comparison:
        job = f"mrcoordinator {_quoted(self.data.generated('records'))}"
        worker = f"mrworker -j {self.cores} sort"
        tls = (
            f"{job} --listen 127.0.0.1:0 & MILLRACE_ALWAYS_FETCH=1 {worker} --scratch ."
        )
        shared = Side("shared folder", f"{job} & {worker} && wait $!")
        return Comparison(Side("Millrace", f"{tls} && wait $!"), shared, Agree.ORDER)

    def wc_tree(self) -> Comparison:
        tree = self.data.linux_tree()
        wc = ("--encoding", "raw", "wc")  # A few of its files are not UTF-8.
        packed = self.mrrun(*wc, self.data.concatenated(tree))
        return Comparison(self.mrrun(*wc, tree), replace(packed, name="8 files"))

    def wc_watched(self) -> Comparison:
        watched = self.mrrun("--http", "0", "wc", self.words())
        quiet = self.mrrun("--quiet", "wc", self.words())
        return Comparison(replace(watched, watched=True), replace(quiet, name="quiet"))
