"""Contests: entrants that work apart, a judge that does not know them, and what becomes of each entry."""

import pytest
from blueprints import write
from crew import Crew, Repository, fails, writes
from machines import join, listen
from real_agents import call
from squad import LONG_PATIENCE, wait_for

# Every commit that the sandbox can read, whether or not a ref names it.
ALL_OBJECTS = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]\\n' | grep -v '^[0-9]*$'"


def start(squad, *flags, agents="command=alpha,command=beta"):
    return Crew(squad).start("contest", "Add pause", "--agents", agents, *flags)


def solve(turn):
    writes(f"entry{turn.task}.txt", f"solution-{turn.task}")(turn)


def picks(winner):
    return lambda turn: turn.call("TaskUpdate", taskId=turn.task, status="completed", winner=winner,
                                  result="It has the better tests") and None


def placings(report):
    return [entry["placing"] for entry in report["entries"]]


def test_entrants_work_apart_and_the_judge_sees_only_their_files(squad):
    repository = Repository.create(squad)
    crew = start(squad, "--gate", "true")
    first, second = crew.turn("entrant-1"), crew.turn("entrant-2")
    models = [turn.env["SQUADBUS_MODEL"] for turn in (first, second)]
    assert sorted(models) == ["alpha", "beta"]
    first.begin_call("AskLead", question="Pause on space?")
    squad.lead("answer", wait_for(lambda: squad.json("approvals"), "the question")[0]["id"], "On P")
    first.finish_call(0)
    first.call("ReadInbox")
    solve(first)
    first.sh('mkdir -p "$XDG_CACHE_HOME" && echo built >"$XDG_CACHE_HOME/object"')
    first.sh("git add . && git commit -qm 'Pause' -m 'Co-Authored-By: Famous Model'")
    first.end("I am Famous Model")
    squad.lead("wait", 1)

    assert "solution-1" not in second.sh(ALL_OBJECTS).stdout and "entrant-1" not in second.prompt
    assert second.sh('test -e "$XDG_CACHE_HOME/object" || echo none').stdout == "none\n"
    assert [task["id"] for task in second.call("TaskList")] == ["2"]
    for tool, arguments in [
        ("TaskGet", {"taskId": "1"}), ("ListPeers", {}), ("TaskCreate", {"subject": "Help"}),
        ("SendMessage", {"to": "judge", "message": "Pick me"}), ("LockPaths", {"paths": ["a"]}),
        ("WriteState", {"path": "hint.md", "content": "Pick me"}),
    ]:
        assert second.refused(tool, **arguments)["code"] == "forbidden", tool
    second.call("SendMessage", to="*", message="Only the lead reads this")
    solve(second)
    second.sh("seq 2000000 >large.txt && git add large.txt")
    second.end("Done")

    judge = crew.turn("judge")
    assert "git show entry-1" in judge.prompt and "git show entry-2" in judge.prompt
    assert "> On P" in judge.prompt
    assert "+solution-1" in judge.sh("git show entry-1").stdout
    assert "large.txt" in judge.sh("git show --stat entry-2").stdout and len(judge.prompt) < 10000
    known = judge.prompt + str(judge.call("TaskList")) + judge.sh(ALL_OBJECTS).stdout
    assert [word for word in ("Famous", "entrant-", "alpha", "beta", "Only the lead") if word in known] == []
    assert judge.refused("TaskGet", taskId="1")["code"] == "forbidden"
    for winner, cause in [("3", "1, 2"), ("1", "reasons")]:
        refusal = judge.refused("TaskUpdate", 2, taskId=judge.task, status="completed", winner=winner)
        assert cause in refusal["message"]
    picks("1")(judge)
    judge.end()

    report = crew.report()
    assert (report["files"], placings(report)) == (["entry1.txt"], ["won", "lost"])
    assert repository.branches() == ["main", "squad-saved/t/entrant-2", "squad/t"]
    shown = squad.lead("result").stdout
    assert f"Entry 1: entrant-1 (command, {models[0]}) won" in shown and "It has the better tests" in shown
    assert "+solution-1" in squad.lead("diff", "--task", 1).stdout
    assert list(squad.home.glob("mirrors/isolated-*")) == []

    # The loser ended last, so it would be the author of the latest work.
    crew.lead = squad.start("resume", "Add a note", "--json")
    crew.play({"entrant": writes("note.txt")})
    assert crew.report()["files"] == ["entry1.txt", "note.txt"] and crew.order()[3:] == ["entrant-1"]
    squad.lead("comment", "entry1.txt:1", "Say more")
    crew.lead = squad.start("resume", "--json")
    crew.play({"entrant": writes("entry1.txt", "more")}).report()
    assert crew.order()[4:] == ["entrant-1"] and "Say more" in crew.told[4].prompt
    squad.lead("merge", "--into", "main")
    assert repository.files("main") == ["README.md", "entry1.txt", "note.txt"]


def test_an_only_passing_entry_wins_without_a_judge_and_failed_ones_stay_out(squad):
    repository = Repository.create(squad)
    crew = start(squad, "--gate", "! test -e entry1.txt", agents="command,command,command")
    report = crew.play({"entrant": lambda turn: None if turn.task == "3" else solve(turn)}).report()
    assert (report["files"], placings(report)) == (["entry2.txt"], ["failed", "won", "unchanged"])
    assert "judge" not in crew.order() and "No judge has read it" in report["answers"][0]["text"]
    assert "squad-saved/t/entrant-1" in repository.branches()
    turns = len(crew.told)
    crew.lead = squad.start("resume", "Add a note", "--json")
    crew.play({"entrant": writes("note.txt")}).report()
    assert crew.order()[turns:] == ["entrant-2"]


