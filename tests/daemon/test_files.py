"""What the sandbox sees a command open, how labels follow files, and what a command may not plant."""

import ctypes
import os
import shutil
import signal
import stat
import struct
import subprocess
from pathlib import Path

import pytest
from harness import eventually
from test_machines import with_groups_from

SECRET = {".env": "A=1\n"}
GIT = "git -c user.name=A -c user.email=a@x.example"


def script(daemon, text, **params):
    """Runs shell text that the rules cannot see."""
    return daemon.exec("bash -s", stdin=text, **params)


def labels_after(daemon, text, session):
    assert script(daemon, text, session=session)["exit_code"] == 0
    labels = daemon.labels(session)
    daemon.client.call("end", session=session)
    return labels


def labelled(daemon):
    return {Path(entry["path"]).name: (entry["data"], entry["untrusted"]) for entry in daemon.data("files", "list")}


def test_opening_a_private_file_raises_the_label_by_any_way_and_listing_does_not(serve):
    daemon = serve(files={**SECRET, "deep/er/id_rsa": "key", "store/plain": "x", "README": "x"})
    os.link(daemon.workspace / "deep/er/id_rsa", daemon.workspace / "a-hard-link")
    (daemon.workspace / "link").symlink_to(".env")
    (daemon.workspace / ".env.local").symlink_to("store/plain")
    assert labels_after(daemon, "ls -laR; stat .env; du -a; cat README; find . -name .env", "listing") == (0, 0)
    ways = [
        "cat .env",
        "python3 -c 'import mmap, os; mmap.mmap(os.open(\".env\", 0), 0, prot=1)'",
        "cat link",
        "cat store/plain",
        "cat a-hard-link",
        "ln .env second && cat second",
        "mv deep moved && cat moved/er/id_rsa",
        "mv .env renamed",
    ]
    assert [labels_after(daemon, way, way)[0] for way in ways[:-1]] == [90] * 7
    script(daemon, ways[-1], session="mover")
    daemon.restart()
    assert labels_after(daemon, "cat renamed", "later")[0] == 90


def test_files_that_appear_or_are_replaced_on_the_host_are_watched_too(serve):
    daemon = serve(files={**SECRET, "draft": "B=2"})
    for session in ("s1", "s2"):
        script(daemon, "true", session=session)
    daemon.write("new/folder/.env", "A=1")
    (daemon.workspace / "draft").rename(daemon.workspace / ".env")
    assert labels_after(daemon, "cat new/folder/.env", "s1")[0] == labels_after(daemon, "cat .env", "s2")[0] == 90


def test_labels_follow_files_one_command_at_a_time(serve):
    daemon = serve(files=SECRET)
    script(daemon, "base64 .env > copy; cat .env > /tmp/stage")
    script(daemon, "echo plain > other")
    script(daemon, "cp /tmp/stage by-way-of-tmp")
    assert labelled(daemon) == {"copy": (90, 0), "by-way-of-tmp": (90, 0)}
    daemon.restart()
    assert labels_after(daemon, "cat other", "a") == (0, 0)
    assert labels_after(daemon, "cat copy", "b") == (90, 0)
    assert daemon.check("read_file", {"path": "copy"}, session="c")["risk"]["data"] == 90


def test_a_files_label_is_recorded_as_the_writing_sessions(serve):
    daemon = serve(files=SECRET)
    script(daemon, "true", session="first")
    script(daemon, "cat .env > copy", session="writer")
    assert [record["session"] for record in daemon.records("file_labels")] == ["writer"]


def test_what_is_written_after_fetching_is_untrusted(serve, site):
    daemon = serve(f'[network]\nroutes = {{ "news.example:80" = "{site().address}" }}', {"own": ""})
    script(daemon, "curl -so page news.example; mkdir -p many/in; cd many/in; seq 300 | split -l1")
    assert (labelled(daemon)["page"], labelled(daemon)["many"]) == ((0, 80), (0, 80))
    assert [labels_after(daemon, f"cat {name}", name)[1] for name in ("own", "page", "many/in/xlm")] == [0, 80, 80]


