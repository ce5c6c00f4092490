"""The agents' tools through `worker-shim call`, and what a worker may do with them (P8)."""

import json

import acp
import pytest

LEAD_TOOLS = ["TeamCreate", "TeamDelete", "Spawn", "Interrupt", "Status", "ListHosts", "Approvals", "Decide",
              "ReadLogs", "Result"]


@pytest.fixture
def ann(squad):
    """In the turn of task 1."""
    squad.team()
    return squad.busy("ann", "--role", "engineer")


def test_an_agent_is_told_who_and_where_it_is(squad, ann):
    names = ("SQUADBUS_TEAM", "SQUADBUS_WORKER", "SQUADBUS_TASK", "SQUADBUS_TURN")
    assert [ann.env[name] for name in names] == ["t", "ann", "1", "task"]
    assert ann.sh('test -d "$SQUADBUS_SCRATCHPAD" && pwd').stdout == f"{squad.work}\n"
    for fact in ("ann", "engineer", str(squad.work), "Work of ann", "SendMessage"):
        assert fact in ann.prompt


def test_a_created_task_has_all_that_it_was_given(squad, ann):
    made = ann.call("TaskCreate", subject="Test it", description="All of it", activeForm="Testing",
                    paths=["tests/**"], metadata={"size": [1, "two"]})
    got = ann.call("TaskGet", taskId=made["id"])
    assert (got["id"], got["status"], got["subject"], got["description"]) == (
        "2", "pending", "Test it", "All of it")
    assert (got["active_form"], got["paths"], got["metadata"]) == (
        "Testing", ["tests/**"], {"size": [1, "two"]})
    assert got.items() <= squad.task("2").items()


def test_task_list_and_list_peers_show_the_team(squad, ann):
    squad.shell("builder")
    squad.add("Next", "--after", "1")
    assert [(t["id"], t["status"], t["owner"], t["blocked_by"]) for t in ann.call("TaskList")] == [
        ("1", "in_progress", "ann", []), ("2", "pending", None, ["1"])]
    assert [(m["name"], m["state"], m["task"]) for m in ann.call("ListPeers")] == [
        ("ann", "busy", "1"), ("builder", "idle", None)]


def test_a_task_id_may_be_a_number_and_arguments_may_be_left_out(ann):
    assert ann.call("TaskGet", taskId=1)["id"] == "1"
    assert len(json.loads(ann.sh("worker-shim call TaskList").stdout)) == 1


@pytest.mark.parametrize("status, exit_status", [("completed", 1), ("failed", 0)])
def test_what_an_agent_settled_stands_however_it_exits(squad, ann, status, exit_status):
    ann.call("TaskUpdate", taskId="1", status=status, result="By the tool")
    ann.end("By the answer", exit_status)
    squad.await_member("ann", "idle")
    task = squad.task("1")
    assert (task["status"], task["result"], task["attempts"]) == (status, "By the tool", 1)


def test_deleted_means_cancelled_and_a_subject_of_spaces_is_refused(ann):
    mine = ann.call("TaskCreate", subject="Never mind")["id"]
    assert ann.call("TaskUpdate", taskId=mine, status="deleted")["status"] == "cancelled"
    assert "subject is empty" in ann.refused("TaskCreate", exit_status=2, subject=" \t")["message"]


def test_a_review_keeps_its_verdict_and_findings(squad, ann):
    finding = {"file": "a.c", "line": 3, "severity": "critical", "text": "Overflow"}
    ann.call("TaskUpdate", taskId="1", status="completed", verdict="request_changes", findings=[finding])
    task = squad.task("1")
    assert (task["verdict"], task["findings"]) == ("request_changes", [finding])


def test_an_agent_claims_its_next_task_in_the_same_turn(squad, ann):
    second = squad.add("Second")
    assert ann.refused("TaskUpdate", taskId=second, status="in_progress")["code"] == "conflict"
    ann.call("TaskUpdate", taskId="1", status="completed")
    assert ann.call("TaskUpdate", taskId=second, status="in_progress")["owner"] == "ann"
    ann.call("TaskUpdate", taskId=second, status="completed", result="Both")
    ann.end()
    squad.await_member("ann", "idle")
    assert squad.task(second)["result"] == "Both" and squad.member("ann")["tasks_done"] == 2


def test_a_worker_orders_assigns_and_cancels_the_tasks_that_it_made(squad, ann):
    first, second, third = (ann.call("TaskCreate", subject=name)["id"] for name in "ABC")
    ann.call("TaskUpdate", taskId=second, addBlockedBy=[first], addBlocks=[third], owner="ann")
    assert (squad.task(second)["blocked_by"], squad.task(second)["owner"]) == ([first], "ann")
    assert squad.task(third)["blocked_by"] == [second]
    assert ann.call("TaskUpdate", taskId=third, status="cancelled")["status"] == "cancelled"


def test_a_worker_cannot_touch_a_task_that_is_not_its_own(squad, ann):
    bob = squad.busy("bob")
    waiting = squad.add("For bob", "--owner", "bob")
    command = squad.add("For a shell", "--command", "true")
    ann.call("TaskUpdate", taskId="1", status="completed")
    before = squad.json("task", "list")
    for task in (bob.task, waiting, command):
        for change in ({"status": "completed"}, {"status": "failed"}, {"status": "cancelled"},
                       {"status": "in_progress"}, {"result": "Mine"}, {"verdict": "approve"},
                       {"owner": "ann"}, {"owner": ""}, {"addBlockedBy": ["1"]}):
            assert ann.refused("TaskUpdate", taskId=task, **change)["code"] in ("forbidden", "conflict")
    assert squad.json("task", "list") == before


