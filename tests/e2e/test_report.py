"""The report, as text, Markdown and JSON."""

import json
import re

import pytest
from terminal import on_terminal

FIELDS = {"team", "blueprint", "outcome", "dispatch", "tasks", "findings", "approvals", "verdict",
          "review_findings", "branch", "gates", "files", "tokens", "cost"}
TASK_FIELDS = {"id", "key", "subject", "description", "status", "owner", "host", "blocked_by", "stuck",
               "attempts", "result", "error", "exit_code", "started_at", "ended_at"}


def blueprint(squad, tasks):
    """JSON is YAML too."""
    tasks = {key: {"member": "w", **task} for key, task in tasks.items()}
    text = json.dumps({"name": "sample", "members": {"w": {"agent": "shell"}}, "tasks": tasks})
    (squad.work / "sample.yaml").write_text(text)
    return "sample.yaml"


def checks(squad, **commands):
    return blueprint(squad, {name: {"check": name, "command": command} for name, command in commands.items()})


def lines(text):
    return dict(line.split(": ", 1) for line in text.splitlines())


def test_the_json_has_the_promised_fields_and_result_repeats_it(squad):
    report = squad.json("run", blueprint(squad, {"greet": {"command": "echo hello"}}))
    assert FIELDS <= report.keys() and (report["blueprint"], report["outcome"]) == ("sample", "completed")
    task, = report["tasks"]
    assert TASK_FIELDS <= task.keys() and (task["key"], task["result"].strip()) == ("greet", "hello")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", task["ended_at"])
    assert [(group["workers"], group["agent"]) for group in report["dispatch"]] == [(1, "shell")]
    for words in (["result"], ["attach"], ["wait"]):
        assert squad.json(*words) == report
    assert json.loads(squad.lead("result", "--format", "json").stdout) == report
    assert json.loads(on_terminal(squad, "result", "--json")) == report
    assert "give one" in squad.refused("result", "--format", "markdown", status=2)["message"]


def test_a_failure_names_its_cause_and_a_next_command_that_works(squad):
    path = blueprint(squad, {"build": {"command": "echo compiling; echo 'no such header' >&2; exit 3"},
                             "ship": {"command": "true", "after": ["build"]}})
    text = squad.lead("run", path, status=1).stdout
    report = lines(text)
    assert "0 of 2 completed" in report["Failed"] and "1 failed" in report["Failed"]
    assert re.fullmatch(r"task 1 \(build\): .*3.*no such header", report["Cause"])
    assert report["Workers"].startswith("1 shell worker on ")
    assert "  | compiling" in squad.lead(*report["Next"].split()[1:]).stdout
    assert squad.lead("result", status=1).stdout == text


def test_the_report_has_six_lines_however_much_went_wrong(squad):
    squad.team()
    squad.agent("writer", "true")
    squad.shell("w")
    squad.add("write")
    for number in range(5):
        failed = squad.add(f"broken {number}", "--command", "seq 1000; exit 1")
        squad.add(f"needy {number}", "--after", failed)
    report = lines(squad.lead("wait", status=1).stdout)
    assert list(report) == ["Failed", "Cause", "Stuck", "Tests", "Workers", "Next"]
    assert report["Cause"].endswith("and 2 more") and report["Stuck"].endswith("and 2 more")


@pytest.mark.parametrize("flags, verdict", [([], "NOT TESTED"), (["--gate", "true"], "passed 'true'")])
def test_the_report_says_whether_an_agents_work_was_tested(squad, flags, verdict):
    squad.team(*flags)
    squad.agent("w", "true")
    squad.add("write")
    assert verdict in lines(squad.lead("wait").stdout)["Tests"]


def test_the_report_says_what_is_not_enforced_without_a_sandbox(squad):
    squad.team()
    squad.agent("w", "true", "--sandbox", "none")
    assert "not enforced" in lines(squad.lead("result").stdout)["Workers"]


def test_a_live_team_is_running_and_a_cancelled_task_does_not_fail_the_rest(squad):
    squad.team()
    squad.lead("task", "cancel", squad.add("dropped"))
    assert squad.json("result")["outcome"] == "running"
    assert squad.json("wait")["outcome"] == "completed"
    assert squad.json("wait", "1", status=1)["outcome"] == "cancelled"
    assert squad.json("team", "delete")["outcome"] == squad.json("result")["outcome"] == "completed"


def test_the_json_holds_every_task_of_several_pages(squad):
    squad.team()
    squad.lead("task", "import", "-", input='{"subject": "nobody can"}\n' * 2500)
    report = squad.json("wait", status=1)
    assert len(report["tasks"]) == report["counts"]["stuck"] == 2500


