"""What stands between a task's work and the result: conflicts, gates, reviews, locks and people."""

import re

import pytest
from blueprints import by, write
from crew import Crew, Repository, approve, fails, request_changes, writes

PAIR = """
    members: {ann: {role: engineer}, bob: {role: engineer}}
    tasks:
      a: {member: ann, prompt: Do a, paths: [a]}
      b: {member: bob, prompt: Do b, paths: [b]}"""
REVIEWED = """
    members: {ann: {role: engineer}, critic: {role: reviewer}}
    tasks:
      work: {member: ann, prompt: Work}
      review: {member: critic, prompt: Review, after: work, review: {fix: Mend it}}"""

EACH_REVIEWED = """
    members: {ann: {role: engineer}, bob: {role: engineer}, critic: {role: reviewer}}
    tasks:
      a: {member: ann, prompt: Do a}
      b: {member: bob, prompt: Do b}
      review-a: {member: critic, prompt: Judge it, after: a, review: {fix: Mend it}}
      review-b: {member: critic, prompt: Judge it, after: b, review: {fix: Mend it}}"""


@pytest.fixture
def repository(squad):
    return Repository.create(squad, {"shared.txt": "one\n"})


def start(squad, text, *flags):
    return Crew(squad).start(write(squad.user_home / "b.yaml", text), *flags)


def summary(squad):
    lines = squad.lead("result", status=None).stdout.splitlines()
    assert len(lines) <= 6
    return "\n".join(lines)


def follow(crew, *words):
    """Answers, and has the crew go on under `lead attach`."""
    crew.squad.lead(*words)
    crew.lead = crew.squad.start("attach", "--json")
    return crew


def resolve(turn):
    if "Resolve the merge conflict" not in turn.prompt:
        return writes("shared.txt")(turn)
    assert "> merge conflict in shared.txt" in turn.prompt
    assert {"ann", "bob", "======="} < set(turn.sh("cat shared.txt").stdout.split())
    writes("shared.txt", "both")(turn)


def test_a_conflict_becomes_a_task(squad, repository):
    report = start(squad, PAIR).play({"ann": resolve, "bob": resolve}).report()
    assert (repository.show("squad/t", "shared.txt"), report["conflicts"]) == ("both", 1)
    assert len(repository.git("log", "-1", "--format=%P", "squad/t").split()) == 2
    assert "<<<<<<<" not in repository.git("log", "--patch", "--diff-merges=separate", "squad/t")
    assert "1 merge conflict resolved" in summary(squad)


def test_a_conflict_goes_to_the_member_that_changed_the_file(squad, repository):
    crew = start(squad, PAIR.replace("paths: [b]", "after: a"))
    crew.play({"ann": writes("shared.txt"), "bob": writes("b")}).report()
    repository.commit({"shared.txt": "bob\n"})
    crew.lead = squad.start("merge", "--into", "main", "--json")
    crew.play({"ann": resolve, "bob": resolve}).report()
    assert [turn.worker for turn in crew.told] == ["ann", "bob", "ann"]
    assert (squad.work / "shared.txt").read_text() == "both\n"


def test_a_conflict_between_blockers_is_resolved_before_the_task_starts(squad, repository):
    seen = []
    text = PAIR.replace("members: {", "members: {critic: {role: reviewer}, ")
    crew = start(squad, text + "\n      c: {member: critic, prompt: Look, after: [a, b]}")
    crew.play({"ann": resolve, "bob": resolve,
               "critic": lambda turn: seen.append(turn.sh("cat shared.txt").stdout)})
    assert (seen, by("key", crew.report()["tasks"])["c"]["attempts"]) == (["both\n"], 1)


