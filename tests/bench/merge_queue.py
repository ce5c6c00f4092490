"""Counts the merge queue's gates when items finish faster than the gate runs. Arguments: [ITEMS [SECONDS]]"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from backlogs import add, items, run_words  # noqa: E402
from crew import Repository  # noqa: E402
from squad import Squad  # noqa: E402


def measure(squad, count, seconds, clash):
    """With `clash`, two of the items fail together, and the one that is sent back mends that."""
    Repository.create(squad)
    for number in range(count):
        name = {count // 2: "left", count // 2 + 1: "right"}.get(number if clash else None, f"item-{number}")
        add(squad, f"Item {number}", f"touch {name}", f"mv {name} mended")
    # Each item's own team runs the gate too, however the items land. Only the queue's runs are counted.
    log = squad.folder / "gates" / "log"
    log.parent.mkdir()
    gate = (f'case $SQUADBUS_TEAM in backlog-gates*) echo >>{log}; sleep {seconds};; esac; '
            "! test -e left -a -e right")
    start = time.monotonic()
    squad.lead(*run_words("--gate", gate, "--sandbox-writable", log.parent), patience=3600)
    assert all(item["state"] == "landed" for item in items(squad).values())
    # Landing one by one takes a gate for each item, and one more for the item that is sent back.
    gates, one_by_one = len(log.read_text()), count + clash
    print(f"{count} items, {'two' if clash else 'none'} of which fail together, and a gate of {seconds} s: "
          f"{gates} gates, against {one_by_one} one by one ({gates / one_by_one:.2f}×), "
          f"in {time.monotonic() - start:.0f} s", flush=True)


def main(count=50, seconds=10):
    for clash in (False, True):
        squad = Squad(Path(tempfile.mkdtemp(prefix="squadbus-bench-")).resolve())
        try:
            measure(squad, count, seconds, clash)
        finally:
            squad.close()
            shutil.rmtree(squad.folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
