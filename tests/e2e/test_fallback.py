"""Whom a rate limit holds, and going on with another agent. Stand-ins take the place of the CLIs."""

import json
import os
import shutil
import signal

import pytest
from acp import SOURCE, await_logs, install_as, logs, notices, spawn
from blueprints import by, plan, repository_config, user_config, write
from crew import Repository
from machines import join, listen
from mcp_client import McpClient
from squad import wait_for

FOR_DAYS = ["fail", 429, "Usage limit reached, try again in 96h"]
TAKES_OVER = "You take over"


def test_a_limit_holds_only_its_model_on_its_host_until_it_is_lifted(squad):
    squad.env["ACP_HAS_MODELS"] = "1"
    listen(squad)
    join(squad, "far")
    squad.team()
    spawn(squad, "ann", [["job", FOR_DAYS], ["task 1", ["complete", 1]]], "--model", "big")
    spawn(squad, "same", [], "--model", "big")
    spawn(squad, "small", [], "--model", "little")
    spawn(squad, "away", [], "--model", "big", "--hosts", "far")
    squad.add("job", "--owner", "ann")
    assert "lead lift" in squad.await_member("ann", "waiting")["waiting_for"]
    assert [member["name"] for member in squad.json("peers") if member["waiting_for"]] == ["ann", "same"]
    assert "ann, same (acp on " in notices(squad)
    assert [member["name"] for member in squad.json("lift")] == ["ann", "same"]
    assert squad.await_task(1, "completed")["attempts"] == 1
    assert "No member" in squad.lead("lift").stdout


def test_the_next_agent_gets_the_task_its_plan_and_what_was_said_and_done(squad):
    install_as(squad, "gemini", [["*" + TAKES_OVER, ["sh", "cp half whole"], ["complete", 2]]])
    squad.team()
    spawn(squad, "ann", [
        ["Task 1", ["say", "Nothing to do"]], ["Do task 1", ["complete", 1]],
        ["Task 2", ["say", "First one half, then the other"]],
        ["Do task 2", ["sh", "echo work >half"],
         ["tool", "WriteState", {"path": "ideas.md", "content": "Mind the gap"}],
         ["tool", "SendMessage", {"to": "lead", "message": "Half is done"}],
         ["say", "Now for the rest"], FOR_DAYS],
    ], "--plan", "--fallback", "gemini")
    for subject in ("early", "big job"):
        squad.add(subject, "--attempts", "1")
        approval = squad.await_approval()
        if subject == "early":
            squad.lead("send", "ann", "Use tabs", "--wait")
        squad.lead("approve", approval["id"])
    assert squad.await_task(2, "completed")["attempts"] == 1
    assert (squad.work / "whole").read_text() == "work\n"

    prompt = logs(squad, "ann").rpartition("You are ann,")[2]
    for text in ("big job", "> First one half", "> Use tabs", "> Half is done", "ideas.md", "for the rest"):
        assert text in prompt
    member = squad.member("ann")
    assert (member["agent"], member["argv"], member["fallback"]) == ("gemini", [], [])
    [event] = squad.happened("member_fell_back")
    assert event["task"] == "2" and "from acp to gemini" in event["text"] and "96h" in event["text"]
    assert "ann falls back from acp to gemini" in notices(squad) and "must wait" not in notices(squad)
    assert "ann: acp did task 1 and began task 2; gemini did task 2" in squad.lead("result").stdout
    assert [(share["agent"], share["completed"], share["began"]) for share in squad.json("result")["shares"]
            ] == [("acp", ["1"], "2"), ("gemini", ["2"], None)]


def test_in_a_session_a_tasks_tier_carries_over_and_cold_members_start_on_the_next_agent(squad):
    install_as(squad, "gemini", [[f"*## Task {task}", ["complete", task]] for task in (1, 2)])
    squad.lead("session", "feature", "--yes", "--fallback", "gemini", "--agent", "acp", "--",
               "/usr/bin/python3", "-c", SOURCE, json.dumps([["*## Task", FOR_DAYS]]))
    squad.lead("do", "Add an api endpoint", "--model", "opus")
    assert "- Model: pro" in squad.lead("state", "get", "tasks/task-001.md").stdout
    assert squad.json("do", "Fix the form component")["owner"] == "frontend"
    assert squad.member("frontend")["agent"] == "gemini" and logs(squad, "frontend").count("## Task 2") == 1


def test_a_message_that_met_the_limit_reaches_the_next_agent(squad):
    install_as(squad, "gemini", [["*> hello", ["say", "Gemini here"]]])
    squad.team()
    spawn(squad, "ann", [["hello", FOR_DAYS]], "--fallback", "gemini")
    squad.lead("send", "ann", "hello", "--wait")
    assert TAKES_OVER not in await_logs(squad, "ann", "Gemini here")


def test_a_short_limit_is_waited_out(squad):
    install_as(squad, "gemini", [])
    squad.team()
    spawn(squad, "ann", [["job", ["fail", 429, "Try again in 1s"]], ["job", ["complete", 1]]],
          "--fallback", "gemini")
    squad.await_task(squad.add("job"), "completed")
    assert squad.member("ann")["agent"] == "acp"


@pytest.mark.parametrize("words, agent", [("Your credit balance is too low", "gemini"),
                                          ("Please log in again", "acp")])
