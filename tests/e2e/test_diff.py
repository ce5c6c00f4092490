"""`lead diff`: the team's result, a task's changes, and a member's work so far."""

import pytest
from blueprints import write
from crew import Repository, run_writer
from machines import join, listen
from screens import Screen
from terminal import on_terminal

LINES = "".join(f"line {number}\n" for number in range(1, 41))
CHANGES = r"""
sed -i 's/^line 20$/twenty/' lines.txt; git mv old.txt 'new näme.txt'; rm gone.txt link; ln -s lines.txt link
printf 'one\r\ntwo\r\n' >dos.txt; chmod +x tool; printf 'no end' >'-- a b'
"""


def files_of(diff):
    return {file["path"]: file for file in diff["files"]}


def test_the_result_is_a_patch_that_git_applies(squad):
    repository = Repository.create(squad, {"lines.txt": LINES, "old.txt": "old\n" * 9, "gone.txt": "gone\n",
                                           "link": "a file\n", "tool": "true\n"})
    run_writer(squad, CHANGES)
    patch = squad.folder / "patch"
    with patch.open("w") as out:
        squad.lead("diff", stdout=out)
    assert patch.read_text().startswith("The result of team t (7 files changed, +5 -3)\n")
    repository.git("apply", "--index", patch)
    assert repository.git("diff", "--cached", "squad/t") == ""

    files = files_of(squad.json("diff"))
    assert {path: (file["status"], file["added"], file["removed"]) for path, file in files.items()} == {
        "-- a b": ("added", 1, 0), "dos.txt": ("added", 2, 0), "gone.txt": ("deleted", 0, 1),
        "lines.txt": ("modified", 1, 1), "link": ("modified", 1, 1), "new näme.txt": ("renamed", 0, 0),
        "tool": ("modified", 0, 0)}
    assert files["new näme.txt"]["old_path"] == "old.txt"
    assert files["lines.txt"]["hunks"].startswith("@@ -17,7 +17,7 @@")
    for words in (["ANN"], ["--task", "1"], ["--task", "2"], ["merge"]):
        assert files_of(squad.json("diff", *words)).keys() == files.keys()
    assert list(files_of(squad.json("diff", "--", "*s.txt"))) == ["dos.txt", "lines.txt"]
    assert list(files_of(squad.call("Diff", member="ann", paths=["tool"]))) == ["tool"]
    stat = squad.lead("diff", "--stat").stdout
    assert "old.txt -> new näme.txt" in stat and "twenty" not in stat

    assert "did you mean" in squad.refused("diff", "anne")["message"]
    assert squad.refused("diff", "--task", "9")["code"] == "not_found"
    assert "not both" in squad.refused("diff", "ann", "--task", "1", status=2)["message"]

    paged = on_terminal(squad, "diff", env={"GIT_PAGER": "sed s/^/paged:/"})
    assert "paged:\033[32m+twenty\033[0m\n" in paged and "\r" not in paged
    repository.git("config", "core.pager", "head -1")
    assert on_terminal(squad, "diff").count("\n") == 1
    assert "+twenty" in on_terminal(squad, "diff", env={"GIT_PAGER": "no-such-pager"})


def test_large_binary_and_hostile_changes_are_bounded_and_harmless(squad):
    Repository.create(squad)
    run_writer(squad, r"""
        seq 200000 >big.txt; printf '\0\1' >image.bin; mkdir many; (cd many; seq 3100 | xargs touch)
        printf '\033]0;title\007 \377 <script>\n' >"$(printf 'e\033[2J\n<i>')" """)
    diff = squad.json("diff")
    files = files_of(diff)
    assert (len(files), diff["more_files"], diff["added"]) == (3000, 103, 200001)
    assert files["big.txt"]["cut"] and len(files["big.txt"]["hunks"]) <= 512 * 1024
    assert files["image.bin"]["binary"] and not files["image.bin"]["hunks"]
    text = squad.lead("diff").stdout
    assert "Lines are missing from 1 file" in text and "103 more files" in text and "Binary files" in text
    assert "+\\x1b]0;title\\x07" in text and "\033" not in text + squad.lead("diff", "--stat").stdout
    assert list(files_of(squad.json("diff", "--", "many/999"))) == ["many/999"]
    page = squad.lead("result", "--format", "html").stdout
    assert "<script>" not in page and "<i>" not in page and "\033" not in page
    assert '<th>1</th><td>+\\x1b]0;title\\x07 \ufffd &lt;script&gt;</td>' in page and "no room" in page


