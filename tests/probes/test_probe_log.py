import gzip
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent


class Log:
    """A file, and the cursor that the product keeps between audits."""

    def __init__(self, machine):
        self.machine = machine
        self.path = machine.folder / "app.log"
        self.cursor = ""
        self.clock = 1_700_000_000

    def add(self, text):
        with self.path.open("ab") as file:
            file.write(text.encode() if isinstance(text, str) else text)
        # The kernel's file times are too coarse to order writes as quick as these.
        self.clock += 1
        os.utime(self.path, (self.clock, self.clock))

    def audit(self, **variables):
        report = self.machine.run("log", self.cursor, log="app.log", **variables)
        self.cursor = report.cursor
        return report


@pytest.fixture
def log(machine):
    return Log(machine)


@pytest.mark.parametrize("file, fatal", [("errors.txt", False), ("fatal.txt", True)])
def test_each_format_of_error_is_found(log, file, fatal):
    """The errors come after the first lines, which are parsed whatever they hold."""
    lines = (HERE / file).read_text().splitlines()
    for start in range(0, len(lines), 15):
        batch = lines[start:start + 15]
        log.add("INFO up\n" * 200 + "\nINFO up\n".join(batch) + "\n")
        report = log.audit()
        counts = f"{len(batch)} error{'s' * (len(batch) > 1)}" + f", {len(batch)} fatal" * fatal
        assert report.message.startswith(f"app.log: {counts} ("), report.text
        assert report.state == ("critical" if fatal else "warning")


PYTHON_TRACE = 'Traceback (most recent call last):\n  File "a.py", line 3\n    get()\nsocket.timeout: late\n'
JAVA_TRACE = "java.io.IOException: shut\n\tat A.b(A.java:7)\nCaused by: java.io.EOFException\n\t... 3 more\n"


@pytest.mark.parametrize("text, evidence", [
    ("INFO a\n" + PYTHON_TRACE, ["1x socket.timeout: late"]),
    (PYTHON_TRACE * 2, ["2x socket.timeout: late"]),
    ("INFO a\n" + JAVA_TRACE, ["1x java.io.IOException: shut"]),
    ("ERROR a\n" + PYTHON_TRACE + "ERROR a\n" + JAVA_TRACE, ["2x ERROR a"]),
    ("WARN retrying\n" + PYTHON_TRACE + "WARN retrying\n" + JAVA_TRACE, []),
    ("".join(f"May  1 12:00:00 web app[7]: {line}\n" for line in PYTHON_TRACE.splitlines()),
     ["1x May  1 12:00:00 web app[7]: socket.timeout: late"]),
], ids=["python", "twice", "java", "logged", "handled", "syslog"])
def test_a_stack_trace_counts_once(log, text, evidence):
    log.add(text)
    assert log.audit().evidence == evidence


def test_an_unknown_format_is_never_called_free_of_errors(log):
    log.add("22:15|step|count 3\n22:16|step|BROKE\n")
    for state in ("unknown", "skipped", "skipped"):
        report = log.audit()
        assert report.state == state
        assert "log_errors" in report.message and "no errors" not in report.message
    assert log.audit(log_errors="BROKE").state == "ok"
    log.add("22:17|step|BROKE\n")
    assert log.audit(log_errors="BROKE").evidence == ["1x 22:17|step|BROKE"]


def test_a_crash_does_not_make_an_unknown_format_known(log):
    for text, state in [("step 1\n", "unknown"), ("panic: boom\n", "critical"), ("step 2\n", "unknown")]:
        log.add(text)
        assert log.audit().state == state


@pytest.mark.parametrize("crash", [
    "panic: boom\n", "Segmentation fault\n", "FATAL ERROR: Reached heap limit\n", "Error: shut\n",
    "2024/05/01 12:00:00 http: panic serving 192.0.2.7:5: boom\n", PYTHON_TRACE, JAVA_TRACE,
    "thread 'main' panicked at a.rs:2:5:\nboom\nnote: run with `RUST_BACKTRACE=1` for a backtrace\n",
], ids=["go", "segfault", "heap", "node", "http", "python", "java", "rust"])
def test_crashes_at_the_first_audit_do_not_make_a_format_known(log, crash):
    log.add("step 1\n" + crash * 5)
    assert log.audit().state in ("warning", "critical")
    log.add("step 2 BROKE\n")
    assert log.audit().state == "unknown"


