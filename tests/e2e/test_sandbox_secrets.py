"""The files and variables that a sandbox withholds, and the flags that give them."""

import json
import re
import tempfile

import pytest
from crew import Repository, run_writer
from squad import ROOT
from test_sandbox import outside, user  # noqa: F401 (a fixture)

SECRET = "DUMMYdummy"
SECRET_VARIABLES = {
    **dict.fromkeys(["PGPASSWORD", "NPM_TOKEN", "MYSQL_PWD", "STRIPE_SECRET_KEY", "my_api_key", "SENTRY_DSN",
                     "ANTHROPIC_API_KEY", "SLACK_WEBHOOK_URL", "DB_PASS", "npm_config__authToken",
                     "SSHPASS", "OPENAI_KEY2", "BUNDLE_GEMS__EXAMPLE__ORG"], SECRET),
    "APP_OPTS": f"-Dhttps.proxyPassword={SECRET}",
    "MYSQL": f"app:{SECRET}@tcp(db)/app",
    "SLASHED": f"postgres://app:a/{SECRET}@db/app",
    "APP_CONFIG": json.dumps({"password": SECRET}),
    "DATABASE_URL": f"postgres://app:{SECRET}@db/app",
    "CACHE": f"redis://:{SECRET}@cache",
    "ODBC": f"Server=db;Password={SECRET}",
    "DEPLOY": f"ghp_{SECRET * 4}",
    "HEADERS": f"Authorization: Basic {SECRET}",
}
ORDINARY_VARIABLES = {
    "CFLAGS": "-O2", "GIT_AUTHOR_NAME": "Ann", "TOKENIZERS_PARALLELISM": "false", "MAX_TOKENS": "100",
    "REDIS_URL": "redis://localhost:6379", "REMOTE": "ssh://git@example.org/a", "COMPASS": "north",
    "PACKAGE": "http://localhost:4873/@scope/a", "BUNDLE_BUILD__PG": "--with-pg-dir=/opt",
}
# Each has `kept` in a setting that must survive.
SETTINGS = {
    ".npmrc": f"registry=https://kept.example.org/\r\n//a/:_authToken={SECRET}\r\n_auth = {SECRET}"
              f"\r\n; </a>\r\n//a:8080/:_password={SECRET}",
    ".yarnrc": f'registry "https://me:{SECRET}@kept.example.org"\n"//a/:_authToken" "{SECRET}"\n',
    ".yarnrc.yml": f"npmRegistryServer: https://kept.example.org\nnpmAuthToken: {SECRET}\n",
    ".bunfig.toml": f'[install]\nregistry = {{ token = "{SECRET}", url = "https://kept.example.org" }}\n',
    ".cargo/config.toml": f"[registries.kept]\ntoken = '{SECRET}'\n",
    ".config/pip/pip.conf": f"[global]\nindex-url = https://me:{SECRET}@kept.example.org/simple\n",
    ".m2/settings.xml": f"<settings><server><id>kept</id><password>{SECRET}</password></server></settings>",
    ".gradle/gradle.properties": f"kept=true\nsigning.password={SECRET}\ngpr.key={SECRET}\n"
                                 f"nexusPwd={SECRET}\nrepoPassword {SECRET}\n",
    ".gradle/init.gradle": f"credentials {{ password = kept() }}\ncredentials {{ password '{SECRET}' }}",
    ".condarc": f"channels:\n  - https://conda.anaconda.org/t/{SECRET}/kept\n",
    ".config/mise/config.toml": f'[env]\nSECRET_KEY_BASE = "{SECRET}"\nNAME = "kept"\n',
    ".bundle/config": f'BUNDLE_HTTPS://A__ORG/: "me:{SECRET}"\nBUNDLE_MIRROR__ALL: "https://kept.org"\n',
    ".nuget/NuGet/NuGet.Config": f'<add key="a" value="kept" /><add key="Password" value="{SECRET}" />',
}


def agent(squad, *flags):
    squad.team()
    return squad.busy("ann", *flags)


def make(squad, files):
    for name, text in files.items():
        outside(squad, 'cd; mkdir -p "$(dirname "$1")"; printf %s "$2" >"$1"; chmod +x "$1"', name, text)


def readable_secrets(turn):
    return turn.sh('grep -Rls "$1" "$HOME"', SECRET, status=None).stdout.split()


