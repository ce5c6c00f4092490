"""What is particular to each real CLI: its accounts, its own tools, and its names for the common ones."""

import json

import pytest
from blueprints import write
from squad import wait_for
from test_real_network import CODEX, KEY
from test_real_trouble import kill_agent

pytestmark = pytest.mark.full
COMPETING = {"claude": "SendMessage", "codex": "spawn_agent", "gemini": "enter_plan_mode", "opencode": "task",
             "copilot": "task", "qwen": "enter_plan_mode"}


def offered(model):
    return set(model.requests()[-1]["tools"])


@pytest.mark.parametrize("agent, reader, others", [
    ("gemini", "read_file", {"run_shell_command", "glob", "google_web_search", "invoke_agent"}),
    ("opencode", "read", {"glob", "grep", "question"}),
    ("copilot", "view", {"bash", "glob", "create"}),
    ("qwen", "read_file", {"run_shell_command", "glob", "agent"})])
def test_an_agent_is_offered_only_the_tools_of_its_role(squad, offline, agent, reader, others):
    model = offline([], agent)
    write(squad.user_home / ".claude/agents/looker.md",
          "---\nname: looker\ntools: [read/readFile]\n---\nLook.")
    squad.team()
    squad.lead("spawn", "a", "--agent", agent, "--role", "looker")
    squad.lead("send", "a", "hello", "--wait")
    assert reader in offered(model) and not offered(model) & {COMPETING[agent], *others}
    assert any(name.endswith("TaskUpdate") for name in offered(model))


def test_codex_reads_and_does_no_more_under_a_role_with_no_shell(squad, offline):
    model = offline([{"when": "> look", "times": 1, "shell": "sed -n 1,5p notes.txt | head -3"},
                     {"when": "in-the-notes", "times": 1, "shell": "cat notes.txt | tee copy.txt"},
                     {"when": "only to read", "times": 1, "shell": "echo after-all"}], "codex")
    write(squad.work / "notes.txt", "in-the-notes\n")
    write(squad.user_home / ".claude/agents/scribe.md", "---\nname: scribe\ntools: Read, Edit\n---\nLook.")
    squad.team()
    squad.lead("spawn", "a", "--agent", "codex", "--role", "scribe")
    squad.lead("send", "a", "look")
    wait_for(lambda: squad.lead("logs", "a").stdout.count("may use the shell only to read") == 2)
    assert model.told("in-the-notes") and not (squad.work / "copy.txt").exists()


@pytest.mark.parametrize("agent, variables, files, flags, host, credential", [
    ("codex", {"OPENAI_API_KEY": KEY}, {".codex/config.toml": CODEX}, [], "api.openai.com", KEY),
    ("codex", {"CODEX_API_KEY": KEY}, {".codex/config.toml": CODEX}, ["--sandbox", "none"],
     "api.openai.com", KEY),
    ("gemini", {"GOOGLE_API_KEY": KEY, "GOOGLE_GENAI_USE_VERTEXAI": "true"},
     {".gemini/settings.json": '{"model": {"name": "gemini-2.5-pro"}}'}, [],
     "aiplatform.googleapis.com", KEY),
    ("opencode", {"GEMINI_API_KEY": "another"},
     {".config/opencode/opencode.json": "{}",
      ".local/share/opencode/auth.json": json.dumps({"anthropic": {"type": "api", "key": KEY}})},
     ["--sandbox-network", "open"], "api.anthropic.com", KEY),
    ("opencode", {"ANTHROPIC_API_KEY": KEY},
     {".config/opencode/opencode.json": '{"small_model": "opencode/big-pickle"}'},
     [], "api.anthropic.com", KEY)])
def test_work_goes_to_the_account_that_the_user_has(squad, offline, vendors, agent, variables, files, flags,
                                                    host, credential):
    offline([], agent)
    far = vendors(variables, files)
    squad.team()
    squad.lead("spawn", "a", "--agent", agent, *flags)
    squad.lead("send", "a", "hello", "--wait")
    assert far.accounts() == {(host, credential)}
    assert not (squad.user_home / ".codex/auth.json").exists()


def test_opencode_with_no_account_sends_nothing_to_its_makers(squad, offline):
    offline([], "opencode")
    write(squad.user_home / ".config/opencode/opencode.json", "{}")
    squad.team()
    assert "opencode auth login" in squad.lead("spawn", "a", "--agent", "opencode", status=1).stderr


@pytest.mark.parametrize("agent", ["copilot", "qwen"])
def test_tokens_are_counted_once_over_turns_and_a_restart(squad, offline, agent):
    model = offline([], agent)
    squad.team()
    squad.lead("spawn", "a", "--agent", agent)
    for words in ("one", "two"):
        squad.lead("send", "a", words, "--wait")
        squad.await_member("a", "idle")
    shim = squad.member("a")["pid"]
    kill_agent(squad, "a")
    wait_for(lambda: squad.member("a")["pid"] != shim)
    squad.lead("send", "a", "three", "--wait")
    assert "> one" in json.dumps(model.requests()[-1]["body"]) and len(model.requests()) == 3
    assert squad.await_member("a", "idle")["tokens"] == {"copilot": 330, "qwen": 300}[agent]


def test_geminis_limit_on_requests_is_reported_and_leaves_no_plan(squad, offline):
    """The limit counts for the whole session, so the reminder is cut off too."""
    offline([{"when": "migrate-job", "times": 1, "text": "1. Drop the", "shell": "true"}], "gemini")
    path = squad.user_home / ".gemini/settings.json"
    settings = json.loads(path.read_text())
    settings["model"]["maxSessionTurns"] = 1
    path.write_text(json.dumps(settings))
    squad.team()
    squad.lead("spawn", "a", "--agent", "gemini", "--plan")
    squad.add("migrate-job", "--attempts", "1")
    assert "gave no plan" in squad.await_task(1, "failed")["error"]
    assert "cut off: max_turn_requests" in squad.lead("logs", "a").stdout
    assert squad.json("approvals", "--all") == []
