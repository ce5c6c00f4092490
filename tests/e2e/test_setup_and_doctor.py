"""`lead setup` and `lead doctor`."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest
from blueprints import by, user_config, write


def test_without_install_it_only_prints(squad):
    for agent, parse in (("claude", json.loads), ("codex", tomllib.loads), ("gemini", json.loads)):
        first = squad.json("setup", agent, "--delegate")[0]
        (servers,) = parse(first["text"]).values()
        server = servers["squadbus"]
        assert (server["command"], server["args"]) == (str(squad.bin / "lead"), ["mcp", "--delegate"])
        assert server["env"] == {"SQUADBUS_HOME": str(squad.home)}
        assert first["text"] in squad.lead("setup", agent, "--delegate").stdout
    assert not list(squad.user_home.iterdir())
    assert "gemini or opencode" in squad.refused("setup", "vim", status=2)["message"]


def test_claude_codes_other_settings_stay_and_a_second_install_changes_nothing(squad):
    own_hook = {"matcher": "", "hooks": [{"type": "command", "command": "notify"}]}
    state = {"cost": 0.1, "name": "Zoë", "mcpServers": {"other": {"command": "x"}}}
    write(squad.user_home / ".claude.json", "\ufeff" + json.dumps(state))
    real = write(squad.user_home / "dotfiles/settings.json", json.dumps({"hooks": {"Stop": [own_hook]}}))
    real.chmod(0o640)
    link = squad.user_home / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)

    assert [file["changed"] for file in squad.json("setup", "claude", "--install")] == [True, True]
    assert [file["changed"] for file in squad.json("setup", "Claude", "--install")] == [False, False]
    after = json.loads((squad.user_home / ".claude.json").read_text())
    assert after["mcpServers"].pop("squadbus")["args"] == ["mcp"] and after == state
    kept, added = json.loads(real.read_text())["hooks"]["Stop"]
    assert kept == own_hook and added["hooks"][0]["asyncRewake"]
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_codexs_file_keeps_its_text_and_the_users_changes_to_our_table(squad, line_end):
    own = line_end.join(["# mine", 'model = "x"', "[mcp_servers.other]", 'command = "y"']).encode()
    path = write(squad.folder / "codex/config.toml", own)
    squad.env["CODEX_HOME"] = str(path.parent)
    squad.lead("setup", "codex", "--install")
    assert path.read_bytes().startswith(own)
    path.write_bytes(path.read_bytes() + b'tool_timeout_sec = 9\n[tui]\nargs = ["z"]\n')
    squad.lead("setup", "codex", "--install", "--delegate")
    after = tomllib.loads(path.read_text())
    ours = after["mcp_servers"]["squadbus"]
    assert (ours["args"], ours["tool_timeout_sec"], after["tui"]) == (
        ["mcp", "--delegate"], 9, {"args": ["z"]})


@pytest.mark.parametrize("agent, parse", [("claude", json.loads), ("codex", tomllib.loads)])
def test_another_install_names_the_home_that_is_in_use_now(squad, agent, parse):
    for home in (str(squad.home), str(squad.folder / "other"), None, str(squad.home)):
        env = {"SQUADBUS_HOME": home or ""}
        path = Path(squad.json("setup", agent, "--install", env=env)[0]["path"])
        (servers,) = parse(path.read_text()).values()
        assert servers["squadbus"].get("env", {}).get("SQUADBUS_HOME") == home
        assert not squad.json("setup", agent, "--install", env=env)[0]["changed"]


def test_opencodes_other_settings_stay_and_its_server_names_the_home_in_use(squad):
    own = {"model": "x", "mcp": {"other": {"type": "remote"}}}
    path = write(squad.folder / "config/opencode/opencode.json", json.dumps(own))
    squad.env["XDG_CONFIG_HOME"] = str(squad.folder / "config")
    for home, flags in ((str(squad.home), ["--delegate"]), ("", [])):
        for changed in (True, False):
            (file,) = squad.json("setup", "opencode", "--install", *flags, env={"SQUADBUS_HOME": home})
            assert file["changed"] == changed
        after = json.loads(path.read_text())
        assert after["mcp"].pop("squadbus") == {
            "type": "local", "command": [str(squad.bin / "lead"), "mcp", *flags],
            "environment": {"SQUADBUS_HOME": home} if home else {}}
        assert after == own


def test_another_install_adds_to_the_variables_that_codex_passes_on(squad):
    table = '[mcp_servers.squadbus]\ncommand = "x"\nargs = []\nenv_vars = ["MY_TOKEN", "HTTPS_PROXY"]\n'
    path = write(squad.user_home / ".codex/config.toml", table)
    write(squad.user_home / ".config/squadbus/agents/own.yaml",
          "command: [own]\nsecrets: [{variables: [OWN_TOKEN, OWN_*_KEY]}]")
    env = {"OWN_EU_KEY": "hush", "AWS_REGION": "north", "OTHER_TOKEN": "hush",
           "CLAUDE_CODE_ENTRYPOINT": "cli"}
    assert [squad.json("setup", "codex", "--install", env=env)[0]["changed"] for _ in "12"] == [True, False]
    names = tomllib.loads(path.read_text())["mcp_servers"]["squadbus"]["env_vars"]
    assert names[:2] == ["MY_TOKEN", "HTTPS_PROXY"] and len(names) == len(set(names))
    assert {"OWN_TOKEN", "OWN_EU_KEY", "AWS_REGION", "CLAUDE_CODE_OAUTH_TOKEN", "no_proxy"} <= set(names)
    assert not {"OTHER_TOKEN", "CLAUDE_CODE_ENTRYPOINT", "OWN_*_KEY"} & set(names)
    assert "hush" not in path.read_text()


def test_a_key_is_named_in_geminis_file_and_never_copied(squad):
    squad.lead("setup", "gemini", "--install", env={"GEMINI_API_KEY": "hush"})
    text = (squad.user_home / ".gemini/settings.json").read_text()
    assert '"$GEMINI_API_KEY"' in text and "hush" not in text


@pytest.mark.parametrize("agent, name, text", [
    ("gemini", ".gemini/settings.json", '{\n  // my note\n}'),
    ("claude", ".claude/settings.json", '{"hooks": []}'),
    ("claude", ".claude.json", "[]"),
    ("opencode", ".config/opencode/opencode.json", '{"mcp": []}'),
    ("codex", ".codex/config.toml", 'mcp_servers = {other = {command = "x"}}'),
    ("codex", ".codex/config.toml", '[mcp_servers.squadbus]\ncommand = "x"\nargs = [\n  "mcp",\n]'),
    ("codex", ".codex/config.toml", '[mcp_servers.squadbus]\ncommand = "x"\nargs = []\nenv = {A = "b"}'),
])
def test_a_file_that_it_could_damage_is_refused_and_nothing_changes(squad, agent, name, text):
    path = write(squad.user_home / name, text)
    assert name in squad.refused("setup", agent, "--install", status=2)["message"]
    assert [file for file in squad.user_home.rglob("*") if file.is_file()] == [
        path] and path.read_text() == text


def only_programs(squad, **scripts):
    """Leaves only these on the PATH, so that none of the machine's own is asked."""
    folder = squad.folder / "programs"
    for name, script in scripts.items():
        write(folder / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    squad.env["PATH"] = str(folder)
    return folder


def test_doctor_says_what_works_and_how_to_fix_the_rest(squad):
    folder = only_programs(squad, claude=f'echo "$@" >{squad.work}/asked; echo 9.9', codex="exit 3",
                           docker="echo 'no daemon' >&2; exit 1")
    os.symlink(shutil.which("bwrap"), folder / "bwrap")
    parts = by("name", squad.json("doctor"))
    assert {name: part["state"] for name, part in parts.items() if part["state"] != "missing"} == {
        "broker": "ok", "settings": "ok", "sandbox": "ok", "claude": "ok",
        "codex": "broken", "docker": "broken"}
    assert (parts["claude"]["detail"], parts["docker"]["detail"]) == ("9.9", "no daemon")
    assert all(bool(part["fix"]) == (part["state"] != "ok") for part in parts.values())
    assert "npm install -g @google/gemini-cli" in squad.lead("doctor").stdout
    assert (squad.work / "asked").read_text() == "--version\n" and not squad.processes()
    squad.team()
    assert "1 live team" in by("name", squad.json("doctor"))["broker"]["detail"]


def test_doctor_explains_a_sandbox_that_cannot_start_and_fails_on_bad_settings(squad):
    only_programs(squad, bwrap="echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    user_config(squad, "leese: 3s")
    parts = by("name", squad.json("doctor", status=1))
    assert parts["sandbox"]["state"] == "broken" and "user namespaces" in parts["sandbox"]["fix"]
    assert "config.yaml:1" in parts["settings"]["detail"]
