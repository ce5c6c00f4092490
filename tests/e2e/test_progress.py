"""What a followed run shows on a terminal, and answering approvals there."""

import os
import signal

import acp
import pytest
from blueprints import blueprint
from crew import Crew, Repository
from screens import Screen
from squad import wait_for

QUESTION = "Approve? [y]es"


def planning(squad, *names):
    """A screen that follows a team, and the turns in which its members plan."""
    squad.team()
    turns = [squad.busy(name, "--plan") for name in names]
    screen = Screen(squad, 100, 40).lead("attach")
    screen.expect_line(rf"^  {names[-1]} +planning .*task \d: Work of {names[-1]}$")
    return screen, *turns


def states(squad):
    return [(approval["state"], approval["feedback"]) for approval in squad.json("approvals", "--all")]


def test_each_running_member_has_a_line_and_none_stays_behind(squad):
    path = blueprint(squad, """
        members: {ann: {agent: shell}, bob: {agent: shell}}
        tasks:
          a: {member: ann, subject: "Build \\e[2Jit", command: 'until test -e go; do sleep 0.02; done'}
          b: {member: bob, subject: "A subject that is too long for a narrow window, and so wraps there",
              command: 'until test -e go; do sleep 0.02; done'}""")
    screen = Screen(squad, 120).lead("run", path)
    screen.expect_line(r"^  ann +busy .*task 1: Build \\x1b\[2Jit\n  bob +busy .*wraps there$")
    screen.resize(60, 24)
    screen.expect_line(r"^  bob +busy .*\.\.\.$")
    (squad.work / "go").touch()
    screen.expect("status=0")
    shown = screen.text("-J", "-S-")
    assert "lead run" in shown and "Completed: " in shown
    assert "busy" not in shown and "in progress" not in shown


def test_no_asks_for_feedback_and_yes_approves(squad):
    screen, turn = planning(squad, "ann")
    turn.end("Drop the table")
    screen.expect("  | Drop the table", QUESTION)
    screen.enter("n")
    screen.expect("What should change?")
    screen.enter("yes, but keep the data")
    squad.puppets[0].turn("plan").end("Copy it first")
    screen.expect_line(r"Copy it first\n.*\n.*\nWaiting for you. Approve")
    screen.enter("Y")
    squad.puppets[0].turn("task").end("Done")
    screen.expect("Approved: ", "status=0")
    assert states(squad) == [("rejected", "yes, but keep the data"), ("approved", None)]


def test_later_goes_on_to_the_next_and_enter_asks_again(squad):
    screen, ann, bob = planning(squad, "ann", "bob")
    ann.end("Plan of ann")
    screen.expect(QUESTION)
    bob.end("Plan of bob")
    screen.enter("l")
    screen.expect_line(r"lead approve 1 (.*\n)+.*Plan of bob\n(.*\n)+Waiting for you. Approve")
    screen.enter("y")
    screen.expect("Enter asks again")
    screen.press("Enter")
    screen.until(lambda shown: shown.count(QUESTION) == 3 and "Enter asks" not in shown, "the question again")
    assert states(squad) == [("open", None), ("approved", None)]


def test_what_was_typed_for_one_answered_elsewhere_or_before_any_answers_no_other(squad):
    screen, ann, bob = planning(squad, "ann", "bob")
    screen.enter("y")
    ann.end("Plan of ann")
    screen.expect(QUESTION)
    bob.end("Plan of bob")
    screen.type("y")
    screen.expect("[l]ater: y")
    squad.lead("reject", "1", "Elsewhere")
    screen.expect_line(r"Approval 1 was rejected meanwhile(.*\n)+.*Plan of bob\n(.*\n)+Waiting for you")
    screen.press("Enter")
    screen.until(lambda shown: shown.count(QUESTION) == 3, "the question again")
    assert states(squad) == [("rejected", "Elsewhere"), ("open", None)]


