"""The tour in each of its three forms, and every example blueprint."""

import os
import re
import signal
from pathlib import Path

import pytest
from blueprints import write
from crew import Crew, Repository, writes
from machines import join, listen
from screens import Screen
from squad import BIN, PATIENCE, ROOT, wait_for
from web import Console

EXAMPLES = BIN.parent / "share/squadbus/examples"


def assert_nothing_is_left(squad, output):
    assert not Path(re.search(r"/tmp/squadbus-tour\.\w+", output)[0]).exists()
    wait_for(lambda: not [argv for argv in squad.processes().values() if argv[0].startswith(str(squad.bin))],
             "the tour's processes to end")


def test_the_tour_answers_for_itself_and_uses_nothing_of_the_users(squad):
    repository = Repository.create(squad)
    write(squad.user_home / ".config/squadbus/config.yaml", "gate: 'false'\nnotify: touch ~/notified")
    write(squad.user_home / ".gitconfig", "[commit]\ngpgSign = true\n[gpg]\nprogram = false")
    before = repository.state(), sorted(squad.user_home.rglob("*"))
    hostile = {"SQUADBUS_TEAM": "mine", "SQUADBUS_READ_ONLY": "true", "GIT_DIR": str(squad.work / ".git"),
               "XDG_CONFIG_HOME": str(squad.user_home / ".config")}
    output = squad.lead("tour", env=hostile).stdout
    assert re.search("(?s)are scripted.*lead approve 1.*Which greeting.*lead answer 2.*stray comma.*"
                     r"\+name=\$\{1:-world\}.*lead merge --into main.*\nAhoy, Ada!\n", output), output
    assert "without it" not in output and not squad.home.exists()
    assert (repository.state(), sorted(squad.user_home.rglob("*"))) == before
    assert_nothing_is_left(squad, output)


def test_the_tour_in_the_console_takes_a_rejection_and_any_answer(squad):
    screen = Screen(squad).lead("tour")
    introduction = screen.expect("A tour of squadbus", "Press Enter to start")
    screen.press("Enter")
    screen.expect("Waiting for you: plan")
    screen.press("a")
    screen.expect("Approval 1", "Scripted. Approve")
    screen.press("n")
    screen.enter("Think again")
    screen.expect("Waiting for you: plan", "A model would now")
    screen.press("a")
    screen.expect("Approval 2", "A script has only one")
    screen.press("y")
    screen.expect("Waiting for you: question")
    screen.press("a")
    screen.expect("Approval 3", "Which greeting")
    screen.press("r")
    screen.enter('Grüß "$(dich)" %s\\')
    for step in ("to read the review", "to read the changes", "to merge them"):
        screen.expect(f"Press Enter {step}")
        screen.press("Enter")
    screen.expect('Grüß "$(dich)" %s\\, Ada!', "status=0")
    assert_nothing_is_left(squad, introduction)


def read_until(process, pattern):
    text = ""
    while not (match := re.search(pattern, text)):
        assert (line := process.stdout.readline()), text + process.stderr.read()
        text += line
    return match


class TourConsole(Console):
    """The web console that a tour has started."""

    def __init__(self, squad, tour):
        self.tour = tour
        super().__init__(squad)

    def start(self):
        self.port, token = read_until(self.tour, r"http://127.0.0.1:(\d+)/\?token=(\S+)").groups()
        self.signed = {"Authorization": f"Bearer {token}"}


def test_the_tour_in_a_browser(squad):
    browser = write(squad.folder / "browser", '#!/bin/sh\ncat "$1" >"$HOME/page"\n')
    browser.chmod(0o755)
    with squad.start("tour", "--web", env={"BROWSER": str(browser)}) as tour:
        console = TourConsole(squad, tour)
        for number, feedback in ((1, None), (2, "3")):
            wait_for(lambda: [each["id"] for each in console.get("approvals")] == [str(number)])
            console.post("decide", id=number, approve=True, feedback=feedback)
        output = tour.communicate(timeout=PATIENCE)[0]
    assert tour.returncode == 0 and "\nGood morning, Ada!\n" in output
    assert f"url=http://127.0.0.1:{console.port}/" in (squad.user_home / "page").read_text()
    assert_nothing_is_left(squad, output)


def test_a_tour_with_no_sandbox_says_so_and_one_that_is_ended_leaves_nothing(squad):
    write(squad.folder / "bin/bwrap", "#!/bin/sh\nexit 1\n").chmod(0o755)
    with squad.start("tour", "--web", env={"PATH": f"{squad.folder}/bin:{squad.env['PATH']}"}) as tour:
        read_until(tour, "the scripts run without it")
        console = TourConsole(squad, tour)
        wait_for(lambda: console.get("approvals"), "the plan")
        os.kill(tour.pid, signal.SIGTERM)
        output = tour.communicate(timeout=PATIENCE)[0]
    assert tour.returncode == 143
    assert_nothing_is_left(squad, output)


def upgrade_dependency(squad, path):
    repository = Repository.create(squad)
    crew = Crew(squad).start(path, "express 5", "--on-blocked", "wait")
    crew.turn("engineer", "plan").end("Change the lock file")
    squad.lead("approve", squad.await_approval()["id"])
    assert crew.play({"engineer": writes("lock", "5")}).report()["verdict"] == "approve"
    assert repository.show("squad/t", "lock") == "5"


def migrate_folders(squad, path):
    def migrate(turn):
        writes(re.search(r"Make this change in (\w+): Use dates", turn.prompt)[1] + "/code", "new")(turn)

    repository = Repository.create(squad, {"api/code": "old\n", "web/code": "old\n"})
    crew = Crew(squad).start(path, "Use dates", "--var", "folders=api,web")
    assert crew.play({"engineer": migrate}).report()["verdict"] == "approve"
    assert [repository.show("squad/t", f"{folder}/code") for folder in ("api", "web")] == ["new", "new"]


def fix_lint(squad, path):
    files = {"Makefile": "lint:\n\t! grep -H untidy code\n", "code": "untidy\n"}
    repository = Repository.create(squad, files)
    crew = Crew(squad).start(path).play({"fixer": writes("code", "tidy")})
    crew.report()
    assert "code:untidy" in crew.told[0].prompt and repository.show("squad/t", "code") == "tidy"
    squad.lead("merge", "--into", "main")
    squad.lead("run", path, "--yes", "--agent", "command", "--", "false")


def rolling_deploy(squad, path):
    listen(squad)
    log = squad.folder / "deployed"
    for name, ring in (("web1", "canary"), ("web2", "main")):
        home = Path(join(squad, name, labels=[f"ring={ring}"]).env["HOME"])
        write(home / "bin/deploy", f'echo "$host $1" >>{log}').chmod(0o755)
        write(home / "bin/healthy", "true").chmod(0o755)
    squad.lead("run", path, "v2", status=6)
    assert log.read_text() == "web1 v2\n"
    squad.lead("approve", "1")
    squad.lead("attach")
    assert log.read_text() == "web1 v2\nweb2 v2\n"


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "examples").glob("*.yaml")))
def test_an_example_does_what_it_says(squad, name):
    globals()[name.replace("-", "_")](squad, EXAMPLES / f"{name}.yaml")
