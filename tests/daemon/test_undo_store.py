"""The shadow store: its records, crashes, its cap and expiry, erasure, and whose it is. These need root."""

import contextlib
import grp
import os
import random
import shutil
import subprocess
import time

import pytest
from harness import BINARY, PATIENCE, eventually, hung_log
from named import Agent, files_with
from people import ask
from test_files import take_listener
from test_machines import AS_NOBODY, NOBODY, reachable  # noqa: F401
from toy import Toy
from undoing import conflicts, packs, read, run, steps, tree, undo

MARKER = "a-name-and-a-content-that-must-not-show"


def who_changed(daemon, name):
    found = daemon.data("audit", "query", "--file", name)
    return [(one["kind"], one["session"]) for one in found if one["kind"] != "decision"]


def test_a_reviewer_finds_who_changed_a_file(serve):
    daemon = serve(files={"src/a": "one", "read": "x"})
    run(daemon, "cat read; echo two > src/a", session="writer")
    run(daemon, "(until [ -e go ]; do sleep 0.05; done; echo x > late; sleep 300) &", session="server")
    daemon.write("go", "")
    assert eventually(lambda: who_changed(daemon, "late")) == [("written", "server")]
    undone = undo(daemon, "--session", "writer")
    assert who_changed(daemon, daemon.workspace / "src/a") == [("outcome", "writer"), ("undo", "writer")]
    assert who_changed(daemon, "read") == []
    assert [(one["undo"], one["files"]) for one in daemon.records("undone")] == [(undone["record"], 1)]


def test_a_confined_agents_changes_are_under_its_tool_calls_while_it_runs(serve, scratch):
    ann = Toy(serve, scratch, "[undo]\nsize_mb = 4", {"a": "one"})
    daemon = ann.daemon
    argv = ann.argv("""
        import time
        write("a", "two")
        read("a")
        bash("head -c 300K /dev/urandom > fills-a-pack")
        bash("true > a")
        bash("rm a; echo three > b")
        while not os.path.exists("go"):
            time.sleep(0.05)
    """)
    with subprocess.Popen([BINARY, "--home", daemon.home, *argv], cwd=daemon.workspace, env=ann.env) as agent:
        try:
            eventually(lambda: "written" in dict(who_changed(daemon, "b")))
            first, _, second, emptying, third = (call["index"] for call in ann.calls())
            assert [one["decision"] for one in daemon.records("written")][-1] == third
            assert steps(daemon) == {
                first: {"a": "modified"},
                second: {"fills-a-pack": "added"},
                emptying: {"a": "modified"},
                third: {"a": "deleted", "b": "added"},
            }
        finally:
            daemon.write("go", "")
        assert agent.wait(PATIENCE) == 0
    assert daemon.records("outcome")[-1]["files"] == 3 and len(packs(daemon)) == 2
    undo(daemon, "--to", emptying)
    assert read(daemon, "a") == "two" and not (daemon.workspace / "b").exists()


def test_past_a_few_thousand_files_their_folder_is_recorded(serve):
    daemon = serve(files={f"many/{number}": "" for number in range(5100)})
    assert run(daemon, "mv many more; touch one")["changed"]["files"] == 10201
    assert who_changed(daemon, "many/77") == who_changed(daemon, "one") == [("outcome", "s1")]
    assert undo(daemon)["files"] == 10201 and os.listdir(daemon.workspace) == ["many"]


def test_nothing_is_undone_before_its_record_is_durable(serve):
    daemon = serve(files={"a": "one"})
    run(daemon, "rm a")
    with contextlib.closing(daemon.connect("operator.sock")) as operator:
        with hung_log(daemon):
            asked = operator.start("changes.undo", session="s1")
            operator.call("whoami")
            assert not (daemon.workspace / "a").exists()
        assert operator.finish(asked)["files"] == 1


def test_a_command_that_a_crash_cut_off_can_be_undone(serve):
    daemon = serve(files={"a": "one", "b": "one", "c": "one"})
    text = "rm a; echo two | tee b c; while :; do date >> log; done"
    daemon.client.start("exec", session="s1", cwd=str(daemon.workspace), command="bash -s", stdin=text)
    eventually((daemon.workspace / "log").exists)
    daemon.stop(kill=True)
    # The owner's edit is told from the command's by its time.
    time.sleep(0.5)
    daemon.write("c", "mine")
    daemon.start()
    assert who_changed(daemon, "b") == [("outcome", "s1")]
    assert list(conflicts(undo(daemon, code=1))) == ["c"]
    assert {path.name: path.read_text() for path in daemon.workspace.iterdir()} == {"a": "one", "b": "one", "c": "mine"}


