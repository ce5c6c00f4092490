"""An agent's questions to the lead: where they show, and where their answers go."""

import json
import os

import acp
from blueprints import blueprint, user_config
from crew import Repository
from screens import Screen
from squad import PATIENCE, wait_for
from terminal import Console

NODE = {"question": "Drop Node 18?", "options": ["Keep it", "Drop it"]}
NEVER_STALL = "(while echo; do sleep 0.2; done) >/proc/$PPID/fd/1 2>&1 &"


def ask(squad, turn, **question):
    """The agent's call goes on waiting."""
    turn.begin_call("AskLead", **(question or NODE))
    return squad.await_approval()


def ask_and_stop_waiting(squad, turn):
    """As an agent does whose shell tool times out."""
    turn.sh('worker-shim call AskLead "$1" >/dev/null 2>&1 & echo $! > asking', json.dumps(NODE))
    question = squad.await_approval()
    turn.sh('kill "$(cat asking)"')
    return question


def two_tasks(squad):
    ann = squad.new_puppet()
    tasks = {"first": {"prompt": "Upgrade."}, "second": {"prompt": "Review.", "after": "first"}}
    return ann, blueprint(squad, json.dumps({"members": {"ann": {"argv": ann.argv}}, "tasks": tasks}))


def test_the_answer_is_the_result_of_the_call_and_later_tasks_get_it(squad):
    squad.team()
    turn = squad.busy("ann")
    question = ask(squad, turn)
    assert [question[key] for key in ("kind", "from", "task")] == ["question", "ann", "1"]
    assert "an answer" in squad.await_member("ann", "waiting")["waiting_for"]
    assert "2. Drop it" in squad.lead("approvals").stdout
    assert "lead answer 1 TEXT" in squad.lead("status").stdout
    assert squad.call("Approvals")[0]["options"] == NODE["options"]
    assert "lead answer 1" in squad.refused("approve", "1", status=2)["message"]
    assert "in words" in squad.refused("answer", "1", " \n", status=2)["message"]
    assert "limited to" in squad.refused("answer", "1", "x" * 20000)["message"]

    assert "Drop it" in squad.lead("answer", "1", "-", input="2\r\n").stdout
    assert turn.finish_call() == {"id": "1", "answer": "Drop it"}
    assert "answered already" in squad.refused("answer", "1", "1")["message"]
    # An option that is a number is not taken for another option's number.
    ask(squad, turn, question="## Which version?", options=["3", "1", "A long option " * 50])
    squad.call("Decide", id="2", approve=True, feedback="1")
    assert turn.finish_call()["answer"] == "1"
    assert "empty" in turn.refused("AskLead", exit_status=1, question=" ")["message"]
    assert "20 options" in turn.refused("AskLead", 1, question="Which?", options=["x"] * 21)["message"]
    turn.end("Done")
    squad.await_task(1, "completed")

    later = squad.busy("bob")
    assert all(text in later.prompt for text in ("ann asked", "> Drop Node 18?", "> Drop it", "> ## Which"))
    assert [each["answer"] for each in squad.json("wait", "1")["questions"]] == ["Drop it", "1"]


def test_a_task_stays_open_when_the_turn_ends_before_the_answer(squad):
    squad.team("--gate", "echo ran >> gates")
    ann = squad.puppet("ann")
    squad.add("Upgrade")
    turn = ann.turn("task")
    ask_and_stop_waiting(squad, turn)
    turn.end("I have asked")
    squad.lead("send", "ann", "Nearly decided")
    ann.turn("message").end()
    assert squad.await_member("ann", "waiting") and not (squad.work / "gates").exists()
    squad.lead("answer", "1", "Keep 18")
    turn = ann.turn("task")
    assert turn.prompt.count("> Keep 18") == 1
    turn.end("Kept")
    assert [squad.await_task(1, "completed")[key] for key in ("result", "attempts")] == ["Kept", 1]


