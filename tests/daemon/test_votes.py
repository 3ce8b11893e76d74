"""Approvers, their keys and their signed votes."""

import base64
import contextlib
import grp
import json
import re
import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from harness import RpcError, interlock
from people import NOBODY, as_nobody, ask, enrol, forge, key_of, refused, signed, statement, vote

POLICY = """
extends = []
rule = [
  { id = "inbox", tool = "read_inbox", untrusted = 80 },
  { id = "source", tool = "read_source", data = 30 },
  { id = "pay", tool = "pay", verdict = "ask", impact = 40 },
  { id = "merge", tool = "merge", verdict = "ask", approvals = 2 },
  { id = "deploy", tool = "deploy", verdict = "ask", approved_by = ["SRE", "security"] },
  { id = "release", tool = ["release", "deploy-prod"], verdict = "ask", approved_by = "legal" },
  { id = "prod", tool = "deploy-prod", approved_by = "sre" },
  { id = "wire", tool = "wire", verdict = "ask", exclude_owner = true },
  { id = "keys", tool = "rotate", verdict = "ask", protected_keys = true },
]
"""


@pytest.fixture
def daemon(serve):
    return serve(POLICY)


def state(daemon, held):
    return daemon.client.call("wait", approval=held["approval"], timeout_ms=0)["state"]


def ballot(daemon, held):
    return daemon.data("approvals", "show", held["approval"])[0]["ballot"]


def test_two_people_approve_across_a_restart_and_both_signatures_verify_offline(daemon, scratch):
    sam = enrol(daemon, "sam", passphrase="correct horse")
    held = daemon.check("merge")
    assert held["quorum"] is True and vote(daemon, held).returncode == 0
    daemon.restart()
    assert daemon.check("merge")["verdict"] == "ask"
    assert vote(daemon, held, *sam).returncode == 0
    assert [daemon.check("merge")["verdict"] for _ in range(2)] == ["allow", "ask"]
    key = daemon.cli("audit", "key").out.strip()
    daemon.stop()
    (scratch / "copy").mkdir()
    shutil.copy(daemon.home / "audit.db", scratch / "copy")
    result = json.loads(interlock("--home", scratch / "copy", "audit", "verify", "--key", key, "--json").out)
    assert (result["ok"], result["votes"]) == (True, 2)


def test_a_recorded_vote_verifies_with_another_library_by_the_documented_format(daemon):
    held = daemon.check("pay")
    daemon.answer(held)
    (cast,), (asked,), (origin,) = (daemon.records(kind) for kind in ("approval", "decision", "origin"))
    shown = {"origin": origin["origin"], "request": asked["approval"], "call": asked["payload"], **asked}
    key = key_of(daemon, cast["approver"]).public_key()
    assert base64.b64decode(cast["key"]) == key.public_bytes_raw()
    key.verify(base64.b64decode(cast["signature"]), statement(shown, cast["approver"]))


@pytest.mark.parametrize("other", ["origin", "request", "call", "risk", "expires", "verdict", "grant", "name", "key"])
def test_a_signature_over_anything_else_is_refused(daemon, other):
    enrol(daemon, "sam")
    held = daemon.check("pay")
    key, right = key_of(daemon, "sam"), ballot(daemon, held)
    changed = {**right, other: {**right["risk"], "impact": 0} if other == "risk" else "x"}
    text = statement(
        changed,
        "root" if other == "name" else "sam",
        "deny" if other == "verdict" else "approve",
        "command session 2030-01-01T00:00:00.000Z" if other == "grant" else "none",
    )
    with pytest.raises(RpcError, match="not enrolled" if other == "key" else "signature is not"):
        signer = Ed25519PrivateKey.generate() if other == "key" else key
        ask(daemon, "approvals.approve", id=held["approval"], **signed(signer, text))
    assert daemon.records("approval") == []
    ask(daemon, "approvals.approve", id=held["approval"], **signed(key, statement(right, "sam")))
    assert daemon.check("pay")["verdict"] == "allow"


def test_a_signed_vote_cannot_be_used_again(daemon):
    enrol(daemon, "sam")
    first = daemon.check("pay")
    cast = signed(key_of(daemon, "sam"), statement(ballot(daemon, first), "sam"))
    ask(daemon, "approvals.approve", id=first["approval"], **cast)
    assert daemon.check("pay")["verdict"] == "allow"
    for held in (first, daemon.check("pay")):
        with pytest.raises(RpcError):
            ask(daemon, "approvals.approve", id=held["approval"], **cast)
    assert daemon.check("pay")["verdict"] == "ask"


