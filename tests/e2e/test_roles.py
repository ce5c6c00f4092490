"""Roles, tiers and the choice of an agent."""

import re

import pytest
from blueprints import blueprint, by, plan, user_config, write

TABLE = [
    ("haiku", "low", True, "researcher coordinator context-scanner domain-analyst"),
    ("sonnet", "medium", False, "engineer tester infra-expert data-engineer devops-engineer"),
    ("sonnet", "high", True, "reviewer code-reviewer security plan-reviewer"),
    ("opus", "max", True, "architect"),
    ("opus", "high", True, "synthesizer judge"),
]
POET = """\
---
description: Rhymes
model: large
effort: low
read_only: true
exclude_tools: [Web*]
---
Rhyme.
"""
CLAUDE_AGENT = """\
---
name: bug-hunter
description: Use this agent when: a test fails. Examples: <example>user: "why?"</example>
tools: Read, Grep, Glob, Bash(git log:*)
model: inherit
color: red
hooks:
  Stop: [{command: x}]
---

Hunt bugs: {{all}} of them.
"""


def own_role(squad, name, text):
    return write(squad.user_home / ".config/squadbus/roles" / name, text)


def cast(squad, member, *flags):
    """What a blueprint's only member becomes, with the prompt of its task."""
    shown = plan(squad, blueprint(squad, f"members:\n  m: {member}\ntasks: {{t: {{prompt: Go.}}}}"), *flags)
    return {**shown["members"][0], "prompt": shown["tasks"][0]["prompt"]}


def install(squad, *programs):
    for program in programs:
        write(squad.folder / "agents" / program, "#!/bin/sh\n").chmod(0o755)
    squad.env["PATH"] = str(squad.folder / "agents")


def test_the_built_in_roles_have_their_tier_effort_and_access(squad):
    roles = by("name", squad.json("role", "list"))
    for model, effort, read_only, names in TABLE:
        for role in map(roles.get, names.split()):
            assert (role["model"], role["effort"], role["read_only"]) == (model, effort, read_only), role
            assert "Hand over" in role["prompt"] and "You are done when" in role["prompt"]
    assert "15 points" in squad.lead("role", "show", "Plan-Reviewer").stdout


def test_a_reviewer_is_briefed_and_cannot_write_while_an_engineer_can(squad):
    squad.team()
    turn = squad.busy("critic", "--role", "reviewer", "--prompt", "Mind the docs.")
    assert turn.prompt.index("You are the team's reviewer") < turn.prompt.index("Mind the docs.")
    assert turn.sh("touch seen", status=None).returncode != 0
    squad.busy("maker", "--role", "engineer").sh("touch made")
    assert [path.name for path in squad.work.iterdir()] == ["made"]


def test_to_a_shell_member_a_role_is_only_a_label(squad):
    squad.team()
    assert squad.lead("spawn", "a", "--agent", "shell", "--role", "unheard-of").stderr == ""
    member = squad.shell("b", "--role", "reviewer")
    assert (member["read_only"], member["model"], member["effort"]) == (False, None, None)
    squad.await_task(squad.add("Write", "--role", "reviewer", "--command", "touch made"), "completed")


def test_an_unknown_role_gets_the_general_prompt_and_a_notice(squad):
    squad.team()
    puppet = squad.new_puppet()
    done = squad.lead("spawn", "a", "--role", "reviwer", "--", *puppet.argv)
    assert "general prompt" in done.stderr and "did you mean 'reviewer'" in done.stderr
    squad.add("Work")
    assert squad.json("role", "show", "general")["prompt"] in puppet.turn("task").prompt


@pytest.mark.parametrize("member, flags, model", [
    ("{role: architect, agent: claude}", [], "opus"),
    ("{role: researcher, agent: gemini}", [], "flash-lite"),
    ("{role: engineer, agent: codex}", [], None),
    ("{role: engineer, agent: codex}", ["--tier", "Codex.medium=mid"], "mid"),
    ("{role: architect, agent: codex}", [], "from-settings"),
    ("{role: architect, agent: claude, model: Small}", [], "haiku"),
    ("{role: architect, agent: claude}", ["--model", "claude-x"], "claude-x"),
    ("{role: architect, agent: claude}", ["--member=m.agent=gemini", "--member=m.model=medium"], "flash"),
])
def test_a_tier_becomes_the_model_of_its_agent(squad, member, flags, model):
    user_config(squad, "tier:\n  codex.opus: from-settings\n")
    assert cast(squad, member, *flags)["model"] == model


