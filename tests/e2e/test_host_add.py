"""`lead host add` and `lead host upgrade`, against real sshd servers in namespaces."""

import contextlib
import json
import shutil
import signal

import pytest
from machines import Machine, await_host, host_states
from network import LENIENT
from postgres import Postgres
from squad import LONG_PATIENCE, wait_for
from ssh_servers import SshFleet

pytestmark = pytest.mark.full
FILTER = "nft 'add table inet t; add chain inet t out { type filter hook output priority 0; }'; " \
         "nft add rule inet t out "
SERVICE = "~/.local/lib/squadbus-host"


@pytest.fixture
def fleet(squad):
    fleet = SshFleet(squad)
    yield fleet
    fleet.close()


def install(squad, *words, status=0):
    return {row["host"]: row for row in squad.json("host", *words, status=status, patience=LONG_PATIENCE)}


def outcomes(rows):
    return {name: row["outcome"] for name, row in rows.items()}


def hosts(squad):
    return {host["name"]: host for host in squad.json("host", "list")}


def run_on(squad, host, command, *flags):
    blueprint = {"members": {"s": {"agent": "shell"}}, "tasks": {"t": {"member": "s", "command": command}}}
    (squad.work / "b.yaml").write_text(json.dumps(blueprint))
    return squad.json("run", "b.yaml", "--hosts", host, *flags)


def test_five_servers_are_joined_by_one_command_and_audited_by_a_second(squad, fleet):
    roots = {"web1": "", "web2": "", "db1": "", "tiny": "busybox", "new": "debian13"}
    for name, root in roots.items():
        fleet.start(name, root)
    assert fleet.ssh("tiny", "ls /").split() == ["bin", "dev", "home", "proc", "sys", "tmp"]
    assert fleet.ssh("new", "cat /etc/debian_version").startswith("13.")

    added = install(squad, "add", "--ssh", *roots, "--label", "env=test", "--max-workers", "2")
    assert outcomes(added) == dict.fromkeys(roots, "joined")
    assert added["tiny"]["lacks"] == ["curl", "bwrap", "git"] and not added["web1"]["lacks"]
    assert {(host["state"], host["capacity"], host["labels"]["env"]) for host in hosts(squad).values()} == \
        {("online", 2, "test")}
    assert "curl,bwrap,git" in squad.lead("host", "list").stdout

    findings = squad.json("run", "audit", "--hosts", "all", *LENIENT, patience=LONG_PATIENCE)["findings"]
    assert {finding["host"] for finding in findings if finding["check"] == "memory"
            and finding["severity"] == "ok"} == set(roots)

    # The copied libraries are visible in a sandbox, where an agent calls its tools.
    squad.team()
    squad.agent("ann", "worker-shim call TaskList", "--hosts", "web1")
    assert "Look around" in squad.await_task(squad.add("Look around"), "completed")["result"]
    squad.lead("stop")

    assert outcomes(install(squad, "add", "web1", "tiny")) == {"web1": "unchanged", "tiny": "unchanged"}
    assert outcomes(install(squad, "add", "tiny", "--audit-only")) == {"tiny": "restarted"}
    assert (hosts(squad)["tiny"]["audit_only"], hosts(squad)["tiny"]["capacity"]) == (True, 2)

    # The service starts a killed host again, and ends with a revoked one.
    first = fleet.servers["db1"].sh("pgrep -x worker-shim")
    fleet.servers["db1"].sh("kill -9 $1", first.strip())
    wait_for(lambda: fleet.servers["db1"].sh("pgrep -x worker-shim || true") not in ("", first), "a new host")
    squad.lead("host", "revoke", "db1")
    wait_for(lambda: "serve" not in fleet.servers["db1"].sh("ps -eo args"), "the service to end")
    assert outcomes(install(squad, "add", "db1")) == {"db1": "joined"}

    fleet.ssh("new", f"sh {SERVICE}/current/share/squadbus/ssh/host.sh uninstall")
    await_host(squad, "new", "offline")
    assert fleet.ssh("new", "find .local/lib .local/bin -mindepth 1") == ""


def test_each_server_that_fails_gets_its_cause_and_the_others_join(squad, fleet):
    for name in ("good", "arm", "walled"):
        fleet.start(name)
    fleet.servers["arm"].sh("printf '#!/bin/sh\\necho Linux riscv64\\n' >/run/uname; chmod +x /run/uname; "
                            "mount --bind /run/uname /usr/bin/uname")
    fleet.servers["walled"].sh(FILTER + "tcp dport 7411 reject")
    stranger = f"stranger@{fleet.servers['good'].address}"
    added = install(squad, "add", "good", "arm", "walled", stranger, "10.77.0.250", status=1)
    assert added["good"]["outcome"] == "joined"
    assert "Linux riscv64" in added["arm"]["error"]
    assert "--tunnel" in added["walled"]["error"]
    assert "Permission denied" in added[fleet.servers["good"].address]["error"]
    assert "10.77.0.250" in added["10.77.0.250"]["error"]
    assert host_states(squad) == {"good": "online"} and squad.json("host", "list", "--invitations") == []

    again = install(squad, "add", f"ssh://ops@{fleet.servers['good'].address}:22", status=1)
    assert "runs a host already" in again[fleet.servers["good"].address]["error"]
    mistyped = install(squad, "add", "good", "--allow-agent=no-such-agent", status=1)
    assert "no-such-agent" in mistyped["good"]["error"]
    await_host(squad, "good")


