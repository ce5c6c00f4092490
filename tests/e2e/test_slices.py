"""Large requests are done in slices: other teams go on meanwhile, and the work is still all or nothing."""

import json

import msgpack
import pytest
from squad import wait_for
from wire import Wire, WiredTeam, body_of, kill_broker, public_of, secret_for, wired_team

MANY = 6000
PLAIN = {"subject": "s", "command": "true"}


def commits(wire):
    return wire.call("broker_status")["commits"]


def after(*indexes, **edge):
    return {**PLAIN, "blockers": [{"index": index, **edge} for index in indexes]}


def in_slices(lead, op, **fields):
    """The reply, which must take many commits and let another team's request in the same frame go first."""
    before = commits(lead)
    large, small = lead.request(op, **fields), lead.request("team_get", {"team": "other"})
    lead.send(large, small, ack=large["seq"] - 1)
    assert [reply["id"] for reply in lead.receive()["replies"]] == [small["id"]]
    reply = body_of(lead.reply_to(large))
    assert commits(lead) - before >= MANY // 1000
    return reply


@pytest.fixture
def team(squad):
    wired_team(squad, "other")
    return WiredTeam(squad)


def test_each_step_of_a_large_teams_life_is_sliced_and_its_reply_shows_the_outcome(team):
    lead = team.lead
    lead.call("member_spawn", name="w", agent="shell")
    assert in_slices(lead, "task_add", tasks=[PLAIN] * MANY) == {"first": 1, "count": MANY}
    in_slices(lead, "member_shutdown", name="w", force=True)
    team.host.call("shim_exit", all=True)
    assert lead.call("team_get")["stuck"] == MANY
    cancelled = in_slices(lead, "team_stop", mode="cancel")
    assert (cancelled["state"], cancelled["cancelled"]) == ("archived", MANY)
    resumed = in_slices(lead, "team_resume", host_key=public_of(secret_for("again")), host_name="wired",
                        tasks=[PLAIN] * MANY)
    assert (resumed["pending"], resumed.get("stuck")) == (2 * MANY, None)
    assert in_slices(lead, "team_stop", mode="now")["deferred"] == 2 * MANY
    in_slices(lead, "team_purge")
    assert [view["name"] for view in lead.call("list_teams")["teams"]] == ["other"]
    team.squad.lead("broker", "check")


@pytest.mark.parametrize("blocker", [lambda index: index - 1, lambda index: 0], ids=["chain", "fan"])
def test_a_failure_and_its_retry_reach_every_dependent_in_slices(team, blocker):
    lead = team.lead
    lead.call("member_spawn", name="w", agent="shell")
    lead.call("task_add", tasks=[PLAIN, *(after(blocker(index)) for index in range(1, MANY))])
    in_slices(lead, "task_update", task=1, status="failed")
    assert lead.call("team_get")["stuck"] == MANY - 1
    in_slices(lead, "task_update", task=1, status="pending")
    assert "stuck" not in lead.call("team_get")


