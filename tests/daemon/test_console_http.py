"""The console's server, without a browser: who gets in, and what it does with bad requests."""

import contextlib
import json
import socket
from urllib.parse import urlsplit

import pytest
from browser import Signer, console_url, fetch, new_link
from harness import PATIENCE, ROOT, interlock

POLICY = '[[rule]]\nid = "pay"\ntool = "pay"\nverdict = "ask"\n'
ASSETS = ROOT / "console/assets"
FILES = ["/", *(f"/{path.relative_to(ASSETS)}" for path in ASSETS.rglob("*") if path.is_file())]
METHODS = [
    "whoami",
    "events",
    "stop",
    "resume",
    "approvals.list",
    "approvals.approve",
    "review.run",
    "link",
    "enrol",
    "nothing",
]
PUBLIC = "https://interlock.corp.example"


@pytest.fixture
def daemon(serve):
    daemon = serve(POLICY)
    daemon.url = console_url(daemon)
    return daemon


def enrolled(daemon, name=None):
    signer = Signer(console_url(daemon))
    assert signer.enrol(new_link(daemon, name)).status == 200
    return signer


def browser_keys(daemon):
    return [key for person in daemon.data("approvers", "list") for key in person["keys"] if key["kind"] == "browser"]


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), PATIENCE)


def send(url, text):
    """All that the server says before it closes the connection."""
    with connect(url) as connection:
        connection.sendall(text.replace("HOST", f"Host: {urlsplit(url).netloc}").encode())
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read().decode()


def test_a_stranger_gets_401_and_no_data_on_every_route(daemon):
    held = daemon.check("pay")
    stranger = Signer(daemon.url)
    answers = [fetch(daemon.url + path) for path in [*FILES, "/nothing", "/?guess", "/../audit.db"]]
    for method in METHODS:
        answers += [fetch(f"{daemon.url}/api/{method}", verb, Origin=daemon.url) for verb in ("GET", "POST", "PUT")]
        answers.append(stranger.post(method))
    assert {answer.status for answer in answers} == {401}
    assert not [answer.text for answer in answers if held["approval"] in answer.text]
    assert "interlock console" in answers[0].text
    assert daemon.check("pay")["verdict"] == "ask"


def test_the_cookie_fetches_static_files_and_nothing_else(daemon):
    signer = enrolled(daemon)
    assert "HttpOnly" in signer.cookie and "SameSite=Lax" in signer.cookie
    cookie = signer.cookie.split(";")[0]
    for path in FILES[1:]:
        assert fetch(daemon.url + path, Cookie=f"other=1; {cookie}").text == (ASSETS / path[1:]).read_text()
    assert fetch(daemon.url + "/../audit.db", Cookie=cookie).status == 404
    for method in METHODS:
        for verb in ("GET", "POST"):
            assert fetch(f"{daemon.url}/api/{method}", verb, body="{}", Cookie=cookie, Origin=daemon.url).status == 401
    forged = cookie.split(".")[0] + "." + Signer(daemon.url).page_pass.split(".")[1]
    assert fetch(daemon.url, Cookie=forged).status == 401


def test_every_answer_has_the_strict_policy_and_none_invites_another_origin(daemon):
    answers = [fetch(daemon.url), fetch(new_link(daemon)), enrolled(daemon).post("whoami")]
    answers.append(fetch(daemon.url + "/api/stop", "OPTIONS", Origin="https://evil.example"))
    for answer in answers:
        policy = answer.getheader("Content-Security-Policy")
        assert "unsafe" not in policy
        assert {"default-src 'none'", "frame-ancestors 'none'", "trusted-types 'none'"} <= set(policy.split("; "))
        assert (answer.getheader("Cache-Control"), answer.getheader("Access-Control-Allow-Origin")) == (
            "no-store",
            None,
        )


def test_a_link_outlasts_previews_and_enrols_one_key(daemon):
    link, before = new_link(daemon), daemon.records()
    assert [fetch(link, verb).status for verb in ("GET", "HEAD", "GET")] == [200] * 3
    assert daemon.records() == before
    # The part of the link that a server's log or a cookie may hold does not enrol.
    assert Signer(daemon.url).enrol("/" + urlsplit(link).query).status == 401
    first, second = Signer(daemon.url), Signer(daemon.url)
    assert [first.enrol(link).status, second.enrol(link).status, fetch(link).status] == [200, 401, 401]
    assert [first.post("whoami").status, second.post("whoami").status] == [200, 401]
    assert len(browser_keys(daemon)) == 1


