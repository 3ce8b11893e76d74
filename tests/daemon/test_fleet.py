"""Many hosts' logs in PostgreSQL: shipping, querying, and verifying what is not trusted."""

import shutil

import pytest
from harness import eventually
from people import refused

pytest_plugins = ["fleet"]
MARKER = "payload-marker-93ad"


def rows_of(fleet, host):
    return fleet.bodies(host).splitlines()


def is_whole(fleet, host):
    return len(rows_of(fleet, host)) == len(host.records())


@pytest.fixture
def pair(fleet):
    hosts = fleet.host("web1"), fleet.host("web2")
    for host in hosts:
        for tool in ("look", "drop", "pay"):
            host.check(tool, {"text": MARKER}, session=f"{host.name}'s \\t\"é")
        assert fleet.ship(host).returncode == 0
    return hosts


def test_query_and_status_span_hosts_and_no_payload_is_shipped(fleet, pair):
    desk, (web1, web2) = fleet.desk(), pair
    assert [one["host"] for one in desk.data("query", "--verdict", "DENY")] == ["web1", "web2"]
    for filters in (
        ["--kind", "decision"],
        ["--rule", "pay"],
        ["--deciding-rule", "pay"],
        ["--verdict", "allow"],
        ["--session", "web2's \\t\"é"],
        ["--from", "1h", "--score", "0"],
    ):
        found = desk.data("query", "--host", "web2", *filters)
        assert found and [one["index"] for one in found] == [
            one["index"] for one in web2.data("audit", "query", *filters)
        ]
    assert desk.data("query", "--tool", "x' OR true --") == [] and desk.cli("query", "--text", "a").returncode == 2
    for filters in (["--verdict", "watched"], ["--verdict", "unjudged"], ["--would", "ask"]):
        assert desk.data("query", *filters) == []
    assert desk.cli("query", "--verdict", "ask", "--approver", "sam").returncode == 2
    first, _ = desk.data("status")
    assert (first["host"], first["records"], first["behind"]) == ("web1", len(web1.records()), 0)
    assert len(desk.data("query", "--policy", first["policy"][:12], "--kind", "decision")) == 6
    assert fleet.database.sql("SELECT count(*) FROM interlock.decisions WHERE verdict = 'ask' AND NOT confined") == "2"
    assert MARKER not in fleet.database.sql("TABLE interlock.records") and desk.problems() == {}


def test_shipping_resumes_exactly_after_kills_cuts_and_a_crash_of_the_database(fleet, postgres):
    host = fleet.host("web1")
    shipper = fleet.keep_shipping(host)
    second = fleet.keep_shipping(host)
    for fault in (fleet.database.cut_connections, shipper.kill, postgres.crash):
        for number in [host.client.start("check", session="s1", tool="look") for _ in range(100)]:
            host.client.finish(number)
        fault()
    assert host.check("look")["verdict"] == "allow"
    host.data("audit", "rotate-key")
    host.check("look")
    postgres.start()
    eventually(lambda: is_whole(fleet, host))
    assert second.poll() is None and fleet.desk().problems() == {}


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ("UPDATE interlock.records SET body = replace(body, 'deny', 'allow') WHERE host = 1", "bad_record"),
        ("UPDATE interlock.records SET verdict = 'allow' WHERE host = 1 AND verdict = 'deny'", "bad_column"),
        ("DELETE FROM interlock.records WHERE host = 1 AND verdict = 'deny'", "bad_record"),
        ("DELETE FROM interlock.records WHERE host = 1 AND verdict = 'ask'", "truncated"),
        ("DELETE FROM interlock.records WHERE host = 1; DELETE FROM interlock.checkpoints WHERE host = 1", "truncated"),
        (
            "UPDATE interlock.checkpoints SET note = (SELECT note FROM interlock.checkpoints WHERE host = 2)",
            "bad_checkpoint",
        ),
        ("UPDATE interlock.hosts SET key = (SELECT key FROM interlock.hosts WHERE id = 2)", "bad_key"),
        ("DELETE FROM interlock.hosts WHERE id = 1", "missing"),
    ],
)
def test_verify_catches_an_edit_of_the_database(fleet, pair, edit, problem):
    desk = fleet.desk()
    assert desk.problems() == {}
    fleet.database.sql(edit)
    assert desk.problems() == {"web1": [problem]}


