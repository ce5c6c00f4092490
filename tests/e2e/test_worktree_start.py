"""A worktree starts without waiting for the history or for its checkout, and shows no more than it should."""

import os
import shutil
import signal
import time

import pytest
from blueprints import write
from crew import Crew, Repository, run_writer
from squad import is_alive, wait_for

COMMITS = 800
ALL_OBJECTS = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]\\n'"
CHAIN = """
    members: {ann: {role: engineer}, bob: {role: engineer}, cyd: {role: engineer}}
    tasks:
      a: {member: ann, prompt: A}
      b: {member: bob, prompt: B, after: a}
      c: {member: cyd, prompt: C, after: b}"""


def intercept(squad, program, script):
    """Runs the script before each use of the program."""
    folder = squad.folder / "bin"
    write(folder / program, f'#!/bin/sh\n{script}\nexec {shutil.which(program)} "$@"\n').chmod(0o755)
    squad.env["PATH"] = f"{folder}:{squad.env['PATH']}"


def hold_the_copy(squad):
    """The history is not copied until the file that this returns exists."""
    release = squad.folder / "release"
    intercept(squad, "git", 'case "$*" in *"rev-list --objects --ignore-missing"*) '
                            f"until test -e {release}; do sleep 0.02; done;; esac")
    return release


def long_history(squad):
    """The one pack also has what no branch or tag leads to."""
    repository = Repository.create(squad)
    repository.git("add", write(squad.work / "secret", "SECRET amended\n"))
    repository.git("commit", "--quiet", "--message", "SECRET message")
    repository.git("update-ref", "refs/private/draft", "HEAD")
    repository.git("reset", "--quiet", "--hard", "HEAD~1")
    history = "".join(f"commit refs/heads/main\ncommitter T <t@example.org> {n} +0000\ndata 0\n"
                      + "from refs/heads/main^0\n" * (n == 1) + f"M 644 inline count\ndata <<E\n{n}\nE\n"
                      for n in range(1, COMMITS))
    with write(squad.folder / "history", history).open() as stream:
        with squad.popen("git", "fast-import", "--quiet", stdin=stream) as process:
            assert process.communicate() == ("", "")
    repository.git("reset", "--quiet", "--hard")
    repository.git("tag", "--annotate", "--message", "One", "v1", "HEAD~700")
    write(squad.work / "count", "SECRET stashed\n")
    repository.git("stash", "--quiet")
    repository.git("add", write(squad.work / "staged", "SECRET staged\n"))
    repository.git("gc", "--quiet")
    repository.git("rm", "--quiet", "--force", "staged")
    return repository


def test_an_agent_starts_before_the_history_is_copied_and_gets_all_of_it_and_nothing_else(squad):
    repository = long_history(squad)
    repository.commit({"draft": "soon pruned\n"})
    release = hold_the_copy(squad)
    crew = Crew(squad).start("solo", "Work")
    turn = crew.turn("engineer")
    (links,) = squad.home.glob("mirrors/*.links")
    assert turn.sh(f"cat draft; ! ls {links}").stdout == "soon pruned\n"
    turn.begin("sh", "-c", "git rev-list --count HEAD && git describe && git show HEAD:draft && git fsck")
    repository.git("reset", "--quiet", "--hard", "HEAD~1")
    repository.git("reflog", "expire", "--expire=now", "--all")
    repository.git("gc", "--quiet", "--prune=now")
    release.touch()
    count, described, draft = turn.finish().stdout.splitlines()
    assert (int(count), described[:7], draft) == (COMMITS + 1, "v1-701-", "soon pruned")
    assert "SECRET" not in turn.sh(ALL_OBJECTS).stdout
    assert not links.exists()
    assert {path.stat().st_nlink for path in squad.home.glob("mirrors/*/objects/pack/*")} == {1}
    turn.sh("echo new >new.txt")
    turn.end("Done")
    crew.play().report()
    assert repository.files("squad/t") == ["README.md", "count", "draft", "new.txt"]
    repository.git("fsck", "--strict")


def test_work_is_saved_when_a_shim_dies_while_the_history_is_copied(squad):
    repository = long_history(squad)
    release = hold_the_copy(squad)
    squad.team()
    squad.busy("ann", "--worktree").sh("echo half >half.txt")
    os.kill(shim := squad.member("ann")["pid"], signal.SIGKILL)
    wait_for(lambda: not is_alive(shim), "the shim to end")
    release.touch()
    wait_for(lambda: squad.happened("work_saved"), "the work to be saved")
    squad.lead("cancel", status=None)
    assert repository.show("squad-saved/t/ann", "half.txt") == "half"
    assert list(squad.home.glob("mirrors/*.links")) == []


def test_a_cancel_during_the_first_checkout_leaves_nothing(squad):
    long_history(squad)
    begun = squad.folder / "begun"
    intercept(squad, "git", f'case "$*" in *checkout.workers*) touch {begun}; exec sleep 600;; esac')
    squad.team()
    spawn = squad.start("spawn", "ann", "--worktree", "--agent", "command", "--", "true")
    wait_for(begun.exists, "the checkout to begin")
    (checkout,), (links,) = squad.home.glob("work/*"), squad.home.glob("mirrors/*.links")
    squad.lead("cancel", status=None)
    spawn.communicate()
    wait_for(lambda: not checkout.exists() and not links.exists(), "the checkout and the links to go")


