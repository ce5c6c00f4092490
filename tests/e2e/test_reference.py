"""The manual pages and completion, as they are installed, with the real man, bash and zsh."""

import subprocess

import pytest
from screens import Screen
from squad import BIN


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BIN.parent, "--prefix", folder], check=True, capture_output=True)
    return folder


def man(prefix, *names):
    env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "MANWIDTH": "100"}
    done = subprocess.run(["man", "--warnings", "-M", prefix / "share/man", *names], env=env, check=True,
                          encoding="utf-8", capture_output=True)
    assert done.stderr == ""
    return " ".join(done.stdout.split())


def candidates(squad, line):
    kind, *rows = squad.lead("completion", "bash", "--", line).stdout.splitlines()
    return [row.split("\t")[0] for row in rows] + ["<files>"] * (kind == "files")


def test_every_command_has_a_page_that_groff_reads_without_a_warning(squad, prefix):
    commands = squad.json("help")
    names = ["lead-" + command["name"].replace(" ", "-") for command in commands]
    overview = man(prefix, "lead")
    assert all(f"{name}(1)" in overview for name in names) and "SQUADBUS_HOME" in overview
    pages = [prefix / f"share/man/man1/{name}.1" for name in names]
    assert subprocess.run(["groff", "-man", "-ww", "-z", "-Tutf8", *pages], capture_output=True).stderr == b""


def test_a_page_has_the_flags_and_examples_that_can_be_pasted(squad, prefix):
    page, command = man(prefix, "lead", "run"), squad.json("help", "run")
    assert all(option["label"] in page for option in command["options"])
    assert all(line in page for line in command["example"].splitlines())
    assert "lead-task-retry(1)" in man(prefix, "lead-task")
    assert "--allow-agent AGENT,..." in man(prefix, "worker-shim")
    assert "--listen tcp://ADDR:PORT" in man(prefix, "squadbus-broker")


@pytest.mark.parametrize("line, expected", [
    ("lead sta", ["status", "state"]),
    ("lead --json task re", ["retry"]),
    ("lead help team p", ["purge"]),
    ("lead stop --fo", ["--force"]),
    ("lead result --format ", ["text", "markdown", "json", "html"]),
    ("lead spawn x --agent=co", ["command", "codex", "copilot"]),
    ("lead run aud", ["audit", "<files>"]),
    ("lead run audit --hosts local,a", ["local,all"]),
    ("lead run audit 'a goal' --role 'synth", ["synthesizer"]),
    ("lead spawn x -- ./", ["<files>"]),
    ("lead task import ", ["<files>"]),
    ("lead logs ", []),
    ("lead status --team ", []),
    ("lead nonsense ", []),
])
def test_completion_follows_the_descriptors_and_starts_no_broker(squad, line, expected):
    assert candidates(squad, line) == expected
    assert not squad.home.exists()


def test_completion_has_the_live_names_of_the_team_that_the_line_means(squad):
    squad.team(name="one")
    squad.shell("ann")
    squad.add("First")
    squad.team(name="two")
    squad.shell("bob", "--team", "two")
    assert candidates(squad, "lead status --team ") == ["one", "two"]
    assert candidates(squad, "lead team delete ") == ["one", "two"]
    assert candidates(squad, "lead --team two view ") == ["bob"]
    assert candidates(squad, "lead send --team=ONE A") == ["ann"]
    assert candidates(squad, "lead wait --team one 1 ") == ["1"]
    assert candidates(squad, "lead send --team one ann ") == []


@pytest.mark.parametrize("shell, setup", [
    ("bash --norc", "XDG_DATA_DIRS={prefix}/share; . /usr/share/bash-completion/bash_completion"),
    ("bash --norc", "source <(lead completion bash)"),
    ("zsh -f", "fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -Du"),
    ("zsh -f", "autoload compinit; compinit -Du; source <(lead completion zsh)"),
])
def test_tab_completes_in_a_real_shell(squad, prefix, shell, setup):
    squad.team(name="nightly")
    squad.shell("builder")
    squad.lead("state", "put", "my notes.md", "x")
    (squad.work / "tasks.jsonl").touch()
    squad.env["PATH"] = f"{prefix}/bin:{squad.env['PATH']}"
    screen = Screen(squad, columns=150)
    screen.enter(shell)
    screen.enter(setup.format(prefix=prefix) + "; echo ready-$((1+1))")
    screen.expect("ready-2")
    for typed, line in [("lead interr\tbu\t--team=ni\t", "lead interrupt builder --team=nightly"),
                        ("lead task imp\ttas\t", "lead task import tasks.jsonl"),
                        ("lead state get my\t", "lead state get my\\ notes.md"),
                        ("lead run aud\t--hosts local,a\t", "lead run audit --hosts local,all")]:
        screen.type(typed)
        screen.expect(line)
        screen.press("C-u")
