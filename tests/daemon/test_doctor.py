"""`interlock doctor` and `interlock status`."""

import grp
import json
import shutil
import socket
import sqlite3

import pytest
from harness import BINARY, RpcError, eventually
from hosts import HOSTS, RULES
from named import Agent
from person import Person
from test_machines import AS_NOBODY, NOBODY, reachable  # noqa: F401  # a fixture
from test_witness import scripted, send  # noqa: F401  # a fixture

CLAUDE = ".claude/settings.json"


class Report:
    def __init__(self, person, code, **options):
        self.lines = [
            json.loads(line) for line in person.run("doctor", "--json", code=code, **options).out.splitlines()
        ]
        assert all(line["fix"] for line in self.lines if line["result"] == "failed")

    def of(self, result):
        found = {}
        for line in self.lines:
            if line["result"] == result:
                found[line["check"]] = found.get(line["check"], "") + f"{line['text']} {line.get('fix', '')}\n"
        return found


@pytest.fixture
def start(scratch, serve):
    def start(policy="", **options):
        daemon = serve(policy, **options)
        return daemon, Person(scratch, daemon.home)

    return start


def status(person):
    return json.loads(person.run("status", "--json").out)


def test_all_is_tried_for_real_and_nothing_is_left_behind(start, scratch):
    daemon, person = start('mode = "watch"\n')
    daemon.shell("ls")
    labels = daemon.labels()
    person.init(*HOSTS)
    report = Report(person, 0)
    assert set(report.of("ok")) == {"daemon", "policy", "log", "sandbox", "limits", "console", *HOSTS}
    assert {"mode", "keys", "checkpoint", "unconfined", "hooks", *HOSTS} <= set(report.of("uncovered"))
    assert [record["outcome"] for record in daemon.records("outcome")] == ["exited", "timeout"]
    assert daemon.data("approvals", "list") == [] and daemon.labels() == labels and status(person)["sandboxes"] == 0
    assert not list(scratch.glob("interlock-doctor-*")) and not list(daemon.home.glob("hooks/*"))


def test_calls_that_ran_without_being_judged_are_counted(start):
    daemon, person = start()
    daemon.shell("ls")
    assert "unjudged" not in Report(person, 0).of("uncovered")
    daemon.shell("ls", ran=True)
    assert Report(person, 0).of("uncovered")["unjudged"].startswith("1 of the calls")


def test_hooks_that_use_the_sandbox_are_followed_into_it(start):
    daemon, person = start()
    person.init("--sandbox", "claude", "gemini", "copilot")
    (person.folder / ".codex").mkdir()
    person.write(".codeium/windsurf/mcp_config.json", {"mcpServers": {"notes": {"command": "notes"}}})
    report = Report(person, 0)
    uncovered = report.of("uncovered")
    assert {"claude", "gemini", "copilot"} <= set(report.of("ok")) and not {"unconfined", "mode"} & set(uncovered)
    assert "has no hook" in uncovered["codex"] and 'Nothing judges the server "notes"' in uncovered["windsurf"]
    assert sum(one["confined"] and one["verdict"] == "deny" for one in daemon.records("decision")) == 3


def test_without_a_daemon_both_say_how_to_start_one(scratch):
    person = Person(scratch)
    assert "NOT RUNNING" in person.run("status").out and not person.home.exists()
    person.init("claude")
    said = person.run("doctor", code=1).out
    assert "FAILED" in said and "Fix: interlock serve" in said and "Not covered:" in said
    assert not {"claude", "sandbox", "log"} & set(Report(person, 1).of("ok"))


def test_a_policy_that_holds_the_trials_is_left_no_request(start):
    daemon, person = start('unmatched = "ask"\n')
    person.init("claude")
    report = Report(person, 0)
    assert "does not allow" in report.of("untested")["sandbox"] and "no trial" in report.of("ok")["claude"]
    assert daemon.data("approvals", "list") == []


