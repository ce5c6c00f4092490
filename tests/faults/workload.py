"""The work of a fault run. Each kind is a thread, and does its share as the run's `progress` allows."""

import itertools
import json
import threading
import time
from collections import Counter

from crew import Repository
from rig import HERE
from squad import LONG_PATIENCE, wait_for
from wire import Wire, body_of

TEAM = "main"
LEASE = 3
HOSTS = ("local", "one", "two")
AGENTS = [f"agent-{host}" for host in HOSTS]
AGENT = ("--agent", "command", "--sandbox", "none", "--", "sh", HERE / "agent.sh")
COMMAND = 'read -r run </proc/sys/kernel/random/uuid; echo "ran %s $run" >>"$LEDGER"; echo "$run"'
ATTEMPTS = 1000
IMPORTED, FRAME = 10, 20
CHAINS, CHAIN_TASKS = 3, 2


class Persistent(Wire):
    """Sends the same requests again until each has an answer that is final."""

    silence_ms = 500

    def recover(self, waited):
        """Called after each attempt that got no answer."""
        # The local host, which would start the broker, may have been killed too.
        if waited > LEASE:
            self.squad.lead("broker", "start", status=None)

    def insist(self, requests):
        ack = min(request.get("seq", self.seq + 1) for request in requests) - 1
        answers, deadline = {}, time.monotonic() + LONG_PATIENCE
        began = time.monotonic()
        while left := [request for request in requests if request["id"] not in answers]:
            assert time.monotonic() < deadline, "the broker stays away"
            self.replies.clear()
            self.send(*left, ack=ack)
            while any(one["id"] not in self.replies for one in left) and self.socket.poll(self.silence_ms):
                if self.receive().get("reset"):
                    break
            final = {number: reply for number, reply in self.replies.items()
                     if reply.get("code") not in ("storage", "out_of_order")}
            answers.update(final)
            if not final:
                time.sleep(0.05)
                self.recover(time.monotonic() - began)
        return [answers[request["id"]] for request in requests]

    def call(self, op, **fields):
        return body_of(self.insist([self.request(op, **fields)])[0])

    def read_all(self, op, items):
        found = []
        while page := self.call(op, after=len(found)).get(items):
            found += page
        return found

    def read_events(self, after=0):
        found = []
        while page := self.call("feed_read", stream="events", after=after).get("events"):
            found += page
            after = page[-1]["seq"]
        return found


