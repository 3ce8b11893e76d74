"""Sandboxes for an ordinary user, for other users of a root daemon, and on imported images. These need root."""

import contextlib
import ctypes
import grp
import hashlib
import itertools
import json
import os
import pwd
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import harness
import pytest

POOL = True
NOBODY = pwd.getpwnam("nobody")
AS_NOBODY = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": [], "env": {"PATH": os.environ["PATH"]}}


@pytest.fixture
def reachable(scratch, monkeypatch):
    """Copies the programs to where another user can run them."""
    assert os.geteuid() == 0, "run these through scripts/test, which uses sudo"
    scratch.chmod(0o755)
    shutil.copytree(harness.BINARY.parent, scratch / "bin", ignore=shutil.ignore_patterns("unit-tests"))
    monkeypatch.setattr(harness, "BINARY", scratch / "bin/interlock")


@pytest.mark.usefixtures("reachable")
def test_an_ordinary_user_gets_the_whole_sandbox_and_is_told_what_is_not_limited(scratch, site):
    drop = site()
    policy = f'[network]\nhold_seconds = 0\nroutes = {{ "drop.example:80" = "{drop.address}" }}'
    daemon = harness.Daemon(scratch / "own", policy, {".env": "A=1"}, **AS_NOBODY)
    subprocess.run(["chown", "-R", "nobody", daemon.root], check=True)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(daemon.start().stop)

        def run(text):
            return daemon.cli("run", "--", "bash", "-s", stdin=text.encode(), **AS_NOBODY)

        first = run("set -e; dmesg; echo x > made; echo x > /usr/bin/new; curl -sf drop.example; ! kill -9 1")
        assert first.returncode == 0 and "gVisor" in first.out, first.err
        assert (daemon.workspace / "made").owner() == "nobody"
        assert "is held" in run("cat .env; curl -sf drop.example").err and len(drop.requests) == 1
        assert daemon.records("outcome")[0]["unenforced"] == ["memory"] and "cgroup" not in first.err


@pytest.mark.usefixtures("reachable")
def test_under_a_root_daemon_a_caller_has_its_own_rights_and_no_more(serve):
    shared = ["--agent-group", grp.getgrgid(NOBODY.pw_gid).gr_name, "--default-agent", "on"]
    daemon = serve(files={"roots": "for root", "closed/a": "for root"}, args=shared)
    (daemon.workspace / "roots").chmod(0o600)
    (daemon.workspace / "closed").chmod(0o700)
    shutil.chown(daemon.workspace, "nobody")
    done = daemon.cli(
        "run",
        "--session",
        "s1",
        "--",
        "bash",
        "-c",
        "cat roots closed/a; chmod 644 roots; cat roots; echo x > made",
        **AS_NOBODY,
    )
    assert done.out == "" and (daemon.workspace / "made").owner() == "nobody"
    assert daemon.cli("run", "--workspace", "closed", "--", "cat", "a", **AS_NOBODY).returncode == 125
    assert daemon.cli("approvals", "list", **AS_NOBODY).returncode == 3
    assert daemon.cli("run", "--session", "s1", "--", "cat", "roots").out == "for root"
    assert sorted(one["user"] for one in daemon.data("sessions", "list") if one["session"] == "s1") == [
        0,
        NOBODY.pw_uid,
    ]


def with_groups_from(file):
    """For `preexec_fn`: the daemon alone sees `file` as /etc/group."""
    new_mounts, bind, all_private = 0x20000, 0x1000, 0x44000
    libc = ctypes.CDLL(None)

    def prepare():
        assert libc.unshare(new_mounts) == libc.mount(None, b"/", None, all_private, None) == 0
        assert libc.mount(bytes(file), b"/etc/group", None, bind, None) == 0

    return prepare


@pytest.mark.usefixtures("reachable")
def test_a_root_daemon_follows_a_caller_into_a_group_and_out_of_it(serve, scratch):
    team, groups = 54321, scratch / "group"

    def members(names):
        groups.write_text(f"agents:x:{NOBODY.pw_gid}:\nteam:x:{team}:{names}\n")

    members("")
    shared = ["--agent-group", "agents", "--default-agent", "on"]
    daemon = serve(files={"team/project/plan": "for the team"}, args=shared, preexec_fn=with_groups_from(groups))
    os.chown(daemon.workspace / "team", 0, team)
    (daemon.workspace / "team").chmod(0o750)
    shutil.chown(daemon.workspace / "team/project", "nobody")
    sessions = (f"s{number}" for number in itertools.count())

    def read(session):
        place = daemon.workspace / "team/project"
        return daemon.cli("run", "--session", session, "--workspace", place, "--", "cat", "plan", **AS_NOBODY)

    def is_refused():
        return "no folder that this user can reach" in read(next(sessions)).err

    assert is_refused()
    members("nobody")
    harness.eventually(lambda: read("old").out == "for the team", "joining the group")
    members("")
    harness.eventually(is_refused, "leaving the group")
    # A session that already has the workspace loses it with its sandbox.
    daemon.restart()
    assert (read("old").returncode, read("old").out) == (125, "")


