"""What cron, a notification, the history and the metrics are told by one audit after another."""

import json

import pytest
from blueprints import write
from machines import await_host, join, listen
from squad import wait_for

SYSTEM_CHECKS = "disk, inodes, memory, load, units, clock, ports, containers, url"
STATE = 'state=read code <"$HOME/state"; echo "code $code"; exit "$code"'
ON_CHANGE = ("--alert-on", "change")


class Cron:
    """Runs an audit of one check and one log."""

    def __init__(self, squad):
        self.squad = squad
        self.log = write(squad.work / "app.log", "INFO up\n")
        config = write(squad.work / "c.yaml", f"skip: [{SYSTEM_CHECKS}]\nlogs: {self.log}")
        self.words = ["run", "audit", "--config", config, "--check", STATE]

    def mail(self, code, *flags, status=0):
        """The first line that cron would send."""
        write(self.squad.user_home / "state", f"{code}\n")
        done = self.squad.lead(*self.words, "--quiet", *flags, status=status)
        return (done.stdout + done.stderr).partition("\n")[0]

    def append(self, line):
        with self.log.open("a") as file:
            print(line, file=file)


@pytest.fixture
def cron(squad):
    return Cron(squad)


def test_on_change_a_problem_is_told_once_and_then_its_recovery(squad, cron):
    flags = (*ON_CHANGE, "--notify", "cat >>notices")
    assert cron.mail(0, *flags) == ""
    assert cron.mail(2, *flags, status=1) == "CRITICAL state (was ok): code 2"
    assert cron.mail(2, *flags) == ""
    assert "critical (told before)" in squad.lead("result").stdout
    assert cron.mail(0, *flags) == "OK state (was critical): code 0"
    assert cron.mail(0, *flags) == ""
    wait_for(lambda: not any(argv[1:2] == ["notifier"] for argv in squad.processes().values()))
    notices = sorted(map(json.loads, (squad.user_home / "notices").read_text().splitlines()),
                     key=lambda notice: notice["at"])
    host = notices[0]["host"]
    assert [(n["check"], n["severity"], n["findings"][0]["alert"]) for n in notices] == [
        ("state", "critical", "problem"), ("state", "ok", "recovery")]
    assert notices[0]["summary"].endswith(f": CRITICAL state on {host} (was ok): code 2")

    history = squad.json("audit", "history", "local", "--check", "state")
    assert [(e["previous"], e["severity"]) for e in history] == [
        ("critical", "ok"), ("ok", "critical"), (None, "ok")]
    assert squad.json("audit", "history", "--limit", "1") == history[:1]
    assert squad.json("audit", "history", "elsewhere") == []
    assert squad.json("audit", "history", "--schedule", "x") == []


