"""A server on loopback for the rows that measure the sandbox's proxy."""

import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BLOCK = memoryview(bytes(1 << 20))
EVENT_SECONDS = 0.005


class Handler(BaseHTTPRequestHandler):
    """/bytes/N sends N bytes at once. /events/N sends N lines at a model's pace, each with its time."""

    def do_GET(self):
        kind, count = self.path.split("/")[1:]
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            for left in range(int(count), 0, -len(BLOCK) if kind == "bytes" else -1):
                if kind == "events":
                    time.sleep(EVENT_SECONDS)
                self.wfile.write(BLOCK[:left] if kind == "bytes" else b"%f\n" % time.time())


class Origin(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.grant = f"localhost:{self.server_port}"
        self.url = f"http://{self.grant}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
