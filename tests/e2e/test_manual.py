"""The manual is true: its commands run, page by page and in order, and its links lead somewhere."""

import contextlib
import re

import pytest
from machines import host_states
from manual import PAGES, PROGRAMS, Page, calls
from manual_reader import Reader
from squad import wait_for

# The tables know a line by how it begins. These are not run, though their commands and flags are checked.
NOT_RUN = {
    "sudo -Hu squadbus lead": "needs the package's user and units",
    "sudo systemctl": "needs the package's units",
    "export SQUADBUS_JOIN_TOKEN=$(docker compose": "needs a container engine",
    "lead tour": "takes a person; test_examples.py plays one",
    "lead broker start --database": "needs PostgreSQL; test_failover.py has it",
    "lead web": "serves until it is ended; test_web_server.py runs it",
    "worker-shim call AskLead": "is run by an agent; test_questions.py does that",
    "lead host add": "needs servers with sshd; test_host_add.py has them",
    "lead takeover": "needs a terminal; test_takeover.py has one",
    "lead shell": "needs a terminal; test_takeover.py has one",
    "worker-shim takeover": "needs a terminal; test_takeover.py has one",
    "worker-shim shell": "needs a terminal; test_takeover.py has one",
    "lead backlog add --issues": "needs a forge; test_backlog.py has one",
    "kubectl": "needs a cluster",
    "lead spawn ann --agent claude --image": "needs a container engine and an image",
    "lead pr --create": "needs a forge; test_pull_request.py has one",
    "lead run feature --issue": "needs a forge; test_issues.py has one",
    "lead pr --watch": "needs a forge; test_pull_watch.py has one",
    "source <(lead completion zsh)": "is for zsh; test_reference.py types it there",
}
RUNNABLE = (*PROGRAMS, "git diff", "man -M", "source <(lead")
STATUSES = {
    "lead run audit": (0, 1),  # it depends on this machine's health
    "lead attach --report report.md": (1,),  # the page goes on to resume it
}
# What a page takes for granted, before a line.
ASSUMES = {
    ("agents.md", "lead approvals"): Reader.have_permission_requests,
    ("agents.md", "lead reject"): Reader.have_next_request,
    ("audit.md", "lead run audit --hosts all"): Reader.have_servers,
    ("blueprints.md", "lead blueprint check"): Reader.have_agent_script,
    ("deploy.md", "lead spawn"): Reader.have_team,
    ("failover.md", "lead broker status"): Reader.have_team,
    ("model-lead.md", "lead call Merge"): Reader.have_finished_run,
    ("model-lead.md", "lead approvals"): Reader.have_request_of_a_model,
    ("model-lead.md", "lead run ours.yaml"): Reader.have_ours,
    ("operations.md", "lead broker backup"): Reader.have_team,
    ("plans.md", "lead run implement --aa-ma"): Reader.have_milestone,
    ("questions.md", "lead approvals"): Reader.have_question,
    ("roles.md", "lead spawn"): Reader.have_team,
    ("runs.md", "lead run"): Reader.have_failing_release,
    ("runs.md", "lead resume"): Reader.have_fix,
    ("servers.md", "lead run audit"): Reader.have_other_servers,
    ("servers.md", "lead run release.yaml"): Reader.have_release,
    ("servers.md", "lead spawn builder"): Reader.have_team,
    ("settings.md", "lead trust"): Reader.have_ours_in_repository,
    ("squads.md", "lead run review"): Reader.have_topic,
}
# Lines that are typed on another machine, with the token that an earlier line has printed.
ELSEWHERE = {
    "worker-shim host --join TOKEN": ("web3", "lead host invite web3"),
    "worker-shim host --join token.txt": ("pod", "lead host invite pods"),
    "lead join": ("laptop", "lead invite laptop"),
}
# Each block that is not just a blueprint: how it begins, where it is saved, and what reads it at the end.
SETTINGS = ("~/.config/squadbus/config.yaml", "lead run feature Goal --dry-run")
FILES = {
    ("agent-descriptors.md", "title: My Agent"): (
        "~/.config/squadbus/agents/mine.yaml", "lead run solo Goal --agent mine --dry-run"),
    ("audit.md", "disk_warning"): ("~/servers.yaml", None),
    ("blueprints.md", "name: release-check"): ("release.yaml", None),
    ("blueprints.md", '{"key"'): (
        "tasks.jsonl", "lead team create t && lead spawn alice && lead task import tasks.jsonl"),
    ("display.md", "# ~/.config"): SETTINGS,
    ("plans.md", "# Totals"): ("TODO.md", None),
    ("roles.md", "tier:"): SETTINGS,
    ("roles.md", "---"): ("~/.config/squadbus/roles/proofreader.md", "lead role show proofreader"),
    ("settings.md", "agent:"): (".squadbus/config.yaml", "lead run feature Goal --dry-run"),
}
# The files that main has from its members, after the page.
MERGED = {"first-squad.md": {"by-backend", "by-frontend", "by-tester", "by-writer"},
          "code.md": {"by-backend", "by-tester"}, "model-lead.md": {"by-backend", "by-tester"}}


