"""The stores and backups of every format so far still open. make_kept_store.py makes them."""

import hashlib
import json
import tarfile

import pytest
from make_kept_store import BLOB, STORES
from wire import Wire, public_of, secret_for

KEPT = pytest.mark.parametrize("kept", sorted(STORES.iterdir()), ids=lambda path: path.name)


def unpack(squad, kept):
    with tarfile.open(kept / "home.tar.gz") as home:
        home.extractall(squad.home)


def assert_finishes(squad):
    squad.lead("wait", "--team", "live")
    results = [task["result"].strip() for task in squad.json("task", "list", "--team", "live")]
    assert results == ["one", "two", "three", "four"]
    assert squad.lead("state", "get", "notes/plan.md", "--team", "live").stdout == "the plan\n"
    assert Wire(squad, team="old").download(hashlib.sha256(BLOB).hexdigest()) == BLOB
    squad.lead("broker", "check")


def test_the_current_format_is_among_them(squad):
    assert (STORES / f"format-{squad.json('broker', 'start')['format_version']}").is_dir()


@KEPT
def test_it_opens_whole(squad, kept):
    unpack(squad, kept)
    recorded = json.loads((kept / "readings.json").read_text())
    checked = squad.json("broker", "check")
    assert (checked["rows"], checked["teams"], checked["blobs"]) == (recorded["rows"], 2, 1)
    for reading in recorded["readings"]:
        # A later version may add fields.
        for now, then in zip(squad.json(*reading["words"]), reading["answer"], strict=True):
            assert {name: now[name] for name in then} == then, reading["words"]
    assert "so far" in squad.lead("logs", "shell", "--team", "live").stdout
    assert squad.events("--team", "old")[-1]["type"] == "team_archived"


@KEPT
def test_its_live_team_goes_on(squad, kept):
    unpack(squad, kept)
    secret = secret_for("live/host")
    host = squad.home / "hosts" / hashlib.sha256(public_of(secret).encode()).hexdigest()[:16]
    host.mkdir(parents=True)
    (host / "key").write_text(secret)
    [question] = squad.json("approvals", "--team", "live")
    squad.lead("approve", question["id"], "--team", "live")
    squad.lead("attach", "--team", "live")
    assert_finishes(squad)


@KEPT
def test_its_backup_restores_and_resumes(squad, kept):
    squad.lead("broker", "restore", kept / "backup")
    squad.lead("resume", "--team", "live")
    assert_finishes(squad)