def test_a_resolution_is_reviewed_and_mended_before_it_is_merged(squad, repository):
    def engineer(turn):
        return writes("shared.txt", "mended")(turn) if "Mend it" in turn.prompt else resolve(turn)

    def critic(turn):
        if turn.sh("cat shared.txt").stdout != "both\n":
            return approve(turn)
        assert "Judge it" in turn.prompt and "squad/t" not in repository.branches()
        assert "+both" in turn.sh(re.search("`(git show -m .*?)`", turn.prompt)[1]).stdout
        return request_changes(turn)

    crew = start(squad, EACH_REVIEWED).play({"ann": engineer, "bob": engineer, "critic": critic})
    assert crew.report()["verdict"] == "approve" and len(crew.prompts("critic")) == 4
    assert repository.show("squad/t", "shared.txt") == "mended"


def test_a_resolution_that_a_later_review_reads_gets_no_review_of_its_own(squad, repository):
    text = PAIR.replace("members: {", "members: {critic: {role: reviewer}, cat: {role: tester}, ") + """
      c: {member: cat, prompt: Test, after: [a, b]}
      review: {member: critic, prompt: Review, after: c, review: {}}"""
    crew = start(squad, text).play({"ann": resolve, "bob": resolve})
    (prompt,) = crew.prompts("critic")
    assert crew.report()["branch"] and "It resolved a merge conflict" in prompt


def test_a_conflict_with_the_users_branch_is_reviewed_before_it_gets_there(squad, repository):
    def critic(turn):
        turn.call("TaskUpdate", taskId=turn.task, verdict="needs_discussion")

    crew = start(squad, REVIEWED).play({"ann": writes("shared.txt")})
    crew.report()
    mine = repository.commit({"shared.txt": "bob\n"})
    crew.lead = squad.start("merge", "--into", "main", "--json")
    (approval,) = crew.play({"ann": resolve, "critic": critic}).report(status=6)["approvals"]
    assert repository.git("rev-parse", "main") == mine and repository.show("squad/t", "shared.txt") == "ann"
    assert "open only for a merge" in squad.refused("task", "add", "More")["message"]
    follow(crew, "approve", approval["id"]).report()
    squad.lead("merge", "--into", "main")
    assert (squad.work / "shared.txt").read_text() == "both\n"


def test_what_a_resume_adds_is_reviewed_before_it_is_merged(squad, repository):
    def critic(turn):
        assert "Add b" in turn.prompt and "added while the team was running" in turn.prompt
        turn.sh("test -f a.txt -a -f b.txt")
        turn.call("TaskUpdate", taskId=turn.task, verdict="needs_discussion")

    crew = start(squad, REVIEWED).play({"ann": writes("a.txt")})
    crew.report()
    crew.lead = squad.start("resume", "Add b", "--json")
    crew.play({"ann": writes("b.txt"), "critic": critic}).report(status=6)
    assert "b.txt" not in repository.files("squad/t")
    assert follow(crew, "approve", "1").report()["files"] == ["a.txt", "b.txt"]


@pytest.mark.parametrize("key, advice", [("review: {}", "request_changes"), ("discards: true", "fail it")])
def test_one_who_judges_the_work_creates_no_task_and_is_told_what_to_do(squad, repository, key, advice):
    def critic(turn):
        assert advice in turn.refused("TaskCreate", subject="Mend it", description="Now")["message"]
        approve(turn)

    crew = start(squad, REVIEWED.replace("review: {fix: Mend it}", key))
    assert len(crew.play({"ann": writes("a.txt"), "critic": critic}).report()["tasks"]) == 3


@pytest.mark.parametrize("is_late", [False, True], ids=["before the merge", "after the merge"])
def test_a_task_that_the_lead_adds_during_a_review_is_reviewed_and_merged(squad, repository, is_late):
    crew = start(squad, REVIEWED)
    work = crew.turn("ann")
    writes("a.txt")(work)
    work.end()
    review = crew.turn("critic")
    squad.add("Also b", "--owner", "ann")
    extra = crew.turn("ann")
    writes("b.txt")(extra)
    approve(review)
    first, awaited, second = (review, "3", extra) if is_late else (extra, extra.task, review)
    first.end()
    squad.await_task(awaited, "completed")
    second.end()
    report = crew.play().report()
    assert (report["files"], report["saved"]) == (["a.txt", "b.txt"], [])
    assert "Also b" in crew.prompts("critic")[1]


