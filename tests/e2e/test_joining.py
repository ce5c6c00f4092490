"""Invitations, tokens, and taking them back."""

import signal
import time
from datetime import datetime

import pytest
from machines import Machine, await_host, host_states, invite, join, listen
from squad import is_alive, wait_for

LONG_TASK = 'echo $$ > "$HOME/pid"; sleep 600'


@pytest.fixture(autouse=True)
def listening(squad, request):
    if "listen" not in request.node.name:
        listen(squad)


def test_an_invitation_needs_a_broker_that_listens(squad):
    assert "--listen" in squad.refused("host", "invite", "web")["message"]
    assert "not an address" in squad.refused("broker", "start", "--listen", "udp://x", status=2)["message"]


def test_where_to_listen_is_remembered_until_it_is_none(squad):
    address = listen(squad)
    squad.lead("broker", "stop")
    assert address in squad.json("broker", "start")["endpoints"]
    assert squad.json("broker", "start", "--listen", address)["address"] == address
    squad.lead("broker", "start", "--listen", "none")
    squad.lead("broker", "stop")
    assert len(squad.json("broker", "start")["endpoints"]) == 1


def test_the_printed_command_is_all_of_standard_output_and_joins(squad):
    program, *words = squad.lead("host", "invite", "Web", "--label", "role=web").stdout.split()
    assert program == "worker-shim"
    [invitation] = squad.json("host", "list", "--invitations")
    assert (invitation["name"], invitation["state"]) == ("Web", "open")
    Machine(squad, "m").start(*words)
    await_host(squad, "Web")
    assert squad.json("host", "list")[0]["labels"] == {"role": "web"}
    assert squad.json("host", "list", "--invitations") == []


def test_each_bad_token_is_refused_with_its_own_cause(squad):
    used = invite(squad, "first")
    Machine(squad, "first").start("host", "--join", used)
    await_host(squad, "first")
    brief = squad.json("host", "invite", "brief", "--expires", "1ms")
    wait_for(lambda: time.time() > datetime.fromisoformat(brief["expires_at"]).timestamp())
    revoked, replaced, good = invite(squad, "gone"), invite(squad, "again"), invite(squad, "again")
    squad.lead("host", "revoke", "gone")

    other = Machine(squad, "other")
    for token, cause in [(used, "has been used"), (brief["token"], "has expired"),
                         (revoked, "has been revoked"), (replaced, "replaced")]:
        assert cause in other.refused("host", "--join", token)
    for token in (good[:-3], good[:40] + good[41:], "nonsense"):
        assert "mangled" in other.refused("host", "--join", token, status=2)
    assert "worker-shim host --join" in other.json("join", good, status=2)["error"]["message"]
    assert host_states(squad) == {"first": "online"}


def test_a_key_that_the_broker_does_not_know_is_refused(squad):
    token = invite(squad, "web")
    squad.lead("broker", "stop")
    (squad.home / "store").rename(squad.home / "old")
    squad.lead("broker", "start")
    assert "unknown to the broker" in Machine(squad, "web").refused("host", "--join", token)


def test_a_broker_with_another_key_is_not_trusted(squad):
    token = invite(squad, "web")
    squad.lead("broker", "stop")
    (squad.home / "keys" / "broker").unlink()
    squad.lead("broker", "start")
    assert "does not have the key" in Machine(squad, "web").refused("host", "--join", token, status=4)


@pytest.mark.parametrize("saved", ["{}", "\ufeff{}\r\n", "\n\n  {}\n\n"])
def test_a_token_may_come_from_a_file_named_in_the_environment_and_reaches_no_worker(squad, saved):
    machine = Machine(squad, "web")
    (machine.folder / "token").write_bytes(saved.format(invite(squad, "web")).encode())
    machine.start("host", env={"SQUADBUS_JOIN_TOKEN": "token"})
    await_host(squad, "web")
    squad.team()
    squad.shell("w", "--hosts", "web")
    task = squad.await_task(squad.add("look", "--command", "env"), "completed")
    assert "MACHINE=web" in task["result"] and "JOIN_TOKEN" not in task["result"]


def test_a_token_may_come_from_standard_input(squad):
    machine = Machine(squad, "web")
    (machine.folder / "token").write_text(invite(squad, "web") + "\n")
    machine.prefix = ["sh", "-c", 'exec "$@" <token', "sh"]
    machine.start("host", "--join", "-")
    await_host(squad, "web")


def test_hosts_come_back_by_themselves(squad):
    machine = join(squad, "web")
    squad.team("--lease", "3s")
    squad.shell("w", "--hosts", "web")
    for ending in (signal.SIGTERM, signal.SIGKILL):
        machine.daemon.send_signal(ending)
        machine.daemon.wait()
        await_host(squad, "web", "offline")
        machine.start("host")
        await_host(squad, "web")
        squad.await_task(squad.add("after a restart", "--command", "true"), "completed")
    squad.lead("broker", "stop")
    squad.await_task(squad.add("after the broker's", "--command", "true"), "completed")


