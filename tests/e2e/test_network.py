"""Hosts that share nothing with the broker but a link, which breaks."""

import re
import signal
from pathlib import Path

import pytest
from machines import await_host, host_states, invite
from network import BROKER, LENIENT, Network, Server
from squad import wait_for

pytestmark = pytest.mark.full

HOLD = 'echo > "$HOME/busy"; until test -e "$HOME/go"; do sleep 0.05; done'
# An agent that holds each task until told to go on, and keeps what it is sent. If the lead's mail
# were unread at the end of its turn, it would get the task again.
AGENT = f"""
say() {{ worker-shim call SendMessage "{{\\"to\\": \\"lead\\", \\"message\\": \\"$1\\"}}" >/dev/null; }}
test "$SQUADBUS_TURN" = task || exec cat >> "$HOME/mail"
say "begun on $MACHINE"; {HOLD}; test ! -e "$HOME/talk" || {{ say one; say two; }}
test ! -e "$HOME/read" || worker-shim call ReadInbox '{{"wait_seconds": 25}}' >> "$HOME/mail"
echo "done on $MACHINE"; echo > "$HOME/done"
"""
LEASE = ("--lease", "4s")


@pytest.fixture
def network(squad):
    network = Network(squad)
    yield network
    for server in network.servers:
        server.heal()
    squad.close()
    network.close()


def audit(squad, *flags, status):
    return squad.json("run", "audit", "--hosts", "all", *LENIENT, *flags, status=status, patience=240)


def notable(report):
    return [(finding["host"], finding["check"], finding["severity"]) for finding in report["findings"]
            if finding["severity"] not in ("ok", "skipped")]


def clock(offset):
    """The environment of a machine whose wall clock is off, and no other."""
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {"LD_PRELOAD": str(library), "FAKETIME": offset, "FAKETIME_DONT_FAKE_MONOTONIC": "1"}


def shims_of(squad, server):
    space = Path(f"/proc/{server.space.holder.pid}/ns/net").readlink()
    found = []
    for pid, argv in squad.workers().items():
        try:
            if argv[1:2] == ["run"] and Path(f"/proc/{pid}/ns/net").readlink() == space:
                found.append(pid)
        except OSError:
            continue
    return found


def spawn_agent(squad):
    squad.agent("w", AGENT, "--hosts", "all", "--sandbox", "none")


def mail_of(*servers):
    paths = [server.folder / "mail" for server in servers]
    return re.findall(r"letter-\d", "".join(path.read_text() for path in paths if path.exists()))


def said_to_lead(squad):
    return [message["text"] for message in squad.json("messages") if message["from"] == "w"]


def test_an_audit_of_50_hosts_blames_the_one_with_the_fault(squad, network):
    servers = network.join(*(f"web{number}" for number in range(1, 51)))
    for server in servers:
        (server.space.root / "var/log/app.log").write_text("INFO started\n")
    faulty = servers[36]
    faulty.space.sh("mkdir /var/data; mount -t tmpfs -o size=4k data /var/data; "
                    "head -c 4096 /dev/zero >/var/data/x; echo 'ERROR no space left' >> /var/log/app.log")
    assert faulty.space.sh('cd "$1"; echo * machines/*', squad.folder) == "machines machines/web37\n"

    report = audit(squad, "--var", "logs=/var/log/app.log", "--var", "check_timeout=3m", "--lease", "2m",
                   "--var", "disk_timeout=120", status=1)
    assert notable(report) == [("web37", "disk", "critical"), ("web37", "log /var/log/app.log", "warning")]
    assert len({(finding["host"], finding["check"]) for finding in report["findings"]}) == 500
    assert {group["host"] for group in report["dispatch"]} == {server.name for server in servers}
    text = squad.lead("result", status=1).stdout
    assert text.startswith("CRITICAL disk on web37: /var/data is 100% full")
    rows = [line for line in text.splitlines() if re.match(r"HOST |web\d+ ", line)]
    assert [row.split()[0] for row in rows[:4]] == ["HOST", "web37", "web1", "web2"]
    assert len(rows) == 51 and max(map(len, rows)) <= 80 and len(text.splitlines()) < 80


