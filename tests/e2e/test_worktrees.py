"""A member's own checkout: what it gets, what leaves it, and that no work is lost."""

import json
import os
import shutil
import signal

import acp
import pytest
from blueprints import blueprint, plan, write
from crew import WRITER, Crew, Repository, run_writer, writes
from squad import wait_for


def begin(squad, *flags):
    """A repository, and the turn of a member that has written a file in its worktree."""
    repository = Repository.create(squad)
    squad.team(*flags)
    turn = squad.busy("ann", "--worktree")
    writes("half.txt", "half done")(turn)
    return repository, turn


def test_odd_paths_and_binary_files_travel_from_a_subfolder_on_a_detached_head(squad):
    repository = Repository.create(squad, {"sub dir/ü/old é.txt": "old\n", "top.txt": "top\n"},
                                   path=squad.work / "my prôject")
    repository.git("checkout", "--quiet", "--detach")
    before = repository.state()
    script = r"""test "${PWD##*/}" = ü; git mv 'old é.txt' '名 前.txt'; printf '\0\377\r\n' >'a "b".bin'
        chmod +x 'a "b".bin'; ln -s ../../top.txt link; echo more >>../../top.txt"""
    report = run_writer(squad, script, "--gate", "test -L link", cwd=repository.path / "sub dir" / "ü")
    assert (repository.files("squad/t")
            == ['sub dir/ü/a "b".bin', "sub dir/ü/link", "sub dir/ü/名 前.txt", "top.txt"])
    assert sorted(report["files"]) == sorted([*repository.files("squad/t"), "sub dir/ü/old é.txt"])
    assert repository.state() == before
    repository.git("checkout", "--quiet", "squad/t")
    binary = repository.path / 'sub dir/ü/a "b".bin'
    assert binary.read_bytes() == b"\0\xff\r\n" and os.access(binary, os.X_OK)


@pytest.mark.parametrize("init", ["--object-format=sha256", "--object-format=sha1"])
def test_a_shallow_clone_works(squad, init):
    origin = Repository(squad, squad.user_home)
    origin.git("init", "--quiet", init, "origin")
    origin = Repository.create(squad, path=squad.user_home / "origin")
    origin.commit({"second.txt": "2\n"})
    repository = Repository(squad)
    repository.git("clone", "--quiet", "--depth=1", origin.path.as_uri(), ".")
    run_writer(squad, 'test "$(git rev-list --count HEAD)" = 1; echo new >new.txt')
    assert repository.files("squad/t") == ["README.md", "new.txt", "second.txt"]
    repository.git("fsck", "--strict")


def test_a_run_starts_from_its_base_also_in_a_linked_worktree(squad):
    main = Repository.create(squad, path=squad.user_home / "main")
    main.git("tag", "old")
    main.commit({"later.txt": "later\n"})
    main.git("worktree", "add", "--quiet", squad.work / "linked")
    run_writer(squad, "echo new >new.txt", "--base", "old", cwd=squad.work / "linked")
    assert main.files("squad/t") == ["README.md", "new.txt"]
    error = run_writer(squad, "true", "--base", "nowhere", cwd=main.path, status=2)["error"]
    assert "'nowhere' is not a commit" in error["message"]


def test_what_a_worktree_cannot_carry_is_refused_by_name(squad):
    def refusal():
        spawned = squad.refused("spawn", "ann", "--agent", "shell", "--worktree")["message"]
        assert spawned == squad.refused("run", "feature", "Work", "--dry-run", status=2)["message"]
        return spawned

    squad.team()
    assert "is not in a git repository" in refusal()
    Repository(squad).git("init", "--quiet")
    assert "has no commit yet" in refusal()


def test_agents_stay_in_the_directory_where_a_worktree_would_hide_their_work(squad):
    def worktrees(text):
        return [member["name"] for member in plan(squad, blueprint(squad, text))["members"]
                if member["worktree"]]

    assert worktrees(WRITER) == []
    Repository.create(squad)
    assert worktrees(WRITER) == ["ann", "merge"]
    assert worktrees(WRITER.replace("role: engineer", "workspace: directory")) == []
    assert worktrees(WRITER.replace("role: engineer", "role: reviewer")) == []
    assert worktrees(WRITER.replace("members: {", "members: {sh: {agent: shell}, ")) == []
    assert worktrees(WRITER.replace("members: {", "members: {sh: {agent: shell, workspace: repo}, ")) == [
        "sh", "ann", "merge"]


