"""The web console's screens, in Chromium, against a real broker and workers."""

import os
import signal

import acp
import pytest
from backlogs import add, run_words
from blueprints import user_config, write
from crew import Repository
from machines import join, listen
from squad import LONG_PATIENCE, wait_for
from web import Console
from wire import Wire

pytestmark = pytest.mark.full

# WebDriver's codes for keys. Selenium is imported late, because only the full tests install it.
CONTROL, ENTER, BACKSPACE, DOWN, RELEASE = "\ue009", "\ue007", "\ue003", "\ue015", "\ue000"
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
RECORD_NOTIFICATIONS = """window.notified = [];
document.hasFocus = () => false;
window.Notification = class { static permission = 'granted';
  constructor(title) { notified.push(title); } };"""


@pytest.fixture(scope="module")
def chromium():
    from browser import Browser
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium, squad):
    chromium.look(1280, 900)
    yield chromium
    ran, faults = chromium.script("return window.ran"), chromium.faults()
    chromium.open("about:blank")
    assert (ran, faults) == (None, [])


def assert_usable(browser):
    """The screen fits a phone, has no element that was built from data, and passes axe-core's rules."""
    browser.look(390, 844, "dark")
    browser.wait(lambda: browser.script("return document.documentElement.scrollWidth") == 390, "it to fit")
    assert browser.all("main :is(img, script, iframe, a[href^=javascript])") == []
    browser.expect_accessible()
    browser.look(1280, 900)
    browser.expect_accessible()


def test_a_run_goes_from_its_goal_to_the_users_branch(squad, browser, github):
    repository = Repository.create(squad, {"a.txt": "one\ntwo\nthree\n"})
    squad.env.update(github.variables())
    agent = squad.new_puppet()
    user_config(squad, f"agent: command\nargv: {[str(word) for word in agent.argv]}\n")
    browser.open(Console(squad).url, "Nothing needs you")
    assert "token" not in browser.driver.current_url and "key" not in browser.driver.current_url
    browser.click("Start a team")
    browser.type("Goal", f"Change a.txt {MARKUP}")
    browser.type("Blueprint", "solo")
    browser.click("Agent, budget and other settings")
    browser.type("Budget", "lots")
    browser.click("Propose a team")
    browser.expect("'lots'")
    browser.type("Budget", CONTROL, "a", RELEASE, BACKSPACE)
    browser.type("Gate", "test -s a.txt", ENTER)
    browser.expect("Make the change", "test -s a.txt", "Sandbox", without=["'lots'"])
    assert_usable(browser)
    assert squad.json("team", "list") == []
    browser.click("Start this team")

    turn = agent.turn("task")
    browser.expect(MARKUP, "Task graph", "Timeline", "busy")
    assert_usable(browser)
    name = "<img src=x onerror=ran=1>.txt"
    turn.sh('sed -i s/two/2/ a.txt; echo "$1" >"$2"', MARKUP, name)
    browser.click("Changes")
    browser.expect("No work is completed yet")
    turn.end("Done")
    browser.expect(name, MARKUP, "Resume…")
    browser.all(".lines")[1].send_keys(DOWN, DOWN, DOWN, ENTER)
    browser.expect("a.txt:2")
    browser.press(f"Spell it out {MARKUP}", CONTROL, ENTER)
    browser.expect("1 comment not sent", "for engineer")
    browser.click("Line 1")
    browser.press("Never mind", CONTROL, ENTER)
    browser.expect("2 comments not sent")
    assert_usable(browser)
    browser.click("Drop")
    browser.expect("1 comment not sent", without=["Never mind"])
    browser.click("Send to the authors")
    fix = agent.turn("task")
    assert "Spell it out" in fix.prompt and "Never mind" not in fix.prompt
    fix.sh("sed -i s/2/TWO/ a.txt")
    fix.end("I spelt it out")
    browser.click("1 earlier comment")
    browser.expect("I spelt it out", "TWO", "Resume…")

    browser.click("Pull request…")
    browser.click("Push and open")
    browser.expect("origin")
    github.become_origin()
    browser.type("Title", "Spell numbers", ENTER)
    browser.expect("The pull request is open: Spell numbers")
    assert [request["title"] for request in github.api("pulls")] == ["Spell numbers"]

    browser.click("Merge…")
    browser.click("Squash into one commit")
    browser.type("Commit message", "Spell two")
    browser.click("Merge", within=".panel")
    browser.expect("Merged into main")
    assert repository.show("main", "a.txt") == "one\nTWO\nthree"
    assert repository.git("log", "--format=%s", "main").splitlines() == ["Spell two", "Change"]


