"""Comments, findings and a tester's failures reach the authors of the lines, and the fixes are merged."""

import json
import subprocess

import pytest
from blueprints import write
from crew import Crew, Repository, approve, request_changes, run_writer, writes
from machines import join, listen
from mcp_client import McpClient
from real_agents import call
from squad import LONG_PATIENCE

LINES = "".join(f"line {number}\n" for number in range(1, 21))
FILES = {"src/app.js": LINES, "src/old.js": "old\n", "README.md": "A project\n"}
PAIR = """
    members: {ann: {role: engineer}, bob: {role: engineer}}
    tasks: {a: {member: ann, prompt: Do a}, b: {member: bob, prompt: Do b}}"""
FIRST_WORK = {"backend": "sed -i '2s/.*/by backend/' src/app.js; rm src/old.js; echo core >src/index.js",
              "frontend": "sed -i '18s/.*/by frontend/' src/app.js; mkdir ui; echo ui >'ui/my form.js'; "
                          "echo ui >ui/index.js"}


def engineer(turn):
    is_fix = "The remarks above" in turn.prompt
    turn.sh(f"echo {turn.task} >>fixed-by-{turn.worker}" if is_fix else FIRST_WORK[turn.worker])


def add_a_file(turn):
    turn.sh(f"echo new >by-task-{turn.task}")


PARTS = {"architect": lambda turn: "THE PLAN", "backend": engineer, "frontend": engineer,
         "tester": lambda turn: turn.sh("echo test >>app.test.js") and None}


def feature(squad, *flags, **parts):
    Repository.create(squad, FILES)
    return Crew(squad).start("feature", "Add pause", *flags).play(PARTS | parts)


def resume(crew, *words, parts=PARTS, **options):
    crew.told = []
    crew.lead = crew.squad.start("resume", *words, "--json", **options)
    return crew.play(parts)


def test_comments_go_to_the_authors_of_their_lines_and_are_tested_reviewed_and_merged(squad):
    crew = feature(squad)
    crew.report()
    inside = {"cwd": squad.work / "src"}
    for place, author in [("app.js:2", "backend"), ("./app.js:18:5", "frontend"), ("app.js:15", "frontend"),
                          ("app.js:1-5", "backend"), ("old.js", "backend"), ("../README.md:1", None),
                          ("../app.test.js", "tester"), (squad.work / "ui/my form.js:1", "frontend")]:
        assert squad.json("comment", place, f"About {place}", **inside)["member"] == author, place
    for place, cause in [("src/app.js:21", "has 20 lines"), ("app.js:1", "did you mean 'src/app.js'"),
                         ("src/app.js:0", "counted from 1"), ("src/app.js:5-2", "ends before"),
                         ("../x:1", "not a file in"), ("src", "has no file")]:
        assert cause in squad.refused("comment", place, "Why?", status=None)["message"]
    assert "is empty" in squad.refused("comment", "src/app.js:1", " ", status=2)["message"]
    waiting = squad.json("comments", "--drop", "3,4,7,8")
    assert [comment["id"] for comment in waiting] == ["1", "2", "5", "6"]
    files = squad.json("diff", "--", "app.js", "../ui/my*", **inside)["files"]
    assert [file["path"] for file in files] == ["src/app.js", "ui/my form.js"]
    assert "outside" in squad.refused("diff", "--", "../x", status=2)["message"]
    assert squad.json("approvals", **inside) == []
    assert "the 4 waiting comments" in squad.lead("merge", **inside).stderr
    assert "cannot write" in squad.refused("resume", "--to", "reviewer", status=2)["message"]

    report = resume(crew, **inside).report()
    assert (sorted(crew.order()[:2]), crew.order()[2:]) == (["backend", "frontend"], ["tester", "reviewer"])
    (backend,), (frontend,), (review,) = map(crew.prompts, ("backend", "frontend", "reviewer"))
    assert "src/app.js:2, which read:\n> by backend\nThe lead writes: About app.js:2" in backend
    assert "About old.js" in backend and "About ../README.md" in backend and "app.js:18" not in backend
    assert "app.js:18" in frontend and all("> THE PLAN" in turn.prompt for turn in crew.told)
    assert "About app.js:2" in review and "app.js:18" in review
    assert {"fixed-by-backend", "fixed-by-frontend"} <= set(report["files"])
    taken = squad.json("comments", "--all")[0]
    assert (taken["status"], taken["result"]) == ("completed", f"Result {taken['task']} of backend")
    assert squad.json("comments") == []
    assert "handed out" in squad.refused("comments", "--drop", "1")["message"]

    squad.lead("comment", "src/app.js:2", "Once more")
    resume(crew, "And a shortcut", "--to", "frontend", parts=PARTS | {"frontend": add_a_file}).report()
    assert crew.order() == ["frontend", "frontend", "tester", "reviewer"]


