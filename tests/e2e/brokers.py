"""Several brokers on one PostgreSQL database, each on a machine with namespaces of its own. It takes root.

The squad's own commands, its hosts and the database run in the hub of network.py.
"""

import contextlib
import copy
import shutil
import signal

import pytest
from machines import Machine, await_host, invite
from network import BROKER as HUB
from network import Network, Server
from postgres import Postgres
from squad import is_alive, wait_for

PORT = 7411
DATABASE_PORTS = (5432, 5433)
URL = (f"postgresql://squadbus@{','.join(f'{HUB}:{port}' for port in DATABASE_PORTS)}/postgres"
       "?target_session_attrs=read-write")
# A second address of the hub, which no cut from the hosts affects.
WITNESS = "10.77.0.254"


class Broker(Server):
    """`own` is a Squad whose commands run on this machine, in the broker's home."""

    def __init__(self, squad, name, hub, number):
        super().__init__(squad, name, hub, number)
        self.address = f"tcp://{self.ip}:{PORT}"
        self.own = copy.copy(squad)
        self.own.home, self.own.work, self.own.user_home = self.home, self.folder / "work", self.folder
        self.own.prefix, self.own.env = self.space.prefix(self.own.work), {**squad.env, **self.env}
        self.own.work.mkdir()
        self.pid = None

    def launch(self):
        flags = ("--database", URL, "--listen", f"tcp://0.0.0.0:{PORT}")
        self.pid = self.own.json("broker", "start", *flags)["pid"]

    def run(self, argv, env):
        """Starts the broker in the foreground, as a container does."""
        assert argv[0] == "squadbus-broker"
        with self.log.open("a") as log:
            self.daemon = self.own.popen(self.own.bin / argv[0], *argv[1:], env=env, stdout=log, stderr=log)
        self.pid = self.daemon.pid

    def role(self):
        assert not self.daemon or self.daemon.poll() is None, self.said()
        return self.own.json("broker", "status", status=None).get("role")

    def signal(self, number):
        self.squad.signal_all(number, [self.pid])

    def kill(self):
        self.signal(signal.SIGKILL)
        wait_for(lambda: not is_alive(self.pid), f"{self.name} to die")

    def vanish(self):
        """The machine is lost: nobody sees its connections close, and its home is gone."""
        self.cut()
        self.kill()
        with self.log.open("a") as kept:
            kept.write((self.home / "logs/broker.log").read_text())
        shutil.rmtree(self.home)

    def cut_from_database(self):
        ports = "{%d, %d}" % DATABASE_PORTS
        self.firewall(f"tcp sport {ports} drop", f"tcp dport {ports} drop")

    def cut_from_hosts(self):
        self.firewall(f"ip saddr != {WITNESS} tcp dport {PORT} drop",
                      f"ip daddr != {WITNESS} tcp sport {PORT} drop")


class Brokers(Network):
    """The first broker is the active one at the start. The squad's home has joined as a lead."""

    def move_in(self):
        # Unlike the brokers, the hub's programs see the test's whole folder.
        self.squad.prefix = ["nsenter", f"--target={self.hub.holder.pid}", "--net"]
        self.hub.sh('ip address add "$1" dev hub', f"{WITNESS}/24")
        self.database, self.replica = (Postgres(HUB, port, self.squad.prefix) for port in DATABASE_PORTS)

    def start(self, count):
        self.database.create()
        for _ in range(count):
            self.add_machine().launch()
        token = self.servers[0].own.json("invite", "laptop")["token"]
        self.squad.lead("join", token)
        return self.servers[:]

    def add_machine(self):
        self.servers.append(Broker(self.squad, f"broker{len(self.servers)}", self.hub, len(self.servers)))
        return self.servers[-1]

    def await_roles(self):
        """Returns the active one of two brokers, and then the standby."""
        wait_for(lambda: {broker.role() for broker in self.servers} == {"active", "standby"}, "the roles")
        return sorted(self.servers, key=Broker.role)

    def host(self, name, token=None):
        machine = Machine(self.squad, name)
        machine.start("host", "--join", token or invite(self.squad, name), "--allow-unsandboxed")
        await_host(self.squad, name)
        return machine

    def active(self):
        """As the squad's lead finds it."""
        address = self.squad.json("broker", "status")["address"]
        return next(broker for broker in self.servers if broker.address == address)

    def fail_database_over(self):
        self.database.stop("immediate")
        self.replica.promote()
        self.database, self.replica = self.replica, self.database

    def close(self):
        for broker in self.servers:
            broker.heal()
        try:
            self.squad.close()
        finally:
            self.database.close()
            self.replica.close()
            super().close()


@pytest.fixture
def brokers(squad):
    with contextlib.closing(Brokers(squad)) as network:
        yield network
        machines = squad.folder / "machines"
        for log in sorted([*machines.glob("*/log"), *machines.glob("*/state/logs/*")]):
            print(f"--- {log.relative_to(squad.folder)}\n{log.read_text(errors='replace')[-3000:]}")