def test_a_host_that_is_cut_off_is_unknown_and_ok_again_once_it_is_back(squad, network):
    _, far = network.join("near", "far")
    first = audit(squad, status=0)
    far.cut()
    report = audit(squad, *LEASE, status=1)
    assert notable(report) == [("far", finding["check"], "unknown") for finding in
                               sorted(first["findings"], key=lambda finding: int(finding["task"]))
                               if finding["host"] == "far"]
    assert [group["host"] for group in report["dispatch"]] == ["near"]
    far.heal()
    await_host(squad, "far")
    assert {(finding["host"], finding["previous"]) for finding in audit(squad, status=0)["findings"]
            if finding["changed"]} == {("far", "unknown")}


def test_a_host_that_is_cut_off_in_mid_check_is_unknown(squad, network):
    (server,) = network.join("far")
    with squad.start("run", "audit", "--hosts", "all", *LENIENT, *LEASE, "--check", f"slow={HOLD}") as lead:
        squad.await_file(server.folder / "busy")
        server.cut()
        assert re.search(r"^slow +unknown ", lead.communicate(timeout=120)[0], re.M)
    assert lead.returncode == 1


@pytest.mark.parametrize("offsets", [(None, None), ("+1h", "-1h"), ("-1h", "+1h")])
def test_a_cut_moves_the_task_and_the_old_result_is_refused_whatever_the_clocks_say(squad, network, offsets):
    squad.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    (old,) = network.join("old", flags=["--allow-unsandboxed"], env=offsets[0] and clock(offsets[0]))
    squad.team(*LEASE)
    spawn_agent(squad)
    (new,) = network.join("new", flags=["--allow-unsandboxed"], env=offsets[1] and clock(offsets[1]))
    squad.lead("send", "w", "letter-1", "--wait")
    task = squad.add("Work")
    squad.await_file(old.folder / "busy")

    old.cut()
    (old.folder / "go").touch()
    squad.await_file(old.folder / "done")
    squad.lead("send", "w", "letter-2")
    squad.await_file(new.folder / "busy")
    squad.lead("send", "w", "letter-3")
    assert shims_of(squad, old)
    old.heal()
    await_host(squad, "old")
    wait_for(lambda: not shims_of(squad, old), "the old worker to be turned away")
    moved = squad.task(task)
    assert (moved["status"], moved["host"], moved["result"]) == ("in_progress", "new", None)

    for name in ("read", "go"):
        (new.folder / name).touch()
    ended = squad.await_task(task, "completed")
    squad.lead("send", "w", "letter-4", "--wait")
    assert (ended["result"], ended["attempts"]) == ("done on new\n", 2)
    assert len(squad.happened("task_completed")) == 1
    assert mail_of(old, new) == ["letter-1", "letter-2", "letter-3", "letter-4"]
    assert said_to_lead(squad) == ["begun on old", "begun on new"]


def test_clocks_an_hour_apart_change_nothing_in_an_audit(squad, network):
    squad.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    for name, offset in (("ahead", "+1h"), ("behind", "-1h")):
        network.join(name, env=clock(offset))
    report = audit(squad, *LEASE, "--check", "now=date +%s", status=0)
    now = {finding["host"]: int(finding["message"]) for finding in report["findings"]
           if finding["check"] == "now"}
    assert round((now["ahead"] - now["behind"]) / 3600) == 2
    assert all(report["created_at"] <= task["started_at"] <= task["ended_at"] <= report["ended_at"]
               for task in report["tasks"])


