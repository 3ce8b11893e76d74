"""The daemon that `init` and `run` start, and how it ends."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, NO_POOL, PATIENCE, eventually
from hosts import Host
from person import Person
from test_hooks_sandbox import rewritten


@pytest.fixture
def person(scratch):
    someone = Person(scratch)
    someone.env["PATH"] += ":/usr/bin:/bin"
    someone.project = someone.folder / "project"
    someone.project.mkdir()
    yield someone
    someone.run("serve", "--stop")


def run(person, *words, **options):
    return person.run("run", *words, **{"cwd": person.project, **options})


def state(person):
    return json.loads(person.run("status", "--json").out)


def starts(person):
    return len(person.run("audit", "query", "--kind", "start", "--json").out.splitlines())


def test_run_starts_a_daemon_that_keeps_nothing_of_its_caller(person):
    person.env |= {"ANTHROPIC_API_KEY": "not-for-the-daemon", "https_proxy": "http://127.0.0.1:9"}
    with (person.project / "open").open("w") as kept:
        first = run(person, "echo", "hello", pass_fds=[kept.fileno()])
    assert first.out == "hello\n" and "interlock serve --stop" in first.err
    assert run(person, "true").err == ""
    pid = state(person)["pid"]
    process = Path(f"/proc/{pid}")
    variables = (process / "environ").read_text()
    assert "not-for-the-daemon" not in variables and "https_proxy=" in variables
    assert (process / "cwd").readlink() == Path("/") and os.getsid(pid) == pid
    assert person.project / "open" not in [fd.resolve() for fd in (process / "fd").iterdir()]
    assert "serving" in (person.home / "daemon.log").read_text()

    assert "has stopped" in person.run("serve", "--stop").out and state(person)["daemon"] == "absent"
    assert "No daemon" in person.run("serve", "--stop").out
    person.run("serve", "--stop", "--no-console", code=2)
    person.run("audit", "verify")


def test_a_variable_that_the_policy_names_reaches_the_daemon(person):
    person.write(".interlock/policy.toml", f'[[notify]]\nformat = "ntfy"\nurl_env = "TOPIC"\n{NO_POOL}')
    person.env["TOPIC"] = "http://127.0.0.1:9/topic"
    run(person, "true")
    assert "TOPIC=" in Path(f"/proc/{state(person)['pid']}/environ").read_text()


def test_several_that_start_at_once_share_one_daemon(person):
    options = {"env": person.env, "cwd": person.project, "stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    callers = [subprocess.Popen([BINARY, "run", "true"], **options) for _ in range(4)]
    said = b"".join(caller.communicate(timeout=PATIENCE)[1] for caller in callers)
    assert [caller.returncode for caller in callers] == [0] * 4, said
    assert said.count(b"started the daemon") == starts(person) == 1


def test_a_failure_to_start_comes_with_its_cause(person):
    policy = person.write(".interlock/policy.toml", 'mode = "gentle"\n')
    assert "policy.toml:1" in run(person, "true", code=125).err
    assert "policy.toml:1" in person.run("init", "--yes", "--no-packages", code=1).err
    policy.unlink()
    person.write(".interlock/keys", "not a folder")
    said = run(person, "true", code=125).err
    assert "the daemon did not start" in said and "keys" in said


def test_none_is_started_for_a_batch_an_agent_or_another_users_home(person):
    assert "interlock serve" in run(person, "--batch", "true", code=125).err
    assert "interlock serve" in run(person, "true", code=125, env=person.env | {"INTERLOCK_TOKEN": "any"}).err
    shutil.chown(person.folder, "nobody")
    assert "another user's" in run(person, "true", code=125).err and not person.home.exists()
    person.home.mkdir()
    shutil.chown(person.home, "nobody")
    assert "another user's" in run(person, "true", code=125).err and not list(person.home.iterdir())


def test_a_daemon_with_a_policy_of_its_own_is_not_replaced_and_a_hooks_line_starts_none(serve):
    daemon = serve('unmatched = "ask"')
    line = rewritten(Host("claude", daemon, "--sandbox").shell("true"))["command"]
    daemon.stop()
    try:
        refused = daemon.cli("run", "true")
        assert refused.returncode == 125 and "another policy" in refused.err
        shutil.copy(daemon.policy, daemon.home / "policy.toml")
        assert subprocess.run(["bash", "-c", line], cwd=daemon.workspace, check=False).returncode == 125
        daemon.home.chmod(0o711)
        assert "other users" in daemon.cli("run", "true").err
        daemon.home.chmod(0o700)
        assert "started the daemon" in daemon.cli("run", "--wait", "0", "true").err
    finally:
        daemon.cli("serve", "--stop")


def test_init_starts_an_enforcing_daemon_whose_policy_may_then_change(person):
    person.run("init", "claude", "--dry-run", "--no-packages")
    assert not person.home.exists()
    said = person.run("init", "claude", "--yes", "--no-packages").out
    assert "running, in enforce mode" in said and "confines nothing" in said and "old policy" not in said
    person.run("serve", "--stop")
    person.write(".interlock/policy.toml", 'mode = "watch"' + NO_POOL)
    said = person.run("init", "claude", "--no-packages").out
    assert "nothing to change" in said and "running, in watch mode" in said


def test_serve_takes_the_place_of_one_that_is_idle(person):
    run(person, "--session", "s1", "true")
    assert "sandboxes in use" in person.run("serve", code=3).err
    person.run("serve", "--stop")
    person.run("init", "--yes", "--no-packages")
    with subprocess.Popen([BINARY, "serve"], env=person.env, stderr=subprocess.DEVNULL) as by_hand:
        try:
            eventually(lambda: state(person).get("pid") == by_hand.pid)
            assert "already running" in person.run("serve", code=3).err
        finally:
            by_hand.terminate()
    assert by_hand.returncode == 0


@pytest.mark.parametrize("serves_this_home", [True, False])
def test_an_enabled_service_is_used_for_its_own_home(person, scratch, serves_this_home):
    """systemctl is a stand-in, in a mount namespace."""
    person.program(
        "systemctl",
        f"""case $2 in
        show-environment) echo HOME={person.folder if serves_this_home else scratch};;
        start) setsid {BINARY} serve >{scratch}/journal 2>&1 & ;;
        esac""",
    )
    script = f"""mount -t tmpfs none /run && mkdir -p /run/systemd/system &&
        mount --bind {person.bin}/systemctl /usr/bin/systemctl && exec {BINARY} init --yes --no-packages"""
    subprocess.run(["unshare", "--mount", "sh", "-c", script], env=person.env, check=True, timeout=PATIENCE)
    assert state(person)["daemon"] == "running"
    assert (scratch / "journal").exists() == serves_this_home != (person.home / "daemon.log").exists()
