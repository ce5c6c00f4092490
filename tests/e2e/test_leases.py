"""P6: a silent worker loses its claim. P7: a silent broker costs nobody one."""

import os
import signal
import time

import pytest
from squad import is_alive, process_state, wait_for

LEASE = 3


@pytest.fixture(autouse=True)
def team(squad):
    squad.team("--lease", f"{LEASE}s")


def let_leases_pass(count):
    """What is tested here is the passing of time itself."""
    time.sleep(count * LEASE)


def agent_pid(squad, puppet):
    (pid,) = squad.pids_of(*puppet.argv)
    return pid


def assert_nothing_was_lost(squad):
    assert {(task["status"], task["attempts"]) for task in squad.json("task", "list")} == {("completed", 1)}
    assert squad.happened("member_lost") == []


def test_a_worker_that_beats_keeps_its_claim_for_ten_leases(squad):
    ann = squad.busy("ann")
    ann.call("LockPaths", paths=["src"])
    let_leases_pass(10)
    assert [lock["owner"] for lock in squad.json("lock", "list")] == ["ann"]
    ann.end()
    squad.lead("wait")
    assert_nothing_was_lost(squad)


@pytest.mark.parametrize("late", ["answer", "tool"])
def test_a_shim_stopped_past_its_lease_changes_no_record_when_it_goes_on(squad, late):
    ann = squad.puppet("ann")
    task = squad.add("Job", "--paths", "src/**")
    stale = ann.turn("task")
    bob = squad.puppet("bob")
    shim, agent = squad.member("ann")["pid"], agent_pid(squad, ann)
    os.kill(shim, signal.SIGSTOP)
    if late == "answer":
        stale.end("Stale")
    else:
        stale.begin("sh", "-c", """
            worker-shim call TaskUpdate '{"taskId": "1", "status": "completed", "result": "Stale"}' &
            worker-shim call WriteState '{"path": "note", "content": "Stale"}' &
            worker-shim call SendMessage '{"to": "lead", "message": "Stale"}' &
            worker-shim call LockPaths '{"paths": ["docs"]}' & sleep 600""")
    second = bob.turn("task")
    try:
        os.kill(shim, signal.SIGCONT)
    except ProcessLookupError:
        pass  # its host got to it first
    wait_for(lambda: not is_alive(shim) and not is_alive(agent) and not squad.pids_of("sleep", "600"),
             "the first shim and its agent to be ended")
    assert [(lock["path"], lock["owner"]) for lock in squad.json("lock", "list")] == [("src/**", "bob")]
    second.end("Fresh")
    done = squad.await_task(task, "completed")
    assert (done["owner"], done["result"], done["attempts"]) == ("bob", "Fresh", 2)
    assert squad.json("state", "list") == [] and squad.json("messages") == []


def test_a_worker_that_was_stopped_with_its_host_finds_its_claim_gone_and_ends_its_agent(squad):
    """With its host stopped as well, nobody kills the shim: it is the broker that must refuse it."""
    ann, bob = squad.puppet("ann"), squad.new_puppet()
    task = squad.add("Job")
    stale = ann.turn("task")
    squad.lead("spawn", "bob", "--agent", "command", "--", *bob.argv)
    shim, host = squad.member("ann")["pid"], squad.host_pid()
    for pid in (host, shim):
        os.kill(pid, signal.SIGSTOP)
    stale.begin_call("TaskUpdate", taskId=task, status="completed", result="Stale")
    second = bob.turn("task")
    os.kill(shim, signal.SIGCONT)
    assert '"returncode": 0' not in stale.await_exit()
    wait_for(lambda: not is_alive(shim), "the shim to exit")
    os.kill(host, signal.SIGCONT)
    second.end("Fresh")
    assert squad.await_task(task, "completed")["result"] == "Fresh"


def test_a_broker_stopped_for_three_leases_costs_nobody_a_claim(squad):
    ann = squad.busy("ann")
    ann.call("LockPaths", paths=["src"])
    squad.shell("builder")
    squad.add("Daemonise", "--attempts", "2", "--command",
              "setsid sleep 600 & until test -e go; do sleep 0.1; done")
    (daemon,) = wait_for(lambda: squad.pids_of("sleep", "600"))
    pids, broker = [daemon, agent_pid(squad, squad.puppets[0])], squad.broker_pid()
    os.kill(broker, signal.SIGSTOP)
    let_leases_pass(3)
    wait_for(lambda: {process_state(pid) for pid in pids} == {"T"}, "the agents to be frozen")
    os.kill(broker, signal.SIGCONT)
    wait_for(lambda: {process_state(pid) for pid in pids} <= {"S", "R"}, "the agents to be thawed")
    assert [lock["owner"] for lock in squad.json("lock", "list")] == ["ann"]
    ann.end()
    (squad.work / "go").touch()
    squad.lead("wait")
    assert_nothing_was_lost(squad)


def test_a_machine_that_sleeps_for_two_leases_costs_nobody_a_claim(squad):
    ann = squad.busy("ann")
    broker = squad.broker_pid()
    os.kill(broker, signal.SIGSTOP)
    squad.signal_all(signal.SIGSTOP)
    let_leases_pass(2)
    squad.signal_all(signal.SIGCONT)
    ann.call("TaskUpdate", taskId="1", status="completed")
    assert_nothing_was_lost(squad)


def test_a_killed_broker_comes_back_by_itself_and_takes_the_result_that_waited(squad):
    ann = squad.busy("ann")
    broker = squad.broker_pid()
    os.kill(broker, signal.SIGKILL)
    ann.begin_call("TaskUpdate", taskId="1", status="completed", result="Meanwhile")
    assert ann.finish_call()["result"] == "Meanwhile"
    assert squad.broker_pid() != broker
    assert_nothing_was_lost(squad)


def test_no_time_out_runs_while_an_agent_is_frozen(squad):
    ann = squad.puppet("ann")
    squad.add("Job", "--timeout", f"{3 * LEASE}s")
    turn = ann.turn("task")
    broker = squad.broker_pid()
    os.kill(broker, signal.SIGSTOP)
    let_leases_pass(3.2)
    os.kill(broker, signal.SIGCONT)
    turn.call("TaskList")
    turn.end()
    squad.lead("wait")
    assert_nothing_was_lost(squad)


def test_the_tasks_of_a_host_that_stays_dead_are_stuck_until_it_is_back(squad):
    squad.shell("builder")
    task = squad.add("Job", "--attempts", "2", "--command", "test -e began || { echo > began; sleep 600; }")
    squad.await_file("began")
    os.kill(squad.host_pid(), signal.SIGKILL)
    assert "host" in wait_for(lambda: squad.task(task)["stuck"], "the task to be stuck")
    squad.lead("attach")
    assert squad.task(task)["status"] == "completed"
