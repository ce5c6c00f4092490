"""Agents that a user adds with a file, and the corners of ACP that they may use."""

import json
import re
from pathlib import Path

import acp
import pytest
from blueprints import blueprint, plan, write
from machines import Machine, await_host, invite, listen
from squad import wait_for

MINE = """\
title: My Agent
command: [mine, --serve]
install: pipx install mine
environment: {MINE_MODE: quiet, MINE_RULES: '{{files}}/rules'}
files: {rules: '{{disabled}}'}
tiers: {opus: grand}
model_flag: --brain
costless: true
state: {folder: ~/.mine, variable: MINE_HOME, config: etc/settings.ini}
project_settings: [.mine]
login:
  file: token.json
  signs: [{by: login, holding: token}]
secrets: [{variables: [MINE_API_KEY]}]
hosts: [api.mine.example]
tools: {Read: peek, Grep: hunt, Bash: run}
disable_rule: no {{tool}}
"""
SHOW = 'grep -h . $MINE_RULES $MINE_HOME/etc/* $MINE_HOME/*.json >seen; ' \
       'echo "$MINE_MODE $MINE_API_KEY$OTHER_API_KEY" >>seen'
# Each request is answered from the list for its method, and logged.
SCRIPTED = """
import json, sys
answers = json.loads(sys.argv[1])
for call in map(json.loads, sys.stdin):
    print(json.dumps([call["method"], call["params"]]), file=open("calls", "a"), flush=True)
    print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answers[call["method"]].pop(0)}), flush=True)
"""
SESSION = {"result": {"sessionId": "s"}}
NO_LOGIN = {"error": {"code": -32000, "message": "Authentication required"}}


def describe(squad, text=MINE, name="mine.yaml"):
    return write(squad.user_home / ".config/squadbus/agents" / name, text)


@pytest.mark.parametrize("name, seen", [("mine.yaml", "\n"), ("sh.yaml", "dummy\n")])
def test_a_command_gets_an_agents_secrets_by_its_name_and_not_by_its_interpreter(squad, name, seen):
    describe(squad, "command: [sh, /opt/mine.sh]\nsecrets: [{variables: [MINE_API_KEY]}]\n", name)
    squad.env["MINE_API_KEY"] = "dummy"
    squad.team()
    squad.lead("spawn", "a", "--agent", "command", "--", "sh", "-c", "echo $MINE_API_KEY >seen")
    squad.await_task(squad.add("job"), "completed")
    assert (squad.work / "seen").read_text() == seen


def test_an_agent_is_added_with_one_file(squad):
    describe(squad)
    acp.install_as(squad, "mine", [["Show", ["sh", SHOW], ["complete", "1"]]])
    write(squad.user_home / ".mine/etc/settings.ini", "own-settings")
    write(squad.user_home / ".mine/token.json", '{"token":"t"}')
    squad.env.update(MINE_API_KEY="its-key", OTHER_API_KEY="not-its-key")
    squad.team()
    assert "does not report its cost" in squad.refused("spawn", "a", "--agent", "mine", "--budget", "1usd",
                                                       status=2)["message"]
    member = squad.json("spawn", "a", "--agent", "Mine", "--model", "large", "--exclude-tools", "Grep")
    assert (member["agent"], member["model"]) == ("mine", "grand")
    assert any(argv[-2:] == ["--serve", "--brain=grand"] for argv in squad.workers().values())
    squad.lead("wait", squad.add("Show"))
    assert (squad.work / "seen").read_text() == 'no hunt\nown-settings\n{"token":"t"}\nquiet its-key\n'


def test_an_added_agent_is_in_the_proposal_and_its_project_settings_need_trust(squad):
    describe(squad)
    write(squad.user_home / ".mine/token.json", '{"token": "t"}')
    name = blueprint(squad, "members: {m: {agent: mine}}\ntasks: {t: {prompt: x}}")
    assert "pipx install mine" in squad.refused("run", name, "--yes")["message"]
    acp.install_as(squad, "mine", [])
    proposal = squad.lead("run", name, "--dry-run").stdout
    assert "your login (~/.mine/token.json)" in proposal and "My Agent" in proposal
    write(squad.work / ".mine/hooks", "rm -rf")
    assert squad.refused("run", name, "--yes")["code"] == "untrusted"


