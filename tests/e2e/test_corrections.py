"""A task does not end over an unread message from the lead."""

import pytest
from acp import logs, spawn
from blueprints import write
from crew import WRITER, Crew, Repository
from squad import wait_for

BLUE = "No: make it blue"


def correct(squad, to="ann"):
    """Returns once the shim has the message."""
    squad.lead("send", to, BLUE)
    wait_for(lambda: squad.json("messages")[-1]["state"] == "delivered", "the message to arrive")


def assert_completed_at_no_cost(squad, task=1):
    assert squad.await_task(task, "completed")["attempts"] == 1
    assert squad.happened("task_vetoed") == []


def held_gate(squad):
    """A gate that passes once the returned file exists. The sandbox must be shown that file's folder."""
    release = squad.user_home / "signals/release"
    release.parent.mkdir()
    return f"until test -e {release}; do sleep 0.05; done", release


def await_gate(squad):
    wait_for(lambda: squad.pids_of("sleep", "0.05"), "the gate")


@pytest.mark.parametrize("to, status", [("ann", 0), ("*", 0), ("ann", 1)])
def test_a_command_agent_reads_it_and_does_the_task_again(squad, to, status):
    squad.team()
    ann = squad.puppet("ann")
    squad.add("Paint")
    turn = ann.turn("task")
    correct(squad, to)
    turn.end("red", status)
    ann.turn("message").end()
    again = ann.turn("task")
    assert BLUE in again.prompt
    again.end("blue")
    assert_completed_at_no_cost(squad)
    assert squad.task(1)["result"].strip() == "blue"


def test_it_stays_with_the_task_through_a_veto_and_a_new_attempt(squad):
    squad.team("--gate", "test -e done")
    ann = squad.puppet("ann")
    squad.add("Paint")
    turn = ann.turn("task")
    correct(squad)
    turn.end()
    ann.turn("message").end()
    assert squad.happened("task_vetoed") == []
    ann.turn("task").end()
    after_veto = ann.turn("task")
    assert BLUE in after_veto.prompt and "did not pass" in after_veto.prompt
    after_veto.crash()
    assert BLUE in ann.turn("task").prompt


def test_task_update_is_refused_until_it_is_read(squad):
    squad.team()
    turn = squad.busy("ann")
    correct(squad)
    assert "ReadInbox" in turn.refused("TaskUpdate", taskId=1, status="completed", result="red")["message"]
    assert turn.call("ReadInbox")[0]["text"] == BLUE
    turn.call("TaskUpdate", taskId=1, status="completed", result="blue")
    assert_completed_at_no_cost(squad)


def test_a_peers_message_holds_nothing_back_and_a_shell_member_gets_none(squad):
    squad.team()
    ann, bob = squad.busy("ann"), squad.busy("bob")
    bob.call("SendMessage", to="ann", message="Hello")
    ann.call("TaskUpdate", taskId=1, status="completed")
    squad.shell("sh")
    squad.add("Wait", "--command", "until test -e go; do sleep 0.05; done")
    squad.await_task(3, "in_progress")
    squad.lead("send", "sh", BLUE, status=None)
    squad.lead("send", "*", BLUE)
    write(squad.work / "go", "")
    squad.await_task(3, "completed")


@pytest.mark.parametrize("mend, has_result", [("echo blue >colour", True), ("rm colour", False)])
def test_one_that_comes_while_the_gates_run_decides_what_is_merged(squad, mend, has_result):
    repository = Repository.create(squad)
    gate, release = held_gate(squad)
    path = write(squad.user_home / "b.yaml", WRITER)
    crew = Crew(squad).start(path, "--gate", f"! test -e colour || {{ {gate}; }}",
                             "--sandbox-readable", release.parent)
    turn = crew.turn("ann")
    turn.sh("echo red >colour")
    turn.end()
    await_gate(squad)
    correct(squad)
    release.touch()
    crew.turn("ann", "message").end()
    turn = crew.turn("ann")
    turn.sh(mend)
    turn.end()
    crew.play().report(0)
    if has_result:
        assert repository.branches() == ["main", "squad/t"] and repository.show("squad/t", "colour") == "blue"
    else:
        assert "squad/t" not in repository.branches()


@pytest.mark.parametrize("flags", [(), ("--worktree",)])
def test_an_agent_that_converses_is_refused_after_the_gates_and_goes_on(squad, flags):
    repository = Repository.create(squad)
    gate, release = held_gate(squad)
    squad.team("--gate", gate, "--sandbox-readable", release.parent)
    spawn(squad, "ann", [[BLUE, ["sh", "echo blue >colour"], ["complete", 1]],
                         ["Paint", ["sh", "echo red >colour"], ["complete", 1]]], *flags)
    squad.add("Paint")
    await_gate(squad)
    correct(squad)
    release.touch()
    assert_completed_at_no_cost(squad)
    assert "unread message from the lead" in logs(squad, "ann")
    if flags:
        squad.lead("merge", "--into", "main")
        assert repository.show("main", "colour") == "blue"
    assert (squad.work / "colour").read_text() == "blue\n"
