"""The test's own clients of several brokers, and the check that brokers take turns.

A witness keeps asking one broker, whatever its role, to write and to read a file that all witnesses share.
Each write raises the file's version, so the answers show whether two brokers ever acted at the same time.
"""

import json
import threading
import time
from collections import Counter
from dataclasses import dataclass

import zmq
from brokers import WITNESS
from wire import body_of
from workload import TEAM, Persistent

FILE = "witnessed"
PAUSE = 0.1


def started_context():
    """ZeroMQ's own threads make the connections, and begin with the first socket."""
    context = zmq.Context()
    context.socket(zmq.PAIR).close()
    return context


class Roaming(Persistent):
    """The squad's lead. It tries the next address whenever a broker turns it away or is silent."""

    silence_ms = 2000

    def __init__(self, squad, context, addresses, team):
        self.credentials = json.loads((squad.home / "keys/joined-lead").read_text())
        self.context, self.addresses = lambda: context, list(addresses)
        super().__init__(squad, self.credentials["secret"], team)

    def broker_key(self):
        return self.credentials["broker_key"]

    def endpoint(self):
        return self.addresses[0]

    def recover(self, waited):
        self.addresses.append(self.addresses.pop(0))
        self.reconnect()


@dataclass
class Answer:
    broker: str
    op: str
    asked: float
    answered: float
    version: int


class Witness(threading.Thread):
    def __init__(self, squad, context, broker):
        super().__init__(daemon=True)
        self.broker = broker.name
        self.wire = Roaming(squad, context, [broker.address.replace("//", f"//{WITNESS}:0;")], TEAM)
        self.answers, self.failure = [], None
        self.is_over = threading.Event()

    def run(self):
        try:
            self._ask()
        except Exception as failure:
            self.failure = failure

    def _ask(self):
        """It does not wait for answers, so a paused broker finds requests newer than its successor."""
        wire, asked, write, heard = self.wire, {}, None, time.monotonic()
        while not self.is_over.is_set():
            write = write or wire.request("state_put", path=FILE, content="x")
            read = wire.request("state_get", path=FILE)
            for request in (write, read):
                asked.setdefault(request["id"], (request["op"], time.monotonic()))
            wire.send(read, write, ack=write["seq"] - 1)
            until = time.monotonic() + PAUSE
            while wire.socket.poll(max(until - time.monotonic(), 0) * 1000):
                wire.receive()
                heard = time.monotonic()
                for number, reply in wire.replies.items():
                    if "code" not in reply and number in asked:
                        self.answers.append(Answer(self.broker, *asked.pop(number), heard,
                                                   body_of(reply)["version"]))
                wire.replies.clear()
            write = write if write["id"] in asked else None
            if time.monotonic() > heard + 20:
                wire.reconnect()
                heard = time.monotonic()


def brokers_take_turns(answers):
    """Yields each answer that one history of the file cannot explain."""
    writes = Counter(answer.version for answer in answers if answer.op == "state_put")
    yield from (f"{times} writes were confirmed as version {version}"
                for version, times in writes.items() if times > 1)
    earlier, newest = sorted(answers, key=lambda answer: -answer.answered), None
    for answer in sorted(answers, key=lambda answer: answer.asked):
        while earlier and earlier[-1].answered < answer.asked:
            newest = max(earlier.pop(), newest or Answer("", "", 0, 0, 0), key=lambda one: one.version)
        if newest and answer.version < newest.version + (answer.op == "state_put"):
            yield (f"{answer.broker} answered {answer.op} with version {answer.version}, "
                   f"after {newest.broker} had answered with {newest.version}")
