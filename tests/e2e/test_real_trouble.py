"""The four real CLIs when things go wrong, and what they are started with."""

import json
import os
import random
import re
import signal

import pytest
from real_agents import ALL_AGENTS, call
from squad import wait_for

pytestmark = pytest.mark.full
MODELS = {"claude": "claude-opus-4-6", "codex": "gpt-5.5", "gemini": "gemini-3-flash-preview",
          "opencode": "anthropic/claude-opus-4-6", "copilot": "claude-opus-4.6", "qwen": "claude-sonnet-4-5"}
# The requests that an agent makes before it tells of a rate limit.
SILENT_TRIES = {"opencode": 6, "copilot": 6}


def complete(when, task):
    return call("TaskUpdate", when, taskId=str(task), status="completed")


def notices(squad):
    return "\n".join(message["text"] for message in squad.json("messages") if message["type"] == "notice")


def kill_agent(squad, name):
    """Kills the first process in the sandbox that is not the sandbox's own."""
    pid = squad.member(name)["pid"]
    for _ in ("bwrap", "its init", "the agent"):
        with open(f"/proc/{pid}/task/{pid}/children") as children:
            pid = int(children.read().split()[0])
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_a_rate_limit_an_interrupt_a_kill_and_a_bad_key(squad, offline, agent):
    """One after the other, as starting a CLI is what takes the time."""
    model = offline([
        {"when": "limited-job", "status": 429, "retry_after": 1, "times": SILENT_TRIES.get(agent, 1)},
        complete("limited-job", 1),
        {"when": "long-job", "times": 1, "shell": "echo on >first; sleep 601"},
        {"when": "try another way", "times": 1, "shell": "echo on >second; sleep 602"},
        complete("may have left work behind", 2),
        {"when": "locked-out-job", "status": 401, "text": "invalid x-api-key"},
    ], agent)
    squad.team()
    squad.lead("spawn", "a", "--agent", agent, "--model", MODELS[agent], "--effort", "low")

    squad.add("limited-job", "--attempts", "1")
    assert squad.await_task(1, "completed")["attempts"] == 1
    # Qwen Code waits out a short limit by itself.
    assert agent == "qwen" or "rate limit" in notices(squad) and "429" in notices(squad)
    first = model.requests()[0]
    assert first["model"] in MODELS[agent]
    assert agent in ("gemini", "copilot", "qwen") or '"effort": "low"' in json.dumps(first["body"])

    squad.add("long-job")
    squad.await_file("first")
    squad.lead("interrupt", "a")
    assert squad.await_member("a", "waiting")["task"] == "2"
    wait_for(lambda: ["sleep", "601"] not in squad.workers().values(), "its command to end")
    squad.lead("send", "a", "try another way")
    squad.await_file("second")

    kill_agent(squad, "a")
    assert squad.await_task(2, "completed")["attempts"] == 2
    resumed = json.dumps(model.await_told("killed by SIGKILL")["body"])
    assert "limited-job" in resumed and resumed.count("You are a,") == 1
    assert ["sleep", "602"] not in squad.workers().values()

    squad.add("locked-out-job", "--attempts", "1")
    member = squad.await_member("a", "stopped")
    assert f"on {member['host']}, {agent} was refused" in member["reason"] and "API" in member["reason"]
    assert member["reason"] in notices(squad)
    task = squad.task(3)
    assert task["status"] == "pending" and member["reason"] in task["stuck"]
    assert [argv[1] for argv in squad.workers().values()] == ["host"]


def state_of(squad, text):
    return next(message["state"] for message in squad.json("messages") if message["text"] == text)


