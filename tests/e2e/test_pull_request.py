"""Writing a team's pull request, and opening it."""

import json
import os
import shutil
import socket
import urllib.request

import pytest
from blueprints import blueprint, write
from engine import TOOLS
from plan_files import MASTER_PLAN, WITH_AGENT, git, make_repository
from squad import NOBODY, wait_for

GATE = "test -f plan.md"
FORM = """\
name: Sub-plan
title: "[sub-plan] spN: title"
body:
  - {type: markdown, attributes: {value: Fill this in.}}
  - {type: input, id: sub-plan-id, attributes: {label: Which part}}
  - {type: input, id: link, attributes: {label: Master plan}}
  - {type: textarea, id: risks, attributes: {label: Risks}}
  - {type: textarea, id: checks, attributes: {label: Verification commands}}
  - {type: checkboxes, attributes: {label: Checklist, options: [{label: I read the diff}]}}
"""


def run_sub_plan(squad, *flags):
    make_repository(squad, MASTER_PLAN.replace("- [x]", "Gate score: 14/15, Wave: 2\n\n- [x]"))
    squad.lead("run", "implement", "--plan-file", "plan.md", "--sub-plan", "sp1", "--team", "t", *flags,
               *WITH_AGENT)


def test_it_names_the_plan_and_what_ran_and_follows_the_form(squad):
    run_sub_plan(squad, "--gate", GATE)
    request = squad.json("pr")
    assert [request[key] for key in ("title", "branch", "base", "url")] == [
        "sp1: Orders API", "squad/t", "main", None]
    for words in ("[plan.md](plan.md)", "sp1: Orders API", "- [x] sp1: Phase 2: Implement listing",
                  "### Gate score\n\n14/15", "### Wave\n\n2", f"`{GATE}`: passed on the merged result"):
        assert words in request["body"]
    assert squad.lead("pr").stdout == f"{request['title']}\n\n{request['body']}"

    write(squad.work / ".forgejo/ISSUE_TEMPLATE/sub-plan-pr.yml", FORM)
    request = squad.json("pr")
    assert request["title"] == "[sub-plan] sp1: Orders API"
    assert request["body"].startswith(
        "### Which part\n\nsp1: Orders API\n\n### Master plan\n\n[plan.md](plan.md)\n\n"
        f"### Risks\n\n_No response_\n\n### Verification commands\n\n- `{GATE}`: passed on the merged result")
    assert "- [ ] I read the diff" in request["body"] and "14/15" in request["body"]


def test_any_team_with_a_branch_has_one(squad):
    make_repository(squad)
    name = blueprint(squad, "members: {sh: {agent: shell, workspace: repo}}\ntasks: {a: {command: touch b}}")
    squad.lead("run", name, "Add <b>it</b>", "--team", "t")
    body = squad.json("pr")["body"]
    assert body.startswith("### Verification\n\n- `touch b`: passed (exit 0)") and "<b>" not in body
    assert "has no remote 'origin'" in squad.refused("pr", "--create")["message"]
    squad.team(name="plain")
    assert "has no branch" in squad.refused("pr")["message"]


def test_a_long_body_is_cut_to_what_forges_take(squad):
    make_repository(squad)
    members = {"sh": {"agent": "shell", "workspace": "repo"}, "plain": {"agent": "shell"}}
    tasks = {f"t{n}": {"member": "plain", "command": "true " + "x" * 500, "subject": "_" * 160}
             for n in range(99)}
    tasks["change"] = {"member": "sh", "command": "touch b"}
    squad.lead("run", blueprint(squad, json.dumps({"members": members, "tasks": tasks})))
    body = squad.json("pr")["body"]
    assert 60_000 < len(body) < 65_536 and body.endswith("`lead result` has it.)\n")


def test_it_pushes_only_when_told_and_opens_through_gh(squad):
    run_sub_plan(squad)
    git(squad, "init", "-q", "--bare", "../remote.git")
    git(squad, "remote", "add", "origin", "../remote.git")
    gh = write(squad.folder / "tools/gh", """\
        #!/bin/sh
        { printf '%s\\n' "$@" "$GITEA_TOKEN"; cat; } >"$0.saw"
        echo https://example.com/pull/7
        """)
    gh.chmod(0o755)
    env = {"PATH": f"{gh.parent}:{squad.env['PATH']}", "GITEA_TOKEN": "secret"}
    body = squad.json("pr", env=env)["body"]
    assert "NOT TESTED" in body and git(squad, "ls-remote", "origin") == ""
    assert squad.lead("pr", "--create", "--base", "next", env=env).stdout == "https://example.com/pull/7\n"
    assert git(squad, "ls-remote", "origin") == git(squad, "rev-parse", "squad/t") + "\trefs/heads/squad/t"
    assert gh.with_suffix(".saw").read_text() == "\n".join(
        ["pr", "create", "--head", "squad/t", "--base", "next", "--title", "sp1: Orders API", "--body-file",
         "-", "", body])