def test_the_links_that_a_crash_has_left_are_removed_later(squad):
    Repository.create(squad)
    squad.team()
    old, new = (write(squad.home / f"mirrors/a.git.links/{name}/object", "").parent for name in "12")
    os.utime(old, (0, time.time() - 2 * 3600))
    squad.busy("ann", "--worktree")
    squad.lead("cancel", status=None)
    wait_for(lambda: not old.exists(), "the old links to go")
    assert new.exists()


@pytest.mark.parametrize("flag, commits", [("--shared", COMMITS), ("--depth=750", 750)])
def test_a_clone_that_borrows_or_lacks_history_gives_only_its_own(squad, flag, commits):
    long_history(squad)
    origin = squad.work.rename(squad.folder / 'an "odd": origin')
    Repository(squad, squad.folder).git("clone", "--quiet", flag,
                                        origin if flag == "--shared" else f"file://{origin}", squad.work)
    Repository(squad).git("config", "user.name", 'A "B" \\ #C')
    Repository(squad).git("config", "user.email", "a@example.org")
    report = run_writer(squad, f"git rev-list --count HEAD; {ALL_OBJECTS} | grep -c SECRET || "
                               "git config user.name")
    assert report["tasks"][0]["result"].splitlines() == [str(commits), "0", 'A "B" \\ #C']


def test_the_next_members_are_checked_out_while_their_blocker_runs(squad):
    Repository.create(squad)
    crew = Crew(squad).start(write(squad.user_home / "b.yaml", CHAIN))
    ann = crew.turn("ann")
    wait_for(lambda: len(list(squad.home.glob("work/*.ahead/*[0-9a-f]"))) >= 2, "the checkouts")
    ready = list(squad.home.glob("work/*.ahead/*[0-9a-f]/README.md"))
    inodes = [path.stat().st_ino for path in ready]
    assert [event["member"] for event in squad.happened("member_starting")] == ["ann"]
    ann.sh(f"! ls {ready[0]} && echo a >a.txt")
    ann.end("Done")
    seen = crew.turn("bob").sh("stat -c %i README.md; cat a.txt; git branch --show-current; git status -s")
    inode, *rest = seen.stdout.split()
    assert int(inode) in inodes and rest == ["a", "squad-work/t/bob"]
    squad.lead("cancel", status=None)
    crew.lead.communicate()
    wait_for(lambda: not list(squad.home.glob("work/*")), "the unused checkouts to go")


def test_a_member_that_is_declared_anew_does_not_get_the_checkout_of_its_namesake(squad):
    Repository.create(squad)
    crew = Crew(squad).start(write(squad.user_home / "b.yaml", CHAIN))
    crew.turn("ann")
    wait_for(lambda: len(list(squad.home.glob("work/*.ahead/*[0-9a-f]"))) >= 2, "the checkouts")
    squad.lead("shutdown", "cyd", "--force")
    turn = squad.busy("cyd", "--worktree", "--read-only")
    assert turn.sh("git config filter.lfs.required").stdout == "false\n"
    squad.lead("cancel", status=None)
    crew.lead.communicate()


def test_what_git_commands_change_outside_a_task_is_reset(squad):
    repository = Repository.create(squad, {".gitignore": "*.log\n"})
    repository.commit({"second": "2\n"})
    squad.team("--gate", "test ! -e ignored.log || git add --force ignored.log")
    puppet = squad.puppet("ann", "--worktree")
    squad.lead("send", "ann", "Look around")
    turn = puppet.turn("message")
    turn.sh("git reset --soft HEAD~1")
    turn.end("Done")
    task = squad.add("Work")
    turn = puppet.turn("task")
    assert turn.sh("git status --short; echo log >ignored.log").stdout == ""
    turn.end("Done")
    squad.await_task(task, "completed")
    squad.lead("send", "ann", "One more thing")
    assert puppet.turn("message").sh("git status --short").stdout == ""


@pytest.mark.parametrize("change, name, text", [
    ("echo two 1<>work.txt", "work.txt", "two"),
    ("git add --force ignored.log", "ignored.log", "log"),
    (": >.git/info/exclude", "notes", "mine")])
def test_a_change_after_the_task_is_saved_however_little_it_shows(squad, change, name, text):
    repository = Repository.create(squad, {".gitignore": "*.log\n"})
    squad.team()
    puppet = squad.puppet("ann", "--worktree")
    task = squad.add("Work")
    turn = puppet.turn("task")
    turn.sh("echo one >work.txt; echo log >ignored.log; echo mine >notes; echo notes >>.git/info/exclude")
    turn.end("Done")
    squad.await_task(task, "completed")
    squad.lead("send", "ann", "One more thing")
    turn = puppet.turn("message")
    turn.sh(change)
    turn.end("Done")
    squad.lead("stop")
    assert repository.show("squad-saved/t/ann", name) == text


def test_a_task_takes_few_sandboxes(squad):
    Repository.create(squad)
    log = squad.folder / "sandboxes"
    intercept(squad, "bwrap", f'case "$*" in *squadbus-collect*) echo commit;; esac >>{log}; '
                              f"echo $SQUADBUS_WORKER >>{log}")
    run_writer(squad, "echo new >new.txt", "--gate", "true")
    # The agent's trial run, its turn, the commit and the gate. Nothing needs saving or resetting.
    assert [log.read_text().split().count(word) for word in ("ann", "commit")] == [4, 1]
