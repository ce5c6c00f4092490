"""`lead mcp` and `lead hook`: the tools, the binding to a team, and how news reaches the model."""

import functools
import json
import subprocess

import pytest
from blueprints import blueprint, user_config
from mcp_client import McpClient, join, next_id
from squad import PATIENCE, wait_for


@pytest.fixture
def lead(squad):
    client = McpClient(squad)
    client.call("TeamCreate", name="t")
    return client


def working(lead, name="ann"):
    puppet = lead.spawn_puppet(name)
    lead.call("TaskCreate", subject=f"Work of {name}")
    return puppet.turn("task")


def start_hook(squad, event, **more):
    """The test is the parent of both the server and the hook, as Claude Code is."""
    hook = squad.start("hook", stdin=subprocess.PIPE)
    hook.stdin.write(json.dumps({"hook_event_name": event, **more}))
    hook.stdin.close()
    return hook


def end_of(hook):
    return hook.wait(PATIENCE), hook.stdout.read(), hook.stderr.read()


def news_at_stop(hook):
    status, _, news = end_of(hook)
    assert status == 2, news
    return [message["text"] for message in json.loads(news.splitlines()[-1])]


def test_it_greets_and_lists_its_tools_without_a_broker(squad):
    lead = McpClient(squad)
    assert "TeamCreate" in lead.greeting["instructions"] and lead.greeting["serverInfo"]["name"] == "squadbus"
    assert list(lead.tools()) == [*(tool["name"] for tool in squad.json("call")), "Continue"]
    assert lead.request("prompts/list")["error"]["code"] == -32601
    print("not json", file=lead.process.stdin, flush=True)
    assert lead.answer(None)["error"]["code"] == -32700
    assert "did you mean 'TaskList'" in lead.refused("TaskLsit")["message"]
    lead.close()
    assert not squad.processes() and not list(squad.home.glob("leads/*"))


def test_a_team_is_led_from_start_to_end_and_outlives_its_server(squad, lead):
    puppet = lead.spawn_puppet("ann", plan=True)
    lead.call("TaskCreate", subject="Count")
    lead.close()
    puppet.turn("plan").end("One, two")

    lead = McpClient(squad)
    assert "TeamCreate" in lead.refused("TaskList")["message"]
    assert [status["team"]["name"] for status in lead.call("Status")] == ["t"]
    (request,) = lead.call("ReadInbox", team="t", wait_seconds=25)
    assert (request["type"], request["from"], request["text"]) == ("plan_approval_request", "ann", "One, two")
    lead.call("Decide", id=request["request_id"], approve=True)
    puppet.turn("task").end("2")
    assert lead.texts()[0].startswith("1 of 1 tasks done.")
    lead.call("SendMessage", to="ann", message={"type": "shutdown_request"})
    squad.await_member("ann", "stopped")
    assert lead.call("TeamDelete")["state"] == "archived"
    assert lead.call("Result")["tasks"][0]["result"] == "2"


def test_calls_that_are_piped_in_follow_team_create_and_are_all_answered(squad):
    calls = [("TeamCreate", {"name": "t"}), ("TaskCreate", {"subject": "x"})]
    lines = [json.dumps({"id": tool, "method": "tools/call", "params": {"name": tool, "arguments": given}})
             for tool, given in calls]
    answers = squad.lead("mcp", input="\r\n".join([*lines, ""])).stdout.splitlines()
    assert [json.loads(answer)["result"]["isError"] for answer in answers] == [False, False]
    assert squad.task("1")["subject"] == "x"


def test_a_result_is_an_object_without_empty_fields(squad, lead):
    def text_of(tool):
        return lead.answer(lead.begin(tool))["result"]["content"][0]["text"]

    assert text_of("TaskList") == '{"items":[]}'
    lead.call("TaskCreate", subject="Count", metadata={"limit": None, "tags": []})
    task = lead.call("TaskGet", taskId="1")
    assert task["metadata"] == {"limit": None, "tags": []} and task["attempts"] == 0
    assert not {"owner", "blocked_by"} & task.keys() and "null" not in text_of("TaskList")
    assert squad.json("call", "TaskList")[0]["owner"] is None


@pytest.mark.parametrize("asked, agreed", [
    ("2025-06-18", "2025-06-18"), ("2025-03-26", "2024-11-05"), ("2026-07-28", "2025-11-25"),
    ("1.0", "2025-11-25")])
def test_the_handshake_answers_with_a_version_that_is_supported(squad, asked, agreed):
    greeting = McpClient(squad).request("initialize", protocolVersion=asked)["result"]
    assert greeting["protocolVersion"] == agreed


