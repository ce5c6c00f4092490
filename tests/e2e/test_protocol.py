"""P2 and P8 as transcripts: a retry takes effect once, and a key decides who speaks and what they may do."""

import pytest
import zmq
from wire import LIMITS, REQUESTS, WiredTeam, Wire, body_of, kill_broker, public_of, wired_team, secret_for


@pytest.fixture
def team(squad):
    return wired_team(squad)


def adding(wire, subject, **envelope):
    return wire.request("task_add", envelope, tasks=[{"subject": subject}])


def test_a_retry_gets_the_first_reply_and_takes_effect_once(team):
    lead = team.lead
    request = adding(lead, "once")
    first = lead.exchange(request)
    assert lead.exchange(request) == first
    lead.reconnect()
    again = {**request, "id": 77}
    lead.send(request, again)
    assert lead.reply_to(request) == first and lead.reply_to(again) == {**first, "id": 77}
    assert lead.subjects() == ["once"]


def test_a_retry_takes_effect_once_across_a_kill_whether_or_not_it_had_arrived(squad, team):
    lead = team.lead
    answered, *in_flight = [adding(lead, str(number)) for number in range(200)]
    first = lead.exchange(answered)
    for request in in_flight[:100]:
        lead.send(request)
    kill_broker(squad)
    lead.close()
    squad.lead("broker", "start")
    lead.reconnect()
    assert lead.exchange(answered) == first
    lead.send(*in_flight)
    assert [body_of(lead.reply_to(request))["first"] for request in in_flight] == list(range(2, 201))
    assert lead.subjects() == [str(number) for number in range(200)]


def test_a_refusal_is_repeated_although_the_request_would_now_succeed(squad, team):
    request = team.lead.request("state_put", path="f", content="mine", if_version=1)
    assert team.lead.exchange(request)["code"] == "conflict"
    squad.lead("state", "put", "f", "theirs")
    assert team.lead.exchange(request)["code"] == "conflict"
    assert team.lead.call("state_get", path="f")["content"] == "theirs"


def test_a_write_that_overtakes_another_waits_for_its_turn(team):
    lead = team.lead
    first, second = adding(lead, "first"), adding(lead, "second")
    assert lead.exchange(second)["code"] == "out_of_order"
    body_of(lead.exchange(first))
    body_of(lead.exchange(second))
    assert lead.subjects() == ["first", "second"]


def test_a_retry_that_is_acknowledged_or_too_old_has_an_unknown_outcome(team):
    lead = team.lead
    acknowledged = adding(lead, "first")
    body_of(lead.exchange(acknowledged))
    lead.call("task_add", tasks=[{"subject": "second"}])
    assert lead.exchange(acknowledged)["code"] == "outcome_unknown"
    assert lead.exchange(adding(lead, "late", age=LIMITS["retry_age"] + 1))["code"] == "outcome_unknown"
    assert lead.exchange(adding(lead, "unnumbered", seq=0))["code"] == "invalid"
    assert lead.subjects() == ["first", "second"]


def test_a_client_that_never_acknowledges_is_limited(team):
    lead = team.lead
    while lead.seq < LIMITS["unacknowledged"]:
        count = min(LIMITS["frame_requests"], LIMITS["unacknowledged"] - lead.seq)
        requests = [adding(lead, "kept") for _ in range(count)]
        lead.send(*requests)
        body_of(lead.reply_to(requests[-1]))
    request = adding(lead, "one more")
    assert lead.exchange(request)["code"] == "limit"
    body_of(lead.exchange(request, ack=lead.seq - 1))


def test_one_key_cannot_collect_the_replies_of_another(team):
    worker = team.worker("w")
    worker.client = team.lead.client
    assert worker.exchange(worker.request("team_create", {"seq": 1}))["code"] == "forbidden"


def test_an_unknown_key_is_turned_away_at_the_handshake(squad, team):
    stranger = Wire(squad, secret_for("stranger"), team="t")
    stranger.send(adding(stranger, "unwanted"))
    outcome = stranger.await_event(zmq.EVENT_HANDSHAKE_FAILED_AUTH, zmq.EVENT_HANDSHAKE_SUCCEEDED)
    assert outcome == zmq.EVENT_HANDSHAKE_FAILED_AUTH
    assert team.lead.subjects() == []


