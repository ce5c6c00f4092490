"""Makes what stores/format-N/ lacks, with this build: a home's store, its backup, the store of a broker that
was killed, and what `lead` says of each.

Usage: /usr/bin/python3 tests/e2e/make_kept_store.py

Every later version must open what it makes, so remove nothing from a format that has been released.
It fails if a table is left without rows: give that table one in `populate`.
"""

import json
import re
import shutil
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from backups import read_pieces
from squad import ROOT, Squad
from wire import LIMITS, Wire, body_of, kill_broker, public_of, secret_for, wired_team

STORES = Path(__file__).parent / "stores"
BLOB = b"long output\n" * 100
TEAM_READINGS = [["task", "list"], ["peers"], ["messages"], ["approvals"], ["lock", "list"],
                 ["state", "list"]]
READINGS = [["team", "list"], ["host", "list"],
            *([*words, "--team", team] for team in ("old", "live") for words in TEAM_READINGS)]

# Only version 0.2 wrote the first line's tables. Those of the second have rows only during large work, and
# the others need a repository or an audit's schedule.
UNFILLED_TABLES = """CURSORS SEVERITIES
    UNFINISHED STAGED LOOSE_UPLOADS TO_EVALUATE JOINS
    BACKLOGS ITEMS OPEN_ITEMS ITEM_SOURCES COMMON_ALLOWANCES SILENCES PARCELS WORKTREE_HOSTS
    COMMENTS COMMENT_KEYS DIFFS EDITS""".split()
# This client's writes are never acknowledged, so the store keeps its replies.
UNACKNOWLEDGED_CLIENT = 77


def end_turn(worker, **result):
    claim = worker.call("worker_watch")["member"]
    worker.call("turn_end", fence=claim["fence"], step=claim["step"], **result)


def populate_fleet(lead):
    for name in ("joined", "invited"):
        lead.call("invite", name=name, kind="host", key=public_of(secret_for(name)),
                  labels=[{"name": "role", "value": "web"}])
    Wire(lead.squad, secret_for("joined")).call("join", key=public_of(secret_for("joined/host")))


def populate(squad):
    old = wired_team(squad, "old", directory="/")
    checker = old.worker("checker", agent="shell")
    old.lead.call("task_add", tasks=[{"subject": "a check", "command": "true", "check": "log"},
                                     {"subject": "a failure", "command": "false", "escalates": True}])
    end_turn(checker, outcome="completed", result="OK", exit_code=0, cursor="42", output=checker.upload(BLOB))
    end_turn(checker, outcome="failed", error="it exited with status 1", exit_code=1)
    model = old.worker("model", agent="claude", budget="1Mtok")
    model.call("usage_report", tokens=1234)
    asked = model.call("permission_ask", tool="Bash", detail="make", is_command=True)
    old.lead.call("approval_decide", id=asked["id"], approve=True, always=True)
    old.lead.call("task_add", tasks=[{"subject": "rate-limited"}])
    end_turn(model, outcome="postponed", rate_limit="too many requests", retry_after=3600000)
    old.lead.call("team_stop", mode="now")
    for worker in (checker, model):
        old.host.call("shim_exit", **worker.placement)
    populate_fleet(old.lead)

    live = wired_team(squad, "live", directory="/")
    shell, alice, bob = live.worker("shell", agent="shell"), live.worker("alice"), live.worker("bob")
    live.worker("other", agent="shell")
    live.lead.call("task_add", tasks=[
        {"subject": "claimed", "command": "echo one", "paths": ["src/**"], "max_attempts": 2,
         "assignee": "shell"},
        {"subject": "blocked", "command": "echo two", "blockers": [{"index": 0}]},
        {"subject": "ready, and not ASCII: größe", "command": "echo three", "assignee": "shell"},
        {"subject": "behind a lock", "command": "echo four", "paths": ["src/a"]},
    ])
    shell.call("transcript_append", entries=[{"type": "output", "task": 1, "text": "so far\n"}])
    alice.call("lock_take", paths=["docs/*.md"])
    alice.call("state_put", path="notes/plan.md", content="the plan\n")
    alice.call("message_send", to="lead", text="unread")
    for _ in range(LIMITS["peer_turns"]):
        bob.call("worker_report", activity="idle", peer_turn=True)
    alice.call("message_send", to="bob", text="held back")
    alice.refusal("message_send", to="nobody", text="a refusal has a row of its own")