@pytest.mark.parametrize("flags", [(), ("--hosts", "far"), ("--sandbox", "none")],
                         ids=["local", "remote", "plain"])
def test_work_in_progress_is_shown_and_not_disturbed(squad, flags):
    Repository(squad).git("lfs", "install", "--skip-repo")
    Repository.create(squad, {"lines.txt": LINES, "gone.txt": "gone\n", ".gitignore": "*.log\n",
                              ".gitattributes": "*.bin filter=lfs -text\n"})
    if "far" in flags:
        listen(squad)
        join(squad, "far")
        flags = (*flags, "--sandbox-readable", squad.user_home)
    squad.team()
    turn = squad.busy("ann", "--worktree", *flags)
    assert squad.lead("diff", "ann").stdout == "The work of ann (no changes)\n"
    turn.sh("""echo one >committed; git add committed; git commit -qm One; echo two >staged; git add staged
            echo three >untracked; echo noise >a.log; echo KEY=1 >.env; rm gone.txt; echo data >new.bin
            sed -i 's/^line 20$/twenty/' lines.txt; touch .git/index.lock""")
    state = "find .git -type f | sort | xargs cksum"
    before = turn.sh(state).stdout
    diff = squad.json("diff", "ann")
    assert list(files_of(diff)) == ["committed", "gone.txt", "lines.txt", "new.bin", "staged", "untracked"]
    assert diff["notes"][0].endswith(": .env") and "+oid sha256:" in files_of(diff)["new.bin"]["hunks"]
    assert "+twenty" in squad.lead("diff", "--task", "1", "--", "lines.txt").stdout
    readers = {path: squad.start("diff", "ann", "--stat", "--", path) for path in ("staged", "untracked")}
    for path, reader in readers.items():
        shown = reader.communicate()[0]
        assert "(1 file changed" in shown and path in shown
    assert turn.sh(state).stdout == before
    assert "Tasks are still running" in squad.lead("diff").stdout

    squad.add("Next", "--after", "1")
    turn.end()
    second = squad.puppets[0].turn("task")
    second.sh("echo four >>staged")
    assert [(file["task"], file["added"]) for file in squad.json("diff", "ann", "--", "staged")["files"]] == [
        ("1", 1), ("2", 1)]
    assert "not been merged" in squad.lead("diff").stdout
    second.sh("echo garbage >.git/index")
    assert "only the work that was saved" in squad.lead("diff", "ann").stdout
    second.sh("rm .git/index; git reset -q")
    squad.lead("cancel")
    assert "Task 2 has unfinished work" in squad.lead("diff", "--task", "2").stdout


def test_the_console_shows_changes(squad):
    Repository.create(squad, {"lines.txt": LINES})
    squad.team()
    turn = squad.busy("ann", "--worktree")
    turn.sh(r"sed -i 's/^line 20$/twenty\x1b[2J/' lines.txt")
    screen = Screen(squad).lead("console")
    screen.expect("v changes")
    screen.press("v")
    screen.expect("The work of ann", "1 file changed", "20 -line 20", "20 +twenty\\x1b[2J")
    turn.end()
    squad.await_task("1", "completed")
    screen.press("q", "V")
    screen.expect("The completed work of team t", "+twenty")
    screen.press("q", "2")
    screen.expect("Work of ann")
    screen.press("v")
    screen.expect("Task 1: Work of ann", "+twenty")


def test_a_team_without_worktrees_is_pointed_to_git(squad):
    write(squad.work / "file", "text")
    squad.team()
    assert "`git diff`" in squad.refused("diff")["message"]