def test_the_home_is_empty(squad, user):  # noqa: F811
    names = [".pgpass", ".bash_history", "work/other/.env", ".git/config", ".npm/_logs/1.log",
             ".gradle/daemon/1.log", ".codex/auth.json", ".claude/projects/a/1.jsonl",
             ".claude/settings.json", ".codex/config.toml", ".claude/skills/a/.env"]
    make(squad, dict.fromkeys(names, SECRET))
    turn = agent(squad)
    assert readable_secrets(turn) == []
    assert turn.sh("touch ~/new", status=None).returncode != 0


def test_toolchains_work_and_nothing_else_comes_with_them(squad, user):  # noqa: F811
    show = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/{}"\n'.format
    make(squad, {
        ".tools/bin/plain": show("../lib/words"), ".tools/lib/words": "plain\n",
        ".pyenv/shims/shim": show("../versions/3/words"), ".pyenv/versions/3/words": "shim\n",
        "miniconda/bin/conda": show("../etc/words"), "miniconda/etc/words": "conda\n",
        "miniconda/conda-meta/history": "",
        ".local/share/pipx/venvs/a/bin/linked": show("../lib/words"),
        ".local/share/pipx/venvs/a/lib/words": "linked\n",
        "npm/lib/node_modules/a/cli.js": show("../b/words"), "npm/lib/node_modules/b/words": "package\n",
        "bin/own": "#!/bin/sh\necho own\n", "work/other/bin/tool": "", ".fly/bin/fly": "",
        "bin/wrapper": '#!/bin/sh\nexec "$HOME/opt/a/bin/a"\n', "opt/a/bin/a": show("../lib/words"),
        "opt/a/lib/words": "wrapper\n", "bin/scripted": f"#!{squad.user_home}/opt/sh\n",
        "opt/sh": "#!/bin/sh\necho scripted\n", "miniconda/.condarc": f"a: https://me:{SECRET}@a",
        "miniconda/envs/a/conda-meta/state": json.dumps({"env_vars": {"PGPASSWORD": SECRET}}),
        ".pyenv/versions/node/1/etc/npmrc": f"_auth={SECRET}", "work/library/.env.local": SECRET,
        **dict.fromkeys([".fly/config.yml", "work/other/.env", ".local/share/app/login", "notes"], SECRET)})
    outside(squad, """cd; mkdir .local/bin; ln -s ../share/pipx/venvs/a/bin/linked .local/bin
        ln -s ~/npm/lib/node_modules/a/cli.js .local/bin/package""")
    for folder in (".tools/bin", ".pyenv/shims", "miniconda/bin", ".local/bin", "bin", "work/other/bin",
                   ".fly/bin", ""):
        squad.env["PATH"] += f":{squad.user_home}/{folder}"
    squad.env["PYTHONPATH"] = f"{squad.user_home}/work/library"
    turn = agent(squad)
    names = ["plain", "shim", "conda", "linked", "package", "own", "wrapper", "scripted"]
    assert turn.sh("; ".join(names)).stdout.split() == names
    assert readable_secrets(turn) == []


def test_an_agent_that_is_a_wrapper_gets_the_program_that_it_starts(squad):
    Repository.create(squad)
    make(squad, {"bin/agent": '#!/bin/sh\nexec sh "$HOME/apps/agent/main.sh"\n',
                 "apps/agent/main.sh": "echo ran"})
    squad.env["PATH"] += f":{squad.user_home}/bin"
    assert squad.json("run", "solo", "Work", "--yes", "--", "agent")["tasks"][0]["result"] == "ran\n"


def test_a_link_that_an_agent_puts_on_the_path_uncovers_nothing(squad):
    make(squad, {"work/other/bin/tool": SECRET, "work/other/lib/key": SECRET})
    squad.env["PATH"] += f":{squad.work}/bin:{squad.work}/more"
    turn = agent(squad)
    turn.sh("mkdir bin; ln -s ~/work/other/bin/tool bin; ln -s ~/work/other/bin more")
    assert readable_secrets(squad.busy("bob")) == []


def test_a_git_file_that_an_agent_writes_uncovers_no_other_repository(squad):
    make(squad, {"other/.git/HEAD": "ref: refs/heads/main\n", "other/.git/config": SECRET})
    turn = agent(squad)
    turn.sh('echo "gitdir: $HOME/other/.git" >.git')
    assert readable_secrets(squad.busy("bob")) == []
    outside(squad, 'mkdir own; echo "gitdir: own" >.git; echo ../.git >own/gitdir'
                   "; echo ~/other/.git >own/commondir")
    assert readable_secrets(squad.busy("cat")) == []


