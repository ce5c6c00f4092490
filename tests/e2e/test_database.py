"""Brokers that share a PostgreSQL database: its log, lease, snapshots and blobs, and what is refused."""

import copy
import hashlib
import os
import shutil
import signal
import socket
import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import zmq
from machines import host_states, join
from squad import is_alive, process_state, wait_for
from wire import LIMITS, Wire, WiredTeam, body_of, wired_team

pytestmark = pytest.mark.full

CHUNK = LIMITS["chunk_bytes"]
DATA = os.urandom(2 * CHUNK + 1000)
NAME = hashlib.sha256(DATA).hexdigest()
PASSWORD = "hunter2secret"


def other_home(squad, name):
    """A Squad that differs only in its home. The first Squad prints its logs, and ends its processes."""
    other = copy.copy(squad)
    other.home = squad.folder / name
    other.env = {**squad.env, "SQUADBUS_HOME": str(other.home)}
    (squad.home / "logs").mkdir(parents=True, exist_ok=True)
    (other.home / "logs").mkdir(parents=True)
    (other.home / "logs/broker.log").touch()
    (squad.home / f"logs/{name}.log").symlink_to(other.home / "logs/broker.log")
    return other


def share(home, url):
    return home.json("broker", "start", "--database", url, "--listen", "tcp://127.0.0.1:0")


def status(home):
    return home.json("broker", "status")


def await_role(home, role):
    return wait_for(lambda: (report := status(home)).get("role") == role and report, f"a broker to be {role}")


def await_cause(home, words):
    wait_for(lambda: words in (status(home)["standby"] or ""), f"a standby because of '{words}'")


def log_of(home):
    return (home.home / "logs/broker.log").read_text()


def move(wire, home):
    """Connects the same client to that home's broker."""
    wire.squad = home
    wire.reconnect()


def answer(wire, request):
    """Sends the request until it is answered, because a busy machine can cost a broker its lease."""
    def attempt():
        wire.send(request, ack=request.get("seq", 1) - 1)
        while request["id"] not in wire.replies:
            if wire.receive().get("reset"):
                wire.reconnect()
                return None
        return wire.replies.pop(request["id"])
    return body_of(wait_for(attempt, f"an answer to {request['op']}"))


def call(wire, op, **fields):
    return answer(wire, wire.request(op, **fields))


def upload(wire, data, offset=0):
    name = hashlib.sha256(data).hexdigest()
    while offset < len(data):
        offset = call(wire, "blob_put", hash=name, size=len(data), offset=offset,
                      data=data[offset:offset + CHUNK]).get("size", 0)
    return name


def download(wire, name, offset=0):
    data = b""
    while chunk := call(wire, "blob_get", hash=name, offset=offset + len(data)).get("data"):
        data += chunk
    return data


def subjects(home):
    return [task["subject"] for task in home.json("task", "list")]


def number(postgres, query):
    return int(postgres.sql(query))


def test_a_successor_has_the_records_blobs_claims_and_replies_of_the_first_broker(squad, postgres):
    squad.team()
    worker = squad.busy("w")
    lead = Wire(squad, team="t")
    early = upload(lead, DATA[::-1])
    first = share(squad, postgres.url)
    assert (first["role"], first["database"]) == ("active", f"127.0.0.1:{postgres.port}/postgres")
    assert not (squad.home / "blobs").exists()

    # A home whose broker has only ever been started counts as empty.
    second = other_home(squad, "second")
    second.lead("broker", "start")
    joined = share(second, postgres.url)
    assert [(one["address"], one["role"]) for one in joined["brokers"]] == [
        (first["address"], "active"), (joined["address"], "standby")]
    assert (second.home / "keys/broker").read_text() == (squad.home / "keys/broker").read_text()
    assert (second.home / "keys/lead").read_text() != (squad.home / "keys/lead").read_text()
    assert subjects(second) == ["Work of w"]

    move(lead, second)
    lead.send(lead.request("list_tasks"))
    turned_away = lead.receive()
    assert first["address"] in turned_away["standby"] and "replies" not in turned_away
    assert turned_away["brokers"] == [first["address"], joined["address"]]

    move(lead, squad)
    late = upload(lead, b"late")
    assert call(lead, "blob_put", hash=NAME, size=len(DATA), data=DATA[:CHUNK])["size"] == CHUNK
    append = lead.request("state_put", path="notes", content="once", append=True)
    reply = answer(lead, append)
    assert "A standby takes over" in squad.lead("broker", "stop").stdout
    assert postgres.sql("SELECT count(*) FROM squadbus_lease, squadbus_brokers WHERE holder = process "
                        f"AND holder <> 0 AND address = '{first['address']}'") == "0"
    await_role(second, "active")

    move(lead, second)
    assert answer(lead, append) == reply and call(lead, "state_get", path="notes")["content"] == "once"
    assert download(lead, early) == DATA[::-1] and download(lead, late) == b"late"
    assert download(lead, upload(lead, DATA, offset=CHUNK), offset=7) == DATA[7:]
    assert "hash" in lead.refusal("blob_put", hash="0" * 64, size=5, data=b"wrong").message
    assert lead.refusal("blob_get", hash="0" * 64).code == "not_found"

    # Both settings are remembered, and the worker has kept its claim through the restart and the hand-over.
    again = squad.json("broker", "start")
    assert (again["role"], again["address"]) == ("standby", first["address"])
    worker.end()
    assert squad.await_task(1, "completed")["attempts"] == 1

    second.lead("stop", "--force")
    second.lead("team", "purge", "t")
    left = "SELECT team FROM squadbus_chunks UNION SELECT team FROM squadbus_blobs"
    wait_for(lambda: not postgres.sql(left), "the blobs to go")


