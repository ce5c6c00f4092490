"""P13: a faulty, flooding or slow client is limited, and the others go on."""

import contextlib
import random
import threading

import msgpack
import pytest
import zmq
from squad import wait_for
from wire import LIMITS, REQUESTS, Wire, body_of, wired_team


@pytest.fixture
def team(squad):
    team = wired_team(squad)
    pid = squad.broker_pid()
    yield team
    team.lead.call("team_get")
    assert squad.broker_pid() == pid


def frame(**fields):
    return msgpack.packb({"version": 1, "client": 1, **fields})


MALFORMED = {
    "not MessagePack": (b"\xc1 hello", "invalid"),
    "empty": (b"", "version"),
    "not a map": (msgpack.packb([1]), "invalid"),
    "cut short": (frame(requests=[{"op": "ping"}])[:-2], "invalid"),
    "trailing bytes": (frame() + b"\0", "invalid"),
    "a count with no items": (b"\x81\xa8requests\xdd\xff\xff\xff\xff", "invalid"),
    "nested too deeply": (b"\x81\xa1x" + b"\x91" * 100000 + b"\0", "invalid"),
    "a key twice": (b"\x82" + b"\xa7version\x01" * 2, "invalid"),
    "a wrong type": (frame(requests="ping"), "invalid"),
    "not UTF-8": (frame(requests=[{"op": "ping"}]).replace(b"ping", b"p\xffng"), "invalid"),
    "a negative number": (frame(client=-1, requests=[{"op": "ping"}]), "invalid"),
    "no op": (frame(requests=[{"id": 1}]), "invalid"),
    "too many requests": (frame(requests=[{"op": "ping"}] * (LIMITS["frame_requests"] + 1)), "limit"),
    "another version": (frame(version=99), "version"),
}


def test_a_malformed_frame_is_refused_and_its_connection_goes_on(team):
    for name, (data, code) in MALFORMED.items():
        team.lead.socket.send(data)
        assert team.lead.reply_to(None)["code"] == code, name
    assert team.lead.refusal("no_such_request").code == "version"
    assert team.lead.refusal("task_add", {"body": b"\xc1"}).code == "invalid"
    assert team.lead.call("ping") == {}


def test_a_message_of_many_parts_is_refused_whole(team):
    lead = team.lead
    part = lead.frame(lead.request("task_add", tasks=[{"subject": "unwanted"}]))
    for count in (2, 5000):
        lead.socket.send_multipart([part] * count)
        assert "one frame" in lead.reply_to(None)["message"]
    assert lead.subjects() == []


def test_a_frame_past_the_limit_drops_only_its_own_connection(squad, team):
    greedy = Wire(squad)
    greedy.call("ping")
    greedy.socket.send(bytes(LIMITS["frame_bytes"] + 1000), copy=False)
    assert greedy.await_event(zmq.EVENT_DISCONNECTED)
    greedy.close()
    assert team.lead.call("ping") == {}


def test_every_request_is_answered_whatever_its_fields_hold(squad, team):
    chance = random.Random(3)
    values = [0, 1, 2, -1, 2**63 - 1, -2**63, 2**64 - 1, 1.5, True, None, "", "w", "*", "../x",
              "é" * 3000, b"x", [], [1], ["w"], [{}], {},
              [{"subject": "s", "blockers": [{"index": 2**63 - 1}]}]]
    wires = {"lead": team.lead, "host": team.host, "worker": team.worker("w")}
    team.lead.call("task_add", tasks=[{"subject": "s"}])
    ending = {"broker_stop", "team_stop", "shim_exit", "member_shutdown"}
    codes = set()
    for op, declared in sorted(REQUESTS.items()):
        for kind in sorted(wires.keys() & declared["who"]) if op not in ending else []:
            wire, ack = wires[kind], wires[kind].seq
            requests = [wire.request(op, **{name: chance.choice(values) for name in declared.get("fields", {})
                                            if chance.random() < 0.6}) for _ in range(40)]
            wire.send(*requests, ack=ack)
            if declared.get("waits"):
                wire.call("ping")
                wire.reconnect()
            else:
                codes |= {wire.reply_to(request).get("code") for request in requests}
    assert {None, "invalid"} <= codes and "storage" not in codes
    squad.lead("broker", "check")


def test_only_so_many_requests_wait_on_one_connection(team):
    lead = team.lead
    *waiting, extra = [lead.request("feed_read", stream="scratchpad", wait=True)
                       for _ in range(LIMITS["waiting_requests"] + 1)]
    lead.send(*waiting, extra)
    assert lead.reply_to(extra)["code"] == "limit"
    lead.call("state_put", path="f", content="news")
    assert {body_of(lead.reply_to(request))["files"][0]["content"] for request in waiting} == {"news"}


def test_work_gets_done_during_a_flood(squad):
    squad.team("--lease", "5s")
    squad.shell("w")
    flooder = Wire(squad, team="t", sndhwm=20, sndtimeo=100)
    flood = flooder.frame(*[flooder.request("list_tasks") for _ in range(LIMITS["frame_requests"])])
    stop, answers = threading.Event(), []

    def pour():
        while not stop.is_set():
            with contextlib.suppress(zmq.Again):
                flooder.socket.send(flood)
            while flooder.socket.poll(0):
                answers.append(len(flooder.socket.recv()))

    thread = threading.Thread(target=pour)
    thread.start()
    try:
        wait_for(lambda: len(answers) > 20, "the flood to rise")
        for number in range(5):
            squad.add(str(number), "--command", "true")
        squad.lead("wait")
        assert thread.is_alive()
    finally:
        stop.set()
        thread.join()
    assert "member_lost" not in [event["type"] for event in squad.events()]


def test_only_so_much_is_kept_for_a_client_that_never_reads(squad, team):
    team.lead.call("state_put", path="big", content="x" * 1000000)
    deaf = Wire(squad, team="t", rcvhwm=1)
    for _ in range(60):
        deaf.send(*[deaf.request("state_get", path="big") for _ in range(5)])
        team.lead.call("ping")
    team.lead.call("task_add", tasks=[{"subject": "meanwhile"}])

    kept = 0
    while not (received := deaf.receive()).get("reset"):
        kept += sum(len(reply.get("body", b"")) for reply in received["replies"])
    assert kept < 100 << 20
    deaf.reconnect()
    assert deaf.subjects() == ["meanwhile"]
