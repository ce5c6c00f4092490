"""The gate and the setup that a run offers for each kind of project."""

import pytest
from blueprints import plan
from crew import Repository, run_writer

JEST = {"package.json": '{"scripts": {"build": "a ${b}", "test": "jest"}}'}
PYTEST = {"pyproject.toml": "[tool.pytest.ini_options]\n"}
PNPM = "pnpm install --frozen-lockfile"


def script(text):
    return {"package.json": f'{{"scripts": {{"test": "{text}"}}}}'}


def managed_by(name):
    return {"package.json": f'{{"scripts": {{"test": "jest"}}, "packageManager": "{name}@4.0.0"}}'}


def below(files):
    return {f"packages/a/{name}": text for name, text in files.items()}


def offer(squad, *flags):
    offered = plan(squad, "feature", "Work", *flags)
    return offered["gates"], offered["setup"]


@pytest.mark.parametrize("files, gate, setup", [
    ({"Makefile": "test:\n\ttrue\n"}, "make test", None),
    ({"GNUmakefile": b"\xef\xbb\xbfall test: a\r\n\ttrue\r\n"}, "make test", None),
    ({"makefile": ".PHONY: test\ncheck::\n"}, "make check", None),
    ({"Makefile": "test := 1\ncheck ::= 1\nunit-test:\n"}, None, None),
    ({"Makefile": "test:\n\tnpm test\n", **JEST, "package-lock.json": "{}"}, "make test", "npm ci"),
    ({"justfile": "test: build\n"}, "just test", None),
    ({"Justfile": "@test filter='a b' *flags:\r\n"}, "just test", None),
    ({".JUSTFILE": "alias test := check\n"}, "just test", None),
    ({"justfile": "test := 'a'\ntest name:\ntest-all:\n"}, None, None),
    (JEST, "npm test", None),
    (script("echo Testing && jest"), "npm test", None),
    (script('echo \\"Error: no test\\" && exit 1'), None, None),
    ({"package.json": '{"scripts": {}, "directories": {"test": "test"}}'}, None, None),
    ({"package.json": '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}'},
     "npm test", "npm install --no-package-lock"),
    ({**JEST, "package-lock.json": "{}"}, "npm test", "npm ci"),
    ({**JEST, "pnpm-lock.yaml": ""}, "pnpm test", PNPM),
    ({**JEST, "yarn.lock": ""}, "yarn test", "yarn install"),
    ({**JEST, "bun.lock": ""}, "bun run test", "bun install --frozen-lockfile"),
    ({**JEST, "bun.lockb": b"\0", "yarn.lock": ""}, "bun run test", "bun install --frozen-lockfile"),
    ({**managed_by("yarn"), "pnpm-lock.yaml": ""}, "yarn test", "yarn install"),
    ({**managed_by("pnpm"), "package-lock.json": ""}, "pnpm test", "pnpm install"),
    ({"Cargo.toml": "[package]\n"}, "cargo test", None),
    ({"Cargo.toml": "[package]\r\n[workspace]\r\n"}, "cargo test --workspace", None),
    ({"go.mod": "module x\n"}, "go test ./...", None),
    (PYTEST, "python3 -m pytest", None),
    ({"setup.cfg": "[tool:pytest]\n"}, "python3 -m pytest", None),
    ({"tox.ini": "[pytest]\n"}, "python3 -m pytest", None),
    ({"pytest.toml": ""}, "python3 -m pytest", None),
    ({"tests/unit/test_a.py": "def test_a():\n    pass\n"}, "python3 -m pytest", None),
    ({"tests/test_a.py": "import unittest\n"}, None, None),
    ({"tests/helper.py": "", "setup.cfg": "[flake8]\n"}, None, None),
    ({**PYTEST, "uv.lock": ""}, "uv run pytest", None),
    ({"pyproject.toml": '[project.optional-dependencies]\ntest = [\n"pytest"]\n', "uv.lock": ""},
     "uv run --all-extras pytest", None),
    ({**PYTEST, "poetry.lock": ""}, "poetry run pytest", "poetry install"),
    ({"pyproject.toml": "[tool.poetry]\n", "test/a_test.py": "def test_a(): pass"},
     "poetry run pytest", "poetry install"),
    ({"build.gradle.kts": ""}, "gradle test", None),
    ({"build.gradle": "", "gradlew": ""}, "./gradlew test", None),
    ({"pom.xml": ""}, "mvn --quiet test", None),
    ({"pom.xml": "", "mvnw": ""}, "./mvnw --quiet test", None),
    ({"CMakeLists.txt": "project(a)\n# enable_testing()\n"}, None, None),
])
def test_the_proposal_offers_the_test_command_that_it_detects(squad, files, gate, setup):
    Repository.create(squad, files)
    assert offer(squad) == ([gate] if gate else [], setup)


def test_the_users_flags_replace_or_decline_the_offer(squad):
    Repository.create(squad, {**JEST, "package-lock.json": "{}"})
    assert offer(squad, "--gate", "") == ([], None)
    assert offer(squad, "--gate", "mine") == (["mine"], "npm ci")
    assert offer(squad, "--gate", "mine", "--setup", "") == (["mine"], None)


@pytest.mark.parametrize("files, gate, setup", [
    ({**below({"package.json": '{"scripts": {"test": "jest"}, "dependencies": {"b": "1"}}'}),
      "pnpm-lock.yaml": ""}, "pnpm test", f"cd ../.. && {PNPM}"),
    ({**below({"package.json": "{}"}), **JEST, "pnpm-lock.yaml": ""},
     "cd ../.. && pnpm test", f"cd ../.. && {PNPM}"),
    ({**below({**JEST, "package-lock.json": ""}), "pnpm-lock.yaml": ""}, "npm test", "npm ci"),
    ({**below(PYTEST), "uv.lock": ""}, "uv run pytest", None),
    ({**below({"build.gradle": ""}), "gradlew": ""}, "../../gradlew test", None),
    ({**below({"Cargo.toml": ""}), "Cargo.toml": "[workspace]\n"}, "cargo test", None),
    ({**below({"a.go": ""}), "packages/go.mod": ""}, "cd .. && go test ./...", None),
])
def test_a_subfolder_uses_what_the_folders_above_it_have(squad, files, gate, setup):
    Repository.create(squad, files)
    squad.work /= "packages/a"
    assert offer(squad) == ([gate], setup)


def test_a_cmake_build_is_no_part_of_the_work_and_is_kept_between_tries(squad):
    Repository.create(squad, {"a.c": "int main() { return 1; }\n", "b.c": "int b;\n", "CMakeLists.txt": """
        PROJECT(a C)
        include(CTest)
        add_executable(a a.c b.c)
        add_test(NAME a COMMAND a)"""})
    # The agent mends the test only once it has seen an object file outlast a gate.
    work = ('if [ -e tried ]; then find .git/build -name "b*.o" ! -newer tried | grep -q . ;'
            'sed -i s/1/0/ a.c; rm tried; elif [ -d .git/build ]; then touch tried; fi')
    report = run_writer(squad, work)
    assert (report["files"], report["gates"][0]["merged"]) == (["a.c"], "passed")
