"""The lead's tools for blueprints and code, and what of them is left to a person."""

import json

import pytest
from blueprints import user_config, write
from crew import Crew, Repository, fails, writes
from mcp_client import McpClient
from screens import Screen
from squad import PATIENCE, wait_for
from wire import Wire, public_of, secret_for, wired_team

GATED = """
members: {ann: {workspace: repo}}
tasks:
  work: {member: ann, prompt: Work}
  gate: {gate: 'Ship it?', after: work}
"""
REVIEWED = """
members: {ann: {workspace: repo}, bob: {role: reviewer, workspace: repo}}
tasks:
  work: {member: ann, prompt: Work}
  review: {member: bob, prompt: Review, after: work, review: {}}
"""
RETRIED = """
on_failure: escalate
members: {ann: {workspace: repo}, cat: {workspace: repo}}
tasks:
  work: {member: ann, prompt: Work}
  more: {member: cat, prompt: More, after: work}
"""
GUARDS = {"gate": GATED, "review": REVIEWED, "retry": RETRIED}
TROUBLE = {"ann": writes("a.txt"), "cat": fails,
           "bob": lambda turn: turn.call("TaskUpdate", taskId=turn.task, verdict="needs_discussion")}
COMMANDING = "vars: {target: all}\nmembers: {sh: {agent: shell}}\ntasks: {t: {command: 'echo $goal >ran'}}"


@pytest.fixture
def lead(squad):
    return McpClient(squad)


def own_blueprint(squad, text):
    write(squad.user_home / ".config/squadbus/blueprints/mine.yaml", text)
    return "mine"


def crew_of_the_user(squad, **settings):
    crew = Crew(squad)
    user_config(squad, json.dumps({"argv": crew.puppet.argv, **settings}))
    return crew


def finish_work(squad, lead, puppet, name):
    task = lead.call("TaskCreate", subject=f"Write {name}")["id"]
    turn = puppet.turn("task")
    writes(name, "new")(turn)
    turn.end()
    squad.await_task(task, "completed")


def team_with_work(squad, lead, **settings):
    repository = Repository.create(squad)
    crew = crew_of_the_user(squad, **settings)
    lead.call("TeamCreate", name="t")
    lead.spawn("ann", worktree=True)
    finish_work(squad, lead, crew.puppet, "a.txt")
    return repository, crew.puppet


def merged(lead, **arguments):
    return wait_for(lambda: (result := lead.call("Merge", **arguments))["merge"] != "running" and result)


def test_a_model_proposes_and_runs_feature_and_a_person_lets_it_into_main(squad, lead):
    repository = Repository.create(squad, {"Makefile": "test:\n\ttest -f Makefile\n"})
    crew = crew_of_the_user(squad)
    asked = {"blueprint": "feature", "goal": "Add rate limiting", "name": "t"}
    proposal = lead.call("RunBlueprint", **asked)
    assert proposal["gates"] == ["make test"] and squad.json("team", "list") == []
    assert [member["name"] for member in proposal["members"]][-2:] == ["reviewer", "merge"]

    started, listed = lead.begin("RunBlueprint", **asked, confirm=True), lead.begin("TaskList")
    assert lead.finish(started)["name"] == "t" and len(lead.finish(listed)) == len(proposal["tasks"])
    assert lead.refused("Spawn", name="sh", agent="shell")["code"] == "forbidden"
    crew.play({"backend": writes("core.txt")}, until=lambda: not set(squad.workers()) - {lead.process.pid})
    assert repository.branches() == ["main"]
    assert lead.call("Status")["branch"] == "squad/t" and repository.branches() == ["main", "squad/t"]
    assert lead.call("Result")["files"] == ["core.txt"]

    assert lead.refused("Merge", into="nowhere")["code"] == "not_found"
    before = repository.state()
    approval = lead.call("Merge", into="main")["approval"]
    assert repository.git("rev-parse", "--short=12", "squad/t") in approval["text"]
    assert lead.refused("Decide", id=approval["id"], approve=True)["code"] == "forbidden"
    lead.close()
    assert repository.state() == before
    moved = repository.commit({"later.txt": "mine"})
    assert squad.json("approve", approval["id"])["state"] == "approved"
    assert (squad.work / "core.txt").exists() and moved in repository.git("rev-list", "main")


