"""One turn of a `command` agent that does what the test at the given socket says. See puppet.py."""

import json
import os
import socket
import subprocess
import sys


def tell(line, **news):
    line.write(json.dumps(news) + "\n")
    line.flush()


def obey(line):
    tell(line, prompt=sys.stdin.read(), env=dict(os.environ))
    for order in map(json.loads, line):
        if "argv" in order:
            done = subprocess.run(order["argv"], input=order["input"], capture_output=True,
                                  encoding="utf-8", errors="replace")
            tell(line, returncode=done.returncode, stdout=done.stdout, stderr=done.stderr)
        else:
            print(order["answer"], end="", flush=True)
            if order["status"] is not None:
                return order["status"]
    return 1


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        sys.exit(obey(connection.makefile("rw", encoding="utf-8")))
