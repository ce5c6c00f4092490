"""`--runtime container`, with real containers."""

import json
import os
import shutil
import signal

import pytest
from crew import Repository
from engine import IMAGE, Engine
from machines import join, listen
from squad import is_alive, process_state, wait_for

CONTAINED = ("--runtime", "container", "--image", IMAGE)
SECRET = "sk-very-secret"


@pytest.fixture
def podman(squad):
    engine = Engine(squad)
    yield engine
    engine.close()


@pytest.fixture(params=["podman", "docker"])
def engine(squad, request):
    engine = Engine(squad, rootless=request.param == "rootless")
    if request.param == "docker":
        engine.serve_docker()
    yield engine
    engine.close()


def output(squad, command):
    return squad.await_task(squad.add("Look", "--command", command), "completed")["result"]


def linger(squad, *flags, script="sleep 301", attempts=1):
    """Starts a turn that lasts, and returns the pid of its `sleep 301`."""
    squad.shell("sh", *CONTAINED, *flags)
    squad.add("Linger", "--attempts", attempts, "--command", script)
    return wait_for(lambda: squad.pids_of("sleep", "301"), "the command")[0]


# Rootless only here: with these tests' settings, it takes Podman 4.3 twenty seconds to notice each exit.
@pytest.mark.full
@pytest.mark.parametrize("engine", ["podman", "rootless", "docker"], indirect=True)
def test_an_agent_works_in_the_image_and_has_its_tools(squad, engine):
    squad.env.update(MODEL_KEY=SECRET, TOOL_HOME=str(squad.user_home), GITHUB_TOKEN="forge")
    squad.team("--sandbox-env", "MODEL_KEY")
    squad.agent("ann", """grep -q owls &&
        worker-shim call SendMessage '{"to": "lead", "message": "Inside"}' >&2
        echo made >made; echo $(cat /etc/flavour) $FLAVOUR $TOOL_HOME $MODEL_KEY "[$GITHUB_TOKEN]" "$PWD"
        grep CapEff /proc/self/status; find /lib* -name 'libglib*'; ls $SQUADBUS_SCRATCHPAD""", *CONTAINED)
    result = squad.await_task(squad.add("Count the owls"), "completed")["result"]
    assert result == f"bare bare /etc {SECRET} [] {squad.work}\nCapEff:\t0000000000000000\n"
    assert (squad.work / "made").read_text() == "made\n"
    assert "Inside" in squad.lead("messages").stdout
    assert engine.containers() == []


@pytest.mark.full
def test_the_workspace_is_read_only_until_the_plan_is_approved(squad, podman):
    squad.team()
    squad.agent("ann", 'touch "$SQUADBUS_TURN" 2>&1; echo My plan', "--plan", *CONTAINED)
    task = squad.add("Change it")
    approval = squad.await_approval()
    assert "Read-only file system" in json.dumps(approval)
    assert list(squad.work.iterdir()) == []
    squad.lead("approve", approval["id"])
    squad.await_task(task, "completed")
    assert [path.name for path in squad.work.iterdir()] == ["task"]


@pytest.mark.full
def test_it_sees_its_workspace_under_the_sandboxs_rules_and_nothing_else(squad, podman):
    squad.work = squad.work / 'a, "b":c=d'
    cache = squad.folder / "cache"
    for folder in (squad.work / ".git", squad.work / ".ssh", cache):
        folder.mkdir(parents=True)
    (squad.work / ".ssh" / "id").write_text(SECRET)
    (squad.work / ".netrc").write_text(SECRET)
    squad.env["HOME"] = str(squad.work)
    squad.team("--sandbox-writable", cache)
    squad.shell("sh", "--image", IMAGE)
    seen = output(squad, f"touch made .git/hook {cache}/made; cat .ssh/id .netrc; ls {squad.folder}")
    assert SECRET not in seen and ".git/hook: Read-only" in seen and seen.endswith("cache\nwork\n")
    assert (squad.work / "made").exists() and (cache / "made").exists()


@pytest.mark.full
def test_worker_shim_works_by_its_own_path_even_if_that_is_in_the_workspace(squad, podman):
    shutil.copytree(squad.bin.parent / "share", squad.work / "share")
    squad.bin = shutil.copytree(squad.bin, squad.work / "bin")
    squad.team()
    squad.shell("sh", *CONTAINED)
    assert output(squad, f"{squad.bin}/worker-shim --version").startswith("worker-shim 0")