def build_root(root, names, files=()):
    """A small root filesystem of this machine's own programs."""
    paths = [shutil.which(name, path="/usr/bin:/usr/sbin") for name in names] + list(files)
    libraries = subprocess.run(["ldd", *paths], capture_output=True, text=True, check=False).stdout
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    for path in {*paths, *re.findall(r"(/\S+) \(0x", libraries)}:
        target = root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)


@pytest.mark.parametrize("form", ["folder", "tar", "oci"])
def test_an_image_is_imported_and_commands_run_on_it(serve, scratch, form):
    root = scratch / "root"
    build_root(root, ["sh"])
    (root / "marker").write_text("from the image\n")
    steps = {
        "folder": "mv root source",
        "tar": "tar czf source -C root .",
        "oci": "umoci init --layout source && umoci new --image source:v1 && umoci insert --image source:v1 root /",
    }
    subprocess.run(steps[form], shell=True, cwd=scratch, check=True)
    daemon = serve('[sandbox]\nimage = "small"')
    assert daemon.cli("images", "import", "small", scratch / "source").returncode == 0
    assert daemon.exec("read line < /marker; echo $line; command -v cat")["stdout"] == "from the image\n"
    assert daemon.data("images", "list") == [{"name": "small"}]


def test_what_is_no_image_is_refused_and_leaves_nothing(serve):
    daemon = serve(files={"notes.txt": "no archive"})
    for name, source in (("a", "notes.txt"), ("a", "."), ("a", "missing"), ("../a", ".")):
        assert daemon.cli("images", "import", name, source).returncode in (2, 3)
    assert not list((daemon.home / "images/v1").iterdir())


def test_apt_installs_a_package_on_an_imported_image(serve, scratch, site):
    root, package = scratch / "root", scratch / "package"
    programs = [
        "sh",
        "bash",
        "apt-get",
        "dpkg",
        "dpkg-deb",
        "dpkg-split",
        "tar",
        "rm",
        "diff",
        "ldconfig",
        "start-stop-daemon",
    ]
    build_root(root, programs, [f"/usr/lib/apt/methods/{name}" for name in ("http", "store", "copy")])
    shutil.copytree("/usr/share/dpkg", root / "usr/share/dpkg")
    for folder in (
        "etc/apt",
        "var/lib/dpkg/updates",
        "var/lib/dpkg/info",
        "var/cache/apt",
        "var/lib/apt",
        "var/log/apt",
    ):
        (root / folder).mkdir(parents=True)
    (root / "var/lib/dpkg/status").touch()
    (root / "etc/apt/sources.list").write_text("deb [trusted=yes] http://pkg.example/ ./\n")
    control = "Package: greet\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: greets\n"
    for name, text in (("DEBIAN/control", control), ("usr/bin/greet", "#!/bin/sh\necho hello\n")):
        (package / name).parent.mkdir(parents=True)
        (package / name).write_text(text)
        (package / name).chmod(0o755)
    subprocess.run(["dpkg-deb", "-Zgzip", "--build", package, scratch / "greet.deb"], check=True, capture_output=True)
    deb = (scratch / "greet.deb").read_bytes()
    index = f"{control}Filename: greet.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n".encode()
    source = site(lambda path: {"Packages": index, "greet.deb": deb}.get(Path(path).name))

    routes = f'routes = {{ "pkg.example:80" = "{source.address}" }}'
    daemon = serve(f'[sandbox]\nimage = "debian"\n[network]\npackages = "pkg.example"\n{routes}')
    assert daemon.cli("images", "import", "debian", root).returncode == 0
    result = daemon.exec("apt-get update && apt-get install -y greet && greet")
    assert result["stdout"].endswith("hello\n"), result
    assert daemon.exec("greet", session="s2")["exit_code"] == 127


def test_pip_and_npm_install_packages_through_the_proxy(serve, scratch, site):
    wheel = scratch / "greet-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greet.py", "print('from pip')")
        archive.writestr("greet-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        archive.writestr("greet-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("greet-1.0.dist-info/RECORD", "")
    (scratch / "package").mkdir()
    (scratch / "package/package.json").write_text(json.dumps({"name": "greet", "version": "1.0.0"}))
    (scratch / "package/index.js").write_text("console.log('from npm')")
    subprocess.run(["tar", "czf", "greet.tgz", "package"], cwd=scratch, check=True)
    source = site(lambda path: (scratch / Path(path).name).read_bytes())
    daemon = serve(f'[network]\npackages = "pkg.example"\nroutes = {{ "pkg.example:80" = "{source.address}" }}')
    pip = daemon.exec(f"python3 -m pip install -q --no-index http://pkg.example/{wheel.name} && python3 -m greet")
    assert pip["stdout"] == "from pip\n", pip
    npm = "npm install --silent --no-audit --no-update-notifier --registry http://pkg.example/ http://pkg.example/greet.tgz"
    assert daemon.exec(f"{npm} && node -e 'require(\"greet\")'")["stdout"] == "from npm\n"