def test_what_does_not_fit_is_refused_and_no_password_is_shown(squad, postgres):
    postgres.sql(f"CREATE USER owner PASSWORD '{PASSWORD}'", "CREATE DATABASE first OWNER owner",
                 "CREATE DATABASE second OWNER owner")
    rules = postgres.data / "pg_hba.conf"
    rules.write_text("host all owner all scram-sha-256\n" + rules.read_text())
    postgres.set("log_connections", "on")
    place = f"127.0.0.1:{postgres.port}"
    url = f"postgresql://owner:{PASSWORD}@{place}/first"
    shown = []

    def refusal(home, given, status):
        shown.append(home.refused("broker", "start", "--database", given, status=status)["message"])
        return shown[-1]

    squad.team()
    assert "libpq" not in Path(f"/proc/{squad.broker_pid()}/maps").read_text()
    assert "cannot read" in refusal(squad, f"{url}?nonsense=1", 2)
    assert "cannot read" in refusal(squad, f"mysql://owner:{PASSWORD}@{place}", 2)
    assert "%40" in refusal(squad, f"postgresql://owner:a@{PASSWORD}@{place}/first", 2)
    assert "%2F" in refusal(squad, f"postgresql://owner:{PASSWORD}/a@{place}/first", 2)
    assert "not a number" in refusal(squad, f"postgresql://owner:{PASSWORD}", 2)
    assert "restore" in refusal(squad, "none", 2)
    assert "authentication failed" in refusal(squad, url.replace(PASSWORD, PASSWORD + "x"), 4)
    for setting in ("fsync", "synchronous_commit"):
        postgres.set(setting, "off")
        assert f"{setting} is off" in refusal(squad, url, 4)
        postgres.set(setting, "on")
    # The broker that was running is running again, as it was.
    assert status(squad)["live_teams"] == 1 and not status(squad)["database"]

    shown.append(str(share(squad, url)))
    assert (squad.home / "keys/database").stat().st_mode & 0o077 == 0
    assert "another database" in refusal(squad, url.replace("/first", "/second"), 3)
    assert await_role(squad, "active")["database"] == f"{place}/first"

    stranger = other_home(squad, "stranger")
    stranger.team(name="mine")
    assert "different stores" in refusal(stranger, url, 3)
    assert [team["name"] for team in stranger.json("team", "list")] == ["mine"]

    third = other_home(squad, "third")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = f"tcp://127.0.0.1:{taken.getsockname()[1]}"
        refused = third.refused("broker", "start", "--database", url, "--listen", busy)
        assert "cannot listen" in refused["message"]
    with third.popen(squad.bin / "squadbus-broker", f"--database={url}", "--listen", "tcp://127.0.0.1:0",
                     "--advertise", "tcp://third.example:7411") as broker:
        assert await_role(third, "standby")["address"] == "tcp://third.example:7411"
        shown += [" ".join(argv) for argv in squad.processes().values()]
        broker.terminate()
        shown += broker.communicate()

    # A database that stops syncing is not used until it syncs again.
    postgres.set("fsync", "off")
    await_cause(squad, "fsync is off")
    postgres.set("fsync", "on")
    await_role(squad, "active")
    shown += [log_of(squad), log_of(stranger), squad.lead("broker", "metrics").stdout]
    assert not [text for text in shown if PASSWORD in text]


