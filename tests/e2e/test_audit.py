"""`lead run audit`, against a real web server, real logs and real monitoring plugins."""

import base64
import re
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from blueprints import by, plan, write
from squad import ROOT, wait_for

PLUGINS = "/usr/lib/nagios/plugins"
SYSTEM_CHECKS = ["disk", "inodes", "memory", "load", "units", "clock", "ports", "containers"]
# However full or busy this machine is, that is not what these tests are about.
LENIENT = ["disk_warning=100", "disk_critical=100", "inodes_warning=100", "inodes_critical=100",
           "memory_warning=100", "memory_critical=100", "load_warning=9999", "load_critical=9999",
           "url_warning=9999"]
HOST_SERVICES = {"docker", "podman", "systemctl", "journalctl", "timedatectl", "chronyc"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        admitted = self.headers["Authorization"] == "Basic " + base64.b64encode(b"ann:hunter,2").decode()
        statuses = {"/broken": 500, "/private": 200 if admitted else 401}
        self.send_response(statuses.get(self.path.split("?")[0], 200))
        self.send_header("Content-Length", "0")
        self.end_headers()


@pytest.fixture
def port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


@pytest.fixture
def audit(squad):
    """Audits this machine as one that has no container engine, systemd or chrony to ask."""
    tools = squad.folder / "tools"
    tools.mkdir()
    for name in {path.name for path in Path("/usr/bin").iterdir()} - HOST_SERVICES:
        (tools / name).symlink_to(f"/usr/bin/{name}")
    squad.env["PATH"] = str(tools)
    write(squad.work / "clean.log", "2024-05-01 12:00:00 INFO 0 errors\n")

    def run(*flags, logs="clean.log", **options):
        settings = [word for var in [*LENIENT, f"logs={logs}"] for word in ("--var", var)]
        return squad.json("run", "audit", *settings, *flags, **options)
    return run


def findings(report):
    return by("check", report["findings"])


def test_each_url_and_log_is_reported_with_evidence(squad, audit, port, closed_port):
    log = write(squad.work / "my app.log", """\
        2024-05-01 12:00:00 INFO GET /error.html
        2024-05-01 12:00:01 ERROR job 17 failed
        2024-05-01 12:00:02 ERROR job 18 failed
        """)
    good, down = f"http://127.0.0.1:{port}/", f"http://127.0.0.1:{closed_port}/"
    bad = f"{good}broken"
    report = audit("--var", f"urls={good},{bad}, {down}", logs=f"{log},gone.log", status=1)
    found = findings(report)
    assert [found[f"url {url}"]["severity"] for url in (good, bad, down)] == ["ok", "critical", "critical"]
    assert found[f"url {good}"]["message"].startswith(f"{good} answered 200")
    assert " 500 " in found[f"url {bad}"]["evidence"]
    assert "is down" in found[f"url {down}"]["message"]
    assert found[f"log {log}"]["severity"] == "warning"
    assert re.fullmatch(r"2x .* ERROR job 1[78] failed", found[f"log {log}"]["evidence"])
    assert found[f"log {squad.work}/gone.log"]["severity"] == "unknown"
    assert (report["outcome"], report["findings"][0]["severity"]) == ("failed", "critical")
    wait_for(lambda: not squad.workers(), "the audit's processes to end")
    assert squad.json("result", status=1) == report


def test_with_nothing_wrong_it_exits_0_and_what_is_not_there_is_skipped(squad, audit):
    report = audit()
    severities = {check: finding["severity"] for check, finding in findings(report).items()}
    assert set(severities) == {*SYSTEM_CHECKS, "url", f"log {squad.work}/clean.log"}
    assert [severities[check] for check in ("disk", "memory", "containers", "url")] == [
        "ok", "ok", "skipped", "skipped"]
    assert {m["name"] for m in squad.json("peers")} == {"system-checker", "api-tester", "log-analyzer"}
    assert {task["owner"] for task in report["tasks"]} == {"system-checker", "log-analyzer"}


def test_a_threshold_reaches_its_probe_and_a_list_that_is_no_fan_out_stays_whole(audit, port, closed_port):
    required = f"ports_required={port},{closed_port}"
    found = findings(audit("--var", "memory_warning=0", "--var", required, status=1))
    assert (found["memory"]["severity"], found["ports"]["severity"]) == ("warning", "critical")
    assert str(closed_port) in found["ports"]["message"]


def test_a_later_audit_reads_only_what_is_new_in_a_log(squad, audit):
    log = write(squad.work / "app.log", "ERROR first\n")
    assert "first" in findings(audit(logs=log))[f"log {log}"]["evidence"]
    assert findings(audit(logs="./app.log"))[f"log {log}"]["severity"] == "ok"
    with log.open("a") as file:
        file.write("ERROR second\n")
    assert findings(audit(logs=log))[f"log {log}"]["evidence"] == "1x ERROR second"


def test_monitoring_plugins_work_unchanged(audit, port):
    http = f"{PLUGINS}/check_http -H 127.0.0.1 -p {port}"
    disk = f"{PLUGINS}/check_disk -w 0 -c 0 -p /"
    # It finds no file system on a machine without /etc/mtab.
    verdict = "ok" if Path("/etc/mtab").exists() else "critical"
    report = audit("--check", f"disk={disk}", "--check", f"web={http}",
                   "--check", f"api={http} -u /broken", status=1)
    found = findings(report)
    assert len(found) == len(report["findings"])
    assert [found[check]["severity"] for check in ("disk", "web", "api")] == [verdict, "ok", "critical"]
    assert found["disk"]["message"].startswith(f"DISK {verdict.upper()}")
    assert "|" not in found["disk"]["message"]
    assert "500" in found["api"]["message"]


def test_a_check_that_hangs_or_is_missing_is_unknown(audit):
    slow = findings(audit("--check", "slow=sleep 600", "--var", "check_timeout=500ms", status=1))["slow"]
    typo = findings(audit("--check", "typo=no-such-plugin", status=1))["typo"]
    assert (slow["severity"], typo["severity"]) == ("unknown", "unknown")
    assert "500ms" in slow["message"] and "no-such-plugin" in typo["message"]


def test_a_warning_fails_the_run_only_on_request_and_then_its_result_too(squad, audit):
    warning = ("--check", "queue=echo long; exit 1")
    assert audit(*warning)["outcome"] == "completed"
    assert audit(*warning, "--fail-on", "warning", status=1)["outcome"] == "failed"
    squad.lead("result", status=1)


def test_a_password_reaches_the_server_and_no_report(squad, audit, port):
    url = f"http://ann:hunter,2@127.0.0.1:{port}/private?token=hunter3"
    report = audit("--var", f"urls={url}", "--check", f"own=curl -fs '{url}' && echo in", "--report", "r.md")
    found = findings(report)
    assert found[f"url http://***@127.0.0.1:{port}/private?token=***"]["severity"] == "ok"
    assert found["own"]["message"] == "in"
    shown = [squad.lead(*words).stdout for words in (
        ["result"], ["status", "--json"], ["task", "list", "--json"], ["task", "get", "9"],
        ["events", "--json"], ["logs", "api-tester"])]
    assert "hunter" not in "".join([str(report), (squad.work / "r.md").read_text(), *shown])


@pytest.mark.parametrize("urls, names", [
    ("http://a/,,http://a/ , https://b:8443/@ann,", ["http://a/", "https://b:8443/@ann"]),
    ("http://a/?ids=1,2,http://b/", ["http://a/?ids=1,2", "http://b/"]),
    ("http://a/,b.test", ["http://a/", "b.test"]),
    ("http://u:p@ss#w/rd@a/x", ["http://***@a/x"]),
    ("http://u:p/w@a/", ["http://***@a/"]),
    ("u:p@a", ["***@a"]),
    ("https://token@a/x@y", ["https://***@a/x@y"]),
    ("http://u:secret", ["http://u:***"]),
    ("http://[::1]:80/?API_KEY=1&x=2", ["http://[::1]:80/?API_KEY=***&x=2"]),
    ("http://u:1x@a/,http://u:2x@a/", ["http://***@a/", "http://***@a/ (2)"]),
])
def test_each_url_has_a_name_of_its_own_without_secrets(squad, urls, names):
    tasks = plan(squad, "audit", "--var", f"urls={urls}")["tasks"]
    assert [task["check"][4:] for task in tasks if task["key"].startswith("url")] == names


def test_every_setting_of_the_probes_is_a_documented_var_with_the_probes_default(squad):
    probes = "".join(path.read_text() for path in (ROOT / "lead/data/probes").rglob("*.sh"))
    defaults = dict(re.findall(r"\$\{([a-z]+_[a-z_]+):=([^}]*)\}", probes))
    validated = re.findall(r"^\s*(?:numbers|percentages|positives|lists|patterns) ([a-z_ ]+)$", probes, re.M)
    names = {name for line in validated for name in line.split()} | set(defaults)
    declared = squad.json("blueprint", "show", "audit")["vars"]
    assert len(names) > 20
    assert {name: declared.get(name) for name in names} == {name: defaults.get(name, "") for name in names}
    manual = (ROOT / "docs/audit.md").read_text()
    assert [name for name in declared if f"`{name}`" not in manual] == []


def test_an_installed_copy_finds_its_blueprints_and_probes(squad):
    prefix = squad.folder / "any prefix"
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(squad.bin / "lead", prefix / "bin")
    shutil.copytree(ROOT / "lead/data", prefix / "share/squadbus")
    squad.bin = prefix / "bin"
    assert squad.json("blueprint", "check", "audit")["path"].startswith(str(prefix))
