"""The command line: finding the home, exit codes, and keeping an agent's text from acting on a terminal."""

import json
import os
import subprocess

import pytest
from harness import BINARY, PATIENCE, interlock

POLICY = '[[rule]]\nid = "pay"\ntool = "pay"\nverdict = "ask"'


def test_the_home_is_named_anywhere_on_the_line_else_by_the_environment(serve, scratch):
    daemon = serve()
    key = (daemon.home / "keys/verifier.pub").read_text()
    elsewhere = {"INTERLOCK_HOME": str(scratch / "none"), "HOME": str(scratch / "none")}
    for place in range(3):
        words = ["audit", "key"]
        words[place:place] = ["--home", daemon.home]
        assert interlock(*words, env=elsewhere).out == key
    assert interlock("audit", "key", "--home=home", cwd=daemon.root, env=elsewhere).out == key
    assert interlock("audit", "key", env={**elsewhere, "INTERLOCK_HOME": str(daemon.home)}).out == key
    (scratch / ".interlock").symlink_to(daemon.home)
    assert interlock("audit", "key", env={"HOME": str(scratch)}).out == key


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["frobnicate"],
        ["audit"],
        ["audit", "verify", "--unknown"],
        ["audit", "verify", "--key", "no key"],
        ["audit", "key", "--home", ""],
        ["audit", "key", "--", "more"],
        ["audit", "prove", "first"],
        ["audit", "export", "--format", "pdf"],
        ["audit", "query", "--verdict", "maybe"],
        ["audit", "query", "--from", "2026-02-30"],
        ["audit", "query", "--from", "2026-02-02", "--to", "2026-02-01"],
        ["approvals", "approve"],
        ["serve", "--policy", ""],
        ["serve", "--home", "caf\udce9"],
        ["serve", "--listen", "nowhere"],
        ["serve", "--heartbeat", "0"],
    ],
    ids=ascii,
)
def test_bad_usage_exits_with_2_and_makes_nothing(scratch, words):
    done = interlock(*words, env={"HOME": str(scratch)}, cwd=scratch)
    assert (done.returncode, done.out) == (2, "") and done.err
    assert os.listdir(scratch) == []


@pytest.mark.parametrize(
    "command", ["approvals list", "approvals approve x", "audit verify", "audit key", "audit query"]
)
def test_without_a_daemon_or_a_log_the_exit_is_3_and_the_fix_is_named(scratch, command):
    done = interlock("--home", scratch / "none", *command.split())
    assert (done.returncode, done.out) == (3, "") and "interlock serve" in done.err
    assert os.listdir(scratch) == []


def test_help_and_version_are_no_errors():
    for words in (["--help"], ["--version"], ["audit", "verify", "--help"]):
        done = interlock(*words)
        assert done.returncode == 0 and "interlock" in done.out


def test_the_daemon_does_not_start_on_a_bad_or_missing_policy(scratch):
    policy = scratch / "policy.toml"
    words = ["serve", "--home", scratch / "home", "--policy", policy]
    assert interlock(*words).returncode == 3
    policy.write_text('[[rule]]\nid = "a"\n  verdcit = "deny"\n')
    done = interlock(*words)
    assert done.returncode == 1 and f"{policy}:3:3" in done.err and "verdict" in done.err
    assert not (scratch / "home").exists()


def test_output_that_cannot_be_written_is_no_success(serve):
    argv = [BINARY, "--home", serve().home, "audit", "export"]
    with open("/dev/full", "wb") as full:
        assert subprocess.run(argv, stdout=full, timeout=PATIENCE, check=False).returncode == 3


def test_an_unknown_request_cannot_be_shown_or_answered(serve):
    daemon = serve()
    for command in ("show", "approve", "deny"):
        done = daemon.cli("approvals", command, "unknown")
        assert done.returncode == 3 and "no request" in done.err


def test_an_agents_text_stays_text_in_the_terminal(serve):
    daemon = serve(POLICY)
    controls = "\x1b\x07\x08\r\x7f\x9b\u202e\u200b\U000e0041"
    args = {f"key{controls}\nVerdict    allow": f"café{controls}\nVerdict    allow"}
    held = daemon.check("pay", args)
    for command in (["approvals", "list"], ["approvals", "show", held["approval"]], ["explain", held["record"]]):
        for form in ([], ["--json"]):
            out = daemon.cli(*command, *form).out
            assert "café" in out and not set(out) & set(controls)
            assert "Verdict    allow" not in [line.strip() for line in out.splitlines()]
    assert json.loads(out)["request"]["args"] == args


def test_a_held_call_is_shown_whole(serve):
    daemon = serve(POLICY)
    held = daemon.check("pay", {"memo": "x" * 100_000 + "the small print"})
    assert "the small print" in daemon.cli("approvals", "show", held["approval"]).out
    assert len(daemon.cli("approvals", "list").out) < 1000


def test_a_secret_is_masked_unless_revealed_and_revealing_is_recorded(serve):
    daemon = serve(POLICY)
    token = "ghp_" + "Zk3v9QpL2mXw7RtB5nYc8HdJ4sFg6AeU1oKi"
    held = daemon.check("pay", {"memo": token})
    assert token not in daemon.cli("approvals", "list").out + daemon.cli("approvals", "show", held["approval"]).out
    assert daemon.records("access") == []
    assert token in daemon.cli("approvals", "show", held["approval"], "--reveal").out
    assert [one["revealed"] for one in daemon.records("access")] == [True]
