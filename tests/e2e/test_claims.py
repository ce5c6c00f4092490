"""P4: a task has one owner. P5: it starts only when its blockers allow, and nobody waits for ever."""

import os
import signal

import pytest
from squad import wait_for


@pytest.fixture(autouse=True)
def team(squad):
    squad.team()


def test_a_worker_takes_one_task_after_another_by_priority_and_then_age(squad):
    for subject, priority in (("low", "-1"), ("old", "0"), ("new", "0"), ("high", "5")):
        squad.add(subject, f"--priority={priority}", "--command", f"echo {subject} >> order")
    squad.shell("builder")
    squad.lead("wait")
    assert squad.await_file("order").split() == ["high", "old", "new", "low"]
    assert squad.await_member("builder", "idle")["tasks_done"] == 4


def test_a_second_worker_of_the_same_name_is_refused(squad):
    first = squad.shell("builder")
    assert squad.refused("spawn", "BUILDER", "--agent", "shell")["code"] == "conflict"
    assert [member["pid"] for member in squad.json("peers")] == [first["pid"]]


def test_of_spawns_that_race_for_a_name_one_wins(squad):
    racers = [squad.start("spawn", "builder", "--agent", "shell") for _ in range(4)]
    for racer in racers:
        racer.communicate()
    assert sorted(racer.returncode for racer in racers) == [0, 3, 3, 3]


def test_of_agents_that_race_for_a_task_one_wins(squad):
    turns = [squad.busy(name) for name in ("ann", "bob", "cy")]
    for turn in turns:
        turn.call("TaskUpdate", taskId=turn.task, status="completed")
    prize = squad.add("Prize")
    for turn in turns:
        turn.begin_call("TaskUpdate", taskId=prize, status="in_progress")
    assert sorted(turn.finish(status=None).returncode for turn in turns) == [0, 3, 3]
    assert squad.task(prize)["attempts"] == 1


def test_a_task_goes_only_to_its_owner_its_role_or_its_kind_of_member(squad):
    squad.agent("ann", "true", "--role", "engineer")
    squad.agent("bob", "true", "--role", "tester")
    squad.shell("builder")
    for flags in (("--owner", "bob"), ("--role", "tester"), ("--role", "engineer"), ("--command", "true")):
        squad.add("Job", *flags)
    squad.lead("wait")
    assert [task["owner"] for task in squad.json("task", "list")] == ["bob", "bob", "ann", "builder"]


def test_a_task_waits_for_all_its_blockers_and_is_told_their_results(squad):
    ann, bob, cy = squad.busy("ann"), squad.busy("bob"), squad.puppet("cy")
    last = squad.add("Sum up", "--after", "1,2", "--owner", "cy")
    ann.end("First half")
    squad.await_task("1", "completed")
    assert (squad.task(last)["status"], squad.task(last)["blocked_by"]) == ("pending", ["2"])
    bob.end("Second half")
    prompt = cy.turn("task").prompt
    assert "First half" in prompt and "Second half" in prompt


def test_a_blocked_task_cannot_be_claimed_by_hand(squad):
    squad.busy("ann")
    bob = squad.busy("bob")
    bob.call("TaskUpdate", taskId=bob.task, status="completed")
    blocked = squad.add("Later", "--after", "1")
    assert bob.refused("TaskUpdate", taskId=blocked, status="in_progress")["code"] == "conflict"


def test_a_cycle_is_refused_and_changes_nothing(squad):
    ann = squad.busy("ann")
    a, b, c = (ann.call("TaskCreate", subject=name)["id"] for name in "ABC")
    ann.call("TaskUpdate", taskId=b, addBlockedBy=[a], addBlocks=[c])
    before = squad.json("task", "list")
    for change in ({"addBlockedBy": [c]}, {"addBlockedBy": [a]}, {"addBlockedBy": ["1", b]},
                   {"addBlocks": [a]}):
        ann.begin_call("TaskUpdate", taskId=a, **change)
        assert "error" in ann.finish_call(status=None)
    assert squad.json("task", "list") == before


@pytest.mark.parametrize("end", ["failed", "cancelled"])
def test_what_waits_for_a_task_that_did_not_succeed_is_stuck_until_that_is_retried(squad, end):
    first = squad.add("First", "--command", "test -e mended")
    second = squad.add("Second", "--command", "true", "--after", first)
    third = squad.add("Third", "--command", "true", "--after", second)
    clean_up = squad.add("Clean up", "--command", "true", "--after-end", third)
    if end == "cancelled":
        squad.lead("task", "cancel", first)
    squad.shell("builder")
    squad.await_task(first, end)
    squad.lead("wait", status=1)
    assert first in squad.task(second)["stuck"]
    assert squad.task(third)["status"] == "pending" and squad.task(third)["stuck"]
    assert squad.task(clean_up)["status"] == "completed"
    (squad.work / "mended").touch()
    squad.lead("task", "retry", first)
    squad.lead("wait")
    assert [(t["status"], t["stuck"]) for t in squad.json("task", "list")] == [("completed", None)] * 4


def test_a_task_that_no_member_fits_is_stuck_until_one_comes(squad):
    squad.agent("ann", "true", "--role", "engineer")
    task = squad.add("Test", "--role", "tester")
    squad.lead("wait", status=1)
    assert "tester" in squad.task(task)["stuck"]
    squad.agent("bob", "true", "--role", "tester")
    assert squad.await_task(task, "completed")["stuck"] is None