def look_up(table, text, page=None):
    for key, value in table.items():
        where, start = key if page else (None, key)
        if where == page and text.startswith(start):
            return value
    return None


def is_blueprint(text):
    return re.search(r"(?m)^tasks:", text)


def type_line(reader, line, printed):
    if place := look_up(ELSEWHERE, line):
        reader.go_to(place[0], next(out for earlier, out in printed.items() if earlier.startswith(place[1])))
    if line.startswith("worker-shim host"):
        def count_online():
            return list(host_states(reader.squad).values()).count("online")
        before, daemon = count_online(), reader.begin(line)
        wait_for(lambda: count_online() > before or daemon.poll() is not None, "the host to join")
        assert daemon.poll() is None, daemon.stderr.read()
    elif "--follow" in line:
        with reader.begin(line) as follower:
            assert follower.stdout.readline(), follower.stderr.read()
            follower.terminate()
    else:
        printed[line] = reader.run(line, look_up(STATUSES, line) or (0,))
        if line.startswith("lead run audit") and "--quiet" not in line:
            assert "Workers: " in printed[line], line


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if page.lines() or page.files()])
def test_a_reader_can_follow_the_page(squad, name):
    page, printed, checks = PAGES[name], {}, []
    with contextlib.closing(Reader(squad)) as reader:
        for number, text in enumerate(page.files()):
            path, check = look_up(FILES, text, name) or (f"~/{number}.yaml", None)
            assert look_up(FILES, text, name) or is_blueprint(text), f"FILES lacks this block:\n{text}"
            reader.save(path, text)
            checks.append(f"lead blueprint check {path}" if is_blueprint(text) else check)
        for line in page.lines():
            if look_up(NOT_RUN, line):
                continue
            assert line.startswith(RUNNABLE), f"NOT_RUN lacks this line: {line}"
            if prepare := look_up(ASSUMES, line, name):
                prepare(reader)
            type_line(reader, line, printed)
        for check in filter(None, checks):
            reader.run(check)
        assert MERGED.get(name, set()) <= set(reader.repository.files("main"))


def test_the_tables_know_only_lines_that_the_manual_has():
    lines = [(name, line) for name, page in PAGES.items() for line in page.lines() + page.files()]
    for key in (*NOT_RUN, *STATUSES, *ELSEWHERE, *ASSUMES, *FILES):
        page, start = key if isinstance(key, tuple) else (None, key)
        assert any(page in (None, name) and line.startswith(start) for name, line in lines), key


def known_flags(squad):
    """Those of each command, by its words."""
    def from_help(*words):
        with squad.popen(squad.bin / words[0], *words[1:], "--help") as process:
            return process.communicate()[0]

    known = {}
    for command in squad.json("help"):
        for name in filter(None, (command["name"], command["alias"])):
            known["lead", *name.split()] = {f"--{option['name']}" for option in command["options"]}
    helped = [("worker-shim", name) for name in re.findall(r"(?m)^  (\w+) ", from_help("worker-shim"))]
    for words in (*helped, ("squadbus-broker",)):
        known[words] = set(re.findall(r"--[\w-]+", from_help(*words)))
    return known


def test_every_command_and_flag_that_is_named_exists(squad):
    known, wrong = known_flags(squad), []
    families = {words[:length] for words in known for length in range(1, len(words))}
    for name, page in PAGES.items():
        for words in (words for text in page.lines() + page.spans() for words in calls(text)):
            flags = {word.partition("=")[0] for word in words if word.startswith("--")}
            flags -= {"--help", "--version"}
            plain = tuple(word for word in words if not word.startswith("--"))
            command = next((plain[:length] for length in (3, 2, 1) if plain[:length] in known), None)
            if not (flags <= known[command] if command else plain in families and not flags):
                wrong.append(f"{name}: {' '.join(words)}")
    assert wrong == []


def test_every_setting_is_listed(squad):
    known = known_flags(squad)
    flags = (known["lead", "run"] | known["lead", "session"]) - {"--team", "--json", "--help", "--manual"}
    table = PAGES["settings.md"].prose.partition("## The settings")[2].replace("_", "-").replace(".", "-")
    assert sorted(flag for flag in flags if f"`{flag[2:]}`" not in table) == []


def test_every_link_leads_somewhere():
    broken = []
    for name, page in PAGES.items():
        for link in page.links():
            file, _, anchor = link.partition("#")
            target = page.path.parent / file if file else page.path
            if not target.exists() or (anchor and anchor not in Page(target).anchors()):
                broken.append(f"{name}: {link}")
    assert broken == []


def test_the_readme_links_to_every_page():
    assert {f"docs/{name}" for name in PAGES} - set(PAGES["README.md"].links()) == {"docs/README.md"}
