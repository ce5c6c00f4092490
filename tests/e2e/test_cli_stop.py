"""`lead stop`, `lead cancel` and `lead resume`."""

import json
import os
import signal

import pytest
from squad import PATIENCE, is_alive, wait_for

HOLD = "echo > busy; until test -e go; do sleep 0.02; done"
STUBBORN = r"""
echo > busy
while :; do
    id=$(worker-shim call ReadInbox '{"wait_seconds": 25}' | grep -o '"request_id": *"[0-9]*"') &&
    worker-shim call SendMessage \
        "{$id, \"type\": \"shutdown_response\", \"approve\": false, \"reason\": \"half done\"}"
done"""
MENDABLE = """
members:
  w: {agent: shell}
tasks:
  once: {member: w, command: echo once >> log}
  fragile: {member: w, command: 'test -n "$MENDED"', after: [once]}
  last: {member: w, command: echo last >> log, after: [fragile]}
"""


def busy_team(squad, *flags):
    squad.team(*flags)
    squad.shell("w")
    squad.add("held", "--command", HOLD)
    squad.add("later", "--command", "true")
    squad.await_file("busy")


def statuses(squad):
    return [task["status"] for task in squad.json("task", "list")]


def test_stop_waits_for_the_current_task_and_resume_runs_the_rest(squad):
    busy_team(squad)
    stop = squad.start("stop", "--json")
    wait_for(lambda: squad.json("status")["team"]["state"] == "draining")
    (squad.work / "go").touch()
    assert json.loads(stop.communicate(timeout=PATIENCE)[0])["state"] == "archived" and stop.returncode == 0
    assert squad.workers() == {} and statuses(squad) == ["completed", "deferred"]

    assert squad.json("resume")["state"] == "running"
    assert squad.json("wait")["outcome"] == "completed"
    assert squad.lead("stop").stdout == "Stopped team t; tasks: 2 of 2 completed.\n"


def test_a_stop_that_times_out_goes_on_and_can_be_hastened(squad):
    busy_team(squad, "--grace", "100ms")
    assert squad.json("stop", "--timeout", "50ms", status=5)["state"] == "draining"
    assert squad.json("stop", "--now", "--force")["state"] == "archived"
    assert squad.workers() == {} and statuses(squad) == ["deferred", "deferred"]


def test_cancel_returns_when_no_process_is_left_and_is_noted_in_the_plan(squad):
    busy_team(squad)
    assert squad.json("cancel")["outcome"] == "cancelled"
    assert squad.workers() == {}
    assert "cancel" in squad.lead("state", "get", "plan.md").stdout.lower()
    report = squad.json("result", status=1)
    assert (report["outcome"], report["next"]) == ("cancelled", "lead resume --team t")
    assert "archived" in squad.refused("cancel")["message"]

    (squad.work / "go").touch()
    assert squad.json("resume", "--timeout", "1m")["counts"]["completed"] == 2


def test_a_second_refusal_is_exit_6_and_force_ends_the_stop(squad):
    squad.team("--drain", "100ms", "--grace", "5s")
    squad.agent("w", STUBBORN)
    squad.add("long")
    squad.await_file("busy")
    approval, = squad.json("stop", status=6)["approvals"]
    assert "half done" in approval["text"]
    assert squad.json("stop", "--force")["state"] == "archived"
    assert squad.workers() == {}


@pytest.mark.parametrize("command", ["stop", "cancel"])
def test_a_team_whose_host_is_dead_ends_without_waiting_for_a_lease(squad, command):
    busy_team(squad, "--lease", "1h")
    host = squad.host_pid()
    os.kill(host, signal.SIGKILL)
    wait_for(lambda: not is_alive(host))
    assert squad.json(command)["state"] == "archived"
    assert squad.workers() == {} and list((squad.home / "hosts").iterdir()) == []


def test_a_team_with_no_member_is_stopped_and_resumed(squad):
    squad.team()
    squad.lead("stop")
    assert squad.workers() == {} and list((squad.home / "hosts").iterdir()) == []
    squad.lead("resume")
    assert squad.shell("w")["state"] == "idle"


def test_resume_follows_a_run_and_repeats_only_what_did_not_complete(squad):
    (squad.work / "mendable.yaml").write_text(MENDABLE)
    team = squad.json("run", "mendable.yaml", status=1)["team"]
    assert squad.json("resume", status=1)["outcome"] == "failed"
    report = squad.json("resume", env={"MENDED": "yes"})
    assert (report["team"], report["outcome"], report["state"]) == (team, "completed", "archived")
    assert "nothing runs again" in squad.lead("resume").stderr
    assert (squad.work / "log").read_text() == "once\nlast\n"
    assert squad.workers() == {}


def test_resume_adds_its_text_as_a_task(squad):
    squad.team()
    squad.agent("w", "cat")
    squad.lead("stop")
    report = squad.json("resume", "-", "--timeout", "1m", input="Write the notes\r\nin plain words\r\n")
    task, = report["tasks"]
    assert task["subject"] == "Write the notes" and "in plain words" in task["result"]


def test_a_resume_that_is_refused_leaves_nothing_behind(squad):
    place = squad.work / "place"
    place.mkdir()
    squad.env["SQUADBUS_TEAM"] = "t"
    squad.json("team", "create", "t", "--hook", "TaskCreated=echo no >&2; exit 2", cwd=place)
    squad.shell("w")
    assert "not archived" in squad.refused("resume")["message"]
    squad.lead("stop")
    assert squad.refused("resume", "more")["code"] == "vetoed"
    place.rmdir()
    assert "which is gone" in squad.refused("resume")["message"]
    assert squad.json("status")["team"]["state"] == "archived"
    assert squad.workers() == {} and list((squad.home / "hosts").iterdir()) == []
