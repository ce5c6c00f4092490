"""Messages to the members of a run that have not started."""

import json

import acp
import pytest
from blueprints import blueprint


def start_run(squad, **second):
    """Ann is at work. Bob's task waits for hers, and Cat has none."""
    ann, cat = squad.new_puppet(), squad.new_puppet()
    rules = [["## Task 2", ["tool", "TaskUpdate", {"taskId": "2", "status": "completed"}]]]
    argv = ["/usr/bin/python3", "-c", acp.SOURCE, json.dumps(rules)]
    bob = {"agent": "acp", "role": "engineer", "argv": argv}
    members = {"ann": {"argv": ann.argv}, "bob": bob, "cat": {"argv": cat.argv}}
    tasks = {"first": {"member": "ann", "prompt": "Plan."},
             "second": {"prompt": "Build.", "after": "first", **second}}
    squad.lead("run", blueprint(squad, json.dumps({"members": members, "tasks": tasks})), "--yes", "--detach")
    return ann.turn("task"), cat


@pytest.mark.parametrize("meant", [{"member": "bob"}, {"role": "engineer"}], ids=["name", "role"])
def test_a_member_whose_task_is_still_to_come_gets_its_messages_with_that_task(squad, meant):
    planning, _ = start_run(squad, **meant)
    assert "first task" in planning.call("SendMessage", to="bob", message="Use tabs")["reason"]
    assert "first task" in squad.lead("send", "bob", "Be brief").stderr
    assert squad.member("bob")["state"] == "cold"
    planning.end()
    assert squad.json("attach")["outcome"] == "completed"
    first, *_ = acp.logs(squad, "bob").split("## What to do now")
    assert "> Use tabs" in first and "> Be brief" in first and "## Task 2" in first


def test_if_that_task_is_cancelled_the_member_never_starts_and_the_message_bounces(squad):
    planning, _ = start_run(squad, member="bob")
    sent = planning.call("SendMessage", to="bob", message="Use tabs")
    squad.call("TaskUpdate", taskId="2", status="cancelled")
    planning.end()
    squad.await_message(sent["id"], "bounced")
    assert "bob" not in [event["member"] for event in squad.happened("member_starting")]


def test_a_member_that_no_task_is_meant_for_starts_to_answer(squad):
    planning, cat = start_run(squad, member="bob")
    planning.call("SendMessage", to="cat", message="Which colour?")
    assert "begin no other work" in cat.turn("message").prompt
