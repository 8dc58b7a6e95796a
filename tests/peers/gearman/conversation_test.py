"""Seeded random conversations get the same replies from both servers.

They steer clear of the differences that docs/gearman.md lists.
"""

import collections
import os
import random
import socket
import struct

from servers import ServerTest, admin, wait_until

SEEDS = int(os.environ.get("SEEDS", 40))
STEPS = 300
CLIENTS, WORKERS = (0, 1, 2), (3, 4, 5)

CAN_DO, CANT_DO, RESET_ABILITIES, PRE_SLEEP, JOB_CREATED = 1, 2, 3, 4, 8
WORK_STATUS, WORK_COMPLETE, WORK_FAIL, GET_STATUS, ECHO_REQ, ECHO_RES = range(12, 18)
ERROR, CAN_DO_TIMEOUT, ALL_YOURS, WORK_EXCEPTION, OPTION_REQ = 19, 23, 24, 25, 26
WORK_DATA, WORK_WARNING, SUBMIT_EPOCH, GET_STATUS_UNIQUE = 28, 29, 36, 41
SUBMITS, PRIORITY_SUBMITS, REDUCE_SUBMITS = (7, 18), (21, 32, 33, 34), (37, 38)
GRABS, ASSIGNS = (9, 30, 39), (11, 31, 40)
# All the replies that the conversations must provoke.
REPLIES = {6, 8, 10, 11, 12, 13, 14, 17, 19, 20, 25, 27, 28, 29, 31, 40, 42}


class Side:
    """The connections to one server. A handle is shown as the job's number."""

    def __init__(self, port):
        self.port = port
        self.handles = []
        self.links = [self.dial() for _ in CLIENTS + WORKERS]

    def dial(self):
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as link:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return link.makefile("rwb")

    def send(self, who, kind, *args):
        body = b"\0".join(self.handles[a] if type(a) is int else a for a in args)
        self.links[who].write(b"\0REQ" + struct.pack(">II", kind, len(body)) + body)
        self.links[who].flush()

    def hang_up(self, who):
        self.send(who, 22, b"leaving")  # SET_CLIENT_ID
        self.drain(who)
        self.links[who].close()
        wait_until(lambda: "leaving" not in "".join(admin(self.port, "workers")))
        self.links[who] = self.dial()

    def drain(self, who):
        self.send(who, ECHO_REQ, b"barrier")
        packets = []
        while True:
            _, kind, size = struct.unpack(">4sII", self.links[who].read(12))
            args = self.links[who].read(size).split(b"\0")
            if (kind, args) == (ECHO_RES, [b"barrier"]):
                return packets
            if kind == JOB_CREATED and args[0] not in self.handles:
                self.handles.append(args[0])
            if args[0] in self.handles:
                args[0] = self.handles.index(args[0])
            if kind == ERROR or (kind == WORK_FAIL and args[1:] == [b""]):
                del args[1:]  # An error's wording, and gearmand's stray NUL.
            packets.append((kind, *args))

    def observe(self, first):
        heard = {who: self.drain(who) for who in (first, *set(range(6)) - {first})}
        lists = ("status", "prioritystatus", "show unique jobs")
        return heard, [sorted(admin(self.port, command)) for command in lists]