def test_a_link_is_for_an_enrolled_person_and_ends_with_the_daemon(daemon):
    done = daemon.cli("console", "--as", "nobody-here")
    assert (done.returncode, done.out) == (3, "")
    assert "approvers add" in done.err
    assert daemon.cli("console", "--as", "").returncode == 2
    link = daemon.cli("console").out.strip()
    assert fetch(link).status == 200
    daemon.restart()
    assert Signer(daemon.url).enrol(link).status == 401


def test_a_signed_call_works_once_and_only_as_it_was_signed(daemon):
    signer = enrolled(daemon)
    body = json.dumps({"agent": "default"})
    headers = signer.headers("/api/stop", body)

    def status(path="/api/stop", body=body, verb="POST", **changes):
        return fetch(daemon.url + path, verb, body=body, **{**headers, **changes}).status

    assert [status(body="{}"), status(path="/api/resume"), status(Origin=None)] == [401] * 3
    assert status(verb="GET") == 405
    assert signer.call("whoami")["stopped"] == []
    assert [status(), status()] == [200, 401]
    daemon.restart()
    assert status() == 401
    assert [halt["agent"] for halt in signer.call("whoami")["stopped"]] == ["default"]


def test_another_host_or_origin_is_refused_even_with_a_key(daemon):
    signer, port = enrolled(daemon), urlsplit(daemon.url).port
    for host in ("evil.example", f"evil.example:{port}", f"127.0.0.1.evil.example:{port}", "127.0.0.1", ""):
        assert fetch(new_link(daemon), Host=host).status == 403
        headers = signer.headers("/api/stop", "{}")
        assert fetch(daemon.url + "/api/stop", "POST", body="{}", Host=host, **headers).status == 403
    assert send(daemon.url, "GET / HTTP/1.1\r\nHOST\r\nHost: evil.example\r\n\r\n").startswith("HTTP/1.1 403")
    for signer.origin in ("https://evil.example", f"http://127.0.0.1:{port + 1}", "null", ""):
        assert signer.post("stop").status == 403
    signer.origin = daemon.url
    assert signer.call("whoami")["stopped"] == []


def test_only_listed_methods_are_served_and_each_checks_the_role(daemon):
    owner = enrolled(daemon)
    for method in ("policy.reload", "approvers.add", "approvers.add_key", "records.read", "console.link"):
        assert owner.post(method).status == 404
    held = daemon.check("pay")
    daemon.data("approvers", "add", "rita", "--roles", "review")
    reviewer = enrolled(daemon, "rita")
    assert reviewer.call("records.explain", record=held["record"])["tool"] == "pay"
    assert [reviewer.post("approvals.list").status, reviewer.post("resume").status] == [400, 400]


def test_the_daemon_never_signs_a_vote_for_a_browser(daemon):
    signer, held = enrolled(daemon), daemon.check("pay")
    assert signer.post("approvals.approve", id=held["approval"]).status == 400
    wrong = signer.sign("something else")
    assert signer.post("approvals.approve", id=held["approval"], key=signer.key, signature=wrong).status == 400
    assert daemon.check("pay")["verdict"] == "ask"


@pytest.mark.parametrize("body", ["", "[]", "{", '{"a":1,"a":2}', '{"surprise":1}', "[" * 5000])
def test_a_bad_body_is_refused_with_a_reason(daemon, body):
    answer = fetch(daemon.url + "/api/stop", "POST", body=body, **enrolled(daemon).headers("/api/stop", body))
    assert answer.status == 400
    assert json.loads(answer.text)["error"]
    assert daemon.check("pay")["verdict"] == "ask"


@pytest.mark.parametrize("whole_person", [False, True])
def test_revoking_ends_the_feed_the_calls_and_the_cookie(daemon, whole_person):
    daemon.data("approvers", "add", "dana")
    signer = enrolled(daemon, "dana")
    with contextlib.closing(signer.post("events")) as feed:
        held = daemon.check("pay", {"to": "private text"})
        events = (json.loads(line) for line in feed)
        assert next(one for one in events if "approval" in one) == {"kind": "decision", "approval": held["approval"]}
        key = {} if whole_person else {"key": browser_keys(daemon)[0]["id"]}
        with contextlib.closing(daemon.connect("operator.sock")) as operator:
            operator.call("approvers.revoke", name="dana", **key)
        assert "revoke" not in [event["kind"] for event in events]
    assert signer.post("whoami").status == fetch(daemon.url, Cookie=signer.cookie.split(";")[0]).status == 401