def test_a_task_whose_owner_has_stopped_is_stuck(squad):
    squad.puppet("ann")
    squad.lead("shutdown", "ann")
    task = squad.add("Orphan", "--owner", "ann")
    squad.lead("wait", status=1)
    assert "ann" in squad.task(task)["stuck"]


def test_a_failure_that_the_worker_reports_is_final(squad):
    squad.agent("ann", "echo Half done; echo No compiler >&2; exit 7")
    squad.agent("bob", "true", "--role", "other")
    task = squad.await_task(squad.add("Build", "--owner", "ann"), "failed")
    assert (task["attempts"], task["exit_code"], task["result"]) == (1, 7, "Half done\n")
    assert "No compiler" in task["error"]
    squad.await_member("ann", "idle")


def test_completed_is_final(squad):
    ann = squad.busy("ann")
    ann.call("TaskUpdate", taskId="1", status="completed", result="Done")
    assert ann.refused("TaskUpdate", taskId="1", result="Again")["code"] == "conflict"
    for verb in ("retry", "cancel", "defer"):
        assert squad.refused("task", verb, "1")["code"] == "conflict"
    assert squad.task("1")["result"] == "Done"


def test_a_task_that_is_reassigned_ends_its_old_owners_turn_and_is_not_redone(squad):
    ann, bob = squad.puppet("ann"), squad.puppet("bob")
    task = squad.add("Job", "--owner", "ann")
    stale = ann.turn("task")
    squad.lead("task", "update", task, "--owner", "bob")
    stale.await_exit()
    squad.lead("send", "ann", "Wake up")
    woken = ann.turn("message")
    assert woken.task is None and "Job" not in woken.prompt
    woken.end()
    bob.turn("task").end("By bob")
    assert squad.await_task(task, "completed")["result"] == "By bob"
    squad.await_member("ann", "idle")
    assert not ann.has_turn()


def test_an_assignment_that_its_old_owner_had_not_yet_seen_is_dropped(squad):
    ann, bob = squad.puppet("ann"), squad.puppet("bob")
    first = squad.add("First", "--owner", "ann")
    turn = ann.turn("task")
    moved = squad.add("Moved", "--owner", "ann")
    squad.lead("task", "update", moved, "--owner", "bob")
    last = squad.add("Last", "--owner", "ann")
    turn.end()
    assert (turn.task, ann.turn("task").task, bob.turn("task").task) == (first, last, moved)


def test_nothing_is_written_under_a_claim_that_was_taken_away(squad):
    # An earlier task's daemon is spared when the turn is cut, so it can try at leisure.
    squad.shell("old")
    (squad.work / "stale.sh").write_text("""
        until test -e go; do sleep 0.05; done
        worker-shim call TaskUpdate '{"taskId": "2", "status": "completed", "result": "Stale"}'
        worker-shim call LockPaths '{"paths": ["src"]}'
        worker-shim call WriteState '{"path": "note", "content": "Stale"}'
        worker-shim call TaskCreate '{"subject": "Stale"}'
        echo yes > tried""")
    squad.add("Leave a daemon", "--command", "sh stale.sh > answers 2> /dev/null &")
    task = squad.add("Job", "--command", 'echo yes > "$SQUADBUS_WORKER"; exec sleep 600')
    squad.await_file("old")
    squad.shell("new")
    squad.lead("task", "update", task, "--owner", "new")
    squad.await_file("new")
    (squad.work / "go").touch()
    squad.await_file("tried")
    assert squad.await_file("answers").count('"fenced"') == 4
    assert [(t["status"], t["owner"]) for t in squad.json("task", "list")][1:] == [("in_progress", "new")]
    assert squad.json("lock", "list") == [] and squad.json("state", "list") == []


def test_cancelling_a_running_task_ends_its_processes_and_the_worker_goes_on(squad):
    squad.shell("builder")
    task = squad.add("Endless", "--command", "sleep 600 & sleep 600")
    wait_for(lambda: len(squad.pids_of("sleep", "600")) == 2)
    squad.lead("task", "cancel", task)
    squad.await_task(squad.add("Next", "--command", "true"), "completed")
    assert squad.task(task)["status"] == "cancelled" and not squad.pids_of("sleep", "600")


@pytest.mark.parametrize("flags, status, runs", [((), "failed", 1), (("--attempts", "2"), "completed", 2)])
def test_a_command_runs_again_after_its_worker_is_lost_only_if_it_asks_to(squad, flags, status, runs):
    shim = squad.shell("builder")["pid"]
    task = squad.add("Deploy", *flags, "--command", "echo run >> runs; test $(wc -l < runs) = 2 || sleep 600")
    squad.await_file("runs")
    os.kill(shim, signal.SIGKILL)
    assert squad.await_task(task, status)["attempts"] == runs
    assert squad.await_file("runs") == "run\n" * runs


def test_a_task_that_is_claimed_in_a_message_turn_gets_a_turn_of_its_own(squad):
    ann = squad.puppet("ann")
    squad.lead("send", "ann", "Find something to do")
    turn = ann.turn("message")
    task = turn.call("TaskCreate", subject="Tidy up")["id"]
    turn.call("TaskUpdate", taskId=task, status="in_progress")
    turn.end("Not the result")
    ann.turn("task").end("Tidy")
    assert squad.await_task(task, "completed")["result"] == "Tidy"


def test_a_task_that_is_given_back_again_and_again_fails(squad):
    squad.agent("ann", """worker-shim call TaskUpdate '{"taskId": "1", "status": "pending"}'""")
    assert squad.await_task(squad.add("Hot potato"), "failed")["attempts"] == 3
