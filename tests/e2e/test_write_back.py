"""A run's results reach the files of its AA-MA task."""

import re
import shutil
import time

import pytest
from blueprints import on_terminal
from crew import Crew, approve, request_changes, writes
from plan_files import TASK_FOLDER, TASKS, WITH_AGENT, add_task, as_windows_saves, git, make_repository
from squad import wait_for

TWO_STEPS = """\
## Milestone 1: Go
- Status: ACTIVE

### Step 1.1: First
- Status: PENDING
- Result Log:

### Step 1.2: Second
- Status: PENDING
- Dependencies: 1.1
- Result Log:

## Milestone 2: Later
- Status: PENDING
"""


@pytest.fixture(autouse=True)
def repository(squad):
    make_repository(squad)


def files_of(tasks):
    return {path.name.removeprefix("rate-limit-"): path.read_bytes() for path in tasks.parent.iterdir()}


def inodes_of(tasks):
    return {path.name: path.stat().st_ino for path in tasks.parent.glob("rate-limit-*")}


def statuses(tasks):
    return re.findall(r"Status:\W*(\w+)", tasks.read_text())


def steer(squad, *flags):
    """The puppet that does the steps, and the process of lead."""
    puppet = squad.new_puppet()
    return puppet, squad.start("run", "implement", "--aa-ma", "--team", "t", "--yes", "--max-workers", "1",
                               *flags, "--agent", "command", "--", *puppet.argv)


def await_end(squad):
    wait_for(lambda: squad.json("status", "--team", "t")["team"]["state"] == "archived", "the team to end")


def test_a_run_changes_only_the_lines_that_it_must(squad):
    before = as_windows_saves(TASKS)
    tasks = add_task(squad, before)
    real = tasks.rename(squad.folder / "real.md")
    real.chmod(0o664)
    tasks.symlink_to(real)
    with real.open("rb") as reader, squad.start("run", "implement", "--aa-ma", "--team", "t", "--on-blocked",
                                                "wait", *WITH_AGENT) as lead:
        wait_for(lambda: squad.json("team", "list"), "the team")
        planned = squad.await_approval()
        assert planned["kind"] == "plan"
        squad.json("approve", planned["id"])
        gate = squad.await_approval()
        assert gate["kind"] == "gate" and "Retry-After" in gate["text"]
        wait_for(lambda: statuses(tasks)[2:5] == ["ACTIVE", "IN_PROGRESS", "IN_PROGRESS"], "the results")
        squad.json("approve", gate["id"])
        lead.communicate()
        assert lead.returncode == 0
        assert reader.read() == before.encode(), "the file was replaced, not written in place"

    after = real.read_bytes().decode()
    changed = [(old, re.sub(r"task \d+, commit \w+", "…", new))
               for old, new in zip(before.split("\r\n"), after.split("\r\n"), strict=True) if old != new]
    assert changed == [("- Status: ACTIVE", "- Status: COMPLETE"),
                       ("- Status: PENDING", "- Status: COMPLETE"),
                       ("- Result Log:", "- Result Log: Built it. (team t, …)"),
                       ("- **Status:** PENDING", "- **Status:** COMPLETE"),
                       ("- **Result Log:**", "- **Result Log:** Built it. (team t, …)")]
    assert tasks.is_symlink() and real.stat().st_mode & 0o777 == 0o664
    files = files_of(tasks)
    assert len(files) == 5 and b"API key.\n- Step 2.1: It holds " in files["reference.md"]
    assert b"- Step 2.2: Kept it small.\n" in files["context-log.md"]
    assert b"gate approved" in files["context-log.md"]
    assert re.findall(rb"(?m)^\[[-\d :]{16}\] (\w+ \S+) COMPLETE", files["provenance.log"]) == [
        b"Milestone 1", b"Step 2.1", b"Step 2.2", b"Milestone 2"]
    messages = git(squad, "log", "--format=%B%x00", "main..squad/t").split("\0")[:-1]
    assert len(messages) >= 2
    assert all(text.rstrip().endswith(f"\n[AA-MA Plan] rate-limit {TASK_FOLDER}") for text in messages)


@pytest.mark.parametrize("command", ["attach", "wait", "result"])
def test_it_catches_up_and_does_not_repeat_itself_after_a_crash(squad, command):
    tasks = add_task(squad, TWO_STEPS)
    squad.lead("run", "implement", "--aa-ma", "--team", "t", "--detach", *WITH_AGENT)
    await_end(squad)
    assert tasks.read_text() == TWO_STEPS
    squad.lead(command, "--team", "t")
    assert statuses(tasks) == ["COMPLETE", "COMPLETE", "COMPLETE", "PENDING"]
    written = files_of(tasks)
    # As if lead had died between each write and its cursor, and once before a rename.
    shutil.rmtree(squad.home / "write-back")
    provenance = tasks.with_name("rate-limit-provenance.log")
    provenance.write_bytes(b"".join(written["provenance.log"].splitlines(keepends=True)[:-2]))
    provenance.with_name(f".{provenance.name}.squadbus").write_text("half a fi")
    assert squad.lead(command, "--team", "t").stderr == ""
    assert files_of(tasks) == written


