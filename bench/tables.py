"""Jobs on CSV and JSON lines, beside DuckDB and Polars in their fastest forms."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import duck
from comparison import Agree, Comparison, Side
from datasets import GB, MB, conda_program
from workloads import Workloads, peer_side

EVENT_COLUMNS = {
    "ts": "BIGINT",
    "user": "VARCHAR",
    "path": "VARCHAR",
    "status": "INT",
    "bytes": "BIGINT",
    "ms": "DOUBLE",
    "agent": "VARCHAR",
    "city": "VARCHAR",
    "note": "VARCHAR",
}
USER_COLUMNS = {"user": "VARCHAR", "plan": "VARCHAR", "name": "VARCHAR"}
WIDE_COLUMNS = {f"c{i}": "VARCHAR" if i % 3 == 1 else "INT" for i in range(200)}
POLARS_TYPES = {
    "BIGINT": "pl.Int64",
    "INT": "pl.Int32",
    "DOUBLE": "pl.Float64",
    "VARCHAR": "pl.String",
}


@dataclass(frozen=True)
class Table:
    """A folder, with the columns that the peers are told of."""

    folder: Path
    columns: dict[str, str]
    is_json: bool = False

    def in_duckdb(self) -> str:
        if self.is_json:
            return f"read_ndjson('{self.folder}/*', columns={self.columns})"
        return (
            f"read_csv('{self.folder}/*', columns={self.columns},"
            """ header=true, auto_detect=false, quote='"', escape='"')"""
        )

    def in_polars(self) -> str:
        types = (f"{name!r}: {POLARS_TYPES[it]}" for name, it in self.columns.items())
        scan = "scan_ndjson" if self.is_json else "scan_csv"
        return f"pl.{scan}('{self.folder}/*', schema={{{', '.join(types)}}})"


@dataclass(frozen=True)
class TableJob:
    """The same job for each of the three. It writes CSV."""

    arguments: list[str | Path]
    sql: str
    polars: str = ""
    sorted_by: str | None = None

    def beside_duckdb(self, work: Workloads) -> Comparison:
        program = duck.find_or_install(work.data.root / "duckdb")
        command = duck.csv_command(program, work.cores, self.sql)
        return self._beside(work, peer_side("DuckDB", command))

    def beside_polars(self, work: Workloads) -> Comparison:
        python = conda_program(work.data.root / "polars", "polars", "python")
        script = f"import polars as pl; {self.polars}.sink_csv('mr-out-0')"
        command = (
            f"POLARS_MAX_THREADS={work.cores} {shlex.join([python, '-c', script])}"
        )
        return self._beside(work, peer_side("Polars", command))

    def _beside(self, work: Workloads, peer: Side) -> Comparison:
        program = duck.find_or_install(work.data.root / "duckdb")
        ours = work.mrrun("--format", "csv", *self.arguments)
        digest = duck.digest_command(program, self.sorted_by)
        return Comparison(ours, peer, Agree.TABLE, digest_command=digest)


def _events(work: Workloads) -> Table:
    return Table(work.data.generated("events-csv"), EVENT_COLUMNS)


def _totals(table: Table, key: str, number: str) -> TableJob:
    return TableJob(
        ["group", "-D", f"by={key}", "-D", f"compute=count,sum:{number}", table.folder],
        f"SELECT {key}, count(*), sum({number})::BIGINT FROM {table.in_duckdb()}"
        " GROUP BY 1",
        f"{table.in_polars()}.group_by('{key}')"
        f".agg(pl.len(), pl.col('{number}').cast(pl.Int64).sum())",
    )


def json_by_path(work: Workloads) -> TableJob:
    columns = {"path": "VARCHAR", "bytes": "BIGINT"}
    table = Table(work.data.generated("events-json"), columns, is_json=True)
    return _totals(table, "path", "bytes")


def csv_by_path(work: Workloads) -> TableJob:
    return _totals(_events(work), "path", "bytes")


def one_csv_by_path(work: Workloads) -> TableJob:
    """One file, which must be cut."""
    table = Table(work.data.generated("events-csv", GB, 1), EVENT_COLUMNS)
    return _totals(table, "path", "bytes")


def small_csv_by_path(work: Workloads) -> TableJob:
    table = Table(work.data.generated("events-csv", 3 * MB, 1), EVENT_COLUMNS)
    return _totals(table, "path", "bytes")


def wide_csv(work: Workloads) -> TableJob:
    return _totals(Table(work.data.generated("wide-csv"), WIDE_COLUMNS), "c100", "c150")


def nested_json(work: Workloads) -> TableJob:
    inner = "STRUCT(key VARCHAR, n BIGINT)"
    for name in "hgfedcb":
        inner = f"STRUCT({name} {inner})"
    table = Table(work.data.generated("nested-json"), {"a": inner}, is_json=True)
    key, number = "a.b.c.d.e.f.g.h.key", "a.b.c.d.e.f.g.h.n"
    return TableJob(
        ["group", "-D", f"by={key}", "-D", f"compute=count,sum:{number}", table.folder],
        f"SELECT {key}, count(*), sum({number})::BIGINT FROM {table.in_duckdb()}"
        " GROUP BY 1",
    )


def csv_by_user(work: Workloads) -> TableJob:
    events = _events(work)
    compute = "compute=count,mean:ms,sum:bytes"
    return TableJob(
        ["group", "-D", "by=user", "-D", compute, events.folder],
        "SELECT user, count(*), avg(ms) mean_ms, sum(bytes)::BIGINT"
        f" FROM {events.in_duckdb()} GROUP BY 1",
        f"{events.in_polars()}.group_by('user')"
        ".agg(pl.len(), pl.col('ms').mean().alias('mean_ms'), pl.col('bytes').sum())",
    )


def csv_distinct(work: Workloads) -> TableJob:
    events = _events(work)
    return TableJob(
        ["group", "-D", "by=city,status", "-D", "compute=distinct:user", events.folder],
        f"SELECT city, status, count(DISTINCT user) FROM {events.in_duckdb()}"
        " GROUP BY 1, 2",
        f"{events.in_polars()}.group_by('city', 'status')"
        ".agg(pl.col('user').n_unique())",
    )


def csv_sort(work: Workloads) -> TableJob:
    events = _events(work)
    return TableJob(
        ["sort", "-D", "by=bytes:n", events.folder],
        f"FROM {events.in_duckdb()} ORDER BY bytes",
        f"{events.in_polars()}.sort('bytes')",
        sorted_by="bytes",
    )


def csv_join(work: Workloads) -> TableJob:
    """Nine in ten of the events' users are in the second table."""
    events = _events(work)
    users = Table(work.data.generated("users-csv", 28_800_000, 1), USER_COLUMNS)
    return TableJob(
        ["join", "-D", "on=user", "-D", "how=left", events.folder, users.folder],
        f"FROM {events.in_duckdb()} e LEFT JOIN {users.in_duckdb()} u USING (user)",
        f"{events.in_polars()}.join({users.in_polars()}, on='user', how='left')",
    )


