"""The checker of the include rules, on small trees that keep and break them."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).resolve().parents[2] / ".ci" / "includes.py"
SOUND = {
    "base/text.h": "#include <glib.h>",
    "broker/store/store.h": '#include "schemas/types.h"',
    "broker/store/store.c": '#include "broker/store/store.h"\n#include <lmdb.h>',
    "broker/rules/task.c": '#include "broker/store/store.h"\n#include "base/clock.h"',
    "broker/rules/mail/mail.h": "void mail_store(void);\nvoid mail_post(void);",
    "broker/rules/tasks/claim.c": '#include "broker/rules/mail/mail.h"\nmail_post();',
    "broker/server/batch.c": '#include "broker/rules/task.h"\n#include <zmq.h>\nint now = clock_wall();',
    "lead/main.c": '#include "client/call.h"',
    "lead/ops/team.h": '#include "lead/core/lead.h"',
    "lead/ops/code/branches.h": '#include "lead/ops/team.h"',
    "tests/unit/test_store.c": '#include "lead/main.h"\n#include <lmdb.h>',
}


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    done = check(tmp_path, SOUND)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_empty_tree_fails(tmp_path):
    assert check(tmp_path, {}).returncode == 1


@pytest.mark.parametrize("name, text, complaint", [
    ("base/text.h", '#include "schemas/types.h"', "base/ may not use schemas/"),
    ("lead/main.c", "#  include <broker/rules/task.h>", "lead/ may not use broker/"),
    ("lead/main.c", '#include "lead/../broker/rules/task.h"', "from the project's root"),
    ("lead/main.c", '#include "view.h"', "from the project's root"),
    ("lead/ops/team.c", '#include "lead/cli/flags.h"', "ops is below cli"),
    ("lead/mail/page.c", "", "in no layer of lead/"),
    ("lead/ops/team.c", '#include "lead/ops/code/branches.h"', "include each other: lead/ops, lead/ops/code"),
    ("broker/rules/tasks/claim.c", '#include "broker/rules/code/merge.h"', "is below code"),
    ("broker/rules/core/timer.c", '#include "broker/rules/mail/mail.h"', "core is below"),
    ("broker/rules/tasks/claim.c", '#include "broker/rules/mail/mail.h"\nmail_store();', "calls mail_store"),
    ("client/link.c", "#include <czmq.h>", "only the broker's server uses CZMQ"),
    ("extra/thing.c", "", "no include rule covers extra/"),
    ("broker/server/batch.c", "#include <lmdb.h>", "only broker/store sees LMDB"),
    ("broker/store/store.h", "#include <lmdb.h>", "broker/rules/task.c -> broker/store/store.h -> lmdb.h"),
    ("broker/store/store.c", '#include "broker/rules/task.h"', "the store knows neither"),
    ("broker/rules/task.c", '#include "broker/server/batch.h"', "the rules touch no"),
    ("broker/rules/task.c", "#include <zmq.h>", "the rules touch no"),
    ("broker/rules/task.c", "#include <time.h>", "the rules touch no"),
    ("broker/rules/task.c", '#include "base/program.h"', "the rules touch no"),
    ("broker/rules/task.c", "int now = clock_wall();", "calls clock_wall"),
])
def test_a_broken_rule_is_named(tmp_path, name, text, complaint):
    done = check(tmp_path, {**SOUND, name: text})
    assert done.returncode == 1 and complaint in done.stderr