def test_a_message_ends_the_wait_and_a_conversation_gets_the_answer_in_its_next_prompt(squad):
    squad.team("--max-workers", "1")
    acp.spawn(squad, "ann", [["Upgrade", ["tool", "AskLead", NODE]], ["Thinking", ["say", "I will wait"]],
                             ["the answer to a question", ["complete", 1]]])
    squad.add("Upgrade", "--attempts", "1")
    squad.await_approval()
    squad.lead("send", "ann", "Thinking", "--wait")
    # Its agent is parked meanwhile, so that another can work.
    squad.busy("bob").end()
    squad.lead("answer", "1", "1")
    squad.await_task(1, "completed")
    assert "> Keep it" in acp.logs(squad, "ann") and "is still open" not in acp.logs(squad, "ann")


def test_with_nobody_there_the_run_goes_on_and_every_report_lists_the_question(squad):
    ann, name = two_tasks(squad)
    run = squad.start("run", name, "--yes", "--stall", "2s")
    turn = ann.turn("task")
    turn.sh(NEVER_STALL)
    turn.call("SendMessage", to="lead", message="Started \x1b[2J")
    for number in range(3):
        result = turn.call("AskLead", question=f"Drop <b>Node</b> {18 + number}?")
        assert result["answer"] is None and '"Assumed:"' in result["next"]
    assert "last 3 questions" in turn.refused("AskLead", exit_status=1, question="And 22?")["message"]
    turn.end("Upgraded.\n- **Assumed:** we keep them\n")
    turn = ann.turn("task")
    turn.sh(NEVER_STALL)
    assert "completed without this answer" in squad.lead("answer", "2", "Keep 19").stderr
    turn.end()
    out, err = run.communicate(timeout=PATIENCE)
    assert run.returncode == 0 and "lead answer 1 TEXT" in err and "Started \\x1b[2J" in err
    assert 'Unanswered: question 1 from ann: "Drop <b>Node</b> 18?"; its task assumed: "we keep them"' in out
    assert 'Answered: question 2 from ann: "Drop <b>Node</b> 19?"; the answer: "Keep 19"' in out
    for path in ("report.md", "report.html"):
        squad.lead("result", "--report", path)
        report = (squad.work / path).read_text()
        assert "Unanswered" in report and "we keep them" in report and "<b>Node" not in report

    squad.lead("answer", "1", "Keep 18")
    assert [each["answer"] for each in squad.json("result")["questions"]] == ["Keep 18", "Keep 19", None]


def test_a_late_answer_keeps_its_task_open_and_prompts_hold_only_the_newest_answers(squad):
    squad.team("--stall", "2s")
    ann = squad.puppet("ann")
    squad.add("Upgrade")
    turn = ann.turn("task")
    turn.sh(NEVER_STALL)
    for number in range(1, 4):
        assert turn.call("AskLead", question=f"Question {number}?")["answer"] is None
        squad.lead("answer", str(number), f"Answer {number} " + "x" * 12000)
        assert "unread message" in turn.refused("TaskUpdate", taskId="1", status="completed")["message"]
        assert turn.call("ReadInbox", wait_seconds=25)[0]["text"].startswith(f"Answer {number}")
    turn.end()
    squad.add("Review")
    prompt = ann.turn("task").prompt
    assert [f"Answer {number}" in prompt for number in range(1, 4)] == [False, True, True]


def test_a_review_that_is_under_way_must_read_a_late_answer_and_prompts_name_the_gates(squad):
    Repository.create(squad)
    ann, rex = squad.new_puppet(), squad.new_puppet()
    members = {"ann": {"role": "engineer", "argv": ann.argv}, "rex": {"role": "reviewer", "argv": rex.argv}}
    tasks = {"work": {"member": "ann", "prompt": "Upgrade."},
             "review": {"member": "rex", "prompt": "Review.", "after": "work", "review": {"halts": True}}}
    name = blueprint(squad, json.dumps({"members": members, "tasks": tasks}))
    squad.lead("run", name, "--yes", "--detach", "--gate", "true\n# one", "--gate", "true two",
               "--setup", "true setup")
    turn = ann.turn("task")
    assert "run them yourself first" in turn.prompt and "> true setup" in turn.prompt
    assert "> true\n> # one\n\n> true two" in turn.prompt
    ask_and_stop_waiting(squad, turn)
    turn.call("TaskUpdate", taskId=turn.task, status="completed")
    turn.end()

    turn = rex.turn("task")
    assert "not run for your task" in turn.prompt and "> true two" in turn.prompt
    assert squad.json("approvals") == []
    squad.lead("answer", "1", "Keep 18")
    refusal = turn.refused("TaskUpdate", taskId=turn.task, status="completed", verdict="approve")
    assert "unread message" in refusal["message"]
    (answer,) = turn.call("ReadInbox", wait_seconds=25)
    assert (answer["summary"], answer["text"]) == ("Drop Node 18?", "Keep 18")


