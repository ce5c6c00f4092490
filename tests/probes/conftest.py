"""Runs a probe as the product does, once with each set of tools that it must work with."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

PROBES = Path(__file__).resolve().parents[2] / "lead" / "data" / "probes"
STATES = {0: "ok", 1: "warning", 2: "critical", 3: "unknown", 77: "skipped"}
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
TOOLS = "cat cut date dd grep gzip head id md5sum od sleep sort stat tail timeout tr wc".split()
CURSOR = "squadbus-cursor: "


def system_tool(name):
    path = shutil.which(name, path=SYSTEM_PATH)
    assert path, f"the probes' tests need {name}"
    return path


def load(file):
    """As client/probes.c does."""
    return "".join(load(f"parts/{line.split()[1]}") if line.startswith("#include ") else f"{line.lstrip()}\n"
                   for line in (PROBES / file).read_text().splitlines()
                   if line.startswith("#include ") or line.lstrip()[:1] not in "#")


@dataclass
class Report:
    state: str
    message: str
    evidence: list
    cursor: str

    @property
    def text(self):
        return "\n".join([self.message, *self.evidence])


class Machine:
    """A PATH that holds only the basic tools, so that no probe can reach a real service."""

    def __init__(self, folder, toolset):
        self.folder = folder
        self.bin = folder / "bin"
        self.bin.mkdir()
        self.setup = []
        self.unprivileged = False
        busybox = toolset == "busybox"
        for name, program in {"sh": "dash", "awk": toolset, **{tool: tool for tool in TOOLS}}.items():
            (self.bin / name).symlink_to(system_tool("busybox" if busybox else program))

    def install(self, name, script=None):
        """Adds the real tool, or a stand-in for it."""
        path = self.bin / name
        path.unlink(missing_ok=True)
        if script is None:
            path.symlink_to(system_tool(name))
        else:
            path.write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)

    def remove(self, name):
        (self.bin / name).unlink()

    def prepare(self, commands):
        """Runs shell commands before each probe, in user, mount and network namespaces of its own."""
        self.setup.append(commands)

    def replace(self, path, text):
        copy = self.folder / Path(path).name
        copy.write_text(text)
        self.prepare(f"mount --bind '{copy}' {path}")

    def systemd(self, running):
        self.prepare("mount -t tmpfs none /run" + ("; mkdir -p /run/systemd/system" if running else ""))

    def run(self, name, cursor="", **variables):
        script = load("prelude.sh") + load(f"{name}.sh")
        command = [system_tool("env"), f"PATH={self.bin}", str(self.bin / "sh"), "-c", script]
        if self.unprivileged:
            # With no uid mapped, even root has only a file owner's rights.
            command = ["unshare", "--user", *command]
        if self.setup:
            setup = "\n".join([*self.setup, 'exec "$@"'])
            command = ["unshare", "--map-root-user", "--mount", "--net", "sh", "-ec", setup, "sh", *command]
        environment = {"PATH": SYSTEM_PATH, "HOME": str(self.folder), "SQUADBUS_CURSOR": cursor}
        environment.update({key: str(value) for key, value in variables.items()})
        done = subprocess.run(
            command, env=environment, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, start_new_session=True, timeout=120)

        lines = done.stdout.decode().removesuffix("\n").split("\n")
        assert done.returncode in STATES, lines
        cursor = lines.pop().removeprefix(CURSOR) if lines[-1].startswith(CURSOR) else ""
        assert lines[0] and "|" not in lines[0]
        assert len(lines) <= 42 and len(cursor) < 16000
        assert all(len(line) < 1100 and min(line) >= " " for line in lines)
        return Report(STATES[done.returncode], lines[0], lines[1:], cursor)


@pytest.fixture(params=["mawk", pytest.param("gawk", marks=pytest.mark.full), "busybox"])
def machine(request, tmp_path):
    return Machine(Path(os.path.realpath(tmp_path)), request.param)
