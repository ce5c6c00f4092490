"""Hosts, shims and leads of several brokers find the active one. Each broker has a machine of its own."""

import json
import signal
import time
from dataclasses import replace

import pytest
from blueprints import write
from brokers import PORT
from crew import Crew, Repository, writes
from failover import FailoverSize, FailoverStorm
from machines import invite, listen
from mcp_client import McpClient
from squad import is_alive, wait_for
from test_metrics import metrics
from web import Console
from witness import brokers_take_turns

pytestmark = pytest.mark.full

# TCP gives up on a silent peer after 20 s. The storm measures the real time, which is under 5 s when idle.
SOONER_THAN_TCP = 18
BLUEPRINT = """
members:
  ann: {role: engineer, hosts: local}
  bob: {role: engineer, hosts: one}
  cat: {role: engineer, hosts: two}
tasks:
  first: {member: ann, prompt: Work}
  near: {member: ann, prompt: Work, after: first}
  far: {member: bob, prompt: Work, after: first}
  last: {member: cat, prompt: Work, after: [near, far]}
"""


def roles(squad):
    return {broker["address"]: broker["role"] for broker in squad.json("broker", "status")["brokers"]}


def test_a_worktree_run_goes_on_when_the_active_brokers_machine_is_lost(squad, brokers):
    lost, standby = brokers.start(2)
    hosts = [brokers.host(name) for name in ("one", "two")]
    # The run's lead, its local host, the web console and the MCP server are on the standby's machine.
    there = standby.own
    repository = Repository.create(there)
    crew = Crew(there).start(write(there.user_home / "b.yaml", BLUEPRINT), "--sandbox", "none")
    turn = crew.turn("ann")
    writes("first.txt")(turn)
    turn.end("Done")
    near, far = crew.turn("ann"), crew.turn("bob")
    writes("near.txt")(near)
    writes("far.txt")(far)
    console, model = Console(there), McpClient(there, "--team", "t")
    news = console.events()
    standby.space.call(lambda: next(news))
    inbox = model.begin("ReadInbox", wait_seconds=25)
    assert roles(there) == {lost.address: "active", standby.address: "standby"}

    lost.vanish()
    began = time.monotonic()
    far.call("SendMessage", to="lead", message="Still here")
    assert [message["text"] for message in model.finish(inbox)] == ["Still here"]
    assert time.monotonic() - began < SOONER_THAN_TCP
    squad.team(name="newer")
    assert any("newer" in str(data) for _, data in news)
    console.stop()
    model.close()
    near.end("Done")
    far.end("Done")
    turn = crew.turn("cat")
    turn.sh("cat first.txt near.txt far.txt >last.txt")
    turn.end("Done")

    assert [task["attempts"] for task in crew.report()["tasks"]] == [1] * 5
    assert repository.files("squad/t") == ["README.md", "far.txt", "first.txt", "last.txt", "near.txt"]
    assert repository.show("squad/t", "last.txt") == "ann\nann\nbob"
    assert not {"member_lost", "task_requeued"} & {event["type"] for event in squad.events("--team", "t")}
    wait_for(lambda: roles(squad) == {standby.address: "active", lost.address: "absent"}, "the new roles")
    assert all(host.daemon.poll() is None for host in hosts)


def test_clients_of_a_single_broker_learn_of_a_second_one_and_remember_it(squad, brokers):
    first, second = brokers.add_machine(), brokers.add_machine()
    listen(first.own, f"0.0.0.0:{PORT}")
    squad.lead("join", first.own.json("invite", "laptop")["token"])
    host, early_token = brokers.host("early"), invite(squad, "patient")
    squad.team()
    squad.shell("sh", "--hosts", "early")
    assert squad.json("broker", "status")["role"] == "active" and not (squad.home / "brokers.json").exists()
    brokers.database.create()
    first.launch()
    second.launch()
    both = {first.address, second.address}

    def remembered(home):
        path = home / "brokers.json"
        return path.exists() and set(json.loads(path.read_text())["addresses"])
    wait_for(lambda: roles(squad) and remembered(host.home) == remembered(squad.home) == both, "the news")
    late_token = invite(squad, "late")

    shown = second.own.lead("broker", "status", "--active", status=1).stdout
    assert "It is a standby" in shown and [first.address, "active", "0"] in [
        line.split()[1:4] for line in shown.splitlines()]
    for broker, is_active in ((first, 1), (second, 0)):
        found = metrics(broker.own)
        assert (found["active"], 'teams{state="running"}' in found) == (is_active, bool(is_active))
        assert [value for name, value in found.items() if 'role="active"' in name] == [1, 0]
        assert sum(name.startswith("broker_lag_entries") for name in found) == 2

    # A token that names only the first broker works while that one is a standby.
    first.own.lead("broker", "stop")
    assert brokers.active() is second
    first.launch()
    brokers.host("patient", early_token)
    second.own.lead("broker", "stop")
    assert brokers.active() is first
    second.launch()

    # A stop that its own broker does not answer must not reach the other one.
    first.signal(signal.SIGSTOP)
    stop = first.own.start("broker", "stop")
    host.daemon.terminate()
    host.ends(0)
    host.start("host")
    brokers.host("late", late_token)
    squad.await_task(squad.add("Run", "--command", "true"), "completed")
    first.own.lead("task", "list", "--team", "t")
    stop.kill()
    stop.communicate()
    assert is_alive(second.pid) and brokers.active() is second


def test_while_the_database_is_away_commands_fail_with_the_cause_and_then_all_goes_on(squad, brokers):
    _, standby = brokers.start(2)
    host = brokers.host("one")
    squad.team()
    squad.shell("sh", "--hosts", "one")
    gate = squad.work / "gate"
    task = squad.add("Wait", "--command", f"until [ -e {gate} ]; do sleep 0.1; done")
    squad.await_task(task, "in_progress")
    follower = squad.start("events", "--follow", "--json")
    assert follower.stdout.readline()
    brokers.database.stop()
    wait_for(lambda: not any(roles(broker.own) for broker in brokers.servers), "the brokers to notice")
    assert {broker.role() for broker in brokers.servers} == {"standby"}
    gate.touch()
    doctor = standby.own.start("doctor")
    refusal = squad.refused("task", "add", "Refused", status=4)["message"]
    assert "no broker is active" in refusal and "Connection refused" in refusal
    assert "no broker is active" in doctor.communicate()[0]
    assert "trying again" in host.said()

    brokers.database.start()
    assert any(json.loads(line)["type"] == "task_completed" for line in follower.stdout)
    follower.kill()
    follower.communicate()
    assert [(task["subject"], task["attempts"]) for task in squad.json("task", "list")] == [("Wait", 1)]


def test_nothing_is_lost_in_a_storm_of_failovers_and_two_brokers_at_once_would_be_seen(squad):
    size = FailoverSize(failovers=6, outages=2, tasks=60, messages=600, teams=1)
    storm = FailoverStorm(squad, size, seed=1)
    assert storm.violations(storm.run()) == {}

    answers = storm.answers()
    written = [answer for answer in answers if answer.op == "state_put"]
    assert len({answer.broker for answer in written}) > 1
    first, last = min(written, key=lambda one: one.version), max(written, key=lambda one: one.version)
    second_writer = replace(last, broker="another")
    stale_reader = replace(last, op="state_get", version=first.version)
    for breach in (second_writer, stale_reader):
        assert list(brokers_take_turns([*answers, breach]))
