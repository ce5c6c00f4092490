"""A shell worker that needs only the protocol page. Usage: python_worker.py TOKEN

It keeps one request open at a time, and gives up where a fuller client would reconnect and retry.
"""

import base64
import contextlib
import hashlib
import itertools
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import msgpack
import zmq

Record = dict[str, Any]
BEAT_SECONDS = 0.25
PATIENCE_SECONDS = 60
DEFAULT_TIMEOUT_MS = 30 * 60 * 1000
RESULT_BYTES = 100_000


class Client:
    """The socket and the numbering of one key."""

    def __init__(self, token: Record, secret: bytes) -> None:
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.curve_serverkey = token["broker_key"].encode()
        self.socket.curve_secretkey = secret
        self.socket.curve_publickey = zmq.curve_public(secret)
        self.socket.connect(token.get("address") or f"ipc://{token['home']}/broker.sock")
        self.number = 1 + secrets.randbits(62)
        self.ids = itertools.count(1)
        self.answered_writes = 0

    def send(self, op: str, body: Record, seq: int = 0) -> int:
        request_id = next(self.ids)
        request = {"id": request_id, "op": op, "seq": seq, "body": msgpack.packb(body)}
        self.socket.send(msgpack.packb({"version": 1, "client": self.number, "ack": self.answered_writes,
                                        "continued": request_id > 1, "requests": [request]}))
        return request_id

    def ask(self, op: str, body: Record, seq: int = 0, on_beat: Callable[[], object] | None = None) -> Record:
        request_id = self.send(op, body, seq)
        heard_at = time.monotonic()
        while time.monotonic() - heard_at < PATIENCE_SECONDS:
            if not self.socket.poll(int(BEAT_SECONDS * 1000)):
                self.send("ping", {})
                if on_beat:
                    on_beat()
                continue
            heard_at = time.monotonic()
            frame = msgpack.unpackb(self.socket.recv())
            if frame.get("reset"):
                sys.exit("The broker has forgotten this connection.")
            for reply in frame.get("replies", []):
                if "code" in reply:
                    sys.exit(f"{op}: {reply['code']}: {reply['message']}")
                if reply["id"] == request_id:
                    return dict(msgpack.unpackb(reply["body"]))
        sys.exit("The broker does not answer.")

    def write(self, op: str, **body: object) -> None:
        self.ask(op, body, self.answered_writes + 1)
        self.answered_writes += 1


def read_token(text: str) -> Record:
    body = text.removeprefix("sqb1.").partition(".")[0]
    if text != f"sqb1.{body}.{hashlib.sha256(body.encode()).hexdigest()[:8]}":
        sys.exit("The token is damaged: copy it again.")
    return dict(msgpack.unpackb(base64.urlsafe_b64decode(body + "=" * (-len(body) % 4))))


def register_key(token: Record, sponsor: Client, op: str, **body: object) -> Client:
    public, secret = zmq.curve_keypair()
    sponsor.write(op, key=public.decode(), **body)
    return Client(token, secret)


def await_placement(host: Client) -> Record:
    host.write("host_hello")
    orders = host.ask("host_watch", {})
    while not orders.get("placements"):
        orders = host.ask("host_watch", {"seen": orders["host"]["revision"]})
    return dict(orders["placements"][0])


def should_exit(member: Record) -> bool:
    return member.get("shutdown") in ("asked", "agreed") or member["lifecycle"] in ("ending", "killing")


def run(command: str, is_wanted: Callable[[], bool]) -> Record:
    """Returns the fields of `turn_end` that say how it went."""
    with subprocess.Popen(["sh", "-c", command], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, start_new_session=True) as process:
        try:
            while is_wanted():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=BEAT_SECONDS)[0]
                    code = process.returncode if process.returncode >= 0 else 128 - process.returncode
                    return {"outcome": "failed" if code else "completed", "exit_code": code,
                            "result": output[-RESULT_BYTES:].decode(errors="replace")}
            return {"outcome": "failed", "error": "it was stopped before its end"}
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def take_turn(host: Client, worker: Client, member: Record, task: Record) -> None:
    claim = {"fence": member["fence"], "step": member["step"]}
    deadline = time.monotonic() + task.get("timeout", DEFAULT_TIMEOUT_MS) / 1000

    def is_wanted() -> bool:
        nonlocal member
        host.ask("ping", {})
        member = worker.ask("worker_watch", {})["member"]
        is_held = member.get("fence") == claim["fence"]
        return is_held and not should_exit(member) and time.monotonic() < deadline

    report = run(task["command"], is_wanted)
    if not should_exit(member):
        worker.write("turn_end", **claim, **report)


def work(host: Client, worker: Client) -> None:
    member: Record = {"revision": 0}
    while True:
        assignment = worker.ask("worker_watch", {"seen": member["revision"]},
                                on_beat=lambda: host.ask("ping", {}))
        member = assignment["member"]
        if member.get("shutdown") == "asked":
            worker.write("shutdown_answer", request=member.get("shutdown_request", 0), approve=True)
        if should_exit(member):
            return
        if member["lifecycle"] == "starting":
            worker.write("worker_ready", starts=member["starts"], pid=os.getpid())
        elif "task" in assignment:
            take_turn(host, worker, member, assignment["task"])


def main(text: str) -> None:
    token = read_token(text)
    host = register_key(token, Client(token, token["secret"].encode()), "join")
    placement = await_placement(host)
    work(host, register_key(token, host, "shim_launch", **placement))
    host.write("shim_exit", **placement)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
