"""What blueprints compile to, seen through --dry-run and `lead blueprint`."""

import re

import pytest
from blueprints import ONE_TASK, RELEASE_CHECK, blueprint, by, plan, write

SHELL = "members: {sh: {agent: shell}}\n"


def test_a_dry_run_shows_the_team_needs_no_agent_and_changes_nothing(squad):
    shown = plan(squad, blueprint(squad, RELEASE_CHECK), "Version 2: the {{target}} fix")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d-version-2-the-target-fix", shown["team"])
    assert shown["blueprint"] == "release-check"
    assert [(m["name"], m["agent"], m["plan"]) for m in shown["members"]] == [
        ("builder", "shell", False), ("critic", None, False)]
    assert [(t["id"], t["key"], t["owner"], t["after"]) for t in shown["tasks"]] == [
        ("1", "build", "builder", []), ("2", "test", "builder", ["1"]), ("3", "review", "critic", ["1"])]
    assert shown["tasks"][0]["command"] == 'make "$target"'
    briefing = squad.json("role", "show", "reviewer")["prompt"]
    task = "Review the changes for Version 2: the {{target}} fix."
    assert shown["tasks"][2]["prompt"] == f"{briefing}\n\n{task}"
    assert "$ make test" in squad.lead("run", "b.yaml", "--dry-run").stdout
    assert not squad.home.exists()


@pytest.mark.parametrize("goal, slug", [
    ("Größe prüfen", "größe-prüfen"), ("!!!", "release-check"), ("fix ошибка now", "fix-now"),
    ("x" * 100, "x" * 40), ("one two " * 20, "one-two-one-two-one-two-one-two-one-two"),
])
def test_any_goal_gives_a_valid_team_name(squad, goal, slug):
    assert plan(squad, blueprint(squad, RELEASE_CHECK), goal)["team"][11:] == slug


def test_pools_and_fan_outs(squad):
    name = blueprint(squad, """\
        vars: {parts: 'a, b,,a', none: ''}
        members:
          pool: {agent: shell, count: 2}
          elastic: {agent: shell, max_count: 3}
        tasks:
          last: {member: pool, command: 'true', after_end: each, after: nothing}
          each: {member: elastic, for_each: parts, as: part, command: 'true', paths: '{{part}}/**'}
          nothing: {for_each: none, command: 'true', after: first}
          first: {command: 'true', priority: 5, attempts: 2, retries: 1}
        """)
    shown = plan(squad, name)
    assert [m["name"] for m in shown["members"]] == ["pool-1", "pool-2", "elastic", "elastic-2"]
    last, a, b, first = shown["tasks"]
    assert (last["role"], last["after"], last["after_end"]) == ("pool", ["4"], ["2", "3"])
    assert (a["key"], a["subject"], a["paths"]) == ("each[1]", "each a", ["a/**"])
    assert b["paths"] == ["b/**"]
    assert (first["priority"], first["max_attempts"], first["retries"]) == (5, 2, 1)
    wider = plan(squad, name, "--var", "parts=a,b,c", "--var", "parts=d")
    assert (len(wider["members"]), len(wider["tasks"])) == (5, 6)


def test_flags_change_agents_and_member_changes_one(squad):
    name = blueprint(squad, """\
        members:
          sh: {agent: shell}
          one: {role: engineer, model: small, prompt: 'You work on {{goal}}.'}
          v1.2: {read_only: true}
        tasks: {work: {member: one, prompt: Begin.}}
        """)
    shown = plan(squad, name, "docs", "--model", "large", "--plan", "--role", "tester",
                 "--prompt", "Be brief.", "--member", "V1.2.model=medium", "--member", "v1.2.dir=sub",
                 "--", "agent", "--fast")
    members = shown["members"]
    assert [(m["agent"], m["argv"], m["role"], m["model"], m["plan"], m["dir"]) for m in members] == [
        ("shell", [], None, None, False, None),
        ("command", ["agent", "--fast"], "engineer", "large", True, None),
        ("command", ["agent", "--fast"], "tester", "medium", False, str(squad.work / "sub"))]
    assert shown["tasks"][0]["prompt"].endswith("\n\nYou work on docs.\n\nBe brief.\n\nBegin.")


