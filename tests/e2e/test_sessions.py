"""Session teams: routing, the warm pool, compaction, relays, crashes and the scratchpad."""

import json
import os
import re

import acp
import pytest
from squad import wait_for
from terminal import Console

# It keeps each prompt as turns/WORKER-KIND-N, counted from 1.
RECORDER = r"""
mkdir -p turns
stem=turns/$SQUADBUS_WORKER-$SQUADBUS_TURN
prompt=$stem-$(($(ls turns | grep -c "^${stem#turns/}-") + 1))
cat >"$prompt"
case $SQUADBUS_TURN in
relay) echo "note of $SQUADBUS_WORKER" ;;
compact) echo "summary of $SQUADBUS_WORKER" ;;
*) echo "did $SQUADBUS_TASK with $SQUADBUS_MODEL" ;;
esac
"""
TASKS = ("Add an api endpoint", "Fix the form component", "Raise test coverage")


def open_session(squad, *flags, blueprint="feature", argv=("sh", "-c", RECORDER)):
    return squad.json("session", blueprint, "--yes", *flags, "--agent", "command", "--", *argv)


def open_with_puppet(squad, *flags):
    puppet = squad.new_puppet()
    open_session(squad, *flags, argv=puppet.argv)
    return puppet


def open_with_acp(squad, rules, *flags):
    squad.json("session", "feature", "--yes", *flags, "--agent", "acp", "--", "/usr/bin/python3", "-c",
               acp.SOURCE, json.dumps(rules))


def prompt(squad, name):
    return squad.await_file(f"turns/{name}")


def state(squad, path):
    return squad.lead("state", "get", path).stdout


def decisions(squad, kind):
    lines = map(json.loads, state(squad, "decisions.jsonl").splitlines())
    return [line for line in lines if line["type"] == kind]


def await_count(squad, name, counter, count):
    return wait_for(lambda: (member := squad.member(name))[counter] == count and member, counter)


def test_twenty_tasks_start_three_agents_that_compact_and_relay(squad):
    rules = [[f"## Task {n}:", ["fill", 71 if n == 19 else 30], ["complete", str(n)]] for n in range(1, 22)]
    open_with_acp(squad, [["*fresh agent is about to", ["say", "The pool lives in db.py."]],
                          ["*replaced by a summary", ["say", "Fixtures are in conftest.py."]], *rules])
    assert {member["state"] for member in squad.json("peers")} == {"cold"}
    owners = [squad.json("do", TASKS[n % 3])["owner"] for n in range(20)]
    assert owners == (["backend", "frontend", "tester"] * 7)[:20]
    await_count(squad, "backend", "relays", 1)

    assert [event["member"] for event in squad.happened("member_starting")] == owners[:3]
    assert {member["name"]: (member["tasks_done"], member["compactions"], member["relays"])
            for member in squad.json("peers")} == {
        "architect": (0, 0, 0), "backend": (7, 1, 1), "frontend": (7, 1, 0), "tester": (6, 1, 0),
        "reviewer": (0, 0, 0)}
    for name in owners[:3]:
        kinds = [event["type"] for event in squad.events()
                 if event["member"] == name and event["type"] in ("task_completed", "member_compacted")]
        assert kinds.index("member_compacted") == 5
    assert "Fixtures are in conftest.py." in acp.logs(squad, "tester").rpartition("You are tester")[2]
    assert state(squad, "relay/backend.md") == "The pool lives in db.py.\n"
    assert "71 %" in decisions(squad, "relay")[0]["text"]

    squad.json("do", TASKS[0])
    first_prompt = acp.logs(squad, "backend").rpartition("You are backend")[2]
    assert "The pool lives in db.py." in first_prompt and "## Task 21:" in first_prompt
    assert "## Task 19:" not in first_prompt and "conftest.py" not in first_prompt


def test_a_command_agent_compacts_and_relays_by_an_estimate(squad):
    open_session(squad)
    seen = []
    for _ in range(8):
        squad.lead("do", TASKS[0])
        seen.append(squad.member("backend")["context_percent"])
    assert seen[:4] == [20, 30, 40, 50] and seen[5:] == [50, 60, 70]
    assert re.search(r"backend +sonnet +\S+ +idle +8 +~70% +1 +0 +-", squad.lead("status").stdout)
    assert "Keep file locations" in prompt(squad, "backend-compact-1")
    assert "summary of backend" in prompt(squad, "backend-task-6")
    assert "summary of backend" not in prompt(squad, "backend-task-5")

    squad.lead("do", TASKS[0])
    squad.lead("do", TASKS[0])
    assert "at most 500 words" in prompt(squad, "backend-relay-1")
    assert "> note of backend" in prompt(squad, "backend-task-10")
    member = await_count(squad, "backend", "compactions", 2)
    assert member["relays"] == 1 and member["context_estimated"]


