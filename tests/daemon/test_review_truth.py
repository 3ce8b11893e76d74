"""Reviews say what became of each call, count it once, apply every filter, and tell what they cannot see."""

import base64
import csv
import io
import json
import os
import re

import pytest
from reviewed import reviewed_daemon
from test_report import words


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with reviewed_daemon(tmp_path_factory.mktemp("reviewed")) as one:
        yield one


def found(daemon, *args):
    """The names of the calls that match."""
    records = {one["index"] for one in daemon.data("audit", "query", *args)}
    return {name for name, record in daemon.calls.items() if record in records}


def counts(daemon, by, *args):
    rows = daemon.data("audit", "query", "--count-by", by, *args)
    return {tuple(row[name] for name in by.split(",")): row["count"] for row in rows}


def exported(daemon, form, *args):
    text = daemon.cli("audit", "export", "--format", form, *args).out
    return list(csv.DictReader(io.StringIO(text[1:]))) if form == "csv" else [json.loads(x) for x in text.splitlines()]


def test_a_file_is_found_in_calls_on_a_folder_that_holds_it_however_it_is_searched(daemon):
    holding = {"named", "searched", "packed", "removed"}
    for way in ("without an index", "with one"):
        for path, expected in {
            daemon.workspace / "config/prod/notes.txt": holding,
            f"{daemon.workspace}//docs/../config/prod/notes.txt": holding,
            "config/prod/notes.txt": holding,
            "config/*/notes.txt": holding,
            "notes.txt": holding,
            "config/other.txt": {"searched", "removed"},
            "docs/a.md": {"elsewhere"},
            f"{daemon.workspace}/configs/a": set(),
            "/another/config/prod/notes.txt": set(),
        }.items():
            assert found(daemon, "--file", path) == found(daemon, "--file", path, "--evidence") == expected, (way, path)
        daemon.data("audit", "reindex")
    assert f"all of {daemon.workspace}/docs" in daemon.cli("audit", "query", "--file", "docs/a.md").out
    assert daemon.cli("audit", "query", "--file", "../a").returncode == 2


def test_an_answer_says_what_it_cannot_see(daemon):
    proved = daemon.cli("audit", "query", "--file", "a.md", "--evidence").out
    assert "did not run it. 1 such command is not in this answer" in proved
    assert "4 calls on whole folders are not in this answer" in proved
    for command in (["query"], ["export", "--format", "csv"], ["bundle", "--payloads"]):
        said = daemon.cli("audit", *command, "--file", "/etc/motd").err
        assert all(part in said for part in ("only checked", "unless they are private", "earlier releases"))
        assert "subfolder" not in said
    assert "connected" in daemon.cli("audit", "query", "--destination", "a.example").err
    assert "without asking Interlock" in daemon.cli("audit", "query", "--evidence").out


def test_held_calls_are_found_and_counted_by_their_answers(daemon):
    for way in ([], ["--evidence"]):
        assert found(daemon, "--verdict", "ask", "--approver", "sam", "--vote", "approve", *way) == {"paid"}
        assert found(daemon, "--verdict", "ask", "--approver", "sam", "--vote", "deny", *way) == set()
        assert found(daemon, "--tool", "pay", "--approver", "sam", *way) == {"paid", "used"}
        assert found(daemon, "--kind", "decision", "--vote", "deny", *way) == {"refused"}
    assert found(daemon, "--tool", "pay", "--approver", "sam", "--newest") == {"paid", "used"}
    assert counts(daemon, "approver,vote", "--verdict", "ask") == {("sam", "approve"): 1, ("kim", "deny"): 1}


def test_each_view_of_a_held_call_says_who_answered_when_and_how(daemon):
    approved = r"approved by sam at \d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
    for command in (
        ["audit", "query", "--verdict", "ask"],
        ["audit", "timeline", "--session", "bills"],
        ["audit", "export", "--format", "csv", "--verdict", "ask"],
        ["audit", "export", "--format", "ocsf", "--verdict", "ask"],
    ):
        shown = daemon.cli(*command).out
        assert re.search(approved + " UTC", shown) and "refused by kim" in shown and "made void" in shown
    explained = daemon.cli("explain", daemon.calls["paid"]).out
    assert re.search(approved, explained) and "sam: known payee" in explained
    assert re.search(approved, words(daemon.cli("audit", "report").stdout))


def test_a_watched_or_unjudged_call_passes_for_no_other(daemon):
    assert found(daemon, "--verdict", "watched") == found(daemon, "--would", "deny") == {"watched"}
    assert found(daemon, "--verdict", "unjudged") == {"unjudged"}
    assert found(daemon, "--verdict", "deny") == {"denied"}
    assert counts(daemon, "verdict", "--tool", "drop") == {("deny",): 1, ("unjudged",): 1, ("watched",): 1}
    assert [row["verdict"] for row in exported(daemon, "csv", "--tool", "drop")] == ["deny", "unjudged", "watched"]
    events = exported(daemon, "ocsf", "--tool", "drop")
    assert [one["disposition"] for one in events] == ["Blocked", "Ran without being judged", "Allowed"]
    told = daemon.cli("audit", "timeline", "--session", "bills").out
    assert "ran without being judged" in told and "let through by watch mode, and would have been denied" in told
    for command in (["audit", "query", "--verdict", "unjudged"], ["explain", daemon.calls["unjudged"]]):
        assert "ran without being judged" in daemon.cli(*command).out
    assert "run by the agent itself" not in daemon.cli("explain", daemon.calls["denied"]).out
    (figures,) = daemon.data("audit", "stats")
    assert figures["calls"].items() >= {"deny": 1, "unjudged": 1, "watched": 1}.items()
    assert figures["calls"]["unconfined"] == figures["calls"]["allow"]
    assert "Calls that ran without being judged : 1" in words(daemon.cli("audit", "report").stdout)


