"""Real agents as the lead, set up by `lead setup`, against the scripted model; and the official MCP SDK."""

import json
import shutil
import subprocess

import pytest
from blueprints import blueprint, user_config, write
from crew import Repository
from real_agents import AGENTS_BIN, KIT, call
from squad import PATIENCE, wait_for

pytestmark = pytest.mark.full

PLANNER = '''if [ "$SQUADBUS_TURN" = plan ]; then echo "I will write it"
             else echo written >"by-$SQUADBUS_WORKER"; fi'''
SHUT_DOWN = {"type": "shutdown_request"}
ONE_PROMPT = {
    "codex": ["exec", "--skip-git-repo-check", "-c", "mcp_servers.squadbus.required=true",
              "-c", 'mcp_servers.squadbus.default_tools_approval_mode="approve"'],
    "gemini": ["--yolo", "-p"],
    "opencode": ["run"],
}


def start_claude(squad):
    return squad.popen("claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json",
                       "--verbose", "--allowedTools", "mcp__squadbus", stdin=subprocess.PIPE, stderr=None,
                       stdout=(squad.folder / "claude.jsonl").open("w"))


def say(claude, text):
    message = {"role": "user", "content": text}
    print(json.dumps({"type": "user", "message": message}), file=claude.stdin, flush=True)


def turns_ended(squad):
    return (squad.folder / "claude.jsonl").read_text().count('"type":"result"')


def test_claude_code_leads_a_team_and_is_woken_by_its_news(squad, offline):
    model = offline([
        call("TeamCreate", "Spawn a review team", name="crew"),
        call("Spawn", '"name":"crew"', name="ann", role="engineer", plan=True),
        call("TaskCreate", '"name":"ann"', subject="Write it"),
        call("Spawn", '"subject":"Write it"', name="critic", role="reviewer"),
        call("Decide", '"text":"I will write it"', id="1", approve=True),
        call("SendMessage", "1 of 1 tasks done", to="ann", message=SHUT_DOWN),
        call("SendMessage", '"name":"ann"', to="critic", message=SHUT_DOWN),
        call("TeamDelete", "Clean up"),
    ], "claude")
    gate = squad.work / "go"
    wait = f"until [ -e {gate} ]; do sleep 0.05; done"
    user_config(squad, json.dumps({"argv": ["sh", "-c", f"{wait}; {PLANNER}"]}))
    squad.lead("setup", "claude", "--install")
    claude = start_claude(squad)
    say(claude, "Spawn a review team")
    wait_for(lambda: turns_ended(squad), "the lead to be idle")
    assert squad.await_task("1", "in_progress")["owner"] == "ann"
    gate.touch()

    assert squad.await_file("by-ann") == "written\n"
    for name in ("ann", "critic"):
        squad.await_member(name, "stopped")
    say(claude, "Clean up")
    model.await_told('"state":"archived"')
    claude.stdin.close()
    assert claude.wait(PATIENCE) == 0
    assert squad.json("result")["outcome"] == "completed"
    wait_for(lambda: not squad.workers(), "all but the broker to end")


def test_the_tools_add_at_most_8_kb_to_claude_codes_first_request(squad, offline):
    model = offline([], "claude")

    def first_request():
        earlier = len(model.requests())
        claude = start_claude(squad)
        say(claude, "Hello")
        claude.communicate(timeout=PATIENCE)
        return json.dumps(model.requests()[earlier]["body"], separators=",:", ensure_ascii=False).encode()

    plain = first_request()
    squad.lead("setup", "claude", "--install")
    leading = first_request()
    assert b"mcp__squadbus__Spawn" in leading and b"lead a team of coding agents" in leading
    assert len(leading) - len(plain) <= 8000


def test_claude_code_is_briefed_again_when_it_has_compacted_its_conversation(squad, offline):
    model = offline([call("TeamCreate", "Make a team", name="crew"),
                     call("Spawn", '"name":"crew"', name="ann", agent="shell")], "claude")
    squad.lead("setup", "claude", "--install")
    claude = start_claude(squad)
    for number, text in enumerate(("Make a team", "/compact", "Go on"), 1):
        say(claude, text)
        wait_for(lambda: turns_ended(squad) == number, f"the turn for {text!r} to end")
    request = json.dumps(model.await_told("Go on")["body"]["messages"])
    assert "You lead the squadbus team crew" in request and r'\"name\":\"ann\"' in request
    assert "lead a team of coding agents" in request


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_lead_agent_is_briefed_again_in_the_turn_in_which_it_compacts(squad, offline, agent):
    model = offline([{**call("TaskList", "> Look"), "usage": {"input": 990_000}}], agent)
    members = {"ann": {"agent": "command", "argv": squad.new_puppet().argv}}
    name = blueprint(squad, json.dumps({"members": members, "tasks": {"paint": {"prompt": "Paint."}}}))
    squad.lead("run", name, "--yes", "--detach", "--lead", agent)
    squad.lead("send", "lead-agent", "Look")
    again = model.await_told("That is your briefing again")
    assert "You lead this team on the user's behalf" in "".join(again["user"])
    assert squad.await_member("lead-agent", "idle")["compactions"] == 1