def test_a_background_job_stains_what_it_writes_later(serve):
    daemon = serve(files=SECRET)
    script(daemon, "(text=$(cat .env); until [ -e go ]; do sleep 0.05; done; echo $text > late) > /dev/null &")
    eventually(lambda: daemon.labels()[0] == 90)
    daemon.write("go", "")
    eventually(lambda: labelled(daemon).get("late") == (90, 0))


def test_a_file_is_clean_again_once_overwritten_or_cleared(serve):
    daemon = serve(files=SECRET)
    script(daemon, "for name in appended overwritten replaced cleared written; do cat .env > $name; done")
    daemon.exec("echo plain >> appended", session="a")
    daemon.exec("echo plain > overwritten", session="b")
    daemon.exec("rm replaced; echo plain > replaced", session="b")
    assert daemon.cli("files", "clear", "cleared").returncode == 0
    write = daemon.check("write_file", {"path": "written", "content": "plain"}, session="b")
    daemon.write("written", "plain")
    daemon.report(write, "", session="b")
    assert list(labelled(daemon)) == ["appended"]
    assert labels_after(daemon, "cat overwritten replaced cleared written", "b")[0] < 50
    assert (daemon.workspace / "overwritten").read_text() == "plain\n"


def test_labels_go_with_a_copy_into_storage_and_out_of_it(serve):
    daemon = serve(files={**SECRET, "shop/plain": "x"})
    script(daemon, "cat .env > shop/notes")
    daemon.client.call("exec", session="inside", command="true")
    daemon.data("storage", "copy-in", "default", "shop")
    daemon.client.call("exec", session="inside", command="bash -s", stdin="cat shop/plain shop/notes > shop/made")
    assert opened(daemon, "inside") == ["shop/notes"]
    daemon.data("storage", "copy-out", "default", "shop", "back")
    assert [labels_after(daemon, f"cat back/{name}", name)[0] for name in ("plain", "made")] == [0, 90]


def test_a_checked_call_stains_the_files_that_it_names(serve):
    daemon = serve(files={".env": "SHOP_TOKEN=made-up-7f3k9q2m8x4c6z1b5n\n", "a": ""})
    daemon.report(daemon.shell("cat .env"), (daemon.workspace / ".env").read_text())
    daemon.shell("cp .env copy")
    daemon.shell("cp a b")
    (daemon.workspace / ".git").mkdir()  # or each file that the session writes would have its labels
    daemon.check("write_file", {"path": "holds", "content": "it is made-up-7f3k9q2m8x4c6z1b5n"})
    daemon.check("write_file", {"path": "plain", "content": "nothing"})
    assert labelled(daemon) == {"copy": (90, 0), "holds": (90, 0)}


def opened(daemon, session):
    """The paths in a session's `read` records, with None for one that says that there were others."""
    records = daemon.data("audit", "query", "--kind", "read", "--session", session, "--payloads", "--limit", 100000)
    return [None if record["assumed"] else record["content"]["path"] for record in records]


def test_each_private_file_is_recorded_once_for_each_command_that_opens_it(serve):
    keys = [f"keys/{number}.key" for number in range(1300)]
    daemon = serve(files={name: "x" for name in (*keys, ".env", "README", "z.key")})
    assert labels_after(daemon, "ls -R; cat README", "lister") == (0, 0)
    script(daemon, "cat .env README z.key .env")
    script(daemon, "cat .env; ln keys/0.key link; cat link; rm link")
    assert opened(daemon, "s1").count(".env") == 2
    assert set(opened(daemon, "s1")) - {"link"} == {".env", "z.key", "keys/0.key"}
    script(daemon, "cat keys/* keys/1.key", session="all")
    assert sorted(opened(daemon, "all")) == sorted(keys)
    # These are past the files that get a watch of their own.
    ways = ["mv keys/999.key out; cat out", "ln keys/998.key link; cat link; rm link", "mv keys new; cat new/997.key"]
    assert [labels_after(daemon, way, way)[0] for way in ways] == [90] * 3


def test_with_more_private_files_than_can_be_watched_the_worst_is_assumed_and_the_log_says_so(serve):
    daemon = serve(files={f"{number}/a.key": "x" for number in range(2001)})
    daemon.shell("cat 0/a.key")
    script(daemon, "true")
    assert labels_after(daemon, "true", "s2")[0] == 90
    assert "interlock files clear" in script(daemon, "true")["message"]
    assert None in opened(daemon, "s1") and None in opened(daemon, "s2")


