"""A command's changes in the console's timeline."""

import os

from browser import Signer, console_url, new_link
from playwright.sync_api import expect
from test_console import MARKUP
from test_properties import TOKEN
from undoing import packs, run, undo

pytest_plugins = ["browser"]


def test_the_timeline_shows_each_commands_diff_as_text(serve, profile):
    daemon = serve(files={"app.py": "one\ntwo\n", MARKUP: MARKUP})
    run(daemon, f"sed -i 's/two/{TOKEN}/' app.py; rm '<'*")
    run(daemon, "ls")
    undo(daemon)
    page = profile().enrol(new_link(daemon))
    page.goto(f"{console_url(daemon)}/#/timeline/default/s1")
    expect(page.locator(".changes")).to_have_count(2)
    assert "changes" not in [one["purpose"] for one in daemon.records("access")]
    for opened, words in zip(
        page.locator(".changes").all(), (["Deleted", "Modified"], ["Added", "Modified"]), strict=True
    ):
        opened.get_by_text("Changes").click()
        expect(opened.locator(".badge")).to_have_text(words)
    expect(page.locator(".changes").first.locator(".line.removed")).to_have_text([MARKUP, "two"])
    expect(page.locator(".diff-head code").first).to_have_text(MARKUP)
    assert TOKEN not in page.content() and page.locator(".planted").count() == 0


def test_an_undo_that_was_cut_short_is_not_shown_as_whole(serve, profile):
    daemon = serve()
    run(daemon, "mkdir lib.git; touch lib.git/a")
    undo(daemon)
    # Its last note says that it finished.
    last = max(packs(daemon), key=lambda pack: int(pack.name))
    os.truncate(last, last.stat().st_size - 1)
    page = profile().enrol(new_link(daemon))
    page.goto(f"{console_url(daemon)}/#/timeline/default/s1")
    expect(page.locator(".changes")).to_have_count(2)
    opened = page.locator(".changes").last
    opened.get_by_text("Changes").click()
    expect(opened).to_contain_text("was cut short")
    expect(opened.locator(".diff-head code")).to_have_text("lib.git/a")


def test_a_browser_needs_the_role_review_sees_no_private_file_and_cannot_undo(serve):
    daemon = serve(files={".env": "CUSTOMER=ann"})
    for text in ("mv .env notes", "echo >> notes", "echo >> notes", "rm notes"):
        run(daemon, text)
    for role, may_list in (("review", True), ("approve", False)):
        daemon.data("approvers", "add", role, "--roles", role)
        browser = Signer(console_url(daemon))
        browser.enrol(new_link(daemon, role))
        listed = browser.post("changes.list", session="s1", diff=True)
        assert (listed.status == 200) == ("it is private" in listed.text) == may_list and "CUSTOMER" not in listed.text
        assert browser.post("changes.undo", session="s1").status != 200
