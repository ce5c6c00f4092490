"""Agents that converse: reminders, questions, stalls, restarts, and errors of their provider."""

import json

import pytest
from acp import await_approval, await_logs, install_as, logs, notices, spawn
from squad import wait_for

ASK_LEAD = ["tool", "SendMessage", {"to": "lead", "message": "Which colour?"}]


def test_an_open_task_gets_one_reminder_and_then_fails_with_the_last_words(squad):
    squad.team()
    spawn(squad, "a", [["forgotten", ["say", "done"]], ["Task 1 is still open", ["complete", 1]],
                       ["Task 2 is still open", ["say", "I would rather not"]]])
    squad.add("forgotten")
    squad.await_task(1, "completed")
    squad.add("neglected")
    assert "I would rather not" in squad.await_task(2, "failed")["error"]
    assert logs(squad, "a").count("is still open") == 2
    assert logs(squad, "a").count("You are a,") == 1


def test_a_worker_that_asked_a_question_waits_and_gives_up_its_seat(squad):
    squad.team("--max-workers", "1")
    spawn(squad, "a", [["paint", ["tool", "SendMessage", {"to": "b", "message": "Which colour?"}]],
                       ["> blue", ["complete", 1]]])
    spawn(squad, "b", [["Which colour", ["tool", "SendMessage", {"to": "a", "message": "blue"}]]])
    squad.add("paint", "--owner", "a")
    assert squad.await_task(1, "completed")["attempts"] == 1
    assert "is still open" not in logs(squad, "a") and logs(squad, "a").count("You are a,") == 1
    assert "member_parked" in [event["type"] for event in squad.events()]


def test_a_question_that_nobody_answers_does_not_hold_a_task_for_ever(squad):
    squad.team("--stall", "2s")
    spawn(squad, "a", [["*Do task 1", ASK_LEAD]])
    squad.add("paint")
    assert "none came" in squad.await_task(1, "failed")["error"]
    assert "No message has come for 2s" in logs(squad, "a")


def test_a_silent_agent_is_interrupted_and_asked_and_a_hung_one_replaced(squad):
    squad.team("--stall", "2s")
    spawn(squad, "a", [["silent", ["say", "hm"], ["await_cancel"]], ["You were interrupted", ["complete", 1]],
                       ["hanging", ["hang"]], ["left work behind", ["complete", 2]]])
    squad.add("silent")
    assert squad.await_task(1, "completed")["attempts"] == 1
    assert "stalled" in notices(squad)
    squad.add("hanging")
    assert squad.await_task(2, "completed")["attempts"] == 2
    assert logs(squad, "a").count("You are a,") == 2


def test_neither_a_running_tool_nor_a_wait_for_the_lead_is_a_stall(squad):
    squad.team("--stall", "2s")
    spawn(squad, "a", [["slow", ["sh", "sleep 3"], ["complete", 1]]], "--permissions", "ask")
    squad.shell("clock")
    squad.add("slow")
    approval = await_approval(squad)
    squad.await_task(squad.add("let time pass", "--command", "sleep 3"), "completed")
    squad.lead("approve", approval["id"])
    squad.await_task(1, "completed")
    assert "member_stalled" not in [event["type"] for event in squad.events()]


def test_a_conversation_that_cannot_be_resumed_starts_afresh(squad):
    squad.team()
    spawn(squad, "a", [["Make a plan", ["sh", "rm $XDG_STATE_HOME/*-*-*-*-*"], ["say", "my plan"]],
                       ["approved your plan", ["complete", 1]]], "--plan")
    squad.add("job")
    squad.lead("approve", await_approval(squad)["id"])
    assert squad.await_task(1, "completed")["attempts"] == 1
    said = logs(squad, "a")
    assert "no such session" in said and said.count("You are a,") == 2 and "The approved plan" in said


def test_members_on_one_agent_wait_out_a_rate_limit_together(squad):
    squad.team()
    spawn(squad, "a", [["limited", ["fail", 429, "Slow down, try again in 1h"]]])
    spawn(squad, "b", [])
    squad.agent("other", "true")
    squad.add("limited", "--owner", "a", "--attempts", "1")
    assert "Slow down" in squad.await_member("b", "waiting")["waiting_for"]
    squad.add("held", "--owner", "b")
    squad.lead("send", "b", "held too")
    squad.await_task(squad.add("free", "--owner", "other"), "completed")
    assert [squad.task(task)["status"] for task in (1, 2)] == ["in_progress", "pending"]
    assert "held too" not in logs(squad, "b")
    squad.lead("stop")
    assert squad.task(1)["status"] == "deferred"


def test_a_message_turn_goes_on_after_a_rate_limit(squad):
    squad.team()
    spawn(squad, "a", [["hello", ["say", "well"], ["fail", -32603, "Overloaded"]],
                       ["cut short by a limit", ["say", "as I was saying"]]])
    squad.lead("send", "a", "hello")
    assert await_logs(squad, "a", "as I was saying").count("> hello") == 1


def test_mail_that_waits_out_a_rate_limit_does_not_cost_the_member_its_lease(squad):
    squad.team()
    spawn(squad, "a", [["hello", ["fail", 429, "Slow down"]], ["hello", ["say", "hello to you"]]])
    squad.lead("send", "a", "hello")
    await_logs(squad, "a", "hello to you")
    assert "member_lost" not in [event["type"] for event in squad.events()]


@pytest.mark.parametrize("code, words", [(-32000, "Authentication required"), (429, "insufficient_quota"),
                                         (400, "Your credit balance is too low")])