def test_a_shell_member_with_a_checkout_runs_the_agents_work_in_the_sandbox(squad):
    repository = Repository.create(squad)
    text = """
        members: {ann: {role: engineer}, sh: {agent: shell, workspace: repo}}
        tasks: {work: {prompt: Work}, build: {command: sh build.sh, after: work}}"""
    run_writer(squad, """echo 'echo built >built.txt; ! touch "$HOME/escaped"' >build.sh""", text=text)
    assert repository.files("squad/t") == ["README.md", "build.sh", "built.txt"]
    assert not (squad.user_home / "escaped").exists()


@pytest.mark.parametrize("patterns",
                         [b".env\nkeys/\nnotes.txt\n", b"\xef\xbb\xbf.env\r\n\r\nkeys/\r\nnotes.txt",
                          b"# Secrets\r.env\rkeys/\r", ".env\r\nkeys/\r\n".encode("utf-16")])
def test_included_files_are_there_and_in_no_commit_even_if_an_agent_adds_them(squad, patterns):
    repository = Repository.create(squad,
                                   {".gitignore": ".env\nkeys/\n*.log\n", ".worktreeinclude": patterns})
    for name in (".env", "keys/a [1].pem", "build.log", "notes.txt"):
        write(squad.work / name, "TOP SECRET\n")
    run_writer(squad, """grep -q SECRET .env 'keys/a [1].pem'; test ! -e build.log; test ! -e notes.txt
        git add --force .env; git commit --quiet --message Oops; rm .gitignore; echo new >new.txt""")
    assert repository.files("squad/t") == [".worktreeinclude", "new.txt"]
    assert "SECRET" not in repository.git("log", "--patch", "--all")


def test_the_users_ignored_settings_for_agents_hold_in_every_worktree(squad):
    Repository.create(squad, {".gitignore": "*.local.json\n"})
    write(squad.work / ".claude/settings.local.json", '{"permissions": {"deny": ["WebFetch"]}}')
    squad.lead("trust")
    squad.team()
    assert ("WebFetch"
            in squad.busy("ann", "--worktree", "--read-only").sh("cat .claude/settings.local.json").stdout)


def test_what_setup_and_gates_leave_is_neither_committed_nor_saved(squad):
    repository = Repository.create(squad)
    report = run_writer(squad, "test -f 'my deps/lib'; echo new >new.txt", "--gate", "date +%N >gate.log",
                        "--setup", "mkdir -p 'my deps'; touch 'my deps/lib'; echo touched >>README.md")
    assert (report["files"], repository.branches()) == (["new.txt"], ["main", "squad/t"])


def test_work_in_a_folder_that_the_setup_made_is_committed(squad):
    Repository.create(squad)
    setup = "mkdir -p docs deps; touch 'docs/made [1]'; cd deps; seq 300 | xargs touch"
    assert run_writer(squad, "touch docs/mine deps/more", "--setup", setup)["files"] == ["docs/mine"]


def test_what_a_failing_gate_leaves_is_not_committed_with_the_next_try(squad):
    Repository.create(squad)
    gate = "mkdir -p out/cache; touch gate.log out/cache/x; chmod -R a-w out; test -f second"
    assert run_writer(squad, "test ! -f first || touch second; touch first", "--gate", gate)["files"] == [
        "first", "second"]


def test_what_a_setup_that_was_cut_has_left_is_no_work(squad):
    repository = Repository.create(squad)
    crew = Crew(squad).start(write(squad.user_home / "b.yaml", WRITER), "--setup",
                             'test "$SQUADBUS_WORKER" = merge || { touch half-installed; sleep 600; }')
    wait_for(lambda: list(squad.home.glob("work/*/half-installed")), "the setup to begin")
    squad.lead("cancel")
    assert crew.report(status=1)["saved"] == [] and repository.branches() == ["main"]


def test_a_folder_that_the_repository_ignores_is_edited_in_place(squad):
    Repository.create(squad, {".gitignore": "/projects/\n"})
    folder = write(squad.work / "projects/new/old.txt", "old\n").parent
    run_writer(squad, "cp old.txt new.txt", cwd=folder)
    assert (folder / "new.txt").exists()
    assert "ignores projects/new/" in squad.refused("run", "feature", "Work", cwd=folder, status=2)["message"]


