"""`lead task import`."""

import json

import pytest
from blueprints import write


def lines(*tasks):
    return "".join(json.dumps(task, ensure_ascii=False) + "\n" for task in tasks)


def test_tasks_are_added_with_their_fields_and_run_in_order(squad):
    squad.team()
    squad.add("Earlier", "--command", "true")
    text = lines(
        {"subject": "Test", "after": ["b"], "command": "echo test >>order", "priority": 3, "timeout": "1m"},
        {"subject": "Build", "key": "b", "command": "echo build >>order", "attempts": 2, "paths": ["src/**"]})
    test, build = squad.json("task", "import", "-", input=text)
    assert (test["id"], test["blocked_by"], test["priority"], test["timeout"]) == ("2", ["3"], 3, "1m")
    assert (build["key"], build["max_attempts"], build["paths"]) == ("b", 2, ["src/**"])
    squad.shell("sh")
    squad.await_task("2", "completed")
    assert (squad.work / "order").read_text() == "build\ntest\n"


def test_keys_are_local_to_the_file(squad):
    squad.team()
    text = lines({"subject": "A", "key": 1}, {"subject": "B", "after": 1})
    assert "Added 2 tasks: 1 to 2." in squad.lead("task", "import", "-", input=text).stdout
    assert squad.json("task", "import", "-", input=text)[1]["blocked_by"] == ["3"]


def test_more_than_a_page_of_tasks_is_printed_whole(squad):
    squad.team()
    added = squad.json("task", "import", "-", input=lines(*({"subject": f"T{n}"} for n in range(2500))))
    assert [task["subject"] for task in added] == [f"T{n}" for n in range(2500)]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_a_bom_crlf_blank_lines_and_non_ascii_text_work_in_any_locale(squad, locale):
    squad.team()
    text = '\ufeff{"subject": "Größe", "key": "検"}\r\n\r\n  \r\n{"subject": "✓", "after": ["検"]}'
    path = write(squad.work / "tâches.jsonl", text.encode())
    added = squad.json("task", "import", path.name, env={"LANG": locale, "LC_ALL": locale})
    assert [(task["subject"], task["blocked_by"]) for task in added] == [("Größe", []), ("✓", ["1"])]


@pytest.mark.parametrize("line, status, words", [
    (b'{"subjcet": "B"}', 2, "did you mean 'subject'"),
    (b'{"key": "b"}', 2, "'subject' is missing"),
    (b'{"subject": "B\\u0000"}', 2, "may not hold \\u0000"),
    (b'{"subject": "B",}', 2, "JSON"),
    (b'[{"subject": "B"}]', 2, "one whole JSON object"),
    (b'{"subject": "caf\xe9"}', 2, "not UTF-8"),
    (b'{"subject": "B", "key": "first"}', 2, "has the key 'first' too"),
    (b'{"subject": "B", "after": ["frist"]}', 2, "did you mean 'first'"),
    (b'{"subject": "B", "key": "b", "after": ["b"]}', 2, "cycle: b -> b"),
    (b'{"subject": "B", "attempts": 0}', 2, "at least 1"),
    (b'{"subject": "B", "paths": ["/etc"]}', 2, "not a path within the workspace"),
    (b'{"subject": "B", "owner": "nobody"}', 3, "no member 'nobody'"),
])
def test_a_broken_line_is_named_and_nothing_is_added(squad, line, status, words):
    squad.team()
    write(squad.work / "t.jsonl", b'{"subject": "A", "key": "first"}\n\n' + line + b"\n")
    message = squad.refused("task", "import", "t.jsonl", status=status)["message"]
    assert message.startswith("t.jsonl:3: ") and words in message
    assert squad.json("task", "list") == []


def test_an_owner_that_cannot_take_its_task_is_named_with_the_line(squad):
    squad.team()
    squad.shell("sh")
    error = squad.refused("task", "import", "-", input=lines({"subject": "Think", "owner": "SH"}), status=2)
    assert error["message"] == "standard input:1: owner: SH takes only tasks with a command"


def test_an_empty_or_missing_file_is_refused(squad):
    squad.team()
    assert "holds no task" in squad.refused("task", "import", "-", input="\n", status=2)["message"]
    assert "cannot read gone.jsonl" in squad.refused("task", "import", "gone.jsonl")["message"]
