"""A made-up internet in a network namespace of the test's own, with no route out. It takes root.

Every address below is answered by site_server.py, in that namespace.
"""

import json
import subprocess
import sys
from pathlib import Path

from squad import NOBODY

PUBLIC = "203.0.113.5"
HOSTS = {
    "127.0.0.1": "localhost loopback.example.test",
    PUBLIC: "a.example.test b.example.test other.test registry.npmjs.org api.anthropic.com api.openai.com",
    "10.1.2.3": "private.example.test mirror.test pypi.org",
    "169.254.7.7": "link.example.test",
    "::ffff:10.1.2.3": "mapped.example.test",
    "198.51.100.1": "own.example.test",
}
SETUP = """
ip link set lo up
ip address add 198.51.100.1/32 dev lo
for range in 203.0.113.0/24 10.0.0.0/8 169.254.0.0/16; do ip route add local "$range" dev lo; done
mount --bind "$1/hosts" /etc/hosts
mount --bind "$1/nsswitch.conf" /etc/nsswitch.conf
shift
exec "$@"
"""


class Internet:
    """From now on all that the squad starts is in it."""

    def __init__(self, squad, as_ordinary_user=False):
        (squad.folder / "hosts").write_text("".join(f"{ip} {names}\n" for ip, names in HOSTS.items()))
        (squad.folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        self.log = squad.folder / "site.jsonl"
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-ec", SETUP, "sh", squad.folder, sys.executable, "-B",
             Path(__file__).with_name("site_server.py"), self.log],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        squad.prefix = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", f"--wdns={squad.work}"]
        if as_ordinary_user:
            squad.become_ordinary_user()
            squad.user = None
            squad.prefix += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]

    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def close(self):
        self.holder.communicate()
