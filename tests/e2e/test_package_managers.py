"""Real package managers in the sandbox: they start from the user's downloads, and leave those alone."""

import shutil
from dataclasses import dataclass, field

import pytest
from blueprints import write
from crew import Repository
from registry import PACKAGE_MANAGERS, Registry, pom


@dataclass
class Manager:
    """`use` needs the package `one`, and `add` gets and uses `two`. URL stands for the registry's address."""
    publish: str
    files: dict
    settings: dict
    use: str
    add: str
    variable: str  # that moves the user's downloads to PLACE
    env: dict = field(default_factory=dict)


def node(use, add, variable, settings=None, **env):
    settings = settings or {".npmrc": "registry=URL\nupdate-notifier=false\naudit=false\nfund=false\n"}
    return Manager("npm", {"package.json": '{"name": "app", "dependencies": {"one": "1.0.0"}}'}, settings,
                   use, add, variable, env)


def extension(name):
    return (f"<extension><groupId>test</groupId><artifactId>{name}</artifactId><version>1.0.0</version>"
            "</extension>")


PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["one"]\n'
MANAGERS = {
    "npm": node("npm install && npx one", "npm install two && npx two", "NPM_CONFIG_CACHE=PLACE"),
    "pnpm": node("pnpm install && pnpm exec one", "pnpm add two && pnpm exec two && test ! -e .pnpm-store",
                 "PNPM_HOME=PLACE"),
    # Without that variable, Yarn would keep root's cache in /usr/local.
    "yarn": node("yarn install && yarn run one", "yarn add two && yarn run two", "YARN_CACHE_FOLDER=PLACE",
                 {".yarnrc": 'registry "URL"\ndisable-self-update-check true\n'}, FAKEROOTKEY="1"),
    "berry": node("yarn-berry install && yarn-berry run one", "yarn-berry add two && yarn-berry run two",
                  "YARN_GLOBAL_FOLDER=PLACE",
                  {".yarnrc.yml": "npmRegistryServer: URL\nunsafeHttpWhitelist: [127.0.0.1]\n"
                                  "enableTelemetry: false\n"}),
    "bun": node("bun install && bun run one", "bun add two && bun run two", "BUN_INSTALL_CACHE_DIR=PLACE"),
    "corepack": Manager(
        "npm", {"package.json": '{"packageManager": "pnpm@9.0.0"}'}, {}, "corepack pnpm",
        "corepack pnpm@9.0.1 || { echo {} >package.json; corepack pnpm@9.0.1; }", "COREPACK_HOME=PLACE",
        {"COREPACK_NPM_REGISTRY": "URL", "COREPACK_INTEGRITY_KEYS": "0", "COREPACK_DEFAULT_TO_LATEST": "0"}),
    "cargo": Manager(
        "crate", {"Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\none = "1"\n',
                  "src/lib.rs": "extern crate one;"},
        {"$/.cargo/config.toml": '[source]\ncrates-io.replace-with = "ours"\nours.registry = "sparse+URL/"\n'
                                 '[alias]\nlook = ["check"]\n'},
        "cargo look", "echo 'two = \"1\"' >>Cargo.toml && cargo look", "CARGO_HOME=PLACE/.cargo"),
    "go": Manager(
        "module", {"go.mod": "module app\n", "a.go": 'package app\nimport _ "example.test/one"\n'},
        {".config/go/env": "GOPROXY=URL\nGOSUMDB=off\nGOFLAGS=-modcacherw\n",
         ".config/go/telemetry/mode": "off"},
        "go mod tidy && go build", "go get example.test/two@v1.0.0", "GOPATH=PLACE:/nowhere"),
    # Java takes the home from the account. An extension is fetched before any plugin is needed.
    "maven": Manager(
        "jar", {"pom.xml": pom("app", f"<packaging>pom</packaging><build><extensions>{extension('one')}"
                                      "</extensions></build>")},
        {".m2/settings.xml": "<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>URL</url>"
                             "</mirror></mirrors></settings>"},
        "mvn -q validate", "sed -i s/one/two/ pom.xml && mvn -q validate",
        "MAVEN_OPTS=-Dmaven.repo.local=PLACE -Xss2m", {"JAVA_TOOL_OPTIONS": "-Duser.home=HOME"}),
    "gradle": Manager(
        "jar", {"settings.gradle": "",
                "build.gradle": "repositories { maven { url = mirror; allowInsecureProtocol = true } }\n"
                                "configurations { a }\ndependencies { a 'test:one:1.0.0' }\n"
                                "configurations.a.each { assert it.bytes }\n"},
        {"$/.gradle/gradle.properties": "mirror=URL\norg.gradle.daemon=false\n"},
        "gradle -q help", "sed -i s/one/two/ build.gradle && gradle -q help",
        "GRADLE_USER_HOME=PLACE/.gradle", {"JAVA_TOOL_OPTIONS": "-Duser.home=HOME"}),
    "pip": Manager(
        "wheel", {"requirements.txt": "one\n"},
        {".config/pip/pip.conf": "[global]\nindex-url = URL/simple\ntrusted-host = 127.0.0.1\n"
                                 "disable-pip-version-check = true\n"},
        "python3 -m pip install --target env -r requirements.txt", "python3 -m pip install --target env two",
        "PIP_CACHE_DIR=PLACE"),
    "uv": Manager(
        "wheel", {"pyproject.toml": PYPROJECT}, {".config/uv/uv.toml": 'index-url = "URL/simple"\n'},
        "uv run python -c 'import one'", "uv add two && uv run python -c 'import two'", "UV_CACHE_DIR=PLACE"),
    "poetry": Manager(
        "wheel", {"pyproject.toml": PYPROJECT + '[tool.poetry]\npackage-mode = false\n'
                                                'source = [{name = "ours", url = "URL/simple"}]\n'},
        {".config/pypoetry/config.toml": "[keyring]\nenabled = false\n"},
        "poetry install && poetry run python -c 'import one'",
        "poetry add two && poetry run python -c 'import two'", "POETRY_CACHE_DIR=PLACE"),
}
LOCKS = "*.lock", "*-lock.*", "go.*"


