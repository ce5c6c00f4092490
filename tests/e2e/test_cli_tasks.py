"""`lead task`."""

import json
from pathlib import Path

import pytest
from terminal import on_terminal

MIB = 1 << 20


@pytest.fixture(autouse=True)
def team(squad, request):
    if "hook" not in request.node.name:
        squad.team()


def ids(squad, *flags):
    return [task["id"] for task in squad.json("task", "list", *flags)]


def test_add_takes_each_flag(squad):
    squad.shell("w", "--role", "builder")
    first, second = squad.add("first"), squad.add("second")
    task = squad.json("task", "add", "--priority", "-5", "Build it", "--description", "- a list", "--command",
                      "make", "--after", f"{first}, #{second}", "--owner", "W", "--role", "builder",
                      "--hosts", "local", "--paths", "src/*.{c,h},docs/**", "--paths", "README",
                      "--attempts", "2", "--timeout", "90s")
    expected = {"id": "3", "subject": "Build it", "description": "- a list", "command": "make", "owner": "w",
                "blocked_by": ["1", "2"], "role": "builder", "hosts": ["local"], "priority": -5,
                "paths": ["src/*.{c,h}", "docs/**", "README"], "max_attempts": 2, "timeout": "90s"}
    assert {key: task[key] for key in expected} == expected


def test_a_subject_may_look_like_a_flag_after_two_dashes(squad):
    assert squad.json("task", "add", "--", "--help")["subject"] == "--help"


def test_the_value_of_a_flag_may_look_like_a_flag(squad):
    assert squad.json("task", "add", "x", "--description", "--help")["description"] == "--help"
    assert squad.lead("task", "add", "y", "--description", "--json").stdout.startswith("Added task 2")


def test_what_does_not_exist_is_exit_3_and_adds_nothing(squad):
    for flags in (["--after", "9"], ["--owner", "nobody"], ["--hosts", "nowhere"]):
        assert squad.refused("task", "add", "x", *flags)["code"] == "not_found"
    assert squad.refused("task", "get", "9")["code"] == "not_found"
    assert squad.refused("task", "list", "--owner", "nobody")["code"] == "not_found"
    assert ids(squad) == []


def test_after_end_runs_after_a_failure_and_after_does_not(squad):
    squad.shell("w")
    broken = squad.add("broken", "--command", "false")
    needy = squad.add("needy", "--command", "true", "--after", broken)
    tidy = squad.add("tidy", "--command", "true", "--after-end", broken)
    squad.await_task(tidy, "completed")
    assert ids(squad, "--status", "stuck") == [needy]
    assert ids(squad, "--status", "FAILED") == [broken]
    assert ids(squad, "--owner", "W") == [broken, tidy]


def test_a_task_that_nobody_can_take_says_so_when_it_is_added(squad):
    assert squad.task(squad.add("x"))["stuck"] in squad.lead("task", "add", "y").stdout


def test_update_cancel_defer_and_retry_print_the_task(squad):
    task, other = squad.add("old"), squad.add("other")
    changed = squad.json("task", "update", task, "--subject", "new", "--priority", "3", "--blocks", other,
                         "--description", "-", input="piped")
    assert (changed["subject"], changed["priority"], changed["description"]) == ("new", 3, "piped")
    assert squad.task(other)["blocked_by"] == [task]
    for verb, status in [("defer", "deferred"), ("retry", "pending"), ("cancel", "cancelled"),
                         ("retry", "pending")]:
        assert squad.json("task", verb, task)["status"] == status
    done = squad.json("task", "update", task, "--status", "completed", "--result", "by hand")
    assert (done["status"], done["result"]) == ("completed", "by hand")
    assert squad.refused("task", "retry", task)["code"] == "conflict"


def test_a_list_of_several_pages_is_one_document_or_one_table(squad):
    squad.lead("task", "import", "-", input='{"subject": "s"}\n' * 2500)
    expected = [str(number) for number in range(1, 2501)]
    assert ids(squad) == expected
    assert [row.split()[0] for row in squad.lead("task", "list").stdout.splitlines()] == ["ID", *expected]


def test_standard_input_is_a_text_up_to_the_limit(squad):
    words = ("task", "add", "x", "--description", "-")
    assert squad.json(*words, input="\ufeff" + "é" * (MIB // 2))["description"] == "é" * (MIB // 2)
    error = squad.refused(*words, input="x" * (MIB + 1))
    assert error["code"] == "limit" and str(MIB) in error["message"]
    for bad in ("caf\xe9", "a\0b"):
        assert "not UTF-8" in squad.refused(*words, input=bad, encoding="latin-1", status=2)["message"]
    assert squad.json("task", "add", "-", input="piped\r\n")["subject"] == "piped"
    assert ids(squad) == ["1", "2"]


def test_endless_input_is_refused(squad):
    with open("/dev/zero", "rb") as zeros, squad.start("state", "put", "f", "-", stdin=zeros) as process:
        assert "over the limit" in process.stderr.read()
    assert process.returncode == 3


def test_output_is_the_result_or_the_whole_of_long_output(squad):
    early = squad.add("short", "--command", "echo short")
    assert "no output yet" in squad.lead("task", "get", early, "--output", status=3).stderr
    squad.shell("w")
    long = squad.add("long", "--command", r"printf '\033[2J\n'; seq 400000")
    whole = "\x1b[2J\n" + "".join(f"{number}\n" for number in range(1, 400001))
    task = squad.await_task(long, "completed")

    assert squad.lead("task", "get", early, "--output").stdout.strip() == "short"
    assert squad.task(early)["output_file"] is None
    assert len(task["result"]) < len(whole)
    assert Path(task["output_file"]).read_text() == whole
    assert task["output_file"] in squad.lead("task", "get", long).stdout
    assert squad.lead("task", "get", long, "--output").stdout == whole
    assert on_terminal(squad, "task", "get", long, "--output") == whole.replace("\x1b", "\\x1b")


def test_a_task_created_hook_may_veto_the_lead(squad):
    squad.team("--hook", "TaskCreated=tee input | grep -q TICKET || { echo 'name a ticket' >&2; exit 2; }")
    for words in (["task", "add", "vague"], ["call", "TaskCreate", '{"subject": "vague"}']):
        error = squad.refused(*words)
        assert error["code"] == "vetoed" and "name a ticket" in error["message"]
    assert squad.add("TICKET-1", "--description", "why") == "1"
    assert json.loads((squad.work / "input").read_text()) == {
        "hook_event_name": "TaskCreated", "team_name": "t", "teammate_name": "lead", "task_id": None,
        "task_subject": "TICKET-1", "task_description": "why"}


def test_a_task_completed_hook_runs_in_the_teams_directory_and_may_veto_the_lead(squad):
    squad.team("--hook", "TaskCompleted=test -e proof || { echo 'no proof' >&2; exit 2; }")
    words = ("task", "update", squad.add("x"), "--status", "completed", "--team", "t")
    assert "no proof" in squad.refused(*words, cwd=squad.user_home)["message"]
    assert squad.task("1")["status"] == "pending"
    (squad.work / "proof").touch()
    assert squad.json(*words, cwd=squad.user_home)["status"] == "completed"
