"""Secrets that the agent never holds. Every name here is routed to a server of the test's own on loopback."""

import base64
import contextlib
import json
import os
import pty
import select
import sqlite3
import subprocess

import pytest
from harness import BINARY, PATIENCE, ROOT, RpcError, eventually
from people import NOBODY, as_nobody, ask
from service import VALUE, CompanyProxy, Service, make_certificate, spellings

PLACEHOLDER = "interlock-TOKEN-placeholder"
MASK = "*" * len(VALUE)
FILES = {
    ".env": "SHOP_TOKEN=made-up-7f3k9q2m8x4c6z1b5n\n",
    "api.sh": """path=$1; shift
curl -sS --suppress-connect-headers -H "Authorization: Bearer $TOKEN" "$@" "https://api.example$path"
""",
    "link.py": """import http.client, os, time
AUTH = {"Authorization": "Bearer " + os.environ.get("TOKEN", "")}
def connect():
    link = http.client.HTTPSConnection("127.0.0.1", int(os.environ["https_proxy"].rpartition(":")[2]))
    link.set_tunnel("api.example")
    link.connect()
    return link
def get(link, path="/"):
    link.request("GET", path, headers=AUTH)
    return link.getresponse()
def raw(text):
    link = connect()
    link.sock.sendall(text.encode())
    return link.sock.makefile("rb").read().decode()
def pause():
    open("paused", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.02)
""",
}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"), "DNS:api.example,DNS:other.example")


@pytest.fixture
def api(certificate, scratch):
    with contextlib.closing(Service(certificate[1], scratch)) as service:
        service.ca = certificate[0]
        yield service


def set_secret(daemon, *options, name="TOKEN", to="api.example", value=VALUE):
    done = daemon.cli("secrets", "set", name, "--to", to, *options, stdin=value.encode() + b"\n")
    assert done.returncode == 0, done.err
    return done


@pytest.fixture
def bound(serve, api):
    """A daemon whose agent has TOKEN for api.example."""

    def start(*options, policy="", routes="", **more):
        names = ", ".join(f'"{name}.example:443" = "{api.address}"' for name in ("api", "other", "wrong"))
        network = f"[network]\nhold_seconds = 0\nroutes = {{ {names}{routes} }}\n"
        daemon = serve(network + policy, {**FILES, "ca.crt": api.ca.read_text()}, **more)
        set_secret(daemon, "--ca", api.ca, *options)
        return daemon

    return start


def python(daemon, script):
    daemon.write("script.py", "from link import *\n" + script)
    return daemon.exec("python3 script.py")


@contextlib.contextmanager
def paused(daemon, script):
    """Runs the block while the script is in `pause()`. What is yielded then holds the command's result."""
    daemon.write("script.py", "from link import *\n" + script)
    number = daemon.client.start("exec", session="s1", cwd=str(daemon.workspace), command="python3 script.py")
    eventually((daemon.workspace / "paused").exists)
    result = {}
    yield result
    daemon.write("go", "")
    result.update(daemon.client.finish(number))
    for name in ("paused", "go"):
        (daemon.workspace / name).unlink()


def assert_sound(daemon):
    assert daemon.data("audit", "verify")[0]["ok"] and daemon.data("audit", "recompute")[-1]["ok"]


def test_curl_python_and_node_use_a_secret_that_they_never_see(bound, api):
    daemon = bound()
    daemon.write(
        "get.js",
        """const port = process.env.https_proxy.split(":")[2];
const tunnel = {port, host: "127.0.0.1", method: "CONNECT", path: "api.example:443"};
require("http").request(tunnel).on("connect", (_, socket) =>
  require("https").get("https://api.example/node", {socket, agent: false,
    headers: {authorization: "Bearer " + process.env.TOKEN}}, (answer) => answer.pipe(process.stdout))).end();""",
    )
    script = """import urllib.request
from pip._vendor import requests
request = urllib.request.Request("https://api.example/urllib", headers=AUTH)
print(urllib.request.urlopen(request).read().decode(), end="")
print(requests.post("https://api.example/requests", headers=AUTH, data=b"abc").text, end="")
"""
    assert daemon.exec("echo $TOKEN; bash api.sh /curl")["stdout"] == PLACEHOLDER + "\nwelcome\n"
    assert python(daemon, script)["stdout"] == "welcome\n" * 2
    assert daemon.exec("node get.js")["stdout"] == "welcome\n"
    assert api.seen() == ["GET /curl", "GET /urllib", "POST /requests", "GET /node"] and api.requests[2][3] == b"abc"
    eventually(lambda: len(daemon.records("connection")) == 4)
    assert all(record["secrets"] == ["TOKEN"] for record in daemon.records("connection"))
    assert_sound(daemon)


