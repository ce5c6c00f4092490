"""The units, profile, image and Compose file in deploy/, before the tools that read them."""

import json
import re
import shlex
import shutil
import signal
import subprocess

import pytest
from brokers import HUB
from deployed import DEPLOY, assert_confines_agents, fleet_token, private_network, start_broker, start_host
from engine import output_of
from machines import Machine, await_host, host_states, invite
from squad import BIN, ROOT, wait_for

# What the units' CapabilityBoundingSet and NoNewPrivileges do.
UNPRIVILEGED = ["setpriv", "--no-new-privs", "--bounding-set=-all", "--reuid=65534", "--regid=65534",
                "--clear-groups"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a prefix")
    output_of("cmake", "--install", BIN.parent, "--prefix", folder)
    return folder


def unit_lines(prefix, name):
    text = (prefix / "lib/systemd/system" / f"squadbus-{name}.service").read_text()
    return re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE)


def unit_argv(prefix, name, **settings):
    lines = unit_lines(prefix, name)
    variables = {**dict(value.split("=", 1) for key, value in lines if key == "Environment"), **settings}
    return shlex.split(re.sub(r"\$\{?(\w+)\}?", lambda found: variables[found[1]], dict(lines)["ExecStart"]))


def test_a_prefix_gets_units_that_name_its_own_programs(prefix):
    for name, program in (("broker", "squadbus-broker"), ("host", "worker-shim"), ("audit", "lead")):
        assert unit_argv(prefix, name)[0] == str(prefix / "bin" / program)
        user = dict(unit_lines(prefix, name))["User"]
        assert f"u {user} " in (prefix / "lib/sysusers.d/squadbus.conf").read_text()
    assert (prefix / "share/squadbus/apparmor/squadbus-bwrap").exists()
    assert (prefix / "share/squadbus/container/worker-shim").stat().st_mode & 0o111 == 0o111


@pytest.mark.parametrize("name", ["host", "audit"])
def test_no_unit_that_runs_probes_changes_what_they_see(prefix, name):
    hiding = "Protect|Private|ProcSubset|ReadOnly|Inaccessible|Bind|Temporary|Root|Dynamic|MemoryMax"
    assert [key for key, _ in unit_lines(prefix, name) if re.match(hiding, key)] == []