def test_a_flapping_check_is_told_once_more_and_recovers_when_steady(cron):
    for code in (2, 0, 2, 0):
        assert cron.mail(code, *ON_CHANGE, status=code // 2)
    assert "(was ok, flapping)" in cron.mail(2, *ON_CHANGE, status=1)
    assert [cron.mail(code, *ON_CHANGE) for code in (0, 2, 0, 0, 0)] == [""] * 5
    assert cron.mail(0, *ON_CHANGE) == "OK state (recovered): code 0"


def test_each_schedule_is_told_of_each_log_error_once(squad, cron):
    assert cron.mail(0, *ON_CHANGE) == ""
    for _ in range(2):
        cron.append("FATAL corrupt")
        assert squad.json(*cron.words, status=1)["schedule"] == "manual"
        assert "1 error, 1 fatal" in cron.mail(0, *ON_CHANGE, status=1)
    assert cron.mail(0, *ON_CHANGE) == ""
    assert "2 errors, 2 fatal" in cron.mail(0, "--schedule", "daily", status=1)


def test_a_log_of_an_unknown_format_is_a_problem_only_when_it_has_new_lines(cron):
    write(cron.log, "step 1\n")
    assert "format is not known" in cron.mail(0, *ON_CHANGE, status=1)
    assert cron.mail(0, *ON_CHANGE) == cron.mail(0) == ""
    cron.append("step 2")
    assert cron.mail(0, *ON_CHANGE) == ""
    assert cron.mail(0, *ON_CHANGE, "--var", "log_errors=BROKE").startswith("OK log")


def test_a_new_problem_comes_before_one_that_was_told(cron):
    cron.mail(2, *ON_CHANGE, status=1)
    assert cron.mail(2, *ON_CHANGE, "--check", "new=echo broken; exit 2", status=1) == "CRITICAL new: broken"


def test_the_news_of_a_killed_audit_is_told_by_the_next(squad, cron):
    assert cron.mail(0, *ON_CHANGE) == ""
    cron.append("FATAL corrupt")
    write(squad.user_home / "state", "2\n")
    hold = "hold=echo >busy; until test -e go; do sleep 0.02; done"
    with squad.start(*cron.words, "--quiet", *ON_CHANGE, "--check", hold, "--team", "killed") as run:
        squad.await_file("busy")
        run.kill()
    (squad.work / "go").touch()
    wait_for(lambda: all(team["state"] == "archived" for team in squad.json("team", "list")))
    cron.mail(2, *ON_CHANGE, status=1)
    assert [finding["alert"] for finding in squad.json("result", status=1)["findings"]] == ["problem"] * 2
    assert cron.mail(2, *ON_CHANGE) == ""


def test_a_silenced_problem_fails_nothing_and_is_told_when_the_silence_ends(squad, cron):
    assert cron.mail(2, *ON_CHANGE, status=1)
    assert "no check that has run" in squad.lead("audit", "silence", "stat@local", "--for", "1ms").stderr
    assert squad.lead("audit", "silence", "STATE@local", "--for", "7d", "--reason", "known").stderr == ""
    assert cron.mail(2, *ON_CHANGE) == cron.mail(2) == ""
    assert "critical (silenced)" in squad.lead("result").stdout
    silence, = squad.json("audit", "silences")
    labels = f'{{schedule="cron",host="{silence["host"]}",check="state"}}'
    metrics = squad.lead("broker", "metrics").stdout.splitlines()
    assert {f"squadbus_finding_severity{labels} 2", f"squadbus_finding_silenced{labels} 1"} <= set(metrics)

    squad.lead("audit", "silence", "state@local", "--for", "1ms")
    wait_for(lambda: not squad.json("audit", "silences"))
    assert cron.mail(2, *ON_CHANGE, status=1) == "CRITICAL state: code 2"
    cron.words = cron.words[:-2]
    cron.mail(0)
    assert [found["check"] for found in squad.json("broker", "metrics")["findings"]] == [f"log {cron.log}"]

    assert "CHECK@HOST" in squad.refused("audit", "silence", "disk", "--for", "1d", status=2)["message"]
    assert "--for 7d" in squad.refused("audit", "silence", "disk@db", status=2)["message"]
    assert "no silence" in squad.refused("audit", "unsilence", "disk@db")["message"]


def test_an_offline_host_is_told_once_and_can_be_silenced(squad, cron):
    listen(squad)
    machine = join(squad, "db")
    cron.words[-1] = "state=true"
    flags = ("--hosts", "db", *ON_CHANGE)
    assert cron.mail(0, *flags) == ""
    machine.daemon.terminate()
    await_host(squad, "db", "offline")
    cron.append("FATAL meanwhile")
    assert cron.mail(0, *flags, status=1) == "UNKNOWN 2 checks (changed): the host db is offline"
    assert cron.mail(0, *flags) == ""
    squad.lead("audit", "silence", "*@db", "--for", "1h")
    assert cron.mail(0, "--hosts", "db") == ""
    assert squad.json("team", "list")[-1]["outcome"] == "completed"
    squad.lead("audit", "unsilence", "*@db")
    machine.start("host")
    await_host(squad, "db", "online")
    assert "1 error, 1 fatal" in cron.mail(0, *flags, status=1)


def test_old_audits_of_a_schedule_are_erased(squad, cron):
    squad.team()
    squad.lead("stop")
    cron.mail(0, "--schedule", "daily", "--team", "daily")
    for name in "abc":
        cron.mail(0, "--keep-audits", "1", "--team", name)
    assert [team["name"] for team in squad.json("team", "list")] == ["t", "daily", "b", "c"]


def test_a_log_that_stays_unknown_hides_no_errors_of_the_others_in_its_glob(squad, cron):
    write(squad.work / "packed.log", b"\xfd7zXZ")
    write(squad.work / "c.yaml", f"skip: [{SYSTEM_CHECKS}]\nlogs: {squad.work}/*.log")
    flags = (*ON_CHANGE, "--fail-on", "warning")
    assert cron.mail(0, *flags, status=1).startswith("UNKNOWN log")
    for cause in ("first", "second"):
        cron.append(f"ERROR {cause}")
        assert "app.log: 1 error" in cron.mail(0, *flags, status=1)
    assert cron.mail(0, *flags) == ""
    cron.append("ERROR third")
    assert cron.mail(0, *ON_CHANGE) == ""
    assert len(squad.json("audit", "history", "--check", "log")) == 4