def test_the_value_is_nowhere_but_on_the_way_to_its_server(bound, api):
    daemon = bound()
    used = daemon.exec("bash api.sh /echo -v; bash api.sh /gzip")
    line = "env; cat /proc/[0-9]*/{environ,cmdline} /etc/interlock-ca/a*"
    result = daemon.exec(line + "; grep -c PRIVATE /etc/interlock-ca/*")
    assert result["stdout"].endswith("authority.pem:0\n/etc/interlock-ca/bundle.pem:0\n")
    assert api.requests[0][2]["Authorization"] == "Bearer " + VALUE
    payloads = json.dumps(ask(daemon, "records.read", **{"from": 0}))
    assert PLACEHOLDER in payloads
    seen = [
        json.dumps([used, result]),
        payloads,
        daemon.cli("secrets", "list").out,
        daemon.cli("secrets", "list", "--json").out,
    ]
    seen += [daemon.cli("audit", "export", "--format", form).out for form in ("csv", "ocsf")]
    listed = subprocess.run(["ps", "-e", "-ww", "-o", "args"], capture_output=True, check=True).stdout
    assert str(daemon.home).encode() in listed
    daemon.stop()
    places = [listed, *map(str.encode, seen), *(path.read_bytes() for path in daemon.root.rglob("*") if path.is_file())]
    assert not [form for form in spellings(VALUE) for place in places if form[4:-4].encode() in place]
    assert b"PRIVATE KEY" not in (daemon.home / "audit.db").read_bytes()


def test_a_value_goes_only_in_a_credentials_header_to_its_own_destination(bound, api, site):
    plain = site()
    daemon = bound(routes=f', "api.example:80" = "{plain.address}"')
    set_secret(daemon, "--ca", api.ca, "--header", "X-Vault-Token", name="VAULT", value="second-value")
    result = daemon.exec(
        "bash",
        stdin="""bash api.sh "/$TOKEN?t=$TOKEN" -d "$TOKEN" -H "X-Vault-Token: $VAULT" -b "c=$TOKEN"
        curl -s -u "ann:$TOKEN" https://api.example/basic
        curl -s --cacert ca.crt -H "Authorization: Bearer $TOKEN" https://other.example/
        curl -s -H "Authorization: Bearer $TOKEN" http://api.example/
        bash api.sh / -A "$TOKEN"; curl -s -H "X-Api-Key: $VAULT" https://api.example/""",
    )
    (_, path, headers, body, _), basic, other = api.requests
    assert (path, body, headers["Cookie"]) == (
        f"/{PLACEHOLDER}?t={PLACEHOLDER}",
        PLACEHOLDER.encode(),
        "c=" + PLACEHOLDER,
    )
    assert (headers["Authorization"], headers["X-Vault-Token"]) == ("Bearer " + VALUE, "second-value")
    assert base64.b64decode(basic[2]["Authorization"][6:]).decode() == "ann:" + VALUE
    # That tunnel was opaque: curl trusted the real server's authority alone.
    assert other[2]["Authorization"] == plain.requests[0].headers["Authorization"] == "Bearer " + PLACEHOLDER
    assert "TOKEN does not go in the header User-Agent" in result["stdout"]
    assert "VAULT does not go in the header X-Api-Key" in result["stdout"]


def test_a_value_that_comes_back_is_masked(bound, api):
    daemon = bound()
    echoed = daemon.exec("bash api.sh /echo -i --compressed -r 0-9 -H 'If-Range: x'")["stdout"]
    assert f"X-Echo: {MASK}\r\n" in echoed
    assert [line.count("*") >= len(VALUE) for line in echoed.split("\r\n\r\n")[1].split("\n")] == [True] * 9
    headers = api.requests[0][2]
    assert (headers["Accept-Encoding"], headers["Range"], headers["If-Range"]) == ("identity", None, None)
    assert daemon.exec("bash api.sh /drip -i")["stdout"].endswith(f"chunked\r\n\r\n<{MASK}>")
    unframed = daemon.exec("bash api.sh /unframed -i")["stdout"]
    assert f"200 {MASK}\r\n" in unframed and unframed.endswith(f"<{MASK}>")
    short = daemon.exec("bash api.sh /short")
    assert short["exit_code"] != 0 and short["stdout"] == ""
    refused = daemon.exec("bash api.sh /gzip --compressed; bash api.sh /part")["stdout"].splitlines()
    assert "compressed" in refused[0] and "part of a body" in refused[1]