def test_each_way_in_which_a_hook_can_be_broken_is_found(start, scratch):
    _, person = start('[sandbox]\nrunsc = "/no/runsc"\n')
    person.init("claude")
    good = person.files()[CLAUDE].decode()

    def with_program(name, script):
        path = person.write(f"{name}/interlock", f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return good.replace(str(BINARY), str(path))

    denial = json.dumps({"hookSpecificOutput": {"permissionDecision": "deny"}})
    broken = {
        "exits with 127": good.replace(str(BINARY), "/gone/interlock"),
        "lets a forbidden call pass": with_program("idle", "exit 0"),
        "blocks a harmless call": with_program("surly", f"echo '{denial}'"),
        "does not ask this daemon": with_program("fake", f"read -r e; case $e in *approvals*) echo '{denial}';; esac"),
        "asks the daemon in": good.replace(str(person.home), str(scratch / "other")),
        "time-out of at least": good.replace("--wait 15", "--wait 600"),
        "no hook for PostToolUse": good.replace('"PostToolUse"', '"Stop"'),
        "matcher": good.replace('"hooks": [', '"matcher": "Bash", "hooks": ['),
        "disableAllHooks": good.replace("{", '{"disableAllHooks": true,', 1),
        "more after the end": good + "}",
    }
    for why, text in broken.items():
        person.write(CLAUDE, text)
        assert why in Report(person, 1).of("failed")["claude"]

    person.write(CLAUDE, good)
    assert set(failed := Report(person, 1).of("failed")) == {"sandbox"} and "runsc" in failed["sandbox"]
    person.write(".claude.json", {"mcpServers": {"x": {"command": "interlock", "args": ["mcp", "--", "x"]}}})
    assert "judged twice" in Report(person, 1).of("failed")["claude"]


def test_a_policy_that_does_not_guard_interlock_fails(start):
    _, person = start('extends = []\n[sandbox]\nrunsc = "/no/runsc"\n')
    person.init("claude")
    assert "could approve itself" in Report(person, 1).of("failed")["claude"]


def test_a_stop_an_edited_policy_and_a_changed_record_are_failures(start):
    daemon, person = start(args=["--no-console"])
    daemon.cli("stop")
    daemon.policy.write_text('mode = "watch"\n')
    report = Report(person, 1)
    assert "interlock resume" in report.of("failed")["daemon"] and "policy reload" in report.of("failed")["policy"]
    assert "runs without" in report.of("untested")["console"]
    daemon.stop()
    log = sqlite3.connect(daemon.home / "audit.db", isolation_level=None)
    log.execute('UPDATE records SET body = CAST(replace(body, \'"time":"2\', \'"time":"1\') AS BLOB) WHERE idx = 1')
    log.close()
    assert "record" in Report(person, 1).of("failed")["log"]


def test_status_counts_what_there_is_with_and_without_the_daemon(start):
    daemon, person = start(RULES)
    person.init("codex")
    daemon.exec("true")
    daemon.shell("touch denied")
    daemon.shell("touch held")
    daemon.data("approvals", "approve", daemon.shell("touch held", session="s2")["approval"], "--grant", "command")
    state = status(person)
    assert (state["pending"], state["grants"], state["sandboxes"], state["hooks"]) == (1, 1, 1, ["codex"])
    assert [state["recent"][key] for key in ("allow", "ask", "deny", "unconfined")] == [1, 2, 1, 3]
    assert state["records"] == len(daemon.records()) and state["mode"] == "enforce"
    screen = person.run("status").out
    assert (
        state["console"]["url"] in screen and str(daemon.policy) in screen and "1 allowed, 2 held, 1 denied" in screen
    )
    with pytest.raises(RpcError):
        daemon.client.call("status")

    daemon.cli("stop")
    daemon.stop()
    screen = person.run("status").out
    assert all(part in screen for part in ("NOT RUNNING", "STOPPED", "2 held", f"{len(daemon.records())} records"))


def test_status_reads_only_the_end_of_the_log(start):
    daemon, person = start()
    for number in [daemon.client.start("check", session="s", tool="TodoWrite") for _ in range(520)]:
        daemon.client.finish(number)
    assert status(person)["recent"]["allow"] == 500


def test_a_failing_notification_shows_in_both(start, scratch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = scratch / "ntfy.url"
        url.write_text(f"http://127.0.0.1:{closed.getsockname()[1]}/topic")
        daemon, person = start(f'{RULES}\n[[notify]]\nformat = "ntfy"\nurl_file = "{url}"\n')
        daemon.shell("touch held")
        eventually(lambda: "ntfy is FAILING" in person.run("status").out)
        assert "notify test" in Report(person, 1).of("failed")["notify"]


@pytest.mark.usefixtures("reachable")
def test_a_user_of_the_systems_daemon_sets_up_and_tries_what_is_theirs(start):
    daemon, person = start(args=["--agent-group", grp.getgrgid(NOBODY.pw_gid).gr_name, "--default-agent", "on"])
    locked = person.write(".codex/hooks.json", "{}")
    shutil.chown(person.folder, "nobody")
    person.env["TMPDIR"] = str(person.folder)
    as_user = AS_NOBODY | {"env": person.env}
    assert f"cannot write {locked}" in person.init("claude", "codex", code=1, **as_user).err
    assert not (daemon.home / "policy.toml").exists()
    report = Report(person, 0, **as_user)
    assert {"daemon", "sandbox", "claude"} <= set(report.of("ok")) and {"log", "policy"} <= set(report.of("untested"))
    assert "keys" not in report.of("uncovered") and "only an operator" in person.run("status", **as_user).out
    person.init("--undo", **as_user)
    assert not (person.folder / ".claude").exists()


def test_a_named_agent_is_tried_in_its_storage_or_in_a_folder_that_it_was_granted(start):
    daemon, person = start()
    agent = Agent(daemon, "builder", "--folder", daemon.workspace)
    person.env["INTERLOCK_TOKEN_FILE"] = str(person.write("token", agent.token))
    person.init("claude", "--sandbox")
    report = Report(person, 0)
    assert {"sandbox", "limits"} <= set(report.of("ok")) and "TMPDIR" in report.of("untested")["claude"]
    assert status(person)["sandboxes"] == 0 and agent.output("ls -A") == ""
    person.env["TMPDIR"] = str(daemon.workspace)
    assert {"sandbox", "limits", "claude"} <= set(Report(person, 0).of("ok"))


@pytest.mark.usefixtures("reachable")
def test_a_user_whom_the_daemon_does_not_serve_is_told_which_group_to_join(start):
    daemon, person = start(args=["--agent-group", "root"])
    shutil.chown(person.folder, "nobody")
    person.env["TMPDIR"] = str(person.folder)
    as_user = AS_NOBODY | {"env": person.env}
    assert "--operator-group" in person.run("approvals", "list", code=3, **as_user).err
    assert "--agent-group" in person.run("run", "--", "ls", code=125, **as_user).err
    assert "--agent-group" in Report(person, 1, **as_user).of("failed")["daemon"]


def test_a_witness_covers_the_log_until_it_fails(start, scripted):  # noqa: F811
    daemon, person = start(scripted.table)
    size = send(daemon)["records"]
    assert f"scripted.example has cosigned {size} records" in person.run("status").out
    report = Report(person, 0)
    assert "witness" in report.of("ok") and "checkpoint" not in report.of("uncovered")
    scripted.answer = lambda *_: (500, "")
    send(daemon)
    assert "is FAILING" in person.run("status").out and "500" in Report(person, 1).of("failed")["witness"]
    daemon.stop()
    assert "scripted.example has cosigned" in person.run("status").out
