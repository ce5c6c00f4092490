"""A backlog on three hosts, while the user commits and both `lead backlog run` and the broker are killed."""

import os
import random
import signal
from collections import Counter

from backlogs import add, items, landed_ids, run_words, tips
from crew import Repository
from machines import join, listen
from squad import LONG_PATIENCE, is_alive, wait_for

TARGET = "squad/backlog"
GATE = "! test -e bad && ! test -e left -a -e right"
SPECIAL = [
    ("Conflict A", "echo A >>shared"),
    ("Conflict B", "echo B >>shared"),
    ("Left", "touch left", "mv left left-mended"),
    ("Right", "touch right", "mv right right-mended"),
    ("Always fails", "touch bad"),
]


def passes_gate(files):
    return "bad" not in files and not {"left", "right"} <= set(files)


class Night:
    def __init__(self, squad, count, kills, seed):
        self.squad, self.count, self.kills = squad, max(count, len(SPECIAL) + 1), kills
        self.random = random.Random(seed)
        self.repository = Repository.create(squad, {"shared": "first\n"})
        self.log = squad.folder / "backlog.log"
        self.faults = Counter()

    def start_controller(self):
        with self.log.open("a") as log:
            self.controller = self.squad.start(*run_words("--gate", GATE, "--hosts", "a,b,c", "--jobs", 6),
                                               stdout=log, stderr=log)

    def finished(self):
        return sum(item["state"] not in ("queued", "running") for item in items(self.squad).values())

    def strike(self, victim):
        self.faults[victim] += 1
        if victim == "user commits":
            self.repository.commit({f"user-{self.faults[victim]}": "mine\n"})
        elif victim == "controller kills":
            assert self.controller.poll() is None, self.log.read_text()
            self.controller.kill()
            self.controller.wait()
            self.start_controller()
        else:
            pid = self.squad.broker_pid()
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda: not is_alive(pid), "the broker to die")

    def run(self):
        """Returns what went wrong."""
        listen(self.squad)
        for name in "abc":
            join(self.squad, name)
        for special in SPECIAL:
            add(self.squad, *special)
        for number in range(len(SPECIAL) + 1, self.count + 1):
            add(self.squad, f"Plain {number}", f"echo {number} >>item-{number}")
        self.start_controller()
        victims = ["user commits", "controller kills", "broker kills"] * self.kills
        self.random.shuffle(victims)
        for index, victim in enumerate(victims):
            # The two items that fail together keep the controller busy after the last of these moments.
            goal = 1 + index * (self.count - len(SPECIAL)) // len(victims)
            wait_for(lambda: self.finished() >= goal or self.controller.poll() is not None,
                     f"{goal} items to finish", LONG_PATIENCE)
            self.strike(victim)
        self.controller.wait(2 * LONG_PATIENCE)
        return list(self.violations())

    def violations(self):
        repository, found = self.repository, items(self.squad)
        if self.controller.returncode != 6:
            yield f"lead backlog run exited with {self.controller.returncode}: {self.log.read_text()[-2000:]}"
        for commit in tips(repository, TARGET):
            if not passes_gate(repository.files(commit)):
                yield f"the target pointed to {commit}, which fails the gate"
        hopeless = found.pop("Always fails")
        if not hopeless["blocked"] or "bad" not in hopeless["reason"]:
            yield f"the item that always fails does not ask the user: {hopeless}"
        yield from (f"an item has not landed: {item}" for item in found.values() if item["state"] != "landed")
        if sorted(landed_ids(repository, TARGET)) != sorted(item["id"] for item in found.values()):
            yield f"the target does not have one commit for each item: {landed_ids(repository, TARGET)}"
        history = repository.git("rev-list", TARGET).split()
        yield from (f"the target lacks the commit of {item}" for item in found.values()
                    if item["commit"] not in history)
        if repository.git("rev-parse", "main") not in history:
            yield "the target has not followed main"
        for number in range(len(SPECIAL) + 1, self.count + 1):
            if repository.show(TARGET, f"item-{number}") != str(number):
                yield f"the work of item {number} is not there once"
        if sorted(repository.show(TARGET, "shared").split()) != ["A", "B", "first"]:
            yield "the conflict has lost or repeated a line"
        teams = [team["name"] for team in self.squad.json("team", "list")]
        if sorted(teams) != sorted(f"item-{number}" for number in range(1, self.count + 1)):
            yield f"there is not one team for each item: {teams}"

    def figures(self):
        found = items(self.squad).values()
        return {**dict(sorted(self.faults.items())), "items": len(found),
                "landed": sum(item["state"] == "landed" for item in found),
                "sent back": sum(item["returns"] for item in found),
                "moves of the target": len(tips(self.repository, TARGET))}
