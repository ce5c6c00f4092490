"""`lead view`, in a real tmux."""

import pytest
from machines import join, listen
from screens import Screen


def test_it_shows_the_transcript_live_and_sends_what_is_typed(squad):
    squad.team()
    ann = squad.puppet("ann")
    screen = Screen(squad).lead("view", "ANN")
    screen.expect("ann  idle", "ann has had no turn yet")

    screen.type("--héllo 世界 $(date) wrong")
    screen.press("C-w", "BSpace", "Enter")
    turn = ann.turn("message")
    assert squad.message("1")["text"] == "--héllo 世界 $(date)"
    turn.say("Good morning\n")
    screen.expect("ann  busy", "│ Good morning")

    screen.press("Escape")
    turn.await_exit()
    screen.expect("Interrupted ann.", "ann  idle")
    screen.press("C-c")
    screen.expect("status=0")
    assert squad.member("ann")["state"] == "idle"


@pytest.mark.parametrize("ending", [("shutdown", "ann"), ("cancel",)])
def test_it_ends_with_its_member(squad, ending):
    squad.team()
    squad.shell("ann")
    screen = Screen(squad).lead("view", "ann", "--team", "t")
    screen.expect("ann  idle")
    squad.lead(*ending)
    screen.expect("ann has stopped", "status=0")


def test_it_needs_a_terminal_and_a_member(squad):
    squad.team()
    squad.shell("ann")
    assert "lead logs ann --follow" in squad.lead("view", "ann", status=2).stderr
    Screen(squad).lead("view", "anne").expect("did you mean", "status=3")


def test_a_remote_member_is_shown_in_a_pane_of_three_rows(squad):
    listen(squad)
    join(squad, "far")
    squad.team()
    squad.agent("ann", "echo Heard on $MACHINE", "--hosts", "far")
    screen = Screen(squad, 50, 3).lead("view", "ann")
    screen.expect("ann  idle · far")
    squad.lead("send", "ann", "Hello")
    screen.expect("│ Heard on far")


def test_a_paste_past_the_limit_is_refused_and_one_below_it_is_sent_whole(squad):
    squad.team()
    ann = squad.puppet("ann")
    screen = Screen(squad).lead("view", "ann")
    screen.expect("ann  idle")
    screen.paste("x" * (2**20 + 1))
    screen.expect("too long")
    screen.paste("好 line\n" * 10_000 + "end")
    screen.press("Enter")
    ann.turn("message")
    assert squad.message("1")["text"] == "好 line\n" * 10_000 + "end"
