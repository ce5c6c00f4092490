"""P6: what happens to a worker that crashes, hangs or will not start."""

import os
import signal
from datetime import datetime

import pytest
from squad import is_alive, wait_for

# So that nothing here can be the work of a lease that ran out.
LONG_LEASE = ("--lease", "1h")
DAEMONISE = "(setsid sh -c 'trap \"\" TERM HUP; exec sleep 600' < /dev/null > /dev/null 2>&1 &)"


def await_daemon(squad):
    (pid,) = wait_for(lambda: squad.pids_of("sleep", "600"), "the daemon")
    return pid


@pytest.mark.parametrize("victim", ["agent", "shim"])
@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_killed_worker_is_replaced_at_once_and_leaves_nothing_behind(squad, victim, sandbox):
    squad.team(*LONG_LEASE)
    ann = squad.puppet("ann", "--sandbox", sandbox)
    task = squad.add("Job")
    first = ann.turn("task")
    first.call("LockPaths", paths=["src"])
    first.sh(DAEMONISE)
    daemon, shim = await_daemon(squad), squad.member("ann")["pid"]
    if victim == "agent":
        first.crash()
    else:
        os.kill(shim, signal.SIGKILL)
    second = ann.turn("task")
    assert second.task == task and "earlier attempt" in second.prompt
    assert not is_alive(daemon) and squad.json("lock", "list") == []
    assert victim in squad.happened("member_lost")[0]["text"]
    second.end("Done")
    assert squad.await_task(task, "completed")["attempts"] == 2


def test_an_idle_member_gets_a_lost_task_before_the_lost_member_is_started_again(squad):
    squad.team(*LONG_LEASE)
    ann = squad.puppet("ann")
    task = squad.add("Job")
    first = ann.turn("task")
    bob = squad.puppet("bob")
    first.crash()
    assert bob.turn("task").task == task


def test_a_task_that_kills_three_workers_fails_and_the_next_one_runs(squad):
    squad.team(*LONG_LEASE)
    squad.agent("ann", 'test "$SQUADBUS_TASK" = 2 || kill -SEGV $$')
    poison, sound = squad.add("Poison"), squad.add("Sound")
    squad.await_task(sound, "completed")
    task = squad.task(poison)
    assert (task["status"], task["attempts"]) == ("failed", 3)
    assert "SEGV" in task["error"] or "Segmentation" in task["error"]


def test_a_member_that_keeps_crashing_backs_off_and_then_fails_with_its_last_words(squad):
    squad.team(*LONG_LEASE)
    squad.agent("ann", "echo Out of cheese >&2; kill -ABRT $$")
    task = squad.add("Job", "--attempts", "100")
    assert "Out of cheese" in squad.await_member("ann", "failed")["reason"]
    assert any("Out of cheese" in message["text"] for message in squad.json("inbox"))
    squad.lead("wait", status=1)
    assert squad.task(task)["stuck"]

    def times(kind):
        return [datetime.fromisoformat(event["at"]).timestamp() for event in squad.happened(kind)]
    pauses = [start - loss for loss, start in zip(times("member_lost"), times("member_starting")[1:])]
    # 0.1, 0.3 and 0.9 s, on a clock whose ticks are up to 0.2 s.
    assert len(pauses) == 3 and pauses[1] >= 0.1 and pauses[2] >= 0.7


def test_a_member_that_failed_can_be_spawned_again(squad):
    squad.team(*LONG_LEASE)
    squad.agent("ann", "kill -KILL $$")
    task = squad.add("Job", "--attempts", "100")
    squad.await_member("ann", "failed")
    squad.agent("ann", "true")
    squad.await_task(task, "completed")


def test_spawn_fails_with_the_cause_when_the_agent_cannot_start(squad):
    squad.team()
    done = squad.lead("spawn", "ann", "--agent", "command", "--", "no-such-agent", status=None)
    assert done.returncode != 0 and "no-such-agent" in done.stderr and "not found" in done.stderr
    assert squad.member("ann")["state"] == "failed"


def test_starting_runs_no_turn(squad):
    squad.team()
    ann = squad.puppet("ann")
    member = squad.member("ann")
    assert member["state"] == "idle" and is_alive(member["pid"])
    squad.lead("stop")
    assert not ann.has_turn()


def test_a_hung_agent_is_stalled_and_then_replaced_although_its_shim_beats(squad):
    squad.team(*LONG_LEASE, "--stall", "2s")
    squad.agent("ann", "test -e hung || { touch hung; exec sleep 600; }")
    task = squad.await_task(squad.add("Job"), "completed")
    assert task["attempts"] == 2 and not squad.pids_of("sleep", "600")
    kinds = [event["type"] for event in squad.events()]
    assert kinds.index("member_stalled") < kinds.index("member_lost")
    assert any("ann" in message["text"] and "stalled" in message["text"] for message in squad.json("inbox"))


def test_a_stalled_agent_that_speaks_again_goes_on(squad):
    squad.team("--stall", "4s")
    ann = squad.busy("ann")
    squad.await_member("ann", "stalled")
    ann.say("Still here")
    squad.await_member("ann", "busy")
    ann.end()
    assert squad.await_task("1", "completed")["attempts"] == 1


