"""What a joined host lets a lead give a sandbox, and how it remembers its limits."""

import socket

import pytest
from machines import await_host, join, listen

CONFINED = ("--allow-agent", "command")


@pytest.fixture(autouse=True)
def listening(squad):
    listen(squad)


def stop(squad, machine):
    machine.daemon.terminate()
    machine.ends(0)
    await_host(squad, machine.name, "offline")
    machine.log.unlink()


def restart(squad, machine, *flags):
    """The host's record, once it is back."""
    stop(squad, machine)
    machine.start("host", *flags)
    await_host(squad, machine.name)
    return squad.json("host", "list")[0]


def test_limits_last_until_they_are_replaced_or_reset(squad):
    machine = join(squad, "db", "--audit-only", "--max-workers", "2", "--workdir", "folders")
    host = restart(squad, machine)
    assert (host["audit_only"], host["capacity"]) == (True, 2)
    assert f"--audit-only --max-workers 2 --workdir {machine.folder}/folders" in machine.said()
    host = restart(squad, machine, "--max-workers", "3")
    assert (host["audit_only"], host["capacity"]) == (True, 3)
    host = restart(squad, machine, "--reset-limits", *CONFINED, "--allow-env", "A,B")
    assert (host["audit_only"], host["capacity"], host["agents"]) == (False, 4, ["command"])
    assert restart(squad, machine)["sandbox_env"] == ["A", "B"]
    assert restart(squad, machine, "--audit-only")["audit_only"]
    assert "shell" in restart(squad, machine, "--reset-limits")["agents"] and "no limits" in machine.said()
    assert not restart(squad, machine)["audit_only"]


def test_a_start_that_is_refused_changes_no_limit(squad):
    machine = join(squad, "db", "--audit-only")
    running = machine.daemon
    assert "is running" in machine.refused("host", "--reset-limits")
    assert "--reset-limits lifts it" in machine.refused("host", *CONFINED, status=2)
    assert "hunter2" not in machine.refused("host", "--reset-limits", "--allow-env", "A=hunter2", status=2)
    assert "--max-workers" in machine.refused("host", "--reset-limits", "--max-workers", "0", status=2)
    machine.daemon = running
    assert restart(squad, machine)["audit_only"]


def test_limits_hold_when_the_host_joins_again(squad):
    machine = join(squad, "db", "--audit-only")
    squad.lead("host", "revoke", "db")
    machine.ends(3)
    machine.start("host", "--join", squad.json("host", "invite", "db2")["token"])
    await_host(squad, "db2")
    assert squad.json("host", "list", "--hosts", "db2")[0]["audit_only"]


def test_a_host_does_not_start_without_limits_that_it_cannot_read(squad):
    machine = join(squad, "db", "--audit-only")
    stop(squad, machine)
    (machine.home / "host-limits.json").write_text("{")
    assert "--reset-limits" in machine.refused("host", status=2)
    machine.start("host", "--reset-limits", "--audit-only")
    await_host(squad, "db")


@pytest.mark.parametrize("kind, allowed, within, beyond", [
    ("network", "*.example.org", "a.example.org:443", ["open", "localhost:5432", "*.org", "example.org"]),
    ("network", "a.example.org:443", "a.example.org:443", ["a.example.org", "a.example.org:22"]),
    ("network", "*", "*.example.org", ["open", "localhost:5432", "192.0.2.7", "a.example.org"]),
    ("readable", "/usr/lib", "/usr/lib/os-release", ["/usr", "/usr/libexec", "/usr/lib/../share"]),
    ("env", "NPM_*", "NPM_T*", ["*", "N*", "PGPASSWORD"]),
])
def test_a_confined_host_gives_only_what_it_allows(squad, kind, allowed, within, beyond):
    join(squad, "box", *CONFINED, f"--allow-{kind}", allowed)
    squad.team()
    assert squad.agent("ann", "true", "--hosts", "box", f"--sandbox-{kind}", within)["state"] == "idle"
    for number, value in enumerate(beyond):
        member = squad.agent(f"m{number}", "true", "--hosts", "box", f"--sandbox-{kind}", value)
        assert member["state"] == "cold" and f"(--allow-{kind})" in member["reason"]


def test_a_teams_grants_keep_its_agents_off_a_confined_host_until_that_allows_them(squad):
    machine = join(squad, "box", *CONFINED)
    join(squad, "free")
    squad.team("--sandbox-env", "NPM_TOKEN")
    assert squad.agent("ann", "true", "--hosts", "all")["host"] == "free"
    assert "--sandbox-env NPM_TOKEN (--allow-env)" in squad.agent("bob", "true", "--hosts", "box")["reason"]
    restart(squad, machine, "--allow-env", "NPM_TOKEN")
    squad.await_member("bob", "idle")


def test_a_teams_grants_do_not_keep_an_audit_off_a_host(squad):
    join(squad, "db", "--audit-only")
    squad.team("--sandbox-env", "NPM_TOKEN")
    assert squad.shell("sh", "--hosts", "db")["state"] == "idle"


def test_a_link_does_not_lead_out_of_an_allowed_folder(squad):
    shared = squad.folder / "shared"
    shared.mkdir()
    (shared / "out").symlink_to(squad.user_home)
    join(squad, "box", *CONFINED, "--allow-readable", shared)
    squad.team()
    refusal = squad.refused("spawn", "ann", "--hosts", "box", "--sandbox-readable", shared / "out",
                            "--", "true", status=1)
    assert "(--allow-readable)" in refusal["message"]


def test_lead_allow_opens_only_what_the_host_allows(squad):
    with socket.create_server(("127.0.0.1", 0)) as shared, socket.create_server(("127.0.0.1", 0)) as private:
        ports = [server.getsockname()[1] for server in (shared, private)]
        join(squad, "box", *CONFINED, "--allow-network", f"localhost:{ports[0]}")
        squad.team()
        tries = [f"bash -c ': </dev/tcp/127.0.0.1/{port}' && echo {port}" for port in ports]
        squad.agent("ann", "; ".join([*tries, "true"]), "--hosts", "box")
        notes = squad.lead("allow", *(f"localhost:{port}" for port in ports)).stderr
        assert [f":{port} stays refused on the host box" in notes for port in ports] == [False, True]
        assert squad.await_task(squad.add("Connect"), "completed")["result"].split() == [str(ports[0])]