def test_an_undo_that_a_crash_cut_off_is_finished_by_the_next(serve):
    daemon = serve(files={f"{folder}/{number}": f"{number}" for folder in "ab" for number in range(40)})
    before = tree(daemon.workspace)
    run(daemon, "rm -r a b; echo file > b; echo new > c")
    after = tree(daemon.workspace)
    kill = ["-e", "trace=renameat,renameat2", "-e", "inject=renameat,renameat2:signal=KILL:when=20"]
    with subprocess.Popen(["strace", "-f", *kill, "-p", str(daemon.process.pid)], stderr=subprocess.PIPE) as tracer:
        assert b"attached" in tracer.stderr.readline()
        assert daemon.cli("undo", "--yes").returncode == 3
        tracer.communicate()
    daemon.restart()
    assert tree(daemon.workspace) not in (before, after) and "cut short" in daemon.cli("changes").out
    undo(daemon)
    assert tree(daemon.workspace) == before
    undo(daemon, "--to", daemon.records("undo")[0]["index"])
    assert tree(daemon.workspace) == after


def test_what_does_not_fit_is_never_said_to_be_undoable(serve):
    daemon = serve("[undo]\nsize_mb = 4", {"small": "one"})
    (daemon.workspace / "large").write_bytes(random.Random(1).randbytes(2 << 20))
    for text in ("rm large small", "head -c 2M /dev/urandom > made"):
        changed = run(daemon, text)["changed"]
        assert not changed["undoable"] and "size_mb" in changed["problem"]
    assert "large  (no copy could be kept)" in daemon.cli("changes").out
    assert conflicts(undo(daemon, code=1)).keys() == {"large", "made"}
    assert sorted(os.listdir(daemon.workspace)) == ["made", "small"]


def test_nor_is_what_would_fill_the_disk_and_on_a_full_one_nothing_runs(serve):
    daemon = serve(files={"small": "one", "last": "one"})
    (daemon.workspace / "large").write_bytes(random.Random(1).randbytes(1900 << 10))
    store = daemon.home / "undo"
    store.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", store], check=True)
    try:
        assert not run(daemon, "rm large small")["changed"]["undoable"]
        with contextlib.suppress(OSError):
            (store / "filler").write_bytes(bytes(2 << 20))
        assert "No space left" in daemon.cli("undo", "--yes").err and os.listdir(daemon.workspace) == ["last"]
        assert "could not be kept" in daemon.exec("rm last", session="other")["message"]
        (store / "filler").unlink()
        assert list(conflicts(undo(daemon, code=1))) == ["large"] and read(daemon, "small") == read(daemon, "last")
    finally:
        subprocess.run(["umount", "--lazy", store], check=True)


def test_nor_is_what_could_not_even_be_noted(serve):
    daemon = serve("[undo]\nsize_mb = 1")
    assert not run(daemon, "touch {1..2500}")["changed"]["undoable"]
    assert "was full" in daemon.cli("changes").out
    later = run(daemon, "touch later")
    assert later["changed"]["undoable"] and undo(daemon, "--to", later["record"])["files"] == 1


def test_nor_is_anything_where_another_program_has_the_seccomp_listener(serve):
    daemon = serve(files={"a": "one"}, preexec_fn=take_listener, close_fds=False)
    changed = run(daemon, "rm a")["changed"]
    assert not changed["undoable"] and "Nothing was kept" in changed["problem"]
    assert "Nothing was kept" in daemon.cli("changes").out and undo(daemon, code=1)["files"] == 0


def test_the_oldest_changes_give_way_at_the_cap(serve):
    daemon = serve("[undo]\nsize_mb = 2")
    records = [run(daemon, f"head -c 300K /dev/urandom > {number}")["record"] for number in range(9)]
    du = ["du", "-sb", daemon.home / "undo"]
    eventually(lambda: int(subprocess.run(du, capture_output=True, check=False).stdout.split()[0]) <= 2 << 20)
    assert records[0] not in steps(daemon) and "have expired" in daemon.cli("changes").out
    assert undo(daemon, "--to", records[-1])["problems"] == []


