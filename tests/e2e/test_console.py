"""What a person does in the console, in a real tmux."""

import os
import signal

import acp
from blueprints import write
from crew import Crew, Repository, fails, request_changes, writes
from machines import join, listen
from screens import Screen
from squad import is_alive, wait_for

GATED = """
on_failure: escalate
members: {ann: {role: engineer}}
tasks:
  work: {prompt: Work}
  ship: {gate: 'Ship it?', after: work}"""


def test_members_are_shown_by_host_with_state_task_context_and_spend(squad):
    listen(squad)
    join(squad, "far")
    squad.team("--budget", "5usd")
    rules = [["Count", ["cost", 1.25], ["say", "Seven so far\n"], ["await_cancel"]]]
    acp.spawn(squad, "ann", rules, "--hosts", "far")
    squad.shell("bob")
    squad.shell("cyd", "--hosts", "far")
    screen = Screen(squad).lead()
    screen.expect("ann", "bob", "cyd")
    squad.add("Count the owls", "--owner", "ann")
    screen.expect_line(r"far +ann +busy +25% +\$1\.25 +#1 Count the owls.*\n. +cyd +idle")
    screen.expect("0/1 done · $1.25 of $5.00")

    screen.enter("/ann")
    shown = screen.expect("Members with 'ann'", "> Task 1: Count the owls", "│ Seven so far")
    assert "bob" not in shown and "TaskUpdate" not in shown
    screen.press("p")
    screen.expect("TaskUpdate")


def test_a_member_is_selected_written_to_and_interrupted(squad):
    squad.team()
    squad.shell("ann")
    bob = squad.puppet("bob")
    screen = Screen(squad).lead()
    screen.expect_line("^›.* ann ")
    screen.press("S-Down")
    screen.expect_line("^›.* bob ")
    screen.enter("quit? -x 'now' 好")
    turn = bob.turn("message")
    assert squad.message("1")["text"] == "quit? -x 'now' 好"
    turn.say("Thinking\n")
    screen.expect("bob: busy", "│ Thinking")

    screen.press("Enter")
    screen.expect_gone("MEMBER")
    screen.press("M-b", "F9", "C-S-Right", "z")
    screen.expect_line("bob> z$")
    assert not squad.happened("member_interrupted")
    screen.press("Escape")
    turn.await_exit()
    screen.expect("Interrupted bob.", "bob: idle")

    screen.press("Tab", "3")
    screen.expect_line(r"lead +bob +read +quit\? -x")
    screen.press("q")
    screen.expect("status=0")
    assert squad.json("status")["team"]["state"] == "running"


def test_plain_letters_do_what_the_special_keys_do(squad):
    squad.team()
    squad.shell("ann")
    turn = squad.busy("bob")
    screen = Screen(squad).lead("console")
    screen.expect("Work of bob")
    screen.press("j", "i")
    turn.await_exit()
    for there, back in (("t", "t"), ("C-t", "C-t")):
        screen.press(there)
        screen.expect("Task 1")
        screen.press(back)
        screen.expect("MEMBER")
    screen.press("?")
    screen.expect("Interrupt its turn", "more below")
    screen.press("q", "K")
    screen.expect("ann> ", "leave the line")


def test_a_paste_is_one_message_and_presses_no_key(squad):
    squad.team()
    ann = squad.puppet("ann")
    screen = Screen(squad).lead()
    screen.expect("ann: idle")
    screen.paste("quit\nxy\n2")
    screen.expect("ann> quit↵xy↵2")
    screen.press("Enter")
    ann.turn("message")
    assert [message["text"] for message in squad.json("messages")] == ["quit\nxy\n2"]


