import datetime
import os
import re
import select
import shutil
import signal
import subprocess
import tarfile

import pytest

ID = "c0ffee" * 10 + "abcd"


def docker(machine, state="running", code=0, oom="false", restarts=0, healthy=True, tagged="aaa", days=1):
    built = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days=days)
    machine.install("docker", f"""case $* in
        *health=unhealthy*) {'' if healthy else f"echo 'unhealthy|{ID}'"} ;;
        ps*) echo 'status|{ID}|Up 2 hours' ;;
        images*) echo 'image|sha256:{tagged}|nginx:latest|{built:%Y-%m-%d %H:%M:%S} +0000 UTC' ;;
        *inspect*{ID}) echo 'container|{ID}|0|/web|{state}|{code}|{oom}|{restarts}|sha256:aaa|nginx' ;;
        *) exit 1 ;;
        esac""")


@pytest.mark.parametrize("container, state, start", [
    ({}, "ok", "1 of 1 container running on docker"),
    ({"state": "exited"}, "ok", "0 of 1 container running"),
    ({"state": "exited", "code": 143, "restarts": 9}, "ok", "0 of 1 container running"),
    ({"state": "exited", "code": 1}, "warning", "web exited with status 1;"),
    ({"state": "exited", "code": 137, "oom": "true"}, "warning", "web was killed for lack of memory;"),
    ({"state": "paused"}, "warning", "web is paused;"),
    ({"restarts": 12}, "warning", "web restarted 12 times;"),
    ({"tagged": "bbb"}, "warning", "web runs an image that nginx:latest no longer names;"),
    ({"days": 1000}, "warning", "web runs an image 100"),
    ({"days": 20000}, "ok", "1 of 1"),
    ({"healthy": False}, "critical", "web is unhealthy;"),
    ({"state": "restarting", "code": 1, "restarts": 5}, "critical", "web is restarting, restarted 5 times;"),
])
def test_a_container_is_graded(machine, container, state, start):
    docker(machine, **container)
    report = machine.run("containers")
    assert report.state == state
    assert report.message.startswith(start)
    assert report.evidence[0].startswith(f"{state}: web ")


@pytest.mark.parametrize("top, state", [
    ("exit 1", "critical"), ("echo PID CMD", "critical"), ("echo PID CMD; echo 7 nginx", "ok"),
], ids=["refused", "no process", "on another machine"])
def test_a_container_whose_pid_is_not_here(machine, top, state):
    docker(machine)
    script = (machine.bin / "docker").read_text().replace("|0|/web", "|99999999|/web")
    machine.install("docker", script.replace("*) exit 1", f"top*) {top}"))
    assert machine.run("containers").state == state


def test_a_container_can_be_ignored(machine):
    docker(machine, healthy=False)
    report = machine.run("containers", containers_ignore="^web$")
    assert report.state == "ok"
    assert "1 ignored" in report.message


def test_a_container_near_its_memory_limit_is_a_warning(machine):
    docker(machine)
    machine.prepare(f"""mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/docker-{ID}.scope
        (cd /sys/fs/cgroup/docker-*; echo 1000 >memory.max; echo 950 >memory.current)
        sed -i "s/|0|\\/web/|$$|\\/web/" bin/docker
        echo 0::/docker-{ID}.scope >cgroup; mount --bind cgroup /proc/$$/cgroup""")
    report = machine.run("containers")
    assert report.state == "warning"
    assert report.message.startswith("web uses 95% of its memory limit")


def test_no_engine_is_skipped(machine):
    assert machine.run("containers").state == "skipped"


@pytest.mark.parametrize("complaint, state, words", [
    ("Cannot connect to the Docker daemon at unix:///x. Is the docker daemon running?",
     "skipped", "no engine"),
    ("failed to connect to the docker API at unix:///x; check if the path is correct",
     "skipped", "no engine"),
    ("permission denied while trying to connect to the Docker daemon socket at", "unknown", "group docker"),
    ("permission denied while trying to connect to the docker API at unix:///x", "unknown", "group docker"),
    ("Error response from daemon: out of order", "unknown", "out of order"),
])
def test_a_client_that_gets_no_answer(machine, complaint, state, words):
    machine.install("docker", f"echo '{complaint}' >&2; exit 1")
    report = machine.run("containers")
    assert report.state == state
    assert words in report.message


