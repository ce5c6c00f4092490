"""Two worktrees that change the same lines."""

import acp
from crew import Repository
from machines import join, listen
from squad import wait_for

LINES = "".join(f"line {number}\n" for number in range(1, 61))
HEAR = """until worker-shim call ReadInbox '{"wait_seconds": 25}' | grep -q a.txt:10; do :; done"""


def change(number, text, file="a.txt"):
    return f"sed -i 's/^line {number}$/{text}/' {file}"


def warnings(squad, to):
    return [message["text"] for message in squad.json("messages")
            if message["to"] == to and "have both changed" in message["text"]]


def test_both_agents_and_the_lead_hear_once_of_each_overlap_across_hosts(squad):
    Repository.create(squad, {"a.txt": LINES})
    listen(squad)
    join(squad, "far")
    squad.team()
    ann = squad.busy("ann", "--worktree")
    ann.sh(";".join([change(10, "ann"), change(30, "same"), change(40, "ann"), change(50, "ann")]))
    # Only line 10 collides: the change to line 30 is the same, and an unchanged line parts 40 from 42.
    edits = ";".join([change(10, "bob"), change(30, "same"), change(42, "bob")])
    acp.spawn(squad, "bob", [["Job", ["sh", edits], ["sh", HEAR],
                              ["sh", f"sed -i s/^bob$/more/ a.txt; {change(51, 'bob')}"], ["await_cancel"]]],
              "--worktree", "--hosts", "far")
    squad.add("Job", "--owner", "bob")
    first, second = wait_for(lambda: len(told := warnings(squad, "lead")) > 1 and told, "two warnings")
    assert "the lines at a.txt:10. " in first and "ann (task 1)" in first and "bob (task 2)" in first
    assert "the lines at a.txt:51. " in second
    assert [message["type"] for message in ann.call("ReadInbox")] == ["hint", "hint"]
    ann.end()
    squad.await_task("1", "completed")
    assert [len(warnings(squad, name)) for name in ("ann", "bob", "lead")] == [2, 2, 2]


def test_an_overlap_is_found_between_different_versions_of_a_file(squad):
    Repository.create(squad, {"a.txt": LINES})
    squad.team()
    ann, bob = squad.busy("ann", "--worktree"), squad.busy("bob", "--worktree")
    squad.add("Later", "--owner", "bob", "--after", "2")
    ann.sh(change(30, "ann"))
    bob.sh("sed -i 1,10d a.txt")
    bob.end()
    # Line 40 is now the thirtieth, and only line 30 collides.
    later = squad.puppets[1].turn("task")
    later.sh(f"{change(30, 'bob')}; {change(40, 'bob')}")
    later.end()
    squad.await_task("3", "completed")
    (warning,) = wait_for(lambda: warnings(squad, "lead"), "the warning")
    assert warning.count("a.txt:") == 1 and ("a.txt:20." in warning or "a.txt:30." in warning)
    ann.end()
    squad.await_task("1", "completed")
    # A `command` agent that never read its inbox gets no turn for a task that is over.
    assert [(message["to"], message["state"]) for message in squad.json("messages")
            if message["type"] == "hint"][-1] == ("ann", "bounced")
    squad.await_member("ann", "idle")
    assert not squad.puppets[0].has_turn()
