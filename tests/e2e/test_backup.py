"""`lead broker backup`, `restore` and `check`."""

import os
import shutil
import signal
import stat
import threading

import pytest
from backups import contents, read_pieces, write_pieces
from crew import Repository
from machines import Machine, await_host, invite, join, listen
from squad import is_alive, wait_for
from wire import WiredTeam, Wire, wired_team

BLOB = os.urandom(1200000)


@pytest.fixture
def team(squad):
    team = wired_team(squad)
    team.lead.call("task_add", tasks=[{"subject": "before"}])
    team.blob = team.lead.upload(BLOB)
    return team


def subjects(squad, *flags):
    return [task["subject"] for task in squad.json("task", "list", *flags)]


def traced(squad, *words, inject, path=None):
    """Starts `lead WORDS` with a fault in the system calls of it and its children."""
    only = ["-P", path] if path else []
    return squad.popen("strace", "-f", "-o", squad.folder / "trace", *only, "-e", f"inject={inject}",
                       squad.bin / "lead", *words, env={"LSAN_OPTIONS": "detect_leaks=0"})


def finish(process):
    errors = process.communicate(timeout=60)[1]
    return process.returncode, errors


def test_a_restore_brings_back_records_and_blobs_and_sets_the_old_ones_aside(squad, team):
    made = squad.json("broker", "backup", "b")
    assert (made["file"], made["teams"], made["live_teams"], made["blobs"]) == ("b", 1, 1, 1)
    assert stat.S_IMODE((squad.work / "b").stat().st_mode) == 0o600
    assert squad.json("broker", "check", "b") == made
    team.lead.call("task_add", tasks=[{"subject": "after"}])
    later = team.lead.upload(b"later")
    squad.lead("broker", "stop")
    old = contents(squad.home)

    aside = squad.json("broker", "restore", "b")["set_aside"]
    assert not squad.json("broker", "status")["running"]
    assert subjects(squad) == ["before"]
    lead = Wire(squad, team="t")
    assert lead.download(team.blob) == BLOB
    assert lead.refusal("blob_get", hash=later).code == "not_found"
    del old["keys/lead"]
    assert contents(squad.home / aside) == old
    squad.env["SQUADBUS_HOME"] = aside
    assert subjects(squad) == ["before", "after"]


def test_a_restore_into_an_empty_home_keeps_the_brokers_key_and_voids_the_workers(squad, team):
    worker = team.worker("w")
    other = WiredTeam(squad, "other")
    other.worker("w")
    key = (squad.home / "keys/broker").read_text()
    squad.lead("broker", "backup", "b")
    assert team.lead.secret not in [piece.get("text") for piece in read_pieces(squad.work / "b")]
    squad.lead("broker", "stop")
    shutil.rmtree(squad.home)

    said = squad.lead("broker", "restore", "b").stdout
    assert "Archived 2 live teams" in said and "What it replaced" not in said
    assert [one["state"] for one in squad.json("team", "list")] == ["archived"] * 2
    assert (squad.home / "keys/broker").read_text() == key
    for wire in (worker, team.host, other.host):
        wire.reconnect()
        assert wire.refusal("ping").code == "revoked"
    assert [path for path in squad.home.rglob("*") if path.stat().st_mode & 0o077] == []


def test_after_a_restore_the_old_workers_end_and_resume_finishes_the_work(squad):
    squad.team()
    squad.shell("w")
    first = squad.add("held", "--command", "echo $$ >started; test -e go || sleep 300")
    second = squad.add("next", "--command", "echo done", "--after", first)
    old_shell = int(squad.await_file("started"))
    squad.lead("broker", "backup", "b")
    squad.lead("broker", "stop")
    squad.lead("broker", "restore", "b")
    assert squad.json("team", "list")[0]["state"] == "archived"
    wait_for(lambda: not is_alive(old_shell) and not squad.workers(), "the old workers to end")

    (squad.work / "go").touch()
    squad.lead("resume", "--timeout", "60s")
    assert squad.task(second)["result"].strip() == "done"


def test_joined_hosts_and_leads_reach_a_broker_that_was_restored_into_an_empty_home(squad):
    address = listen(squad)
    join(squad, "web")
    laptop = Machine(squad, "laptop")
    laptop.lead("join", squad.json("invite", "laptop")["token"])
    unused = invite(squad, "late")
    squad.lead("broker", "backup", "b")
    for words in (["backup", "b"], ["restore", squad.work / "b"], ["check"]):
        assert "joined another broker" in laptop.json("broker", *words, status=3)["error"]["message"]
    laptop.lead("broker", "check", squad.work / "b")
    squad.lead("broker", "stop")
    shutil.rmtree(squad.home)

    squad.lead("broker", "restore", "b")
    squad.lead("broker", "start", "--listen", address)
    await_host(squad, "web")
    laptop.lead("team", "create", "t")
    laptop.lead("spawn", "w", "--agent", "shell", "--hosts", "web")
    laptop.lead("task", "add", "s", "--command", "echo $MACHINE", "--hosts", "web")
    laptop.lead("wait")
    assert laptop.json("task", "get", "1")["result"].strip() == "web"
    assert "restored" in Machine(squad, "late").refused("host", "--join", unused)


