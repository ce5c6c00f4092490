"""Measures squadbus beside Redis, beanstalkd, make and Claude Code's own teams.

The stores go in $TMPDIR: let it be a disk.
"""

import argparse
import json
import resource
import signal
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/e2e"))
EFFORTS = {
    # An idle broker's slowest chore comes once a minute.
    "full": dict(rounds=5, seconds=2, tasks=5000, commands=40, idle_seconds=65),
    "quick": dict(rounds=3, seconds=0.4, tasks=800, commands=20, idle_seconds=4, team_size=0.02),
    "smoke": dict(rounds=1, seconds=0.1, tasks=50, commands=2, idle_seconds=0.2, pace=0.3, scale=0.02,
                  team_size=0.2),
}
NAMES = "latency fan pipelined claims chain oneshot growth idle shim download stream reader launch".split()
NAMES += ["first_agent", "feature", "wait", "heap", "database"]
# It takes long, and needs root and the agents' CLIs.
ON_REQUEST = ["teams"]


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__,
                                     epilog="The exit status is 0 if all was measured, whatever was missed.")
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help=f"only these, from: {', '.join(NAMES)}; and, only if named, {ON_REQUEST[0]}")
    efforts, formats = parser.add_mutually_exclusive_group(), parser.add_mutually_exclusive_group()
    efforts.add_argument("--quick", dest="effort", action="store_const", const="quick", default="full",
                         help="fewer and shorter rounds: about two minutes, once it is built")
    efforts.add_argument("--smoke", dest="effort", action="store_const", const="smoke",
                         help="tiny sizes, only to see that it runs")
    formats.add_argument("--json", action="store_true", help="a list with row, ours, peer, ratio and met")
    formats.add_argument("--markdown", action="store_true", help="the table of docs/benchmarks.md")
    parser.add_argument("--build", type=Path, default=ROOT / "build-bench", metavar="DIR",
                        help="measure the programs of another build tree")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in NAMES + ON_REQUEST]:
        parser.error(f"there is no row '{unknown[0]}'; the rows are {', '.join(NAMES + ON_REQUEST)}")
    return arguments


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(result):
    detail = f" ({result['detail']})" if result["detail"] else ""
    return [result["row"], f"{figure(result['ours'])} {result['unit']}{detail}",
            f"{result['against']}: {figure(result['peer'])}", f"{result['ratio']:.2f}×", result["target"],
            {True: "met", False: "missed", None: ""}[result["met"]]]


def table(results, markdown):
    lines = [["Row", "squadbus", "Beside", "Ratio", "Target", "Result"], *map(cells, results)]
    if markdown:
        head, *body = lines
        lines = [head, ["---"] * len(head), *([f"`{row}`", *rest] for row, *rest in body)]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def main():
    arguments = parse_arguments()
    # These need packages that --help does not install.
    import large_requests
    import worktrees
    from rows import ROWS, Effort
    from servers import WorkNotDone

    build = arguments.build.resolve()
    if not (build / "tests/load").exists():
        sys.exit(f"{build} has no tests/load; configure it with -DSQUADBUS_BENCH=ON and build it")
    # So that the servers are ended, as they are on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    rows, results = ROWS | worktrees.ROWS | large_requests.ROWS, []
    for name in arguments.rows or NAMES:
        print(f"Measuring {name}", file=sys.stderr, flush=True)
        try:
            measured = rows[name](build, Effort(**EFFORTS[arguments.effort]))
            results += measured if isinstance(measured, list) else [{"row": name, **measured}]
        except WorkNotDone as fault:
            sys.exit(f"{name} has no figure, because its work was not done: {fault}")
        except KeyboardInterrupt:
            sys.exit(130)
    print(json.dumps(results, indent=2) if arguments.json else table(results, arguments.markdown))


if __name__ == "__main__":
    main()
