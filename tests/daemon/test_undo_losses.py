"""An undo takes away nothing of the owner's, and never passes for whole when it is not."""

import os
import random
import time

import pytest
from harness import eventually
from test_machines import reachable  # noqa: F401
from test_owners_work import on_host, serve  # noqa: F401
from test_undo import COMMIT
from undoing import conflicts, packs, read, run, steps, tree, undo

# ruff: noqa: F811


def expire(daemon, count):
    """The oldest packs."""
    daemon.stop()
    old = sorted(packs(daemon), key=lambda pack: int(pack.name))[:count]
    for pack in old:
        os.utime(pack, (0, time.time() - 8 * 86400))
    daemon.start()
    eventually(lambda: all(not pack.exists() or pack.stat().st_size == 1 for pack in old))


@pytest.mark.parametrize("text", ["mv data moved", "gzip -c data > moved; rm data", "cp data moved; true > data"])
def test_what_may_be_all_that_is_left_of_a_file_stays(serve, text):
    daemon = serve("[undo]\nsize_mb = 4", {"a": "one"})
    on_host(daemon, "head -c 2M /dev/zero > data")
    run(daemon, "echo junk > earlier")
    run(daemon, f"mv a b; {text}")
    left = conflicts(undo(daemon, code=1))
    assert left.keys() == {"data", "moved"} and "all that is left" in left["moved"]
    assert set(os.listdir(daemon.workspace)) - {"data"} == {"a", "moved"}


def test_it_goes_if_it_is_named_unless_it_is_that_very_file(serve):
    daemon = serve("[undo]\nsize_mb = 4", {"first": ""})
    for name in ("filler", "data"):
        (daemon.workspace / name).write_bytes(random.Random(name).randbytes(500 << 10))
    run(daemon, "rm filler; mv data moved; echo junk > junk")
    assert list(conflicts(undo(daemon, "moved", "junk", code=1))) == ["moved"]
    assert sorted(os.listdir(daemon.workspace)) == ["first", "moved"]


def test_a_moved_file_stays_if_it_cannot_go_back(serve):
    daemon = serve(files={"notes": "years of work", "plain": "x"})
    run(daemon, "mv notes old; mv plain other")
    run(daemon, "mkdir attic; mv old attic")
    on_host(daemon, "echo new > notes")
    assert conflicts(undo(daemon, code=1)).keys() == {"notes", "attic/old"}
    assert read(daemon, "attic/old") == "years of work" and not (daemon.workspace / "other").exists()
    on_host(daemon, "rm notes")
    undo(daemon)
    assert read(daemon, "notes") == "years of work" and sorted(os.listdir(daemon.workspace)) == ["notes", "plain"]


@pytest.mark.parametrize("has_later_command", [True, False])
def test_an_undo_is_not_reversed_because_what_it_undid_has_expired(serve, has_later_command):
    daemon = serve(files={"a": "one"})
    run(daemon, "echo wrecked > a; touch junk")
    if has_later_command:
        daemon.restart(kill=False)
        run(daemon, "echo worse > a")
    undone = undo(daemon)
    expire(daemon, 1)
    assert undo(daemon, code=1)["files"] == 0 and read(daemon, "a") == "one"
    undo(daemon, "--to", undone["record"])
    assert sorted(os.listdir(daemon.workspace)) == ["a", "junk"]
    undo(daemon, code=1)
    assert os.listdir(daemon.workspace) == ["a"] and read(daemon, "a") == "one"


def test_a_session_that_goes_on_after_all_its_changes_expired_says_so(serve):
    daemon = serve(files={"a": "one"})
    run(daemon, "rm a")
    expire(daemon, 1)
    daemon.restart(kill=False)
    later = run(daemon, "touch b")
    assert later["changed"]["undoable"] and "have expired" in daemon.cli("changes").out
    assert "have expired" in undo(daemon, code=1)["problems"][0]
    undo(daemon, "--to", later["record"])
    daemon.data("audit", "erase", "--session", "s1", "--why", "asked")
    assert [path for path in daemon.home.glob("undo/**/*") if path.is_file()] == []


def test_a_branch_that_comes_back_does_not_hide_the_owners_packed_one(serve):
    daemon = serve(files={"a": "one"})
    on_host(daemon, f"{COMMIT}; git branch gone")
    run(daemon, "git branch -D gone; git pack-refs --all")
    on_host(daemon, "touch b; git add b; git commit -qm two; git gc -q")
    assert list(conflicts(undo(daemon, code=1))) == [".git"]
    assert on_host(daemon, "git fsck; git log --format=%s main; git log --format=%s gone") == "two\none\none\n"


def test_nor_one_that_the_owner_has_made_again_and_packed(serve):
    daemon = serve(files={"a": "one"})
    on_host(daemon, f"{COMMIT}; git branch topic")
    run(daemon, "git branch -D topic")
    on_host(daemon, "git commit -q --allow-empty -m two; git branch topic; git pack-refs --all")
    assert list(conflicts(undo(daemon, code=1))) == [".git"]
    assert on_host(daemon, "git log --format=%s topic") == "two\none\n"