def test_a_token_for_another_forge_is_not_used(squad):
    run_sub_plan(squad)
    with socket.create_server(("127.0.0.1", 0)) as remote, socket.create_server(("127.0.0.1", 0)) as other:
        here, there = (f"http://127.0.0.1:{server.getsockname()[1]}" for server in (remote, other))
        git(squad, "remote", "add", "origin", f"{here}/me/shop.git")
        for env in ({"GITEA_TOKEN": "secret"}, {"GITEA_TOKEN": "secret", "GITEA_URL": there},
                    {"GITEA_TOKEN": "secret", "FORGEJO_URL": here}):
            assert f"FORGEJO_URL={here} " in squad.refused("pr", "--create", env=env)["message"]
        for server in (remote, other):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()


class Gitea:
    """A real one on loopback, with the user `me` and the private repository `me/shop`."""

    def __init__(self, squad):
        assert (TOOLS / "gitea").exists(), "run tests/deploy/install.sh"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.squad, self.url = squad, f"http://127.0.0.1:{port}"
        folder = squad.folder / "gitea"
        self.argv = [folder / "gitea", "--work-path", folder, "--config", write(folder / "app.ini", f"""\
            [server]
            HTTP_ADDR = 127.0.0.1
            HTTP_PORT = {port}
            ROOT_URL = {self.url}/
            DISABLE_SSH = true
            OFFLINE_MODE = true
            [database]
            DB_TYPE = sqlite3
            [security]
            INSTALL_LOCK = true
            [cron.update_checker]
            ENABLED = false
            [log]
            LEVEL = Error
            """)]
        shutil.copy(TOOLS / "gitea", folder)
        self.options = {"cwd": folder, "env": {"HOME": str(folder), "USER": "gitea"}}
        if os.geteuid() == 0:  # Gitea runs only as an ordinary user.
            squad.folder.chmod(0o711)
            for path in (folder, folder / "app.ini"):
                os.chown(path, NOBODY, NOBODY)
            self.options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        self.run("migrate")
        self.run("admin", "user", "create", "--username", "me", "--password", "a-test-login", "--email",
                 "me@example.com", "--must-change-password=false")
        self.token = self.run("admin", "user", "generate-access-token", "--username", "me", "--raw",
                              "--scopes", "write:repository,write:user").split()[-1]
        self.process = squad.popen(*self.argv, "web", stdout=None, stderr=None, **self.options)
        wait_for(lambda: socket_is_open(port), "Gitea to listen")
        self.api("user/repos", {"name": "shop", "private": True})

    def run(self, *words):
        with self.squad.popen(*self.argv, *words, **self.options) as process:
            out, err = process.communicate()
        assert process.returncode == 0, out + err
        return out

    def api(self, path, fields=None):
        body = fields and json.dumps(fields).encode()
        request = urllib.request.Request(f"{self.url}/api/v1/{path}", body, {
            "Authorization": f"token {self.token}", "Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)


def socket_is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.full
def test_it_opens_one_on_a_real_gitea(squad):
    run_sub_plan(squad, "--gate", GATE)
    gitea = Gitea(squad)
    with_login = gitea.url.replace("//", "//me:a-test-login@") + "/me/shop.git"
    git(squad, "push", "-q", with_login, "main")
    git(squad, "remote", "add", "origin", f"{gitea.url}/me/shop.git")
    for name in ("git", "curl"):
        script = f'#!/bin/sh\necho "$*" >>{squad.folder}/argv\nexec {shutil.which(name)} "$@"\n'
        write(squad.folder / "tools" / name, script).chmod(0o755)
    env = {"PATH": f"{squad.folder}/tools:{squad.env['PATH']}", "GITEA_URL": f"{gitea.url}/"}

    refusal = squad.refused("pr", "--create", env={**env, "GITEA_TOKEN": "wrong"}, status=1)
    assert "cannot push squad/t" in refusal["message"]
    request = squad.json("pr", "--create", env={**env, "GITEA_TOKEN": gitea.token})
    (opened,) = gitea.api("repos/me/shop/pulls")
    assert (opened["html_url"], opened["title"]) == (request["url"], "sp1: Orders API")
    assert (opened["head"]["sha"], opened["base"]["ref"]) == (git(squad, "rev-parse", "squad/t"), "main")
    assert f"`{GATE}`: passed on the merged result" in opened["body"]
    assert f"]({gitea.url}/me/shop/src/branch/main/plan.md)" in opened["body"]
    argv = (squad.folder / "argv").read_text()
    assert "/pulls" in argv and gitea.token not in argv

    git(squad, "remote", "set-url", "origin", with_login)
    assert squad.lead("pr", "--create").stdout == f"{request['url']}\n"
    gitea.process.kill()
    gitea.process.wait()