def test_output_work_a_tool_call_a_command_or_a_gate_is_no_stall(squad):
    squad.team("--stall", "2s", "--gate", 'test "$SQUADBUS_WORKER" != gated || sleep 5')
    squad.agent("talking", "for n in $(seq 25); do echo $n >&2; sleep 0.2; done")
    squad.agent("calling", """worker-shim call ReadInbox '{"wait_seconds": 5}'""")
    squad.agent("working", "for n in $(seq 25); do head -c 1M /dev/zero >/dev/null; sleep 0.2; done")
    squad.agent("gated", "true")
    squad.shell("silent")
    for name in ("talking", "calling", "working", "gated"):
        squad.add("Job", "--owner", name)
    squad.add("Job", "--command", "sleep 5")
    squad.lead("wait")
    assert squad.happened("member_stalled") == []


@pytest.mark.parametrize("kind", ["shell", "command"])
def test_a_task_that_times_out_fails_with_its_output_and_all_its_processes_are_ended(squad, kind):
    squad.team()
    script = f"echo So far; {DAEMONISE}; trap '' TERM; sleep 601"
    if kind == "shell":
        squad.shell("ann")
    else:
        squad.agent("ann", script)
    task = squad.add("Slow", "--timeout", "2s", *(("--command", script) if kind == "shell" else ()))
    failed = squad.await_task(task, "failed")
    assert "timed out after 2s" in failed["error"] and "So far" in failed["result"]
    squad.await_member("ann", "idle")
    wait_for(lambda: not squad.pids_of("sleep", "600") + squad.pids_of("sleep", "601"), "their end")


def test_an_interrupt_ends_the_turn_and_spares_the_member(squad):
    squad.team()
    ann = squad.puppet("ann")
    squad.lead("send", "ann", "Think for ever")
    turn = ann.turn("message")
    shim = squad.await_member("ann", "busy")["pid"]
    squad.lead("interrupt", "ann")
    turn.await_exit()
    assert squad.await_member("ann", "idle")["pid"] == shim
    assert squad.refused("interrupt", "ann")["code"] == "conflict"
    task = squad.add("Job")
    ann.turn("task").end()
    squad.await_task(task, "completed")


def test_a_task_ends_when_its_shell_does_although_a_child_holds_its_output(squad):
    squad.team()
    squad.shell("builder")
    task = squad.add("Start a server", "--command", "sleep 600 & echo Started")
    assert squad.await_task(task, "completed")["result"] == "Started\n"


def test_a_killed_host_takes_its_workers_along_and_attach_finishes_the_work(squad):
    squad.team(*LONG_LEASE)
    ann = squad.puppet("ann", "--sandbox", "none")
    task = squad.add("Job")
    ann.turn("task").sh(DAEMONISE)
    await_daemon(squad)
    os.kill(squad.host_pid(), signal.SIGKILL)
    wait_for(lambda: not squad.workers(), "the workers to end")
    with squad.start("attach") as attach:
        ann.turn("task").end("Done")
        attach.communicate()
    assert attach.returncode == 0 and squad.task(task)["result"] == "Done"


def test_a_restarted_host_ends_what_was_left_when_it_and_its_shim_were_killed(squad):
    squad.team(*LONG_LEASE)
    shim = squad.shell("builder")["pid"]
    squad.add("Job", "--attempts", "2", "--command", f"test -e again || {{ {DAEMONISE}; sleep 601; }}")
    daemon, host = await_daemon(squad), squad.host_pid()
    for number in (signal.SIGSTOP, signal.SIGKILL):
        os.kill(shim, number)
        os.kill(host, number)
    wait_for(lambda: not is_alive(host))
    (squad.work / "again").touch()
    assert is_alive(daemon)
    squad.lead("attach")
    assert not is_alive(daemon) and not squad.pids_of("sleep", "601")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_an_agent_inherits_no_descriptor_and_no_blocked_or_ignored_signal(squad, sandbox):
    squad.team()
    squad.agent("ann", "ls /proc/$$/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status", "--sandbox", sandbox)
    *descriptors, _, blocked, _, ignored = squad.await_task(squad.add("Look"), "completed")["result"].split()
    assert descriptors == ["0", "1", "2"]
    standard_signals = (1 << 31) - 1  # glibc keeps the next two for itself
    assert (int(blocked, 16) | int(ignored, 16)) & standard_signals == 0


def test_work_in_a_directory_that_is_gone_fails_and_names_it(squad):
    squad.team()
    squad.shell("builder")
    squad.work.rmdir()
    gone, squad.work = squad.work, squad.folder
    squad.env["SQUADBUS_TEAM"] = "t"
    assert str(gone) in squad.await_task(squad.add("Job", "--command", "true"), "failed")["error"]


def test_a_host_that_is_told_to_end_gives_its_claims_back_first(squad):
    squad.team(*LONG_LEASE)
    squad.busy("ann")
    os.kill(squad.host_pid(), signal.SIGTERM)
    wait_for(lambda: not squad.workers(), "the host to end")
    assert squad.task("1")["status"] == "pending"


def test_a_restarted_host_does_not_hand_one_dead_workers_task_to_another(squad):
    squad.team(*LONG_LEASE)
    for name in ("busy", "idle"):
        squad.shell(name)
    squad.add("Holds the paths", "--owner", "busy", "--paths", "src", "--command", "echo > held; sleep 600")
    squad.await_file("held")
    waiting = squad.add("Has one attempt", "--paths", "src", "--command", "true")
    os.kill(squad.host_pid(), signal.SIGKILL)
    wait_for(lambda: not squad.workers(), "the shims to follow their host")
    squad.lead("attach", status=1)
    assert squad.task(waiting)["status"] == "completed"