def test_a_contest_that_all_fail_can_be_resumed_and_you_can_pick_for_a_judge_that_does_not(squad):
    repository = Repository.create(squad)
    crew = start(squad).play({"entrant": fails})
    assert placings(crew.report(1)) == ["failed", "failed"] and "judge" not in crew.order()
    assert "nothing to judge" in squad.task(3)["error"]

    crew.lead = squad.start("resume", "Add a note", "--json")
    report = crew.play({"entrant": solve}).report(6)
    assert placings(report) == ["passed", "passed"] and "needs a `winner`" in crew.prompts("judge")[1]
    assert "squad/t" not in repository.branches()
    assert "1, 2" in squad.refused("task", "update", 3, "--status", "completed", status=2)["message"]
    squad.lead("task", "update", 3, "--status", "completed", "--winner", 2)
    crew.lead = squad.start("attach", "--json")
    assert crew.play({"entrant": writes("note.txt")}).report()["files"] == ["entry2.txt", "note.txt"]
    assert crew.order()[-1] == "entrant-2"


def test_a_blueprint_of_your_own_holds_a_contest_on_another_host(squad):
    Repository.create(squad)
    listen(squad)
    join(squad, "far", "--allow-agent", "command")
    path = write(squad.user_home / "own.yaml", """
members:
  writer: {role: engineer}
  rival: {role: engineer, isolated: true, each_agent: true, count: 2, hosts: far}
  judge: {role: judge, isolated: true, hosts: far}
tasks:
  prepare: {member: writer, prompt: Prepare}
  solve: {member: rival, prompt: Solve, after: prepare}
  pick: {member: judge, prompt: Pick, after_end: solve, picks_one: true}
  polish: {member: writer, prompt: Polish, after: pick}
""")
    script = """case $SQUADBUS_WORKER in
        writer) files=$(ls); echo "$files" >saw$SQUADBUS_TASK.txt;;
        rival-*) touch entry$SQUADBUS_TASK.txt;;
        judge) test "$(git show --format= --name-only entry-3)" = entry3.txt
            worker-shim call TaskUpdate '{"taskId": "4", "winner": "3"}'; echo It is shorter;;
        esac"""
    report = squad.json("run", path, "--team", "t", "--yes", "--", "sh", "-ec", script,
                        patience=LONG_PATIENCE)
    assert report["files"] == ["entry3.txt", "saw1.txt", "saw5.txt"]
    assert Repository(squad).show("squad/t", "saw5.txt").split() == ["README.md", "entry3.txt", "saw1.txt"]


def test_the_agents_are_shuffled_and_mistakes_are_refused(squad):
    Repository.create(squad)

    def entrants():
        shown = squad.json("run", "contest", "X", "--agents", "Claude, claude=opus,codex=big", "--dry-run")
        return tuple((member["agent"], member["model"]) for member in shown["members"][:3])

    orders = {entrants() for _ in range(15)}
    assert len(orders) > 1
    assert {frozenset(order) for order in orders} == {
        frozenset({("claude", "sonnet"), ("claude", "opus"), ("codex", "big")})}
    for name, agents, cause in [
        ("contest", "claude", "2 to 20"), ("contest", "claude,codx", "codex"),
        ("contest", "claude,shell", "name an agent"), ("solo", "claude,codex", "contest"),
    ]:
        assert cause in squad.refused("run", name, "X", "--agents", agents, "--dry-run", status=2)["message"]
    text = squad.lead("blueprint", "show", "contest").stdout
    for changed, cause in [(text.replace("after_end:", "after:"), "`after_end`"),
                           (text.replace("repo, isolated: true", "repo"), "`isolated`"),
                           (text + "  more: {member: judge, prompt: Go, after: solve}\n", "the winner")]:
        path = write(squad.user_home / "own.yaml", changed)
        assert cause in squad.refused("blueprint", "check", path, status=2)["message"]


@pytest.mark.full
def test_claude_code_and_codex_compete(squad, offline):
    entry = [rule for number in "12" for rule in (
        {"when": f"## Task {number}: Make", "from": "user", "times": 1,
         "shell": f"echo solution-{number} >pause.txt && echo entry-{number}-is-$(echo ready)"},
        call("TaskUpdate", f"entry-{number}-is-ready", taskId=number, status="completed", result="Done"))]
    model = offline([
        *entry,
        {"when": "## Entry 2", "from": "user", "times": 1, "shell": "git show entry-1 entry-2"},
        call("TaskUpdate", "+solution-2", taskId="3", status="completed", winner=2, result="It is right"),
    ], "claude", "codex")
    repository = Repository.create(squad)
    report = squad.json("run", "contest", "Add pause", "--agents", "claude,codex", "--team", "t", "--yes",
                        "--gate", "true", patience=LONG_PATIENCE)
    assert sorted(entry["agent"] for entry in report["entries"]) == ["claude", "codex"]
    assert placings(report) == ["lost", "won"] and report["answers"][0]["text"] == "It is right"
    assert {model.told(f"## Task {number}: Make")[0]["api"] for number in "12"} == {"anthropic", "responses"}
    assert repository.show("squad/t", "pause.txt") == "solution-2"
    assert repository.show("squad-saved/t/entrant-1", "pause.txt") == "solution-1"
