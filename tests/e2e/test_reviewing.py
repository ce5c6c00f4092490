"""What the `review` blueprint reads."""

import http.server
import json
import re
import threading

import pytest
from blueprints import write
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
                         [("main..nowhere", "'nowhere' is not a commit"), ("main..main", "nothing to review"),
                          ("PR#7", "has no pull request 7")])
def test_what_cannot_be_reviewed_is_named(squad, goal, cause):
    Repository.create(squad).git("remote", "add", "origin", ".")
    assert cause in squad.refused("run", "review", goal, "--yes", "--", "true", status=None)["message"]
    assert squad.json("team", "list") == []


def stale_clone(squad, remote="origin", base="main"):
    """A clone, and its remote, which has since got other people's commits and then a request to `base`."""
    forge = Repository.create(squad, path=squad.user_home / "forge")
    Repository(squad).git("clone", "--quiet", "--origin", remote, forge.path, ".")
    forge.git("checkout", "--quiet", "-B", base)
    forge.commit({"others.txt": "Theirs\n"})
    forge.git("checkout", "--quiet", "-b", "topic")
    forge.commit({"first.txt": "Mine\n"})
    forge.git("update-ref", "refs/pull/42/head", forge.commit({"second.txt": "Mine\n"}))
    forge.git("checkout", "--quiet", "main")
    return forge


def reviewed_files(squad, goal="PR#42"):
    refs = Repository(squad).git("for-each-ref")
    diff = review(squad, goal)[1]["diff"]
    assert Repository(squad).git("for-each-ref") == refs and not (squad.work / ".git/FETCH_HEAD").exists()
    return re.findall(r"^\+\+\+ b/(.*)", diff, re.M)


REQUEST = ["first.txt", "second.txt"]


@pytest.mark.parametrize("merged", [False, True])
def test_a_request_is_compared_with_its_base_as_the_remote_has_it(squad, merged):
    forge = stale_clone(squad)
    if merged:
        forge.git("merge", "--quiet", "--no-ff", "topic")
        forge.git("checkout", "--quiet", "-b", "later")
        forge.commit({"later.txt": "Theirs\n"})
        forge.git("checkout", "--quiet", "main")
        forge.git("merge", "--quiet", "--no-ff", "later")
    assert reviewed_files(squad) == REQUEST


@pytest.mark.parametrize("goal, files", [("PR#42", REQUEST), ("PR#42 on origin", ["forks.txt"])])
def test_in_a_fork_the_request_is_upstreams(squad, goal, files):
    stale_clone(squad, remote="upstream")
    fork = Repository(squad, squad.user_home / "fork")
    Repository(squad).git("clone", "--quiet", "-cuser.name=A", "-cuser.email=a@b", ".", fork.path)
    fork.git("update-ref", "refs/pull/42/head", fork.commit({"forks.txt": "Other\n"}))
    fork.git("reset", "--quiet", "--hard", "HEAD~")
    Repository(squad).git("remote", "add", "origin", fork.path)
    assert reviewed_files(squad, goal) == files


@pytest.mark.parametrize("folder", ["pull", "merge-requests"])
def test_the_forges_trial_merge_shows_a_base_that_is_not_the_default(squad, folder):
    forge = stale_clone(squad, base="release")
    forge.git("update-ref", "-d", "refs/pull/42/head")
    forge.git("update-ref", f"refs/{folder}/42/head", "topic")
    forge.git("update-ref", f"refs/{folder}/42/merge",
              forge.git("commit-tree", "-p", "release", "-p", "topic", "-m", "Trial", "topic^{tree}"))
    assert reviewed_files(squad) == REQUEST


def reach_by_ssh(squad, forge, host):
    """Makes `origin` look as if it were on this host."""
    folder = squad.user_home / "bin"
    write(folder / "ssh", f"#!/bin/sh\nexec git upload-pack {forge.path}").chmod(0o755)
    squad.env["PATH"] = f"{folder}:{squad.env['PATH']}"
    Repository(squad).git("remote", "set-url", "origin", f"git@{host}:me/shop.git")


def test_with_a_token_forgejo_is_asked_where_a_merged_request_began(squad):
    forge = stale_clone(squad, base="release")
    began = forge.git("rev-parse", "release")
    forge.git("branch", "--force", "release", "topic")
    answer = {"base": {"ref": "release", "sha": forge.git("rev-parse", "release")}, "merge_base": began}

    class Api(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            is_right = (self.path, self.headers["Authorization"]) == ("/api/v1/repos/me/shop/pulls/42",
                                                                      "token secret")
            self.send_response(200 if is_right else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer if is_right else {}).encode())

    reach_by_ssh(squad, forge, "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        squad.env.update(FORGEJO_URL=f"http://127.0.0.1:{server.server_port}", FORGEJO_TOKEN="secret")
        assert reviewed_files(squad) == REQUEST


@pytest.mark.parametrize("merged", [False, True])
def test_with_a_login_the_forge_is_asked_for_the_base(squad, github, merged):
    forge = stale_clone(squad, base="release")
    github.server.issues[42] = {"state": "closed",
                                "base": {"ref": "release", "sha": forge.git("rev-parse", "release")}}
    if merged:
        forge.git("branch", "--force", "release", "topic")
    reach_by_ssh(squad, forge, "127.0.0.1")
    squad.env.update(github.variables())
    assert reviewed_files(squad) == REQUEST


def test_a_request_whose_start_cannot_be_told_is_refused(squad):
    stale_clone(squad).git("merge", "--quiet", "--ff-only", "topic")
    refusal = squad.refused("run", "review", "PR#42", "--yes", "--", "true", status=2)
    assert "fast-forward" in refusal["message"]
