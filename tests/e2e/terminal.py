"""Runs `lead` on a terminal."""

import contextlib
import os
import pty
import termios
import tty

from squad import PATIENCE, wait_for


def on_terminal(squad, *words, columns=80, env=None):
    """What the terminal was sent."""
    master, slave = pty.openpty()
    tty.setraw(slave)
    termios.tcsetwinsize(slave, (24, columns))
    shown = b""
    with squad.start(*words, stdout=slave, env=env) as process, open(master, "rb", buffering=0) as screen:
        os.close(slave)
        try:
            while chunk := screen.read(65536):
                shown += chunk
        except OSError:  # Linux reports the end of a terminal as EIO.
            pass
        errors = process.stderr.read()
    assert process.returncode == 0, errors
    return shown.decode()


class Console:
    """`lead` as a person runs it: the terminal controls it, and is all three of its streams."""

    def __init__(self, squad, *words, columns=200, env=None):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, columns))
        os.set_blocking(self.master, False)
        self.shown = b""
        self.process = squad.popen("setsid", "--ctty", squad.bin / "lead", *words,
                                   env={"NO_COLOR": "1", **(env or {})},
                                   stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)

    def text(self):
        """All that was shown so far."""
        with contextlib.suppress(OSError):  # Nothing more for now, or for good.
            while chunk := os.read(self.master, 65536):
                self.shown += chunk
        return self.shown.decode(errors="replace")

    def expect(self, text):
        wait_for(lambda: text in self.text(), f"the terminal to show {text!r}")

    def press_ctrl_c(self):
        os.write(self.master, b"\x03")

    def hang_up(self):
        """Closes the terminal, and returns the exit status."""
        os.close(self.master)
        return self.process.wait(PATIENCE)

    def finish(self):
        """Waits for the end, and returns the exit status and all that was shown."""
        wait_for(lambda: self.text() and self.process.poll() is not None, "lead to exit")
        text = self.text()
        return self.hang_up(), text
