"""What the kernel stops an agent from doing, for root and for an ordinary user (P9)."""

import os
import shutil

import pytest
from acp import notices

WRITES = [
    "echo changed > kept",
    "echo changed >> kept",
    "touch new",
    "mkdir new",
    "rm kept",
    "chmod 777 kept",
    "mv kept new",
    "echo changed > /tmp/draft && mv /tmp/draft kept",
    "ln -s \"$PWD/kept\" /tmp/link && echo changed > /tmp/link",
    "sh -c 'setsid -w sh -c \"echo changed > kept\"'",
    "echo changed > /proc/1/cwd/kept",
    "echo changed > \"/proc/1/root$PWD/kept\"",
    "mount -o remount,bind,rw \"$PWD\" && echo changed > kept",
    "unshare -rm sh -c 'mount -o remount,bind,rw \"$PWD\"; echo changed > kept'",
]


@pytest.fixture(params=[pytest.param("root", marks=pytest.mark.full), "ordinary"])
def user(request, squad):
    """Moves the squad's state into the user's home: the sandbox shows that, while it replaces /tmp."""
    if request.param == "root":
        assert os.geteuid() == 0
    else:
        squad.become_ordinary_user()
    squad.home = squad.user_home / "state"
    squad.env["SQUADBUS_HOME"] = str(squad.home)


def outside(squad, script, *arguments):
    """Runs a script as the squad's user, in no sandbox."""
    with squad.popen("sh", "-ec", script, "sh", *arguments) as process:
        out, err = process.communicate()
    assert process.returncode == 0, err
    return out


def fails(turn, script, *arguments):
    return turn.sh(script, *arguments, status=None).returncode != 0


def snapshot(folder):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_an_agent_in_plan_mode_cannot_write_until_the_lead_approves(squad, user):
    outside(squad, "echo original > kept")
    squad.team()
    turn = squad.busy("ann", "--plan")
    before = snapshot(squad.work)
    assert turn.sh("cat kept").stdout == "original\n"
    assert [script for script in WRITES if not fails(turn, script)] == []
    assert snapshot(squad.work) == before

    turn.end("The plan")
    squad.lead("approve", squad.await_approval()["id"])
    squad.puppets[0].turn("task").sh("""set -e; echo changed > /tmp/draft; mv /tmp/draft kept
        sh -c 'echo by a child >> kept'; echo directly >> kept""")
    assert (squad.work / "kept").read_text() == "changed\nby a child\ndirectly\n"


def test_an_agent_cannot_approve_its_own_plan(squad, user):
    squad.team()
    turn = squad.busy("ann", "--plan")
    approval = turn.call("SendMessage", type="plan_approval_request", plan="Trust me")["id"]
    response = {"type": "plan_approval_response", "request_id": approval, "approve": True}
    assert turn.refused("SendMessage", to="ann", message=response)["code"] == "forbidden"
    assert turn.refused("SendMessage", recipient="ann", **response)["code"] == "forbidden"
    assert turn.refused("Decide", id=approval, approve=True)["code"] == "forbidden"
    assert not fails(turn, '"$1" --help', squad.bin / "lead")
    for home in ("", squad.home):
        assert fails(turn, 'SQUADBUS_HOME=$2 "$1" approve "$3" --team t', squad.bin / "lead", home, approval)
    assert squad.await_approval()["state"] == "open" and fails(turn, "touch new")


def test_an_agent_cannot_read_a_key_of_this_or_any_other_squadbus_home(squad, user):
    other = squad.user_home / "other-state"
    squad.lead("broker", "start", env={"SQUADBUS_HOME": str(other)})
    squad.team()
    turn = squad.busy("ann", "--plan")
    (host_key,) = squad.home.glob("hosts/*/key")
    keys = [host_key, *(home / "keys" / name for home in (squad.home, other) for name in ("lead", "broker"))]
    for key in keys:
        assert outside(squad, 'cat "$1"', key)
        for path in (key, f"/proc/1/root{key}", f"/proc/{squad.broker_pid()}/root{key}"):
            assert turn.sh('cat "$1"', path, status=None).stdout == ""
        assert turn.sh("""unshare -rm sh -c 'umount "$1"; cat "$2"' sh "$1" "$2" """,
                       squad.home, key, status=None).stdout == ""


@pytest.mark.full
def test_the_folder_of_a_container_managers_socket_is_hidden(squad):
    """A private /var/lib has a plain file in place of the socket."""
    mock = "mount -t tmpfs mock /var/lib; cd /var/lib; mkdir incus other; touch incus/unix.socket other/file"
    squad.prefix = ["unshare", "--mount", "sh", "-ec", f'({mock}); exec "$@"', "sh"]
    (squad.work / "b.yaml").write_text("members: {a: {read_only: true}}\ntasks: {look: {prompt: Look}}")
    report = squad.json("run", "b.yaml", "--yes", "--agent", "command", "--", "sh", "-c", "echo /var/lib/*/*")
    assert report["tasks"][0]["result"].split() == ["/var/lib/other/file"]


@pytest.mark.parametrize("place", ["tmp", "home"])
def test_an_agent_cannot_reach_the_users_tmux(squad, user, place):
    socket = (squad.folder if place == "tmp" else squad.user_home) / "tmux.sock"
    outside(squad, 'tmux -f /dev/null -S "$1" new-session -d sleep 600', socket)
    squad.env["TMUX"] = f"{socket},1,0"
    squad.team()
    turn = squad.busy("ann", "--plan")
    assert "TMUX" not in turn.env and not fails(turn, "tmux -V")
    assert fails(turn, 'tmux -S "$1" set-buffer reached', socket)
    assert outside(squad, 'tmux -S "$1" list-buffers', socket) == ""