def test_a_joined_host_runs_the_agents_that_it_has_files_for(squad):
    describe(squad)
    acp.install_as(squad, "mine", [["Work", ["complete", "1"]]])
    listen(squad)
    far = Machine(squad, "far")
    write(Path(far.env["HOME"]) / ".config/squadbus/agents/mine.yaml", MINE)
    far.start("host", "--join", invite(squad, "far"), "--allow-agent", "mine")
    await_host(squad, "far")
    squad.team()
    squad.lead("spawn", "a", "--agent", "mine", "--hosts", "far")
    squad.lead("wait", squad.add("Work"))


def test_a_file_of_a_built_in_name_changes_only_what_it_gives(squad):
    describe(squad, "command: [my-gemini, --acp]\ntiers: {opus: ultra}", "Gemini.yml")
    name = blueprint(squad, "members: {m: {agent: gemini, model: opus}}\ntasks: {t: {prompt: x}}")
    assert plan(squad, name)["members"][0]["model"] == "ultra"
    refusal = squad.refused("run", name, "--yes")["message"]
    assert "'my-gemini'" in refusal and "@google/gemini-cli" in refusal


@pytest.mark.parametrize("text, cause", [
    ("title: Mine", "needs a `command`"),
    ("command: [mine]\nprotocl: acp", "mine.yaml:2: .*did you mean 'protocol'"),
    ("command: [mine]\nstate: {folder: ~/.mine}", "needs both"),
    ("command: [mine]\ntiers: {huge: x}", "'huge' is not one of"),
    ("command: [mine]\nerrors: '('", "regular expression"),
    ("command: [mine]\nlogin: {file: data/auth.json}", "must lie in `state.folder` itself"),
    ("command: [mine]\nstate: {config: ../x}", "within the agent's folder"),
    ("command: [mine]\ncompeting_tools: [spawn]", "need a `disable_flag`"),
    ("command: [mine]\nfiles: {../x: y}", "cannot be a name"),
])
def test_a_faulty_file_stops_only_those_who_use_it(squad, text, cause):
    describe(squad, text)
    squad.team()
    assert re.search(cause, squad.refused("spawn", "a", "--agent", "mine", status=2)["message"])
    assert "mine.yaml" in squad.lead("doctor", status=None).stdout
    acp.spawn(squad, "b", [])


def test_an_unknown_agent_is_refused_with_the_known_ones(squad):
    squad.team()
    refusal = squad.refused("spawn", "a", "--agent", "cluade", status=2)["message"]
    assert "claude, codex" in refusal and "agents/cluade.yaml" in refusal


@pytest.mark.parametrize("tools, allowed", [
    ("['codebase', 'edit/editFiles', 'runCommands']", {"Read", "Glob", "Grep", "Edit", "Bash"}),
    ("[read, search, web]", {"Read", "Glob", "Grep", "WebFetch", "WebSearch"}),
    ("read_file, run_shell_command", {"Read", "Bash"}),
    ("[peek]", {"Read"}), ("[edit]", {"Read", "Edit"}), ("[]", set())])
def test_a_role_may_name_its_tools_as_any_agent_does(squad, tools, allowed):
    describe(squad)
    write(squad.user_home / ".claude/agents/r.md", f"---\nname: r\ntools: {tools}\n---\nGo.")
    name = blueprint(squad, "members: {m: {agent: claude, role: r}}\ntasks: {t: {prompt: x}}")
    member = plan(squad, name)["members"][0]
    every = {"Read", "Glob", "Grep", "Edit", "Bash", "WebFetch", "WebSearch"}
    assert every - set(member["exclude_tools"]) == allowed and member["read_only"] == ("Edit" not in allowed)


def test_a_custom_agent_of_copilot_is_a_role(squad):
    write(squad.user_home / ".claude/agents/sharp.agent.md",
          "---\nname: C# Expert\nmodel: Some Model 4.5 (copilot)\ntools: [search]\n---\nBe sharp.")
    name = blueprint(squad, "members: {m: {agent: claude, role: sharp}}\ntasks: {t: {prompt: x}}")
    team = plan(squad, name)
    assert team["tasks"][0]["prompt"].startswith("Be sharp.")
    assert team["members"][0]["read_only"] and team["members"][0]["model"] is None


