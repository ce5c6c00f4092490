"""The user goes on working while a team does, and their branch gets what they expect."""

import pytest
from blueprints import write
from crew import Repository, run_writer
from machines import join, listen

TWO_COMMITS = "echo 1 >one; git add one; git commit --quiet --message One; echo 2 >two"
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
BY_TASK = "cat >/dev/null; ls; echo $SQUADBUS_TASK >task-$SQUADBUS_TASK"


@pytest.fixture
def repository(squad):
    return Repository.create(squad)


def sh(squad, script):
    with squad.popen("sh", "-ec", script) as process:
        said = process.communicate()
    assert process.returncode == 0, said


def on_teams_branch(squad, script):
    sh(squad, f"git checkout -q squad/t; {script}; git checkout -q main")


def subjects(repository, branch="main"):
    return repository.git("log", "--format=%s", "--topo-order", branch).splitlines()


def by_hand(squad, *flags):
    squad.team()
    squad.agent("ann", BY_TASK, "--worktree", *flags)


def do_task(squad):
    """What a new task saw."""
    task = squad.add("Work")
    return squad.await_task(task, "completed")["result"].split()


@pytest.mark.parametrize("place", [".", "../linked"])
@pytest.mark.parametrize("begin, end, named", [
    ("GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi HEAD~2", "git rebase --continue", "rebase"),
    ("git bisect start HEAD HEAD~2", "git bisect reset", "bisect"),
    ("git merge -q --no-ff --no-commit side", "git merge --abort", "merge"),
    ("git revert --no-commit HEAD", "git revert --abort", "revert"),
])
def test_a_branch_that_is_in_the_middle_of_something_is_refused(squad, repository, place, begin, end, named):
    sh(squad, "git checkout -qb side; git commit -q --allow-empty -m Side; git checkout -q main")
    for name in ("b", "c"):
        tip = repository.commit({name: name})
    run_writer(squad, "touch work")
    if place != ".":
        sh(squad, f"git checkout -q --detach; git worktree add -q {place} main")
    sh(squad, f"cd {place}; {begin}")
    assert f"a {named} of main is under way" in squad.refused("merge", "--into", "main")["message"]
    assert repository.git("rev-parse", "main") == tip
    sh(squad, f"cd {place}; {end}")
    assert squad.json("merge", "--into", "main")["gained"] == ["work"]


@pytest.mark.parametrize("removal", [
    "git rm -q secret; git commit -q --amend -m Feature",
    "git reset -q --hard HEAD~1",
    "git checkout -q --orphan new; git rm -qf secret; git commit -qm Feature; git branch -M main",
    f"git rm -q secret; git commit -q --amend -m Feature; {PRUNE}",
])
def test_the_teams_commits_are_replayed_on_a_base_that_was_rewritten(squad, repository, removal):
    repository.commit({"secret": "x\n", "feature": "x\n"}, "Feature")
    run_writer(squad, TWO_COMMITS, "--gate", "test -e README.md")
    sh(squad, removal)
    before = subjects(repository)
    report = squad.json("merge", "--into", "main")
    assert (report["gained"], report["files"]) == (["one", "two"], ["one", "two"])
    assert subjects(repository) == ["work", "One", *before]
    assert repository.git("log", "--all", "--", "secret") == ""
    assert repository.branches() == ["main", "squad/t"]


def test_a_replay_is_gated(squad, repository):
    repository.commit({"needed": "x\n"})
    run_writer(squad, "touch work", "--gate", "test -e needed")
    repository.git("reset", "--quiet", "--hard", "HEAD~1")
    assert squad.json("merge", "--into", "main", status=1)["gates"][0]["merged"] == "failed"
    assert repository.files("main") == ["README.md"]


def test_a_replay_that_conflicts_is_resolved_and_brings_nothing_back(squad, repository):
    repository.commit({"secret": "x\n", "shared": "base\n"}, "Feature")
    run_writer(squad, "if grep -q '<<<' shared; then echo both; else echo team; fi >new; mv new shared")
    sh(squad, "git rm -q secret; echo user >shared; git commit -qa --amend -m Feature")
    assert squad.json("merge", "--into", "main")["conflicts"] == 1
    assert repository.show("main", "shared") == "both"
    assert repository.git("log", "--all", "--", "secret") == ""