def test_systemd_and_cron_start_the_hosts_after_a_reboot(squad, fleet):
    server = fleet.boot()
    server.run("""useradd -m -d '/home/a 100%l' -s /usr/bin/fish lingers; loginctl enable-linger lingers
                  useradd -m -d '/home/b 100%c' -s /usr/bin/tcsh plain
                  echo 'echo -n Welcome' >~plain/.cshrc
                  echo 'printf Hello; export XDG_STATE_HOME=~/elsewhere' >>~plain/.profile
                  echo '@daily true' | crontab -u plain -""")
    services = {"root": "systemd", "lingers": "systemd", "plain": "cron"}
    for user in services:
        fleet.alias(f"as-{user}", server, user)
    added = install(squad, "add", *(f"as-{user}" for user in services))
    assert [row["service"] for row in added.values()] == list(services.values())

    def users_with_a_host():
        return sorted(server.run("ps -o user= -C worker-shim || true").split())

    server.boot()
    wait_for(lambda: users_with_a_host() == sorted(services), "the hosts to start")
    for user in services:
        run_on(squad, f"as-{user}", "true")

    # The host of a killed service must not keep the next host from starting.
    server.run("kill -9 $(cut -d ' ' -f 1 ~plain/.local/lib/squadbus-host/service.pid)")
    server.run("loginctl enable-linger plain")
    assert install(squad, "add", "as-plain", "--max-workers", "1")["as-plain"]["service"] == "systemd"
    assert server.run("crontab -u plain -l") == "@daily true\n"
    for user in services:
        fleet.ssh(f"as-{user}", f"sh {SERVICE}/current/share/squadbus/ssh/host.sh uninstall")
    assert users_with_a_host() == []
    assert server.run("find /etc/systemd /home /root -name 'squadbus-*host*'") == ""


def test_a_full_disk_a_kill_and_a_reinstalled_server_leave_nothing_behind(squad, fleet):
    server = fleet.start("web1")
    temporary = squad.folder / "temporary"
    temporary.mkdir()
    squad.env["TMPDIR"] = str(temporary)
    server.sh("mount -o remount,size=2m /home")
    assert "No space left" in install(squad, "add", "web1", status=1)["web1"]["error"]
    assert fleet.ssh("web1", f"ls {SERVICE}") == ""
    server.sh("mount -o remount,size=2g /home")

    # This server never answers, so the command is still waiting when it is interrupted.
    fleet.alias("mute", server, "ops", "ProxyCommand sleep 30")
    with squad.start("host", "add", "mute") as add:
        wait_for(lambda: squad.pids_of("sleep", "30") and any(temporary.iterdir()), "the build")
        add.send_signal(signal.SIGINT)
    wait_for(lambda: not any(temporary.iterdir()), "the temporary folder to go")

    install(squad, "add", "web1")
    host = server.sh("pgrep -x worker-shim").strip()
    server.sh("kill -STOP $1", host)
    with squad.start("host", "add", "web1", "--max-workers", "1") as add:
        wait_for(lambda: host_states(squad)["web1"] == "draining" and "sleep 0.1" in server.sh("ps -eo args"),
                 "the restart to begin")
        add.kill()
    server.sh("kill -CONT $1", host)
    wait_for(lambda: server.sh("ps -eo args").count("worker-shim host\n") == 1 and
             (hosts(squad)["web1"]["state"], hosts(squad)["web1"]["capacity"]) == ("online", 1), "the host")

    fleet.ssh("web1", f"sh {SERVICE}/current/share/squadbus/ssh/host.sh uninstall; rm -r .local")
    assert "lead host revoke web1" in install(squad, "upgrade", status=1)["web1"]["error"]
    squad.lead("host", "revoke", "web1")
    assert outcomes(install(squad, "add", "web1")) == {"web1": "joined"}