@pytest.mark.parametrize("agent, words", ONE_PROMPT.items())
def test_other_agents_find_the_tools_where_setup_puts_them(squad, offline, agent, words):
    offline([call("TeamCreate", "Make a team", name="crew", lease="45s")], agent)
    squad.lead("setup", agent, "--install")
    said = squad.popen(agent, *words, "Make a team").communicate(timeout=3 * PATIENCE)
    # `lease` is one of the arguments that the tool does not list.
    assert [(team["name"], team["lease"]) for team in squad.json("team", "list")] == [("crew", "45s")], said


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_the_workers_of_an_agent_that_withholds_variables_get_those_that_they_need(squad, offline, agent):
    offline([call("TeamCreate", "Make a team", name="crew"),
             call("Spawn", "outcome", name="sh", agent="shell")], agent)
    needed = {"CLAUDE_CODE_OAUTH_TOKEN": "login", "ANTHROPIC_AUTH_TOKEN": "key",
              "CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "north", "AWS_SECRET_ACCESS_KEY": "cloud",
              "ftp_proxy": "http://ann:pw@127.0.0.1:9",
              "NODE_EXTRA_CA_CERTS": "/etc/ssl/certs/ca-certificates.crt"}
    env = {**needed, "OTHER_TOKEN": "hush"}
    squad.lead("setup", agent, "--install", env=env)
    said = squad.popen(agent, *ONE_PROMPT[agent], "Make a team", env=env).communicate(timeout=3 * PATIENCE)
    assert [member["name"] for member in squad.json("peers")] == ["sh"], said
    printed = squad.await_task(squad.add("Show", "--command", "env"), "completed")["result"].splitlines()
    assert {name: value for name, value in env.items() if f"{name}={value}" in printed} == needed


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_after_setup_a_reviewer_still_has_a_workers_tools_and_cannot_write(squad, offline, agent):
    model = offline([{"when": "review-job", "times": 1, "shell": "echo x >made; echo tried"},
                     call("TaskUpdate", "Read-only file system", taskId="1", status="completed")], agent)
    squad.lead("setup", agent, "--install")
    squad.team()
    squad.lead("spawn", "a", "--agent", agent, "--role", "reviewer")
    squad.await_task(squad.add("review-job"), "completed")
    assert list(squad.work.iterdir()) == [] and "TeamCreate" not in model.log.read_text()


def test_the_official_sdk_lists_and_calls_every_tool(squad):
    script = 'case $SQUADBUS_TURN in plan) echo "A plan";; task) echo at work; sleep 600;; esac'
    user_config(squad, json.dumps({"argv": ["sh", "-c", script], "grace": "2s"}))
    write(squad.user_home / ".config/squadbus/blueprints/writer.yaml",
          "members: {sh: {agent: shell, workspace: repo}}\ntasks: {t: {member: sh, command: touch new}}")
    Repository.create(squad)
    client = squad.popen(shutil.which("node"), KIT / "sdk_client.mjs", AGENTS_BIN.parent, squad.bin / "lead")
    output, errors = client.communicate(timeout=3 * PATIENCE)
    assert client.returncode == 0, errors
    listed, results = json.loads(output).values()
    names = ["Continue", *(tool["name"] for tool in squad.json("call"))]
    assert sorted(listed) == sorted(results) == sorted(names)
    assert results["ReadState"]["content"] == "Kept" and results["Result"]["tasks"][0]["result"] == "Enough"
    assert results["Merge"]["files"] == ["new"]


def test_a_real_lead_agent_answers_a_real_worker_which_gets_none_of_the_leads_tools(squad, offline):
    model = offline([
        call("SendMessage", "Paint the fence", to="lead", message="Which colour?"),
        call("ReadInbox", '"text":"Which colour?"', wait_seconds=25),
        call("SendMessage", "> Which colour?", to="ann", message="Ultramarine"),
        {"when": '"state":"stored"', "from": "tool", "text": "Answered."},
        call("TaskUpdate", "Ultramarine", taskId="1", status="completed"),
    ], "claude")
    squad.lead("setup", "claude", "--install")
    name = blueprint(squad, "members: {ann: {role: engineer}}\ntasks: {paint: {prompt: Paint the fence}}")
    squad.lead("run", name, "--yes", "--lead", "claude", patience=3 * PATIENCE)
    assert [(one["from"], one["to"], one["state"]) for one in squad.json("messages")[:2]] == [
        ("ann", "lead-agent", "read"), ("lead-agent", "ann", "read")]
    offered = json.dumps([request["tools"] for request in model.requests()])
    assert "TaskUpdate" in offered and "TeamCreate" not in offered


def test_a_role_from_an_agent_file_sets_claude_codes_prompt_model_and_tools(squad, offline):
    secret = write(squad.work / "notes.txt", "unreadable words")
    model = offline([call("Read", "Look around", file_path=str(secret))], "claude")
    write(squad.user_home / ".claude/agents/scout.md",
          "---\nname: scout\ntools: Grep\nmodel: small\n---\nTread softly.")
    squad.team()
    squad.lead("spawn", "ann", "--role", "scout")
    squad.lead("send", "ann", "Look around")
    wait_for(lambda: len(model.requests()) > 1, "the tool's result")
    first = model.requests()[0]
    assert "haiku" in first["model"] and "Tread softly." in json.dumps(first["body"])
    assert not model.told("unreadable words")
