"""The reviewer's part of the console: its stream of tasks, and its views in a browser."""

import base64
import contextlib
import csv
import io
import json
import re
import sqlite3
from pathlib import Path

import pytest
from browser import Signer, console_url, in_both_browsers, new_link
from evidence import POLICY
from harness import Daemon, eventually, interlock
from playwright.sync_api import expect
from reviewed import reviewed_daemon
from signing import LiteWitness, copy_home
from test_log import sql

pytest_plugins = ["browser"]

MARKUP = "<img src=x onerror=alert(1)><b class=planted>'\"&amp;/#?%"
LOOKS = 60
BULK = {"task": "export", "params": {"format": "jsonl", "payloads": True, "reveal": True}}
NUMBERS = "rows => rows.map(row => [...row.cells].slice(1).map(cell => Number(cell.textContent)))"
TOO_WIDE = "[...document.querySelectorAll('html, .view, nav, .card')].some(e => e.scrollWidth > e.clientWidth)"


def with_reviewer(daemon):
    daemon.data("approvers", "add", "rita", "--roles", "review")
    return daemon


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A daemon with some history, to which tests add no calls."""
    daemon = with_reviewer(Daemon(tmp_path_factory.mktemp("busy"), POLICY).start())
    try:
        for number in range(LOOKS):
            daemon.check("look", {"page": f"page {number}"})
        daemon.answer(daemon.check("pay", {"to": "Zebediah"}, session="bills"))
        daemon.check("drop", session="bills")
        daemon.client.call("prompt", session=MARKUP, text=MARKUP)
        daemon.check("look" + MARKUP, {MARKUP: MARKUP}, session=MARKUP, call_id=MARKUP)
        daemon.data("audit", "hold", "--session", MARKUP, "--why", MARKUP)
        yield daemon
    finally:
        daemon.stop()


@pytest.fixture(scope="module")
def bulky(tmp_path_factory):
    """Its payloads are more than the sockets between it and a reader can hold."""
    daemon = Daemon(tmp_path_factory.mktemp("bulky"), POLICY).start()
    try:
        for _ in range(24):
            daemon.client.call("prompt", session="s1", text="." * 500_000)
        yield daemon
    finally:
        daemon.stop()


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    with reviewed_daemon(tmp_path_factory.mktemp("varied")) as daemon:
        yield daemon


@pytest.fixture
def page(busy, profile):
    return profile().enrol(new_link(busy, "rita"))


def signer_for(daemon, name, roles="review"):
    daemon.data("approvers", "add", name, "--roles", roles)
    signer = Signer(console_url(daemon))
    assert signer.enrol(new_link(daemon, name)).status == 200
    return signer


def lines_of(response):
    with response:
        return [json.loads(line) for line in response]


def open_logs(daemon):
    """Each running task has the log open once more."""
    count = 0
    for descriptor in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += descriptor.readlink().name == "audit.db-wal"
    return count


def edit(daemon, index, old, new):
    with contextlib.closing(sqlite3.connect(daemon.home / "audit.db")) as database, database:
        (body,) = database.execute("SELECT body FROM records WHERE idx = ?", [index]).fetchone()
        database.execute("UPDATE records SET body = ? WHERE idx = ?", [body.replace(old, new), index])


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def visit(page, daemon, path):
    page.goto(f"{console_url(daemon)}/#/{path}")


def download(page, title):
    with page.expect_download() as saved:
        button(page, f"Download {title}").click()
    expect(page.get_by_role("region", name=title)).to_contain_text(saved.value.suggested_filename)
    return saved.value.path()


def test_a_task_streams_its_rows_and_then_its_summary_and_only_payload_reads_are_recorded(busy):
    signer = signer_for(busy, "sam")
    *pieces, last = lines_of(signer.post("review.run", task="query", params={"kind": "decision"}))
    assert [row for piece in pieces for row in piece.get("rows", [])] == busy.records("decision")
    assert last["summary"]["matched"] == LOOKS + 3
    assert lines_of(signer.post("review.run", task="query", params={"text": "zebediah"}))[-1]["summary"]["matched"] == 1
    assert [record["purpose"] for record in busy.records("access") if record["by"] == "sam"] == ["query"]


def test_a_task_needs_an_enrolled_key_the_role_and_good_parameters(busy):
    reviewer, approver = signer_for(busy, "tom"), signer_for(busy, "ann", "approve")
    for signer, request, status, words in [
        (Signer(console_url(busy)), {"task": "verify"}, 401, "not enrolled"),
        (approver, {"task": "verify"}, 400, "review"),
        (reviewer, {"task": "erase"}, 400, "no task"),
        (reviewer, {"task": "query", "params": {"from": "01/03/2026"}}, 400, "ambiguous"),
    ]:
        answer = signer.post("review.run", **request)
        assert answer.status == status
        assert words in json.loads(answer.text)["error"]


def test_a_task_waits_for_a_slow_reader_and_ends_when_one_leaves(bulky):
    signer, idle = signer_for(bulky, "sam"), open_logs(bulky)
    slow, leaving = signer.post("review.run", **BULK), signer.post("review.run", **BULK)
    *pieces, last = lines_of(signer.post("review.run", **BULK))
    eventually(lambda: open_logs(bulky) == idle + 2)
    leaving.close()
    eventually(lambda: open_logs(bulky) == idle + 1)
    *late, end = lines_of(slow)
    assert "summary" in last and "summary" in end
    whole, delayed = (b"".join(base64.b64decode(piece.get("data", "")) for piece in one) for one in (pieces, late))
    assert len(delayed) > 12_000_000 and whole.startswith(delayed)


@pytest.mark.parametrize("change", [("revoke", "una"), ("add", "una", "--roles", "approve")])
def test_a_task_ends_with_an_error_when_its_key_or_role_is_taken_away(bulky, change):
    idle = open_logs(bulky)
    with signer_for(bulky, "una").post("review.run", **BULK) as stream:
        bulky.data("approvers", *change)
        eventually(lambda: open_logs(bulky) == idle)
        lines = lines_of(stream)
    assert list(lines[-1]) == ["error"]
    assert not any("summary" in line for line in lines)


def test_a_reviewer_lands_on_charts_whose_tables_and_links_agree_with_the_log(busy, page):
    expect(page.locator(".tile strong")).to_have_text([str(LOOKS + 3), str(LOOKS + 1), "1", "1"])
    for title, sums in [("Activity", [LOOKS + 1, 1, 1]), ("Risk", [LOOKS + 1, 1, 1]), ("Top rules", [1, 1])]:
        chart = page.get_by_role("region", name=title)
        chart.get_by_text("Show as a table").click()
        cells = chart.locator("tbody tr").evaluate_all(NUMBERS)
        assert [sum(column) for column in zip(*cells, strict=True)] == sums
    expect(page.get_by_role("img", name="Activity. The most is")).to_be_visible()
    expect(page.get_by_role("region", name="Approvers")).to_contain_text(busy.records("approval")[0]["approver"])
    page.locator(".tile", has_text="Denied").click()
    expect(page.locator(".results .tool")).to_have_text(["drop"])
    visit(page, busy, "overview/to/2001-01-01")
    expect(page.get_by_text("No calls in this period")).to_be_visible()


def test_somebody_without_the_role_is_offered_no_review_and_causes_no_refusal(busy, profile):
    busy.data("approvers", "add", "abe", "--roles", "approve")
    person, refused = profile(), []
    person.context.on("response", lambda answer: answer.status == 400 and refused.append(answer.url))
    page = person.enrol(new_link(busy, "abe"))
    expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()
    expect(page.get_by_role("link", name="Review")).to_have_count(0)
    for view in ("overview", "search", "verification", "export"):
        visit(page, busy, view)
        expect(page.get_by_text("This needs the review role")).to_be_visible()
    assert refused == []


def test_a_search_can_be_linked_paged_checked_and_followed_to_a_decision_or_a_timeline(busy, page):
    visit(page, busy, "search/kind/decision")
    expect(page.locator(".results li")).to_have_count(50)
    button(page, "Show older").click()
    expect(page.locator(".results li")).to_have_count(LOOKS + 3)
    expect(button(page, "Show older")).to_be_hidden()

    page.get_by_label("Verdict").select_option("Held")
    page.get_by_label("From", exact=True).fill("yesterday")
    button(page, "Search").click()
    expect(page.locator(".results .tool")).to_have_text(["pay"])
    page.reload()
    expect(page.get_by_label("Verdict")).to_have_value("ask")
    expect(page.get_by_text("Completeness was not checked")).to_be_visible()
    button(page, "Check it, for use as evidence").click()
    expect(page.get_by_text("Completeness was checked: 1 record matched")).to_be_visible()
    page.get_by_role("link", name="pay").click()
    expect(page.locator(".call")).to_contain_text("Zebediah")
    page.go_back()
    page.locator(".results").get_by_role("link", name="bills").click()
    expect(page.locator(".timeline")).to_contain_text("approved request")

    visit(page, busy, "search/count_by/verdict/session/bills")
    expect(page.locator("td")).to_have_text(["ask", "1", "deny", "1"])
    for path, words in [
        ("tool/nothing", "No record matches"),
        ("from/01%2F03%2F2026", "“From”"),
        ("colour/red", "“colour” in the address is not understood"),
        ("text/zebediah", "“text” in the address is not understood"),
    ]:
        visit(page, busy, f"search/{path}")
        expect(page.get_by_text(words)).to_be_visible()


def test_text_that_is_searched_for_stays_out_of_the_address_and_goes_on_to_an_export(busy, page):
    visit(page, busy, "search")
    page.get_by_text("Search inside the contents").click()
    page.get_by_label("Containing the text").fill("zebediah")
    page.keyboard.press("Enter")
    expect(page.locator(".results .excerpt")).to_have_text(["Zebediah"])
    page.get_by_role("link", name="Export these records").click()
    expect(page.get_by_role("heading", name="Export")).to_be_visible()
    (row,) = csv.DictReader(io.StringIO(download(page, "CSV").read_text("utf-8-sig")))
    assert "Zebediah" in row["arguments"]
    assert "zebediah" not in page.url.lower()
    page.go_back()
    expect(page.locator(".results .excerpt")).to_have_text(["Zebediah"])
    assert "zebediah" not in page.url.lower()


def test_markup_stays_text_and_every_view_fits_a_phone(busy, page):
    def assert_text_in(*selectors):
        for selector in selectors:
            expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_visible()
        assert page.locator(".planted, img[src=x]").count() == 0
        assert not page.evaluate(TOO_WIDE)

    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_role("region", name="Top tools").get_by_text("Show as a table").click()
    assert_text_in(".bar-chart a", "td a")
    page.locator(".bar-chart a", has_text=MARKUP).click()
    page.get_by_label("Show contents").check()
    button(page, "Search").click()
    assert_text_in(".results .tool", ".results .excerpt", ".results .facts a")
    page.locator(".results .link").click()
    expect(page.locator("dialog pre")).to_contain_text("<b class=planted>")
    button(page, "Close").click()
    page.get_by_role("link", name="Export these records").click()
    expect(button(page, "Download CSV")).to_be_visible()
    assert_text_in()
    visit(page, busy, "search/count_by/session")
    assert_text_in("td")
    visit(page, busy, "verification")
    assert_text_in("td[data-label=Keeps]", "td[data-label=Why]")


def test_each_download_is_what_the_command_line_gives_and_the_bundle_verifies(busy, page):
    visit(page, busy, "export/session/bills")
    for title, form in [("CSV", "csv"), ("JSON Lines", "jsonl"), ("OCSF", "ocsf")]:
        saved = download(page, title).read_bytes()
        assert b"bills" in saved
        assert saved == busy.cli("audit", "export", "--format", form, "--session", "bills").stdout
    assert download(page, "Report").read_text().rstrip().endswith("</html>")
    key = busy.cli("audit", "key").out.strip()
    done = interlock("audit", "verify", "--bundle", download(page, "Evidence bundle"), "--key", key)
    assert done.returncode == 0, done.err


def test_work_that_is_cut_short_or_cancelled_saves_nothing_and_is_not_called_sound(busy, page):
    def without_its_last_line(route):
        route.fulfill(body="".join(route.fetch().text().splitlines(keepends=True)[:-1]))

    saved = []
    page.on("download", lambda one: saved.append(one))
    visit(page, busy, "export")
    page.route("**/api/review.run", without_its_last_line)
    button(page, "Download CSV").click()
    expect(page.get_by_role("region", name="CSV")).to_contain_text("Nothing was saved. The connection")
    assert saved == []

    page.route("**/api/review.run", lambda _: None)
    visit(page, busy, "verification")
    with page.expect_request("**/api/review.run"):
        button(page, "Verify the log").click()
    expect(page.get_by_role("progressbar", name="Verifying")).to_be_visible()
    with page.expect_event("requestfailed"):
        button(page, "Cancel").click()
    expect(page.get_by_role("region", name="Integrity")).to_contain_text("The log was not verified. You cancelled it.")


def test_a_sound_log_verifies_and_an_edited_one_fails_in_every_view(serve, profile):
    daemon = with_reviewer(serve(POLICY))
    for tool in ("look", "drop", "look"):
        daemon.check(tool)
    page = profile().enrol(new_link(daemon, "rita"))
    visit(page, daemon, "verification")
    expect(page.get_by_text("This log has no witness")).to_be_visible()
    page.get_by_text("Check against keys or a checkpoint").click()
    page.get_by_label("The log’s key").fill(daemon.cli("audit", "key").out.strip())
    page.get_by_label("An earlier checkpoint").fill(daemon.cli("audit", "checkpoint").out)
    button(page, "Verify the log").click()
    expect(page.get_by_text("It has only grown since your checkpoint")).to_be_visible()
    button(page, "Check the decisions").click()
    expect(page.get_by_role("region", name="Decisions").locator("dd").first).to_have_text("3")
    expect(page.get_by_text("No exceptions")).to_be_visible()

    denied = daemon.records("decision")[1]["index"]
    sql(daemon, f"DELETE FROM payloads WHERE rowid = {denied}")
    button(page, "Check the decisions").click()
    expect(page.locator("tr", has=page.get_by_text("Exception")).locator("td").first).to_have_text(str(denied))
    edit(daemon, denied, b'"deny"', b'"allow"')
    button(page, "Verify the log").click()
    expect(page.get_by_role("region", name="Integrity")).to_contain_text(f"Look first at record {denied}")
    visit(page, daemon, "search/evidence/yes")
    expect(page.get_by_text("The log failed its check")).to_be_visible()
    visit(page, daemon, "export")
    button(page, "Download Evidence bundle").click()
    expect(page.get_by_text("Nothing was saved")).to_be_visible()
    download(page, "Report")
    expect(page.get_by_text("reports a failed check")).to_be_visible()
    daemon.stop(kill=True)


@in_both_browsers
def test_each_view_tells_what_became_of_a_call_and_no_filter_is_lost(varied, profile):
    page = profile().enrol(new_link(varied, "rita"))
    rows, approved = page.locator(".results li"), re.compile(r"Approved by sam on .* UTC")
    expect(page.get_by_role("region", name="Top rules").locator(".bar-chart a")).to_have_text(["pay", "drop"])
    page.locator(".notice", has_text="1 call ran without being judged").get_by_role("link").click()
    expect(rows.locator(".badge")).to_have_text(["Ran without being judged"])
    visit(page, varied, "search/verdict/watched")
    expect(rows.locator(".badge")).to_have_text(["Watch mode: would be denied"])
    visit(page, varied, "search/count_by/session/kind/decision/session/bills")
    expect(page.locator("td[data-label=Agent]")).to_have_text(["default", "bot"])
    visit(page, varied, "search/approver/sam/verdict/ask/vote/approve")
    expect(rows).to_have_text([approved])
    page.get_by_role("link", name="pay").click()
    expect(page.locator(".answered")).to_have_text(re.compile(approved.pattern + ".*known payee"))
    page.get_by_role("link", name="bills").click()
    expect(page.locator(".timeline .answered")).to_have_text(
        [approved, re.compile("Refused by kim"), "Made void before anyone answered", approved]
    )
    expect(page.locator(".timeline .badge")).to_contain_text(["Denied", "Ran without being judged", "Watch mode"])
    assert all(text.endswith(" UTC") for text in page.locator(".timeline time").all_inner_texts())
    visit(page, varied, f"records/{varied.calls['denied']}")
    expect(page.locator(".where")).to_have_text("Would run outside the sandbox")

    visit(page, varied, "search")
    page.get_by_text("Search inside the contents").click()
    for path, count in [("docs/a.md", 1), ("config/other.txt", 2)]:
        page.get_by_label("File", exact=True).fill(path)
        button(page, "Search").click()
        expect(rows.filter(has_text="By way of the whole folder")).to_have_count(count)
    page.go_back()
    expect(page.get_by_label("File", exact=True)).to_have_value("docs/a.md")
    page.reload()
    button(page, "Check it, for use as evidence").click()
    expect(page.get_by_text("1 record matched. The log does not see everything")).to_be_visible()
    expect(page.get_by_role("region", name="What this cannot see")).to_contain_text("1 such command is not in")
    page.get_by_role("link", name="Export these records").click()
    expect(page.get_by_role("region", name="Report")).to_contain_text("not narrowed by “File”")
    page.get_by_label("From", exact=True).fill("1h")
    page.reload()
    expect(page.get_by_label("From", exact=True)).to_have_value("1h")
    button(page, "Download CSV").click()
    expect(page.get_by_role("region", name="CSV")).to_contain_text("It has 1 record.")
    bundle = page.get_by_role("region", name="Evidence bundle")
    bundle.get_by_role("checkbox").check()
    button(page, "Download Evidence bundle").click()
    expect(bundle).to_contain_text(f"{len(varied.records('policy')) + 1} with contents")
    # As in another tab, or for somebody who was sent the link.
    assert "a.md" not in page.url
    page.evaluate("sessionStorage.clear()")
    page.reload()
    expect(page.get_by_text("Nothing can be downloaded")).to_be_visible()
    expect(button(page, "Download CSV")).to_be_disabled()
    page.goto(page.url.replace("#/export", "#/search"))
    expect(page.get_by_text("This address lacks a text, file")).to_be_visible()
    expect(rows).to_have_count(0)


@in_both_browsers
def test_every_view_works_on_a_log_whose_last_record_was_edited_and_says_so(serve, profile):
    daemon = with_reviewer(serve(POLICY))
    page = profile().enrol(new_link(daemon, "rita"))
    expect(page.get_by_text("No calls in this period")).to_be_visible()
    banner = page.locator(".banner", has_text="The log failed verification")
    expect(banner).to_have_count(0)
    first = daemon.check("look", {"city": "Zürich"})["record"]
    edit(daemon, daemon.check("drop")["record"], b'"deny"', b'"allow"')
    for path, shown in {
        "search/contents/yes": "Zürich",
        "search/count_by/tool": "this answer proves nothing",
        "overview": "These figures prove nothing",
        "sessions": "s1",
        "timeline/default/s1": "Zürich",
        f"records/{first}": "Zürich",
        "people": "rita",
        "verification": "This log has no witness",
    }.items():
        visit(page, daemon, path)
        expect(page.locator("main")).to_contain_text(shown)
        expect(banner).to_be_visible()
    button(page, "Check the decisions").click()
    expect(page.get_by_role("region", name="Decisions")).to_contain_text("not as it was signed")
    daemon.stop(kill=True)


def test_a_witness_its_unwitnessed_tail_and_its_alarm_are_shown(serve, profile, tmp_path):
    with contextlib.ExitStack() as cleanup:
        witness = LiteWitness(tmp_path, cleanup)
        table = f'[[witness]]\nurl = "{witness.url}"\nkey = "{witness.key}"\nevery_seconds = 3600\n'
        daemon = with_reviewer(serve(POLICY + table, args=("--listen", "127.0.0.1:0")))
        witness.admit(daemon.cli("audit", "key").out.strip())
        daemon.data("audit", "witnesses", "--send")
        page = profile().enrol(new_link(daemon, "rita"))
        visit(page, daemon, "verification")
        expect(page.locator("tbody tr")).to_contain_text("Cosigning")
        expect(page.get_by_text("No witness has yet seen the last 1 of")).to_be_visible()

        daemon.args = ("--listen", console_url(daemon).removeprefix("http://"))
        daemon.stop()
        older = copy_home(daemon, "older")
        daemon.start()
        for _ in range(10):
            daemon.check("look")
        daemon.stop()
        daemon.home = older
        daemon.start().cli("audit", "witnesses", "--send")
        page.reload()
        expect(page.get_by_text("Alarm: the log may have been rolled back")).to_be_visible()
