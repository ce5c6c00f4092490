"""The web console's server: who may use it, its limits, and its API. No browser is needed."""

import contextlib
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from blueprints import ONE_TASK, user_config, write
from squad import BIN, PATIENCE, wait_for
from web import Console
from wire import Wire, body_of

BROWSER = {"Accept": "text/html", "Sec-Fetch-Dest": "document"}


def cookie_of(answer):
    return {"Cookie": answer.headers["Set-Cookie"].split(";")[0]}


def test_a_request_without_the_token_or_from_elsewhere_changes_and_reveals_nothing(squad):
    squad.team(name="hidden")
    console = Console(squad)
    signed = console.signed
    cookie_name = cookie_of(console.request(f"/?token={console.token}", {}))["Cookie"].split("=")[0]
    for status, headers in [
        (401, {}),
        (401, {"Authorization": f"Bearer {console.token[:-1]}"}),
        (401, {"Cookie": f"{cookie_name}={'0' * 32}"}),
        (403, {**signed, "Origin": "https://other.example"}),
        (403, {**signed, "Origin": "null"}),
        (403, {**signed, "Origin": f"http://127.0.0.1:{console.port + 1}"}),
        (403, {**signed, "Host": f"other.example:{console.port}"}),
        (403, {**signed, "Host": "127.0.0.1.other.example"}),
        (403, {**signed, "Host": "other.example@127.0.0.1"}),
        (403, {**signed, "Host": "other.example", "Origin": "http://other.example"}),
    ]:
        for path, body in [("/", None), ("/?token=wrong", None), ("/web/app.js", None), ("/api/teams", None),
                           ("/api/events", None), ("/api/stop", {"team": "hidden", "mode": "cancel"})]:
            answer = console.request(path, headers, body)
            assert answer.status == status, (headers, path)
            assert "hidden" not in answer.text and "Set-Cookie" not in answer.headers
    assert console.request(f"/?token={console.token}", {"Host": "other.example"}).status == 403
    console.get("stop", 405, team="hidden", mode="cancel")
    as_form = {**signed, "Content-Type": "text/plain"}
    assert console.request("/api/stop", as_form, b'{"mode": "now"}').status == 415
    assert console.get("team")["state"] == "running"
    tunnelled = {**signed, "Host": "localhost:1", "Origin": "http://localhost:1"}
    assert console.request("/api/teams", tunnelled).json[0]["name"] == "hidden"

    for path in ("/web/../../../bin/lead", "/web/%2e%2e/agents/claude.yaml", "/agents/claude.yaml"):
        page = console.request(path, signed)
        assert page.text.startswith("<!DOCTYPE html>")
        assert "default-src 'none'" in (policy := page.headers["Content-Security-Policy"])
        assert "unsafe" not in policy and "frame-ancestors 'none'" in policy
    console.stop()


def test_the_token_becomes_a_cookie_of_which_a_browser_gets_only_half(squad):
    console = Console(squad)
    script = console.request(f"/?token={console.token}", {})
    assert (script.status, script.headers["Location"]) == (303, "/")
    assert console.request("/api/teams", cookie_of(script)).json == []

    browser = console.request(f"//other.example/x?token={console.token}", BROWSER)
    target, key = browser.headers["Location"].split("#key=")
    assert target == "/other.example/x" and "HttpOnly" in browser.headers["Set-Cookie"]
    assert console.token not in str(browser.headers)
    # A server on another port of this host would get the cookie too.
    cookie = cookie_of(browser)
    value = cookie["Cookie"].split("=")[1]
    assert console.request("/", cookie).status == 200
    for half in (cookie, {"Squadbus-Key": key}, {**cookie, "Squadbus-Key": value}):
        assert console.request("/api/teams", half).status == 401
    assert console.request(f"/?token={value}", {}).status == 401
    whole = {**cookie, "Squadbus-Key": key}
    assert console.request("/api/teams", whole).status == 200

    # Whoever takes the port now gets both halves from an open tab, so they must not outlive the console.
    old_token = console.signed
    console.stop()
    console.start()
    assert [console.request("/api/teams", old).status for old in (whole, old_token)] == [401, 401]
    assert not (squad.home / "keys/web").exists()


def test_each_start_has_a_new_origin_and_says_how_to_reach_it_over_ssh(squad):
    ports = set()
    for _ in range(3):
        process = squad.start("web", "--no-open", env={"SSH_CONNECTION": "192.0.2.1 1 192.0.2.2 22"})
        port = urlsplit(process.stdout.readline()).port
        process.terminate()
        assert f"ssh -N -L {port}:127.0.0.1:{port} " in process.communicate(timeout=PATIENCE)[1]
        ports.add(port)
    assert len(ports) > 1
    # A browser might find another user's server at the IPv6 address of `localhost`.
    assert squad.start("web", "--listen", "localhost:0", "--no-open").stdout.readline().startswith(
        "http://127.0.0.1:")


