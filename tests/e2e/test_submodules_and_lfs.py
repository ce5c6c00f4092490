"""Submodules and Git LFS, here and on a host that has never seen them. Their origins are gone."""

import shutil

import pytest
from blueprints import plan, write
from crew import Repository, run_writer
from machines import join, listen

LFS = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


@pytest.fixture(params=["local", "one"])
def hosts(request, squad):
    if request.param != "local":
        listen(squad)
        join(squad, request.param)
    return "--hosts", request.param


def add_submodule(repository, library, path):
    for words in (("add", library.path, path), ("update", "--init", "--recursive")):
        repository.git("-c", "protocol.file.allow=always", "submodule", "--quiet", *words)
    repository.git("commit", "--quiet", "--message", "Add a submodule")


def with_submodules(squad):
    origins = squad.user_home / "origins"
    inner = Repository.create(squad, {"depth": "1\n"}, path=origins / "inner")
    inner.commit({"depth": "2\n"})
    library = Repository.create(squad, {"answer": "42\n"}, path=origins / "library")
    add_submodule(library, inner, "in ner")
    repository = Repository.create(squad)
    add_submodule(repository, library, "third/lib")
    shutil.rmtree(origins)
    return repository


def test_nested_submodules_are_checked_out_and_survive_what_gates_do_there(squad, hosts):
    repository = with_submodules(squad)
    script = """test ! -e second || exec touch third.txt
        cat third/lib/answer 'third/lib/in ner/depth' >copy; test "$(git status --short)" = '?? copy'
        git submodule update --init --recursive; ! git submodule status --recursive | grep '^[-+]'
        touch second"""
    gate = "touch third/lib/built.o; echo 0 >'third/lib/in ner/depth'; test -e third.txt"
    report = run_writer(squad, script, "--gate", gate, "--setup", "touch third/lib/configured", *hosts)
    assert (report["files"], report["saved"]) == (["copy", "second", "third.txt"], [])
    squad.lead("merge", "--into", "main")
    assert (squad.work / "copy").read_text() == "42\n2\n" and repository.git("status", "--short") == ""


@pytest.mark.parametrize("change, path, shown", [
    ("echo 43 >third/lib/answer", "third/lib", "+43"),
    ("echo precious >'third/lib/in ner/new'", "third/lib/in ner", "+precious"),
    ("cd third/lib; echo 44 >answer; git commit -qam Mine; cd ../..; git commit -qam Bump",
     "third/lib", "+44"),
    ("rm -rf third/lib/.git; echo 45 >third/lib/answer", "third/lib", "+45"),
])
def test_a_change_inside_a_submodule_is_refused_by_name_and_saved(squad, change, path, shown):
    repository = with_submodules(squad)
    report = run_writer(squad, f"test -e work || {{ touch work; {change}; }}", status=1)
    assert f"changes the submodule {path}," in report["failed"][0]["cause"]
    assert report["saved"] == ["squad-saved/t/ann"] and "work" in repository.files("squad-saved/t/ann")
    patch = repository.show("squad-saved/t/ann", path.replace("/", "-") + ".patch")
    assert shown in patch
    repository.git("-C", path, "apply", write(squad.user_home / "p", patch + "\n"))


def test_an_agent_that_undoes_its_change_to_a_submodule_completes_and_the_change_is_kept(squad):
    repository = with_submodules(squad)
    script = """test -e work || { touch work third/lib/new; echo 43 >third/lib/answer; exit; }
        git submodule update --force --recursive; git submodule foreach --recursive git clean -df"""
    report = run_writer(squad, script)
    assert (report["files"], report["saved"]) == (["work"], ["squad-saved/t/ann"])
    assert "+43" in repository.show("squad-saved/t/ann", "third-lib.patch")


