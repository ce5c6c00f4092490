"""The blueprint `feature`, with the real CLIs in worktrees, against a scripted model."""

import json

import pytest
from crew import Repository
from real_agents import call
from squad import LONG_PATIENCE

pytestmark = pytest.mark.full
CASTS = [
    {"architect": "codex", "backend": "claude", "frontend": "gemini", "tester": "codex",
     "reviewer": "claude"},
    {"architect": "gemini", "backend": "codex", "frontend": "opencode", "tester": "claude",
     "reviewer": "opencode"},
]
CUES = {"architect": "Plan how to add this feature", "backend": "You are `backend`.",
        "frontend": "You are `frontend`.", "tester": "never run together",
        "reviewer": "Review all of the team's work"}
APIS = {"claude": "anthropic", "codex": "responses", "gemini": "gemini"}


def part(member, command, task, **update):
    """The member lists its files and runs the command with its CLI's shell, then completes its task."""
    return [{"when": CUES[member], "from": "user", "times": 1,
             "shell": f'echo "{member} sees:" $(ls) .; {command} && echo {member}-is-$(echo ready)'},
            call("TaskUpdate", f"{member}-is-ready", taskId=str(task), status="completed",
                 result=f"result-of-{member}", **update) | {"from": "tool"}]


def commit(name):
    return f"echo {name} >{name} && git add {name} && git commit --quiet --message 'Add {name}'"


@pytest.mark.parametrize("cast", CASTS, ids=lambda cast: "-".join(cast.values()))
def test_feature_runs_to_its_end_with_mixed_agents(squad, offline, cast):
    model = offline([
        # What a member that only reads has written reaches nobody.
        *part("architect", "touch planned.txt", 1),
        *part("backend", f"! touch ~/escaped.txt && cd {squad.work} && {commit('core.txt')}", 2),
        *part("frontend", commit("ui.txt"), 3),
        *part("tester", commit("test.txt"), 4),
        *part("reviewer", "touch reviewed.txt", 5, verdict="approve",
              findings=[{"file": "ui.txt", "line": 1, "severity": "minor", "text": "Terse"}]),
    ])
    repository = Repository.create(squad, {"README.md": "A project\n"})
    before = repository.state()
    flags = [f"--member={member}.agent={agent}" for member, agent in cast.items()]
    report = squad.json("run", "feature", "Add rate limiting", "--team", "t", "--yes", *flags,
                        "--gate", "test -f README.md", patience=LONG_PATIENCE)

    first = {member: model.told(cue)[0] for member, cue in CUES.items()}
    order = sorted(first, key=lambda member: first[member]["time"])
    assert (order[0], sorted(order[1:3]), order[3:]) == (
        "architect", ["backend", "frontend"], ["tester", "reviewer"])
    for member, inputs, files in [
        ("architect", [], "README.md"),
        ("backend", ["architect"], "README.md"),
        ("frontend", ["architect"], "README.md"),
        ("tester", ["architect", "backend", "frontend"], "README.md core.txt ui.txt"),
        ("reviewer", ["architect", "backend", "frontend", "tester"], "README.md core.txt test.txt ui.txt"),
    ]:
        told = json.dumps(first[member]["body"])
        assert f"You are {member}," in told and "Add rate limiting" in told
        assert "git checkout of your own" in told
        assert [other for other in CUES if f"> result-of-{other}" in told] == inputs
        assert first[member]["api"] == APIS.get(cast[member], first[member]["api"])
        assert model.told(f"{member} sees: {files} .")

    assert (report["outcome"], report["branch"], report["verdict"]) == ("completed", "squad/t", "approve")
    assert [finding["text"] for finding in report["review_findings"]] == ["Terse"]
    assert report["gates"][0]["merged"] == "passed"
    assert repository.files("squad/t") == ["README.md", "core.txt", "test.txt", "ui.txt"]
    commits = repository.git("log", "--no-merges", "--format=%s by %an", "main..squad/t").splitlines()
    assert sorted(commits) == [f"Add {name}.txt by The Lead" for name in ("core", "test", "ui")]
    assert repository.state() == before and repository.branches() == ["main", "squad/t"]
