"""What the flags of a run mean to a session."""

import json

import pytest
from blueprints import by, user_config, write
from plan_files import TASKS, add_task, make_repository
from squad import wait_for
from wire import Wire, public_of, secret_for, wired_team

ECHO = ("--yes", "--agent", "command", "--", "cat")


def dry(squad, *flags, **options):
    return squad.json("session", "feature", "--dry-run", "--agent", "claude", *flags, **options)


def prompt_for(squad, task):
    return squad.json("do", task)["result"]


@pytest.mark.parametrize("flag, value, instead", [
    ("--type", "review", "lead launch"), ("--check", "a=true", "lead run audit"),
    ("--config", "servers.yaml", "lead run audit"), ("--fail-on", "warning", "lead run audit"),
])
def test_a_flag_that_can_mean_nothing_is_refused_with_what_to_use(squad, flag, value, instead):
    message = squad.refused("session", "feature", flag, value, *ECHO, status=2)["message"]
    assert message.startswith(flag) and "a session" in message and instead in message


@pytest.mark.parametrize("command", ["run", "launch", "session"])
def test_a_manual_member_is_left_to_spawn(squad, command):
    assert "lead spawn NAME --manual" in squad.refused(command, "debug", "--manual", status=2)["message"]


def test_settings_that_describe_one_run_leave_a_session_as_it_is(squad):
    plain = dry(squad)
    user_config(squad, """\
        type: review
        paths: [/elsewhere]
        plan_file: gone.md
        sub_plan: [sp9]
        aa_ma: gone
        report: /gone/report.md
        check: {queue: 'true'}
        config: gone.yaml
        fail_on: warning
        on_blocked: wait
        """)
    assert dry(squad) == plain and plain["type"] == "implementation"
    squad.json("session", "feature", *ECHO)
    assert squad.json("do", "Add an endpoint")["status"] == "completed"


def test_paths_are_the_scope_of_every_member_and_do_not_shrink_the_team(squad):
    for name in ("app/a.py", "app/b.py", "db/schema.sql"):
        write(squad.work / name, "")
    shown = dry(squad, "--paths", "app,db")
    assert shown["scope"] == ["app", "db"] and len(shown["members"]) == 5
    assert [name for name, member in by("name", shown["members"]).items() if member["plan"]] == ["backend"]
    squad.json("session", "feature", "--paths", "app", *ECHO)
    for task in ("Add an endpoint", "Search the docs"):  # the second is for a member in reserve
        assert prompt_for(squad, task).count("- app\n") == 1


def test_a_master_plan_is_background_and_makes_no_tasks(squad):
    make_repository(squad)
    squad.json("session", "review", "--plan-file", "plan.md", *ECHO)
    assert squad.json("task", "list") == []
    told = prompt_for(squad, "Add an endpoint")
    assert "sp10: Audit trail" in told and "api/orders.py" not in told
    squad.lead("stop")
    assert "has no sub-plan" in dry(squad, "--plan-file", "plan.md", "--sub-plan", "7", status=2)[
        "error"]["message"]
    squad.json("session", "feature", "--plan-file", "plan.md", "--sub-plan", "SP-01", *ECHO)
    told = prompt_for(squad, "Check the docker status")
    assert "cancel their orders" in told and "listing with paging" in told and "Orders.tsx" not in told


def test_an_aa_ma_milestone_is_background_and_is_not_written_to(squad):
    tasks = add_task(squad, TASKS + "\n")
    assert "nothing is written back" in squad.lead("session", "debug", "--aa-ma", *ECHO).stderr
    told = prompt_for(squad, "Add an endpoint")
    assert "Retry-After" in told and "Sub-step 2.1" in told and "Sub-step 1.1" not in told
    squad.lead("stop")
    assert tasks.read_text() == TASKS + "\n"


def test_the_report_follows_each_task_and_the_stop_from_any_directory(squad):
    assert "cannot write" in dry(squad, "--report", "gone/r.json", status=2)["error"]["message"]
    squad.json("session", "feature", "--team", "t", "--report", "r.json", *ECHO)
    squad.json("do", "Add an endpoint")
    report = json.loads((squad.work / "r.json").read_text())
    assert report["outcome"] == "running" and [task["status"] for task in report["tasks"]] == ["completed"]
    squad.json("stop", "--team", "t", cwd=squad.user_home)
    assert json.loads((squad.work / "r.json").read_text())["outcome"] == "completed"


def test_on_blocked_is_the_default_of_its_later_commands(squad):
    squad.json("session", "feature", "--plan", "--on-blocked", "wait", *ECHO)
    with squad.start("do", "Add an endpoint") as doing:
        approval = wait_for(lambda: squad.json("approvals"), "the plan")[0]
        squad.lead("wait", "--on-blocked", "exit", status=6)
        squad.lead("wait", "--timeout", "100ms", status=5)
        squad.json("approve", approval["id"])
        doing.communicate()
    assert doing.returncode == 0


@pytest.mark.parametrize("fields, cause", [
    ({"report": "/here/report.md"}, "only a person may name a file for the report"),
    ({"reserves": [{"name": "spare", "agent": "command"}]}, "only a person may keep members in reserve"),
])
def test_a_models_lead_can_leave_nothing_for_a_persons_later_command_to_do(squad, fields, cause):
    secret = secret_for("model")
    wired_team(squad).lead.call("model_admit", key=public_of(secret),
                                mandate={"directory": "/here", "member": {"name": "any", "agent": "command"}})
    model = Wire(squad, secret)
    team = {"name": "u", "host_key": public_of(secret_for("other")), "host_name": "x", "directory": "/here"}
    refusal = model.refusal("team_create", **team, **fields)
    assert refusal.code == "forbidden" and cause in refusal.message
    model.call("team_create", **team)