def test_a_token_is_kept_only_where_no_other_user_can_take_the_consoles_place(squad):
    shared, path = squad.work / "shared", squad.folder / "web.sock"
    shared.mkdir()
    shared.chmod(0o1777)
    for flags, cause in [
        ([], "needs --cert"),
        (["--listen", "127.0.0.1:0"], "needs --cert"),
        (["--listen", "127.0.0.1:0", "--behind", "https://squads.example"], "needs --cert"),
        (["--listen", shared / "web.sock"], "other users can write"),
        (["--listen", squad.work / "absent/web.sock"], "No such file"),
        (["--listen", "web.sock"], "path of a socket"),
    ]:
        assert cause in squad.refused("web", "--keep-token", *flags, status=2)["message"]
    notes = write(squad.folder / "notes", "Mine")
    assert "another file" in squad.refused("web", "--listen", notes)["message"]
    assert notes.read_text() == "Mine"

    console = Console(squad, "--keep-token", path=path)
    kept, browser = console.token, console.request(f"/?token={console.token}", BROWSER)
    whole = {**cookie_of(browser), "Squadbus-Key": browser.headers["Location"].split("#key=")[1]}
    assert "in use" in squad.refused("web", "--listen", path)["message"]
    console.stop()
    console.start()
    assert console.request("/api/teams", whole).json == []
    assert next(data for name, data in console.events() if name == "teams")["teams"] == []
    viewer = Console(squad, "--keep-token", "--read-only", path=squad.folder / "viewer.sock")
    assert kept not in (Console(squad).token, viewer.token)
    (squad.home / "keys/web").unlink()
    console.stop()
    console.start()
    assert console.token != kept


def test_the_token_is_on_no_command_line_and_out_of_an_agents_reach(squad):
    opener = write(squad.user_home / "opener", '#!/bin/sh\necho "$@" >opened\n')
    opener.chmod(0o755)
    process = squad.start("web", "--listen", squad.folder / "web.sock", "--behind", "https://squads.example",
                          "--keep-token", env={"BROWSER": str(opener)})
    url = process.stdout.readline().strip()
    page = squad.home / squad.await_file("opened").strip()
    assert url in page.read_text() and page.stat().st_mode & 0o077 == 0
    assert url.split("=")[1] not in str(squad.processes()) + str(page)
    squad.team()
    squad.busy("ann").sh('! cat "$1" && ! cat "$2"', page, squad.home / "keys/web")


def test_a_read_only_console_changes_nothing_and_has_a_token_of_its_own(squad):
    squad.team()
    squad.add("Work")
    viewer, full = Console(squad, "--read-only"), Console(squad)
    events = squad.events()
    for route in ("decide", "send", "interrupt", "shutdown", "task/update", "stop", "resume", "run",
                  "proposal", "merge", "messages/mark", "backlog/add", "backlog/retry", "backlog/cancel",
                  "comment", "comments/send", "comments/drop", "pr", "audit/silence"):
        assert "read-only" in viewer.post(route, 403)["error"]["message"]
    assert viewer.get("status")["team"]["name"] == "t" and squad.events() == events
    assert full.request("/api/teams", viewer.signed).status == 401


def test_the_network_is_served_only_through_tls(squad):
    cert, key = squad.work / "cert.pem", squad.work / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-out", cert, "-keyout", key], check=True, capture_output=True)
    for flags, cause in [
        (["--listen", "0.0.0.0:0"], "--cert and --key, or --behind"),
        (["--listen", "[::]:0"], "unencrypted"),
        (["--listen", "7412"], "HOST:PORT"),
        (["--listen", "127.0.0.1:99999"], "HOST:PORT"),
        (["--cert", cert], "together"),
        (["--listen", "127.0.0.1:0", "--cert", key, "--key", cert], "PEM certificate"),
        (["--behind", "http://squads.example"], "https address"),
        (["--behind", "https://squads.example/path"], "without a path"),
    ]:
        assert cause in squad.refused("web", *flags, status=2)["message"]

    direct = Console(squad, "--cert", cert, "--key", key, "--keep-token", trusted=cert)
    assert direct.url.startswith("https://127.0.0.1:") and direct.get("teams") == []
    assert "Secure" in direct.request(f"/?token={direct.token}", BROWSER).headers["Set-Cookie"]
    assert next(data for name, data in direct.events() if name == "teams")["teams"] == []
    assert "in use" in squad.refused("web", "--listen", f"127.0.0.1:{direct.port}")["message"]
    direct.stop()

    proxied = Console(squad, "--behind", "https://Squads.example:443/")
    assert proxied.origin == "https://squads.example"
    for headers, status in [({"Host": "squads.example", "Origin": proxied.origin}, 200),
                            ({"Origin": proxied.origin}, 200), ({"Host": "other.example"}, 403),
                            ({"Origin": "http://squads.example"}, 403)]:
        assert proxied.request("/api/teams", {**proxied.signed, **headers}).status == status


