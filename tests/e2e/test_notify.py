"""The `notify` setting."""

import glob
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from blueprints import ONE_TASK, blueprint, repository_config, user_config
from mcp_client import McpClient
from squad import PATIENCE, wait_for

RECORD = "cat >>notices"
HOSTILE = "$(touch pwned) `touch pwned` '; touch pwned #\nsecond line"


def notices(squad, count):
    path = squad.user_home / "notices"
    wait_for(lambda: path.exists() and path.read_text().count("\n") >= count, f"{count} notices")
    return sorted(map(json.loads, path.read_text().splitlines()), key=lambda notice: notice["seq"])


def notifiers(squad):
    return [pid for pid, argv in squad.processes().items() if argv[1:2] == ["notifier"]]


def holds_a_mark(squad, pid):
    return any(f"{squad.home}/notify/" in os.path.realpath(link) for link in glob.glob(f"/proc/{pid}/fd/*"))


def all_notices(squad):
    wait_for(lambda: not notifiers(squad), "the notifier to end")
    return [(notice["event"], notice["outcome"]) for notice in notices(squad, 1)]


def test_the_facts_come_as_variables_and_json_and_are_never_run(squad):
    squad.team("--notify", f'printf %s "$SQUADBUS_NOTIFY_EVENT $SQUADBUS_TEAM $SQUADBUS_NOTIFY_APPROVAL '
                           f'$SQUADBUS_NOTIFY_TEXT" >said; {RECORD}')
    squad.busy("ann", "--plan").end(HOSTILE)
    notice, = notices(squad, 1)
    assert (notice["kind"], notice["member"], notice["task"], notice["text"]) == ("plan", "ann", "1", HOSTILE)
    assert notice["summary"].startswith("t: approval 1") and "\n" not in notice["summary"]
    assert (squad.user_home / "said").read_text() == f"approval_opened t 1 {HOSTILE}"
    squad.lead("cancel")
    assert all_notices(squad) == [("approval_opened", None), ("run_ended", "cancelled")]
    assert not (squad.user_home / "pwned").exists() and list((squad.home / "notify").iterdir()) == []


def test_a_question_is_told_with_the_id_that_answers_it(squad):
    squad.team("--notify", f'{RECORD}; echo "$SQUADBUS_NOTIFY_APPROVAL" >id')
    turn = squad.busy("ann")
    turn.begin_call("AskLead", question=HOSTILE, options=["Keep it", "Drop it"])
    notice, = notices(squad, 1)
    assert [notice[key] for key in ("event", "kind", "member", "task", "text")] == [
        "approval_opened", "question", "ann", "1", HOSTILE]
    path = squad.user_home / "id"
    squad.lead("answer", wait_for(lambda: path.exists() and path.read_text().strip(), "the id"), "2")
    assert turn.finish_call()["answer"] == "Drop it"
    squad.lead("cancel")
    assert all_notices(squad) == [("approval_opened", None), ("run_ended", "cancelled")]


def test_a_stall_is_told(squad):
    squad.team("--notify", RECORD, "--stall", "300ms")
    squad.busy("ann")
    notice = notices(squad, 1)[0]
    assert (notice["event"], notice["member"]) == ("member_stalled", "ann")


def test_each_end_of_a_run_is_told_once_whoever_follows_it(squad):
    user_config(squad, f"notify: {RECORD}")
    path = blueprint(squad, """
        members: {w: {agent: shell}}
        tasks: {only: {command: 'echo >busy; until test -e go; do sleep 0.02; done; test -e fixed'}}""")
    with squad.start("run", path) as run:
        squad.await_file("busy")
        run.kill()
    squad.lead("attach", "--timeout", "10ms", status=5)
    (squad.work / "go").touch()
    squad.lead("attach", status=1)
    (squad.work / "fixed").touch()
    squad.lead("resume", "--detach")
    notices(squad, 2)
    assert all_notices(squad) == [("run_ended", "failed"), ("run_ended", "completed")]


