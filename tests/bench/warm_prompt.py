"""Times how long a warm worker waits for its prompt, from the start of `lead do`. Argument: [TASKS]"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import acp  # noqa: E402
from squad import Squad  # noqa: E402

# Each answers with the time at which it had its prompt.
COMMAND = ["command", "--", "sh", "-c", "cat >/dev/null; date +%s.%N"]
RESIDENT = ["acp", "--", "/usr/bin/python3", "-c", acp.SOURCE.partition("if __name__")[0] + """
import re

class Stamper(Agent):
    def take_rule(self, prompt):
        now, task = time.time(), re.search("## Task ([0-9]+):", prompt)[1]
        return [["tool", "TaskUpdate", {"taskId": task, "status": "completed", "result": str(now)}]]

Stamper([]).serve()
"""]
NO_UPKEEP = ["--compact-every", 1_000_000, "--relay-above", 100]


def measure(agent, tasks):
    with tempfile.TemporaryDirectory() as folder:
        squad = Squad(Path(folder))
        try:
            squad.lead("session", "feature", "--yes", *NO_UPKEEP, "--agent", *agent)
            waits = []
            for _ in range(tasks + 1):
                start = time.time()
                waits.append(1000 * (float(squad.lead("do", "Add an api").stdout) - start))
                squad.await_member("backend", "idle")
        finally:
            squad.close()
    cold, warm = waits[0], sorted(waits[1:])
    print(f"{agent[0]:8} cold {cold:4.0f} ms; warm: best {warm[0]:.1f} ms, "
          f"median {statistics.median(warm):.1f} ms, "
          f"95th percentile {warm[len(warm) * 95 // 100]:.1f} ms, worst {warm[-1]:.1f} ms")


if __name__ == "__main__":
    for kind in (RESIDENT, COMMAND):
        measure(kind, int(sys.argv[1]) if sys.argv[1:] else 100)
