"""P13: a full disk refuses writes with the cause and loses nothing, and `stop` and `purge` still work."""

import contextlib
import errno
import json
import resource
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from squad import wait_for
from wire import Refused, Wire, WiredTeam, kill_broker, wired_team

TEXT = "x" * 200000
# Only the larger has the room that the journal asks for.
with_and_without_journal = pytest.mark.parametrize("disk", ["16m", "160m"], indirect=True)


class Disk:
    """A small tmpfs as the home, in a mount namespace in which all the squad's commands then run."""

    def __init__(self, squad, size):
        self.squad = squad
        squad.home.mkdir()
        script = f'mount -t tmpfs -o size={size},mode=700 small "$1" && echo mounted && exec sleep 300'
        self.holder = squad.popen("unshare", "--map-root-user", "--mount", "sh", "-c", script, "-",
                                  squad.home)
        assert self.holder.stdout.readline() == "mounted\n", self.holder.stderr.read()
        enter = ["nsenter", "--target", self.holder.pid, "--user", "--mount", "--preserve-credentials",
                 "env", "--chdir", squad.work]
        squad.prefix = enter
        self.filler = Path(f"/proc/{self.holder.pid}/root{squad.home}/filler")

    def wired_team(self):
        """Its wires, which are outside the namespace, see the home through the holder."""
        self.squad.lead("broker", "start")
        return WiredTeam(SimpleNamespace(home=self.filler.parent, work=self.squad.work))

    def fill(self):
        with self.filler.open("ab", buffering=0) as filler, pytest.raises(OSError) as full:
            while True:
                filler.write(bytes(65536))
        assert full.value.errno == errno.ENOSPC

    def write_until_refused(self, text, *flags):
        """Returns the paths that were confirmed."""
        paths = []
        while True:
            path = f"{len(text)}-{len(paths)}"
            answer = self.squad.json("state", "put", path, "-", *flags, input=text, status=None)
            if "error" in answer:
                assert answer["error"]["code"] == "storage"
                assert "No space left on device" in answer["error"]["message"]
                assert "nothing was changed" in answer["error"]["message"]
                return paths
            paths.append(path)

    def exhaust(self, *flags):
        """Fills the disk, and then the free pages of the store."""
        self.fill()
        return self.write_until_refused(TEXT, *flags) + self.write_until_refused("x" * 1500, *flags)


@pytest.fixture
def disk(squad, request):
    disk = Disk(squad, getattr(request, "param", "16m"))
    yield disk
    disk.holder.kill()
    disk.holder.communicate()


def paths(squad, *flags):
    return sorted(file["path"] for file in squad.json("state", "list", *flags))


def hold_task(squad):
    """A running task that speaks, and ends, once there is a file `go`."""
    squad.shell("w")
    script = "echo >started; until test -e go; do sleep 0.05; done; seq 9000; echo >ended"
    task = squad.add("held", "--command", script)
    squad.await_file("started")
    return task


@with_and_without_journal
def test_nothing_is_lost_and_work_goes_on_once_there_is_room(squad, disk):
    squad.team("--lease", "3s")
    first = hold_task(squad)
    second = squad.add("next", "--command", "echo next")
    pid = squad.broker_pid()
    confirmed = disk.exhaust()
    assert squad.refused("task", "add", "s", "--description", "-", input=TEXT, status=4)["code"] == "storage"
    (squad.work / "go").touch()
    squad.await_file("ended")

    two_leases = time.monotonic() + 6
    while time.monotonic() < two_leases:
        assert squad.member("w")["state"] in ("busy", "idle")
    assert paths(squad) == sorted(confirmed)

    disk.filler.unlink()
    squad.lead("wait")
    assert {task["id"]: task["attempts"] for task in squad.json("task", "list")} == {first: 1, second: 1}
    assert squad.task(first)["result"].split() == [str(number) for number in range(1, 9001)]
    assert "member_lost" not in [event["type"] for event in squad.events()]
    assert paths(squad) == sorted(confirmed) and squad.broker_pid() == pid
    squad.lead("broker", "check")


@with_and_without_journal
def test_a_stop_drains_and_archives_on_a_full_disk(squad, disk):
    squad.team()
    held = hold_task(squad)
    squad.lead("task", "import", "-", input='{"subject": "later", "command": "true"}\n' * 2000)
    disk.exhaust()
    (squad.work / "go").touch()
    squad.await_file("ended")
    squad.lead("stop")
    assert squad.json("team", "list")[0]["state"] == "archived"
    assert squad.task(held)["status"] == "completed"
    wait_for(lambda: list(squad.workers()) == [disk.holder.pid], "the workers to end")


def test_a_purge_makes_room_in_a_store_that_has_filled_its_disk(squad, disk):
    squad.team(name="kept")
    squad.lead("state", "put", "f", "kept")
    squad.team(name="large")
    assert len(disk.write_until_refused(TEXT, "--team", "large")) > 10
    disk.fill()
    disk.write_until_refused("x" * 1500, "--team", "large")
    squad.lead("cancel", "--team", "large")
    disk.fill()
    squad.lead("team", "purge", "large")
    for number in range(5):
        squad.lead("state", "put", str(number), "-", input=TEXT)
    assert paths(squad) == ["0", "1", "2", "3", "4", "f"]


