import ctypes
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from brokers import brokers  # noqa: F401 (a fixture)
from forges import forge, gitea, github  # noqa: F401 (fixtures)
from postgres import postgres  # noqa: F401 (a fixture)
from real_agents import offline, vendors  # noqa: F401 (a fixture)
from squad import Squad

# Under `&` or nohup these are ignored, which the programs that the tests signal would inherit.
# The signal module cannot reset them, because xdist sometimes runs a worker outside its main thread.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        ctypes.CDLL(None).signal(number, None)


@pytest.fixture
def squad():
    # Not pytest's tmp_path, which another user could not enter.
    folder = Path(tempfile.mkdtemp(prefix="squadbus-test-")).resolve()
    squad = Squad(folder)
    yield squad
    try:
        squad.close()
    finally:
        for log in sorted(squad.home.glob("logs/*.log")):
            print(f"--- {log.name}\n{log.read_text(errors='replace')[-4000:]}")
        shutil.rmtree(folder, ignore_errors=True)