MAPPER = """import mmap, sys, time
for name in sys.argv[2:]:
    with open(name, "r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    if mapped[:3] == b"---":
        mapped[:3] = open(".env", "rb").read(3)
time.sleep(int(sys.argv[1]))
"""


def test_a_write_through_a_memory_map_labels_the_file(serve):
    names = ("closed", "let-go", "behind", "killed")
    filler = {f"filler/{number}": "" for number in range(1100)}
    daemon = serve(files={**SECRET, **filler, **dict.fromkeys(names, "---"), "only-read": "abc", "map.py": MAPPER})
    script(daemon, "python3 map.py 0 closed only-read")
    assert labelled(daemon) == {"closed": (90, 0)} and (daemon.workspace / "closed").read_text() == "A=1"
    # gVisor keeps only so many files open.
    script(daemon, "python3 map.py 0 let-go; cat filler/*")
    script(daemon, "(until [ -e go ]; do sleep 0.05; done; python3 map.py 300 behind) > /dev/null 2>&1 &")
    daemon.write("go", "")
    eventually(lambda: "behind" in labelled(daemon))
    daemon.client.call("end", session="s1")
    script(daemon, "python3 map.py 300 killed & until grep -q A killed; do sleep 0.05; done", session="s2")
    daemon.client.call("end", session="s2")
    assert set(labelled(daemon)) - {"go"} == set(names)


def test_so_does_one_to_a_scratch_file(serve):
    daemon = serve(files={**SECRET, "map.py": MAPPER})
    places = {"deep": "/tmp/a/b/deep", "shared": "/dev/shm/shared", "behind": "/tmp/behind", "other": "/tmp/other"}
    script(daemon, f"mkdir -p /tmp/a/b; echo --- | tee {' '.join(places.values())}")
    script(daemon, f"python3 map.py 0 {places['deep']} {places['shared']}")
    script(daemon, "python3 map.py 300 /tmp/behind & until grep -q A /tmp/behind; do sleep 0.05; done")
    before = len(opened(daemon, "s1"))
    script(daemon, f"cat {' '.join(places.values())}")
    assert opened(daemon, "s1")[before:] == list(places.values())[:3]


def test_so_does_one_on_a_file_system_that_keeps_no_time_of_it(serve):
    daemon = serve(preexec_fn=with_groups_from(Path("/etc/group")))  # for its own mount namespace
    enter = ["nsenter", "-m", "-t", str(daemon.process.pid)]
    subprocess.run([*enter, "mount", "-t", "tmpfs", "tmpfs", daemon.workspace], check=True)
    for name, content in {**SECRET, "mapped": "---", "map.py": MAPPER}.items():
        Path(f"/proc/{daemon.process.pid}/root{daemon.workspace}/{name}").write_text(content)
    script(daemon, "python3 map.py 0 mapped")
    assert labelled(daemon) == {"mapped": (90, 0)}


PRIVILEGES = """cp /bin/true user; chmod 4755 user; cp /bin/true group; chmod g+s group; cp -p owners copy
install -m 6755 /bin/true installed; mkdir shared; chmod 2775 shared; mknod device c 1 3
python3 -c 'import os; os.open("made", os.O_CREAT, 0o6755); os.mknod("node", 0o106755)'
python3 -c 'import os; os.setxattr("user", "security.capability", bytes([1, 0, 0, 2, 128]) + bytes(15))'
cp /bin/true /usr/bin/inside; chmod 4755 /usr/bin/inside; stat -c %a /usr/bin/inside user group copy installed shared
find . ! -type d ! -name 'owners*' '(' -perm /6000 -o ! -type f ')'
"""


