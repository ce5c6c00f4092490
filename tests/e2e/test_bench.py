"""The benchmarks run. Their figures are not judged."""

import json
import re
import subprocess
import sys

import pytest
from squad import BIN, ROOT

SWEEP = (ROOT / "tests/bench/sweep.txt").read_text()
SWEPT = [line for line in SWEEP.splitlines() if line and not line.startswith("#")]


def bench(*words):
    argv = [sys.executable, "-B", ROOT / "tests/bench/bench.py", "--build", BIN.parent, *words]
    return subprocess.run(argv, capture_output=True, text=True)


@pytest.mark.full
def test_every_row_is_measured_beside_its_peer():
    done = bench("--smoke", "--json")
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert [result["row"] for result in results] == [
        "latency", "fan", "pipelined", "claims", "chain", "oneshot", "growth", "idle", "shim",
        "download", "stream", "reader", "launch", "first_agent", "feature", "wait", "heap",
        "database latency", "database fan", "database pipelined", "database claims"]
    for result in results:
        assert result["ours"] > 0 and result["ratio"] == pytest.approx(result["ours"] / result["peer"])
        assert isinstance(result["met"], bool)


@pytest.mark.full
def test_one_job_is_done_by_our_team_and_by_claude_codes_own():
    done = bench("teams", "--smoke", "--json")
    assert done.returncode == 0, done.stderr
    results = {result["row"].removeprefix("teams "): result for result in json.loads(done.stdout)}
    assert list(results) == ["idle", "busy", "start", "first", "bytes", "memory"]
    assert all(result["ours"] > 0 and result["peer"] > 0 for result in results.values())


def test_an_unknown_row_is_refused_with_the_names_of_the_rows():
    done = bench("latancy")
    assert done.returncode == 2 and "the rows are latency, fan" in done.stderr


def test_the_sweep_does_the_work_of_every_line():
    argv = [sys.executable, "-B", ROOT / "tests/bench/sweep.py", "1", "--build", BIN.parent]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(f" {line.removeprefix('* ')}\n" in done.stdout for line in SWEPT)


def test_the_sweep_leaves_out_only_the_commands_and_tools_that_it_names(squad):
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", squad.lead("--help").stdout, re.M)
    tools = [tool["name"] for tool in squad.json("call")]
    text = "\n".join(SWEPT) + "\n"
    left_out = {name for name in commands + tools if not re.search(rf"(lead|tool) {name}\s", text)}
    assert left_out == set(re.search(r"^# Left out.*:\n# (.*)\.$", SWEEP, re.M)[1].split(", "))
