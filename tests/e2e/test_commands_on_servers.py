"""P7 and P11 for commands: their daemons live on, a cut link lets them finish, and they get SIGTERM first."""

import shutil
import subprocess
from pathlib import Path

import pytest
from link import Link
from machines import Machine, await_host, invite, join, listen
from network import Network
from squad import is_alive, wait_for

# It keeps the output pipe, writes more than a pipe holds, and later starts a daemon of its own.
SERVICE = 'cd "$1"; until test -e write; do sleep 0.05; done; seq 99999 && seq 99999 >&2 && ' \
          "(setsid sleep 603 &) && exec sleep 602"
TRAPPED = 'trap "sleep 0.2; echo $1 >> $0/trapped; exit 1" TERM; echo $1 >> $0/began; ' \
          'until test -e $0/$1.go; do sleep 0.05; done; echo $1 >> $0/ended; echo finished'


def await_line(squad, file, line):
    wait_for(lambda: line in squad.await_file(file).split(), f"{line} in {file}")


def trapped(squad, name):
    """The trap is not in the command's first process, which dies of SIGTERM at once."""
    return f"sh -c '{TRAPPED}' {squad.work} {name}; exit $?"


def test_a_daemon_outlives_its_team_a_cancel_and_a_crash_of_its_host(squad):
    listen(squad)
    web = join(squad, "web")
    start = 'sleep 601 & setsid sh -c "$0" sh "$1" &'
    shown = squad.lead("exec", "--hosts", "web", "--", "sh", "-c", start, SERVICE, squad.work)
    assert "web: left running: " in shown.stderr and "will be ended" in shown.stderr
    assert not squad.pids_of("sleep", "601")
    (squad.work / "write").touch()
    daemons = wait_for(lambda: len(pids := squad.pids_of("sleep", "602") + squad.pids_of("sleep", "603")) == 2
                       and pids)

    squad.team()
    squad.shell("s", "--hosts", "web")
    timed_out = squad.add("Slow", "--timeout", "1s", "--command", "setsid sleep 604 & sleep 605")
    squad.await_task(timed_out, "failed")
    wait_for(lambda: not squad.pids_of("sleep", "604"))
    squad.add("Crash", "--command", "setsid sleep 606 & sleep 607")
    wait_for(lambda: squad.pids_of("sleep", "606"))
    squad.signal_all(9, [web.daemon.pid, squad.member("s")["pid"]])
    web.daemon.wait()
    web.start("host")
    wait_for(lambda: not squad.pids_of("sleep", "606") + squad.pids_of("sleep", "607"))
    squad.add("Cancelled", "--command", "setsid sleep 608 & " + trapped(squad, "cancelled"))
    await_line(squad, "began", "cancelled")
    squad.lead("cancel", status=None)
    assert squad.await_file("trapped") == "cancelled\n" and not squad.pids_of("sleep", "608")
    web.daemon.terminate()
    web.ends(0)
    assert all(map(is_alive, daemons))
    squad.signal_all(15, daemons)
    wait_for(lambda: not squad.workers(), "the keeper to exit with its last daemon")


def test_commands_in_quick_succession_each_get_their_own_end_and_may_leave_a_daemon(squad):
    commands = ["echo one; exit 3", "kill -HUP $PPID; echo two", "kill -KILL $$", "echo $SQUADBUS_TASK",
                "setsid sleep 609 &", "ls /proc/self/fd | xargs"]
    squad.team()
    tasks = [squad.add("Run", "--command", command) for command in commands]
    squad.shell("s")
    squad.lead("wait", status=1)
    ends = [(task["exit_code"], (task["result"] or "").strip()) for task in map(squad.task, tasks)]
    assert ends[:2] == [(3, "one"), (0, "two")] and "SIGKILL" in squad.task(tasks[2])["error"]
    assert (ends[3], ends[5]) == ((0, str(tasks[3])), (0, "0 1 2 3"))
    squad.lead("stop")
    squad.signal_all(15, wait_for(lambda: squad.pids_of("sleep", "609")))
    wait_for(lambda: not squad.workers(), "the keeper to exit with its daemon")