def test_a_job_in_the_background_is_not_stopped_and_asks_once_it_is_in_front(squad):
    squad.team()
    squad.busy("ann", "--plan").end("A plan")
    screen = Screen(squad, 100, 40)
    screen.enter(f"{squad.bin}/lead attach &")
    screen.expect("lead approve 1")
    screen.enter("fg")
    screen.expect(QUESTION)
    screen.enter("y")
    screen.expect("Approved: ")


BASELINE_NOTICE = "lead: before any work, on the base commit, "


def test_a_gate_that_fails_on_the_base_is_noted_while_the_work_goes_on(squad):
    Repository.create(squad)
    crew = Crew(squad).start("pipeline", "Add it", "--gate", "test -f new.txt")
    assert any(line.startswith(BASELINE_NOTICE) and "test -f new.txt" in line for line in crew.lead.stderr)
    crew.turn("researcher")
    Screen(squad, 120).lead("attach").expect(BASELINE_NOTICE, "1 in progress")


@pytest.mark.parametrize("gate, flags", [("true", []), ("false", ["--quiet"])])
def test_no_gate_is_noted_that_passes_or_in_a_quiet_run(squad, gate, flags):
    Repository.create(squad)
    crew = Crew(squad).start("pipeline", "Add it", "--gate", gate, *flags)
    crew.turn("researcher")
    squad.lead("cancel")
    crew.report(status=1)
    assert BASELINE_NOTICE not in crew.notes


def test_a_question_rings_the_bell_and_a_yes_can_have_feedback(squad):
    screen, turn = planning(squad, "ann")
    turn.end("Drop the table")
    screen.expect("yes with [f]eedback")
    assert screen.fact("window_bell_flag") == "1"
    screen.enter("f")
    screen.expect("What feedback goes with your yes?")
    screen.enter("no hurry")
    assert "no hurry" in squad.puppets[0].turn("task").prompt
    assert states(squad) == [("approved", "no hurry")]


def test_always_allows_a_permission_for_good(squad):
    squad.team()
    rules = [["Job", ["sh", "true"], ["sh", "true"], ["complete", "1"]]]
    acp.spawn(squad, "ann", rules, "--permissions", "ask")
    squad.add("Job")
    screen = Screen(squad, 100, 40).lead("attach")
    screen.expect("[a]lways")
    screen.enter("a")
    screen.expect("status=0")
    assert states(squad) == [("approved", None)]


def in_the_console(squad, *flags):
    path = blueprint(squad, """
        members: {ann: {agent: shell}}
        tasks:
          work: {command: 'echo at work; until test -e go; do sleep 0.02; done'}
          ship: {gate: 'Ship it?', after: work}""")
    screen = Screen(squad, 100).lead("run", path, "--display", "in-process", *flags)
    screen.expect("1 Members", "│ at work")
    return screen


def test_in_process_is_the_console_until_the_report(squad):
    screen = in_the_console(squad)
    (squad.work / "go").touch()
    screen.expect("Waiting for you: gate")
    screen.press("a")
    screen.expect("If approved")
    screen.press("y")
    screen.expect("Completed: ", "status=0")
    assert screen.fact("alternate_on") == "0"
    screen.enter("echo $((6 * 7))")
    screen.expect("echo $((6 * 7))\n42")


def test_after_the_console_is_left_the_run_is_followed_and_asks_in_place(squad):
    screen = in_the_console(squad)
    (squad.work / "go").touch()
    screen.expect("Waiting for you: gate")
    screen.press("C-c")
    screen.expect("the team goes on", QUESTION)
    screen.enter("y")
    screen.expect("Completed: ", "status=0")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_console_ends_with_the_run_that_opened_it(squad, number):
    screen = in_the_console(squad)
    os.kill(screen.pid(), number)
    wait_for(lambda: all(argv[1:2] != ["console"] for argv in squad.processes().values()), "its end")
    if number == signal.SIGTERM:
        screen.expect("cancelling", "Cancelled: ", "status=1")
