"""Questions from the agents' real CLIs, with AskLead and with their own tools for asking."""

import json

import pytest
from blueprints import write
from real_agents import ALL_AGENTS, call
from squad import wait_for

pytestmark = pytest.mark.full

COLOURS = [{"label": "red", "description": "Warm"}, {"label": "blue", "description": "Cool"}]
COLOUR = {"question": "Which colour?", "header": "Colour", "multiSelect": False, "options": COLOURS}
FINISH = {"question": "Which finish?", "header": "Finish", "multiSelect": True,
          "options": [{"label": "matt", "description": "Dull"}, {"label": "gloss", "description": "Shiny"}]}


def complete(when, task):
    return call("TaskUpdate", when, taskId=str(task), status="completed")


def await_questions(squad, count):
    return wait_for(lambda: len(found := squad.json("approvals")) == count and found, f"{count} questions")


def test_two_claude_members_each_get_their_own_answer_and_a_later_task_gets_both(squad, offline):
    model = offline([call("AskUserQuestion", "paint-job", questions=[COLOUR, FINISH]),
                     call("AskLead", "port-job", question="Which port?", options=["80", "8080"]),
                     complete("eggshell", 1), complete("8443", 2), complete("review-job", 3)], "claude")
    squad.team()
    for name, job in (("ann", "paint-job"), ("bob", "port-job")):
        squad.lead("spawn", name, "--agent", "claude")
        squad.add(job, "--owner", name, "--attempts", "1")
    asked = {question["text"].split("?")[0]: question for question in await_questions(squad, 3)}
    colour, finish, port = (asked[f"Which {word}"] for word in ("colour", "finish", "port"))
    assert (colour["from"], colour["options"]) == ("ann", ["red: Warm", "blue: Cool"])
    assert "several" in finish["text"] and (port["from"], port["options"]) == ("bob", ["80", "8080"])

    squad.lead("answer", finish["id"], "eggshell")
    squad.lead("answer", colour["id"], "2")
    squad.await_task(1, "completed")
    # AskLead returns before the CLI would give up on it, and the answer then starts a turn.
    model.await_told("has not answered yet")
    squad.await_member("bob", "waiting")
    squad.lead("answer", port["id"], "8443")
    squad.await_task(2, "completed")

    (painting,), (porting,) = model.told("eggshell"), model.told("8443")
    assert "blue: Cool" in painting["results"][0] and "eggshell" in painting["results"][0]
    painting, porting = json.dumps(painting["body"]), json.dumps(porting["body"])
    assert "paint-job" in painting and "port-job" not in painting
    assert "port-job" in porting and "paint-job" not in porting and "is still open" not in porting

    squad.lead("spawn", "cy", "--agent", "claude", "--role", "reviewer")
    squad.add("review-job", "--owner", "cy")
    prompt = "".join(model.await_told("review-job")["user"])
    assert all(text in prompt for text in ("> Which port?", "> 8443", "> blue: Cool", "> eggshell"))


def test_claude_goes_on_when_nobody_answers(squad, offline):
    model = offline([call("AskUserQuestion", "paint-job", questions=[COLOUR]),
                     call("TaskUpdate", "Nobody has answered", taskId="1", status="completed",
                          result="Painted.\nAssumed: red")], "claude")
    squad.team("--stall", "5s")
    squad.lead("spawn", "ann", "--agent", "claude")
    (question,) = squad.json("wait", squad.add("paint-job"))["questions"]
    assert (question["answer"], question["assumed"]) == (None, "red")
    assert not model.told("User has answered")


def test_a_member_without_ask_lead_cannot_ask_with_its_own_tool(squad, offline):
    offline([call("AskUserQuestion", "paint-job", questions=[COLOUR]), complete("may not ask", 1)], "claude")
    squad.team()
    squad.lead("spawn", "ann", "--agent", "claude", "--exclude-tools", "AskLead")
    assert squad.json("wait", squad.add("paint-job"))["questions"] == []


@pytest.mark.parametrize("agent, tool, arguments, answer", [
    ("codex", "request_user_input_async",
     {"questions": [{"title": "Which colour?", "options": ["red", "teal"]}]}, "2"),
    ("codex", "send_message_to_user_async", {"message": "Which colour?"}, "teal"),
    ("codex", "request_user_input", {"questions": [COLOUR | {"id": "colour"}]}, "teal"),
    ("qwen", "ask_user_question", {"questions": [COLOUR]}, "teal"),
    *((agent, "AskLead", {"question": "Which colour?"}, "teal")
      for agent in ALL_AGENTS if agent != "claude")])
def test_a_question_and_its_answer_get_through(squad, offline, agent, tool, arguments, answer):
    model = offline([call(tool, "paint-job", **arguments), complete("teal", 1)], agent)
    if tool == "request_user_input":
        config = squad.user_home / ".codex/config.toml"
        turned_on = "[features]\ndefault_mode_request_user_input = true"
        write(config, config.read_text().replace("[features]", turned_on))
    squad.team()
    squad.lead("spawn", "ann", "--agent", agent)
    squad.add("paint-job", "--attempts", "1")
    question = squad.await_approval()
    assert (question["kind"], question["text"], question["task"]) == ("question", "Which colour?", "1")
    squad.await_member("ann", "waiting")
    squad.lead("answer", question["id"], answer)
    squad.await_task(1, "completed")
    assert model.told("teal") and not model.told("is still open")
    offered = model.requests()[0]["tools"]
    assert agent in ("codex", "qwen") or not {"ask_user", "question"} & set(offered)
