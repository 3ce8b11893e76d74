"""The log: what it holds, what verification notices, and what happens when it cannot be written."""

import base64
import contextlib
import json
import os
import resource
import shutil
import sqlite3
import subprocess

import pytest
from harness import BINARY, PATIENCE, ROOT, RpcError, canonical, eventually, interlock, leaf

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
[[rule]]
id = "drop"
tool = "drop"
verdict = "deny"
"""


@pytest.fixture
def daemon(serve):
    return serve(POLICY)


@pytest.fixture
def stopped(daemon):
    """A log of 40 records, enough to have stored tree hashes. Records 5 to 38 are decisions."""
    look(daemon, 34)
    daemon.stop()
    assert len(bodies(daemon)) == 40
    return daemon


def look(daemon, times):
    for _ in range(times):
        assert daemon.check("look")["verdict"] == "allow"


def sql(daemon, statement, *values):
    with contextlib.closing(sqlite3.connect(daemon.home / "audit.db")) as database, database:
        return database.execute(statement, values).fetchall()


def bodies(daemon):
    return [body for (body,) in sql(daemon, "SELECT body FROM records ORDER BY idx")]


def rewrite(daemon, at, **changes):
    body = canonical({**json.loads(bodies(daemon)[at]), **changes})
    sql(daemon, "UPDATE records SET body = ? WHERE idx = ?", body, at)


def verify(daemon, *args):
    """The kind of problem and the record that it names, or None for a sound log."""
    done = daemon.cli("audit", "verify", "--json", *args)
    assert done.out, done.err
    result = json.loads(done.out)
    assert done.returncode == (0 if result["ok"] else 1)
    return None if result["ok"] else (result["problem"], result.get("record"))


def save_checkpoint(daemon):
    path = daemon.root / "saved.checkpoint"
    path.write_bytes(daemon.cli("audit", "checkpoint").stdout)
    return path


def key(daemon):
    return daemon.cli("audit", "key").out.strip()


def test_records_are_canonical_chained_and_exported_byte_for_byte(daemon):
    daemon.check("look", session='naïve "one"')
    stored = bodies(daemon)
    previous = "0" * 64
    for index, body in enumerate(stored):
        envelope = json.loads(body)
        assert canonical(envelope) == body
        assert (envelope["v"], envelope["index"], envelope["prev"]) == (1, index, previous)
        previous = leaf(body)
    assert {"agent", "session", "call_id", "tool", "verdict", "risk", "rules", "confined", "policy"} <= envelope.keys()
    assert daemon.cli("audit", "export", "--format", "records").stdout == b"".join(body + b"\n" for body in stored)


def test_every_answer_is_signed_before_it_is_given(daemon):
    numbers = [daemon.client.start("check", session="s1", tool="look") for _ in range(200)]
    last = daemon.client.finish(numbers[50])
    daemon.stop(kill=True)
    assert int(daemon.cli("audit", "checkpoint").out.splitlines()[1]) > last["record"]
    assert daemon.records()[last["record"]]["call_id"] == last["call_id"]
    assert verify(daemon) is None


def test_starts_stops_and_crashes_are_recorded(daemon):
    daemon.restart(kill=False)
    daemon.restart(kill=True)
    life = [(one["kind"], one.get("after_crash")) for one in daemon.records() if one["kind"] in ("start", "stop")]
    assert life == [("start", False), ("stop", None), ("start", False), ("start", True)]


def test_heartbeats_are_recorded_and_move_the_checkpoint_file_on(serve):
    daemon = serve(POLICY, args=["--heartbeat", "1"])
    beat = eventually(lambda: daemon.records("heartbeat"), "a heartbeat")[0]
    eventually(lambda: int((daemon.home / "checkpoint").read_text().splitlines()[1]) > beat["index"])


def test_no_free_text_is_stored_in_the_clear(serve):
    daemon = serve('[[rule]]\nid = "pay"\ntool = "pay"\nverdict = "ask"', files={"canary/.env": "A=1"})
    daemon.client.call("prompt", session="s1", text="write to canary@a.example")
    daemon.report(daemon.shell("cat canary/.env > canary/copy", principal="canary"), "canary output")
    daemon.check("fetch", {"url": "https://canary.example/"})
    held = daemon.check("pay", {"canary": "canary"})
    assert "canary" in daemon.cli("approvals", "show", held["approval"]).out
    daemon.data("approvals", "deny", held["approval"], "--note", "canary note")
    daemon.data("sessions", "clear", "s1", "--why", "canary reason")
    daemon.stop(kill=True)  # which leaves the write-ahead log too
    files = [daemon.log, *(path for path in daemon.home.rglob("*") if path.is_file())]
    assert [path for path in files if b"canary" in path.read_bytes()] == []


def test_reading_a_payload_is_recorded(daemon):
    decision = daemon.check("look", {"at": "the sea"})
    assert "the sea" in daemon.cli("explain", decision["record"]).out
    assert [one["record"] for one in daemon.records("access")] == [decision["record"]]


def test_a_log_verifies_while_it_grows(daemon):
    for _ in range(5):
        numbers = [daemon.client.start("check", session=f"s{n}", tool="look") for n in range(200)]
        assert verify(daemon, "--since", save_checkpoint(daemon)) is None
        for number in numbers:
            daemon.client.finish(number)


def test_whichever_record_is_edited_is_the_one_named(stopped):
    for index, body in enumerate(bodies(stopped)):
        for change in ({"time": "2001-01-01T00:00:00.000Z"}, {"prev": "1" * 64}):
            rewrite(stopped, index, **change)
            assert verify(stopped) == ("bad_record", index), change
            sql(stopped, "UPDATE records SET body = ? WHERE idx = ?", body, index)
    assert verify(stopped, "--key", key(stopped)) is None


def test_an_edit_at_the_end_of_a_saved_checkpoint_is_not_blamed_on_the_next_record(daemon):
    edited = daemon.check("drop")["record"]
    saved = save_checkpoint(daemon)
    look(daemon, 3)
    daemon.stop()
    rewrite(daemon, edited, verdict="allow")
    assert verify(daemon, "--since", saved) == ("bad_record", edited)


DAMAGE = {
    "removed": ("DELETE FROM records WHERE idx = 9", "bad_record", 9),
    "first removed": ("DELETE FROM records WHERE idx = 0", "bad_record", 0),
    "tail removed": ("DELETE FROM records WHERE idx >= 30", "truncated", 30),
    "all removed": ("DELETE FROM records", "truncated", 0),
    "moved": ("UPDATE records SET body = (SELECT body FROM records WHERE idx = 20) WHERE idx = 9", "bad_record", 9),
    "emptied": ("UPDATE records SET body = NULL WHERE idx = 9", "bad_record", 9),
    "respaced": ("UPDATE records SET body = body || ' ' WHERE idx = 9", "bad_record", 9),
    "put in front": ("INSERT INTO records SELECT -1, body FROM records WHERE idx = 0", "bad_record", -1),
    "payload edited": ("UPDATE payloads SET sealed = randomblob(length(sealed)) WHERE idx = 9", "bad_payload", 9),
    "payload moved": (
        "UPDATE payloads SET sealed = (SELECT sealed FROM payloads WHERE idx = 8) WHERE idx = 9",
        "bad_payload",
        9,
    ),
    "payload removed": ("DELETE FROM payloads WHERE idx = 9", "bad_payload", 9),
    "tree edited": ("UPDATE tree SET hash = zeroblob(32)", "bad_tree", None),
    "checkpoints removed": ("DELETE FROM checkpoints", "bad_checkpoint", None),
    "checkpoint edited": (
        "UPDATE checkpoints SET note = replace(note, char(10) || '40', char(10) || '39')",
        "bad_checkpoint",
        None,
    ),
    "table dropped": ("DROP TABLE records", "bad_record", None),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_found_and_placed(stopped, name):
    statement, problem, record = DAMAGE[name]
    sql(stopped, statement)
    assert verify(stopped) == (problem, record)


def test_swapped_records_are_found_even_with_their_indexes_mended(stopped):
    first, second = (json.loads(body) for body in bodies(stopped)[9:11])
    rewrite(stopped, 9, **{**second, "index": 9, "prev": first["prev"]})
    rewrite(stopped, 10, **{**first, "index": 10, "prev": second["prev"]})
    assert verify(stopped) == ("bad_record", 9)


def test_an_appended_record_is_found_though_it_is_chained(stopped):
    last = bodies(stopped)[-1]
    sql(stopped, "INSERT INTO records VALUES(40, ?)", canonical({**json.loads(last), "index": 40, "prev": leaf(last)}))
    assert verify(stopped) == ("bad_record", 40)


def test_a_rewritten_chain_is_found_at_the_next_checkpoint(stopped):
    rewrite(stopped, 9, verdict="deny")
    for index in range(10, 40):
        rewrite(stopped, index, prev=leaf(bodies(stopped)[index - 1]))
    assert verify(stopped) == ("bad_record", 39)
    assert "The first 5 records are intact" in stopped.cli("audit", "verify").out


def test_a_wrecked_or_deleted_database_is_a_finding(stopped):
    database = stopped.home / "audit.db"
    for content in (database.read_bytes()[:20_000], b"junk" * 2000, b""):
        database.write_bytes(content)
        assert verify(stopped) == ("bad_record", None)
        assert stopped.cli("audit", "query").returncode == 3
    database.unlink()
    assert verify(stopped) == ("truncated", 0)


def test_another_logs_key_or_checkpoint_is_refused(daemon, serve):
    another = serve(POLICY)
    assert verify(daemon, "--key", key(another)) == ("bad_checkpoint", None)
    assert verify(daemon, "--since", save_checkpoint(another)) == ("bad_checkpoint", None)


def test_since_tells_a_truncated_log_from_a_forked_one(stopped):
    shutil.copytree(stopped.home, stopped.root / "older", ignore=shutil.ignore_patterns("*.sock"))
    look(stopped.start(), 5)
    saved = save_checkpoint(stopped)
    look(stopped, 5)
    stopped.stop()
    assert verify(stopped, "--since", saved) is None

    stopped.home = stopped.root / "older"
    assert verify(stopped) is None
    assert verify(stopped, "--since", saved) == ("truncated", 40)
    look(stopped.start(), 10)
    assert verify(stopped) is None
    assert verify(stopped, "--since", saved) == ("forked", None)


def test_a_key_and_a_checkpoint_may_have_been_through_another_systems_editor(daemon):
    saved, key_file = save_checkpoint(daemon), daemon.root / "key"
    note = saved.read_text(encoding="utf-8")
    for text in (note.replace("\n", "\r\n"), note.rstrip(), note + "\n\n"):
        for encoding in ("utf-8", "utf-8-sig"):
            saved.write_bytes(text.encode(encoding))
            key_file.write_bytes((key(daemon) + "\r\n").encode(encoding))
            assert verify(daemon, "--since", saved, "--key", key_file) is None
    saved.write_bytes(note.encode("utf-16"))
    assert f"{saved}:1:1: this is not UTF-8" in daemon.cli("audit", "verify", "--since", saved).err
    for text in ("", "not a checkpoint"):
        saved.write_text(text)
        assert daemon.cli("audit", "verify", "--since", saved).returncode == 2


def test_an_auditor_needs_only_a_read_only_copy_of_the_database(stopped):
    copy = stopped.root / "copy 100%?"
    copy.mkdir()
    shutil.copy(stopped.home / "audit.db", copy)
    copy.chmod(0o500)
    # Root is held to the folder's mode only without its capabilities.
    argv = [*([] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]), BINARY, "--home", copy]
    done = subprocess.run(
        [*argv, "audit", "verify", "--json", "--key", key(stopped)], capture_output=True, timeout=PATIENCE, check=False
    )
    copy.chmod(0o700)
    assert done.returncode == 0, done
    assert (json.loads(done.stdout)["records"], json.loads(done.stdout)["payloads_opened"]) == (40, False)
    assert os.listdir(copy) == ["audit.db"]


@pytest.mark.parametrize("harm", ["older copy", "deleted", "cut", "last edited"])
def test_a_log_that_has_gone_back_is_not_extended(stopped, harm):
    database = stopped.home / "audit.db"
    older = database.read_bytes()
    stopped.start().stop()
    last = len(bodies(stopped)) - 1
    {
        "older copy": lambda: database.write_bytes(older),
        "deleted": database.unlink,
        "cut": lambda: sql(stopped, "DELETE FROM records WHERE idx = ?", last),
        "last edited": lambda: rewrite(stopped, last, kind="heartbeat"),
    }[harm]()
    refused = stopped.cli("serve")
    assert refused.returncode == 3 and "cannot be extended" in refused.err
    assert not (stopped.home / "agent.sock").exists()
    assert verify(stopped) is not None


def assert_refused(daemon, tool):
    with pytest.raises(RpcError, match="log cannot be written") as refusal:
        daemon.check(tool)
    assert refusal.value.code == -32000


def test_calls_are_refused_while_the_disk_is_full_and_nothing_is_used_up(daemon):
    daemon.answer(daemon.check("pay"))
    pending = daemon.check("pay", {"amount": 1})
    before = daemon.records()
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    assert_refused(daemon, "look")
    assert_refused(daemon, "pay")
    assert daemon.cli("approvals", "approve", pending["approval"]).returncode == 3
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    assert daemon.records() == before
    assert daemon.check("pay")["verdict"] == "allow"
    assert daemon.check("pay", {"amount": 1})["verdict"] == "ask"
    assert verify(daemon) is None


@pytest.mark.parametrize("name", ["audit.db", "audit.db-wal"])
def test_calls_are_refused_while_a_file_of_the_log_is_gone(daemon, name):
    (daemon.home / name).rename(daemon.root / "aside")
    # The first may join a transaction that was open already, and is then recorded as well as refused.
    assert_refused(daemon, "look")
    assert_refused(daemon, "pay")
    (daemon.root / "aside").rename(daemon.home / name)
    look(daemon, 1)
    assert {one["tool"] for one in daemon.records("decision")} == {"look"}
    assert verify(daemon) is None


def test_calls_are_refused_for_good_once_the_log_is_replaced(daemon):
    database = daemon.home / "audit.db"
    content = database.read_bytes()
    database.unlink()
    database.write_bytes(content)
    assert_refused(daemon, "look")
    daemon.process.terminate()
    assert daemon.process.wait(PATIENCE) == 3
    daemon.stop(kill=True)


def test_calls_are_refused_while_another_writer_holds_the_database(daemon):
    with contextlib.closing(sqlite3.connect(daemon.home / "audit.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        assert_refused(daemon, "look")
    look(daemon, 1)


def test_query_filters_all_hold_at_once(daemon):
    a = daemon.check("look", session="one")["record"]
    b = daemon.check("drop", session="one")["record"]
    c = daemon.check("pay", session='o"ne')["record"]

    def found(*args):
        return [one["index"] for one in daemon.data("audit", "query", *args)]

    assert found("--kind", "decision") == found("--agent", "default") == [a, b, c]
    assert found("--session", "one") == [a, b]
    assert found("--session", 'o"ne') == found("--verdict", "ask") == [c]
    assert found("--session", "one", "--verdict", "deny") == found("--tool", "drop") == [b]
    assert found("--session", "on") == found("--session", "%") == found("--tool", "drop", "--verdict", "ask") == []
    assert found("--kind", "decision", "--limit", "2") == [a, b]
    time = daemon.records()[b]["time"]
    assert b in found("--from", time, "--to", time)
    assert b in found("--from", time[:10], "--to", time[:10])
    assert b in found("--from", "0001-01-01", "--to", "9999-12-31T23:59-05:00")
    assert found("--to", "2001-01-01") == found("--from", "2999-01-01") == []


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """Runs the checker that is built on Go's sumdb packages."""
    folder = tmp_path_factory.mktemp("go")
    environment = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "GOCACHE": folder / "cache", "CGO_ENABLED": "0"}
    argv = ["/usr/bin/go", "build", "-o", folder / "check_log", ROOT / "tests/outside/check_log.go"]
    subprocess.run(argv, env=environment, check=True)
    return lambda *args: subprocess.run([folder / "check_log", *args], capture_output=True, check=False)


