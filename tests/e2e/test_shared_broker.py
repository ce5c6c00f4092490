"""P8 for leads that were invited with --read-only or --hosts, and who is recorded as the actor."""

import pytest
from blueprints import write
from crew import WRITER, Repository
from machines import Machine, join, listen
from wire import REQUESTS, Wire, public_of, secret_for

LEAD_REQUESTS = {op: request for op, request in REQUESTS.items() if "lead" in request["who"]}
# All that a lead with --hosts may send without naming a team.
TEAMLESS = {"ping", "broker_status", "list_teams", "list_fleet", "team_await", "team_create", "rehearse",
            "model_admit", "worktree_check"}


@pytest.fixture
def prod(squad):
    listen(squad)
    join(squad, "live", labels=("role=web", "env=prod"))
    squad.team(name="prod")
    squad.shell("s", "--hosts", "live")


def wired_lead(squad, name, **limits):
    token, secret = secret_for(f"{name}/token"), secret_for(name)
    Wire(squad).call("invite", name=name, kind="lead", key=public_of(token), **limits)
    Wire(squad, token).call("join", key=public_of(secret))
    return Wire(squad, secret, team="prod")


def invited_lead(squad, name, *flags):
    machine = Machine(squad, name)
    machine.lead("join", squad.json("invite", name, *flags)["token"])
    return machine


def forbidden(wire, ops):
    return {op for op in ops if wire.exchange(wire.request(op)).get("code") == "forbidden"}


def test_a_read_only_lead_reads_everything_and_changes_nothing(squad, prod):
    before = squad.events()
    wire = wired_lead(squad, "wire", read_only=True)
    changing = {op for op, traits in LEAD_REQUESTS.items() if traits.get("writes") or traits.get("service")}
    answered_at_once = {op for op, request in LEAD_REQUESTS.items() if not request.get("waits")}
    assert forbidden(wire, changing | answered_at_once) == changing - {"broker_status", "blob_get"}

    viewer = invited_lead(squad, "viewer", "--read-only")
    for words in (("status",), ("events",), ("peers",), ("logs", "s"), ("result",), ("host", "list")):
        viewer.lead(*words, "--team", "prod")
    assert "--read-only" in viewer.json("exec", "--hosts", "all", "--", "true", status=3)["error"]["message"]
    assert viewer.lead("broker", "backup", "copy", status=None).returncode != 0
    assert squad.events() == before and "read-only" in squad.lead("host", "list").stdout


def test_a_lead_with_some_hosts_has_no_request_for_anything_else(squad, prod):
    join(squad, "trial", labels=("env=staging",))
    wire = wired_lead(squad, "ann", hosts=["env=staging"])
    wire.call("model_admit", key=public_of(secret_for("model")))
    squad_wire = Wire(squad, team="prod")
    squad_wire.call("team_entrust", key=public_of(secret_for("model")))
    model = Wire(squad, secret_for("model"), team="prod")
    closed = set(LEAD_REQUESTS) - TEAMLESS
    assert forbidden(wire, closed) == forbidden(model, closed) == closed
    assert wire.call("list_teams") == model.call("list_teams") == {}
    rehearsal = {"op": "team_stop", "team_id": squad_wire.call("team_get")["id"]}
    assert wire.exchange(wire.request("rehearse", **rehearsal))["code"] == "forbidden"
    team = {"directory": "/", "host_key": public_of(secret_for("host")), "host_name": "live"}
    assert wire.refusal("team_create", name="t", backlog=1, **team).code == "forbidden"
    wire.call("team_create", name="t", **team)
    assert {host["name"] for host in wire.call("list_hosts", {"team": "t"})["hosts"]} == {"ann@live", "trial"}


def test_a_lead_with_some_hosts_works_there_under_its_own_name(squad, prod):
    trial = join(squad, "trial", labels=("role=web", "env=staging"))
    ann = invited_lead(squad, "ann", "--hosts", "env=staging")
    for selector in ("all", "role=web", "!env=prod", "*"):
        assert [row["host"] for row in ann.json("exec", "--hosts", selector, "--", "true")] == ["trial"]
    assert ann.json("exec", "--hosts", "trial,live", "--", "true", status=3)["error"]["code"] == "forbidden"
    assert "for ann, runs: true" in trial.said() and "for ann, has ended: " in trial.said()
    assert ann.lead("broker", "backup", "copy", status=None).returncode != 0
    assert ann.json("run", "audit", "--hosts", "all", status=None)["findings"]
    assert {entry["schedule"] for entry in squad.json("audit", "history")} == {"ann.manual"}

    ann.lead("team", "create", "t", "--hook", f'TaskCreated=touch {squad.work}/hook-"$MACHINE"')
    ann.lead("spawn", "s", "--agent", "shell", "--hosts", "role=web")
    squad.lead("task", "add", "Theirs", "--command", "echo theirs", "--team", "t")
    ann.lead("wait")
    assert "for lead, runs: echo theirs" in trial.said() and not list(squad.work.glob("hook-*"))
    squad.lead("host", "label", "trial", "env=prod")
    assert ann.json("task", "add", "Late", "--command", "true")["stuck"]
    actors = {(event["type"], event["actor"]) for event in squad.events("--team", "t")}
    assert {("team_created", "ann"), ("task_created", "lead"), ("task_completed", "member:s")} <= actors
    assert all(actor for _, actor in actors) and "by ann" in squad.lead("events", "--team", "t").stdout
    ann.lead("stop", status=None)
    assert squad.refused("resume", "--team", "t")["code"] == "forbidden"


def test_another_leads_machine_uses_no_path_or_command_of_a_limited_leads_team(squad, prod):
    ann = invited_lead(squad, "ann", "--hosts", "env=prod")
    ours = Repository.create(squad)
    ann.lead("team", "create", "theirs", "--notify", "true")
    assert squad.refused("notifier", "--team", "theirs")["code"] == "forbidden"
    assert squad.refused("spawn", "w", "--agent", "shell", "--worktree", "--team", "theirs")["code"] == \
        "forbidden"

    # The team names our directory, as it would if both machines had the same paths.
    squad.lead("run", write(squad.user_home / "b.yaml", WRITER), "--team", "t", "--yes", "--",
               "sh", "-c", "echo new > new", env=ann.env)
    squad.lead("team", "create", "here", env=ann.env)
    assert squad.json("status")["team"]["name"] == "prod"
    before = ours.branches()
    assert "new" in squad.lead("diff", "--team", "t", env=ann.env).stdout
    for words in (("diff",), ("pr",), ("merge", "--into", "main")):
        assert squad.refused(*words, "--team", "t")["code"] == "forbidden"
    squad.lead("result", "--team", "t")
    assert ours.branches() == before and ours.files("main") == ["README.md"]
