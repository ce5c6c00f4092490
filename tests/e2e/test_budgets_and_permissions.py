"""What an agent may spend and which tools it may use."""

import pytest
from acp import await_approval, await_logs, install_as, logs, notices, spawn
from squad import wait_for


def test_a_members_budget_pauses_it_until_the_lead_gives_more(squad):
    squad.team()
    spawn(squad, "a", [["job", ["cost", 1.5], ["await_cancel"]],
                       ["go on with it", ["cost", 4], ["complete", 1]]], "--budget", "1usd")
    squad.add("job", "--attempts", "1")
    approval = await_approval(squad)
    assert approval["kind"] == "decision" and "1usd (1.50usd)" in approval["text"]
    member = squad.await_member("a", "waiting")
    assert (member["cost"], member["context_percent"], member["task"]) == ("1.50usd", 25, "1")
    squad.lead("wait", status=6)
    squad.lead("approve", approval["id"], "--budget", "3usd")
    squad.await_task(1, "completed")
    assert squad.json("approvals") == [] and squad.json("result")["cost"] == "4.00usd"


def test_a_member_that_gets_no_more_stops_and_another_takes_its_task(squad):
    squad.team()
    spawn(squad, "a", [["job", ["use", 2500]], ["still open", ["await_cancel"]]],
          "--budget", "2kTok")
    squad.add("job", "--attempts", "1")
    squad.lead("reject", await_approval(squad)["id"], "enough")
    assert "budget" in squad.await_member("a", "stopped")["reason"]
    spawn(squad, "b", [["job", ["complete", 1]]])
    squad.await_task(1, "completed")


def test_a_teams_budget_counts_all_members_at_the_given_price(squad):
    squad.team("--budget", "1usd", "--price", "acp=2/10")
    spawn(squad, "a", [["job", ["use", 300_000], ["complete", 1]]])
    spawn(squad, "b", [["job", ["use", 300_000], ["complete", 2]]])
    squad.await_task(squad.add("job", "--owner", "a"), "completed")
    wait_for(lambda: squad.member("a")["cost"] == "0.6000usd")
    assert squad.json("approvals") == []
    squad.add("job", "--owner", "b")
    approval = await_approval(squad)
    squad.add("held", "--owner", "a")
    assert squad.member("a")["state"] == "waiting"
    squad.lead("reject", approval["id"], "enough")
    squad.await_task(3, "deferred")


def test_the_lead_is_told_once_of_an_agent_that_does_not_report_what_its_budget_counts(squad):
    squad.team("--budget", "1Mtok")
    spawn(squad, "mute", [["first", ["complete", 1]], ["second", ["complete", 2]]])
    spawn(squad, "costless", [["job", ["use", 10], ["complete", 3]]], "--budget", "1usd")
    spawn(squad, "counted", [["job", ["use", 10], ["cost", 0], ["complete", 4]]], "--budget", "1usd")
    for subject, name in ("first", "mute"), ("second", "mute"), ("job", "costless"), ("job", "counted"):
        squad.await_task(squad.add(subject, "--owner", name), "completed")
        squad.await_member(name, "idle")
    assert [line.split(";")[0] for line in notices(squad).splitlines() if "budget" in line] == [
        "mute: its agent has reported no tokens, so the budget of 1Mtok does not limit it",
        "costless: its agent has reported no cost, so the budget of 1usd does not limit it"]
    spawn(squad, "planner", [["Make a plan", ["say", "plan"]]], "--plan")
    squad.add("job", "--owner", "planner")
    approved = squad.lead("approve", await_approval(squad)["id"], "--budget", "1ktok")
    assert "planner has reported no tokens so far" in approved.stderr


def test_a_plans_budget_counts_from_its_approval(squad):
    squad.team()
    spawn(squad, "a", [["Make a plan", ["use", 5000], ["say", "plan"]], ["approved", ["use", 600]],
                       ["still open", ["use", 600],
                        ["tool", "SendMessage", {"to": "lead", "message": "More?"}]]], "--plan")
    squad.add("job")
    squad.lead("approve", await_approval(squad)["id"], "--budget", "1000tok")
    approval = await_approval(squad)
    assert "The plan for task 1" in approval["text"] and "1200 tokens" in approval["text"]
    squad.lead("reject", approval["id"], "enough")
    assert "budget of 1000tok" in squad.await_task(1, "failed")["error"]
    squad.await_member("a", "idle")


