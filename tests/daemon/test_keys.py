"""The master key: its rotation, a key service played by `age`, and residency."""

import json
import os
import subprocess

import pytest
from harness import Daemon
from named import Agent, files_with
from people import refused


class Vault:
    """`age` with an identity that is kept outside the home."""

    def __init__(self, folder):
        self.identity, self.file = folder / "identity", folder / "service.toml"
        self.env = {**os.environ, "HOME": str(folder)}
        subprocess.run(["age-keygen", "-o", self.identity], capture_output=True, check=True)
        self.write()

    def write(self, more="", **commands):
        usual = {"wrap": ["age", "-e", "-i", str(self.identity)], "unwrap": ["age", "-d", "-i", str(self.identity)]}
        lines = [f"{name} = {json.dumps(argv)}" for name, argv in (usual | commands).items()]
        self.file.write_text("\n".join([*lines, more]))

    def use(self, daemon):
        return daemon.cli("keys", "use", self.file, env=self.env)


@pytest.fixture
def vault(scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch))
    return Vault(scratch)


def fill(daemon):
    ann = Agent(daemon, "ann")
    ann.output("echo kept > file")
    daemon.cli("secrets", "set", "TOKEN", "--agent", "ann", "--to", "api.example", stdin=b"made-up-value")
    return ann


def assert_whole(daemon, ann):
    assert ann.output("cat file", session="later") == "kept\n" and daemon.data("secrets", "list")[0]["usable"]
    (verified,) = daemon.data("audit", "verify")
    assert verified["ok"] and verified["payloads_opened"]


@pytest.mark.parametrize("is_running", [True, False])
def test_rotation_rewraps_every_key_and_the_old_master_opens_none(serve, is_running):
    daemon = serve()
    ann = fill(daemon)
    master = daemon.home / "keys/master.key"
    old = master.read_text()
    is_running or daemon.stop()
    (done,) = daemon.data("keys", "rotate")
    assert done["keys"] == daemon.data("keys", "show")[0]["keys"] and done["damaged"] == 0
    assert [one["state"] for one in daemon.records("master_key")] == ["begun", "finished"]
    daemon.restart(kill=False)
    assert_whole(daemon, ann)
    assert files_with(daemon.home, old.split()[1].encode()) == []
    daemon.stop()
    master.write_text(old)
    assert daemon.cli("audit", "verify").returncode == 1


def test_a_key_service_keeps_the_master_key_and_is_needed_to_start(serve, vault):
    daemon = serve()
    ann = fill(daemon)
    assert vault.use(daemon).returncode == 0
    assert files_with(daemon.home, b"interlock-master-key-v1") == []
    assert daemon.data("keys", "rotate")[0]["kept_by"] == "service" and "age -d" in daemon.cli("keys", "show").out
    daemon.restart(kill=False)

    away = vault.identity.rename(vault.identity.with_name("away"))
    assert daemon.check("read_file", {"path": "a"})["verdict"] == "allow"
    refused(daemon.cli("keys", "rotate"), "key service did not wrap", "age exited with 1")
    daemon.stop()
    refused(daemon.cli("serve"), "key service did not unwrap")
    refused(daemon.cli("audit", "verify"), "key service did not unwrap", "--envelopes")
    assert daemon.data("audit", "verify", "--envelopes")[0]["ok"]

    away.rename(vault.identity)
    assert daemon.data("keys", "use", "--local")[0]["kept_by"] == "file"
    vault.identity.unlink()
    assert_whole(daemon.start(), ann)


def test_a_new_home_never_has_its_master_key_in_the_clear(scratch, vault):
    daemon = Daemon(scratch / "new")
    assert vault.use(daemon).returncode == 0
    daemon.start().stop()
    assert [one["state"] for one in daemon.records("master_key")] == ["first"]
    assert files_with(daemon.home, b"interlock-master-key-v1") == []


def test_a_homes_commands_run_only_once_this_user_trusts_them(serve, vault, scratch):
    daemon = serve()
    vault.use(daemon)
    daemon.stop()
    other = {**os.environ, "HOME": str(scratch / "auditor")}
    refused(daemon.cli("audit", "verify", env=other), "has not trusted", "age -d")
    daemon.cli("keys", "trust", daemon.data("keys", "show")[0]["service"], env=other)
    assert daemon.cli("audit", "verify", env=other).returncode == 0


@pytest.mark.parametrize(
    ("commands", "words"),
    [
        ({"wrap": ["cat"]}, "in the clear"),
        ({"unwrap": ["echo", "wrong"]}, "not what was wrapped"),
        ({"wrap": ["sleep", "30"]}, "within 1 s"),
        ({"wrap": ["no-such-program"]}, "not on PATH"),
        ({"wrap": ["yes"]}, "more than"),
        ({"wrap": "age -e"}, "service.toml:1:8: no shell"),
    ],
)
def test_a_service_that_does_not_work_changes_nothing(serve, vault, commands, words):
    daemon = serve()
    before = (daemon.home / "keys/master.key").read_text()
    vault.write("timeout_seconds = 1", **commands)
    done = vault.use(daemon)
    assert done.returncode in (2, 3) and words in done.err, done.err
    assert (daemon.home / "keys/master.key").read_text() == before and daemon.records("master_key") == []
    assert [path for path in vault.file.parent.glob(".*/**/*") if path.is_file()] == []


NOTIFY = '[[notify]]\nname = "team"\nformat = "ntfy"\nurl_env = "TEAM_URL"\n'


def test_a_region_is_recorded_and_each_endpoint_must_declare_it(serve, monkeypatch):
    monkeypatch.setenv("TEAM_URL", "http://127.0.0.1:9/topic")
    daemon = serve('region = "EU"\n')
    assert daemon.records("policy")[-1]["region"] == "eu"
    for declared, code in (("", 1), ('region = "us"', 1), ('region = "eu"', 0)):
        daemon.policy.write_text(f'region = "eu"\n{NOTIFY}{declared}')
        done = daemon.cli("policy", "reload")
        assert done.returncode == code and (code == 0 or "region" in done.err), done.err


@pytest.mark.parametrize("is_running", [True, False])
def test_the_key_service_must_declare_the_region_too(serve, vault, is_running):
    daemon = serve('region = "eu"\n')
    is_running or daemon.stop()
    for declared in ("", 'region = "us"'):
        vault.write(declared)
        refused(vault.use(daemon), "region")
    vault.write('region = "eu"')
    assert vault.use(daemon).returncode == 0
    daemon.policy.write_text('region = "us"\n')
    done = daemon.cli(*(["policy", "reload"] if is_running else ["serve", "--policy", daemon.policy]))
    assert done.returncode == (1 if is_running else 3) and "key service" in done.err
