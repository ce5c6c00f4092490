"""One scripted job on squadbus and on Claude Code's own teams, each led from an interactive Claude Code.

The lead starts three workers on three tasks. A message then goes round the idle workers, another goes to a
worker in the middle of a long turn, and the lead stops the team. All figures but the memory come from the
scripted model's log.
"""

import json
import os
import pty
import random
import re
import subprocess
import termios
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median

from real_agents import Model
from servers import WorkNotDone, real_squad
from squad import LONG_PATIENCE

WORKERS = ("ann", "bob", "cat")
HOPS = 12
STEPS = 8
POLL_SECONDS = 0.05
MEMORY_SECONDS = 0.5
SETTINGS = {"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "mcp__squadbus"]}}


def tool(name, /, **arguments):
    return {"tool": name, "args": arguments}


def job_of(number):
    return f"Job {number}: run the build, and complete task {number}."


class Native:
    """Claude Code's own teams, with the workers in its process."""

    lead = "team-lead"
    words = ["--teammate-mode", "in-process"]
    ending = []

    def prepare(self, squad):
        squad.env.update(CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS="1", CLAUDE_CODE_ENABLE_TODO_TOOLS="1")

    def opening(self):
        yield tool("ToolSearch", query="select:SendMessage,TaskCreate,TaskStop"), "tool_reference"
        for number in (1, 2, 3):
            yield tool("TaskCreate", subject=f"Part {number}", description=job_of(number)), f"Part {number}"
        for number, name in enumerate(WORKERS, 1):
            yield tool("Agent", name=name, description="A worker", prompt=job_of(number)), f"name: {name}"

    def completing(self, number):
        yield tool("ToolSearch", query="select:TaskUpdate"), '"tool_name": "TaskUpdate"'
        yield tool("TaskUpdate", taskId=str(number), status="completed"), None

    def stop(self, name):
        """Its shutdown handshake has a random id, which a fixed script cannot repeat."""
        return tool("TaskStop", task_id=name)

    def completed(self, squad):
        tasks = (squad.user_home / ".claude/tasks").glob("*/*.json")
        return sum('"completed"' in task.read_text() for task in tasks)


class Ours:
    lead = "lead"
    words = []
    ending = [tool("TeamDelete")]

    def prepare(self, squad):
        squad.lead("setup", "claude", "--install")

    def opening(self):
        yield tool("TeamCreate", name="crew"), '"name":"crew"'
        for name in WORKERS:
            yield tool("Spawn", name=name, agent="claude", model="sonnet"), f'"name":"{name}"'
        for number in (1, 2, 3):
            yield tool("TaskCreate", subject=f"Part {number}", description=job_of(number)), f"Part {number}"

    def completing(self, number):
        yield tool("TaskUpdate", taskId=str(number), status="completed"), None

    def stop(self, name):
        return tool("SendMessage", to=name, message={"type": "shutdown_request"})

    def completed(self, squad):
        return squad.json("status")["team"]["completed"]


def chain(prompt, steps):
    """A step is an action and a text of its result. The first follows the prompt, the rest those texts."""
    cue = {"when": prompt, "from": "user"}
    for action, result in steps:
        yield {**cue, "times": 1, **action}
        cue = {"when": result, "from": "tool"}


def script(side, seed, pace):
    """The model thinks for a random time before it sends, so that a poller is met at a random phase."""
    chance = random.Random(seed)

    def send(prompt, to, text):
        action = tool("SendMessage", to=to, message=text, summary="A note")
        return chain(prompt, [({**action, "wait": pace * chance.uniform(0.5, 1.5)}, None)])

    def command(seconds, said):
        return {"shell": f"sleep {pace * seconds}; echo {said}"}, said

    # These come first, so that the message in mid-turn does not break their chain.
    yield from chain("Take long steps.", [command(1, f"step-{step}-done") for step in range(1, STEPS + 1)])
    yield from chain("BEGIN", side.opening())
    for number in (1, 2, 3):
        yield from chain(f"Job {number}:", [command(2, f"built-{number}"), *side.completing(number)])
    for hop, to in enumerate([*WORKERS * (HOPS // len(WORKERS)), side.lead]):
        yield from send(f"Hop {hop - 1}." if hop else "RING", to, f"Hop {hop}.")
    yield from send("OCCUPY", WORKERS[0], "Take long steps.")
    yield from send("CORRECT", WORKERS[0], "The schema has changed.")
    for number, action in enumerate([*map(side.stop, WORKERS), *side.ending]):
        yield from chain(f"STOP{number}", [(action, None)])


class Lead:
    """Claude Code on a terminal."""

    def __init__(self, squad, words):
        self.terminal, inner = pty.openpty()
        termios.tcsetwinsize(inner, (60, 220))
        self.process = squad.popen("setsid", "--ctty", "claude", "--model", "sonnet", *words,
                                   env={"TERM": "xterm-256color"}, stdin=inner, stdout=inner, stderr=inner)
        os.close(inner)
        self.shown = bytearray()
        threading.Thread(target=self.read, daemon=True).start()

    def read(self):
        with suppress(OSError):  # Linux reports the end of a terminal as EIO.
            while chunk := os.read(self.terminal, 65536):
                self.shown += chunk

    def type(self, text):
        self.shown.clear()
        os.write(self.terminal, text.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


def private_bytes(pid):
    with suppress(OSError, TypeError):  # It has ended.
        return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


class Job:
    def __init__(self, squad, side, rules, log, lead, pace):
        self.squad, self.side, self.rules = squad, side, rules
        self.log, self.lead, self.pace = log, lead, pace
        self.requests, self.unparsed = [], b""
        self.memory = self.sampled_at = self.active_at = 0

    def observe(self):
        *lines, self.unparsed = (self.unparsed + self.log.read()).split(b"\n")
        for request in filter(lambda entry: entry["api"], map(json.loads, lines)):
            body = request.pop("body")
            request["size"] = len(json.dumps(body, separators=",:", ensure_ascii=False).encode())
            request["by_lead"] = "BEGIN" in str(body["messages"][0])
            request["rule"] = {} if request["rule"] is None else self.rules[request["rule"]]
            self.requests.append(request)
            self.active_at = request["time"]
        if time.time() > self.sampled_at + MEMORY_SECONDS:
            self.memory = max(self.memory, sum(map(private_bytes, self.squad.processes())))
            self.sampled_at = time.time()

    def until(self, condition, what):
        deadline = time.monotonic() + LONG_PATIENCE
        while not (self.observe() or (value := condition())):
            if time.monotonic() > deadline:
                raise WorkNotDone(f"{type(self.side).__name__}: gave up waiting for {what}")
            time.sleep(POLL_SECONDS)
        return value

    def first(self, fits, what):
        return self.until(lambda: next(filter(fits, self.requests), None), what)

    def answered(self, cue):
        """The request that the rule with this cue answered."""
        return self.first(lambda one: one["rule"].get("when") == cue, f"the model to act on {cue!r}")

    def told(self, text, source="user"):
        return self.first(lambda one: not one["side"] and text in "".join(one[source]), f"{text!r} to arrive")

    def rest(self):
        """Lets whatever follows by itself, such as a wake-up of the lead, happen and be counted."""
        self.active_at = time.time()
        self.until(lambda: time.time() > self.active_at + 2 * self.pace, "the models to fall silent")

    def say(self, word):
        """Returns the time of the Enter key, which comes apart so that it is not taken for pasted text."""
        self.lead.type(word)
        self.until(lambda: word.encode() in self.lead.shown, f"the terminal to show {word}")
        time.sleep(0.3)
        entered = time.time()
        self.lead.type("\r")
        self.answered(word)
        return entered

    def delivery(self, cue, text):
        """When the sender's model answered, and when the recipient's was asked."""
        sending = self.answered(cue)
        return sending["time"] + sending["rule"]["wait"], self.told(text)["time"]

    def start(self):
        self.until(lambda: "❯".encode() in self.lead.shown, "Claude Code's prompt")
        self.rest()
        entered = self.say("BEGIN")
        working = max(self.answered(f"Job {number}:")["time"] for number in (1, 2, 3))
        for number in (1, 2, 3):
            self.answered(f"built-{number}")
        self.until(lambda: self.side.completed(self.squad) == 3, "three completed tasks")
        self.rest()
        return {"start": 1000 * (working - entered), "first": self.answered("BEGIN")["size"] / 1000}

    def ring(self):
        self.say("RING")
        hops = [self.delivery(f"Hop {hop - 1}." if hop else "RING", f"Hop {hop}.") for hop in range(HOPS + 1)]
        self.rest()
        return {"idle": median(1000 * (arrived - sent) for sent, arrived in hops[:HOPS])}

    def correct(self):
        """A step is late if it began without the message, after the lead had the result of sending that."""
        self.say("OCCUPY")
        self.answered("step-1-done")
        self.say("CORRECT")
        sent, arrived = self.delivery("CORRECT", "The schema has changed.")
        self.told(f"step-{STEPS}-done", "results")
        self.rest()
        confirmed = self.first(lambda one: one["time"] > sent and one["by_lead"], "the lead")["time"]
        late = [one for one in self.requests if "shell" in one["rule"] and confirmed < one["time"] < arrived]
        return {"busy": 1000 * (arrived - sent), "late_steps": len(late)}

    def stop(self):
        for number in range(len(WORKERS) + len(self.side.ending)):
            self.say(f"STOP{number}")
            self.rest()
        return {"bytes": sum(one["size"] for one in self.requests) / 1e6, "requests": len(self.requests),
                "memory": self.memory / 1e6}


@contextmanager
def prepared(build, side, seed, pace):
    rules = list(script(side, seed, pace))
    with real_squad(build) as squad, closing(Model(squad, rules, ["claude"])) as model:
        subprocess.run(["git", "init", "-q", squad.work], check=True, env=squad.env)
        (squad.user_home / ".claude").mkdir(exist_ok=True)
        (squad.user_home / ".claude/settings.json").write_text(json.dumps(SETTINGS))
        side.prepare(squad)
        with model.log.open("rb") as log, closing(Lead(squad, side.words)) as lead:
            yield Job(squad, side, rules, log, lead, pace)


def run_job(build, side, seed, pace):
    """`pace` scales the seconds that the commands and the model's thinking take."""
    with prepared(build, side, seed, pace) as job:
        return {**job.start(), **job.ring(), **job.correct(), **job.stop()}
