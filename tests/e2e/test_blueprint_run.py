"""Running a user's own blueprint."""

import json
import signal

import pytest
from blueprints import ONE_TASK, RELEASE_CHECK, blueprint, by, on_terminal, write
from squad import wait_for

# Each middle task waits for the other, so they end only if they run side by side.
DIAMOND = """\
    members: {sh: {agent: shell, count: 2}}
    tasks:
      last: {member: sh, command: 'echo last >>order', after: [left, right]}
      left: {after: first, command: 'touch l; until [ -e r ]; do sleep 0.02; done; echo mid >>order'}
      right: {after: first, command: 'touch r; until [ -e l ]; do sleep 0.02; done; echo mid >>order'}
      first: {member: sh, command: 'until [ -e go ]; do sleep 0.02; done; echo first >>order'}
    """
ORDER = "first\nmid\nmid\nlast\n"


def await_no_workers(squad):
    wait_for(lambda: not squad.workers(), "the team's processes to end")


def test_dependencies_run_in_order_and_independent_tasks_side_by_side(squad):
    (squad.work / "go").touch()
    report = squad.json("run", blueprint(squad, DIAMOND))
    assert (report["outcome"], report["blueprint"]) == ("completed", "b")
    assert (squad.work / "order").read_text() == ORDER
    await_no_workers(squad)
    assert squad.json("result") == report


def test_the_run_reaches_the_same_end_when_lead_is_killed_after_it_submits(squad):
    squad.json("team", "list")
    with squad.start("run", blueprint(squad, DIAMOND)) as lead:
        wait_for(lambda: squad.json("team", "list"), "the team")
        lead.send_signal(signal.SIGKILL)
    (squad.work / "go").touch()
    await_no_workers(squad)
    assert (squad.work / "order").read_text() == ORDER
    assert squad.json("result")["outcome"] == "completed"


def test_a_detached_run_returns_at_once_and_goes_on(squad):
    report = squad.json("run", blueprint(squad, DIAMOND), "--detach", "--team", "mine")
    assert (report["team"], report["outcome"]) == ("mine", "running")
    assert squad.refused("run", "b.yaml", "--team", "mine")["code"] == "conflict"
    (squad.work / "go").touch()
    await_no_workers(squad)
    assert (squad.work / "order").read_text() == ORDER
    assert not list((squad.home / "hosts").iterdir())


def test_a_second_run_gets_a_numbered_name(squad):
    first, second = (squad.json("run", blueprint(squad, ONE_TASK), "Tidy up")["team"] for _ in range(2))
    same_day = first[:10] == second[:10]
    assert (first[11:], second[11:]) == ("tidy-up", "tidy-up-2" if same_day else "tidy-up")


def test_values_reach_commands_as_text(squad):
    value = "$(touch x) `touch x`; '\" * {{goal}}\nnaïve"
    name = blueprint(squad, """\
        vars: {v: default, list: ''}
        members: {sh: {agent: shell}}
        tasks:
          one: {command: 'printf "%s|%s" "$v" "$goal"'}
          each: {for_each: list, command: 'printf %s "$item"'}
        """)
    report = squad.json("run", name, value, "--var", f"v={value}", "--var", "list=a b,$(touch x)")
    assert [task["result"] for task in report["tasks"]] == [f"{value}|{value}", "a b", "$(touch x)"]
    assert not (squad.work / "x").exists()


def test_a_failure_stops_what_needs_success_and_not_what_needs_an_end(squad):
    name = blueprint(squad, """\
        members: {sh: {agent: shell}}
        tasks:
          flaky: {command: 'echo try >>tries; echo no luck; exit 7', retries: 2}
          deploy: {command: touch deployed, after: flaky}
          tidy: {command: touch tidied, after_end: [flaky, deploy]}
        """)
    report = squad.json("run", name, status=1)
    tasks = by("key", report["tasks"])
    assert (report["outcome"], tasks["flaky"]["exit_code"]) == ("failed", 7)
    assert tasks["tidy"]["status"] == "completed"
    assert (squad.work / "tries").read_text() == "try\n" * 3
    assert not (squad.work / "deployed").exists()


