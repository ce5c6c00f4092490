"""Repositories that are out of the ordinary, and the mirrors that hosts keep of them."""

import os
import shutil

import pytest
from blueprints import plan, write
from crew import Repository, run_writer
from squad import NOBODY, wait_for

ROT13 = "tr a-z n-za-m"


def encrypted(squad, attributes=".gitattributes"):
    repository = Repository.create(squad)
    for key in ("clean", "smudge"):
        repository.git("config", f"filter.git-crypt.{key}", ROT13)
    repository.commit({attributes: "secret* filter=git-crypt diff=git-crypt\r\n", "secret": "plain\n"})
    return repository


@pytest.mark.parametrize("attributes", [".gitattributes", ".git/info/attributes"])
def test_a_filter_that_worktrees_would_lack_is_refused_by_name(squad, attributes):
    repository = encrypted(squad, attributes)
    squad.team()
    for words, status in [(("run", "feature", "Work"), 2),
                          (("spawn", "sh", "--agent", "shell", "--worktree"), 3)]:
        assert "the git filter 'git-crypt'" in squad.refused(*words, status=status)["message"]
    repository.git("config", "--remove-section", "filter.git-crypt")
    assert "'git-crypt'" in squad.refused("run", "feature", "Work", status=2)["message"]


def test_where_no_worktree_is_needed_agents_edit_filtered_files_in_place(squad):
    repository = encrypted(squad)
    run_writer(squad, "grep -q plain secret; echo more >secret2")
    assert repository.branches() == ["main"] and (squad.work / "secret2").read_text() == "more\n"


def test_a_review_of_a_range_says_that_filtered_files_are_not_readable(squad):
    encrypted(squad)
    assert "'git-crypt'" in " ".join(plan(squad, "review", "HEAD~1..HEAD")["reasons"])


def test_a_filter_that_only_cleans_or_is_commented_out_is_no_obstacle(squad):
    repository = Repository.create(squad, {".gitattributes": "*.nb filter=strip\n  # * filter=git-crypt\n"})
    repository.git("config", "filter.strip.smudge", "cat")
    assert run_writer(squad, "echo new >new.txt")["branch"] == "squad/t"


@pytest.mark.parametrize("patterns",
                         [["--cone", "near"], ["--cone", "--sparse-index", "near"], ["--no-cone", "/near/"]])
def test_a_sparse_checkout_gets_whole_worktrees_and_stays_sparse(squad, patterns):
    repository = Repository.create(squad, {"near/a": "a\n", "far/b": "b\n", "far/c": "c\n",
                                           ".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    repository.git("sparse-checkout", "set", *patterns)
    write(squad.work / "near/.env", "secret\n")
    report = run_writer(squad, "test -f near/.env; echo more >>far/b; echo more >>near/a")
    assert report["files"] == ["far/b", "near/a"]
    squad.lead("merge", "--into", "main")
    assert (squad.work / "near/a").read_text() == "a\nmore\n" and not (squad.work / "far").exists()
    assert repository.show("main", "far/b") == "b\nmore" and repository.git("status", "--porcelain") == ""


def test_what_a_sparse_checkout_leaves_out_is_not_reviewed_as_deleted(squad):
    repository = Repository.create(squad, {"near/a": "a\n", "far/b": "b\n"})
    repository.git("sparse-checkout", "set", "near")
    write(squad.work / "near/a", "changed\n")
    text = """
        reviews_changes: true
        members: {ann: {role: reviewer, workspace: repo}}
        tasks: {a: {prompt: Look}}"""
    report = run_writer(squad, "git show --format= --name-status", text=text)
    assert report["tasks"][0]["result"].split() == ["M", "near/a"]


@pytest.mark.full
def test_another_users_repository_is_refused_until_git_is_told_that_it_is_safe(squad):
    repository = Repository.create(squad)
    for path in (squad.work, *squad.work.rglob("*")):
        os.lchown(path, NOBODY, NOBODY)
    assert "safe.directory" in squad.refused("run", "feature", "Work", status=2)["message"]
    repository.git("config", "--global", "--add", "safe.directory", squad.work)
    assert run_writer(squad, "echo new >new.txt")["branch"] == "squad/t"
    squad.lead("merge", "--into", "main")
    assert (squad.work / "new.txt").exists()


def mirrors(squad):
    return sorted((squad.home / "mirrors").iterdir())


def test_a_mirror_goes_with_the_last_team_of_its_repository(squad):
    repository = Repository.create(squad)
    run_writer(squad, "echo one >one.txt")
    squad.team(name="second")
    squad.agent("ann", "echo two >two.txt", "--worktree")
    squad.await_task(squad.add("Work"), "completed")
    squad.lead("stop")
    squad.lead("team", "purge", "t")
    assert len(mirrors(squad)) == 1
    squad.lead("team", "purge")
    assert mirrors(squad) == []
    repository.git("fsck", "--strict")
    assert repository.show("squad-saved/second/ann", "two.txt") == "two"
    assert run_writer(squad, "echo three >three.txt")["files"] == ["three.txt"]


def test_a_mirror_stays_while_a_worktree_that_git_could_not_save_borrows_from_it(squad):
    Repository.create(squad)
    squad.team()
    turn = squad.busy("ann", "--worktree")
    turn.sh("git init -q inner; git -C inner -c user.name=a -c user.email=a@b commit --allow-empty -qm One")
    squad.lead("cancel")
    squad.lead("team", "purge")
    (kept,) = squad.home.glob("*/*.kept-*")
    assert Repository(squad, kept).show("HEAD", "README.md") == "A project"
    shutil.rmtree(kept)
    run_writer(squad, "true")
    squad.lead("team", "purge")
    assert mirrors(squad) == []


def test_a_host_drops_a_long_idle_mirror_unless_its_base_came_from_this_machine(squad):
    Repository.create(squad)
    run_writer(squad, "true")
    (own,) = mirrors(squad)
    local, idle, recent = (shutil.copytree(own, own.with_name(f"{name}.git"))
                           for name in ("local", "idle", "recent"))
    for mirror in (idle, recent):
        (mirror / "local").unlink()
    for mirror in (local, idle):
        os.utime(mirror, (0, 0))
    squad.lead("resume", "Again")
    wait_for(lambda: mirrors(squad) == sorted([own, local, recent]), "the idle mirror to go")
