"""Forges on loopback: a real Gitea, and the stand-in for GitHub. The same test can drive either.

Each has the private repository `me/shop`. The user `me` owns it, `writer` may push, and `reader` may read.
"""

import json
import os
import shutil
import socket
import tempfile
import urllib.request
from pathlib import Path

import github_reviews  # noqa: F401 (it adds routes)
import pytest
from blueprints import write
from crew import Repository
from engine import TOOLS
from github_stand_in import GitHubServer
from plan_files import git
from squad import NOBODY, wait_for

USERS = {"me": "admin", "writer": "write", "reader": "read"}
PASSWORD = "a-test-login"


class Forge:
    project = "me/shop"

    def api(self, path, fields=None, user="me", method=None):
        """A path that does not begin with a slash is below the repository."""
        path = path if path.startswith("/") else f"/repos/{self.project}/{path}"
        body = None if fields is None else json.dumps(fields).encode()
        headers = {"Authorization": f"token {self.tokens[user]}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.api_url + path, body, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.loads(response.read() or "null")

    def remote(self, user=None):
        """The repository's URL, with this user's login in it."""
        login = f"{user}:{self.tokens[user]}@" if user else ""
        return f"{self.url}/{self.project}.git".replace("//", f"//{login}")

    def become_origin(self, user="me"):
        """Pushes the squad's `main`, and gives later commands this user's token."""
        git(self.squad, "push", "-q", self.remote("me"), "main")
        git(self.squad, "remote", "add", "origin", self.remote())
        self.squad.env.update(self.variables(user))

    def tip(self, branch):
        return git(self.squad, "ls-remote", self.remote("me"), f"refs/heads/{branch}").split()[0]

    def push_as_another(self, branch, files, *commit_flags):
        """Commits the files in a new clone, pushes by force, and returns the commit."""
        clone = Repository(self.squad, Path(tempfile.mkdtemp(dir=self.squad.folder)))
        clone.git("clone", "-q", "-b", branch, "-c", "user.name=Writer", "-c", "user.email=w@example.com",
                  self.remote("writer"), ".")
        for name, text in files.items():
            write(clone.path / name, text)
        clone.git("add", "--all")
        clone.git("commit", "-qm", "Their change", *commit_flags)
        clone.git("push", "-qf")
        return clone.git("rev-parse", "HEAD")


class Gitea(Forge):
    # The database and the tokens of this process's first Gitea. Making them takes most of a start.
    first = None

    def __init__(self, squad):
        assert (TOOLS / "gitea").exists(), "run tests/deploy/install.sh"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.squad, self.url = squad, f"http://127.0.0.1:{port}"
        self.api_url = f"{self.url}/api/v1"
        folder = squad.folder / "gitea"
        self.argv = [folder / "gitea", "--work-path", folder, "--config", write(folder / "app.ini", f"""\
            [server]
            HTTP_ADDR = 127.0.0.1
            HTTP_PORT = {port}
            ROOT_URL = {self.url}/
            DISABLE_SSH = true
            OFFLINE_MODE = true
            [api]
            MAX_RESPONSE_ITEMS = 2
            [database]
            DB_TYPE = sqlite3
            PATH = {folder}/gitea.db
            SQLITE_TIMEOUT = 60000
            [security]
            INSTALL_LOCK = true
            PASSWORD_HASH_ALGO = pbkdf2_v1
            [oauth2]
            ENABLED = false
            [indexer]
            ISSUE_INDEXER_TYPE = db
            [queue]
            TYPE = channel
            [cron.update_checker]
            ENABLED = false
            [log]
            LEVEL = Error
            """)]
        shutil.copy(TOOLS / "gitea", folder)
        database = folder / "gitea.db"
        database.write_bytes(Gitea.first[0] if Gitea.first else b"")
        self.options = {"cwd": folder, "env": {"HOME": str(folder), "USER": "gitea"}}
        if os.geteuid() == 0:  # Gitea runs only as an ordinary user.
            squad.folder.chmod(0o711)
            for path in (folder, folder / "app.ini", database):
                os.chown(path, NOBODY, NOBODY)
            self.options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        if not Gitea.first:
            self.run("migrate")
            tokens = {user: self.add_user(user) for user in USERS}
            Gitea.first = database.read_bytes(), tokens
        self.tokens = Gitea.first[1]
        self.process = squad.popen(*self.argv, "web", stdout=None, stderr=None, **self.options)
        wait_for(lambda: socket_is_open(port), "Gitea to listen")
        self.api("/user/repos", {"name": "shop", "private": True})
        for user in ("writer", "reader"):
            self.api(f"collaborators/{user}", {"permission": USERS[user]}, method="PUT")

    def add_user(self, name):
        """Returns the user's token. Only `me` may do more than the manual asks of a token."""
        scopes = "all" if name == "me" else "write:repository,write:issue,read:organization"
        words = ["admin", "user", "create", "--username", name, "--password", PASSWORD, "--email",
                 f"{name}@example.com", "--must-change-password=false", "--access-token",
                 "--access-token-scopes", scopes]
        return next(line for line in self.run(*words).splitlines() if "Access token" in line).split()[-1]

    def run(self, *words):
        with self.squad.popen(*self.argv, *words, **self.options) as process:
            out, err = process.communicate()
        assert process.returncode == 0, out + err
        return out

    def variables(self, user="me"):
        return {"GITEA_URL": f"{self.url}/", "GITEA_TOKEN": self.tokens[user]}

    def close(self):
        self.process.kill()
        self.process.wait()


class GitHub(Forge):
    def __init__(self, squad):
        self.squad, self.tokens = squad, {user: f"ghp_token_of_{user}" for user in USERS}
        self.server = GitHubServer(squad.folder / "github", self.tokens, USERS)
        self.url, self.api_url = self.server.url, f"{self.server.url}/api/v3"

    def variables(self, user="me"):
        return {"GH_HOST": self.url, "GH_ENTERPRISE_TOKEN": self.tokens[user]}

    def close(self):
        self.server.close()


def socket_is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(params=[GitHub, pytest.param(Gitea, marks=pytest.mark.full)])
def forge(request, squad):
    """Runs the test once with each forge."""
    forge = request.param(squad)
    yield forge
    forge.close()


@pytest.fixture
def github(squad):
    forge = GitHub(squad)
    yield forge
    forge.close()


@pytest.fixture
def gitea(squad):
    forge = Gitea(squad)
    yield forge
    forge.close()
