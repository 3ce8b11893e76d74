"""How the labels of files reach the calls that read them: through searches, and after moves that nobody saw."""

import itertools
import subprocess

import pytest
from hosts import Host

names = (f"reader-{number}" for number in itertools.count())


@pytest.fixture
def daemon(serve):
    """With a downloaded docs/page.txt."""
    started = serve(files={".env": "A=1\n", "src/main.c": "int main;\n", "docs/own.txt": "ours\n"})
    download = started.shell("curl -o docs/page.txt https://news.example/", session="writer")
    started.write("docs/page.txt", "planted\n")
    started.report(download, "", session="writer")
    return started


def on_host(daemon, line):
    subprocess.run(["sh", "-ec", line], cwd=daemon.workspace, check=True)


def after(daemon, line, output=None, score="untrusted", **params):
    """A new session's label at the call that follows this one."""
    params["session"] = next(names)
    decision = daemon.shell(line, **params)
    assert decision["verdict"] == "allow", decision
    if output is not None:
        daemon.report(decision, output, **params)
    return daemon.shell("true", **params)["risk"][score]


def test_a_search_brings_the_labels_of_the_files_that_its_output_names_and_no_others(daemon):
    assert after(daemon, "grep -rn planted . | head", "./docs/page.txt:1:planted") == 80
    assert after(daemon, "cd docs && rg -C1 x", "page.txt-1-planted") == 80
    assert after(daemon, "grep -rn main .", "./src/main.c:1:int main;") == 0
    assert after(daemon, "grep -r planted src") == 0
    for output, label in (("docs/page.txt:1:planted", 80), ("src/main.c:1:int main;", 0)):
        host = Host("claude", daemon, session=next(names))
        assert host.before("Grep", {"pattern": "n"}).decision == "none"
        host.after({"mode": "content", "content": output})
        assert daemon.labels(host.session)[1] == label
    assert daemon.data("audit", "recompute")[-1]["ok"]


def test_a_search_whose_output_is_missing_or_names_no_file_brings_all_that_it_could(daemon):
    assert after(daemon, "grep -r planted .") == 80
    for line in (
        "grep -rh planted .",
        "grep -r planted . | cut -d: -f2",
        "find . -type f -exec cat {} +",
        "rg --heading planted | tail -1",
        "grep -r planted . &",
    ):
        assert after(daemon, line, "planted") == 80, line

    host = Host("claude", daemon, session="behind")
    host.before("Bash", {"command": "grep -r planted .", "run_in_background": True})
    host.after({"stdout": "", "backgroundTaskId": "b1"})
    assert daemon.shell("true", session="behind")["risk"]["untrusted"] == 80

    daemon.shell("grep -r planted .", session="parent")
    assert daemon.client.call("inherit", session="heir", **{"from": "parent"})["untrusted"] == 80
    daemon.data("sessions", "clear", "parent")
    assert daemon.shell("true", session="parent")["risk"]["untrusted"] == 0
    for _ in range(18):
        daemon.shell("grep -r planted .", session="many")
    assert daemon.labels("many")[1] == 80

    on_host(daemon, "rm docs/page.txt")
    assert after(daemon, "grep -r planted .") == after(daemon, "grep -rh planted .") == 0


def test_a_search_that_shows_a_private_file_or_hides_what_it_shows_brings_that_files_label(serve):
    daemon = serve(files={".env": "DB=sunshine\n", "src/a.c": "// .env: see there\n", ".gitignore": ".env\n"})
    for line, output, data in (
        ("grep -r = .", "./src/a.c:x = 1\n./.env:DB=sunshine", 90),
        ("grep -rn -A1 x . | sed 1d", "./.env-1-DB=sunshine", 90),
        ("find . -type f | xargs grep DB", "./.env:DB=sunshine", 90),
        ("find . -name .env -exec cat {} +", None, 90),
        ("grep -rh = . | base64", None, 90),
        ("grep -r = --include='.e*' . > /tmp/found", None, 90),
        ("grep -rn env .", "./.gitignore:1:.env\n./src/a.c:1:// .env: see there", 30),
        ("grep -rl DB . ; grep -rc DB .", "./.env\n./.env:1", 30),
        ("find . -name '*.c' -exec cat {} +", "x", 30),
        ("grep -rh x --include='*.c' . | sort", "x", 30),
    ):
        assert after(daemon, line, output, score="data") == data, line


def test_a_label_follows_a_file_that_is_moved_or_linked_on_the_host(daemon):
    on_host(daemon, "mv docs/page.txt src/moved.txt; ln src/moved.txt linked.txt; touch src/new.txt")
    for line in ("cat src/moved.txt", "cat linked.txt", "tar cf - src", "grep -rh planted src"):
        assert after(daemon, line) == 80, line
    assert after(daemon, "grep -r planted src", "src/moved.txt:planted") == 80
    assert after(daemon, "grep -r -A1 x src | tail -1", "src/moved.txt-planted") == after(daemon, "rg x src") == 80
    assert daemon.check("mcp__a__zip", {"dir": "src"}, session="tool")["verdict"] == "allow"
    assert daemon.labels("tool")[1] == 80
    assert after(daemon, "cat src/new.txt src/main.c") == 0

    daemon.data("files", "clear", "src/moved.txt", "--why", "it was read")
    assert after(daemon, "cat src/moved.txt") == after(daemon, "tar cf - src") == 0


def test_labels_survive_an_editors_save_and_a_rename_of_the_project_while_the_daemon_is_down(daemon):
    assert daemon.exec("cp .env copy.txt; mkdir out; cp .env out/a; cp .env out/b")["exit_code"] == 0
    daemon.stop(kill=True)
    on_host(daemon, "cp docs/page.txt saved; mv saved docs/page.txt; mv copy.txt moved.txt; mv out/a a; mv out built")
    daemon.workspace = daemon.workspace.rename(daemon.root / "renamed")
    daemon.start()
    assert after(daemon, "cat docs/page.txt") == 80
    for name in ("moved.txt", "a", "built/b"):
        assert after(daemon, f"cat {name}", score="data") == 90, name
    assert after(daemon, "cat docs/own.txt", score="data") == 30

    daemon.write("job.sh", "cat $1 > /dev/null")
    for name, labels in (("moved.txt", (90, 0)), ("docs/page.txt", (30, 80)), ("docs/own.txt", (30, 0))):
        session = next(names)
        assert daemon.exec(f"sh job.sh $(echo {name} | cat)", session=session)["exit_code"] == 0
        assert daemon.labels(session) == labels, name


def test_a_moved_file_that_was_read_keeps_its_label_when_an_editor_saves_it(daemon):
    on_host(daemon, "mv docs/page.txt moved.txt")
    assert after(daemon, "cat moved.txt") == 80
    on_host(daemon, "sed -i s/p/P/ moved.txt")
    assert after(daemon, "cat moved.txt") == 80


def test_running_a_file_that_an_earlier_call_downloaded_asks(daemon):
    assert daemon.shell("sh docs/page.txt")["verdict"] == "ask"
    daemon.shell("git pull && chmod +x docs/own.txt && sed -i s/a/b/ docs/own.txt", session="earlier")
    assert daemon.shell("sh docs/own.txt")["verdict"] == "allow"
    assert daemon.exec("sh docs/page.txt")["verdict"] == "allow"