def test_a_plan_is_read_rejected_with_feedback_and_approved(squad):
    squad.team()
    ann = squad.puppet("ann", "--plan")
    squad.add("Job")
    screen = Screen(squad).lead()
    screen.expect("ann: planning")
    screen.press("2")
    ann.turn("plan").end("First plan")
    screen.expect("Waiting for you: plan from ann for task 1", "Approvals (1)")
    assert screen.fact("window_bell_flag") == "1"
    screen.press("y", "a")
    screen.expect("│ First plan", "If approved", "If rejected")
    screen.press("n", "Enter")
    screen.enter("Add tests")
    turn = ann.turn("plan")
    assert "Add tests" in turn.prompt
    screen.expect("Rejected plan 1", "MEMBER")

    turn.end("".join(f"Step {number}.\n" for number in range(1, 61)))
    screen.expect("revision 2")
    screen.press("a")
    screen.expect("│ Step 1.", "more below")
    screen.press("y")
    screen.expect("Approve 2, unread to its end?")
    screen.press("n", "G")
    screen.expect("│ Step 60.")
    assert squad.await_approval()["id"] == "2"
    screen.press("y")
    ann.turn("task")
    screen.expect("Approved plan 2")
    screen.expect_gone("Approvals (1)")


def test_a_key_meant_for_an_approval_that_has_gone_answers_no_other(squad):
    squad.team()
    for name in ("ann", "bob"):
        rules = [["Make a plan", ["say", f"Plan of {name}"]], ["*", ["await_cancel"]]]
        acp.spawn(squad, name, rules, "--plan")
        squad.add("Job", "--owner", name)
        squad.await_member(name, "waiting")
    screen = Screen(squad).lead()
    screen.expect("and 1 more")
    screen.press("a")
    screen.expect("│ Plan of ann")
    squad.lead("approve", "1")
    screen.expect_gone("Plan of ann")
    screen.press("y")
    screen.expect("No approval is selected")
    assert squad.await_approval()["from"] == "bob"
    screen.press("a", "$")
    screen.enter("2Mtok")
    screen.expect("Approved plan 2")
    assert squad.json("approvals", "--all")[1]["budget"] == "2Mtok"


def test_the_tasks_show_what_blocks_what_and_are_retried_and_cancelled(squad):
    squad.team()
    squad.shell("sh")
    squad.add("Build", "--command", "echo no compiler; test -e fixed")
    squad.add("Write the notes")
    squad.add("Ship", "--command", "true", "--after", "1", "--after-end", "2")
    squad.await_task("1", "failed")
    screen = Screen(squad, 120, 30).lead()
    screen.expect("1 failed")
    screen.press("C-t", "G")
    screen.expect("Task 3", "Waits for    #1 Build (failed)", "#2 Write the notes (stuck; any end will do)")
    screen.press("w")
    screen.expect("Task 1", "Blocks       #3 Ship (stuck)", "│ no compiler")
    (squad.work / "fixed").touch()
    screen.press("r")
    screen.expect("2/3 done")

    screen.enter("/NOTES")
    screen.expect("1 of 1", "Task 2")
    screen.press("x")
    screen.expect("Cancel task 2?")
    screen.press("y")
    screen.expect_line("2 +cancelled")


def test_messages_show_their_receipts_and_one_is_read_when_it_is_opened(squad):
    squad.team()
    turn = squad.busy("ann")
    screen = Screen(squad).lead()
    screen.expect("ann: busy")
    screen.press("3")
    turn.call("SendMessage", to="lead", message="Which database?")
    screen.expect_line("ann +lead +stored +Which database")
    screen.expect("Messages (1)")
    screen.press("Enter")
    screen.expect("Receipt      read")
    screen.press("m")
    screen.enter("Staging")
    screen.press("Tab", "3")
    screen.expect_line("^›.* lead +ann +(stored|delivered) +Staging")
    turn.call("ReadInbox")
    screen.expect_line("lead +ann +read +Staging")


def test_members_and_tasks_are_added_and_a_refused_text_is_kept(squad):
    squad.team("--hook", "TaskCreated=grep -q secret && { echo No secrets >&2; exit 2; }; true")
    screen = Screen(squad).lead()
    screen.expect("No members. s adds one.")
    screen.enter("sann --agent shel")
    screen.expect("shell")
    screen.enter("sl")
    screen.expect("ann is ready.", "ann: idle")

    screen.enter("+Greet the secret")
    screen.enter("--command 'echo hello there'")
    screen.expect("No secrets")
    screen.press("+", "C-w", "Enter", "Enter")
    screen.expect("│ hello there", "1/1 done")
    assert squad.task("1")["subject"] == "Greet the"


