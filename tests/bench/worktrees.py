"""What worktrees cost. Each round has a new home, so no mirror is left from an earlier one."""

import random
import subprocess
import time

from rows import at_most, interleave
from servers import expect, real_squad, scratch
from squad import ROOT

TURN_SECONDS = 1
FEATURE_STAGES = 4  # the two engineers work side by side
FEATURE_AGENT = r"""
    cat >/dev/null; sleep $0
    case $SQUADBUS_WORKER in
    architect) echo Plan ;;
    reviewer) worker-shim call TaskUpdate "{\"taskId\": \"$SQUADBUS_TASK\", \"verdict\": \"approve\"}" ;;
    *) echo new >"$SQUADBUS_WORKER.txt" ;;
    esac"""


def git(folder, *words, **options):
    return subprocess.run(["git", *words], cwd=folder, check=True, text=True, capture_output=True,
                          **options).stdout


def make_history(folder, commits):
    """Each commit rewrites one of 2,000 files."""
    chance = random.Random(0)
    history = "".join(f"commit refs/heads/main\ncommitter T <t@example.org> {n} +0000\ndata 0\n"
                      f"M 644 inline d{n % 50}/f{n % 2000}\ndata <<E\n{chance.randbytes(300).hex()}\nE\n"
                      for n in range(commits))
    git(folder, "init", "--initial-branch=main")
    git(folder, "fast-import", input=history)
    git(folder, "gc")


def clone(squad, origin):
    git(squad.work, "clone", origin, ".")
    # Git reads every file again until its index is newer than they are, as it is in a repository in use.
    time.sleep(1)
    git(squad.work, "status")
    squad.lead("broker", "start")


def run(squad, blueprint, *words):
    return squad.json("run", blueprint, "Make the change", "--team", "t", "--yes", *words)


def first_agent(build, effort):
    commits = effort.scaled(50000)

    def ours(origin):
        with real_squad(build) as squad:
            clone(squad, origin)
            start = time.time()
            report = run(squad, "solo", "--agent", "command", "--", "sh", "-c",
                         "date +%s.%N; git rev-list --count HEAD")
            began, count = report["tasks"][0]["result"].split()
            expect(int(count), commits, "commits that the agent sees")
            return (float(began) - start) * 1000

    def plain(origin):
        with scratch() as folder:
            start = time.time()
            git(origin, "worktree", "add", "--detach", folder / "plain")
            return (time.time() - start) * 1000

    with scratch() as origin:
        make_history(origin, commits)
        figure, peer = interleave(effort.rounds, lambda: ours(origin), lambda: plain(origin))
    return {**at_most(2, "ms", "git worktree add", figure, peer), "met": figure <= 2 * peer + 200,
            "target": "at most 2× and 200 ms"}


def feature(build, effort):
    turn = TURN_SECONDS * effort.pace

    def beyond_the_agents(origin):
        with real_squad(build) as squad:
            clone(squad, origin)
            start = time.time()
            report = run(squad, "feature", "--gate", "true", "--agent", "command", "--", "sh", "-c",
                         FEATURE_AGENT, str(turn))
            seconds = time.time() - start
            expect(report["files"], ["backend.txt", "frontend.txt", "tester.txt"], "the merged files")
            return (seconds - FEATURE_STAGES * turn) * 1000

    with scratch() as origin:
        # A smoke test must also pass in sources that are not a clone.
        if effort.scale < 1:
            make_history(origin, 10)
        else:
            git(origin, "clone", "--no-local", ROOT, ".")
        (figure,) = interleave(effort.rounds, lambda: beyond_the_agents(origin))
    return {**at_most(1, "ms", "the limit", figure, 1000), "met": figure < 1000, "target": "under 1 s"}


ROWS = {row.__name__: row for row in (first_agent, feature)}
