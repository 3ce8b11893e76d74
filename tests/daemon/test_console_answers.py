"""What the console tells an operator is so, and a gesture does only what was meant. In Chromium and Firefox."""

import pytest
from browser import Signer, console_url, in_both_browsers, new_link
from harness import eventually
from named import Agent
from people import ask, enrol, vote
from playwright.sync_api import expect

pytest_plugins = ["browser"]
pytestmark = in_both_browsers

POLICY = """
rule = [
  { id = "pay", tool = ["pay", "fetch"], verdict = "ask" },
  { id = "merge", tool = "merge", verdict = "ask", approvals = 2 },
]
"""
HOST = "docs.example." + "a" * 60 + ".drop.example"


@pytest.fixture
def daemon(serve):
    return serve(POLICY)


@pytest.fixture
def page(daemon, profile):
    return profile().enrol(new_link(daemon))


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def visit(daemon, page, held):
    page.goto(f"{console_url(daemon)}/#/requests/{held['approval']}")
    expect(page.locator(".decision .id")).to_have_text(held["approval"])


def stopped(daemon):
    return [one["agent"] for one in ask(daemon, "whoami")["stopped"]]


def test_a_request_says_who_answered_how_and_what_became_of_it(daemon, page):
    dana = enrol(daemon, "dana")
    quorum, ending = page.locator(".quorum"), page.locator(".answer")

    refused = daemon.check("merge", {"n": 1})
    vote(daemon, refused, *dana, "--note", "fine by <b>me")
    visit(daemon, page, refused)
    expect(quorum.locator("blockquote")).to_have_text("fine by <b>me")
    vote(daemon, refused, "--note", "not today", verdict="deny")
    expect(quorum).to_contain_text("Denied, after 1 of 2 approved")
    expect(quorum.locator(".seat.taken")).to_have_text(["dana"])
    expect(quorum.locator(".seat.refused")).to_have_text(["root denied"])
    expect(quorum.locator("blockquote")).to_have_text(["fine by <b>me", "not today"])

    used = daemon.check("pay")
    visit(daemon, page, used)
    daemon.answer(used)
    expect(ending).to_contain_text("can make this call once")
    daemon.check("pay")
    expect(ending).to_contain_text("the agent has made the call")

    for url in (f"https://{HOST}/", f"https://docs.example:{'y' * 300}@drop.example/"):
        daemon.check("fetch", {"body": "x" * 500, "url": url})
    expect(page.locator(".row-to")).to_have_text([f"To {HOST}", "To an address that is not understood"])
    assert page.locator(".row-to").first.evaluate("element => element.scrollWidth <= element.clientWidth")

    # An approval lasts as long as the policy says when it is given.
    unused = daemon.check("pay", {"n": 2})
    visit(daemon, page, unused)
    daemon.policy.write_text(POLICY + "[approvals]\nexpire_seconds = 1\n")
    daemon.data("policy", "reload")
    daemon.answer(unused)
    expect(ending).to_contain_text("It was approved, but the agent did not make the call in time")
    assert "approved, and not used in time" in daemon.cli("approvals", "show", unused["approval"]).out


def test_stopping_resuming_and_revoking_reach_only_what_was_chosen(daemon, page):
    Agent(daemon, "builder")
    dialog = page.get_by_role("dialog")
    button(page, "Stop").click()
    expect(dialog.locator("option:not([hidden])")).to_have_text(["All agents", "default", "builder"])
    page.keyboard.type("dana")
    button(page, "Stop now").click()
    expect(dialog.locator("option:checked")).to_contain_text("No agent is called")
    assert stopped(daemon) == []
    dialog.get_by_role("combobox").focus()
    for key in ["Backspace"] * 4 + list("builder"):
        page.keyboard.press(key)
    button(page, "Stop now").click()
    expect(page.get_by_text("Agent builder is stopped")).to_be_visible()
    assert stopped(daemon) == ["builder"]

    daemon.data("stop")
    expect(page.get_by_text("All agents are stopped")).to_be_visible()
    button(page, "Resume").click()
    expect(dialog).to_contain_text("stay stopped: builder")
    button(page, "Resume now").click()
    expect(page.get_by_text("All agents are stopped")).to_be_hidden()
    assert stopped(daemon) == ["builder"]

    for number in range(3):
        vote(daemon, daemon.check("pay", {"n": number}), "--grant", "command")
    page.get_by_role("link", name="Grants").click()
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(3)
    for _ in range(3):
        daemon.check("pay", {"n": 2})
    expect(rows.locator("[data-label=Uses]")).to_have_text(["0", "0", "2"])
    # A double click whose second half comes after the page has changed.
    button(rows.first, "Revoke").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(rows.first).to_contain_text("Ended")
    assert len(daemon.data("grants", "list")) == 2

    spare = new_link(daemon)
    page.get_by_role("link", name="People").click()
    button(page.locator("li", has_text="terminal"), "Revoke").click()
    expect(dialog).to_contain_text("ends the 2 grants and 2 unused approvals that it signed")
    button(page, "Revoke key").dblclick()
    expect(page.get_by_text("That ended 2 grants and 2 unused approvals")).to_be_visible()
    eventually(lambda: daemon.data("grants", "list") == [])
    assert len(daemon.records("revoke")) == 1 and dialog.count() == 0
    assert Signer(console_url(daemon)).enrol(spare).status == 401


def test_a_lasting_answer_is_signed_in_the_browser_and_listed_with_its_workspace(daemon, page):
    daemon.write(".env", "DATABASE_URL=sqlite://\n")
    daemon.shell("curl https://news.example/")
    daemon.shell("cat .env")
    visit(daemon, page, daemon.shell("make lint"))
    page.get_by_role("radio", name="only development values").check()
    expect(page.get_by_label("How long the grant lasts")).to_be_hidden()
    page.get_by_label("How long the answer lasts").select_option(index=3)
    button(page, "Approve and grant").click()
    eventually(lambda: daemon.labels()[0] == 30)
    page.get_by_role("link", name="Grants").click()
    expect(page.locator("tbody tr")).to_contain_text("DATABASE_URL")
    expect(page.locator("tbody tr")).to_contain_text(str(daemon.workspace))
    assert daemon.cli("audit", "verify").returncode == 0