def test_a_backup_of_a_busy_broker_has_every_write_up_to_one_moment(squad, team):
    stop = threading.Event()

    def write():
        while not stop.is_set():
            team.lead.call("task_add", tasks=[{"subject": "a", "description": "x" * 3000}, {"subject": "b"}])

    writer = threading.Thread(target=write)
    writer.start()
    try:
        confirmed = wait_for(lambda: len(found := subjects(squad)) > 50 and len(found))
        for _ in range(3):
            squad.lead("broker", "backup", "b")
    finally:
        stop.set()
        writer.join()
    squad.lead("broker", "stop")
    squad.lead("broker", "restore", "b")
    found = subjects(squad)
    assert len(found) >= confirmed and found == ["before"] + ["a", "b"] * (len(found) // 2)


def hold_backup(squad, lead):
    """Starts a backup, and returns it with its reader, which is stopped amid the rows."""
    for number in range(3):
        lead.call("state_put", path=str(number), content=os.urandom(400000).hex())
    backup = traced(squad, "broker", "backup", "b", inject="write:signal=STOP:when=3")
    trace = squad.folder / "trace"
    line = wait_for(lambda: trace.exists() and [line for line in trace.read_text().splitlines()
                                                if "stopped by SIGSTOP" in line], "the reader to stop")[0]
    return backup, int(line.split()[0])


def release(squad, backup):
    def ended():
        squad.signal_all(signal.SIGCONT)
        return backup.poll() is not None

    wait_for(ended, "the backup to end")
    return finish(backup)


def test_a_stalled_backup_holds_nobody_up_and_a_killed_one_leaves_nothing(squad, team):
    backup, reader = hold_backup(squad, team.lead)

    def growth():
        before = squad.json("broker", "status")["store_bytes"]
        # Enough for several checkpoints.
        for number in range(60):
            team.lead.call("state_put", path="busy", content=f"{number:02}" * 200000)
        return squad.json("broker", "status")["store_bytes"] - before

    pinned = growth()
    os.kill(reader, signal.SIGKILL)
    status, errors = finish(backup)
    assert status == 4 and "SIGKILL" in errors
    assert list(squad.work.iterdir()) == []
    assert growth() < pinned / 4


def test_a_backup_ends_with_the_lead_that_started_it(squad, team):
    backup, reader = hold_backup(squad, team.lead)
    os.kill(next(pid for pid, argv in squad.processes().items() if argv[0].endswith("/lead")), signal.SIGINT)
    wait_for(lambda: not is_alive(reader), "the reader to end")
    finish(backup)
    assert list(squad.work.iterdir()) == []


def test_a_backup_begins_again_when_a_restore_replaces_its_store(squad, team):
    squad.lead("broker", "backup", "earlier")
    backup, _ = hold_backup(squad, team.lead)
    squad.lead("broker", "stop")
    squad.lead("broker", "restore", "earlier")
    assert release(squad, backup)[0] == 0
    assert squad.json("broker", "check", "b")["rows"] == squad.json("broker", "check")["rows"]
    assert squad.json("broker", "check", "b")["live_teams"] == 0


def test_a_team_that_is_purged_during_a_backup_is_not_kept_without_its_blobs(squad, team):
    backup, reader = hold_backup(squad, team.lead)
    team.lead.call("team_stop", mode="cancel")
    team.lead.call("team_purge")
    assert release(squad, backup)[0] == 0
    checked = squad.json("broker", "check", "b")
    assert (checked["teams"], checked["blobs"]) == (0, 0)


@pytest.mark.parametrize("fault", ["fsync:error=EIO", "write:error=ENOSPC:when=3"])
def test_a_backup_that_cannot_be_written_leaves_the_last_one(squad, team, fault):
    squad.lead("broker", "backup", "b")
    last = (squad.work / "b").read_bytes()
    status, errors = finish(traced(squad, "broker", "backup", "b", inject=fault))
    assert status == 4 and "cannot write" in errors
    assert ("Input/output error" if "EIO" in fault else "No space left") in errors
    assert [path.read_bytes() for path in squad.work.iterdir()] == [last]


def test_a_backup_works_on_a_file_system_without_nameless_files(squad, team):
    status, _ = finish(traced(squad, "broker", "backup", squad.work / "b", path=squad.work,
                              inject="openat:error=EOPNOTSUPP:when=1"))
    assert status == 0 and "O_TMPFILE, 0600) = -1" in (squad.folder / "trace").read_text()
    assert [(path.name, path.stat().st_mode & 0o777) for path in squad.work.iterdir()] == [("b", 0o600)]
    assert squad.json("broker", "check", "b")["blobs"] == 1


def test_a_backup_replaces_only_a_backup(squad, team):
    (squad.work / "notes").write_text("mine")
    assert "not a backup" in squad.refused("broker", "backup", "notes")["message"]
    assert (squad.work / "notes").read_text() == "mine"
    for name, words in [(".", "not a plain file"), ("no/b", "No such file"), ("-", "name a file")]:
        assert words in squad.refused("broker", "backup", name, status=2)["message"]

    (squad.work / "--öld one").touch()
    (squad.work / "link").symlink_to("--öld one")
    squad.lead("broker", "backup", "link")
    assert squad.json("broker", "check", "--", "--öld one")["blobs"] == 1


def test_a_home_without_a_store_has_nothing_to_back_up_or_check(squad):
    for words in (["backup", "b"], ["check"]):
        assert "has no store" in squad.refused("broker", *words)["message"]
    assert not squad.home.exists() and list(squad.work.iterdir()) == []


def test_a_restore_needs_a_stopped_broker(squad, team):
    squad.lead("broker", "backup", "b")
    assert "`lead broker stop`" in squad.refused("broker", "restore", "b")["message"]
    assert squad.json("team", "list")[0]["state"] == "running"


def test_a_bad_backup_is_refused_and_changes_nothing(squad, team):
    squad.lead("broker", "backup", "b")
    squad.lead("broker", "stop")
    before, entries = contents(squad.home), sorted(squad.home.iterdir())
    good, pieces, bad = (squad.work / "b").read_bytes(), read_pieces(squad.work / "b"), squad.work / "bad"

    def refused(words):
        for job in ("check", "restore"):
            assert words in squad.refused("broker", job, "bad", status=2)["message"]
        assert (contents(squad.home), sorted(squad.home.iterdir())) == (before, entries)

    def changed(kind, **fields):
        at = [piece["kind"] for piece in pieces].index(kind)
        return [*pieces[:at], {**pieces[at], **fields}, *pieces[at + 1:]]

    assert squad.refused("broker", "restore", "bad")["code"] == "not_found"
    for data in (b"", b"some notes\n"):
        bad.write_bytes(data)
        refused("is not a file that `lead broker backup` made")
    for data in (good[:len(good) // 2], good[:-1], good[:-8], good[:-6] + bytes([good[-6] ^ 1]) + good[-5:]):
        bad.write_bytes(data)
        refused("damaged or cut short")
    for altered in (pieces[:-1], pieces[1:], pieces + pieces, changed("row", data=b"altered"),
                    changed("blob", data=b"altered"), changed("blob", text="../name"),
                    changed("broker_key", text="short")):
        write_pieces(bad, altered)
        refused("damaged or cut short")
    write_pieces(bad, changed("head", format=99))
    refused("newer")


def test_a_restore_that_is_killed_halfway_is_never_served_and_can_be_run_again(squad, team):
    squad.lead("broker", "backup", "b")
    squad.lead("broker", "stop")
    old = contents(squad.home)
    for entry in ("store", "restore.new/store", "restore.new/blobs"):
        status, _ = finish(traced(squad, "broker", "restore", "b", path=squad.home / entry,
                                  inject="/^rename:error=EIO:signal=KILL"))
        assert status == 4
        assert "did not finish" in squad.refused("broker", "start", status=4)["message"]
    squad.lead("broker", "restore", "b")
    assert subjects(squad) == ["before"] and Wire(squad, team="t").download(team.blob) == BLOB
    kept = [contents(folder).get("store/data.mdb") for folder in squad.home.glob("before-restore-*")]
    assert old["store/data.mdb"] in kept


def test_a_damaged_blob_is_named_by_check_and_never_backed_up(squad, team):
    assert "is sound" in squad.lead("broker", "check").stdout
    path = squad.home / "blobs" / str(team.id) / team.blob
    path.write_bytes(BLOB[:-1])
    for words in (["check"], ["backup", "b"]):
        assert f"{path} is damaged" in squad.refused("broker", *words, status=4)["message"]
    assert list(squad.work.iterdir()) == []
    path.unlink()
    assert squad.json("broker", "check")["blobs"] == 0


def test_check_misses_neither_the_commits_nor_the_output_that_a_deleted_blob_held(squad):
    Repository.create(squad)
    squad.team()
    squad.shell("w", "--worktree")
    squad.await_task(squad.add("Job", "--command", "seq 200000 | tee numbers"), "completed")
    squad.lead("stop")
    blobs = list(squad.home.glob("blobs/*/*"))
    assert len(blobs) >= 2 and squad.json("broker", "check")["blobs"] == len(blobs)
    for blob in blobs:
        blob.rename(squad.folder / "blob")
        assert f"{blob.name} is missing" in squad.refused("broker", "check", status=4)["message"]
        (squad.folder / "blob").rename(blob)
    blobs[0].unlink()
    squad.lead("broker", "backup", "b")
    assert "is missing" in squad.refused("broker", "check", "b", status=4)["message"]
    squad.lead("team", "purge", "--team", "t", "--force")
    squad.lead("broker", "check")
