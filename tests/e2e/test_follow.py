"""Following a run: signals, terminals, time-outs and approvals, `attach` and `wait`."""

import json
import os
import signal

import pytest
from blueprints import write
from squad import PATIENCE, wait_for
from terminal import Console

HOLD = "echo > busy; until test -e go; do sleep 0.02; done"
PLANNED = """
members:
  planner: {agent: command, argv: [echo, Change everything], plan: true}
tasks:
  think: {member: planner, prompt: Think}
"""


@pytest.fixture(autouse=True)
def blueprints(squad):
    (squad.work / "planned.yaml").write_text(PLANNED)
    (squad.work / "held.yaml").write_text(f"""
members:
  w: {{agent: shell}}
tasks:
  first: {{member: w, command: '{HOLD}', attempts: 2}}
  second: {{member: w, command: 'echo "$GREETING"', after: [first]}}
""")


def release(squad):
    (squad.work / "go").touch()


def statuses(report):
    return [task["status"] for task in report["tasks"]]


def finish(process):
    out, _ = process.communicate(timeout=PATIENCE)
    return process.returncode, json.loads(out)


def test_one_ctrl_c_lets_the_current_task_end_and_defers_the_rest(squad):
    console = Console(squad, "run", "held.yaml")
    squad.await_file("busy")
    console.press_ctrl_c()
    console.expect("Ctrl-C again cancels")
    console.expect("is draining")
    release(squad)
    status, shown = console.finish()
    assert status == 1 and "1 of 2 completed, 1 deferred" in shown and "Next: lead resume" in shown
    assert squad.workers() == {}


def test_a_second_ctrl_c_cancels(squad):
    console = Console(squad, "run", "held.yaml")
    squad.await_file("busy")
    console.press_ctrl_c()
    console.expect("Ctrl-C again cancels")
    console.press_ctrl_c()
    status, shown = console.finish()
    assert status == 1 and "Cancelled: " in shown and "0 of 2 completed" in shown
    assert squad.workers() == {}


def test_a_third_ctrl_c_leaves_although_the_broker_does_not_answer(squad):
    console = Console(squad, "run", "held.yaml")
    squad.await_file("busy")
    console.expect("1 in progress")
    os.kill(squad.broker_pid(), signal.SIGSTOP)
    for remark in ("Ctrl-C again cancels", "cancelling", "detached"):
        console.press_ctrl_c()
        console.expect(remark)
    assert console.finish()[0] == 128 + signal.SIGINT


def test_sigterm_cancels_and_the_report_is_still_printed(squad):
    run = squad.start("run", "held.yaml", "--json")
    squad.await_file("busy")
    run.terminate()
    status, report = finish(run)
    assert (status, report["outcome"], report["state"]) == (1, "cancelled", "archived")
    assert squad.workers() == {}


def test_a_lost_terminal_only_detaches(squad):
    console = Console(squad, "run", "held.yaml")
    console.expect("1 in progress")
    assert console.hang_up() == 128 + signal.SIGHUP
    assert squad.json("result")["state"] == "running"
    release(squad)
    assert statuses(squad.json("attach")) == ["completed", "completed"]


def test_under_nohup_a_hangup_changes_nothing(squad):
    run = squad.popen("nohup", squad.bin / "lead", "run", "held.yaml", "--json")
    squad.await_file("busy")
    run.send_signal(signal.SIGHUP)
    release(squad)
    status, report = finish(run)
    assert (status, report["outcome"]) == (0, "completed")


def test_progress_is_for_a_terminal_and_is_gone_before_the_report(squad):
    console = Console(squad, "run", "held.yaml")
    console.expect("0 of 2 completed, 1 in progress")
    release(squad)
    status, shown = console.finish()
    assert status == 0 and shown.rpartition("\r\x1b[K")[2].startswith("Completed: ")
    piped = squad.lead("run", "held.yaml")
    assert piped.stdout.startswith("Completed: ") and "\x1b" not in piped.stdout + piped.stderr


def test_a_run_that_times_out_is_cancelled_with_exit_5(squad):
    report = squad.json("run", "held.yaml", "--timeout", "300ms", status=5)
    assert (report["outcome"], report["timed_out"]) == ("cancelled", True)
    assert squad.workers() == {}
    assert squad.lead("result", status=5).stdout.startswith("Timed out: ")


@pytest.mark.parametrize("command", ["attach", "wait"])
def test_following_that_times_out_is_exit_5_and_the_run_goes_on(squad, command):
    squad.lead("run", "held.yaml", "--detach")
    assert squad.json(command, "--timeout", "50ms", status=5)["outcome"] == "running"
    release(squad)
    assert squad.json(command)["outcome"] == "completed"
    assert squad.workers() == {}


def test_an_approval_with_no_terminal_is_exit_6_and_the_team_stays_up(squad):
    report = squad.json("run", "planned.yaml", "--yes", status=6)
    approval, = report["approvals"]
    assert (report["outcome"], approval["text"].strip()) == ("running", "Change everything")
    for command in ("attach", "wait"):
        assert "answer 1 open approval: lead approvals" in squad.lead(command, status=6).stdout
    squad.lead("approve", approval["id"])
    assert squad.json("attach")["outcome"] == "completed"


