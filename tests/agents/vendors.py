"""A company's HTTPS proxy, behind which the vendors' own hosts answer from the scripted model.

Usage: vendors.py FOLDER, inside offline.sh's namespace. It prints its address, and ends when its input does.
FOLDER gets authority.pem, and vendors.jsonl with the host, path and credential of each request.

FOLDER/limits.json, which is read for each request to a model, may hold a list of rules. The first whose
`host` and `model` are part of the request's adds its `headers` to the answer. With a `status` and a `body` it
answers in the model's place.

A refresh token works once, except at Google, and the access token `expired` never does. While FOLDER/slow
exists, a refresh gets no answer.
"""

import json
import os
import re
import ssl
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

FOLDER = Path(sys.argv[1])
HOSTS = ("api.anthropic.com", "platform.claude.com", "api.openai.com", "auth.openai.com", "chatgpt.com",
         "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com",
         "aiplatform.googleapis.com")
CREDENTIALS = ("Authorization", "X-Api-Key", "X-Goog-Api-Key")
# What a login needs besides the model, by the end of its path.
ACCOUNTS: dict[str, object] = {
    "/token": {"access_token": "renewed", "refresh_token": "next", "expires_in": 28800,
               "token_type": "Bearer", "scope": "user:inference user:profile"},
    "/tokeninfo": {"expires_in": 28800, "scope": "openid"},
    "/accounts/check": {"accounts": [{"id": "a", "workspace_backend_origin": "https://chatgpt.com",
                                      "account_routing_override": "NO_CONSTRAINT"}]},
    ":loadCodeAssist": {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "project"},
}
SPENT: set[tuple[str, bytes]] = set()
SPENDING = threading.Lock()


def make_context() -> ssl.SSLContext:
    def issue(name: str, *options: str) -> None:
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                        "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem",
                        *options], cwd=FOLDER, check=True, capture_output=True)

    issue("authority")
    issue("site", "-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE",
          "-addext", "subjectAltName=DNS:" + ",DNS:".join(HOSTS))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / "site.pem", FOLDER / "site.key")
    return context


def limit_for(host: str, model: str) -> dict:
    path = FOLDER / "limits.json"
    rules = json.loads(path.read_text()) if path.exists() else []
    matching = (rule for rule in rules if rule.get("host", "") in host and rule.get("model", "") in model)
    return next(matching, {})


def refusal_of_login(host: str, path: str, body: bytes, credential: str | None) -> dict:
    """As a rule of limits.json, or empty."""
    if credential == "Bearer expired":
        return {"status": 401, "body": {"error": {"type": "authentication_error", "message": "Expired."}}}
    token = re.search(rb'refresh_token(?:=|": ?")(\w+)', body) if path.endswith("/token") else None
    if token and "google" not in host:
        with SPENDING:
            if (host, token[1]) in SPENT:
                return {"status": 400, "body": {"error": "invalid_grant"}}
            SPENT.add((host, token[1]))
    return {}


class Quiet(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass


class Vendor(Quiet):
    def ask_model(self, body: bytes) -> tuple[int, str, bytes]:
        """Google's service for logins wraps the requests and answers of its public API."""
        path, is_wrapped = self.path, self.path.startswith("/v1internal:")
        if is_wrapped:
            asked = json.loads(body)
            path = path.replace("/v1internal", f"/v1beta/models/{asked['model']}")
            body = json.dumps(asked["request"]).encode()
        model = HTTPConnection(urlsplit(os.environ["MODEL_URL"]).netloc)
        model.request("POST", path, body)
        reply = model.getresponse()
        text = reply.read()
        if is_wrapped:
            text = b"".join(b'data: {"response": %s}\n\n' % line[5:] for line in text.splitlines() if line)
        return reply.status, reply.headers["Content-Type"], text

    def do_POST(self) -> None:
        body, path = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path).path
        credential = next(filter(None, map(self.headers.get, CREDENTIALS)), None)
        asks_model = self.command == "POST" and path.endswith(("/messages", "/responses", "enerateContent"))
        model = json.loads(body).get("model", path) if asks_model else None
        limit = limit_for(self.headers["Host"], model) if model else {}
        limit = refusal_of_login(self.headers["Host"], path, body, credential) or limit
        with open(FOLDER / "vendors.jsonl", "a") as log:
            print(json.dumps({"host": self.headers["Host"], "path": path, "credential": credential,
                              "asks_model": asks_model, "model": model, "refused": "status" in limit}),
                  file=log)
        while path.endswith("/token") and not limit and (FOLDER / "slow").exists():
            time.sleep(0.02)
        account = next((answer for end, answer in ACCOUNTS.items() if path.endswith(end)), None)
        # 426 makes Codex fall back from its WebSocket at once.
        status = 200 if account else 426 if self.headers["Upgrade"] else 404
        kind, text = "application/json", json.dumps(account or {}).encode()
        if "status" in limit:
            status, text = limit["status"], json.dumps(limit["body"]).encode()
        elif asks_model:
            status, kind, text = self.ask_model(body)
        self.send_response(status)
        for name, value in limit.get("headers", {}).items():
            self.send_header(name, str(value))
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST


class Proxy(Quiet):
    def do_CONNECT(self) -> None:
        self.close_connection = True
        if self.path.removesuffix(":443") not in HOSTS:
            return self.send_error(502)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        try:
            with CONTEXT.wrap_socket(self.connection, server_side=True) as inside:
                Vendor(inside, self.client_address, self.server)
        except OSError:
            pass


CONTEXT = make_context()
server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://127.0.0.1:{server.server_port}", flush=True)
sys.stdin.read()
