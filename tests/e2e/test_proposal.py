"""The proposal on a terminal: what it shows, and approving, modifying and cancelling it."""

import json
import os
import re
from pathlib import Path

import pytest
from blueprints import write
from crew import Repository
from machines import Machine, invite, listen
from squad import wait_for
from terminal import Console

QUESTION = "Start this team?"
MEND = "[M]odify again"
PROJECT = {"Makefile": "test:\n\ttrue\n", "app/auth.py": "", "db/schema.sql": ""}


class User(Console):
    """Their editor runs the next of the `edits`, each a sed script, and keeps what it was shown."""

    def __init__(self, squad, *words, edits=(), env=None):
        self.folder = squad.user_home
        for number, script in enumerate(edits):
            write(self.folder / f"edit-{number}", script)
        editor = self.folder / "my editor"
        write(editor, 'n=$(ls ~ | grep -c ^seen); cp "$2" ~/seen-$n; test -t 0 && sed -i -f ~/edit-$n "$2"\n')
        env = {"VISUAL": f"sh '{editor}' --wait", "EDITOR": "false", "TMPDIR": str(self.folder),
               **(env or {})}
        super().__init__(squad, *words, columns=80, env=env)
        self.answered = 0

    def answer(self, question, line):
        """Returns what was shown since the last answer."""
        wait_for(lambda: question in self.text()[self.answered:], f"the question {question!r}")
        shown = self.text()[self.answered:]
        self.answered += len(shown)
        os.write(self.master, f"{line}\n".encode())
        return shown

    def seen(self, number):
        return (self.folder / f"seen-{number}").read_text()

    def drafts(self):
        return list(self.folder.glob("squadbus-team-*/*"))


def propose(squad, *words, **options):
    return User(squad, *words, "--team", "t", "--detach", "--", "sh", "-c", "sleep 600", **options)


def test_the_proposal_has_every_term_and_fits_80_columns(squad):
    Repository.create(squad, PROJECT)
    goal = "Fix db/schema.sql \x1b[2J so that " + "it is right and " * 200
    user = propose(squad, "launch", goal, "--budget", "2Mtok")
    shown = user.answer(QUESTION, "")
    assert max(map(len, shown.splitlines())) <= 80 and len(shown.splitlines()) < 70 and "\x1b" not in shown
    for line in [r"Team +t", r"Type +implementation, from the blueprint pipeline", r"Scope +db/schema.sql",
                 r"coder +engineer +command +sonnet +plans first",
                 r"reviewer +reviewer +command +sonnet +read-only",
                 r" 2 +coder +Make the change \(after 1\)", r"Gates +make test", r"Budget +2Mtok",
                 r"Pays +command on local: not known", r"- coder needs an approved plan"]:
        assert re.search(f"^{line}", shown, re.MULTILINE), shown
    assert user.finish()[0] == 3 and not squad.home.exists()


def test_one_agent_is_offered_for_one_file(squad):
    Repository.create(squad, PROJECT)
    user = propose(squad, "launch", "Tidy db/schema.sql")
    assert "[o]ne agent" in user.answer(QUESTION, "o")
    shown = user.answer(QUESTION, "Y")
    assert "[o]ne agent" not in shown and "engineer needs an approved plan" in shown and "coder" not in shown
    assert user.finish()[0] == 0
    assert [member["name"] for member in squad.json("peers")] == ["engineer", "merge"]


def test_a_modified_team_is_proposed_again_and_beats_the_flags(squad):
    Repository.create(squad, PROJECT)
    edit = "s/make test/make check/; 0,/model: opus/s//model: haiku/; /^ *plan: true/d; s/goal: X/goal: Y/"
    user = propose(squad, "run", "duo", "X", "--model", "opus", "--plan", "--member", "tester.effort=low",
                   edits=[edit])
    user.answer(QUESTION, "m")
    shown = user.answer(QUESTION, "y")
    assert "effort: low" in user.seen(0)
    assert "make check" in shown and "make test" not in shown and "plans first" not in shown
    status, text = user.finish()
    assert status == 0 and f"lead run {user.drafts()[0]}" in text
    members = {member["name"]: member for member in squad.json("peers")}
    assert [(members[name]["model"], members[name]["plan"]) for name in ["engineer", "tester"]] == [
        ("haiku", False), ("opus", False)]
    assert "Make this change: Y" in squad.task("1")["description"]


def test_an_offered_gate_that_is_removed_stays_away(squad):
    Repository.create(squad, PROJECT)
    user = propose(squad, "run", "solo", "X", edits=["/make test/d"])
    user.answer(QUESTION, "m")
    assert re.search("Gates +none", user.answer(QUESTION, "n"))
    assert user.finish()[0] == 3


