"""A git repository for a squad to work on, and agents that play a blueprint's parts as a test says."""

import json
import subprocess
import time

from blueprints import write
from squad import PATIENCE

WRITER = "members: {ann: {role: engineer}}\ntasks: {work: {prompt: Work}}\n"


class Repository:
    def __init__(self, squad, path=None):
        self.squad = squad
        self.path = path or squad.work

    @classmethod
    def create(cls, squad, files=None, path=None):
        repository = cls(squad, path)
        repository.path.mkdir(parents=True, exist_ok=True)
        repository.git("init", "--quiet", "--initial-branch=main")
        repository.git("config", "user.name", "The Lead")
        repository.git("config", "user.email", "lead@example.com")
        repository.commit(files or {"README.md": "A project\n"})
        return repository

    def git(self, *words):
        with self.squad.popen("git", "-c", "core.quotePath=false", *words, cwd=self.path) as process:
            out, err = process.communicate()
        assert process.returncode == 0, err
        return out.removesuffix("\n")

    def commit(self, files, message="Change"):
        for name, text in files.items():
            write(self.path / name, text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def files(self, commit):
        return sorted(self.git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1])

    def show(self, commit, name):
        return self.git("show", f"{commit}:{name}")

    def state(self):
        """All of the user's own that a run must leave as it is."""
        tree = {path: path.read_bytes() for path in self.path.rglob("*")
                if path.is_file() and ".git" not in path.relative_to(self.path).parts}
        git = self.path / ".git"
        return self.git("rev-parse", "HEAD"), (git / "HEAD").read_text(), (git / "index").read_bytes(), tree


def run_writer(squad, script, *flags, text=WRITER, status=0, **options):
    path = write(squad.user_home / "b.yaml", text)
    return squad.json("run", path, "--team", "t", "--yes", *flags, "--", "sh", "-ec", script, status=status,
                      **options)


def approve(turn):
    turn.call("TaskUpdate", taskId=turn.task, verdict="approve")


def request_changes(turn, text="It is wrong"):
    turn.call("TaskUpdate", taskId=turn.task, verdict="request_changes",
              findings=[{"file": "a.txt", "line": 1, "severity": "important", "text": text}])


def writes(name, text=None):
    return lambda turn: turn.sh('mkdir -p "$(dirname "$1")"; echo "$2" >"$1"', name, text or turn.worker)


class Crew:
    """One puppet that is the agent of every member. `told` has the turns that it has played, in order."""

    def __init__(self, squad):
        self.squad = squad
        self.puppet = squad.new_puppet()
        self.told = []
        self.waiting = []
        self.lead = None

    def start(self, *words, **options):
        self.lead = self.squad.start("run", *words, "--team", "t", "--yes", "--json", "--agent", "command",
                                     "--", *self.puppet.argv, **options)
        return self

    def _accept(self, kind="task"):
        turn = self.puppet.turn(kind)
        turn.worker = turn.env["SQUADBUS_WORKER"]
        self.told.append(turn)
        return turn

    def turn(self, worker, kind="task"):
        """Waits for this member's next turn. Those of others are kept for later."""
        while not (found := [turn for turn in self.waiting if turn.worker == worker]):
            self.waiting.append(self._accept(kind))
        self.waiting.remove(found[0])
        return found[0]

    def play(self, parts=None, until=None):
        """Plays every turn until lead exits. A part is a function of the turn, by member or pool."""
        until = until or (lambda: self.lead.poll() is not None)
        deadline = time.monotonic() + PATIENCE
        while not until():
            assert time.monotonic() < deadline, "gave up waiting for the run to end"
            if not self.waiting and not self.puppet.has_turn(0.02):
                continue
            turn = self.waiting.pop(0) if self.waiting else self._accept()
            default = approve if "needs a verdict" in turn.prompt else lambda turn: None
            part = (parts or {}).get(turn.worker.rstrip("-0123456789"), default)
            answer = part(turn)
            if answer is not False:
                turn.end(answer if isinstance(answer, str) else f"Result {turn.task} of {turn.worker}")
            deadline = time.monotonic() + PATIENCE
        return self

    def report(self, status=0):
        try:
            out, self.notes = self.lead.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self.lead.kill()
            raise
        said = self.notes + out
        assert self.lead.returncode == status, self.squad.lead("result", status=None).stdout + said
        return json.loads(out)

    def order(self):
        return [turn.worker for turn in self.told]

    def prompts(self, worker):
        return [turn.prompt for turn in self.told if turn.worker == worker]


def fails(turn):
    turn.end("It went wrong", status=1)
    return False
