"""The console on terminals of every kind, with any text and a team of any size."""

import json
import os
import re
import signal
import time
import unicodedata
from pathlib import Path

import pytest
from screens import PROMPT, Screen
from squad import is_alive, process_state, wait_for

COLOUR = re.compile(r"\x1b\[(\d+;)*[349][0-7]m")


def columns(text):
    return sum(0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
               for letter in text)


def test_it_fits_itself_to_each_new_size(squad):
    squad.team()
    squad.busy("ann").say("word " * 30 + "end\n")
    screen = Screen(squad).lead()
    for width, height in ((80, 24), (200, 60), (30, 8), (12, 1), (2, 2), (80, 24)):
        screen.resize(width, height)
        if width >= 80:
            screen.expect_line(f"^─{{{width}}}$")
            lines = screen.expect("Work of ann", " end").splitlines()
            assert len(lines) == height and "? help" in lines[-1]
            assert "".join(lines).count("word") == 30
            assert ("┬" in lines[2]) == (width == 200)
        else:
            screen.press("2", "3", "4", "5", "?", "q", "1")
            screen.expect("To" if width == 2 else " t ")


def test_no_color_leaves_out_colour_and_still_marks_what_matters(squad):
    squad.team()
    squad.busy("ann", "--plan").end("Plan")
    coloured, plain = Screen(squad).lead(), Screen(squad).lead(NO_COLOR="1")
    for screen in (coloured, plain):
        screen.expect("Waiting for you", "│ Plan")
    assert COLOUR.search(coloured.text("-e")) and not COLOUR.search(plain.text("-e"))
    assert re.search(r"\x1b\[(\d+;)*7m.*Waiting for you", plain.text("-e"))


@pytest.mark.parametrize("env", [{"LANG": "C"}, {"LANG": "C", "TERM": "vt100"}])
def test_the_c_locale_gets_only_ascii_and_what_is_typed_stays_whole(squad, env):
    squad.team()
    squad.busy("ann").say("café — 世界\n")
    screen = Screen(squad).lead(**env)
    assert screen.expect("| cafe - ??", "- Members ---").isascii()
    screen.expect_line("^>.* ann +busy")
    screen.enter("mnaïve 好")
    assert wait_for(lambda: squad.json("messages"))[0]["text"] == "naïve 好"


@pytest.mark.parametrize("env", [{}, {"LANG": "ja_JP.UTF-8", "TERM": "not-installed"}])
def test_cjk_and_emoji_keep_the_columns_in_line(squad, env):
    squad.team()
    squad.shell("ann")
    squad.shell("設計者")
    text = "🚀 日本語のテキスト 👩‍💻 ❤️ 👍🏽 e\u0301" * 12
    squad.add(text, "--owner", "ann", "--command", f"echo '{text}'")
    screen = Screen(squad, 200, 60).lead(**env)
    shown = screen.expect("設計者", "completed", "│ 🚀 日本語のテキスト")
    lines = shown.splitlines()
    assert len({columns(line.partition(" idle")[0]) for line in lines[4:6]}) == 1
    assert {columns(line.partition("│")[0]) for line in lines[3:-3]} == {108}
    assert max(map(columns, lines)) == 200


@pytest.mark.parametrize("words", [(), ("view", "ann")])
def test_escape_sequences_from_an_agent_are_shown_as_text(squad, words):
    squad.team()
    ann = squad.puppet("ann")
    squad.add("Job \x1b[2J")
    screen = Screen(squad, 120, 30).lead(*words)
    top = screen.expect("busy").splitlines()[0]
    title = screen.fact("pane_title")
    turn = ann.turn("task")
    turn.say("a\x1b]2;new title\x07 b\x1b[1;1Hmoved \x9b2J\rover\x08\u202e\n> not a prompt\n")
    shown = screen.expect(r"│ a\x1b]2;new title\x07 b\x1b[1;1Hmoved \x9b2J\x0dover\x08\u202e",
                          "│ > not a prompt")
    assert shown.splitlines()[0] == top and screen.fact("pane_title") == title


def modes(screen):
    with screen.squad.popen("stty", "-g", "-F", screen.fact("pane_tty")) as stty:
        flags = [screen.fact(name) for name in ("alternate_on", "cursor_flag", "keypad_cursor_flag")]
        return [stty.stdout.read(), *flags]