def test_nothing_is_sent_to_a_server_that_is_not_verified(bound, api, scratch):
    daemon = bound()
    stranger, _ = make_certificate(scratch, "DNS:api.example", "stranger")
    for options in (["--ca", stranger], []):
        set_secret(daemon, *options)
        assert "its certificate is refused: unable to get local issuer" in daemon.exec("bash api.sh / -k")["stdout"]
    set_secret(daemon, "--ca", api.ca, to="wrong.example")
    result = daemon.exec('curl -s -H "Authorization: Bearer $TOKEN" https://wrong.example/')
    assert "hostname mismatch" in result["stdout"] and not api.requests


def test_it_works_behind_a_company_proxy_and_with_the_systems_authorities(serve, api):
    proxy = CompanyProxy(api)
    variables = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    variables |= {"https_proxy": f"http://ann:pw@{proxy.address}", "SSL_CERT_FILE": str(api.ca)}
    daemon = serve(files=FILES, env=variables)
    assert daemon.exec("echo $TOKEN$SSL_CERT_FILE")["stdout"] == "\n"
    set_secret(daemon)  # into a sandbox that is there already
    assert daemon.exec("bash api.sh /")["stdout"] == "welcome\n"
    assert proxy.received.startswith(b"CONNECT api.example:443 ") and b"Basic YW5uOnB3" in proxy.received
    assert VALUE.encode() not in proxy.received


def test_connections_are_kept_and_bodies_of_any_size_pass(bound, api):
    daemon = bound()
    script = """link = connect()
print([get(link).read() for _ in range(2)], get(link, "/unframed").read()[:2], get(link).read())
link.request("HEAD", "/large")
answer = link.getresponse()
print(answer.headers["Content-Length"], answer.read())
answer = get(link, "/large")
time.sleep(0.5)
print(answer.read() == b"0123456789" * 400_000)
start = "GET /%s HTTP/1.1\\r\\nHost: api.example\\r\\n"
print(raw(start % "a" + "\\r\\n" + start % "b" + "Connection: close\\r\\n\\r\\n").count("who?"))
"""
    printed = "[b'welcome\\n', b'welcome\\n'] b'<*' b'welcome\\n'\n4000000 b''\nTrue\n2\n"
    assert python(daemon, script)["stdout"] == printed
    assert api.requests[0][4] == api.requests[2][4] != api.requests[3][4]
    upload = "head -c 3000000 /dev/zero | bash api.sh {} -T - -H 'Expect: 100-continue' --expect100-timeout 600"
    # A secret does not vouch for its destination, so that is past the session's upload budget.
    daemon.answer(daemon.exec(upload.format("/up"))["held"][0])
    assert daemon.exec(upload.format("/up"))["stdout"] == "welcome\n" and api.requests[-1][3] == bytes(3_000_000)
    endless = "bash api.sh /early -T - < /dev/zero -o /dev/null -w '%{http_code}'"
    assert daemon.exec(endless, session="clean")["stdout"] in ("413", "502")
    assert_sound(daemon)


def test_a_request_that_could_be_read_in_two_ways_is_refused(bound, api):
    start = "POST {} HTTP/1.1\r\nHost: api.example\r\n"
    post = start.format("/")
    cases = {
        "GET / HTTP/1.1\r\nHost: other.example\r\n": "one Host header",
        "GET / HTTP/1.1\r\nHost: api.example:8443\r\n": "one Host header",
        post + "Host: api.example\r\n": "one Host header",
        start.format("https://other.example/"): "must be a path",
        start.format("/a/..%2fb"): "only dots",
        start.format("/a;b"): "semicolon",
        start.format("/a?_method=DELETE"): "method",
        post + "X-HTTP-Method-Override: DELETE\r\n": "leave it out",
        post + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n": "not HTTP",
        post + "Transfer-Encoding: gzip, chunked\r\n": "transfer encoding",
        post + "Transfer-Encoding: chunked\r\n\r\nzz\r\n": "malformed",
        post + "Connection: upgrade\r\nUpgrade: websocket\r\n": "WebSocket",
        "TRACE / HTTP/1.1\r\nHost: api.example\r\n": "TRACE",
        "GET / HTTP/1.0\r\nHost: api.example\r\n": "HTTP/1.1",
    }
    result = python(bound(), f"import json\nprint(json.dumps([raw(one + '\\r\\n') for one in {list(cases)!r}]))")
    for hint, answer in zip(cases.values(), json.loads(result["stdout"]), strict=True):
        assert answer.startswith("HTTP/1.1 400 ") and hint in answer.partition("Interlock: ")[2]
    assert not api.requests


