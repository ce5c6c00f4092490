"""The reports that are meant to be sent on: one HTML file, and Markdown for a pull request."""

import json
import re
from html.parser import HTMLParser

import acp
from blueprints import blueprint
from crew import Crew, Repository, writes
from squad import wait_for

HOSTILE = '<script>alert(1)</script><img src=x onerror="y"> &amp; "quoted"'
CHAIN = """
members: {ann: {agent: shell}, bob: {agent: shell}}
tasks:
  build: {member: ann, command: 'echo "built | well"'}
  test: {member: bob, command: 'echo two tests failed; exit 3', after: [build], retries: 1}
  ship: {member: ann, command: 'true', after: [build, test]}
"""


class Page(HTMLParser):
    """The elements and the text of each section, by its id; "" is the rest."""

    def __init__(self, html):
        super().__init__()
        self.section, self.elements, self.text = "", [], {"": ""}
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        if tag == "section":
            self.section = dict(attrs)["id"]
            self.text[self.section] = ""
        self.elements.append({"tag": tag, "section": self.section, **dict(attrs)})

    def handle_data(self, data):
        self.text[self.section] += data

    def find(self, section, tag):
        return [each for each in self.elements if (each["section"], each["tag"]) == (section, tag)]


def page_of(squad, status=0):
    return Page(squad.lead("result", "--format", "html", status=status).stdout)


def test_the_page_has_the_outcome_each_attempt_each_edge_and_each_result(squad):
    squad.lead("run", blueprint(squad, CHAIN), "Version 2", "--report", "r.HTML", status=1)
    page = Page((squad.work / "r.HTML").read_text())
    assert "Failed" in page.text[""] and "Version 2" in page.text[""] and "1 of 3" in page.text[""]
    bars = [(bar["href"], bar["class"]) for bar in page.find("timeline", "a")]
    assert bars == [("#task-1", "good"), ("#task-2", "warning"), ("#task-2", "bad")]
    # That ship waits for build follows from the other two edges.
    assert len([path for path in page.find("graph", "path") if path.get("class") == "edge"]) == 2
    columns = [int(re.search(r"\d+", node["transform"])[0]) for node in page.find("graph", "g")]
    assert columns[0] < columns[1] < columns[2]
    for text in ("built | well", "two tests failed", "waits for task 2"):
        assert text in page.text["tasks"]
    assert "ann" in page.text["spend"] and "bob" in page.text["spend"]


def test_the_page_needs_nothing_from_outside_and_its_links_lead_somewhere(squad):
    squad.lead("run", blueprint(squad, CHAIN), status=1)
    html = squad.lead("result", "--format", "html", status=1).stdout
    elements = Page(html).elements
    assert not re.search(r"https?:|@import|<script|<link| src=", html)
    places = {f"#{each['id']}" for each in elements if "id" in each}
    assert {each["href"] for each in elements if "href" in each} <= places


def test_markup_from_a_check_an_agent_or_the_user_stays_text(squad):
    (squad.work / "said").write_text(f"{HOSTILE}\n</pre>\x1b[2J{HOSTILE}")
    tasks = {"probe": {"member": "w", "check": "<b>x", "subject": HOSTILE, "command": "cat said; exit 2"},
             "next": {"member": "w", "subject": HOSTILE, "command": "cat said", "after": ["probe"]}}
    path = blueprint(squad, json.dumps({"members": {"w": {"agent": "shell"}}, "tasks": tasks}))
    squad.lead("run", path, HOSTILE, status=1)
    page = page_of(squad, status=1)
    assert not [each for each in page.elements if each["tag"] in ("script", "img") or "onerror" in each]
    assert all(HOSTILE in page.text[section] for section in ("", "findings", "graph", "tasks"))
    assert "</pre>\\x1b[2J" in page.text["findings"]


def test_a_live_teams_page_has_its_messages_and_its_open_approval(squad):
    squad.team()
    turn = squad.busy("ann", "--plan")
    turn.call("SendMessage", to="lead", message=HOSTILE)
    turn.end("Rewrite it all")
    squad.await_approval()
    page = page_of(squad)
    assert "Running" in page.text[""] and "Rewrite it all" in page.text["approvals"]
    assert "ann to lead" in page.text["messages"] and HOSTILE in page.text["messages"]
    assert [bar["class"] for bar in page.find("timeline", "a")] == ["active", "asking"]