def test_a_mistake_is_named_with_its_line_and_loses_no_edit(squad):
    Repository.create(squad, PROJECT)
    edits = ["s/make test/make mine/; s/role: tester/rol: tester/",
             "s/rol:/role:/; s/member: tester/member: testr/"]
    user = propose(squad, "run", "duo", "X", edits=edits)
    user.answer(QUESTION, "modify")
    first = user.answer(MEND, "")
    second = user.answer(MEND, "c")
    assert user.finish()[0] == 3
    (draft,) = user.drafts()
    assert f"{draft}:{user.seen(1).splitlines().index('    rol: tester') + 1}: " in first
    assert "'role'" in first
    assert f"{draft}:{draft.read_text().splitlines().index('    member: testr') + 1}: " in second
    assert "make mine" in draft.read_text() and not squad.home.exists()


@pytest.mark.parametrize("editor, said", [("no-such-editor", "set VISUAL or EDITOR"), ("false", "status 1")])
def test_an_editor_that_fails_leaves_the_proposal_as_it_was(squad, editor, said):
    user = propose(squad, "run", "research", "X", env={"VISUAL": "", "EDITOR": editor})
    user.answer(QUESTION, "m")
    assert said in user.answer(QUESTION, "n")
    assert user.finish()[0] == 3 and user.drafts() == []


@pytest.mark.parametrize("words", [
    ["hybrid", "null"],
    ["feature", "Say: {{x}} # 'é' 🚀\n  two", "--paths", "db", "--prompt", "Be {{brief}}."],
    ["review", "--member", "synthesizer.model=small"], ["audit", "--var", "urls=a,b"],
    ["implement", "--plan-file", Path(__file__).parent / "samples/master-plan.md"],
])
def test_the_draft_alone_makes_the_team_that_was_proposed(squad, words):
    Repository.create(squad, PROJECT)
    user = propose(squad, "run", *words, edits=[""])
    user.answer(QUESTION, "m")
    user.answer(QUESTION, "n")
    user.finish()
    proposed = squad.json("run", *words, "--dry-run", "--", "sh", "-c", "sleep 600")
    drafted = squad.json("run", squad.user_home / "seen-0", "--dry-run")
    for field in ["members", "tasks", "gates", "goal", "blueprint"]:
        assert drafted[field] == proposed[field]


def test_a_missing_agent_is_an_error_that_says_how_to_get_one(squad):
    assert "npm install" in squad.refused("launch", "Explore it", "--yes", status=2)["message"]


def test_a_budget_that_cannot_be_kept_is_refused_before_the_proposal(squad):
    for flags, cause in [(("--budget", "5"), "is not a budget"), (("--price", "codex=x"), "is not a price"),
                         (("--budget", "5usd", "--agent", "codex"), "does not report its cost")]:
        assert cause in squad.refused("launch", "Explore it", "--dry-run", *flags, status=2)["message"]


def payers(squad, agent, *flags, **env):
    shown = squad.json("launch", "Explore it", "--dry-run", "--agent", agent, *flags, env=env)
    assert "SECRET" not in json.dumps(shown)
    return [(payer["host"], payer["by"]) for payer in shown["payers"]]


def test_it_says_whether_a_login_or_a_key_pays(squad):
    assert payers(squad, "claude") == [("local", "unknown")]
    write(squad.user_home / ".claude/.credentials.json", "SECRET")
    assert payers(squad, "claude") == [("local", "login")]
    assert payers(squad, "claude", ANTHROPIC_API_KEY="SECRET") == [("local", "api_key")]
    write(squad.user_home / "codex/auth.json", '{"OPENAI_API_KEY": "SECRET"}')
    assert payers(squad, "codex", CODEX_HOME=str(squad.user_home / "codex")) == [("local", "api_key")]
    write(squad.user_home / ".gemini/oauth_creds.json", "{}")
    assert payers(squad, "gemini", GEMINI_API_KEY="SECRET") == [("local", "unknown")]


def test_another_host_reports_what_pays_there_and_never_the_key(squad):
    Repository.create(squad)
    listen(squad)
    far = Machine(squad, "far")
    far.start("host", "--join", invite(squad, "far", "--label=role=build"), env={"GEMINI_API_KEY": "SECRET"})
    wait_for(lambda: any(host["payers"] for host in squad.json("host", "list")), "the host's report")
    both = ("--hosts", "local,role=build")
    assert payers(squad, "gemini", *both) == [("local", "unknown"), ("far", "api_key")]
    assert payers(squad, "claude", *both, ANTHROPIC_API_KEY="SECRET") == [
        ("local", "api_key"), ("far", "unknown")]
    write(far.folder / ".claude/.credentials.json", "SECRET")
    wait_for(lambda: payers(squad, "claude", "--hosts", "far") == [("far", "login")], "the new login")
    shown = squad.lead("launch", "Explore it", "--dry-run", "--agent", "claude", "--hosts", "far").stdout
    assert "claude on far: the host's login (~/.claude/.credentials.json)" in shown
    assert not any(b"SECRET" in path.read_bytes() for path in (squad.home / "store").iterdir())