def test_a_known_format_is_recognised_after_a_first_audit_of_crashes(log):
    for text, state in [("panic: boom\n", "critical"), ("INFO up\n", "ok")]:
        log.add(text)
        assert log.audit().state == state


@pytest.mark.parametrize("end", ["\r", "\r\n", "\n\n"], ids=["cr", "crlf", "blank-lines"])
def test_line_ends_change_nothing(log, end):
    """The first part is longer than the limit on one line, and ends in a half-written line."""
    parts = [f"INFO {'a' * 999}\n" * 70 + "ERROR a\n" + PYTHON_TRACE + "INFO b\nFAT",
             "AL c\nINFO d\n", "INFO e\n"]
    reports = []
    for part in parts:
        log.add(part.replace("\n", end))
        reports.append(log.audit().text)
    assert reports == [
        "app.log: 1 error (1 pattern) in the whole file (77 lines)\n1x ERROR a",
        "app.log: 1 error, 1 fatal (1 pattern) in the 2 lines since the last audit\n1x FATAL c",
        "app.log: no errors in the 1 line since the last audit"]


def test_a_glob_shows_new_errors_beside_unknown_files(machine):
    for name in "abcd":
        (machine.folder / f"{name}.log").write_text("step 1\n")
    (machine.folder / "z.log").write_text("ERROR boom\n")
    report = machine.run("log", log="*.log")
    assert report.state == "unknown"
    assert "a.log: cannot judge" in report.message and "z.log: 1 error" in report.message
    assert report.evidence[1] == "1x ERROR boom"


def test_a_quiet_log_of_an_unknown_format_is_no_problem_in_a_glob(log):
    log.add("step 1\n")
    first = log.machine.run("log", log="*.log")
    second = log.machine.run("log", first.cursor, log="*.log")
    assert (first.state, second.state) == ("unknown", "skipped")
    assert second.message == "*.log: nothing to judge in 1 of 1 file"


@pytest.mark.parametrize("line", [
    '{"request":"GET / HTTP/1.1","status":"200"}',
    '192.0.2.7:5 [02/May/2024:10:00:00.1] fe be/s1 0/0/1/2/3 200 217 - - ---- 1/1/0/0/0 0/0 "GET / HTTP/1.1"',
], ids=["json", "haproxy"])
def test_an_access_log_without_errors_is_known(log, line):
    log.add(line + "\n")
    assert log.audit().state == "ok"


def test_odd_lines_do_not_make_a_known_format_unknown(log):
    log.add("INFO a\n")
    log.audit()
    log.add("a stray line\n")
    assert log.audit().state == "ok"


def test_a_cursor_of_the_first_release_is_continued(log):
    log.add("ERROR old\n")
    log.cursor = log.audit().cursor.removesuffix(" known")
    assert len(log.cursor.split()) == 6
    log.add("ERROR new\n")
    assert log.audit().evidence == ["1x ERROR new"]


def test_a_glob_keeps_a_place_in_each_file_and_leaves_out_rotated_ones(log):
    def audit():
        report = log.machine.run("log", log.cursor, log=f"{log.machine.folder}/*.log*")
        log.cursor = report.cursor
        return report.state, [line for line in report.evidence if line[0].isdigit()]
    assert audit() == ("unknown", [])
    log.add("ERROR old\n")
    (log.machine.folder / "my db.log").write_text("INFO a\n")
    assert audit() == ("warning", ["1x ERROR old"])
    assert audit() == ("ok", [])
    log.add("ERROR before\n")
    rename(log.path)
    log.add("INFO b\n")
    (log.machine.folder / "new.log").write_text("FATAL new\n")
    assert audit() == ("critical", ["1x FATAL new", "1x ERROR before"])
    assert audit() == ("ok", [])


