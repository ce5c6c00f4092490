"""Which host a member runs on, and what a host lets it do."""

import json
import signal

import pytest
from machines import Machine, await_host, join, listen
from squad import PATIENCE, wait_for

WHERE = 'echo "$MACHINE"'
HOLD = 'echo > "$HOME/busy"; until test -e "$HOME/go"; do sleep 0.02; done'


@pytest.fixture(autouse=True)
def listening(squad, request):
    if "without_tcp" not in request.node.name:
        listen(squad)


def run_where(squad, *flags):
    return squad.await_task(squad.add("where", "--command", WHERE, *flags), "completed")


def test_members_go_by_name_and_label_and_spread_out(squad):
    for name, role in (("web1", "web"), ("web2", "web"), ("db", "db")):
        join(squad, name, labels=[f"role={role}"])
    squad.team()
    assert [squad.shell(name, "--hosts", "ROLE=web")["host"] for name in "ab"] == ["web1", "web2"]
    assert squad.shell("c", "--hosts", "all")["host"] == "db"
    assert squad.shell("d")["host"] not in ("web1", "web2", "db")
    for selector, expected in (("WEB2", "web2\n"), ("role=db", "db\n"), ("local", "\n")):
        assert run_where(squad, "--hosts", selector)["result"] == expected
    assert "  | web2\n" in squad.lead("logs", "b").stdout
    assert "did you mean 'role=db'" in squad.refused("task", "add", "x", "--hosts", "web1,role=dv")["message"]


def test_a_remote_member_works_in_an_empty_folder_of_the_workdir(squad):
    machine = join(squad, "web", "--workdir", "jobs")
    (squad.work / "local-file").touch()
    squad.team()
    squad.agent("w", "ls -A; touch made; dirname $PWD", "--hosts", "web")
    assert squad.await_task(squad.add("look"), "completed")["result"] == f"{machine.folder}/jobs\n"
    squad.lead("stop")
    assert [path.name for path in machine.folder.glob("jobs/*/*")] == ["made"]
    assert list(machine.home.glob("host/workers/*")) == []


def test_a_member_that_fits_nowhere_says_why_and_starts_when_it_does(squad):
    machine = join(squad, "web", "--allow-agent", "shell")
    squad.team()
    assert "--allow-agent" in squad.agent("w", "true", "--hosts", "web")["reason"]
    assert "claude" in squad.json("spawn", "c", "--agent", "claude", "--hosts", "web")["reason"]
    task = squad.add("think", "--owner", "w")
    assert "--allow-agent" in squad.task(task)["stuck"]

    machine.daemon.terminate()
    machine.ends(0)
    assert "web is offline" in squad.task(task)["stuck"]
    machine.start("host", "--reset-limits")
    squad.await_task(task, "completed")
    assert "--allow-unsandboxed" in squad.agent("u", "true", "--hosts", "web", "--sandbox", "none")["reason"]


def test_a_task_that_its_member_cannot_reach_is_stuck(squad):
    join(squad, "web")
    squad.team()
    squad.shell("w")
    assert "may not" in squad.task(squad.add("x", "--command", "true", "--hosts", "web"))["stuck"]
    squad.shell("far", "--hosts", "web")
    assert squad.await_task("1", "completed")["host"] == "web"


def test_a_hosts_limit_is_shared_by_teams_which_park_each_others_idle_members(squad):
    join(squad, "web", "--max-workers", "1")
    for team in ("one", "two"):
        squad.team(name=team)
        squad.agent("w", "true", "--hosts", "web", "--team", team)
    assert "web is at its limit of 1" in squad.json("peers", "--team", "two")[0]["reason"]
    for team in ("two", "one", "two"):
        squad.add("work", "--team", team)
        squad.lead("wait", "--team", team)
        assert squad.json("host", "list")[0]["seated"] == 1


def test_a_teams_limit_holds_across_hosts(squad):
    for name in ("a", "b"):
        join(squad, name)
    squad.team("--max-workers", "1")
    squad.agent("first", "true", "--hosts", "a")
    assert "the team is at its limit" in squad.agent("second", "true", "--hosts", "b")["reason"]
    squad.await_task(squad.add("x", "--owner", "second"), "completed")
    assert [host["seated"] for host in squad.json("host", "list")] == [0, 1]


def test_draining_lets_a_task_end_and_then_moves_its_member(squad):
    first = join(squad, "a")
    squad.team()
    squad.shell("w", "--hosts", "all")
    join(squad, "b")
    held = squad.add("held", "--command", HOLD)
    squad.await_file(first.folder / "busy")
    assert squad.json("host", "drain", "a")["state"] == "draining"
    later = squad.add("later", "--command", WHERE)
    (first.folder / "go").touch()
    assert squad.await_task(held, "completed")["host"] == "a"
    assert squad.await_task(later, "completed")["result"] == "b\n"
    assert squad.json("host", "drain", "a", "--undo")["state"] == "online"


def test_a_task_moves_when_its_host_dies(squad):
    first = join(squad, "a")
    squad.team("--lease", "2s")
    squad.shell("w", "--hosts", "all")
    second = join(squad, "b")
    (second.folder / "go").touch()
    task = squad.add("held", "--command", HOLD, "--attempts", "2")
    squad.await_file(first.folder / "busy")
    first.daemon.kill()
    assert squad.await_task(task, "completed")["host"] == "b"
    await_host(squad, "a", "offline")


