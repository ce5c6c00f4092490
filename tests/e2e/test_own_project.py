"""A worktree is the project as its user knows it: its path, environment, refs and instructions."""

import json
import shutil

import pytest
from blueprints import write
from crew import Repository, run_writer
from machines import join, listen

SHOP = {"src/shop/__init__.py": "PRICE = 1\n", ".gitignore": "__pycache__\n"}
RAISE = "echo 'PRICE = 2' >src/shop/__init__.py"
REVIEWED = """
    members: {ann: {role: engineer}, rev: {role: reviewer}}
    tasks: {work: {member: ann, prompt: Work}, look: {member: rev, prompt: Look, after: work}}"""


def price_is(price):
    return "--gate", f"python3 -c 'import shop; assert shop.PRICE == {price}'"


def activate(squad, folder, link="shop.pth", text="{}/src\n"):
    """A virtual environment with an editable install of the project."""
    with squad.popen("python3", "-m", "venv", "--without-pip", folder) as process:
        assert process.wait() == 0
    (packages,) = folder.glob("lib/*/site-packages")
    write(packages / link, text.format(squad.work))
    squad.env.update(PATH=f"{folder}/bin:{squad.env['PATH']}", VIRTUAL_ENV=str(folder))


@pytest.mark.parametrize("place", ["work/.venv", "work/tools/env", "user/envs/shop"])
def test_an_editable_install_means_the_agents_code(squad, place):
    repository = Repository.create(squad, SHOP)
    activate(squad, squad.folder / place)
    before = repository.state()
    run_writer(squad, RAISE, *price_is(1), status=1)
    report = run_writer(squad, f'{RAISE}; ! touch "$VIRTUAL_ENV/planted"', *price_is(2))
    assert (report["files"], report["left_out"]) == (["src/shop/__init__.py"], [])
    assert repository.state() == before


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_a_path_in_a_variable_means_the_agents_code(squad, sandbox):
    Repository.create(squad, SHOP)
    squad.env["PYTHONPATH"] = f"{squad.work}-other:{squad.work}/src"
    run_writer(squad, RAISE, *price_is(1), "--sandbox", sandbox, status=1)
    run_writer(squad, f'{RAISE}; test "${{PYTHONPATH%%:*}}" = {squad.work}-other', *price_is(2),
               "--sandbox", sandbox)


def test_the_users_checkout_is_out_of_sight(squad):
    Repository.create(squad, {"sub/a.txt": "a\n"})
    write(squad.work / "sub/draft.txt", "mine\n")
    script = f'test "$(pwd -P)" = {squad.work}/sub; test ! -e draft.txt; echo new >{squad.work}/new.txt'
    script += f'; grep -q "You work in {squad.work}/sub,"'
    assert run_writer(squad, script, cwd=squad.work / "sub")["files"] == ["new.txt"]
    assert not (squad.work / "new.txt").exists()


@pytest.mark.parametrize("way", ["pth", "finder", "gate", "link"])
def test_without_a_sandbox_a_gate_that_may_test_the_users_files_stops_the_run(squad, way):
    Repository.create(squad, {**SHOP, "tool": "#!/bin/sh\n"})
    (squad.work / "tool").chmod(0o755)
    gate = {"gate": f"cd {squad.work} && true", "link": "linked-tool"}.get(way, "true")
    if way == "pth":
        activate(squad, squad.work / ".venv")
    elif way == "finder":
        activate(squad, squad.user_home / "env", "__editable___shop_finder.py", "MAPPING = ['{}/src/shop']\n")
    elif way == "link":
        (squad.user_home / "linked-tool").symlink_to(squad.work / "tool")
        squad.env["PATH"] += f":{squad.user_home}"
    report = run_writer(squad, RAISE, "--gate", gate, "--sandbox", "none", status=1)
    assert "might test your own checkout" in report["failed"][0]["cause"]
    assert [event["member"] for event in squad.happened("member_starting")] == ["merge"]


def test_without_a_sandbox_an_environment_that_has_none_of_the_users_code_is_used(squad):
    Repository.create(squad)
    activate(squad, squad.work / ".venv", "helper.py", "")
    run_writer(squad, "touch new", "--gate", "python3 -c 'import helper'", "--sandbox", "none")


def test_an_agent_and_squadbus_itself_may_be_installed_in_the_users_checkout(squad):
    Repository.create(squad, {".gitignore": "/tools\n"})
    shutil.copytree(squad.bin.parent / "share", squad.work / "tools/share")
    squad.bin = shutil.copytree(squad.bin, squad.work / "tools/bin")
    write(squad.work / "tools/words", "hello\n")
    agent = write(squad.work / "tools/agent", """#!/bin/sh -e
        cp "$(dirname "$0")/words" words; worker-shim call ListPeers; test ! -e tools""")
    agent.chmod(0o755)
    squad.env["PATH"] += f":{agent.parent}"
    for program in (agent, "agent"):
        report = squad.json("run", "solo", "Work", "--yes", "--agent", "command", "--", program)
        assert report["files"] == ["words"]