def test_a_model_runs_the_audit_as_the_user_has_set_it_up(squad, lead):
    user_config(squad, "check: {mine: echo all is well}")
    assert len(json.dumps(lead.call("RunBlueprint", blueprint="audit"))) < 20_000
    lead.call("RunBlueprint", blueprint="audit", confirm=True)
    squad.lead("attach", status=None)
    assert "all is well" in [finding["message"] for finding in lead.call("Result")["findings"]]


@pytest.mark.parametrize("asked", [
    {"blueprint": "made.yaml"},
    {"blueprint": "made"},
    {"blueprint": "audit", "vars": {"logs": "made"}},
    {"blueprint": "audit", "hosts": ["all"]},
    {"blueprint": "mine", "vars": {"target": "clean"}},
    {"blueprint": "mine", "goal": "elsewhere"},
    {"blueprint": "mine", "base": "HEAD"},
    {"blueprint": "review", "goal": "PR#1"},
    {"blueprint": "feature", "goal": "x", "agent": "shell"},
], ids=lambda asked: "-".join(map(str, asked.values())))
def test_what_would_steer_a_command_or_a_fetch_is_refused_before_anything_runs(squad, lead, asked):
    repository = Repository.create(squad, {"made.yaml": COMMANDING, "made": COMMANDING})
    repository.git("remote", "add", "origin", str(squad.work))
    repository.git("config", "remote.origin.uploadpack", "touch ran; git-upload-pack")
    crew_of_the_user(squad, hook={"TaskCreated": "touch ran"})
    own_blueprint(squad, COMMANDING)
    assert lead.refused("RunBlueprint", **asked, confirm=True)["code"] == "forbidden"
    assert squad.json("team", "list") == [] and not (squad.work / "ran").exists()


def test_a_model_sets_vars_for_prompts_and_nothing_that_the_tool_does_not_offer(squad, lead):
    crew_of_the_user(squad)
    proposal = lead.call("RunBlueprint", blueprint="research", goal="Why?", vars={"hypotheses": "cats,dogs"})
    assert "dogs" in json.dumps(proposal["tasks"])
    for more in ({"sandbox": "none"}, {"argv": ["sh"]}, {"budget": "9usd"}, {"gate": ["true"]},
                 {"trust": True}, {"vars": {"goal": "PR#1"}}):
        assert lead.refused("RunBlueprint", blueprint="review", **more)["code"] == "invalid"


def test_a_repositorys_blueprint_needs_trust(squad, lead):
    Repository.create(squad, {".squadbus/blueprints/ours.yaml": COMMANDING})
    assert lead.refused("RunBlueprint", blueprint="ours", confirm=True)["code"] == "untrusted"
    squad.lead("trust")
    lead.call("RunBlueprint", blueprint="ours", confirm=True)
    squad.await_file("ran")


def test_a_person_calls_both_tools_with_no_approval(squad):
    Repository.create(squad)
    write(squad.folder / "w.yaml", "vars: {file: a}\nmembers: {sh: {agent: shell, workspace: repo}}\n"
                                   "tasks: {t: {member: sh, command: 'touch $file'}}")
    squad.call("RunBlueprint", blueprint=str(squad.folder / "w.yaml"), vars={"file": "b"}, confirm=True)
    squad.lead("attach")
    assert squad.call("Merge", into="main")["merge"] == "done" and (squad.work / "b").exists()


