"""Who can connect after a restore, and who can read a backup."""

import shutil

import pytest
from machines import Machine, await_host, host_states, invite, join, listen


@pytest.fixture
def backup(squad):
    return squad.folder / "backup"


def restore(squad, backup):
    squad.lead("broker", "stop")
    return squad.json("broker", "restore", backup)["admitted"]


def join_as_lead(squad, name):
    machine = Machine(squad, name)
    machine.lead("join", squad.json("invite", name)["token"])
    return machine


HARMS = {
    "nothing": lambda home: None,
    "the store is gone": lambda home: shutil.rmtree(home / "store"),
    "the store is damaged": lambda home: (home / "store/data.mdb").write_bytes(b"damage" * 9000),
    "only the store knows": lambda home: (home / "revoked").unlink(),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_restore_keeps_revocations(squad, backup, harm):
    listen(squad)
    stolen, _, laptop, desk = (join(squad, "stolen"), join(squad, "web"), join_as_lead(squad, "laptop"),
                               join_as_lead(squad, "desk"))
    token = invite(squad, "pods", "--uses", "9")
    squad.lead("broker", "backup", backup)
    for name in ("stolen", "laptop", "pods"):
        squad.lead("host", "revoke", name)
    stolen.ends(3)
    squad.lead("broker", "stop")
    HARMS[harm](squad.home)

    admitted = {"hosts": ["web"], "leads": ["desk"], "revoked": ["stolen", "laptop"]}
    for _ in range(2):
        assert restore(squad, backup) == admitted
    await_host(squad, "web")
    assert host_states(squad)["stolen"] == "revoked"
    assert "has been revoked" in stolen.refused("host")
    assert "has been revoked" in laptop.json("team", "list", status=3)["error"]["message"]
    assert "void" in Machine(squad, "pod").refused("host", "--join", token)
    assert desk.json("team", "list") == []


def test_a_new_home_learns_revocations_from_each_backup(squad, backup):
    listen(squad)
    join(squad, "stolen")
    join(squad, "web")
    squad.lead("broker", "backup", backup)
    squad.lead("host", "revoke", "stolen")
    squad.lead("broker", "backup", squad.folder / "later")
    squad.env["SQUADBUS_HOME"] = str(squad.folder / "new")
    squad.lead("broker", "restore", squad.folder / "later")
    shutil.rmtree(squad.folder / "new/store")
    said = squad.lead("broker", "restore", backup).stdout
    assert "still revoked: stolen." in said and "Hosts that can connect: web." in said


def test_a_backup_is_hidden_even_in_the_workspace(squad):
    squad.team()
    squad.lead("broker", "backup", "squadbus.backup")
    (squad.work / "plain").write_text("text")
    assert squad.busy("ann").sh("cat squadbus.backup plain | wc -c").stdout.strip() == "4"
