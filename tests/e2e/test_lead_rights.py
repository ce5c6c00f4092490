"""What a model's lead may do, as the broker enforces it, and what waits for a person."""

import pytest
from blueprints import repository_config, user_config
from mcp_client import McpClient
from wire import Wire, public_of, secret_for, wired_team


@pytest.fixture
def lead(squad):
    return McpClient(squad)


def test_it_runs_only_its_own_teams_and_one_that_is_handed_to_it(squad, lead):
    squad.team(name="persons")
    (squad.work / "sub").mkdir()
    McpClient(squad, cwd=squad.work / "sub").call("TeamCreate", name="elsewhere")
    for team in ("persons", "elsewhere"):
        assert lead.refused("TaskCreate", team=team, subject="x")["code"] == "forbidden"
    assert lead.call("Status", all=True) == []
    assert McpClient(squad, "--team", "persons").call("TaskCreate", subject="x")["id"] == "1"


def test_a_program_of_its_choice_runs_only_after_a_persons_yes(squad, lead):
    lead.call("TeamCreate", name="t")
    puppet = squad.new_puppet()
    yes, no = (lead.call("Spawn", name=name, argv=puppet.argv)["approval"] for name in ("ann", "bob"))
    assert puppet.argv[-1] in squad.lead("approvals").stdout and squad.json("peers") == []
    for answer in (True, False):
        assert lead.refused("Decide", id=yes["id"], approve=answer)["code"] == "forbidden"
    response = {"type": "plan_approval_response", "request_id": yes["id"], "approve": True}
    assert lead.refused("SendMessage", to="ann", message=response)["code"] == "forbidden"

    squad.lead("approve", yes["id"])
    squad.lead("reject", no["id"], "One is enough")
    approved, rejected = lead.call("ReadInbox")
    assert approved["approve"] and not rejected["approve"] and "One is enough" in rejected["text"]
    lead.call("TaskCreate", subject="Work")
    puppet.turn("task")
    assert [member["name"] for member in squad.json("peers")] == ["ann"]


def test_a_command_runs_once_and_only_after_a_persons_yes(squad, lead):
    lead.call("TeamCreate", name="t")
    lead.spawn("sh", agent="shell")
    approval = lead.call("RunCommand", subject="Harmless", command="echo ran >>log\nexit 1")["approval"]
    assert r'"echo ran >>log\nexit 1"' in approval["text"] and lead.call("TaskList") == []
    squad.lead("approve", approval["id"])
    squad.await_task("1", "failed")
    assert lead.refused("TaskUpdate", taskId="1", status="pending")["code"] == "forbidden"
    assert (squad.work / "log").read_text() == "ran\n"


@pytest.mark.parametrize("asked, field, granted", [
    ({"gate": ["make more"]}, "gates", ["make test", "make more"]),
    ({"hook": {"TaskCreated": "true"}}, "hooks", [{"event": "TaskCreated", "command": "true"}]),
    ({"budget": "3Mtok"}, "budget", "3Mtok"),
    ({"budget": "1usd"}, "budget", "1usd"),
])
def test_a_teams_terms_beyond_the_settings_wait_for_a_person(squad, lead, asked, field, granted):
    user_config(squad, "gate: make test\nbudget: 2Mtok")
    before = lead.call("TeamCreate", name="no", **asked)
    assert (before["gates"], before.get("hooks"), before["budget"]) == (["make test"], None, "2Mtok")
    assert "approval 1" in lead.refused("Spawn", name="sh", agent="shell")["message"]
    squad.lead("reject", "1", "No", "--team", "no")
    assert lead.call("Status")["team"].get(field) == before.get(field)

    lead.call("TeamCreate", name="yes", **asked)
    squad.lead("approve", "1", "--team", "yes")
    assert lead.call("Status")["team"][field] == granted


def test_another_writable_path_opens_only_after_a_persons_yes(squad, lead):
    (squad.user_home / "cache").mkdir()
    approval = lead.call("TeamCreate", name="t", sandbox_writable=["~/cache"])["approval"]
    assert str(squad.user_home / "cache") in approval["text"]
    squad.lead("approve", approval["id"])
    squad.busy("ann").sh("touch ~/cache/made")


@pytest.mark.parametrize("asked, line", [
    ({"sandbox": "none"}, 'sandbox: "none"'),
    ({"agent": "acp", "argv": ["cat"]}, 'argv: ["cat"]'),
    ({"agent": "acp", "argv": ["x"], "worker_budget": "2Mtok"}, 'budget: "2Mtok"'),
    ({"agent": "acp", "argv": ["x"], "permissions": "auto"}, 'permissions: "auto"'),
])
def test_a_member_beyond_the_settings_waits_for_a_person(squad, lead, asked, line):
    user_config(squad, "argv: cat\nworker_budget: 1Mtok\npermissions: ask")
    lead.call("TeamCreate", name="t")
    assert line in lead.call("Spawn", name="ann", **asked)["approval"]["text"]
    assert squad.json("peers") == []


def test_it_may_exclude_more_tools_than_the_user_but_not_fewer(squad, lead):
    user_config(squad, "argv: cat\nexclude_tools: Bash,Web*")
    lead.call("TeamCreate", name="t")
    approval = lead.call("Spawn", name="ann", exclude_tools=["Bash"])["approval"]
    assert 'exclude_tools: ["Bash"]' in approval["text"]
    lead.spawn("bob", exclude_tools=["Edit", "Web*", "Bash"])
    assert lead.spawn("cat")["exclude_tools"] == ["Bash", "Web*"]