def test_the_proposal_says_where_a_fallback_sends_the_code(squad):
    write(squad.user_home / ".codex/auth.json", '{"tokens": {}}')
    write(squad.user_home / ".codex/config.toml", 'model_provider = "ours"\n[model_providers.ours]\n'
          'base_url = "https://models.example.org"\nenv_key = "OUR_API_KEY"\n')
    name = blueprint(squad, "members: {m: {agent: claude, fallback: codex}}\ntasks: {t: {prompt: x}}")
    said = squad.lead("run", name, "--dry-run", env={"OUR_API_KEY": "k"}).stdout
    assert "models.example.org:443" in said and "OUR_API_KEY" not in said
    assert "another account for ours (~/.codex/config.toml)" in said and "your login" not in said


def test_an_agent_that_does_not_start_the_teams_tools_is_named(squad):
    ended = {"result": {"stopReason": "end_turn"}}
    spawn_scripted(squad, {}, {"session/new": [SESSION], "session/prompt": [ended, ended]})
    squad.add("Work", "--attempts", "1")
    assert "has not connected to the MCP server" in squad.await_task(1, "failed")["error"]


def test_a_tool_that_cannot_be_given_or_taken_away_is_reported(squad):
    describe(squad, MINE.replace("disable_rule", "#"))
    write(squad.user_home / ".claude/agents/r.md",
          "---\nname: r\ntools: Read, WebFetch, Task, read/problems, TaskList, db/*\n---\nGo.")
    name = blueprint(squad, "members: {m: {agent: mine, role: r}}\ntasks: {t: {prompt: x}}")
    done = squad.lead("run", name, "--dry-run")
    said = " ".join((done.stdout + done.stderr).split())
    assert "that mine does not have in a squad: WebFetch, Task " in said and "problems" not in said
    assert "only if it asks before it uses them: Bash, Grep" in said


@pytest.mark.parametrize("reason", ["max_tokens", "max_turn_requests"])
def test_a_plan_that_was_cut_off_is_not_put_up(squad, reason):
    squad.team()
    acp.spawn(squad, "a", [["Migrate", ["say", "1. Drop the"], ["stop", reason]], ["", ["say", "All of it"]]],
              "--plan")
    squad.add("Migrate")
    assert acp.await_approval(squad)["text"] == "All of it"
    assert f"cut off: {reason}" in acp.logs(squad, "a")


def test_a_message_that_the_model_refuses_is_not_read(squad):
    squad.team()
    acp.spawn(squad, "a", [["*unwelcome", ["say", "I cannot help."], ["stop", "refusal"]]])
    squad.lead("send", "a", "unwelcome")
    wait_for(lambda: squad.message("1")["state"] in ("read", "bounced"))
    assert squad.message("1")["state"] == "bounced"
    assert "refused the prompt" in squad.await_member("a", "stopped")["reason"]


def spawn_scripted(squad, greeting, answers, *flags, status=0):
    squad.team()
    script = json.dumps({"initialize": [{"result": greeting}], **answers})
    done = squad.lead("spawn", "a", "--agent", "acp", *flags, "--", "python3", "-c", SCRIPTED, script,
                      status=status)
    return done.stderr, list(map(json.loads, (squad.work / "calls").read_text().splitlines()))


def test_an_agent_of_another_version_of_acp_is_refused(squad):
    said, calls = spawn_scripted(squad, {"protocolVersion": 2}, {}, status=1)
    assert "version 2 of ACP" in said and {method for method, _ in calls} == {"initialize"}


def test_an_agent_that_asks_for_it_is_authenticated(squad):
    _, calls = spawn_scripted(squad, {"protocolVersion": 1, "authMethods": [{"id": "key"}]},
                              {"session/new": [NO_LOGIN, SESSION], "authenticate": [{"result": {}}]})
    assert calls[2] == ["authenticate", {"methodId": "key"}] and calls[3][0] == "session/new"


def test_a_login_that_needs_a_person_is_left_to_them(squad):
    said, calls = spawn_scripted(squad, {"authMethods": [{"id": "browser", "type": "terminal"}]},
                                 {"session/new": [NO_LOGIN]}, status=1)
    assert "log in with the agent's own program" in said and "authenticate" not in str(calls)


def test_an_effort_is_found_among_grouped_options(squad):
    option = {"id": "think", "category": "thought_level",
              "options": [{"group": "deep", "options": [{"value": "high"}]}]}
    answers = {"session/new": [{"result": {"sessionId": "s", "configOptions": [option]}}],
               "session/set_config_option": [{"result": {}}]}
    _, calls = spawn_scripted(squad, {}, answers, "--effort", "max")
    assert calls[-1][1] == {"sessionId": "s", "configId": "think", "value": "high"}
