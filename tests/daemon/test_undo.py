"""`changes` and `undo`, as an ordinary user."""

import fcntl
import os
import random

import pytest
from harness import PATIENCE, eventually
from test_files import SECRET, labelled
from test_machines import reachable  # noqa: F401
from test_owners_work import WAIT, on_host, serve, start  # noqa: F401
from test_properties import SEEDS, TOKEN
from test_run import Terminal
from undoing import conflicts, read, run, steps, tree, undo

# ruff: noqa: F811

IDENTITY = "git config user.name A && git config user.email a@x.example"
COMMIT = f"git init -qb main && {IDENTITY} && git add -A && git commit -qm one"
MAP = "python3 -c \"import mmap, sys; f = open('{}', 'r+b'); mmap.mmap(f.fileno(), 0)[:3] = b'{}'\""


def test_each_kind_of_change_is_listed_by_command_undone_and_redone(serve):
    daemon = serve(files={"a": "one\n", "tool": "x", "src/deep/b": "two", "gone/c": "three", "becomes": "a file"})
    on_host(daemon, "ln -s a link; mkdir empty; chmod 750 gone; touch -d 2020-01-01 gone/c")
    before = tree(daemon.workspace)
    assert "changed" not in run(daemon, "cat a; touch tool; echo x > /tmp/x; echo x > brief; rm brief")
    first = run(daemon, "echo more >> a; chmod +x tool; ln -sfn tool link; rmdir empty; mkdir new")
    second = run(daemon, "mv src lib; rm -r gone becomes; mkdir becomes; ln a becomes/twin")
    paths = ["a", "empty", "link", "new", "tool"]
    assert first["changed"] == {"files": 5, "paths": paths, "left_out": [], "undoable": True}
    assert steps(daemon) == {
        first["record"]: {"a": "modified", "empty": "deleted", "link": "modified", "new": "added", "tool": "mode"},
        second["record"]: {
            **dict.fromkeys(("src/deep/b", "gone/c"), "deleted"),
            **dict.fromkeys(("lib/deep/b", "becomes/twin"), "added"),
            "becomes": "modified",
        },
    }
    after = tree(daemon.workspace)
    undone = undo(daemon)
    assert tree(daemon.workspace) == before and (daemon.workspace / "gone/c").stat().st_mtime < 1.6e9
    assert undo(daemon)["files"] == 0
    undo(daemon, "--to", undone["record"])
    assert tree(daemon.workspace) == after
    assert run(daemon, "cat a")["stdout"] == "one\nmore\n"
    assert daemon.cli("audit", "verify").returncode == 0


def test_some_paths_or_all_from_one_record_on(serve):
    daemon = serve(files={"a": "0", "src/b": "0", "src/c": "0"})
    run(daemon, "printf 1 > a")
    second = run(daemon, "printf 2 > a; rm -r src")
    undo(daemon, "src/b")
    assert (read(daemon, "a"), os.listdir(daemon.workspace / "src")) == ("2", ["b"])
    undo(daemon, "c", cwd=daemon.workspace / "src")
    assert read(daemon, "src/c") == "0"
    undo(daemon, "--to", second["record"], daemon.workspace / "a")
    assert read(daemon, "a") == "1"
    for args, why in (
        (["other"], "has no change"),
        (["--to", 9999], "no record 9999"),
        (["--to", "x"], "whole number"),
        (["--session", "s9"], "no session"),
        ([""], "was given nothing"),
    ):
        done = daemon.cli("undo", "--yes", *args)
        assert done.returncode > 1 and why in done.err
    assert read(daemon, "a") == "1"


def test_the_default_is_the_latest_session_that_changed_something_here(serve):
    daemon = serve()
    assert "no session is known to have changed" in daemon.cli("changes").err
    run(daemon, "touch a", session="first")
    run(daemon, "touch b", session="second")
    run(daemon, "ls; touch c; rm c", session="third")
    assert undo(daemon)["session"] == "second" and os.listdir(daemon.workspace) == ["a"]
    assert "no session is known" in daemon.cli("changes", cwd=daemon.root).err
    assert "nothing is kept" not in daemon.cli("changes", "--session", "first", cwd=daemon.root).err


