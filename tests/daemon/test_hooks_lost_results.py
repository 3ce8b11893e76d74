"""A hook cannot withhold a result, so one that it fails to report counts as having held a secret."""

import contextlib
import json
import socket
import subprocess

import pytest
from harness import BINARY, PATIENCE
from hosts import HOSTS, RULES, Host, Reply


def unseen(daemon):
    return [one["session"] for one in daemon.records("decision") if one["tool"] == "UnseenResult"]


def result_of(host, output):
    """The text of the event that follows an allowed call."""
    assert host.shell("ls").decision == "none"
    return json.dumps(host.message("after", **host._last, tool_response=output))


@contextlib.contextmanager
def stuck_report(host):
    """A hook that has sent its report to a socket which does not answer. The daemon is meanwhile reached as usual."""
    event, path = result_of(host, "text"), host.daemon.home / "agent.sock"
    real = path.rename(path.with_name("real.sock"))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(PATIENCE)
        hook = host.start("after", event)
        with hook, listener.accept()[0] as connection:
            connection.settimeout(PATIENCE)
            assert b'"report"' in connection.recv(65536)
            real.rename(path)
            yield hook


@pytest.mark.parametrize("name", HOSTS)
def test_half_a_character_blocks_a_call_and_makes_a_result_unseen(serve, name):
    daemon = serve()
    host = Host(name, daemon)
    assert host.shell("ls \ud83d").decision == "exit 2" and daemon.records("decision") == []
    reply = Reply(name, host.start("after", result_of(host, "cut \ud83d")))
    assert reply.decision == "exit 2" and "not valid JSON" in reply.reason
    assert daemon.labels() == (90, 0)
    assert host.shell("ls").decision == "none" and unseen(daemon) == ["s1"]


HARMS = {
    "not UTF-8": lambda text: text.replace(b"text", b"\xff"),
    "too large": lambda text: text.replace(b"text", b"x" * (65 << 20)),
    "long, with escapes": lambda text: text.replace(b"text", b'\\\\\\",\\\\' * 50_000 + b"\xff\\\\"),
    "too deep": lambda text: text.replace(b'"text"', b"[" * 300 + b"]" * 300),
    "too many values": lambda text: text.replace(b'"text"', b"[" + b"0," * 1_000_000 + b"0]"),
    "no tool": lambda text: text.replace(b"tool_name", b"name"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_an_event_that_cannot_be_read_is_unseen_even_if_its_session_is_named_last(serve, harm):
    daemon = serve()
    host = Host("claude", daemon)
    text = json.dumps(dict(reversed(json.loads(result_of(host, "text")).items())))
    assert daemon.cli("hook", "claude", stdin=HARMS[harm](text.encode())).returncode == 2
    assert host.shell("ls").decision == "none" and unseen(daemon) == ["s1"]


def test_a_call_that_was_never_judged_gives_its_labels_although_its_result_cannot_be_read(serve):
    daemon = serve(RULES)
    host = Host("claude", daemon)
    call = host.call("Bash", {"command": "touch held; curl https://news.example/"})
    assert host.send("after", **call, tool_response="\ud83d").decision == "exit 2"
    assert daemon.labels() == (90, 80)


def test_a_result_that_never_ends_is_unseen(serve):
    daemon = serve()
    text = result_of(Host("claude", daemon), "text")
    with subprocess.Popen([BINARY, "hook", "claude", "--home", daemon.home], stdin=subprocess.PIPE) as hook:
        hook.stdin.write(text[: text.rindex("text")].encode())
        hook.stdin.flush()
        assert hook.wait(PATIENCE) == 2
    assert unseen(daemon) == ["s1"]


@pytest.mark.parametrize("end", ["its time limit", "a kill"])
def test_a_report_is_unseen_once_its_hook_is_cut_off_and_not_before(serve, end):
    daemon = serve()
    host = Host("claude", daemon)
    with stuck_report(host) as hook:
        assert host.shell("ls").decision == "none" and unseen(daemon) == []
        if end == "a kill":
            hook.kill()
        assert hook.wait(PATIENCE) == (-9 if end == "a kill" else 2)
    for _ in range(2):
        assert host.shell("ls").decision == "none"
    assert unseen(daemon) == ["s1"] and daemon.labels() == (90, 0)


def test_a_fork_has_seen_what_its_parent_lost(serve):
    daemon = serve()
    with stuck_report(Host("claude", daemon)) as hook:
        hook.kill()
    fork = Host("claude", daemon, session="fork")
    fork.send("start", source="fork")
    assert fork.shell("ls").decision == "none" and unseen(daemon) == ["fork"]


def test_results_that_are_reported_at_once_leave_nothing_unseen(serve):
    daemon = serve()
    host = Host("claude", daemon)
    hooks = [host.start("after", text) for text in [result_of(host, "text") for _ in range(8)]]
    assert {Reply("claude", hook).decision for hook in hooks} == {"none"}
    assert host.shell("ls").decision == "none" and unseen(daemon) == []
