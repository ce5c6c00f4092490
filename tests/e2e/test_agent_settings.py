"""Which variables and ports an agent gets because settings name them, and whose settings count."""

import json
import socket

import pytest
from blueprints import user_config, write
from crew import Repository, run_writer
from machines import join, listen
from mcp_client import McpClient

SECRET = "not-a-real-secret"
VARIABLES = dict.fromkeys(["A_TOKEN", "B_TOKEN", "AWS_SECRET_ACCESS_KEY"], SECRET)
CODEX = """\
# Never put $A_TOKEN here.
[mcp_servers.off] # bearer_token_env_var = "A_TOKEN"
env_vars = ["A_TOKEN"]
enabled = false
[mcp_servers.off.env]
A = "${A_TOKEN}"
[mcp_servers.offer]
args = ["#", "$B_TOKEN"]
[mcp_servers.last]
enabled = false
"""
OPENCODE = """{"mcp": {"off": {"enabled": false, "environment": {"A": "{env:A_TOKEN}"}}, // {env:A_TOKEN}
                       "on": {"environment": {"B": "{env:B_TOKEN}"}}}}"""
SERVERS = json.dumps({"mcpServers": {"x": {"env": {"A": "${A_TOKEN}"}}}})


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def stand_in(squad, program):
    """The flags of an agent that has the name of a CLI, and prints its variables."""
    path = write(squad.user_home / "bin" / program, "#!/bin/sh\nenv\n")
    path.chmod(0o755)
    squad.env.update(VARIABLES)
    return "--agent", "command", "--", path


def result(squad):
    return squad.await_task(squad.add("Look"), "completed")["result"]


def secrets_of(squad, program, *flags):
    squad.lead("spawn", "ann", *flags, *stand_in(squad, program))
    return {line.split("=")[0] for line in result(squad).splitlines() if SECRET in line}


def reaches(squad, port, *flags, before=":"):
    probe = f"bash -c ': </dev/tcp/127.0.0.1/{port}' 2>/dev/null && echo yes || echo no"
    squad.agent("ann", f"{before} ; {probe}", *flags)
    return result(squad).strip() == "yes"


@pytest.mark.parametrize("program, config, text, bedrock, passed", [
    ("codex", ".codex/config.toml", CODEX, "", {"B_TOKEN"}),
    ("opencode", ".config/opencode/opencode.jsonc", OPENCODE, "", {"B_TOKEN"}),
    ("claude", ".claude.json", "\ufeff" + SERVERS, "0", {"A_TOKEN"}),
    ("claude", ".claude.json", "{}", "1", {"AWS_SECRET_ACCESS_KEY"}),
    ("claude", ".claude/settings.json", '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}', "",
     {"AWS_SECRET_ACCESS_KEY"}),
    ("claude", ".claude/settings.json", '{"env": {"CLAUDE_CODE_USE_BEDROCK": 0}}', "", set()),
], ids=["toml", "json", "bedrock-off", "bedrock-on", "bedrock-in-settings", "bedrock-off-in-settings"])
def test_only_settings_that_are_in_effect_pass_a_variable(squad, program, config, text, bedrock, passed):
    write(squad.user_home / config, text)
    squad.env["CLAUDE_CODE_USE_BEDROCK"] = bedrock
    squad.team()
    assert secrets_of(squad, program) == passed


def test_settings_that_an_agent_can_write_pass_no_variable(squad):
    (squad.user_home / ".claude.json").symlink_to(write(squad.work / "dotfiles/claude.json", SERVERS))
    squad.team()
    assert secrets_of(squad, "claude") == set()


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_ollamas_host_needs_no_scheme(squad, port, host):
    squad.env["OLLAMA_HOST"] = f"{host}:{port}"
    squad.team()
    assert reaches(squad, port)


def test_a_joined_host_opens_no_port_for_a_command_line_that_names_a_cli(squad, port):
    listen(squad)
    write(squad.user_home / ".codex/config.toml", f'[mcp_servers.x]\nurl = "http://localhost:{port}/"\n')
    squad.env["CODEX_HOME"] = str(squad.user_home / ".codex")
    join(squad, "box", "--allow-agent", "command")
    squad.team()
    assert not reaches(squad, port, "--hosts", "box", before=": codex")


def branch_with_servers(squad):
    repository = Repository.create(squad)
    repository.git("switch", "--quiet", "--create", "theirs")
    repository.commit({".mcp.json": SERVERS})
    repository.git("switch", "--quiet", "main")
    return repository


def test_the_agent_settings_of_a_base_count_once_they_are_trusted(squad):
    branch_with_servers(squad)
    squad.team("--base", "theirs")
    said = squad.lead("spawn", "ann", "--worktree", *stand_in(squad, "claude"), status=3).stderr
    assert ".mcp.json" in said
    squad.lead("trust")
    squad.lead("spawn", "ann", "--worktree", *stand_in(squad, "claude"), status=3)
    assert ".mcp.json" in squad.lead("trust", "theirs").stdout
    assert secrets_of(squad, "claude", "--worktree") == {"A_TOKEN"}


def test_a_run_needs_trust_in_committed_settings_that_the_folder_lacks(squad):
    branch_with_servers(squad).git("switch", "--quiet", "theirs")
    (squad.work / ".mcp.json").unlink()
    assert "lead trust " in run_writer(squad, "touch new", status=3)["error"]["message"]
    run_writer(squad, "touch new", "--trust")


def test_a_model_that_leads_cannot_bring_in_settings_by_choosing_the_base(squad):
    branch_with_servers(squad)
    user_config(squad, json.dumps({"argv": ["true"]}))
    lead = McpClient(squad)
    lead.call("TeamCreate", name="t", base="theirs")
    assert lead.refused("Spawn", name="ann", worktree=True)["code"] == "untrusted"