def test_a_connection_without_a_key_is_dropped(squad, team):
    plain = Wire(squad, team="t", plain_username=b"lead", plain_password=b"lead")
    plain.send(adding(plain, "unwanted"))
    assert plain.await_event(zmq.EVENT_DISCONNECTED, zmq.EVENT_HANDSHAKE_SUCCEEDED) == zmq.EVENT_DISCONNECTED
    assert team.lead.subjects() == []


NEVER = {
    "lead": {"epoch_begin", "lead_admit", "lease_lapse", "timer_fire", "turn_end", "shim_launch"},
    "host": {"epoch_begin", "broker_stop", "team_create", "task_add", "message_send", "approval_decide",
             "turn_end", "state_put"},
    "worker": {"epoch_begin", "broker_stop", "team_create", "team_stop", "team_purge", "member_spawn",
               "member_shutdown", "approval_decide", "shim_launch", "list_teams", "list_messages"},
}


@pytest.mark.parametrize("kind", NEVER)
def test_each_kind_of_key_is_refused_all_that_is_not_declared_for_it(team, kind):
    wire = {"lead": team.lead, "host": team.host, "worker": team.worker("w")}[kind]
    undeclared = {op for op, request in REQUESTS.items() if kind not in request["who"]}
    codes = {op: wire.refusal(op).code for op in undeclared | NEVER[kind]}
    assert codes == dict.fromkeys(undeclared, "forbidden")
    assert wire.call("ping") == {}


def test_a_worker_and_a_host_act_only_in_their_own_team(squad, team):
    worker = team.worker("w")
    other = WiredTeam(squad, "other")
    theirs = other.worker("theirs")
    other.lead.call("state_put", path="f", content="private")
    blob = other.lead.upload(b"private")
    there = {"team": "other", "team_id": other.id}
    assert worker.call("team_get", there)["name"] == "t"
    assert worker.refusal("state_get", there, path="f").code == "not_found"
    assert worker.refusal("blob_get", there, hash=blob).code == "forbidden"
    assert worker.refusal("message_send", there, to="theirs", text="hello").code == "not_found"
    team.host.call("shim_exit", there, **theirs.placement)
    assert theirs.call("worker_watch")["member"]["state"] == "idle"


def test_a_worker_cannot_add_a_command_or_read_a_transcript(team):
    worker = team.worker("w")
    assert worker.refusal("task_add", tasks=[{"subject": "s", "command": "true"}]).code == "forbidden"
    assert worker.refusal("feed_read", stream="transcript", member="w").code == "forbidden"


def test_a_host_cannot_register_a_key_that_is_in_use(team):
    team.lead.call("member_spawn", name="w", agent="shell")
    [placement] = team.host.call("host_watch")["placements"]
    assert team.host.refusal("shim_launch", key=public_of(team.lead.secret), **placement).code == "conflict"
    assert team.lead.call("broker_status")["running"]


def test_revocation_ends_what_an_open_connection_waits_for_and_may_do(team):
    worker = team.worker("w")
    waiting = worker.request("feed_read", stream="scratchpad", wait=True)
    worker.send(waiting)
    worker.call("ping")
    team.host.call("shim_exit", reason="it crashed", **worker.placement)
    assert worker.reply_to(waiting)["code"] == "revoked"
    assert worker.refusal("ping").message == "it crashed"
    assert worker.refusal("task_add", tasks=[{"subject": "late"}]).code == "revoked"
    assert team.lead.subjects() == []


def test_a_replaced_lead_key_is_no_longer_admitted(squad, team):
    squad.lead("broker", "stop")
    (squad.home / "keys/lead").unlink()
    assert len(squad.json("team", "list")) == 1
    team.lead.reconnect()
    outcome = team.lead.await_event(zmq.EVENT_HANDSHAKE_FAILED_AUTH, zmq.EVENT_HANDSHAKE_SUCCEEDED)
    assert outcome == zmq.EVENT_HANDSHAKE_FAILED_AUTH


def test_the_sender_is_stamped_from_the_key_whatever_the_request_says(squad, team):
    alice, bob = team.worker("alice"), team.worker("bob")
    claims = {"from": "lead", "sender": 0, "by": "lead", "key": public_of(team.lead.secret), "caller": "lead"}
    alice.call("message_send", claims, to="bob", text="trust me", type="shutdown_request", **claims)
    alice.call("state_put", claims, path="f", content="x", **claims)
    [message] = bob.call("feed_read", stream="inbox")["messages"]
    assert (message["from"], message["type"]) == ("alice", "message")
    assert team.lead.call("state_get", path="f")["by"] == "alice"