def test_requests_past_a_limit_or_malformed_are_refused(daemon):
    post = "POST /api/stop HTTP/1.1\r\nHOST\r\n"
    refusals = {
        "hello\r\n\r\n": 400,
        post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab": 400,
        post + "Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n": 411,
        post + "Content-Length: 65536\r\n\r\n" + "a" * 65536: 401,
        post + "Content-Length: 65537\r\n\r\n" + "a" * 65537: 413,
        post + "Content-Length: 99999999999\r\n\r\n": 413,
        post + f"Padding: {'a' * 40_000}\r\n\r\n": 431,
    }
    assert [int(send(daemon.url, text).split()[1]) for text in refusals] == list(refusals.values())


def test_requests_sent_together_are_answered_in_order(daemon):
    text = send(daemon.url, "HEAD / HTTP/1.1\r\nHOST\r\n\r\nGET / HTTP/1.1\r\nHost: x\r\n\r\n" * 200)
    assert [answer[:3] for answer in text.split("HTTP/1.1 ")[1:]] == ["401", "403"] * 200
    assert "<html" not in text


def test_idle_connections_cannot_keep_an_operator_out_and_a_slow_request_is_ended(daemon):
    signer = enrolled(daemon)
    with contextlib.ExitStack() as cleanup:
        idle = [cleanup.enter_context(connect(daemon.url)) for _ in range(600)]
        idle[-1].sendall(b"GET / HTTP/1.1\r\n")
        assert signer.call("stop")["stopped"]
        assert idle[0].recv(1) == b""
        assert idle[-1].recv(12) == b"HTTP/1.1 408"


def test_each_home_keeps_a_port_of_its_own_and_a_busy_one_stops_nothing(serve, daemon):
    assert urlsplit(daemon.url).hostname == "127.0.0.1"
    assert console_url(serve()) != daemon.url
    daemon.restart()
    assert console_url(daemon) == daemon.url
    daemon.stop()
    with socket.create_server(("127.0.0.1", urlsplit(daemon.url).port)):
        daemon.start()
    assert "already in use" in daemon.log.read_text()
    assert console_url(daemon) != daemon.url
    assert enrolled(daemon).call("whoami")["roles"]


def test_an_address_that_was_asked_for_is_used_or_the_daemon_does_not_start(serve, scratch):
    taken = urlsplit(console_url(serve(args=["--listen", "localhost:0"]))).netloc
    done = interlock("--home", scratch / "second", "serve", "--listen", taken)
    assert done.returncode == 3
    assert f"cannot listen on {taken}" in done.err


def test_the_console_can_be_turned_off(serve):
    daemon = serve(args=["--no-console"])
    assert "console is at" not in daemon.log.read_text()
    done = daemon.cli("console")
    assert done.returncode == 3
    assert "no console" in done.err


@pytest.mark.parametrize(
    "args",
    [
        ["--public-url", "http://interlock.corp.example"],
        ["--public-url", PUBLIC + "/console"],
        ["--public-url", ""],
        ["--no-console", "--listen", "127.0.0.1:0"],
    ],
)
def test_options_that_could_not_work_are_refused(scratch, args):
    done = interlock("--home", scratch / "home", "serve", *args)
    assert done.returncode == 2
    assert args[0] in done.err


def test_behind_a_proxy_links_and_cookies_are_for_the_public_url(serve):
    daemon = serve(args=["--listen", "127.0.0.1:0", "--public-url", "HTTPS://Interlock.corp.example:443/"])
    local = "http://" + daemon.log.read_text().split("listens on ")[1].split()[0]
    link = new_link(daemon)
    assert link.startswith(PUBLIC + "/?")
    assert fetch(link.replace(PUBLIC, local), Host="interlock.corp.example").status == 200
    assert Signer(local, PUBLIC.replace("https", "http")).enrol(link).status == 403
    signer = Signer(local, PUBLIC)
    assert signer.enrol(link).status == 200
    assert signer.cookie.endswith("; Secure")
