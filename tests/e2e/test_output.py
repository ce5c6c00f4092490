"""Whatever a command prints, its task ends and as much as the limits allow is kept."""

import pytest
from squad import LONG_PATIENCE, wait_for

MIB = 1 << 20


@pytest.fixture(autouse=True)
def builder(squad):
    squad.team()
    squad.shell("builder")


def run(squad, command, *flags, status="completed"):
    return squad.await_task(squad.add("Print", "--command", command, *flags), status)


def whole_output(squad, task):
    return squad.lead("task", "get", task["id"], "--output", encoding=None, input=b"",
                      patience=LONG_PATIENCE).stdout


def test_both_streams_are_the_result_in_order_and_standard_input_is_empty(squad):
    task = run(squad, "echo one; echo two >&2; cat; echo three; exit 3", status="failed")
    assert (task["result"], task["exit_code"]) == ("one\ntwo\nthree\n", 3)


def test_a_command_has_a_session_of_its_own(squad):
    task = run(squad, "trap '' TERM; kill -TERM 0; echo $$ $(cut -d ' ' -f 6 /proc/$$/stat)")
    pid, session = task["result"].split()
    assert pid == session and squad.happened("member_lost") == []


def test_output_of_exactly_the_limit_is_the_result(squad):
    assert run(squad, f"yes | head -c {MIB}")["result"] == "y\n" * (MIB // 2)


def test_long_output_is_kept_whole_with_its_head_and_tail_in_the_result(squad):
    task = run(squad, "seq 1000000")
    assert task["result"].startswith("1\n2\n") and task["result"].endswith("999999\n1000000\n")
    assert len(task["result"]) <= MIB and "--output" in task["result"]
    assert whole_output(squad, task) == "".join(f"{number}\n" for number in range(1, 1000001)).encode()


def test_bytes_that_are_not_text_are_replaced(squad):
    task = run(squad, r"printf 'a\377b\000c\303'; sleep 0.2; printf '\251d\303'")
    assert task["result"] == "a\ufffdb\ufffdcéd\ufffd"
    assert "céd" in squad.lead("logs", "builder").stdout


@pytest.mark.parametrize("size", [MIB - 1, 3 * MIB])
def test_long_binary_output_is_kept_byte_for_byte(squad, size):
    task = run(squad, f"head -c {size} /dev/urandom | tee copy")
    assert len(task["result"].encode()) <= MIB
    assert whole_output(squad, task) == (squad.work / "copy").read_bytes()


def test_an_agents_long_answer_is_kept_too(squad):
    squad.agent("ann", "seq 500000")
    assert whole_output(squad, squad.await_task(squad.add("Talk"), "completed")).endswith(b"\n500000\n")


def test_an_agent_need_not_read_its_long_prompt(squad):
    squad.agent("ann", "echo Unread")
    task = squad.json("task", "add", "Long", "--description", "-", input="x" * MIB)["id"]
    assert squad.await_task(task, "completed")["result"] == "Unread\n"


def test_output_past_the_limit_is_cut_and_marked(squad):
    squad.add("Print", "--command", f"head -c {257 * MIB} /dev/zero; echo The end")
    squad.lead("wait", patience=LONG_PATIENCE)
    task = squad.task("1")
    assert "256 MiB" in task["result"] and task["result"].endswith("The end\n")
    kept = whole_output(squad, task)
    assert kept.count(0) == 256 * MIB and b"cut" in kept[256 * MIB:] and len(kept) < 257 * MIB


def test_endless_output_holds_up_nobody_and_ends_with_its_task(squad):
    endless = squad.add("Endless", "--command", "yes")
    wait_for(lambda: squad.pids_of("yes"))
    squad.shell("other")
    assert run(squad, "echo Meanwhile")["result"] == "Meanwhile\n"
    squad.lead("task", "cancel", endless)
    squad.await_member("builder", "idle")
    assert not squad.pids_of("yes") and squad.happened("member_lost") == []


def test_endless_output_does_not_keep_a_time_out_from_firing(squad):
    task = run(squad, "while :; do echo y; done", "--timeout", "1s", status="failed")
    assert "timed out" in task["error"] and task["result"].startswith("y\ny\n")
