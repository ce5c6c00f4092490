"""What the fault run and the soak share: a squad in a folder of its own, and libraries to preload."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from squad import Squad

HERE = Path(__file__).resolve().parent


def preload(squad, name):
    """Into all that the squad starts from now on, as anyone may start the broker."""
    library = squad.folder / f"{name}.so"
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library, HERE / f"{name}.c"],
                   check=True)
    squad.env["LD_PRELOAD"] = str(library)
    squad.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"


@contextlib.contextmanager
def own_squad():
    """Its folder is kept unless all goes well."""
    squad = Squad(Path(tempfile.mkdtemp(prefix="squadbus-faults-")).resolve())
    try:
        yield squad
    except BaseException:
        print(f"The homes and logs are kept in {squad.folder}", file=sys.stderr)
        raise
    finally:
        squad.close()
    shutil.rmtree(squad.folder)
