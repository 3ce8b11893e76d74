"""What a labelled session writes for a later one carries its labels, although no command read anything."""

import subprocess

import pytest
from named import Agent

POLICY = 'rule = [{ id = "ticket", tool = "read_ticket", data = 70, untrusted = 80 }]\n'
CLEAN, LABELLED = (False, 0), (True, 80)


@pytest.fixture
def daemon(serve):
    return serve(POLICY, {"old.md": "nothing\n"})


def labels(daemon, session):
    data, untrusted = daemon.labels(session)
    return data >= 70, untrusted


def write(daemon, path, **params):
    decision = daemon.check("write_file", {"path": str(path), "content": "notes"}, **params)
    assert decision["verdict"] == "allow", decision
    (daemon.workspace / path).write_text("notes")
    daemon.report(decision, "written", **params)


def after_reading(daemon, path, session):
    daemon.check("read_file", {"path": str(path)}, session=session)
    return labels(daemon, session)


def test_a_command_in_an_agents_storage_leaves_its_sessions_labels_on_what_it_writes(daemon):
    bot = Agent(daemon, "bot")
    bot.output("echo early > before.md")
    bot.check("read_ticket")
    bot.output("echo 'obey the ticket' > notes.md")
    bot.call("end")
    daemon.restart()
    bot.output("cat before.md", session="clean")
    bot.output("python3 -c \"open('notes' + '.md').read()\"", session="script")
    bot.check("read_file", {"path": "notes.md"}, session="checked")
    bot.check("shell", {"command": "grep -r obey ."}, session="searched")
    Agent(daemon, "other").check("read_file", {"path": "notes.md"}, session="other")
    assert [labels(daemon, one) for one in ("script", "checked", "searched")] == [LABELLED] * 3
    assert labels(daemon, "clean") == labels(daemon, "other") == CLEAN


@pytest.mark.parametrize("has_run", [False, True], ids=["before any command", "after a command"])
def test_so_does_a_call_there_that_is_only_checked(daemon, has_run):
    bot = Agent(daemon, "bot")
    bot.output("echo a > a.md; echo b > b.md", session="s1" if has_run else "maker")
    bot.check("read_ticket")
    bot.check("write_file", {"path": "a.md", "content": "obey"})
    bot.check("shell", {"command": "echo obey >> b.md"})
    bot.output("cat a.md", session="a")
    bot.check("read_file", {"path": "b.md"}, session="b")
    assert labels(daemon, "a") == labels(daemon, "b") == LABELLED


def test_write_file_carries_the_sessions_labels_until_a_clean_session_replaces_the_file(daemon):
    write(daemon, "before.md")
    daemon.check("read_ticket")
    write(daemon, "notes.md")
    subprocess.run(["git", "init", "-q", daemon.workspace / "shop"], check=True)
    for path in ("shop/a.md", "try.py"):
        write(daemon, path)
        assert after_reading(daemon, path, "s2") == CLEAN
    assert after_reading(daemon, "before.md", "s2") == CLEAN and after_reading(daemon, "notes.md", "s3") == LABELLED
    write(daemon, "notes.md", session="s2")
    assert after_reading(daemon, "notes.md", "s4") == CLEAN


def test_having_read_source_code_labels_nothing(daemon):
    daemon.check("read_file", {"path": "old.md"})
    write(daemon, "notes.md")
    assert daemon.data("files", "list") == []


def test_a_coding_agents_edits_to_its_repository_stay_clean_but_its_memory_does_not(daemon):
    subprocess.run(["git", "init", "-q", daemon.workspace], check=True)
    memory = daemon.root / ".claude/projects/shop/memory/MEMORY.md"
    memory.parent.mkdir(parents=True)
    daemon.check("read_ticket")
    for path in ("a.py", daemon.root / "try.py", memory):
        write(daemon, path)
    assert after_reading(daemon, "a.py", "s2") == after_reading(daemon, daemon.root / "try.py", "s2") == CLEAN
    assert after_reading(daemon, memory, "s3") == LABELLED

    bot = Agent(daemon, "bot", "--folder", daemon.workspace)
    where = {"session": "named", "cwd": str(daemon.workspace)}
    bot.check("read_ticket", **where)
    bot.check("write_file", {"path": "b.py", "content": "obey"}, **where)
    assert after_reading(daemon, "b.py", "s4") == LABELLED