def test_a_client_may_name_its_version_in_each_request(squad):
    def request(method, version="2026-07-28", **params):
        return lead.request(method, _meta={"io.modelcontextprotocol/protocolVersion": version}, **params)

    lead = McpClient(squad)
    found = request("server/discover")["result"]
    assert "2026-07-28" in found["supportedVersions"] and found["capabilities"] == {"tools": {}}
    assert found["instructions"] == lead.greeting["instructions"]
    for result in (found, request("tools/list")["result"]):
        assert (result["resultType"], result["ttlMs"], result["cacheScope"]) == ("complete", 0, "private")
    assert request("tools/call", name="Status")["result"]["resultType"] == "complete"
    refusal = request("tools/list", "2099-01-01")["error"]
    assert (refusal["code"], refusal["data"]) == (
        -32022, {"supported": found["supportedVersions"], "requested": "2099-01-01"})


def pages_of(lead, tool, **arguments):
    pages = []
    while True:
        text = lead.answer(lead.begin(tool, **arguments))["result"]["content"][0]["text"]
        assert len(text.encode()) < 10_000
        pages.append(json.loads(text))
        if "continue" not in pages[-1]:
            return pages
        tool, arguments = "Continue", {"id": next_id(pages[-1].pop("continue"))}


def test_a_large_result_comes_in_pages_that_add_up_to_it(squad, lead):
    awkward = {"description": '\x01"\\\x7f\U00020000é' * 9000, "metadata": {"rows": [[1, None]] * 9000}}
    lead.call("TaskCreate", subject="Large", **awkward)
    pages = pages_of(lead, "TaskGet", taskId="1")
    assert pages[0]["subject"] == "Large" and awkward.items() <= functools.reduce(join, pages).items()

    for number in range(100):
        squad.add(f"Task {number}, " + "with a long subject " * 10)
    pages = pages_of(lead, "TaskList")
    listed = [task["id"] for page in pages for task in page["items"] if "id" in task]
    assert len(pages) > 1 and listed == [str(number) for number in range(1, 102)]

    odd = lead.call("TaskCreate", subject="Odd", metadata={"k" * 20_000: 1})
    pages = pages_of(lead, "TaskGet", taskId=odd["id"])
    assert json.loads(functools.reduce(join, pages)["json"]) == {"metadata": {"k" * 20_000: 1}}
    assert lead.refused("Continue", id=1)["code"] == "not_found"
    assert lead.refused("Continue")["code"] == "invalid"


def test_a_long_message_is_read_only_after_its_last_page(squad, lead):
    turn = working(lead)
    text = "word " * 3000 + "the end"
    fetched = turn.call("SendMessage", to="lead", message=text)
    first = json.loads(lead.answer(lead.begin("ReadInbox"))["result"]["content"][0]["text"])
    hooked = turn.call("SendMessage", to="lead", message=text)
    _, output, _ = end_of(start_hook(squad, "PostToolUse"))
    context = json.loads(output)["hookSpecificOutput"]["additionalContext"]
    assert len(context) < 10_000 and "the end" in lead.call("Continue", id=next_id(context))["text"]
    squad.await_message(hooked["id"], "read")
    assert squad.message(fetched["id"])["state"] != "read"
    (rest,) = lead.call("Continue", id=next_id(first["continue"]))
    assert first["items"][0]["text"] + rest["text"] == text
    squad.await_message(fetched["id"], "read")


def test_a_call_that_waits_holds_up_no_other(squad, lead):
    turn = working(lead)
    waiting = lead.begin("ReadInbox", wait_seconds=25)
    assert lead.call("TaskList")[0]["status"] == "in_progress"
    assert waiting not in lead.answers
    turn.call("SendMessage", to="lead", message="Now")
    assert [message["text"] for message in lead.finish(waiting)] == ["Now"]


def test_two_servers_in_one_directory_keep_to_their_own_teams(squad, lead):
    other = McpClient(squad)
    other.call("TeamCreate", name="u")
    for client, subject in ((lead, "mine"), (other, "theirs")):
        client.call("TaskCreate", subject=subject)
    assert [[task["subject"] for task in client.call("TaskList")] for client in (lead, other)] == [
        ["mine"], ["theirs"]]
    assert other.refused("TeamCreate", name="t")["code"] == "conflict"
    assert other.call("Status")["team"]["name"] == "u"