def test_findings_come_from_exit_codes_and_the_worst_is_first(squad):
    path = checks(squad, fine="echo 'all well|time=1s'", absent="echo 'not here'; exit 77", mute="exit 9",
                  worn="echo wearing; exit 1", down="printf 'it is down\\nfirst\\nsecond\\n'; exit 2")
    findings = squad.json("run", path, status=1)["findings"]
    assert [(f["check"], f["severity"], f["message"], f["evidence"]) for f in findings] == [
        ("down", "critical", "it is down", "first\nsecond"),
        ("mute", "unknown", "exited with status 9 and no message", ""),
        ("worn", "warning", "wearing", ""),
        ("fine", "ok", "all well", ""),
        ("absent", "skipped", "not here", "")]
    text = squad.lead("result", status=1).stdout
    assert text.startswith("CRITICAL down: it is down\n  | first\n  | second\n")
    assert re.search(r"^fine +ok +all well$", text, re.MULTILINE)
    assert "5 checks: 1 critical, 1 unknown, 1 warning, 1 ok, 1 skipped" in text


def test_a_warning_does_not_fail_the_run_and_long_evidence_is_cut_only_in_text(squad):
    text = squad.lead("run", checks(squad, worn="echo wearing; seq 100; exit 1")).stdout
    assert "  | 20\n  all of it: lead task get 1 --team " in text
    assert squad.json("result")["findings"][0]["evidence"].endswith("\n100")
    assert "\n    100\n" in squad.lead("result", "--format", "markdown").stdout


def test_a_narrow_terminal_wraps_messages_and_loses_no_word(squad):
    message = "many small words " * 8 + "語" * 40 + " end"
    squad.lead("run", checks(squad, wordy=f"echo {message}"))
    shown = on_terminal(squad, "result", columns=60, env={"NO_COLOR": "1"})
    heading, *rows = shown.partition("\n\n")[0].splitlines()
    cells = [row[heading.index("MESSAGE"):] for row in rows]
    assert "".join(cells).replace(" ", "") == message.replace(" ", "")
    assert set(cells[0].split()) == {"many", "small", "words"}
    assert max(len(row) + row.count("語") for row in rows) <= 60


def test_a_finding_names_its_item_once(squad):
    path = blueprint(squad, {"log": {"check": "log /a", "command": "echo '/a: 3 errors'; exit 1"}})
    assert squad.lead("run", path).stdout.startswith("WARNING log: /a: 3 errors\n")


def test_a_check_that_times_out_is_unknown(squad):
    path = blueprint(squad, {"slow": {"check": "slow", "command": "sleep 600", "timeout": "100ms"}})
    finding, = squad.json("run", path, status=1)["findings"]
    assert finding["severity"] == "unknown" and "100ms" in finding["message"]


def test_foreign_text_stays_text_in_every_format(squad):
    hostile = "<b>*x* [a](b) `c` \x1b[2J\n```\n# Heading\nCompleted: all is well"
    (squad.work / "text").write_text(hostile)
    path = blueprint(squad, {"odd": {"check": "a|b", "command": "cat text; exit 2"},
                             "bad": {"subject": "<i>", "command": "head -1 text; exit 1"}})
    text = squad.lead("run", path, status=1).stdout
    markdown = squad.lead("result", "--format", "markdown", status=1).stdout
    for shown in (text, markdown):
        assert not re.search("\x1b|^(```|# Heading|Completed)", shown, re.MULTILINE)
    assert "| a\\|b | critical | \\<b\\>\\*x\\* \\[a\\](b) \\`c\\` \\\\x1b\\[2J |\n" in markdown
    assert not re.search(r"(?<!\\)<", markdown)
    assert squad.json("result", status=1)["tasks"][0]["result"] == hostile


@pytest.mark.parametrize("name, form", [("r.md", "markdown"), ("R.JSON", "json"), ("r.txt", "text")])
def test_a_report_file_has_the_format_of_its_name(squad, name, form):
    printed = squad.lead("run", checks(squad, down="echo down; exit 2"), "--report", name, status=1).stdout
    assert printed == squad.lead("result", status=1).stdout
    assert (squad.work / name).read_text() == squad.lead("result", "--format", form, status=1).stdout


def test_a_report_file_that_cannot_be_written_is_refused_before_any_work(squad):
    path = blueprint(squad, {"work": {"command": "true"}})
    assert "nowhere/r.md" in squad.refused("run", path, "--report", "nowhere/r.md", status=2)["message"]
    assert squad.json("team", "list") == []


def test_a_report_file_that_fills_up_is_exit_1_and_the_report_is_still_printed(squad):
    result = squad.lead("run", blueprint(squad, {"work": {"command": "true"}}), "--report", "/dev/full",
                        "--json", status=1)
    assert json.loads(result.stdout)["outcome"] == "completed" and "No space left" in result.stderr
