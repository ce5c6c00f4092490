"""One audit, and one blueprint, over several hosts."""

import re

import pytest
from blueprints import blueprint, by, plan, write
from machines import Machine, await_host, join, listen

BUILT_IN = ["disk", "inodes", "memory", "load", "units", "clock", "ports", "containers", "url", "log"]
# So that no probe asks the real machine's services, and the checks of a test are all there is.
NO_PROBES = f"skip: [{', '.join(BUILT_IN)}]\n"
LOGS_ONLY = f"skip: [{', '.join(BUILT_IN[:-1])}]\n"
STATE = 'state=echo "state of $MACHINE"; exit "$(cat "$HOME/state.txt" 2>&- || echo 0)"'


@pytest.fixture
def machines(squad):
    listen(squad)
    return {name: join(squad, name, labels=[f"role={name.rstrip('0123456789')}"])
            for name in ("web10", "web2", "db")}


def audit(squad, config, *flags, hosts="all", **options):
    return squad.json("run", "audit", "--hosts", hosts, "--config", write(squad.work / "c.yaml", config),
                      *flags, **options)


def cells(report, field="severity"):
    return {(finding["host"], finding["check"]): finding[field] for finding in report["findings"]}


def changes(report):
    return {(finding["host"], finding["previous"], finding["severity"])
            for finding in report["findings"] if finding["changed"]}


def test_a_selector_is_the_union_of_its_terms(squad, machines):
    def hosts(selector):
        return [task["hosts"] for task in plan(squad, "audit", "--hosts", selector)["tasks"]
                if task["check"] == "disk"]
    assert hosts("all") == [["db"], ["web2"], ["web10"]]
    assert hosts("WEB2, role=web,local") == [["local"], ["web2"], ["web10"]]
    assert "did you mean 'role=db'" in squad.refused("run", "audit", "--hosts", "web2,role=dv")["message"]
    assert squad.json("team", "list") == []


def test_a_dry_run_starts_no_broker(squad):
    assert "none has joined" in squad.refused("run", "audit", "--hosts", "all", "--dry-run")["message"]
    assert not squad.home.exists()
    squad.lead("broker", "start")
    squad.lead("broker", "stop")
    refusal = squad.refused("run", "audit", "--hosts", "all", "--dry-run", status=4)
    assert "lead broker start" in refusal["message"]


def test_changes_are_marked_for_good_and_outlive_a_purge(squad, machines):
    def run(status):
        return audit(squad, NO_PROBES, "--check", STATE, hosts="all,local", status=status)
    assert changes(run(0)) == set()
    write(machines["web2"].folder / "state.txt", "2")
    broken = run(1)
    assert changes(broken) == {("web2", "ok", "critical")} and len(broken["findings"]) == 4
    assert changes(run(1)) == set()
    assert squad.json("result", "--team", broken["team"], status=1) == broken
    text = squad.lead("result", "--team", broken["team"], status=1).stdout
    assert text.startswith("CRITICAL state on web2 (was ok): state of web2\n")
    assert re.search(r"^HOST +state\nweb2 +CRIT\*\n", text, re.M) and "1 changed since the last audit" in text
    assert re.search(r"^Workers: 4 shell workers on .+, db, web2 and web10 \(process\)$", text, re.M)
    markdown = squad.lead("result", "--team", broken["team"], "--format", "markdown", status=1).stdout
    assert "| web2 | critical (changed) |" in markdown

    squad.lead("team", "purge", "--older-than", "1ms")
    assert squad.json("team", "list") == []
    write(machines["web2"].folder / "state.txt", "0")
    assert changes(run(0)) == {("web2", "critical", "ok")}
    assert squad.lead("result").stdout.startswith("OK state on web2 (was critical)")


def test_an_offline_host_is_unknown_for_each_check_also_those_of_a_pool(squad, machines):
    machines["db"].daemon.terminate()
    await_host(squad, "db", "offline")
    report = audit(squad, "{}", "--check", "own=true", "--var", "logs=/a,/b", hosts="db", status=1)
    checks = [*BUILT_IN[:-1], "log /a", "log /b", "own"]
    assert cells(report) == {("db", check): "unknown" for check in checks}
    assert report["dispatch"] == []
    assert squad.lead("result", status=1).stdout.startswith("UNKNOWN 12 checks: the host db is offline\n")