@pytest.mark.parametrize("text, line, words", [
    (SHELL + "tasks:\n  a:\n    comand: x", 4, "did you mean 'command'"),
    (SHELL + "tasks:\n  build: {command: x}\n  b:\n    command: x\n    after:\n    - biuld", 7,
     "mean 'build'"),
    (SHELL + "tasks:\n  a: {command: x, after: b}\n  b: {command: x, after_end: a}", 4, "cycle: a -> b -> a"),
    (SHELL + "tasks:\n  a: {command: x, after: a}", 3, "cycle: a -> a"),
    (SHELL + "tasks:\n  a: {command: x}\n  a: {command: y}", 4, "given twice"),
    (SHELL + "tasks:\n  a:\n    command: x\n    member: shh", 5, "did you mean 'sh'"),
    (SHELL + "tasks:\n  a: {member: sh}", 3, "exactly one of"),
    (SHELL + "tasks:\n  a: {member: sh, prompt: x}", 3, "only tasks with a `command`"),
    (SHELL + "tasks:\n  a: {prompt: x}", 3, "there is no agent"),
    (SHELL + "tasks:\n  a: {role: qa, command: x}", 3, "has the role 'qa'"),
    (SHELL + "tasks:\n  a:\n    command: x\n    paths: [../x]", 5, "not a path within the workspace"),
    (SHELL + "tasks:\n  a: {probe: dsik}", 3, "did you mean 'disk'"),
    (SHELL + "tasks:\n  a:\n    command: x\n    timeout: 0s", 5, "at least 1ms"),
    (SHELL + "tasks:\n  a:\n    command: x\n    subject: '{{gaol}}'", 5, "did you mean 'goal'"),
    (SHELL + "tasks:\n  a:\n    command: x\n    for_each: parts", 5, "no var 'parts'"),
    (SHELL + "vars: {v: }\ntasks:\n  a: {command: x, for_each: v, subject: '{{itme}}'}", 4, "mean 'item'"),
    (SHELL + "tasks:\n  a: {command: x, as: y}", 3, "need `for_each`"),
    (SHELL + "tasks:\n  a:\n    command: x\n    follow_up: {when: problem, member: sh}", 5,
     "needs a `command`"),
    (SHELL + "tasks: {a: {command: x}}\nvars:\n  my-var: 1", 4, "could not read $my-var"),
    (SHELL + "tasks: {a: {command: x}}\nvars:\n  SQUADBUS_HOME: x", 4, "reserved"),
    (SHELL + "tasks: {a: {command: x}}\nhooks:\n  TaskDone: x", 4, "TaskCompleted"),
    (SHELL, 1, "'tasks' is missing"),
    ("tasks: {a: {command: x, member: b}}\nmembers:\n  b: {}", 1, "give it `agent: shell`"),
    ("tasks: {a: {prompt: x}}\nmembers:\n  b: {agent: command}", 3, "needs its program"),
    ("tasks: {a: {prompt: x}}\nmembers:\n  Lead: {}", 3, "reserved"),
    ("tasks: {a: {prompt: x}}\nmembers:\n  b: {}\n  B: {}", 4, "without regard to case"),
    ("tasks: {a: {prompt: x}}\nmembers:\n  b: {count: 2}\n  b-2: {}", 4, "one of a pool"),
    ("tasks: {a: {prompt: x}}\nmembers:\n  b: {count: 2}\n  c: {role: b}", 4, "name of a pool"),
    ("tasks: {a: {prompt: x}}\nmembers:\n  b: {count: 0}", 3, "at least 1"),
    ("members:\n\tsh: {}", 2, "not valid YAML"),
])
def test_a_mistake_is_refused_with_file_line_and_cause_and_nothing_is_created(squad, text, line, words):
    name = blueprint(squad, text.encode())
    for command in (["run", name], ["blueprint", "check", name]):
        message = squad.refused(*command, status=2)["message"]
        assert message.startswith(f"b.yaml:{line}: ") and words in message
    assert not squad.home.exists()


