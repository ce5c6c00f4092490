"""`lead takeover` and `lead shell`, with a small agent whose interface is a shell."""

import hashlib
import json
import os

import acp
import pytest
from blueprints import write
from crew import Repository
from engine import IMAGE, Engine
from machines import Machine, await_host, invite, listen
from screens import Screen
from squad import wait_for
from terminal import Console

INTERFACE = 'test -e "$XDG_STATE_HOME/$0" && echo "resumed in $PWD" && exec sh'


def describe_agent(home, rules):
    command = ("/usr/bin/python3", "-c", acp.SOURCE, json.dumps(rules))
    descriptor = {"command": [word.replace("{{", "{{{{") for word in command],
                  "interactive": {"command": ["sh", "-c", INTERFACE, "{{conversation}}"]}}
    write(home / ".config/squadbus/agents/mini.yaml", json.dumps(descriptor))


def enter(console, line):
    os.write(console.master, f"{line}\n".encode())


def test_a_takeover_pauses_the_member_and_costs_it_nothing(squad):
    Repository.create(squad)
    describe_agent(squad.user_home, [["Job", ["sh", "echo begun >work"], ["say", "at work"],
                                      ["await_cancel"]],
                                     ["handed back", ["say", "back again"], ["await_cancel"]],
                                     ["handed back", ["complete", "1"]]])
    squad.team("--max-workers", "1")
    squad.lead("spawn", "ann", "--agent", "mini", "--worktree")
    assert "needs a terminal" in squad.lead("takeover", "ann", status=2).stderr
    status, said = Console(squad, "takeover", "ann").finish()
    assert status == 3 and "no conversation yet" in said
    squad.add("Job", "--attempts", "1")
    acp.await_logs(squad, "ann", "at work")

    first = Console(squad, "takeover", "ANN")
    first.expect(f"resumed in {squad.work}")
    member = squad.member("ann")
    assert (member["state"], member["task"]) == ("waiting", "1") and "taken over" in member["waiting_for"]
    assert "in another terminal" in Console(squad, "takeover", "ann").finish()[1]
    # Another member that needs the only seat does not get it.
    assert squad.agent("bob", "true")["state"] == "cold"
    squad.lead("send", "bob", "Wake up")
    enter(first, "echo by-hand >>work; worker-shim call TaskList; sleep 302")
    first.expect("tools are back when")
    wait_for(lambda: squad.pids_of("sleep", "302"), "the command")
    assert squad.member("bob")["state"] == "cold" and "+by-hand" in squad.lead("diff", "ann").stdout
    first.process.kill()
    first.hang_up()
    acp.await_logs(squad, "ann", "back again")
    assert not squad.pids_of("sleep", "302")

    second = Console(squad, "takeover", "ann")
    second.expect("resumed in")
    enter(second, "exit")
    status, said = second.finish()
    assert status == 0 and "ann goes on" in said
    assert squad.await_task("1", "completed")["attempts"] == 1
    assert "+begun\n+by-hand\n" in squad.lead("diff", "--task", "1").stdout


def test_a_remote_member_is_taken_over_on_its_host_and_stops_waiting_for_a_message(squad):
    listen(squad)
    rules = [["Job", ["tool", "SendMessage", {"to": "lead", "message": "Which one?"}]],
             ["handed back", ["complete", "1"]]]
    far = Machine(squad, "far")
    for home in (squad.user_home, far.folder):
        describe_agent(home, rules)
    far.start("host", "--join", invite(squad, "far"))
    await_host(squad, "far")
    squad.team()
    squad.lead("spawn", "ann", "--agent", "mini", "--hosts", "far")
    squad.add("Job")
    squad.await_member("ann", "waiting")
    advice = squad.lead("takeover", "ann", status=3).stderr
    assert "runs on far" in advice
    screen = Screen(squad)
    screen.enter(f"SQUADBUS_HOME={far.home} {squad.bin}/{advice.split('run: ')[1].strip()}")
    screen.expect("resumed in")
    screen.enter("exit")
    squad.await_task("1", "completed")


@pytest.mark.parametrize("flags", [
    (), ("--sandbox", "none"),
    pytest.param(("--runtime", "container", "--image", IMAGE), marks=pytest.mark.full)],
    ids=["bubblewrap", "plain", "container"])
def test_a_shell_has_a_terminal_of_its_own_beside_the_agent(squad, flags, request):
    if IMAGE in flags:
        request.addfinalizer(Engine(squad).close)
    Repository.create(squad)
    squad.team()
    squad.agent("ann", "echo half >work; sleep 301", "--worktree", *flags)
    squad.add("Job")
    wait_for(lambda: squad.pids_of("sleep", "301"), "the turn")
    assert "+half" in squad.lead("diff", "ann").stdout
    done = squad.lead("shell", "ann", "--", "sh", "-c", "cat work -; echo $SQUADBUS_TASK; exit 7",
                      input="typed\n", status=7)
    assert done.stdout == "half\ntyped\n1\n"
    # A terminal would cut the long line, act on the control characters, and make git start a pager.
    data = "x" * 200_000 + "\r\n\3\4"
    script = "test ! -t 1 && sha256sum >/dev/stdout"
    digest = squad.lead("shell", "ann", "--", "sh", "-c", script, input=data).stdout.split()[0]
    assert digest == hashlib.sha256(data.encode()).hexdigest()
    assert "no interface" in Console(squad, "takeover", "ann").finish()[1]

    screen = Screen(squad).lead("shell", "ann", SHELL="sh")
    wait_for(lambda: acp.logs(squad, "ann").count("opened a shell") == 3, "the shell")
    screen.resize(93, 31)
    screen.enter("until [ \"$(stty size)\" = '31 93' ]; do sleep 0.1; done; sleep 302")
    (sleeper,) = wait_for(lambda: squad.pids_of("sleep", "302"), "the new size")
    assert os.stat(f"/proc/{sleeper}/fd/0").st_rdev != os.stat(screen.fact("pane_tty")).st_rdev
    squad.lead("interrupt", "ann")
    squad.await_task("1", "failed")
    assert squad.pids_of("sleep", "302")
    screen.press("C-c")
    wait_for(lambda: not squad.pids_of("sleep", "302"), "Ctrl-C to end the command")
    screen.enter("echo still $((40 + 2))")
    screen.expect("still 42")
    squad.lead("stop")
    screen.expect("ann has stopped", "status=3")
    assert "lead logs ann" in squad.lead("shell", "ann", status=3).stderr
