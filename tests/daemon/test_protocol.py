"""The sockets: bad input, awkward clients, who may connect, starting and stopping."""

import contextlib
import json
import os
import signal
import socket
import stat
import subprocess

import pytest
from harness import PATIENCE, Client, Daemon, RpcError, eventually

POLICY = """
extends = []
[[rule]]
id = "look"
tool = "look"
verdict = "allow"
[[rule]]
id = "pay"
tool = "pay"
verdict = "ask"
"""
LOOK = {"session": "s1", "tool": "look", "args": {}}
LIMIT = 16 << 20


def request(params=LOOK, **members):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "check", "params": params, **members}).encode()


def with_args(raw):
    return request().replace(b"{}", raw)


def nested(depth):
    """A request whose deepest value is at this depth."""
    return with_args(b'{"a":' + b"[" * (depth - 3) + b"]" * (depth - 3) + b"}")


@pytest.fixture
def daemon(serve):
    return serve(POLICY)


@pytest.fixture
def other(daemon):
    with contextlib.closing(daemon.connect()) as client:
        yield client


def assert_serves(client):
    assert client.call("check", **LOOK)["verdict"] == "allow"


BAD_LINES = {
    "not JSON": (b"hello", -32700),
    "cut short": (request()[:-1], -32700),
    "two on a line": (request() + request(), -32700),
    "text after a NUL": (request() + b"\0x", -32700),
    "a duplicate key": (with_args(b'{"a":1,"a":2}'), -32700),
    "a duplicate key in disguise": (with_args(b'{"a":1,"\\u0061":2}'), -32700),
    "not UTF-8": (with_args(b'{"a":"\xff"}'), -32700),
    "overlong UTF-8": (with_args(b'{"a":"\xc0\xaf"}'), -32700),
    "half a surrogate pair": (with_args(b'{"a":"\\ud800"}'), -32700),
    "NaN": (with_args(b'{"a":NaN}'), -32700),
    "just too deep": (nested(65), -32700),
    "very deep": (b"[" * 200_000, -32700),
    "too many values": (with_args(b'{"a":[' + b"0," * 250_000 + b"0]}"), -32600),
    "a batch": (b"[" + request() + b"]", -32600),
    "no object": (b"7", -32600),
    "no id": (request(id=None), -32600),
    "another version": (request(jsonrpc="1.0"), -32600),
    "an unknown method": (request(method="allow"), -32601),
    "params in a list": (request(["s1", "look"]), -32602),
    "no session": (request({"tool": "look"}), -32602),
    "no tool": (request({"session": "s1"}), -32602),
    "a misspelt parameter": (request({**LOOK, "arguments": {}}), -32602),
    "args as text": (request({**LOOK, "args": "{}"}), -32602),
    "a long session": (request({**LOOK, "session": "s" * 257}), -32602),
    "a control in a name": (request({**LOOK, "call_id": "a\x1b[2J"}), -32602),
    "a relative folder": (request({**LOOK, "cwd": "here"}), -32602),
    "an unknown token": (request({**LOOK, "token": "guess"}), -32602),
    "a shell call without its line": (request({**LOOK, "tool": "shell"}), -32602),
    "a command and argv": (request({"session": "s1", "command": "true", "argv": ["true"]}, method="exec"), -32602),
    "an empty argv": (request({"session": "s1", "argv": []}, method="exec"), -32602),
    "a NUL in a command": (request({"session": "s1", "command": "true\0 x"}, method="exec"), -32602),
    "a NUL in argv": (request({"session": "s1", "argv": ["true\0x"]}, method="exec"), -32602),
    "a negative wait": (request({"approval": "a", "timeout_ms": -1}, method="wait"), -32602),
}


def test_a_bad_request_gets_an_error_is_not_judged_and_harms_nobody(daemon, other):
    for name, (line, code) in BAD_LINES.items():
        other.socket.sendall(line + b"\n")
        answer = other.read()
        assert "result" not in answer and answer["error"]["code"] == code, name
    assert daemon.records("decision") == []
    assert_serves(other)
    assert_serves(daemon.client)


