"""Servers that have nothing of squadbus, each with its own sshd, for `lead host add`. It takes root.

Each has its own network, mounts and processes, and an ordinary user `ops`. All its processes end with it.
"""

import subprocess
from pathlib import Path

from network import BROKER, OWN_SYSTEM, Namespace
from squad import ROOT

ROOTS = ROOT / "build-roots"
# $1 is the folder with the keys, $2 the name, $3 the test's folder, and $4 a root file system or nothing.
SETUP = r"""
    hostname "$2"
    chmod 755 /run
    mkdir /run/sshd /run/own
    cp "$1"/host "$1"/user.pub /run/own
    echo 'ops:*:1234:1234::/home/ops:/bin/sh' | cat /etc/passwd - >/run/own/passwd
    mount --bind /run/own/passwd /etc/passwd
    root=
    if [ -n "$4" ]; then
        root=/run/own/root
        mkdir $root
        mount -t tmpfs -o mode=755 root $root
        for entry in "$4"/*; do
            inside=$root/${entry##*/}
            if [ -L "$entry" ]; then cp -P "$entry" $inside
            else mkdir $inside; mount --bind -o ro "$entry" $inside; fi
        done
        for shared in dev proc sys; do mkdir -p $root/$shared; mount --rbind /$shared $root/$shared; done
        mkdir -p $root/home $root/tmp
        mount -t tmpfs tmp $root/tmp
    fi
    mount -t tmpfs hidden "$3"
    mount -t tmpfs -o mode=755 home $root/home
    install -d -o 1234 -g 1234 $root/home/ops
    ip link set lo up
    echo ready
    read -r _
    /usr/sbin/sshd -f /dev/null -h /run/own/host -o AuthorizedKeysFile=/run/own/user.pub \
        -o "ChrootDirectory=${root:-none}" -o "Subsystem=sftp internal-sftp"
    echo listening
    # As process 1, this shell reaps the orphans while it waits.
    exec 3<&0
    cat <&3 & wait $!
"""


class SshServer(Namespace):
    def __init__(self, fleet, name, root):
        self.name = name
        number = len(fleet.servers)
        self.address = f"10.77.0.{number + 2}"
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc", "sh", "-ec",
             f"{OWN_SYSTEM}; {SETUP}", "sh", fleet.keys, name, fleet.squad.folder, root and ROOTS / root],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/", env={"PATH": fleet.squad.env["PATH"]})
        assert self.holder.stdout.readline() == b"ready\n"
        self.init = int(Path(f"/proc/{self.holder.pid}/task/{self.holder.pid}/children").read_text())
        fleet.hub.sh('ip link add "$1" type veth peer name eth0 netns "$2"; ip link set "$1" master hub up',
                     f"link{number}", self.init)
        self.sh('ip address add "$1"/24 dev eth0; ip link set eth0 up', self.address)
        self.holder.stdin.write(b"\n")
        self.holder.stdin.flush()
        assert self.holder.stdout.readline() == b"listening\n"

    def prefix(self, directory="/"):
        return ["nsenter", f"--target={self.init}", "--net", "--mount", "--pid", f"--wdns={directory}"]


class SshFleet:
    """From now on the squad's lead runs where its ssh settings know these servers by name."""

    def __init__(self, squad):
        self.squad = squad
        self.servers = {}
        self.keys = squad.folder / "ssh"
        self.keys.mkdir()
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.keys / key], check=True)
        (self.keys / "known").write_text(f"10.77.0.* {(self.keys / 'host.pub').read_text()}")
        self.config = self.keys / "config"
        self.config.write_text(f"IdentityFile {self.keys}/user\nUserKnownHostsFile {self.keys}/known\n"
                               "KexAlgorithms curve25519-sha256\n")
        self.hub = Namespace('mount --bind "$1" /etc/ssh/ssh_config', self.config)
        self.hub.sh('ip link add hub address 02:77:00:00:00:01 type bridge; ip address add "$1" dev hub; '
                    "ip link set hub up", f"{BROKER}/24")
        squad.prefix = self.hub.prefix(squad.work)

    def start(self, name, root=""):
        server = self.servers[name] = SshServer(self, name, root)
        with self.config.open("a") as config:
            config.write(f"Host {name}\n  HostName {server.address}\n  User ops\n")
        return server

    def ssh(self, name, script):
        return self.hub.sh('ssh "$1" "$2"', name, script)

    def close(self):
        for server in self.servers.values():
            server.close()
        self.squad.close()
        self.hub.close()