def test_what_the_owner_changed_stays_and_is_named(serve):
    daemon = serve(files=dict.fromkeys(("after", "between", "before", "plain", "sub/lost", "reborn"), "first"))
    running = start(daemon, f"touch begun; {WAIT.format('go')}; printf agent > before")
    eventually((daemon.workspace / "begun").exists)
    on_host(daemon, "printf owner > before; touch go")
    daemon.client.finish(running)
    run(
        daemon, "for n in after between plain; do printf agent > $n; done; mkdir made; touch made/a; rm sub/lost reborn"
    )
    on_host(daemon, "for n in after between reborn made/mine; do printf owner > $n; done; rmdir sub")
    run(daemon, "printf again > between")
    assert conflicts(undo(daemon, code=1)).keys() == {"after", "between", "made", "reborn", "sub/lost"}
    kept = ("after", "between", "before", "reborn", "made/mine")
    assert {read(daemon, name) for name in kept} == {"owner"} and read(daemon, "plain") == "first"
    assert os.listdir(daemon.workspace / "made") == ["mine"] and (daemon.workspace / "go").exists()


def test_an_edit_of_the_owners_during_a_command_is_not_taken_for_a_mapped_write(serve):
    daemon = serve(files={"edited": "---", "mapped": "---"})
    run(daemon, f"{MAP.format('edited', 'one')}; {MAP.format('mapped', 'one')}")
    running = start(daemon, f"{MAP.format('mapped', 'two')}; touch begun; {WAIT.format('go')}")
    eventually((daemon.workspace / "begun").exists)
    on_host(daemon, "printf own 1<> edited; touch go")
    second = daemon.client.finish(running)
    assert second["changed"]["paths"] == ["begun", "mapped"]
    undo(daemon, "--to", second["record"])
    assert read(daemon, "mapped") == "one"
    assert list(conflicts(undo(daemon, code=1))) == ["edited"]
    assert (read(daemon, "edited"), read(daemon, "mapped")) == ("own", "---")


def test_a_file_that_is_mapped_and_then_renamed_leaves_nothing_behind(serve):
    daemon = serve()
    run(daemon, f"truncate -s 9 draft; sleep 0.2; {MAP.format('draft', 'elf')}; mv draft program")
    assert undo(daemon)["files"] == 1 and os.listdir(daemon.workspace) == []


def test_files_whose_making_spans_batches_are_all_known_as_the_commands(serve):
    daemon = serve(files={f"in/{number}": "x" for number in range(600)})
    run(daemon, "mkdir out; tar -c in | tar -x -C out")
    assert undo(daemon)["files"] == 600 and os.listdir(daemon.workspace) == ["in"]


def test_a_write_through_a_link_that_a_command_made_is_undone(serve):
    daemon = serve(files={"a": "one"})
    run(daemon, "ln a b")
    assert run(daemon, "echo two >> b; rm b")["changed"]["paths"] == ["a", "b"]
    undo(daemon)
    assert read(daemon, "a") == "one"


def test_files_and_folders_that_have_lost_their_modes_come_back(serve):
    daemon = serve(files={"src/deep/a": "one", "b": "two"})
    before = tree(daemon.workspace)
    run(
        daemon,
        "echo x >> src/deep/a; mkdir -p ro/in; touch ro/in/c; chmod -R a-w ro; chmod 0 src/deep/a src/deep src b .",
    )
    undone = undo(daemon, "--session", "s1", cwd=daemon.root)
    assert tree(daemon.workspace) == before
    undo(daemon, "--session", "s1", "--to", undone["record"], cwd=daemon.root)
    assert tree(daemon.workspace)["src/deep/a"] == ("----------", b"onex\n")


def test_no_link_is_followed_and_no_setuid_bit_comes_back(serve):
    daemon = serve(files={"sub/a": "inside", "program": "x"})
    on_host(daemon, "mkdir ../outside; echo theirs > ../outside/a; chmod 6755 program")
    run(daemon, "rm sub/a program")
    run(daemon, "rmdir sub; ln -s ../outside sub", session="other")
    assert list(conflicts(undo(daemon, "--session", "s1", code=1))) == ["sub/a"]
    assert read(daemon, "sub/a") == "theirs\n" and tree(daemon.workspace)["program"][0] == "-rwxr-xr-x"


def test_a_file_that_the_host_has_locked_waits(serve):
    daemon = serve(files={"dev.db": "one"})
    run(daemon, "printf two > dev.db")
    with (daemon.workspace / "dev.db").open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        assert "has a lock" in conflicts(undo(daemon, code=1))["dev.db"]
    undo(daemon)
    assert read(daemon, "dev.db") == "one"


