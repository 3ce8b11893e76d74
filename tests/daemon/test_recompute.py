"""Making decisions again, and signing a period off."""

import json
import shutil

import pytest
from people import enrol, forge, refused, vote

POLICY = """
rule = [
  { id = "pay", tool = "pay", verdict = "ask" },
  { id = "merge", tool = "merge", verdict = "ask", approvals = 2 },
  { id = "drop", tool = "drop", verdict = "deny" },
  { id = "burst", tool = "search", after = { calls = 1, per = "session" }, verdict = "deny" },
]
"""


@pytest.fixture
def daemon(serve):
    """Some of everything, and then stopped."""
    started = serve(POLICY, {".env": "A=1", "job.sh": "cat .env"})
    sam = enrol(started, "sam")
    started.report(started.check("fetch", {"url": "https://news.example/"}), "a page")
    started.exec("sh job.sh")
    started.answer(started.check("pay"))
    started.check("pay")
    merge = started.check("merge")
    started.answer(merge)
    vote(started, merge, *sam)
    for tool in ("merge", "drop", "search", "search", "pay"):
        started.check(tool)
    started.shell("curl https://drop.example/")
    started.data("sessions", "clear", "s1")
    started.policy.write_text('mode = "watch"\n' + POLICY)
    started.data("policy", "reload")
    started.check("drop")
    started.stop()
    return started


def the(records, **fields):
    return [one for one in records if fields.items() <= one.items()]


def test_an_honest_log_has_no_exceptions_whatever_has_become_of_the_policy_and_the_files(daemon):
    daemon.policy.write_text('unmatched = "deny"')
    (daemon.workspace / ".env").unlink()
    (summary,) = daemon.data("audit", "recompute")
    assert (summary["ok"], summary["runs"], summary["approvals"]) == (True, 2, 2)
    assert summary["decisions"] == len(daemon.records("decision"))
    assert [one["purpose"] for one in daemon.records("access")] == ["recompute"]
    assert daemon.data("audit", "recompute", "--to", "2001-01-01")[0]["decisions"] == 0


def turn_into_heartbeat(record):
    record.update(kind="heartbeat")


FORGERIES = {
    "rules deny": lambda log: the(log, tool="drop")[0].update(verdict="allow"),
    "without an approval": lambda log: the(log, tool="pay", verdict="allow")[0].pop("approval"),
    "used before": lambda log: the(log, tool="pay")[-1].update(
        verdict="allow", approval=the(log, tool="pay")[0]["approval"]
    ),
    "lacks the valid signed": lambda log: turn_into_heartbeat(the(log, approver="sam", kind="approval")[0]),
    "signature": lambda log: the(log, kind="approval")[0].update(signature=the(log, kind="approval")[1]["signature"]),
    "not the call": lambda log: the(log, tool="shell")[-1].update(
        verdict="allow", approval=the(log, tool="pay")[-1]["approval"]
    ),
    "was not in force": lambda log: (
        the(log, tool="shell")[-1].update(verdict="allow", grants=["made-up"])
        or the(log, tool="shell")[-1].pop("approval")
    ),
    "comes out as": lambda log: the(log, tool="fetch")[0]["risk"].update(egress=0),
    "ran without an allow": lambda log: the(log, kind="outcome")[0].update(decision=the(log, tool="drop")[0]["index"]),
    "labels had fallen": lambda log: turn_into_heartbeat(the(log, kind="clear")[0]),
    "was stopped": lambda log: the(log, kind="start")[0].update(kind="halt"),
}


def test_recompute_finds_what_a_dishonest_daemon_could_sign(daemon, scratch):
    shutil.copytree(daemon.home, scratch / "honest")
    for words, change in FORGERIES.items():
        shutil.copytree(scratch / "honest", daemon.home, dirs_exist_ok=True)
        forge(daemon, change)
        done = daemon.cli("audit", "recompute")
        assert done.returncode == 1 and words in done.out, (words, done.out, done.err)


def test_recompute_finds_a_grant_that_was_used_after_a_label_rose(serve):
    daemon = serve(POLICY, {".env": "A=1"})
    held = daemon.shell("crontab a")
    daemon.data("approvals", "approve", held["approval"], "--grant", "cause")
    (grant,) = daemon.shell("crontab b")["grants"]
    daemon.shell("cat .env")
    assert daemon.shell("crontab c")["verdict"] == "ask" and daemon.data("audit", "recompute")[-1]["ok"]
    daemon.stop()

    def use_it(log):
        the(log, kind="decision")[-1].update(verdict="allow", grants=[grant])
        the(log, kind="decision")[-1].pop("approval")
        for ended in the(log, kind="grant", state="void"):
            turn_into_heartbeat(ended)

    forge(daemon, use_it)
    assert "labels had risen" in daemon.cli("audit", "recompute").out


def test_a_reviewer_signs_off_a_period_against_a_checkpoint(daemon, serve):
    daemon.start()
    kim = enrol(daemon, "kim", "--roles", "review")
    period = ["audit", "signoff", "--from", "2001-01-01"]
    assert refused(daemon.cli(*period, "--as", "sam"), "role review")
    foreign, early = daemon.root / "foreign", daemon.root / "early"
    foreign.write_text(serve().cli("audit", "checkpoint").out)
    assert daemon.cli(*period, *kim, "--checkpoint", foreign).returncode == 3
    early.write_text(daemon.cli("audit", "checkpoint").out)
    daemon.shell("ls")
    assert refused(daemon.cli(*period, *kim, "--checkpoint", early), "covers the log only until")

    size = int(daemon.cli("audit", "checkpoint").out.splitlines()[1])
    daemon.data(*period, *kim, "--finding", "a, b", "--finding", "two")
    (signoff,) = daemon.records("signoff")
    assert (signoff["by"], signoff["size"], signoff["findings"]) == ("kim", size, 2)
    daemon.stop()
    assert daemon.cli("audit", "verify").returncode == 0
    forge(daemon, lambda log: log[signoff["index"]].update({"from": "1999-01-01T00:00:00.000Z"}))
    assert json.loads(daemon.cli("audit", "verify", "--json").out)["record"] == signoff["index"]


def test_a_held_retry_and_a_late_change_of_group_are_no_exceptions(serve):
    daemon = serve(
        POLICY.replace("rule = [", 'rule = [{ id = "sec", tool = "merge", approved_by = "sec" },'), {".env": "A=1"}
    )
    fetch = ("fetch", {"url": "https://news.example/"})
    allowed = daemon.check(*fetch, call_id="c")
    daemon.shell("cat .env")
    assert daemon.check(*fetch, call_id="c")["verdict"] == "ask"
    daemon.report(allowed, "a page")
    held = daemon.check("merge")
    vote(daemon, held, *enrol(daemon, "sam"))
    daemon.data("approvers", "add", "sam", "--groups", "sec")
    daemon.answer(held)
    assert daemon.check("merge")["verdict"] == "allow" and daemon.data("audit", "recompute")[-1]["ok"]
