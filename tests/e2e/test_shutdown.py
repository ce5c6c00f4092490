"""Asking workers to exit, stopping a team, and P11: a stopped worker leaves nothing behind."""

import os
import signal

import pytest
from squad import PATIENCE, is_alive, wait_for

# A test that waited for one of these timers would never end.
NO_TIMERS = ("--grace", "1h", "--drain", "1h", "--lease", "1h")
DAEMONISE = "(setsid sh -c 'trap \"\" TERM HUP; exec sleep 600' < /dev/null > /dev/null 2>&1 &)"


def next_request(turn):
    (request,) = turn.call("ReadInbox", wait_seconds=25)
    assert request["type"] == "shutdown_request"
    return request


def answer(turn, **fields):
    response = {"type": "shutdown_response", "request_id": next_request(turn)["request_id"], **fields}
    turn.call("SendMessage", to="lead", message=response)


def finish(process, status):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, out + err
    return out + err


def assert_all_is_gone(squad):
    assert squad.json("team", "list")[0]["state"] == "archived"
    assert squad.workers() == {} and squad.json("lock", "list") == []
    assert not [member for member in squad.json("peers") if member["task"] or member["pid"]]


def test_idle_workers_are_stopped_in_reverse_order_with_no_turn_and_no_timer(squad):
    squad.team(*NO_TIMERS)
    ann = squad.puppet("ann")
    squad.shell("builder")
    cy = squad.puppet("cy", "--plan")
    squad.lead("stop")
    assert [event["member"] for event in squad.happened("shutdown_requested")] == ["cy", "builder", "ann"]
    assert {member["state"] for member in squad.json("peers")} == {"stopped"}
    assert not ann.has_turn() and not cy.has_turn()
    assert_all_is_gone(squad)


def test_parked_cold_and_waiting_workers_are_stopped_with_no_timer(squad):
    squad.team(*NO_TIMERS, "--max-workers", "1")
    squad.puppet("parked")
    squad.puppet("cold")
    squad.busy("waiting", "--plan").end("A plan")
    squad.await_approval()
    squad.lead("stop", status=None)
    assert [approval["state"] for approval in squad.json("approvals", "--all")] == ["withdrawn"]
    assert squad.task("1")["status"] == "deferred"
    assert_all_is_gone(squad)


@pytest.mark.parametrize("arguments", [
    {"to": "ann", "message": {"type": "shutdown_request", "reason": "All done"}},
    {"type": "shutdown_request", "recipient": "ann", "content": "All done"},
], ids=["object", "flat"])
def test_a_busy_worker_that_agrees_finishes_its_turn_and_exits(squad, arguments):
    squad.team(*NO_TIMERS)
    ann = squad.busy("ann")
    shim = squad.member("ann")["pid"]
    squad.call("SendMessage", **arguments)
    request = next_request(ann)
    assert (request["from"], request["text"]) == ("lead", "All done")
    ann.call("SendMessage", type="shutdown_response", request_id=request["request_id"], approve=True)
    assert squad.member("ann")["state"] == "draining"
    ann.end("Finished")
    squad.await_member("ann", "stopped")
    assert squad.task("1")["result"] == "Finished" and not is_alive(shim)
    assert [(m["type"], m["approve"]) for m in squad.json("inbox")] == [("shutdown_response", True)]


def test_a_worker_that_refuses_gives_its_reason_and_goes_on_working(squad):
    squad.team(*NO_TIMERS)
    ann = squad.busy("ann")
    asking = squad.start("shutdown", "ann")
    answer(ann, approve=False, reason="Half way through")
    assert "Half way through" in finish(asking, 3)
    ann.end()
    task = squad.add("Next")
    squad.puppets[0].turn("task").end()
    squad.await_task(task, "completed")


def test_an_answer_needs_an_open_request_and_a_refusal_needs_a_reason(squad):
    squad.team(*NO_TIMERS)
    ann = squad.busy("ann")
    assert ann.refused("SendMessage", type="shutdown_response", request_id="1", approve=True)
    squad.call("SendMessage", type="shutdown_request", recipient="ann")
    request = next_request(ann)["request_id"]
    assert ann.refused("SendMessage", type="shutdown_response", request_id="99", approve=True)
    error = ann.refused("SendMessage", 2, type="shutdown_response", request_id=request, approve=False)
    assert "reason" in error["message"]