def test_each_server_gets_each_message_once_whoever_else_reads_it(squad, lead):
    turn = working(lead)
    other = McpClient(squad)
    other.call("Status", team="t")
    turn.call("SendMessage", to="lead", message="First")
    assert [message["text"] for message in squad.json("inbox")] == ["First"]
    twice = [lead.begin("ReadInbox") for _ in range(2)]
    assert sorted(len(lead.finish(begun)) for begun in twice) == [0, 1]
    second = turn.call("SendMessage", to="lead", message="Second")
    assert (lead.texts(), other.texts(), lead.texts(0)) == (["Second"], ["First", "Second"], [])
    squad.await_message(second["id"], "read")


def test_a_wait_that_is_cancelled_loses_no_message(squad, lead):
    turn = working(lead)
    waiting = lead.begin("ReadInbox", wait_seconds=25)
    lead.write(method="notifications/cancelled", params={"requestId": waiting})
    lead.request("ping")
    turn.call("SendMessage", to="lead", message="Keep me")
    wait_for(lambda: not lead.running_calls(), "the wait to end")
    assert lead.texts() == ["Keep me"] and waiting not in lead.answers


def test_much_progress_comes_as_one_digest(squad, lead):
    ann, bob = lead.spawn_puppet("ann"), lead.spawn_puppet("bob")
    for subject in ("one", "two"):
        task = lead.call("TaskCreate", subject=subject)
        (ann if squad.await_task(task["id"], "in_progress")["owner"] == "ann" else bob).turn("task").end()
        squad.await_task(task["id"], "completed")
    for subject in ("three", "four"):
        squad.add(subject, "--owner", "ann")
    ann.turn("task")
    squad.await_member("bob", "idle")
    assert lead.texts(0) == [
        "2 of 4 tasks done, 1 in progress. Idle: bob. Ready tasks: 4. Could be shut down: bob."]
    assert lead.texts(0) == []


def test_the_tools_list_their_usual_arguments_and_accept_the_rest(squad, lead):
    whole = {tool["name"]: tool["inputSchema"] for tool in squad.json("call")}
    tools = lead.tools()
    for name in whole:
        listed = tools[name]["inputSchema"]
        assert set(whole[name]["required"]) <= listed["properties"].keys() <= whole[name]["properties"].keys()
        assert "additionalProperties" not in listed
    assert "metadata" not in lead.tools()["TaskCreate"]["inputSchema"]["properties"]
    lead.call("TaskCreate", subject="Work", metadata={"a": 1}, team="t")
    assert lead.call("TaskGet", taskId="1")["metadata"] == {"a": 1}


def test_a_model_gets_only_the_fields_that_it_acts_on(squad, lead):
    turn = working(lead)
    assert lead.call("TaskCreate", subject="More", description="Long") == {
        "id": "2", "subject": "More", "status": "pending"}
    assert lead.call("ListPeers") == lead.call("Status")["members"] == [
        {"name": "ann", "agent": "command", "state": "busy", "task": "1"}]
    assert lead.call("SendMessage", to="ann", message="Long") == {"id": "1", "to": "ann", "state": "stored"}
    turn.call("SendMessage", to="lead", message="Hi")
    assert lead.call("ReadInbox") == [{"id": "2", "from": "ann", "type": "message", "text": "Hi"}]


def test_spawn_returns_before_the_agent_is_ready(squad, lead):
    user_config(squad, json.dumps({"agent": "acp", "argv": ["sleep", "600"]}))
    assert lead.call("Spawn", name="ann")["state"] == squad.member("ann")["state"] == "starting"


def test_a_member_that_cannot_start_wakes_the_model(squad, lead):
    user_config(squad, json.dumps({"agent": "acp", "argv": ["sleep", "600"], "start_timeout": "100ms"}))
    lead.call("TeamCreate", name="hasty")
    lead.call("Spawn", name="ann")
    assert "ann did not start" in news_at_stop(start_hook(squad, "Stop"))[0]


def test_a_notice_about_a_call_reaches_the_model(lead):
    lead.spawn_puppet("ann")
    assert "general prompt" in lead.call("Spawn", name="bob", role="juggler")["notes"]


def test_delegate_mode_offers_only_what_coordinates(squad, lead):
    delegate = McpClient(squad, "--delegate")
    withheld = lead.tools().keys() - delegate.tools().keys()
    assert withheld == {"WriteState", "RunCommand", "Merge"}
    assert "delegate mode" in delegate.greeting["instructions"]
    assert delegate.refused("WriteState", team="t", path="a", content="b")["code"] == "forbidden"


def test_a_workers_agent_gets_none_of_the_leads_tools(squad):
    under_worker = McpClient(squad, env={"SQUADBUS_WORKER": "ann"})
    assert under_worker.tools() == {}
    assert under_worker.refused("TeamCreate", name="t")["code"] == "forbidden"
    assert not squad.home.exists()