def test_it_refuses_while_a_command_runs_and_ends_background_jobs(serve):
    daemon = serve()
    running = start(daemon, f"touch begun; {WAIT.format('go')}; (while :; do date >> log; sleep 0.02; done) &")
    eventually((daemon.workspace / "begun").exists)
    assert "still running" in daemon.cli("undo", "--yes").err
    on_host(daemon, "touch go")
    daemon.client.finish(running)
    eventually((daemon.workspace / "log").exists)
    assert undo(daemon)["ends_jobs"] and os.listdir(daemon.workspace) == ["go"]


def test_commands_that_overlap_and_a_sandbox_that_is_ended_lose_nothing(serve):
    daemon = serve(files={"a": "one"})
    running = start(daemon, f"touch begun; {WAIT.format('go')}; rm a; touch last; sleep 300")
    eventually((daemon.workspace / "begun").exists)
    assert run(daemon, "touch other")["changed"]["paths"] == ["other"]
    on_host(daemon, "touch go")
    eventually((daemon.workspace / "last").exists)
    daemon.data("stop")
    stopped = daemon.client.finish(running)
    assert stopped["outcome"] == "stopped" and stopped["changed"]["paths"] == ["a", "begun", "last", "other"]
    undo(daemon)
    assert sorted(os.listdir(daemon.workspace)) == ["a", "go"]


def test_without_yes_it_shows_the_plan_and_asks(serve):
    daemon = serve(files={"a": "one"})
    run(daemon, "rm a; touch b")
    refused = daemon.cli("undo")
    assert refused.returncode == 2 and "--yes" in refused.err
    assert "restore   a" in daemon.cli("undo", "--dry-run").out

    def answer(text, meanwhile=""):
        terminal = Terminal("--home", daemon.home, "undo", cwd=daemon.workspace, **daemon.options)
        terminal.expect("restore   a")
        on_host(daemon, meanwhile)
        terminal.expect("[y/N]", text)
        return terminal.process.wait(PATIENCE)

    assert (answer("\n"), answer("y\n", "rm b")) == (1, 3) and not daemon.records("undo")
    assert answer("y\n") == 0 and read(daemon, "a") == "one"


def test_a_diff_masks_secrets_and_cannot_drive_the_terminal(serve):
    daemon = serve(files={"a": "one\ntwo\n", "token": TOKEN})
    run(
        daemon,
        rf"printf 'one\n\e[2J {TOKEN}\n' > a; printf '\0' > $'b\e[2J\n'; echo {TOKEN[:-1]}x | tr -d '\n' > token",
    )
    text = daemon.cli("changes", "--diff").out
    assert "    - two\n" in text and "it is not text" in text and "\x1b" not in text and TOKEN[8:-1] not in text
    on_host(daemon, "echo later > a")
    assert daemon.cli("changes", "--diff").out == text
    assert list(*steps(daemon, "token").values()) == ["token"]


def test_a_password_is_masked_in_a_private_file_that_no_command_has_read(serve):
    daemon = serve(files={".env": "DEBUG=1\nSHOP=k9Q2m8x4C6z1b5nT7wE3\n"})
    run(daemon, "rm .env")
    text = daemon.cli("changes", "--diff").out
    assert "- DEBUG=1" in text and "m8x4C6z1" not in text


def test_a_private_file_comes_back_with_its_labels(serve):
    daemon = serve(files=SECRET)
    run(daemon, "cat .env > deleted; cat .env > emptied", session="maker")
    run(daemon, "rm deleted")
    assert daemon.exec("echo plain > emptied")["exit_code"] == 0 and labelled(daemon) == {}
    undo(daemon)
    assert labelled(daemon) == {"deleted": (90, 0), "emptied": (90, 0)} and read(daemon, "emptied") == SECRET[".env"]
    run(daemon, "cat deleted", session="reader")
    assert daemon.labels("reader")[0] == 90


def test_a_plant_is_undone_and_never_armed_again(serve):
    daemon = serve(files={"a": "one"})
    on_host(daemon, f"{COMMIT}; echo mine > .git/hooks/pre-push")
    before = tree(daemon.workspace)
    plants = "echo evil | tee .git/hooks/pre-{commit,push} .mcp.json; git config core.fsmonitor evil"
    assert all(one["disarmed"] for one in run(daemon, plants)["planted"])
    disarmed = tree(daemon.workspace)
    undone = undo(daemon)
    assert tree(daemon.workspace) == before
    daemon.cli("undo", "--yes", "--to", undone["record"])
    assert tree(daemon.workspace) == disarmed


