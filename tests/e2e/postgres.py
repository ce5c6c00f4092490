"""Debian's PostgreSQL, as a cluster of the test's own in a temporary folder."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from squad import NOBODY, wait_for

STOP_SIGNALS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    """A server that trusts the user `squadbus`. `prefix` is a command to run it under, as for a namespace."""

    def __init__(self, host="127.0.0.1", port=None, prefix=()):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
        self.host, self.port, self.prefix = host, port or free_port(), list(prefix)
        self.url = f"postgresql://squadbus@{host}:{self.port}/postgres"
        self.folder = Path(tempfile.mkdtemp(prefix="squadbus-postgres-"))
        self.data, self.log = self.folder / "data", self.folder / "log"
        self.server = None
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            os.chown(self.folder, NOBODY, NOBODY)
            self.prefix += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]

    def _argv(self, program, *words):
        return [*self.prefix, self.programs / program, *map(str, words)]

    def _run(self, program, *words, check=True):
        done = subprocess.run(self._argv(program, *words), cwd="/", env={"PATH": os.environ["PATH"]},
                              capture_output=True, encoding="utf-8")
        assert not (check and done.returncode), f"{program}: {done.stderr}"
        return done

    def create(self):
        self._run("initdb", "--pgdata", self.data, "--username=squadbus", "--auth=trust", "--no-sync",
                  "--no-locale", "--encoding=UTF8")
        with (self.data / "pg_hba.conf").open("a") as access:
            access.write("host all all samenet trust\nhost replication all samenet trust\n")
        return self.start()

    def start(self):
        argv = self._argv("postgres", "-D", self.data, "-h", self.host, "-p", self.port, "-k", self.folder)
        with self.log.open("a") as log:
            self.server = subprocess.Popen(argv, cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_for(self._is_ready, "PostgreSQL to start")
        return self

    def _is_ready(self):
        assert self.server.poll() is None, self.log.read_text()[-2000:]
        return self._run("pg_isready", "-h", self.folder, "-p", self.port, "-U", "squadbus", "-d", "postgres",
                         check=False).returncode == 0

    def stop(self, mode="fast"):
        """An `immediate` stop is a crash: the next start recovers from the log."""
        if self.server:
            self.server.send_signal(STOP_SIGNALS[mode])
            self.server.wait()
            self.server = None

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def sql(self, *statements):
        """Returns the rows, with `|` between the columns."""
        return self._run("psql", "-XAtq", "-vON_ERROR_STOP=1", "-h", self.folder, "-p", self.port, "-U",
                         "squadbus", "postgres", *(f"-c{one}" for one in statements)).stdout.strip()

    def set(self, name, value):
        self.sql(f"ALTER SYSTEM SET {name} = '{value}'", "SELECT pg_reload_conf()")
        wait_for(lambda: self.sql(f"SHOW {name}") == value, f"{name} to change")

    def require_password(self, password):
        self.sql(f"ALTER ROLE squadbus PASSWORD '{password}'")
        (self.data / "pg_hba.conf").write_text("local all all trust\nhost all all samenet scram-sha-256\n")
        self.restart()

    def follow(self, primary):
        """Drops this server's data, and makes it the synchronous replica of `primary`."""
        self.stop("immediate")
        shutil.rmtree(self.data, ignore_errors=True)
        primary.set("wal_keep_size", "256MB")
        self._run("pg_basebackup", "--pgdata", self.data, "--dbname", primary.url, "--write-recovery-conf",
                  "--checkpoint=fast", "--no-sync")
        self.start()
        self.set("synchronous_standby_names", "")
        primary.set("synchronous_standby_names", "*")
        # A commit that the replica confirms shows that it has all the earlier ones too.
        wait_for(primary.has_synchronous_replica, "the replica")
        primary.sql("SELECT pg_logical_emit_message(true, 'test', '')")
        return self

    def has_synchronous_replica(self):
        return self.sql("SELECT sync_state FROM pg_stat_replication") == "sync"

    def promote(self):
        assert self.sql("SELECT pg_promote()") == "t"

    def close(self):
        self.stop("immediate")
        shutil.rmtree(self.folder)


@pytest.fixture
def postgres():
    with contextlib.closing(Postgres()) as server:
        yield server.create()
        print(f"--- PostgreSQL\n{server.log.read_text(errors='replace')[-2000:]}")
