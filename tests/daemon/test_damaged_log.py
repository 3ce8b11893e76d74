"""Every read works on a damaged log, and says that it failed verification."""

import json

import pytest
from evidence import POLICY
from test_log import bodies, sql

EDIT = "UPDATE records SET body = CAST(replace(body, '{}', '{}') AS BLOB) WHERE idx = "
# `drop` is a denied call in the middle, and `last` the log's last record.
HARMS = {
    "the last record edited": EDIT.format('"v":1', '"v":2') + "{last}",
    "a record edited": EDIT.format("deny", "allow") + "{drop}",
    "a record removed": "DELETE FROM records WHERE idx = {drop}",
    "a record wrecked": "UPDATE records SET body = x'ff00' WHERE idx = {drop}",
    "the first record wrecked": "UPDATE records SET body = x'ff00' WHERE idx = 0",
    "the end cut off": "DELETE FROM records WHERE idx = {last}",
    "the checkpoints removed": "DELETE FROM checkpoints",
    "a payload edited": "UPDATE payloads SET sealed = zeroblob(99) WHERE idx = {drop}",
}


def harmed(serve, harm, running):
    daemon = serve(POLICY)
    daemon.first = daemon.check("look", {"city": "Zürich"})["record"]
    drop = daemon.check("drop")["record"]
    daemon.answer(daemon.check("pay"))
    daemon.check("look", session="s2")
    if not running:
        daemon.stop()
    sql(daemon, HARMS[harm].format(drop=drop, last=len(bodies(daemon)) - 1))
    return daemon


WHILE_RUNNING = ["the last record edited", "a record removed", "a payload edited"]


@pytest.mark.parametrize(("harm", "running"), [(one, False) for one in HARMS] + [(one, True) for one in WHILE_RUNNING])
def test_every_read_works_and_says_that_the_log_failed(serve, harm, running):
    daemon = harmed(serve, harm, running)
    if harm == "a payload edited":  # which only a reader of that payload comes upon, until the log is verified
        assert daemon.cli("audit", "verify").returncode == 1
    # Each with its exit code, which is 1 for those that promise a proof, and something that it must show.
    reads = {
        ("audit", "query", "--from", "1h"): (0, "pay"),
        ("audit", "query", "--text", "zürich", "--payloads"): (0, "Zürich"),
        ("audit", "query", "--count-by", "tool", "--from", "1h"): (1, "pay"),
        ("audit", "timeline", "--session", "s1"): (0, "approved by"),
        ("audit", "export"): (0, '"pay"'),
        ("audit", "export", "--format", "csv"): (1, "Zürich"),
        ("audit", "stats"): (1, "tool pay"),
        ("audit", "report", "--recompute"): (1, "FAILED verification"),
        ("audit", "recompute"): (1, "decisions again"),
        ("explain", daemon.first): (0, "Zürich"),
        ("policy", "replay", daemon.policy): (0, "recorded calls"),
        ("policy", "summary"): (0, "watch mode"),
    }
    if running:
        reads |= {
            ("sessions", "list"): (0, "s2"),
            ("sessions", "show", "s1"): (0, "s1"),
            ("audit", "holds"): (0, ""),
            ("grants", "list"): (0, ""),
            ("approvals", "list"): (0, ""),
        }
    for command, (code, shown) in reads.items():
        done = daemon.cli(*command)
        assert (done.returncode, shown in done.out, "FAILED verification" in done.err) == (code, True, True), (
            command,
            done.err,
        )
    daemon.stop(kill=True)


@pytest.mark.parametrize("running", [True, False])
def test_reading_a_log_that_cannot_be_extended_needs_the_role_and_is_recorded_beside_it(serve, running):
    daemon = harmed(serve, "the last record edited", running)
    before = bodies(daemon)
    daemon.data("audit", "query", "--text", "Zürich")
    (read,) = map(json.loads, (daemon.home / "reads-while-damaged.jsonl").read_text().splitlines())
    assert (read["by"], read["purpose"], "Zürich" in str(read)) == (
        daemon.records("approval")[0]["approver"],
        "query",
        False,
    )
    if running:
        assert daemon.cli("sessions", "clear", "s1", "--why", "a test").returncode == 3
    assert daemon.cli("audit", "signoff", "--from", "1h").returncode == 3
    assert bodies(daemon) == before
    sql(daemon, "UPDATE roster SET person = json_set(person, '$.roles', json_array('approve'))")
    done = daemon.cli("audit", "query", "--payloads")
    assert (done.returncode, done.out, "review" in done.err) == (3, "", True)
    daemon.stop(kill=True)


def test_a_wrecked_page_hides_only_its_own_records_and_a_wrecked_file_is_called_so(serve):
    daemon = serve(POLICY)
    last = [daemon.check("look") for _ in range(60)][-1]["record"]
    daemon.stop()
    whole = (daemon.home / "audit.db").read_bytes()
    page = whole.index(b'"index":30,') // 4096 * 4096
    (daemon.home / "audit.db").write_bytes(whole[:page] + b"\xaa" * 4096 + whole[page + 4096 :])
    for command in (["query", "--json"], ["export"], ["export", "--format", "jsonl"]):
        done = daemon.cli("audit", *command)
        shown = [json.loads(line).get("index") for line in done.out.splitlines()]
        assert (1 in shown, 30 in shown, last in shown, "FAILED verification" in done.err) == (True, False, True, True)
    (daemon.home / "audit.db").write_bytes(b"x" * 9999)
    for command in ("query", "recompute"):
        done = daemon.cli("audit", command)
        assert done.returncode == 3 and "FAILED verification" in done.err


def test_a_call_is_explained_although_the_record_that_raised_its_label_is_gone(serve):
    daemon = serve()
    fetch, later = daemon.shell("curl https://news.example/"), daemon.shell("ls")
    sql(daemon, HARMS["a record removed"].format(drop=fetch["record"]))
    done = daemon.cli("explain", later["record"])
    assert "news.example" in done.out and "FAILED verification" in done.err
    daemon.stop(kill=True)


def test_a_finding_is_told_until_the_log_is_mended_and_a_wrong_key_leaves_none(serve):
    daemon, other = serve(POLICY), serve(POLICY)
    drop = daemon.check("drop")["record"]
    assert daemon.cli("audit", "verify", "--key", other.cli("audit", "key").out.strip()).returncode == 1
    assert daemon.cli("audit", "query").err == ""
    ((sealed,),) = sql(daemon, "SELECT sealed FROM payloads WHERE idx = ?", drop)
    sql(daemon, HARMS["a payload edited"].format(drop=drop))
    (row,) = daemon.data("audit", "query", "--tool", "drop", "--payloads")
    assert row["payload_damaged"] and daemon.cli("audit", "verify").returncode == 1
    assert f"record {drop}" in daemon.cli("audit", "query").err
    sql(daemon, "UPDATE payloads SET sealed = ? WHERE idx = ?", sealed, drop)
    assert daemon.cli("audit", "query").err == ""


def test_a_request_says_so_if_its_vote_was_edited_and_status_repeats_what_is_known(serve):
    daemon = serve(POLICY)
    held = daemon.check("pay")
    daemon.answer(held, "deny")
    daemon.check("look")
    assert "damage" not in daemon.data("approvals", "show", held["approval"])[0]
    assert "DAMAGED" not in daemon.cli("status").out
    sql(daemon, EDIT.format('"deny"', '"approve"') + str(daemon.records("approval")[0]["index"]))
    assert "next record" in daemon.data("approvals", "show", held["approval"])[0]["damage"]
    assert "DAMAGED" in daemon.cli("status").out
    daemon.stop(kill=True)