def test_what_a_variable_moves_out_of_the_home_is_hidden_too(squad):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as moved:
        make(squad, {f"{moved}/app/login": SECRET, f"{moved}/git/config": "[user]\nname = Ann\n"})
        squad.env["XDG_CONFIG_HOME"] = moved
        assert agent(squad).sh('grep -Rl "$1" "$2"; git config user.name', SECRET, moved).stdout == "Ann\n"


def test_a_service_whose_settings_are_in_etc_keeps_that_folder(squad):
    squad.env["XDG_CONFIG_HOME"] = "/etc"
    assert agent(squad).sh("grep -c ^root: /etc/passwd").stdout == "1\n"


def test_each_file_that_may_name_a_mirror_is_shown():
    """Without it, a tool would fetch a private package's name from the public registry."""
    registries = (ROOT / "lead/data/network/hosts.yaml").read_text().split("# The package registries")[1]
    shown = (ROOT / "worker-shim/data/sandbox/home.yaml").read_text().split()
    paths = re.findall(r"[~$][\w/.-]+", " ".join(re.findall(r"paths: \[[^]]*", registries)))
    assert paths and [path for path in paths if path not in shown] == []


def test_settings_are_there_without_their_credentials(squad, user):  # noqa: F811
    make(squad, SETTINGS)
    turn = agent(squad)
    assert readable_secrets(turn) == []
    assert [name for name in SETTINGS if "kept" not in turn.sh(f"cat ~/{name}").stdout] == []
    turn.sh("python3 -c 'import sys, tomllib; tomllib.load(sys.stdin.buffer)' <~/.bunfig.toml")


def test_git_keeps_its_settings_and_what_they_include(squad):
    make(squad, {"dotfiles/ignore": "*.swp\n", "dotfiles/env": SECRET,
                 "dotfiles/work": f'[user]\nname = Ann\n[http "https://a"]\nextraHeader = X-Key: {SECRET}\n',
                 "dotfiles/git": f"""[include]\npath = ~/dotfiles/work # mine
                     [alias]\nup = !git fetch </dev/null\nfind = "!git grep password: -- ."
                     [sendemail]\nsmtpPass = {SECRET}
                     [credential]\nhelper = "!f() {{ \\\n echo {SECRET}; }}; f"
                     [core]\nexcludesFile = ~/dotfiles/ignore
                     [url "https://{SECRET}@example.org/"]\ninsteadOf = ex:
                     [credential "https://example.org"]\nhelper = "!echo {SECRET}"\n"""})
    (squad.user_home / ".gitconfig").symlink_to("dotfiles/git")
    turn = agent(squad)
    assert turn.sh("git config user.name; git init -q; git check-ignore a.swp").stdout == "Ann\na.swp\n"
    assert readable_secrets(turn) == []


def test_a_setting_that_names_a_variable_stays_only_if_that_is_passed(squad):
    make(squad, {".npmrc": "//a/:_authToken=${A_TOKEN}\n//b/:_authToken=${B_TOKEN}\n"})
    squad.env.update(A_TOKEN=SECRET, B_TOKEN=SECRET)
    assert (agent(squad, "--sandbox-env", "A_TOKEN").sh("cat ~/.npmrc").stdout
            == "//a/:_authToken=${A_TOKEN}\n//b/:_authToken=\n")


def test_a_path_that_the_user_names_is_readable_whatever_it_holds(squad):
    make(squad, {"sibling/.env": SECRET, ".npmrc": f"_auth={SECRET}", ".pgpass": SECRET, ".netrc": SECRET})
    names = ("sibling", ".npmrc", ".pgpass", "absent")
    turn = agent(squad, *(f"--sandbox-readable=~/{name}" for name in names))
    assert sorted(readable_secrets(turn)) == [f"{squad.user_home}/{name}"
                                              for name in (".npmrc", ".pgpass", "sibling/.env")]
    assert turn.sh("touch ~/sibling/new", status=None).returncode != 0
    turn = squad.busy("bob", "--sandbox-readable", "~/")
    assert readable_secrets(turn) == [f"{squad.user_home}/sibling/.env"]
    refused = squad.lead("spawn", "cat", "--sandbox-readable", squad.home / "keys", "--agent", "command",
                         "--", "true", status=None)
    assert "holds squadbus's keys" in refused.stderr