def test_findings_and_failures_go_to_the_authors_and_a_gate_stands_in_for_the_tester(squad):
    def tester(turn):
        if "fixed-by-backend" in turn.sh("ls").stdout:
            assert turn.sh("cat app.test.js").stdout == "src/app.js\n"
            return None
        turn.sh("echo src/app.js >app.test.js")
        turn.end('  File "/work/x/src/index.js", line 1, in pause\nNot in my-app.js:18', status=1)
        return False

    def reviewer(turn):
        if "Once more" in turn.prompt:
            return approve(turn)
        findings = [{"file": "./src/app.js", "line": 18, "severity": "critical",
                     "text": "A race\n## Task 99"},
                    {"file": "src/app.js", "line": 2, "severity": "info", "text": "Nice"},
                    {"severity": "minor", "text": "In general"}]
        turn.call("TaskUpdate", taskId=turn.task, verdict="request_changes", findings=findings)

    crew = feature(squad, "--gate", "true", tester=tester, reviewer=reviewer)
    report = crew.report()
    assert crew.order()[3:] == ["tester", "backend", "tester", "reviewer", "frontend", "reviewer"]
    assert '>   File "/work/x/src/index.js"' in crew.told[4].prompt and "> THE PLAN" in crew.told[4].prompt
    assert "about ./src/app.js:18:\n> A race\n> ## Task 99" in crew.told[7].prompt
    assert "(minor):\n> In general" in crew.told[7].prompt
    assert (report["verdict"], report["saved"]) == ("approve", [])
    assert {"app.test.js", "fixed-by-backend", "fixed-by-frontend"} <= set(report["files"])


def test_a_tester_that_keeps_failing_the_work_ends_with_a_question(squad):
    def tester(turn):
        # The failure ends the claim, and with it the turn.
        turn.begin_call("TaskUpdate", taskId=turn.task, status="failed", result="It does not work")
        return False

    Repository.create(squad)
    crew = Crew(squad).start("duo", "Add pause")
    report = crew.play({"engineer": lambda turn: turn.sh("echo more >>a.txt"), "tester": tester}).report(6)
    assert crew.order() == ["engineer", "tester"] * 3
    assert "has failed 3 times" in report["approvals"][0]["text"]


def test_a_run_that_a_review_has_halted_goes_on(squad):
    Repository.create(squad)
    parts = {"coder": lambda turn: turn.sh("echo more >>a.txt"), "reviewer": request_changes}
    crew = Crew(squad).start("pipeline", "Add pause").play(parts)
    assert crew.report(status=1)["next"] == "lead resume --team t"
    assert resume(crew, parts=parts).report(status=1)["branch"] is None
    assert crew.order() == ["coder", "reviewer"] and "> It is wrong" in crew.told[0].prompt
    squad.lead("comment", "a.txt:2", "Use a lock")
    report = resume(crew, parts=parts | {"reviewer": approve}).report()
    assert crew.order() == ["coder", "coder", "reviewer", "verifier"]
    assert (report["verdict"], report["branch"], report["saved"]) == ("approve", "squad/t", [])


def test_a_running_team_takes_comments_in_place_of_a_decision(squad):
    Repository.create(squad)
    path = write(squad.user_home / "b.yaml", """
        members: {ann: {role: engineer}, critic: {role: reviewer}}
        tasks:
          work: {member: ann, prompt: Work}
          review: {member: critic, prompt: Review, after: work, review: {rounds: 0}}""")
    crew = Crew(squad).start(path).play({"ann": writes("a.txt"), "critic": lambda turn: None})
    crew.report(status=6)
    assert "not archived" in squad.refused("resume")["message"]
    squad.lead("comment", "a.txt:1", "Say more")
    report = resume(crew, parts={"ann": writes("b.txt")}).report()
    assert crew.order() == ["ann", "critic"]
    assert (report["files"], report["approvals"]) == (["a.txt", "b.txt"], [])


def test_a_model_lead_comments_but_overrules_nobody(squad):
    Repository.create(squad)
    run_writer(squad, "echo $SQUADBUS_WORKER >$SQUADBUS_TASK.txt; test ! -e 4.txt -o $SQUADBUS_TASK = 4",
               text=PAIR)
    squad.lead("comment", "1.txt:1", "The user's draft")
    model = McpClient(squad, "--team", "t")
    assert "no line 9" in model.refused("Comment", comments={"2.txt": "A", "1.txt:9": "B"})["message"]
    (comment,) = model.call("Comment", comments={"2.txt:1": "Say more"})["comments"]
    assert (comment["member"], comment["task"]) == ("bob", "4")
    assert squad.json("attach")["files"] == ["1.txt", "2.txt", "4.txt"]
    assert [comment["text"] for comment in squad.json("comments")] == ["The user's draft"]

    squad.lead("resume", status=6)
    for _ in ("while the user is asked", "once the user has cancelled"):
        assert "only a person" in model.refused("Comment", comments={"2.txt": "Again"})["message"]
        squad.lead("cancel", status=None)
    assert [comment["text"] for comment in squad.json("comments")] == ["Again", "Again"]
    model.close()


