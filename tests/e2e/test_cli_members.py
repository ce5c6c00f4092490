"""Talking to members and watching them: mail, approvals, shutdown, locks, events and logs."""

import json

import pytest
from squad import wait_for

ANSWER = """worker-shim call SendMessage '{"to": "lead", "message": "pong"}'"""
HOLD = "echo > busy; until test -e go; do sleep 0.02; done"


@pytest.fixture(autouse=True)
def team(squad):
    squad.team()


def test_send_prints_the_message_and_wait_returns_when_it_is_read(squad):
    squad.agent("alice", "cat >> heard")
    message = squad.json("send", "ALICE", "-", "--summary", "greeting", "--wait", input="two\nlines")
    assert (message["from"], message["to"], message["state"]) == ("lead", "alice", "read")
    assert (message["text"], message["summary"]) == ("two\nlines", "greeting")
    assert squad.json("messages") == [message]
    assert "two lines" in squad.lead("messages").stdout
    assert "  | two\n  | lines\n" in squad.lead("messages", "--full").stdout


def test_a_broadcast_prints_an_array(squad):
    for name in ("a", "b"):
        squad.agent(name, "true")
    sent = squad.json("send", "*", "all hands", "--wait")
    assert [(message["to"], message["state"]) for message in sent] == [("a", "read"), ("b", "read")]


def test_an_unknown_recipient_is_refused_with_the_nearest_name(squad):
    squad.agent("researcher", "true")
    assert "researcher" in squad.refused("send", "reseacher", "hello")["message"]


def test_a_bounce_is_printed_and_is_exit_1_with_the_reason(squad):
    squad.shell("w")
    result = squad.lead("send", "w", "hello", "--json", status=1)
    message = json.loads(result.stdout)
    assert message["state"] == "bounced" and message["reason"] in result.stderr
    assert message["reason"] in squad.lead("send", "w", "hello", status=1).stderr


def test_a_wait_that_times_out_is_exit_5_and_the_message_stays(squad):
    squad.agent("w", HOLD)
    squad.add("keeps it busy")
    squad.await_file("busy")
    assert "message 1" in squad.refused("send", "w", "later", "--timeout", "50ms", status=5)["message"]
    (squad.work / "go").touch()
    wait_for(lambda: squad.json("messages")[0]["state"] == "read")


def test_inbox_waits_and_shows_each_message_once(squad):
    squad.agent("w", ANSWER)
    assert squad.json("inbox") == []
    assert squad.refused("inbox", "--wait", "--timeout", "50ms", status=5)["code"] == "timeout"
    with squad.start("inbox", "--wait", "--json") as waiting:
        squad.lead("send", "w", "ping")
        assert [(mail["from"], mail["text"]) for mail in json.load(waiting.stdout)] == [("w", "pong")]
    assert squad.lead("inbox").stdout == "No unread messages.\n"


def test_mail_that_could_not_be_printed_stays_unread(squad):
    squad.agent("w", ANSWER)
    squad.lead("send", "w", "ping")
    wait_for(lambda: squad.json("status")["unread"])
    with open("/dev/full", "w") as full:
        squad.lead("inbox", stdout=full, status=1)
        squad.lead("call", "ReadInbox", stdout=full, status=1)
    assert "  | pong\n" in squad.lead("inbox").stdout


def test_a_plan_is_shown_rejected_and_approved(squad):
    squad.agent("w", "echo 'Step one'", "--plan")
    task = squad.add("plan it")
    first, = wait_for(lambda: squad.json("approvals"))
    text = squad.lead("approvals", "--team", "t").stdout
    for expected in ("  | Step one", first["on_approve"], first["on_reject"], "`lead approve 1 --team t`"):
        assert expected in text

    rejected = squad.json("reject", first["id"], "-", input="More detail")
    assert (rejected["state"], rejected["feedback"]) == ("rejected", "More detail")
    assert squad.refused("approve", first["id"])["code"] == "conflict"
    second, = wait_for(lambda: squad.json("approvals"))
    assert squad.json("approve", second["id"])["state"] == "approved"
    squad.await_task(task, "completed")
    assert [approval["state"] for approval in squad.json("approvals", "--all")] == ["rejected", "approved"]


