"""The protocol page is enough to write a worker in another language."""

from pathlib import Path

import pytest
from machines import listen
from python_worker import read_token
from squad import PATIENCE, wait_for

WORKER = Path(__file__).with_name("python_worker.py")


def start_worker(squad, token):
    return squad.popen("/usr/bin/python3", WORKER, token)


def stop_ends_cleanly(squad, worker, *flags):
    squad.lead("stop", *flags)
    assert worker.communicate(timeout=PATIENCE) == ("", "")
    assert worker.returncode == 0


@pytest.mark.parametrize("transport", ["local", "tcp"])
def test_it_completes_a_task_and_exits_when_the_team_stops(squad, transport):
    address = listen(squad) if transport == "tcp" else None
    squad.team()
    token = squad.shell("py", "--manual")["token"]
    assert read_token(token).get("address") == address
    worker = start_worker(squad, token)
    task = squad.await_task(squad.add("Multiply", "--command", "echo $((6 * 7))"), "completed")
    assert (task["owner"], task["result"], task["exit_code"]) == ("py", "42\n", 0)
    assert squad.member("py")["pid"] == worker.pid
    stop_ends_cleanly(squad, worker)


def test_it_goes_on_after_a_cancelled_task_and_a_failed_one(squad):
    squad.team()
    worker = start_worker(squad, squad.shell("py", "--manual")["token"])
    endless = squad.add("Wait", "--command", "exec sleep 600")
    wait_for(lambda: squad.pids_of("sleep", "600"), "the command to start")
    squad.lead("task", "cancel", endless)
    assert squad.await_task(squad.add("Fail", "--command", "exit 3"), "failed")["exit_code"] == 3
    assert not squad.pids_of("sleep", "600")
    stop_ends_cleanly(squad, worker)


def test_a_task_that_it_leaves_for_a_stop_is_deferred(squad):
    squad.team()
    worker = start_worker(squad, squad.shell("py", "--manual")["token"])
    endless = squad.add("Wait", "--command", "exec sleep 600")
    wait_for(lambda: squad.pids_of("sleep", "600"), "the command to start")
    stop_ends_cleanly(squad, worker, "--now")
    assert squad.task(endless)["status"] == "deferred"
    assert not squad.pids_of("sleep", "600")
