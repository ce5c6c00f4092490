"""Commits on their way to hosts that have never seen the repository, and back."""

import random
import re
import signal
from pathlib import Path

import pytest
from blueprints import by, write
from crew import Repository
from link import Link
from machines import Machine, await_host, invite, join, listen
from network import Network
from squad import LONG_PATIENCE, wait_for

MB = 1 << 20
FEATURE_AGENT = """
case $SQUADBUS_WORKER in
backend | frontend) echo "$MACHINE" >"$SQUADBUS_WORKER.txt" ;;
tester) cat backend.txt frontend.txt >test.txt ;;
reviewer) test -s test.txt
    worker-shim call TaskUpdate "{\\"taskId\\": \\"$SQUADBUS_TASK\\", \\"verdict\\": \\"approve\\"}" ;;
esac
"""
GATE = "test ! -e test.txt || test $(wc -l <test.txt) = 2"


def run_feature(squad, repository):
    (squad.work / "README.md").write_text("Edited, and staged\n")
    repository.git("add", "README.md")
    (squad.work / "draft.txt").write_text("Untracked\n")
    before = repository.state()
    report = squad.json("run", "feature", "Add it", "--team", "t", "--yes", "--gate", GATE, "--hosts", "all",
                        "--member", "backend.hosts=one", "--member", "frontend.hosts=two",
                        "--", "sh", "-ec", FEATURE_AGENT, patience=LONG_PATIENCE)
    assert repository.show("squad/t", "test.txt").split() == ["one", "two"]
    assert repository.show("squad/t", "README.md") == "A project"
    assert (report["gates"][0]["merged"], report["verdict"]) == ("passed", "approve")
    assert {group["host"] for group in report["dispatch"]} == {"one", "two"}
    assert by("key", report["tasks"])["merge"]["host"] == "one"
    assert repository.state() == before and repository.branches() == ["main", "squad/t"]


@pytest.mark.full
def test_feature_runs_on_two_hosts_that_share_nothing_with_the_lead(squad):
    repository = Repository.create(squad)
    network = Network(squad)
    try:
        network.join("one", "two")
        run_feature(squad, repository)
    finally:
        squad.close()
        network.close()


def test_feature_runs_from_a_shallow_clone_on_hosts_that_allow_only_agents(squad):
    origin = Repository.create(squad, path=squad.user_home / "origin")
    origin.commit({"second.txt": "2\n"})
    repository = Repository(squad)
    repository.git("clone", "--quiet", "--depth=1", origin.path.as_uri(), ".")
    listen(squad)
    machines = [join(squad, name, "--allow-agent", "command") for name in ("one", "two")]
    run_feature(squad, repository)
    wait_for(lambda: not [path for machine in machines for path in machine.home.glob("work/*")],
             "the clean-up")