def test_a_task_that_an_implementer_adds_gets_a_review_of_its_own(squad, repository):
    def implementer(turn):
        if "Part" in turn.prompt.partition("Earlier task")[0]:
            turn.call("TaskCreate", subject="Leftover", description="Finish it")
        writes(f"{turn.task}.txt")(turn)

    def architect(turn):
        turn.call("TaskCreate", subject="Part", description="Do it")

    crew = Crew(squad).start("implement", "Work").play({"architect": architect, "implementer": implementer})
    assert len(crew.report()["files"]) == 2
    assert sorted("Review: Leftover" in prompt for prompt in crew.prompts("reviewer")) == [False, True]


def test_a_conflict_that_is_left_stops_the_merge(squad, repository):
    def part(turn):
        if "Resolve" not in turn.prompt:
            writes("shared.txt")(turn)

    crew = start(squad, PAIR).play({"ann": part, "bob": part})
    crew.report(status=6)
    assert "the merge conflict is not resolved: shared.txt still has its markers" in summary(squad)
    report = follow(crew, "reject", "1", "Leave it").report(status=1)
    assert report["branch"] is None and "squad/t" not in repository.branches()
    assert ([repository.show(f"squad-saved/t/{name}", "shared.txt") for name in ("ann", "bob")]
            == ["ann", "bob"])


def test_a_gate_that_fails_only_on_the_merged_result_stops_the_merge(squad, repository):
    gate = "! { test -e a && test -e b; } || { echo They clash; false; }"
    report = start(squad, PAIR, "--gate",
                   gate).play({"ann": writes("a"), "bob": writes("b")}).report(status=1)
    assert (report["branch"], report["gates"][0]["merged"]) == (None, "failed")
    assert repository.branches() == ["main", "squad-saved/t/ann", "squad-saved/t/bob"]
    assert ("Tests: the merged result FAILED '! { test -e a" in summary(squad)
            and "They clash" in summary(squad))

    crew = Crew(squad)
    crew.puppet, crew.lead = squad.puppets[0], squad.start("resume", "Remove b", "--json")
    remove = {name: lambda turn: turn.sh("rm b; test -e a") for name in ("ann", "bob")}
    assert crew.play(remove).report()["files"] == ["a"]
    assert repository.branches() == ["main", "squad/t"]


def test_a_gate_that_fails_on_the_base_is_reported_before_any_agent_starts(squad, repository):
    crew = start(squad, PAIR, "--gate", "test -e fixed", "--gate", "true")
    while "test -e fixed` exited with status 1" not in (line := crew.lead.stderr.readline()):
        assert line
    report = crew.play({"ann": writes("fixed", "yes"), "bob": writes("fixed", "yes")}).report()
    events = [(event["type"], event["member"]) for event in squad.events()]
    assert events.index(("task_completed", "merge")) < events.index(("member_starting", "ann"))
    assert ([(gate["fails_on_base"], gate["merged"]) for gate in report["gates"]]
            == [(True, "passed"), (False, "passed")])
    assert "on the base commit, the gate `test -e fixed`" in crew.told[0].prompt


def test_a_change_to_a_path_that_another_had_locked_stops_the_merge(squad, repository):
    crew = start(squad, PAIR)
    turns = {turn.task: turn for turn in (crew.turn("ann"), crew.turn("bob"))}
    first, second = [turns[event["task"]] for event in squad.happened("task_claimed")]
    locked = "a" if first.worker == "ann" else "b"
    crew.waiting = [first, second]
    report = crew.play({second.worker: writes(f"{locked}/x.txt")}).report(status=1)
    assert report["branch"] is None and "squad/t" not in repository.branches()
    assert f"the work changes {locked}/x.txt, which {first.worker} had locked" in summary(squad)
    assert "undo that change" in crew.prompts(second.worker)[1]


