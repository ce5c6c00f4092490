"""`lead exec`, and the selectors that choose its hosts."""

import base64
import os
import signal
import subprocess

import pytest
from machines import await_host, join, listen
from squad import wait_for
from terminal import Console

LABELS = {"web1": ("role=web", "env=prod"), "web2": ("role=web", "env=staging"), "web10": ("role=web",),
          "db1": ("role=db", "env=prod")}


@pytest.fixture
def hosts(squad):
    listen(squad)
    return {name: join(squad, name, labels=labels) for name, labels in LABELS.items()}


def codes(squad, *words, status=0):
    return [(row["host"], row["exit_code"]) for row in squad.json("exec", *words, status=status)]


def test_selectors_mean_the_same_everywhere_and_labels_can_change(squad, hosts):
    def listed(selector):
        return sorted(host["name"] for host in squad.json("host", "list", "--hosts", selector))

    assert listed("role=web&env=staging") == ["web2"]
    assert listed("role=db | ENV=Staging") == listed("env=staging,db1") == ["db1", "web2"]
    assert listed("!env=prod") == listed("web*&!web1") == ["web10", "web2"]
    assert listed("env=*&!(role=db|web[2-9])") == listed("web?&env=p*") == ["web1"]
    assert codes(squad, "--hosts", "!env=prod", "--", "true") == [("web2", 0), ("web10", 0)]
    assert codes(squad, "--hosts", "local|db*", "--", "true") == [("local", 0), ("db1", 0)]
    ambiguous = squad.refused("exec", "--hosts", "role=web,env=staging", "--", "true", status=2)["message"]
    assert "'role=web&env=staging'" in ambiguous and "'role=web|env=staging'" in ambiguous
    for unclear in ("all,!db1", "role=web&", "(web1", "web1)", "env!=prod", "", "(" * 99 + "a" + ")" * 99):
        assert squad.refused("exec", "--hosts", unclear, "--", "true", status=2)["code"] == "invalid"
    for unmatched in ("!env=prdo", "role=db&env=staging", "mail*"):
        assert squad.refused("exec", "--hosts", unmatched, "--", "true")["code"] == "not_found"
    (squad.work / "c.yaml").write_text('hosts: {"role=web,env=prod": {disk_warning: 1}}')
    assert "c.yaml:1" in squad.refused("run", "audit", "--config", "c.yaml", status=2)["message"]

    squad.team()
    assert squad.refused("spawn", "s", "--agent", "shell", "--hosts", "role=web,env=prod", status=2)
    assert squad.shell("s", "--hosts", "role=web&env=staging")["host"] == "web2"
    assert squad.json("host", "label", "web2", "ENV=prod", "--remove", "role")["labels"] == {"ENV": "prod"}
    squad.lead("host", "label", "web10", "env=staging")
    task = squad.add("Where", "--command", "echo $SQUADBUS_HOST")
    assert squad.await_task(task, "completed")["result"] == "web10\n"
    assert squad.refused("host", "label", "web1", "a=b|c", status=2)
    assert squad.refused("host", "label", "web1", "--remove", "zone")["code"] == "not_found"


def test_words_and_output_arrive_unchanged_and_no_team_is_left(squad, hosts):
    squad.team(name="mine")
    words = ["", "a b", "$HOME", "'\"\\", "*", "x\ny", "#", "{{host}}", "é", "--json"]
    (row,) = squad.json("exec", "--hosts", "db1", "--", "printf", "<%s>", *words)
    assert (row["stdout"], row["stderr"]) == ("".join(f"<{word}>" for word in words), "")
    assert "for lead, runs: printf '<%s>'" in hosts["db1"].said()
    assert "no standard input" in squad.refused("exec", "--", "tee", "kept", input="new", status=2)["message"]
    (row,) = squad.json("exec", "--", "no-such-program", status=1)
    assert row["exit_code"] == 127 and "no-such-program: No such file" in row["stderr"]
    for name, content in (("script", b'echo "$2 $1"'), ("foreign", b"\x7fELF\0\necho ran")):
        (squad.work / name).write_bytes(content)
        (squad.work / name).chmod(0o755)
    assert squad.lead("exec", "--", "./script", "a b", "$c").stdout == "$c a b\n"
    (row,) = squad.json("exec", "--", "./foreign", status=1)
    assert (row["exit_code"], row["stdout"]) == (126, "")
    assert squad.lead("exec", "--", "pwd").stdout == f"{squad.work}\n"

    binary = r"printf 'a\0\377'; seq 400000 >&2"
    (row,) = squad.json("exec", "--hosts", "db1", "--", "sh", "-c", binary)
    assert base64.b64decode(row["stdout_base64"]) == b"a\0\xff"
    assert row["stderr"].split() == [str(number) for number in range(1, 400001)]
    assert squad.start("exec", "--hosts", "db1", "--", "sh", "-c", binary, encoding=None).communicate() == \
        (b"a\0\xff", row["stderr"].encode())

    script = r'test $SQUADBUS_HOST = db1 && { echo broken >&2; exit 3; }; printf "same\033[2J\n"'
    shown = squad.lead("exec", "--hosts", "all", "--", "sh", "-c", script, status=1)
    assert shown.stdout.count("same\\x1b[2J") == 1 and "db1: exit 3\n" in shown.stdout
    assert shown.stdout.endswith("4 hosts: 3 ok, 1 failed.\n")
    assert shown.stderr == "db1, standard error:\n  | broken\n"
    (row,) = squad.json("exec", "--timeout", "200ms", "--", "sleep", "600", status=1)
    assert (row["exit_code"], row["error"]) == (None, "timed out after 200ms")
    assert [team["name"] for team in squad.json("team", "list")] == ["mine"]


