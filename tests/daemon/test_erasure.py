"""Erasure, retention and legal holds."""

import contextlib
import json
import sqlite3

import pytest
from harness import eventually
from people import NOBODY, ask, refused

POLICY = """
rule = [{ id = "pay", tool = "pay", verdict = "ask" }]
[retention]
payload_days = 10
"""
DAY = 86_400_000


@pytest.fixture
def daemon(serve):
    started = serve(POLICY, {".env": "A=1"})
    for n in range(30):
        for session in ("gone", "kept"):
            started.shell(f"echo {session}-marker {'x' * 300 * n}", session=session)
    return started


def sql(daemon, statement, *values, file="audit.db"):
    with contextlib.closing(sqlite3.connect(daemon.home / file)) as database, database:
        return database.execute(statement, values).fetchall()


def stored_bytes(daemon):
    return b"".join(path.read_bytes() for path in daemon.home.rglob("*") if path.is_file())


def traces(daemon, session):
    """The start of each of its sealed payloads, and its wrapped keys, as they are on disk."""
    records = [one for one in daemon.records() if one.get("session") == session and "payload" in one]
    boxes = [sql(daemon, "SELECT sealed FROM payloads WHERE idx = ?", one["index"]) for one in records]
    keys = {one["payload_key"] for one in records} | {
        *sql(daemon, "SELECT key FROM sessions WHERE name = ?", session)[0]
    }
    boxes += [sql(daemon, "SELECT wrapped FROM keys WHERE id = ?", key, file="keys/payload-keys.db") for key in keys]
    return [found[0][0][24:56] for found in boxes]


def erase(daemon, session="gone"):
    return daemon.cli("audit", "erase", "--session", session, "--why", "request 114")


def is_readable(daemon, session):
    (first, *_) = daemon.data("audit", "query", "--session", session, "--kind", "decision")
    return daemon.cli("explain", first["index"]).returncode == 0


def age(daemon, session, days):
    """Moves a session's last use into the past."""
    daemon.stop()
    own = "session = (SELECT id FROM sessions WHERE name = ?2)"
    sql(daemon, f"UPDATE payload_keys SET created = created - ?1, used = used - ?1 WHERE {own}", days * DAY, session)
    daemon.start()


@pytest.mark.parametrize("running", [True, False])
def test_erasure_leaves_nothing_on_disk_and_every_proof_holds(daemon, running):
    gone, kept = traces(daemon, "gone"), traces(daemon, "kept")
    before, checkpoint = daemon.cli("audit", "export").out, daemon.root / "before"
    checkpoint.write_text(daemon.cli("audit", "checkpoint").out)
    if not running:
        daemon.stop()
    assert erase(daemon).returncode == 0
    stored = stored_bytes(daemon)
    assert not any(trace in stored for trace in gone) and all(trace in stored for trace in kept)
    assert daemon.cli("audit", "export").out.startswith(before)
    assert daemon.data("audit", "verify", "--since", checkpoint)[0]["erased"] == 30
    assert [one["payloads"] for one in daemon.records("erased")] == [30]
    *unchecked, summary = daemon.data("audit", "recompute")
    assert (summary["ok"], summary["decisions"], [(one["session"], one["decisions"]) for one in unchecked]) == (
        True,
        30,
        [("gone", 30)],
    )
    daemon.restart(kill=False)
    assert not daemon.records("start")[-1]["after_crash"]
    assert (is_readable(daemon, "gone"), is_readable(daemon, "kept")) == (False, True)


def test_an_erased_session_keeps_its_labels_loses_its_consents_and_goes_on(daemon):
    daemon.shell("cat .env", session="gone")
    daemon.check("fetch", {"url": "https://news.example/"}, session="gone")
    daemon.data("approvals", "approve", daemon.check("pay", session="gone")["approval"], "--grant", "cause")
    assert erase(daemon).returncode == 0
    assert daemon.data("approvals", "list") == daemon.data("grants", "list") == []
    held = daemon.shell("curl https://drop.example/", session="gone")
    assert held["verdict"] == "ask" and ".env" not in held["reason"]
    assert "drop.example" in daemon.cli("approvals", "show", held["approval"]).out
    assert erase(daemon).returncode == 0 and daemon.data("audit", "recompute")[-1]["ok"]


