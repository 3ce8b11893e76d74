"""What the owner does on the host, beside a sandbox, is never harmed, labelled or taken for a command's doing."""

import contextlib
import fcntl
import os
import sqlite3
import subprocess

import pytest
from harness import Daemon, eventually
from ordinary import GID, UID, Ordinary
from test_files import SECRET, labelled, labels_after, script
from test_machines import reachable  # noqa: F401

WAIT = "until [ -e {} ]; do sleep 0.05; done"
READER = "import sqlite3; print(sqlite3.connect('dev.db').execute('select x from t').fetchall())"
WRITER = "import sqlite3; sqlite3.connect('dev.db', isolation_level=None).execute('insert into t values(9)')"


class OrdinaryDaemon(Daemon):
    """All that a test does through it is done as an ordinary user."""

    def write(self, name, content):
        super().write(name, content)
        os.chown(self.workspace / name, UID, GID)

    def connect(self, name="agent.sock"):
        os.seteuid(UID)
        try:
            return super().connect(name)
        finally:
            os.seteuid(0)

    def cli(self, *args, **options):
        return super().cli(*args, **self.options, **options)


@pytest.fixture
def serve(scratch, reachable):  # noqa: F811
    """As an ordinary user, under whom gVisor opens files itself. test_files.py has root."""
    user = Ordinary(scratch)
    user.env |= {f"GIT_{role}_{part}": "a@x.example" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    with contextlib.ExitStack() as cleanup:

        def start(policy="", files=None):
            daemon = OrdinaryDaemon(user.home / "work", policy, files, **user.options())
            user.own(scratch)
            cleanup.callback(daemon.stop)
            return daemon.start()

        yield start


def on_host(daemon, line):
    argv = ["bash", "-ec", line]
    done = subprocess.run(argv, cwd=daemon.workspace, capture_output=True, text=True, check=False, **daemon.options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def start(daemon, text):
    return daemon.client.start("exec", session="s1", cwd=str(daemon.workspace), command="bash -s", stdin=text)


@pytest.mark.parametrize("opened", ["before", "during"])
def test_a_database_that_the_host_has_open_can_be_read_and_loses_nothing(serve, opened):
    daemon = serve(files={"read.py": READER, "write.py": WRITER, "dev.db": ""})
    host = sqlite3.connect(daemon.workspace / "dev.db", isolation_level=None)
    host.executescript("pragma journal_mode = wal; create table t(x); insert into t values(1)")
    if opened == "during":
        host.close()
    # gVisor keeps the file open from the first write.
    first = "python3 write.py;" if opened == "during" else ""
    call = start(daemon, f"{first} touch ready; {WAIT.format('go')}; python3 read.py; python3 write.py; rm dev.db*")
    eventually((daemon.workspace / "ready").exists)
    if opened == "during":
        host = sqlite3.connect(daemon.workspace / "dev.db", isolation_level=None)
    host.execute("insert into t values(2)")
    daemon.write("go", "")
    result = daemon.client.finish(call)
    rows = [(1,), (9,), (2,)] if opened == "during" else [(1,), (2,)]
    assert result["stdout"] == f"{rows}\n" and "has a lock" in result["message"] and "dev.db" in result["message"]
    host.execute("insert into t values(3)")
    assert on_host(daemon, "python3 read.py") == f"{[*rows, (3,)]}\n"
    host.close()
    assert "message" not in script(daemon, "python3 write.py") and "(3,), (9,)" in on_host(daemon, "python3 read.py")


def test_what_is_hidden_or_read_only_cannot_be_removed_or_replaced(serve):
    files = {"private/a": "hidden", "b.secret": "hidden", "docs/fixed": "kept"}
    daemon = serve('[sandbox]\npool = 0\nhidden = ["./private", "*.secret"]\nread_only = ["./docs/fixed"]', files)
    script(
        daemon, "for f in private b.secret docs/fixed docs; do touch new; mv -T new $f; mv $f moved; rm -rf $f; done"
    )
    assert {name: (daemon.workspace / name).read_text() for name in files} == files
    assert script(daemon, 'touch new; python3 -c \'import os; os.rename("new", "docs/new")\'')["exit_code"] == 0


def test_the_owner_can_run_a_program_that_a_command_has_written(serve, site):
    daemon = serve(f'[network]\nroutes = {{ "news.example:80" = "{site().address}" }}')
    script(daemon, "cp /bin/echo own")
    assert on_host(daemon, "./own yes") == "yes\n"
    script(daemon, "curl -s news.example; cat /bin/echo > fetched; sleep 0.3; chmod +x fetched")
    assert on_host(daemon, "./fetched yes") == "yes\n"
    assert labels_after(daemon, "./fetched", "later") == (0, 80)


def test_no_locked_file_is_changed_by_any_way_until_it_is_unlocked(serve):
    daemon = serve(files={"a": "kept", "b": "kept", "other": "other"})
    ways = "for f in a b; do echo x >> $f; : > $f; mv other $f; mv $f moved; rm -f $f; done; cat a b other"
    with (daemon.workspace / "a").open() as one, (daemon.workspace / "b").open() as another:
        fcntl.flock(one, fcntl.LOCK_SH)
        fcntl.lockf(another, fcntl.LOCK_SH)
        assert script(daemon, ways)["stdout"] == "keptkeptother"
    assert script(daemon, "echo x > a; rm b; cat a")["stdout"] == "x\n"


def test_the_owners_edits_beside_a_command_stay_as_they_are_and_its_own_do_not(serve, receiver, endpoint):
    told = receiver()
    daemon = serve(endpoint(told.url), {**SECRET, "notes": "one\n"})
    on_host(daemon, "git init -q; printf '#!/bin/sh\\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push")
    script(daemon, "cat notes; echo two >> notes; git config user.name A")
    plants = "echo x > made; echo x > .git/hooks/post-merge; echo x >> .git/hooks/pre-push; git config alias.evil '!x'"
    call = start(daemon, f"cat .env; echo > /dev/null > ready; {WAIT.format('go')}; chmod -R u+w .git; {plants}")
    eventually(lambda: "ready" in labelled(daemon))
    on_host(
        daemon,
        """git config alias.co checkout; echo x > .git/hooks/pre-commit; echo {} > .mcp.json; echo three >> notes
        mkdir -p new/in .claude; echo x > new/in/file; echo x > .claude/notes.md; ln .env second; touch go""",
    )
    planted = {one["path"] for one in daemon.client.finish(call)["planted"] if one["disarmed"]}
    assert planted == {".git/hooks/post-merge", ".git/hooks/pre-push", ".git/config"}
    assert on_host(daemon, "git config --get-regexp alias; cat .git/hooks/pre-{commit,push} .mcp.json .claude/*") == (
        "alias.co checkout\nx\n#!/bin/sh\n{}\nx\n"
    )
    assert not {"notes", "file", "go", "notes.md"} & set(labelled(daemon)) and "made" in labelled(daemon)
    assert "disarmed" in daemon.log.read_text() and "Disarmed" in daemon.cli("status").out
    eventually(lambda: "file.disarmed" in "".join(one.body for one in told.requests))


def test_a_write_counts_for_the_command_that_made_it(serve):
    daemon = serve(files={**SECRET, "source": "a\n"})
    server = "exec 3> server.log; text=$(cat .env); while :; do echo $text >&3; cat .env > cache; sleep 0.02; done"
    script(daemon, f"({server}) > /dev/null 2>&1 &")
    script(daemon, f"({WAIT.format('go')}; echo x > quiet) > /dev/null 2>&1 &")
    eventually(lambda: "cache" in labelled(daemon))
    script(daemon, "sed -i s/a/b/ source; echo x > plain; sleep 0.2; git init -q; git add plain source")
    script(daemon, "cat .env > copy.tmp; mv copy.tmp copy")
    daemon.write("go", "")
    eventually((daemon.workspace / "quiet").exists)
    script(daemon, "true")
    assert set(labelled(daemon)) == {"server.log", "cache", "copy"}


def test_one_sessions_writes_do_not_count_for_another(serve):
    daemon = serve(files=SECRET)
    script(daemon, "(cat .env; sleep 300) > /dev/null &", session="private")
    eventually(lambda: daemon.labels("private")[0] == 90)
    script(daemon, "echo x > plain", session="clean")
    script(daemon, "true", session="private")
    assert labelled(daemon) == {}


def test_watchers_inside_see_the_owners_edits_and_no_time_is_changed_for_that(serve):
    watcher = "require('fs').watch('src', (_, name) => require('fs').appendFileSync('seen', name + '\\n'))"
    daemon = serve(files={"src/a": "", "seen": "", "watch.js": watcher + "; require('fs').writeFileSync('ready', '')"})
    script(daemon, "node watch.js > /dev/null 2>&1 &")
    eventually((daemon.workspace / "ready").exists)
    for name in ("a", "new"):
        daemon.write(f"src/{name}", "edited")
        before = os.stat(daemon.workspace / "src" / name)
        eventually(lambda name=name: name in (daemon.workspace / "seen").read_text().split())
        after = os.stat(daemon.workspace / "src" / name)
        assert (after.st_mtime_ns, after.st_ctime_ns) == (before.st_mtime_ns, before.st_ctime_ns)


@pytest.fixture
def in_memory(scratch):
    """A disk takes many seconds to remove this many folders."""
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", scratch], check=True)
    yield
    subprocess.run(["umount", "--lazy", scratch], check=True)


@pytest.mark.usefixtures("in_memory")
def test_large_moves_and_installations_assume_nothing(serve, site):
    daemon = serve(
        f'[network]\nroutes = {{ "news.example:80" = "{site().address}" }}', {"node_modules/old/a": "", "own": ""}
    )
    on_host(daemon, "mkdir big; cd big; mkdir {1..17000}")
    script(daemon, "mv big moved", session="mover")
    assert daemon.labels("mover") == (0, 0) and labelled(daemon) == {}
    install = "curl -s news.example; cd node_modules; mkdir -p p{1..120}/d{1..20}; for d in p*/*; do echo > $d/f; done"
    assert script(daemon, install)["exit_code"] == 0
    assert labels_after(daemon, "cat own node_modules/old/a; ls -R > /dev/null", "later") == (0, 0)
    for name in ("p1/d1/f", "p99/d9/f"):
        assert labels_after(daemon, f"cat node_modules/{name}", name) == (0, 80)