class Workload:
    def __init__(self, squad, size, connect, lease_flags):
        """`connect` makes a Persistent for a team."""
        self.squad, self.size, self.connect, self.lease_flags = squad, size, connect, lease_flags
        self.ledger = squad.folder / "ledger"
        squad.env["LEDGER"] = str(self.ledger)
        self.repository = Repository.create(squad)
        self.progress = 0  # from 0 to 1
        self.done = Counter()
        self.leads = set()  # those that may be killed
        self.merges, self.resumed, self.threads, self.failures = [], [], [], []
        self.abandoned = False

    def note(self, *lines):
        with self.ledger.open("ab", buffering=0) as ledger:
            ledger.write("".join(f"{line}\n" for line in lines).encode())

    def spawn(self, name, **options):
        kind, host = name.split("-")[:2]
        self.squad.lead("spawn", name, "--team", TEAM, "--hosts", host,
                        *(AGENT if kind == "agent" else ("--agent", "shell")), **options)

    def begin(self):
        self.squad.team(*self.lease_flags, name=TEAM)
        for name in AGENTS + [f"shell-{host}-{number}" for host in HOSTS for number in (1, 2)]:
            self.spawn(name)
        for job in (self.add_tasks, self.send_by_wire, self.send_by_lead, self.write_code):
            self._start(job)

    def _start(self, job):
        self.threads.append(threading.Thread(target=self._guard, args=(job,), daemon=True))
        self.threads[-1].start()

    def is_over(self):
        return not any(thread.is_alive() for thread in self.threads)

    def abandon(self):
        self.abandoned = True
        for lead in list(self.leads):
            lead.kill()
        for thread in self.threads:
            thread.join(LEASE)

    def _guard(self, job):
        try:
            job()
        except Exception as failure:
            self.failures.append(failure)

    def turns(self, kind, total):
        """Counts until that many are done, and pauses whenever they are ahead of the run."""
        for number in itertools.count(1):
            while total > self.done[kind] >= total * self.progress and not self.abandoned:
                time.sleep(0.02)
            if self.done[kind] >= total or self.abandoned:
                return
            yield number

    def lead(self, *words, input="", also=()):
        """Returns its exit status. It or its new host may be killed; the broker may be away or failing."""
        assert not self.abandoned
        path = self.squad.folder / f"input-{threading.get_ident()}"
        path.write_text(input)
        with path.open() as given, self.squad.start(*words, stdin=given) as process:
            self.leads.add(process)
            out, err = process.communicate()
            self.leads.remove(process)
        if "the team's local host cannot start: it was killed" in err:
            also = [*also, 1]
        assert process.returncode in (0, 4, -9, *also), f"lead {words}: {process.returncode}\n{out}{err}"
        return process.returncode

    def add_tasks(self):
        """One in ten is for an agent, and every third waits for the one before."""
        for batch in self.turns("tasks", self.size.tasks):
            tasks = []
            for number in range(IMPORTED):
                key, peer = f"{batch}.{number}", AGENTS[batch % len(AGENTS)]
                work = {"command": COMMAND % key} if number != 1 else {"description": f"job:{key},{peer};"}
                after = [tasks[-1]["key"]] if number % 3 == 2 else []
                tasks.append({"key": key, "subject": key, "attempts": ATTEMPTS, "after": after, **work})
            self.note(*(f"adding {task['key']} {batch} {''.join(task['after']) or '-'}" for task in tasks))
            if self.lead("task", "import", "-", "--team", TEAM, input="\n".join(map(json.dumps, tasks))) == 0:
                self.note(f"added {batch}")
                self.done["tasks"] += IMPORTED

    def send_by_wire(self):
        """Most messages come this way, as a process for each would take too long."""
        wire = self.connect(TEAM)
        for frame in self.turns("messages", self.size.messages):
            mail = {f"wire/{number}": AGENTS[number % len(AGENTS)]
                    for number in range(frame * FRAME, (frame + 1) * FRAME)}
            self.note(*(f"sending {text} {to}" for text, to in mail.items()))
            replies = wire.insist([wire.request("message_send", to=to, text=f"mail {text}")
                                   for text, to in mail.items()])
            assert {reply.get("code") for reply in replies} <= {None, "limit", "conflict"}, replies
            sent = [f"sent {text}" for text, reply in zip(mail, replies) if "code" not in reply]
            self.note(*sent)
            self.done["messages"] += len(sent)
            time.sleep(0.01)

    def send(self, text, to):
        self.note(f"sending {text} {to}")
        if self.lead("send", to, f"mail {text}", "--team", TEAM, also=[3]) == 0:
            self.note(f"sent {text}")
            self.done["sends"] += 1

    def send_by_lead(self):
        for number in self.turns("sends", self.size.messages // 100):
            self.send(f"lead/{number}", AGENTS[number % len(AGENTS)])

    def send_one_more(self):
        """Returns once there is a lead to kill, unless that is too quick."""
        text = f"extra{len(self.threads)}/1"
        self._start(lambda: self.send(text, AGENTS[0]))
        while not self.leads and self.threads[-1].is_alive():
            time.sleep(0.002)

    def write_code(self):
        """Teams in worktrees, one after the other. Each chain of tasks adds lines to one file."""
        for number in self.turns("teams", self.size.teams):
            team = f"code{number}"
            chains = {f"chain{chain}": [f"{team}-{chain}-{step}" for step in range(CHAIN_TASKS)]
                      for chain in range(CHAINS)}
            self.run_team(team, {
                "members": {f"on-{host}": {"role": "engineer", "hosts": host} for host in HOSTS},
                "tasks": {key: {"member": f"on-{HOSTS[(chain + step) % len(HOSTS)]}", "attempts": ATTEMPTS,
                                "prompt": f"job:{key},{file};", "after": keys[:step]}
                          for chain, (file, keys) in enumerate(chains.items())
                          for step, key in enumerate(keys)}})
            results = {task.get("key"): task.get("result", "").strip()
                       for task in self.connect(team).read_all("list_tasks", "tasks")}
            branch = f"squad/{team}"
            self.merges.append((
                {file: "\n".join(f"{key} {results[key]}" for key in keys) for file, keys in chains.items()},
                {file: self.repository.show(branch, file) for file in self.repository.files(branch)
                 if file != "README.md"}))
            self.done["teams"] += 1

    def run_team(self, team, blueprint):
        path = self.squad.folder / f"{team}.yaml"
        path.write_text(json.dumps(blueprint))
        start = ("run", path, "--team", team, "--yes", "--detach", *self.lease_flags, *AGENT)
        # A conflict says that an earlier try took effect.
        wait_for(lambda: self.lead(*start, also=[3]) in (0, 3), f"{team} to start", LONG_PATIENCE)
        while status := self.lead("attach", "--team", team, also=[1]):
            # As when its host was away, or a member was killed too often. No fault may fail its work.
            if status == 1:
                tasks = self.connect(team).read_all("list_tasks", "tasks")
                assert not [task for task in tasks
                            if task["status"] == "failed" and task.get("key", "").startswith(team)], tasks
                self.resumed.append([task.get("error") or task.get("stuck") for task in tasks
                                     if task["status"] != "completed"])
                assert len(self.resumed) < 10 + self.size.faults(), self.resumed
                self.lead("resume", "--team", team, "--detach", also=[3])