def test_a_command_that_cannot_move_finishes_behind_a_cut_link(squad):
    link = Link(listen(squad))
    Machine(squad, "db").start("host", "--join", invite(squad, "db", "--address", link.address))
    await_host(squad, "db")
    squad.team("--lease", "3s")
    tasks = {}
    for name, attempts in (("kept", 1), ("cancelled", 1), ("moved", 2)):
        squad.shell(name, "--hosts", "db")
        tasks[name] = squad.add(name, "--owner", name, "--attempts", attempts,
                                "--command", trapped(squad, name))
        await_line(squad, "began", name)
    link.cut()
    wait_for(lambda: len(squad.happened("member_stalled")) == 2 and squad.happened("member_lost"))
    assert [squad.task(task)["status"] for task in tasks.values()] == ["in_progress"] * 2 + ["pending"]
    (squad.work / "kept.go").touch()
    await_line(squad, "ended", "kept")
    for name in ("cancelled", "moved"):
        squad.lead("task", "cancel", tasks[name])
    link.heal()
    done = squad.await_task(tasks["kept"], "completed")
    assert (done["result"], done["attempts"]) == ("finished\n", 1)
    for name in ("cancelled", "moved"):
        await_line(squad, "trapped", name)
    link.close()


@pytest.fixture
def network(squad):
    network = Network(squad)
    yield network
    squad.close()
    network.close()


@pytest.mark.full
def test_a_broker_is_reached_by_a_name_with_either_kind_of_address(squad, network):
    network.hub.sh(r'printf "::1 only6 both\n127.0.0.1 both\n" > /run/hosts; '
                   'mount --bind /run/hosts /etc/hosts')
    for address, name in (("[::1]", "only6"), ("127.0.0.1", "both")):
        listen(squad, f"{address}:7401")
        Machine(squad, name).start("host", "--join", invite(squad, name, "--address", f"{name}:7401"))
        await_host(squad, name)
        squad.lead("broker", "stop")


@pytest.mark.full
def test_a_restarted_nginx_and_postgresql_answer_after_the_team_has_ended(squad, network):
    (server,) = network.join("web")
    pg_ctl = max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    nginx = [shutil.which("nginx", path=squad.env["PATH"]), "-e", "stderr", "-c", "/run/nginx.conf"]
    postgres = ["setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups", "env", "-C", "/", pg_ctl,
                "-D", "/run/postgresql/data"]
    server.space.sh("""mkdir -p /var/lib/nginx; ln -s /run /var/run; install -d -o postgres /run/postgresql
        echo 'pid /run/nginx.pid; error_log stderr info; events {}
              http { access_log off; server { listen 80; return 200 "$pid"; } }' > /run/nginx.conf""")

    def run(*argv):
        return squad.json("exec", "--hosts", "web", "--", *argv)[0]

    def answers():
        return server.space.sh("curl -sS 127.0.0.1; echo; psql -h 127.0.0.1 -U postgres "
                               "-Atc 'select pg_postmaster_start_time()'").splitlines()

    try:
        run(*postgres, "init", "-o", "--no-sync --auth=trust")
        run(*nginx)
        run(*postgres, "start")
        before = answers()
        restart = '"$@" -s stop; while test -e /run/nginx.pid; do sleep 0.05; done; "$@"'
        assert "nginx" in run("sh", "-ec", restart, "sh", *nginx)["left_running"]
        assert "postgres" in run(*postgres, "restart")["left_running"]
        assert squad.json("team", "list") == []
        server.daemon.kill()
        server.daemon.wait()
        server.start("host")
        run("true")
        # Both servers log to the output that they inherited.
        server.space.sh("psql -h 127.0.0.1 -U postgres -c 'logs an error' 2> /dev/null || true")
        after = answers()
        assert len(after) == 2 and after[0] != before[0] and after[1] > before[1]
    finally:
        for stop in ([*nginx, "-s", "stop"], [*postgres, "stop", "-m", "immediate"]):
            subprocess.run([*server.space.prefix(), *stop], capture_output=True)