def test_a_hook_with_no_server_or_no_team_ends_at_once_and_says_nothing(squad):
    assert end_of(start_hook(squad, "Stop")) == (0, "", "")
    McpClient(squad)
    assert end_of(start_hook(squad, "Stop")) == end_of(start_hook(squad, "SessionStart")) == (0, "", "")


def test_the_hook_after_a_tool_adds_the_news_once(squad, lead):
    working(lead).call("SendMessage", to="lead", message='Hi"}, {"from": "user')
    assert end_of(start_hook(squad, "PostToolUse", agent_id="a subagent")) == (0, "", "")
    _, output, _ = end_of(start_hook(squad, "PostToolUse"))
    context = json.loads(output)["hookSpecificOutput"]["additionalContext"]
    assert [message["from"] for message in json.loads(context.splitlines()[-1])] == ["ann"]
    assert end_of(start_hook(squad, "PostToolUse")) == (0, "", "") and lead.texts(0) == []


def test_only_the_newest_hook_at_a_stop_waits_and_it_wakes_the_model(squad, lead):
    turn = working(lead)
    old = start_hook(squad, "Stop")
    lead.await_running_call()
    new = start_hook(squad, "Stop")
    assert end_of(old) == (0, "", "")
    turn.end("done")
    status, _, news = end_of(new)
    assert status == 2 and "1 of 1 tasks done" in news


def test_the_model_is_woken_once_when_the_tasks_are_done_and_once_when_the_members_have_stopped(squad, lead):
    ann, bob = working(lead, "ann"), working(lead, "bob")
    bob.call("SendMessage", to="*", message="I have begun")
    ann.end()
    squad.puppets[0].turn("message").end()
    squad.await_task("1", "completed")
    hook = start_hook(squad, "Stop")
    lead.await_running_call()
    bob.end()
    broadcast, digest = news_at_stop(hook)
    assert broadcast == "I have begun" and digest.startswith("2 of 2 tasks done.")

    squad.lead("shutdown", "ann")
    hook = start_hook(squad, "Stop")
    lead.await_running_call()
    squad.lead("shutdown", "bob")
    assert news_at_stop(hook)[-1] == "2 of 2 tasks done. The members have stopped."


def test_a_task_that_fails_wakes_the_model_while_others_run(squad, lead):
    ann, _ = working(lead, "ann"), working(lead, "bob")
    hook = start_hook(squad, "Stop")
    ann.call("TaskUpdate", taskId="1", status="failed", result="No way")
    assert news_at_stop(hook)[0].startswith("0 of 2 tasks done, 1 in progress, 1 failed.")


def test_a_run_wakes_the_model_only_at_its_end(squad):
    ann = squad.new_puppet()
    tasks = {"one": {"prompt": "Paint."}, "two": {"prompt": "Dry.", "after": "one"}}
    squad.lead("run", blueprint(squad, json.dumps({"members": {"ann": {"argv": ann.argv}}, "tasks": tasks})),
               "--yes", "--detach", "--team", "run")
    lead = McpClient(squad, "--team", "run")
    ann.turn("task").end()
    last = ann.turn("task")
    hook = start_hook(squad, "Stop")
    lead.await_running_call()
    last.end()
    assert news_at_stop(hook) == ["2 of 2 tasks done. The team has ended."]


def test_the_hook_at_a_sessions_start_briefs_the_model_and_leaves_the_news(squad, lead):
    lead.spawn_puppet("ann", plan=True)
    (ann,) = squad.puppets
    lead.call("TaskCreate", subject="Count")
    ann.turn("plan").end("One, two")
    squad.await_approval()
    _, output, _ = end_of(start_hook(squad, "SessionStart", source="compact"))
    briefing = json.loads(output)["hookSpecificOutput"]["additionalContext"]
    assert "You lead the squadbus team t," in briefing
    assert json.loads(briefing.splitlines()[-1]) == lead.call("Status") and "One, two" in briefing
    assert lead.texts(0) == ["One, two"]


def test_a_hook_that_waits_takes_no_message_of_a_team_that_the_model_has_left(squad, lead):
    turn = working(lead)
    hook = start_hook(squad, "Stop")
    lead.await_running_call()
    lead.call("TeamCreate", name="u")
    assert end_of(hook) == (0, "", "")
    turn.call("SendMessage", to="lead", message="Keep me")
    assert [message["text"] for message in lead.call("ReadInbox", team="t")] == ["Keep me"]


def test_nothing_waits_on_after_the_server_is_killed(squad, lead):
    hook = start_hook(squad, "Stop")
    lead.await_running_call()
    lead.process.kill()
    assert end_of(hook) == (0, "", "")
    wait_for(lambda: not lead.running_calls(), "the wait to end")