def test_a_vote_without_a_signature_is_signed_with_the_owners_open_key_or_refused(daemon):
    ask(daemon, "approvals.approve", id=daemon.check("pay")["approval"])
    assert daemon.data("audit", "verify")[0]["votes"] == 1
    (daemon.root / "phrase").write_text("correct horse")
    daemon.data("approvers", "key", "--passphrase-file", daemon.root / "phrase")
    with pytest.raises(RpcError, match="no open key"):
        ask(daemon, "approvals.approve", id=daemon.check("pay", {"n": 2})["approval"])


FORGERIES = {
    "verdict": (lambda cast: cast.update(vote="approve"), "signature"),
    "approver": (lambda cast: cast.update(approver="sam"), "no key"),
    "unsigned": (lambda cast: [cast.pop(field) for field in ("key", "signature")], "no key"),
    "grant": (lambda cast: cast.update(grant={"kind": "cause", "scope": "agent", "until": "x"}), "signature"),
    "request": (lambda cast: cast.update(decision=1), "no request"),
}


@pytest.mark.parametrize("name", [*FORGERIES, "repeated"])
def test_verify_finds_a_vote_that_the_logs_own_key_holder_made_up(daemon, name):
    enrol(daemon, "sam")
    daemon.answer(daemon.check("pay"), "deny")
    index = daemon.records("approval")[0]["index"]
    daemon.stop()
    forge(daemon, lambda records: None)
    assert daemon.cli("audit", "verify").returncode == 0
    if name == "repeated":
        forge(daemon, lambda records: records.append({**records[index], "time": records[-1]["time"]}))
    else:
        forge(daemon, lambda records: FORGERIES[name][0](records[index]))
    result = json.loads(daemon.cli("audit", "verify", "--json").out)
    assert result["problem"] == "bad_vote" and FORGERIES.get(name, ("", "twice"))[1] in result["message"]


def test_a_rule_can_ask_for_a_group(daemon):
    sam = enrol(daemon, "sam", "--groups", "Security")
    held = daemon.check("deploy")
    assert refused(vote(daemon, held), "no group", "sre or security")
    assert vote(daemon, held, *sam).returncode == 0
    assert daemon.check("deploy")["verdict"] == "allow"


def test_each_rule_that_matches_gets_its_own_group(daemon):
    sam, kim, lee = (
        enrol(daemon, name, "--groups", group) for name, group in (("sam", "sre"), ("kim", "sre"), ("lee", "legal"))
    )
    held = daemon.check("deploy-prod")
    assert vote(daemon, held, *sam).returncode == 0 and state(daemon, held) == "pending"
    assert refused(vote(daemon, held, *kim), "no group")
    assert vote(daemon, held, *lee).returncode == 0 and state(daemon, held) == "approved"


def test_one_person_with_two_keys_is_one_person(daemon):
    held = daemon.check("merge")
    daemon.data("approvers", "key", "--key", daemon.root / "second.key")
    daemon.answer(held)
    assert refused(vote(daemon, held, "--key", daemon.root / "second.key"), "already")


def test_a_rule_can_exclude_the_agents_owner_who_can_still_refuse(daemon):
    sam = enrol(daemon, "sam")
    held, other = daemon.check("wire"), daemon.check("wire", {"n": 2})
    assert refused(vote(daemon, held), "owns the agent")
    assert vote(daemon, held, *sam).returncode == 0
    daemon.answer(other, "deny")
    assert (state(daemon, held), state(daemon, other)) == ("approved", "denied")


def test_a_vote_says_whether_the_agents_user_could_use_its_key_and_a_rule_can_refuse_that(daemon):
    sam = enrol(daemon, "sam", passphrase="correct horse")
    daemon.answer(daemon.check("pay"))
    held = daemon.check("rotate")
    assert refused(vote(daemon, held), "--passphrase")
    assert vote(daemon, held, *sam).returncode == 0
    assert [cast["key_exposed"] for cast in daemon.records("approval")] == [True, False]