def test_a_request_whose_answer_is_lost_takes_effect_once(squad, network):
    (server,) = network.join("web", flags=["--allow-unsandboxed"])
    squad.team("--lease", "5m")
    spawn_agent(squad)
    task = squad.add("Work")
    squad.await_file(server.folder / "busy")
    server.firewall(incoming="iif eth0 drop")
    for name in ("talk", "read", "go"):
        (server.folder / name).touch()
    wait_for(lambda: "one" in said_to_lead(squad), "the request to arrive")
    squad.lead("send", "w", "letter-1")
    # A reset, so that TCP cannot bring the answer after all.
    server.firewall(incoming="iif eth0 drop", outgoing="oif eth0 ip protocol tcp reject with tcp reset")
    (shim,) = shims_of(squad, server)
    wait_for(lambda: f"pid={shim}," not in server.space.sh("ss -Htp state established"),
             "the connection to end")
    server.heal()
    assert squad.await_task(task, "completed")["attempts"] == 1
    squad.lead("send", "w", "letter-2", "--wait")
    assert said_to_lead(squad) == ["begun on web", "one", "two"]
    assert mail_of(server) == ["letter-1", "letter-2"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_hosts_come_back_after_a_restart_of_the_broker_or_of_their_daemon(squad, network, ending):
    busy, restarted = network.join("busy", "restarted")
    squad.team()
    squad.shell("w", "--hosts", "busy")
    task = squad.add("held", "--command", HOLD)
    squad.await_file(busy.folder / "busy")
    broker = squad.broker_pid()
    squad.signal_all(ending, [broker])
    wait_for(lambda: broker not in squad.processes(), "the broker to end")
    (busy.folder / "go").touch()
    squad.lead("broker", "start")
    assert squad.await_task(task, "completed")["attempts"] == 1

    restarted.daemon.send_signal(ending)
    restarted.daemon.wait()
    restarted.start("host")
    wait_for(lambda: restarted.said().count("online as") == 2, "the host to be back")
    assert {finding["host"] for finding in audit(squad, status=0)["findings"]} == {"busy", "restarted"}


def test_bad_tokens_and_revoked_hosts_are_told_which_they_are(squad, network):
    (server,) = network.join("web")
    stranger = Server(squad, "stranger", network.hub, len(network.servers))
    network.servers.append(stranger)
    used, expired = server.daemon.args[-1], invite(squad, "late", "--expires", "1ms")
    whole, fleet = invite(squad, "cut"), invite(squad, "fleet", "--uses", "2")
    assert "has been used" in stranger.refused("host", "--join", used)
    assert "expired" in stranger.refused("host", "--join", expired)
    assert "mangled" in stranger.refused("host", "--join", whole[:-9], status=2)
    assert "taken" in stranger.refused("host", "--join", fleet, "--name", "WEB")

    squad.team()
    squad.shell("w", "--hosts", "web")
    task = squad.add("held", "--command", HOLD)
    squad.await_file(server.folder / "busy")
    squad.lead("host", "revoke", "web")
    assert squad.task(task)["status"] == "failed"
    assert "revoked" in server.ends(3) and not shims_of(squad, server)
    assert "revoked" in server.refused("host")
    assert host_states(squad) == {"web": "revoked"}

    squad.lead("broker", "stop")
    (squad.home / "store").rename(squad.home / "old")
    squad.lead("broker", "start")
    assert "unknown to the broker" in stranger.refused("host", "--join", whole)


def test_one_host_cannot_read_anothers_task(squad, network):
    squad.team()
    for server in network.join("a", "b"):
        squad.shell(f"on-{server.name}", "--hosts", server.name)
    private = squad.add("private", "--command", "echo hunter2", "--owner", "on-a")
    ask = f"worker-shim call TaskGet '{{\"taskId\": \"{private}\"}}'"
    own, other = (squad.add("ask", "--command", ask, "--owner", owner, "--after", private)
                  for owner in ("on-a", "on-b"))
    assert "hunter2" in squad.await_task(own, "completed")["result"]
    refusal = squad.await_task(other, "failed")["result"]
    assert "for another host" in refusal and "hunter2" not in refusal


def test_a_capture_of_the_link_shows_a_plain_text_and_no_task(squad, network):
    (server,) = network.join("web")
    capture = squad.folder / "link.pcap"
    dump = squad.popen("tcpdump", "-i", server.link, "--immediate-mode", "-B", "65536", "-U", "-Z", "root",
                       "-w", capture)
    assert "listening on" in dump.stderr.readline()
    squad.team()
    squad.shell("w", "--hosts", "web")
    task = squad.add("confidential-subject", "--command", "echo confidential-command | tr a-z A-Z")
    assert squad.await_task(task, "completed")["result"] == "CONFIDENTIAL-COMMAND\n"
    server.space.sh('/usr/bin/python3 -c "$1" "$2"', "import socket, sys; socket.create_connection("
                    "(sys.argv[1], 7400)).sendall(b'plain-control')", BROKER)
    wait_for(lambda: b"plain-control" in capture.read_bytes(), "the control to be captured")
    dump.terminate()
    assert "\n0 packets dropped" in dump.communicate()[1]
    seen = capture.read_bytes()
    assert b"CURVE" in seen and seen.count(b"MESSAGE") > 4
    assert b"confidential" not in seen.lower()