def test_a_write_that_does_not_fit_leaves_the_room_that_there_was(squad, disk):
    squad.team()
    before = squad.json("broker", "status")["store_bytes"]
    tasks = (json.dumps({"subject": "s", "description": TEXT}) + "\n") * 100
    assert "No space left" in squad.refused("task", "import", "-", input=tasks, status=4)["message"]
    assert squad.json("broker", "status")["store_bytes"] < before + len(TEXT)
    assert squad.add("smaller") == "1"


def test_a_limit_on_the_files_size_refuses_writes_as_a_full_disk_does(squad):
    lead = wired_team(squad).lead
    pid, (soft, hard) = squad.broker_pid(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (500000, hard))
    refusal = lead.refusal("state_put", path="f", content=TEXT * 5)
    assert refusal.code == "storage" and "File too large" in refusal.message
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (soft, hard))
    assert lead.call("state_put", path="f", content=TEXT * 5)["version"] == 1


def test_a_purge_makes_room_under_a_limit_that_the_disks_free_space_does_not_show(squad):
    """As a quota is. The journal then takes writes which the store has room for only in the purged pages."""
    lead = wired_team(squad).lead
    for number in range(50):
        lead.call("state_put", path=str(number), content=TEXT)
    squad.lead("cancel")
    squad.team(name="kept")
    squad.lead("broker", "stop")
    squad.lead("broker", "start")
    limit = (squad.home / "store/data.mdb").stat().st_size + len(TEXT)
    resource.prlimit(squad.broker_pid(), resource.RLIMIT_FSIZE, (limit, limit))
    with contextlib.closing(Wire(squad, team="kept")) as kept:
        squad.lead("team", "purge", "t")
        for number in range(30):
            kept.call("state_put", path=str(number), content=TEXT)
    squad.lead("broker", "check")


def test_workers_cannot_use_up_the_room_that_a_cancel_needs(disk):
    team = disk.wired_team()
    worker = team.worker("w")
    team.lead.call("task_add", tasks=[{"subject": "s"}] * 500)
    disk.fill()
    for result in (TEXT, "x" * 5000):
        with pytest.raises(Refused, match="No space left"):
            while True:
                claim = worker.call("worker_watch")["member"]
                worker.call("turn_end", fence=claim["fence"], step=claim["step"], outcome="completed",
                            result=result)
    assert team.lead.call("team_stop", mode="cancel")["completed"] > 0
    team.host.call("shim_exit", **worker.placement)
    assert team.lead.call("team_purge")["cancelled"] > 400


def test_a_stop_lets_through_the_refused_write_that_a_workers_last_one_waits_behind(disk):
    team = disk.wired_team()
    worker = team.worker("w")
    team.lead.call("task_add", tasks=[{"subject": "s"}])
    claim = worker.call("worker_watch")["member"]
    disk.fill()
    output = worker.request("transcript_append", entries=[{"type": "output", "text": TEXT * 4}])
    end = worker.request("turn_end", fence=claim["fence"], step=claim["step"], outcome="completed")
    assert [worker.exchange(request).get("code") for request in (output, end)] == ["storage", "out_of_order"]
    team.lead.call("team_stop", mode="drain")
    assert [worker.exchange(request).get("code") for request in (output, end)] == [None, None]
    assert team.lead.call("team_get")["state"] == "stopping"


def test_a_broker_starts_on_a_full_disk_and_can_be_backed_up_to_another(squad, disk):
    squad.team()
    confirmed = disk.exhaust()
    squad.lead("broker", "stop")
    disk.fill()
    assert paths(squad) == sorted(confirmed)
    assert "No space left" in squad.refused("broker", "backup", squad.home / "b", status=4)["message"]
    squad.lead("broker", "backup", "b")
    squad.lead("broker", "stop")
    assert "No space left" in squad.refused("broker", "restore", "b", status=4)["message"]
    assert squad.json("team", "list")[0]["state"] == "running"


def test_a_new_home_on_a_full_disk_says_so_and_works_later(squad, disk):
    disk.fill()
    assert "No space left" in squad.refused("broker", "start", status=4)["message"]
    disk.filler.unlink()
    assert squad.team()["state"] == "running"


@pytest.mark.parametrize("disk", ["160m"], indirect=True)
def test_what_the_journal_took_before_the_disk_filled_survives_a_crash_and_lets_a_cancel_through(squad, disk):
    team = disk.wired_team()
    confirmed = ["0"]

    def overdraws():
        """The journal's file is made large, and goes on taking writes unless a checkpoint comes between."""
        disk.filler.unlink(missing_ok=True)
        for _ in range(25):
            team.lead.call("state_put", path="0", content=TEXT)
        disk.fill()
        before = len(confirmed)
        with pytest.raises(Refused, match="No space left"):
            while True:
                team.lead.call("state_put", path=str(len(confirmed)), content=TEXT)
                confirmed.append(str(len(confirmed)))
        return len(confirmed) - before > 5

    wait_for(overdraws, "writes for which the store has no room")
    kill_broker(squad)
    assert paths(squad) == sorted(confirmed)
    assert squad.json("broker", "status")["store_bytes"] < len(confirmed) * len(TEXT)
    team.lead.reconnect()
    team.lead.call("team_stop", mode="cancel")
    assert paths(squad, "--team", "t") == [*sorted(confirmed), "plan.md"]
    squad.lead("broker", "check")
