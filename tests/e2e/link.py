"""A TCP link to the broker on loopback, which counts what it carries and can be cut at a chosen byte."""

import socket
import threading


class Link:
    def __init__(self, broker_address):
        host, port = broker_address.removeprefix("tcp://").rsplit(":", 1)
        self.broker = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = "%s:%d" % self.listener.getsockname()
        self.carried = {"up": 0, "down": 0}
        self.limit = None  # once this much has gone down, every connection is broken and none is made
        self.is_cut = threading.Event()
        self.turned_away = 0
        self.ends = set()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while True:
            try:
                near, _ = self.listener.accept()
            except OSError:
                return
            if self.is_cut.is_set():
                self.turned_away += 1
                near.close()
                continue
            try:
                far = socket.create_connection(self.broker)
            except OSError:
                near.close()
                continue
            self.ends.update((near, far))
            for source, sink, way in ((near, far, "up"), (far, near, "down")):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._carry, args=(source, sink, way), daemon=True).start()

    def _carry(self, source, sink, way):
        try:
            while data := source.recv(1 << 18):
                self.carried[way] += len(data)
                sink.sendall(data)
                if self.limit and self.carried["down"] >= self.limit:
                    self.cut()
        except OSError:
            pass
        self._break(source, sink)
        self.ends.difference_update((source, sink))

    @staticmethod
    def _break(*ends):
        for end in ends:
            try:
                end.shutdown(socket.SHUT_RDWR)
            except OSError:
                continue

    def cut(self):
        self.limit = None
        self.is_cut.set()
        self._break(*self.ends)

    def heal(self):
        self.is_cut.clear()

    def close(self):
        self._break(self.listener, *self.ends)
        for end in (self.listener, *self.ends):
            end.close()
