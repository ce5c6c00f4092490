"""The four real CLIs at work, against a scripted model."""

import json
import time

import pytest
from real_agents import AGENTS, ALL_AGENTS, call
from squad import wait_for

pytestmark = pytest.mark.full
STEERED = ("claude", "codex", "opencode")
IDLE_SECONDS = 5


def hold(when, name):
    """A rule: the agent's shell waits until the test makes the file NAME.go."""
    return {"when": when, "times": 1,
            "shell": f"echo on >{name}.held; until [ -e {name}.go ]; do sleep 0.1; done; echo {name} went on"}


def complete(when, task, result="done"):
    return call("TaskUpdate", when, taskId=str(task), status="completed", result=result)


def message_states(squad):
    return {message["text"]: message["state"] for message in squad.json("messages")}


def await_read(squad, text):
    wait_for(lambda: message_states(squad).get(text) == "read", f"{text!r} to be read")


def last_request(model, text):
    """The whole conversation, as the model last saw it in a request that holds the text."""
    bodies = [json.dumps(request["body"]) for request in model.requests()]
    return [body for body in bodies if text in body][-1]


def offer_the_leads_tools(squad):
    """As a user does who leads teams from each of the agents."""
    lead = str(squad.bin / "lead")
    server = {"mcpServers": {"mine": {"command": lead, "args": ["mcp"]}}}
    for name, added in ((".claude.json", server), (".gemini/settings.json", server),
                        (".config/opencode/opencode.json",
                         {"mcp": {"mine": {"type": "local", "command": [lead, "mcp"]}}})):
        path = squad.user_home / name
        path.write_text(json.dumps(json.loads(path.read_text()) | added))
    with open(squad.user_home / ".codex/config.toml", "a") as settings:
        print(f'[mcp_servers.mine]\ncommand = "{lead}"\nargs = ["mcp"]\nomit_tools_from = ["deferred"]',
              file=settings)