def test_ignored_files_come_from_a_hosts_own_folder_and_a_review_gets_the_uncommitted_ones(squad):
    repository = Repository.create(squad, {".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    write(squad.work / ".env", "the lead's\n")
    write(squad.work / "draft.txt", "uncommitted\n")
    listen(squad)
    write(join(squad, "one").folder / ".config/squadbus/include/work/.env", "the host's\n")
    squad.team()
    squad.agent("ann", "cat .env; ls", "--worktree", "--hosts", "one")
    assert squad.await_task(squad.add("Look"), "completed")["result"] == "the host's\n"
    squad.lead("stop")
    before = repository.state()
    report = squad.json("run", "review", "--yes", "--hosts", "one", "--", "sh", "-c",
                        "test ! -e .env && cat draft.txt",
                        status=1)
    assert report["tasks"][0]["result"] == "uncommitted\n" and repository.state() == before


@pytest.fixture
def link(squad):
    link = Link(listen(squad))
    yield link
    squad.close()
    link.close()


def join_by(squad, link, name):
    machine = Machine(squad, name)
    machine.start("host", "--join", invite(squad, name, "--address", link.address))
    await_host(squad, name)
    return machine


def test_a_fenced_out_workers_commits_never_reach_the_result(squad, link):
    repository = Repository.create(squad)
    far = join_by(squad, link, "far")
    squad.team("--lease", "4s")
    squad.agent("ann", "echo ann >mine.txt; git add .; git commit -qm Mine; touch ready; sleep 300",
                "--worktree",
                "--hosts", "far")
    task = squad.add("Write it")
    wait_for(lambda: list(far.home.glob("work/*/ready")), "the commit")
    link.cut()
    wait_for(lambda: squad.happened("member_lost"), "the lease to run out")
    squad.lead("task", "defer", task)
    link.heal()
    wait_for(lambda: squad.happened("work_saved"), "the host to save the work")
    squad.agent("bob", "echo bob >>mine.txt", "--worktree")
    squad.lead("task", "update", task, "--owner", "bob", "--status", "pending")
    squad.await_task(task, "completed")
    assert squad.json("merge")["files"] == ["mine.txt"]
    assert repository.show("squad/t", "mine.txt") == "bob"
    assert repository.show("squad-saved/t/ann", "mine.txt") == "ann"


def test_a_host_that_was_killed_saves_its_worktrees_when_it_is_back(squad):
    repository = Repository.create(squad)
    listen(squad)
    far = join(squad, "far")
    squad.team("--lease", "4s")
    squad.agent("ann", "echo half >half.txt; sleep 300", "--worktree", "--hosts", "far")
    squad.add("Write it")
    wait_for(lambda: list(far.home.glob("work/*/half.txt")), "the file")
    far.daemon.kill()
    squad.lead("cancel")
    far.start("host")
    wait_for(lambda: squad.json("result", status=1)["saved"], "the saved work")
    assert "half.txt" in repository.files("squad-saved/t/ann")


def heap_of(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def test_a_large_repository_travels_once_and_holds_up_nothing(squad, link):
    # The sanitizer would otherwise keep all that the broker frees.
    squad.lead("broker", "stop")
    squad.env["ASAN_OPTIONS"] += ":quarantine_size_mb=8"
    squad.lead("broker", "start")
    link.broker = ("127.0.0.1", int(squad.json("broker", "status")["address"].rsplit(":", 1)[1]))
    chance = random.Random(6)
    write(squad.user_home / ".gitconfig", "[core]\ncompression = 0\n[pack]\nwindow = 0\n")
    repository = Repository.create(squad,
                                   {f"data/{number}": chance.randbytes(10 * MB) for number in range(20)})
    far = join_by(squad, link, "far")
    squad.team()
    squad.agent("near", "cat >/dev/null")
    link.limit = 60 * MB
    spawning = squad.start("spawn", "ann", "--worktree", "--hosts", "far", "--", "sh", "-c",
                           'cat data/* | wc -c >"size-$SQUADBUS_TASK"')
    broker, heaps = squad.broker_pid(), []

    def talk_until(condition):
        def has_come():
            heaps.append(heap_of(broker))
            squad.lead("send", "near", "Still there?", "--wait")
            return condition()
        wait_for(has_come, patience=LONG_PATIENCE)

    talk_until(link.is_cut.is_set)
    for pid, argv in squad.workers().items():
        if argv[1:] == ["step", "prepare"]:
            squad.signal_all(signal.SIGKILL, {pid: argv})
    assert next(far.home.glob("mirrors/*/*.incoming")).stat().st_size > 50 * MB
    link.heal()
    talk_until(lambda: spawning.poll() is not None)
    assert spawning.communicate() and spawning.returncode == 0
    assert 200 * MB < link.carried["down"] < 210 * MB and max(heaps) < 100 * MB

    link.carried.update(up=0, down=0)
    first = squad.add("Measure", "--owner", "ann")
    squad.add("Measure again", "--owner", "ann", "--after", first)
    squad.lead("wait", patience=LONG_PATIENCE)
    squad.lead("stop", patience=LONG_PATIENCE)
    squad.lead("merge", "--into", "main", patience=LONG_PATIENCE)
    assert int(repository.show("main", "size-2")) == 200 * MB
    squad.team(name="next")
    squad.json("spawn", "bob", "--agent", "shell", "--worktree", "--hosts", "far", patience=LONG_PATIENCE)
    assert (squad.await_task(squad.add("List", "--command", "echo size-*"), "completed")["result"]
            == "size-1 size-2\n")
    assert sum(link.carried.values()) < MB