def test_a_run_that_times_out_names_the_host_and_leaves_its_last_audit(squad, machines):
    audit(squad, NO_PROBES, "--check", "own=true", hosts="db")
    late = audit(squad, NO_PROBES, "--check", "own=sleep 600", "--timeout", "1ms", hosts="db", status=5)
    assert cells(late) == {("db", "own"): "unknown"}
    again = audit(squad, NO_PROBES, "--check", "own=true", hosts="db")
    assert cells(again, "previous") == {("db", "own"): "ok"}


def test_cron_hears_only_of_what_fails_the_run(squad, machines):
    write(machines["db"].folder / "state.txt", "1")
    config = write(squad.work / "c.yaml", NO_PROBES + "hosts: {retired: {disk_warning: 1}}")
    words = ["run", "audit", "--hosts", "all", "--config", config, "--check", STATE]
    quiet = squad.lead(*words, "--quiet")
    assert quiet.stdout + quiet.stderr == ""
    assert "WARNING state on db" in squad.lead(*words, "--quiet", "--fail-on", "warning", status=1).stdout
    assert "c.yaml:2: no host matches 'retired'" in squad.lead(*words, "--dry-run").stderr


def test_a_name_beats_a_label_a_flag_beats_both_and_no_host_sees_anothers_values(squad, machines):
    report = audit(squad, NO_PROBES + """
disk_warning: 50
checks: {show: 'echo "$host $disk_warning $load_warning $ports_required $urls"', slow: sleep 600}
hosts:
  WEB2: {disk: {warning: 70}, load_warning: 7, urls: http://two/, skip: slow}
  role=web: {disk-warning: 60, ports_required: [80, 443], urls: [http://web/]}
  web10, db: {checks: {slow: 'echo $(env | grep -c http://two/)'}}
""", "--var", "load_warning=9")
    assert cells(report, "message") == {
        ("web2", "show"): "web2 70 9 80,443 http://web/,http://two/",
        ("web10", "show"): "web10 60 9 80,443 http://web/",
        ("db", "show"): "db 50 9",
        ("web10", "slow"): "0",
        ("db", "slow"): "0",
    }


def test_a_time_out_is_for_its_own_host(squad, machines):
    config = write(squad.work / "c.yaml", "hosts: {db: {check_timeout: 2m}}")
    planned = plan(squad, "audit", "--hosts", "all", "--config", config, "--check", "own=true")
    tasks = by("key", planned["tasks"])
    assert tasks["own@db"]["timeout"] == tasks["disk@db"]["timeout"] != tasks["disk@web2"]["timeout"]


def test_each_host_finds_its_own_logs_and_ignores_its_own_patterns(squad, machines):
    for name, machine in machines.items():
        write(machine.folder / "app.log", f"ERROR noise\nERROR known\nERROR on {name}\n")
    report = audit(squad, LOGS_ONLY + """
logs: ~/app.log
log_ignore: noise
hosts:
  role=web: {log_ignore: [known, on web2]}
""")
    assert {host: text.splitlines() for (host, _), text in cells(report, "evidence").items()} == {
        "web2": [], "web10": ["1x ERROR on web10"], "db": ["1x ERROR known", "1x ERROR on db"]}
    assert re.search(r"^HOST +log\n", squad.lead("result").stdout, re.M)


@pytest.mark.parametrize("text, complaint", [
    ("hosts:\n  local:\n    disk_warnig: 3", "c.yaml:3: hosts: local: unknown key 'disk_warnig'; did you"),
    ("\nskip: [dsk]", "c.yaml:2: skip: there is no check 'dsk'; did you mean 'disk'"),
    ("checks: {own: ''}", "c.yaml:1: checks: 'own' has no command"),
    ("hosts: [web]", "c.yaml:1: hosts: it must be names with their values"),
    ("", "c.yaml is empty"),
    ("check_timeout: soon", "check_timeout"),
])
def test_a_mistake_in_the_config_is_refused_with_its_place(squad, text, complaint):
    config = write(squad.work / "c.yaml", text)
    assert complaint in squad.refused("run", "audit", "--config", config, status=2)["message"]


