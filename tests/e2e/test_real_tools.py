"""What the real CLIs pass on to their models of large and slow results."""

import json
import re

import pytest
from crew import Repository
from real_agents import AGENTS, ALL_AGENTS, call
from squad import PATIENCE, wait_for

pytestmark = pytest.mark.full
# Codex allows a model that it does not know only 10,000 bytes of a result.
MEMBERS = {agent: ["--agent", agent] for agent in ALL_AGENTS}
MEMBERS["other"] = ["--agent", "codex", "--model", "other"]
GOES_ON = [call("Continue", f"call Continue with id {number}.", id=number) | {"from": "tool"}
           for number in range(1, 40)]
LINES = 900


def lines(kind):
    """Quotes grow when they are escaped, and the rarer characters cost a token for each byte."""
    return "".join(f'{kind}-{number}. "\\" {chr(0x20000 + number) * 8} déjà\n' for number in range(LINES))


def numbers_seen(model, kind):
    """In any request's new input, as an agent may drop old results from a long conversation."""
    told = "\n".join(part for request in model.requests() for part in request["user"] + request["results"])
    return sorted({int(number) for number in re.findall(rf"{kind}-(\d+)\.", told)})


def await_tool(squad, name):
    wait_for(lambda: re.search(rf"\* .*{name}", squad.lead("logs", "a").stdout), f"a call of {name}")


def complete(when, task):
    return call("TaskUpdate", when, taskId=str(task), status="completed")


@pytest.mark.parametrize("member", MEMBERS)
def test_every_line_of_a_large_text_reaches_the_model(squad, offline, member):
    """In a prompt, a file, a fetched message, one in mid-turn and a gate's error. A list arrives too."""
    model = offline([*GOES_ON,
                     call("ReadState", "prompt-899.", path="notes.md"),
                     call("TaskList", "note-899."),
                     call("ReadInbox", "listed-job", wait_seconds=25),
                     {"when": "mail-899.", "times": 1, "shell": "until [ -e go ]; do sleep 0.1; done"},
                     complete("gated-job", 2)], MEMBERS[member][1])
    (squad.work / "errors").write_text(lines("error"))
    squad.team("--gate", "cat errors; false")
    squad.lead("state", "put", "notes.md", "-", input=lines("note"))
    squad.add("listed-job", "--command", "true")
    squad.lead("spawn", "a", *MEMBERS[member])
    squad.lead("send", "a", "-", input=lines("prompt"))
    model.await_told("listed-job")
    # Copilot CLI reports a call only when it has ended.
    if member != "copilot":
        await_tool(squad, "ReadInbox")
    squad.await_message(squad.json("send", "a", "-", input=lines("mail"))["id"], "read")
    steering = squad.json("send", "a", "-", input=lines("steer"))
    (squad.work / "go").touch()
    squad.await_message(steering["id"], "read")
    for kind in ("prompt", "note", "mail", "steer"):
        assert numbers_seen(model, kind) == list(range(LINES)), kind

    squad.add("gated-job")
    model.await_told("error-899.")
    errors = numbers_seen(model, "error")
    kept = squad.happened("task_vetoed")[0]["text"]
    assert errors == list(range(errors[0], LINES)) and f"error-{errors[0]}." in kept


@pytest.mark.parametrize("agent", AGENTS)
def test_a_fetched_message_is_read_only_when_a_model_has_answered_it(squad, offline, agent):
    model = offline([call("ReadInbox", "> wait-for-mail", wait_seconds=25),
                     {"when": "fetched-words", "times": 1, "wait": 600}], agent)
    squad.team()
    squad.lead("spawn", "a", "--agent", agent)
    squad.lead("send", "a", "wait-for-mail")
    await_tool(squad, "ReadInbox")
    message = squad.json("send", "a", "fetched-words")
    model.await_told("fetched-words")
    assert squad.message(message["id"])["state"] == "delivered"
    squad.lead("interrupt", "a")
    squad.await_message(message["id"], "read")
    last = model.requests()[-1]
    assert "fetched-words" in json.dumps(last["body"]) and last["rule"] is None


def test_a_gate_may_take_longer_than_an_agent_waits_for_a_tool(squad, offline):
    """All four at once, as the wait is what takes the time. The first run of each gate fails, and litters."""
    model = offline([*({**rule, "times": len(AGENTS)} for rule in GOES_ON),
                     *(complete(when, task) for task, agent in enumerate(AGENTS, 1)
                       for when in (f"job-of-{agent}", f"failed-for-{agent}"))])
    Repository.create(squad)
    shared = squad.folder / "shared"
    shared.mkdir()
    squad.team("--sandbox-writable", shared, "--gate",
               f"""mkdir {shared}/$SQUADBUS_WORKER || {{ test ! -e litter; exit; }}
                   touch litter; until [ -e {shared}/go ]; do sleep 0.2; done
                   echo failed-for-$SQUADBUS_WORKER; false""".replace("\n", ";"))
    for agent in AGENTS:
        squad.lead("spawn", agent, "--agent", agent, "--worktree")
        squad.add(f"job-of-{agent}", "--owner", agent)
    wait_for(lambda: all(re.search(r"\* .*Continue", squad.lead("logs", agent).stdout) for agent in AGENTS),
             "each to wait on", 3 * PATIENCE)
    (shared / "go").touch()
    assert [squad.await_task(task, "completed")["attempts"] for task in range(1, 5)] == [1] * 4
    assert all(model.told(f"failed-for-{agent}")[0]["results"] for agent in AGENTS)
    assert len(squad.happened("task_vetoed")) == len(AGENTS)