@pytest.fixture
def registry():
    registry = Registry()
    yield registry
    registry.close()


def outside(squad, script, **options):
    with squad.popen("sh", "-ec", script, **options) as process:
        out, err = process.communicate()
    assert process.returncode == 0, out + err
    return out


def snapshot(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")
            if not path.is_dir() and not any(part.startswith(("squadbus", "puppet")) for part in
                                             path.relative_to(folder).parts)}


def publish(registry, manager, name):
    getattr(registry, manager.publish)(name)
    # Maven 3.8 adds this to every extension, and corepack's packages are package managers.
    registry.jar("plexus-utils", "org.codehaus.plexus", "1.1")
    registry.npm("pnpm", "9.0.0" if name == "one" else "9.0.1", "bin/pnpm.cjs")


def start_project(squad, registry, name, moved=False):
    """The user has built it once, and the registry has since withdrawn what that needed."""
    manager = MANAGERS[name]
    place = squad.user_home / "elsewhere" if moved else squad.user_home

    def fill(text):
        text = text.replace("=HOME", f"={squad.user_home}").replace("PLACE", str(place))
        return text.replace("URL", registry.url)

    squad.env |= {variable: fill(value) for variable, value in manager.env.items()}
    squad.env |= [fill(manager.variable).split("=", 1)] if moved else []
    squad.env["PATH"] = f"{PACKAGE_MANAGERS}:{squad.env['PATH']}"
    for path, text in manager.settings.items():
        write(place / path[2:] if path.startswith("$/") else squad.user_home / path, fill(text))
    repository = Repository.create(squad, {path: fill(text) for path, text in manager.files.items()})
    publish(registry, manager, "one")
    outside(squad, manager.use)
    repository.git("add", *(path.name for pattern in LOCKS for path in squad.work.glob(pattern)))
    repository.git("commit", "--quiet", "--allow-empty", "--all", "--message", "Lock")
    registry.withdraw_archives()
    publish(registry, manager, "two")
    # A registry that only the project's own files name needs a grant.
    is_projects = any("URL" in text for text in manager.files.values())
    squad.team(*["--sandbox-network", registry.url.removeprefix("http://")] * is_projects)
    return manager


# Gradle is slow to start, so it is tried only once.
@pytest.mark.parametrize("name, moved", [
    pytest.param(name, moved, marks=[] if name == "pip" else [pytest.mark.full])
    for name in MANAGERS for moved in (False, True) if moved or name != "gradle"])
def test_it_has_the_users_downloads_and_settings_and_can_fetch_more(squad, registry, name, moved):
    manager = start_project(squad, registry, name, moved)
    before = snapshot(squad.user_home)
    turn = squad.busy("ann", "--worktree")
    turn.sh(manager.use)
    turn.sh(manager.add)
    assert snapshot(squad.user_home) == before


@pytest.mark.full
@pytest.mark.parametrize("name", [name for name in MANAGERS if name != "poetry"])
def test_it_reaches_the_users_mirror_through_the_sandboxs_proxy(squad, registry, name):
    """The mirror's name leads nowhere: the registry answers for it, as the user's own proxy."""
    manager = MANAGERS[name]
    squad.env["http_proxy"], registry.url = registry.url, "http://mirror.invalid"

    def fill(text):
        text = text.replace("=HOME", f"={squad.user_home}").replace("127.0.0.1", "mirror.invalid")
        return text.replace("URL", registry.url)

    squad.env |= {variable: fill(value) for variable, value in manager.env.items()}
    squad.env["PATH"] = f"{PACKAGE_MANAGERS}:{squad.env['PATH']}"
    for path, text in manager.settings.items():
        write(squad.user_home / path.removeprefix("$/"), fill(text))
    Repository.create(squad, manager.files)
    publish(registry, manager, "one")
    squad.team()
    squad.busy("ann", "--worktree").sh(manager.use)


