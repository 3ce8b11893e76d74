"""One queue for many hosts, through a database that can read none of it and approve nothing."""

import base64
import json
import os
import pty
import select
import subprocess

import pytest
from browser import expect, in_both_browsers
from harness import eventually
from nacl.public import SealedBox
from nacl.signing import VerifyKey
from people import b64, key_of, refused, signed, statement

pytest_plugins = ["browser", "fleet"]
MARKER = "payload-marker-93ad"


@pytest.fixture
def host(fleet):
    made = fleet.host("web1")
    fleet.keep_shipping(made)
    return made


@pytest.fixture
def dana(fleet, host):
    return fleet.desk().join(host)


def state_of(host, held, timeout_ms=0):
    return host.client.call("wait", approval=held["approval"], timeout_ms=timeout_ms)


def test_a_call_held_on_one_host_is_approved_from_another_found_and_its_row_guarded(fleet):
    database, web1, web2 = fleet.database, fleet.host("web1"), fleet.host("web2")
    dana = fleet.desk().join(web1, web2)
    dana.data("setup")
    for login, role in (("web1", "host"), ("web2", "host"), ("dana", "approver, interlock_reviewer")):
        database.sql(f"CREATE ROLE {login} LOGIN IN ROLE interlock_{role}")
    dana.env["INTERLOCK_FLEET_DB"] = database.url_of("dana")
    fleet.keep_shipping(web1, url=database.url_of("web1"))
    fleet.keep_shipping(web2, "--every", "5s", url=database.url_of("web2"))

    held, other = web1.check("pay", {"to": MARKER}), web2.check("pay")
    assert [dana.await_request(one)["host"] for one in (held, other)] == ["web1", "web2"]
    shown = dana.cli("show", held["approval"], "--as", "dana").out
    assert MARKER in shown and "web1" in shown
    stored = database.sql("TABLE interlock.requests")
    assert MARKER not in stored and MARKER.encode() not in base64.b64decode(stored.rsplit("|", 1)[1])

    assert "Approved" in dana.vote(held).out
    assert "Denied" in dana.vote(other, "--note", "not today", verdict="deny").out
    assert [web1.check("pay", {"to": MARKER})["verdict"] for _ in range(2)] == ["allow", "ask"]
    assert state_of(web2, other) == {"state": "denied", "note": "not today"}
    assert web1.data("audit", "verify")[0]["votes"] == 1

    (vote,) = eventually(lambda: dana.data("query", "--request", held["approval"], "--approver", "dana"))
    assert (vote["host"], vote["vote"]) == ("web1", "approve") and dana.problems() == {}
    database.sql("UPDATE interlock.records SET body = replace(body, '\"dana\"', '\"erin\"') WHERE vote = 'approve'")
    assert dana.problems() == {"web1": ["bad_record"]}


def test_two_people_meet_a_quorum_across_a_crash_of_the_database_and_a_new_key(fleet, postgres, host, dana):
    held = host.check("merge")
    dana.await_request(held)
    assert "needs more" in dana.vote(held).out
    refused(dana.vote(held), "already")
    postgres.crash()
    host.data("audit", "rotate-key")
    host.restart()
    postgres.start()
    erin = fleet.desk("erin").join(host)
    assert erin.await_request(held)["voters"] == ["dana"]
    assert "Approved" in erin.vote(held).out and host.check("merge")["verdict"] == "allow"
    eventually(lambda: fleet.database.sql("SELECT count(*) FROM interlock.requests") == "0")


def test_only_a_hosts_own_approvers_can_read_its_requests_and_only_from_a_pinned_host(fleet, host, dana):
    held = host.check("pay")
    dana.await_request(held)
    stranger = fleet.desk("mallory").join()
    stranger.data("pin", host.cli("audit", "key").out.strip())
    assert stranger.queue() == []
    told = stranger.cli("queue", "--as", "mallory")
    assert "none can be shown to you" in told.out and "do not know this key" in told.err and "1 on web1" in told.err
    refused(stranger.vote(held), "no request")
    unpinned = fleet.desk("erin").join(host, pin=False)
    eventually(lambda: "not pinned here" in unpinned.cli("queue", "--as", "erin").err)
    assert unpinned.queue() == [] and "No call is waiting" not in unpinned.cli("queue", "--as", "erin").out
    host.data("approvers", "revoke", "dana")
    eventually(lambda: dana.queue() == [])
    host.answer(held)
    eventually(lambda: stranger.cli("queue", "--as", "mallory").out == "No call is waiting.\n")


