"""Times `lead run audit` over hosts in network namespaces. It takes root. Arguments: [HOSTS [RUNS]]"""

import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from network import LENIENT, Network  # noqa: E402
from squad import Squad, wait_for  # noqa: E402


def cpu_seconds(squad):
    """Used so far. A process counts towards its parent once it has ended."""
    times = os.times()
    used = Counter(lead=times.children_user + times.children_system)
    for pid, argv in squad.processes().items():
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        own, children = (sum(map(int, fields[at:at + 2])) / os.sysconf("SC_CLK_TCK") for at in (11, 13))
        used["broker" if "squadbus-broker" in argv[0] else "hosts"] += own
        used["shims and probes"] += children
    return used


def measure(squad, hosts):
    before, start = cpu_seconds(squad), time.monotonic()
    report = squad.json("run", "audit", "--hosts", "all", *LENIENT, patience=600)
    elapsed = time.monotonic() - start
    wait_for(lambda: len(squad.workers()) == hosts, "the shims to end")
    used = cpu_seconds(squad) - before
    parts = ", ".join(f"{name} {seconds:.2f}" for name, seconds in used.most_common())
    print(f"{hosts} hosts, {len(report['findings'])} checks: {elapsed:.2f} s; "
          f"CPU {used.total():.2f} s ({parts}); load {os.getloadavg()[0]:.1f}", flush=True)


def main(hosts=50, runs=3):
    squad = Squad(Path(tempfile.mkdtemp(prefix="squadbus-bench-")).resolve())
    del squad.env["G_SLICE"]
    try:
        network = Network(squad)
        network.join(*(f"web{number}" for number in range(1, hosts + 1)))
        for _ in range(runs):
            measure(squad, hosts)
    finally:
        squad.close()
        shutil.rmtree(squad.folder)
    network.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