@pytest.mark.parametrize("policy", ["undo.days = 2", "retention.payload_days = 2"])
def test_changes_expire_and_a_session_that_changed_nothing_leaves_nothing(serve, policy):
    daemon = serve(policy)
    for session, text in (("old", "touch a"), ("recent", "touch b"), ("idle", "ls")):
        run(daemon, text, session=session)
    daemon.stop()
    for pack, days in zip(packs(daemon), (2.1, 1.9), strict=True):
        os.utime(pack, (0, time.time() - days * 86400))
    daemon.start()
    eventually(lambda: len(list(daemon.home.glob("undo/[0-9]*"))) == 1)
    assert "nothing is kept" in daemon.cli("undo", "--session", "old", "--yes").err and undo(daemon)["files"] == 1


def test_the_store_is_encrypted_and_damage_to_it_is_told(serve):
    daemon = serve(files={MARKER: MARKER * 1000, "other": "x"})
    run(daemon, "rm *")
    daemon.stop()
    assert files_with(daemon.home, MARKER.encode()) == []
    (pack,) = packs(daemon)
    whole = pack.read_bytes()
    pack.write_bytes(whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:])
    daemon.start()
    assert "damaged" in conflicts(undo(daemon, code=1))[MARKER] and os.listdir(daemon.workspace) == ["other"]


@pytest.mark.parametrize("is_running", [True, False])
def test_it_goes_with_an_erasure(serve, is_running):
    daemon = serve(files={"a": "one"})
    run(daemon, "rm a")
    run(daemon, "touch b", session="other")
    if not is_running:
        daemon.stop()
    daemon.data("audit", "erase", "--session", "s1", "--why", "asked")
    assert len(packs(daemon)) == 1


@pytest.mark.parametrize("deletion", ["storage", "agents"])
def test_an_agents_own_storage_is_undone_and_its_copies_go_with_it(serve, deletion):
    daemon = serve()
    agent = Agent(daemon, "builder")
    agent.output("mkdir src; echo one > src/a")
    wreck = agent.exec("rm -r src")
    assert wreck["changed"]["paths"] == ["src/a"]
    daemon.restart(kill=False)
    undo(daemon, "--session", "s1", "--to", wreck["record"], "src")
    assert agent.output("echo two >> src/a; touch src/b; cat src/a") == "one\ntwo\n"
    daemon.data(deletion, "delete", "builder", "--yes")
    assert packs(daemon) == []


@pytest.mark.usefixtures("reachable")
def test_under_a_root_daemon_an_undo_has_its_users_rights_and_is_theirs_alone(serve):
    group = grp.getgrgid(NOBODY.pw_gid).gr_name
    args = ["--agent-group", group, "--default-agent", "on", "--operator-group", group]
    daemon = serve(files={"a": "one", "sub/b": "one", "roots": "for root"}, args=args)
    subprocess.run(["chown", "-R", "nobody", daemon.workspace], check=True)
    run(daemon, "rm roots", session="roots")
    assert daemon.cli("run", "--session", "own", "--", "sh", stdin=b"rm a sub/b", **AS_NOBODY).returncode == 0
    assert "not enrolled" in daemon.cli("changes", **AS_NOBODY).err
    daemon.data("approvers", "add", "nina", "--user", NOBODY.pw_uid, "--roles", "administer")
    assert "role review" in daemon.cli("changes", "--session", "roots", **AS_NOBODY).err
    daemon.data("approvers", "add", "nina", "--roles", "administer,review")
    assert "deleted   roots" in daemon.cli("changes", "--session", "roots", **AS_NOBODY).out
    assert "only that user" in daemon.cli("undo", "--session", "roots", "--yes", **AS_NOBODY).err

    shutil.chown(daemon.workspace / "sub", "root")
    assert "Permission denied" in conflicts(undo(daemon, "--session", "own", code=1, **AS_NOBODY))["sub/b"]
    assert (daemon.workspace / "a").owner() == "nobody" and read(daemon, "a") == "one"
    assert list(conflicts(ask(daemon, "changes.undo", session="own"))) == ["sub/b"]
    undo(daemon, "--session", "roots")
    assert (daemon.workspace / "roots").owner() == "nobody"


def test_an_agent_may_run_neither(serve):
    daemon = serve()
    assert [daemon.shell(f"interlock {name}")["verdict"] for name in ("undo --yes", "changes")] == ["deny"] * 2