def test_requests_at_the_limits_are_judged_and_can_be_read_back(daemon, other):
    for line in (nested(64), request({**LOOK, "session": "s" * 256}), request() + b"\r", request().ljust(LIMIT)):
        other.socket.sendall(b"\n" + line + b"\n")
        decision = other.read()["result"]
        assert decision["verdict"] == "allow"
        assert daemon.cli("explain", decision["record"]).returncode == 0


@pytest.mark.parametrize("size", [LIMIT + 1, 3 * LIMIT])
def test_an_oversized_request_gets_one_error_and_its_tail_is_not_taken_for_another(daemon, other, size):
    other.socket.sendall(request().rjust(size) + b"\n")
    assert "over the limit" in other.read()["error"]["message"]
    assert daemon.records("decision") == []
    assert_serves(other)


def test_the_limit_on_values_leaves_room_for_long_lists_and_counts_no_text(daemon):
    with pytest.raises(RpcError, match="unknown method"):
        daemon.client.call("unknown", numbers=[0] * 249_000, text='"' + "," * 300_000)


def test_a_parse_error_does_not_quote_the_request(other):
    other.socket.sendall(b'{"password": hunter2}\n')
    assert "hunter2" not in json.dumps(other.read())


def test_pipelined_requests_are_each_answered_under_their_own_id(other):
    other.socket.sendall(b"".join(request({**LOOK, "call_id": f"c{n}"}, id=f"r{n}") + b"\n" for n in range(600)))
    answers = [other.read() for _ in range(600)]
    assert {one["id"]: one["result"]["call_id"] for one in answers} == {f"r{n}": f"c{n}" for n in range(600)}


def test_a_slow_request_does_not_hold_up_later_ones_on_its_connection(daemon):
    held = daemon.check("pay")
    waiting = daemon.client.start("wait", approval=held["approval"], timeout_ms=600_000)
    assert_serves(daemon.client)
    daemon.answer(held)
    assert daemon.client.finish(waiting)["state"] == "approved"


def test_a_client_that_stalls_within_a_request_holds_up_nobody(daemon, other):
    other.socket.sendall(request()[:30])
    assert_serves(daemon.client)
    other.socket.sendall(request()[30:] + b"\n")
    assert other.read()["result"]["verdict"] == "allow"


def test_a_client_that_half_closes_still_gets_its_answers(other):
    other.socket.sendall(request() + b"\n" + request(id=2))
    other.socket.shutdown(socket.SHUT_WR)
    assert [other.read()["id"], other.read()["id"]] == [1, 2]
    with pytest.raises(ConnectionError):
        other.read()


def test_a_client_that_never_reads_is_no_longer_read_from(daemon, other):
    line = request(method="unknown", id="x" * 50_000) + b"\n"
    other.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        for _ in range(2000):
            other.socket.sendall(line)
    assert_serves(daemon.client)


def test_a_connection_with_too_many_bytes_unanswered_is_no_longer_read_from(daemon, other):
    params = {"approval": daemon.check("pay")["approval"], "timeout_ms": 600_000}
    line = request(params, method="wait").ljust(LIMIT) + b"\n"
    other.socket.sendall(line * 2)
    other.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        other.socket.sendall(line)
    assert_serves(daemon.client)


def test_clients_that_vanish_leave_no_descriptor_behind(daemon):
    def descriptors():
        return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))

    params = {"approval": daemon.check("pay")["approval"], "timeout_ms": 600_000}
    before = descriptors()
    for line in [b"", b"{", request() + b"\n", request(params, method="wait") + b"\n"] * 25:
        with contextlib.closing(daemon.connect()) as client:
            client.socket.sendall(line)
    with contextlib.closing(daemon.connect()) as last:
        assert_serves(last)
    # The margin is for sandboxes that are being made ready meanwhile.
    eventually(lambda: descriptors() < before + 20, "the closing of connections")