def test_a_worker_that_refused_a_stop_may_finish_and_is_then_asked_again(squad):
    squad.team(*NO_TIMERS)
    ann = squad.busy("ann")
    stopping = squad.start("stop", "--now")
    answer(ann, approve=False, reason="One more minute")
    ann.end("Finished")
    finish(stopping, 0)
    assert squad.task("1")["status"] == "completed" and len(squad.happened("shutdown_requested")) == 2
    assert_all_is_gone(squad)


@pytest.mark.parametrize("end_it", [True, False], ids=["approve", "reject"])
def test_a_second_refusal_goes_to_the_lead(squad, end_it):
    squad.team("--grace", "1h", "--drain", "100ms")
    ann = squad.busy("ann")
    stopping = squad.start("stop", "--now")
    answer(ann, approve=False, reason="Not yet")
    answer(ann, approve=False, reason="Still not")
    approval = squad.await_approval()
    assert (approval["kind"], approval["from"]) == ("decision", "ann") and "Still not" in approval["text"]
    finish(stopping, 6)
    if end_it:
        squad.lead("approve", approval["id"])
    else:
        squad.lead("reject", approval["id"], "Take your time")
        ann.end("Finished")
    wait_for(lambda: squad.json("team", "list")[0]["state"] == "archived" and not squad.workers())
    assert squad.task("1")["status"] == ("deferred" if end_it else "completed")


def test_a_forced_stop_cannot_be_refused(squad):
    squad.team(*NO_TIMERS)
    ann = squad.busy("ann")
    stopping = squad.start("stop", "--now", "--force")
    request = next_request(ann)["request_id"]
    error = ann.refused("SendMessage", type="shutdown_response", request_id=request, approve=False,
                        reason="No")
    assert error["code"] == "forbidden"
    ann.end()
    finish(stopping, 0)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_silent_agent_gets_sigterm_and_can_clean_up(squad, sandbox):
    squad.team("--grace", "3s")
    squad.agent("ann", "trap 'echo yes > cleaned; exit' TERM; echo yes > began; sleep 600 & wait",
                "--sandbox", sandbox)
    squad.add("Job")
    squad.await_file("began")
    squad.lead("stop", "--now", status=None)
    assert (squad.work / "cleaned").exists() and squad.task("1")["status"] == "deferred"
    assert_all_is_gone(squad)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_an_agent_that_agrees_and_keeps_running_is_killed_with_its_daemons(squad, sandbox):
    squad.team("--grace", "3s")
    squad.agent("ann", DAEMONISE + """
        trap 'echo yes > terminated' TERM
        worker-shim call LockPaths '{"paths": ["src"]}'
        echo yes > began
        worker-shim call ReadInbox '{"wait_seconds": 25}'
        worker-shim call SendMessage '{"type": "shutdown_response", "request_id": "1", "approve": true}'
        while :; do sleep 0.1; done""", "--sandbox", sandbox)
    squad.add("Job")
    squad.await_file("began")
    squad.lead("shutdown", "ann")
    assert squad.happened("shutdown_approved") and (squad.work / "terminated").exists()
    assert list(squad.workers()) == [squad.host_pid()]
    assert squad.json("lock", "list") == [] and squad.task("1")["status"] == "pending"


def test_a_shim_that_hangs_is_killed_by_its_host(squad):
    squad.team("--grace", "500ms", "--lease", "1h")
    squad.busy("ann", "--sandbox", "none").sh(DAEMONISE)
    os.kill(squad.member("ann")["pid"], signal.SIGSTOP)
    squad.lead("stop", "--now", status=None)
    assert_all_is_gone(squad)


