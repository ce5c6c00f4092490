"""P1: what the broker confirmed was synced first, and survives kill -9."""

import contextlib
import hashlib
import json
import os
import re
import signal

import pytest
from squad import wait_for
from wire import Wire, body_of, kill_broker, wired_team

TASKS = 2000


def test_racing_workers_run_each_task_once_while_the_broker_is_killed_five_times(squad):
    squad.team()
    given = [{"subject": str(number), "command": f"echo {number} >>lines"} for number in range(TASKS)]
    (squad.work / "tasks").write_text("\n".join(map(json.dumps, given)))
    for number in range(16):
        squad.shell(f"w{number}")
    lines = squad.work / "lines"
    lines.touch()
    squad.lead("task", "import", "tasks")

    confirmed = []
    for kill in range(5):
        wait_for(lambda: len(lines.read_text().split()) > kill * TASKS // 10, "progress", patience=120)
        lead = Wire(squad, team="t")
        for number in range(3):
            lead.call("state_put", path="log", content=f"{kill}.{number} ", append=True)
            confirmed.append(f"{kill}.{number}")
        kill_broker(squad)
        lead.close()
        squad.lead("broker", "start")

    squad.lead("wait", patience=200)
    assert sorted(map(int, lines.read_text().split())) == list(range(TASKS))
    tasks = squad.json("task", "list")
    assert {(task["status"], task["attempts"]) for task in tasks} == {("completed", 1)}
    assert len({task["owner"] for task in tasks}) > 1
    assert squad.lead("state", "get", "log").stdout.split() == confirmed
    squad.lead("broker", "check")


def start_traced(squad, *flags):
    """A broker under strace, on a store that has a team, and the lead's wire."""
    wired_team(squad)
    squad.lead("broker", "stop")
    broker = squad.popen("strace", "-f", "-y", "-o", squad.folder / "trace", *flags,
                         squad.bin / "squadbus-broker", env={"LSAN_OPTIONS": "detect_leaks=0"})
    wait_for((squad.home / "broker.sock").exists, "the broker to listen")
    lead = Wire(squad, team="t")
    lead.call("ping")
    return broker, lead


def end_traced(squad, broker):
    """Returns the trace."""
    for pid, argv in squad.processes().items():
        if argv[0].endswith("squadbus-broker"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    broker.communicate(timeout=60)
    return (squad.folder / "trace").read_text()


def test_the_sync_comes_before_the_reply(squad):
    # The delays give a reply that left early the time to overtake.
    broker, lead = start_traced(squad, "-e", "trace=openat,pwrite64,writev,fdatasync,sendto",
                                "-e", "inject=fdatasync,pwrite64:delay_enter=50ms")
    for number in range(5):
        lead.call("task_add", tasks=[{"subject": str(number)}])
    trace = end_traced(squad, broker)

    synchronous = re.findall(r"data\.mdb.*O_DSYNC.* = (\d+)<", trace)[-1]
    letters = {rf"pwrite64\({synchronous}<": "m", r"(pwrite64|writev)\(\d+<.*data\.mdb>": "p",
               r"fdatasync\(\d+<.*data\.mdb>": "s", r"sendto\(": "R"}
    story, begun = "", {}
    for line in trace.splitlines():
        pid, call = line.split(None, 1)
        letter = next((letter for start, letter in letters.items() if re.match(start, call)), "")
        if "<unfinished" in call and letter != "R":
            begun[pid] = letter
        else:
            story += begun.pop(pid, "") if "resumed>" in call else letter
    # Pages, their sync, the page that makes them count, and only then the reply.
    assert re.fullmatch(r"R+(p+smR){5}", story)


FAULTS = ["fdatasync:error=EIO:when=3+", "fdatasync:error=ENOSPC:when=3+", "fdatasync:error=ENOSPC:when=3",
          "pwrite64,writev:error=EIO:when=3+", "pwrite64,writev:error=EDQUOT:when=3+",
          *(f"pwrite64:error=ENOSPC:when={first}+" for first in range(1, 5))]


@pytest.mark.parametrize("fault", FAULTS)
def test_nothing_is_confirmed_that_could_not_be_written_and_synced(squad, fault):
    broker, lead = start_traced(squad, "-P", squad.home / "store/data.mdb", "-e", f"inject={fault}")
    confirmed, unanswered = [], None
    for number in range(8):
        ack = lead.seq
        request = lead.request("task_add", tasks=[{"subject": str(number)}])
        lead.send(request, ack=ack)
        wait_for(lambda: lead.socket.poll(0) or broker.poll() is not None, "an answer or the broker's end")
        if not lead.socket.poll(0):
            unanswered = request
            break
        reply = lead.reply_to(request)
        if "code" in reply:
            assert reply["code"] == "storage" and re.search("No space left|quota", reply["message"])
        else:
            confirmed.append(str(number))
    lead.close()
    trace = end_traced(squad, broker)
    assert "INJECTED" in trace
    assert len(confirmed) <= len(re.findall(r"fdatasync.* = 0", trace))

    wait_for(lambda: not squad.json("broker", "status")["running"], "the broker to be gone")
    squad.lead("broker", "start")
    lead.reconnect()
    if unanswered:
        body_of(lead.exchange(unanswered, ack=ack))
        confirmed.append(str(number))
    assert lead.subjects() == confirmed
    squad.lead("broker", "check")


def test_a_blob_is_not_confirmed_until_it_and_its_name_are_synced(squad):
    broker, lead = start_traced(squad, "-e", "trace=fsync,fdatasync",
                                "-e", "inject=fdatasync:error=EIO:when=1",
                                "-e", "inject=fsync:error=EIO:when=1..2")
    blob = {"hash": hashlib.sha256(b"data").hexdigest(), "size": 4, "data": b"data"}
    for failing in ("cannot write", "cannot sync", "cannot sync"):
        assert failing in lead.refusal("blob_put", **blob).message
    assert lead.call("blob_put", **blob)["size"] == 4
    assert lead.download(blob["hash"]) == b"data"
    end_traced(squad, broker)
