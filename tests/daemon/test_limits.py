"""Past each main limit of docs/limits.md the refusal is clear, under a cap on memory. bench/limits.py times them."""

import json
import os
import re
import resource

import pytest
from harness import RpcError, interlock, sanitizer

MIB = 1 << 20
CAP_MIB = 256


def capped():
    """Options for a process. AddressSanitizer reserves far more than it uses, so it has to keep the cap itself."""
    if sanitizer() == "tsan":
        return {}
    if sanitizer() == "asan":
        return {"env": {**os.environ, "ASAN_OPTIONS": f"hard_rss_limit_mb={2 * CAP_MIB}:quarantine_size_mb=16"}}
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_MIB * MIB, CAP_MIB * MIB))}


@pytest.fixture
def daemon(serve):
    return serve("sandbox.pool = 0", **capped())


def zeros(count):
    return "[" + "0," * (count - 1) + "0]"


def nested(depth):
    return "[" * depth + "]" * depth


def ask(daemon, value):
    head = '{"jsonrpc":"2.0","id":0,"method":"check","params":{"session":"s","tool":"t","args":{"a":'
    daemon.client.socket.sendall(f"{head}{value}}}}}}}\n".encode())
    return daemon.client.read()


def test_a_request_that_is_larger_than_the_cap_is_refused_and_the_next_is_served(daemon):
    for _ in range(2 * CAP_MIB + 1):
        daemon.client.socket.sendall(b"a" * MIB)
    assert "limit of 16777216 bytes" in ask(daemon, 1)["error"]["message"]
    assert "result" in ask(daemon, 1)


def test_a_request_has_a_limit_on_values_and_on_depth(daemon):
    assert "limit of 250000 values" in ask(daemon, zeros(7_000_000))["error"]["message"]
    assert "more than 64 deep" in ask(daemon, nested(100_000))["error"]["message"]
    assert "more than 64 deep" in ask(daemon, nested(62))["error"]["message"]
    assert "result" in ask(daemon, nested(61))
    with pytest.raises(RpcError, match="over 1048576 bytes"):
        daemon.exec("a" * (MIB + 1))


def test_a_shell_line_past_a_limit_is_opaque_and_what_came_before_still_counts(daemon):
    doubled = "a=x;" + "a=$a$a;" * 60 + "echo $a"
    calls = "f0() { ls; }\n" + "".join(f"f{n + 1}() {{ f{n}; f{n}; }}\n" for n in range(60)) + "f60"
    for line in ("$(" * 100_000, "ls;" * 2001, "echo " + "{a,b}" * 60, "eval " * 200 + "ls", doubled, calls):
        answer = daemon.shell("cat .env\n" + line)
        assert re.search("too|more than", " ".join(answer["opaque"])), line[:20]
        assert answer["risk"]["data"] == 90
    assert "longer than 1 MiB" in daemon.shell("a" * (MIB + 1))["opaque"][0]
    assert "opaque" not in daemon.shell("ls;" * 200 + "echo " + "$(echo " * 10 + ")" * 10)


def test_padding_a_call_past_the_limits_on_destinations_hides_none_from_a_rule(serve):
    daemon = serve(
        """
        [[rule]]
        id = "mail"
        tool = "send"
        sends_to = "to"
        egress = 90

        [[rule]]
        id = "no-drop"
        destination = ["drop.example", "*@drop.example"]
        verdict = "deny"
        """
    )
    people = [f"p{number}@club.example" for number in range(1000)]
    links = " ".join(f"https://club.example/{number}" for number in range(1000))
    assert daemon.check("send", {"to": people})["verdict"] == "allow"
    assert daemon.check("send", {"body": "see " + links})["verdict"] == "allow"
    assert daemon.check("send", {"to": ["x@drop.example", *people]})["verdict"] == "deny"
    for args in (
        {"to": [*people, "x@drop.example"]},
        {"body": f"see {links} https://drop.example/"},
        {"to": "a" * (64 * 1024 + 1)},
    ):
        answer = daemon.check("send", args)
        assert answer["verdict"] == "ask" and "too many or too long to read" in answer["reason"]


POLICIES = {
    "limit of 4194304 bytes": lambda: "#" * (4 * MIB + 1),
    "more than 250000 values": lambda: f"network.trusted = {zeros(2_000_000)}",
    "more than 32 dotted parts": lambda: "a." * 100_000 + "a = 1",
    "more than 32 deep": lambda: f"a = {nested(33)}",
    "maximum nested value depth": lambda: f"a = {nested(100_000)}",
}


@pytest.mark.parametrize("command", ["check", "test"])
@pytest.mark.parametrize("said", POLICIES)
def test_a_policy_or_scenario_past_a_limit_is_refused(scratch, command, said):
    (scratch / "a.toml").write_text(POLICIES[said]())
    done = interlock("--home", scratch, "policy", command, scratch / "a.toml", **capped())
    assert done.returncode in (1, 2) and said in done.err + done.out


def hook(daemon, tool, given):
    event = f'{{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"{tool}","tool_input":{given}}}'
    return daemon.cli("hook", "claude", "--wait", "0", stdin=event.encode(), **capped())


def test_a_hook_blocks_an_event_past_a_limit(daemon):
    for given, said in [
        ('"' + "a" * 64 * MIB + '"', "limit of 67108864 bytes"),
        (zeros(10_000_000), "limit of 1000000 values"),
        (nested(100_000), "more than 256 deep"),
    ]:
        done = hook(daemon, "Bash", given)
        assert (done.returncode, said in done.err) == (2, True), done.err
    assert hook(daemon, "Bash", '{"command":"ls"}').returncode == 0


def test_a_hook_judges_a_path_that_starts_with_very_many_homes(daemon):
    assert hook(daemon, "Delete", json.dumps({"file_path": "~/" * 100_000})).returncode == 0
    assert len(daemon.records("decision")) == 1


def test_the_mcp_proxy_answers_a_message_past_a_limit_and_forwards_none(daemon):
    limits = {'"' + "a" * 16 * MIB + '"': "16 MiB", zeros(3_000_000): "1000000 values", nested(100_000): "64 deep"}
    sent = "".join(f'{{"id":{n},"method":"ping","params":{{"a":{value}}}}}\n' for n, value in enumerate(limits))
    done = daemon.cli("mcp", "--", "sh", "-c", "cat > forwarded", stdin=sent.encode(), **capped())
    errors = {answer["id"]: answer["error"]["message"] for answer in map(json.loads, done.out.splitlines())}
    assert [said in errors[n] for n, said in enumerate(limits.values())] == [True] * 3
    assert (daemon.workspace / "forwarded").read_text() == ""