def git(folder, *args):
    who = ["-c", "user.name=Ann", "-c", "user.email=ann@corp.example"]
    return subprocess.run(["git", "-C", folder, *who, *args], check=True, capture_output=True, text=True).stdout


def documented_rule():
    return (ROOT / "docs/credentials.md").read_text().split("```toml\n")[1].split("```")[0]


@pytest.mark.parametrize("limit", ["none", "flag", "rule"])
def test_git_fetches_and_may_not_push_with_a_read_only_secret(bound, api, scratch, limit):
    git(scratch, "init", "-b", "main", "first")
    git(scratch / "first", "commit", "--allow-empty", "-m", "first")
    git(scratch, "clone", "--bare", "first", "shop.git")
    policy = documented_rule().replace("GITHUB_TOKEN", "TOKEN") if limit == "rule" else ""
    daemon = bound(*["--read-only"] * (limit == "flag"), policy=policy)
    line = "git clone -q https://api.example/shop.git /tmp/shop && cd /tmp/shop && git fetch && git log --format=%s"
    fetched = daemon.exec(line)
    assert fetched["stdout"] == "first\n", fetched
    daemon.write(
        "push.sh",
        "cd /tmp/shop; head -c 1500000 /dev/urandom > big; git add big\n"
        "git -c user.name=A -c user.email=a@corp.example commit -qm second; git push origin HEAD:pushed\n",
    )
    pushed = daemon.exec("bash push.sh")
    if limit == "none":  # the session has fetched, so its push is held as the line would be
        daemon.answer(pushed["held"][0])
        pushed = daemon.exec("tail -1 push.sh | cut -d';' -f2 | (cd /tmp/shop; bash)")
    assert (pushed["exit_code"] == 0) == ("pushed" in git(scratch / "shop.git", "branch")) == (limit == "none"), pushed
    if limit != "none":
        assert "read-only" in pushed["held"][0]["reason"] and "read-only" in daemon.exec("bash api.sh / -d x")["stdout"]
        assert not [one for one in api.seen() if one.startswith("POST") and not one.endswith("/git-upload-pack")]
    assert_sound(daemon)


def test_rules_match_method_and_path_and_an_approval_is_for_one_request(bound, api):
    rules = """[[rule]]
id = "deleting"
destination = ["api.example", "other.example"]
method = "delete"
verdict = "ask"
[[rule]]
id = "admin"
secret = "TOK*"
path = "/admin/*"
verdict = "deny"
"""
    daemon = bound(policy=rules)
    result = daemon.exec("for p in /x/../admin/a /%61dmin/a /ADMIN%2fa /x/../a; do bash api.sh $p --path-as-is; done")
    assert result["stdout"].count("rule admin forbids") == 3 and api.seen() == ["GET /a"]
    (held,) = daemon.exec("bash api.sh /a -X DELETE")["held"]
    assert "DELETE /a" in held["reason"]
    daemon.answer(held)
    daemon.exec("for p in /b /a /a; do bash api.sh $p -X DELETE; done")
    assert api.seen() == ["GET /a", "DELETE /a"]
    # What goes through a tunnel might be a DELETE.
    daemon.write("other.sh", "curl -s --cacert ca.crt https://other.example/")
    assert "rule deleting" in daemon.exec("bash other.sh")["held"][0]["reason"]
    assert_sound(daemon)


