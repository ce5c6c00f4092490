"""Other machines for a squad: each has a home and a directory of its own, and reaches the broker by TCP."""

import subprocess

from squad import wait_for


class Machine:
    def __init__(self, squad, name):
        self.squad = squad
        self.name = name
        self.folder = squad.folder / "machines" / name
        self.folder.mkdir(parents=True)
        self.home = self.folder / "state"
        self.log = self.folder / "log"
        self.env = {"SQUADBUS_HOME": str(self.home), "HOME": str(self.folder), "MACHINE": name}
        self.prefix = []  # a command that the machine's programs run under
        self.daemon = None

    def start(self, *words, env=None):
        """Starts `worker-shim WORDS` as its daemon, with the output in its log."""
        with self.log.open("a") as log:
            self.daemon = self.squad.popen(*self.prefix, self.squad.bin / "worker-shim", *words,
                                           cwd=self.folder, env={**self.env, **(env or {})},
                                           stdout=log, stderr=subprocess.STDOUT)
        return self.daemon

    def ends(self, status):
        """What its daemon said, once that has exited with this status."""
        wait_for(lambda: self.daemon.poll() is not None, "the daemon to exit")
        assert self.daemon.returncode == status, self.said()
        return self.said()

    def refused(self, *words, status=3):
        self.log.unlink(missing_ok=True)
        self.start(*words)
        return self.ends(status)

    def said(self):
        return self.log.read_text()

    def lead(self, *words, **options):
        return self.squad.lead(*words, env=self.env, cwd=self.folder, **options)

    def json(self, *words, **options):
        return self.squad.json(*words, env=self.env, cwd=self.folder, **options)


def listen(squad, address="127.0.0.1:0"):
    return squad.json("broker", "start", "--listen", f"tcp://{address}")["address"]


def invite(squad, name, *flags):
    return squad.json("host", "invite", name, *flags)["token"]


def host_states(squad):
    return {host["name"]: host["state"] for host in squad.json("host", "list")}


def await_host(squad, name, state="online"):
    wait_for(lambda: host_states(squad).get(name) == state, f"the host {name} to be {state}")


def join(squad, name, *flags, labels=()):
    """A machine that is online as a host."""
    machine = Machine(squad, name)
    token = invite(squad, name, *(f"--label={label}" for label in labels))
    machine.start("host", "--join", token, *flags)
    await_host(squad, name)
    return machine