def test_a_lost_login_or_credit_stops_the_member_and_frees_its_task(squad, code, words):
    squad.team()
    spawn(squad, "a", [["job", ["fail", code, words]]])
    squad.add("job", "--attempts", "1")
    assert words in squad.await_member("a", "stopped")["reason"]
    assert squad.await_task(1, "pending")["attempts"] == 0
    spawn(squad, "b", [["job", ["complete", 1]]])
    assert squad.await_task(1, "completed")["attempts"] == 1


def test_any_other_error_uses_an_attempt_and_unread_mail_bounces_in_the_end(squad):
    squad.team()
    spawn(squad, "a", [["*", ["fail", 400, "no such model"]]])
    squad.add("job", "--attempts", "2")
    assert "no such model (attempt 2 of 2)" in squad.await_task(1, "failed")["error"]
    squad.lead("send", "a", "hello")
    assert "no such model" in squad.await_member("a", "stopped")["reason"]
    assert logs(squad, "a").count("> hello") == 3
    assert [message["state"] for message in squad.json("messages") if message["to"] == "a"] == ["bounced"]


def test_long_garbled_and_odd_lines_do_not_end_the_turn(squad):
    squad.team()
    spawn(squad, "a", [["job", ["print", "Loading..."], ["print", "[1]"],
                        ["say", "nul \0 half \ud83d \\u0000\n"],
                        ["say", "x", 10_000_000], ["say", "x", 70_000_000], ["complete", 1]]])
    squad.add("job")
    assert squad.await_task(1, "completed")["attempts"] == 1
    said = await_logs(squad, "a", '"completed"')
    assert "Loading..." in said and "nul \ufffd half \ufffd \\u0000" in said and "over the limit" in said


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_a_missing_agent_is_named_with_the_way_to_get_it(squad, agent):
    (squad.folder / "empty").mkdir()
    squad.env["PATH"] = str(squad.folder / "empty")
    squad.team()
    result = squad.lead("spawn", "a", "--agent", agent, status=None)
    assert result.returncode != 0 and agent in result.stderr and "npm install -g" in result.stderr
    assert all(argv[1] == "host" for argv in squad.workers().values())


def test_an_agent_that_only_its_host_lacks_is_named_too(squad):
    (squad.folder / "empty").mkdir()
    squad.env["PATH"] = str(squad.folder / "empty")
    squad.team()
    squad.shell("starts-the-host")
    install_as(squad, "gemini", [])
    message = squad.refused("spawn", "a", "--agent", "gemini", status=1)["message"]
    assert "gemini: not found on the PATH" in message and "npm install -g" in message


def test_an_agent_that_dies_at_the_start_fails_the_spawn_with_its_own_words(squad):
    squad.team()
    error = squad.refused("spawn", "a", "--agent", "acp", "--", "sh", "-c", "echo log in first >&2; exit 3",
                          status=1)
    assert "exited with status 3: log in first" in error["message"]
    assert "Method not found" in spawn(squad, "b", [], "--model", "big", status=1)["error"]["message"]


def test_a_run_whose_agent_never_becomes_ready_fails_after_one_start_with_its_words(squad):
    (squad.work / "b.yaml").write_text("members: {a: {}}\ntasks: {only: {member: a, prompt: Go.}}\n")
    script = "seq 1000 >&2; echo 'No login.' >&2; printf 'Paste your code: '; exec sleep 600"
    ended = squad.lead("run", "b.yaml", "--yes", "--start-timeout", "3s", "--agent", "acp", "--", "sh", "-c",
                       script, status=1)
    for words in ("did not become ready in 3s", "No login.", "Paste your code:"):
        assert words in ended.stdout
    assert len(squad.happened("member_starting")) == 1 and squad.member("a")["state"] == "failed"


def test_a_refreshed_login_reaches_the_user_and_the_other_way_but_a_logout_does_not(squad):
    copy = "$GEMINI_CLI_HOME/.gemini/oauth_creds.json"
    login, secret = squad.user_home / ".gemini/oauth_creds.json", squad.user_home / ".ssh/key.json"
    for path, token in ((login, "first"), (secret, "secret")):
        path.parent.mkdir()
        path.write_text(json.dumps({"refresh_token": token}))
    install_as(squad, "gemini", [
        ["refresh", ["sh", f"sed s/first/second/ {copy} >{copy}.new && mv {copy}.new {copy}"]],
        ["await", ["sh", f"until grep -q third {copy}; do sleep 0.1; done; echo seen >seen"]],
        ["log out", ["sh", f"echo '{{}}' >{copy}; sleep 0.3; ln -sf {secret} {copy}; sleep 0.3; rm {copy}"],
         ["say", "logged out"]]])
    squad.team()
    squad.lead("spawn", "a", "--agent", "gemini")
    squad.lead("send", "a", "refresh")
    wait_for(lambda: "second" in login.read_text(), "the worker's token to reach the user")
    login.write_text(json.dumps({"refresh_token": "third"}))
    squad.lead("send", "a", "await")
    squad.await_file("seen")
    squad.lead("send", "a", "log out")
    await_logs(squad, "a", "logged out")
    squad.lead("stop")
    assert json.loads(login.read_text()) == {"refresh_token": "third"}
    assert login.stat().st_mode & 0o077 == 0


def test_a_task_that_escalates_gets_the_same_agent_and_then_a_fresh_one(squad):
    install_as(squad, "gemini", [["*Do task 1", ["tool", "TaskUpdate", {"taskId": "1", "status": "failed"}]]])
    (squad.work / "b.yaml").write_text(
        "on_failure: escalate\nmembers: {a: {}}\ntasks: {hard: {prompt: Try}}\n")
    squad.lead("run", "b.yaml", "--yes", "--agent", "gemini", status=6)
    prompts = logs(squad, "a").split("Do task 1")[:-1]
    assert [("You are a," in text, "The last attempt failed" in text) for text in prompts] == [
        (True, False), (False, True), (True, True)]
