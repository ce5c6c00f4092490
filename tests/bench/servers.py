"""The servers that are measured. Each has a private folder and socket, and ends with its `with` block."""

import json
import re
import shutil
import socket
import subprocess
import tempfile
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

from postgres import Postgres
from squad import Squad, wait_for
from wire import HOST_LEVEL, LIMITS, Wire, WiredTeam, body_of, public_of, secret_for

BODY = "x" * 256


class WorkNotDone(Exception):
    pass


def expect(found, wanted, what):
    if found != wanted:
        raise WorkNotDone(f"{what}: expected {wanted}, found {found}")


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="squadbus-bench-") as folder:
        yield Path(folder).resolve()


@contextmanager
def real_squad(build):
    """The real programs, in a home of their own."""
    with scratch() as folder, closing(Squad(folder)) as squad:
        squad.bin = build / "bin"
        del squad.env["G_SLICE"]
        yield squad


class Server:
    """One that the load generator can drive."""

    keys = ""

    def __init__(self, build, name, address):
        self.program, self.name, self.address = build / "tests/load", name, address

    @contextmanager
    def start_load(self, work, *numbers):
        argv = [self.program, work, self.name, self.address, *map(str, numbers)]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            try:
                process.stdin.write(self.keys)
                process.stdin.close()
                yield process.stdout
                expect(process.wait(), 0, f"the exit status of the load on {self.name}")
            finally:
                process.kill()

    def load(self, work, *numbers):
        with self.start_load(work, *numbers) as output:
            report = output.read()
        return json.loads(report)

    def messages(self, pairs, in_flight, seconds):
        before = self.settled_messages()
        done = self.load("messages", pairs, in_flight, int(seconds * 1000))
        settled = round(self.settled_messages() - before, 3)
        expect(settled, done["count"], f"messages that {self.name} has settled")
        return done

    def claims(self, workers, tasks):
        before = self.completed_tasks()
        done = self.load("claims", workers, tasks)
        expect(self.completed_tasks() - before, tasks, f"tasks that {self.name} has completed")
        return done


def pipeline(wire, op, bodies):
    """Sends many requests in few frames, and returns the replies."""
    replies, size = [], LIMITS["frame_requests"]
    for at in range(0, len(bodies), size):
        ack, requests = wire.seq, [wire.request(op, **body) for body in bodies[at:at + size]]
        wire.send(*requests, ack=ack)
        replies += [body_of(wire.reply_to(request)) for request in requests]
    return replies


class Squadbus(Server):
    """A broker with one team, whose agents w0, w1 and so on are played by the load generator."""

    def __init__(self, build, squad, workers):
        super().__init__(build, "squadbus", squad.home / "broker.sock")
        squad.lead("broker", "start")
        self.squad, self.team = squad, WiredTeam(squad, max_workers=workers)
        self.totals = Counter()
        self.secrets = [secret_for(f"w{number}") for number in range(workers)]
        self.keys = "\n".join([public_of((squad.home / "keys/broker").read_text().strip()), *self.secrets])
        agent = {"agent": "command", "argv": ["cat"], "sandbox": "none"}
        specs = [{"name": f"w{number}", **agent} for number in range(workers)]
        members = pipeline(self.team.lead, "member_spawn", specs)
        pipeline(self.team.host, "shim_launch",
                 [{"key": public_of(self.secrets[one["member"] - 1]), "level": HOST_LEVEL, **one}
                  for one in self.team.host.call("host_watch")["placements"]])
        for member, secret in zip(members, self.secrets):
            with closing(Wire(squad, secret)) as worker:
                worker.call("worker_ready", starts=member["starts"])

    def load(self, work, *numbers):
        before = self.team.lead.call("broker_status")
        done = super().load(work, *numbers)
        after = self.team.lead.call("broker_status")
        self.totals.update({name: after[name] - before[name] for name in ("commits", "commit_micros")},
                           seconds=done["seconds"])
        return done

    def commit_profile(self):
        """Of all its loads."""
        micros = self.totals["commit_micros"]
        share = micros / 1e4 / self.totals["seconds"]
        return f"{share:.0f} % of the time in commits of {micros / self.totals['commits']:,.0f} µs"

    def record(self):
        return self.team.lead.call("team_get")

    def settled_messages(self):
        """Each has three events, from `message_sent` to `message_read`. Nothing else here adds any."""
        return self.record()["events"] / 3

    def add_tasks(self, count):
        self.team.lead.call("task_add", tasks=[{"subject": "Work", "description": BODY}] * count)

    def completed_tasks(self):
        return self.record().get("completed", 0)


@contextmanager
def squadbus(build, workers):
    with real_squad(build) as squad:
        yield Squadbus(build, squad, workers)


@contextmanager
def squadbus_on_postgres(build, workers):
    """The database has Debian's default settings, and is reached over TCP."""
    with closing(Postgres()) as database, real_squad(build) as squad:
        squad.lead("broker", "start", "--database", database.create().url, "--listen", "tcp://127.0.0.1:0")
        yield Squadbus(build, squad, workers)


@contextmanager
def serving(argv, address):
    def accepts():
        if process.poll() is not None:
            raise WorkNotDone(f"{argv[0]} has exited: {log.read_text()}")
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(address)) == 0

    log = address.with_name("log")
    with log.open("w") as output, subprocess.Popen(argv, stdout=output, stderr=output) as process:
        try:
            wait_for(accepts, f"{argv[0]} to listen")
            yield
        finally:
            process.kill()


class Redis(Server):
    def __init__(self, build, address, streams):
        super().__init__(build, "redis", address)
        self.cli = [shutil.which("redis-cli"), "-s", str(address)]
        self.streams = [f"s{number}" for number in range(streams)]
        self.on_each_stream("XGROUP CREATE {} g $ MKSTREAM")

    def on_each_stream(self, command):
        commands = "".join(command.format(stream) + "\n" for stream in self.streams)
        lines = subprocess.check_output([*self.cli, "--json", "-2"], input=commands, text=True).splitlines()
        return [json.loads(line) for line in lines]

    def stored_messages(self):
        return sum(self.on_each_stream("XLEN {}"))

    def settled_messages(self):
        return self.stored_messages() - sum(pending[0] for pending in self.on_each_stream("XPENDING {} g"))


@contextmanager
def redis(build, streams):
    """Snapshots and rewrites of its log are off, since they would only slow it."""
    with scratch() as folder, serving(
            ["redis-server", "--port", "0", "--unixsocket", folder / "socket", "--dir", folder, "--save", "",
             "--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0"],
            folder / "socket"):
        yield Redis(build, folder / "socket", streams)


class Beanstalkd(Server):
    def __init__(self, build, address, connection):
        super().__init__(build, "beanstalkd", address)
        self.connection = connection

    def ask(self, command):
        self.connection.write(f"{command}\r\n".encode())
        self.connection.flush()
        return self.connection.readline().decode().split()

    def add_tasks(self, count):
        for _ in range(count):
            expect(self.ask(f"put 0 0 3600 {len(BODY)}\r\n{BODY}")[0], "INSERTED", "the answer to `put`")

    def completed_tasks(self):
        figures = self.connection.read(int(self.ask("stats")[1]) + len("\r\n")).decode()
        return int(re.search(r"^cmd-delete: (\d+)", figures, re.MULTILINE)[1])


@contextmanager
def beanstalkd(build):
    with scratch() as folder, serving(["beanstalkd", "-l", f"unix:{folder}/socket", "-b", folder, "-f0"],
                                      folder / "socket"), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(folder / "socket"))
        with connection.makefile("rwb") as stream:
            yield Beanstalkd(build, folder / "socket", stream)