def test_a_long_search_for_a_cycle_lets_other_requests_go_first(team):
    lead = team.lead
    lead.call("task_add", tasks=[PLAIN, *(after(index) for index in range(MANY - 1))])
    for task, blocker, code in [(1, MANY, "conflict"), (MANY // 2 + 2, MANY // 2, None)]:
        link, ping = lead.request("task_update", task=task, add_blocked_by=[blocker]), lead.request("ping")
        lead.send(link, ping)
        assert [reply["id"] for reply in lead.receive()["replies"]] == [ping["id"]]
        assert lead.reply_to(link).get("code") == code


def test_a_busy_team_is_never_seen_half_done(team):
    lead = team.lead
    lead.call("task_add", tasks=[PLAIN] * MANY)
    cancel, get, listing = (lead.request("team_stop", mode="cancel"), lead.request("task_get", task=MANY),
                            lead.request("list_teams"))
    lead.send(cancel, get, listing)
    listed = body_of(lead.reply_to(listing))["teams"][1]
    assert (listed["state"], listed["pending"], listed.get("cancelled")) == ("running", MANY, None)
    assert body_of(lead.reply_to(get))["status"] == "cancelled"
    assert lead.reply_to(cancel) == lead.exchange(cancel)


def test_tasks_behind_one_lock_are_set_aside_in_slices(team):
    workers = [team.worker(name, agent="shell") for name in ("a", "b")]
    team.lead.call("task_add", tasks=[{**PLAIN, "paths": ["src"]}] * MANY + [PLAIN])
    assert sorted(worker.call("worker_watch")["task"]["id"] for worker in workers) == [1, MANY + 1]


def test_a_fault_in_the_last_task_refuses_them_all(team):
    lead = team.lead
    for last, code, words in [
        ({"subject": " "}, "invalid", "the subject is empty"),
        ({"subject": "s", "priority": 10**7}, "invalid", "tasks: priority: it must be at most"),
        ({"subject": 5}, "invalid", "tasks: subject: it must be text"),
        ({**PLAIN, "key": "last", "assignee": "nobody"}, "not_found", "task 'last': team t has no member"),
        ({**PLAIN, "blockers": [{"task": 7}]}, "not_found", "has no task 7"),
        (after(MANY), "invalid", "in a cycle"),
        (after(MANY + 1), "invalid", "not in the request"),
    ]:
        refusal = lead.refusal("task_add", tasks=[PLAIN] * MANY + [last])
        assert refusal.code == code and words in refusal.message
    create = dict(name="new", host_key=public_of(secret_for("new")), host_name="wired", directory="/")
    assert lead.refusal("team_create", **create, tasks=[PLAIN] * MANY + [{**PLAIN, "assignee": "x"}])
    assert [view.get("tasks") for view in lead.call("list_teams")["teams"]] == [None, None]
    assert in_slices(lead, "team_create", **create, tasks=[PLAIN] * MANY)["tasks"] == MANY


def test_a_large_frame_travels_in_pieces(team):
    lead, text = team.lead, "x" * 900000
    team.squad.lead("task", "import", "-", "--team", "t",
                    input=(json.dumps({"subject": "s", "description": text}) + "\n") * 6)
    assert lead.call("task_get", task=6)["description"] == text

    def send_pieces(*pieces, whole_size):
        for piece in pieces:
            lead.socket.send(msgpack.packb({"piece": piece, "whole_size": whole_size}))

    ping = lead.request("ping")
    whole = lead.frame(ping)
    for size, code in [(len(whole) - 1, "invalid"), (0, "limit"), (2**40, "limit")]:
        send_pieces(whole, whole_size=size)
        assert lead.reply_to(None)["code"] == code
    send_pieces(whole[:5], whole[5:], whole_size=len(whole))
    assert body_of(lead.reply_to(ping)) == {}


def test_a_request_that_a_crash_cuts_short_takes_effect_wholly_and_once(team):
    squad, lead = team.squad, team.lead
    add = lead.request("task_add", tasks=[PLAIN] * MANY)
    # The tasks are stored in about 8 commits, and are then added in many more.
    for crash_after in (2, 12):
        watcher = Wire(squad)
        before = commits(watcher)
        lead.send(add)
        wait_for(lambda: commits(watcher) >= before + crash_after)
        kill_broker(squad)
        squad.lead("broker", "start")
        lead.reconnect()
        found = lead.call("team_get").get("tasks", 0)
        assert found in (0, MANY)
        if found:
            break
    assert body_of(lead.exchange(add)) == {"first": 1, "count": MANY}
    assert lead.call("team_get")["pending"] == MANY

    ping = lead.request("ping")
    lead.send(lead.request("team_stop", mode="cancel"), ping)
    lead.reply_to(ping)
    kill_broker(squad)
    squad.lead("broker", "backup", squad.folder / "backup")
    squad.lead("broker", "start")
    assert Wire(squad, team="t").call("team_get")["cancelled"] == MANY
    squad.lead("broker", "stop")
    squad.lead("broker", "restore", squad.folder / "backup")
    squad.lead("broker", "start")
    assert Wire(squad, team="t").call("team_get")["cancelled"] == MANY


def test_tasks_with_the_same_blockers_share_their_edges_and_show_them_all(team):
    lead, size = team.lead, 300
    lead.call("member_spawn", name="w", agent="shell")
    before = commits(lead)
    lead.call("task_add", tasks=[PLAIN] * size + [after(*range(size))] * size)
    # One edge for each pair would take more than a hundred commits.
    assert commits(lead) - before < 30
    first_wave, last = list(range(1, size + 1)), 2 * size
    assert lead.call("task_get", task=last)["blocked_by"] == first_wave
    assert lead.call("list_tasks", after=last - 1, edges=True)["tasks"][0]["blockers"] == first_wave
    assert lead.call("task_neighbours", task=1)["dependents"][0]["task"]["id"] == size + 1
    refusal = lead.refusal("task_update", task=1, add_blocked_by=[last])
    assert f"task 1 cannot wait for task {last}: that would be a cycle" in refusal.message

    lead.call("task_update", task=7, status="failed")
    assert lead.call("task_get", task=last)["stuck"] == "it waits for task 7, which failed"
    lead.call("task_update", task=7, status="cancelled")
    assert lead.call("task_get", task=last)["stuck"] == "it waits for task 7, which was cancelled"
    lead.call("task_update", task=7, status="pending")
    assert "stuck" not in lead.call("team_get")
    assert lead.call("task_update", task=last, add_blocked_by=[7])["blocked_by"] == first_wave


def test_a_task_with_very_many_blockers_lists_only_some_and_waits_for_all(team):
    lead, listed = team.lead, 10000
    lead.call("member_spawn", name="w", agent="shell")
    lead.call("task_add", tasks=[PLAIN] * (listed + 1))
    blockers = [{"task": task} for task in range(1, listed + 2)]
    waiter = in_slices(lead, "task_add", tasks=[{**PLAIN, "blockers": blockers}])["task"]
    assert waiter["blocked_by"] == list(range(1, listed + 1))
    lead.call("task_update", task=listed + 1, status="failed")
    assert f"task {listed + 1}, which failed" in lead.call("task_get", task=waiter["id"])["stuck"]


def test_a_run_with_for_each_after_for_each_keeps_its_order(squad):
    items = [str(number) for number in range(50)]
    (squad.work / "b.yaml").write_text(json.dumps({
        "vars": {"items": ",".join(items)}, "members": {"a": {"agent": "shell", "count": 2}},
        "tasks": {name: {"member": "a", "for_each": "items", "command": f"echo {name} >>log", **links}
                  for name, links in {"t": {}, "u": {"after": "t"}}.items()}}))
    squad.lead("run", "b.yaml")
    assert (squad.work / "log").read_text().split() == ["t"] * len(items) + ["u"] * len(items)
    assert len(squad.json("task", "list")) == 2 * len(items)


def test_a_repeated_large_write_gets_its_first_reply_and_is_not_stored_again(team):
    lead = team.lead
    request = lead.request("task_add", tasks=[{**PLAIN, "description": "x" * 1000}] * MANY)
    first = body_of(lead.exchange(request))
    before = commits(lead)
    assert body_of(lead.exchange(request)) == first
    assert commits(lead) - before < MANY // 2000
    assert lead.call("team_get")["pending"] == MANY
