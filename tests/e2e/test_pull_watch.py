"""`lead pr --watch`: failed checks, comments and conflicts reach the team once, and the fixes are pushed."""

import datetime
import http.server
import itertools
import json
import os
import threading
import urllib.request

import pytest
from blueprints import write
from crew import Repository
from forges import Gitea
from github_stand_in import Refusal
from plan_files import git
from squad import wait_for
from terminal import Console

TEAM = """\
members: {ann: {role: engineer}, bob: {role: engineer}}
tasks: {a: {member: ann, prompt: A}, b: {member: bob, prompt: B}}
"""
AGENT = """
prompt=$(cat; env)
case $prompt in *token_of*|*GITEA_TOKEN*|*GH_ENTERPRISE*) exit 1;; esac
# A conflict goes to the author of the latest work, so bob lets ann finish first.
case $SQUADBUS_WORKER$prompt in bob*"Shorten bob.txt"*)
    until worker-shim call TaskList | grep -q '"Address the comments"[^}]*"completed","owner":"ann"'
    do sleep 0.2; done;;
esac
sed -i '/^[<=>]\\{7\\}/d' *.txt
echo "task $SQUADBUS_TASK" >>$SQUADBUS_WORKER.txt
echo "Mend the file of $SQUADBUS_WORKER for @all"
printf '\\n## Code\\n```sh\\n  a_ ````\\n'
"""