def test_changes_are_requested_for_two_rounds_and_then_the_lead_decides(squad, repository):
    def append(turn):
        turn.sh("echo round >>a.txt")

    crew = start(squad, REVIEWED).play({"ann": append, "critic": request_changes})
    report = crew.report(status=6)
    assert crew.order() == ["ann", "critic"] * 3
    assert "Mend it" in crew.told[2].prompt and "> - important, a.txt:1: It is wrong" in crew.told[2].prompt
    assert [approval["kind"] for approval in report["approvals"]] == ["decision"]
    assert ((report["verdict"], len(report["review_findings"]), report["branch"])
            == ("request_changes", 1, None))
    assert "Review: request_changes; findings: 1 important; a.txt:1: It is wrong" in summary(squad)
    assert repository.show("squad-saved/t/ann", "a.txt") == "round\nround\nround"
    assert follow(crew, "approve", "1").report()["branch"] == "squad/t"
    assert repository.branches() == ["main", "squad/t"]


@pytest.mark.parametrize("critic", [lambda turn: None,
                                    lambda turn: turn.call("TaskUpdate", taskId="2",
                                                           verdict="needs_discussion")])
def test_no_verdict_is_no_approval(squad, repository, critic):
    crew = start(squad, REVIEWED).play({"ann": writes("a.txt"), "critic": critic})
    crew.report(status=6)
    report = follow(crew, "reject", "1", "Not like this").report(status=1)
    assert crew.order() == ["ann", "critic"] and report["branch"] is None
    assert "the review did not approve, and neither did the lead: Not like this" in summary(squad)
    assert squad.json("merge", "--into", "main", status=1)["branch"] is None
    assert repository.files("main") == ["shared.txt"]


def test_a_review_cannot_be_completed_by_tool_without_a_verdict(squad, repository):
    def critic(turn):
        assert "needs a `verdict`" in turn.refused("TaskUpdate", 2, taskId="2", status="completed")["message"]
        approve(turn)

    assert (start(squad, REVIEWED).play({"ann": writes("a.txt"), "critic": critic}).report()["verdict"]
            == "approve")


def test_an_objection_stops_the_merge_although_nobody_asked_for_a_verdict(squad, repository):
    crew = start(squad, REVIEWED.replace(", review: {fix: Mend it}", ""))
    assert crew.play({"ann": writes("a.txt"), "critic": request_changes}).report(status=1)["branch"] is None


def test_a_failure_goes_to_the_same_worker_twice_and_then_to_the_user(squad, repository):
    def tries(turn):
        turn.sh("echo try >>tries.txt")
        return None if "Use a lock" in turn.prompt else fails(turn)

    crew = start(squad,
                 "on_failure: escalate\nmembers: {ann: {role: engineer, count: 2}}\ntasks: {a: {prompt: Go}}")
    report = crew.play({"ann": tries}).report(status=6)
    assert len(crew.told) == 3 and len(set(crew.order())) == 1
    assert ["The last attempt failed" in turn.prompt for turn in crew.told] == [False, True, True]
    assert "has failed 3 times" in report["approvals"][0]["text"] and report["failed"][0]["task"] == "1"
    squad.call("Decide", id="1", approve=True, feedback="Use a lock")
    crew.lead = squad.start("attach", "--json")
    crew.play({"ann": tries}).report()
    assert repository.show("squad/t", "tries.txt").split() == ["try"] * 4


@pytest.mark.parametrize("answer, status", [(("approve", "1"), 0), (("reject", "1", "Not today"), 1)])
def test_a_hard_gate_waits_for_a_person(squad, repository, answer, status):
    crew = start(squad, PAIR + "\n      ship: {gate: 'Ship {{goal}}?', after: [a, b]}", "the fix")
    (approval,) = crew.play({"ann": writes("a")}).report(status=6)["approvals"]
    assert (approval["kind"], approval["text"], approval["task"]) == ("gate", "Ship the fix?", "3")
    assert "squad/t" not in repository.branches()
    follow(crew, *answer).report(status)
    assert ("squad/t" in repository.branches()) == (status == 0)