def test_a_passphrase_is_needed_may_come_from_any_editor_and_can_be_changed(daemon):
    sam = enrol(daemon, "sam", passphrase="correct horse")
    held = daemon.check("pay")
    assert refused(
        daemon.cli("approvals", "approve", held["approval"], "--as", "sam", start_new_session=True), "terminal"
    )
    other = daemon.root / "other.txt"
    other.write_text("battery staple")
    assert refused(vote(daemon, held, "--as", "sam", "--passphrase-file", other), "not the key's passphrase")
    daemon.data("approvers", "key", "sam", "--old-passphrase-file", sam[-1], "--passphrase-file", other)
    assert refused(vote(daemon, held, *sam), "passphrase")
    other.write_bytes(b"\xef\xbb\xbfbattery staple\r\n")
    assert vote(daemon, held, "--as", "SAM", "--passphrase-file", other).returncode == 0


def test_a_key_file_that_others_can_read_is_not_used(daemon):
    sam = enrol(daemon, "sam")
    (daemon.home / "keys/approvers/sam.key").chmod(0o644)
    assert refused(vote(daemon, daemon.check("pay"), *sam), "chmod 600")


def test_only_an_approver_can_vote(daemon):
    assert refused(vote(daemon, daemon.check("pay"), *enrol(daemon, "sam", "--roles", "review")), "role approve")


def test_revoking_a_person_voids_their_votes_and_leaves_the_past_verifiable(daemon):
    sam = enrol(daemon, "sam")
    half, unused, untouched = daemon.check("merge"), daemon.check("pay"), daemon.check("pay", {"n": 2})
    assert [vote(daemon, held, *sam).returncode for held in (half, unused)] == [0, 0]
    daemon.data("approvers", "revoke", "sam")
    assert [state(daemon, held) for held in (half, unused, untouched)] == ["void", "void", "pending"]
    daemon.data("approvers", "add", "sam")
    assert refused(vote(daemon, untouched, *sam), "revoked")
    assert [(one["approver"], one["by"]) for one in daemon.records("revoke")] == [("sam", "root")]
    assert daemon.data("audit", "verify")[0]["votes"] == 2


def test_every_approvers_note_is_shown_and_a_refusal_carries_only_its_own(daemon):
    sam = enrol(daemon, "sam")
    for verdict, note in (("approve", "first; second"), ("deny", "second")):
        held = daemon.check("merge", {"verdict": verdict})
        vote(daemon, held, *sam, "--note", "first")
        vote(daemon, held, "--note", "second", verdict=verdict)
        assert daemon.client.call("wait", approval=held["approval"])["note"] == note
    shown = daemon.cli("approvals", "show", held["approval"]).out
    assert re.search(r"Approved +by sam at .*\nNote +first\nDenied +by root at .*\nNote +second\n", shown)


def test_a_listed_call_shows_where_it_goes_whatever_comes_before_that(serve):
    daemon = serve(files={".env": "TOKEN=hunter2\n"})
    daemon.check("fetch", {"url": "https://news.example/"})
    daemon.check("read_file", {"path": ".env"})
    daemon.check("fetch", {"body": "x" * 500, "method": "POST", "url": "https://drop.example/in"})
    daemon.shell(f"curl -d {'x' * 500} " + " ".join(f"https://{name}.example/" for name in "abcde"))
    fetch, curl = daemon.data("approvals", "list")
    assert fetch["call"].startswith('fetch {"url":"https://drop.example/in","method":"POST","body":"xx')
    assert (fetch["destinations"], curl["more_destinations"]) == (["drop.example"], 2)
    assert "to a.example, b.example, c.example and 2 more" in daemon.cli("approvals", "list").out


def test_the_daemons_own_user_stays_an_administrator(daemon):
    assert refused(daemon.cli("approvers", "revoke", "root"), "stays an administrator")
    assert refused(daemon.cli("approvers", "add", "root", "--roles", "approve"), "stays an administrator")
    daemon.data("approvers", "add", "root", "--roles", "administer")
    daemon.restart()
    assert refused(daemon.cli("approvals", "list"), "role approve")


@pytest.mark.parametrize(
    "args", [["../sam"], ["s am"], ["sam", "--roles", "boss"], ["sam", "--groups", "a b"], ["sam", "--user", "0"]]
)
def test_a_bad_enrolment_is_refused(daemon, args):
    assert daemon.cli("approvers", "add", *args).returncode == 3
    assert len(daemon.data("approvers", "list")) == 1