def test_a_killed_agent_is_replaced_from_the_scratchpad_or_its_last_note(squad):
    puppet = open_with_puppet(squad)
    squad.lead("do", TASKS[0], "--detach")
    puppet.turn("task").end("Routes are in urls.py.")
    with squad.start("do", TASKS[0]) as waiting:
        puppet.turn("task").crash()
        successor = puppet.turn("task")
        assert "left no relay note" in successor.prompt and "Routes are in urls.py." in successor.prompt
        successor.end("finished")
        assert waiting.communicate()[0] == "finished\n" and waiting.returncode == 0
    assert "backend: " in state(squad, "errors.md")

    squad.lead("relay", "--detach")
    puppet.turn("relay").end("Mind the cache.")
    with squad.start("do", TASKS[0]) as waiting:
        turn = puppet.turn("task")
        waiting.kill()
    turn.crash()
    successor = puppet.turn("task")
    assert "Mind the cache." in successor.prompt and "left no relay note" not in successor.prompt
    successor.end("finished too")
    squad.await_task(3, "completed")
    assert "finished too" in state(squad, "tasks/task-003.md")


def test_a_relay_note_is_cut_to_500_words_and_may_be_written_with_a_tool(squad):
    puppet = open_with_puppet(squad)
    assert "not running" in squad.refused("relay", "backend")["message"]
    squad.lead("do", TASKS[0], "--detach")
    turn = puppet.turn("task")
    assert "before its next turn" in squad.lead("relay", "backend").stdout
    turn.end()
    puppet.turn("relay").end(" ".join(f"wört{n}" for n in range(1, 700)))
    await_count(squad, "backend", "relays", 1)
    assert state(squad, "relay/backend.md").split()[-1] == "wört500"
    assert "no turn yet" in squad.refused("relay", "backend")["message"]

    squad.lead("do", TASKS[0], "--detach")
    puppet.turn("task").end()
    squad.lead("relay", "--detach")
    turn = puppet.turn("relay")
    turn.call("WriteState", path="relay/backend.md", content="By hand.")
    turn.end("I have written it.")
    await_count(squad, "backend", "relays", 2)
    assert state(squad, "relay/backend.md") == "By hand.\n"


@pytest.mark.parametrize("ending", ["fail", "crash"])
def test_an_agent_that_can_write_no_note_is_replaced_all_the_same(squad, ending):
    puppet = open_with_puppet(squad)
    squad.lead("do", TASKS[0], "--detach")
    turn = puppet.turn("task")
    squad.lead("relay")
    turn.end()
    turn = puppet.turn("relay")
    squad.lead("do", TASKS[0], "--detach")
    turn.crash() if ending == "crash" else turn.end("half a note", status=1)
    successor = puppet.turn("task")
    assert "left no relay note" in successor.prompt and "half a note" not in successor.prompt
    assert squad.member("backend")["relays"] == 1 and "no relay note" in state(squad, "errors.md")


def test_an_interrupt_calls_a_relay_off(squad):
    puppet = open_with_puppet(squad)
    squad.lead("do", TASKS[0], "--detach")
    turn = puppet.turn("task")
    squad.lead("relay")
    turn.end()
    puppet.turn("relay")
    wait_for(lambda: squad.lead("interrupt", "backend", status=None).returncode == 0)
    squad.lead("do", TASKS[0], "--detach")
    puppet.turn("task")
    assert squad.member("backend")["relays"] == 0


def test_an_agent_relays_once_it_has_worked_long_enough(squad):
    open_session(squad, "--relay-after", "1ms")
    # The broker's clock moves in ticks, and several tasks may fit into one.
    wait_for(lambda: squad.lead("do", TASKS[0]) and squad.member("backend")["relays"], "a relay")
    assert "note of backend" in prompt(squad, f"backend-task-{squad.json('do', TASKS[0])['id']}")
    assert "worked for 1ms" in decisions(squad, "relay")[0]["text"]


