"""A repository's backlog: its items, `lead backlog run`, the merge queue and the report."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import acp
import github_issues  # noqa: F401
import pytest
from backlogs import add, items, landed_ids, run_words, states, tips
from blueprints import write
from crew import Repository
from night import Night
from screens import Screen
from squad import LONG_PATIENCE, wait_for

TARGET = "squad/backlog"
DYING_GIT = f"""#!/bin/sh
{shutil.which("git")} "$@" || exit
case $* in *"update-ref -m lead backlog"*) kill -KILL $PPID; esac
"""


@pytest.fixture
def repository(squad):
    return Repository.create(squad)


def run(squad, *flags, status=0, **options):
    return squad.lead(*run_words(*flags), status=status, patience=LONG_PATIENCE, **options)


def test_items_belong_to_the_repository_and_outlive_a_restore(squad):
    assert "not in a git repository" in squad.refused("backlog", "list")["message"]
    repository = Repository.create(squad)
    first = squad.json("backlog", "add", "-", input="\ufeff\r\nFix \x1b[2J it\r\n\r\nIn detail\r\n")
    assert (first["id"], first["state"], first["title"]) == ("1", "queued", "Fix \x1b[2J it")
    assert {"team", "commit", "pr"} <= first.keys() and "In detail" in first["text"]
    assert "empty" in squad.refused("backlog", "add", " \n", status=2)["message"]
    assert "limit" in squad.refused("backlog", "add", "x" * 100_001)["message"]
    squad.lead("backlog", "add", "Second")
    assert squad.json("backlog", "cancel", 2)["state"] == "cancelled"
    assert "is queued" in squad.refused("backlog", "retry", 1)["message"]
    assert "no item 3" in squad.refused("backlog", "cancel", 3)["message"]
    shown = squad.lead("backlog", "list").stdout
    assert "\x1b" not in shown and "2 items: 1 queued, 1 cancelled." in shown

    repository.git("worktree", "add", "--quiet", squad.folder / "linked")
    other = Repository.create(squad, path=squad.folder / "other")
    assert len(squad.json("backlog", "list", cwd=squad.folder / "linked")) == 2
    assert squad.json("backlog", "list", cwd=other.path) == []
    assert squad.json("backlog", "list", cwd=shutil.copytree(squad.work, squad.folder / "copy")) == []
    squad.work = squad.work.rename(squad.folder / "moved")
    assert squad.json("backlog", "add", "Third")["id"] == "3"
    assert squad.json("backlog", "list", cwd=squad.folder / "copy") == []
    newcomer = Repository.create(squad, path=repository.path)
    assert squad.json("backlog", "add", "Its own", cwd=newcomer.path)["id"] == "1"
    # A move to another file system copies the files, and then removes them.
    earlier, squad.work = squad.work, shutil.copytree(squad.work, squad.folder / "far")
    shutil.rmtree(earlier)
    assert list(items(squad))[1:] == ["Second", "Third"]

    before = squad.json("backlog", "list")
    squad.lead("broker", "backup", squad.folder / "backup")
    squad.lead("broker", "stop")
    squad.env["SQUADBUS_HOME"] = str(squad.folder / "restored")
    squad.lead("broker", "restore", squad.folder / "backup")
    assert squad.json("backlog", "list") == before
    assert squad.json("backlog", "retry", 2)["state"] == "queued"


def test_nothing_starts_without_consent_or_with_flags_that_contradict(squad, repository):
    add(squad, "Implement a", "touch a")
    agent = ("--agent", "command", "--", "true")
    for flags, words in [((), "--yes"), (("--into", "main", "--pr"), "give one"),
                         (("--jobs", 0), "at least 1"),
                         (("--into", "nowhere"), "no branch 'nowhere'"), (("--blueprint", "nope"), "nope")]:
        assert words in squad.refused("backlog", "run", *flags, *agent, status=None)["message"]
    proposal = squad.json("backlog", "run", "--dry-run", "--budget", "2Mtok", *agent)
    assert proposal["type"] == "implementation" and "for all items together" in " ".join(proposal["reasons"])
    assert states(squad) == {"Implement a": "queued"} and squad.json("team", "list") == []


def test_a_steps_team_is_chosen_by_the_step_and_not_by_the_rest_of_its_plan_or_by_hosts(squad, repository):
    def propose(*flags):
        return squad.json("backlog", "run", "--dry-run", *flags, "--agent", "command", "--", "true")

    plan = "# To do\nThe code is in a.py.\n\n- [ ] Implement an importer\n- [ ] Check the parser\n"
    repository.commit({"TODO.md": plan, "a.py": ""})
    squad.lead("backlog", "add", "--file", "TODO.md")
    reasons = " ".join(propose("--into", "main")["reasons"])
    assert "no files are named" in reasons and "stays as it is" not in reasons
    squad.lead("backlog", "cancel", 1)
    assert "audit" not in " ".join(propose("--hosts", "local")["reasons"])


def test_a_night_with_kills_conflicts_and_the_users_commits_loses_nothing(squad):
    night = Night(squad, count=8, kills=1, seed=1)
    assert night.run() == []
    assert night.figures()["sent back"] == 2


def test_the_target_follows_the_users_branch_unless_that_would_break_it(squad, repository):
    repository.commit({"draft": "oops\n"})
    before = repository.state()
    add(squad, "One", "echo theirs >one")
    # The command is killed just after it has moved the target, before it can record anything.
    write(squad.folder / "tools/git", DYING_GIT).chmod(0o755)
    run(squad, status=-signal.SIGKILL, env={"PATH": f"{squad.folder}/tools:{squad.env['PATH']}"})
    assert repository.state() == before

    repository.git("mv", "draft", "final")
    repository.git("commit", "--quiet", "--amend", "--no-edit")
    run(squad)
    assert repository.files(TARGET) == ["README.md", "final", "one"]
    assert items(squad)["One"]["commit"] == repository.git("rev-parse", TARGET)

    repository.commit({"bad": "mine\n"})
    repository.git("switch", "--quiet", "--create", "elsewhere", "HEAD~2")
    add(squad, "Two", "touch two")
    assert "squad/backlog goes on without commit" in run(squad, "--gate", "! test -e bad", status=1).stdout
    assert repository.files(TARGET) == ["README.md", "final", "one", "two"]
    assert landed_ids(repository, TARGET) == ["1", "2"] and items(squad)["Two"]["returns"] == 0

    # The user takes the work and polishes it.
    repository.git("switch", "--quiet", "--force-create", "main", TARGET)
    (squad.work / "two").write_text("polished\n")
    repository.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    run(squad)
    assert repository.git("rev-parse", "main", TARGET).split() == [items(squad)["Two"]["commit"]] * 2

    repository.git("switch", "--quiet", "elsewhere")
    add(squad, "Three", "ls >three")
    run(squad)
    assert repository.files(TARGET) == repository.show(TARGET, "three").split() == ["README.md", "three"]


@pytest.mark.parametrize("merge", ["--ff-only", "--no-ff"])
def test_undoing_a_merge_of_the_target_loses_no_item(squad, repository, merge):
    def check(*files):
        assert repository.files(TARGET) == ["README.md", *files]
        assert all(item["commit"] in repository.git("rev-list", TARGET) for item in items(squad).values())
        assert sorted(landed_ids(repository, TARGET)) == [item["id"] for item in items(squad).values()]

    add(squad, "One", "echo 1 >one")
    add(squad, "Two", "echo 2 >two")
    run(squad)
    start = repository.git("rev-parse", "main")
    repository.git("merge", "--quiet", "--no-edit", merge, TARGET)
    repository.commit({"regret": ""})
    run(squad)
    check("one", "regret", "two")

    repository.git("reset", "--quiet", "--hard", start)
    add(squad, "Three", "cat one two >three")
    run(squad)
    check("one", "three", "two")
    assert repository.show(TARGET, "three").split() == ["1", "2"]

    # The user takes all, and then puts a commit in its place that conflicts with an item.
    repository.git("merge", "--quiet", "--no-edit", merge, TARGET)
    repository.commit({"regret": ""})
    run(squad)
    repository.git("reset", "--quiet", "--hard", start)
    repository.commit({"two": "mine\n"})
    assert "conflicts with squad/backlog in two" in run(squad, status=1).stdout
    check("one", "regret", "three", "two")
    repository.git("reset", "--quiet", "--hard", start)
    repository.commit({"zero": ""})
    run(squad)
    check("one", "three", "two", "zero")


def test_into_signs_spares_the_users_files_and_tells_a_broken_branch_from_a_culprit(squad, repository):
    key = squad.user_home / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for setting in (("gpg.format", "ssh"), ("user.signingKey", key), ("commit.gpgSign", "true")):
        repository.git("config", *setting)
    flags = ("--into", "main", "--gate", "! test -e bad")
    add(squad, "One", "echo theirs >one")
    (squad.work / "one").write_text("mine\n")
    assert "main cannot take the work" in run(squad, "--into", "main", status=1).stdout
    assert (squad.work / "one").read_text() == "mine\n"

    (squad.work / "one").unlink()
    broken = repository.commit({"bad": "mine\n"})
    assert f"commit {broken[:12]} of main fails without any item" in run(squad, *flags, status=1).stdout
    assert (items(squad)["One"]["state"], items(squad)["One"]["returns"]) == ("landing", 0)

    repository.git("revert", "--no-edit", "HEAD")
    assert "Needs you" not in run(squad, *flags).stdout
    assert (squad.work / "one").read_text() == "theirs\n" and repository.git("status", "--short") == ""
    assert items(squad)["One"]["commit"] == repository.git("rev-parse", "main")
    assert "gpgsig" in repository.git("cat-file", "commit", "main")


def test_an_item_that_keeps_failing_in_the_queue_fails_with_the_reason(squad, repository):
    gate = 'case $SQUADBUS_TEAM in backlog-gates*) ! ls odd;; esac'
    add(squad, "Odd", "touch odd", "echo again >>odd")
    add(squad, "Idle", ":")
    add(squad, "Fine", "touch fine")
    report = run(squad, "--gate", gate, status=1).stdout
    assert "Item 1 (failed): it was sent back 3 times" in report and "! ls odd" in report
    assert "Item 2 (failed): its team changed no file" in report
    assert [repository.files(tip) for tip in tips(repository, TARGET)] == [["README.md", "fine"]]
    assert "> > odd" in squad.lead("logs", "engineer", "--team", "item-1").stdout

    screen = Screen(squad, columns=100).lead()
    screen.expect("6 Backlog (2)", "3 items: 1 landed, 2 failed", "Item 1: Odd")
    screen.press("j", "x", "y")
    screen.expect("6 Backlog (1)", "1 cancelled")
    screen.press("g", "Enter")
    screen.expect_line("^ item-1 .*archived")

    squad.lead("backlog", "retry", 1)
    run(squad, "--gate", "")
    assert items(squad)["Odd"]["team"] == "item-1-2" and landed_ids(repository, TARGET) == ["3", "1"]


def test_one_budget_is_for_all_items_and_one_answer_frees_them_all(squad, repository):
    def run_with(budget, status):
        return squad.lead("backlog", "run", "--blueprint", "solo", "--yes", "--jobs", 2, "--budget", budget,
                          "--sandbox-readable", signals, "--agent", "acp",
                          "--", "/usr/bin/python3", "-c", acp.SOURCE, json.dumps(rules),
                          status=status, patience=LONG_PATIENCE).stdout

    # The first two agents go on spending until they are paused, and each alone stays within the budget.
    signals = squad.folder / "signals"
    signals.mkdir()
    finish = [["sh", "mktemp ./made-XXXXXX"], ["complete", 1]]
    spend = [["cost", 0.6], ["sh", f"until test -e {signals}/go; do sleep 0.05; done"],
             ["cost", 0.7], ["await_cancel"]]
    rules = [["Make three", *finish], ["Make", *spend], ["go on with it", *finish]]
    for name in ("one", "two", "three"):
        squad.lead("backlog", "add", f"Make {name}")
    with ThreadPoolExecutor() as pool:
        first_run = pool.submit(run_with, "1usd", 6)
        wait_for(lambda: all(item["cost"] for item in list(items(squad).values())[:2]), "both to spend")
        (signals / "go").touch()
        assert "The budget of 1usd is used up" in first_run.result()
    # The count outlives the command, as the teams are still paused.
    assert "2 blocked, 1 queued" in run_with("1usd", 6)
    (question,) = squad.json("approvals", "--team", "item-2")
    assert "The backlog has used its budget of 1usd" in question["text"]
    squad.lead("approve", question["id"], "--team", "item-2")
    assert "3 items: 3 landed. Target: squad/backlog. Spent: 1." in run_with("1usd", 0)


def test_a_question_holds_up_nothing_a_cancel_ends_a_team_and_a_second_run_waits(squad, repository):
    add(squad, "Slow", """worker-shim call AskLead '{"question": "Which port?"}'; sleep 600""")
    first = squad.start(*run_words("--jobs", 1))
    wait_for(lambda: items(squad)["Slow"]["blocked"], "the item's agent to ask")
    assert "Which port?" in squad.lead("backlog", "list").stdout.partition("Needs you")[2]
    second = squad.start(*run_words("--quiet"))
    add(squad, "Late", "touch late")
    wait_for(lambda: states(squad)["Late"] == "landed", "an item that is added meanwhile to land")
    squad.lead("backlog", "cancel", 1)
    assert [process.wait(LONG_PATIENCE) for process in (first, second)] == [0, 0]
    assert second.stdout.read() == ""
    assert squad.json("wait", "--team", "item-1", status=1)["outcome"] == "cancelled"
    assert landed_ids(repository, TARGET) == ["2"]


def test_the_report_says_that_an_item_waits_with_a_plan(squad, repository):
    add(squad, "Careful", "echo Rename it")
    report = run(squad, "--plan", status=6).stdout
    assert "Item 1 (blocked): engineer asks you to approve its plan: Rename it" in report


def test_a_plans_steps_land_in_order_and_a_failed_one_holds_up_only_those_after_it(squad, repository):
    def step(title, script):
        return f"- [ ] {title}\n  <<{script}>> <<:>>\n"

    plan = squad.work / "TODO.md"
    plan.write_text("# To do\n- [x] Done\n" + step("First", "touch one") + step("Second", "cp one two"))
    assert [item["waits_for"] for item in squad.json("backlog", "add", "--file", "TODO.md")] == [[], ["1"]]
    plan.write_text(plan.read_text() + step("Third", "touch three") + step("Fourth", "cp two four"))
    (squad.work / "below").mkdir()
    again = squad.json("backlog", "add", "--file", "../TODO.md", cwd=squad.work / "below")
    assert [(item["title"], item["after"]) for item in again] == [("Third", ["2"]), ("Fourth", ["3"])]
    squad.lead("backlog", "cancel", 3)
    assert "Item 4 (stuck): it waits for item 3, which is cancelled" in run(squad, status=1).stdout
    squad.lead("backlog", "retry", 4)
    run(squad)
    assert repository.files(TARGET) == ["README.md", "four", "one", "two"]
    assert landed_ids(repository, TARGET) == ["1", "2", "4"]


def test_labelled_issues_become_pull_requests_and_each_gets_one_comment(squad, repository, forge):
    def open_issue(title, script, labeller):
        number = forge.api("issues", {"title": title, "body": f"<<{script}>> <<:>>"}, "writer")["number"]
        forge.api(f"issues/{number}/labels", {"labels": [label]}, labeller)
        return number

    def comments(number):
        return [comment["body"] for comment in forge.api(f"issues/{number}/comments")]

    forge.become_origin("writer")
    label = forge.api("labels", {"name": "squad", "color": "#00aa00"})["id"]
    first, idle = open_issue("Add one", "touch one", "writer"), open_issue("Add nothing", ":", "me")
    forge.api("issues", {"title": "Not labelled"}, "reader")
    assert [item["issue"] for item in squad.json("backlog", "add", "--issues", "squad")] == [first, idle]
    assert squad.json("backlog", "add", "--issues", "squad") == []

    watcher = squad.start(*run_words("--pr", "--watch", "--every", "200ms"))
    wait_for(lambda: comments(first) and comments(idle), "the first comments", LONG_PATIENCE)
    late = open_issue("Add two", "touch two", "writer")
    wait_for(lambda: comments(late), "the issue that was labelled later", LONG_PATIENCE)
    watcher.kill()
    run(squad, "--pr", status=1)

    for title, number in (("Add one", first), ("Add two", late)):
        item = items(squad)[title]
        pull = forge.api(f"pulls/{item['pr'].rpartition('/')[2]}")
        assert item["state"] == "landed"
        assert (pull["base"]["ref"], pull["head"]["ref"]) == ("main", f"squad/{item['team']}")
        assert pull["body"].startswith(f"Closes #{number}\n")
        assert [item["pr"] in comment for comment in comments(number)] == [True]
    assert ["nothing to change" in comment for comment in comments(idle)] == [True]
    assert TARGET not in repository.branches()
