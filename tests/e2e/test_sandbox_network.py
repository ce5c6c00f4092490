"""A sandbox's own network, and the proxy that is its way out. docs/network.md describes them."""

import hashlib
import json
import os
import socket
import threading
from pathlib import Path

import pytest
from blueprints import write
from crew import Repository, run_writer
from engine import IMAGE, Engine
from internet import PUBLIC, Internet
from puppet import PYTHON
from site_server import ABSTRACT, PROXY_LOGIN, PROXY_PORT, serve
from squad import PATIENCE, wait_for

full = pytest.mark.full
# Sends its input to the proxy, and prints all that comes back.
RAW = """
import os, socket, sys
proxy = socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].rpartition(":")[2])))
proxy.sendall(sys.stdin.buffer.read())
proxy.shutdown(socket.SHUT_WR)
sys.stdout.buffer.write(proxy.makefile("rb").read())
"""


@pytest.fixture
def internet(squad, request):
    made = Internet(squad, as_ordinary_user=getattr(request, "param", "root") == "ordinary")
    yield made
    made.close()


@pytest.fixture
def site():
    """A server on this machine's loopback. It has `seen`, `grant` and `url`."""
    seen = []
    server = serve(("127.0.0.1", 0), seen.append)
    server.seen, server.grant = seen, f"localhost:{server.server_port}"
    server.url = f"http://{server.grant}/"
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as made:
        made.settimeout(PATIENCE)
        yield made


def busy(squad, *grants):
    squad.team(*(f"--sandbox-network={grant}" for grant in grants))
    return squad.busy("ann")


def status(turn, url, *flags):
    """Of a request through the proxy, or of its CONNECT if that fails."""
    codes = turn.sh('curl -s --noproxy "" -o /dev/null -w "%{http_connect} %{http_code}" "$@"', *flags, url,
                    status=None).stdout.split()
    return max(map(int, codes))


def statuses(turn, *hosts):
    """Of plain requests, which tunnels must agree with."""
    found = [status(turn, f"http://{host}/") for host in hosts]
    assert [status(turn, f"http://{host}/", "--proxytunnel") for host in hosts] == found
    return found


def python(turn, script, *arguments, status=0, input=""):
    turn.begin(PYTHON, "-c", script, *arguments, input=input)
    return turn.finish(status)


def refused_hosts(squad):
    return squad.json("result", status=None)["refused_hosts"]


def notices(squad):
    return [message["text"] for message in squad.json("messages") if "refused" in message["text"]]


@full
@pytest.mark.parametrize("internet", ["root", "ordinary"], indirect=True)
def test_nothing_leaves_a_sandbox_but_through_the_proxy(squad, internet):
    datagram = "s = socket(type=SOCK_DGRAM); s.connect(({!r}, 53)); s.send(b'x'); s.recv(1)"
    ways = [f"create_connection(({PUBLIC!r}, 80))", "create_connection(('127.0.0.1', 8080))",
            datagram.format(PUBLIC), datagram.format("127.0.0.1"), f"socket(AF_UNIX).connect({ABSTRACT!r})"]
    closed = busy(squad, "a.example.test", "localhost:80")
    opened = squad.busy("bob", "--sandbox-network", "open")
    for way in ways:
        python(opened, f"from socket import *; {way}")
        assert "Error" in python(closed, f"from socket import *; {way}", status=1).stderr
    assert statuses(closed, "a.example.test") == [200]
    closed.sh("curl -sf http://localhost/")
    assert "HTTP_PROXY" not in opened.env and "network of its own" not in opened.prompt
    assert "network of its own" in closed.prompt


