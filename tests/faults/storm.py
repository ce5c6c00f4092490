"""A fault run: the real programs work while they are killed, cut off and refused by their disk."""

import errno
import os
import random
import signal
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass

from ledger import Evidence, violations
from link import Link
from machines import Machine, await_host, invite, listen
from rig import preload
from squad import LONG_PATIENCE, is_alive, wait_for
from workload import HOSTS, LEASE, TEAM, Persistent, Workload

VICTIMS = ("broker", "host", "shim", "lead")
SUBCOMMANDS = {"host": "host", "shim": "run"}
DISK_FAULTS = (f"write {errno.ENOSPC}", f"sync {errno.EIO}", f"write {errno.EIO}", f"sync {errno.ENOSPC}")
ROUNDS_BEHIND = 3


@dataclass
class Size:
    kills: int = 200
    tasks: int = 10000
    messages: int = 100000
    teams: int = 10

    def faults(self):
        return self.kills


def make_disk_shaky(squad):
    """Returns the two paths of shaky_disk.c."""
    order, count = squad.folder / "disk-order", squad.folder / "disk-count"
    count.touch()
    squad.env.update(SHAKY_DISK=str(order), SHAKY_DISK_COUNT=str(count))
    preload(squad, "shaky_disk")
    return order, count


class Trial:
    """The workload, the faults that a subclass spreads over it, and the evidence that they leave."""

    def __init__(self, squad, size, seed, connect, lease_flags):
        self.squad, self.size = squad, size
        self.random = random.Random(seed)
        self.faults = Counter()
        self.watched, self.completed = [], 0
        self.machines = []
        self.work = Workload(squad, size, connect, lease_flags)

    def take_care(self):
        if self.work.failures:
            raise self.work.failures[0]

    def watch(self):
        news = self.watcher.read_events(len(self.watched))
        self.watched += news
        self.completed += sum(event["type"] == "task_completed" for event in news)

    def until(self, condition, what):
        def look():
            self.take_care()
            return condition()
        return wait_for(look, what, LONG_PATIENCE)

    def keep_pace(self, number, show):
        """After this fault, waits for the work to catch up, so that the faults are spread over all of it."""
        share = (number - ROUNDS_BEHIND) / self.size.faults()
        self.until(lambda: self.watch() or (self.completed >= share * self.size.tasks and
                                            self.work.done["messages"] >= share * self.size.messages and
                                            self.work.done["teams"] + 1 >= share * self.size.teams),
                   "the work to go on")
        show(f"{number} faults, {self.completed} tasks, {self.work.done['messages']} messages")

    def is_calm(self):
        self.watch()
        kinds = Counter(event["type"] for event in self.watched)
        return (self.completed == kinds["task_created"] and
                kinds["message_sent"] == kinds["message_read"] + kinds["message_bounced"])

    def gather(self):
        return Evidence([line.split() for line in self.work.ledger.read_text().splitlines()],
                        self.watcher.read_all("list_tasks", "tasks"),
                        self.watcher.read_all("list_messages", "messages"),
                        self.watcher.read_events(), self.watched, self.work.merges)

    def run(self, show=lambda line: print(line, file=sys.stderr)):
        """Returns the evidence."""
        try:
            self.prepare()
            self.watcher = self.work.connect(TEAM)
            self.work.begin()
            self.rage(show)
            self.until(self.work.is_over, "the clients to end")
            self.until(self.is_calm, "every task to complete and every message to be read")
            evidence = self.gather()
            self.squad.lead("stop", "--team", TEAM, "--force")
            self.check_the_end()
            return evidence
        finally:
            self.work.abandon()
            self.close()

    def violations(self, evidence):
        return violations(evidence)

    def figures(self, evidence):
        runs = [key for key, _ in evidence.said("ran")]
        held = len(evidence.said("held"))
        shown = [text for text, *_ in evidence.said("shown")]
        return {
            **dict(sorted(self.faults.items())),
            "tasks": len(evidence.tasks), "runs held back": held,
            "runs repeated": len(runs) - len(set(runs)) - held,
            "messages": len(evidence.mail()), "messages shown again": len(shown) - len(set(shown)),
            "messages bounced": sum(message["state"] == "bounced" for _, message in evidence.mail()),
            "members lost": evidence.count_events("member_lost").total(),
            "teams in worktrees": len(evidence.merges), "teams resumed": len(self.work.resumed),
        }