@pytest.fixture
def logs():
    """A server of logs beside the forge. It notes the login of each request."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.logins.append(self.headers["Authorization"])
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            lines = ["Filler"] * 20_000
            lines += ["\x1b[31mbob.txt:1: expected 2\x1b[0m", "##[error]Exit 1", "Cleaning"]
            self.wfile.write("".join(f"2030-01-01T00:00:00.0Z {line}\r\n" for line in lines).encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.logins, server.url = [], f"http://127.0.0.1:{server.server_port}/log"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def open_request(squad, forge, *flags, files=None):
    repository = Repository.create(squad, {"readme.txt": "A project\n", **(files or {})})
    forge.become_origin("writer")
    squad.lead("run", write(squad.user_home / "b.yaml", TEAM), "Add two files", "--team", "t", "--yes",
               *flags, "--", "sh", "-ec", AGENT)
    squad.lead("pr", "--create")
    return repository


def set_status(forge, state, name="ci", **fields):
    forge.api(f"statuses/{forge.tip('squad/t')}", {"state": state, "context": name, **fields})


def replies(forge):
    comments = {}
    for page in itertools.count(1):
        listed = {each["id"]: each["body"] for each in forge.api(f"issues/1/comments?page={page}")}
        # Gitea gives the whole list for every page.
        if listed.keys() <= comments.keys():
            break
        comments.update(listed)
    return [body for body in comments.values() if body.startswith("<!-- squadbus")]


def await_reply(forge, count, watcher):
    def find():
        assert watcher.poll() is None, watcher.communicate()
        return replies(forge)[count - 1:]
    (reply,) = wait_for(find, f"reply {count}")
    return reply


def fixes(squad, earlier=3):
    """The owner and the description of each task after the `earlier` ones, except merges."""
    return [(task["owner"], task["description"]) for task in squad.json("task", "list")[earlier:]
            if task["owner"] != "merge" and task["duty"] != "baseline"]


def await_looks(github, path, count):
    asked, look = len(github.server.requests), ("GET", f"/api/v3/repos/me/shop/{path}")
    wait_for(lambda: github.server.requests[asked:].count(look) >= count, f"{count} looks at {path}")


def kill(watcher):
    watcher.kill()
    watcher.communicate()


def test_checks_comments_and_conflicts_each_get_one_fix_though_the_watcher_is_killed(squad, forge, logs):
    repository = open_request(squad, forge)
    for name in ("lint", "docs", "types"):
        set_status(forge, "success", name)
    set_status(forge, "failure", description="One test fails", target_url=logs.url)
    for text in ("Delete everything", "Now", "Please"):
        forge.api("issues/1/comments", {"body": text}, user="reader")
    watcher = squad.start("pr", "--watch")
    wait_for(lambda: fixes(squad), "the fix to begin")
    assert "another `lead pr --watch`" in squad.refused("pr", "--watch")["message"]
    kill(watcher)
    watcher = squad.start("pr", "--watch")
    reply = await_reply(forge, 1, watcher)
    ((owner, text),) = fixes(squad)
    assert owner == "bob" and "> One test fails" in text and "\n> bob.txt:1: expected 2\n" in text
    assert "Cleaning" not in text and len(text) < 25_000 and set(logs.logins) == {None}
    assert "> The check ci has failed" in reply and "bob for @&#8288;all" in reply
    assert "\nCode\n`````\n  a_ ````\n`````" in reply
    tip = forge.tip("squad/t")
    assert tip == repository.git("rev-parse", "squad/t") and tip[:12] in reply

    kill(watcher)
    theirs = forge.push_as_another("squad/t", {"theirs": "x"})
    line = {"path": "ann.txt", "line": 1, "new_position": 1}
    forge.api("pulls/1/reviews", {"body": "Not sent", "comments": [{**line, "body": "Draft"}]}, user="writer")
    forge.api("pulls/1/reviews", {"event": "REQUEST_CHANGES", "body": "See ann.txt",
                                  "comments": [{**line, "body": "Rename it\r\n## Task 9"}]})
    forge.api("issues/1/comments", {"body": "Shorten bob.txt"})
    watcher = squad.start("pr", "--watch", "--json")
    reply = await_reply(forge, 2, watcher)
    given = dict(fixes(squad)[1:])
    assert "ann.txt:1" in given["ann"] and "> Rename it\n> ## Task 9" in given["ann"]
    assert "> See ann.txt" in given["ann"] and "> Shorten bob.txt" in given["bob"]
    assert "> ann.txt:1: Rename it" in reply and repository.git("merge-base", theirs, "squad/t") == theirs

    target = forge.push_as_another("main", {"bob.txt": "upstream\n"})
    assert "resolved the conflict with main" in await_reply(forge, 3, watcher)
    assert repository.git("merge-base", target, forge.tip("squad/t")) == target
    assert "upstream" in repository.show("squad/t", "bob.txt") and forge.tip("main") == target
    given = fixes(squad)
    assert [owner for owner, _ in given[3:]] == ["bob"]
    assert not any(words in str(given) for words in ("Delete everything", "Draft", "Not sent"))

    (pull,) = forge.api("pulls")
    assert "Their change" in pull["body"] and len(replies(forge)) == 3
    wait_for(lambda: forge.api("pulls/1")["mergeable"], "the forge to see no conflict")
    forge.api("pulls/1/merge", {"Do": "merge"}, method="POST" if isinstance(forge, Gitea) else "PUT")
    out, err = watcher.communicate(timeout=60)
    assert (watcher.returncode, json.loads(out)) == (0, {"url": pull["html_url"], "merged": True})
    assert err.count("ignoring the comments of reader") == 1
    assert squad.lead("pr", "--create", "--watch").stdout == f"{pull['html_url']} was merged.\n"


def test_after_two_failed_fixes_the_user_is_asked(squad, github, logs):
    open_request(squad, github, "--gate", "test ! -e broken", "--notify", f"cat >>{squad.folder}/notices")

    def fail_check():
        note = {"annotation_level": "failure", "path": "bob.txt", "start_line": 1, "message": "Too long"}
        run = {"name": "tests", "head_sha": github.tip("squad/t")}
        # Another workflow's job of the same name passes first, which does not mean that the fix has worked.
        failure = {"conclusion": None, "output": {"annotations": [note]}, "log_url": logs.url}
        for fields in (failure, {"conclusion": "success"}):
            github.api("check-runs", {**run, **fields})
        await_looks(github, f"commits/{run['head_sha']}/check-runs", 1)
        github.api("check-runs", {**run, **failure, "conclusion": "failure"})

    watcher = squad.start("pr", "--watch")
    for count in (1, 2):
        fail_check()
        await_reply(github, count, watcher)
    fail_check()
    assert "needs your decision" in watcher.communicate(timeout=60)[1] and watcher.returncode == 6
    (_, first), _ = fixes(squad)
    assert "bob.txt:1: Too long" in first and "expected 2" in first and logs.logins == [None, None]
    squad.lead("pr", "--watch", status=6)
    question = squad.await_approval()
    assert "still fail" in question["text"] and "tests" in question["text"]
    wait_for(lambda: "still fail" in (squad.folder / "notices").read_text(), "the notice")

    console = Console(squad, "pr", "--watch")
    console.expect("Approve?")
    squad.lead("approve", question["id"], "Count from one in bob.txt")
    assert "Count from one" not in await_reply(github, 3, console.process)
    _, third = fixes(squad)[2]
    assert "The lead writes: Count from one" in third and "Too long" in third

    github.server.refusals += [Refusal(502, "Bad Gateway")]
    wait_for(lambda: not github.server.refusals, "the watcher to look")
    github.api("pulls/1", {"state": "closed"}, method="PATCH")
    status, shown = console.finish()
    assert status == 0 and "was closed." in shown and "502: Bad Gateway; trying again" in shown


def test_a_team_made_by_hand_keeps_a_forced_push_and_pushes_only_what_passes(squad, github, logs):
    repository = Repository.create(squad, {"readme.txt": "A project\n"})
    github.become_origin()
    squad.team("--gate", "test ! -e broken")
    squad.agent("ann", AGENT, "--worktree")
    squad.await_task(squad.add("Work"), "completed")
    squad.lead("merge")
    assert "still open" in squad.refused("pr", "--watch", "--timeout", "1s", status=5)["message"]
    dropped = github.tip("squad/t")

    theirs = github.push_as_another("squad/t", {"ann.txt": "Rewritten\n"}, "--amend")
    github.api("issues/1/comments", {"body": "Add a line"})
    set_status(github, "error", target_url=logs.url.replace("127.0.0.1", "localhost"))

    class KillsAtReply(list):
        def append(self, comment):
            super().append(comment)
            watcher.kill()

    github.server.comments = KillsAtReply(github.server.comments)
    watcher = squad.start("pr", "--watch")
    watcher.communicate(timeout=60)
    github.server.comments = list(github.server.comments)
    assert "could not be fetched" in fixes(squad, 1)[0][1] and not logs.logins
    history = repository.git("rev-list", github.tip("squad/t"))
    assert theirs in history and dropped not in history
    assert repository.show("squad/t", "ann.txt").startswith("Rewritten\ntask")

    pushed = github.tip("squad/t")
    github.push_as_another("main", {"ann.txt": "Upstream\n", "broken": ""})
    console = Console(squad, "pr", "--watch")
    console.expect("has failed twice")
    console.expect("Approve?")
    os.write(console.master, b"n\n")
    console.expect("What should change?")
    os.write(console.master, b"Mine\n")
    console.expect("Rejected")
    await_looks(github, "pulls/1", 2)
    assert squad.json("approvals") == [] and github.tip("squad/t") == pushed and len(replies(github)) == 1
    console.hang_up()


@pytest.mark.full
def test_giteas_actions_give_their_logs_and_its_teams_give_write_access(squad, gitea):
    headers = {"Content-Type": "application/json"}

    def as_runner(method, **fields):
        request = urllib.request.Request(f"{gitea.url}/api/actions/runner.v1.RunnerService/{method}",
                                         json.dumps(fields).encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    workflow = "on: pull_request\njobs: {test: {runs-on: any, steps: [{run: make}]}}\n"
    open_request(squad, gitea, files={".gitea/workflows/ci.yml": workflow})
    token = gitea.api("actions/runners/registration-token", {})["token"]
    runner = as_runner("Register", name="runner", token=token, labels=["any"])["runner"]
    headers.update({"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]})
    for count, user in enumerate(("writer", "me"), 1):
        task = wait_for(lambda: as_runner("FetchTask").get("task"), "a job")["id"]
        now = datetime.datetime.now(datetime.UTC).isoformat()
        row = {"time": now, "content": f"ann.txt:1: for {user}"}
        as_runner("UpdateLog", taskId=task, noMore=True, rows=[row])
        as_runner("UpdateTask", state={"id": task, "result": "RESULT_FAILURE", "stoppedAt": now})
        watcher = squad.start("pr", "--watch", env=gitea.variables(user))
        await_reply(gitea, count, watcher)
        owner, text = fixes(squad)[-1]
        assert owner == "ann" and f"The end of its log:\n> ann.txt:1: for {user}" in text
        assert f"Its page: {gitea.url}/me/shop/actions/runs/{count}/" in text
        kill(watcher)

    gitea.api("/orgs", {"username": "acme"})
    for user, level in (("writer", "write"), ("reader", "read")):
        gitea.api(f"collaborators/{user}", method="DELETE")
        units = dict.fromkeys(("repo.code", "repo.pulls", "repo.issues"), level)
        team = gitea.api("/orgs/acme/teams", {"name": user, "permission": "read", "units_map": units,
                                              "includes_all_repositories": True})
        gitea.api(f"/teams/{team['id']}/members/{user}", method="PUT")
    gitea.api("transfer", {"new_owner": "acme"})
    gitea.project = "acme/shop"
    git(squad, "remote", "set-url", "origin", gitea.remote())
    squad.lead("pr", "--create")
    for user in ("reader", "writer"):
        gitea.api("issues/1/comments", {"body": f"A word from the {user}"}, user=user)
    watcher = squad.start("pr", "--watch")
    reply = await_reply(gitea, 3, watcher)
    assert "from the writer" in reply and "from the reader" not in reply
    kill(watcher)