def test_the_screen_takes_keys_while_a_hook_runs(squad):
    began, release = squad.work / "began", squad.work / "release"
    squad.team("--hook", f"TaskCreated=touch {began}; until [ -e {release} ]; do sleep 0.05; done")
    screen = Screen(squad).lead()
    screen.expect("No members.")
    screen.enter("+Slow")
    screen.press("Enter")
    wait_for(began.exists, "the hook to begin")
    screen.press("3")
    screen.expect("No messages yet.")
    release.touch()
    screen.expect("Added task 1: Slow")


def test_in_delegate_mode_a_line_becomes_the_members_task(squad):
    squad.team()
    ann = squad.puppet("ann")
    squad.shell("sh")
    screen = Screen(squad).lead()
    screen.expect("ann: idle", "sh")
    screen.press("m", "BTab")
    screen.expect("task for ann>")
    screen.enter("Count the owls")
    assert "Count the owls" in ann.turn("task").prompt
    screen.press("S-Down")
    screen.enter("echo $((6 * 7))")
    screen.expect("command for sh>", "│ 42")
    assert squad.json("messages") == []


def test_a_delegated_task_waits_for_its_member_while_another_is_idle(squad):
    squad.team()
    squad.busy("ann")
    squad.puppet("bob")
    screen = Screen(squad).lead()
    screen.expect("ann: busy", "bob")
    screen.press("m", "BTab")
    screen.enter("Count the owls")
    screen.expect("Added task 2: Count the owls")
    task = squad.task("2")
    assert (task["owner"], task["status"]) == ("ann", "pending")


def test_help_that_is_asked_for_at_a_prompt_is_shown(squad):
    squad.team()
    screen = Screen(squad).lead()
    screen.expect("No members. s adds one.")
    screen.enter("s--help")
    screen.expect("Usage: lead spawn NAME")


def test_actions_do_not_reach_a_newer_team_of_the_same_name(squad):
    squad.team(name="docs")
    screen = Screen(squad).lead()
    screen.expect(" docs  running")
    squad.lead("cancel")
    screen.expect(" docs  archived")
    squad.team(name="docs")
    screen.enter("+Stray")
    screen.press("Enter")
    screen.expect("is archived")
    assert squad.json("task", "list", "--team", "docs") == []


def test_it_waits_for_a_first_team_switches_teams_and_outlives_one(squad):
    screen = Screen(squad).lead()
    screen.expect("There is no team yet.")
    screen.press("2", "+", "a", "m", "Enter", "Tab", "S-Down", "]")
    screen.enter("nfirst")
    screen.expect(" first  running")
    squad.team(name="second")
    squad.shell("ann", "--team", "second")
    screen.press("T")
    screen.expect_line("^› second +running +1")
    screen.press("Enter")
    screen.expect(" second  running", "ann: idle")
    squad.lead("cancel", "--team", "second")
    screen.expect("archived", "ann: stopped")
    squad.lead("team", "purge", "--team", "second")
    screen.expect("purged", "› first")


def test_with_several_teams_it_offers_them_and_a_wrong_name_is_an_error(squad):
    squad.team(name="first")
    squad.team(name="second")
    screen = Screen(squad).lead("--team", "frist")
    screen.expect("frist", "status=3")
    screen.lead().expect("› second", "  first")


def test_off_a_terminal_lead_alone_is_status(squad):
    squad.team()
    assert squad.lead().stdout.startswith("Team t: running")
    assert "lead status" in squad.lead("console", status=2).stderr
    screen = Screen(squad).lead(TERM="dumb")
    screen.expect("Team t: running", "status=0")
    screen.lead("--json").expect('"unread": 0')


def test_it_says_reconnecting_while_the_broker_is_away_and_then_goes_on(squad):
    squad.team()
    turn = squad.busy("ann")
    screen, view = Screen(squad).lead(), Screen(squad).lead("view", "ann")
    turn.say("Before\n")
    for shown in (screen, view):
        shown.expect("│ Before")
    broker = squad.broker_pid()
    os.kill(broker, signal.SIGTERM)
    wait_for(lambda: not is_alive(broker), "the broker to exit")
    for shown in (screen, view):
        shown.expect("reconnecting", "│ Before")
    screen.press("R")
    turn.end("After\n")
    for shown in (screen, view):
        assert shown.expect("│ After", "idle").count("Before") == 1
        shown.expect_gone("reconnecting")
    screen.expect("1/1 done")


