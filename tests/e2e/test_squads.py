"""The built-in blueprints: what each member is told, in what order, and what comes out."""

import pytest
from crew import Crew, Repository, approve, request_changes, writes
from network import LENIENT
from squad import wait_for


def create_two(turn):
    for name in "ab":
        turn.call("TaskCreate", subject=f"Part {name}", description=f"Write {name}.txt",
                  paths=[f"{name}.txt"])
    return "The design"


def implement(turn):
    writes("a.txt" if "Write a.txt" in turn.prompt else "b.txt")(turn)


def split_if_asked(turn):
    return create_two(turn) if "TaskCreate, and as few" in turn.prompt else None


PARTS = {"backend": writes("core.txt"), "frontend": writes("ui.txt"), "tester": writes("test.txt"),
         "fixer": writes("fix.txt"), "coder": writes("change.txt"), "implementer": implement,
         "architect": split_if_asked}
CHANGES = {"feature": ["core.txt", "test.txt", "ui.txt"], "debug": ["fix.txt", "test.txt"], "review": [],
           "jarvis": [], "pipeline": ["change.txt"], "research": [], "implement": ["a.txt", "b.txt"],
           "hybrid": ["a.txt", "b.txt"]}


def run(squad, name, *flags, parts=None, status=0):
    crew = Crew(squad).start(name, "Add rate limiting", *flags).play({**PARTS, **(parts or {})})
    return crew, crew.report(status)


@pytest.mark.parametrize("name", CHANGES)
def test_a_blueprint_finishes_with_one_worker(squad, name):
    Repository.create(squad)
    crew, report = run(squad, name, "--max-workers", "1")
    assert (report["outcome"], report["files"]) == ("completed", CHANGES[name])
    assert report["branch"] == ("squad/t" if CHANGES[name] else None)
    assert squad.workers() == {}
    assert list(squad.home.glob("work/*")) + list(squad.home.glob("worktrees/*")) == []


@pytest.mark.parametrize("name", CHANGES)
def test_a_blueprint_finishes_when_lead_is_killed(squad, name):
    repository = Repository.create(squad)
    crew = Crew(squad).start(name, "Add rate limiting")
    wait_for(lambda: squad.json("team", "list"), "the team")
    crew.lead.kill()
    crew.lead.communicate()
    crew.play(PARTS, until=lambda: not squad.workers())
    assert repository.branches() == ["main"]
    report = squad.json("result")
    assert (report["outcome"], report["files"]) == ("completed", CHANGES[name])
    assert repository.branches() == ["main"] + ["squad/t"] * bool(CHANGES[name])


def test_feature_plans_builds_tests_reviews_and_merges(squad):
    repository = Repository.create(squad)
    (squad.work / "draft.txt").write_text("mine")
    before = repository.state()
    seen = {}

    def tester(turn):
        seen["tester"] = turn.sh("ls").stdout.split()
        writes("test.txt")(turn)

    def reviewer(turn):
        seen["reviewer"] = turn.sh("ls").stdout.split()
        turn.sh("touch x; echo changed >README.md; git commit --quiet --all --message Mine")
        approve(turn)

    crew, report = run(squad, "feature", "--gate", "test -f README.md",
                       parts={"architect": lambda turn: "THE PLAN", "tester": tester, "reviewer": reviewer})
    order = crew.order()
    assert ((order[0], sorted(order[1:3]), order[3:])
            == ("architect", ["backend", "frontend"], ["tester", "reviewer"]))
    assert "Plan how to add this feature: Add rate limiting" in crew.prompts("architect")[0]
    assert all("> THE PLAN" in turn.prompt for turn in crew.told[1:])
    assert ("> Result 2 of backend" in crew.prompts("tester")[0]
            and "> Result 3 of frontend" in crew.prompts("tester")[0])
    assert "> Result 4 of tester" in crew.prompts("reviewer")[0]
    assert seen == {"tester": ["README.md", "core.txt", "ui.txt"],
                    "reviewer": ["README.md", "core.txt", "test.txt", "ui.txt"]}
    assert squad.lead("state", "get", "plan.md").stdout == "THE PLAN"
    assert repository.files("squad/t") == ["README.md", "core.txt", "test.txt", "ui.txt"]
    assert (set(repository.git("log", "--format=%an <%ae>", "squad/t").splitlines())
            == {"The Lead <lead@example.com>"})
    assert repository.state() == before and repository.branches() == ["main", "squad/t"]
    assert "Your uncommitted changes (1 path) stay as they are, and the team does not see them" in crew.notes
    assert (report["verdict"], report["gates"][0]["merged"]) == ("approve", "passed")
    lines = squad.lead("result").stdout.splitlines()
    assert ([line.split(":")[0] for line in lines]
            == ["Completed", "Review", "Tests", "Branch", "Workers", "Next"])
    assert lines[2:4] == ["Tests: the merged result passed 'test -f README.md'",
                          "Branch: squad/t changes 3 files: core.txt, test.txt, ui.txt"]
    assert (lines[4].startswith("Workers: 5 command workers on ")
            and lines[4].endswith("(process, in bubblewrap)"))
    assert lines[5] == "Next: lead merge --into main --team t"


