"""Writing a team's pull request, and opening it."""

import json
import shutil
import socket
import time

import pytest
from blueprints import blueprint, write
from crew import WRITER, Repository
from forges import PASSWORD, Gitea
from github_stand_in import Refusal
from plan_files import MASTER_PLAN, WITH_AGENT, git, make_repository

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
    assert body.startswith("### Summary\n\n- a\n\n### Verification\n\n- `touch b`: passed (exit 0)")
    assert "<b>" not in body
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


def test_it_uses_the_login_of_gh_behind_an_ssh_alias_and_waits_out_rate_limits(squad, github):
    run_sub_plan(squad)
    github.become_origin()
    git(squad, "remote", "set-url", "origin", "git@work:me/shop.git")
    settings = write(squad.folder / "ssh_config", "Host work\n  HostName 127.0.0.1\n")
    token = squad.env.pop("GH_ENTERPRISE_TOKEN")
    scripts = {"ssh": f"""test "$1" = -G && exec {shutil.which('ssh')} -F {settings} "$@"
                          case $* in *upload-pack*) service=upload;; *) service=receive;; esac
                          exec git $service-pack {github.server.folder}/me/shop.git""",
               "gh": f'test "$*$GITEA_TOKEN" = "auth token --hostname 127.0.0.1" && echo {token}'}
    for name, script in scripts.items():
        write(squad.folder / "tools" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    squad.env.update(PATH=f"{squad.folder}/tools:{squad.env['PATH']}", GITEA_TOKEN="secret")
    body = squad.json("pr")["body"]
    assert "NOT TESTED" in body and not github.server.tip("squad/t")
    assert "Validation Failed: base" in squad.refused("pr", "--create", "--base", "no", status=1)["message"]

    reset = int(time.time()) + 4
    github.server.refusals += [
        Refusal(429, "You have exceeded a secondary rate limit", {"Retry-After": 1}),
        Refusal(403, "API rate limit exceeded", {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset})]
    opened = squad.lead("pr", "--create")
    assert opened.stdout == f"{github.url}/me/shop/pull/1\n" and time.time() >= reset
    assert opened.stderr.count("limits requests; waiting") == 2
    assert github.api("pulls/1")["body"].startswith(body)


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


def test_it_opens_one_and_keeps_the_token_off_command_lines(squad, forge):
    run_sub_plan(squad, "--gate", GATE)
    forge.become_origin("writer")
    for name in ("git", "curl"):
        script = f'#!/bin/sh\necho "{name} $*" >>{squad.folder}/argv\nexec {shutil.which(name)} "$@"\n'
        write(squad.folder / "tools" / name, script).chmod(0o755)
    env = {"PATH": f"{squad.folder}/tools:{squad.env['PATH']}"}

    wrong = {name: "wrong" for name in forge.variables() if name.endswith("TOKEN")}
    assert "cannot push squad/t" in squad.refused("pr", "--create", env=wrong, status=1)["message"]
    request = squad.json("pr", "--create", env=env)
    (opened,) = forge.api("pulls")
    assert (opened["html_url"], opened["title"]) == (request["url"], "sp1: Orders API")
    assert (opened["head"]["sha"], opened["base"]["ref"]) == (git(squad, "rev-parse", "squad/t"), "main")
    assert f"`{GATE}`: passed on the merged result" in opened["body"]
    files = "src/branch" if isinstance(forge, Gitea) else "blob"
    assert f"]({forge.url}/me/shop/{files}/main/plan.md)" in opened["body"]
    argv = (squad.folder / "argv").read_text()
    assert "curl " in argv and "git push" in argv and forge.tokens["writer"] not in argv

    if isinstance(forge, Gitea):
        git(squad, "remote", "set-url", "origin", forge.remote().replace("//", f"//me:{PASSWORD}@"))
        del squad.env["GITEA_URL"], squad.env["GITEA_TOKEN"]
    assert squad.lead("pr", "--create").stdout == f"{request['url']}\n"


def test_a_later_round_updates_the_same_request_but_not_what_a_person_wrote(squad, forge):
    repository = Repository.create(squad)
    forge.become_origin()
    why = "It pleases @all.\n* `<a_b>` is **new**, <i>too</i>\n* Fixes #7"
    script = f"touch task-$SQUADBUS_TASK; printf 'Done. Add file %s\n\n{why}' $SQUADBUS_TASK"
    goal = "Add the files. Each task makes one.\n\nMore words."
    squad.lead("run", blueprint(squad, WRITER), goal, "--team", "t", "--yes", "--", "sh", "-c", script)
    assert "1 to 250" in squad.refused("pr", "--title", " ", status=2)["message"]
    url = squad.json("pr", "--create", "--draft")["url"]
    draft = "WIP: " if isinstance(forge, Gitea) else ""
    pull = forge.api("pulls/1")
    assert (pull["title"], pull["draft"]) == (f"{draft}Add the files", True)
    assert pull["body"].startswith("### Summary\n\n- Add file 1\n\n  It pleases @&#8288;all.\n"
                                   "  - `<a_b>` is new, \\<i\\>too\\</i\\>\n  - Fixes issue \\#7\n")
    assert "Fixes \\#7" not in pull["body"] and "Fixes #7" not in repository.git("log", "squad/t")
    assert "squash them on the forge" in squad.refused("merge", "--squash")["message"]

    theirs = forge.push_as_another("squad/t", {"theirs": "x"})
    squad.lead("resume", "One more")
    assert squad.json("pr", "--create", "--title", "Two files")["url"] == url
    pull = forge.api("pulls/1")
    assert (pull["title"], pull["draft"]) == (f"{draft}Two files", True) and "- Add file 3" in pull["body"]
    assert forge.tip("squad/t") == repository.git("rev-parse", "squad/t")
    assert repository.git("merge-base", theirs, "squad/t") == theirs
    assert repository.files("squad/t") == ["README.md", "task-1", "task-3", "theirs"]

    edited = f"Read this first.\n{pull['body']}"
    forge.api("pulls/1", {"body": edited}, method="PATCH")
    assert "someone has edited it" in squad.lead("pr", "--create").stderr
    (pull,) = forge.api("pulls")
    assert (pull["title"], pull["body"]) == (f"{draft}Two files", edited)
