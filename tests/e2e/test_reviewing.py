"""What the `review` blueprint reads."""

import re

import pytest
from crew import Crew, Repository, approve, request_changes


def review(squad, *words, security=approve, status=0):
    """The report, and what the code reviewer saw: the diff that it was told of, and its files."""
    seen = {}

    def reviewer(turn):
        command = re.search(r"`(git diff [^`]*)`", turn.prompt)[1]
        seen.update(diff=turn.sh(command).stdout, files=turn.sh("grep -r --exclude-dir=.git . .").stdout)
        assert turn.sh("touch x", status=None).returncode != 0
        approve(turn)

    crew = Crew(squad).start("review", *words).play({"code-reviewer": reviewer, "security-auditor": security})
    assert (sorted(crew.order()[:2]) == ["code-reviewer", "security-auditor"]
            and crew.order()[2:] == ["synthesizer"])
    return crew.report(status), seen, crew


def test_uncommitted_changes_are_read_and_an_objection_is_exit_1(squad):
    repository = Repository.create(squad)
    (squad.work / "README.md").write_text("Changed\n")
    (squad.work / "new.txt").write_text("Untracked\n")
    before = repository.state()
    report, seen, crew = review(squad, "Look for ../ in paths", security=request_changes, status=1)
    assert "+Changed" in seen["diff"] and "Untracked" in seen["files"]
    assert "> Look for ../ in paths" in crew.told[0].prompt and "It is wrong" in crew.told[2].prompt
    assert ((report["outcome"], report["verdict"], report["counts"]["completed"])
            == ("failed", "request_changes", 3))
    text = squad.lead("result", status=1).stdout
    assert (text.index("Result 3 of synthesizer") < text.index("IMPORTANT a.txt:1: It is wrong")
            < text.index("Failed:"))
    assert repository.state() == before and repository.branches() == ["main"]


@pytest.mark.parametrize("goal", ["main..topic", "..topic", "main...topic", "PR#42", "Please check pr #42."])
def test_a_range_or_pull_request_is_checked_out_without_its_own_settings(squad, goal):
    origin = Repository.create(squad, {".claude/settings.json": "MINE\n"}, path=squad.user_home / "origin")
    repository = Repository(squad)
    repository.git("clone", "--quiet", origin.path, ".")
    squad.lead("trust")
    origin.git("checkout", "--quiet", "-b", "topic")
    theirs = dict.fromkeys([".claude/settings.json", ".mcp.json", "sub/AGENTS.md", ".codex/config.toml"],
                           "THEIRS\n")
    origin.git("update-ref", "refs/pull/42/head", origin.commit({**theirs, "code.txt": "The change\n"}))
    if "topic" in goal:
        repository.git("fetch", "--quiet", "origin", "topic:topic")
    before = repository.state(), repository.git("for-each-ref")
    report, seen, _ = review(squad, goal)
    assert "+The change" in seen["diff"] and "+THEIRS" in seen["diff"]
    assert sorted(seen["files"].splitlines()) == ["./.claude/settings.json:MINE", "./code.txt:The change"]
    assert (report["verdict"], report["branch"]) == ("approve", None)
    assert (repository.state(), repository.git("for-each-ref")) == before


@pytest.mark.parametrize("goal, cause",
                         [("main..nowhere", "'nowhere' is no commit"), ("main..main", "nothing to review"),
                          ("PR#7", "has no pull request 7")])
def test_what_cannot_be_reviewed_is_named(squad, goal, cause):
    Repository.create(squad).git("remote", "add", "origin", ".")
    assert cause in squad.refused("run", "review", goal, "--yes", "--", "true", status=None)["message"]
    assert squad.json("team", "list") == []
