"""`--runtime tmux`, with real tmux servers in a socket folder of the test's own."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from machines import Machine, await_host, invite, listen
from squad import is_alive, wait_for

SECRET = "sk-very-secret"


class Tmux:
    def __init__(self, squad):
        self.squad = squad
        base = squad.folder / "tmux"
        base.mkdir()
        self.sockets = base / f"tmux-{os.getuid()}"
        squad.env.update(TMUX_TMPDIR=str(base), MODEL_KEY=SECRET)

    def run(self, server, *words):
        return subprocess.run(["tmux", "-L", server, *words], env=self.squad.env, check=True,
                              encoding="utf-8", capture_output=True, stdin=subprocess.DEVNULL).stdout

    def servers(self):
        return sorted(path.name for path in self.sockets.glob("*"))

    def await_text(self, server, text):
        return wait_for(lambda: text in (shown := self.run(server, "capture-pane", "-pJS-")) and shown, text)

    def pids(self, server):
        """Of the server, and of the pane's first process."""
        return [int(pid) for pid in self.run(server, "display", "-p", "#{pid} #{pane_pid}").split()]


@pytest.fixture
def tmux(squad):
    return Tmux(squad)


def ancestors(pid):
    while pid > 1:
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
        yield pid


def test_the_shim_lives_in_a_detached_session_that_shows_its_transcript(squad, tmux):
    squad.team()
    ann = squad.puppet("ann", "--runtime", "tmux")
    assert tmux.run("squadbus-t-ann", "ls", "-F", "#S #{session_attached}") == "squadbus-t-ann 0\n"
    pids = tmux.pids("squadbus-t-ann")
    assert pids[1] in ancestors(squad.member("ann")["pid"])

    task = squad.add("Count the owls")
    turn = ann.turn("task")
    turn.call("SendMessage", to="lead", message="Nearly there")
    turn.end("seven \x1b]2;a title\x07owls")
    squad.await_task(task, "completed")
    assert "Count the owls" in tmux.await_text("squadbus-t-ann", "seven \\x1b]2;a title\\x07owls")

    squad.lead("shutdown", "ann")
    assert tmux.servers() == []
    assert not any(map(is_alive, pids))


def test_the_agent_has_the_hosts_environment_and_tmux_has_none_of_it(squad, tmux):
    squad.team("--sandbox-env", "MODEL_KEY")
    turn = squad.busy("ann", "--runtime", "tmux")
    assert turn.env["MODEL_KEY"] == SECRET
    assert not [name for name in turn.env if "ENCLOS" in name or "MONITOR" in name]

    pids = tmux.pids("squadbus-t-ann")
    exposed = [tmux.run("squadbus-t-ann", "show-environment", *scope) for scope in (["-g"], [])]
    exposed += [Path(f"/proc/{pid}/{entry}").read_text() for pid in pids for entry in ("environ", "cmdline")]
    exposed += [" ".join(argv) for argv in squad.processes().values()]
    assert not [text for text in exposed if SECRET in text or '"secret"' in text]


def test_the_users_configuration_and_sessions_play_no_part(squad, tmux):
    tmux.run("default", "-f", "/dev/null", "new-session", "-d", "-s", "mine", "sleep", "300")
    squad.env["TMUX"] = f"{tmux.sockets}/default,1,0"
    (squad.user_home / ".tmux.conf").write_text(
        "set -g destroy-unattached on\nset -g remain-on-exit on\n"
        "set -g default-shell /bin/false\nno command\n")
    squad.team()
    squad.shell("sh", "--runtime", "tmux")
    assert squad.await_task(squad.add("Echo", "--command", "echo hi"), "completed")["result"] == "hi\n"
    squad.lead("stop")
    assert tmux.servers() == ["default"]
    assert tmux.run("default", "ls", "-F", "#S") == "mine\n"


