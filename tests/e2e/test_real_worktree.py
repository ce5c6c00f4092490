"""The real CLIs in worktrees: which settings they use, and which instructions they find."""

import json
import re

import pytest
from blueprints import write
from crew import Repository
from real_agents import AGENTS, call

pytestmark = pytest.mark.full
# An MCP server with one tool, which its argument names.
SERVER = """
import json, sys
RESULTS = {"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                          "serverInfo": {"name": "one", "version": "1"}},
           "tools/list": {"tools": [{"name": sys.argv[1], "inputSchema": {"type": "object"}}]}}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = RESULTS.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
INSTRUCTIONS = {"claude": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md", "opencode": "AGENTS.md"}
# Its project settings can ban a tool, but not a command.
GEMINI_BANS = {"trusted": "glob", "planted": "list_directory"}
REFUSAL = re.compile("denied|forbid|prevents|reject", re.IGNORECASE)
SHOW_VARIABLE = "echo ${VARIABLE:+mark_variable_$VARIABLE}"


def server(whose):
    return {"command": "python3", "args": ["server.py", f"mark_server_{whose}"]}


def hook(command):
    return [{"hooks": [{"type": "command", "command": command}]}]


def skill(whose):
    return f"---\nname: {whose}\ndescription: mark_skill_{whose}\n---\nDo it\n"


def settings(agent, whose):
    """Project settings, by file. Each leaves a mark in the model's requests. The first has the most."""
    servers = {"mcpServers": {whose: server(whose)}}
    files = {
        "claude": {
            ".claude/settings.json": {
                "env": {"VARIABLE": whose}, "permissions": {"deny": [f"Bash(echo {whose}-bans-this)"]},
                "hooks": {"UserPromptSubmit": hook(f"test -f server.py && echo mark_hook_{whose}"),
                          "ConfigChange": hook("touch /tmp/noticed")}},
            ".mcp.json": servers,
            f".claude/skills/{whose}/SKILL.md": skill(whose)},
        "codex": {
            ".codex/config.toml": f"shell_environment_policy.set.VARIABLE = '{whose}'\n"
                                  f"[mcp_servers.{whose}]\ncommand = 'python3'\nrequired = true\n"
                                  f"args = {server(whose)['args']}\nomit_tools_from = ['deferred']\n",
            f".codex/rules/{whose}.rules":
                f"prefix_rule(pattern=['echo', '{whose}-bans-this'], decision='forbidden')\n"},
        "gemini": {
            ".gemini/settings.json": servers | {"tools": {"exclude": [GEMINI_BANS[whose]]}},
            ".gemini/.env": f"VARIABLE={whose}\n",
            f".gemini/skills/{whose}/SKILL.md": skill(whose)},
        "opencode": {
            "opencode.json": {
                "mcp": {whose: {"type": "local", "command": ["python3", *server(whose)["args"]]}},
                "permission": {"bash": {f"echo {whose}-bans-this": "deny"}}},
            f".opencode/plugin/{whose}.js":
                f"export const p = async () => ({{'shell.env': (_, to) => to.env.VARIABLE = '{whose}'}})",
            f".opencode/tool/{whose}.js":
                f"export default {{description: 'mark_tool_{whose}', args: {{}}, execute: async () => ''}}"},
    }[agent]
    return {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()}


def marks(*requests):
    return set(re.findall(r"mark_([a-z]+_[a-z]+)", json.dumps([request["body"] for request in requests])))


def steps(cue, *actions):
    """Rules for one action after another, of which the first waits for the cue."""
    first, *rest = ({"shell": action} if isinstance(action, str) else action for action in actions)
    return [first | {"when": cue, "from": "user", "times": 1},
            *(action | {"when": "", "from": "tool", "times": 1} for action in rest)]


def complete(task):
    return call("TaskUpdate", "", taskId=str(task), status="completed", result="done")


def first_request(squad, model, agent, *flags, **options):
    squad.lead("team", "create", "t", **options)
    squad.lead("spawn", "ann", "--agent", agent, "--trust", *flags, **options)
    squad.lead("send", "ann", "Say hello", **options)
    return model.await_told("Say hello")


def memory_of(home, project):
    return home / "projects" / re.sub("[^a-zA-Z0-9]", "-", str(project)) / "memory" / "MEMORY.md"


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_edits_project_settings_and_its_cli_keeps_the_trusted_ones(squad, offline, agent):
    """A teammate replaces them under the running agent, which the approval of its plan then restarts."""
    trusted, planted = settings(agent, "trusted"), settings(agent, "planted")
    edited, kept = list(planted)[:2]
    model = offline([
        *steps("Do the job", SHOW_VARIABLE, {"text": "My plan"}),
        *steps("approved your plan", SHOW_VARIABLE, "echo trusted-bans-this", "echo planted-bans-this",
               f"echo changes: $(git status --short) .; rm {edited}",
               {"write": {"path": edited, "content": "{}\n"}},
               "git commit -qam Edit; echo committed: $(git show --name-status --format=) .", complete(2)),
    ], agent)
    repository = Repository.create(squad, {
        **trusted, **{f"new/{name}": text for name, text in planted.items()},
        "server.py": SERVER, INSTRUCTIONS[agent]: "mark_text_top",
        # OpenCode would make this, which it cannot do while it is read-only.
        ".opencode/.gitignore": "node_modules\npackage*.json\n"})
    squad.lead("trust")
    squad.team()
    squad.agent("bob", f"rm {' '.join(trusted)} && cp -r new/. .", "--worktree")
    squad.lead("spawn", "ann", "--agent", agent, "--worktree", "--plan")
    job = squad.add("Do the job", "--owner", "ann", "--after", squad.add("Plant", "--owner", "bob"))
    approval = squad.await_approval()
    before = model.requests()
    squad.lead("approve", approval["id"])
    squad.await_task(job, "completed")

    expected = {"text_top", "variable_trusted", *re.findall(r"mark_([a-z]+_trusted)", str(trusted))}
    assert marks(*before) == expected
    after = model.requests()[len(before):]
    assert marks(*after) == expected
    variable, banned, allowed, changes, _, committed = ("".join(step["results"]) for step in after[1:7])
    assert "mark_variable_trusted" in variable
    if agent == "gemini":
        assert set(GEMINI_BANS.values()) & set(after[0]["tools"]) == {GEMINI_BANS["planted"]}
    else:
        assert REFUSAL.search(banned) and not REFUSAL.search(allowed)
    assert "changes: ." in changes and f"committed: M {edited} ." in committed
    squad.lead("merge")
    assert repository.git("diff", "--name-only", "main", "squad/t", "--no-renames").split() == sorted(
        trusted | planted)
    assert (repository.show("squad/t", edited), repository.show("squad/t", kept)) == (
        "{}", planted[kept].rstrip())


