"""Two agents that answer each other for ever are held after 20 turns, and the lead decides."""

import pytest
from squad import wait_for

PEER_TURNS = 20
ANSWER = """cat > /dev/null; echo >> "$SQUADBUS_WORKER.turns"
    worker-shim call SendMessage '{"to": "%s", "message": "And you?"}'; true"""


@pytest.fixture
def approval(squad):
    """The question that the lead gets once the exchange has come to rest."""
    squad.team()
    squad.agent("ann", ANSWER % "bob")
    squad.agent("bob", ANSWER % "ann")
    squad.lead("send", "ann", "Greet bob")
    return await_hold(squad)


def await_hold(squad):
    approval = squad.await_approval()
    await_rest(squad)
    return approval


def await_rest(squad):
    wait_for(lambda: {member["state"] for member in squad.json("peers")} == {"idle"}, "both to be idle")


def turns_of(squad, name):
    return len((squad.work / f"{name}.turns").read_text())


def test_the_exchange_is_held_at_the_limit_and_the_lead_is_told(squad, approval):
    assert approval["kind"] == "decision" and "20" in approval["text"]
    assert turns_of(squad, "bob") == PEER_TURNS
    assert [m["state"] for m in squad.json("messages") if m["from"] == "ann"][-1] == "stored"
    assert [m["request_id"] for m in squad.json("inbox")] == [approval["id"]]


def test_approval_delivers_what_was_held_and_the_count_starts_again(squad, approval):
    held = [m for m in squad.json("messages") if m["from"] == "ann"][-1]
    squad.lead("approve", approval["id"])
    squad.await_message(held["id"], "read")
    assert await_hold(squad)["id"] != approval["id"]
    assert PEER_TURNS < turns_of(squad, "bob") <= 2 * PEER_TURNS


def test_rejection_bounces_what_was_held_and_the_exchange_ends(squad, approval):
    held = [m for m in squad.json("messages") if m["from"] == "ann"][-1]
    squad.lead("reject", approval["id"], "Enough")
    assert squad.message(held["id"])["state"] == "bounced"
    (bounce,) = [m for m in squad.json("messages") if m["type"] == "bounce" and m["request_id"] == held["id"]]
    squad.await_message(bounce["id"], "read")
    await_rest(squad)
    assert turns_of(squad, "bob") == PEER_TURNS and squad.json("approvals") == []


def test_the_lead_still_reaches_a_member_whose_peers_are_held(squad, approval):
    squad.lead("send", "bob", "Stop chatting", "--wait")
    assert turns_of(squad, "bob") > PEER_TURNS


def test_an_exchange_in_which_tasks_change_is_not_held(squad):
    squad.team()
    bob = squad.puppet("bob")
    squad.shell("builder")
    ann = squad.busy("ann")
    for number in range(PEER_TURNS + 5):
        if number == PEER_TURNS // 2:
            squad.await_task(squad.add("Progress", "--command", "true"), "completed")
        ann.call("SendMessage", to="bob", message="More")
        bob.turn("message").end()
    assert squad.json("approvals", "--all") == []


def test_agents_that_answer_each_broadcast_with_another_are_held(squad):
    squad.team()
    for name in ("ann", "bob"):
        squad.agent(name, ANSWER % "*")
    squad.lead("send", "ann", "Greet everyone")
    assert await_hold(squad)["kind"] == "decision" and turns_of(squad, "bob") == PEER_TURNS


def test_an_agent_that_answers_each_bounce_with_another_try_comes_to_rest(squad):
    squad.team()
    squad.shell("builder")
    squad.agent("ann", ANSWER % "builder")
    squad.lead("send", "ann", "Greet the builder", "--wait")
    wait_for(lambda: {m["state"] for m in squad.json("messages")} == {"read", "bounced"}, "the last turn")
    await_rest(squad)
    assert turns_of(squad, "ann") <= PEER_TURNS + 1
