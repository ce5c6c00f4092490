"""`lead call`."""

import json

import pytest
from squad import wait_for


def call(squad, tool, status=0, **arguments):
    return json.loads(squad.lead("call", tool, json.dumps(arguments), status=status).stdout)


def test_the_list_has_the_leads_tools_and_not_the_workers(squad):
    tools = {tool["name"]: tool for tool in squad.json("call")}
    assert {"SendMessage", "TaskCreate", "TeamCreate", "Spawn", "Decide", "Result"} <= tools.keys()
    assert "LockPaths" not in tools
    assert tools["Decide"]["inputSchema"]["required"] == ["id", "approve"]
    text = squad.lead("call").stdout
    assert all(f"\n{name} " in text for name in tools)


@pytest.mark.parametrize("words, status, hint", [
    (["TaskLsit"], 2, "did you mean 'TaskList'?"),
    (["TaskGet", "{"], 2, "not valid JSON"),
    (["TaskGet", "[]"], 2, "object"),
    (["TaskGet", '{"taskid": 1}'], 2, "did you mean 'taskId'?"),
    (["Decide", '{"id": 1}'], 2, "'approve' is missing"),
    (["LockPaths", '{"paths": ["a"]}'], 3, "only for workers"),
])
def test_a_bad_call_is_a_json_error(squad, words, status, hint):
    assert hint in json.loads(squad.lead("call", *words, status=status).stdout)["error"]["message"]


def test_arguments_may_come_from_a_file_as_windows_saves_it(squad):
    squad.team()
    task = squad.json("call", "TaskCreate", "-", input='\ufeff{\r\n "subject": "café"\r\n}\r\n')
    assert task["subject"] == "café" and call(squad, "TaskGet", taskId=task["id"]) == task


def test_a_team_is_run_from_start_to_end_with_tools_alone(squad):
    assert call(squad, "TeamCreate", name="crew", max_workers=2)["max_workers"] == 2
    script = """echo "my $SQUADBUS_TURN"
                worker-shim call SendMessage '{"to": "lead", "message": "hi"}' >/dev/null"""
    member = call(squad, "Spawn", name="w", agent="command", argv=["sh", "-c", script], plan=True)
    assert member["state"] == "idle"
    assert [host["state"] for host in call(squad, "ListHosts")] == ["online"]

    task = call(squad, "TaskCreate", subject="work")["id"]
    assert call(squad, "ReadInbox", wait_seconds=25)[0]["text"] == "hi"
    approval, = wait_for(lambda: call(squad, "Approvals"))
    assert call(squad, "Status") == squad.json("status")
    assert call(squad, "Decide", id=approval["id"], approve=True)["state"] == "approved"
    squad.await_task(task, "completed")

    first = call(squad, "ReadLogs", name="w", count=1)
    rest = call(squad, "ReadLogs", name="w", after=first["cursor"])
    assert (len(first["entries"]), first["more"], rest["more"]) == (1, True, False)
    assert "my task" in "".join(entry["text"] for entry in rest["entries"])
    assert "no turn to end" in call(squad, "Interrupt", name="w", status=3)["error"]["message"]

    assert call(squad, "TeamDelete", status=3)["error"]["code"] == "conflict"
    call(squad, "SendMessage", to="w", message={"type": "shutdown_request"})
    squad.await_member("w", "stopped")
    assert call(squad, "TeamDelete")["state"] == "archived"
    assert call(squad, "Result") == squad.json("result")


def test_team_create_takes_claude_codes_names_and_the_commands_settings(squad):
    team = call(squad, "TeamCreate", team_name="crew", description="Ship it", lease="5s",
                hook={"TaskCreated": "true", "teammateidle": ["a", "b"]})
    assert (team["name"], team["goal"], team["lease"]) == ("crew", "Ship it", "5s")
    assert [(hook["event"], hook["command"]) for hook in team["hooks"]] == [
        ("TaskCreated", "true"), ("TeammateIdle", "a"), ("TeammateIdle", "b")]
    error = call(squad, "TeamCreate", name="other", hook={"Never": "true"}, status=2)["error"]
    assert "TaskCreated" in error["message"]


def test_a_tool_may_name_its_team(squad):
    squad.team(name="a")
    squad.team(name="b")
    assert call(squad, "Status", team="B")["team"]["name"] == "b"
    assert [status["team"]["name"] for status in call(squad, "Status", all=True)] == ["a", "b"]


def test_an_inbox_that_stays_empty_is_no_error(squad):
    squad.team()
    assert call(squad, "ReadInbox") == call(squad, "ReadInbox", wait_seconds=1) == []