def test_a_config_as_windows_saves_it_reads_alike(squad):
    config = write(squad.work / "c.yaml",
                   b"\xef\xbb\xbf\r\nHosts:\r\n  Local:\r\n    URLs:\r\n    - http://a/\r\n")
    assert "url http://a/" in by("check", plan(squad, "audit", "--config", config)["tasks"])


def test_an_audit_only_host_runs_a_check_only_by_its_bare_name(squad):
    listen(squad)
    write(squad.folder / "checks/backup", "#!/bin/sh\necho fresh\n").chmod(0o755)
    join(squad, "strict", "--audit-only", "--checks", squad.folder / "checks")
    found = cells(audit(squad, "skip: [disk, inodes, load, units, clock, ports, containers, log]\n"
                               "memory_warning: 0\nmemory_critical: 100\n"
                               "checks: {bare: backup, flags: backup -v, path: ../checks/backup}", status=1))
    assert [found["strict", check] for check in ("memory", "bare", "flags", "path")] == [
        "warning", "ok", "unknown", "unknown"]


def test_a_wide_table_goes_on_below_and_like_findings_share_a_line(squad, machines):
    checks = [f"--check=a-long-name-{number}=echo worn; exit {int(number == 0)}" for number in range(9)]
    audit(squad, NO_PROBES, *checks)
    text = squad.lead("result").stdout
    assert text.startswith("WARNING a-long-name-0 on db, web2 and web10: worn\n\nHOST")
    headings = re.findall(r"^HOST .*", text, re.M)
    assert len(headings) == 2 and "".join(headings).count("a-long-name") == 9


def test_a_host_with_a_long_or_foreign_name_is_audited(squad):
    listen(squad)
    names = ["h" * 64, "сервер"]
    for name in names:
        join(squad, name)
    assert set(cells(audit(squad, NO_PROBES, "--check", "own=true"))) == {(name, "own") for name in names}


def test_a_copy_waits_for_its_own_host_and_any_other_task_for_all(squad, machines):
    report = squad.json("run", blueprint(squad, """
        members:
          server: {agent: shell, each_host: true, hosts: role=web}
          desk: {agent: shell}
        tasks:
          fetch: {member: server, command: 'test $host = web2',
                  follow_up: {when: problem, member: desk, command: ':'}}
          start: {member: server, command: 'echo $MACHINE', after: fetch}
          extra: {member: server, command: ':', hosts: web2}
          tell: {member: desk, command: ':', after_end: start}"""), status=1)
    assert {task["key"]: "stuck" if task["stuck"] else task["status"] for task in report["tasks"]} == {
        "fetch@web2": "completed", "fetch@web10": "failed", "start@web2": "completed", "start@web10": "stuck",
        "extra@web2": "completed", "tell": "completed", None: "completed"}


def test_an_ordinary_squad_spreads_over_hosts(squad, machines):
    name = blueprint(squad, """
        members: {a: {agent: shell}, b: {agent: shell}, c: {agent: shell}}
        tasks: {a: {member: a, command: ':'}, b: {member: b, command: ':'}, c: {member: c, command: ':'}}""")
    report = squad.json("run", name, "--hosts", "role=web", "--member", "c.hosts=db")
    hosts = [task["host"] for task in report["tasks"]]
    assert (sorted(hosts[:2]), hosts[2]) == (["web10", "web2"], "db")
    assert sorted(group["host"] for group in report["dispatch"]) == sorted(machines)


def test_the_proposal_warns_if_remote_work_depends_on_this_machine(squad, machines):
    assert "stops while it sleeps" in squad.lead("run", "audit", "--hosts", "db", "--dry-run").stdout
    assert plan(squad, "audit")["notice"] is None
    laptop = Machine(squad, "laptop")
    laptop.lead("join", squad.json("invite", "laptop")["token"])
    assert laptop.json("run", "audit", "--hosts", "db", "--dry-run")["notice"] is None


@pytest.mark.parametrize("selector", ["", " , "])
def test_an_empty_selector_does_not_audit_this_machine_instead(squad, selector):
    assert "names no host" in squad.refused("run", "audit", "--hosts", selector, status=2)["message"]