def test_the_domain_with_most_words_wins_and_doubt_is_not_guessed(squad):
    open_session(squad)
    done = squad.lead("do", "Test the API endpoints")
    assert done.stdout == "did 1 with sonnet\n"
    assert "goes to backend" in done.stderr and "'API', 'endpoints'" in done.stderr
    tie = squad.refused("do", "Test the api", status=2)["message"]
    assert "backend ('api')" in tie and "test ('Test')" in tie and "--to" in tie
    assert "empty" in squad.refused("do", " ", status=2)["message"]
    assert "did you mean 'reviewer'" in squad.refused("do", "Look", "--to", "reviwer")["message"]
    assert len(squad.json("task", "list")) == 1
    for choice, member in (("Reviewer", "reviewer"), ("test", "tester"), ("engineer", "backend")):
        assert squad.json("do", "Test the api", "--to", choice)["owner"] == member


def test_a_change_goes_only_to_a_member_that_can_write(squad):
    open_session(squad)
    for task, owner in [("Fix the CI config", "backend"), ("Find and fix the off-by-one", "backend"),
                        ("Rename foo to bar", "backend"), ("The docker logs are wrong", "backend"),
                        ("Newer docker image", "backend"), ("Update the docs of the form", "frontend"),
                        ("Fix the api of the form", "backend"), ("Find the failed docs", "researcher")]:
        assert squad.json("do", task)["owner"] == owner, task
    refusal = squad.refused("do", "Update the docs", "--to", "researcher", status=2)["message"]
    assert "researcher is read-only" in refusal and "backend" in refusal


def test_a_person_is_asked_who_takes_a_doubtful_task(squad):
    open_session(squad)
    console = Console(squad, "do", "Test the api")
    console.expect("Who takes it?")
    os.write(console.master, b"nobody\nfrontend\n")
    status, shown = console.finish()
    assert status == 0 and "named 'nobody'" in shown and "did 1" in shown
    assert squad.task(1)["owner"] == "frontend"


def test_a_task_that_was_typed_to_its_end_is_still_asked_about(squad):
    open_session(squad)
    console = Console(squad, "do", "-")
    os.write(console.master, b"Test the api\n\x04")
    console.expect("Who takes it?")
    os.write(console.master, b"frontend\n")
    assert console.finish()[0] == 0 and squad.task(1)["owner"] == "frontend"


def test_a_missing_role_is_added_and_a_stopped_member_comes_back(squad):
    open_session(squad, "--model", "opus")
    assert "coordinator" not in [member["name"] for member in squad.json("peers")]
    task = squad.json("do", "Check the docker logs")
    assert (task["owner"], task["domain"], task["status"]) == ("coordinator", "ops", "completed")
    member = squad.member("coordinator")
    assert (member["role"], member["model"], member["read_only"]) == ("coordinator", "opus", True)
    squad.lead("shutdown", "coordinator")
    assert squad.json("do", "Check the docker logs")["owner"] == "coordinator"


@pytest.mark.parametrize("blueprint, members", [
    ("feature", ["backend", "frontend", "tester", "researcher", "coordinator"]),
    ("debug", ["fixer", "fixer", "tester", "researcher", "coordinator"]),
    ("jarvis", ["backend", "frontend", "tester", "researcher", "coordinator"]),
])
def test_the_proposal_says_where_members_work_and_who_gets_what(squad, blueprint, members):
    proposal = squad.json("session", blueprint, "--dry-run")
    assert proposal["tasks"] == [] and not any(member["worktree"] for member in proposal["members"])
    assert proposal["routes"] == dict(zip(("backend", "frontend", "test", "research", "ops"), members))
    assert "this directory itself" in " ".join(proposal["reasons"])
    assert not squad.home.exists()


def test_a_modified_proposal_is_still_a_session(squad):
    squad.env["EDITOR"] = "sed -i s/reviewer:/critic:/"
    console = Console(squad, "session", "feature", "Invoices", "--model", "mine",
                      "--agent", "command", "--", "true")
    console.expect("Start this team?")
    os.write(console.master, b"m\ny\n")
    assert console.finish()[0] == 0
    assert squad.json("do", "Look", "--to", "critic")["id"] == "1"
    assert squad.member(squad.json("do", "Search the docs")["owner"])["model"] == "mine"
    assert state(squad, "context.md") == "Invoices\n"


def test_a_task_is_taken_back_and_rerouted(squad):
    puppet = open_with_puppet(squad)
    with squad.start("do", "Add an api", "--json") as waiting:
        first = puppet.turn("task")
        squad.lead("do", "--reroute", 1, "--to", "frontend", "--detach")
        first.await_exit()
        puppet.turn("task").end("cannot", status=1)
        task = json.loads(waiting.communicate()[0])
    assert waiting.returncode == 1 and (task["owner"], task["domain"]) == ("frontend", "frontend")
    assert task["result"] == "cannot" and "cannot" in state(squad, "tasks/task-001.md")
    assert "frontend, task 1" in state(squad, "errors.md")
    squad.lead("do", "--reroute", 1, "--to", "tester", "--timeout", "1ms", status=5)
    puppet.turn("task").end("done")
    squad.await_task(1, "completed")
    assert [line["member"] for line in decisions(squad, "route")] == ["backend", "frontend", "tester"]
    assert "final" in squad.refused("do", "--reroute", 1, "--to", "backend")["message"]


