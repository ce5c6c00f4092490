"""Blobs move in chunks that can be resumed, and exist only under their true name."""

import hashlib
import os

import pytest
from wire import LIMITS, WiredTeam, kill_broker, wired_team

CHUNK = LIMITS["chunk_bytes"]
DATA = os.urandom(2 * CHUNK + 1000)
NAME = hashlib.sha256(DATA).hexdigest()


@pytest.fixture
def team(squad):
    return wired_team(squad)


def put(wire, offset, data=DATA):
    """Returns how much the broker has."""
    return wire.call("blob_put", hash=NAME, size=len(DATA), offset=offset,
                     data=data[offset:offset + CHUNK]).get("size", 0)


def test_an_upload_goes_on_where_it_was_also_after_a_kill(squad, team):
    lead = team.lead
    assert put(lead, CHUNK) == 0
    assert put(lead, 0) == put(lead, 0) == CHUNK
    assert lead.refusal("blob_get", hash=NAME).code == "not_found"
    assert squad.json("broker", "check")["blobs"] == 0
    kill_broker(squad)
    squad.lead("broker", "start")
    lead.reconnect()
    assert put(lead, 0) == CHUNK
    assert put(lead, CHUNK) == 2 * CHUNK
    assert put(lead, 2 * CHUNK) == put(lead, 0) == len(DATA)
    assert lead.download(NAME) == DATA
    assert os.listdir(squad.home / "blobs" / str(team.id)) == [NAME]


@pytest.mark.parametrize("wrong", [DATA[:-1] + bytes([DATA[-1] ^ 1]), DATA + b"more"],
                         ids=["altered", "longer"])
def test_a_blob_with_the_wrong_hash_is_dropped_and_can_be_sent_again(squad, team, wrong):
    lead = team.lead
    put(lead, 0)
    put(lead, CHUNK)
    refusal = lead.refusal("blob_put", hash=NAME, size=len(DATA), offset=2 * CHUNK, data=wrong[2 * CHUNK:])
    assert refusal.code == "invalid" and "hash" in refusal.message
    assert list(squad.home.glob("blobs/*/*")) == []
    assert lead.download(lead.upload(DATA)) == DATA


def test_a_name_that_is_no_hash_and_a_size_past_a_limit_are_refused(team):
    lead = team.lead
    for name in ("../../keys/lead", NAME.upper(), NAME[:-1], NAME + ".part"):
        assert lead.refusal("blob_get", hash=name).code == "invalid"
        assert lead.refusal("blob_put", hash=name, size=1, data=b"x").code == "invalid"
    assert lead.refusal("blob_put", hash=NAME, size=1 << 40, data=b"x").code == "limit"
    assert lead.refusal("blob_put", hash=NAME, size=len(DATA), data=DATA).code == "limit"
    lead.upload(DATA)
    assert lead.refusal("blob_get", hash=NAME, offset=-1).code == "invalid"
    assert lead.call("blob_get", hash=NAME, offset=1 << 62) == {"size": len(DATA)}


def test_a_purge_removes_its_teams_blobs_and_uploads_and_no_others(squad, team):
    other = WiredTeam(squad, "other")
    other.lead.upload(DATA)
    whole = team.lead.upload(b"whole")
    put(team.lead, 0)
    team.lead.call("team_stop", mode="cancel")
    assert team.lead.download(whole) == b"whole"
    squad.lead("team", "purge", "t")
    assert os.listdir(squad.home / "blobs") == [str(other.id)]
    assert other.lead.download(NAME) == DATA


def test_blobs_that_a_crash_left_after_a_purge_go_at_the_next_start(squad, team):
    team.lead.call("team_stop", mode="cancel")
    team.lead.call("team_purge")
    squad.lead("broker", "stop")
    left = squad.home / "blobs" / str(team.id)
    left.mkdir(parents=True)
    (left / NAME).write_bytes(DATA)
    squad.lead("broker", "start")
    assert not left.exists()