def test_a_refused_shutdown_is_exit_3_with_the_reason_and_force_ends_it(squad):
    squad.agent("w", """
        echo > busy
        until id=$(worker-shim call ReadInbox '{"wait_seconds": 25}' | grep -o '"request_id": *"[0-9]*"')
        do :; done
        worker-shim call SendMessage \\
            "{$id, \\"type\\": \\"shutdown_response\\", \\"approve\\": false, \\"reason\\": \\"half done\\"}"
        sleep 600""")
    squad.add("long")
    squad.await_file("busy")
    assert "half done" in squad.refused("shutdown", "w")["message"]
    assert squad.json("shutdown", "w", "--force")["state"] == "stopped"


def test_interrupt_ends_the_turn(squad):
    squad.agent("w", HOLD)
    squad.lead("send", "w", "think for ever")
    squad.await_file("busy")
    assert squad.json("interrupt", "w")["name"] == "w"
    squad.await_member("w", "idle")


def test_locks_are_listed_and_released(squad):
    squad.agent("w", """worker-shim call LockPaths '{"paths": ["src/**", "a", "b"]}'; """ + HOLD)
    squad.add("edit")
    squad.await_file("busy")
    assert {lock["path"] for lock in squad.json("lock", "list")} == {"src/**", "a", "b"}
    assert squad.lead("lock", "release", "src/**").stdout == "Released src/**, which w held.\n"
    assert {lock["path"] for lock in squad.json("lock", "release", "--owner", "w")} == {"a", "b"}
    assert squad.json("lock", "list") == []


def test_events_are_one_line_each_and_since_skips_the_earlier(squad):
    squad.add("first")
    events = squad.events()
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert squad.events("--since", "1") == events[1:]
    lines = squad.lead("events").stdout.splitlines()
    assert [line.split()[0] for line in lines] == [str(event["seq"]) for event in events]
    assert any("task_created" in line and "first" in line for line in lines)


def test_following_shows_things_as_they_happen_and_ends_with_the_team(squad):
    squad.shell("w")
    with squad.start("events", "--follow", "--json") as events, squad.start("logs", "w", "-f") as logs:
        squad.add("speak", "--command", "printf 'one\\ntwo\\n'")
        assert any(json.loads(line)["type"] == "task_completed" for line in events.stdout)
        assert "  | two\n" in logs.stdout
        squad.lead("shutdown", "w")
        squad.lead("team", "delete")
        assert json.loads(events.stdout.readlines()[-1])["type"] == "team_archived"
    assert (events.returncode, logs.returncode) == (0, 0)
    entries = [json.loads(line) for line in squad.lead("logs", "w", "--json").stdout.splitlines()]
    assert "".join(entry["text"] for entry in entries if entry["type"] == "output") == "one\ntwo\n"


def test_a_task_says_so_when_its_owner_comes_back_as_another_kind_of_member(squad):
    squad.shell("other")
    squad.shell("w")
    squad.lead("shutdown", "w")
    task = squad.add("Build", "--command", "true", "--owner", "w")
    squad.agent("w", "true", "--sandbox", "none")
    assert "its owner, w, cannot take it: it needs a shell member" in squad.task(task)["stuck"]


def test_spawn_does_not_wait_for_ever_for_an_agent_that_never_becomes_ready(squad):
    error = squad.refused("spawn", "mute", "--timeout", "200ms", "--agent", "acp", "--", "sleep", "600",
                          status=5)
    assert "mute is not ready after 200ms" in error["message"] and "lead logs mute" in error["message"]
    assert squad.member("mute")["state"] == "starting"
    squad.lead("shutdown", "mute", "--force")
