"""Measures the console in tmux with 200 members and 100,000 tasks: at rest, and while they all work.

Usage: /usr/bin/python3 tests/bench/console_latency.py
A time runs from `tmux send-keys` until `tmux capture-pane` shows the result, so it includes both.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from screens import Screen  # noqa: E402
from squad import PATIENCE, Squad  # noqa: E402

TASKS = 100_000
BLUEPRINT = """name: big
members:
  pool: {agent: shell, count: 199}
  first: {agent: shell}
tasks:
  hold: {member: first, command: 'until test -e go; do sleep 1; done'}
"""


def milliseconds(screen, keys, *texts):
    start = time.monotonic()
    screen.press(*keys)
    while not all(text in shown for shown in [screen.text()] for text in texts):
        assert time.monotonic() - start < PATIENCE, screen.text()
    return (time.monotonic() - start) * 1000


def cpu_milliseconds(pid):
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in Path(f"/proc/{pid}/task").iterdir()) / 1e6


def browse(screen, state):
    for tab, first, last in (("1", [" 1 of 200"], ["200 of 200"]), ("2", ["hold"], [f"Job {TASKS - 1}."])):
        screen.press(tab)
        times = [milliseconds(screen, [key], *texts) for key, texts in [("G", last), ("g", first)] * 10]
        print(f"{state}, tab {tab}, to the other end: median {statistics.median(times):.0f} ms, "
              f"worst {max(times):.0f} ms")
    before = cpu_milliseconds(screen.pid())
    time.sleep(20)
    print(f"{state}, CPU in 20 s: {cpu_milliseconds(screen.pid()) - before:.1f} ms")


def measure(squad):
    (squad.work / "big.yaml").write_text(BLUEPRINT)
    squad.lead("run", "big.yaml", "--detach")
    jobs = ({"subject": f"Job {number}.", "command": "sleep 2", "after": ["gate"]}
            for number in range(3, TASKS + 1))
    gate = {"key": "gate", "subject": "Gate", "command": "true", "owner": "first"}
    squad.lead("task", "import", "-", input="\n".join(map(json.dumps, [gate, *jobs])))
    screen = Screen(squad, 200, 60)
    screen.type(str(squad.bin / "lead"))
    print(f"first screen: {milliseconds(screen, ['Enter'], 'of 200', 'Job 3.'):.0f} ms")
    browse(screen, "at rest")
    print(f"search of all tasks: {milliseconds(screen, ['/', f'Job {TASKS}.', 'Enter'], '1 of 1 '):.0f} ms")
    screen.press("h")
    (squad.work / "go").touch()
    screen.expect_line(r" [1-9]\d\d+/100000 done")
    browse(screen, "all working")
    pages = int(Path(f"/proc/{screen.pid()}/statm").read_text().split()[1])
    print(f"memory: {pages * os.sysconf('SC_PAGE_SIZE') >> 20} MiB")


def main():
    squad = Squad(Path(tempfile.mkdtemp(prefix="squadbus-bench-")).resolve())
    try:
        measure(squad)
    finally:
        squad.close()
        shutil.rmtree(squad.folder)


if __name__ == "__main__":
    main()