def test_an_edit_made_during_the_run_is_kept_and_a_changed_step_is_asked_about(squad):
    tasks = add_task(squad, TWO_STEPS)
    puppet, lead = steer(squad)
    with lead:
        turn = puppet.turn("task")
        tasks.write_text("A note.\n\n" + TWO_STEPS.replace("Second", "Second, and faster"))
        turn.end("One.")
        wait_for(lambda: "One." in tasks.read_text(), "the first result")
        puppet.turn("task").end("Two.")
        assert "rate-limit-tasks.md:10: Step 1.2 was changed during the run" in lead.communicate()[1]
    assert statuses(tasks) == ["ACTIVE", "COMPLETE", "PENDING", "PENDING"]

    status, shown = on_terminal(squad, "y", "result", "--team", "t")
    assert status == 0 and "Mark it COMPLETE all the same?" in shown
    assert statuses(tasks) == ["COMPLETE", "COMPLETE", "COMPLETE", "PENDING"]
    assert re.match(r"(?s)A note\..*Second, and faster.*Result Log: Two\.", tasks.read_text())


def test_results_are_written_once_although_lead_is_killed_as_it_writes(squad):
    tasks = add_task(squad, TWO_STEPS)
    squad.lead("run", "implement", "--aa-ma", "--team", "t", "--detach", *WITH_AGENT)
    await_end(squad)
    for _ in range(10):
        before = inodes_of(tasks)
        with squad.start("attach", "--team", "t") as lead:
            while lead.poll() is None and inodes_of(tasks) == before:
                time.sleep(0.001)
            lead.kill()
    squad.lead("result", "--team", "t")
    files = files_of(tasks)
    assert len(files) == 5 and statuses(tasks) == ["COMPLETE", "COMPLETE", "COMPLETE", "PENDING"]
    assert [files[name].count(words) for name, words in (
        ("tasks.md", b"Built it."), ("reference.md", b"It holds"), ("context-log.md", b"Kept it"),
        ("provenance.log", b"(team t"))] == [2, 2, 2, 3]


def test_facts_are_found_in_any_list_and_empty_ones_are_left_out(squad):
    tasks = add_task(squad, TWO_STEPS)
    squad.lead("run", "implement", "--aa-ma", "--yes", "--agent", "command", "--", "printf",
               r"Done.\n1. Fact: One.\n`Fact:` Two.\nFact:\nDecision: None.\n")
    files = files_of(tasks)
    assert files["reference.md"].endswith(b"key.\n- Step 1.1: One.\n- Step 1.1: Two.\n"
                                          b"- Step 1.2: One.\n- Step 1.2: Two.\n")
    assert b"Step 1" not in files["context-log.md"]


def test_a_failed_step_is_blocked_until_it_succeeds(squad):
    tasks = add_task(squad, TWO_STEPS)
    disk = squad.user_home / "disk"
    disk.mkdir()
    squad.lead("run", "implement", "--aa-ma", "--team", "t", "--detach", "--yes", "--sandbox-readable", disk,
               "--agent", "command", "--",
               "sh", "-c", f"test -e {disk}/fixed || ! echo 'No disk.\n### Step 1.3: Posing'")
    squad.json("reject", squad.await_approval()["id"], "Give up")
    squad.lead("attach", "--team", "t", status=1)
    assert statuses(tasks) == ["ACTIVE", "BLOCKED", "PENDING", "PENDING"]
    assert "Result Log: Failed: " in tasks.read_text()
    assert tasks.read_text().count("\n") == TWO_STEPS.count("\n")
    (disk / "fixed").touch()
    squad.lead("resume", "--team", "t")
    squad.lead("wait", "--team", "t")
    await_end(squad)
    squad.lead("result", "--team", "t")
    assert statuses(tasks) == ["COMPLETE", "COMPLETE", "COMPLETE", "PENDING"]