def test_work_from_another_branch_takes_that_branch_along_and_each_file_is_named(squad, repository):
    repository.git("checkout", "--quiet", "-b", "topic")
    names = [f"topic-{number}" for number in range(9)]
    repository.commit(dict.fromkeys(names, ""))
    run_writer(squad, "touch work")
    said = squad.lead("merge", "--into", "main").stdout.splitlines()
    assert said[:11] == ["main now has the work of team t, which changes 10 files:",
                         *(f"  {name}" for name in (*names, "work"))]
    assert squad.lead("merge", "--into", "main").stdout.startswith("main already has the work of team t.")


@pytest.mark.parametrize("meanwhile", ["true", "sed -i 1s/A/My/ README.md; git commit -qam Mine"])
def test_a_merge_that_was_undone_can_be_made_again_with_more_work(squad, repository, meanwhile):
    repository.commit({"README.md": "A project\n" + "\n" * 9})
    run_writer(squad, f"{BY_TASK}; echo more >>README.md")
    squad.lead("merge", "--into", "main")
    sh(squad, f"git reset -q --hard HEAD~1; {meanwhile}")
    squad.lead("resume", "More")
    assert squad.json("merge", "--into", "main")["gained"] == ["README.md", "task-1", "task-3"]


def test_the_next_task_starts_from_the_merge_and_what_the_user_removed_of_that_stays_out(squad, repository):
    by_hand(squad)
    do_task(squad)
    repository.commit({"mine": ""})
    squad.lead("merge", "--into", "main")
    assert do_task(squad) == ["README.md", "mine", "task-1"]
    sh(squad, "git rm -q task-1; git commit -q --amend -m Less; git reflog expire --expire=now --all")
    squad.lead("merge", "--into", "main")
    assert repository.files("main") == ["README.md", "mine", "task-3"]
    assert do_task(squad) == ["README.md", "mine", "task-3"]


def test_what_the_user_amends_out_of_the_teams_merged_commit_stays_out(squad, repository):
    run_writer(squad, f"test $SQUADBUS_TASK != 1 || touch secret; {BY_TASK}")
    squad.lead("merge", "--into", "main")
    sh(squad, "git rm -q secret; git commit -q --amend -m Less")
    squad.lead("resume", "More")
    assert squad.json("merge", "--into", "main")["gained"] == ["task-3"]
    assert repository.git("log", "--all", "--", "secret") == ""


@pytest.mark.parametrize("edit, files", [
    ("touch mine; git add mine; git commit -qm Mine", ["README.md", "mine", "task-1"]),
    ("git mv task-1 mine; git commit -q --amend -m Mine", ["README.md", "mine"]),
])
@pytest.mark.parametrize("is_run", [True, False])
def test_later_rounds_go_on_from_the_users_commits_on_their_branch(squad, repository, edit, files, is_run):
    if is_run:
        run_writer(squad, BY_TASK)
    else:
        by_hand(squad)
        do_task(squad)
        squad.lead("merge")
    on_teams_branch(squad, edit)
    mine = repository.git("rev-parse", "squad/t")
    seen = squad.json("resume", "More")["tasks"][2]["result"].split() if is_run else do_task(squad)
    squad.lead("merge", "--into", "main")
    assert (seen, repository.files("main")) == (files, [*files, "task-3"])
    assert repository.git("rev-parse", "main~1") == mine and repository.branches() == ["main", "squad/t"]


def test_the_users_commit_on_the_teams_branch_is_gated(squad, repository):
    run_writer(squad, "touch work", "--gate", "test ! -e poison")
    on_teams_branch(squad, "touch poison; git add poison; git commit -qm Mine")
    squad.lead("merge", "--into", "main", status=1)
    on_teams_branch(squad, "git mv poison mine; git commit -q --amend -m Mine")
    assert squad.json("merge", "--into", "main")["gained"] == ["mine", "work"]


def test_a_later_teams_branch_of_the_same_name_is_not_taken_for_the_users_commits(squad, repository):
    run_writer(squad, "touch first")
    squad.lead("merge", "--into", "main")
    repository.git("branch", "--delete", "squad/t")
    run_writer(squad, "touch second")
    assert squad.json("merge", "--into", "main", "--team", "t.1")["gained"] == []