def test_counts_keep_sessions_apart_and_credit_only_the_rule_that_decided(daemon):
    rows = daemon.data("audit", "query", "--kind", "decision", "--session", "bills", "--count-by", "session")
    assert [(row["agent"], row["count"]) for row in rows] == [("default", 7), ("bot", 1)]
    assert counts(daemon, "rule", "--tool", "pay") == {("money",): 4, ("pay",): 4}
    assert counts(daemon, "rule", "--verdict", "ask") == {("pay",): 3}
    assert found(daemon, "--deciding-rule", "pay") == {"paid", "refused", "voided"}
    assert found(daemon, "--deciding-rule", "money") == set()
    assert [(row["name"], row["ask"], row["deny"]) for row in daemon.data("audit", "stats")[0]["rules"]] == [
        ("pay", 3, 0),
        ("drop", 0, 1),
    ]


def test_the_hosts_policy_finds_the_calls_of_an_agent_with_its_own(daemon):
    first = daemon.records("policy")[0]["policy"]
    assert found(daemon, "--policy", first[:12]) == set(daemon.calls) - {"watched"}
    assert counts(daemon, "policy", "--agent", "bot", "--kind", "decision") == {(first,): 1}


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        (["--session", "bills", "--agent", "bot"], ["bot"]),
        (["--file", "docs/a.md"], ["elsewhere"]),
        (["--verdict", "ask", "--approver", "kim"], ["refused"]),
    ],
)
def test_every_format_applies_every_filter(daemon, filters, names):
    wanted = [daemon.calls[name] for name in names]
    for form in ("records", "jsonl"):
        assert [one["index"] for one in exported(daemon, form, *filters)] == wanted
    assert [int(row["record"]) for row in exported(daemon, "csv", *filters)] == wanted
    assert [one["metadata"]["sequence"] for one in exported(daemon, "ocsf", *filters)] == wanted
    lines = daemon.cli("audit", "bundle", "--payloads", *filters).out.splitlines()
    disclosed = [
        json.loads(record.removeprefix("record "))
        for record, line in zip(lines, lines[1:], strict=False)
        if line.startswith("payload ") and base64.b64decode(line.removeprefix("payload "))
    ]
    assert [one["index"] for one in disclosed if one["kind"] != "policy"] == wanted
    for command in ("bundle", "report", "stats"):
        assert daemon.cli("audit", command, *filters).returncode == 2


@pytest.mark.parametrize(
    ("zone", "utc"),
    [("Asia/Tokyo", "03:00"), (":Europe/Berlin", "10:00"), ("EST5EDT,M3.2.0,M11.1.0", "16:00"), ("", "12:00")],
)
def test_local_time_is_that_of_tz(daemon, zone, utc):
    done = daemon.cli("audit", "stats", "--from", "2026-07-01 12:00 local", "--json", env={**os.environ, "TZ": zone})
    assert json.loads(done.out)["from"] == f"2026-07-01T{utc}:00.000Z"


def test_a_connection_counts_once_and_a_scripts_open_is_found_by_its_full_path(serve, site):
    web = site()
    daemon = serve(f'[network]\nroutes = {{ "web.example:80" = "{web.address}" }}', {"config/.env": "A=1\n"})
    daemon.write("fetch.sh", "curl -s http://web.example/; cat config/.env")
    assert daemon.exec("sh fetch.sh")["exit_code"] == 0
    daemon.stop()
    assert len(daemon.records("connection")) == 1
    assert counts(daemon, "destination,verdict") == {("web.example:80", "allow"): 1}
    assert counts(daemon, "verdict") == {("allow",): 2}
    assert counts(daemon, "verdict", "--kind", "connection") == {("allow",): 1}
    for path in (daemon.workspace / "config/.env", daemon.workspace / "config", ".env"):
        assert len(daemon.data("audit", "query", "--kind", "read", "--file", path)) == 1


def test_replay_sees_a_program_that_either_policy_describes_for_itself(serve):
    plain = 'rule = [{ id = "ship", does = "deploy", verdict = "deny" }, { id = "look", tool = "look", data = 1 }]\n'
    redefined = plain + '[[program]]\nname = "ls"\ndoes = "deploy"\n'
    daemon = serve(plain)
    before = daemon.shell("ls")
    for text in ("one", "two"):
        changed = daemon.check("look", definition={"description": text})
    assert "waiting for an answer" in daemon.cli("explain", changed["record"]).out
    daemon.policy.write_text(redefined)
    daemon.data("policy", "reload")
    after = daemon.shell("ls")
    assert [one["verdict"] for one in (before, changed, after)] == ["allow", "ask", "deny"]
    for text, expected in {redefined: (before["record"], "deny"), plain: (after["record"], "allow")}.items():
        daemon.write("new.toml", text)
        assert [(one["record"], one["now"]) for one in daemon.data("policy", "replay", "new.toml")] == [expected]


def test_an_approval_that_was_made_void_is_told_from_one_that_was_used(serve):
    daemon = serve('rule = [{ id = "pay", tool = "pay", verdict = "ask" }]')
    used, withdrawn = (daemon.check("pay", {"n": number}) for number in (1, 2))
    daemon.answer(used)
    daemon.answer(withdrawn)
    daemon.check("pay", {"n": 1})
    daemon.client.call("withdraw", approval=withdrawn["approval"])
    said = [daemon.cli("explain", one["record"]).out for one in (used, withdrawn)]
    assert [("approved by" in one, "void before it was used" in one) for one in said] == [(True, False), (True, True)]
    assert "grant let pass" in daemon.cli("audit", "query", "--approver", "root", "--evidence").out
