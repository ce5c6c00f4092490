"""Makes stores/format-N/ with this build: a home's store, its backup, and what `lead` says of it.

Usage: /usr/bin/python3 tests/e2e/make_kept_store.py

Every later version must open what it makes, so do not run it again for a format that has been released.
It fails if a table is left without rows: give that table one in `populate`.
"""

import json
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from backups import read_pieces
from squad import ROOT, Squad
from wire import LIMITS, Wire, public_of, secret_for, wired_team

STORES = Path(__file__).parent / "stores"
BLOB = b"long output\n" * 100
TEAM_READINGS = [["task", "list"], ["peers"], ["messages"], ["approvals"], ["lock", "list"],
                 ["state", "list"]]
READINGS = [["team", "list"], ["host", "list"],
            *([*words, "--team", team] for team in ("old", "live") for words in TEAM_READINGS)]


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
                                     {"subject": "a failure", "command": "false"}])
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


def check_tables(backup):
    tables = re.findall(r"(TABLE_\w+) = (\d+)", (ROOT / "broker/rules/core/tables.h").read_text())
    used = {piece["key"][8] for piece in read_pieces(backup) if piece["kind"] == "row"}
    empty = [name for name, number in tables if int(number) not in used]
    assert tables and not empty, f"these tables have no rows: {empty}"


def anonymous(entry):
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def make(squad):
    populate(squad)
    readings = [{"words": words, "answer": squad.json(*words)} for words in READINGS]
    squad.lead("broker", "stop")
    # A key made for this store alone has no place in a repository either.
    shutil.rmtree(squad.home / "keys")
    report = squad.json("broker", "backup", "backup")
    check_tables(squad.work / "backup")

    folder = STORES / f"format-{report['format_version']}"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(squad.work / "backup", folder / "backup")
    with tarfile.open(folder / "home.tar.gz", "w:gz") as home:
        for entry in ("store/data.mdb", "blobs"):
            home.add(squad.home / entry, entry, filter=anonymous)
    lines = ",\n".join(json.dumps(reading) for reading in readings)
    (folder / "readings.json").write_text(f'{{"rows": {report["rows"]}, "readings": [\n{lines}\n]}}\n')
    print(f"Made {folder}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        squad = Squad(Path(folder))
        try:
            make(squad)
        finally:
            squad.close()


if __name__ == "__main__":
    main()