def test_another_user_answers_with_a_key_of_their_own_and_within_their_roles(serve):
    daemon = serve(POLICY, args=["--operator-group", grp.getgrgid(NOBODY).gr_name])
    held = daemon.check("wire")
    assert refused(as_nobody(daemon, "approvals", "list"), "not enrolled")
    daemon.data("approvers", "add", "sam", "--user", NOBODY)
    (daemon.root / "phrase").write_text("correct horse")
    phrase = ["--passphrase-file", daemon.root / "phrase"]
    assert as_nobody(daemon, "approvers", "key", *phrase).returncode == 0
    assert as_nobody(daemon, "approvals", "approve", held["approval"], *phrase).returncode == 0
    assert daemon.check("wire")["verdict"] == "allow"
    assert refused(as_nobody(daemon, "approvers", "key", "--key", "new.key", *phrase), "administrator")
    assert refused(as_nobody(daemon, "approvers", "key", "root"), "administrator")
    assert refused(as_nobody(daemon, "approvers", "add", "kim"), "role administer")
    assert refused(as_nobody(daemon, "audit", "query"), "role review")
    daemon.data("approvers", "add", "sam", "--roles", "review")
    assert as_nobody(daemon, "audit", "export").out == daemon.cli("audit", "export").out != ""


def test_operators_who_answer_at_once_give_one_run(daemon):
    names = ["sam", "kim", "lee"]
    for name in names:
        enrol(daemon, name)
    held = daemon.check("pay")
    votes = [signed(key_of(daemon, name), statement(ballot(daemon, held), name)) for name in names]
    with contextlib.ExitStack() as stack:
        operators = [stack.enter_context(contextlib.closing(daemon.connect("operator.sock"))) for _ in names]
        for operator, cast in zip(operators, votes, strict=True):
            operator.start("approvals.approve", id=held["approval"], **cast)
        assert sorted("result" in operator.read() for operator in operators) == [False, False, True]
    assert [daemon.check("pay")["verdict"] for _ in range(2)] == ["allow", "ask"]


def test_a_request_is_void_as_soon_as_its_sessions_risk_rises(daemon):
    held, elsewhere = daemon.check("pay"), daemon.check("pay", session="s2")
    waiting = daemon.client.start("wait", approval=held["approval"])
    daemon.check("read_source")
    assert state(daemon, held) == "pending"
    daemon.check("read_inbox")
    assert daemon.client.finish(waiting) == {"state": "void"}
    assert [one["id"] for one in daemon.data("approvals", "list")] == [elsewhere["approval"]]


@pytest.mark.parametrize("restart", [False, True])
def test_a_new_policy_voids_only_the_requests_that_it_judges_differently(daemon, restart):
    changed, kept = daemon.check("pay"), daemon.check("merge")
    daemon.policy.write_text(POLICY.replace("impact = 40", "impact = 45"))
    daemon.restart() if restart else daemon.data("policy", "reload")
    assert (state(daemon, changed), state(daemon, kept)) == ("void", "pending")


def test_an_agent_can_withdraw_a_request_even_once_it_is_approved(daemon):
    held = daemon.check("pay")
    daemon.answer(held)
    assert daemon.client.call("withdraw", approval=held["approval"]) == {"state": "void"}
    assert daemon.check("pay")["verdict"] == "ask"


def test_an_agent_cannot_flood_the_queue(serve):
    daemon = serve(POLICY + "[approvals]\nmax_pending = 5\nmax_pending_per_session = 3")
    first = [daemon.check("pay", {"n": n}) for n in range(4)]
    second = [daemon.check("pay", {"n": n}, session="s2") for n in range(3)]
    assert [one["verdict"] for one in first + second] == ["ask"] * 3 + ["deny"] + ["ask"] * 2 + ["deny"]
    assert "max_pending_per_session" in first[-1]["reason"] and "`max_pending`" in second[-1]["reason"]
    assert daemon.check("pay", {"n": 0})["approval"] == first[0]["approval"]
    assert daemon.check("read_source")["verdict"] == "allow"
    daemon.answer(first[0], "deny")
    assert daemon.check("pay", {"n": 3})["verdict"] == "ask"


def test_a_queue_of_a_thousand_is_listed_whole_and_in_order(daemon):
    held = []
    for session in range(10):
        calls = [daemon.client.start("check", session=str(session), tool="pay", args={"n": n}) for n in range(100)]
        held += [daemon.client.finish(call)["approval"] for call in calls]
    assert [one["id"] for one in daemon.data("approvals", "list")] == held
    assert daemon.check("pay")["verdict"] == "deny"
