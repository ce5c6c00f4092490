"""A plain JSON-RPC client of `lead mcp`."""

import json
import queue
import re
import subprocess
import threading

from blueprints import user_config
from squad import PATIENCE, wait_for


def next_id(note):
    return int(re.search(r"call Continue with id (\d+)", note)[1])


def join(first, rest):
    """Two pages of a result as one. The rest of a record that was cut lacks the usual first field."""
    if isinstance(first, dict):
        return first | {key: join(first[key], part) if key in first else part for key, part in rest.items()}
    if isinstance(first, list) and isinstance(rest[0], dict) and next(iter(first[0])) not in rest[0]:
        return [*first[:-1], join(first[-1], rest[0]), *rest[1:]]
    return first + rest


class McpClient:
    def __init__(self, squad, *flags, **options):
        self.squad = squad
        self.process = squad.start("mcp", *flags, stdin=subprocess.PIPE, stderr=None, **options)
        self.lines, self.answers, self.last_id = queue.Queue(), {}, 0
        threading.Thread(target=lambda: list(map(self.lines.put, self.process.stdout)), daemon=True).start()
        self.greeting = self.request("initialize", protocolVersion="2025-06-18")["result"]

    def write(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def send(self, method, **params):
        self.last_id += 1
        self.write(id=self.last_id, method=method, params=params)
        return self.last_id

    def answer(self, wanted):
        while wanted not in self.answers:
            message = json.loads(self.lines.get(timeout=PATIENCE))
            self.answers[message["id"]] = message
        return self.answers.pop(wanted)

    def request(self, method, **params):
        return self.answer(self.send(method, **params))

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["result"]["tools"]}

    def begin(self, tool, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def finish(self, begun, fails=False):
        whole, failed = {}, False
        while begun:
            result = self.answer(begun)["result"]
            page, failed = json.loads(result["content"][0]["text"]), failed or result["isError"]
            begun = "continue" in page and self.begin("Continue", id=next_id(page.pop("continue")))
            whole = join(whole, page)
        assert failed == fails, whole
        return whole.get("items", whole)

    def call(self, tool, **arguments):
        return self.finish(self.begin(tool, **arguments))

    def refused(self, tool, **arguments):
        return self.finish(self.begin(tool, **arguments), fails=True)["error"]

    def spawn_puppet(self, name, **arguments):
        """The user's settings name the puppet as their agent, so that it needs no approval."""
        puppet = self.squad.new_puppet()
        user_config(self.squad, json.dumps({"argv": puppet.argv}))
        self.spawn(name, **arguments)
        return puppet

    def spawn(self, name, **arguments):
        """Returns the whole member, once it is ready."""
        assert "approval" not in self.call("Spawn", name=name, **arguments)
        return self.squad.await_member(name, "idle")

    def texts(self, wait_seconds=25):
        return [message["text"] for message in self.call("ReadInbox", wait_seconds=wait_seconds)]

    def running_calls(self):
        return set(self.squad.pids_of(str(self.squad.bin / "lead"), "mcp", "--one-call"))

    def await_running_call(self):
        return wait_for(self.running_calls, "a call to run")

    def close(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0