@pytest.mark.full
def test_the_engine_gets_the_limits_and_no_secret(squad, podman):
    squad.env["MODEL_KEY"] = SECRET
    squad.team()
    linger(squad, "--memory", "200m", "--cpus", "0.5")
    described = podman.podman("inspect", *podman.containers())
    limits = json.loads(described)[0]["HostConfig"]
    assert (limits["Memory"], limits["CpuQuota"] / limits["CpuPeriod"]) == (200 << 20, 0.5)
    assert SECRET not in described + str(squad.processes())


@pytest.mark.full
def test_a_command_that_outgrows_its_memory_is_killed(squad, podman):
    squad.team()
    squad.shell("sh", *CONTAINED, "--memory", "200m")
    task = squad.add("Grow", "--command", "exec dd if=/dev/zero of=/dev/null bs=400M count=1")
    assert "lack of memory" in squad.await_task(task, "failed")["error"]


@pytest.mark.full
def test_hooks_and_gates_run_in_the_image(squad, podman):
    squad.team("--gate", "test -e tried || { touch tried; cat /etc/flavour; exit 1; }",
               "--hook", "TaskCompleted=grep -q Polish && cat /etc/flavour >hooked")
    squad.agent("ann", "cat >prompt", *CONTAINED)
    squad.await_task(squad.add("Polish"), "completed")
    assert "bare" in (squad.work / "prompt").read_text()
    assert (squad.work / "hooked").read_text() == "bare\n"


@pytest.mark.full
def test_an_interrupt_lets_the_command_clean_up(squad, engine):
    squad.team()
    linger(squad, script="trap 'echo once >>cleaned; exit' TERM; sleep 301 & wait")
    squad.lead("interrupt", "sh")
    squad.await_task(1, "failed")
    assert (squad.work / "cleaned").read_text() == "once\n"
    assert output(squad, "echo next") == "next\n"
    assert engine.containers() == []


@pytest.mark.full
def test_a_command_that_ignores_an_interrupt_is_killed_and_its_container_removed(squad, engine):
    squad.team()
    pid = linger(squad, script="trap '' TERM; sleep 301")
    squad.lead("interrupt", "sh")
    wait_for(lambda: not is_alive(pid), "the command to be killed")
    assert output(squad, "echo next") == "next\n"
    assert engine.containers() == []


@pytest.mark.full
def test_it_is_frozen_while_the_broker_is_silent(squad, engine):
    squad.team("--lease", "3s")
    pid = linger(squad, attempts=2)
    broker = squad.broker_pid()
    os.kill(broker, signal.SIGSTOP)
    wait_for(lambda: process_state(pid) == "T", "the freeze")
    os.kill(broker, signal.SIGCONT)
    wait_for(lambda: process_state(pid) == "S", "the thaw")
    assert squad.task(1)["status"] == "in_progress"


@pytest.mark.full
@pytest.mark.parametrize("end", ["stop", "shim", "host", "all"])
def test_no_container_is_left_however_the_worker_ends(squad, engine, end):
    squad.team("--lease", "1h")
    pid = linger(squad, script="trap '' TERM; sleep 301")
    (container,) = engine.containers()
    if end == "stop":
        squad.lead("stop", "--now")
        assert engine.containers() == []
    elif end == "all":
        squad.signal_all(signal.SIGKILL, squad.signal_all(signal.SIGSTOP, squad.workers()))
        squad.add("A command that brings the host back", "--command", "true")
    else:
        os.kill(squad.host_pid() if end == "host" else squad.member("sh")["pid"], signal.SIGKILL)
    wait_for(lambda: not is_alive(pid) and container not in engine.containers(), "the container to go")


@pytest.mark.full
def test_a_missing_image_or_program_fails_the_spawn_with_the_cause(squad, engine):
    squad.team()
    said = squad.lead("spawn", "a", "--agent", "shell", "--image", "localhost/absent", status=1).stderr
    assert "localhost/absent" in said and "pull or build this one" in said
    said = squad.lead("spawn", "b", *CONTAINED, "--", "python3", status=1).stderr
    assert "python3: not found" in said
    assert engine.containers() == []


