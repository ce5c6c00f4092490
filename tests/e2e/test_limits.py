"""Each limit holds exactly, and its refusal names it. docs/guarantees.md lists them all."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from squad import LONG_PATIENCE

MIB = 1 << 20

# It keeps 50 calls in flight on one connection, as a process for each would take minutes.
CALL_MANY_TIMES = """
import json, os, socket, sys

tool, arguments, count = sys.argv[1], json.load(sys.stdin), int(sys.argv[2])
connection = socket.socket(socket.AF_UNIX)
connection.connect(os.environ["SQUADBUS_TOOLS"])
answers = connection.makefile()
for first in range(0, count, 50):
    batch = range(first, min(first + 50, count))
    for number in batch:
        call = {"name": tool, "arguments": arguments}
        line = json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call})
        connection.sendall(line.encode() + b"\\n")
    for number in batch:
        result = json.loads(answers.readline())["result"]
        assert not result.get("isError"), result
"""


@pytest.fixture(autouse=True)
def team(squad):
    squad.team()


def assert_names_limit(error, limit):
    assert error["code"] == "limit" and limit in error["message"], error


@pytest.mark.parametrize("tool, field, others", [
    ("SendMessage", "message", {"to": "lead"}),
    ("SendMessage", "plan", {"type": "plan_approval_request"}),
    ("TaskCreate", "description", {"subject": "Long"}),
    ("TaskUpdate", "result", {"taskId": "1"}),
    ("WriteState", "content", {"path": "long"}),
], ids=["message", "plan", "description", "result", "file"])
def test_a_text_of_a_worker_is_at_most_one_mebibyte(squad, tool, field, others):
    ann = squad.busy("ann")
    full = "é" * (MIB // 2)
    assert_names_limit(ann.refused(tool, **others, **{field: full + "x"}), "1 MiB")
    ann.call(tool, **others, **{field: full})


@pytest.mark.parametrize("words, field", [
    (("send", "ann", "-"), "text"),
    (("task", "add", "Long", "--description", "-"), "description"),
], ids=["message", "description"])
def test_a_text_of_the_lead_is_at_most_one_mebibyte_and_arrives_whole(squad, words, field):
    ann = squad.puppet("ann")
    full = "x" * (MIB - 1) + "y"
    assert_names_limit(squad.refused(*words, input=full + "z"), str(MIB))
    squad.lead(*words, input=full)
    assert full in ann.turn("message" if field == "text" else "task").prompt


def test_appending_cannot_take_a_file_past_the_limit(squad):
    squad.lead("state", "put", "log", "-", input="x" * (MIB - 1))
    squad.lead("state", "append", "log", "y")
    assert_names_limit(squad.refused("state", "append", "log", "z"), "1 MiB")
    assert squad.lead("state", "get", "log").stdout == "x" * (MIB - 1) + "y"


def test_a_scratchpad_holds_256_mebibytes_and_a_file_that_shrinks_makes_room(squad):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: squad.lead("state", "put", f"file-{n}", "-", input="x" * MIB), range(256)))
    assert_names_limit(squad.refused("state", "put", "more", "x"), "256 MiB")
    squad.lead("state", "put", "file-0", "Short")
    squad.lead("state", "put", "more", "x")


def test_a_member_has_at_most_ten_thousand_unread_messages(squad):
    ann, bob = squad.busy("ann"), squad.busy("bob")
    for _ in range(10):
        ann.begin("/usr/bin/python3", "-c", CALL_MANY_TIMES, "SendMessage", 1000,
                  input=json.dumps({"to": "bob", "message": "Hello"}))
        ann.finish()
    assert_names_limit(ann.refused("SendMessage", to="bob", message="One more"), "10000")
    ann.call("SendMessage", to="lead", message="Others can still be reached")
    squad.await_message(bob.call("ReadInbox")[-1]["id"], "read")
    ann.call("SendMessage", to="bob", message="One more")


def test_a_broker_has_at_most_ten_thousand_members(squad):
    squad.shell("first")
    for count in (10000, 9999):
        (squad.work / f"{count}.yaml").write_text(
            f"name: crowd\nmembers:\n  w: {{agent: shell, count: {count}}}\n"
            "tasks:\n  hold: {member: w, command: sleep 600}\n")
    assert_names_limit(squad.refused("run", "10000.yaml", "--detach"), "10000")
    squad.lead("run", "9999.yaml", "--detach")
    assert_names_limit(squad.refused("spawn", "last", "--agent", "shell", "--team", "t"), "10000")


@pytest.mark.parametrize("name", ["n" * 64, "я" * 64, "名" * 64, "a.b_c-1"],
                         ids=["latin", "cyrillic", "han", "signs"])
def test_a_name_of_up_to_64_characters_works(squad, name):
    turn = squad.busy(name)
    assert turn.env["SQUADBUS_WORKER"] == name
    assert turn.call("SendMessage", to="lead", message="Hello")["from"] == name


def test_a_name_that_is_too_long_reserved_or_unsafe_is_refused(squad):
    assert "64" in squad.json("spawn", "n" * 65, "--agent", "shell", status=None)["error"]["message"]
    for name in ("lead", "Team-Lead", "all", "LOCAL", "", "a b", "a/b", "..", "a..b", "a.lock", "*", "a\nb",
                 "le\u0430d"):
        assert squad.refused("spawn", name, "--agent", "shell", status=2)["code"] == "invalid", name
    assert squad.json("peers") == []


@pytest.mark.parametrize("text, limit", [
    ("name: big\n" + "# padding\n" * (8 * MIB // 10), "8 MiB"),
    ("name: deep\ntasks: " + "[" * 33 + "]" * 33, "32"),
], ids=["size", "depth"])
def test_a_blueprint_is_limited_in_size_and_depth(squad, text, limit):
    (squad.work / "file.yaml").write_text(text)
    assert limit in squad.json("blueprint", "check", "file.yaml", status=None)["error"]["message"]


def test_more_than_a_million_tasks_are_refused_and_none_is_added(squad):
    error = squad.json("task", "import", "-", input='{"subject": "x"}\n' * 1000001, status=None,
                       patience=LONG_PATIENCE)["error"]
    assert "1000000" in error["message"] and squad.json("task", "list") == []
