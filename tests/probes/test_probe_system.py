import pytest


def volume(machine, options, fill):
    """Mounts a tmpfs and returns the variables that keep this machine's own disks out of the result."""
    machine.prepare(f"mkdir -p 'my data'; mount -t tmpfs -o {options} none 'my data'; {fill}")
    ends_otherwise = "[^a]$|[^t]a$|[^a]ta$|[^d]ata$|[^ ]data$"
    return {"disk_ignore": ends_otherwise}


@pytest.mark.parametrize("probe, words", [
    ("disk", "% full"), ("inodes", "file system"), ("memory", "available"), ("load", "CPU"),
    ("ports", "listening"),
])
def test_this_machine_can_be_measured(machine, probe, words):
    report = machine.run(probe, disk_ignore="^/(mnt|media|net|home)/")
    assert report.state != "unknown"
    assert words in report.message


@pytest.mark.parametrize("kib, state, percent", [
    (500, "ok", 50), (900, "warning", 90), (1000, "critical", 100),
])
def test_disk_grades_a_mount_point_with_a_space(machine, kib, state, percent):
    report = machine.run("disk", **volume(machine, "size=1000k", f"head -c {kib}k /dev/zero >'my data/f'"))
    assert report.state == state
    assert report.message.startswith(f"{machine.folder}/my data is {percent}% full")


def test_disk_thresholds_can_be_changed(machine):
    variables = volume(machine, "size=1000k", "head -c 500k /dev/zero >'my data/f'")
    assert machine.run("disk", disk_warning=50, **variables).state == "warning"
    assert machine.run("disk", disk_critical=9, **variables).state == "critical"


def test_a_full_read_only_file_system_is_no_fault(machine):
    fill = "head -c 1000k /dev/zero >'my data/f'; mount --options-mode ignore -o remount,ro 'my data'"
    assert machine.run("disk", **volume(machine, "size=1000k", fill)).state == "skipped"


def test_a_bind_mount_is_counted_once(machine):
    fill = "mkdir -p 'more data'; mount --bind 'my data' 'more data'"
    assert "of 1 file system)" in machine.run("disk", **volume(machine, "size=1m", fill)).message


def test_a_hung_mount_is_unknown_and_hides_no_other(machine):
    variables = volume(machine, "size=1m", "mkdir -p 'dead data'; mount -t tmpfs none 'dead data'")
    machine.install("stat", 'case $* in *"dead data"*) exec sleep 100 ;; esac; exec /usr/bin/stat "$@"')
    report = machine.run("disk", disk_timeout=2, **variables)
    assert report.state == "unknown"
    assert "dead data: no answer in 2 s" in report.message
    assert "my data is 0% full" in report.message


def test_inodes_run_out_on_an_empty_disk(machine):
    variables = volume(machine, "size=1m,nr_inodes=20", "(cd 'my data'; touch $(seq 19))")
    report = machine.run("inodes", **variables)
    assert report.state == "critical"
    assert "my data uses 100% of its inodes, 0 free" in report.message
    assert machine.run("disk", **variables).state == "ok"


def test_a_file_system_without_an_inode_limit_is_left_out(machine):
    assert machine.run("inodes", **volume(machine, "nr_inodes=0", "true")).state == "skipped"


def memory(machine, available_gib):
    machine.replace("/proc/meminfo", f"MemTotal: {100 << 20} kB\nMemFree: 1 kB\n"
                    f"MemAvailable: {available_gib << 20} kB\nSwapTotal: 2048 kB\nSwapFree: 1024 kB\n")
    machine.prepare("mount -t tmpfs none /sys/fs/cgroup")


@pytest.mark.parametrize("available, state", [(50, "ok"), (10, "warning"), (2, "critical")])
def test_memory_goes_by_what_is_available(machine, available, state):
    memory(machine, available)
    report = machine.run("memory")
    assert report.state == state
    assert report.message == (f"{100 - available}% of memory is in use, "
                              f"{available}.0 GiB of 100.0 GiB available")
    assert report.evidence[0] == "swap: 1.0 MiB of 2.0 MiB in use"
    assert ("(pid " in report.text) == (state != "ok")


@pytest.mark.parametrize("cache_mib, state, percent", [(0, "critical", 99), (500, "ok", 49)])
def test_memory_heeds_a_cgroup_limit_but_not_its_cache(machine, cache_mib, state, percent):
    memory(machine, 50)
    machine.prepare(f"""(cd /sys/fs/cgroup; mkdir memory
        echo {1000 << 20} | tee memory.max >memory/memory.limit_in_bytes
        echo {990 << 20} | tee memory.current >memory/memory.usage_in_bytes
        echo inactive_file {cache_mib << 20} >memory.stat
        echo total_inactive_file {cache_mib << 20} >memory/memory.stat)""")
    report = machine.run("memory")
    assert report.state == state
    assert f"{percent}% of the cgroup limit of 1000.0 MiB" in report.message


@pytest.mark.parametrize("load, state", [
    ("3.00 3.00 3.00", "ok"), ("90.00 5.00 1.00", "ok"), ("0.50 90.00 90.00", "ok"),
    ("9.00 9.00 1.00", "warning"), ("99.00 99.00 30.00", "warning"), ("100.00 99.00 70.00", "critical"),
])
def test_only_a_sustained_load_counts(machine, load, state):
    machine.replace("/proc/stat", "cpu 1\ncpu0 1\ncpu1 1\ncpu2 1\ncpu3 1\nintr 1\n")
    machine.replace("/proc/loadavg", f"{load} 2/100 4242\n")
    report = machine.run("load")
    assert report.state == state
    assert report.message == f"load is {load.replace(' ', ', ')} over 1, 5, 15 minutes on 4 CPUs"


