"""The broker that `lead` starts by itself, and `lead broker`."""

import fcntl
import json
import os
import signal
import stat

import msgpack
import zmq
from squad import PATIENCE, is_alive, wait_for


def brokers(squad):
    return [pid for pid, argv in squad.processes().items() if argv[0].endswith("squadbus-broker")]


def test_status_and_stop_start_no_broker(squad):
    status = squad.json("broker", "status")
    assert (status["running"], status["pid"], status["endpoints"]) == (False, None, [])
    assert "No broker runs" in squad.lead("broker", "status").stdout
    assert squad.json("broker", "stop")["running"] is False
    assert not squad.home.exists()


def test_start_is_repeatable_and_stop_returns_when_the_process_is_gone(squad):
    started = squad.json("broker", "start")
    assert started["running"] and started["format_version"] >= 1 and brokers(squad) == [started["pid"]]
    assert squad.json("broker", "start")["pid"] == started["pid"]
    assert f"pid {started['pid']}," in squad.lead("broker", "status").stdout
    assert stat.S_IMODE(squad.home.stat().st_mode) == 0o700

    assert squad.json("broker", "stop")["running"] is False
    assert not is_alive(started["pid"])
    assert squad.json("broker", "status")["running"] is False


def test_a_live_team_goes_on_after_a_stop(squad):
    squad.team()
    squad.add("kept")
    assert "1 live team" in squad.lead("broker", "stop").stdout
    assert squad.task("1")["subject"] == "kept"


def test_concurrent_first_commands_get_one_broker(squad):
    commands = [squad.start("broker", "start", "--json") for _ in range(8)]
    pids = {json.loads(command.communicate()[0])["pid"] for command in commands}
    assert len(pids) == 1
    wait_for(lambda: brokers(squad) == list(pids), "the brokers that lost the race to exit")


def test_a_very_long_home_works(squad):
    home = squad.folder.joinpath(*["a long é name " * 10] * 8)
    squad.env["SQUADBUS_HOME"] = str(home)
    squad.team()
    squad.shell("w")
    task = squad.add("echo", "--command", "echo far away")
    assert squad.await_task(task, "completed")["result"].strip() == "far away"
    assert squad.json("broker", "status")["home"] == str(home)


def test_a_home_that_cannot_be_made_is_exit_4(squad):
    (squad.folder / "file").write_text("")
    squad.env["SQUADBUS_HOME"] = str(squad.folder / "file" / "home")
    error = squad.refused("team", "list", status=4)
    assert "file/home" in error["message"]


def test_a_wait_ends_with_exit_4_if_the_broker_is_stopped_for_good(squad):
    squad.team()
    follower = squad.start("events", "--follow")
    assert "team_created" in follower.stdout.readline()
    squad.lead("broker", "stop")
    assert "lead broker status" in follower.communicate(timeout=120)[1]
    assert follower.returncode == 4


def test_a_command_that_meets_a_broker_on_its_way_out_starts_another(squad):
    old = squad.json("broker", "start")["pid"]
    os.kill(old, signal.SIGSTOP)
    command = squad.start("team", "create", "t")
    wait_for(lambda: len(os.listdir(f"/proc/{command.pid}/task")) > 1, "the command to connect")
    os.kill(old, signal.SIGTERM)
    os.kill(old, signal.SIGCONT)
    assert (command.communicate(timeout=60)[1], command.returncode) == ("", 0)
    assert [team["name"] for team in squad.json("team", "list")] == ["t"]


def test_a_broker_that_dies_while_it_is_asked_is_not_running(squad):
    pid = squad.json("broker", "start")["pid"]
    os.kill(pid, signal.SIGSTOP)
    with squad.start("broker", "status", "--json") as asking:
        wait_for(lambda: len(os.listdir(f"/proc/{asking.pid}/task")) > 1, "it to connect")
        os.kill(pid, signal.SIGKILL)
        assert json.load(asking.stdout)["running"] is False
    assert asking.returncode == 0


def test_a_broker_that_is_too_old_for_a_request_is_reported_with_what_to_do(squad):
    squad.lead("broker", "start")
    squad.lead("broker", "stop")
    # This stand-in answers as release 0.2 does to a request that was added later.
    refusal = {"code": "version", "message": "this broker knows no request 'limits_lift'; it may be too old"}
    with open(squad.home / "broker.lock", "w") as lock, zmq.Context.instance().socket(zmq.ROUTER) as old:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        old.linger, old.rcvtimeo, old.curve_server = 0, int(PATIENCE * 1000), True
        old.curve_secretkey = (squad.home / "keys/broker").read_text().strip().encode()
        old.bind(f"ipc://{squad.home}/broker.sock")
        command = squad.start("lift")
        sender, frame = old.recv_multipart()
        replies = [{"id": request["id"], **refusal} for request in msgpack.unpackb(frame)["requests"]]
        old.send_multipart([sender, msgpack.packb({"replies": replies})])
        said = command.communicate(timeout=PATIENCE)[1]
    assert command.returncode == 4 and "too old" in said and "`lead broker stop`" in said