def test_each_task_leaves_a_note_that_its_domain_is_pointed_to(squad):
    puppet = open_with_puppet(squad)
    squad.lead("do", "-", "--model", "opus", "--detach", input="Add an api\nfor invoices")
    turn = puppet.turn("task")
    assert "for invoices" in turn.prompt and "tasks/task-" not in turn.prompt
    squad.lead("do", "Page the api route", "--detach")
    turn.end("Added.\n### Changes\napi.py\n### Decisions\nCents, not floats.\n### Tests run\npytest\n")
    turn = puppet.turn("task")
    assert "last backend task is tasks/task-001.md" in turn.prompt
    note = turn.sh('cat "$SQUADBUS_SCRATCHPAD/tasks/task-001.md"').stdout
    assert all(part in note for part in ("Worker: backend", "Model: opus", "Status: completed", "api.py"))
    assert [line["text"] for line in decisions(squad, "task")] == ["Cents, not floats."]
    squad.lead("do", "Fix the form", "--detach")
    assert "tasks/task-" not in puppet.turn("task").prompt


def test_a_new_focus_has_agents_compact_and_goes_with_each_task(squad):
    squad.lead("session", "feature", "Invoices", "--yes", "--agent", "command", "--", "sh", "-c", RECORDER)
    squad.lead("do", TASKS[0])
    assert "focus\n\n> Invoices" in prompt(squad, "backend-task-1")
    assert "backend compacts" in squad.lead("focus", "Refunds").stdout
    assert state(squad, "context.md") == "Refunds\n" and "> Refunds" in prompt(squad, "backend-compact-1")
    squad.lead("do", TASKS[1])
    assert "> Refunds" in prompt(squad, "frontend-task-1")
    assert "fresh agent has taken over as frontend" in squad.lead("relay", "frontend").stdout

    status = squad.json("status")["session"]
    assert (status["phase"], status["warm"], status["relays"]) == ("idle", 2, 1)
    shown = squad.lead("status").stdout
    assert all(part in shown for part in ("architect", "Phase: idle", "Scratchpad", "Last update", ", up "))


def test_a_session_outlives_its_broker_and_its_stop(squad):
    open_session(squad)
    squad.lead("do", TASKS[0])
    squad.lead("relay")
    squad.lead("stop")
    assert "resume" in squad.refused("do", TASKS[0])["message"]
    squad.lead("broker", "stop")
    squad.lead("resume", "--detach")
    squad.lead("do", TASKS[0])
    assert "note of backend" in prompt(squad, "backend-task-2")


def test_the_only_session_is_found_beside_another_live_team(squad):
    open_session(squad)
    squad.team()
    assert squad.lead("do", TASKS[0]).stdout.startswith("did 1")
    squad.lead("focus", "Refunds")
    open_session(squad, "--team", "second")
    assert "choose with --team" in squad.refused("do", TASKS[0])["message"]


def test_only_a_session_takes_these_commands(squad):
    assert "lead session" in squad.refused("do", TASKS[0])["message"]
    assert "--worktree" in squad.refused("session", "feature", "--worktree", "--dry-run", status=2)["message"]
    squad.team()
    assert "not a session" in squad.refused("do", TASKS[0])["message"]
    assert "not a session" in squad.refused("focus", "Refunds")["message"]


def test_a_tasks_own_model_wins_over_its_members_and_is_priced(squad):
    open_session(squad, "--tier", "command.opus=big")
    assert [squad.lead("do", TASKS[0], *flags).stdout.split()[-1]
            for flags in (["--model", "large"], ["--model", "haiku"], ["--model", "mine"], [])] == [
        "big", "haiku", "mine", "sonnet"]
    squad.lead("stop")

    squad.env["ACP_HAS_MODELS"] = "1"
    rules = [[f"## Task {n}:", ["use", 1_000_000], ["complete", str(n)]] for n in (1, 2)]
    open_with_acp(squad, rules, "--price", "acp=1/1", "--price", "dear=10/10")
    squad.lead("do", TASKS[0], "--model", "dear")
    squad.lead("do", TASKS[0])
    wait_for(lambda: squad.member("backend")["cost"] == "11.00usd", "both prices")
    assert acp.logs(squad, "backend").count("You are backend") == 1