def test_a_tier_that_was_asked_for_and_has_no_model_is_noted(squad):
    name = blueprint(squad, "members: {m: {agent: codex}}\ntasks: {t: {prompt: x}}")
    assert "--tier codex.opus=MODEL" in squad.lead("run", name, "--dry-run", "--model", "large").stderr
    assert "sonnet" in squad.refused("run", name, "--tier", "codex.huge=x", status=2)["message"]


def test_what_the_user_says_beats_the_role(squad):
    member = cast(squad, "{role: reviewer, agent: claude}", "--effort", "low", "--permissions", "ask",
                  "--member", "m.read_only=false")
    assert (member["effort"], member["permissions"], member["read_only"]) == ("low", "ask", False)


@pytest.mark.parametrize("text", [
    POET, "\ufeff" + POET.replace("\n", "\r\n"), "\n" + POET.replace("\n", " \n\n"),
    POET.replace("read_only: true", "Read-Only: Yes").replace(" [Web*]", "\n- Web*"),
], ids=["clean", "windows", "spacious", "respelled"])
def test_a_users_role_is_read_as_people_save_it(squad, text):
    own_role(squad, "Poet.MD", text.encode())
    member = cast(squad, "{role: poet, agent: claude, exclude_tools: Bash}")
    assert [member[key] for key in ("model", "effort", "read_only", "exclude_tools", "prompt")] == [
        "opus", "low", True, ["Bash", "Web*"], "Rhyme.\n\nGo."]


def test_a_role_that_replaces_a_built_in_one_keeps_what_it_does_not_set(squad):
    own_role(squad, "reviewer.md", "Be gentle.")
    member = cast(squad, "{role: reviewer, agent: claude}")
    assert (member["prompt"], member["read_only"], member["model"]) == ("Be gentle.\n\nGo.", True, "sonnet")


@pytest.mark.parametrize("text, cause", [
    ("---\nmodel: x\nreadonly: true\n---\n", "bad.md:3: .*did you mean 'read_only'"),
    ("---\neffort: huge\n---\n", "bad.md:2: effort: .*xhigh"),
    ("---\nmodel: a\nmodel: b\n---\n", "bad.md:3: .*twice"),
    ("---\nexclude_tools: [*x]\n---\n", "bad.md:2: .*quote"),
    ("---\nmodel: x\n", "bad.md:1: .*at its end"),
    ("Café".encode("latin-1"), "bad.md is not UTF-8"),
])
def test_a_mistake_in_a_role_stops_only_those_who_use_it(squad, text, cause):
    own_role(squad, "bad.md", text)
    assert re.search(cause, squad.refused("spawn", "a", "--role", "bad", "--", "true", status=2)["message"])
    assert cast(squad, "{role: tester}")["effort"] == "medium"


def test_a_claude_code_agent_file_is_a_role(squad):
    write(squad.user_home / ".claude/agents/team/hunter.md", CLAUDE_AGENT)
    member = cast(squad, "{role: bug-hunter, agent: claude}")
    assert (member["prompt"], member["model"]) == ("Hunt bugs: {{all}} of them.\n\nGo.", None)
    assert member["read_only"] and {"Write", "WebFetch"} <= set(member["exclude_tools"])
    assert not {"Bash", "Read"} & set(member["exclude_tools"])


def test_a_disallowed_tool_is_excluded_however_the_agent_file_names_it(squad):
    write(squad.user_home / ".claude/agents/tame.md",
          "---\nname: tame\ndisallowedTools: Bash(git push:*), mcp__db, mcp__web__post\n---\nBe careful.")
    assert cast(squad, "{role: tame}")["exclude_tools"] == ["Bash", "mcp__db", "mcp__db__*", "mcp__web__post"]