def test_a_broker_that_was_paused_past_its_lease_answers_neither_a_read_nor_a_write(squad, postgres):
    share(squad, postgres.url)
    team = WiredTeam(squad)
    reader = Wire(squad, team="t")
    call(reader, "ping")
    second = other_home(squad, "second")
    share(second, postgres.url)
    paused = await_role(squad, "active")["pid"]

    os.kill(paused, signal.SIGSTOP)
    wait_for(lambda: process_state(paused) == "T", "the broker to be paused")
    reader.send(reader.request("list_tasks"), continued=True)
    team.lead.send(team.lead.request("state_put", path="stale", content="x"), continued=True)
    await_role(second, "active")
    second.add("new")
    # The lease is free again, but the paused broker's copy lacks a task.
    second.lead("broker", "stop")
    os.kill(paused, signal.SIGCONT)
    for wire in (reader, team.lead):
        frame = wire.receive()
        assert frame["reset"] and "replies" not in frame
    assert subjects(squad) == ["new"] and squad.json("state", "list") == []


def test_a_write_is_not_confirmed_before_the_replica_has_it_and_then_takes_effect_once(squad, postgres):
    share(squad, postgres.url)
    lead = WiredTeam(squad).lead
    append = lead.request("state_put", path="notes", content="once", append=True)
    # Only an entry that has changes waits, so that the broker is still active when it writes one.
    postgres.sql("""CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS
                    'BEGIN PERFORM set_config(''synchronous_commit'', ''on'', true); RETURN NEW; END'""",
                 "CREATE TRIGGER wait BEFORE INSERT ON squadbus_log FOR EACH ROW EXECUTE FUNCTION wait()")
    postgres.set("synchronous_commit", "local")
    postgres.set("synchronous_standby_names", "missing")
    waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

    # PostgreSQL reports a commit whose wait is cancelled as a success.
    lead.send(append)
    wait_for(lambda: postgres.sql(f"SELECT pg_cancel_backend(pid) {waiting}"), "the commit to wait")
    frame = lead.receive()
    assert frame["reset"] and "replies" not in frame
    entry = "SELECT seq FROM squadbus_log WHERE position('once' IN changes) > 0"
    wait_for(lambda: postgres.sql(entry), "the entry to be visible")

    # The broker has found its entry, but cannot confirm a fence. Its attempts leave no processes behind.
    await_cause(squad, "lock timeout")
    assert number(postgres, f"SELECT count(*) {waiting}") <= 1
    postgres.set("synchronous_standby_names", "")
    lead.reconnect()
    assert answer(lead, append)["version"] == 1
    assert call(lead, "state_get", path="notes")["content"] == "once"

    # A database that is silent holds the broker up no longer than one that is down.
    backends = postgres.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'squadbus-broker'")
    frozen = squad.signal_all(signal.SIGSTOP, [postgres.server.pid, *map(int, backends.split())])
    try:
        await_cause(squad, "timeout expired")
    finally:
        squad.signal_all(signal.SIGCONT, frozen)
    postgres.stop("immediate")
    squad.lead("broker", "stop")
    assert "refused" in squad.json("broker", "start")["standby"]
    postgres.start()
    assert squad.lead("state", "get", "notes").stdout.strip() == "once"


def test_a_database_that_has_lost_commits_stops_every_broker_and_a_backup_saves_them(squad, postgres):
    share(squad, postgres.url)
    squad.team()
    squad.add("old")
    behind = other_home(squad, "behind")
    share(behind, postgres.url)
    behind.lead("broker", "stop")
    postgres.stop()
    older = postgres.folder / "older"
    subprocess.run(["cp", "-a", postgres.data, older], check=True)
    postgres.start()
    squad.add("lost")
    pid = squad.broker_pid()

    postgres.stop()
    shutil.rmtree(postgres.data)
    older.rename(postgres.data)
    postgres.start()
    wait_for(lambda: not is_alive(pid), "the broker to give up")
    for home in (squad, behind):
        message = home.refused("broker", "start", status=4)["message"]
        assert "has lost commits" in message and str(squad.home) in message

    squad.lead("broker", "backup", "saved")
    squad.lead("broker", "restore", "saved")
    assert subjects(squad) == ["old", "lost"]