def test_a_line_that_only_holds_the_word_is_no_error(log):
    log.add((HERE / "no-errors.txt").read_text())
    report = log.audit()
    assert (report.state, report.evidence) == ("ok", [])


def test_errors_are_grouped_with_counts_and_a_sample(log):
    for n in range(12):
        log.add(f"2024-05-01 12:00:{n:02} ERROR job {n * 977:x}1 for 'u{'x' * n}' failed in /srv/{'y' * n}\n")
    log.add("2024-05-01 12:01:00 INFO fine\n2024-05-01 12:01:01 FATAL out of memory\n")
    report = log.audit()
    assert report.state == "critical"
    assert report.message == "app.log: 13 errors, 1 fatal (2 patterns) in the whole file (14 lines)"
    assert report.evidence == ["1x 2024-05-01 12:01:01 FATAL out of memory",
                               "12x 2024-05-01 12:00:00 ERROR job 01 for 'u' failed in /srv/"]


def test_errors_can_be_ignored(log):
    log.add("ERROR known\nERROR old news\n")
    report = log.audit(log_ignore="known$|^ERROR old")
    assert report.state == "ok"
    assert report.message == "app.log: no errors in the whole file (2 lines); 2 ignored"


@pytest.mark.parametrize("content, sample", [
    pytest.param(b"INFO a\r\nERROR boom\r\n", "ERROR boom", id="crlf"),
    pytest.param(b"\xef\xbb\xbfERROR boom\n", "ERROR boom", id="bom"),
    pytest.param(b"\x1b[1;31mERROR\x1b[0m boom\n", "ERROR boom", id="colour"),
    pytest.param(b"INFO a\n" + b"\0" * 99999 + b"ERROR boom\n", "ERROR boom", id="nul"),
    pytest.param(b"ERROR \xff\xc3 \xed\xa0\x80\x07boom\n", "ERROR ?? ??? boom", id="invalid"),
    pytest.param("ERROR größe 失败 🔥\n".encode(), "ERROR größe 失败 🔥", id="utf-8"),
    pytest.param("INFO a\r\nERROR boom\r\n".encode("utf-16"), "ERROR boom", id="utf-16"),
    pytest.param(b"INFO a\nERROR boom", "ERROR boom", id="no-last-newline"),
    pytest.param(b"ERROR " + b"x" * 3_000_000 + b"\n", "ERROR " + "x" * 291 + "...", id="huge-line"),
    pytest.param(gzip.compress(b"INFO a\nERROR boom\n"), "ERROR boom", id="gzip"),
    pytest.param(b"ERROR no db://ann:secret@db/x\n", "ERROR no db://***@db/x", id="password"),
])
def test_awkward_content(log, content, sample):
    log.add(content)
    assert log.audit().evidence == [f"1x {sample}"]
    assert log.audit().message == "app.log: no errors in the 0 lines since the last audit"


@pytest.mark.parametrize("name", ["-n", "my app.log", "a=b", "$(x)*'\\t&", "LINES"])
def test_awkward_names(machine, name):
    (machine.folder / name).write_text("ERROR boom\n")
    assert machine.run("log", log=name).message == f"{name}: 1 error (1 pattern) in the whole file (1 line)"


@pytest.mark.parametrize("make, words", [
    (lambda path: None, "no such file"),
    (os.mkdir, "not a regular file"),
    (os.mkfifo, "not a regular file"),
    (lambda path: path.write_bytes(gzip.compress(b"INFO a\n" * 99)[:-9]), "damaged"),
    (lambda path: path.write_bytes(b"\xfd7zXZ\0"), "not a text or gzip file"),
    (lambda path: path.touch(0), "access is denied"),
])
def test_a_log_that_cannot_be_read_is_unknown(log, make, words):
    log.machine.unprivileged = True
    make(log.path)
    report = log.audit()
    assert report.state == "unknown"
    assert report.message.startswith("app.log: ") and words in report.message


