"""What a followed run shows on a terminal, and answering approvals there."""

import pytest
from blueprints import blueprint
from crew import Crew, Repository
from screens import Screen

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


BASELINE_NOTICE = "lead: on the base commit, before any work, "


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
