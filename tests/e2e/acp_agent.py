"""A small ACP agent that does what its prompts say, for tests that need no real CLI.

Usage: acp_agent.py RULES. RULES is a JSON list of [text, step, ...]: the first rule whose text is in the
prompt is carried out and, unless its text begins with `*`, used up. A step is [method, argument, ...].
"""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path


class Cancelled(Exception):
    pass


class Failure(Exception):
    pass


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


class Agent:
    def __init__(self, rules):
        self.rules = rules
        self.state = Path(os.environ.get("XDG_STATE_HOME", os.environ["HOME"]))
        self.tokens = 0

    def update(self, what, **fields):
        send(method="session/update", params={"update": {"sessionUpdate": what, **fields}})

    def say(self, text, times=1):
        self.update("agent_message_chunk", content={"type": "text", "text": text * times})

    def print(self, line):
        print(line, flush=True)

    def tool(self, name, arguments):
        request = {"jsonrpc": "2.0", "id": "x", "method": "tools/call",
                   "params": {"name": name, "arguments": arguments}}
        print(json.dumps(request), file=self.server.stdin, flush=True)
        self.say(json.loads(self.server.stdout.readline())["result"]["content"][0]["text"] + "\n")

    def complete_without_waiting(self, task):
        request = {"jsonrpc": "2.0", "id": "y", "method": "tools/call",
                   "params": {"name": "TaskUpdate", "arguments": {"taskId": task, "status": "completed"}}}
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "y"}}
        print(f"{json.dumps(request)}\n{json.dumps(cancel)}", file=self.server.stdin, flush=True)

    def complete(self, task):
        self.tool("TaskUpdate", {"taskId": task, "status": "completed"})

    def receive(self):
        message = json.loads(sys.stdin.readline())
        if message.get("method") == "session/cancel":
            raise Cancelled
        return message

    def may(self, **call):
        options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
        send(id=0, method="session/request_permission",
             params={"toolCall": {"toolCallId": "call", **call}, "options": options})
        allowed = self.receive()["result"]["outcome"].get("optionId") == "allow_once"
        self.update("tool_call_update", toolCallId="call", status="completed")
        return allowed

    def sh(self, command):
        if self.may(kind="execute", title=command):
            self.update("tool_call", toolCallId="run", kind="execute", title=command, status="in_progress")
            subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
            self.update("tool_call_update", toolCallId="run", status="completed")

    def edit(self, path):
        if self.may(kind="edit", locations=[{"path": os.path.abspath(path)}]):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text("edited")

    def use(self, tokens):
        self.tokens += tokens

    def cost(self, usd):
        self.update("usage_update", used=50, size=200, cost={"amount": usd, "currency": "USD"})

    def fill(self, percent):
        self.update("usage_update", used=percent, size=100)

    def await_cancel(self):
        self.receive()

    def hang(self):
        time.sleep(600)

    def stop(self, reason):
        self.reason = reason

    def fail(self, code, message):
        raise Failure({"code": code, "message": message})

    def take_rule(self, prompt):
        for index, (text, *steps) in enumerate(self.rules):
            used = self.state / f"rule-{os.environ['SQUADBUS_WORKER']}-{index}"
            if text.lstrip("*") in prompt and (text.startswith("*") or not used.exists()):
                if not text.startswith("*"):
                    used.touch()
                return steps
        return [["say", "ok"]]

    def prompt(self, params):
        self.tokens, self.reason = 0, "end_turn"
        try:
            for method, *arguments in self.take_rule(params["prompt"][0]["text"]):
                getattr(self, method)(*arguments)
        except Cancelled:
            self.reason = "cancelled"
        return {"stopReason": self.reason, "usage": {"totalTokens": self.tokens}}

    def open_session(self, params):
        session = params.get("sessionId", str(uuid.uuid4()))
        if "sessionId" in params and not (self.state / session).exists():
            self.fail(-32602, "no such session")
        (self.state / session).write_text("session")
        server, = params["mcpServers"]
        self.server = subprocess.Popen(
            [server["command"], *server["args"]], env={pair["name"]: pair["value"] for pair in server["env"]},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return {"sessionId": session}

    def serve(self):
        loads = "ACP_CANNOT_LOAD" not in os.environ
        methods = {"initialize": lambda params: {"agentCapabilities": {"loadSession": loads}},
                   "session/new": self.open_session, "session/load": self.open_session,
                   "session/prompt": self.prompt}
        if "ACP_HAS_MODELS" in os.environ:
            methods["session/set_model"] = lambda params: {}
        for message in map(json.loads, sys.stdin):
            try:
                if message.get("method") in methods:
                    send(id=message["id"], result=methods[message["method"]](message["params"]))
                elif "method" in message and "id" in message:
                    self.fail(-32601, "Method not found")
            except Failure as failure:
                send(id=message["id"], error=failure.args[0])


if __name__ == "__main__":
    Agent(json.loads(sys.argv[1])).serve()
