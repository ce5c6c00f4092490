"""Times the commands, MCP tools and web requests of sweep.txt at a usual size, and at 10 and 100 times that.

The table has the slowest first. The exit status is 0 if every line did its work.
"""

import argparse
import fcntl
import hashlib
import json
import random
import re
import shlex
import sys
import time
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/e2e"))
from crew import Repository, run_writer  # noqa: E402
from machines import join, listen  # noqa: E402
from mcp_client import McpClient  # noqa: E402
from servers import pipeline, real_squad  # noqa: E402
from web import Console  # noqa: E402
from wire import Wire, WiredTeam, public_of, secret_for  # noqa: E402

USUAL = dict(files=200, commits=100, changed_files=5, members=5, tasks=50, messages=50, transcript=500,
             notes=10, teams=3, items=5, invitations=2, silences=1)
AGENT = "--agent command -- sh -c 'date +%N >>made; echo Done'"
REPEATS = 3


class World:
    """One home and one repository, with `size` times the usual number of everything."""

    def __init__(self, squad, size):
        self.squad, self.random = squad, random.Random(size)
        self.count = {name: size * number for name, number in USUAL.items()}
        self.make_repository()
        listen(squad)
        join(squad, "joined")
        self.make_big_team()
        self.make_other_records()
        files = self.count["changed_files"]
        run_writer(squad, f"mkdir -p new; for n in $(seq 0 {files}); do seq 40 >new/$n.py; done",
                   "--team", "done")
        self.console = Console(squad)
        self.models = {team: McpClient(squad, "--team", team) for team in ("big", "done")}
        self.models[None] = McpClient(squad)

    def text(self, words):
        return " ".join(f"w{self.random.getrandbits(16):x}" for _ in range(words))

    def each(self, name):
        return range(self.count[name])

    def make_repository(self):
        def change(number):
            return f"M 644 inline src/d{number % 40}/f{number}.py\ndata <<E\n{self.text(200)}\nE\n"

        repository = Repository.create(self.squad)
        changes = ["from refs/heads/main^0\n" + "".join(map(change, self.each("files"))),
                   *(change(self.random.choice(self.each("files"))) for _ in self.each("commits"))]
        header = "commit refs/heads/main\ncommitter T <t@example.org> 1 +0000\ndata 1\nx\n"
        (history := self.squad.folder / "history").write_text("".join(header + one for one in changes))
        with history.open() as stream:
            self.squad.popen("git", "fast-import", "--quiet", stdin=stream).communicate()
        repository.git("reset", "--quiet", "--hard")

    def pass_for_its_host(self, team):
        """Holds the lock of the team's local host, or `lead` would start a real one in place of the wires."""
        name = hashlib.sha256(public_of(team.host.secret).encode()).hexdigest()[:16]
        (folder := self.squad.home / "hosts" / name).mkdir(parents=True)
        (folder / "key").write_text(team.host.secret)
        self.host_lock = (folder / "lock").open("w")
        fcntl.lockf(self.host_lock, fcntl.LOCK_EX)

    def work_and_ask(self, worker, path):
        claim = worker.call("worker_watch")["member"]
        worker.call("turn_end", fence=claim["fence"], step=claim["step"], outcome="completed",
                    result=self.text(100))
        fence = worker.call("worker_watch")["member"]["fence"]
        worker.call("lock_take", paths=[path], fence=fence)
        worker.call("question_ask", question=self.text(12), fence=fence)

    def make_big_team(self):
        team = WiredTeam(self.squad, "big", max_workers=self.count["members"])
        self.pass_for_its_host(team)
        free = 2 * self.count["members"]
        tasks = [{"key": f"k{number}", "subject": self.text(6), "description": self.text(50),
                  "after": [f"k{self.random.randrange(number)}"] if number > free else []}
                 for number in self.each("tasks")]
        (self.squad.folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        team.lead.call("task_add", tasks=tasks)
        for number in self.each("members"):
            with closing(team.worker(f"w{number}")) as worker:
                self.work_and_ask(worker, f"src/w{number}/**")
        worker = Wire(self.squad, secret_for("big/w0"))
        pipeline(worker, "message_send",
                 [{"to": "lead", "text": self.text(40)} for _ in self.each("messages")])
        entries = [{"type": "output", "text": self.text(12) + "\n"} for _ in range(USUAL["transcript"])]
        for _ in self.each("transcript")[::len(entries)]:
            worker.call("transcript_append", entries=entries)
        pipeline(team.lead, "state_put",
                 [{"path": f"notes/{number}.md", "content": self.text(300)} for number in self.each("notes")])

    def make_other_records(self):
        for number in self.each("teams"):
            lead = WiredTeam(self.squad, f"old{number}").lead
            lead.call("team_stop", mode="now")
        pipeline(lead, "invite", [{"name": f"h{number}", "kind": "host",
                                   "key": public_of(secret_for(f"invitation {number}"))}
                                  for number in self.each("invitations")])
        pipeline(lead, "audit_silence", [{"check": "disk", "host": f"h{number}", "duration": 3600000}
                                         for number in self.each("silences")])
        for name in ("earlier.md", "plan.md"):
            (self.squad.folder / name).write_text(
                "".join(f"- [ ] {self.text(8)}\n" for _ in self.each("items")))
        self.squad.lead("backlog", "add", "--file", "../earlier.md")

    def perform(self, kind, name, *words):
        if kind == "lead":
            self.squad.lead(name, *(word for word in words if word != "=any"), patience=600,
                            status=None if "=any" in words else 0)
            return
        arguments = {key: json.loads(value) if re.fullmatch(r"\d+|true|{.*", value) else value
                     for key, value in (word.split("=") for word in words)}
        if kind == "tool":
            model = self.models[arguments.pop("team", None)]
            result = model.answer(model.begin(name, **arguments))["result"]
            assert not result["isError"], result
        else:
            (self.console.get if kind == "GET" else self.console.post)(name, **arguments)

    def milliseconds(self, line):
        last = str(self.count["tasks"])
        words = shlex.split(line.lstrip("*").replace("AGENT", AGENT).replace("LAST", last))
        times = []
        for _ in range(REPEATS if line.startswith("*") else 1):
            start = time.perf_counter()
            self.perform(*words)
            times.append(1000 * (time.perf_counter() - start))
        return min(times)

    def close(self):
        self.console.stop()
        for model in self.models.values():
            model.close()


def sweep(build, size, lines):
    print(f"Measuring at {size} times the usual size", file=sys.stderr, flush=True)
    with real_squad(build) as squad, closing(World(squad, size)) as world:
        return [world.milliseconds(line) for line in lines]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1, 10, 100], metavar="SIZE")
    parser.add_argument("--build", type=Path, default=ROOT / "build-bench", metavar="DIR")
    arguments = parser.parse_args()
    lines = [line for line in Path(__file__).with_suffix(".txt").read_text().splitlines()
             if line and not line.startswith("#")]
    columns = [sweep(arguments.build.resolve(), size, lines) for size in arguments.sizes]
    print(*(f"{size:>6}×" for size in arguments.sizes), " ms")
    for *times, line in sorted(zip(*columns, lines), key=lambda row: -row[-2]):
        print(*(f"{one:7.1f}" for one in times), "", line.removeprefix("* "))


if __name__ == "__main__":
    main()