def test_write_access_to_the_database_approves_nothing(fleet, host, dana):
    held = host.check("pay")
    dana.await_request(held)
    host_key = VerifyKey(base64.b64decode(host.cli("audit", "key").out.strip().split("+", 2)[2])[1:])
    own = {"key": dana.data("key", "--as", "dana")[0]["key"], "signature": b64(bytes(64))}
    letters = ["", "garbage"]
    for params in ({}, {"key": "", "signature": ""}, {"key": None, "signature": None}, own):
        letter = {"v": 1, "approve": True, "params": {"id": held["approval"], **params}, "answer_key": b64(bytes(32))}
        letters.append(b64(SealedBox(host_key.to_curve25519_public_key()).encrypt(json.dumps(letter).encode())))
    # A good vote, whose sender has been told long ago that it failed.
    ballot = host.data("approvals", "show", held["approval"])[0]["ballot"]
    late = {
        **letter,
        "until": 1,
        "params": {"id": held["approval"], **signed(key_of(dana, "dana"), statement(ballot, "dana"))},
    }
    letters.append(b64(SealedBox(host_key.to_curve25519_public_key()).encrypt(json.dumps(late).encode())))
    for letter in letters:
        fleet.database.sql(f"SELECT interlock.send_vote(1, '{held['approval']}', '{letter}')")
    eventually(lambda: fleet.database.sql("SELECT count(*) FROM interlock.mail WHERE vote IS NOT NULL") == "0")
    assert fleet.database.sql("SELECT count(*) FROM interlock.mail WHERE answer <> ''") == "5"
    assert state_of(host, held) == {"state": "pending"} and host.records("approval") == []
    assert "Approved" in dana.vote(held).out


def test_the_database_cannot_show_one_request_for_another(fleet, host, dana):
    harmless, harmful = host.check("pay", {"sum": 1}), host.check("pay", {"sum": 1000000})
    dana.await_request(harmful)
    fleet.database.sql(
        "UPDATE interlock.requests SET (readers, summary, details) = (SELECT readers, summary, details FROM "
        f"interlock.requests WHERE id = '{harmless['approval']}') WHERE id = '{harmful['approval']}'"
    )
    refused(dana.vote(harmful), "has not signed it", "no request")
    assert state_of(host, harmful) == {"state": "pending"}


def test_a_host_can_keep_its_requests_to_itself(fleet):
    host = fleet.host("web1")
    held = host.check("pay")
    fleet.keep_shipping(host, "--no-requests")
    host.check("look")
    eventually(lambda: fleet.desk().data("query", "--tool", "look"))
    assert fleet.database.sql("SELECT count(*) FROM interlock.requests") == "0" and held["verdict"] == "ask"


def test_watch_shows_a_new_request_and_answers_with_one_key(fleet, host, dana):
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "40", "columns", "120"], stdin=theirs, check=True)
    fleet.background("fleet", "watch", "--as", "dana", stdin=theirs, stdout=theirs, env=dana.env)
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0.1)[0] and text.encode() not in screen:
            screen.extend(os.read(ours, 65536))
        return text.encode() in screen

    eventually(lambda: shows("No call is waiting"))
    held = host.check("pay", {"to": MARKER})
    eventually(lambda: shows(MARKER) and shows("web1"))
    eventually(lambda: os.write(ours, b"a") and shows("Approved"))
    assert state_of(host, held) == {"state": "approved"}
    os.write(ours, b"q")


@in_both_browsers
def test_the_console_shows_every_hosts_requests_and_votes_with_the_approvers_key(fleet, host, dana, profile):
    web2 = fleet.host("<img src=x onerror=alert(1)>")
    dana.join(web2)
    fleet.keep_shipping(web2)
    first = host.check("pay", {"to": MARKER})
    dana.await_request(first)
    console = fleet.background("fleet", "console", "--as", "dana", "--port", "0", stdout=subprocess.PIPE, env=dana.env)
    page = profile().enrol(console.stdout.readline().decode().strip())
    second = web2.check("pay")
    expect(page.locator(".row")).to_have_count(2)
    expect(page.locator(".row").last).to_contain_text(web2.name)
    expect(page.locator(".decision")).to_contain_text("Host web1")
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    if picture := os.environ.get("INTERLOCK_PICTURE"):
        page.screenshot(path=picture)
    page.get_by_role("button", name="Approve").click()
    assert state_of(host, first, 30000) == {"state": "approved"}
    assert host.records("approval")[0]["key"] == dana.data("key", "--as", "dana")[0]["key"]
    web2.answer(second, "deny")
    expect(page.locator(".row")).to_have_count(0)
    page.get_by_role("link", name="Requests", exact=True).click()
    expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()
    host.data("approvers", "revoke", "dana")
    host.check("pay")
    expect(page.locator(".left-out")).to_contain_text("1 on web1")
    expect(page.get_by_text("Nothing is waiting for you")).to_be_hidden()
