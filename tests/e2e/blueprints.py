"""Writing blueprints and settings, and asking what a run would create."""

import os
import pty
import textwrap

RELEASE_CHECK = """\
name: release-check
description: Build, then test and review side by side.
vars: {target: all}
members:
  builder: {agent: shell}
  critic: {role: reviewer}
tasks:
  build: {member: builder, command: 'make "$target"'}
  test: {member: builder, command: make test, after: [build]}
  review: {member: critic, prompt: 'Review the changes for {{goal}}.', after: [build]}
"""

ONE_TASK = "members: {sh: {agent: shell}}\ntasks: {only: {command: 'echo ran >ran'}}\n"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return path


def blueprint(squad, text):
    return write(squad.work / "b.yaml", text).name


def user_config(squad, text):
    return write(squad.user_home / ".config/squadbus/config.yaml", text)


def repository_config(squad, text):
    return write(squad.work / ".squadbus/config.yaml", text)


def plan(squad, name, *flags, **options):
    return squad.json("run", name, "--dry-run", *flags, **options)


def by(field, records):
    return {record[field]: record for record in records}


def on_terminal(squad, answer, *words):
    """Runs lead on a terminal where the answer is typed. Returns its exit status and all that it showed."""
    near, far = pty.openpty()
    with open(near, "r+b", buffering=0) as terminal:
        with squad.start(*words, stdin=far, stdout=far, stderr=far) as process:
            os.close(far)
            terminal.write(f"{answer}\n".encode())
            shown = b""
            try:
                while chunk := terminal.read(4096):
                    shown += chunk
            except OSError:  # how Linux says that the far end is closed
                pass
    return process.returncode, shown.decode()