def test_what_waits_for_a_task_waits_for_its_follow_up(squad):
    name = blueprint(squad, """\
        members: {sh: {agent: shell}}
        tasks:
          probe:
            check: cache
            command: 'echo stale; exit 1'
            follow_up: {when: problem, member: sh, command: 'echo repair >>order'}
          last: {command: 'echo last >>order', after: probe}
        """)
    assert squad.json("run", name)["tasks"][2]["subject"] == "Follow up: cache"
    assert (squad.work / "order").read_text() == "repair\nlast\n"


def test_an_agent_gets_its_briefing_and_prompt_and_passes_hooks_and_gates(squad):
    name = blueprint(squad, """\
        vars: {tone: kind}
        members: {writer: {prompt: 'Be {{tone}}.', argv: [sh, -c, 'cat >prompt'], sandbox: none}}
        tasks: {write: {member: writer, prompt: 'Write about {{goal}}.'}}
        gates: 'echo "gate $tone" >>checks'
        hooks: {TaskCreated: 'echo "created $tone" >>checks'}
        """)
    report = squad.json("run", name, "bees", "--yes")
    prompt = (squad.work / "prompt").read_text()
    assert "Be kind." in prompt and "Write about bees." in prompt
    assert (squad.work / "checks").read_text() == "created kind\ngate kind\n"
    assert report["gates"][0]["passed"] == 1


def test_a_hook_that_vetoes_a_task_creates_no_team(squad):
    error = squad.refused("run", blueprint(squad, ONE_TASK), "--hook", "TaskCreated=echo not now >&2; exit 2")
    assert "not now" in error["message"]
    assert squad.json("team", "list") == []


@pytest.mark.parametrize("answer, status, teams", [("y", 0, 1), ("", 3, 0)])
def test_a_team_with_agents_is_proposed_on_a_terminal(squad, answer, status, teams):
    name = blueprint(squad, RELEASE_CHECK.replace("make", "echo"))
    ended, shown = on_terminal(squad, answer, "run", name, "--sandbox", "none", "--", "true")
    assert ended == status, shown
    assert "reviewer" in shown and "no sandbox" in shown and "Start this team?" in shown
    assert len(squad.json("team", "list")) == teams


def test_a_run_that_times_out_is_cancelled(squad):
    report = squad.json("run", blueprint(squad, DIAMOND), "--timeout", "300ms", status=5)
    assert (report["outcome"], report["timed_out"]) == ("cancelled", True)
    await_no_workers(squad)


def test_with_no_terminal_a_run_that_waits_for_an_approval_exits_6_or_waits(squad):
    name = blueprint(squad, "members: {a: {plan: true, argv: [echo, My plan]}}\ntasks: {t: {prompt: Work.}}")
    report = squad.json("run", name, "--yes", "--team", "left", status=6)
    assert "My plan" in report["approvals"][0]["text"]
    with squad.start("run", name, "--yes", "--team", "kept", "--on-blocked", "wait") as lead:
        wait_for(lambda: len(squad.json("team", "list")) == 2, "the second team")
        approval, = wait_for(lambda: squad.json("approvals", "--team", "kept"), "the plan")
        squad.lead("approve", approval["id"], "--team", "kept")
        lead.communicate()
    assert lead.returncode == 0


def test_quiet_prints_only_a_failure_and_still_writes_the_report(squad):
    done = squad.lead("run", blueprint(squad, ONE_TASK), "--quiet", "--report", "r.json")
    assert (done.stdout, done.stderr) == ("", "")
    assert json.loads((squad.work / "r.json").read_text())["outcome"] == "completed"
    name = blueprint(squad, ONE_TASK.replace("echo ran >ran", "echo broken; false"))
    assert "broken" in squad.lead("run", name, "--quiet", status=1).stdout


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_a_bom_crlf_blank_lines_and_non_ascii_text_work_in_any_locale(squad, locale):
    lines = ["\ufeffname: prüfung", "", "vars: {wort: größe}", "Members:", "  Zoë: {agent: shell}", "",
             "tasks:", "  検査:", "    member: zoë", "    command: |", '      echo "$wort $goal"', "",
             "      echo ✓", ""]
    path = write(squad.work / "plän.yaml", "\r\n".join(lines).encode())
    task, = squad.json("run", path.name, "née", env={"LANG": locale, "LC_ALL": locale})["tasks"]
    assert (task["key"], task["owner"], task["result"].strip()) == ("検査", "Zoë", "größe née\n✓")