def test_a_side_that_the_plan_does_not_need_stays_cold(squad):
    Repository.create(squad)

    def architect(turn):
        turn.call("TaskUpdate", taskId="3", status="deleted", result="There is no interface.")
        assert turn.refused("TaskUpdate", taskId="4", status="deleted")["code"] == "forbidden"

    crew, report = run(squad, "feature", parts={"architect": architect})
    assert crew.order() == ["architect", "backend", "tester", "reviewer"]
    assert "frontend" not in [event["member"] for event in squad.happened("member_starting")]
    assert "architect found that this is not needed. There is no interface." in crew.prompts("tester")[0]
    assert "NOT TESTED" in squad.lead("result").stdout and report["files"] == ["core.txt", "test.txt"]


def test_debug_goes_from_hypothesis_to_regression_test(squad):
    Repository.create(squad)
    crew, _ = run(squad, "debug")
    assert crew.order() == ["architect", "researcher", "architect", "fixer", "tester", "reviewer"]
    for number, turn in enumerate(crew.told[1:], 1):
        assert f"> Result {number} of " in turn.prompt and "Add rate limiting" in turn.prompt
    assert "git bisect" in crew.told[1].prompt and "regression test" in crew.told[4].prompt


def test_jarvis_briefs_from_four_read_only_reports(squad):
    def tries_to_write(turn):
        assert turn.sh("touch x", status=None).returncode != 0

    reporters = ["analyst", "coordinator", "engineer", "researcher"]
    crew = Crew(squad).start("jarvis")
    crew.waiting = [crew.turn(name) for name in reporters]
    crew.play(dict.fromkeys(reporters,
                            tries_to_write) | {"synthesizer": lambda turn: "All is well.\x1b[2J"}).report()
    assert crew.order()[4:] == ["synthesizer"]
    assert all(f"of {name}" in crew.prompts("synthesizer")[0] for name in reporters)
    text = squad.lead("result").stdout
    assert text.index("All is well.\\x1b[2J") < text.index("Completed:")


def test_pipeline_hands_over_through_the_scratchpad(squad):
    Repository.create(squad)

    def coder(turn):
        assert turn.sh('cat "$SQUADBUS_SCRATCHPAD/context.md"').stdout == "Result 1 of researcher"
        turn.call("WriteState", path="output.md", content="My own words")
        writes("change.txt")(turn)

    crew, _ = run(squad, "pipeline", parts={"coder": coder})
    assert crew.order() == ["researcher", "coder", "reviewer", "verifier"]
    files = {file["path"]: squad.lead("state", "get", file["path"]).stdout
             for file in squad.json("state", "list")}
    assert "Add rate limiting" in files.pop("plan.md")
    assert files == {"context.md": "Result 1 of researcher", "output.md": "My own words",
                     "review.md": "Result 3 of reviewer", "verify.md": "Result 4 of verifier"}


def test_what_the_verifier_changes_after_the_review_is_not_merged(squad):
    repository = Repository.create(squad)
    parts = {"verifier": lambda turn: turn.sh("echo late >change.txt; git commit -qam Late; touch built")}
    _, report = run(squad, "pipeline", "--gate", "! grep late change.txt", parts=parts)
    assert (report["files"], report["saved"]) == (["change.txt"], [])
    assert repository.show("squad/t", "change.txt") == "coder"


@pytest.mark.parametrize("reviewer", [request_changes, lambda turn: None])
def test_pipeline_halts_before_verification_without_approval(squad, reviewer):
    repository = Repository.create(squad)
    crew, report = run(squad, "pipeline", parts={"reviewer": reviewer}, status=1)
    assert crew.order() == ["researcher", "coder", "reviewer"]
    assert (report["outcome"], report["branch"], report["saved"]) == ("failed", None, ["squad-saved/t/coder"])
    assert "a review that did not approve" in report["stuck"][0]["cause"]
    assert "change.txt" in repository.files("squad-saved/t/coder")
    assert squad.json("merge", status=1)["branch"] is None
    assert repository.branches() == ["main", "squad-saved/t/coder"]


