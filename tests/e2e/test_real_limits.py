"""The real CLIs under the limits of subscriptions and keys, as the vendors' own hosts report them."""

import time

import pytest
from acp import notices
from crew import Repository
from real_agents import call
from squad import LONG_PATIENCE, wait_for
from test_real_network import ACCOUNTS

pytestmark = pytest.mark.full
IN_FOUR_DAYS = int(time.time()) + 4 * 86400
RESET_DAY = time.strftime("%Y-%m-%d", time.gmtime(IN_FOUR_DAYS))


@pytest.fixture
def accounts(vendors):
    """`vendors = accounts(claude="login")`, after `offline` and before the squad's first command."""
    def start(**ways):
        variables, files = {"TZ": "UTC"}, {}
        for account in ways.items():
            variables |= ACCOUNTS[account][0]
            files |= ACCOUNTS[account][1]
        return vendors(variables, files)

    return start


def claude_headers(kind, **more):
    fields = {"status": "rejected", "reset": IN_FOUR_DAYS, "representative-claim": kind, **more}
    return {f"anthropic-ratelimit-unified-{name.replace('_', '-')}": value for name, value in fields.items()}


def claude_limit(kind, model=""):
    return {"host": "anthropic", "model": model, "status": 429, "headers": claude_headers(kind),
            "body": {"type": "error", "error": {"type": "rate_limit_error", "message": "No more."}}}


def codex_headers(limit="codex"):
    return {f"x-{limit}-primary-used-percent": 100, f"x-{limit}-primary-window-minutes": 10080,
            f"x-{limit}-primary-reset-at": IN_FOUR_DAYS}


def codex_limit(headers, model=""):
    return {"model": model, "status": 429, "headers": headers,
            "body": {"error": {"type": "usage_limit_reached", "resets_at": IN_FOUR_DAYS}}}


def complete(when, task):
    return call("TaskUpdate", when, taskId=str(task), status="completed")


def spawn(squad, agent, **models):
    for name, model in models.items():
        squad.lead("spawn", name, "--agent", agent, *(["--model", model] if model else []))


def await_limit(squad, name):
    return wait_for(lambda: "rate limit" in (why := squad.member(name)["waiting_for"] or "") and why,
                    f"{name} to wait for a limit")


def waiting(squad):
    return [member["name"] for member in squad.json("peers") if member["waiting_for"]]


def test_an_opus_limit_holds_opus_under_any_name_until_it_is_lifted(squad, offline, accounts):
    offline([complete("type-job", 2), complete("cut short by a limit", 1)], "claude")
    vendors = accounts(claude="login")
    vendors.limit(claude_limit("seven_day_opus", "opus"))
    squad.team()
    spawn(squad, "claude", alias="opus", named="claude-opus-4-6", small="sonnet")
    squad.add("think-job", "--owner", "alias", "--attempts", "1")
    why = await_limit(squad, "alias")
    assert "on opus" in why and RESET_DAY in why and "lead lift" in why and why in notices(squad)
    assert waiting(squad) == ["alias", "named"]
    squad.await_task(squad.add("type-job", "--owner", "small"), "completed")

    # Claude Code asks again although it knows of the limit, and the task is not told a second time.
    refused = len(vendors.asked(refused=True))
    squad.lead("lift")
    wait_for(lambda: len(vendors.asked(refused=True)) > refused, "another try")
    assert RESET_DAY in await_limit(squad, "alias")
    vendors.limit()
    squad.lead("lift")
    squad.await_task(1, "completed")
    assert squad.task(1)["attempts"] == 1 and squad.lead("logs", "alias").stdout.count("## Task 1") == 1


def test_a_weekly_limit_holds_every_model_of_claude(squad, offline, accounts):
    offline([], "claude")
    accounts(claude="login").limit(claude_limit("seven_day"))
    squad.team()
    spawn(squad, "claude", ann=None, bob="haiku")
    squad.lead("send", "ann", "hello")
    assert RESET_DAY in await_limit(squad, "bob")


@pytest.mark.parametrize("status, overage", [(529, "allowed"), (429, "allowed"), (529, "rejected")])
def test_a_passing_error_of_claude_does_not_take_the_subscriptions_reset(squad, offline, accounts, status,
                                                                         overage):
    offline([{"when": "> second", "times": 1, "status": status}], "claude")
    accounts(claude="login").limit({"headers": claude_headers("seven_day", overage_status=overage)})
    squad.team()
    spawn(squad, "claude", ann=None)
    for text in ("first", "second"):
        squad.lead("send", "ann", text, "--wait")
    assert "rate limit" in notices(squad) and RESET_DAY not in notices(squad)


