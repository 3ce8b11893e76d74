"""Totals and principals in the daemon. tests/scenarios/totals.toml has what the rules themselves do."""

import contextlib
import sqlite3

import pytest
from harness import interlock
from named import Agent, files_with

POLICY = """
rule = [
  { id = "tools", tool = ["refund", "tip", "post", "close"], data = 0 },
  { id = "order", tool = "refund", total = { of = "amount", by = "order", per = "day", over = 200 }, verdict = "ask" },
  { id = "tips", tool = "tip", total = { of = "amount", by = "to", per = "session", over = 0.3 }, verdict = "deny" },
  { id = "posts", tool = "post", after = { calls = 1, per = "day" }, verdict = "ask" },
  { id = "own-account", tool = "close", principal = { is_not = "account" }, verdict = "deny" },
]
"""


@pytest.fixture
def daemon(serve):
    return serve(POLICY)


def refund(caller, amount, order="order-4711", **params):
    return caller.check("refund", {"order": order, "amount": amount}, **params)


def rows(daemon):
    with contextlib.closing(sqlite3.connect(f"file:{daemon.home}/audit.db?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM totals").fetchone()[0]


def test_a_total_spans_sessions_and_restarts_and_is_each_agents_own(daemon):
    assert refund(daemon, 120.5)["verdict"] == daemon.check("post")["verdict"] == "allow"
    daemon.restart()
    assert refund(daemon, 79.51, session="s2")["verdict"] == daemon.check("post", session="s2")["verdict"] == "ask"
    assert refund(daemon, 79.5, session="s2")["verdict"] == "allow"
    assert refund(daemon, 200, order="another")["verdict"] == refund(Agent(daemon, "bot"), 200)["verdict"] == "allow"
    assert files_with(daemon.home, b"rder-4711") == files_with(daemon.home, b"order4711") == []


def test_a_replayed_call_counts_once_and_one_that_runs_again_counts_again(daemon):
    first = refund(daemon, 90, call_id="c1")
    assert [refund(daemon, 90, call_id="c1")["replayed"] for _ in range(3)] == [True] * 3
    daemon.report(first, "done")
    assert refund(daemon, 90, call_id="c1")["verdict"] == "allow"
    assert "comes to 201" in refund(daemon, 21)["reason"]


def test_an_approved_call_counts_and_so_does_one_that_ran_although_it_was_held(daemon):
    daemon.answer(refund(daemon, 300))
    assert refund(daemon, 300)["verdict"] == "allow"
    daemon.report(refund(daemon, 50), "done", ran=True)
    assert "comes to 351" in refund(daemon, 1)["reason"]


def test_calls_that_race_cannot_pass_a_total_together(daemon):
    call = {"tool": "refund", "args": {"order": "a", "amount": 60}}
    started = [daemon.client.start("check", session=f"s{number}", **call) for number in range(10)]
    assert [daemon.client.finish(number)["verdict"] for number in started].count("allow") == 3


def test_erasing_a_session_forgets_its_keys_and_frees_nothing(daemon):
    assert daemon.check("tip", {"to": "ann", "amount": 0.2})["verdict"] == refund(daemon, 200)["verdict"] == "allow"
    daemon.data("audit", "erase", "--session", "s1", "--why", "asked")
    assert [daemon.check("tip", {"to": to, "amount": 0.2})["verdict"] for to in ("ann", "bob")] == ["deny"] * 2
    assert daemon.check("tip", {"to": "ann", "amount": 0.1})["verdict"] == "allow"
    assert refund(daemon, 1)["verdict"] == "ask"


def test_an_agents_own_total_tightens_and_its_totals_go_with_it(daemon):
    own = 'rule = [{ id = "a", tool = "refund", total = { of = "amount", per = "hour", over = 5 }, verdict = "deny" }]'
    bot = Agent(daemon, "bot", policy=own)
    assert [refund(bot, 3, order)["verdict"] for order in "ab"] == ["allow", "deny"]
    assert bot.check("tip", {"to": "ann", "amount": 0.1})["verdict"] == "allow" and rows(daemon) > 0
    daemon.data("agents", "delete", "bot", "--yes")
    assert rows(daemon) == 0


def test_a_call_is_judged_for_its_principal_and_not_replayed_for_another(daemon):
    def close(**params):
        return daemon.check("close", {"account": "ann"}, call_id="c1", **params)

    assert close(principal="ann")["verdict"] == "allow" and close(principal="ann")["replayed"]
    assert close(principal="bob")["verdict"] == close()["verdict"] == "deny"
    for where in ([], ["--session", "s1"]):
        check = ["check", *where, "--tool", "close", "--args", '{"account": "ann"}', "--principal"]
        assert [daemon.cli(*check, name).returncode for name in ("ann", "bob")] == [0, 1]


def test_totals_and_principals_are_recomputed_and_replayed(daemon):
    assert [refund(daemon, 150)["verdict"] for _ in range(2)] == ["allow", "ask"]
    assert daemon.check("close", {"account": "ann"}, principal="ann")["verdict"] == "allow"
    summary = daemon.data("audit", "recompute")[-1]
    assert summary["ok"] and summary["decisions"] == 3
    (daemon.root / "new.toml").write_text(POLICY.replace("over = 200", "over = 300"))
    for policy, changed in ((daemon.policy, 0), (daemon.root / "new.toml", 1)):
        lines = daemon.cli("policy", "replay", policy, "--json").out.splitlines()
        assert sum('"tool":' in line for line in lines) == changed, lines


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('tool = "a"\ntotal = { of = "n", over = 1 }', "needs three keys"),
        ('tool = "a"\ntotal = { of = "n", per = "week", over = 1 }', "must be one of"),
        ('tool = "a"\ntotal = { of = "n", per = "day", over = "1" }', "without quotes"),
        ('tool = "a"\ntotal = { of = "n", per = "day", over = -1 }', "from 0"),
        ('tool = "a"\ntotal = { of = "n", by = " ", per = "day", over = 1 }', "must name an argument"),
        ('tool = "a"\ntotal = { of = "n", per = "day", over = 1 }\nverdict = "allow"', "can only tighten"),
        ('total = { of = "n", per = "day", over = 1 }', 'needs a "tool"'),
        ('principal = { is = "n" }', 'needs a "tool"'),
        ('tool = "a"\nprincipal = "ann"', "names an argument"),
        ('tool = "a"\nprincipal = { isnt = "n" }', "unknown key"),
    ],
)
def test_a_wrong_total_or_principal_is_refused_with_its_place(scratch, keys, message):
    (scratch / "policy.toml").write_text(f'[[rule]]\nid = "r"\n{keys}\n')
    done = interlock("policy", "check", scratch / "policy.toml")
    assert done.returncode != 0 and message in done.err and "policy.toml:" in done.err
