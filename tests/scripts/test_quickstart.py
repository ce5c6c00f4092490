"""deploy/quickstart.sh in a copy of its folder, with stand-ins for the tools that would change a machine."""

import shutil
import subprocess
from pathlib import Path

import pytest

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"


class Newcomer:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "a clone"
        self.bin = folder / "bin"
        self.bin.mkdir()
        shutil.copytree(DEPLOY, self.root / "deploy")
        for tool in ("sh", "awk", "tr", "dirname", "readlink"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.stand_in("id", "echo 1000")
        self.stand_in("sudo", 'echo sudo >>calls; exec "$@"')
        self.stand_in("apt-get", 'echo "apt-get $*" >>calls; echo unpacking')
        self.stand_in("cmake", "echo compiling")
        self.stand_in(self.root / "build/bin/lead", 'printf "%s\\n" "$PWD" "$@"; exit 1')
        self.lack()

    def stand_in(self, name, script):
        path = self.bin / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def lack(self, *packages):
        self.stand_in("dpkg-query", f""". "{self.root}/deploy/packages.sh"
            for name in $build_packages $run_packages; do
                case " {' '.join(packages)} " in
                *" $name "*) echo "config-files $name" ;;
                *) echo "installed another first (= 1), $name, last" ;;
                esac
            done""")

    def run(self, *flags):
        done = subprocess.run([self.root / "deploy/quickstart.sh", *flags], cwd=self.folder,
                              env={"PATH": str(self.bin)}, capture_output=True, text=True)
        calls = self.folder / "calls"
        return done, calls.read_text().splitlines() if calls.exists() else []


@pytest.fixture
def newcomer(tmp_path):
    return Newcomer(tmp_path.resolve())


def test_the_audit_gets_the_directory_the_flags_and_the_output(newcomer):
    done, calls = newcomer.run("--check", "two words=true")
    assert done.stdout.splitlines() == [str(newcomer.folder), "run", "audit", "--check", "two words=true"]
    assert (done.returncode, calls) == (1, [])


def test_only_what_is_missing_is_named_and_installed(newcomer):
    newcomer.lack("cmake", "curl")
    done, calls = newcomer.run()
    assert "Installing, with sudo: cmake curl\n" in done.stderr
    assert calls[0] == "sudo" and calls[-1].endswith("--no-remove cmake curl")
    assert done.stdout.splitlines()[1:] == ["run", "audit"]


def test_root_needs_no_sudo(newcomer):
    newcomer.lack("curl")
    newcomer.stand_in("id", "echo 0")
    done, calls = newcomer.run()
    assert "Installing: curl\n" in done.stderr
    assert [call.split()[0] for call in calls] == ["apt-get", "apt-get"]


@pytest.mark.parametrize("sudo", [None, "exit 1"])
def test_a_user_who_cannot_install_is_told_what_root_must_run(newcomer, sudo):
    newcomer.lack("curl")
    (newcomer.bin / "sudo").unlink()
    if sudo:
        newcomer.stand_in("sudo", sudo)
    done, calls = newcomer.run()
    assert (done.returncode, done.stdout, calls) == (1, "", [])
    assert "apt-get install --no-install-recommends curl\n" in done.stderr


def test_a_failed_build_runs_no_stale_program(newcomer):
    newcomer.stand_in("cmake", '[ "$1" != --build ]')
    done, _ = newcomer.run()
    assert (done.returncode, done.stdout) == (1, "")