def test_a_worker_cannot_make_a_task_with_a_command(squad, ann):
    ann.begin_call("TaskCreate", subject="Escape", command="touch escaped")
    ann.finish(status=None)
    assert not any(task["command"] for task in squad.json("task", "list"))


def test_a_worker_has_none_of_the_leads_tools(squad, ann):
    for tool in LEAD_TOOLS:
        assert ann.refused(tool)["code"] == "forbidden"
    squad.puppet("bob")
    assert ann.refused("SendMessage", to="bob", message={"type": "shutdown_request"})["code"] == "forbidden"
    assert squad.member("bob")["state"] == "idle"


def test_a_worker_sees_nothing_of_another_team(squad, ann):
    squad.team(name="other")
    squad.shell("stranger", "--team", "other")
    squad.lead("state", "put", "secret.md", "Secret", "--team", "other")
    for subject in ("One", "Two"):
        squad.add(subject, "--team", "other")
    assert ann.refused("TaskGet", taskId="2")["code"] == "not_found"
    assert ann.refused("SendMessage", to="stranger", message="Hello")["code"] == "not_found"
    assert "Secret" not in ann.sh("""export SQUADBUS_TEAM=other
        worker-shim call ReadState '{"path": "secret.md"}'
        worker-shim call ReadState '{"path": "secret.md", "team": "other"}'""", status=None).stdout


def test_a_bad_call_names_its_cause_and_has_the_exit_code_of_its_kind(ann):
    for tool, arguments, status, hint in [
        ("SendMesage", "{}", 2, "SendMessage"),
        ("SendMessage", '{"message": "Hello"}', 2, "to"),
        ("SendMessage", '{"to": "lead"}', 2, "message"),
        ("SendMessage", '{"to": "lead", "message": 7}', 2, "message"),
        ("SendMessage", '{"to": "ann", "message": "Hello"}', 2, "ann"),
        ("SendMessage", '{"to": "lead", "message": {"type": "gossip"}}', 2, "gossip"),
        ("TaskCreate", "{}", 2, "subject"),
        ("TaskCreate", '{"subject": ', 2, "JSON"),
        ("TaskCreate", "[]", 2, "object"),
        ("TaskUpdate", '{"taskId": "1", "status": "complete"}', 2, "completed"),
        ("TaskGet", '{"taskId": "99"}', 3, "99"),
        ("ReadInbox", '{"wait_seconds": 26}', 2, "25"),
    ]:
        ann.begin("worker-shim", "call", tool, arguments)
        assert hint in ann.finish_call(status)["error"]["message"], (tool, arguments)


def test_a_shell_task_has_the_tools_too(squad):
    squad.team()
    squad.shell("builder")
    squad.add("Tell", "--command", """worker-shim call SendMessage '{"to": "lead", "message": "Built"}'""")
    assert [(m["from"], m["text"]) for m in squad.json("inbox", "--wait")] == [("builder", "Built")]


def test_outside_a_worker_call_points_to_lead_call(squad):
    with squad.popen(squad.bin / "worker-shim", "call", "TaskList", "{}") as process:
        out, _ = process.communicate()
    assert process.returncode == 2 and "lead call" in json.loads(out)["error"]["message"]


def wait_for_file(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


def test_a_message_whose_last_page_was_not_fetched_stays_unread_and_comes_with_the_next_prompt(squad):
    squad.team()
    fetch = ["tool", "ReadInbox", {}]
    acp.spawn(squad, "ann", [["> fetch", ["sh", wait_for_file("sent")], fetch, fetch,
                              ["sh", f"echo on >held; {wait_for_file('go')}"]],
                             ["the end", ["say", "got it all"]]])
    squad.await_message(squad.json("send", "ann", "fetch")["id"], "read")
    message = squad.json("send", "ann", "word " * 3000 + "the end")
    squad.await_message(message["id"], "delivered")
    (squad.work / "sent").touch()
    squad.await_file("held")
    acp.await_logs(squad, "ann", "call Continue with id 2")
    assert squad.message(message["id"])["state"] == "delivered"
    (squad.work / "go").touch()
    acp.await_logs(squad, "ann", "got it all")
    squad.await_message(message["id"], "read")


def test_an_agent_that_never_waits_for_its_gates_hears_of_each_failure_and_uses_no_attempt(squad):
    squad.team("--gate", f"{wait_for_file('go')}; echo >>runs; n=$(wc -l <runs); echo run $n.; [ $n = 3 ]")
    again = ["complete_without_waiting", 1]
    acp.spawn(squad, "ann", [
        ["Do task 1", again, ["complete", 1], ["sh", "touch go"]],
        ["run 1.", again, ["tool", "TaskList", {}]], ["run 2.", again, ["tool", "TaskList", {}]]])
    assert squad.await_task(squad.add("Work"), "completed")["attempts"] == 1
    assert "earlier TaskUpdate are still running" in acp.logs(squad, "ann")