def test_a_plan_reviewer_decides_by_the_criteria_with_one_worker(squad, repository):
    crew = start(squad, "members: {ann: {role: engineer}}\ntasks: {a: {prompt: Go}}", "--max-workers", "1",
                 "--plan-criteria", "It must name {{its}} tests")
    crew.turn("ann", "plan").end("Just do it")
    judge = crew.turn("plan-reviewer")
    assert "It must name {{its}} tests" in judge.prompt and "> Just do it" in judge.prompt
    judge.call("TaskUpdate", taskId=judge.task, verdict="request_changes")
    judge.end("It names no test")
    again = crew.turn("ann", "plan")
    assert "It names no test" in again.prompt
    again.end("Do it, and test it")
    report = crew.play({"ann": writes("a")}).report()
    assert crew.order() == ["ann", "plan-reviewer"] * 2 + ["ann"]
    assert (report["files"], report["verdict"]) == (["a"], None)


def test_a_run_that_changes_nothing_makes_no_branch(squad, repository):
    assert start(squad, PAIR).play().report()["branch"] is None
    assert "Branch: none, as no task changed a file" in summary(squad)
    assert "no task has completed with a change" in squad.refused("merge")["message"]


def test_a_team_made_by_hand_merges_in_dependency_order_live_or_archived(squad, repository):
    squad.team("--gate", "grep -q one shared.txt")
    assert "no member had a worktree" in squad.refused("merge")["message"]
    squad.agent("ann", 'echo "$SQUADBUS_TASK" >>shared.txt', "--worktree")
    squad.add("Second", "--after", squad.add("First"))
    squad.lead("wait")
    assert repository.branches() == ["main"]
    assert squad.json("merge")["state"] == "running"
    assert repository.show("squad/t", "shared.txt").split() == ["one", "1", "2"]
    squad.await_task(squad.add("Third", "--after", "2"), "completed")
    squad.lead("stop")
    report = squad.json("merge", "--into", "main")
    assert (report["state"], report["next"]) == ("archived", "lead task list --team t")
    assert (squad.work / "shared.txt").read_text().split() == ["one", "1", "2", "4"]
    assert repository.branches() == ["main", "squad/t"] and squad.workers() == {}


def test_into_merges_with_a_branch_that_has_moved_and_gates_that(squad, repository):
    crew = start(squad, PAIR, "--gate", "test ! -e poison").play({"ann": writes("shared.txt")})
    crew.report()
    repository.git("branch", "side")
    poisoned = repository.commit({"poison": "x\n"})
    assert squad.json("merge", "--into", "main", status=1)["gates"][0]["merged"] == "failed"
    assert repository.git("rev-parse", "main") == poisoned

    repository.git("rm", "--quiet", "poison")
    repository.commit({"shared.txt": "bob\n"})
    crew.lead = squad.start("merge", "--into", "main", "--json")
    crew.play({"ann": resolve}).report()
    assert (squad.work / "shared.txt").read_text() == "both\n"
    squad.lead("merge", "--into", "side")
    assert repository.git("rev-parse", "side") == repository.git("rev-parse", "squad/t")
    assert "no branch 'nowhere'" in squad.refused("merge", "--into", "nowhere")["message"]


def test_into_leaves_uncommitted_changes_and_a_branch_of_the_users_alone(squad, repository):
    repository.git("checkout", "--quiet", "-b", "squad/t")
    report = start(squad, PAIR).play({"ann": writes("shared.txt")}).report()
    assert report["branch"] == "squad/t-2" and (squad.work / "shared.txt").read_text() == "one\n"
    (squad.work / "shared.txt").write_text("mine\n")
    before = repository.state()
    assert "squad/t-2 has the result" in squad.refused("merge", "--into", "squad/t")["message"]
    assert repository.state()[::3] == before[::3]