@pytest.mark.parametrize("way", ["git merge -q --no-edit main", "git rebase -q main"])
def test_what_came_through_the_teams_branch_and_was_then_amended_stays_out(squad, repository, way):
    run_writer(squad, "touch work")
    repository.commit({"secret": "x\n", "feature": "x\n"})
    on_teams_branch(squad, way)
    sh(squad, "git rm -q secret; git commit -q --amend -m Less")
    assert squad.json("merge", "--into", "main")["gained"] == ["work"]
    assert repository.git("log", "--full-history", "main", "--", "secret") == ""


def test_commits_that_the_user_has_moved_to_a_branch_and_renamed_come_along(squad, repository):
    repository.commit({"feature": "begun on the wrong branch\n"})
    sh(squad, "git checkout -qb wip; git branch -f main main~1")
    run_writer(squad, "touch work")
    sh(squad, "git branch -m login; git checkout -q main; git config branch.main.mergeOptions --squash")
    squad.lead("merge", "--into", "main")
    assert repository.files("main") == ["README.md", "feature", "work"]


def test_the_users_branch_is_the_first_parent_and_a_failure_with_it_can_be_mended(squad, repository):
    run_writer(squad, "cat README.md >copy", "--gate", "test ! -e copy || cmp copy README.md")
    mine = repository.commit({"README.md": "Changed\n"})
    squad.lead("merge", "--into", "main", status=1)
    squad.lead("resume", "Mend it")
    report = squad.json("merge", "--into", "main")
    assert (report["gained"], report["files"]) == (["copy"], ["copy"])
    assert repository.show("main", "copy") == "Changed"
    assert mine in repository.git("rev-list", "--first-parent", "main")


def test_instructions_that_the_user_commits_meanwhile_are_not_deleted(squad, repository):
    write(squad.work / "CLAUDE.md", "Be brief.\n")
    by_hand(squad)
    do_task(squad)
    repository.commit({})
    squad.lead("merge", "--into", "main")
    do_task(squad)
    assert squad.json("merge", "--into", "main")["gained"] == ["task-3"]


def sign_commits(squad):
    sh(squad, """mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id
        echo "lead@example.com $(cat ~/.ssh/id.pub)" >~/.ssh/signers
        git config --global gpg.format ssh; git config --global gpg.ssh.allowedSignersFile ~/.ssh/signers
        git config --global user.signingkey ~/.ssh/id; git config --global commit.gpgsign true""")


def signatures(repository, commits):
    return repository.git("log", "--format=%G?", commits).split()


@pytest.mark.parametrize("hosts", ["local", "one"])
def test_each_round_is_signed_once_and_the_users_commits_stay_as_they_are(squad, repository, hosts):
    base = repository.git("rev-parse", "main")
    sign_commits(squad)
    listen(squad)
    join(squad, "one")
    by_hand(squad, "--hosts", hosts)
    do_task(squad)
    mine = repository.commit({"mine": ""})
    squad.lead("merge", "--into", "main")
    first = repository.git("rev-parse", "main")
    do_task(squad)
    squad.lead("merge", "--into", "main")
    squad.lead("stop")
    assert signatures(repository, f"{base}..main") == ["G"] * 4
    assert repository.git("rev-parse", "main~1") == first and mine in repository.git("rev-list", "main")
    assert repository.branches() == ["main", "squad/t"]


def test_work_that_began_before_the_signing_is_not_merged_twice(squad, repository):
    base = repository.git("rev-parse", "main")
    sign_commits(squad)
    by_hand(squad)
    do_task(squad)
    bob = squad.puppet("bob", "--worktree")
    late = squad.add("Late", "--after", "1", "--owner", "bob")
    turn = bob.turn("task")
    squad.lead("merge", "--into", "main")
    turn.sh("echo changed >task-1")
    turn.end()
    squad.await_task(late, "completed")
    squad.lead("merge", "--into", "main")
    assert subjects(repository) == ["Late", "Work", "Change"]
    assert signatures(repository, f"{base}..main") == ["G", "G"]