@pytest.mark.parametrize("hosts", ["local", "one"])
def test_tags_branches_and_remote_refs_are_there_as_they_were_when_each_team_began(squad, hosts):
    origin = Repository.create(squad, path=squad.user_home / "origin")
    origin.git("tag", "--annotate", "--message", "One", "v1.0")
    repository = Repository(squad)
    repository.git("clone", "--quiet", origin.path, ".")
    origin.commit({"upstream.txt": "new\n"})
    repository.git("fetch", "--quiet")
    repository.git("branch", "squad-work")
    listen(squad)
    join(squad, "one")
    script = """touch new; git fsck; git describe; git show origin/main:upstream.txt
        git symbolic-ref refs/remotes/origin/HEAD; git diff --quiet main"""
    report = run_writer(squad, script, "--hosts", hosts)
    assert report["tasks"][0]["result"].split()[-3:] == ["v1.0", "new", "refs/remotes/origin/main"]
    origin.git("tag", "--annotate", "--message", "Later", "v2.0")
    repository.git("fetch", "--quiet")
    script = "git fsck; git tag; git tag --delete v1.0 >/dev/null; git branch --force main origin/main"
    report = run_writer(squad, script, "--hosts", hosts)
    assert report["tasks"][0]["result"].split()[-2:] == ["v1.0", "v2.0"]
    assert repository.git("rev-parse", "v1.0^{}") == repository.git("rev-parse", "main")


def test_instructions_that_no_commit_has_are_there_and_stay_out_of_commits(squad):
    path = squad.work / "project"
    ignored = "CLAUDE.md\n.claude\nnode_modules\n"
    repository = Repository.create(squad, {".gitignore": ignored, "api/a": "a\n"}, path=path)
    names = ["CLAUDE.md", "AGENTS.md", "api/CLAUDE.md", ".claude/rules/style.md", "../GEMINI.md",
             "../.claude/CLAUDE.md"]
    for name in (*names, "node_modules/x/CLAUDE.md"):
        write(path / name, f"{name}\n")
    script = f"cat {' '.join(names)}; test ! -e node_modules; git add --force --all; touch new"
    assert run_writer(squad, script, cwd=path)["tasks"][0]["result"].split() == names
    assert repository.files("squad/t") == [".gitignore", "api/a", "new"]


def test_tracked_settings_for_agents_are_files_like_any_other_and_a_change_is_flagged(squad):
    repository = Repository.create(squad, {".claude/commands/c.md": "one\n", ".mcp.json": "{}\n"})
    repository.commit({".claude/commands/c.md": "two\n", ".mcp.json": "{ }\n"})
    squad.lead("trust")
    report = run_writer(squad, "git checkout --quiet HEAD~1; git checkout --quiet -; touch my.claude")
    assert (report["files"], report["changed_settings"]) == (["my.claude"], [])
    report = run_writer(squad, "rm -r .claude; mkdir -p web/.codex; touch web/.codex/config.toml a")
    assert report["changed_settings"] == [".claude/commands/c.md", "web/.codex/config.toml"]
    assert "Settings: the work changes what agents may run" in squad.lead("result").stdout


def test_a_reviewer_gets_the_setup_and_runs_the_tests_without_changing_the_work(squad):
    repository = Repository.create(squad, {".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    write(squad.work / ".env", "A=1\n")
    script = """test $SQUADBUS_WORKER = rev || exec touch work
        cat .env deps/lib; mkdir out; touch out/log; rm work; git commit --quiet --all --message Mine"""
    report = run_writer(squad, script, "--setup", "mkdir -p deps; echo installed >deps/lib", text=REVIEWED)
    assert report["tasks"][1]["result"].split() == ["A=1", "installed"]
    assert (report["files"], repository.branches()) == (["work"], ["main", "squad/t"])


def test_a_filter_that_is_not_installed_is_refused_by_name(squad):
    Repository.create(squad, {"art/.gitattributes": "*.psd filter=lfs diff=lfs -text\n"})
    (squad.user_home / "git").symlink_to(shutil.which("git"))
    refusal = squad.refused("run", "feature", "Work", "--dry-run", status=2,
                            env={"PATH": str(squad.user_home)})
    assert "apt install git-lfs" in json.dumps(refusal)