def test_a_hung_engine_is_unknown(machine):
    machine.install("docker", "exec sleep 100")
    report = machine.run("containers", containers_timeout=1)
    assert (report.state, report.message) == ("unknown", "docker did not answer in 1 s")


def test_an_unused_podman_is_not_started_and_roots_is_unknown(machine):
    machine.unprivileged = True
    machine.install("podman", ": >started")
    machine.prepare("mount -t tmpfs none /run; mount -t tmpfs none /var/lib")
    assert machine.run("containers").state == "skipped"
    machine.prepare("mkdir -m 700 /run/libpod")
    report = machine.run("containers")
    assert report.state == "unknown" and report.message.startswith("root's podman may not be read")
    assert machine.run("containers", containers_engines="docker,podman").state == "skipped"
    assert not (machine.folder / "started").exists()


@pytest.fixture(scope="module")
def podman(tmp_path_factory):
    """A real Podman with storage of its own, and a healthy, an unhealthy and a crashed container."""
    folder = tmp_path_factory.mktemp("podman")
    command = (f"podman --root {folder}/r --runroot {folder}/s --tmpdir {folder}/t --storage-driver vfs "
               "--cgroup-manager cgroupfs --events-backend none --runtime runc")

    def run(arguments, check=True):
        subprocess.run(f"{command} {arguments}".split(), check=check, timeout=120)

    busybox = shutil.which("busybox")
    libraries = re.findall(r"/\S+", subprocess.run(["ldd", busybox], capture_output=True, text=True).stdout)
    with tarfile.open(folder / "image.tar", "w", dereference=True) as image:
        for path, name in [(busybox, "bin/sh"), (busybox, "bin/sleep"), *zip(libraries, libraries)]:
            image.add(path, name)
    run(f"import --quiet {folder}/image.tar localhost/app:1")
    start = "run --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --name"
    try:
        run(f"{start} web --detach --memory 64m localhost/app:1 /bin/sleep 600")
        run(f"{start} sick --detach --health-cmd /missing --health-retries 1 --health-interval disable "
            "localhost/app:1 /bin/sleep 600")
        run("healthcheck run sick", check=False)
        run(f"{start} crashed localhost/app:1 /bin/sleep wrong", check=False)
        yield command
    finally:
        run("rm --all --force --time 0")


@pytest.mark.full
def test_real_podman(machine, podman):
    machine.install("podman", f'unset CONTAINERS_STORAGE_CONF; PATH=/usr/sbin:/usr/bin exec {podman} "$@"')
    report = machine.run("containers", CONTAINERS_STORAGE_CONF="in use")
    assert report.state == "critical"
    assert report.message == ("sick is unhealthy; crashed exited with status 1; "
                              "2 of 3 containers running on podman, 2 with problems")
    assert re.search(r"ok: web .* of 64.0 MiB", report.text)


@pytest.mark.full
def test_a_real_container_that_died_with_its_monitor(machine, podman):
    def run(arguments):
        return subprocess.check_output(f"{podman} {arguments}".split(), text=True, timeout=120)
    machine.install("podman", f'unset CONTAINERS_STORAGE_CONF; PATH=/usr/sbin:/usr/bin exec {podman} "$@"')
    run("run --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --name ghost --detach "
        "localhost/app:1 /bin/sleep 600")
    try:
        for pid in run("inspect --format {{.State.ConmonPid}},{{.State.Pid}} ghost").split(","):
            ended = os.pidfd_open(int(pid))
            signal.pidfd_send_signal(ended, signal.SIGKILL)
            assert select.select([ended], [], [], 120)[0]
            os.close(ended)
        report = machine.run("containers", CONTAINERS_STORAGE_CONF="in use", containers_ignore="sick|crashed")
        assert report.message.startswith("ghost is listed as up, but its process is gone")
        assert report.state == "critical"
    finally:
        # The first attempt may fail, as it is how Podman learns that the container has stopped.
        subprocess.run(f"{podman} rm --force --time 0 ghost".split(), timeout=120)
        run("rm --force --ignore ghost")