def test_a_rollout_stops_at_failures_whatever_happens_to_lead(squad, hosts):
    fails_on = ("--", "sh", "-c", 'case $SQUADBUS_HOST in db1|web2) exit 7; esac')
    assert codes(squad, "--hosts", "all", "--serial", "2", *fails_on, status=1) == \
        [("db1", 7), ("web1", 0), ("web2", None), ("web10", None)]
    assert codes(squad, "--hosts", "all", "--serial", "1", "--max-fail", "1", *fails_on, status=1) == \
        [("db1", 7), ("web1", 0), ("web2", 7), ("web10", None)]

    def start_gated(team):
        script = 'cd "$0"; echo $SQUADBUS_HOST | tee -a "$1"; test $SQUADBUS_HOST = db1 && exit; ' \
                 'until test -e "$1.go"; do sleep 0.05; done; test "$1" != killed'
        lead = squad.start("exec", "--team", team, "--hosts", "all", "--serial", "1", "--",
                           "sh", "-c", script, squad.work, team)
        assert lead.stdout.readline() == "db1: ok\n"
        wait_for(lambda: "web1" in squad.await_file(team))
        return lead

    lead = start_gated("killed")
    assert squad.refused("status")["code"] == "not_found"
    lead.kill()
    lead.communicate()
    (squad.work / "killed.go").touch()
    squad.lead("attach", "--team", "killed", status=1)
    assert squad.await_file("killed") == "db1\nweb1\n"

    lead = start_gated("interrupted")
    lead.send_signal(signal.SIGINT)
    wait_for(lambda: "team_draining" in squad.lead("events", "--team", "interrupted").stdout)
    (squad.work / "interrupted.go").touch()
    assert lead.wait() == 1 and "2 ok, 2 not run" in lead.stdout.read()

    hosts["web1"].daemon.terminate()
    await_host(squad, "web1", "offline")
    assert "web1: not run: the host web1 is offline" in \
        squad.lead("exec", "--hosts", "all", "--", "true", status=1).stdout
    assert codes(squad, "--hosts", "all", "--serial", "1", "--", "true", status=1) == \
        [("db1", 0), ("web1", None), ("web2", None), ("web10", None)]


def test_a_terminal_shows_one_hosts_output_while_the_program_runs(squad):
    script = 'printf be; sleep 0.3; echo gun; until test -e go; do sleep 0.05; done; printf ended >&2'
    console = Console(squad, "exec", "--", "sh", "-c", script)
    console.expect("begun")
    (squad.work / "go").touch()
    assert console.finish() == (0, "begun\r\nended\r\n")
    console = Console(squad, "exec", "--", "seq", "180000")
    os.set_blocking(console.master, True)
    _, shown = console.finish()
    assert shown.split("all of it follows")[1].split() == [str(number) for number in range(1, 180001)]


def test_output_that_cannot_be_kept_whole_is_a_failure(squad):
    with squad.start("exec", "--", "head", "-c", "257M", "/dev/zero", stdout=subprocess.DEVNULL) as lead:
        assert "the output is incomplete: it is longer than the limit" in lead.stderr.read()
    assert lead.returncode == 1