def test_keys_typed_in_the_pane_disturb_nothing(squad, tmux):
    squad.team()
    turn = squad.busy("ann", "--runtime", "tmux")
    tmux.run("squadbus-t-ann", "send-keys", "C-s", "C-c", "C-z", "C-\\", "C-d", "exit", "Enter")
    turn.end("undisturbed")
    tmux.await_text("squadbus-t-ann", "undisturbed")
    assert squad.await_task(1, "completed")["attempts"] == 1


@pytest.mark.parametrize("victim", ["shim", "server", "pane", "session"])
def test_whatever_part_is_killed_the_host_sees_it_at_once_and_ends_the_rest(squad, tmux, victim):
    squad.team("--lease", "1h")
    squad.shell("sh", "--runtime", "tmux")
    task = squad.add("Linger", "--command", "setsid sleep 301 & sleep 302")
    wait_for(lambda: squad.pids_of("sleep", "301") and squad.pids_of("sleep", "302"))
    server, pane = tmux.pids("squadbus-t-sh")
    parts = {"shim": squad.member("sh")["pid"], "server": server, "pane": pane}
    pids = [*parts.values(), *squad.pids_of("sleep", "301"), *squad.pids_of("sleep", "302")]
    if victim == "session":
        tmux.run("squadbus-t-sh", "kill-session")
    else:
        os.kill(parts[victim], signal.SIGKILL)

    failed = squad.await_task(task, "failed")
    assert victim != "shim" or "its shim was killed by SIGKILL" in failed["error"]
    wait_for(lambda: not any(map(is_alive, pids)), "its processes to end")
    squad.lead("stop")
    assert tmux.servers() == []


@pytest.mark.parametrize("end", ["stop --now", "killed host"])
def test_no_session_outlives_its_worker(squad, tmux, end):
    squad.team()
    squad.busy("ann", "--runtime", "tmux")
    tmux.run("squadbus-t-ann", "new-window", "-d", "sleep", "303")
    pids = [*tmux.pids("squadbus-t-ann"), squad.member("ann")["pid"]]
    if end == "killed host":
        os.kill(squad.host_pid(), signal.SIGKILL)
    else:
        squad.lead(*end.split())
    wait_for(lambda: not any(map(is_alive, pids)) and not tmux.servers(), "the session to go")


def test_members_of_one_name_on_one_machine_get_a_server_each(squad, tmux):
    other = {"SQUADBUS_HOME": str(squad.folder / "other")}
    for env in ({}, other):
        squad.lead("team", "create", "t", env=env)
        squad.lead("spawn", "sh", "--agent", "shell", "--runtime", "tmux", env=env)
    assert tmux.servers() == ["squadbus-t-sh", "squadbus-t-sh.2"]
    squad.lead("stop")
    assert tmux.run("squadbus-t-sh.2", "ls", "-F", "#S") == "squadbus-t-sh\n"


def test_a_joined_host_runs_it_too(squad, tmux):
    listen(squad)
    machine = Machine(squad, "far")
    machine.start("host", "--join", invite(squad, "far"))
    await_host(squad, "far")
    squad.team()
    squad.shell("sh", "--runtime", "tmux", "--hosts", "far")
    squad.add("Where", "--command", 'echo "on $MACHINE"')
    tmux.await_text("squadbus-t-sh", "on far")
    assert "tmux -L squadbus-t-sh attach" in machine.said()
    machine.daemon.terminate()
    machine.ends(0)
    assert tmux.servers() == []


def test_a_missing_or_failing_tmux_fails_the_spawn_with_the_cause(squad, tmux):
    spawn = ("spawn", "a", "--agent=shell", "--runtime=tmux")
    bare = {"PATH": str(squad.user_home)}
    squad.lead("team", "create", "t", env=bare)
    assert "apt install tmux" in squad.lead(*spawn, env=bare, status=1).stderr
    squad.lead("stop")

    tmux.sockets.mkdir(exist_ok=True)
    tmux.sockets.chmod(0o777)
    squad.team(name="u")
    assert "unsafe permissions" in squad.lead(*spawn, status=1).stderr
    assert tmux.servers() == []