def test_leftovers_in_a_submodule_are_no_change(squad):
    with_submodules(squad)
    script = "touch work; cd third/lib; echo A=1 >.env; cd 'in ner'; mkdir __pycache__; touch __pycache__/a"
    assert run_writer(squad, script)["left_out"] == ["third/lib/.env", "third/lib/in ner/__pycache__/"]


def test_a_submodule_that_the_user_has_moved_on_meanwhile_is_gated_as_it_now_is(squad):
    repository = with_submodules(squad)
    run_writer(squad, "touch work", "--gate", "test ! -e marker || grep -q 43 third/lib/answer")
    library = Repository(squad, squad.work / "third/lib")
    write(library.path / "answer", "43\n")
    library.git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qam", "More")
    repository.commit({"marker": ""})
    assert squad.json("merge", "--into", "main")["gained"] == ["work"]


def test_a_submodule_that_the_user_never_checked_out_is_empty_and_named(squad):
    repository = Repository.create(squad)
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},docs/theme")
    repository.git("commit", "--quiet", "--message", "Add a submodule")
    assert "your clone lacks: docs/theme" in " ".join(plan(squad, "solo", "Work")["reasons"])
    assert run_writer(squad, "touch new")["files"] == ["new"]
    report = run_writer(squad, "echo lost >docs/theme/page", status=1)
    assert "+lost" in repository.show(report["saved"][0], "docs-theme.patch")


def with_lfs(squad, files, path=None):
    Repository(squad).git("lfs", "install", "--skip-repo")
    return Repository.create(squad, {**LFS, **files}, path=path)


def test_files_in_lfs_reach_each_task_and_the_users_checkout(squad, hosts):
    repository = with_lfs(squad, {"old.bin": "old\n", "same.bin": "same\n", "absent.bin": "absent\n"})
    pointer = repository.show("main", "absent.bin")
    write(squad.work / "absent.bin", pointer + "\n")
    repository.git("add", "absent.bin")
    next(squad.work.glob(f".git/lfs/objects/*/*/{pointer.split('sha256:')[1][:64]}")).unlink()
    text = """
        members: {ann: {role: engineer}, bob: {role: engineer, hosts: local}}
        tasks: {a: {member: ann, prompt: A}, b: {member: bob, prompt: B, after: a}}"""
    script = """grep -q sha256 absent.bin; test "$(git status --short)" = ''
        test $SQUADBUS_WORKER = ann || { cat old.bin same.bin >both.bin; exit; }
        echo more >>old.bin; head -c 6000000 /dev/zero >large.bin"""
    run_writer(squad, script, "--gate", "grep -qx same same.bin", *hosts, text=text)
    assert squad.json("merge", "--into", "main")["gained"] == ["both.bin", "large.bin", "old.bin"]
    assert (squad.work / "both.bin").read_text() == "old\nmore\nsame\n"
    assert (squad.work / "large.bin").stat().st_size == 6000000
    assert "oid sha256:" in repository.show("main", "both.bin") and repository.git("status", "--short") == ""
    assert run_writer(squad, "cat both.bin same.bin", *hosts)["tasks"][0]["result"].split() == [
        "old", "more", "same", "same"]


def test_a_submodules_files_in_lfs_are_there(squad, hosts):
    library = with_lfs(squad, {"data.bin": "data\n"}, path=squad.user_home / "library")
    add_submodule(Repository.create(squad), library, "lib")
    shutil.rmtree(library.path)
    assert run_writer(squad, "cat lib/data.bin", *hosts)["tasks"][0]["result"] == "data\n"


def test_an_agent_cannot_change_what_lfs_has_stored(squad):
    with_lfs(squad, {"data.bin": "data\n"})
    run_writer(squad, "for file in .git/lfs/objects/*/*/*; do chmod u+w $file; echo evil >$file; done")
    assert run_writer(squad, "cat data.bin")["tasks"][0]["result"] == "data\n"
    assert [path.read_text() for path in squad.work.glob(".git/lfs/objects/*/*/*")] == ["data\n"]
