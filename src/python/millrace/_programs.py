"""Millrace's programs, which come with the package."""

import os
import signal
import sys


def path_of(name: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", name)


def main() -> None:
    """For each of the commands that a wheel installs."""
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    name = os.path.basename(sys.argv[0])
    os.execv(path_of(name), [name, *sys.argv[1:]])