def test_the_terminal_is_restored_on_every_exit_and_signal(squad):
    squad.team()
    squad.shell("ann")
    screen = Screen(squad)
    screen.enter("ulimit -c 0")
    before = modes(screen)
    endings = ["q", "C-c", signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT,
               signal.SIGUSR1]
    for ending in endings:
        screen.enter("clear")
        screen.lead().expect("ann: idle")
        assert modes(screen) != before
        if isinstance(ending, str):
            screen.press(ending)
        else:
            os.kill(screen.pid(), ending)
        screen.expect_line(f"^{re.escape(PROMPT)}$")
        assert modes(screen) == before, ending
    screen.paste("echo pasted")
    screen.expect(f"{PROMPT} echo pasted")


def test_ctrl_z_gives_the_terminal_back_until_fg(squad):
    squad.team()
    screen = Screen(squad)
    before = modes(screen)
    screen.lead().expect("No members")
    screen.press("C-z")
    screen.expect("Stopped", "status=")
    assert modes(screen) == before
    screen.enter("fg")
    screen.expect("No members")
    screen.press("2")
    screen.expect("No tasks")

    pid = screen.pid()
    screen.press("C-z")
    wait_for(lambda: process_state(pid) == "T", "the console to stop")
    os.kill(pid, signal.SIGTERM)
    os.kill(pid, signal.SIGCONT)
    wait_for(lambda: not is_alive(pid), "the console to end")


def test_it_ends_when_its_terminal_is_closed(squad):
    squad.team()
    screen = Screen(squad)
    screen.enter("trap '' HUP")
    screen.lead().expect("No members")
    pid = screen.pid()
    screen.tmux("kill-server")
    wait_for(lambda: not is_alive(pid), "the console to end")


def wakeups(pid):
    return sum(int(count) for task in Path(f"/proc/{pid}/task").iterdir()
               for count in re.findall(r"ctxt_switches:\s+(\d+)", (task / "status").read_text()))


@pytest.mark.parametrize("words", [(), ("view", "ann")])
def test_it_does_not_run_while_nothing_happens(squad, words):
    squad.team()
    squad.busy("ann")
    screen = Screen(squad).lead(*words)
    screen.expect("busy", "Work of ann")
    pid = screen.pid()

    def sleeps_through():
        before = wakeups(pid)
        time.sleep(2.2)
        return wakeups(pid) == before and process_state(pid) == "S"

    wait_for(sleeps_through, "a stretch in which it is never scheduled")


def test_a_long_transcript_opens_at_its_end_and_is_scrolled_and_searched(squad):
    squad.team()
    squad.shell("sh")
    squad.await_task(squad.add("Count", "--command", "seq -f 'line %g.' 5000"), "completed")
    screen = Screen(squad).lead()
    screen.expect("line 5000.")
    screen.press("Enter")
    screen.expect_gone("MEMBER")
    screen.enter("/LINE 1234.")
    screen.expect("line 1234.", "more below")
    screen.press("G")
    screen.expect("line 5000.")


def test_200_members_and_100000_tasks_are_browsed_and_searched(squad):
    (squad.work / "big.yaml").write_text(
        "name: big\nmembers:\n  pool: {agent: shell, count: 199}\n  first: {agent: shell}\n"
        "tasks:\n  hold: {member: first, command: sleep 600}\n")
    squad.lead("run", "big.yaml", "--detach")
    jobs = [json.dumps({"subject": f"Job {number}."}) for number in range(2, 100_001)]
    # In parts, as on a busy machine one request for all can outlast lead's patience.
    for first in range(0, len(jobs), 10_000):
        squad.lead("task", "import", "-", input="\n".join(jobs[first:first + 10_000]))
    screen = Screen(squad).lead()
    screen.expect("of 200", "0/100000 done")
    screen.press("G")
    screen.expect("200 of 200", "pool-199 has had no turn")
    screen.press("2", "G")
    screen.expect("100000 of 100000", "Job 99999.")
    screen.enter("/job 98765.")
    screen.expect("1 of 1", "Task 98765")