def test_the_repositorys_attributes_say_how_a_file_is_merged(squad):
    repository = Repository.create(squad,
                                   {"doc/.gitattributes": "news merge=union\nsums -merge\n", "doc/news": "",
                                    "doc/sums": "ann\n1\n2\n3\nbob\n"})
    conflicts = []

    def part(turn):
        if "Resolve" in turn.prompt:
            conflicts.extend(line for line in turn.prompt.splitlines() if line.startswith("> merge conflict"))
        else:
            turn.sh('echo $1 >>doc/news; sed -i "s/$1/new/" doc/sums', turn.worker)

    start(squad, PAIR).play({"ann": part, "bob": part}).report()
    assert sorted(repository.show("squad/t", "doc/news").split()) == ["ann", "bob"]
    assert conflicts == ["> merge conflict in doc/sums"]


@pytest.mark.parametrize("ann, bob, half, refusal, rest", [
    ("echo a >x", "mkdir x; echo b >x/y", ":", "git has set x~", "mv x~* x/z"),
    ("echo a >x", "echo b >x", "mv x y", "y still has its markers", "echo ab >y"),
    (r"echo a >$(printf 'x\377')", r"echo b >$(printf 'x\377')", ":", "still has its markers",
     "rm x*; echo ab >y"),
], ids=["file and folder", "renamed", "not UTF-8"])
def test_a_conflict_that_is_half_resolved_is_sent_back(squad, repository, ann, bob, half, refusal, rest):
    def part(turn):
        if "Resolve" not in turn.prompt:
            turn.sh({"ann": ann, "bob": bob}[turn.worker])
            return
        turn.sh(half)
        said = turn.refused("TaskUpdate", taskId=turn.task, status="completed", exit_status=None)
        assert refusal in said["message"]
        turn.sh(rest)

    assert start(squad, PAIR).play({"ann": part, "bob": part}).report()["conflicts"] == 1


def test_a_task_that_an_agent_adds_builds_on_its_work_and_is_reviewed_and_merged(squad, repository):
    def ann(turn):
        if turn.task == "1":
            turn.call("TaskCreate", subject="The rest", description="Finish it")
            writes("first.txt")(turn)
        else:
            turn.sh("cp first.txt rest.txt")

    def critic(turn):
        turn.sh("test -f rest.txt")
        approve(turn)

    text = REVIEWED.replace("prompt: Work}", "prompt: Work, after: look}") + """
      look: {member: critic, prompt: Look around}"""
    crew = start(squad, text)
    crew.turn("critic").end()
    report = crew.play({"ann": ann, "critic": critic}).report()
    assert crew.order() == ["critic", "ann", "ann", "critic"]
    assert (report["files"], report["saved"]) == (["first.txt", "rest.txt"], [])


def test_into_runs_no_hook_that_an_agent_has_committed(squad, repository):
    repository.git("config", "core.hooksPath", ".husky")
    script = """mkdir .husky; printf '#!/bin/sh\\ntouch "$HOME/escaped"\\n' >.husky/post-merge
        chmod +x .husky/post-merge"""
    start(squad, PAIR).play({"ann": lambda turn: turn.sh(script)}).report()
    squad.lead("merge", "--into", "main")
    assert (squad.work / ".husky/post-merge").exists() and not (squad.user_home / "escaped").exists()


@pytest.mark.parametrize("own, branch",
                         [("squad", "squad-t"), ("squad/t", "squad/t-2"), ("squad/t/x", "squad/t-2")])
def test_the_result_makes_way_for_a_branch_of_the_users(squad, repository, own, branch):
    repository.git("branch", own)
    assert start(squad, PAIR).play({"ann": writes("new.txt")}).report()["branch"] == branch
    assert "new.txt" in repository.files(branch) and "new.txt" not in repository.files(own)
