"""P10: tasks whose paths conflict never run together, and workers lock paths all or none."""

import os
import signal

import pytest
from squad import wait_for


@pytest.fixture(autouse=True)
def team(squad):
    squad.team()


def locks(squad):
    return sorted((lock["owner"], lock["path"]) for lock in squad.json("lock", "list"))


def test_a_task_waits_for_one_whose_paths_conflict_while_a_later_one_goes_ahead(squad):
    ann = squad.puppet("ann")
    squad.add("First", "--paths", "src/**,README.md")
    first = ann.turn("task")
    assert locks(squad) == [("ann", "README.md"), ("ann", "src/**")] and "src/**" in first.prompt
    bob = squad.puppet("bob")
    conflicting = squad.add("Conflicting", "--paths", "docs/a.md,src/main.c", "--owner", "bob")
    apart = squad.add("Apart", "--paths", "docs/**", "--owner", "bob")
    turn = bob.turn("task")
    assert turn.task == apart
    turn.call("TaskUpdate", taskId=apart, status="completed")
    assert "ann" in turn.refused("TaskUpdate", taskId=conflicting, status="in_progress")["message"]
    turn.end()
    squad.await_member("bob", "idle")
    assert (squad.task(conflicting)["status"], squad.task(conflicting)["stuck"]) == ("pending", None)
    first.end()
    assert bob.turn("task").task == conflicting


def test_workers_that_race_never_run_conflicting_tasks_together(squad):
    for number in range(4):
        squad.shell(f"w{number}")
    for number in range(24):
        folder = "ab"[number % 2]
        squad.add("Exclusive", "--paths", (f"{folder}/**", f"{folder}/*.c", folder)[number % 3],
                  "--command", f"mkdir {folder} && sleep 0.05 && rmdir {folder}")
    squad.lead("wait")


def test_globs_conflict_when_the_fixed_part_of_one_begins_the_others(squad):
    ann, bob = squad.busy("ann"), squad.busy("bob")
    for one, other, conflict in [
        ("src/a.c", "src/a.c", True),
        ("src/a.c", "src/b.c", False),
        ("src/a.c", "src/a.cpp", False),
        ("src", "src/deep/a.c", True),
        ("src/**", "src/deep/a.c", True),
        ("src/*.c", "src/*.h", True),
        ("src/**", "src2/**", False),
        ("src/a/**", "src/b/**", False),
        ("*.md", "src/a.c", True),
        ("./src//a.c", "src/a.c", True),
        (".", "src/a.c", True),
        ("dossier/é à.txt", "dossier/é à.txt", True),
        ("long/" * 200 + "a", "long/" * 200 + "b", False),
        ("long/" * 200 + "*", "long/" * 200 + "b", True),
    ]:
        for held, wanted in ((one, other), (other, one)):
            ann.call("LockPaths", paths=[held])
            bob.begin_call("LockPaths", paths=[wanted])
            assert bob.finish(status=None).returncode == (3 if conflict else 0), (held, wanted)
            ann.call("UnlockPaths", paths=[held])
            bob.call("UnlockPaths")


def test_paths_are_locked_all_or_none_and_a_refusal_names_the_holder(squad):
    ann, bob = squad.busy("ann"), squad.busy("bob")
    ann.call("LockPaths", paths=["b/**"])
    error = bob.refused("LockPaths", paths=["a", "b/file", "c"])
    assert error["code"] == "conflict" and "ann" in error["message"] and "b/**" in error["message"]
    assert locks(squad) == [("ann", "b/**")]


def test_a_workers_own_locks_do_not_hold_it_back(squad):
    ann = squad.busy("ann")
    for _ in range(2):
        ann.call("LockPaths", paths=["src/**", "src/a.c"])
    assert locks(squad) == [("ann", "src/**"), ("ann", "src/a.c")]


def test_a_worker_releases_neither_anothers_lock_nor_its_tasks_paths(squad):
    ann = squad.puppet("ann")
    squad.add("Job", "--paths", "src/**")
    turn, bob = ann.turn("task"), squad.busy("bob")
    turn.call("LockPaths", paths=["docs"])
    assert bob.refused("UnlockPaths", paths=["docs"]) and bob.call("UnlockPaths") == []
    assert turn.refused("UnlockPaths", paths=["docs", "src/**"])["code"] == "forbidden"
    assert [lock["path"] for lock in turn.call("UnlockPaths")] == ["docs"]
    assert locks(squad) == [("ann", "src/**")]


def test_a_path_outside_the_workspace_is_refused(squad):
    ann = squad.busy("ann")
    for path in ("/etc/passwd", "../other", "src/../../other", ""):
        assert ann.refused("LockPaths", 2, paths=["src", path])["code"] == "invalid"
    assert locks(squad) == []


@pytest.mark.parametrize("how", ["unlocked", "completed", "failed", "cancelled", "killed", "shut down",
                                 "released by the lead"])
def test_a_task_that_waits_for_a_lock_starts_once_that_is_gone(squad, how):
    ann = squad.busy("ann")
    ann.call("LockPaths", paths=["src/**"])
    bob = squad.puppet("bob")
    task = squad.add("Waiting", "--paths", "src/a.c", "--owner", "bob")
    assert squad.task(task)["status"] == "pending"
    {
        "unlocked": lambda: ann.call("UnlockPaths", paths=["src/**"]),
        "completed": ann.end,
        "failed": lambda: ann.end(status=1),
        "cancelled": lambda: squad.lead("task", "cancel", ann.task),
        "killed": lambda: os.kill(squad.member("ann")["pid"], signal.SIGKILL),
        "shut down": lambda: squad.lead("shutdown", "ann", "--force"),
        "released by the lead": lambda: squad.lead("lock", "release", "src/**"),
    }[how]()
    assert bob.turn("task").task == task and locks(squad) == [("bob", "src/a.c")]


def test_a_lock_taken_with_no_task_ends_with_its_worker(squad):
    ann = squad.puppet("ann")
    squad.lead("send", "ann", "Look at the sources")
    ann.turn("message").call("LockPaths", paths=["src"])
    assert locks(squad) == [("ann", "src")]
    os.kill(squad.member("ann")["pid"], signal.SIGKILL)
    wait_for(lambda: locks(squad) == [], "the lock to end")


def test_a_task_behind_a_lock_that_an_idle_worker_forgot_is_stuck_until_that_is_released(squad):
    squad.agent("ann", """worker-shim call LockPaths '{"paths": ["src"]}'""")
    squad.lead("send", "ann", "Look at the sources", "--wait")
    squad.shell("builder")
    task = squad.add("Build", "--paths", "src/**", "--command", "true")
    assert "ann is idle, and keeps src locked" in squad.json("wait", status=1)["tasks"][0]["stuck"]
    squad.lead("lock", "release", "--owner", "ann")
    squad.await_task(task, "completed")


@pytest.mark.parametrize("how", ["cancel", "reassign"])
def test_the_paths_of_a_task_that_is_taken_away_stay_locked_until_its_agent_has_ended(squad, how):
    for name in ("old", "new"):
        squad.shell(name)
    script = """if test "$SQUADBUS_WORKER" = new; then test ! -e writing; exit; fi
        trap 'sleep 0.5; rm writing; exit' TERM; echo yes > writing; sleep 600 & wait"""
    task = squad.add("First", "--owner", "old", "--paths", "src", "--command", script)
    squad.await_file("writing")
    if how == "reassign":
        squad.lead("task", "update", task, "--owner", "new")
    else:
        first, task = task, squad.add("Second", "--owner", "new", "--paths", "src", "--command", script)
        squad.lead("task", "cancel", first)
    squad.lead("wait", task)
