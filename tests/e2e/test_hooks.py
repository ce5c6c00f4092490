"""Hooks and gates: commands that may veto, whose words go back to the agent."""

import json

import pytest
from blueprints import ONE_TASK, blueprint
from squad import wait_for

UNTIL_MENDED = "test -e mended || { echo Mend it first >&2; exit 2; }"
CHECKS = [
    pytest.param(("--hook", f"TaskCompleted={UNTIL_MENDED}"), id="hook"),
    pytest.param(("--gate", "test -e mended || { echo Mend it first; exit 1; }"), id="gate"),
]


def test_each_hook_gets_its_facts_as_json(squad):
    events = ("TaskCreated", "TaskCompleted", "TeammateIdle")
    squad.team(*(word for event in events for word in ("--hook", f"{event}=cat > {event}")))
    subject = """It's "$(touch run)" now"""
    squad.agent("ann", "true")
    squad.add(subject, "--description", "Two\nlines")
    idle, completed, created = (json.loads(squad.await_file(event)) for event in reversed(events))
    assert completed == {"hook_event_name": "TaskCompleted", "team_name": "t", "teammate_name": "ann",
                         "task_id": "1", "task_subject": subject, "task_description": "Two\nlines"}
    assert (created["hook_event_name"], created["task_subject"]) == ("TaskCreated", subject)
    assert (idle["hook_event_name"], idle["teammate_name"]) == ("TeammateIdle", "ann")
    assert not (squad.work / "run").exists()


def test_a_hook_vetoes_a_new_task_of_a_worker_or_the_lead(squad):
    squad.team("--hook", "TaskCreated=if grep -q Vague; then echo Be precise >&2; exit 2; fi")
    ann = squad.busy("ann")
    for error in (ann.refused("TaskCreate", subject="Vague"), squad.refused("task", "add", "Vague"),
                  squad.refused("call", "TaskCreate", '{"subject": "Vague"}')):
        assert error["code"] == "vetoed" and "Be precise" in error["message"]
    assert ann.call("TaskCreate", subject="Precise")["id"] == "2"


@pytest.mark.parametrize("check", CHECKS)
def test_a_veto_goes_back_to_the_agent_which_may_then_complete(squad, check):
    squad.team(*check)
    squad.busy("ann").end("Too soon")
    turn = squad.puppets[0].turn("task")
    assert "Mend it first" in turn.prompt and squad.task("1")["status"] == "in_progress"
    turn.sh("touch mended")
    turn.end("Now")
    task = squad.await_task("1", "completed")
    assert (task["result"], task["error"], task["attempts"]) == ("Now", None, 1)


@pytest.mark.parametrize("check", CHECKS)
def test_completing_with_the_tool_is_checked_too(squad, check):
    squad.team(*check)
    ann = squad.busy("ann")
    error = ann.refused("TaskUpdate", taskId="1", status="completed")
    assert error["code"] == "vetoed" and "Mend it first" in error["message"]
    ann.sh("touch mended")
    assert ann.call("TaskUpdate", taskId="1", status="completed")["status"] == "completed"


@pytest.mark.parametrize("check", CHECKS)
def test_three_vetoes_in_a_row_fail_the_task(squad, check):
    squad.team(*check)
    squad.agent("ann", "echo turn >> turns")
    assert "Mend it first" in squad.await_task(squad.add("Job"), "failed")["error"]
    squad.await_member("ann", "idle")
    assert squad.await_file("turns") == "turn\n" * 3


def test_vetoes_of_the_tool_and_of_the_turns_end_count_together(squad):
    squad.team("--hook", f"TaskCompleted={UNTIL_MENDED}")
    squad.busy("ann").end()
    turn = squad.puppets[0].turn("task")
    turn.refused("TaskUpdate", taskId="1", status="completed")
    assert squad.task("1")["status"] == "in_progress"
    turn.begin_call("TaskUpdate", taskId="1", status="completed")
    assert "3 times" in squad.await_task("1", "failed")["error"]


def test_a_vetoed_command_is_not_run_again(squad):
    squad.team("--gate", "echo Tests fail; false")
    squad.shell("builder")
    task = squad.add("Job", "--command", "echo run >> runs")
    assert "Tests fail" in squad.await_task(task, "failed")["error"]
    assert squad.await_file("runs") == "run\n"