def unacknowledged_writes(lead):
    """Their replies are a small one, a refusal and an empty one."""
    lead.client, lead.seq = UNACKNOWLEDGED_CLIENT, 0
    return [lead.request("message_send", to="Bob", text="once"),
            lead.request("message_send", to="nobody", text="refused"),
            lead.request("message_mark", ids=[], state="read")]


def populate_mail(squad):
    """Bob's inbox gets gaps and both receipts. Returns the replies to `unacknowledged_writes`."""
    team = wired_team(squad, directory="/")
    alice, bob = team.worker("Ålice"), team.worker("bob")
    team.worker("shell", agent="shell")
    sent = [alice.call("message_send", to="bob", text=f"number {n}")["messages"][0]["id"] for n in range(100)]
    bob.call("message_mark", ids=sent[:80], state="delivered")
    bob.call("message_mark", ids=sent[1:70] + sent[75::10], state="read")
    alice.call("message_send", to="shell", text="bounces")
    team.lead.call("message_send", to="*", text="to all")
    for _ in range(LIMITS["peer_turns"]):
        bob.call("worker_report", activity="idle", peer_turn=True)
    alice.call("message_send", to="bob", text="held back")
    lead = Wire(squad, team="t")
    return [lead.exchange(request) for request in unacknowledged_writes(lead)]


def make_crashed(squad, folder):
    replies = populate_mail(squad)
    lead = Wire(squad, team="t")
    lead.call("message_send", to="ålice", text="only in the journal")
    readings = {"messages": lead.call("list_messages")["messages"],
                "events": lead.call("feed_read", stream="events")["events"],
                "codes": [reply.get("code") for reply in replies], "sent": body_of(replies[0])}
    kill_broker(squad)
    assert b"only in the journal" not in (squad.home / "store/data.mdb").read_bytes(), "run it again"
    pack(squad, folder / "crashed.tar.gz", "store/data.mdb", "store/journal")
    (folder / "crashed.json").write_text(json.dumps(readings).replace("}, {", "},\n{") + "\n")


def admit_known_lead(squad):
    """Gives the home the lead's key that the crashed store's client has."""
    (squad.home / "keys").mkdir(parents=True, mode=0o700)
    (squad.home / "keys/lead").write_text(secret_for("kept lead"))
    (squad.home / "keys/lead").chmod(0o600)


def check_tables(backup):
    tables = re.findall(r"TABLE_(\w+) = (\d+)", (ROOT / "broker/rules/core/tables.h").read_text())
    used = {piece["key"][8] for piece in read_pieces(backup) if piece["kind"] == "row"}
    empty = [name for name, number in tables if int(number) not in used and name not in UNFILLED_TABLES]
    assert tables and not empty, f"these tables have no rows: {empty}"


def anonymous(entry):
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def pack(squad, path, *entries):
    with tarfile.open(path, "w:gz") as home:
        for entry in entries:
            home.add(squad.home / entry, entry, filter=anonymous)


def make_stopped(squad, folder):
    populate(squad)
    readings = [{"words": words, "answer": squad.json(*words)} for words in READINGS]
    squad.lead("broker", "stop")
    # A key made for this store alone has no place in a repository either.
    shutil.rmtree(squad.home / "keys")
    report = squad.json("broker", "backup", "backup")
    check_tables(squad.work / "backup")

    shutil.copyfile(squad.work / "backup", folder / "backup")
    pack(squad, folder / "home.tar.gz", "store/data.mdb", "blobs")
    lines = ",\n".join(json.dumps(reading) for reading in readings)
    (folder / "readings.json").write_text(f'{{"rows": {report["rows"]}, "readings": [\n{lines}\n]}}\n')


def main():
    for name, make in (("home.tar.gz", make_stopped), ("crashed.tar.gz", make_crashed)):
        with tempfile.TemporaryDirectory() as scratch, closing(Squad(Path(scratch))) as squad:
            admit_known_lead(squad)
            folder = STORES / f"format-{squad.json('broker', 'start')['format_version']}"
            folder.mkdir(exist_ok=True)
            if not (folder / name).exists():
                make(squad, folder)
                print(f"Made {folder / name}")


if __name__ == "__main__":
    main()