class Script:
    """Draws each request from what has been heard so far."""

    def __init__(self, seed):
        self.draw = random.Random(seed)
        # In gearmand priority holds only within a function.
        self.functions = [b"f"] if seed % 2 else [b"f", b"g", b"h"]
        self.submits = SUBMITS + PRIORITY_SUBMITS * (seed % 2)
        self.jobs = 0
        self.holding = {}  # One job for each worker, so that requeues have an order.
        self.slept = set()  # Since their last grab.
        self.abilities = collections.defaultdict(set)

    def hear(self, who, kind, *args):
        if kind == JOB_CREATED:
            self.jobs = max(self.jobs, args[0] + 1)
        elif kind in ASSIGNS:
            self.holding[who] = args[:2]

    def request(self):
        """Who sends it, its type (None to hang up) and its arguments."""
        pick = self.draw.choice
        who = pick(CLIENTS + WORKERS * 3)
        function = pick(self.functions)
        payload = pick([b"", b"a", b"b\0c", self.draw.randbytes(3000)])
        ask = self.client if who in CLIENTS else self.worker
        return who, *ask(who, function, payload)

    def client(self, _, function, payload):
        pick = self.draw.choice
        unique = pick([b"", b"-", function + b"1", function + b"2", function * 63])
        options = [(pick(self.submits), function, unique, payload)] * 5 + [
            (pick(REDUCE_SUBMITS), function, unique, pick([b"", b"r"]), b"", payload),
            (SUBMIT_EPOCH, function, unique, b"1000", payload),
            (GET_STATUS, self.draw.randrange(self.jobs) if self.jobs else b"H:x:0"),
            (GET_STATUS_UNIQUE, unique),
            pick(
                [
                    (OPTION_REQ, pick([b"exceptions", b"EXCEPTIONS", b"other"])),
                    (ECHO_REQ, payload),
                    (ALL_YOURS,),
                    (SUBMITS[0], function, b"u" * 65, payload),
                ]
            ),
        ]
        return pick(options)

    def worker(self, who, function, payload):
        pick = self.draw.choice
        held = self.holding.get(who)
        if self.draw.random() < 0.08:
            request = pick([(None,), (RESET_ABILITIES,), (CANT_DO, function)])
            if held and (request[0] != CANT_DO or function == held[1]):
                del self.holding[who]
            self.abilities[who] -= set(request[1:] or self.functions)
            return request
        if held:
            job = held[0]
            ends = [(WORK_COMPLETE, job, payload)] * 3
            ends += [(WORK_FAIL, job), (WORK_EXCEPTION, job, payload)]
            updates = [(WORK_STATUS, job, b"%d" % len(payload), b"9")]
            updates += [(WORK_DATA, job, payload), (WORK_WARNING, job, payload)]
            request = pick(ends + updates)
            if request in ends:
                del self.holding[who]
            return request
        options = [(pick(GRABS),)] * 2
        if function not in self.abilities[who]:
            options += [(CAN_DO, function), (CAN_DO_TIMEOUT, function, b"600000")]
        if who not in self.slept:
            options.append((PRE_SLEEP,))
        if self.jobs:
            options.append((WORK_COMPLETE, self.draw.randrange(self.jobs), b"stray"))
        request = pick(options)
        if request[0] in GRABS:
            self.slept.discard(who)
        elif request[0] == PRE_SLEEP:
            self.slept.add(who)
        elif request[0] in (CAN_DO, CAN_DO_TIMEOUT):
            self.abilities[who].add(function)
        return request


class Conversations(ServerTest):
    def test_same_replies(self):
        seen = collections.Counter()
        for seed in range(SEEDS):
            with self.subTest(seed=seed):
                self.converse(seed, seen)
            self.doCleanups()
        self.assertEqual(set(seen), REPLIES)
        print(f"{SEEDS * STEPS} requests and {seen.total()} replies compared")

    def converse(self, seed, seen):
        script = Script(seed)
        sides = [Side(self.serve("mrgearman")), Side(self.serve("gearmand"))]
        for side in sides:
            self.addCleanup(lambda links=side.links: [link.close() for link in links])
        for step in range(STEPS):
            who, kind, *args = script.request()
            for side in sides:
                side.hang_up(who) if kind is None else side.send(who, kind, *args)
            ours, theirs = (side.observe(who) for side in sides)
            self.assertEqual(ours, theirs, f"step {step}: {who, kind, args}"[:200])
            for hearer, packets in ours[0].items():
                for packet in packets:
                    script.hear(hearer, *packet)
                    seen[packet[0]] += 1