def test_a_hook_that_fails_otherwise_vetoes_nothing_and_is_noted(squad):
    squad.team("--hook", "TaskCompleted=echo Broken hook >&2; exit 1")
    squad.agent("ann", "true")
    squad.await_task(squad.add("Job"), "completed")
    assert "Broken hook" in squad.lead("logs", "ann").stdout


def test_all_checks_must_pass(squad):
    squad.team("--hook", "TaskCompleted=true", "--gate", "true", "--gate", "echo The last one; false")
    error = squad.busy("ann").refused("TaskUpdate", taskId="1", status="completed")
    assert "The last one" in error["message"]


def test_gates_are_not_for_plans_failures_or_members_that_only_read(squad):
    squad.team("--gate", "touch gated; false")
    squad.busy("reader", "--read-only").end()
    squad.busy("planner", "--plan").end("A plan")
    squad.busy("quitter").end(status=1)
    squad.await_task("1", "completed")
    squad.await_approval()
    squad.await_task("3", "failed")
    assert not (squad.work / "gated").exists()


def test_cancelling_a_task_ends_its_gate(squad):
    squad.team("--gate", "sleep 600")
    squad.busy("ann").end()
    wait_for(lambda: squad.pids_of("sleep", "600"), "the gate")
    squad.lead("task", "cancel", "1")
    squad.await_member("ann", "idle")
    wait_for(lambda: not squad.pids_of("sleep", "600"), "the gate to end")


def test_cancelling_a_task_ends_the_gate_that_its_tool_call_started(squad):
    squad.team("--gate", "sleep 600")
    squad.busy("ann").begin_call("TaskUpdate", taskId="1", status="completed")
    wait_for(lambda: squad.pids_of("sleep", "600"), "the gate")
    squad.lead("task", "cancel", "1")
    squad.await_member("ann", "idle")
    wait_for(lambda: not squad.pids_of("sleep", "600"), "the gate to end", 10)


def test_an_idle_hook_keeps_a_worker_going(squad):
    squad.team("--hook", f"TeammateIdle={UNTIL_MENDED}")
    squad.busy("ann").end()
    turn = squad.puppets[0].turn("message")
    assert "Mend it first" in turn.prompt and squad.member("ann")["state"] == "busy"
    turn.sh("touch mended")
    turn.end()
    squad.await_member("ann", "idle")
    assert squad.json("inbox") == []


def test_an_idle_hook_that_always_vetoes_is_overruled_and_the_lead_is_told(squad):
    squad.team("--hook", f"TeammateIdle={UNTIL_MENDED}")
    squad.agent("ann", 'echo "$SQUADBUS_TURN" >> turns')
    squad.add("Job")
    assert "Mend it first" in squad.json("inbox", "--wait")[0]["text"]
    squad.await_member("ann", "idle")
    assert squad.await_file("turns").split() == ["task", "message", "message"]


def test_a_hook_also_checks_what_the_lead_completes(squad):
    squad.team("--hook", f"TaskCompleted={UNTIL_MENDED}")
    task = squad.add("By hand")
    assert "Mend it first" in squad.refused("task", "update", task, "--status", "completed")["message"]
    (squad.work / "mended").touch()
    assert squad.json("task", "update", task, "--status", "completed")["status"] == "completed"


def test_an_agent_with_no_approved_plan_cannot_set_off_a_gate(squad):
    squad.team("--gate", "touch gated")
    error = squad.busy("ann", "--plan").refused("TaskUpdate", taskId="1", status="completed")
    assert error["code"] == "forbidden" and not (squad.work / "gated").exists()


def test_no_hook_or_gate_runs_for_a_request_that_is_refused(squad):
    squad.team("--hook", "TaskCreated=echo created >>ran", "--hook", "TaskCompleted=echo completed >>ran")
    ann = squad.busy("ann")
    squad.refused("task", "add", "Job", "--owner", "nobody")
    squad.refused("task", "add", "Job", "--after", "9")
    ann.refused("TaskCreate", 2, subject=" ", description="Nothing")
    ann.refused("TaskUpdate", taskId="1", status="completed", addBlockedBy=["1"])
    squad.refused("run", blueprint(squad, ONE_TASK), "--team", "t", "--hook", "TaskCreated=echo run >>ran")
    assert (squad.work / "ran").read_text() == "created\n"
    assert squad.add("Job") == "2" and len(squad.happened("task_created")) == 2
