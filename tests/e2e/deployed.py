"""Runs the command lines of deploy/ as written, in a network of the test's that has only loopback."""

import contextlib
import subprocess
from pathlib import Path

from machines import Machine, await_host, invite
from squad import ROOT, wait_for

DEPLOY = ROOT / "deploy"


@contextlib.contextmanager
def namespaces(*flags, setup="ip link set lo up"):
    """The pid of a process in new namespaces. With --fork, that of its parent."""
    with subprocess.Popen(["unshare", *flags, "sh", "-ec", f"{setup}; echo ready; exec cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as holder:
        assert holder.stdout.readline() == "ready\n"
        yield holder.pid


@contextlib.contextmanager
def private_network():
    """A command that runs another in it."""
    with namespaces("--net") as pid:
        yield ["nsenter", f"--net=/proc/{pid}/ns/net"]


def start_broker(squad, argv):
    assert Path(argv[0]).name == "squadbus-broker"
    broker = squad.popen(squad.bin / "squadbus-broker", *argv[1:], stdout=None, stderr=None)
    wait_for(lambda: squad.json("broker", "status", status=None).get("address"), "the broker to listen")
    assert broker.poll() is None
    return broker


def fleet_token(squad):
    return invite(squad, "fleet", "--uses", "100000", "--expires", "365d", "--address", "127.0.0.1:7411")


def start_host(squad, argv, env, name, prefix=()):
    """A machine that is online under this name."""
    assert Path(argv[0]).name == "worker-shim"
    machine = Machine(squad, name)
    machine.prefix = list(prefix)
    machine.start(*argv[1:], env=env)
    await_host(squad, name)
    return machine


def assert_confines_agents(squad, host):
    squad.team()
    squad.agent("ann", "touch file 2>&1; echo $MACHINE $SQUADBUS_JOIN_TOKEN", "--read-only", "--hosts", host)
    result = squad.await_task(squad.add("Write"), "completed")["result"]
    assert "Read-only file system" in result and result.endswith(f"\n{host}\n")
