"""`lead takeover` in tmux, with each real CLI's own interface."""

import json

import pytest
from crew import Repository
from real_agents import ALL_AGENTS, call
from screens import Screen
from squad import wait_for

pytestmark = pytest.mark.full
# What shows that the interface takes input.
READY = {"claude": "shift+tab", "codex": "for shortcuts", "gemini": "Type your message", "opencode": "ctrl+p",
         "copilot": "/ commands", "qwen": "Type your message"}


def say(screen, text, has_arrived):
    """An interface takes an Enter that comes right after other keys as part of a paste, so it is repeated."""
    screen.type(text)
    screen.expect(text)
    wait_for(lambda: has_arrived() or screen.press("Enter"), f"{text!r} to arrive")


@pytest.mark.parametrize("agent", ALL_AGENTS)
def test_the_user_and_the_member_share_one_conversation(squad, offline, agent):
    model = offline([{"when": "paint-job", "times": 1, "shell": "tail -f README.md"},
                     {"when": "paint it teal", "times": 1, "text": "teal-it-is"},
                     call("TaskUpdate", "handed back", taskId="1", status="completed")], agent)
    Repository.create(squad)
    squad.team()
    squad.lead("spawn", "ann", "--agent", agent, "--worktree")
    squad.add("paint-job", "--attempts", "1")
    wait_for(lambda: squad.pids_of("tail", "-f", "README.md"), "the agent's command")

    screen = Screen(squad, 120, 50).lead("takeover", "ann")
    if agent == "copilot":
        screen.expect("Do you trust")
        screen.press("Enter")
        screen.expect_gone("Do you trust")
    screen.expect(READY[agent], "What to do now")
    assert not squad.pids_of("tail", "-f", "README.md") and squad.member("ann")["state"] == "waiting"
    say(screen, "paint it teal", lambda: model.told("paint it teal"))
    assert "paint-job" in json.dumps(model.told("paint it teal")[0]["body"])
    screen.expect("teal-it-is")
    say(screen, "/exit" if agent == "opencode" else "/quit", lambda: "status=" in screen.text())
    screen.expect("ann goes on", "status=0")

    assert squad.await_task("1", "completed")["attempts"] == 1
    assert "teal-it-is" in json.dumps(model.await_told("handed back")["body"])