@pytest.mark.parametrize("flags, words", [
    (["--var", "taget=x"], "did you mean 'target'"),
    (["--var", "target"], "has no '='"),
    (["--member", "critc.model=x"], "did you mean 'critic'"),
    (["--member", "critic.modle=x"], "did you mean 'model'"),
    (["--member", "critic=x"], "NAME.FIELD=VALUE"),
    (["--check", "a=true"], "takes no added checks"),
    (["--team", "all"], "reserved"),
    (["--yes"], "critic has no agent"),
    (["--", "true"], "--yes"),
    (["--yes", "--report", "none/r.md", "--", "true"], "--report"),
    (["--yes", "--detach", "--report", "r.md", "--", "true"], "lead attach"),
])
def test_a_bad_flag_creates_nothing(squad, flags, words):
    assert words in squad.refused("run", blueprint(squad, RELEASE_CHECK), *flags, status=2)["message"]
    assert not squad.home.exists()


def test_an_agent_that_is_not_installed_is_named_before_anything_starts(squad):
    error = squad.refused("run", blueprint(squad, RELEASE_CHECK), "--yes", "--", "no-such-agent")
    assert "'no-such-agent', is not on the PATH" in error["message"]
    assert not squad.home.exists()


def test_a_var_is_never_pasted_into_a_command(squad):
    name = blueprint(squad, SHELL + "vars: {v: x}\ntasks: {a: {command: 'echo {{v}} {{.Names}}'}}")
    assert plan(squad, name)["tasks"][0]["command"] == "echo {{v}} {{.Names}}"
    assert 'b.yaml:3: {{v}} stays as it is in a command, which reads "$v"' in squad.lead(
        "blueprint", "check", name).stderr


def test_a_long_chain_compiles(squad):
    tasks = "".join(f"  t{n}: {{command: x, after: t{n + 1}}}\n" for n in range(50000))
    name = blueprint(squad, f"{SHELL}tasks:\n{tasks}  t50000: {{command: x}}\n")
    assert "50001 tasks" in squad.lead("blueprint", "check", name).stdout


def test_names_are_found_in_the_users_folder_the_built_in_one_and_the_repository(squad):
    write(squad.user_home / ".config/squadbus/blueprints/mine.yml", "description: Mine\n" + ONE_TASK)
    write(squad.work / ".squadbus/blueprints/ours.yaml", ONE_TASK)
    write(squad.work / ".squadbus/blueprints/broken.yaml", "membres: {}")
    listed = by("name", squad.json("blueprint", "list"))
    assert [listed[name]["source"] for name in ("mine", "audit", "ours")] == ["user", "builtin", "repository"]
    assert listed["mine"]["description"] == "Mine"
    assert "broken.yaml:1: unknown key" in listed["broken"]["error"]
    assert plan(squad, "Mine")["blueprint"] == "mine"
    assert squad.lead("blueprint", "show", "ours").stdout == ONE_TASK
    assert squad.json("blueprint", "show", "ours")["members"]["sh"]["agent"] == "shell"
    assert "did you mean 'audit'" in squad.refused("run", "audti")["message"]
    assert "cannot read gone.yaml" in squad.refused("run", "gone.yaml")["message"]


def test_a_copy_of_the_audit_is_the_audit(squad):
    name = blueprint(squad, squad.lead("blueprint", "show", "audit").stdout)
    assert plan(squad, name) == plan(squad, "audit")