@pytest.mark.parametrize("flags, count",
                         [((), 3), (("--var", "hypotheses=a,b"), 2), (("--var", "hypotheses=a,b,c,d"), 4)])
def test_research_has_one_round_of_debate(squad, flags, count):
    def researcher(turn):
        return (f"CHALLENGE from {turn.worker}" if "This is the only round" in turn.prompt
                else f"FINDING of {turn.worker}")

    crew, report = run(squad, "research", *flags, parts={"researcher": researcher})
    names = [f"researcher-{number}" for number in range(1, count + 1)]
    order = crew.order()
    assert (sorted(order[:count]), sorted(order[count:-1]), order[-1]) == (names, names, "synthesizer")
    hypotheses = set()
    for name in names:
        first, second = crew.prompts(name)
        hypothesis = first.split("Your hypothesis: ")[1].splitlines()[0]
        hypotheses.add(hypothesis)
        assert "FINDING of" not in first and f"on this hypothesis: {hypothesis}\n" in second
        assert all(f"> FINDING of {other}" in second for other in names)
        assert all(f"> {kind} {name}" in crew.told[-1].prompt for kind in ("FINDING of", "CHALLENGE from"))
    assert len(hypotheses) == count
    assert [answer["text"] for answer in report["answers"]] == [f"Result {2 * count + 1} of synthesizer"]


def test_implement_reviews_each_task_that_the_architect_creates(squad):
    repository = Repository.create(squad)
    reviewed = []

    def architect(turn):
        create_two(turn)
        spare = turn.call("TaskCreate", subject="On second thoughts")["id"]
        turn.call("TaskUpdate", taskId=spare, status="deleted")
        return "The design"

    def reviewer(turn):
        reviewed.append(turn.sh("ls *.txt").stdout.strip())
        (request_changes if reviewed.count("a.txt") == 1 and reviewed[-1] == "a.txt" else approve)(turn)

    def implementer(turn):
        (writes("a.txt", "mended") if "It is wrong" in turn.prompt else implement)(turn)

    crew, report = run(squad, "implement",
                       parts={"architect": architect, "reviewer": reviewer, "implementer": implementer})
    assert sorted(reviewed) == ["a.txt", "a.txt", "b.txt"]
    author, *_, fixer = [turn for turn in crew.told if "Write a.txt" in turn.prompt
                         or "Make the changes: " in turn.prompt
                         and turn.worker != "reviewer"]
    assert "> The design" in author.prompt and fixer.worker == author.worker
    assert ((repository.show("squad/t", "a.txt"), report["verdict"], report["review_findings"])
            == ("mended", "approve", []))


def test_hybrid_implements_what_the_research_concludes(squad):
    Repository.create(squad)
    crew, _ = run(squad, "hybrid", parts={"synthesizer": lambda turn: "USE A TOKEN BUCKET"})
    assert crew.order()[6:8] == ["synthesizer", "architect"]
    assert "> USE A TOKEN BUCKET" in crew.prompts("architect")[0]


def test_a_question_that_a_finished_run_is_resumed_with_gets_its_answer(squad):
    squad.lead("run", "jarvis", "--yes", "--agent", "command", "--", "sh", "-c", "echo Answer $SQUADBUS_TASK")
    assert "| Answer 6" in squad.lead("resume", "And the tests?").stdout


def test_the_audit_uses_a_model_only_when_told_to(squad):
    flags = [*LENIENT, "--check", "queue=echo The queue is long; exit 1"]
    assert all(member["agent"] == "shell" for member in squad.json("run", "audit", "--dry-run")["members"])
    crew = Crew(squad).start("audit", *flags).play({"summarizer": lambda turn: "Drain the queue."})
    crew.lead.communicate()
    (prompt,) = crew.prompts("summarizer")
    assert prompt.index("(warning): queue\n\n> The queue is long") < prompt.index("(skipped): url")
    text = squad.lead("result", status=None).stdout
    assert text.index("The queue is long") < text.index("Drain the queue.") < text.index("Next:")


def test_a_blueprint_that_needs_a_goal_says_so(squad):
    Repository.create(squad)
    assert "feature needs a goal" in squad.refused("run", "feature", "--dry-run", status=2)["message"]
    assert [entry["error"] for entry in squad.json("blueprint", "list")] == [None] * 13