def test_an_answer_is_no_yes_to_a_plan(squad):
    squad.team()
    squad.busy("ann", "--plan").end("A plan")
    plan = squad.await_approval()
    assert "takes yes or no" in squad.refused("answer", plan["id"], "No way", status=2)["message"]
    assert squad.await_approval() == plan


def test_a_lead_agent_answers_in_the_users_place(squad):
    (ann, name), lead = two_tasks(squad), squad.new_puppet()
    user_config(squad, json.dumps({"argv": lead.argv}))
    squad.lead("run", name, "--yes", "--lead", "command", "--detach")
    turn = ann.turn("task")
    ask(squad, turn)
    leading = lead.turn("message")
    assert "Question, request_id 1" in leading.prompt and "> 2. Drop it" in leading.prompt
    answer = {"type": "answer", "request_id": 1, "content": "2"}
    assert leading.call("SendMessage", message=answer)["state"] == "approved"
    assert turn.finish_call()["answer"] == "Drop it"


def test_a_followed_run_rings_asks_and_shows_messages(squad):
    ann, name = two_tasks(squad)
    console = Console(squad, "run", name, "--yes")
    turn = ann.turn("task")
    turn.call("SendMessage", to="lead", message="Halfway there")
    console.expect("Halfway there")
    ask(squad, turn)
    console.expect("Your answer?")
    assert "\a" in console.text() and "2. Drop it" in console.text()
    os.write(console.master, b"\n")
    console.expect("lead answer 1 TEXT")
    os.write(console.master, b"\n")
    wait_for(lambda: console.text().count("Your answer?") == 2)
    os.write(console.master, b"Keep it,\nand say so\n")
    assert turn.finish_call()["answer"] == "Keep it,\nand say so"
    turn.end()
    ann.turn("task").end()
    assert console.finish()[0] == 0


def test_a_half_typed_answer_outlasts_the_question_and_the_run(squad):
    ann, name = two_tasks(squad)
    console = Console(squad, "run", name, "--yes")

    def type_while_the_task_completes(text, prompts):
        turn = ann.turn("task")
        ask_and_stop_waiting(squad, turn)
        wait_for(lambda: console.text().count("Your answer?") == prompts)
        os.write(console.master, text.encode())
        console.expect(f"for later) {text}")
        turn.call("TaskUpdate", taskId=turn.task, status="completed")
        wait_for(lambda: console.text().count(f"for later) {text}") == 2)
        return turn

    turn = type_while_the_task_completes("Keep ", prompts=1)
    os.write(console.master, b"18\n")
    console.expect("Answered: Keep 18")
    turn.end()
    type_while_the_task_completes("It's fine", prompts=3).end()
    status, shown = console.finish()
    assert status == 0 and "Your answer was not sent" in shown and "-- 2 'It'\\''s fine'" in shown


def test_the_console_shows_the_options_and_takes_the_answer(squad):
    squad.team()
    turn = squad.busy("ann")
    screen = Screen(squad).lead()
    screen.expect("ann: busy")
    screen.press("2")
    ask(squad, turn)
    screen.expect("Waiting for you: question from ann for task 1")
    assert screen.fact("window_bell_flag") == "1"
    screen.press("a")
    screen.expect("│ Drop Node 18?", "Option 2", "Drop it", "r answer")
    screen.press("y")
    screen.expect("Press r to answer it")
    screen.press("r")
    screen.type("Keep 18")
    # The question is withdrawn while the user types.
    squad.lead("task", "cancel", "1")
    screen.expect_gone("Option 2")
    screen.press("Enter")
    screen.expect("Answered question 1 from ann: Keep 18")