def test_a_tunnel_comes_back_after_its_ssh_and_its_keeper_are_killed(squad, fleet):
    fleet.start("far")
    fleet.start("near")
    assert outcomes(install(squad, "add", "far", "--tunnel")) == {"far": "joined"}
    assert "only on loopback" in install(squad, "add", "near", status=1)["near"]["error"]
    # A host that cannot reach its new address keeps its tunnel.
    install(squad, "add", "far", "--address", "10.77.0.1:9", status=1)
    squad.lead("broker", "stop")
    squad.lead("broker", "start")
    await_host(squad, "far")
    run_on(squad, "far", "true", "--lease", "2m")
    assert squad.json("broker", "status")["address"].startswith("tcp://127.0.0.1:")

    def tunnels():
        return {pid: argv for pid, argv in squad.processes().items()
                if "-R" in argv or argv[1:] == ["host", "tunnels"]}

    # The server never hears that this connection has ended, so it still holds the tunnel's port.
    port = fleet.hub.sh("ss -Htn state established dport 22").split()[2].rpartition(":")[2]
    fleet.hub.sh(f"{FILTER} tcp sport {port} drop")
    old = squad.signal_all(9, tunnels())
    wait_for(lambda: not old.keys() & tunnels().keys(), "the old tunnel to end")
    squad.lead("host", "list")
    run_on(squad, "far", "echo through >~/proof", "--lease", "2m")
    assert fleet.ssh("far", "cat proof") == "through\n"

    squad.lead("host", "revoke", "far")
    wait_for(lambda: not tunnels(), "the tunnel to end")


def test_a_tunnel_follows_the_active_one_of_several_brokers(squad, fleet):
    fleet.start("far")
    with contextlib.closing(Postgres(prefix=fleet.hub.prefix())) as database:
        shared = ("broker", "start", "--database", database.create().url, "--listen", "tcp://127.0.0.1:0")
        squad.lead(*shared)
        other = Machine(squad, "other")
        other.lead(*shared)
        assert outcomes(install(squad, "add", "far", "--tunnel")) == {"far": "joined"}
        own = squad.broker_pid()
        squad.signal_all(signal.SIGSTOP, [own])
        wait_for(lambda: other.json("broker", "status")["role"] == "active", "the other broker to take over")
        squad.signal_all(signal.SIGCONT, [own])
        run_on(squad, "far", "echo through >~/proof", "--lease", "2m")
        assert fleet.ssh("far", "cat proof") == "through\n"


def test_an_upgrade_waits_for_running_work(squad, fleet):
    fleet.start("web1")
    install(squad, "add", "web1", "--max-workers", "3")
    assert outcomes(install(squad, "upgrade")) == {"web1": "unchanged"}
    daemon = "setsid sh -c 'echo $$ > ~/daemon; while echo; do sleep 0.1; done' &"
    assert squad.json("exec", "--hosts", "web1", "--", "sh", "-c", daemon)[0]["left_running"]
    run_on(squad, "web1", "touch ~/began; until [ -e ~/go ]; do sleep 0.1; done", "--detach", "--team", "t")
    wait_for(lambda: "began" in fleet.ssh("web1", "ls"), "the command")

    built = squad.bin
    squad.bin = shutil.copytree(built, squad.folder / "newer" / "bin")
    data = shutil.copytree(built.parent / "share", squad.folder / "newer" / "share")
    (data / "squadbus" / "news").write_text("newer\n")
    assert "still has work" in install(squad, "upgrade", "--timeout", "1s", status=1)["web1"]["error"]
    with squad.start("host", "upgrade", "--json") as upgrade:
        assert "waiting for the work on web1" in upgrade.stderr.readline()
        fleet.ssh("web1", "touch go")
        assert json.loads(upgrade.communicate(timeout=LONG_PATIENCE)[0])[0]["outcome"] == "restarted"
    assert squad.json("task", "get", "1", "--team", "t")["status"] == "completed"
    assert (hosts(squad)["web1"]["state"], hosts(squad)["web1"]["capacity"]) == ("online", 3)
    assert fleet.ssh("web1", f"cat {SERVICE}/current/share/squadbus/news") == "newer\n"
    assert len(fleet.ssh("web1", f"ls -d {SERVICE}/build-*/").split()) == 1
    # A daemon outlives the upgrade, and so does the keeper that reads its output.
    assert "squadbus-keeper" in fleet.ssh("web1", "ps -o comm= -p $(ps -o ppid= -p $(cat daemon))")


def test_an_inventory_gives_the_connections_and_its_groups_become_labels(squad, fleet):
    one, two = fleet.start("one"), fleet.start("two")
    text = (f"[web]\nfront ansible_host={one.address}\n"
            f"[db]\nback ansible_host={two.address} ansible_port=22\n"
            "[prod:children]\nweb\ndb\n[prod:vars]\nansible_user=ops\n"
            "ansible_ssh_common_args='-o Compression=no'\n"
            "[desks]\nwindows ansible_connection=winrm\n")
    (squad.work / "hosts.ini").write_bytes(text.replace("\n", "\r\n").encode())
    assert "windows" in squad.refused("host", "add", "--inventory", "hosts.ini", status=2)["message"]
    assert "missing.ini" in squad.refused("host", "add", "--inventory", "missing.ini", status=2)["message"]
    added = install(squad, "add", "--inventory", "hosts.ini", "prod")
    assert outcomes(added) == {"front": "joined", "back": "joined"}
    assert {name: host["labels"] for name, host in hosts(squad).items()} == \
        {"front": {"web": "true", "prod": "true"}, "back": {"db": "true", "prod": "true"}}
    assert outcomes(install(squad, "upgrade", "--hosts", "db=true")) == {"back": "unchanged"}
