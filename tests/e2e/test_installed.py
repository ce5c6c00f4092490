"""The package and an install prefix, used by an ordinary user who cannot see the checkout."""

import os
import shutil
import subprocess

from crew import Repository
from network import LENIENT
from squad import BIN, NOBODY, ROOT
from web import Console

EXTRAS = ["lib/systemd/system/squadbus-host.service", "lib/sysusers.d/squadbus.conf",
          "share/doc/squadbus/protocol.md", "share/doc/squadbus/code.md",
          "share/squadbus/apparmor/squadbus-bwrap", "share/bash-completion/completions/lead"]


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done
    return done.stdout


def assert_works_from(squad, prefix):
    assert [name for name in EXTRAS if not (prefix / name).is_file()] == []
    if os.geteuid() == 0:
        squad.become_ordinary_user()
        shutil.rmtree(squad.folder / "prefix")
        squad.user = None
        squad.prefix = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs gone "$0"; exec "$@"', ROOT,
                        "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    squad.bin = prefix / "bin"
    report = squad.json("run", "audit", *LENIENT, "--check", "who=id -u", status=None)
    findings = {finding["check"]: finding for finding in report["findings"]}
    assert findings["disk"]["severity"] == "ok" and findings["who"]["message"] != "0"

    console = Console(squad)
    assert "import" in console.request("/web/app.js", console.signed).text and console.get("blueprints")

    assert "\nAhoy, Ada!\n" in (tour := squad.lead("tour").stdout) and "without it" not in tour
    squad.lead("blueprint", "check", prefix / "share/squadbus/examples/fix-lint.yaml")

    repository = Repository.create(squad)
    squad.team()
    squad.agent("ann", 'grep -q "You are ann" && ! touch "$HOME/outside" && echo new >new.txt', "--worktree")
    squad.await_task(squad.add("Work"), "completed")
    squad.lead("merge")
    assert repository.show("squad/t", "new.txt") == "new"


def test_an_install_prefix_needs_nothing_of_the_checkout(squad):
    prefix = squad.folder / "a prefix"
    run("cmake", "--install", BIN.parent, "--prefix", prefix)
    assert_works_from(squad, prefix)


def test_the_package_has_all_that_it_needs(squad):
    run("cpack", "-B", squad.folder / "package", cwd=BIN.parent)
    (package,) = (squad.folder / "package").glob("squadbus_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    wanted = run("sh", "-c", '. deploy/packages.sh; echo $run_packages', cwd=ROOT).split()
    libraries = ("libzmq5", "libczmq4", "liblmdb0", "libncursesw6", "libmicrohttpd12")
    assert [name for name in (*wanted, *libraries) if name not in depends] == []
    run("dpkg-deb", "--extract", package, squad.folder / "root")
    usr = squad.folder / "root/usr"
    assert 'ExecStart="/usr/bin/worker-shim" host' in (usr / EXTRAS[0]).read_text()
    for name in ("man/man1/lead.1.gz", "zsh/vendor-completions/_lead", "doc/squadbus/copyright",
                 "doc/squadbus/changelog.gz"):
        assert (usr / "share" / name).is_file()
    assert_works_from(squad, usr)