def test_what_trusted_settings_say_needs_no_approval(squad, lead):
    repository_config(squad, "argv: cat\nsandbox: none\ngate: true\nbudget: 2Mtok\nhook: {TaskCreated: true}")
    assert lead.refused("TeamCreate", name="t")["code"] == "untrusted"
    squad.lead("trust")
    assert lead.call("TeamCreate", name="t", budget="1Mtok")["gates"] == ["true"]
    assert lead.spawn("ann")["sandbox"] == "none"
    assert squad.json("approvals", "--all") == []


def test_a_yes_that_cannot_take_effect_leaves_the_approval_open(squad, lead):
    lead.call("TeamCreate", name="t")
    approval = lead.call("Spawn", name="ann", argv=["cat"])["approval"]
    squad.shell("ann")
    assert "already has a member" in squad.refused("approve", approval["id"])["message"]
    assert squad.json("reject", approval["id"], "Too late")["state"] == "rejected"


def test_the_broker_holds_the_key_to_its_rights_whatever_the_client(squad):
    team = wired_team(squad, budget="10tok")
    secret = secret_for("model")
    team.lead.call("model_admit", key=public_of(secret), mandate={
        "directory": "/here", "gates": ["make"], "member": {"name": "any", "agent": "command"}})
    model = Wire(squad, secret, team="t")
    assert model.refusal("team_get").code == "forbidden"
    team.lead.call("team_entrust", key=public_of(secret))
    for op, fields in [("broker_stop", {}), ("team_purge", {}), ("list_fleet", {}),
                       ("model_admit", {"key": public_of(secret)}),
                       ("team_entrust", {"key": public_of(secret)}),
                       ("member_spawn", {"name": "a", "agent": "claude", "leads": True}),
                       ("task_add", {"tasks": [{"subject": "x", "env": [{"name": "BASH_ENV"}]}]})]:
        assert model.refusal(op, **fields).code == "forbidden", op
    repeated = {"subject": "x", "command": "x", "escalates": True}
    assert model.refusal("petition_open", task=repeated).code == "forbidden"
    assert model.refusal("member_spawn", name="a", agent="claude", dir="/etc").code == "blocked"
    new = {"name": "u", "host_key": public_of(secret_for("host")), "host_name": "x", "directory": "/here"}
    assert model.refusal("team_create", **new).code == "blocked"
    new["gates"] = ["make"]
    assert model.refusal("team_create", **{**new, "directory": "/"}).code == "forbidden"
    assert model.refusal("team_create", **new, tasks=[{"subject": "x", "command": "x"}]).code == "blocked"
    assert model.call("team_create", **new)["name"] == "u"

    worker = team.worker("ann", agent="claude")
    worker.call("permission_ask", tool="Bash")
    worker.call("usage_report", tokens=11)
    questions = model.call("list_approvals")["approvals"]
    assert [model.refusal("approval_decide", id=one["id"], approve=True).code for one in questions] == [
        "forbidden", "forbidden"]


def test_a_models_key_and_its_teams_host_end_with_the_lead_that_admitted_it(squad):
    owner = wired_team(squad).lead
    token, guest, secret, host = map(secret_for, ("token", "guest", "model", "host"))
    owner.call("invite", name="laptop", kind="lead", key=public_of(token))
    Wire(squad, token).call("join", key=public_of(guest))
    Wire(squad, guest).call("model_admit", key=public_of(secret),
                            mandate={"directory": "/here", "member": {"name": "any", "agent": "command"}})
    model = Wire(squad, secret)
    model.call("team_create", name="u", host_key=public_of(host), host_name="x", directory="/here")
    owner.call("revoke", name="laptop")
    assert model.refusal("list_teams").code == Wire(squad, host).refusal("ping").code == "revoked"


def test_the_users_hooks_run_only_for_what_the_broker_would_grant(squad):
    created = "TaskCreated=echo created >>ran; ! grep -q Vague || exit 2"
    squad.team("--hook", created, "--hook", "TaskCompleted=echo completed >>ran")
    task = squad.add("Build", "--command", "true")
    (squad.work / "ran").unlink()
    lead = McpClient(squad, "--team", "t")
    assert lead.refused("TaskUpdate", taskId=task, status="completed")["code"] == "forbidden"
    assert lead.refused("RunCommand", subject="Job", command="true", owner="nobody")["code"] == "not_found"
    vague, job = (lead.call("RunCommand", subject=subject, command="true")["approval"]["id"]
                  for subject in ("Vague", "Job"))
    assert lead.refused("Decide", id=job, approve=True)["code"] == "forbidden"
    assert not (squad.work / "ran").exists()
    veto = squad.refused("approve", vague)
    assert veto["code"] == "vetoed" and "stays open" in veto["message"]
    squad.lead("reject", vague, "Be precise")
    squad.lead("approve", job)
    squad.refused("approve", job)
    assert [task["subject"] for task in squad.json("task", "list")] == ["Build", "Job"]
    assert (squad.work / "ran").read_text() == "created\n" * 2