@pytest.mark.parametrize("probe", ["units", "clock", "log"])
def test_skipped_without_systemd(machine, probe):
    machine.systemd(False)
    assert machine.run(probe).state == "skipped"


@pytest.mark.parametrize("variables, state, message", [
    ({}, "warning", "2 failed units: nginx.service, backup.timer"),
    ({"units_critical": "^nginx"}, "critical", "2 failed units: nginx.service, backup.timer"),
    ({"units_ignore": "nginx|backup"}, "ok", "no failed units (2 ignored)"),
])
def test_failed_units_are_named(machine, variables, state, message):
    machine.systemd(True)
    machine.install("systemctl", "echo 'nginx.service loaded    failed failed A web server'\n"
                                 "echo 'backup.timer  not-found failed failed backup.timer'")
    report = machine.run("units", **variables)
    assert (report.state, report.message) == (state, message)


@pytest.mark.parametrize("script, state, words", [
    ("true", "ok", "no failed units"),
    ("exec sleep 100", "unknown", "did not answer in 2 s"),
    ("echo 'Failed to connect to bus: Permission denied' >&2; exit 1", "unknown", "Permission denied"),
])
def test_units_are_healthy_only_when_systemd_says_so(machine, script, state, words):
    machine.systemd(True)
    machine.install("systemctl", script)
    report = machine.run("units", units_timeout=2)
    assert report.state == state
    assert words in report.message


@pytest.mark.parametrize("offset, leap, state, words", [
    ("0.002000523", "Normal", "ok", "0.002 s slow"),
    ("9.500000000", "Normal", "warning", "9.500 s slow"),
    ("100.000000000", "Normal", "critical", "100.000 s slow"),
    ("0.000000000", "Not synchronised", "warning", "not synchronised"),
])
def test_clock_from_chrony(machine, offset, leap, state, words):
    machine.install("chronyc", f"echo 'System time     : {offset} seconds slow of NTP time'\n"
                               f"echo 'Leap status     : {leap}'")
    report = machine.run("clock")
    assert report.state == state
    assert words in report.message


@pytest.mark.parametrize("script, state, words", [
    ("echo NTP=no; echo NTPSynchronized=yes", "ok", "is synchronised"),
    ("echo NTP=yes; echo NTPSynchronized=no", "warning", "NTP is on"),
    ("echo NTP=no; echo NTPSynchronized=no", "warning", "NTP is off"),
    ("echo 'Failed to connect to bus: No such file or directory' >&2; exit 1", "skipped", "D-Bus"),
    ("exec sleep 100", "unknown", "did not answer"),
])
def test_clock_from_systemd_when_chrony_is_stopped(machine, script, state, words):
    machine.systemd(True)
    machine.install("chronyc", "echo '506 Cannot talk to daemon'; exit 1")
    machine.install("timedatectl", script)
    report = machine.run("clock", clock_timeout=2)
    assert report.state == state
    assert words in report.message


LISTEN = """ip link set lo up; exec /usr/bin/python3 -c '
import os, socket, sys
for address in ("127.0.0.1", 5432), ("0.0.0.0", 8080), ("0.0.0.0", 22):
    os.set_inheritable(socket.create_server(address).detach(), True)
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(("127.0.0.53", 53))
udp.set_inheritable(True)
os.execv(sys.argv[1], sys.argv[1:])' "$@"
"""


@pytest.mark.parametrize("variables, state, start", [
    ({}, "ok", ""),
    ({"ports_required": "22, 5432", "ports_allowed": "8080"}, "ok", ""),
    ({"ports_allowed": "22"}, "warning", "open but not in ports_allowed: 8080; "),
    ({"ports_required": "22,443"}, "critical", "nothing listens on 443; "),
])
@pytest.mark.parametrize("with_ss", [False, True])
def test_ports_are_listed_and_held_against_the_lists(machine, variables, state, start, with_ss):
    if with_ss:
        machine.install("ss")
    machine.prepare(LISTEN)
    report = machine.run("ports", **variables)
    assert report.state == state
    assert report.message == start + "3 TCP ports listening, 2 beyond loopback: 22, 8080"
    assert report.evidence == [
        "tcp 0.0.0.0:22", "tcp 127.0.0.1:5432", "tcp 0.0.0.0:8080", "udp 127.0.0.53:53"]


@pytest.mark.parametrize("probe, name, value", [
    ("disk", "disk_warning", "lots"), ("disk", "disk_critical", "101"), ("disk", "disk_ignore", "[a"),
    ("inodes", "inodes_warning", "-1"), ("memory", "memory_critical", "$(echo 1)"),
    ("load", "load_warning", "1,5"), ("units", "units_timeout", "0"), ("clock", "clock_warning", "1s"),
    ("ports", "ports_required", "ssh"), ("containers", "containers_restarts", "x"),
    ("log", "log_ignore", "a{3}"), ("log", "log_tail", "08"),
])
def test_a_bad_value_is_unknown_with_its_cause(machine, probe, name, value):
    report = machine.run(probe, **{name: value})
    assert report.state == "unknown"
    assert report.message.startswith(f"{name} must be") and value in report.message


@pytest.mark.parametrize("tool", ["awk", "stat", "timeout"])
def test_a_missing_tool_is_unknown(machine, tool):
    machine.remove(tool)
    report = machine.run("disk")
    assert (report.state, report.message) == ("unknown", f"cannot check: {tool} is not installed")
