"""What a task's commit holds, and the project's hooks that judge it."""

import json
from pathlib import Path

import pytest
from blueprints import write
from crew import Repository, run_writer

KEY = "printf -- '-----BEGIN RSA PRIVATE KEY-----\\n%064d\\n' 0"
HOOK = "#!/bin/sh\n! git diff --cached | grep -q FORBIDDEN || { echo 'a forbidden word'; exit 1; }\n"


@pytest.mark.parametrize("script, named", [
    ("echo A=1 >.env; mkdir api; echo A=1 >'api/.ENV.local'", [".env", "api/.ENV.local"]),
    (f"{KEY} >'deploy [1].pem'; echo //r/:_authToken=abcdefgh123 >.npmrc", [".npmrc", "deploy [1].pem"]),
    ("mkdir -p web/node_modules/x; touch web/node_modules/x/a.js", ["web/node_modules/"]),
    ("mkdir -p env/lib target; touch env/pyvenv.cfg env/lib/a target/CACHEDIR.TAG", ["env/", "target/"]),
    ("head -c 6000000 /dev/zero >app", ["app"]),
])
def test_secrets_dependencies_and_large_binaries_stay_out_and_are_named(squad, script, named):
    repository = Repository.create(squad)
    report = run_writer(squad, f"touch work; {script}", "--gate", "true")
    assert (repository.files("squad/t"), report["left_out"]) == (["README.md", "work"], named)
    assert f"Left out: {', '.join(named)}" in squad.lead("result").stdout
    kept = [Path(place.rsplit(" on ")[0]) for place in report["left_out_in"]]
    assert all((kept[0] / name).is_file() for name in named if not name.endswith("/"))
    assert str(squad.home) not in squad.lead("pr").stdout


def test_what_only_resembles_a_leftover_or_was_added_on_purpose_is_committed(squad):
    Repository.create(squad, {"node_modules/old.js": "", "tracked.env": ""})
    script = f"""echo A= >.env.example; echo A=1 >tracked.env; seq 1000000 >large.txt; printf '\\0' >small.bin
        touch node_modules/new.js; {KEY} >fixture.key; git add fixture.key; echo cert >site.pem"""
    report = run_writer(squad, script)
    assert (len(report["files"]), report["left_out"]) == (7, [])


def test_tracked_files_that_were_moved_are_no_leftovers(squad):
    repository = Repository.create(squad, {"tests/server.key": "fixture\n", "tests/node_modules/a.js": "x\n"})
    run_writer(squad, "mv tests spec")
    assert repository.files("squad/t") == ["spec/node_modules/a.js", "spec/server.key"]


def test_a_hook_that_adds_everything_adds_no_leftover(squad):
    write(squad.work / ".hooks/pre-commit", "#!/bin/sh\ngit add --all\n").chmod(0o755)
    Repository.create(squad)
    report = run_writer(squad, "touch work; echo A=1 >.env", "--setup", "git config core.hooksPath .hooks")
    assert report["files"] == ["work"]


def test_saved_work_does_not_get_a_message_past_the_hook(squad):
    write(squad.work / ".hooks/commit-msg", '#!/bin/sh\ngrep -q ^feat: "$1"\n').chmod(0o755)
    Repository.create(squad)
    text = "members: {ann: {role: engineer}}\ntasks: {work: {prompt: Work, retries: 1}}\n"
    report = run_writer(squad, "touch x", "--setup", "git config core.hooksPath .hooks", text=text, status=1)
    assert "commit-msg hook refuses" in report["tasks"][0]["error"]


def test_a_report_says_first_that_a_task_did_not_pass(squad):
    Repository.create(squad)
    text = "members: {ann: {role: engineer}}\ntasks: {a: {prompt: A}, b: {prompt: B, after: a}}\n"
    run_writer(squad, "touch $SQUADBUS_TASK", "--gate", "test ! -e 2", text=text, status=1)
    assert "Tests: 1 writing task did NOT PASS 'test ! -e 2'" in squad.lead("result", status=1).stdout


