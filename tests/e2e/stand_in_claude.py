"""Stands in for Claude Code, with just enough of stream-json to do any task at once.

It asks to run each command that its prompt has as `Run: COMMAND.`, adds a file if it may, and approves.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path


def send(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def ask(command):
    send("control_request", request_id=command,
         request={"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": command}})
    for line in sys.stdin:
        if json.loads(line)["type"] == "control_response":
            return


def work(prompt):
    for command in re.findall(r"Run: (.*?)\.", prompt):
        ask(command)
    task = re.search(r"^## Task (\d+)", prompt, re.MULTILINE)
    if not task:
        return
    if os.access(".", os.W_OK):
        Path(f"by-{os.environ['SQUADBUS_WORKER']}").write_text(task[1])
    verdict = {"verdict": "approve"} if "verdict" in prompt or "Approve only if" in prompt else {}
    if entry := re.search(r"^## Entry (\d+)", prompt, re.MULTILINE):
        verdict = {"winner": entry[1]}
    update = {"taskId": task[1], "status": "completed", "result": "Done.", **verdict}
    subprocess.run(["worker-shim", "call", "TaskUpdate", json.dumps(update)], stdout=sys.stderr)


def serve():
    for line in map(json.loads, sys.stdin):
        if line["type"] == "control_request":
            send("control_response", response={"subtype": "success", "request_id": line["request_id"]})
        elif line["type"] == "user":
            send("command_lifecycle", command_uuid=line["uuid"], state="started")
            send("system", subtype="session_state_changed", state="running")
            work(line["message"]["content"])
            send("assistant", message={"content": [{"type": "text", "text": "Done."}]})
            send("result", subtype="success", result="Done.")
            send("command_lifecycle", command_uuid=line["uuid"], state="completed")
            send("system", subtype="session_state_changed", state="idle")


if __name__ == "__main__":
    print("2.1.358 (stand-in)") if "--version" in sys.argv else serve()