def test_a_placeholder_is_not_taken_for_a_secret(bound):
    daemon = bound()
    set_secret(daemon, name="S3_B2X9_K8S_API_KEY", to="other.example")
    shown = daemon.exec(
        "bash", stdin="env; for u in a ab abc; do curl -sv -u $u:$TOKEN https://api.example/; done; bash api.sh /echo"
    )
    assert shown["stderr"].count("Authorization: Basic") == 3
    assert (
        daemon.exec(f"curl -s -H 'Authorization: Bearer {PLACEHOLDER}' https://api.example/")["stdout"] == "welcome\n"
    )
    assert daemon.labels()[0] < 50 and not daemon.data("approvals", "list")


def test_private_data_does_not_leave_in_a_request_that_began_before_it_was_read(bound, api):
    daemon = bound()
    script = """link = connect()
link.sock.sendall(b"POST / HTTP/1.1\\r\\nHost: api.example\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n")
link.sock.sendall(b"6\\r\\nbefore\\r\\n")
pause()
link.sock.sendall(b"9\\r\\n%s\\r\\n0\\r\\n\\r\\n" % open(".env", "rb").read(9))
print(link.sock.recv(12))
"""
    with paused(daemon, script) as result:
        eventually(lambda: api.uploaded)
    assert "403" in result["stdout"] and ".env" in result["held"][0]["reason"] and api.uploaded == b"before"


def destroyed_keys(daemon):
    with contextlib.closing(sqlite3.connect(daemon.home / "keys/payload-keys.db")) as keys:
        return {row[0] for row in keys.execute("SELECT id FROM keys WHERE wrapped = zeroblob(length(wrapped))")}


def key_of_secret(daemon):
    with contextlib.closing(sqlite3.connect(f"file:{daemon.home}/audit.db?mode=ro", uri=True)) as log:
        return log.execute("SELECT key FROM secrets").fetchone()[0]


STREAM = """answer = get(connect(), "/events")
print(answer.readline())
pause()
print(answer.read())
"""


def test_a_value_that_is_replaced_or_removed_is_destroyed_and_stops_working_at_once(bound, api):
    daemon = bound()
    first = key_of_secret(daemon)
    with paused(daemon, "link = connect()\nget(link).read()\npause()\nprint(get(link).status)") as result:
        set_secret(daemon, "--ca", api.ca, value="another-value")
    assert result["exit_code"] == 1 and len(api.requests) == 1 and destroyed_keys(daemon) == {first}
    second = key_of_secret(daemon)
    with paused(daemon, STREAM) as result:
        assert api.requests[1][2]["Authorization"] == "Bearer another-value"
        daemon.data("secrets", "remove", "TOKEN")
        api.go_on.set()
    assert result["stdout"] == "b'data: first\\n'\n" and destroyed_keys(daemon) == {first, second}
    assert daemon.exec("echo $TOKEN$SSL_CERT_FILE")["stdout"] == "\n" and not daemon.data("secrets", "list")
    assert [record["state"] for record in daemon.records("secret")] == ["set", "replaced", "removed"]


def test_a_stream_outlasts_another_destinations_change_but_not_a_stop(bound, api):
    daemon = bound()
    with paused(daemon, STREAM) as result:
        set_secret(daemon, name="OTHER", to="other.example")
        api.go_on.set()
    assert "second" in result["stdout"]
    api.go_on.clear()
    with paused(daemon, STREAM) as result:
        daemon.data("stop")
    assert result["outcome"] == "stopped"
    assert [record["end"] for record in daemon.records("connection")] == ["closed", "cut"]


def test_secrets_last_through_a_crash_a_backup_and_a_restore(bound, api):
    daemon = bound()
    old = key_of_secret(daemon)
    keys = (daemon.home / "keys/payload-keys.db").read_bytes()
    set_secret(daemon, "--ca", api.ca)
    daemon.stop(kill=True)
    # As if it had died between the record and destroying the key.
    (daemon.home / "keys/payload-keys.db").write_bytes(keys)
    with contextlib.closing(sqlite3.connect(daemon.home / "audit.db")) as log, log:
        log.execute("UPDATE retired_keys SET destroyed = 0")
    daemon.start()
    assert daemon.data("secrets", "list")[0]["usable"] and destroyed_keys(daemon) == {old}
    daemon.stop()
    daemon.data("audit", "backup", daemon.root / "backup")
    daemon.data("audit", "restore", daemon.root / "backup")
    assert daemon.start().exec("bash api.sh /")["stdout"] == "welcome\n"
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.home / "audit.db")) as log, log:
        log.execute("UPDATE secrets SET terms = replace(terms, 'api.example', 'other.example')")
    assert "LOST" in daemon.start().cli("secrets", "list").out and daemon.exec("echo $TOKEN")["stdout"] == "\n"


