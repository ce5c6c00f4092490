"""Worktrees whose team is gone: after a restore, or because the team ended before they were removed."""

import fcntl
import re
from pathlib import Path

import pytest
from blueprints import write
from crew import Repository, run_writer
from machines import await_host, join, listen
from squad import is_alive, wait_for
from wire import Wire


def back_up(squad):
    squad.lead("broker", "backup", squad.folder / "backup")


def restore(squad):
    """Returns what the restore said, once the agents have ended."""
    squad.lead("broker", "stop")
    said = squad.lead("broker", "restore", squad.folder / "backup").stderr
    squad.lead("broker", "start")
    wait_for(lambda: not any(argv[1:2] == ["run"] for argv in squad.workers().values()), "the shims to end")
    return said


def leave_work(squad, *flags, completes=False):
    turn = squad.busy("ann", "--worktree", *flags)
    turn.sh("echo x >precious")
    if completes:
        turn.end()
        squad.await_task(1, "completed")


@pytest.mark.parametrize("completes", [False, True])
def test_a_restore_says_where_a_lost_teams_worktree_stays(squad, completes):
    repository = Repository.create(squad)
    squad.lead("broker", "start")
    back_up(squad)
    squad.team("--lease", "3s", name="first")
    leave_work(squad, completes=completes)
    kept = Path(re.search(r"squad-work/first/ann is in (\S+);", restore(squad))[1])
    wait_for(lambda: not squad.workers(), "the old host to end")
    run_writer(squad, "echo x >new")
    assert repository.branches() == ["main", "squad/t"] and "precious" not in repository.files("squad/t")
    squad.lead("team", "purge", "t")
    assert Repository(squad, kept).git("log", "--oneline") and (kept / "precious").exists()


def test_a_member_that_the_backup_lacks_does_not_pass_its_worktree_on(squad):
    Repository.create(squad)
    squad.team("--lease", "3s")
    back_up(squad)
    leave_work(squad)
    restore(squad)
    wait_for(lambda: not squad.workers(), "the old host to end")
    squad.lead("resume", "--detach")
    squad.busy("bob", "--worktree").sh("! test -e precious")
    kept, = squad.home.glob("work/*.kept-*/precious")
    assert str(kept.parent) in (squad.home / "logs/hosts.log").read_text()


def test_a_joined_host_keeps_it_and_shares_no_folder_with_the_next_team(squad):
    Repository.create(squad)
    listen(squad)
    north = join(squad, "north")
    back_up(squad)
    squad.team("--lease", "3s", name="first")
    squad.agent("ann", "echo x >precious", "--worktree", "--hosts", "north")
    squad.await_task(squad.add("Work"), "completed")
    old_folder, = north.home.glob("host/workers/*")
    restore(squad)
    await_host(squad, "north")
    kept, = wait_for(lambda: squad.json("host", "list")[0]["kept"], "the host to name the folder")
    assert Path(kept, "precious").exists() and kept in squad.lead("host", "list").stdout

    squad.team(name="second")
    squad.agent("ann", "ls", "--worktree", "--hosts", "north")
    assert squad.await_task(squad.add("Look"), "completed")["result"].split() == ["README.md"]
    assert set(north.home.glob("host/workers/*")) > {old_folder}


def test_a_worktree_goes_even_if_its_team_has_ended_before_that(squad):
    Repository.create(squad)
    squad.team("--lease", "1s")
    squad.agent("ann", "true", "--worktree")
    lock, = squad.home.glob("worktrees/*.lock")
    # Whoever holds this lock keeps the host's step waiting.
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        squad.lead("shutdown", "ann")
        host = squad.host_pid()
        # Not with `lead`, which would remove the worktree itself.
        wire = Wire(squad, team="t")
        wire.call("team_stop", mode="delete")
        wire.close()
        with pytest.raises(AssertionError):
            wait_for(lambda: not is_alive(host), "the host to give up", patience=4)
    wait_for(lambda: not squad.workers(), "the host to end")
    assert list(squad.home.glob("work/*")) == []


def test_a_removal_that_was_cut_short_is_finished_later(squad):
    Repository.create(squad)
    write(squad.home / "work/local-9-1-abc.removed-1/file", "")
    mine = write(squad.home / "work/notes.removed-1", "")
    run_writer(squad, "echo x >new")
    assert list(squad.home.glob("work/*")) == [mine]
