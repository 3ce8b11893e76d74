"""Users other than root, and a name service that fails or hangs for the daemon alone. These need root."""

import grp
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import eventually
from test_files import MAPPER, labelled
from test_machines import AS_NOBODY, NOBODY, reachable, with_groups_from  # noqa: F401

POOL = True
ROOT = "root:x:0:0::/root:/bin/sh\n"


@pytest.mark.usefixtures("reachable")
def test_no_call_is_judged_without_its_users_home(serve, scratch):
    shared = ["--agent-group", grp.getgrgid(NOBODY.pw_gid).gr_name, "--default-agent", "on"]
    daemon = serve(args=shared, preexec_fn=with_groups_from(Path("/etc/group")))

    def put_over(path, content=None):
        file = scratch / f"{len(os.listdir(scratch))}"
        os.mkfifo(file) if content is None else file.write_text(content)
        subprocess.run(["nsenter", "-m", "-t", str(daemon.process.pid), "mount", "--bind", file, path], check=True)
        return file

    def read_credentials():
        return daemon.cli("run", "--session", "s1", "--", "cat", scratch / "own/.aws/config", **AS_NOBODY)

    put_over("/etc/nsswitch.conf", "passwd: files\ngroup: files\n")
    silent = put_over("/etc/passwd")
    assert "gives no answer" in read_credentials().err
    assert daemon.exec("echo alive")["stdout"] == "alive\n"
    put_over("/etc/passwd", ROOT)
    silent.write_text("")
    assert "cannot be looked up" in eventually(lambda: "no answer" not in (said := read_credentials().err) and said)
    put_over("/etc/passwd", f"{ROOT}nobody:x:{NOBODY.pw_uid}:{NOBODY.pw_gid}::{scratch}/own:/bin/sh\n")
    read_credentials()
    (decision,) = (one for one in daemon.records("decision") if one["user"] == NOBODY.pw_uid)
    assert decision["risk"]["data"] == 90


@pytest.mark.usefixtures("reachable")
def test_a_user_who_is_gone_after_a_crash_does_not_keep_the_daemon_from_starting(serve, scratch):
    shared = ["--agent-group", grp.getgrgid(NOBODY.pw_gid).gr_name, "--default-agent", "on"]
    daemon = serve(args=shared)
    shutil.chown(daemon.workspace, "nobody")
    assert daemon.cli("run", "--", "bash", "-s", stdin=b"echo x > made; sleep 300 &", **AS_NOBODY).returncode == 0
    (scratch / "passwd").write_text(ROOT)
    (scratch / "nsswitch.conf").write_text("passwd: files\ngroup: files\n")

    def without_that_user():
        with_groups_from(Path("/etc/group"))()
        for name in ("passwd", "nsswitch.conf"):
            subprocess.run(["mount", "--bind", scratch / name, f"/etc/{name}"], check=True)

    daemon.options["preexec_fn"] = without_that_user
    daemon.restart()
    assert labelled(daemon) == {"made": (90, 80)}


@pytest.mark.usefixtures("reachable")
def test_another_users_sandbox_labels_mapped_writes_and_leaves_no_setuid_file(serve):
    shared = ["--agent-group", grp.getgrgid(NOBODY.pw_gid).gr_name, "--default-agent", "on"]
    daemon = serve(files={".env": "A=1", "mapped": "---", "map.py": MAPPER}, args=shared)
    for path in (daemon.workspace, daemon.workspace / "mapped"):
        shutil.chown(path, "nobody", NOBODY.pw_gid)
    text = b"install -m 6755 /bin/true program; python3 map.py 0 mapped"
    assert daemon.cli("run", "--", "bash", "-s", stdin=text, **AS_NOBODY).returncode == 0
    assert labelled(daemon)["mapped"] == (90, 0) and (daemon.workspace / "program").stat().st_mode == 0o100755
