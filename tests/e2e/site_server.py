"""Servers for sandboxes to reach, or not. As a program it serves in a namespace until its input closes."""

import base64
import hashlib
import json
import select
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROXY_PORT = 3128
PROXY_LOGIN = "Basic " + base64.b64encode(b"ann:p@ss").decode()
ABSTRACT = "\0squadbus-test"


class Site(BaseHTTPRequestHandler):
    """Answers with what it was asked. It keeps a connection alive even when it is told not to."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            assert self.rfile.readline() == b"\r\n"
        assert self.rfile.readline() == b"\r\n"
        return body

    def note(self):
        seen = {"line": self.requestline, "port": self.server.server_port, "headers": dict(self.headers)}
        self.server.note(seen)
        return seen

    def do_GET(self):
        answer = json.dumps(self.note() | {"body": hashlib.sha256(self.read_body()).hexdigest()}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.send_header("Connection", "keep-alive")
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET

    def do_CONNECT(self):
        """As the user's own proxy. Every tunnel leads to the site."""
        self.note()
        self.close_connection = True
        if self.headers["Proxy-Authorization"] != PROXY_LOGIN:
            return self.send_error(407)
        with socket.create_connection(("127.0.0.1", 80)) as site:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {site: self.connection, self.connection: site}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


def serve(address, note):
    server = ThreadingHTTPServer(address, Site)
    server.note = note
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    return server


def echo(datagrams):
    while True:
        datagrams.sendto(*datagrams.recvfrom(512))


if __name__ == "__main__":
    with open(sys.argv[1], "a") as log, socket.socket(socket.AF_UNIX) as abstract:
        for port in (80, 443, 8080, PROXY_PORT):
            serve(("0.0.0.0", port), lambda seen: print(json.dumps(seen), file=log, flush=True))
        for address in (("127.0.0.1", 53), ("203.0.113.5", 53)):
            datagrams = socket.socket(type=socket.SOCK_DGRAM)
            datagrams.bind(address)
            threading.Thread(target=echo, args=(datagrams,), daemon=True).start()
        abstract.bind(ABSTRACT)
        abstract.listen()
        print("ready", flush=True)
        sys.stdin.read()
