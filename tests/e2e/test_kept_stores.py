"""The stores and backups of every format so far still open. make_kept_store.py makes them."""

import hashlib
import itertools
import json
import shutil
import signal
import tarfile

import pytest
from make_kept_store import BLOB, STORES, admit_known_lead, unacknowledged_writes
from squad import wait_for
from wire import Wire, body_of, kill_broker, public_of, secret_for

KEPT = pytest.mark.parametrize("kept", sorted(STORES.iterdir()), ids=lambda path: path.name)


def unpack(squad, kept, name="home.tar.gz"):
    with tarfile.open(kept / name) as home:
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


def assert_has_its_mail(squad, kept):
    squad.lead("broker", "start")
    recorded = json.loads((kept / "crashed.json").read_text())
    lead = Wire(squad, team="t")
    assert lead.call("list_messages")["messages"] == recorded["messages"]
    assert lead.call("feed_read", stream="events")["events"] == recorded["events"]
    return recorded


@KEPT
def test_a_crashed_store_opens_whole_and_its_mail_goes_on(squad, kept):
    admit_known_lead(squad)
    unpack(squad, kept, "crashed.tar.gz")
    recorded = assert_has_its_mail(squad, kept)
    lead, bob = Wire(squad, team="t"), Wire(squad, secret_for("t/bob"))
    replies = [lead.exchange(request) for request in unacknowledged_writes(lead)]
    assert [reply.get("code") for reply in replies] == recorded["codes"]
    assert body_of(replies[0]) == recorded["sent"]

    unread = [message for message in recorded["messages"]
              if message["to"] == "bob" and message.get("position") and message["state"] != "read"]
    assert {message["state"] for message in unread} == {"stored", "delivered"}
    assert bob.call("feed_read", stream="inbox")["messages"] == unread
    ids = [message["id"] for message in unread]
    bob.call("message_mark", ids=ids, state="read")
    [sent] = lead.call("message_send", to="ÅLICE", text="new")["messages"]
    assert "messages" not in bob.call("feed_read", stream="inbox")
    later = lead.call("feed_read", stream="events", after=len(recorded["events"]))["events"]
    assert [(event["type"], event["message"]) for event in later] == \
        [*(("message_read", id) for id in ids), ("message_sent", sent["id"])]
    squad.lead("broker", "check")


def test_a_backup_of_a_crashed_store_keeps_its_format_until_it_is_restored(squad):
    kept = STORES / "format-1"
    admit_known_lead(squad)
    unpack(squad, kept, "crashed.tar.gz")
    assert squad.json("broker", "backup", "backup")["format_version"] == 1
    squad.lead("broker", "restore", "backup")
    assert squad.json("broker", "check")["format_version"] > 1
    squad.lead("broker", "start")
    texts = [message["text"] for message in json.loads((kept / "crashed.json").read_text())["messages"]]
    assert [message["text"] for message in squad.json("messages", "--team", "t")][:len(texts)] == texts


@pytest.mark.parametrize("call", ["pwrite64", "writev,pwritev", "fdatasync"])
def test_an_upgrade_survives_a_kill_before_any_write_or_sync(squad, call):
    kept, formats = STORES / "format-1", []
    admit_known_lead(squad)
    for number in itertools.count(1):
        shutil.rmtree(squad.home / "store", ignore_errors=True)
        (squad.home / "broker.sock").unlink(missing_ok=True)
        unpack(squad, kept, "crashed.tar.gz")
        broker = squad.popen("strace", "-o", squad.folder / "trace", "-P", squad.home / "store/data.mdb",
                             "-e", f"inject={call}:signal=KILL:when={number}", squad.bin / "squadbus-broker")
        wait_for(lambda: broker.poll() is not None or (squad.home / "broker.sock").exists(), "the upgrade")
        has_started = broker.poll() is None
        if has_started:
            kill_broker(squad)
        assert broker.wait() == -signal.SIGKILL
        formats.append(squad.json("broker", "check")["format_version"])
        assert_has_its_mail(squad, kept)
        squad.lead("broker", "stop")
        if has_started:
            break
    # The last broker made no checkpoint, and an older squadbus must still find the new format and refuse it.
    assert formats[0] == 1 and formats[-1] > 1 and formats == sorted(formats)
