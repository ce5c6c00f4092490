"""What large requests cost the broker's other teams, and its heap. docs/benchmarks.md explains the method."""

import json
import re
import time
from pathlib import Path

from servers import expect, real_squad
from wire import WiredTeam

MOST_WAIT_MS = 100
MOST_HEAP_MB = 300


def write_tasks(squad, count, **fields):
    """Each field is a function of the task's number."""
    with (squad.work / "tasks.jsonl").open("w") as file:
        for number in range(count):
            task = {"subject": "s", "command": "true", **{name: of(number) for name, of in fields.items()}}
            print(json.dumps(task), file=file)
    return "task", "import", "tasks.jsonl"


def add_team(squad, name):
    """Its one member is never started, so its tasks are ready but do not run."""
    squad.team(name=name)
    squad.shell("w", "--manual", "--team", name)


def large_requests(squad, effort):
    """Yields the name and the words of each command, and prepares for the next one when it is resumed."""
    tasks, items = (effort.scaled(size * effort.team_size) for size in (1_000_000, 2000))
    add_team(squad, "big")
    yield "import", *write_tasks(squad, tasks), "--team", "big"
    yield "list", "task", "list", "--team", "big"
    yield "stop", "stop", "--team", "big"
    yield "resume", "resume", "--team", "big"
    yield "cancel", "cancel", "--team", "big"
    yield "backup", "broker", "backup", squad.folder / "backup"
    yield "purge", "team", "purge", "big"
    for shape, blocker in {"chain": lambda number: number - 1, "fan": lambda number: 0}.items():
        add_team(squad, shape)
        words = write_tasks(squad, tasks // 4, key=str, after=lambda number: [str(blocker(number))][:number])
        yield f"{shape} import", *words, "--team", shape
        for status in ("failed", "pending", "completed"):
            yield f"{shape} {status}", "task", "update", "1", "--status", status, "--team", shape
        yield f"{shape} cancel", "cancel", "--team", shape
    (squad.work / "dense.yaml").write_text(json.dumps({
        "vars": {"items": ",".join(map(str, range(items)))},
        "members": {"a": {"agent": "shell", "count": 2}},
        "tasks": {"t": {"member": "a", "for_each": "items", "command": "true"},
                  "u": {"member": "a", "for_each": "items", "command": "true", "after": "t"}}}))
    yield "for_each after for_each", "run", "dense.yaml", "--team", "dense"


def longest_wait(squad, other, words):
    """The slowest write of the other team while `lead WORDS` runs, in milliseconds."""
    longest = 0
    with (squad.folder / "output").open("w") as log, squad.start(*words, stdout=log, stderr=log) as job:
        while not longest or job.poll() is None:
            start = time.perf_counter()
            other.call("state_put", path="note", content="x")
            longest = max(longest, time.perf_counter() - start)
            time.sleep(0.005)
    expect(job.returncode, 0, f"the exit status of lead {words[0]}")
    return longest * 1000


def against_limit(limit, unit, ours, detail):
    return {"ours": ours, "peer": limit, "ratio": ours / limit, "met": ours < limit, "unit": unit,
            "against": "the limit", "target": f"under {limit} {unit}", "detail": detail}


def wait(build, effort):
    with real_squad(build) as squad:
        squad.lead("broker", "start")
        other = WiredTeam(squad, "other").lead
        waits = {name: longest_wait(squad, other, words) for name, *words in large_requests(squad, effort)}
    return against_limit(MOST_WAIT_MS, "ms", max(waits.values()), f"during {max(waits, key=waits.get)}")


def heap(build, effort):
    """The store's mapped pages are left out, as the kernel can take them back."""
    tasks, peak = effort.scaled(1_000_000 * effort.team_size), 0
    with real_squad(build) as squad:
        squad.team()
        status = Path(f"/proc/{squad.broker_pid()}/status")
        with squad.start(*write_tasks(squad, tasks)) as job:
            while not peak or job.poll() is None:
                peak = max(peak, int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]) * 1024)
                time.sleep(0.005)
        expect(job.returncode, 0, "the exit status of the import")
    return against_limit(MOST_HEAP_MB, "MB", peak / 1e6, f"importing {tasks:,} tasks")


ROWS = {row.__name__: row for row in (wait, heap)}
