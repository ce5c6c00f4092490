"""Someone who follows a page of the manual: their project, agents and servers, and what each page assumes."""

import contextlib
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from blueprints import ONE_TASK, RELEASE_CHECK, write
from crew import Repository
from machines import Machine, join, listen
from manual import PROGRAMS
from mcp_client import McpClient
from plan_files import MASTER_PLAN, TASKS, add_task
from puppet import PYTHON
from squad import LONG_PATIENCE, wait_for

HERE = Path(__file__).parent
PROJECT = {"README.md": "A shop\n", "Makefile": "all dist test lint:\n", "plan.md": MASTER_PLAN,
           "src/client.py": "pass\n", "src/api/routes.py": "pass\n"}


class Healthy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


class Reader:
    """`own` has the reader's own values, for those that the pages give as examples."""

    def __init__(self, squad):
        self.squad = squad
        self.repository = Repository.create(squad, PROJECT)
        self.programs = squad.user_home / "bin"
        self.web = HTTPServer(("127.0.0.1", 0), Healthy)
        threading.Thread(target=self.web.serve_forever, args=[0.02], daemon=True).start()
        self.own = {
            r"https?://(example\.com|localhost)(:\d+)?": f"http://127.0.0.1:{self.web.server_port}",
            "/var/log/nginx/error.log": str(write(squad.user_home / "error.log", "started\n")),
            "/usr/lib/nagios/plugins/check_swap": "true",
            "192.0.2.10:7400": "127.0.0.1:0",
            "--sub-plan sp3": "--sub-plan sp2",
            "src/form.js:42": "by-frontend:1",
            "src/limiter.js:10-25": "by-backend:1-1",
            "build/share/man": str(squad.bin.parent / "share/man"),
        }
        self.install("claude", f"exec {PYTHON} -I -S {self.copy('stand_in_claude.py')} \"$@\"")
        self.install("opencode", "[ $1 = acp ] || exec echo {}\n"
                                 f"exec {PYTHON} -I -S {self.copy('acp_agent.py')} []")
        write(squad.user_home / ".local/share/opencode/auth.json", '{"anthropic": {"type": "api"}}')
        self.install("npm", "")
        # SQUADBUS_YES is the reader's answer to each proposal.
        squad.env.update(PATH=f"{self.programs}:{squad.bin}:{squad.env['PATH']}", SQUADBUS_YES="true")
        self.machine = None  # where the next line is typed, if not here

    def close(self):
        self.web.shutdown()
        self.web.server_close()

    def copy(self, name):
        return shutil.copy(HERE / name, self.squad.user_home)

    def install(self, name, script):
        write(self.programs / name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def adapt(self, text):
        for example, own in self.own.items():
            text = re.sub(example, own, text)
        return re.sub(r"squad/\d{4}-[\w-]+", lambda _: self.squad.json("result")["branch"], text)

    def save(self, name, text):
        folder = self.squad.user_home if name.startswith("~/") else self.squad.work
        write(folder / name.removeprefix("~/"), self.adapt(text))

    def begin(self, line):
        machine, self.machine = self.machine, None
        place = {"env": machine.env, "cwd": machine.folder} if machine else {}
        prefix = "exec " if line.startswith(PROGRAMS) and "&&" not in line else ""
        return self.squad.popen("bash", "-c", prefix + self.adapt(line), **place)

    def run(self, line, statuses=(0,)):
        with self.begin(line) as process:
            try:
                out, err = process.communicate(timeout=LONG_PATIENCE)
            finally:
                process.kill()
        assert process.returncode in statuses, f"{line}\nexited {process.returncode}\n{out}{err}"
        return out

    def await_approval(self, number):
        wait_for(lambda: [approval["id"] for approval in self.squad.json("approvals")] == [number],
                 f"approval {number}")

    # What the pages assume, before a line of theirs.

    def have_team(self):
        self.squad.team()

    def have_question(self):
        self.squad.team()
        self.squad.agent("backend", """worker-shim call AskLead '{"question": "Drop Node 18?"}'""")
        self.squad.add("Upgrade")
        self.await_approval("1")

    def have_topic(self):
        self.repository.git("checkout", "--quiet", "-b", "topic")
        self.repository.commit({"topic.py": "pass\n"})
        self.repository.git("checkout", "--quiet", "main")

    def have_agent_script(self):
        write(self.squad.work / "my-agent", "#!/bin/sh\necho Fine\n").chmod(0o755)

    def have_release(self):
        self.save("release.yaml", RELEASE_CHECK.replace("make test", "'true'").replace("make", "echo"))

    def have_failing_release(self):
        self.save("~/.config/squadbus/blueprints/release-check.yaml",
                  ONE_TASK.replace("echo ran >ran", "ls fix"))

    def have_fix(self):
        self.save("fix", "")

    def have_ours(self):
        self.save("ours.yaml", RELEASE_CHECK)

    def have_ours_in_repository(self):
        self.save(".squadbus/blueprints/ours.yaml", ONE_TASK)

    def have_milestone(self):
        add_task(self.squad, TASKS.replace("HARD", "SOFT").replace("85%", "10%"))

    def have_permission_requests(self):
        self.await_approval("1")
        self.squad.lead("spawn", "cy", "--permissions", "ask")
        self.squad.lead("task", "cancel", "1")
        self.squad.add("Run: ls. Run: npm test. Run: psql.", "--owner", "cy")
        self.await_approval("2")
        self.squad.lead("approve", "2")
        self.await_approval("3")

    def have_next_request(self):
        self.await_approval("4")

    def have_finished_run(self):
        self.squad.lead("attach", patience=LONG_PATIENCE)

    def have_request_of_a_model(self):
        with contextlib.closing(McpClient(self.squad)) as model:
            model.call("TeamCreate", team_name="crew")
            model.call("RunCommand", subject="Look", command="true")

    def have_servers(self):
        listen(self.squad)
        self.install("check_backup", "")
        for name in "web1", "db1":
            join(self.squad, name, labels=["role=web"] * (name == "web1"))

    def have_other_servers(self):
        listen(self.squad)
        for name, role in ("web1", "web"), ("web2", "web"), ("db1", "db"):
            join(self.squad, name, labels=[f"role={role}"])

    def go_to(self, name, printed):
        """Takes to another machine the token that a line has printed."""
        self.machine = Machine(self.squad, name)
        self.own["TOKEN"] = re.search(r"join (\S+)", printed)[1]
        write(self.machine.folder / "token.txt", self.own["TOKEN"])