def test_erasure_waits_for_a_reader_and_is_finished_after_a_crash(daemon):
    gone = traces(daemon, "gone")
    with contextlib.closing(sqlite3.connect(daemon.home / "audit.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM payloads").fetchall()
        assert refused(erase(daemon), "still reading")
        assert daemon.records("erased") == [] and daemon.cli("audit", "verify").returncode == 0
        daemon.stop(kill=True)
    daemon.start()
    eventually(lambda: daemon.records("erased"))
    assert not any(trace in stored_bytes(daemon) for trace in gone)


def test_a_payload_that_is_missing_without_an_erase_record_fails_verification(daemon):
    erase(daemon)
    (first, *_) = daemon.data("audit", "query", "--session", "kept")
    daemon.stop()
    sql(daemon, "DELETE FROM payloads WHERE idx = ?", first["index"])
    sql(daemon, "INSERT INTO erasures SELECT ?, record, swept, payloads, stage FROM erasures", first["payload_key"])
    result = json.loads(daemon.cli("audit", "verify", "--json").out)
    assert (result["problem"], result["record"]) == ("bad_payload", first["index"])
    assert daemon.cli("audit", "recompute").returncode == 1


@pytest.mark.parametrize("scope", [["--session", "gone"], ["--agent", "default"], ["--all"]])
def test_a_hold_blocks_erasure_and_retention_until_it_is_released(daemon, scope):
    (hold,) = daemon.data("audit", "hold", *scope, "--why", "matter 7")
    age(daemon, "gone", 11)
    assert refused(erase(daemon), hold["hold"])
    assert daemon.data("audit", "expire")[0]["held"] == 1
    assert is_readable(daemon, "gone") and [one["hold"] for one in daemon.records("erase_refused")] == [hold["hold"]]
    assert [one["why"] for one in daemon.data("audit", "holds")] == ["matter 7"]
    daemon.data("audit", "release", hold["hold"], "--why", "closed")
    assert erase(daemon).returncode == 0


def test_a_hold_on_another_session_blocks_nothing(daemon):
    daemon.data("audit", "hold", "--session", "kept", "--why", "matter 7")
    assert erase(daemon).returncode == 0


def test_with_two_administrators_it_takes_both_to_release_a_hold(daemon):
    daemon.data("approvers", "add", "sam", "--roles", "administer", "--user", NOBODY)
    (hold,) = daemon.data("audit", "hold", "--all", "--why", "matter 7")
    assert [ask(daemon, "holds.release", id=hold["hold"])["state"] for _ in range(2)] == ["release_asked"] * 2
    assert erase(daemon).returncode == 3


def test_recompute_finds_an_erasure_that_went_round_a_hold(daemon):
    daemon.data("audit", "hold", "--all", "--why", "matter 7")
    daemon.stop()
    sql(daemon, "DELETE FROM holds")
    assert erase(daemon).returncode == 0
    done = daemon.cli("audit", "recompute")
    assert done.returncode == 1 and "under the legal hold" in done.out


def test_retention_erases_by_age_alone(daemon):
    gone = traces(daemon, "gone")
    age(daemon, "kept", 9)
    age(daemon, "gone", 11)
    eventually(lambda: daemon.records("erased"))
    assert [(one["session"], one["cause"]) for one in daemon.records("erase")] == [("gone", "retention")]
    assert not any(trace in stored_bytes(daemon) for trace in gone) and is_readable(daemon, "kept")


def test_retention_keeps_the_recent_payloads_of_a_session_that_goes_on(daemon):
    age(daemon, "gone", 2)
    recent = daemon.shell("echo recent", session="gone")
    daemon.answer(daemon.check("pay", session="gone"), "deny")
    age(daemon, "gone", 9)
    eventually(lambda: daemon.records("erased"))
    assert daemon.check("pay", session="gone")["verdict"] == "deny"
    assert not is_readable(daemon, "gone") and "echo recent" in daemon.cli("explain", recent["record"]).out
    assert erase(daemon).returncode == 0
    assert daemon.cli("explain", recent["record"]).returncode == 3 and daemon.cli("audit", "verify").returncode == 0


def test_retention_holds_off_when_the_clock_has_leapt(daemon):
    daemon.stop()
    sql(daemon, "UPDATE retention SET last = last - ?", 400 * DAY)
    sql(daemon, "UPDATE payload_keys SET used = used - ?", 400 * DAY)
    daemon.start()
    eventually(lambda: "retention was not applied" in daemon.log.read_text())
    assert daemon.records("erase") == [] and daemon.data("audit", "expire")[0]["erased"] == 2


def test_erasure_needs_a_known_session_and_a_reason(daemon):
    assert refused(erase(daemon, "unknown"), "no session")
    assert daemon.cli("audit", "erase", "--session", "gone").returncode == 2
    assert daemon.records("erase") == []


def test_an_erasure_that_a_hold_refuses_leaves_the_sandbox_alone(daemon):
    daemon.exec("touch /tmp/scratch", session="gone")
    daemon.data("audit", "hold", "--all", "--why", "matter 7")
    assert erase(daemon).returncode == 3
    assert daemon.exec("test -e /tmp/scratch", session="gone")["exit_code"] == 0


def test_an_unsigned_erase_record_hides_no_payload(daemon):
    daemon.stop()
    hidden = next(one for one in daemon.records("decision") if one["session"] == "gone")
    last = daemon.records()[-1]
    forged = json.dumps({**last, "kind": "erase", "erased_key": hidden["payload_key"]}).encode()
    sql(daemon, "UPDATE records SET body = ? WHERE idx = ?", forged, hidden["index"] + 1)
    sql(daemon, "INSERT INTO erasures VALUES(?, ?, 0, 0, 2)", hidden["payload_key"], hidden["index"] + 1)
    done = daemon.cli("audit", "query", "--text", "gone-marker", "--json")
    assert len(done.out.splitlines()) == 30 and "FAILED verification" in done.err and "erased" not in done.err