def test_verify_reports_a_host_that_is_unpinned_or_silent(fleet, pair):
    desk = fleet.desk()
    desk.data("pin", pair[0].cli("audit", "key").out.strip())
    assert desk.problems("--pinned-only") == {"web2": ["unpinned"]}
    assert desk.problems("--silent-after", "0s", "--host", "web1") == {"web1": ["silent"]}


@pytest.mark.parametrize("problem", ["rolled_back", "forked"])
def test_a_host_that_went_back_ships_nothing_and_is_reported(fleet, problem):
    host = fleet.host("web1")
    host.stop()
    shutil.copytree(host.home, host.root / "earlier")
    host.start().check("drop")
    host.stop()
    fleet.ship(host)
    before = fleet.bodies(host)
    shutil.rmtree(host.home)
    (host.root / "earlier").rename(host.home)
    if problem == "forked":
        host.start()
        for _ in range(5):
            host.check("look")
    assert fleet.ship(host).returncode == 1 and fleet.bodies(host) == before
    assert fleet.desk().problems() == {"web1": [problem]}


def test_a_host_can_only_append_its_own_rows_and_a_reviewer_only_read(fleet):
    desk, database = fleet.desk(), fleet.database
    desk.data("setup")
    for login, role in (("one", "host"), ("two", "host"), ("rita", "reviewer")):
        database.sql(f"CREATE ROLE {login} LOGIN IN ROLE interlock_{role}")
    web1, web2 = fleet.host("web1"), fleet.host("web2")
    assert fleet.ship(web1, url=database.url_of("one")).returncode == 0
    assert fleet.ship(web2, url=database.url_of("two")).returncode == 0
    refused(fleet.ship(web1, url=database.url_of("two")), "not enrolled by the login two")
    refused(fleet.ship(web1, url=database.url_of("rita")), "permission denied")
    size = len(rows_of(fleet, web1))
    append = "INSERT INTO interlock.records (host, idx, time, body) VALUES (1, {}, now(), '')"
    changes = ["DELETE FROM interlock.records", "UPDATE interlock.hosts SET key = ''", "TRUNCATE interlock.records_0"]
    forbidden = [(login, change) for login in ("one", "rita") for change in changes]
    forbidden += [("two", append.format(size)), ("rita", append.format(size)), ("one", append.format(size + 1))]
    forbidden += [("one", "TABLE interlock.events"), ("rita", "TABLE interlock.requests")]
    assert [pair for pair in forbidden if database.attempt(pair[1], pair[0]).returncode == 0] == []
    assert (
        desk.problems("--db", database.url_of("rita")) == {}
        and len(desk.data("status", "--db", database.url_of("rita"))) == 2
    )
    assert database.attempt(append.format(size), "one").returncode == 0


def test_the_database_must_declare_the_homes_region(fleet):
    host = fleet.host("web1", 'region = "eu"')
    for options in ([], ["--region", "us"]):
        done = fleet.ship(host, *options)
        assert done.returncode == 2 and 'region is "eu"' in done.err
    assert fleet.desk().data("status") == []
    assert fleet.ship(host, "--region", "EU").returncode == 0 and fleet.desk().data("status")[0]["region"] == "eu"


def test_errors_name_the_cause_and_never_the_password(fleet, scratch):
    host = fleet.host("web1")
    for url, code in ((f"postgresql://u:hunter22@/x?host={scratch}", 3), ("postgresql://u:hunter22@@/x", 2)):
        done = fleet.ship(host, url=url)
        assert done.returncode == code and "database" in done.err and "hunter22" not in done.err
    fleet.ship(host)
    fleet.database.sql("UPDATE interlock.format SET version = 99")
    refused(fleet.ship(host), "upgrade")
