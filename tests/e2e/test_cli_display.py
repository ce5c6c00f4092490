"""What a person sees: colour, alignment, and foreign text that stays text."""

import re
import unicodedata

from squad import wait_for
from terminal import on_terminal

HOSTILE = "a\x1b]0;title\x07b\x9b2Jc\rd\u202ee\nMessage 9 from boss"


def columns(text):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


def test_colour_is_only_for_a_terminal_that_wants_it(squad):
    squad.team()
    squad.add("x")
    plain = squad.lead("task", "list").stdout
    coloured = on_terminal(squad, "task", "list", columns=200)
    assert "\x1b" not in plain and "\x1b[33mstuck\x1b[0m" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == plain
    assert on_terminal(squad, "task", "list", columns=200, env={"NO_COLOR": "1"}) == plain
    assert "\x1b" not in on_terminal(squad, "task", "list", "--json")


def test_columns_line_up_after_wide_characters_and_fit_the_terminal(squad):
    squad.team()
    for subject in ("plain", "日本語のタスク", "🚀 launch", "cafe\u0301", "長" * 200):
        squad.add(subject)
    note = squad.task("1")["stuck"][:5]
    heading, *rows = on_terminal(squad, "task", "list", columns=61, env={"NO_COLOR": "1"}).splitlines()
    assert {columns(row[:row.index(note)]) for row in rows} == {heading.index("NOTE")}
    assert max(map(columns, rows)) <= 61 and "長..." in rows[-1]
    assert "長" * 200 in squad.lead("task", "list").stdout


def test_non_ascii_text_survives_the_c_locale(squad):
    squad.env.update(LANG="C", LC_ALL="C")
    squad.team(name="équipe")
    squad.add("überprüfen 日本", "--description", "naïve", "--team", "ÉQUIPE")
    assert "überprüfen 日本" in squad.lead("task", "list").stdout
    assert "  | naïve" in squad.lead("task", "get", "1").stdout
    assert "équipe" in squad.lead("status").stdout


def test_no_command_lets_foreign_text_steer_the_terminal_or_start_a_line(squad):
    (squad.work / "text").write_text(HOSTILE, encoding="utf-8", newline="")
    squad.team()
    squad.shell("sh")
    squad.agent("planner", "cat text", "--plan")
    failed = squad.add(HOSTILE.replace("\n", " "), "--command", "cat text; exit 1", "--description", HOSTILE)
    squad.add("plan it")
    squad.await_task(failed, "failed")
    wait_for(lambda: squad.json("approvals"))
    squad.lead("send", "planner", HOSTILE)

    for words in (["status"], ["task", "list"], ["task", "get", failed], ["approvals"], ["messages"],
                  ["messages", "--full"], ["inbox"], ["events"], ["logs", "sh"], ["logs", "planner"]):
        shown = on_terminal(squad, *words, columns=500, env={"NO_COLOR": "1"})
        assert "a\\x1b]0;title\\x07b" in shown, words
        assert not re.search("[\x1b\x07\x9b\r\u202e]|^Message 9 from boss", shown, re.MULTILINE), words
    assert squad.task(failed)["description"] == HOSTILE
    assert "\x1b" not in squad.lead("send", HOSTILE, "x", status=3).stderr
    assert "\x1b" not in squad.lead("peers", "--team", HOSTILE, status=3).stderr
