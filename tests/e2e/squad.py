"""Drives the real binaries, in a home and a working directory of their own."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from puppet import Puppet

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("SQUADBUS_TEST_BIN", ROOT / "build" / "bin")).resolve()
PATIENCE = 60
LONG_PATIENCE = 240  # for work of many seconds, on a busy machine
NOBODY = 65534


def wait_for(condition, what="the condition", patience=PATIENCE):
    """Returns the first true value of condition()."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < patience, f"gave up waiting for {what}"
        # Most conditions start a process, which takes CPU from what is waited for.
        time.sleep(min(max(0.02, waited / 10), 0.25))
    return value


def remove_at_once(folder):
    """For a folder that is in use: a plain removal fails if a file is made in it meanwhile."""
    shutil.rmtree(folder.rename(folder.with_name(f"{folder.name}.removed")))


def process_state(pid):
    """The letter that ps shows, or None if it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None


def is_alive(pid):
    return process_state(pid) not in (None, "Z")


class Squad:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "state"
        self.work = folder / "work"
        self.user_home = folder / "user"
        self.bin = BIN
        self.user = None  # a uid to run everything as
        self.prefix = []  # a program to run everything through
        self.puppets = []
        for path in (self.work, self.user_home):
            path.mkdir()
        reports = f"log_path={folder}/sanitizer"
        self.env = {
            "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(self.user_home),
            "LANG": "C.UTF-8",
            "SQUADBUS_HOME": str(self.home),
            "STARTED_BY_TEST": str(folder),
            "ASAN_OPTIONS": reports,
            "UBSAN_OPTIONS": f"{reports}:print_stacktrace=1",
            "G_SLICE": "always-malloc",
            "G_DEBUG": "fatal-criticals",
        }

    def become_ordinary_user(self):
        """If this is root, runs all that follows as nobody, who may be unable to read the build tree."""
        if os.geteuid() != 0:
            return
        self.user = NOBODY
        self.bin = shutil.copytree(BIN, self.folder / "prefix" / "bin")
        shutil.copytree(BIN.parent / "share", self.folder / "prefix" / "share")
        for path in (self.folder, *self.folder.rglob("*")):
            os.lchown(path, NOBODY, NOBODY)

    def popen(self, *argv, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        identity = {"user": self.user, "group": self.user, "extra_groups": []} if self.user else {}
        options = {**pipes, **identity, "cwd": self.work, "encoding": "utf-8", **options}
        argv = [*self.prefix, *argv]
        return subprocess.Popen([str(word) for word in argv], env={**self.env, **(env or {})}, **options)

    def start(self, *words, **options):
        """Starts `lead WORDS` and does not wait."""
        return self.popen(self.bin / "lead", *words, **options)

    def lead(self, *words, status=0, input="", patience=PATIENCE, **options):
        """Runs `lead WORDS` and checks its exit status, unless that is None."""
        with self.start(*words, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(input, timeout=patience)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"lead {words} exited {process.returncode}\n{out}{err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def json(self, *words, **options):
        at = words.index("--") if "--" in words else len(words)
        return json.loads(self.lead(*words[:at], "--json", *words[at:], **options).stdout)

    def refused(self, *words, status=3, **options):
        """The error, with its code and message."""
        return self.json(*words, status=status, **options)["error"]

    def events(self, *words):
        return [json.loads(line) for line in self.lead("events", "--json", *words).stdout.splitlines()]

    def team(self, *flags, name="t"):
        return self.json("team", "create", name, *flags)

    def shell(self, name, *flags):
        return self.json("spawn", name, "--agent", "shell", *flags)

    def agent(self, name, script, *flags):
        """Spawns a `command` agent that runs this shell script for each turn."""
        return self.json("spawn", name, "--agent", "command", *flags, "--", "sh", "-c", script)

    def new_puppet(self):
        """One that is no member yet."""
        self.puppets.append(Puppet(self.user_home / f"puppet-{len(self.puppets)}", PATIENCE))
        return self.puppets[-1]

    def puppet(self, name, *flags):
        """Spawns an agent that the test steers: see puppet.py."""
        puppet = self.new_puppet()
        self.json("spawn", name, "--agent", "command", *flags, "--", *puppet.argv)
        return puppet

    def busy(self, name, *flags):
        """Spawns a puppet, gives it a task of its own, and returns that turn."""
        puppet = self.puppet(name, *flags)
        self.add(f"Work of {name}", "--owner", name)
        return puppet.turn("plan" if "--plan" in flags else "task")

    def call(self, tool, **arguments):
        """Uses one of the lead's tools."""
        return self.json("call", tool, "-", input=json.dumps(arguments))

    def happened(self, kind):
        return [event for event in self.events() if event["type"] == kind]

    def message(self, message_id):
        return next(message for message in self.json("messages") if message["id"] == message_id)

    def await_message(self, message_id, state):
        return wait_for(lambda: (message := self.message(message_id))["state"] == state and message,
                        f"message {message_id} to be {state}")

    def await_approval(self):
        """The only open one."""
        (approval,) = wait_for(lambda: self.json("approvals"), "an approval")
        return approval

    def add(self, subject, *flags):
        return self.json("task", "add", subject, *flags)["id"]

    def task(self, task_id):
        return self.json("task", "get", task_id)

    def member(self, name):
        return next(member for member in self.json("peers") if member["name"] == name)

    def await_task(self, task_id, status):
        return wait_for(lambda: (task := self.task(task_id))["status"] == status and task,
                        f"task {task_id} to be {status}")

    def await_member(self, name, state):
        return wait_for(lambda: (member := self.member(name))["state"] == state and member,
                        f"{name} to be {state}")

    def await_file(self, name):
        """The text of a file in the working directory, once it has any."""
        path = self.work / name
        return wait_for(lambda: path.exists() and path.read_text(), f"the file {name}")

    def broker_pid(self):
        return self.json("broker", "status")["pid"]

    def processes(self):
        """The live processes that this squad's commands started, as pid: argv."""
        mark = f"STARTED_BY_TEST={self.folder}\0".encode()
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (entry / "environ").read_bytes():
                    found[int(entry.name)] = (entry / "cmdline").read_text(errors="replace").split("\0")[:-1]
            except OSError:
                continue
        return {pid: argv for pid, argv in found.items() if argv}

    def workers(self):
        """Those processes, less the broker."""
        return {pid: argv for pid, argv in self.processes().items() if "squadbus-broker" not in argv[0]}

    def pids_of(self, *argv):
        """Of those processes, the ones with this very command line."""
        return [pid for pid, words in self.processes().items() if tuple(words) == argv]

    def host_pid(self):
        return next(pid for pid, argv in self.processes().items() if argv[1:2] == ["host"])

    def signal_all(self, number, processes=None):
        processes = self.processes() if processes is None else processes
        for pid in processes:
            try:
                os.kill(pid, number)
            except ProcessLookupError:
                pass
        return processes

    def close(self):
        """Ends what the test left running, gently at first so that leaks are reported."""
        self.signal_all(signal.SIGCONT)
        # The broker goes last, or a host would wait to tell it of its shims.
        for group in (self.workers, self.processes):
            self.signal_all(signal.SIGTERM, group())
            deadline = time.monotonic() + 4
            while group() and time.monotonic() < deadline:
                time.sleep(0.02)
        wait_for(lambda: not self.signal_all(signal.SIGKILL), "the test's processes to end")
        for puppet in self.puppets:
            puppet.close()
        reports = [path.read_text() for path in self.folder.glob("sanitizer.*")]
        assert not any("ERROR" in report or "runtime error" in report for report in reports), reports[0]
