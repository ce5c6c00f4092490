"""A running `lead web`, and plain HTTP requests to it."""

import http.client
import json
import signal
import socket
import ssl
from urllib.parse import urlencode, urlsplit

from squad import PATIENCE


class Answer:
    def __init__(self, response):
        self.status, self.headers, self.text = response.status, response.headers, response.read().decode()

    @property
    def json(self):
        return json.loads(self.text)


class Console:
    def __init__(self, squad, *flags, port=0, trusted=None, path=None):
        """`trusted` is the file of the server's certificate, if it speaks TLS. `path` is a Unix socket."""
        self.squad, self.flags, self.port, self.trusted, self.path = squad, flags, port, trusted, path
        self.start()

    def start(self):
        place = self.path or f"127.0.0.1:{self.port}"
        self.process = self.squad.start("web", "--json", "--listen", place, *self.flags)
        printed = json.loads(self.process.stdout.readline() or self.process.stderr.read())
        self.url, self.port = printed["url"], printed["port"]
        self.origin, self.token = "/".join(self.url.split("/")[:3]), self.url.split("?token=")[1]
        self.signed = {"Authorization": f"Bearer {self.token}"}

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        out, err = self.process.communicate(timeout=PATIENCE)
        assert (self.process.returncode, out, err) == (0, "", "")

    def connect(self):
        if self.path:
            connection = http.client.HTTPConnection("127.0.0.1")
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(PATIENCE)
            connection.sock.connect(str(self.path))
            return connection
        if not self.trusted:
            return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        context = ssl.create_default_context(cafile=self.trusted)
        return http.client.HTTPSConnection(urlsplit(self.url).hostname, self.port, timeout=PATIENCE,
                                           context=context)

    def request(self, path, headers, body=None, method=None):
        """Sends only these headers. A body that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json", **headers}
        connection = self.connect()
        try:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            return Answer(connection.getresponse())
        finally:
            connection.close()

    def get(self, route, expected=200, **arguments):
        answer = self.request(f"/api/{route}?{urlencode(arguments)}", self.signed)
        assert answer.status == expected, answer.text
        return answer.json

    def post(self, route, expected=200, **arguments):
        answer = self.request(f"/api/{route}", self.signed, arguments)
        assert answer.status == expected, answer.text
        return answer.json

    def events(self, **arguments):
        """Yields the name and the data of each server-sent event."""
        connection = self.connect()
        try:
            connection.request("GET", f"/api/events?{urlencode(arguments)}", headers=self.signed)
            lines = connection.getresponse()
            assert lines.status == 200, lines.read()
            for line in lines:
                if line.startswith(b"event: "):
                    yield line[7:].strip().decode(), json.loads(lines.readline().removeprefix(b"data: "))
        finally:
            connection.close()
