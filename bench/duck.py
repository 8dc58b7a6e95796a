"""DuckDB, the main peer: how to get it, and each job in its fastest form."""

import shlex
import shutil
from pathlib import Path

from datasets import conda_program


def find_or_install(prefix: Path) -> str:
    return shutil.which("duckdb") or conda_program(prefix, "duckdb-cli", "duckdb")


def _run_sql(program: str, threads: int, query: str, tables: str, options: str) -> str:
    keep_order = "ORDER BY" in query
    sql = (
        f"SET threads={threads}; SET preserve_insertion_order={keep_order};{tables}"
        f" COPY ({query}) TO 'mr-out-0' (FORMAT csv, {options})"
    )
    return shlex.join([program, "-init", "/dev/null", "-c", sql])


def command(
    program: str, threads: int, query: str, separator: str, tables: str = ""
) -> str:
    """A shell command that writes the query's rows to mr-out-0."""
    options = f"HEADER false, DELIMITER '{separator}', QUOTE '', ESCAPE ''"
    return _run_sql(program, threads, query, tables, options)


def csv_command(program: str, threads: int, query: str) -> str:
    """The same, as CSV with a header."""
    return _run_sql(program, threads, query, "", "HEADER true")


def digest_command(program: str, sorted_by: str | None) -> list[str]:
    """Prints a Digest of the CSV files mr-out-* in the current folder.

    Means may differ by rounding, so they are left out of the hash of each row, and
    summed in thousandths with a sign that the hash gives.
    """
    table = """read_csv('mr-out-*', header=true, all_varchar=true, escape='"')"""
    exact = "hash(*COLUMNS(lambda c: c NOT LIKE 'mean%'))"
    means = "list_sum([*COLUMNS(lambda c: c LIKE 'mean%' OR c = 'zero')]::DOUBLE[])"
    key = f"{sorted_by}::DOUBLE" if sorted_by else "0"
    rows = (
        f"SELECT {exact} h, {means} m, {key} k FROM (SELECT *, '0' zero FROM {table})"
    )
    sql = (
        "SELECT count(*), sum(h), (1000 * sum(if(h % 2 = 0, m, -m)))::BIGINT,"
        " bool_and(rises)::INT"
        f" FROM (SELECT *, k >= lag(k, 1, k) OVER () rises FROM ({rows}))"
    )
    plain = ["-list", "-noheader", "-separator", " "]
    return [program, "-init", "/dev/null", *plain, "-c", sql]


def _table(folder: Path, columns: str, delimiter: str = "chr(9)") -> str:
    return (
        f"read_csv('{folder}/*', columns={{{columns}}}, delim={delimiter}, quote='',"
        " escape='', header=false, auto_detect=false)"
    )


def _lines(folder: Path) -> str:
    return _table(folder, "line: 'VARCHAR'", delimiter="chr(1)")


def _count(words: str, table: str) -> str:
    return f"SELECT w, count(*) FROM (SELECT unnest({words}) w FROM {table}) GROUP BY w"


def word_count(folder: Path) -> str:
    """For words between single spaces, which is less work than Millrace does."""
    return _count("string_split(line, ' ')", _lines(folder))


def prose_word_count(folder: Path) -> str:
    return _count(r"regexp_extract_all(line, '\p{L}+')", _lines(folder))


def totals(folder: Path) -> str:
    table = _table(folder, "key: 'VARCHAR', amount: 'BIGINT'")
    return f"SELECT key, sum(amount)::BIGINT FROM {table} GROUP BY key"


def sort(folder: Path) -> str:
    return f"SELECT line FROM {_lines(folder)} ORDER BY line"


def distinct(folder: Path) -> str:
    return f"SELECT DISTINCT line FROM {_lines(folder)}"


def join(left: Path, right: Path) -> str:
    columns = "key: 'VARCHAR', rest: 'VARCHAR'"
    return (
        f"SELECT key, l.rest, r.rest FROM {_table(left, columns)} l"
        f" JOIN {_table(right, columns)} r USING (key)"
    )


def pagerank(folder: Path, rounds: int, *, numbered: bool) -> tuple[str, str]:
    """The statements that make its tables in memory, and the query of the result.

    It is fastest when it first gives the nodes numbers, and joins on those.
    """
    edges = _table(folder, "s: 'VARCHAR', t: 'VARCHAR'", delimiter="' '")
    key = "(row_number() OVER ())::INT" if numbered else "node"
    ends = "SELECT s node, 1 d FROM named UNION ALL SELECT t, 0 FROM named"
    statements = [
        f"CREATE TABLE named AS FROM {edges}",
        f"CREATE TABLE nodes AS SELECT {key} id, node, degree FROM"
        f" (SELECT node, sum(d)::INT degree FROM ({ends}) GROUP BY node)",
        "CREATE TABLE edges AS SELECT a.id s, b.id t FROM named"
        " JOIN nodes a ON a.node = named.s JOIN nodes b ON b.node = named.t"
        if numbered
        else "CREATE VIEW edges AS FROM named",
        "CREATE TABLE ranks AS SELECT id, degree, 1::DOUBLE rank FROM nodes",
    ]
    spread = "SELECT coalesce(sum(rank) FILTER (degree = 0), 0) / count(*) FROM ranks"
    shares = "SELECT id, rank / degree AS share FROM ranks WHERE degree > 0"
    sums = f"SELECT t, sum(share) got FROM edges JOIN ({shares}) ON s = id GROUP BY t"
    statements += rounds * [
        "CREATE OR REPLACE TABLE ranks AS SELECT id, degree,"
        f" 0.15 + 0.85 * (coalesce(got, 0) + ({spread})) rank"
        f" FROM nodes LEFT JOIN ({sums}) ON t = id"
    ]
    links = "SELECT s, string_agg(t, ' ') targets FROM named GROUP BY s"
    return "".join(f" {statement};" for statement in statements), (
        "SELECT node, rank, targets FROM ranks JOIN nodes USING (id)"
        f" LEFT JOIN ({links}) ON s = node"
    )