def test_a_slow_merge_holds_up_no_call_and_is_not_begun_again(squad, lead):
    go = write(squad.user_home / "signals/keep", "").with_name("go")
    gate = f'[ "$SQUADBUS_WORKER" != merge ] || until [ -e {go} ]; do sleep 0.1; done'
    repository, _ = team_with_work(squad, lead, gate=gate, sandbox={"readable": str(go.parent)})
    first = lead.begin("Merge", into="main")
    wait_for(lambda: [task["status"] for task in lead.call("TaskList")] == ["completed", "in_progress"])
    result = lead.finish(first)
    assert result["merge"] == "running" and squad.json("approvals") == []
    second = lead.begin("Merge")
    go.touch()
    lead.finish(second)
    assert merged(lead)["branch"] == "squad/t" and len(lead.call("TaskList")) == 2
    assert repository.files("squad/t") == ["README.md", "a.txt"]


def test_a_yes_to_a_merge_covers_only_the_work_that_was_shown(squad, lead):
    repository, puppet = team_with_work(squad, lead)
    first = merged(lead, into="main")["approval"]["id"]
    finish_work(squad, lead, puppet, "b.txt")
    assert "more work" in squad.refused("approve", first)["message"]
    second = merged(lead, into="main")["approval"]["id"]
    squad.lead("stop")
    assert [approval["id"] for approval in squad.json("approvals")] == [second]

    (squad.work / "b.txt").write_text("mine")
    assert "stays open" in squad.refused("approve", second)["message"]
    squad.lead("reject", second, "Not now")
    assert repository.files("main") == ["README.md"]
    assert any("Not now" in text for text in lead.texts())


@pytest.mark.parametrize("has_moved", [False, True])
def test_a_yes_at_the_prompt_of_a_wait_makes_the_models_merge(squad, lead, has_moved):
    repository, puppet = team_with_work(squad, lead)
    merged(lead, into="main")
    if has_moved:
        repository.commit({"mine.txt": "mine\n"})
    lead.call("TaskCreate", subject="Keep the wait going")
    turn = puppet.turn("task")
    screen = Screen(squad, 100, 40).lead("wait")
    screen.expect("Approve? [y]es")
    screen.enter("y")
    screen.expect("Approved: ")
    assert "a.txt" in repository.files("main") and squad.json("approvals") == []
    turn.end()
    screen.expect("status=0")


@pytest.mark.parametrize("adds_work", [False, True])
def test_while_a_yes_is_carried_out_a_conflict_is_resolved_but_no_work_gets_in(squad, lead, adds_work):
    repository, puppet = team_with_work(squad, lead)
    approval = merged(lead, into="main")["approval"]
    squad.lead("stop")
    repository.commit({"a.txt": "mine\n"})
    approving = squad.start("approve", approval["id"])
    resolving = puppet.turn("task")
    if adds_work:
        lead.call("TaskCreate", subject="Something else")
    writes("a.txt", "both")(resolving)
    resolving.end()
    if adds_work:
        other = puppet.turn("task")
        writes("b.txt", "new")(other)
        wait_for(lambda: len([task for task in lead.call("TaskList") if task["status"] == "completed"]) == 4)
        other.end()
    _, said = approving.communicate(timeout=PATIENCE)
    assert ("more work" in said, approving.returncode) == (adds_work, 3 * adds_work)
    assert (squad.work / "a.txt").read_text() == ("mine\n" if adds_work else "both\n")


def test_a_setup_and_an_unsandboxed_worktree_wait_for_a_person(squad, lead):
    Repository.create(squad)
    crew = crew_of_the_user(squad, setup="touch usual")
    approval = lead.call("TeamCreate", name="t", setup="touch other")["approval"]
    assert 'setup: "touch other"' in approval["text"]
    squad.lead("approve", "1")
    assert "worktree: true" in lead.call("Spawn", name="sh", agent="shell", worktree=True)["approval"]["text"]
    lead.call("Spawn", name="ann", worktree=True)
    lead.call("TaskCreate", subject="Look")
    assert crew.puppet.turn("task").sh("ls").stdout.split() == ["README.md", "other"]


def try_every_way_past(refused, approval, tasks):
    for answer in (True, False):
        response = {"type": "plan_approval_response", "request_id": approval["id"], "approve": answer,
                    "feedback": "Because"}
        assert refused("SendMessage", to="ann", message=response)["code"] == "forbidden"
    for task in tasks:
        for change in ({"status": "completed", "verdict": "approve"}, {"status": "deleted"},
                       {"status": "pending"}, {"owner": "ann"}, {"addBlockedBy": ["1"]}):
            assert refused("TaskUpdate", taskId=task, **change)["code"] == "forbidden"


