"""Settings, and the commands that build a team by hand from them."""

import pytest
from blueprints import RELEASE_CHECK, blueprint, by, plan, repository_config, user_config, write

# With no role, whose own model and access would hide those of the settings.
NO_ROLE = RELEASE_CHECK.replace("role: reviewer", "")


def critic(squad, *flags, **options):
    path = squad.work / blueprint(squad, NO_ROLE)
    return plan(squad, path, "--trust", *flags, **options)["members"][1]


def test_a_flag_beats_a_variable_which_beats_the_repository_which_beats_the_user(squad):
    variable = {"SQUADBUS_MODEL": "variable"}
    assert critic(squad)["model"] is None
    user_config(squad, "model: user")
    assert critic(squad)["model"] == "user"
    repository_config(squad, "model: repository")
    assert critic(squad)["model"] == "repository"
    assert critic(squad, cwd=write(squad.work / "a/b/file", "").parent)["model"] == "repository"
    assert critic(squad, env=variable)["model"] == "variable"
    assert critic(squad, "--model", "flag", env=variable)["model"] == "flag"


def test_a_false_or_empty_setting_hides_the_one_below(squad):
    user_config(squad, "plan: true\ngate: [make test]")
    assert critic(squad)["plan"]
    assert not critic(squad, env={"SQUADBUS_PLAN": "no"})["plan"]
    assert plan(squad, "b.yaml")["gates"] == ["make test"]
    repository_config(squad, "gate: []")
    assert plan(squad, "b.yaml", "--trust")["gates"] == []


def test_the_users_file_follows_xdg_config_home(squad):
    write(squad.folder / "xdg/squadbus/config.yaml", "\ufeffModel: größer\r\n\r\nread-only: yes\r\n".encode())
    member = critic(squad, env={"XDG_CONFIG_HOME": str(squad.folder / "xdg"), "LANG": "C"})
    assert (member["model"], member["read_only"]) == ("größer", True)


def test_keyed_settings_merge_and_apply_only_where_they_fit(squad):
    user_config(squad, """\
        var: {urls: 'http://a/', logs: /a.log, target: docs}
        check: {backup: 'true'}
        member: {critic.model: large}
        """)
    checks = by("check", plan(squad, "audit", "--var", "urls=http://b/", "--check", "queue=true")["tasks"])
    assert {"url http://b/", "log /a.log", "backup", "queue"} <= set(checks) and "url http://a/" not in checks
    assert critic(squad)["model"] == "large"


def test_settings_for_agents_leave_shell_members_alone(squad):
    members = plan(squad, blueprint(squad, NO_ROLE),
                   env={"SQUADBUS_ARGV": "agent 'two words'", "SQUADBUS_PLAN": "1"})["members"]
    assert [(m["agent"], m["argv"], m["plan"]) for m in members] == [
        ("shell", [], False), ("command", ["agent", "two words"], True)]


def test_a_flag_of_run_can_be_a_setting(squad):
    user_config(squad, "dry-run: true\nsandbox:\n  writable: ~/cache")
    assert f"Agents may also write: {squad.user_home}/cache" in squad.lead("run", "audit").stdout


@pytest.mark.parametrize("text, words", [
    ("yes: true\nmax_wrokers: 2", "config.yaml:2: unknown key 'max_wrokers'; did you mean 'max_workers'?"),
    ("\nlease: 1ms", "config.yaml:2: lease: it must be at least 500ms"),
    ("sandbox.writable: cache", "config.yaml:1: sandbox.writable: 'cache' must begin with / or ~/"),
])
def test_a_bad_setting_is_named_with_its_file_and_line(squad, text, words):
    user_config(squad, text)
    assert words in squad.refused("team", "create", "t", status=2)["message"]


def test_a_bad_variable_or_flag_is_named(squad):
    assert squad.refused("run", "audit", env={"SQUADBUS_LEASE": "soon"}, status=2)["message"].startswith(
        "SQUADBUS_LEASE: ")
    assert squad.refused("team", "create", "t", "--max-workers", "0", status=2)["message"].startswith(
        "--max-workers: ")


def test_a_team_is_created_with_its_settings(squad):
    user_config(squad, "lease: 7s\nstall: 9s\nhook: {TeammateIdle: 'true'}")
    team = squad.team("--stall", "2m", "--drain", "3s", "--grace", "4s", "--max-workers", "2",
                      "--gate", "make", "--hook", "TaskCreated=a=b")
    assert [team[key] for key in ("lease", "stall", "drain", "grace", "max_workers", "gates")] == [
        "7s", "2m", "3s", "4s", 2, ["make"]]
    assert team["hooks"] == [{"event": "TeammateIdle", "command": "true"},
                             {"event": "TaskCreated", "command": "a=b"}]
    assert squad.refused("team", "create", "T")["code"] == "conflict"


@pytest.mark.parametrize("words, cause", [
    (["a"], "no agent is named"),
    (["a", "--agent", "command"], "needs its program"),
    (["a", "--agent", "shell", "--", "true"], "needs the agent `command`"),
    (["a", "--agent", "shell", "--plan"], "cannot plan"),
    (["lead", "--agent", "shell"], "reserved"),
    (["a b", "--agent", "shell"], "cannot be a name"),
])
def test_a_member_that_makes_no_sense_is_refused(squad, words, cause):
    assert cause in squad.refused("spawn", *words, status=2)["message"]


def test_spawn_takes_its_agent_from_the_settings_and_returns_when_it_is_ready(squad):
    user_config(squad, "argv: [cat]\nsandbox: none")
    squad.team()
    first = squad.json("spawn", "first")
    assert (first["agent"], first["argv"], first["state"]) == ("command", ["cat"], "idle")
    assert squad.shell("sh")["argv"] == []


def test_spawn_says_why_a_member_stays_cold(squad):
    squad.team("--max-workers", "1")
    squad.agent("first", "sleep 600")
    squad.await_task(squad.add("Work"), "in_progress")
    second = squad.agent("second", "true")
    assert second["state"] == "cold" and "--max-workers" in second["reason"]


def test_spawn_says_why_an_agent_cannot_start(squad):
    squad.team()
    error = squad.refused("spawn", "a", "--sandbox", "none", "--", "./no-such-agent", status=1)
    assert "a did not start" in error["message"] and "no-such-agent" in error["message"]
