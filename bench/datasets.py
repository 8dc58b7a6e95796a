"""The benchmarks' input: made on first use, and kept in the data folder."""

import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MB = 10**6
GB = 10**9
LINUX_SOURCE = Path("/usr/src/linux-source-6.1.tar.xz")
COMPRESSORS = {"gz": "gzip", "zst": "zstd", "bz2": "bzip2", "xz": "xz"}


class UnavailableError(Exception):
    """Something that a row needs is not on this machine."""


def conda_program(prefix: Path, package: str, program: str) -> str:
    """Installs packages from conda-forge in `prefix`, unless `program` is there."""
    installed = prefix / "bin" / program
    if not installed.exists():
        if not shutil.which("micromamba"):
            raise UnavailableError(f"there is no micromamba to install {package} with")
        create = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"]
        subprocess.run([*create, "--override-channels", *package.split()], check=True)
    return str(installed)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


@dataclass(frozen=True)
class Datasets:
    """Each method returns a folder that holds nothing but the input's files."""

    root: Path
    generator: Path
    scale: float = 1

    def generated(self, kind: str, size: int = GB, files: int = 8) -> Path:
        """`kind` is one of those in generate_main.cc."""
        # Files hold a whole number of lines of every fixed length.
        size = max(int(size * self.scale) // files // 300, 1) * 300 * files

        def make(folder: Path) -> None:
            argv = [str(self.generator), kind, str(folder), str(size), str(files)]
            subprocess.run(argv, check=True)

        return self.cached(f"{kind}-{size}-{files}", make)

    def written(self, name: str, header: str, row: str, rows: int) -> Path:
        """One CSV file, whose rows are `row` with each number in it."""
        rows = max(int(rows * self.scale), 1)

        def make(folder: Path) -> None:
            with (folder / "rows.csv").open("w") as file:
                file.write(header)
                file.writelines(map(row.format, range(rows)))

        return self.cached(f"{name}-{rows}", make)

    def compressed(self, source: Path, extension: str) -> Path:
        tool = COMPRESSORS[extension]
        if not shutil.which(tool):
            raise UnavailableError(f"{tool} is not installed")

        def make(folder: Path) -> None:
            level = "-1" if tool == "xz" else ""
            one = f'{tool} {level} -c "$1" > "$0/$1.{extension}"'
            names = "\n".join(path.name for path in files_in(source))
            argv = ["xargs", "-n1", "-P8", "sh", "-c", one, str(folder)]
            subprocess.run(argv, input=names, text=True, cwd=source, check=True)

        return self.cached(f"{source.name}-{extension}", make)

    def linux_tree(self) -> Path:
        """The kernel's source, without what a walk of the tree would skip."""

        def make(folder: Path) -> None:
            if not LINUX_SOURCE.exists():
                raise UnavailableError("the package linux-source-6.1 is not installed")
            with tarfile.open(LINUX_SOURCE, "r|xz") as archive:
                for member in archive:
                    if self.scale < 1 and member.offset > 1.4 * GB * self.scale:
                        break
                    name = Path(member.name)
                    hidden = any(part[0] in "._" for part in name.parts)
                    if member.isfile() and not hidden:
                        archive.extract(member, folder, set_attrs=False)

        return self.cached(f"linux-{min(self.scale, 1):g}", make)

    def concatenated(self, source: Path, files: int = 8) -> Path:
        """The same lines in a few files of about equal size."""

        def make(folder: Path) -> None:
            paths = files_in(source)
            total = sum(path.stat().st_size for path in paths)
            done = 0
            for path in paths:
                text = path.read_bytes()
                with (folder / f"part-{done * files // total}.txt").open("ab") as out:
                    out.write(text if text.endswith(b"\n") else text + b"\n")
                done += len(text)

        return self.cached(f"{source.name}-in-{files}", make)

    def cached(self, name: str, make: Callable[[Path], None]) -> Path:
        folder = self.root / name
        if not folder.exists():
            print(f"making {folder}", file=sys.stderr)
            unfinished = self.root / f"{name}.tmp"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            make(unfinished)
            unfinished.rename(folder)
        return folder
