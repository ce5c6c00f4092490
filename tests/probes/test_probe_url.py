import base64
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

PAGE = "<p>All well, größe 100%</p>\nresult 500\n".encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.split("?")[0][1:]
        if path == "drop":
            return
        if path == "private":
            expected = "Basic " + base64.b64encode(b"ann:hunter2").decode()
            path = "200" if self.headers["Authorization"] == expected else "401"
        target = {"moved": "/500", "loop": "/loop"}.get(path)
        self.send_response(302 if target else int(path))
        if target:
            self.send_header("Location", target)
        self.send_header("Content-Length", str(len(PAGE)))
        self.end_headers()
        self.wfile.write(PAGE)

    def log_message(self, *_):
        pass


@contextmanager
def serve(context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def site(machine):
    machine.install("curl")
    with serve() as address:
        yield address


@pytest.fixture
def closed_port(machine):
    machine.install("curl")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


def certificate(folder, days):
    (folder / "names").write_text("subjectAltName=IP:127.0.0.1\n")
    for command in ("req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
                    "-keyout key.pem -out request.pem",
                    f"x509 -req -in request.pem -key key.pem -days {days} -extfile names -out cert.pem"):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


def test_no_url_says_how_to_name_one(machine):
    report = machine.run("url", url="")
    assert report.state == "skipped"
    assert "--var urls=A,B" in report.message


@pytest.mark.parametrize("path, state, words", [
    ("200", "ok", "answered 200 in"), ("204?a[]={b}", "ok", "answered 204"),
    ("404", "warning", "answered 404"),
    ("500", "critical", "answered 500"), ("moved", "critical", "after 1 redirect"),
    ("loop", "critical", "redirects"), ("drop", "critical", "is down"),
])
def test_status_decides(machine, site, path, state, words):
    report = machine.run("url", url=f"{site}/{path}", url_warning=60)
    assert report.state == state
    assert report.message.startswith(f"{site}/{path} ") and words in report.message


@pytest.mark.parametrize("text, state", [
    ("All well%2C gr%C3%B6%C3%9Fe 100%", "ok"), ("<p>All", "ok"), ("A.l", "critical"), ("-v", "critical"),
])
def test_a_page_must_hold_its_text(machine, site, text, state):
    report = machine.run("url", url=f"{site}/200#text={text}", url_warning=60)
    assert report.state == state and "answered 200" in report.message
    assert ("without the text" in report.message) == (state == "critical")


@pytest.mark.parametrize("tool", ["bash", "nc"])
def test_a_tcp_port_needs_no_curl(machine, closed_port, tool):
    machine.remove("curl")
    (machine.bin / tool).symlink_to(shutil.which("busybox" if tool == "nc" else tool))
    url = f"tcp://127.0.0.1:{closed_port.getsockname()[1]}"
    down = machine.run("url", url=url)
    assert (down.state, down.message) == ("critical", f"{url} is down: Connection refused")
    closed_port.listen()
    assert machine.run("url", url=url).state == "ok"
    for wrong in ("tcp://127.0.0.1", "tcp://127.0.0.1:65536", "tcp://:1", "tcp://$(:):1", f"{url}#text=a"):
        assert "is not valid" in machine.run("url", url=wrong).message


def test_an_expected_status_is_ok(machine, site):
    assert machine.run("url", url=f"{site}/401", url_expect="403,401", url_warning=60).state == "ok"


def test_a_slow_answer_is_a_warning(machine, site):
    report = machine.run("url", url=f"{site}/200", url_warning=0)
    assert report.state == "warning"
    assert "slower than 0 s" in report.message


def test_a_closed_port_is_critical(machine, closed_port):
    report = machine.run("url", url=f"http://127.0.0.1:{closed_port.getsockname()[1]}/")
    assert report.state == "critical"
    assert "is down" in report.message


def test_a_silent_server_is_unknown(machine, closed_port):
    closed_port.listen()
    report = machine.run("url", url=f"http://127.0.0.1:{closed_port.getsockname()[1]}/", url_timeout=1)
    assert report.state == "unknown"
    assert "timed out after 1 s" in report.message


def test_loopback_goes_past_a_proxy(machine, site, closed_port):
    proxy = f"http://127.0.0.1:{closed_port.getsockname()[1]}"
    assert "answered 200" in machine.run("url", url=f"{site}/200", http_proxy=proxy).message


def test_a_password_is_sent_but_not_shown(machine, site):
    report = machine.run("url", url=site.replace("//", "//ann:hunter2@") + "/private?api_key=hunter2&a=1")
    assert report.message.startswith(site.replace("//", "//***@") + "/private?api_key=***&a=1 answered 200")
    assert "hunter2" not in report.text


@pytest.mark.parametrize("start", [
    "http://ann:hun/ter2@", "http://ann:hun ter2@", "http://ann:hun#ter2@",
    "ann:hunter2@", "ftp://ann:hunter2@",
])
def test_a_bad_url_is_unknown_and_keeps_its_password(machine, site, start):
    report = machine.run("url", url=site.replace("http://", start) + "/200")
    assert report.state == "unknown"
    assert "127.0.0.1" in report.message
    assert "hun" not in report.text and "ter2" not in report.text


@pytest.mark.parametrize("days, state, words", [
    (90, "ok", ("in 89 days", "in 90 days")), (10, "warning", ("in 9 days", "in 10 days")),
    (2, "critical", ("in 1 day,", "in 2 days")), (-1, "critical", ("has expired",)),
])
def test_certificate_expiry(machine, days, state, words):
    machine.install("curl")
    with serve(certificate(machine.folder, days)) as address:
        report = machine.run("url", url=f"{address}/200", url_cacert="cert.pem", url_warning=60)
    assert report.state == state
    assert any(text in report.message for text in words)


def test_an_untrusted_certificate_is_critical(machine):
    machine.install("curl")
    with serve(certificate(machine.folder, 90)) as address:
        report = machine.run("url", url=f"{address}/200")
    assert report.state == "critical"
    assert "bad certificate" in report.message


def test_no_curl_is_unknown(machine, site):
    machine.remove("curl")
    report = machine.run("url", url=f"{site}/200")
    assert report.state == "unknown"
    assert "curl is not installed" in report.message
