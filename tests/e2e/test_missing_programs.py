"""A gate or a setup that cannot run costs no turn, and `lead resume` goes on with another."""

import pytest
from crew import Repository, run_writer
from registry import PACKAGE_MANAGERS

WORK = "echo 'exit 0' >check.sh; chmod +x check.sh; touch checker.py"
FILES = {"Makefile": "test:\n\tabsent --all\nshell:\n\ttrue && absent\n", "plain.sh": "exit 0\n",
         "package.json": '{"scripts": {"test": "absent run"}}'}


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize("flag, command, said", [
    ("--gate", "absent test", "`absent` is missing"),
    ("--gate", "true && echo a | absent", "`absent` is missing"),
    ("--gate", "absent 2>&1 | tee log", "`absent` is missing"),
    ("--gate", "env A=b absent", "`absent` is missing"),
    ("--gate", "bash -c absent", "`absent` is missing"),
    ("--gate", "/opt/absent/bin/test", "`/opt/absent/bin/test` is missing"),
    ("--gate", "node_modules/.bin/absent", "`node_modules/.bin/absent` is missing"),
    ("--gate", "make test", "`absent` is missing"),
    ("--gate", "make shell", "`absent` is missing"),
    ("--gate", "python3 -S -m pytest", "`pytest` is missing"),
    ("--gate", "./plain.sh", "`./plain.sh` is not executable"),
    full("--gate", "npm test", "`absent` is missing"),
    full("--gate", "pnpm test", "`absent` is missing"),
    full("--gate", "yarn test", "`absent` is missing"),
    full("--gate", "bun run test", "`absent` is missing"),
    full("--gate", "cargo nextest run", "`cargo-nextest` is missing"),
    full("--gate", "uv run absent", "`absent` is missing"),
    ("--setup", "absent install", "`absent` is missing"),
])
def test_the_run_stops_before_any_agent_starts(squad, flag, command, said):
    squad.env["PATH"] += f":{PACKAGE_MANAGERS}"
    Repository.create(squad, FILES)
    run_writer(squad, WORK, flag, command, *(["--gate", "true"] if flag == "--setup" else []), status=1)
    told = " ".join(squad.lead("result", status=None).stdout.split())
    assert said in told and f"lead resume {flag}" in told
    assert {event["member"] for event in squad.happened("member_starting")} == {"merge"}


@pytest.mark.parametrize("gate", [
    "./check.sh", '"$PWD/check.sh"', "sh check.sh", "bash check.sh", "python3 -m checker",
    "absent; test -e check.sh", "absent || test -e check.sh", "cat check.sh | grep exit",
])
def test_a_gate_that_the_work_can_mend_lets_the_run_go_on(squad, gate):
    Repository.create(squad)
    (result,) = run_writer(squad, WORK, "--gate", gate)["gates"]
    assert (result["fails_on_base"], result["merged"]) == (True, "passed")


def test_a_program_that_the_agent_made_the_gate_need_is_the_agents_to_mend(squad):
    Repository.create(squad, {"check.sh": "true\n"})
    script = 'case $(cat) in *"is missing"*) echo : ;; *) echo absent ;; esac >check.sh'
    assert run_writer(squad, script, "--gate", "sh check.sh")["gates"][0]["merged"] == "passed"


def test_with_no_baseline_the_task_fails_after_one_turn(squad):
    squad.team("--gate", "absent test")
    squad.agent("ann", "echo turn >>turns")
    assert "`absent` is missing" in squad.await_task(task := squad.add("Work"), "failed")["error"]
    assert (squad.work / "turns").read_text() == "turn\n"
    squad.lead("stop", status=None)
    squad.lead("resume", "--gate", "")
    squad.await_task(task, "completed")


@pytest.mark.parametrize("flags, gates", [
    (["--gate", "test -e made", "--gate", "test -e check.sh", "--setup", "touch made"],
     ["test -e made", "test -e check.sh"]),
    (["--gate", "", "--setup", ""], []),
])
def test_the_run_goes_on_with_other_commands(squad, flags, gates):
    Repository.create(squad)
    run_writer(squad, WORK, "--gate", "absent test", "--setup", "absent install", status=1)
    report = squad.json("resume", *flags)
    assert {gate["command"]: gate["merged"] for gate in report["gates"]} == dict.fromkeys(gates, "passed")
    assert report["files"] == ["check.sh", "checker.py"]


def test_a_resume_keeps_the_command_that_it_does_not_name(squad):
    Repository.create(squad)
    run_writer(squad, WORK, "--gate", "absent test", "--setup", "touch made", status=1)
    assert squad.json("resume", "--gate", "test -e made")["gates"][0]["merged"] == "passed"


def test_a_finished_result_is_not_said_to_have_passed_a_gate_that_never_ran(squad):
    Repository.create(squad)
    run_writer(squad, WORK, "--gate", "true")
    assert "give it a task" in squad.refused("resume", "--gate", "false")["message"]
    assert [gate["command"] for gate in squad.json("result")["gates"]] == ["true"]


def test_a_session_does_not_send_the_work_back_either(squad):
    squad.lead("session", "solo", "--yes", "--gate", "absent test", "--agent", "command", "--",
               "sh", "-c", "echo turn >>turns")
    done = squad.lead("do", "Work", "--to", "engineer", status=1)
    assert "`absent` is missing" in done.stdout + done.stderr
    assert (squad.work / "turns").read_text() == "turn\n"
