"""Job servers and other processes that last as long as one test."""

import contextlib
import socket
import subprocess
import tempfile
import time
import unittest


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def admin(port, command):
    """The rows of an admin command's list."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(command.encode() + b"\n")
        rows = []
        for row in connection.makefile():
            if row == ".\n":
                return rows
            rows.append(row)
    raise ConnectionError("the server has gone")


def is_listening(port):
    with contextlib.suppress(ConnectionError):
        socket.create_connection(("127.0.0.1", port)).close()
        return True
    return False


class ServerTest(unittest.TestCase):
    def start(self, *argv, **options):
        process = self.enterContext(subprocess.Popen(map(str, argv), **options))
        self.addCleanup(process.kill)
        return process

    def serve(self, program):
        """Starts "mrgearman" or "gearmand", and returns its port."""
        folder = self.enterContext(tempfile.TemporaryDirectory())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        own = ["serve", "--state", folder] if program == "mrgearman" else []
        self.start(
            *(program, *own, "--listen=127.0.0.1", f"--port={port}", "--threads=1"),
            *("--log-file=none", f"--pid-file={folder}/pid", "--job-retries=25"),
        )
        wait_until(lambda: is_listening(port))
        return port

    def output(self, *argv, stdin=b"", status=0):
        run = subprocess.run(
            map(str, argv), input=stdin, capture_output=True, timeout=120
        )
        self.assertEqual(run.returncode, status, run.stderr)
        return run.stdout
