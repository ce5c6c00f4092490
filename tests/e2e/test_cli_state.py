"""`lead state`."""

import pytest
from terminal import on_terminal


@pytest.fixture(autouse=True)
def team(squad):
    squad.team()


def test_a_file_comes_back_exactly_and_a_terminal_gets_it_harmless(squad):
    squad.lead("state", "put", "notes/a.md", "-", input="one\n\x1b[2J")
    assert squad.json("state", "append", "notes/a.md", "two")["version"] == 2
    assert squad.lead("state", "get", "notes/a.md").stdout == "one\n\x1b[2Jtwo"
    assert on_terminal(squad, "state", "get", "notes/a.md") == "one\n\\x1b[2Jtwo\n"
    assert squad.refused("state", "get", "notes/b.md")["code"] == "not_found"


def test_a_write_under_an_old_version_is_refused(squad):
    squad.lead("state", "put", "f", "first", "--if-version", "0")
    assert squad.refused("state", "put", "f", "second", "--if-version", "0")["code"] == "conflict"
    squad.lead("state", "put", "f", "third", "--if-version", "1")
    assert squad.json("state", "get", "f")["content"] == "third"


def test_export_copies_the_tree_and_overwrites_nothing(squad):
    files = {"a/b/c.md": "deep", "empty": "", **{f"large-{n}": str(n) * 900_000 for n in range(4)}}
    for path, text in files.items():
        squad.lead("state", "put", path, "-", input=text)
    assert [file["path"] for file in squad.json("state", "list")] == sorted(files)
    assert {file["path"] for file in squad.json("state", "export", "out")} == set(files)
    assert {path: (squad.work / "out" / path).read_text() for path in files} == files

    (squad.work / "out" / "empty").write_text("mine")
    assert squad.refused("state", "export", "out")["code"] == "conflict"
    assert (squad.work / "out" / "empty").read_text() == "mine"