def test_a_revoked_host_and_its_workers_end_and_its_name_is_free(squad):
    machine = join(squad, "web")
    squad.team()
    squad.shell("w", "--hosts", "web")
    task = squad.add("long", "--command", LONG_TASK)
    pid = int(squad.await_file(machine.folder / "pid"))
    assert squad.refused("host", "invite", "WEB")["code"] == "conflict"

    assert squad.json("host", "revoke", "web")["state"] == "revoked"
    assert "revoked" in squad.task(task)["error"]
    assert "has been revoked" in machine.ends(3)
    assert not is_alive(pid)
    assert "has been revoked" in machine.refused("host")
    assert "revoked" in squad.refused("spawn", "x", "--agent", "shell", "--hosts", "web")["message"]

    machine.start("host", "--join", invite(squad, "web"))
    await_host(squad, "web")


def test_a_fleets_hosts_name_themselves_but_take_no_other_name(squad):
    join(squad, "db")
    invite(squad, "promised")
    token = invite(squad, "pods", "--uses", "2", "--label", "pool=k8s")
    thief = Machine(squad, "thief")
    for name in ("DB", "promised"):
        assert "is taken" in thief.refused("host", "--join", token, "--name", name)
    for name in ("pod-1", "pod-2"):
        Machine(squad, name).start("host", "--join", token, "--name", name)
        await_host(squad, name)
    assert [host["name"] for host in squad.json("host", "list", "--hosts", "pool=k8s")] == ["pod-1", "pod-2"]
    assert "has been used" in thief.refused("host", "--join", token, "--name", "pod-3")


def test_a_revoked_host_does_not_return_with_its_fleets_token(squad):
    words = ("host", "--join", invite(squad, "pods", "--uses", "9"), "--name", "pod", "--ephemeral")
    pod = Machine(squad, "pod")
    pod.start(*words)
    await_host(squad, "pod")
    squad.lead("host", "revoke", "pod")
    pod.ends(3)
    assert "has been revoked" in pod.refused(*words)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_an_ephemeral_host_that_vanishes_is_forgotten_and_can_join_again(squad, ending):
    words = ("host", "--join", invite(squad, "pods", "--uses", "9"), "--name", "pod", "--ephemeral")
    pod = Machine(squad, "pod")
    pod.start(*words)
    await_host(squad, "pod")
    squad.team("--lease", "2s")
    squad.shell("w", "--hosts", "all")
    pod.daemon.send_signal(ending)
    pod.daemon.wait()
    wait_for(lambda: host_states(squad) == {}, "the host to be forgotten")
    pod.start(*words)
    await_host(squad, "pod")
    squad.await_task(squad.add("again", "--command", "true"), "completed")


def test_an_audit_host_that_vanishes_is_unknown_in_audits_until_another_takes_its_name(squad):
    token = invite(squad, "pods", "--uses", "9", "--label", "fleet=audit")
    words = ("host", "--join", token, "--name", "node", "--ephemeral", "--audit-only")
    pod, witness = Machine(squad, "pod"), join(squad, "witness", "--ephemeral")
    pod.start(*words)
    await_host(squad, "node")
    assert "is taken" in Machine(squad, "early").refused(*words)
    squad.team("--lease", "2s")
    squad.shell("w", "--hosts", "witness")
    pod.daemon.kill()
    await_host(squad, "node", "offline")
    witness.daemon.kill()
    wait_for(lambda: host_states(squad) == {"node": "offline"}, "only the other host to be forgotten")
    audit = squad.lead("run", "audit", "--team", "audit", "--hosts", "fleet=audit", status=1)
    assert "the host node is offline" in audit.stdout
    Machine(squad, "next").start(*words)
    await_host(squad, "node")


def test_a_hosts_home_has_one_daemon_and_starts_no_broker(squad):
    machine = join(squad, "web")
    running = machine.daemon
    assert "already" in machine.refused("host")
    assert "lead join" in machine.lead("status", status=3).stderr
    assert running.poll() is None and not (machine.home / "store").exists()


