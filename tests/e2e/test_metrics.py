"""`lead broker metrics`."""

import subprocess

import pytest
from engine import TOOLS
from machines import await_host, join, listen


def metrics(squad):
    lines = squad.lead("broker", "metrics").stdout.splitlines()
    samples = (line.split() for line in lines if not line.startswith("#"))
    return {name.removeprefix("squadbus_"): float(value) for name, value in samples}


def states(found, name):
    return {key.split('"')[1]: value for key, value in found.items() if key.startswith(name + "{") and value}


def test_without_a_broker_it_says_so_and_starts_none(squad):
    assert metrics(squad) == {"up": 0}
    assert not squad.json("broker", "metrics")["running"]
    assert not squad.json("broker", "status")["running"]


def test_it_counts_what_the_broker_holds_by_state(squad):
    listen(squad)
    join(squad, "here")
    join(squad, "gone").daemon.terminate()
    await_host(squad, "gone", "offline")
    squad.team(name="old")
    squad.add("Not counted")
    squad.lead("stop", "--now", status=None)
    squad.team()
    squad.shell("sh")
    squad.await_task(squad.add("Pass", "--command", "true"), "completed")
    failed = squad.await_task(squad.add("Fail", "--command", "false"), "failed")
    squad.add("Stuck", "--command", "true", "--after", failed["id"])
    squad.busy("ann", "--plan").end("My plan")
    squad.await_approval()
    squad.await_member("ann", "waiting")

    found = metrics(squad)
    assert states(found, "teams") == {"running": 1, "archived": 1}
    assert states(found, "members") == {"idle": 1, "waiting": 1}
    assert states(found, "tasks") == {"completed": 1, "failed": 1, "pending": 1, "in_progress": 1}
    assert states(found, "approvals") == {"open": 1}
    assert states(found, "hosts") == {"online": 1, "offline": 1}
    assert (found["up"], found["stuck_tasks"], found['members{state="lost"}']) == (1, 1, 0)
    assert found["store_bytes"] > 0
    assert {"state": "open", "count": 1} in squad.json("broker", "metrics")["approvals"]


def test_the_counters_follow_requests_refusals_and_commits(squad):
    squad.team()
    before = metrics(squad)
    squad.add("One")
    squad.refused("task", "get", 99)
    after = metrics(squad)
    rise = {name: after[name] - before[name] for name in before}
    assert rise["requests_total"] >= 4
    assert (rise["refusals_total"], rise["failed_commits_total"]) == (1, 0)
    assert rise["commit_seconds_count"] >= 1 and rise["commit_seconds_sum"] > 0


@pytest.mark.full
def test_promtool_accepts_them(squad, postgres):
    stopped = squad.lead("broker", "metrics").stdout
    squad.lead("broker", "start", "--database", postgres.url, "--listen", "tcp://127.0.0.1:0")
    squad.team()
    for text in (stopped, squad.lead("broker", "metrics").stdout):
        subprocess.run([TOOLS / "promtool", "check", "metrics"], input=text, encoding="utf-8", check=True)
