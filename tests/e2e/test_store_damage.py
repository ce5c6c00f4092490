"""A store that is damaged, cut short, emptied or too new is refused, and left as it is."""

import os
import random
import zlib

import pytest
from backups import contents
from squad import is_alive, wait_for
from wire import Wire, wired_team

PAGE = os.sysconf("SC_PAGE_SIZE")


def sealed_format(number):
    value = number.to_bytes(8, "big")
    return value + zlib.crc32(bytes(9) + value).to_bytes(4, "big")


def fill(squad, megabytes=0):
    """Returns the store's file, with the broker stopped."""
    lead = wired_team(squad).lead
    lead.call("task_add", tasks=[{"subject": f"needle {number}"} for number in range(300)])
    lead.upload(b"a blob")
    for number in range(megabytes):
        lead.call("state_put", path=f"{number:03}", content=f"<{number:03}>" * 200000)
    squad.lead("broker", "stop")
    return squad.home / "store/data.mdb"


def assert_refused(squad, words):
    before = contents(squad.home)
    for command in (["team", "list"], ["broker", "check"], ["broker", "backup", "never"]):
        error = squad.refused(*command, status=4)
        assert error["code"] == "storage" and words in error["message"]
    assert contents(squad.home) == before and not (squad.work / "never").exists()


DAMAGE = {
    "emptied": (lambda data: b"", "has been emptied"),
    "cut within its first page": (lambda data: data[:100], "is damaged"),
    "cut after its headers": (lambda data: data[:2 * PAGE], "cut short"),
    "cut in half": (lambda data: data[:len(data) // 2 + 100], "is damaged"),
    "all zeroes": (lambda data: bytes(len(data)), "is damaged"),
    "zeroes after its headers": (lambda data: data[:2 * PAGE].ljust(len(data), b"\0"), "is damaged"),
    "noise": (lambda data: data[:2 * PAGE] + random.Random(1).randbytes(len(data)), "is damaged"),
    "one letter changed": (lambda data: data.replace(b"needle 150", b"noodle 150"), "checksum"),
    "newer": (lambda data: data.replace(sealed_format(2), sealed_format(99)), "format 99, which is newer"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_it_is_refused_and_a_restore_works_over_it(squad, name):
    damage, words = DAMAGE[name]
    path = fill(squad)
    squad.lead("broker", "backup", "b")
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    assert_refused(squad, words)

    aside = squad.json("broker", "restore", "b")["set_aside"]
    assert (squad.home / aside / "store/data.mdb").read_bytes() == damaged
    assert len(squad.json("task", "list")) == 300


def test_a_store_without_its_file_is_not_taken_for_a_new_one(squad):
    fill(squad).unlink()
    assert_refused(squad, "has been emptied")


def test_whichever_page_is_lost_the_store_is_refused_or_whole(squad):
    path = fill(squad)
    data, rows = path.read_bytes(), squad.json("broker", "check")["rows"]
    refusals = 0
    for page in random.Random(2).sample(range(2, len(data) // PAGE), 25):
        path.write_bytes(data[:page * PAGE] + random.Random(page).randbytes(PAGE) + data[(page + 1) * PAGE:])
        answer = squad.json("broker", "check", status=None)
        refusals += "error" in answer
        assert answer.get("rows") == rows or "is damaged" in answer["error"]["message"]
    assert refusals


def test_a_large_store_is_not_read_whole_at_each_start_and_yet_no_damage_is_served(squad):
    path = fill(squad, megabytes=16)
    data = path.read_bytes()
    path.write_bytes(data[:len(data) * 3 // 4])
    assert_refused(squad, "cut short")

    path.write_bytes(data.replace(b"<015><015>", b"<015><bad>"))
    assert squad.lead("state", "get", "014").stdout.startswith("<014>")
    for words in (["state", "get", "015"], ["broker", "check"]):
        assert "is damaged" in squad.refused(*words, status=4)["message"]
    assert squad.add("others go on") == "301"


def test_a_store_that_is_cut_under_a_running_broker_says_so(squad):
    path = fill(squad)
    pid = squad.json("broker", "start")["pid"]
    lead = Wire(squad, team="t")
    lead.call("ping")
    os.truncate(path, 2 * PAGE)
    lead.send(lead.request("list_tasks"))
    wait_for(lambda: not is_alive(pid), "the broker to exit")
    assert "cut short" in (squad.home / "logs/broker.log").read_text()
    assert_refused(squad, "cut short")


def test_the_map_grows_under_the_broker_and_under_a_restore(squad):
    lead = wired_team(squad).lead
    pid = squad.broker_pid()
    for number in range(70):
        lead.call("state_put", path=str(number), content=f"<{number:03}>" * 200000)
    wait_for(lambda: squad.json("broker", "status")["store_bytes"] > 64 << 20, "the last checkpoint")
    assert squad.broker_pid() == pid
    squad.lead("broker", "backup", "b")
    squad.lead("broker", "stop")
    squad.lead("broker", "restore", "b")
    assert [file["version"] for file in squad.json("state", "list")] == [1] * 70
    assert squad.lead("state", "get", "69").stdout.strip() == "<069>" * 200000