def test_it_falls_back_without_credit_but_stops_without_a_login(squad, words, agent):
    install_as(squad, "gemini", [["*job", ["complete", 1]]])
    squad.team()
    spawn(squad, "ann", [["job", ["fail", 400, words]]], "--fallback", "gemini")
    squad.add("job", "--attempts", "1")
    wait_for(lambda: squad.task(1)["status"] == "completed" or squad.member("ann")["state"] == "stopped")
    assert squad.member("ann")["agent"] == agent


def test_the_next_agent_has_its_own_variables_and_stays_within_the_budget(squad):
    install_as(squad, "gemini", [["*job", ["sh", "echo key=$GEMINI_API_KEY >second"], ["use", 600]]])
    squad.env["GEMINI_API_KEY"] = "dummy"
    squad.team()
    spawn(squad, "ann", [["hello", ["use", 600]],
                         ["job", ["sh", "echo key=$GEMINI_API_KEY >first"], FOR_DAYS]],
          "--fallback", "gemini", "--budget", "1000tok")
    squad.lead("send", "ann", "hello", "--wait")
    squad.add("job")
    assert "ann has used its budget of 1000tok" in squad.await_approval()["text"]
    assert [(squad.work / name).read_text() for name in ("first", "second")] == ["key=\n", "key=dummy\n"]


def test_a_shim_that_starts_after_the_change_removes_the_last_agents_folder_too(squad):
    install_as(squad, "gemini", [["job", FOR_DAYS], ["hello", ["say", "Hello"]]])
    write(squad.user_home / ".config/squadbus/agents/other.yaml", "command: [gemini]\n")
    squad.team()
    squad.lead("spawn", "ann", "--agent", "gemini", "--fallback", "other")
    [folder] = squad.home.glob("**/state/agent/.gemini")
    shim = squad.member("ann")["pid"]
    squad.lead("spawn", "bob", "--agent", "gemini")
    os.kill(shim, signal.SIGSTOP)
    squad.add("job", "--owner", "bob")
    wait_for(lambda: squad.member("ann")["agent"] == "other")
    os.kill(shim, signal.SIGKILL)
    squad.lead("send", "ann", "hello", "--wait")
    assert not folder.exists()


def test_a_host_that_does_not_allow_the_agent_keeps_the_member_waiting(squad):
    install_as(squad, "gemini", [])
    listen(squad)
    join(squad, "far", "--allow-agent", "acp")
    squad.team()
    spawn(squad, "ann", [["job", FOR_DAYS]], "--fallback", "gemini", "--hosts", "far")
    squad.add("job")
    member = squad.await_member("ann", "waiting")
    assert member["agent"] == "acp" and "far does not have the agent gemini" in member["waiting_for"]


@pytest.mark.parametrize("flags, words", [
    (["--fallback", "codex"], "npm install -g @openai/codex"),
    (["--fallback", "shell"], "cannot be a fallback"),
    (["--fallback", "gemeni"], "gemini"),
    (["--fallback", "gemini", "--budget", "5usd"], "gemini does not report its cost"),
])
def test_a_fallback_that_could_not_work_is_refused_at_once(squad, flags, words):
    install_as(squad, "gemini", [])
    squad.team("--price", "acp=1/1")
    refusal = squad.json("spawn", "ann", "--agent", "acp", *flags, "--", "true", status=None)
    assert words in refusal["error"]["message"] and squad.json("peers") == []


def fallbacks(squad, *flags):
    members = by("name", plan(squad, "feature", "Add it", "--agent", "claude", *flags)["members"])
    return {name: [(one["agent"], one["model"]) for one in member["fallback"]]
            for name, member in members.items()}


def test_the_proposal_shows_each_fallback_with_the_model_of_its_tier_and_who_pays(squad):
    Repository.create(squad, {"README.md": "A project\n"})
    squad.env["GEMINI_API_KEY"] = "dummy"
    assert not any(fallbacks(squad).values())
    found = fallbacks(squad, "--fallback", "claude,gemini,codex=small-one",
                      "--member", "tester.model=claude-haiku-4-5")
    assert found["architect"] == [("gemini", "pro"), ("codex", "small-one")]
    assert found["tester"][0] == ("gemini", "flash-lite")
    shown = squad.lead("run", "feature", "Add it", "--agent", "claude", "--fallback", "gemini", "--dry-run")
    assert "architect: gemini (pro)" in shown.stdout and "gemini on local: an API key" in shown.stdout


def test_a_repository_adds_one_only_when_it_is_trusted(squad):
    Repository.create(squad, {"README.md": "A project\n"})
    repository_config(squad, "fallback: gemini\n")
    assert squad.json("run", "feature", "Add it", "--dry-run", status=None)["error"]["code"] == "untrusted"
    assert fallbacks(squad, "--trust")["architect"] == [("gemini", "pro")]
    assert not any(fallbacks(squad, "--trust", "--fallback", "").values())


def test_a_models_members_get_the_users_fallback_and_any_other_needs_a_person(squad):
    install_as(squad, "gemini", [])
    shutil.copy(squad.user_home / "bin/gemini", squad.user_home / "bin/opencode")
    user_config(squad, "fallback: [gemini=flash]\n")
    lead = McpClient(squad)
    lead.call("TeamCreate", name="t")
    asked = lead.call("Spawn", name="bob", agent="gemini", fallback=["opencode"])["approval"]
    assert "opencode" in asked["text"] and squad.json("peers") == []
    lead.call("Spawn", name="ann", agent="gemini")
    assert squad.member("ann")["fallback"] == [{"agent": "gemini", "model": "flash"}]