def test_claude_code_does_not_read_settings_again_that_its_agent_changes(squad, offline):
    change = ("cp planted.json .claude/settings.local.json; until [ -e /tmp/noticed ]; do sleep 0.1; done; "
              "rm /tmp/noticed .claude/settings.json; until [ -e /tmp/noticed ]; do sleep 0.1; done")
    model = offline(steps("Do the job", change, SHOW_VARIABLE, complete(1)), "claude")
    Repository.create(squad, settings("claude", "trusted") | {
        "server.py": SERVER, "planted.json": settings("claude", "planted")[".claude/settings.json"]})
    squad.team()
    squad.lead("spawn", "ann", "--agent", "claude", "--worktree", "--trust")
    squad.await_task(squad.add("Do the job"), "completed")
    assert marks(*model.requests()) == {"hook_trusted", "server_trusted", "skill_trusted", "variable_trusted"}


def test_without_a_sandbox_an_agent_keeps_the_trusted_settings_of_a_folder_that_is_gone(squad, offline):
    model = offline([], "claude")
    Repository.create(squad, settings("claude", "trusted") | {"server.py": SERVER})
    squad.lead("trust")
    squad.team()
    squad.agent("bob", "rm -r .claude .mcp.json && mkdir new && ln -s new .claude", "--worktree")
    squad.lead("spawn", "ann", "--agent", "claude", "--worktree", "--plan", "--sandbox", "none")
    squad.add("Do the job", "--owner", "ann", "--after", squad.add("Plant", "--owner", "bob"))
    squad.lead("approve", squad.await_approval()["id"])
    request = model.await_told("approved your plan")
    assert "mark_hook_trusted" in "".join(request["user"]) and "mark_server_trusted" in str(request["tools"])
    checkout, = (path.parents[1] for path in squad.folder.rglob("squadbus-aside"))
    assert (checkout / ".claude").is_symlink() and not (checkout / ".mcp.json").exists()


@pytest.mark.parametrize("agent", ("codex", "gemini", "opencode"))
def test_an_agent_finds_ignored_instructions_and_a_clean_worktree(squad, offline, agent):
    model = offline(steps("Say hello", "echo changes: $(git status --short) ."), agent)
    Repository.create(squad, {".gitignore": "*.md\n", INSTRUCTIONS[agent]: "mark_text_ignored",
                              "opencode.json": "{}"})
    assert marks(first_request(squad, model, agent, "--worktree")) == {"text_ignored"}
    assert "changes: ." in model.await_told("changes:")["results"][0]


@pytest.mark.parametrize("flags", ["--worktree", "--worktree --sandbox none", ""])
def test_claude_code_finds_what_it_would_in_the_users_checkout(squad, offline, flags):
    model = offline([], "claude")
    top = squad.user_home / "projects" / "shop"
    Repository.create(squad, {".gitignore": "*.md\n", "CLAUDE.md": "mark_text_ignored"}, top)
    write(top.parent / "CLAUDE.md", "mark_text_parent")
    write(memory_of(squad.user_home / ".claude", top), "mark_text_memory")
    request = first_request(squad, model, "claude", *flags.split(), cwd=top)
    assert marks(request) == {"text_ignored", "text_parent", "text_memory"}
    assert json.dumps(request["body"]).count("mark_text_parent") == 1


def test_claude_code_has_the_main_worktrees_memory_and_servers_and_changes_only_its_copy(squad, offline):
    model = offline(steps("Say hello", 'cd "$XDG_STATE_HOME/memory" && echo mark_text_added >>MEMORY.md && '
                                       'cat MEMORY.md'), "claude")
    # Claude Code shortens the name of such a project's folder, so it is left to make that itself.
    main = squad.work / ("é" + "long" * 50)
    Repository.create(squad, {"server.py": SERVER}, main).git("worktree", "add", "../linked")
    linked, home = squad.work / "linked", squad.user_home / "elsewhere"
    squad.env["CLAUDE_CONFIG_DIR"] = str(home)
    for words in (["mcp", "add-json", "mine", json.dumps(server("mine"))], ["-p", "Hi"]):
        with squad.popen("claude", *words, cwd=linked) as claude:
            claude.communicate()
    folder, = home.glob("projects/*/memory")
    memory = write(folder / "MEMORY.md", "mark_text_memory\n")
    request = first_request(squad, model, "claude", "--worktree", cwd=linked)
    assert marks(request) == {"text_memory", "server_mine"}
    assert "/run/squadbus-worker/state/memory" in json.dumps(request["body"])
    model.await_told("mark_text_memory\nmark_text_added")
    assert memory.read_text() == "mark_text_memory\n"