def test_variables_that_look_secret_are_withheld(squad):
    squad.env.update(SECRET_VARIABLES, **ORDINARY_VARIABLES)
    squad.env.update(PIP_INDEX_URL=f"https://me:{SECRET}@mirror/simple")
    turn = agent(squad)
    assert SECRET not in turn.sh("env; cat /proc/*/environ /proc/*/cmdline", status=None).stdout
    assert {name: turn.env.get(name) for name in ORDINARY_VARIABLES} == ORDINARY_VARIABLES
    assert turn.env["PIP_INDEX_URL"] == "https://mirror/simple"


def test_the_user_passes_a_variable_by_its_name_and_its_value_is_not_stored(squad):
    squad.env.update(SECRET_VARIABLES)
    squad.team("--sandbox-env", "NPM_TOKEN", "--gate", 'test -n "$NPM_TOKEN" -a -z "$DB_PASS"')
    turn = squad.busy("ann", "--sandbox-env", "PG*")
    assert set(SECRET_VARIABLES) & set(turn.env) == {"NPM_TOKEN", "PGPASSWORD"}
    turn.end()
    squad.await_task("1", "completed")
    squad.lead("broker", "backup", squad.folder / "backup")
    assert SECRET.encode() not in (squad.folder / "backup").read_bytes()


@pytest.mark.parametrize("program, config, text, passed", [
    ("claude", ".claude.json", json.dumps({"mcpServers": {"db": {"env": {"P": "${PGPASSWORD}"}}},
                                           "projects": {"/other": {"mcpServers": {"a": "${NPM_TOKEN}"}}}}),
     {"ANTHROPIC_API_KEY", "PGPASSWORD"}),
    ("codex", ".codex/config.toml", '[mcp_servers.db]\nenv_vars = [\n  "DB_PASS",\n]\n',
     {"OPENAI_API_KEY", "DB_PASS"}),
    ("other", ".claude.json", "{}", set()),
])
def test_an_agent_gets_the_secrets_of_its_own_provider_and_servers_and_its_gate_does_not(
        squad, program, config, text, passed):
    Repository.create(squad)
    make(squad, {config: text, f"bin/{program}": "#!/bin/sh\ntouch new; env\n"})
    squad.env.update(SECRET_VARIABLES, OPENAI_API_KEY=SECRET)
    report = squad.json("run", "solo", "Work", "--yes", "--gate", f"! env | grep {SECRET}",
                        "--agent", "command", "--", squad.user_home / "bin" / program)
    lines = report["tasks"][0]["result"].splitlines()
    assert {line.split("=")[0] for line in lines if SECRET in line} == passed


@pytest.mark.parametrize("check", ["--gate", "--setup"])
@pytest.mark.parametrize("command, flag, value", [
    ("cat ../sibling/lib", "--sandbox-readable", "~/sibling/lib"),
    ("mkdir -p ~/.tool/cache", "--sandbox-writable", "~/.tool"),
    ('test -n "$NPM_TOKEN"', "--sandbox-env", "NPM_TOKEN"),
    ("grep -q _auth=. ~/.npmrc || { echo npm error code E401; false; }", "--sandbox-readable", "~/.npmrc"),
])
def test_the_report_names_what_a_check_was_refused_and_the_flag(squad, check, command, flag, value):
    project = Repository.create(squad, path=squad.user_home / "project").path
    make(squad, {"sibling/lib": "", ".tool/old": "", ".npmrc": f"_auth={SECRET}"})
    squad.env["NPM_TOKEN"] = SECRET
    run_writer(squad, "touch new", check, command, cwd=project, status=1)
    assert f"{flag} {value}`" in squad.lead("result", cwd=project, status=1).stdout
    run_writer(squad, "touch new", check, command, flag, value, cwd=project)


def test_a_command_that_fails_on_a_hidden_file_names_the_flag(squad):
    make(squad, {"logs/app.log": ""})
    squad.team()
    squad.lead("spawn", "sh", "--agent", "shell", "--read-only")
    squad.lead("task", "add", "Look", "--command", "cat ~/logs/app.log")
    assert "`--sandbox-readable ~/logs/app.log`" in squad.await_task("1", "failed")["error"]