def test_a_worker_cannot_read_another_hosts_commands(squad):
    for name in ("a", "b"):
        join(squad, name)
    squad.team()
    squad.shell("on-a", "--hosts", "a")
    squad.shell("on-b", "--hosts", "b")
    squad.await_task(squad.add("private", "--command", "echo hunter2", "--owner", "on-a"), "completed")
    spy = """worker-shim call TaskList
             for tool in TaskGet TaskUpdate; do worker-shim call $tool '{"taskId": 1}' 2>/dev/null; done; :"""
    seen = squad.await_task(squad.add("spy", "--command", spy, "--owner", "on-b"), "completed")["result"]
    listed, *refusals = map(json.loads, seen.splitlines())
    assert [task["subject"] for task in listed] == ["spy"]
    assert [refusal["error"]["code"] for refusal in refusals] == ["forbidden", "forbidden"]


def test_an_audit_only_host_runs_its_own_probes_and_checks_and_nothing_else(squad):
    checks = squad.folder / "checks"
    checks.mkdir()
    (checks / "check_backup").write_text("#!/bin/sh\necho 'backup is old'; exit 1\n")
    (checks / "check_backup").chmod(0o755)
    join(squad, "web", "--audit-only", "--checks", checks)
    mark = squad.folder / "ran"
    (squad.work / "audit.yaml").write_text(f"""
        members: {{w: {{agent: shell, hosts: [web]}}}}
        hooks: {{TaskCompleted: touch {mark}}}
        tasks:
          memory: {{member: w, probe: memory, check: memory}}
          backup: {{member: w, command: check_backup, check: backup}}
          own: {{member: w, command: touch {mark}, check: own}}
          plain: {{member: w, command: touch {mark}}}""")
    report = squad.json("run", "audit.yaml", status=1)
    findings = {finding["check"]: finding for finding in report["findings"]}
    assert "of memory is in use" in findings["memory"]["message"]
    assert (findings["backup"]["severity"], findings["backup"]["message"]) == ("warning", "backup is old")
    assert findings["own"]["severity"] == "unknown" and "--audit-only" in findings["own"]["message"]
    assert "--audit-only" in report["tasks"][3]["stuck"]
    assert not mark.exists()


@pytest.mark.parametrize("where", ["with_tcp", "without_tcp"])
def test_a_manual_member_runs_where_the_user_starts_it_and_ends_with_its_team(squad, where):
    squad.team()
    member = squad.agent("w", 'echo "$MACHINE in $PWD"', "--manual")
    task = squad.add("think")
    assert (member["state"], squad.task(task)["stuck"]) == ("cold", None)
    pane = Machine(squad, "pane")
    pane.start(*member["command"].split()[1:])
    assert squad.await_task(task, "completed")["result"] == f"pane in {pane.folder}\n"
    assert "has been used" in Machine(squad, "other").refused("run", member["token"])
    squad.lead("stop")
    assert "w has stopped" in pane.ends(0)
    assert squad.json("host", "list") == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_manual_member_stops_with_its_process(squad, ending):
    squad.team("--lease", "2s")
    pane = Machine(squad, "pane")
    pane.start("run", "--join", squad.shell("w", "--manual")["token"])
    squad.await_member("w", "idle")
    pane.daemon.send_signal(ending)
    squad.await_member("w", "stopped")
    assert "w has stopped" in squad.task(squad.add("x", "--command", "true"))["stuck"]
    wait_for(lambda: not any("run" in argv for argv in squad.workers().values()))


def test_a_host_that_returns_with_a_lower_limit_starts_no_more_than_that(squad):
    machine = join(squad, "web")
    squad.team("--lease", "5m")
    machine.daemon.kill()
    machine.daemon.wait()
    spawns = [squad.start("spawn", name, "--agent", "command", "--hosts", "web", "--", "true")
              for name in "abc"]
    wait_for(lambda: squad.json("host", "list")[0]["seated"] == 3, "all to be placed")
    machine.start("host", "--max-workers", "1")
    for spawn in spawns:
        spawn.communicate(timeout=PATIENCE)
    assert sorted(member["state"] for member in squad.json("peers")) == ["cold", "cold", "idle"]


def test_a_restore_does_not_bring_back_a_hosts_earlier_limits(squad):
    machine = join(squad, "web")
    squad.lead("broker", "backup", "backup")
    machine.daemon.terminate()
    machine.ends(0)
    machine.start("host", "--max-workers", "1")
    await_host(squad, "web")
    squad.lead("broker", "stop")
    squad.lead("broker", "restore", "backup")
    wait_for(lambda: squad.json("host", "list")[0]["capacity"] == 1, "the limit to be known again")


def test_a_members_folder_stays_only_if_it_holds_something(squad):
    machine = join(squad, "web")
    squad.team()
    for name in ("tidy", "writer"):
        squad.shell(name, "--hosts", "web")
    squad.await_task(squad.add("write", "--command", "touch work.txt", "--owner", "writer"), "completed")
    squad.lead("stop")
    [kept] = (machine.home / "work").iterdir()
    assert (kept / "work.txt").exists()
