"""A bare client of the broker's protocol, with no retries, and hosts and workers that a test plays itself."""

import hashlib
import os
import random
import signal
import tomllib

import msgpack
import zmq
from squad import PATIENCE, ROOT, is_alive, wait_for
from zmq.utils import z85

REQUESTS = {name: request for path in (ROOT / "schemas").glob("*.toml")
            for name, request in tomllib.loads(path.read_text()).get("request", {}).items()}
LIMITS = {name: limit["value"]
          for name, limit in tomllib.loads((ROOT / "schemas/limits.toml").read_text())["limit"].items()}
EVENTS = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_DISCONNECTED

HOST_LEVEL = 6  # of schemas/levels.h


class Refused(Exception):
    def __init__(self, reply):
        super().__init__(f"{reply['code']}: {reply.get('message')}")
        self.code, self.message = reply["code"], reply.get("message")


def secret_for(name):
    return z85.encode(hashlib.sha256(name.encode()).digest()).decode()


def public_of(secret):
    return zmq.curve_public(secret.encode()).decode()


def body_of(reply):
    if "code" in reply:
        raise Refused(reply)
    return msgpack.unpackb(reply["body"]) if reply.get("body") else {}


class Wire:
    """A connection with this secret key, else the lead's. `team` is the team that its requests mean."""

    context = zmq.Context.instance

    def __init__(self, squad, secret=None, team=None, **socket_options):
        self.socket = None
        self.squad, self.team, self.socket_options = squad, team, socket_options
        self.secret = secret or (squad.home / "keys/lead").read_text().strip()
        self.client = random.getrandbits(62) + 1
        self.last_id = self.seq = 0
        self.reconnect()

    def close(self):
        if self.socket is not None and not self.socket.closed:
            # An event for a monitor that is closed would block libzmq's own thread.
            self.socket.disable_monitor()
            self.monitor.close(linger=0)
            self.socket.close()

    __del__ = close

    def reconnect(self):
        self.close()
        self.replies = {}
        self.socket = self.context().socket(zmq.DEALER)
        options = {
            "linger": 0,
            "curve_serverkey": self.broker_key().encode(),
            "curve_publickey": public_of(self.secret).encode(),
            "curve_secretkey": self.secret.encode(),
            **self.socket_options,
        }
        for name, value in options.items():
            setattr(self.socket, name, value)
        self.monitor = self.socket.get_monitor_socket(EVENTS, f"inproc://monitor-{random.getrandbits(64)}")
        self.socket.connect(self.endpoint())

    def broker_key(self):
        return public_of((self.squad.home / "keys/broker").read_text().strip())

    def endpoint(self):
        return f"ipc://{self.squad.home}/broker.sock"

    def await_event(self, *events):
        """The first of these zmq.EVENT_* that happens to the connection."""
        while True:
            assert self.monitor.poll(PATIENCE * 1000), "nothing happened to the connection"
            event = int.from_bytes(self.monitor.recv_multipart()[0][:2], "little")
            if event in events:
                return event

    def request(self, op, /, envelope=(), **fields):
        """The next request, not yet sent."""
        self.last_id += 1
        request = {"id": self.last_id, "op": op, "team": self.team, "body": msgpack.packb(fields)}
        if REQUESTS.get(op, {}).get("writes"):
            request["seq"] = self.seq = self.seq + 1
        return {**request, **dict(envelope)}

    def frame(self, *requests, **fields):
        return msgpack.packb({"version": 1, "client": self.client, "requests": requests, **fields})

    def send(self, *requests, **fields):
        self.socket.send(self.frame(*requests, **fields))

    def receive(self):
        assert self.socket.poll(PATIENCE * 1000), "the broker did not answer"
        frame = msgpack.unpackb(self.socket.recv())
        self.replies.update({reply.get("id", 0): reply for reply in frame.get("replies", [])})
        return frame

    def reply_to(self, request):
        """With None, the refusal of a whole frame."""
        wanted = request["id"] if request else 0
        while wanted not in self.replies:
            self.receive()
        return self.replies.pop(wanted)

    def exchange(self, request, **fields):
        self.send(request, **fields)
        return self.reply_to(request)

    def call(self, op, envelope=(), **fields):
        """Acknowledges all earlier writes."""
        ack = self.seq
        return body_of(self.exchange(self.request(op, envelope, **fields), ack=ack))

    def refusal(self, op, envelope=(), **fields):
        try:
            answer = self.call(op, envelope, **fields)
        except Refused as refused:
            return refused
        raise AssertionError(f"{op} was answered with {answer}")

    def subjects(self):
        found = []
        while page := self.call("list_tasks", after=len(found), brief=True).get("tasks"):
            found += [task["subject"] for task in page]
        return found

    def upload(self, data):
        """Returns the blob's name."""
        name, chunk = hashlib.sha256(data).hexdigest(), LIMITS["chunk_bytes"]
        for at in range(0, len(data), chunk):
            self.call("blob_put", hash=name, size=len(data), offset=at, data=data[at:at + chunk])
        return name

    def download(self, name):
        data = b""
        while chunk := self.call("blob_get", hash=name, offset=len(data)).get("data"):
            data += chunk
        return data


class WiredTeam:
    """A team whose lead, host and workers are wires. Its broker must be running."""

    def __init__(self, squad, name="t", **settings):
        self.squad, self.name = squad, name
        self.lead = Wire(squad, team=name)
        secret = secret_for(f"{name}/host")
        settings = {"directory": str(squad.work), "lease": 3600000, **settings}
        self.id = self.lead.call("team_create", name=name, host_key=public_of(secret), host_name="wired",
                                 **settings)["id"]
        self.host = Wire(squad, secret)

    def worker(self, name, **spec):
        spec = spec or {"agent": "command", "argv": ["cat"], "sandbox": "none"}
        member = self.lead.call("member_spawn", name=name, **spec)["id"]
        placement = next(one for one in self.host.call("host_watch")["placements"] if one["member"] == member)
        secret = secret_for(f"{self.name}/{name}")
        self.host.call("shim_launch", key=public_of(secret), level=HOST_LEVEL, **placement)
        worker = Wire(self.squad, secret)
        worker.placement = placement
        worker.call("worker_ready", starts=worker.call("worker_watch")["member"]["starts"])
        return worker


def wired_team(squad, name="t", **settings):
    squad.lead("broker", "start")
    return WiredTeam(squad, name, **settings)


def kill_broker(squad):
    """Returns once it is gone."""
    pid = squad.broker_pid()
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_alive(pid) and squad.broker_pid() != pid, "the broker to die")