@pytest.mark.full
@pytest.mark.parametrize("closed", ["logs", "logs/app", "logs/app/app.log"])
def test_denied_access_names_the_group(machine, closed):
    (machine.folder / "logs/app").mkdir(parents=True)
    (machine.folder / "logs/app/app.log").touch()
    shutil.chown(machine.folder / closed, "daemon", "adm")
    (machine.folder / closed).chmod(0o750)
    shell = os.readlink(machine.bin / "sh") + (" sh" if "busybox" in os.readlink(machine.bin / "sh") else "")
    machine.install("sh", f'exec /usr/bin/setpriv --bounding-set=-all --clear-groups {shell} "$@"')
    report = machine.run("log", log="logs/app/app.log")
    assert report.state == "unknown"
    assert report.message.endswith("add this user to the group adm")


def test_only_new_lines_are_read(log):
    log.add("ERROR old\n")
    log.audit()
    log.add("INFO a\nERROR new\n")
    report = log.audit()
    assert report.message == "app.log: 1 error (1 pattern) in the 2 lines since the last audit"
    assert report.evidence == ["1x ERROR new"]


@pytest.mark.parametrize("first, second, found", [
    ("12:00 ER", "ROR boom\n", [0, 1]), ("12:00 ERROR bo", "om\n", [1, 0]),
    ("INFO no ", "ERROR here\n", [0, 0]),
])
def test_a_half_written_line_counts_once(log, first, second, found):
    log.add("INFO a\n" + first)
    assert len(log.audit().evidence) == found[0]
    assert log.audit().state == "ok"
    log.add(second)
    assert len(log.audit().evidence) == found[1]


def rename(path):
    path.rename(f"{path}.1")


def copy_and_truncate(path):
    shutil.copy2(path, f"{path}-20240501")
    path.write_bytes(b"")


def compress(path):
    rename(path)
    subprocess.run(["gzip", f"{path}.1"], check=True)


@pytest.mark.parametrize("before", ["ERROR old\n", ""])
@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, compress])
def test_the_rest_of_a_rotated_log_is_read(log, rotate, before):
    log.add("ERROR ancient\n")
    log.path.rename(f"{log.path}.9")
    log.add(before)
    log.audit()
    log.add("ERROR before\n")
    rotate(log.path)
    log.add("ERROR after\n")
    report = log.audit()
    assert report.evidence == ["1x ERROR after", "1x ERROR before"]
    assert report.message.endswith("2 lines since the last audit, across a rotation")
    assert log.audit().state == "ok"


@pytest.mark.parametrize("before", ["INFO old\n", ""])
@pytest.mark.parametrize("is_gone, state", [(True, "unknown"), (False, "ok")])
def test_a_log_whose_rotated_file_is_gone_is_unknown_once(log, before, is_gone, state):
    log.add(before)
    log.audit()
    rename(log.path)
    log.add("INFO after\n")
    if is_gone:
        os.unlink(f"{log.path}.1")
    assert (log.audit().state, log.audit().state) == (state, "ok")


def test_two_rotations_between_audits(log):
    log.add("ERROR old\n")
    log.audit()
    for text, suffix in ("ERROR a\n", 2), ("ERROR b\n", 1):
        log.add(text)
        log.path.rename(f"{log.path}.{suffix}")
    log.add("")
    assert log.audit().evidence == ["1x ERROR a", "1x ERROR b"]


@pytest.mark.parametrize("content", ["ERROR b\n", "ERROR b\nINFO a\n", "ERROR b\nINFO much longer\n"])
def test_a_log_rewritten_in_place_is_read_from_its_start(log, content):
    log.add("INFO aa\nINFO a\n")
    log.audit()
    log.path.write_text(content)
    report = log.audit()
    assert report.evidence == ["1x ERROR b"]
    assert "rotated or rewritten" in report.message


@pytest.mark.parametrize("cursor", ["junk", "journal 1", "file 1 09 08 a 1", "file 1 $(x) 1 a 1"])
def test_a_foreign_cursor_starts_afresh(log, cursor):
    log.add("ERROR boom\n")
    log.cursor = cursor
    assert log.audit().message == "app.log: 1 error (1 pattern) in the whole file (1 line)"