def test_snapshots_bound_the_log_and_make_new_copies(squad, postgres):
    share(squad, postgres.url)
    lead = WiredTeam(squad).lead
    overtaken = other_home(squad, "overtaken")
    share(overtaken, postgres.url)
    overtaken.lead("broker", "stop")
    log_bytes = "SELECT sum(octet_length(changes)) FROM squadbus_log"
    for count in range(20):
        call(lead, "state_put", path="big", content=f"{count:<{LIMITS['text_bytes']}}")
    wait_for(lambda: number(postgres, log_bytes) < 8 << 20, "the log to be trimmed")
    assert number(postgres, "SELECT count(DISTINCT seq) FROM squadbus_snapshot") == 1
    assert "lead broker start" in overtaken.refused("broker", "backup", "too-old")["message"]

    def takes_over(home):
        home.lead("broker", "start", "--database", postgres.url)
        active.lead("broker", "stop")
        await_role(home, "active")
        assert home.lead("state", "get", "big").stdout.strip() == "19"
        return home

    active = squad
    active = takes_over(overtaken)
    active = takes_over(other_home(squad, "new"))
    (squad.home / "store/data.mdb").write_bytes(b"damaged" * 5000)
    active = takes_over(squad)
    assert "anew" in log_of(overtaken) and "anew" in log_of(squad)

    # An entry that raises the store's format is not applied by a broker that is too old for it.
    squad.lead("broker", "stop")
    key, value = bytes(9), struct.pack(">q", 99)
    value += struct.pack(">I", zlib.crc32(key + value))
    changes = struct.pack("=II", len(key), len(value)) + key + value
    postgres.sql(f"INSERT INTO squadbus_log SELECT max(seq) + 1, 1, max(start), '\\x{changes.hex()}' "
                 "FROM squadbus_log")
    assert "format 99" in squad.refused("broker", "start", status=4)["message"]


def test_a_standbys_backup_has_the_last_write_and_restores_to_a_single_broker(squad, postgres):
    lead = wired_team(squad).lead
    share(squad, postgres.url)
    join(squad, "stolen")
    second = other_home(squad, "second")
    share(second, postgres.url)
    second.lead("broker", "stop")
    lead.reconnect()
    upload(lead, DATA)
    squad.add("last")
    assert second.json("broker", "backup", "saved")["blobs"] == 1

    # A home that joins only after the revocation knows of it too.
    squad.lead("host", "revoke", "stolen")
    third = other_home(squad, "third")
    share(third, postgres.url)
    for home in (third, squad):
        home.lead("broker", "stop")
    third.lead("broker", "restore", "saved")
    assert "different stores" in third.refused("broker", "start", "--database", postgres.url)["message"]

    postgres.stop()
    assert "keys/database" in squad.refused("broker", "backup", "away", status=4)["message"]
    assert not third.json("broker", "start")["database"]
    assert subjects(third) == ["last"] and host_states(third).get("stolen") in ("revoked", None)
    assert download(Wire(third, team="t"), NAME) == DATA

    # The other homes' leads have lost their rights. A home can go on alone if its database is gone.
    assert Wire(third, lead.secret).await_event(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
    (squad.home / "keys/database").unlink()
    assert subjects(squad) == ["last"]
    postgres.start()
    assert "different stores" in squad.refused("broker", "start", "--database", postgres.url)["message"]


def test_a_late_entry_does_not_take_the_place_of_a_fence_that_is_being_trimmed(squad, postgres):
    share(squad, postgres.url)
    await_role(squad, "active")
    lead = Wire(squad)
    postgres.sql("INSERT INTO squadbus_log SELECT max(seq) + later, 1, 0, '' "
                 "FROM squadbus_log, generate_series(1, 2) later GROUP BY later")
    fence = int(postgres.sql("SELECT min(seq) FROM squadbus_log WHERE tag = 1"))
    trim = f"""DO $$ BEGIN
        DELETE FROM squadbus_log WHERE seq <= {fence};
        FOR tries IN 1..1000 LOOP
            EXIT WHEN EXISTS (SELECT FROM pg_locks WHERE NOT granted);
            PERFORM pg_sleep(0.01);
        END LOOP;
    END $$"""
    with ThreadPoolExecutor() as pool:
        trimmed = pool.submit(postgres.sql, trim)
        wait_for(lambda: trimmed.done() or postgres.sql(
            "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "the trim to be under way")
        lead.send(lead.request("audit_silence", check="disk", host="db", duration=60000))
        trimmed.result()
    wait_for(lambda: postgres.sql("SELECT count(*) FROM pg_locks WHERE locktype = 'transactionid'") == "0",
             "the late entry's outcome")
    assert postgres.sql(f"SELECT count(*) FROM squadbus_log WHERE seq <= {fence}") == "0"