def await_bounce(squad, text):
    wait_for(lambda: state_of(squad, text) == "bounced", f"{text!r} to bounce")
    assert any(message["type"] == "bounce" and message["to"] == "lead" and text in message["text"]
               for message in squad.json("messages"))


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_a_message_is_read_only_when_a_model_has_answered_it(squad, offline, agent):
    def await_read_once(text):
        wait_for(lambda: state_of(squad, text) == "read", f"{text!r} to be read")
        last = model.requests()[-1]
        assert last["status"] == 200 and json.dumps(last["body"]).count(f"> {text}") == 1
        squad.await_member("a", "idle")

    model = offline([
        {"when": "> limited", "status": 429, "retry_after": 1, "times": SILENT_TRIES.get(agent, 1)},
        {"when": "> slow", "times": 1, "wait": 600},
        {"when": "> refused-once", "times": 1, "status": 400},
        {"when": "> locked-out", "status": 401, "text": "invalid x-api-key"},
    ], agent)
    squad.team()
    squad.lead("spawn", "a", "--agent", agent)
    squad.lead("send", "a", "limited")
    await_read_once("limited")

    squad.lead("send", "a", "slow")
    model.await_told("> slow")
    assert state_of(squad, "slow") == "delivered"
    squad.lead("interrupt", "a")
    await_read_once("slow")
    assert model.requests()[-1]["rule"] is None

    squad.lead("send", "a", "refused-once")
    await_read_once("refused-once")

    squad.lead("send", "a", "locked-out")
    await_bounce(squad, "locked-out")
    assert "was refused" in squad.await_member("a", "stopped")["reason"]


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_message_in_mid_turn_that_is_always_refused_bounces(squad, offline, agent):
    model = offline([{"when": "> start", "times": 1,
                      "shell": "echo on >held; until [ -e go ]; do sleep 0.1; done"},
                     {"when": "> unwelcome", "status": 400, "text": "not with this model"}], agent)
    squad.team()
    squad.lead("spawn", "a", "--agent", agent)
    squad.lead("send", "a", "start")
    squad.await_file("held")
    wait_for(lambda: state_of(squad, "start") == "read")
    squad.lead("send", "a", "unwelcome")
    wait_for(lambda: "> unwelcome" in squad.lead("logs", "a").stdout)
    (squad.work / "go").touch()
    await_bounce(squad, "unwelcome")
    assert "not with this model" in squad.await_member("a", "stopped")["reason"]
    assert json.dumps(model.requests()[-1]["body"]).count("> unwelcome") == 1


def test_gemini_is_told_again_what_it_forgot_with_a_cancelled_turn(squad, offline):
    def await_conversation(text):
        body = json.dumps(model.await_told(text)["body"])
        squad.await_member("a", "idle")
        return [body.count(part) for part in ("You are a,", "> first-order", "> second-order")]

    model = offline([{"when": "first-order", "times": 1, "shell": "true"},
                     {"from": "tool", "times": 1, "status": 429},
                     {"when": "second-order", "times": 1, "shell": "echo on >held; sleep 600"}], "gemini")
    squad.team()
    squad.lead("spawn", "a", "--agent", "gemini")
    squad.lead("send", "a", "first-order")
    assert await_conversation("cut short by a limit") == [1, 1, 0]

    # It keeps a turn that is cancelled within a tool.
    squad.lead("send", "a", "second-order")
    squad.await_file("held")
    squad.lead("interrupt", "a")
    squad.await_member("a", "idle")
    squad.lead("send", "a", "third-order")
    assert await_conversation("third-order") == [1, 1, 1]


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_a_line_of_ten_megabytes_does_not_end_the_turn(squad, offline, agent):
    # Gemini CLI takes repeated text for a loop, and cuts it off.
    line = "many words " + random.Random(0).randbytes(5_000_000).hex(" ", 8)
    offline([complete("wordy-job", 1) | {"text": line}], agent)
    squad.team()
    squad.lead("spawn", "a", "--agent", agent)
    squad.add("wordy-job")
    assert squad.await_task(1, "completed")["attempts"] == 1
    said = wait_for(lambda: re.search(r"\* .*TaskUpdate", logs := squad.lead("logs", "a").stdout) and logs)
    assert "many words" in said and "is still open" not in said


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_compaction_is_counted(squad, offline, agent):
    offline([{"when": "full-job", "times": 1, "shell": "true", "usage": {"input": 990_000}},
             complete("is still open", 1)], agent)
    squad.team()
    squad.lead("spawn", "a", "--agent", agent)
    squad.lead("send", "a", "warm up", "--wait")
    squad.await_member("a", "idle")
    squad.add("full-job")
    squad.await_task(1, "completed")
    member = squad.await_member("a", "idle")
    assert member["compactions"] == 1 and member["tokens"] > 990_000 and member["context_percent"] < 10