def test_the_users_git_settings_neither_hide_work_nor_let_ignored_files_in(squad):
    repository = Repository.create(squad,
                                   {"a.txt": "one\n", ".gitattributes": "*.txt text\na.txt export-ignore\n"})
    repository.git("config", "core.autocrlf", "false")
    write(squad.work / ".git/info/exclude", "*.tmp")
    hook = write(squad.user_home / "hooks/reference-transaction", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    write(squad.user_home / ".gitconfig", f"""[core]
        autocrlf = true\nsafecrlf = true\nignoreStat = true\nhooksPath = {hook.parent}
        [commit]\ngpgSign = true\n[color]\nui = always\n[init]\ntemplateDir = {squad.user_home}\n""")
    script = r"""test "$(cat a.txt)" = one; echo two >>a.txt; printf 'x\r\n' >b.txt; touch junk.tmp"""
    assert run_writer(squad, script)["files"] == ["a.txt", "b.txt"]
    assert repository.show("squad/t", "a.txt") == "one\ntwo"


def test_patterns_that_git_cannot_read_are_refused(squad):
    Repository.create(squad, {".worktreeinclude": ".env\n".encode("utf-16-le")})
    assert ".worktreeinclude is not UTF-8" in json.dumps(run_writer(squad, "true", status=1))


def test_the_locks_of_a_git_that_was_killed_do_not_hold_up_the_work(squad):
    Repository.create(squad)
    script = 'touch new .git/index.lock .git/HEAD.lock ".git/$(git symbolic-ref HEAD).lock"'
    assert run_writer(squad, script)["files"] == ["new"]


def test_an_agent_is_told_what_keeps_git_from_committing_and_can_mend_it(squad):
    Repository.create(squad)
    script = "if [ -d inner ]; then rm -rf inner/.git; else git init --quiet inner; touch inner/x; fi"
    assert run_writer(squad, script)["files"] == ["inner/x"]


def test_what_an_agent_writes_while_its_gate_runs_is_saved(squad):
    repository = Repository.create(squad)
    squad.team("--gate", "touch begun; until test -e done; do sleep 0.02; done")
    acp.spawn(squad, "ann", [["Do task 1", ["edit", "first.txt"], ["complete_without_waiting", 1],
                              ["sh", "until test -e begun; do sleep 0.02; done"], ["edit", "late.txt"],
                              ["sh", "true"], ["edit", "done"]]], "--worktree")
    squad.await_task(squad.add("Work"), "completed")
    squad.lead("stop")
    assert "late.txt" in repository.files("squad-saved/t/ann")


def test_a_setup_that_fails_stops_the_run_before_any_agent(squad):
    Repository.create(squad)
    report = run_writer(squad, "true", "--setup", "echo no such package; exit 7", status=1)
    assert ("the setup `echo no such package; exit 7` exited with status 7: no such"
            in report["failed"][0]["cause"])
    assert [event["member"] for event in squad.happened("member_starting")] == ["merge"]


def test_the_agents_own_commits_are_kept_unless_it_rewrote_what_it_was_given(squad):
    repository = Repository.create(squad)
    run_writer(squad, "echo 1 >a.txt; git add .; git commit --quiet --message 'My own'; echo 2 >b.txt")
    assert repository.git("log", "--format=%s", "squad/t").splitlines() == ["work", "My own", "Change"]
    run_writer(squad, "echo 3 >c.txt; git add .; git commit --quiet --amend --message Amended")
    assert repository.git("log", "--format=%s", "squad/t-2").splitlines() == ["work", "Change"]


def test_hooks_and_settings_that_an_agent_plants_never_run_outside_the_sandbox(squad):
    repository = Repository.create(squad)
    script = """printf '#!/bin/sh\\ntouch "%s/escaped"\\ncat\\n' "$HOME" >evil; chmod +x evil
        for hook in pre-commit post-commit post-checkout post-merge reference-transaction post-index-change
        do cp evil .git/hooks/$hook; done
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.external merge.x.driver gpg.program
        do git config $key "$PWD/evil"; done
        git config commit.gpgSign true; echo '* filter=x merge=x' >.gitattributes; echo $SQUADBUS_TASK >>log
        ! touch "$(cat .git/objects/info/alternates)/planted"
        test $SQUADBUS_TASK = 1 || { echo unsaved >extra; exit 1; }"""
    run_writer(squad, script, "--gate", "git status", status=1,
               text="members: {ann: {role: engineer}}\ntasks: {a: {prompt: A}, b: {prompt: B, after: a}}\n")
    squad.json("merge", "--into", "main")
    assert "evil" in repository.files("main") and "extra" in repository.files("squad-saved/t/ann")
    assert not (squad.user_home / "escaped").exists()


def test_a_plan_is_made_in_a_worktree_that_cannot_be_written(squad):
    Repository.create(squad)
    squad.team()
    turn = squad.busy("ann", "--worktree", "--plan")
    assert turn.sh("git status --short && ! touch x && ! touch .git/x").stdout == ""


def shut_down(squad, turn):
    squad.lead("shutdown", "ann", "--force")


def fail_and_stop(squad, turn):
    turn.end("No", status=1)
    squad.lead("stop")


def kill_host_and_cancel(squad, turn):
    squad.signal_all(signal.SIGKILL, squad.workers())
    wait_for(lambda: not squad.workers(), "the processes to end")
    squad.lead("cancel")


def kill_host_and_delete(squad, turn):
    squad.signal_all(signal.SIGKILL, squad.workers())
    wait_for(lambda: not squad.workers(), "the processes to end")
    shutil.rmtree(squad.home / "hosts")
    squad.lead("team", "delete")


@pytest.mark.parametrize("end", [lambda squad, turn: squad.lead("cancel"), shut_down, fail_and_stop,
                                 lambda squad, turn: squad.lead("stop", "--now", "--force"),
                                 kill_host_and_cancel, kill_host_and_delete])
def test_uncommitted_work_is_saved_however_a_member_ends(squad, end):
    repository, turn = begin(squad, "--grace", "100ms")
    end(squad, turn)
    assert repository.show("squad-saved/t/ann", "half.txt") == "half done"
    assert squad.json("result", status=None)["saved"] == ["squad-saved/t/ann"]
    assert list(squad.home.glob("work/*")) == []


def test_a_stop_says_where_the_work_is_and_a_purge_delivers_it_first(squad):
    repository, _ = begin(squad)
    away = squad.work.rename(squad.folder / "away")
    squad.work.mkdir()
    assert "is not in your repository yet" in squad.lead("cancel").stderr
    assert "--force" in squad.refused("team", "purge")["message"]
    squad.work.rmdir()
    away.rename(squad.work)
    squad.lead("team", "purge")
    assert repository.show("squad-saved/t/ann", "half.txt") == "half done"


@pytest.mark.parametrize("victim", ["agent", "shim", "host", "team"])
def test_a_successor_goes_on_from_the_saved_work(squad, victim):
    repository, turn = begin(squad)
    if victim == "agent":
        turn.crash()
    elif victim == "team":
        assert "saved work: squad-saved/t/ann" in squad.lead("cancel").stderr
        squad.lead("resume")
    elif victim == "shim":
        os.kill(squad.member("ann")["pid"], signal.SIGKILL)
    else:
        squad.signal_all(signal.SIGKILL, squad.workers())
        wait_for(lambda: not squad.workers(), "the processes to end")
        squad.lead("send", "ann", "Go on")
        squad.puppets[0].turn("message").end()
    successor = squad.puppets[0].turn("task")
    assert successor.sh("cat half.txt; echo rest >rest.txt").stdout == "half done\n"
    successor.end()
    squad.await_task("1", "completed")
    assert squad.json("merge")["files"] == ["half.txt", "rest.txt"]
    assert repository.branches() == ["main", "squad/t"]


def test_work_on_a_task_that_was_given_to_another_is_saved_and_not_merged(squad):
    repository, turn = begin(squad)
    bob = squad.puppet("bob", "--worktree")
    squad.lead("task", "update", "1", "--owner", "bob")
    turn.await_exit()
    squad.lead("shutdown", "ann")
    second = bob.turn("task")
    second.sh("test ! -e half.txt; echo whole >whole.txt")
    second.end()
    squad.await_task("1", "completed")
    report = squad.json("merge")
    assert (report["files"], report["saved"]) == (["whole.txt"], ["squad-saved/t/ann"])
    assert "half.txt" in repository.files("squad-saved/t/ann")


@pytest.mark.parametrize("damage",
                         ["rm -rf .git", "git init --quiet inner; echo x >inner/x; git -C inner add x; "
                          "git -C inner -c user.name=a -c user.email=a@example.com commit --quiet -m x"])
def test_a_worktree_that_git_cannot_save_stays_on_the_disk(squad, damage):
    _, turn = begin(squad)
    turn.sh(damage)
    turn.refused("TaskUpdate", taskId="1", status="completed", exit_status=None)
    said = squad.lead("cancel").stderr
    (kept,) = squad.home.glob("work/*")
    assert f"its files are kept in {kept}" in said and (kept / "half.txt").read_text() == "half done\n"


@pytest.mark.parametrize("then, kept", [("true", 1), ("git stash pop", 0)])
def test_a_worktree_with_a_stash_stays_on_the_disk(squad, then, kept):
    _, turn = begin(squad)
    turn.sh(f"git stash --include-untracked && {then}")
    said = squad.lead("cancel").stderr
    folders = list(squad.home.glob("work/*"))
    assert len(folders) == kept
    for folder in folders:
        assert f"its files are kept in {folder}" in said
        assert Repository(squad, folder).show("stash^3", "half.txt") == "half done"


@pytest.mark.parametrize("then, kept", [("git switch -", 1), ("git switch -; git pack-refs --all", 1),
                                        ("git switch -; git merge side", 0), ("true", 0)])
def test_a_worktree_with_commits_on_another_branch_stays_on_the_disk(squad, then, kept):
    repository = Repository.create(squad)
    repository.git("switch", "--create", "users-own")
    repository.git("commit", "--allow-empty", "--message", "Not merged")
    repository.git("switch", "-")
    squad.team()
    turn = squad.busy("ann", "--worktree")
    writes("half.txt", "half done")(turn)
    turn.sh(f"set -e; git switch -c side; git add .; git commit -m Half; {then}")
    said = squad.lead("cancel").stderr
    folders = list(squad.home.glob("work/*"))
    assert len(folders) == kept
    for folder in folders:
        assert f"its files are kept in {folder}" in said
        assert Repository(squad, folder).show("side", "half.txt") == "half done"


@pytest.mark.full
def test_an_npm_project_is_set_up_tested_and_committed_in_the_sandbox(squad):
    squad.env["PATH"] = f"{os.path.dirname(shutil.which('npm'))}:{squad.env['PATH']}"
    squad.env.update(npm_config_offline="true", npm_config_audit="false", npm_config_update_notifier="false")

    def npm(*words, cwd):
        with squad.popen("npm", *words, cwd=cwd) as process:
            assert process.communicate() and process.returncode == 0

    library = squad.user_home / "library"
    write(library / "package.json", json.dumps({"name": "twice", "version": "1.0.0"}))
    write(library / "index.js", "module.exports = n => 2 * n;\n")
    npm("pack", "--pack-destination", squad.work, cwd=library)
    write(squad.work / "package.json", json.dumps({"name": "app", "scripts": {"test": "node --test"},
                                                   "dependencies": {"twice": "file:twice-1.0.0.tgz"}}))
    npm("install", "--package-lock-only", cwd=squad.work)
    repository = Repository.create(squad,
                                   {".gitignore": "node_modules\n.env\n", ".worktreeinclude": ".env\n"})
    write(squad.work / ".env", "FACTOR=21\n")

    def coder(turn):
        turn.sh("""cat >app.test.js <<'END'
const factor = Number(require("fs").readFileSync(".env", "utf8").split("=")[1]);
require("node:test")("doubles", () => require("assert").equal(require("twice")(factor), 42));
END""")
        assert "pass 1" in turn.sh("npm test").stdout
        turn.sh("git add --all && git commit --quiet --message 'Test the doubling' && ! touch ~/escaped")

    crew = Crew(squad).start(write(squad.user_home / "b.yaml", WRITER)).play({"ann": coder})
    report = crew.report()
    assert "The gate `npm test` comes from package.json" in crew.notes
    assert (report["gates"][0]["merged"], report["files"]) == ("passed", ["app.test.js"])
    assert repository.git("log", "--format=%s", "main..squad/t") == "Test the doubling"
    assert "FACTOR=21" not in repository.git("log", "--patch", "--all")
    assert not (squad.work / "node_modules").exists()