def test_the_agent_socket_offers_no_operator_method(daemon):
    held = daemon.check("pay")
    with contextlib.closing(daemon.connect("operator.sock")) as operator:
        assert [one["id"] for one in operator.call("approvals.list")] == [held["approval"]]
        with pytest.raises(RpcError) as unknown:
            operator.call("check", **LOOK)
    methods = str(unknown.value).split("this socket has ")[1].split(", ")
    assert "approvals.approve" in methods
    for method in methods:
        with pytest.raises(RpcError) as refusal:
            daemon.client.call(method, id=held["approval"])
        assert refusal.value.code == -32601
    assert daemon.check("pay")["verdict"] == "ask"


def test_the_home_is_for_its_owner_alone(daemon):
    daemon.check("look")
    paths = [daemon.home, *daemon.home.iterdir(), *(daemon.home / "keys").iterdir()]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_the_operator_socket_refuses_another_user_even_if_its_mode_lets_them_in(daemon, scratch):
    held = daemon.check("pay")
    for folder in (scratch, daemon.root, daemon.home):
        folder.chmod(0o711)
    (daemon.home / "operator.sock").chmod(0o666)
    script = (
        "import contextlib, socket, sys\n"
        "s = socket.socket(socket.AF_UNIX)\n"
        "s.connect(sys.argv[1])\n"
        "with contextlib.suppress(OSError): s.sendall(sys.stdin.buffer.read())\n"
        "print(s.makefile().readline())"
    )
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    argv = [*(["sudo", "-n"] if os.geteuid() else []), *nobody, "/usr/bin/python3", "-Ic", script]
    vote = request({"id": held["approval"]}, method="approvals.approve") + b"\n"
    done = subprocess.run(
        [*argv, daemon.home / "operator.sock"], input=vote, capture_output=True, timeout=PATIENCE, check=False
    )
    assert b"own user only" in done.stdout, done.stderr
    assert daemon.check("pay")["verdict"] == "ask"


def test_a_second_daemon_is_refused_and_leaves_the_first_alone(daemon):
    daemon.home.chmod(0o711)  # as it is when a group of users may connect
    second = daemon.cli("serve")
    assert second.returncode == 3 and "already running" in second.err
    assert stat.S_IMODE(daemon.home.stat().st_mode) == 0o711
    with contextlib.closing(daemon.connect()) as client:
        assert_serves(client)
    assert len(daemon.records("start")) == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_answers_waits_records_the_stop_and_removes_the_sockets(daemon, other, number):
    waiting = daemon.client.start("wait", approval=daemon.check("pay")["approval"], timeout_ms=600_000)
    other.socket.sendall(b"{")
    assert_serves(daemon.client)
    daemon.process.send_signal(number)
    assert daemon.client.finish(waiting)["state"] == "pending"
    assert daemon.process.wait(PATIENCE) == 0
    assert daemon.records()[-1]["kind"] == "stop"
    assert list(daemon.home.glob("*.sock")) == []


def test_the_stop_is_the_last_record_even_while_a_client_keeps_sending(daemon):
    daemon.process.terminate()
    with contextlib.suppress(ConnectionError):
        while True:
            with contextlib.suppress(RpcError):
                daemon.client.call("prompt", session="s1", text="hello")
    assert daemon.process.wait(PATIENCE) == 0
    assert daemon.records()[-1]["kind"] == "stop"


def test_a_home_may_be_longer_than_a_socket_address(scratch):
    class FarDaemon(Daemon):
        def connect(self, name="agent.sock"):
            with contextlib.chdir(self.home):
                return Client(name)

    daemon = FarDaemon(scratch / ("long " * 40), POLICY).start()
    try:
        daemon.answer(daemon.check("pay"))
        assert daemon.check("pay")["verdict"] == "allow"
    finally:
        daemon.stop()
