"""A host runs only so many agents. The others are cold until they are needed, and lose nothing by it."""

ALONE = "mkdir running && sleep 0.05 && rmdir running"


def states(squad):
    return [member["state"] for member in squad.json("peers")]


def test_a_team_of_six_finishes_with_one_slot(squad):
    squad.team("--max-workers", "1")
    names = [f"w{number}" for number in range(6)]
    for name, peer in zip(names, names[1:] + names[:1]):
        squad.agent(name, f"""set -e; {ALONE}
            test "$SQUADBUS_TURN" = message ||
                worker-shim call SendMessage '{{"to": "{peer}", "message": "Your turn"}}'""")
    first_round = [squad.add("First", "--owner", name) for name in names]
    for name in names:
        squad.add("Second", "--owner", name, "--after", ",".join(first_round))
    squad.lead("wait")
    assert [member["tasks_done"] for member in squad.json("peers")] == [2] * 6
    assert {task["attempts"] for task in squad.json("task", "list")} == {1}
    for message in squad.json("messages"):
        squad.await_message(message["id"], "read")


def test_a_lead_that_spawns_in_a_loop_is_held_at_four_agents(squad):
    squad.team()
    spawned = [squad.call("Spawn", name=f"w{number}", agent="command", argv=["true"]) for number in range(10)]
    assert [member["state"] for member in spawned] == ["idle"] * 4 + ["cold"] * 6
    assert "--max-workers" in spawned[-1]["reason"]
    assert len([argv for argv in squad.workers().values() if argv[1:2] == ["run"]]) == 4


def test_shell_workers_take_no_slot(squad):
    squad.team("--max-workers", "1")
    squad.busy("ann")
    assert [squad.shell(f"w{number}")["state"] for number in range(5)] == ["idle"] * 5


def test_a_busy_member_is_never_parked(squad):
    squad.team("--max-workers", "1")
    ann, bob = squad.busy("ann"), squad.puppet("bob")
    task = squad.add("Waits for the slot", "--owner", "bob")
    assert states(squad) == ["busy", "cold"] and squad.task(task)["stuck"] is None
    ann.end()
    bob.turn("task")
    assert states(squad) == ["cold", "busy"]


def test_the_member_that_has_been_idle_longest_is_parked(squad):
    squad.team("--max-workers", "2")
    ann, bob = squad.busy("ann"), squad.busy("bob")
    for name, turn in (("bob", bob), ("ann", ann)):
        turn.end()
        squad.await_member(name, "idle")
    squad.busy("cy")
    assert states(squad) == ["idle", "cold", "busy"]


def test_an_idle_member_gets_a_task_before_a_cold_one_is_started(squad):
    squad.team("--max-workers", "1")
    ann = squad.puppet("ann")
    squad.puppet("bob")
    squad.add("Anyone's")
    ann.turn("task")
    assert states(squad) == ["busy", "cold"]


def test_a_direct_message_wakes_a_cold_member_and_a_broadcast_does_not(squad):
    squad.team("--max-workers", "1")
    ann, bob = squad.puppet("ann"), squad.puppet("bob")
    squad.lead("send", "*", "For everyone")
    ann.turn("message").end()
    squad.await_member("ann", "idle")
    assert states(squad) == ["idle", "cold"]
    squad.lead("send", "bob", "For you")
    prompt = bob.turn("message").prompt
    assert prompt.index("For everyone") < prompt.index("For you")


def test_a_member_that_waits_for_approval_is_parked_with_its_claim_and_locks(squad):
    squad.team("--max-workers", "1")
    planning = squad.busy("ann", "--plan")
    planning.call("LockPaths", paths=["src"])
    planning.end("A plan")
    approval = squad.await_approval()
    bob = squad.busy("bob")
    assert (squad.member("ann")["state"], squad.member("ann")["task"]) == ("cold", "1")
    assert [lock["owner"] for lock in squad.json("lock", "list")] == ["ann"]
    squad.lead("approve", approval["id"])
    bob.end()
    squad.puppets[0].turn("task").end()
    assert squad.await_task("1", "completed")["attempts"] == 1


def test_a_slot_that_comes_free_goes_to_a_member_that_waits_for_one(squad):
    squad.team("--max-workers", "1")
    squad.agent("ann", "true")
    assert squad.agent("bob", "true")["state"] == "cold"
    squad.lead("shutdown", "ann")
    squad.await_member("bob", "idle")


def test_a_member_that_keeps_crashing_does_not_keep_the_slot(squad):
    squad.team("--max-workers", "1")
    squad.agent("ann", "kill -KILL $$")
    squad.agent("bob", "true")
    squad.add("Poison", "--owner", "ann", "--attempts", "100")
    squad.await_task(squad.add("Sound", "--owner", "bob"), "completed")