def test_what_cannot_be_signed_can_be_read_and_goes_no_further(squad, repository):
    sign_commits(squad)
    key = (squad.user_home / ".ssh/id").rename(squad.user_home / "away")
    assert run_writer(squad, TWO_COMMITS)["branch"] == "squad/t"
    assert "could not be signed" in squad.refused("merge", "--into", "main", status=1)["message"]
    assert repository.files("main") == ["README.md"]
    key.rename(squad.user_home / ".ssh/id")
    repository.git("tag", "look", "squad/t")
    squad.lead("merge", "--into", "main")
    assert signatures(repository, "main") == ["G", "G", "N"] and repository.branches() == ["main", "squad/t"]


@pytest.mark.parametrize("is_live", [True, False])
def test_a_repository_that_was_renamed_and_has_lost_the_base_gets_its_merge(squad, repository, is_live):
    write(squad.work / ".worktreeinclude", ".env\n")
    repository.commit({".gitignore": ".env\n"})
    write(squad.work / ".env", "A=1\n")
    squad.team("--gate", "test -e .env")
    squad.agent("ann", BY_TASK, "--worktree")
    do_task(squad)
    sh(squad, f"git commit -q --amend -m Better; {PRUNE}")
    squad.work = repository.path = squad.work.rename(squad.folder / "renamed")
    if not is_live:
        squad.lead("stop", "--team", "t")
    squad.lead("merge", "--into", "main", "--team", "t")
    assert subjects(repository) == ["Work", "Better", "Change"]
    assert squad.json("result")["team"] == "t"


def test_a_new_repository_at_the_same_path_is_not_taken_for_the_teams(squad, repository):
    run_writer(squad, "touch work")
    sh(squad, "rm -rf .git")
    Repository.create(squad, {"other": ""})
    assert "is not here" in squad.refused("merge", "--into", "main")["message"]


def test_two_merges_at_once_both_succeed(squad, repository):
    run_writer(squad, "touch work", "--gate", "true")
    repository.commit({"mine": ""})
    merges = [squad.start("merge", "--into", "main") for _ in range(3)]
    said = sorted(merge.communicate()[0].split(" has ")[0] for merge in merges)
    assert [merge.returncode for merge in merges] == [0, 0, 0]
    assert said == ["main already", "main already", "main now"]


@pytest.mark.parametrize("signs", [False, True])
def test_each_round_is_squashed_into_one_commit_beside_the_users_own(squad, repository, signs):
    if signs:
        sign_commits(squad)
    run_writer(squad, "touch $SQUADBUS_TASK; git add .; git commit -qm First; touch $SQUADBUS_TASK-b; "
               "echo Add file $SQUADBUS_TASK", "--gate", "git rev-parse HEAD^{tree} >/dev/null")
    assert "add --squash" in squad.refused("merge", "--message", "x", status=2)["message"]
    assert "is empty" in squad.refused("merge", "--squash", "--message", " ", status=2)["message"]
    repository.commit({"mine": ""}, "Mine")
    write(squad.work / "1-b", "in the way")
    assert "stays as it was" in squad.refused("merge", "--into", "main", "--squash")["message"]
    gated = repository.git("rev-parse", "squad/t^{tree}")
    (squad.work / "1-b").unlink()
    for _ in range(2):
        squad.lead("merge", "--into", "main", "--squash", "--message", "-", input="Add one\n\n# Why\n")
        assert subjects(repository) == ["Add one", "Mine", "Change"]
    assert repository.git("rev-parse", "main^{tree}") == gated and not repository.git("status", "--short")
    assert repository.git("log", "-1", "--format=%B") == "Add one\n\n# Why\n"

    on_teams_branch(squad, "git rm -q 1-b; git commit -qm Tidy")
    repository.commit({"1": "edited"}, "Edit")
    task = squad.json("resume", "More")["tasks"][-2]["id"]
    squad.lead("merge", "--into", "main", "--squash")
    assert subjects(repository) == ["Tidy", "Edit", "Add one", "Mine", "Change"]
    assert repository.git("log", "-1", "--format=%b") == f"- Tidy\n- First\n- Add file {task}\n"
    assert repository.files("main") == ["1", task, f"{task}-b", "README.md", "mine"]
    assert repository.show("main", "1") == "edited" and repository.branches() == ["main", "squad/t"]

    squad.lead("resume", "Still more")
    squad.lead("merge", "--squash", "--message", "Last")
    assert repository.git("log", "--format=%s", "main..squad/t") == "Last"
    assert not signs or signatures(repository, "squad/t")[:4] == ["G"] * 4