@pytest.mark.parametrize("command", ["stop", "cancel"])
def test_of_what_finished_commands_leave_only_unsandboxed_daemons_outlive_the_team(squad, command):
    squad.team(*NO_TIMERS)
    squad.shell("builder")
    squad.shell("confined", "--sandbox", "bubblewrap")
    squad.await_task(squad.add("Confined", "--owner", "confined", "--command", DAEMONISE), "completed")
    task = squad.add("Daemonise", "--owner", "builder", "--command", f"sleep 601 & {DAEMONISE}")
    result = squad.await_task(task, "completed")["result"]
    (daemon,) = wait_for(lambda: squad.pids_of("sleep", "600"))
    assert "left running" in result and f"(pid {daemon})" in result
    squad.lead(command, status=None)
    assert squad.pids_of("sleep", "600") == [daemon] and not squad.pids_of("sleep", "601")
    os.kill(daemon, signal.SIGKILL)
    assert_all_is_gone(squad)


def test_a_drain_lets_claims_end_starts_no_more_and_defers_the_rest(squad):
    squad.team(*NO_TIMERS)
    ann = squad.busy("ann")
    later = squad.add("Later")
    stopping = squad.start("stop")
    wait_for(lambda: squad.happened("team_draining"))
    assert squad.happened("shutdown_requested") == []
    assert squad.refused("spawn", "bob", "--agent", "shell")["code"] == "conflict"
    ann.end("Finished")
    stopping.communicate(timeout=PATIENCE)
    assert [(task["status"], task["attempts"]) for task in (squad.task("1"), squad.task(later))] == [
        ("completed", 1), ("deferred", 0)]
    assert_all_is_gone(squad)


def test_a_drain_that_runs_out_defers_what_is_still_running(squad):
    squad.team("--drain", "500ms", "--grace", "500ms")
    squad.shell("builder")
    squad.await_task(squad.add("Endless", "--command", "sleep 600"), "in_progress")
    squad.lead("stop", status=None)
    assert squad.task("1")["status"] == "deferred"
    assert_all_is_gone(squad)


def test_delete_is_refused_while_a_member_runs_and_dead_members_do_not_block_it(squad):
    squad.team(*NO_TIMERS)
    squad.shell("running")
    squad.agent("failed", "kill -KILL $$")
    squad.lead("send", "failed", "Crash")
    squad.await_member("failed", "failed")
    assert "running" in squad.refused("team", "delete")["message"]
    squad.lead("shutdown", "running")
    squad.lead("team", "delete")
    assert_all_is_gone(squad)


def test_resume_runs_what_failed_or_was_deferred_and_keeps_the_rest(squad):
    squad.team()
    squad.agent("ann", 'echo "$SQUADBUS_TASK" >> runs; test "$SQUADBUS_TASK" != 2 || test -e mended')
    squad.lead("state", "put", "notes.md", "Kept")
    for subject in ("Sound", "Broken"):
        squad.add(subject)
    squad.lead("wait", status=1)
    squad.lead("task", "defer", squad.add("Put aside", "--after", "2"))
    squad.lead("stop", status=None)
    assert squad.lead("state", "get", "notes.md").stdout == "Kept"
    (squad.work / "mended").touch()
    squad.lead("resume", "One more")
    squad.lead("wait")
    assert sorted(squad.await_file("runs").split()) == ["1", "2", "2", "3", "4"]
    assert {task["status"] for task in squad.json("task", "list")} == {"completed"}


def test_a_member_that_died_with_its_host_does_not_block_delete(squad):
    squad.team(*NO_TIMERS)
    squad.shell("builder")
    os.kill(squad.host_pid(), signal.SIGKILL)
    wait_for(lambda: not squad.workers(), "the shim to follow its host")
    squad.lead("team", "delete")
    assert_all_is_gone(squad)


def test_shutting_down_a_member_that_died_with_its_host_waits_for_no_lease(squad):
    squad.team(*NO_TIMERS)
    squad.shell("builder")
    os.kill(squad.host_pid(), signal.SIGKILL)
    wait_for(lambda: not squad.workers(), "the shim to follow its host")
    assert squad.json("shutdown", "builder")["state"] == "stopped"