def test_a_lead_on_another_machine_runs_its_own_workers_until_it_is_revoked(squad):
    laptop = Machine(squad, "laptop")
    invitation = squad.json("invite", "laptop")
    assert invitation["command"] == f"lead join {invitation['token']}"
    laptop.lead("join", invitation["token"])
    laptop.lead("team", "create", "afar")
    laptop.lead("spawn", "w", "--agent", "shell")
    laptop.lead("task", "add", "where", "--command", 'echo "$MACHINE"; seq 300000')
    laptop.lead("wait")
    output = laptop.lead("task", "get", "1", "--output").stdout
    assert output.split() == ["laptop", *map(str, range(1, 300001))]
    assert not (laptop.home / "store").exists()
    assert laptop.json("broker", "status")["pid"] == squad.broker_pid()
    assert laptop.json("broker", "stop", status=3)["error"]["code"] == "forbidden"

    squad.lead("task", "add", "from the server", "--command", 'echo "$MACHINE"', "--team", "afar")
    assert squad.json("wait", "--team", "afar")["tasks"][1]["result"] == "laptop\n"
    unused = laptop.json("host", "invite", "accomplice")["token"]
    squad.lead("host", "revoke", "laptop")
    wait_for(lambda: not squad.workers(), "the laptop's host and worker to end")
    assert "has been revoked" in Machine(squad, "accomplice").refused("host", "--join", unused)
    squad.lead("cancel", "--team", "afar")
    assert "has been revoked" in laptop.lead("status", status=3).stderr
    laptop.lead("leave")
    assert laptop.json("team", "list") == []


def restart(machine, *words):
    """Returns once the new daemon says that it is online."""
    machine.daemon.terminate()
    machine.ends(0)
    machine.log.unlink()
    machine.start("host", *words)
    wait_for(lambda: "online as" in machine.said(), "the host to be online")


def test_a_newer_token_that_a_host_holds_does_not_undo_its_revocation(squad):
    machine = join(squad, "web")
    words = ("--join", invite(squad, "pods", "--uses", "9"), "--name", "web")
    restart(machine, *words)
    assert "was not used" in machine.said()
    squad.lead("host", "revoke", "web")
    assert "has been revoked" in machine.ends(3)
    assert "has been revoked" in machine.refused("host", *words)


def test_a_host_keeps_the_address_of_a_newer_token(squad):
    machine = join(squad, "web")
    address = listen(squad, "127.0.0.2:0")
    restart(machine, "--join", invite(squad, "moved"))
    restart(machine)
    assert f"online as web, with the broker at {address}" in machine.said()


def test_one_teams_short_lease_does_not_cost_another_its_ephemeral_host(squad):
    pod, witness = (join(squad, name, "--ephemeral") for name in ("pod", "witness"))
    for team, lease in (("slow", "5m"), ("fast", "2s")):
        squad.team("--lease", lease, name=team)
        squad.shell("w", "--hosts", "pod", "--team", team)
    pod.daemon.send_signal(signal.SIGSTOP)
    await_host(squad, "pod", "offline")
    witness.daemon.kill()
    wait_for(lambda: "witness" not in host_states(squad), "a host that went later to be forgotten")
    assert host_states(squad) == {"pod": "offline"}
    pod.daemon.send_signal(signal.SIGCONT)
    await_host(squad, "pod")


def test_a_lead_may_join_twice_but_does_not_drop_its_key_for_another_broker(squad):
    laptop, server = Machine(squad, "laptop"), Machine(squad, "server")
    server.lead("broker", "start", "--listen", "tcp://127.0.0.1:0")
    token = squad.json("invite", "laptop")["token"]
    assert laptop.json("join", token) == laptop.json("join", token)
    assert "lead leave" in laptop.lead("join", server.json("invite", "laptop")["token"], status=3).stderr
    assert laptop.json("broker", "status")["pid"] == squad.broker_pid()
    squad.lead("host", "revoke", "laptop")
    assert "has been revoked" in laptop.lead("join", token, status=3).stderr


def test_a_pod_that_was_forgotten_before_it_heard_its_welcome_is_not_locked_out(squad):
    words = ("host", "--join", invite(squad, "pods", "--uses", "9"), "--name", "pod", "--ephemeral")
    pod = Machine(squad, "pod")
    pod.start(*words)
    await_host(squad, "pod")
    pod.daemon.terminate()
    pod.ends(0)
    assert "has forgotten this host" in pod.refused("host")
    (pod.home / "keys" / "joined-host").rename(pod.home / "keys" / "joined-host.pending")
    pod.refused(*words)
    pod.start(*words)
    await_host(squad, "pod")


def test_a_host_leaves_in_order_when_its_terminal_hangs_up_unless_under_nohup(squad):
    plain, lasting = Machine(squad, "plain"), Machine(squad, "lasting")
    plain.prefix, lasting.prefix = ["env", "--default-signal=HUP"], ["nohup"]
    for machine in (lasting, plain):
        machine.start("host", "--join", invite(squad, machine.name))
        await_host(squad, machine.name)
        machine.daemon.send_signal(signal.SIGHUP)
    plain.ends(0)
    assert host_states(squad) == {"plain": "offline", "lasting": "online"}


def test_a_token_does_not_stay_among_a_hosts_arguments(squad):
    token = invite(squad, "pods", "--uses", "9")
    for name, words in (("apart", ["--join", token]), ("attached", [f"--join={token}"])):
        daemon = Machine(squad, name).start("host", *words, "--name", name)
        await_host(squad, name)
        shown = " ".join(squad.processes()[daemon.pid])
        assert token.split(".")[1] not in shown and shown.endswith(f"--name {name}")
