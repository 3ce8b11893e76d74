"""A command that fails changes nothing, and none reports success for a name that does not exist."""

import contextlib
import shutil
import sqlite3

from browser import Signer, console_url, new_link
from harness import eventually
from named import Agent
from people import b64, enrol, refused, vote
from person import Person

POLICY = '[[rule]]\nid = "pay"\ntool = "pay"\nverdict = "ask"\n[storage]\nsize_mb = 32\n'
# Records of attempts, and of the passing of time, change nothing.
TRACES = {"access", "policy_refused", "erase_refused", "heartbeat"}
TABLES = ["roster", "requests", "votes", "grants", "agents", "secrets", "holds", "halts", "sessions"]


def state_of(daemon):
    with contextlib.closing(sqlite3.connect(f"file:{daemon.home}/audit.db?mode=ro", uri=True)) as database:
        tables = {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in TABLES}
    files = {
        path: path.read_bytes() for name in ("keys/approvers", "stopped") for path in (daemon.home / name).iterdir()
    }
    records = [one for one in daemon.records() if one["kind"] not in TRACES and one.get("state") != "refused"]
    return tables, files, records


def tree(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_each_refused_command_leaves_all_as_it_was(serve):
    daemon = serve(POLICY, {"bad.toml": "[[rule]]\nid = 1", "short": "abc"})
    enrol(daemon, "sam", "--groups", "sre")
    old_key = daemon.data("approvers", "list")[1]["keys"][0]["key"]
    daemon.data("approvers", "revoke", "sam")
    dana = enrol(daemon, "dana", "--groups", "sre")
    vote(daemon, daemon.check("pay"), *dana, "--grant", "command")
    held = daemon.check("pay", {"n": 2})["approval"]
    Agent(daemon, "ann")
    daemon.data("audit", "hold", "--all", "--why", "a case")
    daemon.policy.write_text("nonsense")
    before = state_of(daemon)

    for line in [
        f"approvers add sam --public-key {old_key}",
        "approvers add sam --public-key junk",
        "approvers add newcomer --public-key junk",
        f"approvers add dana --groups other --public-key {old_key}",
        "approvers add dana --roles review --user 0",
        "approvers key sam",
        "approvers key dana --passphrase-file short",
        "approvers revoke nobody",
        "approvers revoke dana --key 0000000000",
        f"approvals approve {held} --grant destination",
        f"approvals approve {held} --grant command --until 90d",
        "grants revoke nothing",
        "agents create bob --policy bad.toml",
        "agents set ann --owner dana --policy bad.toml",
        "agents rotate-token bob",
        "agents delete ann --yes",
        "secrets set TOKEN --to api.example --agent bob",
        "secrets remove TOKEN",
        "secrets list --agent bob",
        "storage delete bob --yes",
        "storage delete ann --yes",
        "sessions clear nothing",
        "files clear nothing",
        "audit hold --agent bob --why typo",
        "audit release nothing --why typo",
        "audit erase --session s1 --why held",
        "audit clear-alarm 1 --why none",
        "stop --agent bob",
        "stop --agent=",
        "resume --agent bob",
        "console --as sam",
        "policy reload",
    ]:
        done = daemon.cli(*line.split(), stdin=b"a-long-enough-value")
        assert done.returncode in (1, 2, 3) and done.err, line
    assert state_of(daemon) == before

    # The same line can be run again and again.
    for _ in range(2):
        (sam,) = daemon.data("approvers", "add", "sam", "--public-key", b64(bytes(range(32))))
        assert [key["label"] for key in sam["keys"]] == ["fleet"]


def test_revoking_a_key_ends_what_it_signed_and_unused_links_and_no_more(serve):
    daemon = serve(POLICY)
    first = enrol(daemon, "dana")
    second = [*first, "--key", daemon.root / "second.key"]
    daemon.data("approvers", "key", "dana", *second[2:])
    for number, key in enumerate((first, second)):
        vote(daemon, daemon.check("pay", {"n": number}), *key, "--grant", "command")
    hers, mine = new_link(daemon, "dana"), new_link(daemon)
    key = daemon.data("approvers", "list")[0]["keys"][0]
    assert key["in_force"] == {"approvals": 1, "grants": 1}
    assert "1 grants and 1 unused approvals" in daemon.cli("approvers", "revoke", "dana", "--key", key["id"]).out
    assert [daemon.check("pay", {"n": n})["verdict"] for n in (0, 1, 1)] == ["ask", "allow", "allow"]
    browser = Signer(console_url(daemon))
    assert [browser.enrol(link).status for link in (hers, mine)] == [401, 200]

    # An enrolment that is refused does not use its link up.
    link = new_link(daemon, "dana")
    assert [one.enrol(link).status for one in (browser, Signer(console_url(daemon)))] == [400, 200]
    assert daemon.data("audit", "recompute")[-1]["ok"]


def test_a_copy_that_fails_half_way_is_taken_back(serve):
    daemon = serve(POLICY, {"in/a": "old", "in/z/kept": "old", "new/a": "new", "new/m/n": "new", "new/z": "a file"})
    Agent(daemon, "ann")
    daemon.data("storage", "copy-in", "ann", "in/.", "one")
    daemon.data("storage", "copy-in", "ann", "new/.", "two")
    before = tree(daemon.workspace / "in")

    def stored():
        shutil.rmtree(daemon.workspace / "out", ignore_errors=True)
        daemon.data("storage", "copy-out", "ann", "one/.", "out")
        return tree(daemon.workspace / "out")

    assert refused(daemon.cli("storage", "copy-in", "ann", "new/.", "one", "--replace"), "one/z")
    assert refused(daemon.cli("storage", "copy-out", "ann", "two/.", "in", "--replace"), "in/z")
    assert stored() == tree(daemon.workspace / "in") == before

    with contextlib.closing(daemon.connect("operator.sock")) as leaver:
        leaver.call("storage.copy_in", agent="ann", path="one/deep", name="folder", into_folder=True)
        leaver.call("storage.next", pieces=[{"kind": "folder", "path": "", "mode": 0o755}])
        assert "deep/folder" in stored()
    eventually(lambda: stored() == before)

    daemon.data("storage", "copy-in", "ann", "new/a", "one", "--replace")
    assert stored() == before | {"a": "new"}


def test_a_backup_that_fails_leaves_nothing_behind(serve):
    daemon = serve(files={"vault/theirs": "kept"})
    (daemon.workspace / "empty").mkdir()
    before = tree(daemon.workspace)
    assert "not empty" in daemon.cli("audit", "backup", "new/monday", "--keys", "vault").err
    (daemon.home / "policy.toml").mkdir()
    for folder in ("empty", "new/monday"):
        assert "policy.toml" in daemon.cli("audit", "backup", folder).err
    assert tree(daemon.workspace) == before


def test_an_init_that_cannot_write_one_file_puts_the_others_back(scratch):
    person = Person(scratch)
    person.write(".claude/settings.json", {"model": "mine"})
    # A link into a folder that cannot be made is found out only by trying.
    (person.folder / ".gemini").mkdir()
    (person.folder / ".gemini/settings.json").symlink_to("/proc/nowhere/settings.json")
    before = person.files()
    assert "nothing was changed" in person.init("claude", "codex", "gemini", code=3).err
    assert person.files() == before and not (person.home / "policy.toml").exists()
    person.init("claude")
    person.init("--undo")
    assert person.files() == before
