"""Help, mistakes on the command line, and output that cannot be written."""

import json
import os
import re
import shlex
import signal

import pytest
from squad import ROOT


def test_every_command_has_help_with_its_options_and_an_example(squad):
    overview = squad.lead("--help").stdout
    commands = squad.json("help")
    assert {"status", "send", "task add", "broker stop", "call"} <= {command["name"] for command in commands}
    for command in commands:
        name = command["name"]
        text = squad.lead(*name.split(), "--help").stdout
        assert text.startswith(f"Usage: lead {name}")
        assert re.search(rf"^Examples?\n(  .*\n)*  .*lead {name}\b", text, re.MULTILINE), name
        assert all(f"--{option['name']}" in text for option in command["options"]), name
        assert f"\n  {name} " in overview
    assert not squad.home.exists()


def test_examples_use_only_flags_that_their_command_has(squad):
    for command in squad.json("help"):
        known = {f"--{option['name']}" for option in command["options"]}
        for line in command["example"].splitlines():
            words = shlex.split(line.partition(f"lead {command['name']}")[2].partition(" -- ")[0])
            assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


def test_the_manual_lists_every_command(squad):
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [c["name"] for c in squad.json("help") if not re.search(rf"`lead {c['name']}[ `]", manual)] == []


def test_help_is_the_same_however_it_is_asked_for(squad):
    expected = squad.lead("help", "task", "add").stdout
    assert squad.lead("task", "add", "-h").stdout == expected
    assert squad.lead("task", "add", "--nonsense", "--help").stdout == expected
    assert squad.lead("--help", "task", "add").stdout == expected
    assert squad.lead("help", "list-peers").stdout == squad.lead("peers", "--help").stdout


def test_a_family_alone_lists_its_commands(squad):
    text = squad.lead("task").stdout
    assert "task add" in text and "task retry" in text and "team list" not in text
    assert squad.lead("help", "task").stdout == text
    assert "needs one of" in squad.refused("task", status=2)["message"]


def test_version(squad):
    assert squad.lead("--version").stdout == f"lead {squad.json('--version')['version']}\n"


@pytest.mark.parametrize("words, hint", [
    (["stauts"], "did you mean 'status'?"),
    (["taks", "list"], "did you mean 'task'?"),
    (["task", "lsit"], "did you mean 'task list'?"),
    (["retry", "3"], "did you mean 'backlog retry' or 'task retry'?"),
    (["lock", "xyzzy"], "list, release"),
    (["xyzzy"], "lead --help"),
    (["help", "inbx"], "did you mean 'inbox'?"),
    (["inbox", "--wiat"], "did you mean --wait?"),
    (["send", "alice"], "usage: lead send TO TEXT"),
    (["send", "alice", "two", "words"], "quote"),
    (["send", "alice", "-x"], "`--`"),
    (["peers", "--team", ""], "--team is empty"),
    (["inbox", "--timeout", "5"], "--timeout: '5' is not a duration"),
    (["inbox", "--timeout", "0s"], "--timeout"),
    (["events", "--since", "x"], "--since"),
    (["task", "get", "one"], "'one' is not an id"),
    (["task", "add", "x", "--after", "1,two"], "--after: 'two'"),
    (["task", "add", "x", "--attempts", "0"], "--attempts: it must be at least 1"),
    (["task", "add", "x", "--command", ""], "--command is empty"),
    (["task", "add", " "], "the subject is empty"),
    (["task", "add", "-", "--description", "-"], "the subject is empty"),
    (["task", "add", "x", "--description", "-", "--command", "-"], "only one text"),
    (["task", "list", "--status", "done"], "completed"),
    (["task", "update", "1"], "nothing to change"),
    (["reject", "1", ""], "feedback is empty"),
    (["attach", "docs"], "--team"),
    (["attach", "--on-blocked", "hang"], "exit, wait"),
    (["attach", "--report", "nowhere/report.md"], "cannot write nowhere/report.md"),
    (["wait", "--report", "."], "does not name a file"),
    (["wait", "first"], "'first' is not an id"),
    (["result", "--format", "pdf"], "text, markdown, json"),
    (["resume", " "], "the text is empty"),
    (["resume", "--detach", "--timeout", "1s"], "--detach does not wait"),
    (["lock", "release"], "--owner"),
    (["team", "purge", "--older-than", "old"], "--older-than"),
    (["team", "delete", "a", "--team", "b"], "give one"),
])
def test_a_mistake_is_exit_2_with_a_hint_and_starts_nothing(squad, words, hint):
    result = squad.lead(*words, status=2)
    assert result.stdout == "" and result.stderr.startswith("lead: ") and hint in result.stderr

    result = squad.lead(*words, "--json", status=2)
    error = json.loads(result.stdout)["error"]
    assert result.stderr == "" and error["code"] == "invalid" and hint in error["message"]
    assert not squad.home.exists()


def test_a_mistyped_word_cannot_steer_the_terminal(squad):
    assert "'\\x1b[2J'" in squad.lead("\x1b[2J", status=2).stderr
    assert "\ufffd" in squad.refused(os.fsdecode(b"caf\xe9"), status=2)["message"]
    assert "not UTF-8" in squad.refused("send", "a", os.fsdecode(b"caf\xe9"), status=2)["message"]


@pytest.mark.parametrize("words", ["--help", "help --json"])
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_output_that_cannot_be_written_is_not_exit_0(squad, words, redirection):
    with squad.popen("sh", "-c", f'exec "$0" {words} {redirection}', squad.bin / "lead") as process:
        errors = process.stderr.read()
    assert process.returncode == 1 and "cannot write to standard output" in errors


def test_a_closed_pipe_ends_quietly(squad):
    reader, writer = os.pipe()
    os.close(reader)
    with squad.start("--help", stdout=writer, restore_signals=False) as process:
        os.close(writer)
        errors = process.stderr.read()
    assert (process.returncode, errors) == (-signal.SIGPIPE, "")


def test_following_ends_with_its_reader_although_nothing_more_happens(squad):
    squad.team()
    with squad.start("events", "--follow") as follower:
        assert "team_created" in follower.stdout.readline()
        follower.stdout.close()
        try:
            assert follower.wait(timeout=60) == -signal.SIGPIPE
        finally:
            follower.kill()