def test_the_keyboard_alone_starts_approves_and_merges_and_never_loses_its_place(squad, browser):
    repository = Repository.create(squad, {"a.txt": "one\n"})
    agent = squad.new_puppet()
    user_config(squad, f"agent: command\nplan: true\nargv: {[str(word) for word in agent.argv]}\n")
    browser.open(Console(squad).url, "Nothing needs you")
    browser.tab_to("Start", ENTER)
    assert browser.focus() == ("main", "Start a team")
    browser.expect("solo")
    browser.tab_to("Goal", "Change a.txt")
    browser.tab_to("Blueprint", "solo")
    browser.tab_to("Propose a team", ENTER)
    browser.wait(lambda: browser.focus() == ("article", "The proposal"), "the proposal's focus")
    browser.expect("the setting Budget sets one")
    browser.tab_to("Start this team", ENTER)

    agent.turn("plan").end("Add a line")
    browser.expect("Add a line")
    browser.tab_to("Approve", ENTER)
    browser.expect(without=["Reject"])
    browser.wait(lambda: browser.focus()[1].startswith("Overview · "), "the focus to stay on the screen")
    turn = agent.turn("task")
    turn.sh("echo two >>a.txt")
    turn.end("Done")
    browser.expect("Review the changes")
    browser.tab_to("Review the changes", ENTER)
    assert browser.driver.title.startswith("Changes · ")
    browser.expect("Merge…")
    browser.tab_to("Changes to a.txt", DOWN, DOWN)
    assert browser.focus() == ("button", "Added line 2")
    assert browser.script("return document.activeElement.ariaDescription") == "two"
    browser.press(ENTER)
    browser.tab_to("Discard", ENTER)
    assert browser.focus() == ("button", "Added line 2")
    browser.tab_to("Pull request…", ENTER)
    browser.tab_to("Merge…", ENTER)
    browser.expect("Into your branch", without=["Base branch"])
    browser.tab_to("Into your branch", ENTER)
    browser.wait(lambda: browser.focus()[0] == "status", "the outcome's focus")
    assert repository.show("main", "a.txt") == "one\ntwo"


def test_work_in_progress_is_shown_live_and_takes_comments(squad, browser):
    Repository.create(squad, {"a.txt": "one\ntwo\nthree\n"})
    squad.team()
    turn = squad.busy("ann", "--worktree")
    turn.sh("sed -i s/two/2/ a.txt")
    console = Console(squad)
    browser.open(f"{console.origin}/teams/t/changes?token={console.token}", "No work is completed yet")
    browser.click("ann", within=".empty")
    browser.click("Added line 2")
    browser.press("Is this")
    turn.sh("echo four >>a.txt")
    browser.expect("+2 −1")
    browser.press(" right?", CONTROL, ENTER)
    browser.expect("Sent to ann")
    assert squad.json("messages")[-1]["text"] == "About a.txt:2:\n\n    2\n\nIs this right?"

    turn.call("TaskUpdate", taskId=turn.task, status="failed")
    turn.end("I gave up")
    browser.click("All completed work")
    browser.expect("No work is completed yet", without=["working"])
    browser.find("ann", ".filters a")


