"""A real Podman with storage of its own, no network and one image, which holds only BusyBox and git."""

import re
import shutil
import signal
import subprocess
import tarfile

from squad import NOBODY, ROOT, wait_for

IMAGE = "localhost/bare:1"
TOOLS = ROOT / "build-tools" / "bin"

CONTAINERS_CONF = """
[containers]
netns = "none"
default_ulimits = []
default_sysctls = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "{folder}/tmp"
[network]
network_config_dir = "{folder}/networks"
"""
STORAGE_CONF = """
[storage]
driver = "vfs"
graphroot = "{folder}/graph"
runroot = "{folder}/run"
"""


def output_of(*argv, **options):
    done = subprocess.run(argv, encoding="utf-8", capture_output=True, stdin=subprocess.DEVNULL, **options)
    assert done.returncode == 0, done
    return done.stdout


def pack_root(folder):
    root, busybox = folder / "root", shutil.which("busybox")
    for name in ("bin", "tmp", "etc"):
        (root / name).mkdir(parents=True)
    shutil.copy(busybox, root / "bin")
    for applet in set(output_of(busybox, "--list").split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")
    shutil.copy(shutil.which("git"), root / "bin")
    for library in re.findall(r"(/\S+) \(0x", output_of("ldd", busybox, shutil.which("git"))):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])
    (root / "etc" / "flavour").write_text("bare\n")
    with tarfile.open(folder / "root.tar", "w") as archive:
        archive.add(root, ".")
    return folder / "root.tar"


class Engine:
    def __init__(self, squad, rootless=False):
        self.squad = squad
        self.folder = squad.folder / "podman"
        self.folder.mkdir()
        self.service = None
        self.prefix = []
        self.env = {"PATH": squad.env["PATH"], "HOME": squad.env["HOME"]}
        files = {"CONTAINERS_CONF": CONTAINERS_CONF, "CONTAINERS_STORAGE_CONF": STORAGE_CONF}
        for variable, text in files.items():
            (self.folder / variable).write_text(text.format(folder=self.folder))
            self.env[variable] = squad.env[variable] = str(self.folder / variable)
        archive = pack_root(self.folder)
        if rootless:
            self.become_rootless()
        self.podman("import", "--change", "ENV PATH=/bin", "--change", "ENV FLAVOUR=bare",
                    "--change", "ENV TOOL_HOME=/etc", archive, IMAGE)

    def become_rootless(self):
        """All runs as nobody, who has ranges of ids only in these commands' own view of /etc."""
        squad, ranges = self.squad, self.folder / "ranges"
        ranges.write_text("nobody:200000:65536\n")
        (self.folder / "session").mkdir()
        self.env["XDG_RUNTIME_DIR"] = squad.env["XDG_RUNTIME_DIR"] = str(self.folder / "session")
        self.env["STARTED_BY_TEST"] = squad.env["STARTED_BY_TEST"]
        squad.become_ordinary_user()
        squad.user = None
        script = 'mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && exec "$@"'
        squad.prefix = self.prefix = ["unshare", "--mount", "sh", "-c", script, ranges, "setpriv",
                                      f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]

    def podman(self, *words):
        return output_of(*self.prefix, "podman", *words, env=self.env, cwd=self.folder)

    def serve_docker(self):
        """The squad now uses Docker's client. As with its daemon, no container is a shim's descendant."""
        socket = self.folder / "api.sock"
        self.service = subprocess.Popen(["podman", "system", "service", "--time=300", f"unix://{socket}"],
                                        env=self.env, stdin=subprocess.DEVNULL)
        wait_for(socket.exists, "Podman's service")
        assert (TOOLS / "docker").exists(), "run tests/deploy/install.sh"
        self.squad.env.update(DOCKER_HOST=f"unix://{socket}", SQUADBUS_ENGINE="docker",
                              PATH=f"{TOOLS}:{self.squad.env['PATH']}")

    def containers(self):
        return self.podman("ps", "--all", "--quiet").split()

    def close(self):
        try:
            self.squad.close()
        finally:
            self.podman("rm", "--all", "--force", "--time=0")
            # Rootless Podman leaves a process that holds its namespace.
            self.squad.signal_all(signal.SIGKILL)
            if self.service:
                self.service.terminate()
                self.service.wait()