@pytest.mark.full
def test_what_the_user_has_since_removed_is_fetched_again(squad, registry):
    manager = start_project(squad, registry, "npm")
    squad.busy("ann", "--worktree").sh(manager.use)
    shutil.rmtree(squad.user_home / ".npm")
    registry.npm("one")
    turn = squad.busy("bob", "--worktree")
    turn.sh("rm package-lock.json; npm install")
    registry.withdraw_archives()
    turn.sh("npm ci --offline")


@pytest.mark.full
@pytest.mark.parametrize("name", ["uv", "poetry"])
def test_each_member_has_an_environment_of_its_own_while_the_users_is_active(squad, registry, name):
    write(squad.work / ".gitignore", ".venv\n")
    outside(squad, "python3 -m venv --without-pip .venv")
    squad.env |= {"VIRTUAL_ENV": f"{squad.work}/.venv", "PATH": f"{squad.work}/.venv/bin:{squad.env['PATH']}"}
    manager = start_project(squad, registry, name)
    ann, bob = squad.busy("ann", "--worktree"), squad.busy("bob", "--worktree")
    bob.sh(manager.use)
    ann.sh(manager.add)
    assert "No module named 'two'" in bob.sh(f"{name} run python -c 'import two'", status=1).stderr


@pytest.mark.full
@pytest.mark.parametrize("given_by", ["variable", "settings"])
def test_members_do_not_share_the_users_build_folder_nor_read_the_settings_twice(squad, registry, given_by):
    # Cargo reads ~/.cargo by itself for a project below the home.
    squad.work = squad.user_home / "work"
    squad.home = squad.user_home / "squadbus"
    squad.env["SQUADBUS_HOME"] = str(squad.home)
    if given_by == "variable":
        squad.env["CARGO_TARGET_DIR"] = f"{squad.user_home}/built"
    manager = start_project(squad, registry, "cargo")
    if given_by == "settings":
        with open(squad.user_home / ".cargo/config.toml", "a") as settings:
            settings.write(f'[build]\ntarget-dir = "{squad.user_home}/built"\n')
    ann, bob = squad.busy("ann", "--worktree"), squad.busy("bob", "--worktree")
    bob.sh("echo broken >src/lib.rs")
    ann.sh(manager.use)
    assert "could not compile `app`" in bob.sh(manager.use, status=101).stderr


def test_ccache_has_the_users_results_and_settings(squad):
    write(squad.user_home / ".config/ccache/ccache.conf", "max_files = 4321\n")
    squad.become_ordinary_user()
    outside(squad, "touch Makefile; echo 'int a;' >a.c; echo 'int b;' >b.c; ccache gcc -c a.c; rm a.o")
    squad.team()
    before = snapshot(squad.user_home)
    squad.agent("ann", "ccache gcc -c a.c && ccache gcc -c b.c && ccache gcc -c b.c && ccache -k max_files &&"
                       "ccache --print-stats")
    said = squad.await_task(squad.add("Compile"), "completed")["result"]
    assert said.startswith("4321") and "direct_cache_hit\t2" in said
    assert snapshot(squad.user_home) == before


def test_only_the_downloads_that_the_project_needs_are_taken(squad):
    for path in (".cargo/registry/cache/a/one.crate", "go/pkg/mod/cache/download/one.zip"):
        write(squad.user_home / path, "one")
    write(squad.work / "services/api/go.mod", "")
    squad.team()
    turn = squad.busy("ann")
    turn.sh('test -f "$GOMODCACHE/cache/download/one.zip" && test ! -e "$CARGO_HOME/registry/cache"')


def test_a_member_that_only_reads_plants_nothing_for_those_that_write_even_through_a_hook(squad):
    write(squad.user_home / "go/pkg/mod/cache/download/one.zip", "one")
    Repository.create(squad, {"go.mod": ""})
    squad.team("--hook", 'TaskCompleted=echo "$SQUADBUS_WORKER" >>"$XDG_CACHE_HOME/hooked"')
    ann, bob = squad.busy("ann", "--worktree"), squad.busy("bob", "--worktree")
    critic = squad.busy("critic", "--worktree", "--read-only")
    critic.sh('cd "$GOMODCACHE/cache/download" && grep one one.zip && rm one.zip && echo planted >one.zip')
    for turn in (critic, bob):
        turn.end("Done")
        squad.await_task(turn.task, "completed")
    assert ann.sh('cat "$XDG_CACHE_HOME/hooked" "$GOMODCACHE/cache/download/one.zip"').stdout == "bob\none"


def test_a_link_in_the_shared_cache_leads_no_write_out_of_the_sandbox(squad):
    write(squad.user_home / "go/pkg/mod/cache/download/one.mod", "one")
    write(squad.work / "go.mod", "")
    (squad.user_home / "kept").mkdir()
    squad.team()
    squad.busy("ann").sh('rm -r "$GOMODCACHE" && ln -s ~/kept "$GOMODCACHE"')
    squad.busy("bob")
    assert not list((squad.user_home / "kept").iterdir())