@pytest.mark.full
def test_a_joined_host_that_allows_no_unconfined_agent_runs_one_in_a_container(squad, podman):
    listen(squad)
    join(squad, "far", "--allow-agent", "command")
    squad.team()
    squad.agent("ann", "echo $MACHINE $FLAVOUR", "--hosts", "far", *CONTAINED)
    assert squad.await_task(squad.add("Where"), "completed")["result"] == "far bare\n"


def test_a_missing_engine_fails_the_spawn_with_the_cause(squad):
    squad.env["PATH"] = str(squad.user_home)
    squad.team()
    assert "podman or docker" in squad.lead("spawn", "a", "--agent", "shell", *CONTAINED, status=1).stderr


@pytest.mark.parametrize("flags, complaint", [
    ("--runtime container", "needs --image"),
    ("--runtime tmux --image a", "go with --runtime container"),
    ("--memory 1g", "go with --runtime container"),
    ("--image=--privileged", "--image takes a name"),
    ("--image a --memory 512", "--memory takes a size"),
    ("--image a --cpus 0", "--cpus takes a number"),
    ("--runtime docker", "container"),
])
def test_flags_that_make_no_container_are_refused(squad, flags, complaint):
    squad.team()
    assert complaint in squad.refused("spawn", "a", "--agent", "shell", *flags.split(), status=2)["message"]
    assert squad.json("peers") == []


def test_a_configured_image_is_for_the_members_that_run_in_a_container(squad):
    config = squad.user_home / ".config" / "squadbus" / "config.yaml"
    config.parent.mkdir(parents=True)
    config.write_text("image: ours:2\ncpus: 1.5\nsandbox: none\nargv: [agent]\n")
    (squad.work / "b.yaml").write_text("name: b\nmembers: {boxed: {runtime: container}, plain: {}}\n"
                                       "tasks: {a: {prompt: A}}\n")
    boxed, plain = squad.json("run", "b.yaml", "--dry-run")["members"]
    assert (boxed["sandbox"], boxed["image"], boxed["cpus"]) == ("container", "ours:2", "1.5")
    assert (plain["sandbox"], plain["image"], plain["cpus"]) == ("none", None, None)


@pytest.mark.full
def test_an_agent_that_converses_is_restarted_in_a_container_that_may_write(squad, podman):
    squad.team()
    squad.lead("spawn", "ann", "--agent", "acp", "--plan", *CONTAINED, "--", "sh", "-c", """
        read -r greeting; echo '{"id": 1, "result": {}}'
        read -r session; echo '{"id": 2, "result": {"sessionId": "s"}}'
        read -r prompt
        if echo made >made; then worker-shim call TaskUpdate '{"taskId": 1, "status": "completed"}'
        else worker-shim call SendMessage '{"type": "plan_approval_request", "plan": "Make it"}'; fi >&2
        echo '{"id": 3, "result": {"stopReason": "end_turn"}}'; read -r nothing""")
    squad.add("Make a file")
    approval = wait_for(lambda: squad.json("approvals"), "the plan")[0]
    assert not (squad.work / "made").exists()
    squad.lead("approve", approval["id"])
    assert squad.await_task(1, "completed")["attempts"] == 1
    squad.lead("stop")
    assert podman.containers() == []


@pytest.mark.full
def test_a_container_gets_its_worktree_and_cannot_write_the_mirror(squad, podman):
    repository = Repository.create(squad)
    squad.team("--gate", "test -e /etc/flavour")
    squad.agent("ann", """cp /etc/flavour . && git add . && git commit --quiet --message Mine &&
                          echo more >more && ! touch "$(cat .git/objects/info/alternates)/planted" """,
                "--worktree", *CONTAINED)
    squad.await_task(squad.add("Work"), "completed")
    assert squad.json("merge")["gates"][0]["merged"] == "passed"
    assert repository.files("squad/t") == ["README.md", "flavour", "more"]


@pytest.mark.full
def test_no_variable_names_a_package_cache_of_the_host(squad, podman):
    squad.env |= {"CARGO_HOME": "/host/cargo", "GOPATH": "/host/go", "GOPROXY": "off"}
    squad.team()
    squad.shell("sh", *CONTAINED)
    assert output(squad, 'echo "$CARGO_HOME$GOPATH$GOPROXY"').strip() == "off"