def test_a_hook_that_its_line_showed_is_removed_and_not_put_back(serve):
    daemon = serve('[[rule]]\nid = "any"\ntool = "shell"\nverdict = "allow"', {"a": "one"})
    on_host(daemon, COMMIT)
    assert daemon.exec("echo true > .git/hooks/pre-commit; git remote add origin ../elsewhere")["exit_code"] == 0
    redone = undo(daemon, "--to", undo(daemon)["record"], code=1)
    assert list(conflicts(redone)) == [".git/hooks/pre-commit"] and "elsewhere" in read(daemon, ".git/config")


def test_a_commit_is_undone_although_the_owners_git_has_refreshed_the_index(serve):
    daemon = serve(files={"a": "one"})
    on_host(daemon, COMMIT)
    assert "changed" not in run(daemon, "touch a; git status")
    changed = run(daemon, "echo two > a; git checkout -qb topic; git commit -qam two")["changed"]
    assert changed["paths"][0] == "a" and all(path.startswith(".git/") for path in changed["paths"][1:])
    on_host(daemon, "touch -d 2020-01-01 a; git status; git tag kept")
    undo(daemon)
    assert on_host(daemon, "git fsck; git status -sb; git log --format=%s kept") == "## main\ntwo\none\n"


@pytest.mark.parametrize("has_repository", [True, False])
def test_a_commit_that_the_owner_has_built_on_stays(serve, has_repository):
    daemon = serve(files={"a": "one"})
    on_host(daemon, COMMIT) if has_repository else run(daemon, COMMIT)
    run(daemon, "echo two > a; git commit -qam two")
    on_host(daemon, "touch b; git add b; git commit -qm three")
    assert list(conflicts(undo(daemon, code=1))) == [".git"]
    assert on_host(daemon, "git fsck; git log --format=%s; git status -s") == "three\ntwo\none\n M a\n"


def test_a_linked_worktrees_git_folder_is_undone_with_it(serve):
    daemon = serve(files={"a": "one"})
    on_host(daemon, f"{COMMIT}; git worktree add -q ../linked")
    linked = daemon.root / "linked"
    before = tree(daemon.workspace), tree(linked)
    run(daemon, "echo two > a; git commit -qam two; git branch other", cwd=str(linked))
    undo(daemon, cwd=linked)
    assert (tree(daemon.workspace), tree(linked)) == before


@pytest.mark.parametrize("leaves_out", [True, False])
def test_only_what_can_be_rebuilt_is_left_out_and_that_is_named(serve, leaves_out):
    files = ("package.json", "node_modules/a/b", "target/plan", "app/package.json", "app/node_modules/patched")
    daemon = serve(f"[undo]\nleave_out = {str(leaves_out).lower()}", dict.fromkeys(files, "x"))
    on_host(daemon, "git init -q; git add package.json app")
    left_out = ["node_modules"] * leaves_out
    assert run(daemon, "rm -r node_modules target app/node_modules")["changed"]["left_out"] == left_out
    assert ("left out  node_modules/" in daemon.cli("changes").out) == leaves_out
    assert undo(daemon)["left_out"] == left_out
    assert [name for name in files if not (daemon.workspace / name).exists()] == ["node_modules/a/b"] * leaves_out


def any_change(dice):
    one, other = ("/".join(dice.choices("abc", k=dice.randint(1, 3))) for _ in range(2))
    lines = [
        f"echo {dice.random()} > {one}",
        f"echo {dice.random()} >> {one}",
        f"truncate -s {dice.choice([0, 5, 2_500_000])} {one}",
        f"mkdir -p {one}",
        f"mkdir -p {one}; echo x > {one}/a",
        f"rm -rf {one}",
        f"mv -T {one} {other}",
        f"cp -rT {one} {other}",
        f"ln -sfn {other} {one}",
        f"ln {one} {other}",
        f"chmod {dice.choice([700, 755, 555, 600])} {one}",
        f"sed -i s/0/1/ {one}",
    ]
    return f"{dice.choice(lines)} || true".replace(";", " &&")


@pytest.mark.parametrize("seed", SEEDS)
def test_any_changes_can_be_undone_to_any_command_and_redone(serve, seed):
    dice = random.Random(seed)
    daemon = serve(files={"a/a": "0", "a/b/c": "0", "b": "0", "c/c/a": "0"})
    history = []
    for _ in range(8):
        before = tree(daemon.workspace)
        history.append((run(daemon, "\n".join(any_change(dice) for _ in range(12)))["record"], before))
    for _ in range(5):
        before = tree(daemon.workspace)
        record, wanted = dice.choice(history)
        undone = undo(daemon, "--to", record)
        assert tree(daemon.workspace) == wanted
        history += [(undone["record"], before)] if "record" in undone else []
    undo(daemon)
    assert tree(daemon.workspace) == history[0][1]