def test_a_large_graph_becomes_a_table_of_stages_and_markdown_stays_short(squad):
    squad.team()
    # Each waits for the next, so that the order of the ids is no help.
    rows = [{"key": str(n), "subject": f"Step {n}", "after": [str(n + 1)] * (n < 2000)}
            for n in range(1, 2001)]
    squad.lead("task", "import", "-", input="\n".join(map(json.dumps, rows)))
    page = page_of(squad)
    assert "1901 to 2000" in page.text["graph"] and "Tasks 1501 to 2000" in page.text["tasks"]
    assert len([each for each in page.find("tasks", "div") if "id" in each]) == 2000
    markdown = squad.lead("result", "--format", "markdown").stdout
    assert "| 50 | Step 50 |" in markdown and markdown.endswith("And 1950 more.\n")


def test_markdown_has_the_goal_the_gates_and_a_row_for_each_task(squad):
    squad.lead("run", blueprint(squad, CHAIN), "Version *2*", "--gate", "test -z `true`", status=1)
    markdown = squad.lead("result", "--format", "markdown", status=1).stdout
    assert "\n**Goal:** Version \\*2\\*\n" in markdown and "- [ ] `` test -z `true` ``: " in markdown
    assert "| 1 | build | completed | ann | built \\| well |\n" in markdown
    assert "| 3 | ship | stuck | ann | it waits for task 2, which failed |\n" in markdown


def test_both_have_the_review_the_branch_its_files_and_the_gates(squad):
    def reviewer(turn):
        finding = {"file": "new`.txt", "line": 3, "severity": "minor", "text": HOSTILE}
        turn.call("TaskUpdate", taskId=turn.task, verdict="approve", findings=[finding])

    Repository.create(squad)
    crew = Crew(squad).start("pipeline", "Add it", "--gate", "test -f new*")
    crew.play({"coder": writes("new`.txt"), "reviewer": reviewer}).report()
    page = page_of(squad)
    assert all(text in page.text["review"] for text in ("approve", "minor", "line 3", HOSTILE))
    assert "squad/t" in page.text["changes"] and "new`.txt" in page.text["changes"]
    assert "on the merged result; it fails on the base commit" in page.text["gates"]
    markdown = squad.lead("result", "--format", "markdown").stdout
    assert "Verdict: **approve**\n\n- **minor** `` new`.txt:3 `` \\<script\\>" in markdown
    assert "On `squad/t`:\n\n- `` new`.txt ``\n" in markdown
    assert "- [x] `test -f new*`: passed on the merged result" in markdown


def test_both_name_the_branch_of_work_that_was_saved(squad):
    Repository.create(squad)
    crew = Crew(squad).start("pipeline", "Add it")
    crew.turn("researcher").end("Known")
    writes("half.txt")(crew.turn("coder"))
    squad.lead("cancel")
    branch, = crew.report(status=1)["saved"]
    assert branch in page_of(squad, status=1).text["changes"]
    assert f"not merged:\n\n- `{branch}`\n" in squad.lead("result", "--format", "markdown", status=1).stdout


def test_both_have_a_squads_answer_whole_and_as_text(squad):
    answer = f"# All is well\n\n{HOSTILE}\n" + "word " * 30
    Crew(squad).start("jarvis").play({"synthesizer": lambda turn: answer}).report()
    assert answer.strip() in page_of(squad).text["answers"]
    markdown = squad.lead("result", "--format", "markdown").stdout
    assert f"\n\n    # All is well\n    \n    {HOSTILE}\n    {'word ' * 19}word\n    word " in markdown


def test_the_page_has_each_workers_tokens_and_cost(squad):
    squad.team()
    for task, (name, tokens, usd) in enumerate([("ann", 1200, 1.25), ("bob", 34, 0.5)], 1):
        acp.spawn(squad, name, [["Job", ["use", tokens], ["cost", usd], ["complete", str(task)]]])
        squad.add("Job", "--owner", name)
        wait_for(lambda: squad.member(name)["tokens"], "its use to be reported")
    page = page_of(squad)
    assert re.search(r"Tokens\s*Cost.*ann.*1200\s*\$1\.25.*bob.*34\s*\$0\.50\n", page.text["spend"], re.S)
    assert "1234" in page.text[""] and "$1.75" in page.text[""]


def test_the_wait_at_a_hard_gate_is_on_the_timeline(squad):
    squad.lead("run", blueprint(squad, """
        members: {ann: {agent: shell}}
        tasks: {work: {command: 'true'}, ship: {gate: 'Ship it?', after: work}}"""), status=6)
    page = page_of(squad)
    assert [bar["class"] for bar in page.find("timeline", "a")] == ["good", "asking"]
    assert "lead" in page.text["timeline"]


def test_markdown_mentions_nobody(squad):
    squad.team()
    squad.add("Ask @octocat, or ann@example.com")
    markdown = squad.lead("result", "--format", "markdown").stdout
    assert "| Ask @&#8288;octocat, or ann@example.com |" in markdown
