"""The user's own Python, beside multiprocessing, Dask and PySpark."""

import shlex
import subprocess
from pathlib import Path

from comparison import Agree, Comparison, Side
from datasets import MB, conda_program, files_in
from workloads import Workloads, peer_side

SCRIPTS = Path(__file__).resolve().parent / "python_jobs"
PACKAGES = "python=3.12 cloudpickle orjson numpy pyarrow dask-core pyspark"
PEERS = {"by_hand": "multiprocessing", "with_dask": "Dask", "with_spark": "PySpark"}
TO_PARQUET = (
    "import sys, pyarrow.json as j, pyarrow.parquet as p;"
    " p.write_table(j.read_json(sys.argv[1]), sys.argv[2])"
)


def _python(work: Workloads) -> str:
    return conda_program(work.data.root / "python", PACKAGES, "python")


def _inputs(work: Workloads, job: str) -> list[Path]:
    if job == "words":
        return [work.words(200 * MB)]
    if job.startswith("csv"):
        return [work.data.generated("events-csv")]
    events = work.data.generated("events-json")
    if job == "join":
        return [events, work.data.generated("users-csv", 28_800_000, 1)]

    def convert(folder: Path) -> None:
        for path in files_in(events):
            target = folder / f"{path.stem}.parquet"
            subprocess.run([_python(work), "-c", TO_PARQUET, path, target], check=True)

    return [
        work.data.cached(f"{events.name}-parquet", convert)
        if job == "parquet"
        else events
    ]


def compare(work: Workloads, job: str, peer: str) -> Comparison:
    def command(script: str) -> str:
        argv = [_python(work), SCRIPTS / f"{script}.py", job, work.cores]
        path = shlex.quote(str(work.build / "python"))
        words = shlex.join(map(str, argv + _inputs(work, job)))
        return f"unset PYTHONUNBUFFERED; PYTHONUTF8=1 PYTHONPATH={path} {words}"

    return Comparison(
        Side("Millrace", command("with_millrace")),
        peer_side(PEERS[peer], command(peer)),
        Agree.ORDER if job == "sort" else Agree.LINES,
    )