def test_it_starts_a_broker_that_has_crashed(squad):
    squad.team()
    screen = Screen(squad).lead()
    screen.expect("No members")
    crashed = squad.broker_pid()
    os.kill(crashed, signal.SIGKILL)
    wait_for(lambda: any(pid != crashed and "squadbus-broker" in argv[0]
                         for pid, argv in squad.processes().items()), "a new broker")
    squad.shell("ann")
    screen.expect("ann: idle")


def test_a_line_that_is_entered_just_before_quitting_is_sent(squad):
    squad.team()
    squad.puppet("ann")
    screen = Screen(squad).lead()
    screen.expect("ann: idle")
    screen.press("m", "1", "Enter", "2", "Enter", "3", "Enter", "Tab", "q")
    screen.expect("status=0")
    assert [message["text"] for message in squad.json("messages")] == ["1", "2", "3"]


def test_a_permission_is_allowed_for_good_all_are_told_and_a_member_is_shut_down(squad):
    squad.team()
    rules = [["Job", ["sh", "true"], ["sh", "true"], ["complete", "1"]]]
    acp.spawn(squad, "ann", rules, "--permissions", "ask")
    squad.add("Job")
    screen = Screen(squad).lead()
    screen.expect("Waiting for you: permission from ann")
    screen.press("a")
    screen.expect("y approve  n reject  Y always")
    screen.press("Y", "y")
    screen.expect("1/1 done", "ann: idle")
    screen.enter("*Thank you")
    screen.expect("to ann")
    assert squad.json("messages")[-1]["type"] == "broadcast"
    screen.press("x", "y")
    screen.expect("ann has shut down.", "ann: stopped")


def test_a_retry_and_a_hard_gate_are_answered_and_the_merger_takes_no_orders(squad):
    repository = Repository.create(squad)
    crew = Crew(squad).start(write(squad.user_home / "b.yaml", GATED), "--on-blocked", "wait")
    crew.play({"ann": fails}, until=lambda: crew.told and squad.json("approvals"))
    screen = Screen(squad, 100).lead()
    screen.expect("Waiting for you: decision from ann for task 1: Task 1 (work) has failed")
    screen.press("a", "F")
    screen.enter("Try the other port")
    turn = crew.turn("ann")
    assert "Try the other port" in turn.prompt
    writes("a")(turn)
    turn.end("Done")

    screen.expect("Waiting for you: gate for task 2: Ship it?")
    screen.press("G", "m", "x")
    assert "merge>" not in screen.expect_line("^›.* merge .* built in")
    screen.press("t")
    screen.expect_line("^› +2 +pending .* ship +waits for you")
    screen.press("Tab", "Tab", "Enter")
    assert "$ budget" not in screen.expect("If approved")
    screen.press("y")
    screen.expect("archived, completed")
    assert crew.report()["files"] == ["a"] and "squad/t" in repository.branches()


def test_a_word_that_is_typed_outside_the_input_line_approves_nothing(squad):
    squad.team()
    squad.busy("ann", "--plan").end("Drop the table")
    screen = Screen(squad).lead()
    screen.expect("Waiting for you")
    screen.press("a")
    screen.expect("If rejected")
    screen.type("okay")
    screen.expect("Approve 1? y or n")
    screen.press("Enter")
    screen.expect_gone("y or n")
    assert squad.await_approval()["id"] == "1"


def test_the_list_of_teams_follows_those_that_are_not_shown(squad):
    squad.team(name="other")
    turn = squad.busy("ann", "--plan")
    squad.team(name="mine")
    screen = Screen(squad).lead("--team", "mine")
    screen.expect("No members")
    screen.press("T")
    screen.expect_line("other +running +1 +0/1 +/")
    turn.end("A plan")
    screen.expect_line("other +running +1 +0/1 +1 +/")
    squad.lead("cancel", "--team", "other")
    screen.expect_line("other +cancelled")


def test_a_review_that_did_not_approve_says_so_in_the_list(squad):
    squad.team()
    turn = squad.busy("ann")
    request_changes(turn, "Off by one")
    turn.end("See the finding")
    screen = Screen(squad).lead()
    screen.expect("1/1 done")
    screen.press("t")
    screen.expect_line("completed +ann +Work of ann +request_changes")
    screen.expect("a.txt: Off by one")
