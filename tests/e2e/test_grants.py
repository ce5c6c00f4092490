"""The hosts, paths and variables that a sandbox is given: who may name them, and where they end up."""

import subprocess

import pytest
from blueprints import blueprint, by, plan, repository_config, user_config, write
from mcp_client import McpClient

TWO = """\
members:
  ann: {role: engineer, sandbox: {network: a.example, readable: ../lib, env: [A_TOKEN]}}
  bob: {role: engineer}
  eve: {role: reviewer, sandbox_env: E_TOKEN}
tasks: {a: {member: ann, prompt: A}, b: {member: bob, prompt: B}, e: {member: eve, prompt: E}}
"""
AGENT = ("--", "true")


def grants(holder):
    return holder["network"], holder["readable"], holder["sandbox_env"]


def commit(squad):
    script = "git init -q && git add . && git -c user.name=T -c user.email=t@example.org commit -qm first"
    subprocess.run(script, shell=True, cwd=squad.work, env=squad.env, check=True)


def test_a_team_gets_them_from_settings_and_flags_and_a_member_only_from_its_flags(squad):
    user_config(squad, "sandbox: {network: a.example, readable: [~/lib], env: [OLD]}")
    team = squad.team("--sandbox-env", "NPM_TOKEN,PG*")
    assert grants(team) == (["a.example"], [str(squad.user_home / "lib")], ["NPM_TOKEN", "PG*"])
    member = squad.shell("sh", "--sandbox-readable", "../sibling", "--sandbox-network", "localhost:5432")
    assert grants(member) == (["localhost:5432"], [str(squad.folder / "sibling")], [])


def test_a_resumed_team_keeps_what_it_had_and_gets_more(squad):
    squad.team("--sandbox-env", "FIRST")
    squad.lead("stop")
    team = squad.json("resume", "--sandbox-env", "SECOND,FIRST", "--sandbox-network", "a.example",
                      "--sandbox-readable", "../lib", "--sandbox-writable", "~/cache")
    assert grants(team) == (["a.example"], [str(squad.folder / "lib")], ["FIRST", "SECOND"])


def test_members_have_their_own_and_the_merger_those_of_the_writers(squad):
    name = blueprint(squad, TWO)
    commit(squad)
    members = by("name", plan(squad, name, "--member", "bob.sandbox.env=B_TOKEN,A_TOKEN",
                              "--member", "bob.sandbox-network=b.example", *AGENT)["members"])
    library = str(squad.folder / "lib")
    assert grants(members["ann"]) == (["a.example"], [library], ["A_TOKEN"])
    assert grants(members["eve"]) == ([], [], ["E_TOKEN"])
    assert grants(members["merge"]) == (["a.example", "b.example"], [library], ["A_TOKEN", "B_TOKEN"])


def test_the_merger_also_gets_those_of_a_writer_that_comes_later(squad):
    write(squad.work / "file", "text")
    commit(squad)
    squad.team()
    squad.agent("ann", "touch made", "--worktree", "--sandbox-env", "A_TOKEN")
    squad.await_task(squad.add("Work"), "completed")
    squad.lead("merge")
    squad.agent("bob", "true", "--worktree", "--sandbox-env", "B_TOKEN")
    assert squad.member("merge")["sandbox_env"] == ["A_TOKEN", "B_TOKEN"]


@pytest.mark.parametrize("value", ["KEY=hunter2", "hunter2-of-the-day", "KEY=a,hunter2"])
def test_a_value_in_place_of_a_name_is_refused_and_not_shown(squad, value):
    squad.team()
    name = blueprint(squad, TWO)
    for words in (("team", "create", "u", "--sandbox-env", value), ("spawn", "a", "--sandbox-env", value),
                  ("resume", "--sandbox-env", value),
                  ("run", name, "--member", f"bob.sandbox.env={value}", *AGENT),
                  ("call", "Spawn", f'{{"name": "a", "sandbox_env": ["{value}"]}}')):
        done = squad.lead(*words, status=2)
        assert "never its value" in done.stdout + done.stderr and "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize("text, message", [
    ("sandbox.readable: lib", "config.yaml:1: sandbox.readable: 'lib' must begin with / or ~/"),
    ("lease: 9s\nsandbox.network: http://a.example/", "config.yaml:2: sandbox.network: 'http:"),
    ("sandbox.env: A=b", "config.yaml:1: sandbox.env: give a variable's name"),
])
def test_a_bad_setting_is_refused_with_its_line(squad, text, message):
    user_config(squad, text)
    assert message in squad.refused("team", "create", "t", status=2)["message"]


