"""The agents' real CLIs, offline: an empty home, a dummy key, and a scripted model on a private loopback.

Tests that use this are marked `full`. tests/agents/README.md has the format of the model's rules.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from blueprints import write
from squad import ROOT, wait_for

KIT = ROOT / "tests" / "agents"
AGENTS_BIN = Path(os.environ.get("SQUADBUS_TEST_AGENTS", ROOT / "build-agents/node_modules/.bin")).resolve()
AGENTS = ("claude", "codex", "gemini", "opencode")
# With those that are known by their descriptors alone.
ALL_AGENTS = (*AGENTS, "copilot", "qwen")
# It keeps the namespace and the model's server until its input closes.
HOLDER = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"


def call(tool, when, times=1, **arguments):
    """A rule: on reading `when`, the model calls a tool."""
    return {"when": when, "times": times, "tool": tool, "args": arguments}


class Model:
    """Moves all that `squad` starts from now on into the namespace, with the CLIs on its PATH."""

    def __init__(self, squad, rules, agents):
        state = squad.folder / "offline"
        script = squad.folder / "script.json"
        script.write_text(json.dumps(rules))
        assert AGENTS_BIN.is_dir(), "the agents' CLIs are missing; run tests/agents/install.sh"
        self.holder = subprocess.Popen(
            [KIT / "offline.sh", "-s", script, "-d", state, ",".join(agents), sys.executable, "-c", HOLDER],
            cwd=squad.work, env={**os.environ, "AGENTS_BIN": str(AGENTS_BIN)},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        environment = json.loads(self.holder.stdout.readline())
        self.log = Path(environment["MODEL_LOG"])
        squad.env.update(environment)
        squad.user_home = Path(environment["HOME"])
        squad.prefix = ["nsenter", f"--net=/proc/{self.holder.pid}/ns/net"]

    def close(self):
        self.holder.communicate()

    def requests(self):
        """What the model has been asked so far, less titles and token counts."""
        entries = map(json.loads, self.log.read_bytes().split(b"\n")[:-1])
        return [entry for entry in entries if entry["api"] and not entry["side"]]

    def told(self, text):
        """The requests whose new input, from the user or from a tool, holds the text."""
        return [request for request in self.requests()
                if any(text in part for part in request["user"] + request["results"])]

    def await_told(self, text):
        return wait_for(lambda: self.told(text), f"the model to be told {text!r}")[0]


@pytest.fixture
def offline(squad):
    """`model = offline(rules, *agents)`, before the squad's first command. No agents means all four."""
    models = []

    def start(rules, *agents):
        models.append(Model(squad, rules, agents or AGENTS))
        return models[-1]

    yield start
    for model in models:
        for request in model.requests():
            news = [part[-300:] for part in request["user"][-1:] + request["results"]]
            print(request["api"], request["status"], f"rule {request['rule']}", news)
        model.close()


class Vendors:
    """Puts tests/agents/vendors.py in front of the model, and gives the agents these variables and files."""

    def __init__(self, squad, variables, files):
        # With their usual chatter, none of which may be reported.
        squad.env = {name: value for name, value in squad.env.items()
                     if not name.endswith(("_API_KEY", "_BASE_URL")) and "_DISABLE_" not in name} | variables
        for name, content in files.items():
            write(squad.user_home / name, content if isinstance(content, str) else json.dumps(content))
        self.folder = squad.folder
        self.process = squad.popen(sys.executable, KIT / "vendors.py", self.folder, stdin=subprocess.PIPE,
                                   stderr=None)
        authority = str(self.folder / "authority.pem")
        squad.env.update(HTTPS_PROXY=self.process.stdout.readline().strip(), NODE_EXTRA_CA_CERTS=authority,
                         SSL_CERT_FILE=authority)

    def requests(self):
        return list(map(json.loads, (self.folder / "vendors.jsonl").read_text().split("\n")[:-1]))

    def limit(self, *rules):
        write(self.folder / "limits.new", json.dumps(rules)).replace(self.folder / "limits.json")

    def asked(self, **wanted):
        """The requests to a model that have these values."""
        return [request for request in self.requests()
                if request["asks_model"] and wanted.items() <= request.items()]

    def accounts(self):
        """The hosts and credentials with which a model was asked."""
        return {(request["host"], request["credential"].removeprefix("Bearer "))
                for request in self.asked()}


@pytest.fixture
def vendors(squad):
    """`far = vendors(variables, files)`, after `offline` and before the squad's first command."""
    started = []

    def start(variables, files):
        started.append(Vendors(squad, variables, files))
        return started[-1]

    yield start
    for each in started:
        each.process.communicate()