@pytest.mark.parametrize("resumes, cost", [(True, "3.00usd"), (False, "4.00usd")])
def test_an_agents_total_cost_goes_on_only_in_the_same_conversation(squad, resumes, cost):
    squad.env |= {} if resumes else {"ACP_CANNOT_LOAD": "1"}
    squad.team()
    spawn(squad, "a", [["Make a plan", ["say", "plan"], ["cost", 1]],
                       ["approved", ["cost", 3], ["complete", 1]]], "--plan")
    squad.add("job")
    squad.lead("approve", await_approval(squad)["id"])
    squad.await_task(1, "completed")
    assert squad.await_member("a", "idle")["cost"] == cost


def test_a_budget_that_cannot_be_kept_is_refused(squad):
    def refusal(*words):
        return squad.refused(*words, status=2)["message"]

    for budget in ("5", "0usd", "-1usd", "2 bananas", "1e99tok", "9" * 30 + "usd"):
        assert "2Mtok" in refusal("team", "create", "t", f"--budget={budget}")
    assert "INPUT/OUTPUT" in refusal("team", "create", "t", "--price", "codex=cheap")
    install_as(squad, "codex", [])
    squad.team("--budget", "5usd")
    assert "--price codex=" in refusal("spawn", "a", "--agent", "codex")
    assert "takes no budget" in refusal("spawn", "a", "--agent", "command", "--budget", "1Mtok", "--", "true")


def test_without_a_sandbox_the_lead_is_asked_and_always_covers_one_command(squad):
    squad.team()
    steps = [["sh", "echo x >>same"], ["sh", "echo x >>same"], ["sh", "touch other"]]
    spawn(squad, "a", [["job", *steps], ["not that", ["complete", 1]]], "--sandbox", "none")
    squad.add("job")
    first = await_approval(squad)
    assert (first["kind"], first["text"]) == ("permission", "a asks to use Bash: echo x >>same")
    squad.lead("wait", status=6)
    assert squad.member("a")["state"] == "waiting"
    squad.refused("approve", first["id"], "--budget", "1usd", status=2)
    squad.lead("approve", first["id"], "--always")
    squad.lead("reject", await_approval(squad)["id"], "not that")
    squad.await_task(1, "completed")
    assert (squad.work / "same").read_text() == "x\nx\n" and not (squad.work / "other").exists()


def test_an_interrupt_withdraws_a_request_for_permission(squad):
    squad.team()
    spawn(squad, "a", [["job", ["sh", "touch made"]]], "--permissions", "ask")
    squad.add("job")
    await_approval(squad)
    squad.lead("interrupt", "a")
    wait_for(lambda: not squad.json("approvals"), "the request to be withdrawn")
    assert not (squad.work / "made").exists()


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_read_only_member_cannot_edit(squad, sandbox):
    squad.team()
    spawn(squad, "a", [["job", ["edit", "file"], ["complete", 1]]], "--read-only", "--sandbox", sandbox)
    squad.await_task(squad.add("job"), "completed")
    await_logs(squad, "a", "your role does not change files")
    assert list(squad.work.iterdir()) == []


def test_a_plans_approval_ends_with_its_task_although_the_turn_goes_on(squad):
    squad.team()
    spawn(squad, "a", [["approved your", ["edit", "covered"], ["complete", 1], ["edit", "late"],
                        ["sh", "touch later"], ["say", "all tried"]]], "--plan")
    squad.add("job")
    squad.lead("approve", await_approval(squad)["id"])
    assert "approved only until its task ended" in await_logs(squad, "a", "all tried")
    assert [path.name for path in squad.work.iterdir()] == ["covered"]


def test_an_edit_is_refused_exactly_where_anothers_lock_covers_it(squad):
    refused = ["src/a.c", "src/deep/b.h", "docs/new/page.md", "app/[id].tsx", "link/c.c", "dangling"]
    allowed = ["src/a.md", "docs2/page.md", "own/file"]
    (squad.work / "src").mkdir()
    (squad.work / "link").symlink_to("src")
    (squad.work / "dangling").symlink_to("src/d.c")
    squad.team()
    squad.shell("other")
    squad.add("hold", "--paths", "src/**/*.{c,h},docs,app/[id].tsx", "--command", "sleep 600")
    squad.await_task(1, "in_progress")
    spawn(squad, "a", [["job", *(["edit", path] for path in refused + allowed), ["complete", 2]]])
    squad.await_task(squad.add("job", "--paths", "own"), "completed")
    assert [path for path in refused + allowed if (squad.work / path).exists()] == allowed


def test_excluded_tools_are_refused(squad):
    squad.team()
    spawn(squad, "a", [["job", ["sh", "touch made"], ["tool", "TaskCreate", {"subject": "more"}],
                        ["complete", 1]]], "--exclude-tools", "bash,*Create")
    squad.await_task(squad.add("job"), "completed")
    await_logs(squad, "a", "may not use TaskCreate")
    assert "refused Bash" in logs(squad, "a") and not (squad.work / "made").exists()