def test_codex_goes_on_at_a_hundred_percent_with_credits(squad, offline, accounts):
    offline([{"when": "> second", "times": 1, "status": 429}], "codex")
    credits = {"x-codex-credits-has-credits": "true", "x-codex-credits-unlimited": "false"}
    accounts(codex="login").limit({"headers": codex_headers() | credits})
    squad.team()
    spawn(squad, "codex", ann=None)
    for text in ("first", "second"):
        squad.lead("send", "ann", text, "--wait")
    assert "rate limit" in notices(squad) and RESET_DAY not in notices(squad)


@pytest.mark.parametrize("headers, held", [
    (codex_headers(), ["ann", "bob"]),
    (codex_headers("codex-small") | {"x-codex-active-limit": "codex_small",
                                     "x-codex-small-limit-name": "Small"}, ["ann"]),
], ids=["account", "model"])
def test_a_usage_limit_of_codex_holds_what_its_id_covers(squad, offline, accounts, headers, held):
    offline([], "codex")
    accounts(codex="login").limit(codex_limit(headers))
    squad.team()
    spawn(squad, "codex", ann="gpt-5.5", bob=None)
    squad.lead("send", "ann", "hello")
    assert RESET_DAY in await_limit(squad, "ann")
    assert waiting(squad) == held


OUT_OF_QUOTA = "You exceeded your current quota, please check your plan and billing details. "


def test_codex_stops_when_its_key_has_no_credit(squad, offline, accounts):
    offline([], "codex")
    error = {"type": "insufficient_quota", "code": "insufficient_quota", "message": OUT_OF_QUOTA}
    accounts(codex="key").limit({"status": 429, "body": {"error": error}})
    squad.team()
    spawn(squad, "codex", ann=None)
    squad.add("job", "--attempts", "1")
    assert "Quota exceeded" in squad.await_member("ann", "stopped")["reason"]
    assert (squad.task(1)["status"], squad.task(1)["attempts"]) == ("pending", 0)


def test_a_quota_of_gemini_holds_only_its_model_and_is_not_taken_for_no_credit(squad, offline, accounts):
    offline([complete("other-job", 2)], "gemini")
    error = {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": OUT_OF_QUOTA + "Please retry in 200s."}
    accounts(gemini="key").limit({"model": "-pro", "status": 429, "body": {"error": error}})
    squad.team()
    spawn(squad, "gemini", ann="gemini-2.5-pro", bob="gemini-2.5-flash")
    squad.add("limited-job", "--owner", "ann")
    assert "on gemini-2.5-pro" in await_limit(squad, "ann")
    assert "bob" not in waiting(squad)
    squad.await_task(squad.add("other-job", "--owner", "bob"), "completed")


def test_codex_finishes_what_claude_began_before_its_weekly_limit(squad, offline, accounts):
    model = offline([
        {"when": "two-halves", "from": "user", "times": 1,
         "shell": f"echo one >first; echo wrote-$(echo first); until [ -e {squad.folder}/gate/open ]; "
                  "do sleep 0.1; done"},
        {"when": "wrote-first", "from": "user", "times": 1,
         "shell": "cp first second && echo wrote-$(echo second) $(ls $CODEX_HOME)"},
        complete("wrote-second", 1),
    ], "claude", "codex")
    vendors = accounts(claude="login", codex="login")
    repository = Repository.create(squad, {"README.md": "A project\n"})
    (squad.folder / "gate").mkdir()
    squad.team("--sandbox-readable", squad.folder / "gate")
    squad.lead("spawn", "ann", "--agent", "claude", "--model", "opus", "--worktree", "--fallback", "codex",
               "--tier", "codex.opus=gpt-5.5")
    squad.lead("send", "ann", "Use tabs everywhere", "--wait")
    squad.add("two-halves", "--attempts", "1")
    model.await_told("two-halves")
    vendors.limit(claude_limit("seven_day"))
    (squad.folder / "gate/open").touch()
    squad.lead("wait", patience=LONG_PATIENCE)

    handed = model.await_told("wrote-first")
    assert (handed["api"], handed["model"]) == ("responses", "gpt-5.5")
    assert all(text in handed["user"][-1] for text in ("You are ann,", "two-halves", "Use tabs everywhere"))
    # Claude Code keeps its conversations in `projects`.
    home = model.await_told("wrote-second")["results"][-1]
    assert "auth.json" in home and "projects" not in home and vendors.asked(host="chatgpt.com")
    assert (squad.task(1)["status"], squad.task(1)["attempts"]) == ("completed", 1)
    report = squad.json("merge")
    assert repository.files(report["branch"]) == ["README.md", "first", "second"]
    assert report["refused_hosts"] == []
    assert "claude began task 1; codex did task 1" in squad.lead("result").stdout