def test_only_the_tail_of_a_huge_log_is_read_at_first(log):
    log.add("ERROR old\n")
    os.truncate(log.path, 50 << 30)
    log.add("\nERROR new\n")
    report = log.audit()
    assert report.message == "app.log: 1 error (1 pattern) in the last 4 MiB (1 line) of 50.0 GiB"
    log.add("ERROR newer\n")
    assert log.audit().evidence == ["1x ERROR newer"]


def test_what_goes_unread_is_said(log):
    log.add("INFO a\n")
    log.audit()
    log.add(("INFO " + "a" * 1018 + "\n") * 3072)
    finding = log.audit(log_limit=1)
    assert "1024 lines since the last audit; 2.0 MiB more went unread" in finding.message
    assert (finding.state, log.audit(log_limit=1).state) == ("unknown", "ok")


def test_endless_patterns_give_bounded_evidence(log):
    letters = str.maketrans("0123456789", "ghijklmnop")
    log.add("".join(f"ERROR {str(n).translate(letters)}\n" for n in range(3000)))
    report = log.audit()
    assert "3000 errors (at least 1000 patterns)" in report.message
    assert report.evidence[15:] == ["2985 more errors not shown"]


@pytest.fixture
def journal(machine):
    """Adds (age in seconds, priority, message) entries to real journal files, for the real journalctl."""
    folder = machine.folder / "journal"
    folder.mkdir()
    machine.systemd(True)
    machine.install("journalctl", f'exec /usr/bin/env PATH=/usr/bin:/bin journalctl -D {folder} "$@"')

    def add(*entries):
        export = "".join(
            f"__REALTIME_TIMESTAMP={(now := int((time.time() - age) * 1e6))}\n__MONOTONIC_TIMESTAMP={now}\n"
            f"_BOOT_ID={'1' * 32}\nPRIORITY={priority}\n_HOSTNAME=web\nSYSLOG_IDENTIFIER=app\n"
            f"MESSAGE={text}\n\n"
            for age, priority, text in entries)
        subprocess.run(["/lib/systemd/systemd-journal-remote", "-o", folder / "system.journal", "-"],
                       input=export.encode(), check=True, capture_output=True)
    return add


@pytest.mark.full
def test_an_empty_journal_folder_is_skipped(machine, journal):
    report = machine.run("log")
    assert report.state == "skipped"
    assert "--var logs=" in report.message


@pytest.mark.full
def test_the_journal_is_read_for_a_day_and_then_from_the_last_audit(machine, journal):
    journal((90000, 3, "too old"), (60, 3, "disk 1 failed"), (50, 2, "disk 2 failed"), (40, 4, "an error"))
    first = machine.run("log")
    assert (first.state, first.message) == (
        "critical", "journal: 2 errors, 1 fatal (1 pattern) in the last 24 hours")
    assert first.evidence[0].startswith("2x ") and first.evidence[0].endswith("web app: disk 2 failed")

    second = machine.run("log", first.cursor)
    assert (second.state, second.message) == ("ok", "journal: no errors in the entries since the last audit")

    journal((30, 3, "fan failed"))
    third = machine.run("log", second.cursor)
    assert third.message == "journal: 1 error (1 pattern) in the entries since the last audit"
    journal((20, 6, "fan is back"))
    assert machine.run("log", third.cursor).state == "ok"


@pytest.mark.full
def test_a_flooded_journal_says_what_was_read(machine, journal):
    journal(*[(60, 3, "again")] * 20100)
    assert machine.run("log").message == ("journal: 20000 errors (1 pattern) in the last 24 hours "
                                          "(only the newest 20000 were read)")


@pytest.mark.full
def test_a_closed_journal_names_the_group(machine, journal):
    journal((60, 3, "boom"))
    (machine.folder / "journal/system.journal").chmod(0)
    machine.unprivileged = True
    report = machine.run("log")
    assert report.state == "unknown"
    assert "group systemd-journal" in report.message