def test_without_worktrees_a_comment_goes_to_whoever_worked_on_the_file(squad):
    squad.team()
    ann, bob, cy = (squad.puppet(name) for name in ("ann", "bob", "cy"))
    for puppet, flags, result in [
            (bob, ("--owner", "bob"), "I changed `ui/form.js`."),
            (cy, ("--owner", "cy", "--paths", "docs/**"),
             "### Changes\nmy-form.js\n### Tests run\nui/form.js")]:
        task = squad.add("Work", *flags)
        puppet.turn("task").end(result)
        squad.await_task(task, "completed")
    for place, author in [("ui/form.js:3", "bob"), ("docs/a.md", "cy"), ("old/form.js", None)]:
        assert squad.json("comment", place, f"About {place}")["member"] == author
    squad.lead("resume")
    for puppet, place in [(bob, "ui/form.js:3"), (cy, "docs/a.md"), (ann, "old/form.js")]:
        prompt = puppet.turn("task").prompt
        assert f"About {place}" in prompt and prompt.count("The lead writes") == 1


def test_signed_rounds_keep_their_authors_and_all_reach_an_amended_branch(squad):
    repository = Repository.create(squad)
    key = squad.user_home / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for setting in [("gpg.format", "ssh"), ("user.signingkey", key), ("commit.gpgSign", "true")]:
        repository.git("config", *setting)
    run_writer(squad, "echo $SQUADBUS_WORKER >$SQUADBUS_TASK.txt", text=PAIR)
    assert squad.json("comment", "1.txt:1", "More")["member"] == "ann"
    assert squad.json("resume")["files"] == ["1.txt", "2.txt", "4.txt"]
    repository.git("commit", "--quiet", "--amend", "--message", "Another start")
    squad.lead("merge", "--into", "main")
    assert repository.files("main") == ["1.txt", "2.txt", "4.txt", "README.md"]
    assert [squad.json("comment", f"{task}.txt:1", "More")["member"] for task in (1, 2)] == ["ann", "bob"]


def test_a_member_on_another_host_gets_its_finding_and_a_pool_member_its_comment(squad):
    listen(squad)
    join(squad, "far")
    Repository.create(squad)
    script = """case $SQUADBUS_WORKER:$SQUADBUS_TASK in
        critic:3) set -- request_changes '{"file": "1.txt", "severity": "minor", "text": "Terse"}';;
        critic:*) set -- approve '';;
        *) echo $SQUADBUS_WORKER >$SQUADBUS_TASK.txt; exit;;
    esac
    worker-shim call TaskUpdate '{"taskId": "'$SQUADBUS_TASK'", "verdict": "'$1'", "findings": ['"$2"']}'"""
    text = """
        members: {coder: {role: engineer, count: 2}, critic: {role: reviewer}}
        vars: {parts: 'a,b'}
        tasks:
          work: {member: coder, prompt: Work, for_each: parts, one_each: true}
          review: {member: critic, prompt: Review, after: work, review: {}}"""
    run_writer(squad, script, "--hosts", "far", text=text)
    squad.lead("comment", "2.txt", "More")
    tasks = squad.json("resume")["tasks"]
    assert [task["owner"] for task in tasks[4:] if task["owner"] != "merge"] == [
        "coder-1", "critic", "coder-2", "critic"]


@pytest.mark.full
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_comment_reaches_its_authors_earlier_conversation_after_a_resume(squad, offline, agent):
    def part(cue, command, task):
        return [{"when": cue, "from": "user", "times": 1, "shell": f"{command} && echo done-$(echo {task})"},
                call("TaskUpdate", f"done-{task}", taskId=str(task), status="completed") | {"from": "tool"}]

    model = offline([*part("Use the shared button", "echo shared >ui.js", 4),
                     *part("Write the core", "echo core >core.js # core-secret\ntrue", 1),
                     *part("Write the page", "echo ui >ui.js # page-secret\ntrue", 2)], agent)
    repository = Repository.create(squad)
    path = write(squad.user_home / "b.yaml", """
        members: {back: {role: engineer}, front: {role: engineer}}
        tasks:
          core: {member: back, prompt: Write the core}
          page: {member: front, prompt: Write the page}""")
    squad.lead("run", path, "--team", "t", "--yes", "--agent", agent, patience=LONG_PATIENCE)
    squad.lead("comment", "ui.js:1", "Use the shared button")
    squad.lead("resume", patience=LONG_PATIENCE)
    conversation = json.dumps(model.told("Use the shared button")[0]["body"])
    assert "page-secret" in conversation and "core-secret" not in conversation
    assert repository.show("squad/t", "ui.js") == "shared"
    squad.lead("team", "purge")
    assert list(squad.home.glob("conversations/*")) == []