def test_leftovers_outlast_a_failed_gate_and_reach_no_saved_branch(squad):
    repository = Repository.create(squad)
    script = "test ! -e work || { cat .env; touch seen; exit 1; }; touch work; echo A=1 >.env"
    report = run_writer(squad, script, "--gate", "false", status=1)
    assert repository.files("squad-saved/t/ann") == ["README.md", "seen", "work"]
    assert report["left_out"] == [".env"]


@pytest.mark.parametrize("setup", ["git config core.hooksPath .hooks", "cp .hooks/* .git/hooks"])
@pytest.mark.parametrize("commit", ["", "git add .; git commit -qm Mine --no-verify || true"])
def test_a_commit_hook_that_the_setup_installs_holds(squad, setup, commit):
    write(squad.work / ".hooks/pre-commit", HOOK).chmod(0o755)
    Repository.create(squad)
    text = "members: {ann: {role: engineer}}\ntasks: {work: {prompt: Work, retries: 1}}\n"
    report = run_writer(squad, f"echo FORBIDDEN >x\n{commit}", "--setup", setup, text=text, status=1)
    assert "a forbidden word" in report["failed"][0]["cause"] and report["saved"] == ["squad-saved/t/ann"]
    script = "if grep -q 'a forbidden word'; then echo fine; else echo FORBIDDEN; fi >x"
    assert run_writer(squad, script, "--setup", setup)["files"] == ["x"]


def test_a_hook_may_mend_files_or_ask_for_another_message_and_runs_in_the_sandbox(squad):
    write(squad.work / ".hooks/pre-commit", """#!/bin/sh
        touch ~/escaped
        for file in $(git diff --cached --name-only); do echo tidy >$file; git add $file; done""")
    write(squad.work / ".hooks/commit-msg", '#!/bin/sh\ngrep -q ^feat: "$1"\n')
    for hook in (squad.work / ".hooks").iterdir():
        hook.chmod(0o755)
    repository = Repository.create(squad)
    script = "if grep -q 'commit-msg hook refuses'; then git commit -qm 'feat: x'; else echo untidy >x; fi"
    run_writer(squad, script, "--setup", "git config core.hooksPath .hooks")
    assert repository.git("log", "--format=%s", "main..squad/t") == "feat: x"
    assert repository.show("squad/t", "x") == "tidy" and not (squad.user_home / "escaped").exists()


def test_the_lock_of_a_reftable_does_not_hold_up_the_work(squad):
    Repository.create(squad)
    script = "mkdir -p .git/reftable; test -e new || { touch new .git/reftable/tables.list.lock; exit; }"
    assert run_writer(squad, script, "--gate", "test ! -e .git/reftable/tables.list.lock")["files"] == ["new"]


def test_a_commit_has_the_agents_summary_or_else_the_goal(squad):
    repository = Repository.create(squad)
    repository.commit({"said": "## Summary\n\n**Retry slow uploads.**\n\nThey timed out.\n\nRan make.\n"})
    settle = json.dumps({"taskId": "2", "status": "completed", "result": "Log each retry"})
    script = f"""touch $SQUADBUS_TASK
        case $SQUADBUS_TASK in 1) cat said;;
            2) worker-shim call TaskUpdate '{settle}';; *) echo Done;; esac"""
    text = """members: {ann: {role: engineer}}
tasks: {a: {prompt: A}, b: {prompt: B, after: [a]}, c: {prompt: C, subject: Build the core, after: [b]}}"""
    squad.lead("run", write(squad.user_home / "b.yaml", text), "Mend uploads", "--team", "t", "--yes", "--",
               "sh", "-ec", script)
    assert repository.git("log", "--format=%B", "main..squad/t") == (
        "Mend uploads (ann)\n\nLog each retry\n\nRetry slow uploads\n\nThey timed out.\n")
