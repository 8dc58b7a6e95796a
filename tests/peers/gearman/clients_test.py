"""Real clients and workers with our server, and ours with gearmand."""

import random
import tempfile
import time
from pathlib import Path

from servers import ServerTest, admin, wait_until

HERE = Path(__file__).resolve().parent
PHP = ("php", HERE / "peer.php")
PERL = ("perl", HERE / "peer.pl")


class WithEitherServer:
    """What holds for gearmand is shown to hold there too."""

    def setUp(self):
        self.port = self.serve(self.program)
        self.host = ("-h", "127.0.0.1", "-p", self.port)
        self.server = f"--server=127.0.0.1:{self.port}"

    def await_workers(self, function, count=1):
        def served(row):
            return row.startswith(f"{function}\t") and row.endswith(f"\t{count}\n")

        wait_until(lambda: any(map(served, admin(self.port, "status"))))

    def submit(self, *argv, **options):
        return self.output("mrgearman", "submit", self.server, *argv, **options)

    def book(self):
        """Its text, and the counts that mrsequential gives."""
        draw = random.Random(1)
        words = ("".join(draw.choices("abcdefgé", k=6)) for _ in range(100_000))
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "book").write_bytes(" ".join(words).encode())
        self.output("mrsequential", "-o", folder, "wc", folder / "book")
        return (folder / "book").read_bytes(), (folder / "mr-out-0").read_bytes()

    def test_gearman_command_as_client_and_worker(self):
        self.start("gearman", *self.host, "-w", "-f", "up", "--", "tr", "a-z", "A-Z")
        client = ("gearman", *self.host, "-f", "up")
        self.assertEqual(self.output(*client, stdin=b"a\0b"), b"A\0B")
        self.assertEqual(self.output(*client, "-I", "high"), b"HIGH")
        self.assertEqual(self.submit("up", stdin=b"ours"), b"OURS")

    def test_gearadmin(self):
        def gearadmin(*argv):
            return self.output("gearadmin", *self.host, *argv).decode()

        self.output("gearman", *self.host, "-b", "-L", "-u", "key", "-f", "f", "x")
        self.assertIn("f\t1\t0\t0\n", gearadmin("--status"))
        self.assertIn("f\t0\t0\t1\t0\n", gearadmin("--priority-status"))
        self.assertIn("key\n", gearadmin("--show-unique-jobs"))
        self.assertIn(" 127.0.0.1 - :", gearadmin("--workers"))
        self.assertRegex(gearadmin("--server-version"), r"^\d+\.\d+")
        self.assertRegex(gearadmin("--getpid"), r"^\d+")
        self.assertIn("ERROR", gearadmin("--server-verbose"))
        gearadmin("--create-function", "made")
        self.assertIn("made\t", gearadmin("--status"))
        gearadmin("--drop-function", "made")
        self.assertNotIn("made\t", gearadmin("--status"))
        gearadmin("--cancel-job", gearadmin("--show-jobs").split()[0])
        if self.program == "mrgearman":  # gearmand lists it until the next grab.
            self.assertIn("f\t0\t0\t0\n", gearadmin("--status"))

    def test_php_and_perl_clients_with_each_others_workers(self):
        expected = b"cba\nstatus 1/2\ndata part\ndone all\nfailed\nab cd ef\nknown\n"
        for worker in (PHP, PERL):
            process = self.start(*worker, "worker", self.port)
            for client in (PHP, PERL):
                with self.subTest(worker=worker[0], client=client[0]):
                    heard = self.output(*client, "client", self.port)
                    self.assertEqual(heard.decode(), expected.decode())
            process.kill()
            self.await_workers("reverse", 0)

    def test_libgearman_partition(self):
        self.start("partition", "split", self.port)
        self.start("partition", "measure", self.port)
        job = ("partition", "client", self.port, "split", "measure")
        self.assertEqual(self.output(*job, stdin=b"one three eleven"), b"3 pieces, 14")
        ours = self.submit("--reducer=measure", "split", stdin=b"a bc")
        self.assertEqual(ours, b"2 pieces, 3")

    def test_our_lone_worker_for_every_client(self):
        text, counts = self.book()
        self.start("mrgearman", "work", self.server, "wc")
        for client in (
            ("gearman", *self.host, "-f", "wc"),
            ("partition", "client", self.port, "wc", "wc.reduce"),
            ("mrgearman", "submit", self.server, "wc"),
            ("mrgearman", "submit", self.server, "--reducer=wc.reduce", "wc"),
        ):
            self.assertTrue(self.output(*client, stdin=text) == counts, client)
        self.assertRegex(self.submit("--background", "wc"), rb"^H:.*:\d+\n$")

    def test_reducers_in_other_languages(self):
        text, counts = self.book()
        self.start("mrgearman", "work", self.server, "wc")
        for worker in (PHP, PERL):
            process = self.start(*worker, "worker", self.port)
            self.assertTrue(self.submit("--reducer=sum", "wc", stdin=text) == counts)
            self.submit("--reducer=fail", "wc", stdin=text, status=1)
            process.kill()
            self.await_workers("sum", 0)

    def test_a_reducer_that_nobody_serves(self):
        ours = self.program == "mrgearman"
        patience = [] if ours else ["--reducer-timeout=2s"]
        self.start("mrgearman", "work", self.server, *patience, "wc")
        start = time.monotonic()
        self.submit("--reducer=nobody", "wc", stdin=b"word", status=1)
        self.assertGreaterEqual(time.monotonic() - start, 60 if ours else 2)


class Gearmand(WithEitherServer, ServerTest):
    program = "gearmand"


class Mrgearman(WithEitherServer, ServerTest):
    program = "mrgearman"

    def test_a_dying_perl_handler_spares_its_worker_and_clients(self):
        self.start(*PERL, "worker", self.port)
        for _ in range(2):
            self.output("gearman", *self.host, "-f", "die", "x", status=1)
        self.assertEqual(self.submit("reverse", stdin=b"on"), b"no")