def test_a_killed_notifier_is_started_again_and_neither_misses_nor_repeats(squad):
    squad.team("--notify", RECORD)
    ann, bob = squad.busy("ann", "--plan"), squad.busy("bob", "--plan")
    ann.end("First")
    notices(squad, 1)
    for pid in notifiers(squad):
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not notifiers(squad))
    bob.end("Second")
    wait_for(lambda: len(squad.json("approvals")) == 2)
    squad.lead("attach", status=6)
    assert [notice["text"] for notice in notices(squad, 2)] == ["First", "Second"]
    os.kill(squad.broker_pid(), signal.SIGKILL)
    squad.lead("cancel")
    assert len(all_notices(squad)) == 3


def test_a_notifier_that_starts_while_the_broker_is_down_waits_for_it(squad):
    squad.team("--notify", RECORD)
    first, = notifiers(squad)
    words = squad.processes()[first][1:]
    os.kill(first, signal.SIGKILL)
    squad.lead("broker", "stop")
    with squad.start(*words, stdin=subprocess.DEVNULL) as notifier:
        waiting_in = Path(f"/proc/{notifier.pid}/wchan")
        wait_for(lambda: notifier.poll() is not None or "nanosleep" in waiting_in.read_text())
        squad.lead("cancel")
        assert notifier.wait(PATIENCE) == 0
    assert all_notices(squad) == [("run_ended", "cancelled")]


def test_a_command_that_hangs_or_fails_holds_nothing_up(squad):
    hang_or_fail = '[ "$SQUADBUS_NOTIFY_EVENT" = run_ended ] && exit 7; exec sleep 600'
    squad.team("--notify", f"{RECORD}; {hang_or_fail}")
    squad.busy("ann", "--plan").end("A plan")
    wait_for(lambda: squad.pids_of("sleep", "600"), "the command to hang")
    squad.lead("cancel")
    assert notices(squad, 2)[1]["event"] == "run_ended" and squad.pids_of("sleep", "600")
    wait_for(lambda: "exited with status 7" in (squad.home / "logs/display.log").read_text())


def test_a_refused_team_leaves_no_notifier(squad):
    squad.team()
    squad.refused("team", "create", "t", "--notify", RECORD)
    wait_for(lambda: not notifiers(squad), "the notifier to end")
    assert not (squad.user_home / "notices").exists()


def test_a_repositorys_command_needs_trust(squad):
    repository_config(squad, f"notify: {RECORD}")
    path = blueprint(squad, ONE_TASK)
    assert squad.refused("run", path)["code"] == "untrusted" and not notifiers(squad)
    squad.lead("run", path, "--trust")
    assert all_notices(squad) == [("run_ended", "completed")]


@pytest.mark.parametrize("answer", [["approve", "1"], ["reject", "1", "No"]])
def test_a_models_command_runs_only_after_a_persons_yes(squad, answer):
    lead = McpClient(squad)
    assert f'notify: "{RECORD}"' in lead.call("TeamCreate", name="t", notify=RECORD)["approval"]["text"]
    wait_for(lambda: not notifiers(squad), "that of the refused team to end")
    squad.lead(*answer)
    lead.call("Spawn", name="sh", agent="shell")
    assert bool(notifiers(squad)) == (answer[0] == "approve")
    squad.lead("stop")
    wait_for(lambda: not notifiers(squad), "the notifier to end")
    assert (squad.user_home / "notices").exists() == (answer[0] == "approve")


def test_a_models_team_has_the_users_own_command(squad):
    user_config(squad, f"notify: {RECORD}")
    lead = McpClient(squad)
    assert "approval" not in lead.call("TeamCreate", name="t")
    lead.call("Spawn", name="ann", argv=["cat"])
    assert notices(squad, 1)[0]["event"] == "approval_opened"


def test_a_command_that_runs_out_of_time_is_killed_with_its_children(squad):
    squad.team("--notify", "sleep 600 & sleep 601")
    wait_for(lambda: list(squad.home.glob("notify/*")), "the notifier's mark")
    squad.signal_all(signal.SIGKILL, notifiers(squad))
    wait_for(lambda: not notifiers(squad))
    with squad.start("notifier", "--timeout", "200ms") as notifier:
        wait_for(lambda: holds_a_mark(squad, notifier.pid), "the notifier to begin")
        squad.lead("cancel")
        assert "for run_ended: ran out of time" in notifier.communicate(timeout=PATIENCE)[1]
    wait_for(lambda: not squad.workers(), "its processes to end")