def deny_touch(home, agent):
    if agent == "claude":
        path, rules = ".claude/settings.json", json.dumps({"permissions": {"deny": ["Bash(touch denied)"]}})
    elif agent == "codex":
        path = ".codex/rules/own.rules"
        rules = 'prefix_rule(pattern=["touch", "denied"], decision="forbidden")'
    elif agent == "gemini":
        path = ".gemini/policies/own.toml"
        rules = ('[[rule]]\ntoolName="run_shell_command"\ncommandPrefix="touch denied"\n'
                 'decision="deny"\npriority=500')
    elif agent == "copilot":
        return ["--", "--deny-tool=shell(touch denied)"]
    elif agent == "qwen":
        path = ".qwen/settings.json"
        rules = json.dumps(json.loads((home / path).read_text())
                           | {"permissions": {"deny": ["Bash(touch denied)"]}})
    else:
        path = ".config/opencode/config.json"
        rules = json.dumps({"permission": {"bash": {"touch denied": "deny"}}})
    (home / path).parent.mkdir(parents=True, exist_ok=True)
    (home / path).write_text(rules)
    return []


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_the_users_deny_rules_hold_and_the_rest_is_put_to_the_lead(squad, offline, agent):
    steps = [{"from": "tool", "times": 1, "shell": f"touch {name}"}
             for name in ("refused", "allowed", "allowed")]
    offline([{"when": "asking-job", "times": 1, "shell": "touch denied"}, *steps,
             complete("", 1) | {"from": "tool"}], agent)
    words = deny_touch(squad.user_home, agent)
    settings = {path: path.read_bytes() for path in squad.user_home.rglob("*") if path.is_file()}
    squad.team()
    squad.lead("spawn", "a", "--agent", agent, "--permissions", "ask", *words)
    squad.add("asking-job")

    first = wait_for(lambda: squad.json("approvals"))[0]
    assert first["kind"] == "permission" and "touch refused" in first["text"]
    squad.lead("reject", first["id"], "not that one")
    second = wait_for(lambda: squad.json("approvals"))[0]
    assert "touch allowed" in second["text"]
    squad.lead("approve", second["id"], "--always")
    squad.await_task(1, "completed")
    assert len(squad.json("approvals", "--all")) == 2
    reserved = [".claude"] if agent == "claude" else []
    assert sorted(path.name for path in squad.work.rglob("*")) == [*reserved, "allowed"]
    assert {path: path.read_bytes() for path in settings} == settings


def test_claude_codes_cost_stops_it_within_a_turn(squad, offline):
    offline([{"when": "dear-job", "times": 1, "shell": "true", "usage": {"output": 100_000}},
             {"from": "tool", "times": 1, "shell": "sleep 600"}, complete("go on with it", 1)], "claude")
    squad.team()
    squad.lead("spawn", "a", "--agent", "claude", "--budget", "0.5usd")
    squad.add("dear-job")
    assert "budget" in squad.await_member("a", "waiting")["waiting_for"]
    assert squad.task(1)["status"] == "in_progress"
    squad.lead("approve", squad.json("approvals")[0]["id"])
    squad.await_task(1, "completed")


def test_claude_code_uses_the_users_login_in_the_sandbox(squad, offline):
    model = offline([], "claude")
    del squad.env["ANTHROPIC_API_KEY"]
    squad.team()
    squad.lead("spawn", "out", "--agent", "claude")
    squad.lead("send", "out", "hello")
    assert "/login" in squad.await_member("out", "stopped")["reason"]

    (squad.user_home / ".claude").mkdir()
    (squad.user_home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": {
        "accessToken": "offline-dummy-token", "refreshToken": "offline-dummy-refresh",
        "expiresAt": 4102444800000, "scopes": ["user:inference"]}}))
    squad.lead("spawn", "in", "--agent", "claude")
    squad.lead("send", "in", "hello again")
    assert model.await_told("hello again")["status"] == 200


def test_the_lead_has_conversations_compacted_and_the_agents_are_briefed_again(squad, offline):
    able = ("claude", "codex", "opencode")
    model = offline([], *able)
    squad.team()
    squad.agent("plain", "true")
    for agent in able:
        squad.json("spawn", agent, "--agent", agent)
    assert "no turn yet" in squad.refused("compact", "claude")["message"]
    assert "kind of agent" in squad.refused("compact", "plain")["message"]
    for agent in able:
        squad.lead("send", agent, "first words")
        wait_for(lambda: (member := squad.member(agent))["tokens"] and member["state"] == "idle")

    assert [member["name"] for member in squad.json("compact")] == list(able)
    for agent in able:
        squad.lead("send", agent, f"later words for {agent}", "--wait")
        assert f"You are {agent}" in "".join(model.await_told(f"later words for {agent}")["user"])
        assert squad.member(agent)["compactions"] == 1
