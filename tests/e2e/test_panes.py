"""`--display tmux` and `lead panes`, in a real tmux with a socket of the test's own."""

import json
import os
import signal
from collections import namedtuple

import machines
import pytest
from blueprints import blueprint
from screens import Screen
from squad import wait_for

Pane = namedtuple("Pane", "id window left top width height active title")
HOLD = 'echo "at work: $SQUADBUS_WORKER"; until test -e go; do sleep 0.05; done'


def held(squad, count, agent="command"):
    member = {"agent": "shell"} if agent == "shell" else {"agent": agent, "argv": ["sh", "-c", HOLD]}
    work = {"command": HOLD} if agent == "shell" else {"prompt": "Work"}
    members = {f"w{n}": member for n in range(count)}
    tasks = {f"t{n}": {"member": f"w{n}", **work} for n in range(count)}
    return blueprint(squad, json.dumps({"members": members, "tasks": tasks}))


def terminal(squad, columns=200, rows=50):
    """Its shell knows that it is in tmux."""
    screen = Screen(squad, columns, rows)
    screen.enter(f"export TMUX={screen.socket},{screen.fact('pid')},0")
    return screen


def panes(screen):
    fields = "pane_id window_id pane_left pane_top pane_width pane_height pane_active pane_title".split()
    rows = screen.tmux("list-panes", "-a", "-F", " ".join(f"#{{{field}}}" for field in fields)).splitlines()
    return [Pane(*(int(word) if word.isdigit() else word for word in row.split(" ", 7))) for row in rows]


def await_panes(screen, *names):
    """The lead's pane, and those of just these members."""
    def found():
        lead, *others = panes(screen)
        return sorted(pane.title for pane in others) == sorted(names) and (lead, others)
    return wait_for(found, f"panes for {names}")


def is_even(column):
    return max(pane.height for pane in column) - min(pane.height for pane in column) <= 1


@pytest.mark.parametrize("columns, rows, base", [(200, 50, 0), (80, 24, 1)])
def test_four_workers_are_stacked_to_the_right_of_the_lead_until_the_stop(squad, columns, rows, base):
    screen = terminal(squad, columns, rows)
    screen.tmux("set", "-g", "base-index", base, ";", "set", "-g", "pane-base-index", base, ";",
                "set", "-g", "remain-on-exit", "on", ";", "move-window", "-r")
    screen.lead("run", held(squad, 4), "--yes", "--grace", "1ms")
    lead, column = await_panes(screen, "w0", "w1", "w2", "w3")
    assert (lead.left, lead.height, lead.active) == (0, rows, 1) and 0.55 <= lead.width / columns <= 0.6
    assert {(pane.window, pane.left) for pane in column} == {(lead.window, lead.width + 1)}
    assert is_even(column)
    squad.lead("stop", "--now", "--force")
    screen.expect("status=1")
    assert panes(screen) == [lead._replace(width=columns)]


def test_a_pane_shows_its_worker_and_goes_with_it_and_closing_one_stops_nothing(squad):
    screen = terminal(squad)
    screen.lead("run", held(squad, 4), "--yes")
    _, column = await_panes(screen, "w0", "w1", "w2", "w3")
    first, second, third, fourth = column
    wait_for(lambda: f"at work: {first.title}" in screen.text("-t", first.id), "the transcript")
    screen.tmux("kill-pane", "-t", first.id)
    squad.lead("shutdown", second.title, "--force")
    squad.agent("late", "true", "--read-only")
    await_panes(screen, third.title, fourth.title, "late")
    assert squad.member(first.title)["state"] == "busy" and is_even(panes(screen)[1:])
    squad.lead("cancel")
    await_panes(screen)


def test_no_pane_outlives_a_killed_lead_and_attach_brings_them_back(squad):
    screen = terminal(squad)
    screen.lead("run", held(squad, 2), "--yes")
    await_panes(screen, "w0", "w1")
    os.kill(screen.pid(), signal.SIGKILL)
    await_panes(screen)
    screen.lead("attach")
    await_panes(screen, "w0", "w1")


def test_commands_that_run_for_a_while_get_panes_too(squad):
    screen = terminal(squad).lead("run", held(squad, 2, "shell"))
    await_panes(screen, "w0", "w1")


def test_workers_that_do_not_fit_get_further_windows(squad):
    screen = terminal(squad, 80, 24)
    screen.lead("run", held(squad, 10, "shell"), "--display", "tmux", "--detach")
    lead, others = await_panes(screen, *(f"w{n}" for n in range(10)))
    assert len([pane for pane in others if pane.window == lead.window]) == 5
    assert min(pane.height for pane in others) >= 4 and screen.fact("window_id") == lead.window
    squad.lead("cancel")
    await_panes(screen)


def test_a_team_made_by_hand_gets_panes_for_remote_workers_and_the_users_own_pane_stays(squad):
    machines.listen(squad)
    machines.join(squad, "far")
    squad.team()
    screen = terminal(squad)
    screen.tmux("split-window", "-d", "-v", "-l", 10, "cat")
    screen.tmux("select-pane", "-t", "{bottom}", "-T", "mine")
    mine = panes(screen)[1]
    screen.lead("panes").expect("status=0")
    squad.shell("remote", "--hosts", "far")
    assert mine in await_panes(screen, "remote", "mine")[1]
    squad.lead("stop")
    await_panes(screen, "mine")


@pytest.mark.parametrize("line", ["run audit", "run b.yaml --yes --display in-process",
                                  "run b.yaml --yes --display progress",
                                  "run b.yaml --yes </dev/null 2>/dev/null"])
def test_no_pane_opens_for_an_audit_another_display_or_without_a_terminal(squad, line):
    held(squad, 1)
    (squad.work / "go").touch()
    screen = terminal(squad)
    screen.enter(f"{squad.bin}/lead {line}; echo status=$((0+0))")
    screen.expect("Next: ", "status=0")
    # Ids are never used again.
    assert screen.tmux("split-window", "-P", "-F", "#{pane_id}", "cat").strip() == "%1"


def test_outside_tmux_the_run_is_shown_in_a_session_of_its_own_and_reports_here(squad):
    (squad.folder / "sockets").mkdir()
    squad.env.update(TMUX_TMPDIR=str(squad.folder / "sockets"))
    screen = Screen(squad, 160, 40)
    screen.lead("run", held(squad, 2), "--yes", "--display", "tmux", "--team", "v1.2")
    screen.expect("at work: w0", "at work: w1", "2 in progress")
    (squad.work / "go").touch()
    screen.expect("Completed: v1.2", "status=0")
    wait_for(lambda: all("squadbus-v1_2" not in argv for argv in squad.workers().values()), "tmux to end")


def test_without_tmux_it_is_refused_before_any_team_is_made(squad):
    refusal = squad.refused("run", held(squad, 1, "shell"), "--display", "tmux", env={"PATH": "/nowhere"})
    assert "install it" in refusal["message"] and squad.json("team", "list") == []