def test_a_repositorys_files_need_trust_and_its_roles_grant_nothing(squad):
    write(squad.work / ".squadbus/blueprints/ours.yaml", TWO)
    assert "trust" in squad.refused("run", "ours", "--dry-run", *AGENT)["message"]
    repository_config(squad, "sandbox.env: '*'")
    assert "trust" in squad.refused("team", "create", "t")["message"]
    assert squad.team("--trust")["sandbox_env"] == ["*"]
    write(squad.work / ".squadbus/roles/greedy.md", "---\nsandbox_env: '*'\n---\nWork.\n")
    refusal = squad.refused("spawn", "a", "--role", "greedy", "--trust", *AGENT, status=2)
    assert "sandbox_env" in refusal["message"]


@pytest.mark.parametrize("key, field, value", [
    ("sandbox_network", "network", "open"), ("sandbox_readable", "readable", "/usr"),
    ("sandbox_env", "sandbox_env", "*"),
])
def test_a_model_gets_more_than_the_settings_only_from_a_person(squad, key, field, value):
    user_config(squad, "argv: cat\nsandbox: {network: a.example, readable: /etc, env: OWN}")
    lead = McpClient(squad)
    usual = lead.call("TeamCreate", name="plain")
    assert "approval" not in usual and grants(usual) == (["a.example"], ["/etc"], ["OWN"])
    assert f'{field}: ["{value}"]' in lead.call("Spawn", name="ann", **{key: [value]})["approval"]["text"]
    assert squad.json("peers") == []

    asked = lead.call("TeamCreate", name="wide", **{key: [value]})
    assert grants(asked) == grants(usual)
    squad.lead("approve", asked["approval"]["id"], "--team", "wide")
    assert lead.call("Status")["team"][field] == [*usual[field], value]


def test_the_proposal_shows_what_is_reached_and_names_what_is_withheld(squad):
    name = blueprint(squad, TWO)
    commit(squad)
    secrets = dict.fromkeys(("PGPASSWORD", "A_TOKEN", "NPM_TOKEN", "ANTHROPIC_API_KEY"), "hunter2")
    env = {**secrets, "PIP_INDEX_URL": "https://mirror.example/simple"}
    flags = ("--agent", "claude", "--sandbox-env", "NPM_TOKEN", "--sandbox-readable", "/srv/data")
    sandbox = plan(squad, name, *flags, env=env)["sandbox"]
    assert (sandbox["withheld"], sandbox["configured"]) == (["PGPASSWORD"], ["mirror.example:443"])
    assert "api.anthropic.com" in sandbox["hosts"] and "OpenAI" not in sandbox["services"]

    shown = squad.lead("run", name, "--dry-run", *flags, env=env).stdout
    for words in ("Anthropic, mirror.example:443, package registries", "Also reads /srv/data; gets NPM_TOKEN",
                  "Withheld  PGPASSWORD;", "ann, merge: reaches a.example; reads", "eve: gets E_TOKEN"):
        assert words in shown
    assert "hunter2" not in shown
    assert plan(squad, "audit", env=env)["sandbox"] is None


def test_the_leads_own_hooks_get_the_teams_grants(squad):
    library = write(squad.user_home / "lib/word", "read").parent
    hook = f'TaskCreated=echo "$(cat {library}/word) $A_TOKEN$B_TOKEN" >seen'
    squad.team("--hook", hook, "--sandbox-readable", library, "--sandbox-env", "A_TOKEN")
    squad.agent("ann", "true")
    squad.lead("task", "add", "Work", env={"A_TOKEN": "passed", "B_TOKEN": "withheld"})
    assert (squad.work / "seen").read_text() == "read passed\n"
