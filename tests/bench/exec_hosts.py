"""Times `lead exec -- true` and Ansible on the same servers. It takes root. Arguments: [HOSTS [RUNS]]"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from squad import Squad  # noqa: E402
from ssh_servers import SshFleet  # noqa: E402

PATIENCE = 1200


def time_lead(squad, names):
    start = time.monotonic()
    rows = squad.json("exec", "--hosts", "all", "--", "true", patience=PATIENCE)
    assert [row["exit_code"] for row in rows] == [0] * len(names)
    return time.monotonic() - start


def time_ansible(squad, names):
    """Ansible gets its best settings: connections that stay open, and no search for Python."""
    settings = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
                "ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=600", "ANSIBLE_TIMEOUT": "120"}
    start = time.monotonic()
    ansible = squad.popen("ansible", "all", "-i", ",".join(names) + ",", "--forks", len(names),
                          "-m", "command", "-a", "true", env=settings)
    out, err = ansible.communicate(timeout=PATIENCE)
    assert out.count("rc=0") == len(names), out + err
    return time.monotonic() - start


def main(hosts=50, runs=5):
    squad = Squad(Path(tempfile.mkdtemp(prefix="squadbus-bench-")).resolve())
    del squad.env["G_SLICE"]
    fleet = SshFleet(squad)
    try:
        names = [fleet.start(f"web{number}").name for number in range(1, hosts + 1)]
        squad.lead("host", "add", "--ssh", *names, patience=PATIENCE)
        # The first round opens Ansible's connections, and is not counted.
        rounds = [(time_lead(squad, names), time_ansible(squad, names)) for _ in range(runs + 1)][1:]
        ours, theirs = map(statistics.median, zip(*rounds))
        print(f"{hosts} hosts, median of {runs}: lead exec {ours:.2f} s, ansible {theirs:.2f} s, "
              f"{theirs / ours:.1f} times as fast; load {os.getloadavg()[0]:.1f}")
    finally:
        fleet.close()
        shutil.rmtree(squad.folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