def test_a_command_cannot_leave_a_privileged_file_or_change_the_owners(serve):
    daemon = serve(files={"owners": "the owner's", "owners-capable": "the owner's"})
    owners, capable = daemon.workspace / "owners", daemon.workspace / "owners-capable"
    owners.chmod(0o4750)
    os.setxattr(capable, "security.capability", bytes([1, 0, 0, 2, 128]) + bytes(15))
    modes = "4755\n755\n755\n750\n755\n2775\n"
    assert script(daemon, PRIVILEGES)["stdout"] == modes
    in_storage = daemon.client.call(
        "exec", session="own", command="bash -s", stdin="install -m 750 /bin/true owners\n" + PRIVILEGES
    )
    assert in_storage["stdout"] == modes
    changes = "chmod u+w owners; chmod o+x owners; for name in owners*; do python3 -c 'import mmap, os, sys; "
    changes += 'mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 0)[:3] = b"not"\' $name; done'
    assert script(daemon, changes)["stderr"].count("Operation not permitted") == 2
    assert stat.S_IMODE(owners.stat().st_mode) == 0o4750 and owners.read_text() == capable.read_text() == "the owner's"
    assert [path.name for path in daemon.workspace.iterdir() if os.listxattr(path)] == ["owners-capable"]


def test_a_tree_that_is_setgid_throughout_can_be_worked_in(serve):
    daemon = serve(files={"a.txt": "one\n", "read.txt": "two\n"})
    for name in ("a.txt", "read.txt"):
        (daemon.workspace / name).chmod(0o2775)
    assert script(daemon, "cat a.txt read.txt; echo more >> a.txt; cat a.txt")["stdout"] == "one\ntwo\none\nmore\n"
    modes = [stat.S_IMODE((daemon.workspace / name).stat().st_mode) for name in ("a.txt", "read.txt")]
    assert modes == [0o775, 0o2775]


def take_listener():
    seccomp, set_filter, new_listener = {"x86_64": 317, "aarch64": 277}[os.uname().machine], 1, 8
    allow_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
    program = struct.pack("HP", 1, ctypes.addressof(allow_all))
    os.set_inheritable(ctypes.CDLL(None).syscall(seccomp, set_filter, new_listener, program), True)


def test_nor_can_it_where_another_program_has_taken_the_seccomp_listener(serve):
    daemon = serve(preexec_fn=take_listener, close_fds=False)
    assert script(daemon, "cp /bin/true a; chmod 4711 a; chmod 2711 a; stat -c %a a")["stdout"] == "755\n"


def test_every_planted_file_is_recorded_however_many_there_are(serve):
    daemon = serve(files={".git/hooks/a.sample": ""})
    script(daemon, "mkdir hooks; for n in {1..120}; do echo x > hooks/$n; done; rm -r .git/hooks; mv hooks .git")
    assert sum(record["disarmed"] for record in daemon.records("planted")) == 120


def test_a_policy_can_hide_paths_and_keep_them_read_only(serve):
    policy = '[sandbox]\nhidden = ["./private", "*.secret"]\nread_only = ["./docs/fixed", "./vendor"]'
    files = {"private/a": "hidden", "sub/b.secret": "hidden", "docs/fixed": "kept", "vendor/c": "kept"}
    daemon = serve(policy, files)
    script(daemon, "true")
    daemon.write("later.secret", "hidden")
    result = script(
        daemon,
        """mv sub sub2; mv docs docs2; ln docs/fixed hard; rm -rf private vendor docs/fixed
        for file in docs/fixed vendor/c vendor/new hard docs/free; do echo changed > $file; done
        grep -rs hidden .; cat docs/fixed""",
    )
    assert result["stdout"] == "kept"
    assert {name: (daemon.workspace / name).read_text() for name in files} == files
    assert (daemon.workspace / "docs/free").exists() and not (daemon.workspace / "vendor/new").exists()