def test_whatever_needs_the_user_is_answered_on_one_screen(squad, browser):
    squad.team(name="other")
    acp.spawn(squad, "cy", [["job", ["sh", "echo allowed"], ["await_cancel"]]], "--permissions", "ask")
    squad.add("job")
    squad.await_approval()
    squad.team()
    squad.env["SQUADBUS_TEAM"] = "t"
    planning, asking = squad.busy("ann", "--plan"), squad.busy("bob")
    browser.open(Console(squad).url, "echo allowed")
    browser.script(RECORD_NOTIFICATIONS)

    planning.end(f"# Steps\n\n1. **Read** {MARKUP}\n"
                 "2. [Go](javascript:window.ran=1) ![i](http://127.0.0.1:1/i)")
    browser.expect(f"Read {MARKUP}", without=["**"])
    plan = "[aria-label='plan from ann']"
    browser.type("Feedback", "Add a", within=plan)
    asking.begin_call("AskLead", question="Which store?", options=["Redis", "1"])
    browser.expect("Which store?")
    browser.press(" test")
    assert browser.script("return notified") == ["Plan from ann in t", "Question from bob in t"]
    assert browser.driver.title == "(3) Needs you · squadbus"
    assert_usable(browser)

    browser.click("Reject", within=plan)
    again = squad.puppets[0].turn("plan")
    assert "Add a test" in again.prompt
    browser.click("1", within="[aria-label='question from bob']")
    assert asking.finish_call()["answer"] == "1"
    browser.click("Always allow")
    wait_for(lambda: not squad.json("approvals", "--team", "other"), "the permission")

    again.end("A better plan")
    browser.expect("revision 2")
    browser.type("Feedback", "Half a thought")
    squad.lead("approve", squad.await_approval()["id"])
    browser.expect("answered elsewhere")
    assert browser.field("Feedback").get_attribute("value") == "Half a thought"
    browser.click("Discard")
    browser.expect("Nothing needs you")


def test_a_team_is_steered_through_restarts_of_the_broker_and_the_server(squad, browser):
    squad.team()
    turn = squad.busy("ann")
    squad.shell("sh")
    failing = squad.add(MARKUP, "--command", "test -e fixed")
    console = Console(squad, "--team", "t")
    browser.open(console.url, "1\nfailed")
    browser.click("ann")
    turn.say(f"Reading {MARKUP}\n")
    browser.expect(f"Reading {MARKUP}", "Told:")
    browser.type("Message", "Use the")

    squad.lead("broker", "stop")
    browser.expect("Reconnecting: the broker does not answer")
    squad.lead("broker", "start")
    browser.expect(without=["Reconnecting"])
    os.kill(squad.broker_pid(), signal.SIGKILL)
    turn.say("After the broker\n")
    browser.expect("After the broker", without=["Reconnecting"])
    console.stop()
    browser.expect("Reconnecting to the console")
    turn.say("After the server\n")
    console.start()
    browser.expect("signed out")
    browser.visit_in_another_tab(console.url, "Members")
    browser.expect("After the server", without=["Reconnecting", "signed out"])
    assert browser.text().count("Reading") == 1
    assert_usable(browser)

    browser.press(" cache")
    browser.driver.refresh()
    browser.type("Message", CONTROL, ENTER)
    browser.expect("Sent to ann")
    assert [(sent["to"], sent["text"]) for sent in squad.json("messages")][-1] == ("ann", "Use the cache")
    turn.call("SendMessage", to="lead", message=MARKUP + " \u202e")
    browser.click("Interrupt")
    turn.await_exit()
    browser.click("Messages")
    browser.expect("ann to lead", MARKUP + " \\u202e")
    assert_usable(browser)
    browser.click("Mark as read")
    wait_for(lambda: not squad.json("status")["unread"], "the messages to be read")

    browser.click("Tasks")
    browser.click("Failed")
    browser.click(MARKUP)
    browser.expect("test -e fixed")
    (squad.work / "fixed").touch()
    browser.click("Retry")
    squad.await_task(failing, "completed")
    browser.click("Stop…")
    browser.click("Kill")
    browser.expect("t cancelled", "Resume…")
    browser.open(f"{console.origin}/teams/none#key=made-up", "There is no team none")
    assert_usable(browser)

    viewer = Console(squad, "--read-only", "--team", "t")
    browser.open(viewer.url, "read-only", "Members", without=["Resume", "Start"])


