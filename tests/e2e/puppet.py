"""A real `command` agent whose every step the test chooses, so that no interleaving is left to chance.

    ann = squad.puppet("ann")
    squad.add("Count")
    turn = ann.turn("task")
    turn.call("SendMessage", to="lead", message="Nearly there")
    turn.end("42")
"""

import json
import select
import shutil
import socket
import subprocess
from pathlib import Path

PYTHON = "/usr/bin/python3"
AGENT = Path(__file__).with_name("puppet_agent.py")


class Turn:
    """A running agent. It has `prompt`, `env`, `kind` (SQUADBUS_TURN) and `task` (SQUADBUS_TASK)."""

    def __init__(self, connection):
        self.connection = connection
        self.lines = connection.makefile(encoding="utf-8")
        greeting = self._hear()
        self.prompt, self.env = greeting["prompt"], greeting["env"]
        self.kind, self.task = self.env["SQUADBUS_TURN"], self.env.get("SQUADBUS_TASK")

    def _hear(self):
        line = self.lines.readline()
        assert line, "the agent was ended"
        return json.loads(line)

    def _order(self, **order):
        self.connection.sendall(json.dumps(order).encode() + b"\n")

    def begin(self, *argv, input=""):
        """Has the agent start a program; `finish` waits for it."""
        self._order(argv=[str(word) for word in argv], input=input)

    def finish(self, status=0):
        done = subprocess.CompletedProcess((), **self._hear())
        assert status in (None, done.returncode), done
        return done

    def sh(self, script, *arguments, status=0):
        """Runs a script as the agent's child, and checks its exit status unless that is None."""
        self.begin("sh", "-c", script, "sh", *arguments)
        return self.finish(status)

    def begin_call(self, tool, **arguments):
        self.begin("worker-shim", "call", tool, "-", input=json.dumps(arguments))

    def finish_call(self, status=0):
        return json.loads(self.finish(status).stdout)

    def call(self, tool, **arguments):
        self.begin_call(tool, **arguments)
        return self.finish_call()

    def refused(self, tool, exit_status=3, **arguments):
        """The error, with its code and message."""
        self.begin_call(tool, **arguments)
        return self.finish_call(exit_status)["error"]

    def say(self, text):
        self._order(answer=text, status=None)

    def end(self, answer="", status=0):
        self._order(answer=answer, status=status)
        self.await_exit()

    def crash(self):
        self.begin("sh", "-c", "kill -KILL $PPID")
        self.await_exit()

    def await_exit(self):
        """Returns what the agent still had to say."""
        try:
            return self.lines.read()
        except ConnectionResetError:
            return ""

    def close(self):
        self.lines.close()
        self.connection.close()


class Puppet:
    """`argv` is the agent's program. The folder must be one that the sandbox shows."""

    def __init__(self, folder, patience):
        folder.mkdir()
        address = str(folder / "socket")
        self.argv = [PYTHON, "-I", "-S", "-X", "utf8", shutil.copy(AGENT, folder), address]
        self.patience = patience
        self.turns = []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(address)
        self.listener.listen()
        self.listener.settimeout(patience)
        Path(address).chmod(0o777)

    def turn(self, kind):
        """Waits for its next turn, which must be of this kind."""
        connection, _ = self.listener.accept()
        connection.settimeout(self.patience)
        turn = Turn(connection)
        self.turns.append(turn)
        assert turn.kind == kind, turn.prompt
        return turn

    def has_turn(self, patience=0):
        """Whether a turn has begun that the test has not yet taken."""
        return bool(select.select([self.listener], [], [], patience)[0])

    def close(self):
        for turn in self.turns:
            turn.close()
        self.listener.close()
