"""A repository's own files are used only once they are trusted."""

import pytest
from blueprints import ONE_TASK, RELEASE_CHECK, blueprint, on_terminal, plan, repository_config, write


def refusal(squad, *words):
    error = squad.refused(*words)
    assert error["code"] == "untrusted" and "--trust" in error["message"]
    return error["message"]


def test_new_settings_are_refused_until_trusted_and_again_when_they_change(squad):
    repository_config(squad, "gate: make")
    assert "not trusted yet: .squadbus/config.yaml" in refusal(squad, "run", "audit")
    assert "not trusted yet" in refusal(squad, "team", "create", "t")
    assert squad.json("trust") == {"repository": str(squad.work), "files": [".squadbus/config.yaml"]}
    assert plan(squad, "audit")["gates"] == ["make"]
    repository_config(squad, "gate: make other")
    assert "have changed since you trusted them: .squadbus/config.yaml" in refusal(squad, "run", "audit")


def test_the_flag_trusts_only_once(squad):
    repository_config(squad, "gate: make")
    assert plan(squad, "audit", "--trust")["gates"] == ["make"]
    refusal(squad, "run", "audit")


def test_a_repository_cannot_trust_itself(squad):
    repository_config(squad, "trust: true")
    refusal(squad, "run", "audit")


@pytest.mark.parametrize("change", [
    lambda work: write(work / ".squadbus/hooks/new.sh", "true"),
    lambda work: write(work / "linked.sh", "false"),
    lambda work: write(work / ".claude/settings.json", "{}"),
], ids=["a new file", "the target of a link", "an agent's settings"])
def test_any_change_to_what_can_run_needs_trust_again(squad, change):
    repository_config(squad, "gate: .squadbus/gate.sh")
    (squad.work / ".squadbus/gate.sh").symlink_to(write(squad.work / "linked.sh", "true"))
    squad.lead("trust")
    change(squad.work)
    assert "have changed" in refusal(squad, "run", "audit")


def test_trust_does_not_follow_the_files_to_another_repository(squad):
    repository_config(squad, "gate: make")
    squad.lead("trust")
    other = write(squad.folder / "other/.squadbus/config.yaml", "gate: make").parents[1]
    assert squad.refused("run", "audit", cwd=other)["code"] == "untrusted"


def test_a_repositorys_blueprint_needs_trust_to_run_but_not_to_be_read_or_named_by_its_path(squad):
    write(squad.work / ".squadbus/blueprints/ours.yaml", ONE_TASK)
    assert ".squadbus/blueprints/ours.yaml" in refusal(squad, "run", "ours")
    squad.lead("blueprint", "check", "ours")
    assert plan(squad, ".squadbus/blueprints/ours.yaml")["blueprint"] == "ours"
    squad.lead("trust")
    assert plan(squad, "ours")["blueprint"] == "ours"


def test_a_repositorys_blueprint_never_shadows_a_built_in_one(squad):
    write(squad.work / ".squadbus/blueprints/Audit.yaml", ONE_TASK)
    squad.lead("trust")
    assert plan(squad, "Audit")["tasks"][0]["check"] == "disk"
    assert "the name is taken" in squad.json("blueprint", "list")[-1]["error"]


def test_agents_project_settings_need_trust_only_to_start_an_agent(squad):
    write(squad.work / ".mcp.json", "{}")
    assert ".mcp.json" in refusal(squad, "run", blueprint(squad, RELEASE_CHECK), "--yes", "--", "true")
    assert ".mcp.json" in refusal(squad, "spawn", "a", "--", "true")
    assert squad.json("run", blueprint(squad, ONE_TASK))["outcome"] == "completed"


@pytest.mark.parametrize("answer, status", [("yes", 0), ("n", 3)])
def test_a_terminal_is_asked_and_a_yes_is_remembered(squad, answer, status):
    repository_config(squad, "gate: make")
    ended, shown = on_terminal(squad, answer, "run", "audit", "--dry-run")
    assert ended == status and "Trust them? [y/N]" in shown
    squad.lead("run", "audit", "--dry-run", status=status)


def test_the_question_is_still_asked_after_a_text_that_ended_with_ctrl_d(squad):
    write(squad.work / ".mcp.json", "{}")
    squad.lead("team", "create", "t")
    ended, shown = on_terminal(squad, "Be brief\n\x04yes", "spawn", "a", "--prompt", "-", "--", "true")
    assert ended == 0 and "Trust them? [y/N]" in shown, shown
