"""Which team a command means, the dashboard, and `lead team`."""

import os
import signal

import pytest
from squad import is_alive, wait_for


def chosen(squad, *words, **options):
    return squad.json(*words, "status", **options)["team"]["name"]


def names(teams):
    return [team["name"] for team in teams]


def test_a_newcomer_is_told_what_to_type(squad):
    assert "lead run audit" in squad.lead().stdout
    assert "lead run audit" in squad.lead("status", "--all").stdout
    assert squad.json("status")["team"] is None
    assert squad.json("status", "--all") == squad.json("team", "list") == []
    assert squad.refused("status", "--team", "t")["code"] == "not_found"
    assert squad.refused("peers")["code"] == "not_found"


def test_the_flag_beats_the_variable_which_beats_the_directory(squad):
    squad.team(name="here")
    for name in ("by-flag", "by-variable"):
        (squad.work / name).mkdir()
        squad.json("team", "create", name, cwd=squad.work / name)
    variable = {"SQUADBUS_TEAM": "by-variable"}
    assert chosen(squad) == chosen(squad, env={"SQUADBUS_TEAM": ""}) == "here"
    assert chosen(squad, env=variable) == "by-variable"
    assert chosen(squad, "--team", "BY-FLAG", env=variable) == "by-flag"
    assert chosen(squad, "--team=by-flag") == "by-flag"


def test_a_link_to_the_directory_finds_its_team(squad):
    squad.team()
    link = squad.folder / "link"
    link.symlink_to(squad.work)
    assert chosen(squad, cwd=link, env={"PWD": str(link)}) == "t"


def test_a_subfolder_finds_the_nearest_team_of_its_repository(squad):
    top = squad.work / "repository"
    deep = top / "src/api"
    deep.mkdir(parents=True)
    (top / ".git").mkdir()
    squad.team(name="outside")
    assert squad.refused("task", "list", cwd=deep)["code"] == "not_found"
    squad.json("team", "create", "whole", cwd=top)
    squad.json("task", "add", "Job", cwd=deep)
    assert [task["subject"] for task in squad.json("task", "list", "--team", "whole")] == ["Job"]
    assert "whole" in squad.lead("status", cwd=deep).stdout
    assert "team whole has no approval" in squad.refused("approve", "1", cwd=deep)["message"]
    squad.json("team", "create", "part", cwd=deep.parent)
    assert "team part has no approval" in squad.refused("approve", "1", cwd=deep)["message"]


def test_a_repository_of_dotfiles_does_not_lend_its_team_to_every_folder(squad):
    for folder in (".git", "notes"):
        (squad.user_home / folder).mkdir()
    squad.json("team", "create", "dotfiles", cwd=squad.user_home)
    assert squad.refused("cancel", cwd=squad.user_home / "notes")["code"] == "not_found"
    assert chosen(squad, cwd=squad.user_home) == "dotfiles"


def test_two_live_teams_in_a_directory_are_listed_and_neither_is_chosen(squad):
    squad.team(name="first")
    squad.team(name="second")
    message = squad.refused("task", "add", "x")["message"]
    assert "first" in message and "second" in message
    assert [status["team"]["tasks"] for status in squad.json("status", "--all")] == [0, 0]
    assert "--team second`" in squad.lead("status", "--all").stdout


def test_an_archived_team_can_be_read_but_not_changed(squad):
    squad.team()
    squad.add("left over")
    assert squad.json("team", "delete")["state"] == "archived"
    assert squad.workers() == {}
    assert squad.task("1")["subject"] == "left over"
    assert "lead result" in squad.lead("status").stdout
    assert "archived" in squad.refused("task", "add", "late")["message"]


def test_delete_is_refused_while_a_member_runs(squad):
    squad.team()
    squad.shell("w")
    assert squad.refused("team", "delete", "t")["code"] == "conflict"
    assert squad.json("shutdown", "w")["state"] == "stopped"
    squad.lead("team", "delete", "t")
    assert squad.workers() == {}


def test_purge_erases_only_archived_teams_that_are_old_enough(squad):
    for name in ("a", "b", "c", "live"):
        squad.team(name=name)
    for name in "abc":
        squad.lead("team", "delete", name)
    assert squad.json("team", "purge", "--older-than", "1h") == []
    squad.refused("team", "purge", "live")
    assert names(squad.json("team", "purge", env={"SQUADBUS_TEAM": "b"})) == ["b"]
    assert names(squad.json("team", "purge")) == ["a", "c"]
    assert names(squad.json("team", "list")) == ["live"]


def test_the_dashboard_says_what_needs_attention(squad):
    squad.team()
    squad.shell("w")
    broken = squad.add("Build", "--command", "exit 7")
    squad.add("Ship", "--command", "true", "--after", broken)
    squad.agent("planner", """worker-shim call SendMessage '{"to": "lead", "message": "hello"}' >/dev/null
                              echo 'Rewrite it all'""", "--plan")
    squad.add("Think")
    status = wait_for(lambda: (now := squad.json("status"))["approvals"] and now["failed"] and now)

    assert names(status["members"]) == ["w", "planner"]
    assert [task["id"] for task in status["failed"] + status["stuck"]] == ["1", "2"]
    text = squad.lead().stdout
    for expected in ("0 of 3 completed", "1 stuck, 1 failed", status["stuck"][0]["stuck"], "Rewrite it all",
                     status["failed"][0]["error"], "`lead approve 1`", "unread message", "`lead inbox`",
                     "`lead task get 1`"):
        assert expected in text


def test_the_dashboard_of_a_large_team_is_short(squad):
    squad.team()
    squad.lead("task", "import", "-", input='{"subject": "nobody can"}\n' * 2500)
    text = squad.lead("status").stdout
    assert len(text.splitlines()) < 20 and "2495 more: `lead task list --status stuck`" in text


@pytest.mark.parametrize("words", [("task", "add", "x"), ("send", "w", "wake up")])
def test_giving_work_restarts_a_dead_host_with_that_environment(squad, words):
    squad.team()
    squad.agent("w", 'echo "$GREETING" > seen')
    host = squad.host_pid()
    os.kill(host, signal.SIGKILL)
    wait_for(lambda: not is_alive(host))
    assert "local host is not running" in squad.lead("status").stdout

    squad.lead(*words, env={"GREETING": "new"})
    assert squad.await_file("seen") == "new\n"