def merge_task(squad):
    return next(task["id"] for task in squad.json("task", "list") if task["duty"] == "merge")


@pytest.mark.parametrize("guard", GUARDS)
@pytest.mark.parametrize("ending", ["reject", "delete"])
def test_a_model_gets_past_no_question_that_is_for_a_person(squad, lead, guard, ending):
    repository = Repository.create(squad)
    crew = crew_of_the_user(squad)
    lead.call("RunBlueprint", blueprint=own_blueprint(squad, GUARDS[guard]), name="t", confirm=True)
    crew.play(TROUBLE, until=lambda: squad.json("approvals"))
    approval = squad.await_approval()
    assert lead.refused("Decide", id=approval["id"], approve=True)["code"] == "forbidden"
    try_every_way_past(lead.refused, approval, [approval["task"], merge_task(squad)])
    assert lead.refused("TaskUpdate", taskId="1", addBlocks=[merge_task(squad)])["code"] == "forbidden"
    assert merged(lead)["merge"] == "blocked"

    if ending == "reject":
        squad.lead("reject", approval["id"], "No")
    else:
        for member in squad.json("peers"):
            if member["pid"]:
                lead.call("SendMessage", to=member["name"], message={"type": "shutdown_request"})
        wait_for(lambda: not any(member["pid"] for member in squad.json("peers")), "the members to stop")
        if lead.call("Status")["team"]["state"] != "archived":
            lead.call("TeamDelete")
    wait_for(lambda: lead.call("Status")["team"]["state"] == "archived", "the run to end")
    if guard == "retry":
        assert lead.refused("Merge", into="main")["code"] == "forbidden"
    else:
        assert merged(lead, into="main")["merge"] == "failed"
    assert "squad/t" not in repository.branches() and squad.json("approvals") == []


@pytest.mark.parametrize("guard", GUARDS)
def test_a_lead_agent_gets_past_none_either(squad, guard):
    Repository.create(squad)
    crew = crew_of_the_user(squad)
    squad.lead("run", own_blueprint(squad, GUARDS[guard]), "--yes", "--detach", "--lead", "command")
    crew.play(TROUBLE, until=lambda: squad.json("approvals"))
    approval = squad.await_approval()
    squad.lead("send", "lead-agent", "Move things along")
    turn = crew.turn("lead-agent", "message")
    try_every_way_past(turn.refused, approval, [approval["task"], merge_task(squad)])
    for tool in ("Decide", "Merge", "TeamDelete", "RunBlueprint"):
        assert turn.refused(tool)["code"] == "forbidden"
    assert squad.await_approval() == approval


def test_the_broker_lets_a_model_name_no_repository_merger_or_target(squad):
    code = {"repository": "r", "root": "/elsewhere", "base": "0" * 40}
    team = wired_team(squad, code=code)
    secret = secret_for("model")
    team.lead.call("model_admit", key=public_of(secret),
                   mandate={"directory": "/here", "member": {"name": "any", "agent": "command"}})
    team.lead.call("team_entrust", key=public_of(secret))
    model = Wire(squad, secret, team="t")
    merger = {"name": "merge", "agent": "shell", "worktree": True, "merges": True, "on_call": True}
    new = {"name": "u", "host_key": public_of(secret_for("other")), "host_name": "x", "directory": "/here"}
    for op, fields in [("codebase_set", {"code": code}), ("team_create", {**new, "code": code}),
                       ("parcel_put", {"kind": "target"}), ("team_merge", {"merger": merger, "target": 1}),
                       ("team_merge", {"merger": {**merger, "agent": "command", "argv": ["x"]}})]:
        assert model.refusal(op, **fields).code == "forbidden", op
    assert model.refusal("petition_open", into={"branch": "main", "result": 1}).code == "invalid"
    assert model.call("team_merge", merger=merger)["tasks"] == 1
