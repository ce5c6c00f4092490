"""Servers that have nothing of squadbus, each with its own sshd, for `lead host add`. It takes root.

Each has its own network, mounts and processes, and an ordinary user `ops`. All its processes end with it.
"""

import subprocess
from pathlib import Path

from engine import CONTAINERS_CONF, STORAGE_CONF
from network import BROKER, OWN_SYSTEM, Namespace
from squad import LONG_PATIENCE, ROOT, wait_for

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
# $1 is the folder with the keys, and $2 the root file system, which gets a writable layer.
BOOTED_SETUP = r"""
    mkdir /run/root /run/changes /run/work
    mount -t overlay -o "lowerdir=$2,upperdir=/run/changes,workdir=/run/work" root /run/root
    cp "$1"/host "$1"/user.pub /run/root/etc/ssh
    printf '%s\n' 'HostKey /etc/ssh/host' 'AuthorizedKeysFile /etc/ssh/user.pub' \
        >/run/root/etc/ssh/sshd_config.d/test.conf"""


class SshServer(Namespace):
    def __init__(self, fleet, name, root):
        self.name = name
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc", "sh", "-ec",
             f"{OWN_SYSTEM}; {SETUP}", "sh", fleet.keys, name, fleet.squad.folder, root and ROOTS / root],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/", env={"PATH": fleet.squad.env["PATH"]})
        assert self.holder.stdout.readline() == b"ready\n"
        self.init = int(Path(f"/proc/{self.holder.pid}/task/{self.holder.pid}/children").read_text())
        self.address = fleet.connect(self, self.init)
        self.holder.stdin.write(b"\n")
        self.holder.stdin.flush()
        assert self.holder.stdout.readline() == b"listening\n"

    def prefix(self, directory="/"):
        return ["nsenter", f"--target={self.init}", "--net", "--mount", "--pid", f"--wdns={directory}"]


class BootedServer(Namespace):
    """Debian 13 in a container, with systemd as process 1. Podman runs in a network that has only the hub."""

    def __init__(self, fleet):
        super().__init__(BOOTED_SETUP, fleet.keys, ROOTS / "booted")
        self.address = fleet.connect(self, self.holder.pid)
        for name, text in {"containers": CONTAINERS_CONF, "storage": STORAGE_CONF}.items():
            (self.root / f"run/{name}.conf").write_text(text.format(folder="/run/podman"))
        # Without the last word, systemd refuses a kernel that still has control groups of version 1.
        self.podman("create", "--name=server", "--network=host", "--systemd=always", "--timeout=900",
                    "--rootfs", "/run/root", "/sbin/init", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1")
        self.boot()

    def podman(self, *words):
        return self.sh("CONTAINERS_CONF=/run/containers.conf CONTAINERS_STORAGE_CONF=/run/storage.conf "
                       'podman "$@"', *words)

    def run(self, script):
        """As root, and without a login, which would start the user's services."""
        return self.podman("exec", "server", "sh", "-ec", script)

    def boot(self):
        self.podman("restart", "--time=60", "server")
        wait_for(lambda: self.sh("ss -Htl sport 22") and not self.run("ls /run").count("nologin"), "the boot",
                 LONG_PATIENCE)

    def close(self):
        self.podman("rm", "--force", "--time=0", "server")
        super().close()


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
        self.alias(name, server, "ops")
        return server

    def boot(self):
        self.servers["booted"] = BootedServer(self)
        return self.servers["booted"]

    def connect(self, server, pid):
        """Puts the network of that process on the hub, and returns its address."""
        number = len(self.servers)
        address = f"10.77.0.{number + 2}"
        self.hub.sh('ip link add "$1" type veth peer name eth0 netns "$2"; ip link set "$1" master hub up',
                    f"link{number}", pid)
        server.sh('ip address add "$1"/24 dev eth0; ip link set eth0 up', address)
        return address

    def alias(self, name, server, user, *settings):
        with self.config.open("a") as config:
            print(f"Host {name}", f"HostName {server.address}", f"User {user}", *settings, sep="\n",
                  file=config)

    def ssh(self, name, script):
        return self.hub.sh('ssh "$1" "$2"', name, script)

    def close(self):
        for server in self.servers.values():
            server.close()
        self.squad.close()
        self.hub.close()
