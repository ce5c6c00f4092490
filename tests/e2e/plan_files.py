"""A repository with the sample plans, and an agent that carries them out."""

import shutil
import subprocess
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
MASTER_PLAN = (SAMPLES / "master-plan.md").read_text()
TASKS = (SAMPLES / "aa-ma/rate-limit/rate-limit-tasks.md").read_text()
TASK_FOLDER = ".claude/dev/active/rate-limit"

AGENT = """
case "$(cat)" in
*"Approve only if"*) worker-shim call TaskUpdate \
    '{"taskId": "'$SQUADBUS_TASK'", "status": "completed", "verdict": "approve", "result": "Met."}' ;;
*) [ "$SQUADBUS_TURN" != task ] || echo work >"work-$SQUADBUS_TASK"
   printf 'Built it.\\nFact: It holds %s.\\nDecision: Kept it small.\\n' "$SQUADBUS_TASK" ;;
esac
"""
WITH_AGENT = ("--yes", "--agent", "command", "--", "sh", "-c", AGENT)


def git(squad, *words, cwd=None):
    return subprocess.run(["git", *words], cwd=cwd or squad.work, env=squad.env, check=True, encoding="utf-8",
                          stdout=subprocess.PIPE).stdout.strip()


def make_repository(squad, plan=MASTER_PLAN):
    (squad.work / "plan.md").write_text(plan)
    git(squad, "init", "-q", "-b", "main")
    git(squad, "config", "user.name", "Tester")
    git(squad, "config", "user.email", "tester@example.com")
    git(squad, "add", ".")
    git(squad, "commit", "-qm", "Begin")


def add_task(squad, tasks=TASKS):
    """Returns the path of its tasks file."""
    folder = shutil.copytree(SAMPLES / "aa-ma/rate-limit", squad.work / TASK_FOLDER, dirs_exist_ok=True,
                             copy_function=shutil.copyfile)
    (folder / "rate-limit-tasks.md").write_bytes(tasks.encode())
    return folder / "rate-limit-tasks.md"


def as_windows_saves(text):
    return "\ufeff" + text.replace("\n", "\r\n")