@pytest.mark.parametrize("owner_stages", [True, False])
def test_a_commands_objects_go_unless_the_owner_may_need_them(serve, owner_stages):
    daemon = serve(files={"a": "one"})
    on_host(daemon, f"{COMMIT}; echo two > a")
    run(daemon, "true")
    blob = run(daemon, "git hash-object -w a")["stdout"].strip()
    if owner_stages:
        on_host(daemon, "git add a")
    run(daemon, "git update-index --force-write-index")
    undo(daemon)
    assert (blob in on_host(daemon, "git fsck; git cat-file --batch-all-objects --batch-check")) == owner_stages


def test_a_merge_that_the_owner_has_built_on_is_not_begun_again(serve):
    daemon = serve(files={"a": "one"})
    on_host(daemon, f"{COMMIT}; git checkout -qb topic; touch b; git add b; git commit -qm two; git checkout -q main")
    on_host(daemon, "git merge -q --no-ff --no-commit topic")
    run(daemon, "git commit -qm merged")
    on_host(daemon, "git commit -q --allow-empty -m mine")
    assert list(conflicts(undo(daemon, code=1))) == [".git"] and "merg" not in on_host(daemon, "git status")


def test_a_deleted_repository_is_not_mixed_into_the_owners_new_one(serve):
    daemon = serve(files={"a": "one"})
    on_host(daemon, f"{COMMIT}; git branch topic")
    before = tree(daemon.workspace)
    run(daemon, "rm -r .git a")
    on_host(daemon, f"touch b; {COMMIT}")
    fresh = tree(daemon.workspace / ".git")
    assert "move that away" in conflicts(undo(daemon, code=1))[".git"]
    assert tree(daemon.workspace / ".git") == fresh and read(daemon, "a") == "one"
    on_host(daemon, "rm -rf .git b")
    undo(daemon)
    assert tree(daemon.workspace) == before


def test_a_file_of_gits_that_has_no_copy_is_named_as_that(serve):
    daemon = serve("[undo]\nsize_mb = 4", {"a": "one"})
    on_host(daemon, f"{COMMIT}; head -c 2M /dev/zero > .git/packed-refs")
    run(daemon, "rm -r .git")
    assert conflicts(undo(daemon, code=1)) == {".git/packed-refs": "no copy of it could be kept"}


def test_what_was_made_stays_if_later_changes_could_not_be_noted(serve):
    daemon = serve("[undo]\nsize_mb = 1", {"notes": "mine"})
    run(daemon, "cp notes copy; for n in {1..2500}; do : > $n; done; rm notes {1..2500}")
    assert "copy" in conflicts(undo(daemon, code=1)) and read(daemon, "copy") == "mine"


def test_a_folder_is_not_taken_for_gits_own_by_the_end_of_its_name(serve):
    daemon = serve()
    run(daemon, "mkdir lib.git; echo shown > lib.git/a.py")
    text = daemon.cli("changes", "--diff").out
    assert "added     lib.git/a.py" in text and "+ shown" in text


def test_a_hard_link_that_keeps_what_a_command_wrote_is_named(serve):
    daemon = serve(files={"written": "one", "replaced": "one"})
    on_host(daemon, "ln written twin; ln replaced other")
    run(daemon, "echo two >> written; sed -i s/one/two/ replaced")
    assert "hard link" in conflicts(undone := undo(daemon, code=1))["written"] and len(undone["conflicts"]) == 1
    assert {read(daemon, name) for name in ("written", "replaced", "other")} == {"one"}


def test_files_past_the_first_thousand_are_known_again_after_a_rewrite_that_changed_nothing(serve):
    daemon = serve()
    run(daemon, "for n in {1..1010}; do echo $n > $n; done")
    run(daemon, "sed -i s/x/y/ 100?; touch 1010")
    assert undo(daemon)["files"] == 1010 and os.listdir(daemon.workspace) == []


def test_a_name_that_is_not_utf8_can_be_told_from_others_and_undone(serve):
    daemon = serve(files={"a": ""})
    on_host(daemon, r"echo one > $'caf\xe9'; echo two > $'caf\xe8'")
    before = tree(daemon.workspace)
    record = run(daemon, "rm caf*")["record"]
    assert list(steps(daemon)[record]) == [r"caf\xe8", r"caf\xe9"]
    assert undo(daemon, os.fsdecode(b"caf\xe9"))["files"] == undo(daemon, r"caf\xe8")["files"] == 1
    assert tree(daemon.workspace) == before


def test_a_list_for_some_paths_does_not_say_that_nothing_changed(serve):
    daemon = serve(files={"package.json": "{}", "node_modules/a/b": "x"})
    on_host(daemon, "git init -q; git add package.json")
    run(daemon, "rm node_modules/a/b; touch c")
    assert "left out  node_modules/" in daemon.cli("changes", "node_modules/a/b").out
    assert "No changes to those paths" in daemon.cli("changes", "other").out