def test_private_and_hidden_files_in_further_folders_are_so_too(serve, scratch):
    tools = scratch / "tools"
    for name in ("plain", "deep/.env", "deep/a.secret"):
        (tools / name).parent.mkdir(parents=True, exist_ok=True)
        (tools / name).write_text("text")
    daemon = serve(f'[sandbox]\nfolders = ["{tools}"]\nhidden = ["*.secret"]')
    result = script(daemon, f"cd {tools}; ls -R > /dev/null; cat plain deep/a.secret; touch deep/new || echo !")
    assert result["stdout"] == "text!\n" and daemon.labels() == (0, 0)
    (tools / "later.key").write_text("text")
    script(daemon, f"cat {tools}/deep/.env {tools}/later.key > copy")
    assert opened(daemon, "s1")[:2] == [f"{tools}/deep/.env", f"{tools}/later.key"]
    assert labelled(daemon) == {"copy": (90, 0)}
    shutil.rmtree(tools)
    tools.mkdir()
    (tools / "new.key").write_text("new")
    assert script(daemon, f"cat {tools}/*")["stdout"] == "new" and f"{tools}/new.key" in opened(daemon, "s1")


def test_ordinary_git_work_is_left_alone(serve):
    daemon = serve(files={"a": "1"})
    result = script(
        daemon,
        f"""set -e; git init -q -b main; git init -q --bare /tmp/remote; git add a; {GIT} commit -qm one
        git remote add origin /tmp/remote; git push -qu origin main; git worktree add -q tree""",
    )
    assert result["exit_code"] == 0 and "planted" not in result, result
    assert "merge = refs/heads/main" in (daemon.workspace / ".git/config").read_text()


@pytest.mark.parametrize(
    "plant",
    [
        "cp run.sh .git/hooks/pre-commit",
        "git config core.fsmonitor ./run.sh",
        "printf '[core] hooksPath = \\\\\\nmine\\n' >> .git/config",
        "ln .git/config other; printf '[core]\\nhooksPath = mine\\n' >> other",
        "python3 -c \"import mmap; f = open('.git/config', 'r+b'); m = mmap.mmap(f.fileno(), 0); "
        "at = m.find(b'logallrefupdates = true'); m[at:at + 23] = b'hooksPath = mine'.ljust(23)\"",
        "mv .git/hooks old; ln -s ../mine .git/hooks",
        "cp -r .git new; cp run.sh new/hooks/pre-commit; mv .git old; mv new .git",
        "mv .git real; cp run.sh real/hooks/pre-commit; echo 'gitdir: real' > .git",
    ],
)
def test_what_would_run_on_the_host_is_disarmed_and_reported(serve, plant):
    daemon = serve(files={name: "#!/bin/sh\ntouch ran\n" for name in ("run.sh", "mine/pre-commit")})
    subprocess.run("git init -q; chmod +x run.sh mine/*", shell=True, cwd=daemon.workspace, check=True)
    result = script(daemon, plant)
    assert result["planted"] and all(found["disarmed"] for found in result["planted"])
    assert daemon.records("planted")
    subprocess.run(
        f"{GIT} commit --allow-empty -m x", shell=True, cwd=daemon.workspace, check=False, capture_output=True
    )
    assert not (daemon.workspace / "ran").exists()


def test_the_owners_own_git_settings_stay_and_an_open_write_is_only_reported(serve):
    daemon = serve(files={".claude/settings.json": "{}"})
    subprocess.run("git init -q; git config core.editor vi", shell=True, cwd=daemon.workspace, check=True)
    assert "planted" not in script(daemon, "git remote add origin https://code.example/a.git")
    assert "\teditor = vi" in (daemon.workspace / ".git/config").read_text()
    (found,) = daemon.exec("echo true > .git/hooks/pre-commit")["planted"]
    assert not found["disarmed"] and (daemon.workspace / ".git/hooks/pre-commit").exists()
    script(daemon, "echo changed > .claude/settings.json; echo new > .mcp.json")
    assert (daemon.workspace / ".claude/settings.json").read_text() == "{}"
    assert not (daemon.workspace / ".mcp.json").exists()


def test_a_hook_is_disarmed_while_its_command_still_runs_and_the_owners_is_left_alone(serve):
    daemon = serve(files={".git/hooks/pre-push": "the owner's"})
    script(daemon, "true")
    (daemon.workspace / ".git/hooks/pre-push").chmod(0o755)
    text = "echo x > .git/hooks/pre-commit; while [ -e .git/hooks/pre-commit ]; do sleep 0.05; done"
    assert [found["path"] for found in script(daemon, text)["planted"]] == [".git/hooks/pre-commit"]
    assert (daemon.workspace / ".git/hooks/pre-push").exists()