@pytest.mark.full
def test_systemd_accepts_the_units_and_the_accounts(prefix, tmp_path):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, encoding="utf-8")
    assert (len(units), done.returncode, done.stdout + done.stderr) == (4, 0, "")
    shutil.copy(prefix / "lib/systemd/user/squadbus-backlog@.service", tmp_path)
    done = subprocess.run(["systemd-analyze", "verify", tmp_path / "squadbus-backlog@srv-shop.service"],
                          capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    (tmp_path / "etc").mkdir()
    output_of("systemd-sysusers", "--root", tmp_path, prefix / "lib/sysusers.d/squadbus.conf")
    assert ":/var/lib/squadbus-host:" in (tmp_path / "etc/passwd").read_text()


@pytest.mark.full
def test_the_units_commands_audit_a_host_and_run_agents_without_privileges(squad, prefix):
    squad.become_ordinary_user()
    squad.user = None
    (squad.folder / "machines").mkdir()
    with private_network() as network:
        squad.prefix = [*network, *UNPRIVILEGED]
        broker = start_broker(squad, unit_argv(prefix, "broker"))
        token = {"SQUADBUS_JOIN_TOKEN": fleet_token(squad)}
        for name, flags in (("web", "--audit-only"), ("builder", "")):
            env = {**token, "HOME": str(squad.user_home), "SQUADBUS_HOME": str(squad.user_home / name)}
            start_host(squad, unit_argv(prefix, "host", FLAGS=f"{flags} --name {name}"), env, name)
        assert unit_argv(prefix, "host")[1:] == ["host", "--reset-limits", "--audit-only"]

        # Whether this machine is healthy is not the question.
        audit = squad.lead(*unit_argv(prefix, "audit", FLAGS="--hosts web")[1:], status=None)
        assert audit.returncode in (0, 1), audit
        assert re.search(r"is \d+% full", (squad.work / "audit.md").read_text())
        assert_confines_agents(squad, "builder")
        broker.send_signal(signal.SIGTERM)
        assert broker.wait() == 0


@pytest.mark.full
def test_apparmor_parses_the_profile():
    profile = (DEPLOY / "apparmor/squadbus-bwrap").read_text()
    # Two profiles for bwrap's own path would clash.
    assert re.findall(r"^profile \S+ (\S+)", profile, re.MULTILINE) == ["/usr/{,local/}bin/worker-shim"]
    if int(re.search(r"version (\d+)", output_of("/sbin/apparmor_parser", "--version"))[1]) < 4:
        profile, newer_lines = re.subn(r"^(abi <abi/4\.0>|  userns),$", "", profile, flags=re.MULTILINE)
        assert newer_lines == 2
    done = subprocess.run(["/sbin/apparmor_parser", "--skip-kernel-load", "--skip-cache", "--stdout"],
                          input=profile.encode(), capture_output=True)
    assert done.returncode == 0 and b"squadbus-bwrap" in done.stdout, done.stderr


@pytest.mark.full
def test_the_images_recipe_finds_its_files_and_libraries_and_starts_a_broker(squad):
    recipe = (DEPLOY / "container/Containerfile").read_text()
    assert all((ROOT / source).exists() for source in re.findall(r"^COPY ([^-]\S*) ", recipe, re.MULTILINE))
    packages = output_of("sh", "-c", '. "$0"; library_packages "$@"', DEPLOY / "packages.sh", *BIN.iterdir())
    assert {"libzmq5", "libczmq4", "liblmdb0", "libjansson4"} <= set(packages.split())
    assert "libpq5" in recipe.split(), "no program links it, so it must be named"
    with private_network() as squad.prefix:
        start_broker(squad, json.loads(re.search(r"^CMD (.*)", recipe, re.MULTILINE)[1]))
        assert squad.json("broker", "status")["address"].endswith(re.search(r"EXPOSE (\d+)", recipe)[1])


def services(squad, file="compose.yaml", **env):
    import yaml  # only the full tests have it

    command = ["/usr/bin/docker-compose", "--file", DEPLOY / "container" / file, "config"]
    return yaml.safe_load(output_of(*command, env={**squad.env, **env}))["services"]


@pytest.mark.full
def test_compose_accepts_the_file_and_its_hosts_join_work_and_vanish(squad):
    broker = services(squad)["broker"]
    assert (ROOT / broker["build"]["dockerfile"]).exists() and broker["build"]["context"] == str(ROOT)
    with private_network() as squad.prefix:
        start_broker(squad, broker["command"])
        host = services(squad, SQUADBUS_JOIN_TOKEN=fleet_token(squad))["host"]
        named = ["unshare", "--uts", "sh", "-c", 'busybox hostname 3f2a9c1b7d4e && exec "$@"', "sh"]
        machine = start_host(squad, host["command"], host["environment"], "3f2a9c1b7d4e", named)
        assert_confines_agents(squad, "3f2a9c1b7d4e")
        machine.daemon.terminate()
        wait_for(lambda: host_states(squad) == {}, "the host to be forgotten")


@pytest.mark.full
def test_the_two_brokers_of_compose_start_at_once_with_a_password_and_stand_in_for_each_other(squad, brokers):
    found = services(squad, "compose.failover.yaml", SQUADBUS_DATABASE_PASSWORD="open sesame")
    assert {**found["host"], "depends_on": None} == {**services(squad)["host"], "depends_on": None}
    settings = found["database"]["environment"]
    brokers.database.create().sql(f"CREATE DATABASE {settings['POSTGRES_USER']}")
    brokers.database.require_password(settings["POSTGRES_PASSWORD"])
    pair = [brokers.add_machine() for _ in range(2)]
    names = squad.folder / "machines" / "hosts"
    names.write_text(f"{HUB} database\n{pair[0].ip} broker1\n{pair[1].ip} broker2\n")
    for broker, name in zip(pair, ("broker1", "broker2")):
        broker.space.sh('mount --bind "$1" /etc/hosts', shutil.copy(names, broker.folder))
        broker.run(found[name]["command"], found[name]["environment"])
    active, standby = brokers.await_roles()
    wait_for(lambda: {broker["address"] for broker in standby.own.json("broker", "status")["brokers"]} ==
             {"tcp://broker1:7411", "tcp://broker2:7411"}, "both brokers to be listed under their names")

    env = {"SQUADBUS_JOIN_TOKEN": invite(standby.own, "pool", "--uses", "1000")}
    resolving = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', names]
    host = Machine(squad, "host")
    host.prefix = resolving
    host.start(*found["host"]["command"][1:], "--name", "host", env=env)
    await_host(standby.own, "host")
    active.daemon.terminate()
    assert_confines_agents(standby.own, "host")