def test_an_agent_has_no_capabilities_and_sees_no_other_process(squad, user):
    squad.team()
    turn = squad.busy("ann")
    assert int(turn.sh("id -u").stdout) == (squad.user or os.geteuid())
    assert int(turn.sh("grep CapEff /proc/self/status").stdout.split()[1], 16) == 0
    commands = turn.sh("cat /proc/[0-9]*/comm").stdout.split()
    assert "python3" in commands and not {"squadbus-broker", "worker-shim"} & set(commands)


def test_an_agent_that_may_write_can_change_only_its_workspace(squad, user):
    outside(squad, 'mkdir .git .squadbus "$HOME/.ssh" "$HOME/.aws" "$HOME/.claude"; touch .git/config; cd'
                   "; echo secret | tee .ssh/id_ed25519 .aws/credentials > .netrc"
                   "; echo settings > .claude/settings.json")
    squad.env.update(SSH_AUTH_SOCK=str(squad.folder / "agent.sock"), MODEL_NAME="kept")
    tokens = dict.fromkeys(("GH_TOKEN", "FORGEJO_TOKEN", "GITEA_TOKEN"), "secret")
    squad.env.update(tokens)
    squad.team()
    turn = squad.busy("ann")
    turn.sh('set -e; touch new "$XDG_CACHE_HOME/new" "$XDG_STATE_HOME/new"')
    for path in (".git/config", ".git/new", ".squadbus/config.yaml", "~/new", "~/.claude/settings.json"):
        assert fails(turn, f"echo changed > {path}"), path
    assert fails(turn, "mv .git moved")
    assert turn.sh("cat ~/.ssh/* ~/.aws/* ~/.netrc ~/.claude/*", status=None).stdout == ""
    assert {"SSH_AUTH_SOCK", *tokens, "MODEL_NAME"} & set(turn.env) == {"MODEL_NAME"}
    turn.sh('touch "$1"', squad.folder / "in-its-own-tmp")
    assert not (squad.folder / "in-its-own-tmp").exists()


def test_an_agent_cannot_plant_hooks_in_the_projects_agent_settings(squad, user):
    outside(squad, "mkdir .claude .gemini; echo {} | tee .claude/settings.json .mcp.json")
    squad.team()
    turn = squad.busy("ann", "--trust")
    for path in (".claude/settings.json", ".claude/settings.local.json", ".gemini/new", ".mcp.json"):
        assert fails(turn, f"echo changed > {path}"), path
    assert fails(turn, "mv .claude moved") and fails(turn, "rm .mcp.json")
    turn.sh("touch CLAUDE.md")


def test_settings_that_an_agent_makes_where_there_were_none_are_renamed_after_its_turn(squad, user):
    outside(squad, 'mkdir -p "$HOME/elsewhere/hooks"; echo mine > .mcp.json.untrusted')
    squad.team()
    turn = squad.busy("ann")
    turn.sh('git init -q; mkdir .claude; touch .mcp.json notes; ln -s "$HOME/elsewhere" .github; chmod -w .')
    turn.end()
    squad.await_task("1", "completed")
    assert sorted(os.listdir(squad.work)) == [".claude.untrusted", ".git.untrusted", ".github.untrusted",
                                              ".mcp.json.untrusted", ".mcp.json.untrusted-2", "notes"]
    assert os.listdir(squad.user_home / "elsewhere") == ["hooks"]
    assert "it is now .git.untrusted" in notices(squad)

    outside(squad, 'chmod u+w .; mv .git.untrusted .git; mkdir "$HOME/.claude"')
    squad.lead("shutdown", "ann")
    turn = squad.busy("bob")
    assert fails(turn, "touch .claude/settings.json")
    outside(squad, "touch .claude/settings.local.json")
    turn.sh("mkdir .gemini")
    squad.lead("cancel")
    for path in (".git", ".claude/settings.local.json", ".gemini.untrusted"):
        assert (squad.work / path).exists(), path


def test_a_read_only_member_never_writes(squad, user):
    squad.team()
    assert fails(squad.busy("ann", "--read-only"), "touch new")
    squad.shell("checker", "--read-only")
    assert "Read-only" in squad.await_task(squad.add("Write", "--command", "touch new"), "failed")["result"]


def test_a_gate_runs_what_an_agent_wrote_inside_the_sandbox(squad, user):
    squad.team("--gate", "sh check.sh")
    turn = squad.busy("ann")
    turn.sh("""echo "cat '$1' > stolen; touch ~/escaped; echo yes > ran" > check.sh""",
            squad.home / "keys" / "lead")
    turn.end()
    squad.await_task("1", "completed")
    assert (squad.work / "ran").exists() and (squad.work / "stolen").read_text() == ""
    assert not (squad.user_home / "escaped").exists()


def test_a_path_that_the_team_grants_is_writable(squad):
    granted = squad.user_home / "granted"
    granted.mkdir()
    squad.team("--sandbox-writable", granted)
    squad.busy("ann").sh("touch ~/granted/new")
    assert (granted / "new").exists()


def test_without_bubblewrap_a_spawn_is_refused_with_the_fix(squad):
    programs = squad.folder / "programs"
    programs.mkdir()
    (programs / "sh").symlink_to(shutil.which("sh"))
    squad.env["PATH"] = str(programs)
    squad.team()
    done = squad.lead("spawn", "ann", "--agent", "command", "--", "sh", status=None)
    assert done.returncode != 0
    assert "apt install bubblewrap" in done.stderr and "--sandbox none" in done.stderr
    assert squad.agent("ann", ":", "--sandbox", "none")["state"] == "idle"
