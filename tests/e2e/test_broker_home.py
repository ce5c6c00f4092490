"""A home has one broker, is private, and may be anywhere."""

import fcntl
import json
import os
import signal

import pytest
from squad import is_alive, remove_at_once, wait_for
from wire import kill_broker


def brokers(squad):
    return [pid for pid in squad.processes() if pid not in squad.workers()]


def test_a_second_broker_on_one_home_is_refused_and_the_first_goes_on(squad):
    pid = squad.json("broker", "start")["pid"]
    second = squad.popen(squad.bin / "squadbus-broker")
    assert "another broker is running" in second.communicate(timeout=60)[1]
    assert second.returncode == 3
    squad.team()
    assert squad.broker_pid() == pid


def test_concurrent_commands_get_one_broker_in_a_new_home_and_after_a_crash(squad):
    for _ in range(2):
        commands = [squad.start("broker", "start", "--json") for _ in range(12)]
        pids = {json.loads(command.communicate(timeout=60)[0])["pid"] for command in commands}
        assert pids == {squad.broker_pid()}
        wait_for(lambda: set(brokers(squad)) == pids, "one broker to be left")
        kill_broker(squad)


def test_a_first_broker_that_has_no_keys_yet_is_not_running(squad):
    squad.home.mkdir(mode=0o700)
    with open(squad.home / "broker.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert squad.broker_pid() is None


def test_czmqs_variables_do_not_change_the_broker(squad):
    log = squad.folder / "czmq.sock"
    settings = {"ZSYS_IO_THREADS": "0", "ZSYS_MAX_SOCKETS": "1", "ZSYS_MAX_MSGSZ": "1",
                "ZSYS_LOGSENDER": f"ipc://{log}"}
    broker = squad.popen(squad.bin / "squadbus-broker", env=settings)
    wait_for(squad.broker_pid, "the broker to answer")
    assert squad.broker_pid() == broker.pid and not log.exists()
    broker.terminate()
    output, errors = broker.communicate(timeout=60)
    assert (broker.returncode, output) == (0, "") and errors.endswith("stopped\n")


def crash_unnoticed(squad):
    """Kills the broker of a team whose host is paused. Returns the host."""
    squad.team("--lease", "1h")
    squad.shell("w")
    host = squad.host_pid()
    os.kill(host, signal.SIGSTOP)
    kill_broker(squad)
    return host


@pytest.mark.parametrize("fault", ["bind:error=ENOSPC", "bind:signal=KILL", "clone:error=EAGAIN",
                                   "clone:signal=KILL"])
def test_the_host_starts_a_crashed_broker_again_after_a_successor_has_died_at_its_start(squad, fault):
    host = crash_unnoticed(squad)
    successor = squad.popen("strace", "-o", squad.folder / "trace", "-e", f"inject={fault}",
                            squad.bin / "squadbus-broker", env={"LSAN_OPTIONS": "detect_leaks=0"})
    successor.communicate(timeout=60)
    assert successor.returncode != 0 and not (squad.home / "broker.sock").exists()
    os.kill(host, signal.SIGCONT)
    wait_for(squad.broker_pid, "the host to start a broker")
    assert not (squad.home / "broker.crashed").exists()
    squad.await_task(squad.add("s", "--command", "true"), "completed")


def test_the_host_starts_a_crashed_broker_again_after_a_refused_restore(squad):
    host = crash_unnoticed(squad)
    (squad.work / "b").write_text("Not a backup")
    squad.refused("broker", "restore", "b", status=2)
    os.kill(host, signal.SIGCONT)
    wait_for(squad.broker_pid, "the host to start a broker")


def damage_store(squad):
    (squad.home / "store/data.mdb").write_bytes(b"x" * 16384)
    assert "is damaged" in squad.refused("broker", "start", status=4)["message"]


def restore(squad):
    squad.lead("broker", "backup", "b")
    squad.lead("broker", "restore", "b")


@pytest.mark.parametrize("end", [damage_store, restore, lambda squad: squad.lead("broker", "stop")],
                         ids=["damage", "restore", "stop"])
def test_what_ends_the_tries_to_start_a_crashed_broker(squad, end):
    host = crash_unnoticed(squad)
    end(squad)
    assert [path.name for path in squad.home.glob("broker.*")] == ["broker.lock"]
    os.kill(host, signal.SIGKILL)


def test_a_very_long_home_works(squad):
    squad.home = squad.folder.joinpath(*["a long näme %s " * 12] * 10)
    squad.env["SQUADBUS_HOME"] = str(squad.home)
    squad.team()
    squad.shell("w")
    assert squad.await_task(squad.add("s", "--command", "echo far"), "completed")["result"].strip() == "far"
    squad.lead("stop")
    squad.lead("broker", "backup", "b")
    squad.lead("broker", "stop")
    squad.lead("broker", "restore", "b")
    assert squad.task("1")["status"] == "completed"


def test_the_home_is_private_whatever_the_umask(squad):
    squad.home.mkdir()
    squad.home.chmod(0o777)
    squad.lead("team", "create", "t", umask=0)
    squad.lead("broker", "backup", "b", umask=0)
    private = [squad.home, squad.work / "b", *squad.home.rglob("*")]
    assert {"data.mdb", "broker", "lead", "broker.sock", "broker.log"} <= {path.name for path in private}
    assert [path for path in private if path.stat().st_mode & 0o077] == []


def test_a_shared_folder_is_refused_as_a_home_and_left_as_it_is(squad):
    squad.home.mkdir()
    squad.home.chmod(0o1777)
    assert "a folder of your own" in squad.refused("broker", "start", status=4)["message"]
    assert squad.home.stat().st_mode & 0o7777 == 0o1777
    assert not (squad.home / "store").exists()


def test_a_broker_whose_home_is_removed_exits(squad):
    pid = squad.json("broker", "start")["pid"]
    remove_at_once(squad.home)
    wait_for(lambda: not is_alive(pid), "the broker to exit")
    assert not squad.home.exists()


def test_a_team_whose_host_folder_is_removed_gets_one_new_host(squad):
    squad.team()
    remove_at_once(squad.home / "hosts")
    first = squad.shell("a")["pid"]
    remove_at_once(squad.home / "hosts")
    adding = [squad.start("task", "add", "Work", "--command", "true") for _ in range(3)]
    assert [(process.communicate(timeout=60)[1], process.returncode) for process in adding] == [("", 0)] * 3
    assert squad.json("wait")["counts"]["completed"] == 3
    assert not is_alive(first)
    assert len(list((squad.home / "hosts").iterdir())) == 1
    squad.agent("b", "true", "--sandbox", "none")
    remove_at_once(squad.home / "hosts")
    wait_for(lambda: not squad.workers(), "the host to leave")
    squad.lead("send", "b", "Hello", "--wait")
    remove_at_once(squad.home / "hosts")
    squad.lead("stop")
    assert squad.workers() == {}


def test_commands_that_find_the_host_dead_at_once_give_no_task_to_its_dead_shims(squad):
    squad.team("--lease", "1h")
    squad.shell("a")
    for _ in range(3):
        os.kill(squad.host_pid(), signal.SIGKILL)
        wait_for(lambda: not squad.workers(), "the shim to follow its host")
        for process in [squad.start("task", "add", "Work", "--command", "true") for _ in range(8)]:
            assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
        assert squad.json("wait")["outcome"] == "completed"
