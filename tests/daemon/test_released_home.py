"""What the first release stored opens whole."""

import contextlib
import lzma
import sqlite3
import subprocess

import pytest
from harness import ROOT, Daemon
from people import vote

pytest_plugins = ["fleet"]
STORED = ROOT / "tests/homes/0.1.0"
KINDS = """access agent alarm alarm_cleared approval clear connection decision define deletion end enrol erase
erase_refused erased file_labels grant halt heartbeat hold inherit master_key origin outcome planted policy
policy_refused prompt read replay report restore resume revoke rotate secret signoff start stop storage"""


@pytest.fixture
def daemon(scratch):
    old = Daemon(scratch / "old")
    old.home.mkdir()
    subprocess.run(["tar", "-xf", STORED / "home.tar.xz", "-C", old.home], check=True)
    old.policy.write_text((old.home / "policy.toml").read_text())
    with contextlib.closing(sqlite3.connect(old.home / "audit.db")) as database, database:
        for table, column in (("requests", "expires"), ("grants", "until")):
            database.execute(f"UPDATE {table} SET {column} = max({column}, (unixepoch() + 3600) * 1000)")
    yield old
    old.stop()


def test_it_has_every_kind_of_record_that_the_release_wrote(daemon):
    assert sorted({one["kind"] for one in daemon.records()}) == KINDS.split()


def test_its_log_verifies_and_recomputes_and_its_state_carries_on(daemon):
    before = daemon.cli("audit", "export").out
    assert daemon.data("audit", "recompute")[-1]["ok"]
    daemon.start()
    assert daemon.cli("audit", "export").out.startswith(before) and daemon.labels("heir")[1] == 80

    labelled = {one["path"].rsplit("/", 1)[1]: one["data"] for one in daemon.data("files", "list", "/tmp")}
    assert labelled["copy.txt"] == 90 and "page.txt" in labelled
    # A grant is for one policy, and the default pack has changed.
    assert (daemon.records("grant")[-1]["state"], daemon.records("grant")[-1]["cause"]) == ("void", "policy")
    (pay,) = (one for one in daemon.data("approvals", "list") if one["call"].startswith("pay"))
    assert vote(daemon, {"approval": pay["id"]}, "--as", "sam").returncode == 0
    assert daemon.client.call("wait", approval=pay["id"])["state"] == "approved"
    token = (STORED / "builder.token").read_text().strip()
    inside = daemon.client.call("exec", token=token, session="new", command="cat note.txt; test -n $SHOP_TOKEN")
    assert (inside["stdout"], inside["exit_code"]) == ("kept\n", 0)
    assert [one["secret"] for one in daemon.data("secrets", "list")] == ["SHOP_TOKEN"]
    assert daemon.data("audit", "verify")[0]["ok"] and daemon.data("audit", "recompute")[-1]["ok"]


def test_its_fleet_database_verifies_and_takes_the_records_that_follow(daemon, fleet):
    fleet.database.sql(lzma.decompress((STORED / "fleet.sql.xz").read_bytes()).decode())
    desk = fleet.desk()
    desk.data("setup")
    desk.data("pin", daemon.cli("audit", "key").out.strip())
    assert desk.problems() == {"web1": ["silent"]}
    daemon.start().name = "web1"
    daemon.check("drop", session="later")
    assert fleet.ship(daemon).returncode == 0 and desk.problems() == {}
    assert len(desk.data("query", "--tool", "drop")) == 2