def test_an_agent_file_with_one_edit_tool_may_change_files(squad):
    write(squad.user_home / ".claude/agents/scribe.md", "---\nname: scribe\ntools: Write\n---\nWrite.")
    member = cast(squad, "{role: scribe}")
    assert not member["read_only"] and "Edit" not in member["exclude_tools"]


@pytest.mark.parametrize("folder", [".squadbus/roles", ".claude/agents"])
def test_a_repositorys_role_is_used_only_while_it_is_trusted(squad, folder):
    path = write(squad.work / folder / "poet.md", POET)
    name = blueprint(squad, "members: {m: {role: poet}}\ntasks: {t: {prompt: x}}")
    assert squad.refused("run", name, "--dry-run")["code"] == "untrusted"
    squad.lead("trust")
    assert plan(squad, name)["tasks"][0]["prompt"].startswith("Rhyme.")
    path.write_text("---\nname: poet\n---\nSomething else.")
    assert squad.refused("run", name, "--dry-run")["code"] == "untrusted"


def test_the_agent_is_the_first_that_is_installed(squad):
    install(squad, "opencode", "gemini")
    assert [cast(squad, "{role: architect}")[key] for key in ("agent", "model")] == ["gemini", "pro"]
    install(squad, "claude")
    assert cast(squad, "{}")["agent"] == "claude"


def test_a_missing_agent_is_an_error_that_says_how_to_get_it(squad):
    install(squad)
    name = blueprint(squad, "members: {m: {}}\ntasks: {t: {prompt: x}}")
    for words in (["spawn", "a"], ["run", name, "--yes"]):
        assert "npm install -g @anthropic-ai/claude-code" in squad.refused(*words, status=2)["message"]
        assert "npm install -g @openai/codex" in squad.refused(*words, "--agent", "codex")["message"]
    assert not squad.home.exists()


@pytest.mark.parametrize("path, header", [
    (".claude/agents/code-reviewer.md", "name: code-reviewer\ntools: Read, Edit"),
    (".config/squadbus/roles/Code-Reviewer.md", "read_only: false")])
def test_a_blueprints_reader_stays_one_whatever_a_file_of_its_roles_name_allows(squad, path, header):
    write(squad.user_home / path, f"---\n{header}\n---\nTidy it.")
    member = cast(squad, "{role: code-reviewer}")
    assert member["read_only"] and member["prompt"].startswith("Tidy it.")
    assert not cast(squad, "{role: code-reviewer}", "--member", "m.read_only=false")["read_only"]
    assert "stays read-only" in squad.lead("session", "review", "--yes", "--", "true").stderr
    assert squad.member("code-reviewer")["read_only"]
    assert not squad.agent("by-hand", "true", "--role", "code-reviewer")["read_only"]


@pytest.mark.parametrize("before", [
    "<!-- licence -->\n", "\ufeff\n<!--\n---\nlong\n-->\n\n<!-- two -->", "<!-- a -->\n\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_front_matter_is_read_after_comments(squad, before, line_end):
    text = f"{before}---\nread_only: true\n---\nReview.\n".replace("\n", line_end)
    write(squad.user_home / ".config/squadbus/roles/critic.md", text.encode())
    role = squad.json("role", "show", "critic")
    assert (role["read_only"], role["prompt"]) == (True, "Review.")


@pytest.mark.parametrize("text, line", [("# Critic\n\n---\ncolor: red\ntools: Read\n---\n", 3),
                                        ("<!-- open\n---\nread_only: true\n---\n", 2),
                                        ("+++\nread_only = true\n+++\n", 1),
                                        ("---\n# licence\n---\n---\nread_only: true\n---\n", 4)])
def test_front_matter_anywhere_else_is_refused(squad, text, line):
    write(squad.user_home / ".claude/agents/critic.md", text.encode())
    refusal = squad.refused("role", "show", "critic", status=2)
    assert f"critic.md:{line}: this looks like" in refusal["message"]


def test_a_rule_or_an_example_in_a_prompt_is_no_front_matter(squad):
    text = "Write agents.\n\n---\n\nFor each, give its\nname: a word.\n```\n---\ntools: Read\n---\n```"
    write(squad.user_home / ".config/squadbus/roles/author.md", text.encode())
    assert squad.json("role", "show", "author")["prompt"] == text