class Storm(Trial):
    def __init__(self, squad, size, seed):
        self.links, self.healers = [], []
        self.disk_order, self.disk_count = make_disk_shaky(squad)
        self.next_care = 0
        super().__init__(squad, size, seed, lambda team: Persistent(squad, team=team),
                         ["--lease", f"{LEASE}s"])

    def prepare(self):
        address = listen(self.squad)
        for name in HOSTS[1:]:
            self.links.append(Link(address))
            self.machines.append(Machine(self.squad, name))
            token = invite(self.squad, name, "--address", self.links[-1].address)
            self.machines[-1].start("host", "--join", token, "--allow-unsandboxed")
            await_host(self.squad, name)

    def restart_hosts(self):
        for machine in self.machines:
            if machine.daemon.poll() is not None:
                assert machine.daemon.returncode == -signal.SIGKILL, machine.said()
                machine.start("host", "--allow-unsandboxed")

    def take_care(self):
        """What a service manager and a person would do. Any `lead wait` starts what is missing here."""
        super().take_care()
        self.restart_hosts()
        if time.monotonic() > self.next_care:
            self.squad.lead("wait", "--team", TEAM, "--timeout", "1ms", status=None)
            for member in self.watcher.read_all("list_members", "members"):
                if member["state"] == "failed":
                    self.work.spawn(member["name"], status=None)
            self.next_care = time.monotonic() + 1

    def candidates(self, kind):
        if kind == "lead":
            return sorted(lead.pid for lead in list(self.work.leads))
        words = ("squadbus-broker",) if kind == "broker" else ("worker-shim", SUBCOMMANDS[kind])
        return sorted(pid for pid, argv in self.squad.processes().items()
                      if (os.path.basename(argv[0]), *argv[1:])[:len(words)] == words)

    def kill(self, kind):
        choice = self.random.random()

        def hit():
            if kind == "lead" and not self.work.leads:
                self.work.send_one_more()
            found = self.candidates(kind)
            pid = found and found[int(choice * len(found))]
            return pid and is_alive(pid) and self.squad.signal_all(signal.SIGKILL, [pid]) and pid
        pid = hit() or self.until(hit, f"a {kind} to kill")
        wait_for(lambda: not is_alive(pid), f"the {kind} to die")
        self.faults[f"{kind} kills"] += 1

    def cut_link(self):
        """Some cuts outlast the lease. The run goes on meanwhile."""
        link = self.random.choice(self.links)
        self.healers.append(threading.Timer(self.random.uniform(0, 1.5 * LEASE), link.heal))
        link.cut()
        self.healers[-1].start()
        self.faults["link cuts"] += 1

    def shake_disk(self):
        fault = DISK_FAULTS[self.faults["disk faults"] % len(DISK_FAULTS)]
        seconds = self.random.uniform(0.05, 0.3)
        wait_for(lambda: self.shake_once(fault, seconds), "a write or sync to fail", LONG_PATIENCE)
        self.faults["disk faults"] += 1

    def shake_once(self, fault, seconds):
        """Returns whether any call failed, which is left to chance."""
        before = self.disk_count.stat().st_size
        self.disk_order.symlink_to(fault)
        # So that there is a write to fail.
        with self.squad.start("state", "put", "shaken", "x", "--team", TEAM) as writer:
            try:
                time.sleep(seconds)
                wait_for(lambda: self.disk_count.stat().st_size > before or writer.poll() is not None)
            finally:
                self.disk_order.unlink()
        return self.disk_count.stat().st_size > before

    def rage(self, show):
        victims = [VICTIMS[number % len(VICTIMS)] for number in range(self.size.kills)]
        self.random.shuffle(victims)
        for number, victim in enumerate(victims, 1):
            self.work.progress = number / len(victims)
            time.sleep(self.random.uniform(0, 0.2))
            if number % 4 == 1:
                self.cut_link()
            if number % 4 == 3:
                self.shake_disk()
            self.kill(victim)
            self.keep_pace(number, show)

    def check_the_end(self):
        self.squad.lead("broker", "check")
        hosts = {machine.daemon.pid for machine in self.machines}
        wait_for(lambda: set(self.squad.workers()) == hosts, "all but the broker and the hosts to end")

    def close(self):
        for healer in self.healers:
            healer.cancel()
        for link in self.links:
            link.close()

    def figures(self, evidence):
        failed = Counter(self.disk_count.read_text())
        return {"failed writes": failed["w"], "failed syncs": failed["s"], **super().figures(evidence)}