def test_go_accepts_our_checkpoint_and_tree_and_refuses_an_edit(stopped, outside, serve):
    saved, export = save_checkpoint(stopped), stopped.root / "records"
    export.write_bytes(stopped.cli("audit", "export", "--format", "records").stdout)
    assert outside("tree", key(stopped), saved, export).returncode == 0
    assert b"no verifiable signatures" in outside("tree", key(serve(POLICY)), saved, export).stderr
    export.write_bytes(export.read_bytes().replace(b'"allow"', b'"deny"', 1))
    assert b"another root" in outside("tree", key(stopped), saved, export).stderr


def test_go_accepts_the_proof_of_every_record_and_refuses_it_for_another(stopped, outside):
    proof, verifier = stopped.root / "proof", key(stopped)
    for index, body in enumerate(bodies(stopped)):
        proof.write_bytes(stopped.cli("audit", "prove", index).stdout)
        assert outside("proof", verifier, proof).stdout == body + b"\n"
    proof.write_bytes(proof.read_bytes().replace(base64.b64encode(body), base64.b64encode(body + b" ")))
    assert b"invalid transparency proof" in outside("proof", verifier, proof).stderr


def test_no_proof_is_made_of_an_edited_or_absent_record(stopped):
    rewrite(stopped, 9, verdict="deny")
    for index in (9, 40):
        done = interlock("audit", "prove", index, "--home", stopped.home)
        assert (done.returncode, done.out) == (3, "")


def test_wrecked_keys_do_not_pass_for_absent_ones(stopped):
    assert verify(stopped) is None
    (stopped.home / "keys/master.key").write_text("wrecked")
    assert verify(stopped)[0] == "bad_payload"
    assert verify(stopped, "--envelopes") is None