@full
def test_only_an_exact_name_leads_to_this_machine_or_a_private_network(squad, internet):
    inward = [f"{name}.example.test" for name in ("loopback", "private", "link", "mapped", "own")]
    spelt = ["localhost", "127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "[::1]", "[::ffff:10.1.2.3]"]
    turn = busy(squad, "*")
    assert set(statuses(turn, *inward, *spelt, "pypi.org")) == {403}
    assert " 403 " in python(turn, RAW, input="CONNECT 2130706433:80 HTTP/1.1\r\n\r\n").stdout
    assert internet.requests() == []
    assert statuses(turn, "a.example.test", PUBLIC, "nowhere.test") == [200, 200, 502]
    squad.lead("allow", *inward)
    wait_for(lambda: status(turn, f"http://{inward[0]}/") == 200, "the grant")
    assert set(statuses(turn, *inward)) == {200}


@full
def test_a_grant_covers_what_it_says_and_no_more(squad, internet):
    turn = busy(squad, "*.example.test:8080", "Other.Test.")
    assert statuses(turn, "a.example.test:8080", "OTHER.test", "other.test.:8080",
                    "registry.npmjs.org") == [200] * 4
    assert set(statuses(turn, "a.example.test", "example.test:8080", "another.test", "other.test.evil.test",
                        "registry.npmjs.org:8080", "api.anthropic.com")) == {403}


@full
def test_a_refused_host_is_reported_once_and_works_after_lead_allow(squad, internet):
    ann, bob = busy(squad), squad.busy("bob")
    said = ann.sh("curl -si http://a.example.test/").stdout.splitlines()
    assert "403" in said[0] and "`lead allow a.example.test`" in said[0] and said[-1] in said[0]
    assert statuses(bob, "a.example.test", "a.example.test:443", "b.example.test:8080", "open") == [403] * 4
    wait_for(lambda: len(notices(squad)) >= 3, "the notices")
    assert refused_hosts(squad) == ["a.example.test", "b.example.test:8080", "open:80"]
    assert [text.partition("To allow it: ")[2] for text in notices(squad)] == [
        f"lead allow {host} --team t" for host in refused_hosts(squad)]
    assert "lead allow a.example.test,b.example.test:8080,open:80 --team t" in squad.lead("result").stdout

    squad.lead("allow", "a.example.test,b.example.test:8080")
    for turn in (ann, bob):
        wait_for(lambda: status(turn, "http://a.example.test/") == 200, "the grant")
    assert statuses(squad.busy("cy"), "b.example.test:8080") == [200]
    assert refused_hosts(squad) == ["open:80"]


@full
def test_the_users_own_proxy_is_the_next_hop_and_its_password_stays_outside(squad, internet):
    proxy = f"http://ann:p%40ss@mirror.test:{PROXY_PORT}"
    squad.env.update(HTTPS_PROXY=proxy, http_proxy=proxy, NO_PROXY=f"nothing.test, .other.test,{PUBLIC}/24")
    turn = busy(squad, "*.example.test", "only-there.test", "other.test", PUBLIC)
    assert "40ss" not in turn.sh("env; cat /proc/*/environ", status=None).stdout
    assert statuses(turn, "only-there.test", "other.test", PUBLIC, "private.example.test", "no.test") == [
        200, 200, 200, 403, 403]
    python(turn, RAW, input="GET http://a.example.test/ HTTP/1.1\r\nProxy-Authorization: Basic b3du\r\n\r\n"
                            "GET http://no.test/ HTTP/1.1\r\n\r\n")
    passed = [seen for seen in internet.requests() if seen["port"] == PROXY_PORT]
    assert [seen["line"].split()[1] for seen in passed] == [
        "http://only-there.test/", "only-there.test:80", "http://a.example.test/"]
    assert {seen["headers"]["Proxy-Authorization"] for seen in passed} == {PROXY_LOGIN}
    assert not any("Proxy-Authorization" in seen["headers"] for seen in internet.requests()
                   if seen not in passed)


@full
@pytest.mark.parametrize("proxy, cause", [(f"http://127.0.0.1:{PROXY_PORT}", "status 407"),
                                          ("socks5://127.0.0.1:1", "not an http:// URL"),
                                          ("127.0.0.1:1", "Connection refused")])
def test_trouble_with_the_users_proxy_is_named(squad, internet, proxy, cause):
    squad.env["HTTPS_PROXY"] = proxy
    said = python(busy(squad, "other.test"), RAW, input="CONNECT other.test:443 HTTP/1.1\r\n\r\n").stdout
    assert said.startswith("HTTP/1.1 502 ") and cause in said


def test_the_lead_is_told_that_a_socks_proxy_needs_the_open_network(squad):
    squad.env.update(ALL_PROXY="socks5://127.0.0.1:1", HTTPS_PROXY="", https_proxy="", all_proxy="")
    assert "--sandbox-network open" in squad.lead("team", "create", "t").stderr
    assert "ALL_PROXY" not in squad.lead("team", "create", "u", "--sandbox-network", "open").stderr


@full
def test_an_agent_gets_its_provider_and_checks_get_only_the_registries(squad, internet):
    squad.env["ANTHROPIC_API_KEY"] = "dummy"
    write(squad.user_home / ".npmrc", "registry=http://mirror.test:8080/npm/\n")
    squad.team("--gate", "curl -sf http://mirror.test:8080/ && curl -f http://api.anthropic.com/")
    ann = squad.puppet("ann")
    squad.add("Work")
    turn = ann.turn("task")
    assert statuses(turn, "api.anthropic.com", "mirror.test:8080", "mirror.test", "api.openai.com") == [
        200, 200, 403, 403]
    turn.end()
    prompt = ann.turn("task").prompt
    assert "The sandbox refused api.anthropic.com." in prompt
    assert "--sandbox-network api.anthropic.com" in prompt


def test_two_sandboxes_serve_on_one_port_and_each_reaches_its_own(squad, site):
    squad.become_ordinary_user()
    turns = {"ann": busy(squad), "bob": squad.busy("bob")}
    for name, turn in turns.items():
        turn.sh(f'cd /tmp; echo {name} >name; {PYTHON} -m http.server "$1" >/dev/null 2>&1 &',
                site.server_port)
    for name, turn in turns.items():
        assert wait_for(lambda: turn.sh('curl -s "$1"name', site.url, status=None).stdout) == f"{name}\n"
    assert site.seen == []


def test_a_granted_local_port_carries_any_tcp_also_when_it_is_granted_later(squad, site, listener):
    port = listener.getsockname()[1]
    turn = busy(squad, f"127.0.0.1:{port}")
    turn.begin(PYTHON, "-c", f"import socket; s = socket.create_connection(('localhost', {port})); "
               "s.sendall(s.recv(5)); s.shutdown(socket.SHUT_WR); print(s.makefile().read())")
    with listener.accept()[0] as server:
        server.sendall(b"hello")
        assert server.makefile().read() == "hello"
        server.sendall(b"after your end")
    assert turn.finish().stdout == "after your end\n"

    turn.sh('curl -s "$1"', site.url, status=7)
    squad.lead("allow", site.grant)
    wait_for(lambda: turn.sh('curl -sf "$1"', site.url, status=None).returncode == 0, "the port")


def test_a_members_grant_is_its_own(squad, site):
    ann, bob = busy(squad), squad.busy("bob", "--sandbox-network", site.grant)
    assert statuses(ann, site.grant) + statuses(bob, site.grant) == [403, 200]


@pytest.mark.parametrize("flags", [(), ("-H", "Transfer-Encoding: chunked"), ("-H", "Expect: 100-continue"),
                                   ("--proxytunnel",)])
def test_a_body_arrives_whole(squad, site, flags):
    body = os.urandom(3_000_000)
    (squad.work / "body").write_bytes(body)
    said = busy(squad, site.grant).sh('curl -sf --noproxy "" --data-binary @body "$@"', *flags,
                                      site.url).stdout
    assert json.loads(said)["body"] == hashlib.sha256(body).hexdigest()


def test_a_plain_connection_carries_one_request_to_the_host_that_was_checked(squad, site):
    turn = busy(squad, site.grant)
    second = f"GET {site.url}second HTTP/1.1\r\n\r\n"
    for rest in ("\r\n", "Content-Length: 2\r\n\r\nhi",
                 "Transfer-Encoding: chunked\r\n\r\n2;x\r\nhi\r\n0\r\n\r\n"):
        said = python(turn, RAW,
                      input=f"POST {site.url}first HTTP/1.1\r\nHost: other.test\r\n{rest}{second}").stdout
        assert said.count("HTTP/1.1 200") == 1 and "\nConnection: close" in said and "keep-alive" not in said
    assert [(seen["line"], seen["headers"]["Host"]) for seen in site.seen] == [
        ("POST /first HTTP/1.1", site.grant)] * 3


def test_a_malformed_request_is_answered_and_goes_nowhere(squad, site):
    turn = busy(squad, site.grant)
    start = f"GET {site.url} HTTP/1.1\r\n"
    for head in ("GET / HTTP/1.1\r\n", "CONNECT a$(b):443 HTTP/1.1\r\n",
                 start + "X: " + "x" * 100_000 + "\r\n",
                 start + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"):
        assert python(turn, RAW, input=head + "\r\n").stdout.startswith("HTTP/1.1 400 ")
    assert site.seen == [] and refused_hosts(squad) == []


def test_a_reply_is_passed_on_as_it_comes_and_a_reader_that_stops_holds_the_sender_back(squad, listener):
    grant = f"localhost:{listener.getsockname()[1]}"
    turn = busy(squad, grant)
    turn.sh('(curl -sN --noproxy "" "$1" | (head -n1 >first; sleep 600)) >/dev/null 2>&1 &',
            f"http://{grant}/")
    with listener.accept()[0] as server:
        server.sendall(b"HTTP/1.1 200 OK\r\n\r\nevent\n")
        assert squad.await_file("first") == "event\n"
        server.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(100):
                server.sendall(bytes(1 << 20))
    turn.call("ListPeers")


def test_more_connections_than_the_limit_wait_their_turn_and_an_ended_sandbox_leaves_none(squad, listener):
    port, count = listener.getsockname()[1], 300
    listener.listen(count)
    squad.team("--sandbox-network", f"localhost:{port}")
    ann = squad.puppet("ann")
    descriptors = Path(f"/proc/{squad.member('ann')['pid']}/fd")
    before = len(list(descriptors.iterdir()))
    task = squad.add("Work")
    turn = ann.turn("task")

    def greet():
        for _ in range(count):
            with listener.accept()[0] as server:
                server.sendall(b"x")

    greeter = threading.Thread(target=greet, daemon=True)
    greeter.start()
    python(turn, f"""
import socket
for client in [socket.create_connection(("localhost", {port})) for _ in range({count})]:
    assert client.recv(1) == b"x"
    client.close()""")
    greeter.join()
    turn.end()
    squad.await_task(task, "completed")
    wait_for(lambda: len(list(descriptors.iterdir())) <= before, "the shim to close the sandbox's sockets")


def test_a_program_cannot_join_its_proxy_a_second_time(squad):
    turn = busy(squad)
    spent = turn.sh(r"tr '\0' '\n' </proc/1/environ | grep ^SQUADBUS_PROXY_TICKET=").stdout.strip()
    assert "did not admit" in turn.sh('env "$1" worker-shim launch true', spent, status=1).stderr


def test_the_users_certificate_authority_is_seen_inside(squad):
    squad.env["NODE_EXTRA_CA_CERTS"] = str(write(squad.folder / "company.pem", "authority\n"))
    assert busy(squad).sh('cat "$NODE_EXTRA_CA_CERTS"').stdout == "authority\n"


def test_a_team_records_only_so_many_refused_hosts(squad):
    turn = busy(squad)
    turn.sh("curl -s 'http://host[1-40].invalid/'")
    squad.busy("bob").sh("curl -s http://late.invalid/")
    assert len(refused_hosts(squad)) == len(notices(squad)) == 32


@pytest.mark.parametrize("grant, words",
                         [("https://example.org/", "is not a host"), ("localhost", "needs a port"),
                          ("a.test:0", "is not a host"), ("a b", "is not a host")])
def test_a_bad_grant_is_refused(squad, grant, words):
    squad.team()
    for command in (("team", "create", "u", "--sandbox-network"), ("spawn", "x", "--sandbox-network"),
                    ("allow",)):
        assert words in squad.refused(*command, grant, status=2)["message"]
    assert "cannot be opened" in squad.refused("allow", "open", status=2)["message"]


@pytest.mark.parametrize("flag", ["--setup", "--gate"])
def test_a_failed_setup_or_gate_names_what_was_refused_and_the_flag(squad, site, flag):
    Repository.create(squad)
    command = f"curl -fsS https://files.invalid/ & curl -fsS {site.url}; status=$?; wait; exit $status"
    report = run_writer(squad, "touch new", flag, command, status=1)
    assert report["refused_hosts"] == ["files.invalid", site.grant]
    error = squad.task(report["failed"][0]["task"])["error"]
    assert f"--sandbox-network files.invalid,{site.grant}" in error
    assert "--sandbox-network" in squad.lead("result", status=1).stdout
    squad.lead("allow", site.grant, "--team", "t")
    squad.lead("resume", "--team", "t")


def test_a_commit_hook_has_the_teams_grants(squad, site):
    repository = Repository.create(squad, {"hook": f"#!/bin/sh\ncurl -fsS {site.url}\n"})
    report = run_writer(squad, "touch new", "--sandbox-network", site.grant,
                        "--setup", "install -D hook .git/hooks/pre-commit")
    assert "new" in repository.files(report["branch"]) and site.seen


def test_a_hook_that_lead_runs_has_a_proxy_too(squad, site):
    squad.team("--hook", f"TaskCreated=curl -fsS --noproxy '' {site.url} || exit 2")
    squad.agent("ann", "true")
    assert f"--sandbox-network {site.grant}" in squad.refused("task", "add", "One")["message"]
    squad.lead("allow", site.grant)
    squad.add("One")
    assert len(site.seen) == 1


@full
@pytest.mark.parametrize("kind", ["podman", "rootless", "docker"])
def test_a_container_has_the_same_network(squad, site, listener, kind):
    engine = Engine(squad, rootless=kind == "rootless")
    try:
        # So that it is squadbus that closes the network, and not these tests' settings.
        settings = Path(engine.env["CONTAINERS_CONF"])
        settings.write_text(settings.read_text().replace('netns = "none"', 'netns = "host"'))
        if kind == "docker":
            engine.serve_docker()
        squad.env.update(ALL_PROXY="http://ann:secret@127.0.0.1:1", FTP_PROXY="http://ann:secret@127.0.0.1:1",
                         SSL_CERT_FILE=str(write(squad.folder / "company.pem", "authority\n")))
        squad.team("--sandbox-network", site.grant)
        squad.shell("sh", "--runtime", "container", "--image", IMAGE)
        task = squad.add("Look", "--command", f"""
            env; cat "$SSL_CERT_FILE"; wget -qO- http://files.invalid/ 2>&1
            wget -Y off -qO- http://127.0.0.1:{site.server_port}/direct
            nc 127.0.0.1 {listener.getsockname()[1]} || echo closed""")
        said = squad.await_task(task, "completed")["result"]
        assert "GET /direct" in said and "squadbus refused files.invalid" in said and "closed" in said
        assert "authority" in said.split() and "secret" not in said
    finally:
        engine.close()
