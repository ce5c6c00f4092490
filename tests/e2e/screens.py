"""A real terminal for full-screen commands: a tmux server of the test's own, with a shell in one pane."""

import re
import shlex
import subprocess
from pathlib import Path

from squad import wait_for

PROMPT = "shell-is-ready$"


class Screen:
    def __init__(self, squad, columns=80, rows=24):
        self.squad = squad
        self.socket = squad.folder / f"screen-{len(list(squad.folder.glob('screen-*')))}"
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", squad.work,
                  "env", "-u", "TMUX", f"PS1={PROMPT} ", "sh", "-i", ";", "set", "status", "off")
        self.resize(columns, rows)
        self.expect(PROMPT)

    def tmux(self, *words):
        argv = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *words]
        return subprocess.run([str(word) for word in argv], env=self.squad.env, check=True, encoding="utf-8",
                              capture_output=True, stdin=subprocess.DEVNULL).stdout

    def lead(self, *words, **env):
        """Runs it from the shell, which prints its exit status afterwards."""
        settings = [f"{name}={value}" for name, value in env.items()]
        self.enter(shlex.join(["env", *settings, str(self.squad.bin / "lead"), *words]) + "; echo status=$?")
        return self

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def enter(self, text):
        self.type(text)
        self.press("Enter")

    def paste(self, text):
        path = self.squad.folder / "pasted"
        path.write_text(text)
        self.tmux("load-buffer", path, ";", "paste-buffer", "-p")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def fact(self, name):
        return self.tmux("display", "-p", f"#{{{name}}}").strip()

    def is_painting(self):
        """Whether the program in front is running, and so may be halfway through a frame."""
        try:
            front = Path(f"/proc/{self.fact('pane_pid')}/stat").read_text().rpartition(")")[2].split()[5]
            return Path(f"/proc/{front}/stat").read_text().rpartition(")")[2].split()[0] in "RD"
        except OSError:
            return False

    def until(self, holds, what):
        """Returns a whole frame of which it holds."""
        try:
            return wait_for(lambda: holds(self.text()) and not self.is_painting()
                            and holds(shown := self.text()) and shown, what)
        except AssertionError:
            print(self.text())
            raise

    def expect(self, *texts):
        """Returns the screen, once it has them all."""
        return self.until(lambda shown: all(text in shown for text in texts), f"the screen to show {texts}")

    def expect_line(self, pattern):
        return self.until(lambda shown: re.search(pattern, shown, re.M), f"a line like {pattern!r}")

    def expect_gone(self, text):
        return self.until(lambda shown: text not in shown, f"{text!r} to leave the screen")

    def pid(self):
        """Of the `lead` that the shell runs."""
        shell = self.fact("pane_pid")
        with open(f"/proc/{shell}/task/{shell}/children") as children:
            return int(children.read())