def test_work_that_is_sent_back_is_mended_before_the_milestone_is_complete(squad):
    tasks = add_task(squad, TWO_STEPS.replace("ACTIVE", "ACTIVE\n- Acceptance Criteria: It is right."))
    verdicts, seen = [request_changes, approve], []

    def review(turn):
        seen.append(statuses(tasks)[0])
        verdicts.pop(0)(turn)

    crew = Crew(squad).start("implement", "--aa-ma")
    crew.play({"reviewer": review, "implementer": lambda turn: writes(f"work-{turn.task}")(turn)}).report()
    assert seen == ["ACTIVE", "ACTIVE"] and statuses(tasks) == ["COMPLETE", "COMPLETE", "COMPLETE", "PENDING"]


def test_a_rejected_gate_keeps_its_step_and_milestone_open(squad):
    tasks = add_task(squad, TWO_STEPS.replace("- Dependencies", "- Gate: HARD\n- Dependencies"))
    squad.lead("run", "implement", "--aa-ma", "--team", "t", *WITH_AGENT, status=6)
    assert statuses(tasks) == ["ACTIVE", "IN_PROGRESS", "PENDING", "PENDING"]
    squad.json("reject", squad.await_approval()["id"], "Too slow")
    assert "Step 1.1 is not marked COMPLETE" in squad.lead("attach", "--team", "t", status=1).stderr
    assert statuses(tasks) == ["ACTIVE", "IN_PROGRESS", "BLOCKED", "PENDING"]
    assert b"gate rejected: Too slow" in files_of(tasks)["context-log.md"]


def test_a_step_of_a_failed_run_is_complete_only_once_it_is_merged(squad):
    tasks = add_task(squad, TWO_STEPS)
    squad.lead("run", "implement", "--aa-ma", "--team", "t", "--detach", "--yes", "--agent", "command", "--",
               "sh", "-c", "test ! -e one && touch one && echo Built it.")
    squad.json("reject", squad.await_approval()["id"], "Give up")
    squad.lead("attach", "--team", "t", status=1)
    assert statuses(tasks) == ["ACTIVE", "IN_PROGRESS", "BLOCKED", "PENDING"]
    squad.lead("merge", "--team", "t")
    assert statuses(tasks) == ["ACTIVE", "COMPLETE", "BLOCKED", "PENDING"]
    assert tasks.read_text().count("Built it.") == 1


def test_a_link_to_another_kind_of_file_is_not_written_through(squad):
    tasks = add_task(squad, TWO_STEPS)
    log, notes = tasks.with_name("rate-limit-provenance.log"), squad.folder / "notes.sh"
    log.unlink()
    notes.touch()
    log.symlink_to(notes)
    assert "which is not a .log file" in squad.lead("run", "implement", "--aa-ma", *WITH_AGENT).stderr
    assert notes.read_text() == ""
    log.unlink()
    squad.lead("result")
    assert log.read_text().count("COMPLETE") == 3 and tasks.read_text().count("Built it.") == 2


def test_a_rewritten_origin_is_not_believed(squad):
    tasks = add_task(squad, TWO_STEPS)
    puppet, lead = steer(squad, "--detach")
    lead.communicate()
    squad.json("state", "put", "plan-origin.json", squad.json("state", "get", "plan-origin.json")["content"])
    puppet.turn("task").end("One.")
    puppet.turn("task").end("Two.")
    assert "was written after the team was made" in squad.lead("attach", "--team", "t").stderr
    assert tasks.read_text() == TWO_STEPS


def unmerged(squad, *flags):
    reasons = squad.json("run", "implement", "--aa-ma", "--dry-run", *flags)["reasons"]
    return "\n".join(reason for reason in reasons if "lead merge" in reason)


def test_the_next_run_is_told_of_complete_steps_that_its_base_lacks(squad):
    tasks = add_task(squad, TWO_STEPS + "\n### Step 2.1: Third\n")
    squad.lead("run", "implement", "--aa-ma", "--team", "t", *WITH_AGENT)
    tasks.write_text(tasks.read_text().replace("PENDING", "ACTIVE"))
    warning = unmerged(squad)
    assert "Steps 1.1, 1.2 are COMPLETE, but main lacks" in warning
    assert unmerged(squad, "--base", "squad/t") == ""
    squad.lead(*re.search(r"`lead (merge .*)`", warning)[1].split())
    assert (squad.work / "work-2").exists() and unmerged(squad) == ""


def test_a_step_of_the_active_milestone_whose_commit_never_came_is_named_too(squad):
    def done(number):
        return (f"### Step {number}\n- Status: COMPLETE\n"
                f"- Result Log: Done. (team t, task 1, commit {'a' * 12})\n")

    add_task(squad, f"## M1\nStatus: COMPLETE\n{done(1.1)}## M2\nStatus: ACTIVE\n{done(2.1)}### Step 2.2\n")
    assert unmerged(squad).startswith("Step 2.1 is COMPLETE")
