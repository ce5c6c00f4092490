"""A soak: teams are created, run and purged, and all that could grow is measured after each round."""

import json
import os
import sys
from pathlib import Path

from crew import Repository
from machines import join, listen
from rig import preload
from squad import LONG_PATIENCE, wait_for

HOUR_MS = 3600000
WEEK_HOURS = 7 * 24
# The key of each team's local host, and its timer, stay for a week, so that it can be told why it is refused.
ROWS_FOR_A_WEEK = 2
AGENT = """
cat >/dev/null
[ "$SQUADBUS_TURN" = task ] || exit 0
cat /proc/sys/kernel/random/uuid >"$SQUADBUS_WORKER.txt"
worker-shim call SendMessage '{"to": "lead", "message": "done"}'
worker-shim call WriteState '{"path": "notes.md", "content": "done", "append": true}'
"""
COMMANDS = {
    "vars": {"items": ",".join(map(str, range(10)))},
    "members": {"here": {"agent": "shell"}, "there": {"agent": "shell", "hosts": "far"}},
    "tasks": {"many": {"command": "seq 100", "for_each": "items"},
              "long": {"member": "there", "command": "seq 200000", "after": "many"}},
}
CODE = {
    "members": {"here": {"role": "engineer"}, "there": {"role": "engineer", "hosts": "far"}},
    "tasks": {"first": {"member": "here", "prompt": "Write"},
              "second": {"member": "there", "prompt": "Write", "after": "first"}},
}
# How much higher the peak of the run's last third may be than that of its second.
# A mirror keeps every commit, as the repository does, so its size has no bound.
SLACK = {"memory KiB": 1024, "descriptors": 2, "store KiB": 1024, "files": 0, "files KiB": 1,
         "mirror files": 18}


def measure_process(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {"memory KiB": int(status["RssAnon"].split()[0]),
            "descriptors": len(os.listdir(f"/proc/{pid}/fd"))}


def measure_home(home):
    """Logs have a limit of their own, far above what a soak writes."""
    apart = ("store", "logs", "mirrors")
    groups = {"files": [path for path in home.rglob("*") if path.relative_to(home).parts[0] not in apart],
              "mirror files": list(home.glob("mirrors/**/*"))}
    return {**{name: len(paths) for name, paths in groups.items()},
            **{f"{name} KiB": sum(path.lstat().st_size for path in paths) >> 10
               for name, paths in groups.items()}}


class Soak:
    def __init__(self, squad, hours):
        self.squad, self.hours = squad, hours
        self.order = squad.folder / "clock-order"
        preload(squad, "fast_clock")
        squad.env["FAST_CLOCK"] = str(self.order)
        # What ASan keeps of freed memory would look like growth.
        squad.env["ASAN_OPTIONS"] += ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
        self.repository = Repository.create(squad)
        listen(squad)
        self.far = join(squad, "far")
        self.broker = squad.broker_pid()
        self.samples = []

    def run_team(self, name, blueprint):
        path = self.squad.folder / "blueprint.yaml"
        path.write_text(json.dumps(blueprint))
        agent = ("--agent", "command", "--", "sh", "-ec", AGENT) if blueprint is CODE else ()
        self.squad.lead("run", path, "--team", name, "--yes", *agent, patience=LONG_PATIENCE)
        self.squad.lead("team", "purge", name)

    def round(self):
        number = len(self.samples)
        self.run_team(f"commands{number}", COMMANDS)
        self.run_team(f"code{number}", CODE)
        assert self.repository.files(f"squad/code{number}") == ["README.md", "here.txt", "there.txt"]
        wait_for(lambda: list(self.squad.workers()) == [self.far.daemon.pid], "the workers to end")
        self.order.symlink_to(str(self.hours * HOUR_MS))
        wait_for(lambda: not self.order.is_symlink(), "the hours to pass", LONG_PATIENCE)
        store = {"rows": self.squad.json("broker", "check")["rows"],
                 "store KiB": (self.squad.home / "store/data.mdb").stat().st_size >> 10}
        broker = {**measure_process(self.broker), **store, **measure_home(self.squad.home)}
        host = {**measure_process(self.far.daemon.pid), **measure_home(self.far.home)}
        self.samples.append({(whose, what): value for whose, values in (("broker", broker), ("host", host))
                             for what, value in values.items()})

    def run(self, rounds, show=lambda line: print(line, file=sys.stderr)):
        for _ in range(rounds):
            self.round()
            show(f"round {len(self.samples)}: {list(self.samples[-1].values())}")

    def peaks(self):
        """Of each measure, in each third of the run."""
        edges = [len(self.samples) * third // 3 for third in range(4)]
        return {measure: [max(sample[measure] for sample in self.samples[first:last])
                          for first, last in zip(edges, edges[1:])] for measure in self.samples[0]}

    def growth(self):
        """What has not levelled off."""
        settled = len(self.samples) * 2 // 3
        young_teams = 2 * max(min(len(self.samples), WEEK_HOURS // self.hours + 1) - settled, 0)
        slack = {**SLACK, "rows": ROWS_FOR_A_WEEK * young_teams}
        return {measure: peaks for measure, peaks in self.peaks().items()
                if measure[1] in slack and peaks[2] > peaks[1] + slack[measure[1]]}