def test_failed_and_stuck_backlog_items_need_the_user(squad, browser):
    Repository.create(squad)
    add(squad, "Change nothing", ":")
    console = Console(squad)
    browser.open(f"{console.origin}/backlog?token={console.token}", "Change nothing")
    browser.script(RECORD_NOTIFICATIONS)
    squad.lead(*run_words(), status=1, patience=LONG_PATIENCE)
    browser.wait(lambda: browser.script("return notified") == ["Backlog item 1 has failed"], "the news")
    plan = write(squad.user_home / "plan.md", "1. [ ] First\n2. [ ] Second\n")
    squad.lead("backlog", "add", "--file", plan)
    squad.lead("backlog", "cancel", 2)
    browser.wait(lambda: browser.script("return notified")[1:] == ["Backlog item 3 is stuck"], "more news")
    assert browser.driver.title == "(2) Backlog · squadbus"
    browser.click("Needs you")
    browser.expect("Change nothing failed", "Second stuck")
    assert_usable(browser)
    browser.click("Start anyway")
    browser.expect("Item 3 is queued", without=["Second"])
    browser.click("Cancel")
    browser.expect("Nothing needs you")
    assert browser.driver.title == "Needs you · squadbus"


def test_the_backlog_and_the_servers(squad, browser):
    Repository.create(squad)
    listen(squad)
    for host in ("web1", "web2"):
        join(squad, host, labels=["role=web"])
    check = 'echo "$MACHINE is slow"; echo "<script>window.ran=1</script>"; exit 1'
    user_config(squad, f"check:\n  page: '{check}'\n")
    browser.open(Console(squad).url, "Needs you")
    browser.click("Backlog")
    browser.expect("The backlog is empty")
    browser.type("New item", MARKUP, CONTROL, ENTER)
    browser.expect(f"{MARKUP} queued")
    browser.click("Cancel")
    squad.lead("backlog", "add", "From the terminal")
    browser.expect("From the terminal queued", f"{MARKUP} cancelled")
    assert_usable(browser)
    browser.click("Cancelled")
    browser.click("Retry")
    browser.expect("No item is cancelled", "only while lead backlog run")
    Wire(squad).call("backlog_update", repository=str(squad.work), queue={"notice": f"Held up by {MARKUP}"})
    browser.click("Needs you")
    browser.expect(f"Held up by {MARKUP}", without=["Nothing needs you"])

    browser.click("Servers")
    browser.expect("No audit has run", "role=web")
    browser.click("Run an audit…")
    browser.click("Propose a team")
    browser.click("Start this team")
    browser.expect("Findings")
    browser.click("Servers")
    browser.expect("By host", "web1 is slow", "<script>window.ran=1</script>")
    browser.click("web2", within=".grid")
    assert "web2 is slow" in browser.all("details[open]")[0].text
    assert_usable(browser)
    browser.click("History")
    browser.expect("page: web1 is slow", without=["By host"])
    browser.click("web2")
    browser.expect("Only web2", "page: web2 is slow", without=["web1 is slow"])
    browser.all("tr:has(.pill.warning) summary")[0].click()
    assert_usable(browser)
    browser.look(390, 844)
    assert browser.script("return document.querySelector('.long').getBoundingClientRect().right") <= 390
    browser.look(1280, 900)
    browser.click("Silences")
    for name, text in {"Check": "page", "Host": "web*", "For": "2h", "Reason": MARKUP}.items():
        browser.type(name, text)
    browser.click("Silence")
    browser.expect("page@web*", MARKUP)
    assert [silence["reason"] for silence in squad.json("audit", "silences")] == [MARKUP]
    assert_usable(browser)
    browser.click("End")
    browser.expect("No check is silenced")