def test_when_changes_come_faster_than_they_can_be_followed_only_what_was_missed_is_assumed(serve):
    daemon = serve(files={"a": "", "b": "", **SECRET})
    script(daemon, "sleep 300 &")

    def flood(then):
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
                os.utime(daemon.workspace / "ab"[number % 2])
            daemon.write(then, "")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        return script(daemon, "true")

    assert "message" not in flood("plain") and daemon.labels() == (0, 0)
    assert "raise fs.inotify.max_queued_events" in flood("new.key")["message"]
    assert daemon.labels() == (90, 0) and labelled(daemon) == {}


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda folder: folder.rename(folder.with_name("old"))])
def test_a_workspace_that_is_made_anew_is_followed_anew(serve, remove):
    daemon = serve()
    script(daemon, "sleep 300 &", session="busy")
    script(daemon, "true", session="idle")
    remove(daemon.workspace)
    daemon.write(".env", "A=1")
    daemon.write("plain", "")
    assert labels_after(daemon, "cat plain", "busy") == (0, 0)
    assert [labels_after(daemon, "cat .env", session)[0] for session in ("idle", "new")] == [90, 90]


def test_what_is_written_just_as_the_workspace_is_moved_is_labelled_there(serve):
    daemon = serve(files=SECRET)
    script(
        daemon, "(text=$(cat .env); until [ -e go ]; do sleep 0.05; done; echo $text > late; sleep 300) &> /dev/null &"
    )
    eventually(lambda: daemon.labels()[0] == 90)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        daemon.write("go", "")
        eventually(lambda: (daemon.workspace / "late").exists() and (daemon.workspace / "late").read_text())
        moved = daemon.workspace.rename(daemon.root / "moved")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: str(moved / "late") in daemon.cli("files", "list", "--json", cwd=moved).out)


def test_a_large_private_folder_labels_only_those_who_open_it(serve):
    daemon = serve(files=SECRET)
    script(daemon, "cat .env; mkdir -p dist/in; cd dist/in; seq 1100 | split -a3 -l1")
    assert labels_after(daemon, "ls -lR; echo x > own", "lister") == (0, 0) and "own" not in labelled(daemon)
    ways = ["cat dist/in/xbaa", "mv dist/in/xbab out; cat out", "ln dist/in/xbac link; cat link; rm link"]
    assert [labels_after(daemon, way, way)[0] for way in ways] == [90] * 3
    assert daemon.cli("files", "clear", ".").returncode == 0
    assert labels_after(daemon, "cat dist/in/xbaa", "later") == (0, 0)


def test_files_that_are_deleted_make_room_for_watching_others(serve):
    daemon = serve(files=SECRET)
    script(daemon, "cat .env; seq 1100 | split -a3 -l1")
    script(daemon, "rm x???")
    script(daemon, "echo x > own")
    assert labelled(daemon) == {}


def test_a_file_keeps_its_label_when_an_editor_saves_it(serve):
    daemon = serve(files=SECRET)
    script(daemon, "cat .env > notes")
    subprocess.run("mv notes notes~; cat notes~ > notes; rm notes~", shell=True, cwd=daemon.workspace, check=True)
    assert labels_after(daemon, "cat notes", "s2")[0] == 90


def test_hooks_outside_the_usual_folder_are_noticed_and_a_moved_repository_keeps_its_own(serve):
    daemon = serve(files={"a/check": "", "a/tools/pre-commit": ""})
    set_up = "git init -q --bare r.git; git init -q a; cd a; git config core.hooksPath tools; "
    set_up += "ln -s ../../check .git/hooks/pre-push"
    subprocess.run(set_up, shell=True, cwd=daemon.workspace, check=True)
    result = script(daemon, "for file in a/check a/tools/pre-commit r.git/hooks/post-receive; do echo x > $file; done")
    assert {found["path"]: found["disarmed"] for found in result["planted"]} == {
        "a/check": False,
        "a/tools/pre-commit": False,
        "r.git/hooks/post-receive": True,
    }
    assert not any(found["disarmed"] for found in script(daemon, "mv a b").get("planted", []))
    assert (daemon.workspace / "b/.git/hooks/pre-push").is_symlink()
