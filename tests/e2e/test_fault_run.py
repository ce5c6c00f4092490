"""The short fault run and soak of tests/faults, that their checks can fail, and what the long ones found."""

import copy
import errno

from blueprints import write
from crew import Crew, Repository, writes
from ledger import CHECKS, violations
from link import Link
from machines import Machine, await_host, invite, listen
from soak import Soak
from squad import wait_for
from storm import Size, Storm, make_disk_shaky


def first(evidence, verb):
    return next(line for line in evidence.lines if line[0] == verb)


def confirmed_task(evidence):
    batch = first(evidence, "added")[1]
    return next(task for task in evidence.tasks if task["subject"] == f"{batch}.2")


def confirmed_message(evidence):
    return next(message for text, message in evidence.mail() if text == first(evidence, "sent")[1])


def repeat_event(evidence, kind):
    evidence.events.append(next(event for event in evidence.events if event["type"] == kind))


def forget_showing(evidence):
    text = next(text for text, message in evidence.mail() if message["state"] == "read")
    evidence.lines[:] = [line for line in evidence.lines if line[:2] != ["shown", text]]


def merge_twice(evidence):
    evidence.merges[0][1]["chain0"] *= 2


# Each is what a broken promise would leave, with the check that must see it.
BREACHES = [
    ("tasks_are_kept", lambda evidence: evidence.tasks.remove(confirmed_task(evidence))),
    ("tasks_are_kept", lambda evidence: evidence.tasks.append(confirmed_task(evidence))),
    ("tasks_complete_once", lambda evidence: repeat_event(evidence, "task_completed")),
    ("tasks_complete_once", lambda evidence: confirmed_task(evidence).update(result="of no run")),
    ("tasks_complete_once", lambda evidence: evidence.lines.append([*first(evidence, "completed")[:2], "2"])),
    ("tasks_complete_once", lambda evidence: evidence.lines.extend(evidence.lines * 2)),
    ("claims_do_not_overlap", lambda evidence: repeat_event(evidence, "task_claimed")),
    ("blockers_come_first", lambda evidence: evidence.lines.reverse()),
    ("messages_are_kept_once", lambda evidence: evidence.messages.remove(confirmed_message(evidence))),
    ("messages_are_kept_once", lambda evidence: evidence.messages.append(confirmed_message(evidence))),
    ("messages_are_read_or_bounce", forget_showing),
    ("messages_are_read_or_bounce", lambda evidence: confirmed_message(evidence).update(id=0)),
    ("only_a_crash_repeats_a_message", lambda evidence: evidence.lines.append(first(evidence, "shown"))),
    ("messages_keep_their_order", lambda evidence: evidence.lines.reverse()),
    ("history_stands", lambda evidence: evidence.events.pop(len(evidence.watched) - 1)),
    ("merges_hold_each_change_once", merge_twice),
]


def test_nothing_is_lost_or_done_twice_in_a_storm_and_each_check_would_see_it(squad):
    storm = Storm(squad, Size(kills=12, tasks=120, messages=1200, teams=1), seed=1)
    evidence = storm.run()
    assert violations(evidence) == {}
    figures = storm.figures(evidence)
    assert figures["tasks"] >= 120 and figures["failed writes"] + figures["failed syncs"]

    assert {check for check, _ in BREACHES} == {check.__name__ for check in CHECKS}
    for check, breach in BREACHES:
        breached = copy.deepcopy(evidence)
        breach(breached)
        assert check in violations(breached)


def test_all_levels_off_as_teams_are_created_run_and_purged(squad):
    soak = Soak(squad, hours=2)
    soak.run(rounds=6)
    assert soak.growth() == {}
    for home in (squad.home, soak.far.home):
        assert len(list(home.glob("mirrors/*/objects/pack/*.pack"))) < 12

    for measure, value in soak.samples[-1].items():
        soak.samples[-1][measure] = 2 * value + 2048
    assert set(soak.growth()) == {measure for measure in soak.peaks() if measure[1] != "mirror files KiB"}


def join_through_tunnel(squad):
    link = Link(listen(squad))
    token = invite(squad, "far", "--address", link.address)
    Machine(squad, "far").start("host", "--join", token, "--allow-unsandboxed")
    await_host(squad, "far")
    return link


def test_work_in_a_worktree_is_handed_in_after_a_cut_and_a_full_disk(squad):
    order, failures = make_disk_shaky(squad)
    repository = Repository.create(squad)
    link = join_through_tunnel(squad)
    # The second task keeps the run from ending, and `lead` from reporting, while the disk still fails.
    text = ("members: {ann: {role: engineer, hosts: far}}\n"
            "tasks: {work: {prompt: Work}, more: {prompt: More, after: work}}")
    crew = Crew(squad).start(write(squad.user_home / "b.yaml", text), "--sandbox", "none")
    turn = crew.turn("ann")
    writes("a.txt")(turn)
    link.cut()
    turn.end("Done")
    wait_for(lambda: link.turned_away > 45, "the host, the shim and its step to try again and again")
    order.symlink_to(f"write {errno.ENOSPC}")
    link.heal()
    wait_for(lambda: failures.stat().st_size > 20 or crew.puppet.has_turn(), "writes to be refused")
    order.unlink()
    crew.turn("ann").end("Done")
    assert [task["attempts"] for task in crew.report()["tasks"]] == [1, 1, 1]
    assert repository.show("squad/t", "a.txt") == "ann"
    link.close()


def test_a_worker_goes_on_after_its_tunnel_has_led_nowhere_for_a_while(squad):
    link = join_through_tunnel(squad)
    squad.team()
    squad.shell("w", "--hosts", "far")
    link.cut()
    wait_for(lambda: link.turned_away > 30, "the host and the shim to try again and again")
    link.heal()
    squad.lead("state", "put", "note", "Read me")
    task = squad.add("read", "--command", 'cat "$SQUADBUS_SCRATCHPAD/note"')
    assert squad.await_task(task, "completed")["result"] == "Read me"
    link.close()
