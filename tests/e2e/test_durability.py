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
# A large request is stored in slices, over several entries of the journal and a checkpoint.
SIZES = {"small": lambda subject: [{"subject": subject}],
         "large": lambda subject: [{"subject": subject, "description": "x" * 900000}] * 5}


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


# An entry and its sync; or pages, their sync and the page that makes them count. Only then the reply.
# A checkpoint, which is the latter, may follow an entry at once, while another thread sends the reply.
@pytest.mark.parametrize("size, write, checkpoint", [("small", "ey", "psm"), ("large", "p+sm", "")])
def test_the_sync_comes_before_the_reply(squad, size, write, checkpoint):
    # The delays give a reply that left early the time to overtake.
    broker, lead = start_traced(squad, "-e", "trace=openat,pwrite64,pwritev,writev,fdatasync,sendto",
                                "-e", "inject=fdatasync,pwritev:delay_enter=50ms")
    for number in range(5):
        # One frame's writes are one batch. A large one does not fit in the journal, so LMDB commits it.
        writes = [lead.request("state_put", path=f"{number}-{at}", content=task.get("description", "x"))
                  for at, task in enumerate(SIZES[size](""))]
        lead.send(*writes)
        for write_request in writes:
            body_of(lead.reply_to(write_request))
    trace = end_traced(squad, broker)

    synchronous = re.findall(r"data\.mdb.*O_DSYNC.* = (\d+)<", trace)[-1]
    letters = {rf"pwrite64\({synchronous}<": "m", r"(pwrite64|writev)\(\d+<.*data\.mdb>": "p",
               r"fdatasync\(\d+<.*data\.mdb>": "s", r"sendto\(": "R",
               r"pwritev\(\d+<.*/journal>": "e", r"fdatasync\(\d+<.*/journal>": "y"}
    story, begun = "", {}
    for line in trace.splitlines():
        pid, call = line.split(None, 1)
        letter = next((letter for start, letter in letters.items() if re.match(start, call)), "")
        if "<unfinished" in call and letter != "R":
            begun[pid] = letter
        else:
            story += begun.pop(pid, "") if "resumed>" in call else letter
    batches = "".join(letter for letter in story if letter not in checkpoint)
    assert re.fullmatch(rf"R+({write}R){{5}}", batches)
    assert re.fullmatch(rf"((p+sm)?{write}){{5}}(p+(sm?)?)?", story.replace("R", ""))


STORE_FAULTS = ["fdatasync:error=EIO:when=3+", "fdatasync:error=ENOSPC:when=3+",
                "fdatasync:error=ENOSPC:when=3", "pwrite64,writev,pwritev:error=EIO:when=3+",
                "pwrite64,writev,pwritev:error=EDQUOT:when=3+",
                *(f"pwrite64:error=ENOSPC:when={first}+" for first in range(1, 5))]
FAULTS = [*(("large", fault) for fault in STORE_FAULTS),
          *(("small", fault) for fault in [*STORE_FAULTS[:6], "pwritev:error=ENOSPC:when=3",
                                           "pwritev:retval=20:when=3"])]


@pytest.mark.parametrize("size, fault", FAULTS)
def test_nothing_is_confirmed_that_could_not_be_written_and_synced(squad, size, fault):
    store = squad.home / "store"
    broker, lead = start_traced(squad, "-P", store / "data.mdb", "-P", store / "journal",
                                "-e", f"inject={fault}")
    confirmed, unanswered = [], None
    for number in range(8):
        ack = lead.seq
        request = lead.request("task_add", tasks=SIZES[size](str(number)))
        lead.send(request, ack=ack)
        wait_for(lambda: lead.socket.poll(0) or broker.poll() is not None, "an answer or the broker's end")
        if not lead.socket.poll(0):
            unanswered = request
            break
        reply = lead.reply_to(request)
        # A request whose first slice is stored must be there in the end, although a later slice has failed.
        is_accepted = reply.get("code") == "outcome_unknown" and "was accepted" in reply["message"]
        if "code" in reply:
            assert is_accepted or reply["code"] == "storage"
            assert re.search("No space left|quota", reply["message"])
        if is_accepted or "code" not in reply:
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
    assert lead.subjects() == [task["subject"] for subject in confirmed for task in SIZES[size](subject)]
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


def crash_before_a_checkpoint(squad):
    """Returns the subjects that were confirmed, of which the last three are only in the journal."""
    wired_team(squad)
    subjects = []

    def attempt():
        squad.lead("broker", "start")
        with contextlib.closing(Wire(squad, team="t")) as lead:
            for _ in range(3):
                subjects.append(f"needle {len(subjects)}.")
                lead.call("task_add", tasks=[{"subject": subjects[-1]}])
        kill_broker(squad)
        return subjects[-3].encode() not in (squad.home / "store/data.mdb").read_bytes()

    wait_for(attempt, "a kill between two checkpoints")
    return subjects


def test_a_backup_after_a_crash_has_what_only_the_journal_held(squad):
    subjects = crash_before_a_checkpoint(squad)
    squad.lead("broker", "backup", "b")
    assert subjects[-1].encode() not in (squad.home / "store/data.mdb").read_bytes()
    squad.lead("broker", "restore", "b")
    assert [task["subject"] for task in squad.json("task", "list")] == subjects


def test_a_damaged_journal_is_refused_and_a_stopped_store_has_none(squad):
    subjects = crash_before_a_checkpoint(squad)
    journal = squad.home / "store/journal"
    sound = journal.read_bytes()
    journal.write_bytes(sound.replace(subjects[-2].encode(), subjects[-2].upper().encode()))
    for command in (["team", "list"], ["broker", "check"]):
        assert "its journal does not match its checksum" in squad.refused(*command, status=4)["message"]
    journal.write_bytes(sound)
    assert [task["subject"] for task in squad.json("task", "list")] == subjects
    squad.lead("broker", "stop")
    assert not journal.exists() and subjects[-1].encode() in (squad.home / "store/data.mdb").read_bytes()