def test_a_value_is_read_as_people_save_or_type_it(bound, api):
    daemon = bound()
    argv = ["secrets", "set", "TOKEN", "--to", "HTTPS://API.example./", "--ca", daemon.root / "ca.pem"]
    argv[-1].write_bytes(("\ufeffOur CA\n" + api.ca.read_text()).replace("\n", "\r\n").encode())
    for saved in (VALUE.encode(), f"\ufeff{VALUE}\r\n\r\n".encode(), f" {VALUE} \r\n".encode()):
        assert daemon.cli(*argv, stdin=saved).returncode == 0
        assert daemon.exec("bash api.sh /")["stdout"] == "welcome\n"
    daemon.data("secrets", "remove", "TOKEN")
    ours, theirs = pty.openpty()
    command = ["setsid", "--wait", "--ctty", BINARY, "--home", daemon.home, *argv]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as typing:
        shown = b""
        for awaited, typed in ((b"(not shown): ", VALUE + "\n"), (b"alone", "")):
            while awaited not in shown:
                assert select.select([ours], [], [], PATIENCE)[0], shown
                shown += os.read(ours, 4096)
            os.write(ours, typed.encode())
    os.close(ours)
    os.close(theirs)
    assert typing.returncode == 0 and VALUE.encode() not in shown
    assert daemon.exec("bash api.sh /")["stdout"] == "welcome\n"


def test_bad_input_is_refused_without_being_quoted(bound, api):
    daemon = bound()
    to = ["--to", "b.example"]
    token = "ghp_" + "R7mK2xQ9vL4nT8wB3cY6hJ1sD5fG0aZe9uPq"
    for args, value, hint in [
        (["A", VALUE, *to], "", "never taken from the command line"),
        (["A=" + VALUE, *to], "", "never taken from the command line"),
        ([VALUE.replace("=", ""), *to], VALUE, "that of a variable"),
        ([token, *to], VALUE, "looks like a secret"),
        (["HTTPS_PROXY", *to], VALUE, "another name"),
        (["A"], VALUE, "--to"),
        (["A", *to], "\n", "no value"),
        (["A", *to], "short", "8 to 8192"),
        (["A", *to], VALUE * 400, "8 to 8192"),
        (["A", *to], f"{VALUE}\nX-Other: 1", "several lines"),
        (["A", *to], VALUE + "\u200b", "invisible"),
        (["A", *to], PLACEHOLDER, "real value"),
        (["A", "--to", "http://b.example"], VALUE, "HTTPS alone"),
        (["A", "--to", "*.b.example"], VALUE, "one host"),
        (["A", "--to", "b.example/v1"], VALUE, "without a path"),
        (["A", "--to", "localhost:8443"], VALUE, "`routes`"),
        (["A", *to, "--header", "Host"], VALUE, "header"),
        (["A", *to, "--header", "X-Key: " + VALUE], VALUE, "name alone"),
        (["A", *to, "--ca", daemon.policy], VALUE, "no certificate"),
        (["A", "--to", "api.example"], VALUE, "same --ca"),
        (["A", *to, "--agent", "nobody"], VALUE, "agent"),
    ]:
        done = daemon.cli("secrets", "set", *args, stdin=value.encode())
        assert done.returncode in (2, 3) and hint in done.err and VALUE[:12] not in done.err and token not in done.err
    assert "no such secret" in daemon.cli("secrets", "remove", "A").err
    assert [one["secret"] for one in daemon.data("secrets", "list")] == ["TOKEN"] and len(daemon.records("secret")) == 1


def test_only_an_administrator_changes_secrets(bound):
    daemon = bound(args=["--operator-group", "nogroup"])
    assert "not enrolled" in as_nobody(daemon, "secrets", "list").err
    daemon.data("approvers", "add", "nobody", "--user", NOBODY, "--roles", "approve")
    assert "TOKEN" in as_nobody(daemon, "secrets", "list").out
    assert "role administer" in as_nobody(daemon, "secrets", "remove", "TOKEN").err
    with pytest.raises(RpcError):
        daemon.client.call("secrets.list")
    # Another user's agent of the same name is another agent.
    set_secret(daemon, "--user", NOBODY, name="THEIRS")
    assert daemon.exec("echo $THEIRS")["stdout"] == "\n"
