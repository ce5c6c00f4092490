"""The scratchpad: versioned files with atomic append and compare-and-swap, also seen as a folder."""

import pytest
from squad import wait_for

COUNT_WITH_SWAP = """
import json, subprocess

def call(tool, **arguments):
    return subprocess.run(["worker-shim", "call", tool, json.dumps(arguments)], capture_output=True)

for _ in range(10):
    while True:
        file = json.loads(call("ReadState", path="count").stdout)
        more = str(int(file["content"]) + 1)
        done = call("WriteState", path="count", content=more, ifVersion=file["version"])
        assert done.returncode in (0, 3)
        if done.returncode == 0:
            break
"""


@pytest.fixture
def ann(squad):
    squad.team()
    return squad.busy("ann")


def in_folder(turn, path):
    return turn.sh('cat "$SQUADBUS_SCRATCHPAD/$1"', path, status=None).stdout


def test_what_one_writes_the_others_read_with_its_version_and_author(squad, ann):
    text = "Ünïcode, a tab\t, a CR\r\nand no last newline"
    assert ann.call("WriteState", path="notes/api.md", content="Draft")["version"] == 1
    ann.call("WriteState", path="notes/api.md", content=text)
    file = squad.busy("bob").call("ReadState", path="notes/api.md")
    assert (file["content"], file["version"], file["by"]) == (text, 2, "ann")
    assert squad.call("ReadState", path="notes/api.md") == file
    assert ann.refused("ReadState", path="notes/none.md")["code"] == "not_found"


def test_a_write_under_an_old_version_is_refused_and_names_the_new_one(ann):
    ann.call("WriteState", path="plan", content="One", ifVersion=0)
    ann.call("WriteState", path="plan", content="Two", ifVersion=1)
    for version in (0, 1, 3):
        error = ann.refused("WriteState", path="plan", content="Lost", ifVersion=version)
        assert error["code"] == "conflict" and "version 2" in error["message"]
    assert ann.call("ReadState", path="plan")["content"] == "Two"


def test_agents_that_race_with_compare_and_swap_lose_no_update(squad, ann):
    squad.lead("state", "put", "count", "0")
    turns = [ann, squad.busy("bob"), squad.busy("cy")]
    for turn in turns:
        turn.begin("/usr/bin/python3", "-c", COUNT_WITH_SWAP)
    for turn in turns:
        turn.finish()
    assert squad.lead("state", "get", "count").stdout == "30"


def test_agents_that_race_to_append_lose_no_line(squad, ann):
    turns = {"ann": ann, "bob": squad.busy("bob"), "cy": squad.busy("cy")}
    for name, turn in turns.items():
        turn.begin("sh", "-ec", r"""for n in $(seq 20); do
            worker-shim call WriteState '{"path": "log", "append": true, "content": "'"$0 $n"'\n"}'
            done""", name)
    for turn in turns.values():
        turn.finish()
    lines = squad.lead("state", "get", "log").stdout.splitlines()
    assert sorted(lines) == sorted(f"{name} {number}" for name in turns for number in range(1, 21))


def test_the_folder_shows_an_agents_own_write_at_once_and_the_others_soon(squad, ann):
    ann.call("WriteState", path="deep/in/it.md", content="Mine")
    assert in_folder(ann, "deep/in/it.md") == "Mine"
    squad.lead("state", "put", "deep/in/it.md", "The lead's")
    wait_for(lambda: in_folder(ann, "deep/in/it.md") == "The lead's", "the folder to follow")


def test_a_task_finds_in_the_folder_what_its_blocker_wrote(squad, ann):
    squad.shell("reader")
    task = squad.add("Read", "--after", "1", "--command", 'cat "$SQUADBUS_SCRATCHPAD/output.md"')
    ann.call("WriteState", path="output.md", content="Handed over")
    ann.end()
    assert squad.await_task(task, "completed")["result"] == "Handed over"


def test_the_folder_is_read_only(ann):
    ann.call("WriteState", path="note", content="Kept")
    for script in ("echo changed > note", "touch new", "rm -f note"):
        assert ann.sh(f'cd "$SQUADBUS_SCRATCHPAD" || exit 0; {script}', status=None).returncode != 0
    assert in_folder(ann, "note") == "Kept"


def test_a_path_that_could_leave_the_folder_or_clash_in_it_is_refused(squad, ann):
    ann.call("WriteState", path="folder/file", content="")
    for path in ("../out", "/absolute", "a/../../out", "a//b", ".", "", "trailing/", "new\nline"):
        assert ann.refused("WriteState", 2, path=path, content="x")["code"] == "invalid"
    for path in ("folder", "folder/file/below"):
        assert ann.refused("WriteState", path=path, content="x")["code"] == "conflict"
    assert [file["path"] for file in squad.json("state", "list")] == ["folder/file"]


def test_a_worker_writes_no_relay_note_but_its_own(squad, ann):
    squad.lead("state", "put", "relay/bob.md", "Bob's")
    ann.call("WriteState", path="relay/ann.md", content="Mine")
    for path in ("relay/bob.md", "Relay/bob.md", "relay/cy.md"):
        assert ann.refused("WriteState", path=path, content="Forged", append=True)["code"] == "forbidden"
    assert ann.call("ReadState", path="relay/bob.md")["content"] == "Bob's"


def test_the_scratchpad_outlives_its_team(squad, ann):
    ann.call("WriteState", path="notes.md", content="Learned")
    squad.lead("cancel", status=None)
    assert squad.lead("state", "get", "notes.md").stdout == "Learned"
