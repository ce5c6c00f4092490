"""Spawning acp_agent.py, and reading what came of it."""

import json
from pathlib import Path

from squad import wait_for

SOURCE = Path(__file__).with_name("acp_agent.py").read_text()


def spawn(squad, name, rules, *flags, **options):
    return squad.json("spawn", name, "--agent", "acp", *flags, "--", "/usr/bin/python3", "-c", SOURCE,
                      json.dumps(rules), **options)


def install_as(squad, program, rules):
    """Puts it on the PATH in place of a real CLI."""
    folder = squad.user_home / "bin"
    folder.mkdir()
    (folder / program).write_text(
        f"#!/usr/bin/python3\nimport sys\nsys.argv[1:] = [{json.dumps(rules)!r}]\n{SOURCE}")
    (folder / program).chmod(0o755)
    squad.env["PATH"] = f"{folder}:{squad.env['PATH']}"


def logs(squad, name):
    return squad.lead("logs", name).stdout


def await_logs(squad, name, text):
    return wait_for(lambda: text in (said := logs(squad, name)) and said, f"{text!r} in the transcript")


def await_approval(squad):
    return wait_for(lambda: squad.json("approvals"), "an approval")[0]


def notices(squad):
    return "\n".join(message["text"] for message in squad.json("messages") if message["type"] == "notice")