def test_requests_have_limits_of_size_number_and_time(squad):
    console = Console(squad)
    with socket.create_connection(("127.0.0.1", console.port), PATIENCE) as slow:
        slow.sendall(b"GET / HTTP/1.1\r\nX-Slow: ")
        too_long = {**console.signed, "Content-Length": str(5 << 20), "Content-Type": "application/json"}
        assert console.request("/api/send", too_long, b"").status == 413
        with contextlib.ExitStack() as stack:
            for _ in range(32):
                next(stack.enter_context(contextlib.closing(console.events())))
            assert "32 open pages" in console.get("events", 429)["error"]["message"]
        wait_for(lambda: console.request("/api/events", console.signed, method="HEAD").status == 200,
                 "the streams to be given up")
        with pytest.raises(ConnectionError):
            wait_for(lambda: slow.sendall(b"x"), "the trickling request to be cut off")
    console.stop()


def test_the_api_gives_the_json_of_the_commands_and_clear_errors(squad):
    squad.team()
    turn = squad.busy("ann", "--plan")
    console = Console(squad)
    events = console.events(team_id=1, member="ann")
    assert next(data for name, data in events if name == "entries")[0]["type"] == "prompt"
    turn.end("The plan")
    assert next(team for name, data in events if name == "teams" for team in data["teams"]
                if team["open_approvals"])
    squad.await_member("ann", "waiting")
    for route, words in [("teams", "team list"), ("peers", "peers"), ("approvals", "approvals"),
                         ("messages", "messages"), ("hosts", "host list"), ("blueprints", "blueprint list")]:
        assert console.get(route, team="T") == squad.json(*words.split()), route
    assert console.post("decide", id=1, approve=True)["state"] == "approved"

    for answer, code, cause in [
        (console.post("decide", 409, id=1), "conflict", "1"),
        (console.get("temas", 404), "not_found", "teams"),
        (console.get("peers", 404, team="other"), "not_found", "other"),
        (console.get("tasks", 400, count="many"), "invalid", "count"),
        (console.post("send", 400, to="ann"), "invalid", "text"),
        (console.request("/api/send", console.signed, [1]).json, "invalid", "object"),
    ]:
        assert answer["error"]["code"] == code and cause in answer["error"]["message"]
    console.stop()


def test_a_team_that_a_command_resumes_or_purges_is_shown_at_once(squad):
    squad.team()
    events, lead = Console(squad).events(), Wire(squad)
    for words, states in [(["resume"], ["running"]), (["team", "purge", "t"], [])]:
        squad.lead("stop")
        # The console's heartbeat would show the change too, so the broker's own report is checked.
        waiting = lead.request("team_await", after=1, seen=lead.call("team_await")["revision"])
        lead.send(waiting)
        lead.call("ping")
        assert waiting["id"] not in lead.replies
        squad.lead(*words)
        assert body_of(lead.reply_to(waiting))["last"] == 1
        assert any([team["state"] for team in data["teams"]] == states for name, data in events
                   if name == "teams")


def test_a_run_starts_only_as_it_was_proposed(squad):
    blueprint = write(squad.work / "b.yaml", ONE_TASK)
    console = Console(squad)
    digest = console.post("proposal", blueprint="b.yaml")["digest"]
    user_config(squad, "gate: ['make check']\n")
    assert "no longer as it was proposed" in console.post("run", 409, blueprint="b.yaml",
                                                          accepted=digest)["error"]["message"]
    console.post("run", 409, blueprint=str(blueprint))
    assert console.get("teams") == []
    proposal = console.post("proposal", blueprint="b.yaml")
    assert ("Gates", "make check") in [(line["label"], line["text"]) for line in proposal["lines"]]
    assert console.post("run", blueprint="b.yaml", accepted=proposal["digest"])["gates"] == ["make check"]


def test_markdown_keeps_html_as_text_and_loads_nothing(squad):
    wide_table = "|a" * 20000 + "\n" + "|-" * 20000 + "\n" + "x\n" * 5000
    block, inline, image, link, table, huge = Console(squad).post("markdown", texts=[
        "<script>alert(1)</script>", "a <b onclick=x>b</b> **c**", "![a *b*](https://other.example/i.png)",
        "[a](javascript:alert(1))", "|a|\n|-|\n|<i>|", wide_table])
    assert "&lt;script&gt;alert(1)" in block and "&lt;b onclick=x&gt;b&lt;/b&gt; <strong>c" in inline
    assert image == '<p><a href="https://other.example/i.png">Image: a <em>b</em></a></p>\n'
    assert "javascript" not in link and "<td>&lt;i&gt;</td>" in table and "<table" not in huge


def test_lead_itself_does_not_load_the_http_library():
    needed = {name: subprocess.run(["ldd", BIN / name], capture_output=True, text=True, check=True).stdout
              for name in ("lead", "squadbus-web")}
    assert "libmicrohttpd" in needed["squadbus-web"] and "libmicrohttpd" not in needed["lead"]
