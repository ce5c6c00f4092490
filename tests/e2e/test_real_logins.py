"""Workers that share the user's login, whose refresh token works once."""

import json
import os

import pytest
from blueprints import write
from squad import PATIENCE, wait_for
from test_real_network import ACCOUNTS, OPENAI_LOGIN

pytestmark = pytest.mark.full
LOCKS = {"claude": ".claude/.oauth_refresh.lock", "codex": ".codex/.squadbus_refresh.lock",
         "opencode": ".local/share/opencode/.squadbus_refresh.lock"}
EXPIRED = {agent: ACCOUNTS[agent, "login"][1] for agent in LOCKS}
EXPIRED["opencode"] = EXPIRED["opencode"] | {
    ".local/share/opencode/auth.json": {"openai": OPENAI_LOGIN | {"access": "expired", "expires": 1}}}
WAITS = "Another process is refreshing the login."


@pytest.fixture
def log_in(offline, vendors):
    """`log_in(agent)` gives the user a login that is due for a refresh."""
    def start(agent):
        offline([], agent)
        vendors({}, EXPIRED[agent])

    return start


def refreshes(squad):
    """For each, whether it was refused."""
    log = squad.folder / "vendors.jsonl"
    seen = map(json.loads, log.read_text().split("\n")[:-1] if log.exists() else [])
    return [request["refused"] for request in seen if request["path"].endswith("/token")]


def greet(squad, agent, team, name):
    """It does not wait for the agent, which may refresh its login before it is ready."""
    squad.start("spawn", name, "--agent", agent, "--team", team)
    wait_for(lambda: name in [member["name"] for member in squad.json("peers", "--team", team)])
    squad.lead("send", name, "hello", "--team", team)


def waits(squad, team, name):
    return WAITS in squad.lead("logs", name, "--team", team).stdout


def await_answers(squad, team):
    wait_for(lambda: all(message["state"] == "read" for message in squad.json("messages", "--team", team)
                         if message["from"] == "lead"), "the models to answer")
    assert [message for message in squad.json("messages", "--team", team) if message["from"] != "lead"] == []


@pytest.mark.parametrize("agent", LOCKS)
def test_workers_of_two_teams_refresh_a_login_once(squad, log_in, agent):
    """The test holds the lock until all three want it."""
    log_in(agent)
    lock = squad.user_home / LOCKS[agent]
    lock.mkdir()
    members = [("t", "a"), ("t", "b"), ("u", "c")]
    for team in "tu":
        squad.team(name=team)
    for member in members:
        greet(squad, agent, *member)
    wait_for(lambda: lock.touch() or refreshes(squad) or all(waits(squad, *member) for member in members))
    assert refreshes(squad) == []
    lock.rmdir()
    for team in "tu":
        await_answers(squad, team)
    assert refreshes(squad) == [False] and not lock.exists()
    assert any('"next"' in (squad.user_home / name).read_text() for name in EXPIRED[agent])


def test_a_worker_waits_while_the_users_own_claude_code_refreshes(squad, log_in):
    log_in("claude")
    slow = write(squad.folder / "slow", "")
    squad.team()
    own = squad.popen("claude", "-p", "hello")
    wait_for(lambda: refreshes(squad), "the user's refresh")
    greet(squad, "claude", "t", "a")
    wait_for(lambda: waits(squad, "t", "a") or len(refreshes(squad)) > 1)
    slow.unlink()
    assert own.communicate(timeout=PATIENCE)[0] == "ok\n"
    await_answers(squad, "t")
    assert refreshes(squad) == [False]


def test_neither_an_abandoned_lock_nor_a_refresh_that_hangs_keeps_the_login_locked(squad, log_in):
    log_in("codex")
    lock = squad.user_home / LOCKS["codex"]
    lock.mkdir()
    os.utime(lock, (0, 0))
    slow = write(squad.folder / "slow", "")
    squad.team()
    greet(squad, "codex", "t", "a")
    wait_for(lambda: refreshes(squad), "the worker's refresh")
    assert lock.stat().st_mtime > 0
    wait_for(lambda: not lock.exists(), "the lock to be given up")
    slow.unlink()
