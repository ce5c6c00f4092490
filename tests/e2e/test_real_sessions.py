"""Compaction, relays and a task's own model, with the real CLIs."""

import json

import pytest
from real_agents import call
from squad import wait_for

pytestmark = pytest.mark.full
# A member's model, and a task's.
MODELS = {"claude": ("claude-sonnet-4-6", "claude-opus-4-6"), "codex": ("gpt-5.4", "gpt-5.5")}


@pytest.mark.parametrize("agent", MODELS)
def test_an_agent_changes_model_compacts_and_hands_over(squad, offline, agent):
    usual, special = MODELS[agent]
    rules = [call("TaskUpdate", f"## Task {n}:", taskId=str(n), status="completed", result=f"did {n}")
             for n in (1, 2, 3, 4)]
    model = offline([{"when": "fresh agent is about to", "text": "The pool lives in db.py."}, *rules], agent)
    squad.lead("session", "feature", "--yes", "--agent", agent, "--model", usual, "--compact-every", 3)
    assert squad.lead("do", "first-job for the api").stdout == "did 1\n"
    squad.lead("do", "second-job for the api", "--model", special)
    squad.lead("do", "third-job for the api")
    second, third = model.await_told("## Task 2:"), model.await_told("## Task 3:")
    assert (second["model"], third["model"]) == (special, usual)
    assert "first-job" in json.dumps(second["body"]) and "second-job" in json.dumps(third["body"])

    wait_for(lambda: squad.member("backend")["compactions"] == 1, "the compaction")
    assert "fresh agent has taken over" in squad.lead("relay", "backend").stdout
    assert squad.lead("state", "get", "relay/backend.md").stdout == "The pool lives in db.py.\n"
    squad.lead("do", "fourth-job for the api")
    first_prompt = model.await_told("## Task 4:")
    assert "The pool lives in db.py." in "".join(first_prompt["user"])
    assert "fresh agent is about to" not in json.dumps(first_prompt["body"])
    if agent == "claude":
        assert any("Keep file locations" in text and "You are backend" not in text
                   for request in model.requests() for text in request["user"])