def _pairs(folder: Path) -> str:
    """For KEY<TAB>VALUE lines."""
    columns = {"k": "VARCHAR", "v": "VARCHAR"}
    return f"read_csv('{folder}/*', columns={columns}, delim=chr(9), header=false)"


IN_LITTLE_MEMORY = ["--memory", "128M", "--no-header", "--records", "tsv"]


def many_groups(work: Workloads) -> TableJob:
    """100 million of them."""
    folder = work.data.generated("distinct-keys", 1500 * MB)
    return TableJob(
        [*IN_LITTLE_MEMORY, "group", "-D", "by=1", folder],
        f"SELECT k, count(*) FROM {_pairs(folder)} GROUP BY k",
    )


def one_huge_group(work: Workloads) -> TableJob:
    """With 100 million distinct values."""
    folder = work.data.generated("distinct-keys", 1500 * MB)
    return TableJob(
        [*IN_LITTLE_MEMORY, "group", "-D", "by=2", "-D", "compute=distinct:1", folder],
        f"SELECT v, count(DISTINCT k) FROM {_pairs(folder)} GROUP BY v",
    )


def join_on_one_key(work: Workloads, *, many_left: bool) -> TableJob:
    """10 million rows on one side, and two on the other."""
    many = work.data.written("hot-many", "k,l\n", "hot,{:020}\n", 10_000_000)
    few = work.data.written("hot-few", "k,r\n", "hot,{}\n", 2)
    sides = [many, few] if many_left else [few, many]
    left, right = (f"read_csv('{side}/*', all_varchar=true)" for side in sides)
    return TableJob(
        ["--memory", "128M", "join", "-D", "on=k", *sides],
        f"FROM {left} a JOIN {right} b USING (k)",
    )