def test_on_blocked_wait_shows_the_approval_and_goes_on_after_the_answer(squad):
    run = squad.start("run", "planned.yaml", "--yes", "--on-blocked", "wait", "--json")
    assert any("lead approve 1" in line for line in run.stderr)
    squad.lead("approve", "1")
    status, report = finish(run)
    assert (status, report["outcome"]) == (0, "completed")


def test_a_terminal_shows_the_approval_and_waits(squad):
    console = Console(squad, "run", "planned.yaml", "--yes")
    console.expect("  | Change everything")
    console.expect("Waiting for you")
    squad.lead("approve", "1")
    assert console.finish()[0] == 0


def test_attach_restarts_a_dead_host_with_its_own_environment(squad):
    squad.lead("run", "held.yaml", "--detach", env={"GREETING": "old"})
    squad.await_file("busy")
    os.kill(squad.host_pid(), signal.SIGKILL)
    wait_for(lambda: "`lead attach` starts it" in squad.lead("status").stdout)
    assert "lead attach" in squad.lead("wait", "--timeout", "10ms", status=5).stderr
    wait_for(lambda: not any(argv[1:2] == ["run"] for argv in squad.workers().values()), "the shim to end")
    release(squad)
    assert squad.json("attach", env={"GREETING": "new"})["tasks"][1]["result"].strip() == "new"
    assert squad.workers() == {}


def test_a_run_that_is_followed_restarts_its_killed_host(squad):
    run = squad.start("run", "held.yaml", "--json")
    squad.await_file("busy")
    os.kill(squad.host_pid(), signal.SIGKILL)
    wait_for(lambda: squad.task("1")["attempts"] == 2, "the second attempt")
    release(squad)
    status, report = finish(run)
    assert (status, statuses(report), squad.workers()) == (0, ["completed", "completed"], {})


def test_a_run_that_is_followed_keeps_trying_to_start_its_host(squad):
    run = squad.start("run", "held.yaml", "--json")
    squad.await_file("busy")
    key, = squad.home.glob("hosts/*/key")
    secret = key.read_text()
    key.write_text("Not a key")
    os.kill(squad.host_pid(), signal.SIGKILL)
    wait_for(lambda: str(key) in (squad.home / "logs/hosts.log").read_text(), "a start to fail")
    key.write_text(secret)
    wait_for(lambda: squad.task("1")["attempts"] == 2, "the second attempt")
    release(squad)
    assert run.communicate(timeout=60)[1].count("local host cannot start") == 1
    assert run.returncode == 0


def test_following_outlives_a_killed_broker(squad):
    run = squad.start("run", "held.yaml", "--json")
    squad.await_file("busy")
    os.kill(squad.broker_pid(), signal.SIGKILL)
    release(squad)
    status, report = finish(run)
    assert (status, statuses(report)) == (0, ["completed", "completed"])


def test_ctrl_c_in_attach_stops_a_run(squad):
    squad.lead("run", "held.yaml", "--detach")
    console = Console(squad, "attach")
    console.expect("1 in progress")
    console.press_ctrl_c()
    console.expect("is draining")
    release(squad)
    assert console.finish()[0] == 1
    assert statuses(squad.json("result", status=1)) == ["completed", "deferred"]


@pytest.mark.parametrize("command", ["attach", "wait"])
def test_ctrl_c_leaves_a_team_that_was_made_by_hand_alone(squad, command):
    squad.team()
    squad.shell("w")
    squad.add("held", "--command", HOLD)
    console = Console(squad, command)
    console.expect("1 in progress")
    console.press_ctrl_c()
    assert console.finish()[0] == -signal.SIGINT
    release(squad)
    report = squad.json(command)
    assert (report["outcome"], report["state"]) == ("completed", "running")


def test_wait_judges_only_the_tasks_that_it_names(squad):
    squad.team()
    squad.shell("w")
    good, bad = squad.add("good", "--command", "true"), squad.add("bad", "--command", "false")
    squad.add("held", "--command", HOLD)
    assert [task["id"] for task in squad.json("wait", good, good)["tasks"]] == [good]
    assert statuses(squad.json("wait", good, bad, status=1)) == ["completed", "failed"]
    assert squad.refused("wait", "9")["code"] == "not_found"


@pytest.mark.parametrize("words", [("wait",), ("attach",), ("do", "Work", "--to", "w"), ("inbox", "--wait"),
                                   ("send", "w", "Hello", "--wait")])
def test_any_command_that_waits_restarts_a_killed_host(squad, words):
    agent = squad.new_puppet()
    team = write(squad.user_home / "b.yaml", "members: {w: {role: engineer}}")
    squad.lead("session", team, "--yes", "--", *agent.argv)
    if words[0] not in ("do", "send"):
        squad.lead("do", "Work", "--to", "w", "--detach")
    squad.start(*words)
    agent.turn("message" if words[0] == "send" else "task")
    os.kill(squad.host_pid(), signal.SIGKILL)
    wait_for(agent.has_turn, "another turn")
