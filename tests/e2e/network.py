"""Machines with network and mount namespaces of their own, on a bridge in the broker's. It takes root.

Nothing here has a route out. A namespace lasts as long as the process that holds it, which ends with us.
"""

import ctypes
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from machines import Machine, host_states, invite, listen
from squad import wait_for

BROKER = "10.77.0.1"
CLONE_NEWNET = 0x40000000
# Without the services and logs of the real machine.
OWN_SYSTEM = "mount -t tmpfs run /run; mount -t tmpfs var /var; mkdir /var/log"
# $1 is the test's folder, of which only $2 stays.
OWN_FOLDER = 'mkdir /run/own; mount --bind "$2" /run/own; mount -t tmpfs hidden "$1"; mkdir -p "$2"; ' \
             'mount --move /run/own "$2"'
# However full or busy the real machine is. Only a file system with no block left reaches these.
LENIENT = [f"--var={name}_{level}={limit}" for level in ("warning", "critical")
           for name, limit in (("disk", 100), ("inodes", 100), ("memory", 100), ("load", 9999))]


class Namespace:
    def __init__(self, setup, *arguments):
        script = f"set -e; {OWN_SYSTEM}; {setup}; ip link set lo up; echo ready; exec cat"
        self.holder = subprocess.Popen(["unshare", "--net", "--mount", "sh", "-c", script, "sh", *arguments],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/")
        assert self.holder.stdout.readline() == b"ready\n"
        self.root = Path(f"/proc/{self.holder.pid}/root")

    def prefix(self, directory="/"):
        return ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", f"--wdns={directory}"]

    def sh(self, script, *arguments):
        return subprocess.run([*self.prefix(), "sh", "-ec", script, "sh", *map(str, arguments)], check=True,
                              stdout=subprocess.PIPE, text=True).stdout

    def call(self, function):
        """Calls it in this network. The sockets and threads that it makes stay there."""
        def inside():
            with open(f"/proc/{self.holder.pid}/ns/net") as network:
                assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0
            return function()
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(inside).result()

    def close(self):
        self.holder.communicate()


class Server(Machine):
    def __init__(self, squad, name, hub, number):
        super().__init__(squad, name)
        self.hub = hub
        self.link, self.ip = f"link{number}", f"10.77.0.{number + 2}"
        self.space = Namespace(OWN_FOLDER, squad.folder, self.folder)
        self.prefix = self.space.prefix(self.folder)
        for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
            self.env[variable] = squad.env[variable].replace(str(squad.folder), str(self.folder))
        hub.sh('ip link add "$1" type veth peer name eth0 netns "$2"; ip link set "$1" master hub up',
               self.link, self.space.holder.pid)
        self.space.sh('ip address add "$1" dev eth0; ip link set eth0 up', f"{self.ip}/24")

    def firewall(self, incoming="", outgoing=""):
        """Replaces its nftables rules; with none, its link is whole."""
        self.space.sh('printf %s "$1" | nft -f -', f"""flush ruleset
            table inet test {{
                chain arriving {{ type filter hook input priority 0; {incoming}
                }}
                chain leaving {{ type filter hook output priority 0; {outgoing}
                }}
            }}\n""")

    def cut(self):
        self.firewall("iif eth0 drop", "oif eth0 drop")

    def heal(self):
        self.firewall()


class Network:
    """From now on the squad's lead and broker run in the hub, and see no server's folder."""

    def __init__(self, squad):
        self.squad = squad
        self.servers = []
        (squad.folder / "machines").mkdir()
        self.hub = Namespace('mount -t tmpfs hidden "$1"', squad.folder / "machines")
        # Without an address of its own, a bridge takes its lowest port's, cutting off who knew the last.
        self.hub.sh('ip link add hub address 02:77:00:00:00:01 type bridge; ip address add "$1" dev hub; '
                    "ip link set hub up", f"{BROKER}/24")
        self.move_in()

    def move_in(self):
        self.squad.prefix = self.hub.prefix(self.squad.work)
        listen(self.squad, f"{BROKER}:7400")

    def join(self, *names, flags=(), env=None):
        """Servers that are online as hosts."""
        first = len(self.servers)
        for name in names:
            self.servers.append(Server(self.squad, name, self.hub, len(self.servers)))
            self.servers[-1].env.update(env or {})
            self.servers[-1].start("host", "--join", invite(self.squad, name), *flags)
        wait_for(lambda: self.are_online(self.servers[first:]), "the hosts")
        return self.servers[first:]

    def are_online(self, servers):
        for server in servers:
            assert server.daemon.poll() is None, f"{server.name} has exited: {server.said()}"
        return {(server.name, "online") for server in servers} <= host_states(self.squad).items()

    def close(self):
        """After the squad has been closed."""
        for space in (*(server.space for server in self.servers), self.hub):
            space.close()
        reports = [path.read_text() for path in self.squad.folder.glob("machines/*/sanitizer.*")]
        assert not any("ERROR" in report or "runtime error" in report for report in reports), reports[0]
