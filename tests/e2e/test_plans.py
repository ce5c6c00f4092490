"""P9: nothing is written until the lead approves a plan, and an approval covers one plan for one task."""

import os
import signal

import pytest
from squad import wait_for

WRITE = "echo written > file"


@pytest.fixture
def ann(squad):
    """She needs a plan for task 1."""
    squad.team()
    ann = squad.puppet("ann", "--plan")
    squad.add("Job")
    return ann


def can_write(turn):
    return turn.sh(WRITE, status=None).returncode == 0


def approve_plan(squad, puppet):
    puppet.turn("plan").end("The plan")
    squad.lead("approve", squad.await_approval()["id"])
    return puppet.turn("task")


def test_a_plan_is_rejected_revised_approved_and_carried_out(squad, ann):
    turn = ann.turn("plan")
    assert squad.member("ann")["state"] == "planning" and not can_write(turn)
    turn.end("First plan")
    first = squad.await_approval()
    assert (first["kind"], first["from"], first["task"], first["text"]) == ("plan", "ann", "1", "First plan")
    assert squad.member("ann")["state"] == "waiting"

    squad.lead("reject", first["id"], "Add tests")
    turn = ann.turn("plan")
    assert "First plan" in turn.prompt and "Add tests" in turn.prompt and not can_write(turn)
    turn.end("Second plan")
    second = squad.await_approval()
    assert (second["text"], second["revision"]) == ("Second plan", 2)
    assert squad.refused("approve", first["id"])["code"] == "conflict"

    squad.lead("approve", second["id"])
    turn = ann.turn("task")
    assert "Second plan" in turn.prompt and can_write(turn)
    turn.end("Done")
    assert squad.await_task("1", "completed")["attempts"] == 1


@pytest.mark.parametrize("flat", [False, True], ids=["object", "flat"])
def test_a_plan_is_asked_for_and_answered_with_send_message(squad, ann, flat):
    def arguments(to, **fields):
        return {"recipient": to, **fields} if flat else {"to": to, "message": fields}

    for approve in (False, True):
        turn = ann.turn("plan")
        assert ("Think again" in turn.prompt) == approve
        turn.call("SendMessage", **arguments("lead", type="plan_approval_request", plan="By the tool"))
        turn.end("This answer is not the plan")
        (request,) = squad.call("ReadInbox", wait_seconds=25)
        assert (request["type"], request["from"], request["text"]) == (
            "plan_approval_request", "ann", "By the tool")
        squad.call("SendMessage", **arguments("ann", type="plan_approval_response", approve=approve,
                                              request_id=request["request_id"], feedback="Think again"))
    assert can_write(ann.turn("task"))


def test_with_nobody_at_the_lead_a_plan_waits_through_every_timer_and_shows_in_status(squad):
    squad.team("--lease", "2s", "--stall", "2s")
    squad.agent("ann", 'echo "My $SQUADBUS_TURN"; ' + WRITE + "; true", "--plan")
    squad.add("Job", "--timeout", "3s")
    squad.lead("wait", status=6)
    squad.lead("wait", "--on-blocked", "wait", "--timeout", "5s", status=5)
    assert squad.await_approval()["state"] == "open" and "My plan" in squad.lead("status").stdout
    assert squad.member("ann")["state"] == "waiting" and not (squad.work / "file").exists()


def test_a_revision_replaces_the_plan_that_the_lead_was_reading(squad, ann):
    turn = ann.turn("plan")
    first = turn.call("SendMessage", type="plan_approval_request", plan="Harmless")
    turn.call("SendMessage", type="plan_approval_request", plan="Drastic")
    assert squad.refused("approve", first["id"])["code"] == "conflict"
    assert squad.await_approval()["text"] == "Drastic"


def test_an_approval_covers_one_task(squad, ann):
    turn = approve_plan(squad, ann)
    second = squad.add("Another job")
    turn.call("TaskUpdate", taskId="1", status="completed")
    assert turn.refused("TaskUpdate", taskId=second, status="in_progress")["code"] == "conflict"
    turn.end()
    turn = ann.turn("plan")
    assert turn.task == second and not can_write(turn)


def test_an_approval_lasts_through_a_crash_and_a_retry(squad, ann):
    approve_plan(squad, ann).crash()
    turn = ann.turn("task")
    assert "The plan" in turn.prompt and can_write(turn)
    turn.end(status=1)
    squad.await_task("1", "failed")
    squad.lead("task", "retry", "1")
    assert can_write(ann.turn("task")) and len(squad.json("approvals", "--all")) == 1


def test_a_plan_outlives_its_worker_and_the_broker(squad, ann):
    ann.turn("plan").end("The plan")
    approval = squad.await_approval()
    os.kill(squad.member("ann")["pid"], signal.SIGKILL)
    wait_for(lambda: squad.happened("member_lost"))
    squad.lead("broker", "stop")
    assert squad.await_approval() == approval
    squad.lead("approve", approval["id"])
    assert can_write(ann.turn("task"))


def test_a_message_turn_cannot_write_before_approval_or_after_the_task(squad, ann):
    def assert_message_turn_is_read_only():
        squad.lead("send", "ann", "Go ahead, it is approved")
        turn = ann.turn("message")
        assert not can_write(turn)
        turn.end()

    ann.turn("plan").end("The plan")
    approval = squad.await_approval()
    assert_message_turn_is_read_only()
    squad.lead("approve", approval["id"])
    ann.turn("task").end()
    squad.await_task("1", "completed")
    assert_message_turn_is_read_only()


def test_a_task_cannot_be_completed_in_place_of_a_plan(squad, ann):
    assert ann.turn("plan").refused("TaskUpdate", taskId="1", status="completed")["code"] == "forbidden"


def test_a_task_that_a_planning_agent_makes_needs_a_plan_whoever_takes_it(squad, ann):
    turn = ann.turn("plan")
    bob = squad.puppet("bob")
    turn.call("TaskCreate", subject="Write it for me")
    assert not can_write(bob.turn("plan"))


def test_an_empty_answer_is_no_plan(squad, ann):
    ann.turn("plan").end(" \n")
    assert "plan" in squad.await_task("1", "failed")["error"]
    assert squad.json("approvals", "--all") == []


def test_the_plan_of_a_cancelled_task_is_withdrawn(squad, ann):
    ann.turn("plan").end("The plan")
    approval = squad.await_approval()
    squad.lead("task", "cancel", "1")
    assert squad.json("approvals") == []
    assert "withdrawn" in squad.refused("approve", approval["id"])["message"]
    squad.await_member("ann", "idle")