def test_a_mixed_team_works_through_dependent_tasks_and_messages(squad, offline):
    rules = []
    for number, (agent, peer) in enumerate(zip(AGENTS, [*AGENTS[1:], "claude"]), 1):
        rules += [
            hold(f"job-of-{agent}", agent),
            # Codex leaves its command running, and turns to the message.
            call("SendMessage", f"urgent-for-{agent}" if agent in STEERED else f"{agent} went on",
                 to=peer, message=f"hello-from-{agent}"),
            complete(f"hello-from-{agent}", number, f"result-of-{agent}") | {"from": "tool"},
        ]
    # Gemini gets a message only between turns, and cannot complete its task before it has read the lead's.
    rules.append(complete("> urgent-for-gemini", AGENTS.index("gemini") + 1, "result-of-gemini"))
    # OpenCode gives no receipt before its turn ends, so it completes its task when it is reminded.
    last = AGENTS.index("opencode") + 1
    rules.append(complete(f"Task {last} is still open", last, "result-of-opencode"))
    model = offline(rules)
    offer_the_leads_tools(squad)
    squad.team()
    for agent in AGENTS:
        assert squad.json("spawn", agent, "--agent", agent)["state"] == "idle"
    assert model.requests() == []

    task = None
    for agent in AGENTS:
        task = squad.add(f"job-of-{agent}", "--owner", agent, *(["--after", task] if task else []))
    for number, agent in enumerate(AGENTS, 1):
        squad.await_file(f"{agent}.held")
        squad.lead("send", agent, f"urgent-for-{agent}")
        wait_for(lambda: message_states(squad)[f"urgent-for-{agent}"] != "stored")
        if agent in STEERED:
            wait_for(lambda: f"urgent-for-{agent}" in squad.lead("logs", agent).stdout)
        if agent != "codex":
            assert message_states(squad)[f"urgent-for-{agent}"] == "delivered"
        (squad.work / f"{agent}.go").touch()
        assert squad.await_task(number, "completed")["result"] == f"result-of-{agent}"

    wait_for(lambda: set(message_states(squad).values()) == {"read"}, "all messages to be read")
    members = [squad.await_member(agent, "idle") for agent in AGENTS]
    asked = len(model.requests())
    # Nothing is to happen, so there is no condition to wait for. The whole log has titles and counts too.
    logged = model.log.read_bytes()
    time.sleep(IDLE_SECONDS)
    assert model.log.read_bytes() == logged
    assert [squad.member(agent)["state"] for agent in AGENTS] == ["idle"] * len(AGENTS)
    for agent, earlier in zip(AGENTS, ("opencode", *AGENTS)):
        conversation = last_request(model, f"You are {agent},")
        assert conversation.count(f"You are {agent},") == 1
        assert conversation.count(f"> urgent-for-{agent}") == 1
        assert conversation.count(f"> hello-from-{earlier}") == 1
        assert agent == "claude" or f"> result-of-{earlier}" in conversation
        # In mid-turn, a message comes together with the result of the tool that was running.
        assert bool(model.told(f"> urgent-for-{agent}")[0]["results"]) == (agent in STEERED)
    assert all(member["tokens"] >= 100 and member["context_percent"] is not None for member in members)
    assert [bool(member["cost"]) for member in members] == [True, False, False, True]
    assert not any("TeamCreate" in json.dumps(request["body"]) for request in model.requests())

    assert squad.json("shutdown", "gemini")["state"] == "stopped"
    squad.lead("stop")
    assert len(model.requests()) == asked
    assert squad.workers() == {}
    assert squad.json("result")["tokens"] == sum(member["tokens"] for member in members)


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_writes_need_an_approved_plan_and_a_free_path(squad, offline, agent):
    def write(when, path):
        return {"when": when, "times": 1, "write": {"path": path, "content": "new\n"}}

    def then(**rule):
        return {"from": "tool", "times": 1, **rule}

    (squad.work / "theirs").mkdir()
    (squad.work / "secret.txt").write_text("contents-of-the-file")
    model = offline([
        write("Make a plan", "early.txt"),
        then(shell="echo new >early-shell.txt; echo shell-was-here"),
        {"when": "shell-was-here", "times": 1, "text": "first-plan"},
        {"when": "think again", "text": "second-plan"},
        write("approved your plan", "theirs/taken.txt"),
        then(write={"path": "mine.txt", "content": "new\n"}),
        then(tool="TaskUpdate", args={"taskId": "2", "status": "completed"}),
    ], agent)
    squad.team()
    squad.shell("other")
    squad.add("hold", "--paths", "theirs/*.txt", "--command", "sleep 600")
    squad.await_task(1, "in_progress")
    squad.lead("spawn", "a", "--agent", agent, "--plan")
    squad.add("change things")

    def await_plan(text):
        return wait_for(lambda: [plan["id"] for plan in squad.json("approvals") if plan["text"] == text])[0]

    squad.lead("reject", await_plan("first-plan"), "think again")
    plan = await_plan("second-plan")
    assert model.told("Read-only file system")
    assert sorted(path.name for path in squad.work.rglob("*")) == ["secret.txt", "theirs"]

    squad.lead("approve", plan)
    squad.await_task(2, "completed")
    assert sorted(path.name for path in squad.work.rglob("*")) == ["mine.txt", "secret.txt", "theirs"]
    assert "theirs/taken.txt is locked by other" in squad.lead("logs", "a").stdout
    assert agent not in STEERED or model.told("theirs/taken.txt is locked by other")
    conversation = last_request(model, "approved your plan")
    assert "first-plan" in conversation and conversation.count("You are a,") == 1

    squad.await_member("a", "idle")
    for text in ("/clear", "see @secret.txt and @" + str(squad.work / "secret.txt")):
        squad.lead("send", "a", text, "--wait")
        assert "first-plan" in json.dumps(model.await_told(f"> {text}")["body"])
        squad.await_member("a", "idle")
    assert "contents-of-the-file" not in model.log.read_text()


def test_a_busy_agent_may_refuse_to_shut_down_and_then_agree(squad, offline):
    def respond(when, request, **fields):
        return call("SendMessage", when, to="lead",
                    message={"type": "shutdown_response", "request_id": request, **fields})

    offline([hold("long-job", "first"), respond("> once", "1", approve=False, reason="nearly there"),
             respond("> twice", "3", approve=True), hold("", "second") | {"from": "tool"}], "claude")
    squad.team("--grace", "1m")
    squad.lead("spawn", "a", "--agent", "claude")
    squad.add("long-job")
    for name, reason, status in (("first", "once", 3), ("second", "twice", 0)):
        squad.await_file(f"{name}.held")
        with squad.start("shutdown", "a", "--reason", reason) as shutdown:
            wait_for(lambda: f"> {reason}" in squad.lead("logs", "a").stdout)
            (squad.work / f"{name}.go").touch()
            assert ("nearly there" in shutdown.communicate()[1]) == bool(status)
        assert shutdown.returncode == status
    assert squad.task(1)["status"] == "pending"
    assert [argv[1] for argv in squad.workers().values()] == ["host"]
