"""What a developer finds inside: their own user, toolchains and mirrors, and a home that lasts."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from harness import RpcError, eventually
from named import Agent
from ordinary import GID, SYSTEM_PATH, TEAM, UID, Ordinary, write_files
from test_machines import reachable  # noqa: F401  # a fixture

TOKEN = "made-up-7f3k9q2m8x4c6z1b5n"


def says(text):
    return f"#!/bin/sh\necho {text}\n"


@pytest.fixture
def ann(scratch, reachable):  # noqa: F811
    return Ordinary(scratch)


@pytest.fixture
def at_home(scratch, serve):
    """Starts a daemon whose user's home has these files."""

    def start(files, policy="", **variables):
        home = scratch / "user"
        home.mkdir()
        write_files(home, files)
        return serve(policy, env={"HOME": str(home), "PATH": SYSTEM_PATH, **variables}), home

    return start


def output(daemon, script, **params):
    """As input, so that no rule judges the paths in it."""
    result = daemon.exec("bash", stdin=script, **params)
    return result["stdout"] + result["stderr"]


GUARDS = """import ctypes, os, resource
def works(action):
    try:
        return action() != -1
    except (OSError, ValueError):
        return False
libc = ctypes.CDLL(None)
print(works(lambda: os.kill(1, 9)), works(lambda: libc.ptrace(16, 1, 0, 0)), works(lambda: os.setuid(0)),
      works(lambda: os.open("/proc/1/mem", 0)), works(lambda: os.listdir("/proc/1/root")),
      works(lambda: os.chroot("/tmp")), works(lambda: libc.unshare(0x10000000)), works(lambda: libc.unshare(0x20000)),
      works(lambda: libc.mount(b"none", b"/tmp", b"tmpfs", 0, None)), works(lambda: libc.umount(b"/proc/1/fd")),
      works(lambda: resource.setrlimit(resource.RLIMIT_NPROC, (9999, 9999))), works(lambda: os.kill(os.getpid(), 0)))
"""


def test_commands_run_as_their_user_who_can_still_install_things(ann, request):
    daemon = ann.daemon("[limits]\nprocesses = 300", {"guards.py": GUARDS, "shared/plan": "", "closed/plan": ""})
    for name, group in (("shared", TEAM), ("closed", 0)):
        os.chown(daemon.workspace / name, 0, group)
        (daemon.workspace / name).chmod(0o775)
    request.addfinalizer(daemon.start().stop)

    def run(script):
        done = ann.run(daemon, script)
        assert (done.returncode, done.err) == (0, ""), done.out
        return done.out

    assert run("echo $(id -u) $(id -g) $(id -un) $USER ~; touch made; stat -c %U made") == (
        f"{UID} {GID} ann ann {ann.home}\nann\n"
    )
    assert (daemon.workspace / "made").stat().st_uid == UID
    assert run("touch shared/new; touch closed/new 2>/dev/null || echo refused") == "refused\n"
    assert run("python3 guards.py") == "False " * 11 + "True\n"
    assert "Cannot fork" in run("ulimit -u | grep -x 300; ulimit -u 4; sh -c 'sleep 1|sleep 1|sleep 1|cat' 2>&1 || :")
    run("for to in /usr/bin /usr/local/{bin,lib,include,lib/python3*/dist-packages} /etc; do touch $to/new; done")
    assert not Path("/usr/local/bin/new").exists()
    database = "PATH=$(echo /usr/lib/postgresql/*/bin):$PATH; initdb -N /tmp/db >/dev/null 2>&1"
    started = "pg_ctl -D /tmp/db -o '-k /tmp' -l /tmp/log start >/dev/null"
    assert run(f"{database}; {started}; /usr/bin/psql -h /tmp -Atc 'select user' postgres") == "ann\n"
    page = "echo '<script>document.write(6 * 7)</script>' > /tmp/a.html"
    quiet = "--disable-background-networking --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND'"
    assert "<body>42" in run(f"{page}; chromium --headless {quiet} --dump-dom file:///tmp/a.html 2>/dev/null")
    assert daemon.log.read_text().count("without a cgroup") == 1


def test_a_missing_interpreter_is_named(serve):
    daemon = serve()
    scripts = {"odd": "#!/opt/odd/python -u\n", "dos": "#!/bin/sh\r\n", "a.c": "int main(void) {}", "plain": "echo ran"}
    write_files(daemon.workspace, scripts)
    prepare = (
        "cc -o elf a.c -Wl,--dynamic-linker=/lib/ld-odd.so; chmod +x plain; cp plain /usr/bin; cp odd /usr/local/bin/wc"
    )
    assert output(daemon, prepare) == ""
    for line, said in (
        ("./odd", "./odd: its interpreter /opt/odd/python is not"),
        ("true && ./elf", "./elf: its interpreter /lib/ld-odd.so is not"),
        ("./dos", "carriage return"),
        ("wc -l", "/usr/local/bin/wc: its interpreter /opt/odd/python"),  # and /usr/bin/wc does not run instead
    ):
        result = daemon.exec(line)
        assert result["exit_code"] == 127 and said in result["stderr"], result
    assert daemon.exec("plain")["stdout"] == "ran\n"
    assert "interpreter" not in output(daemon, "echo 'bash: ./plain: cannot execute: required file not found'; false")


TOOLCHAINS = {
    ".pyenv/shims/python3": "#!/bin/sh\nexec ~/.pyenv/versions/${PYENV_VERSION:-$(cat ~/.pyenv/version)}/bin/python3\n",
    ".pyenv/version": "3.9",
    ".pyenv/versions/3.9/bin/python3": says("python-3.9"),
    ".pyenv/versions/3.12/bin/python3": says("python-3.12"),
    ".pyenv/versions/3.9/lib/test/sample.key": "a sample",
    ".pyenv/plugins/mine/.env": "A=1",
    ".nvm/nvm.sh": "",
    ".nvm/alias/default": "lts/*\n",
    ".nvm/alias/lts/*": "20\n",
    **{f".nvm/versions/node/v{v}/bin/node": says(f"node-{v}") for v in ("20.9.0", "20.11.0", "22.1.0")},
    ".nvm/versions/node/v20.11.0/etc/npmrc": f"_authToken={TOKEN}",
    ".cargo/bin/cargo": "#!/bin/sh\nexec ~/.rustup/toolchains/stable/bin/cargo\n",
    ".cargo/credentials.toml": TOKEN,
    ".rustup/toolchains/stable/bin/cargo": says("cargo"),
    "miniforge3/conda-meta/history": "",
    "miniforge3/condabin/conda": says("conda"),
    "miniforge3/.condarc": TOKEN,
    ".sdkman/candidates/java/21/bin/java": says("java-21"),
    ".sdkman/candidates/java/current": Path("21"),
    ".sdkman/candidates/maven/3/conf/settings.xml": "<settings><server><password>a</password></server></settings>",
    ".sdkman/candidates/maven/4/conf/settings.xml": "<settings><!-- <password>a</password> --></settings>",
    "elsewhere/asdf/shims/ruby": says("ruby"),
    ".asdf": Path("elsewhere/asdf"),
    ".local/share/mise/shims/zig": says("zig"),
    ".local/share/uv/tools/ruff/bin/ruff": says("ruff"),
    ".local/share/uv/credentials/credentials.toml": TOKEN,
    ".local/bin/ruff": Path("../share/uv/tools/ruff/bin/ruff"),
    "go/bin/.env": "A=1",
    "go/bin/gopls": says("gopls"),
    "sdk/go1.22/bin/go": "#!/bin/sh\ncat ~/sdk/go1.22/pkg/tool/name\n",
    "sdk/go1.22/pkg/tool/name": "go-1.22\n",
}


def test_toolchains_in_the_home_are_there_without_their_credentials(at_home):
    daemon, home = at_home(TOOLCHAINS)
    found = output(daemon, "python3; node; cargo; conda; java; ruby; zig; ruff; gopls").split()
    assert found == ["python-3.9", "node-20.11.0", "cargo", "conda", "java-21", "ruby", "zig", "ruff", "gopls"]
    secrets = "~/.nvm/versions/node/*/etc/npmrc ~/.cargo/cred* ~/miniforge3/.condarc ~/.local/share/uv/cred*/*"
    assert TOKEN not in output(daemon, f"cat {secrets}")

    # Shims and packages can be written, and the host's stay as they are.
    assert output(daemon, "cd ~/.pyenv; echo new > shims/new && rm shims/python3 && cat shims/new") == "new\n"
    assert output(daemon, "touch ~/.pyenv/versions/3.9/lib/new ~/.nvm/versions/node/v20.9.0/bin/new") == ""
    assert "Read-only" in output(daemon, "echo 3.12 > ~/.pyenv/version")
    assert os.listdir(home / ".pyenv/shims") == ["python3"] and not list(home.rglob("new"))

    output(daemon, "cat ~/.pyenv/versions/*/lib/test/* ~/.sdkman/candidates/maven/4/conf/*")
    assert daemon.labels()[0] < 90
    private = {"s2": ".pyenv/plugins/mine/.env", "s3": ".sdkman/*/maven/3/conf/settings.xml", "s4": "go/bin/.env"}
    for session, path in private.items():
        output(daemon, f"cat ~/{path}", session=session)
        assert daemon.labels(session)[0] == 90

    # What the shell has chosen counts, and so does what is installed while a session lives.
    path = f"{home}/.nvm/versions/node/v22.1.0/bin:{home}/sdk/go1.22/bin:{home}/.pyenv/shims:{SYSTEM_PATH}"
    shell = {"PATH": path, "PYENV_VERSION": "3.12", "OTHER": TOKEN}
    done = daemon.cli("run", "--session", "s2", "--", "sh", "-c", "node; go; python3; echo $OTHER", env=shell)
    assert done.out.split() == ["node-22.1.0", "go-1.22", "python-3.12"]
    write_files(home, {".bun/bin/bun": says("bun")})
    assert daemon.exec("bun", session="s2")["stdout"] == "bun\n"

    agent = Agent(daemon, "builder", "--folder", daemon.workspace)
    seen = agent.exec("sh -c 'ls -A ~; echo $PATH'", cwd=str(daemon.workspace), environment={"PATH": path})["stdout"]
    assert "nvm" not in seen and "/usr/bin" in seen


def test_a_path_shows_no_private_folder_and_the_systems_program_never_stands_in(at_home):
    files = {
        ".ssh/id_ed25519": TOKEN,
        ".ssh/bin/key": TOKEN,
        "notes": TOKEN,
        "pyvenv.cfg": "",
        "disguised/bin": Path("../.ssh"),
        "build/release/git": says("my git"),
        "build/release/wc": "no program",
        "tools/bin/own": says("own"),
        "tools/bin/sort": Path("../../build/release/git"),
        "other/bin/data": TOKEN,
    }
    daemon, home = at_home(files)
    (daemon.workspace / "bin").symlink_to(home / "other/bin")
    entries = [home / name for name in ("", ".ssh", ".ssh/bin", "disguised/bin", "build/release", "tools/bin")]
    path = ":".join(map(str, [*entries, daemon.workspace / "bin", daemon.home, SYSTEM_PATH]))
    shell = {"PATH": path, "VIRTUAL_ENV": str(home), "PYENV_ROOT": str(home / ".ssh")}
    seen = output(daemon, "own; echo a | wc -l; grep -rs made-up ~ bin/; find ~/ -name 'id_*'", environment=shell)
    assert seen == "own\n1\n"
    for line in ("git --version", "true; git --version", "env sort"):
        result = daemon.exec(line, environment=shell)
        assert result["exit_code"] == 127 and f"does not show {home}/build/release; add" in result["stderr"]

    def doctor():
        lines = map(json.loads, daemon.cli("doctor", "--json", env={**shell, "HOME": str(home)}).out.splitlines())
        return [(line["result"], line["text"]) for line in lines if line["check"] == "tools"]

    ((result, text),) = doctor()
    assert result == "uncovered" and text.startswith(f"git is {home}/build/release/git outside")
    daemon.policy.write_text(f'[sandbox]\npool = 0\nfolders = ["{home}/build"]')
    assert daemon.cli("policy", "reload").returncode == 0
    assert daemon.exec("git", environment=shell)["stdout"] == "my git\n"
    same, for_hooks = doctor()
    assert same[0] == "ok" and for_hooks[1].startswith("For hooks and clients") and "/usr/bin/git" in for_hooks[1]

    for wrong in ({"LD_PRELOAD": "a.so"}, {"PATH": 1}, {"PATH": "a\0b"}, {"ASDF_A=B_VERSION": "1"}, ["PATH"]):
        with pytest.raises(RpcError, match="environment"):
            daemon.exec("true", environment=wrong)


MIRRORS = {
    ".npmrc": f"registry=https://ann:{TOKEN}@npm.example/\n@corp:registry=https://corp.example/@corp/\n"
    f"//npm.example/:_authToken={TOKEN}\n; {TOKEN}\n",
    ".yarnrc.yml": f'npmRegistryServer: "https://yarn.example"\nnpmScopes:\n  corp:\n    npmAuthToken: {TOKEN}\n',
    ".config/pip/pip.conf": f"[global]\nindex-url = https://ann:a,b/@{TOKEN}@pip.example/simple # {TOKEN}\n"
    f"extra-index-url =\n  https://more.example/?token={TOKEN}\nproxy =\n  {TOKEN}\n",
    ".config/uv/uv.toml": f'[[index]]\nurl = "https://{TOKEN}@uv.example/simple"\npassword = [\n"{TOKEN}"]\n',
    ".condarc": f"channels:\n- https://conda.example/t/{TOKEN}/corp\nproxy_servers:\n  http: {TOKEN}\n",
    ".cargo/config.toml": f'[registries.corp]\nindex = "sparse+https://cargo.example/"\ntoken = "{TOKEN}"\n',
    ".config/go/env": f"GOPROXY=https://ann:{TOKEN}@go.example,https://{TOKEN}@two.example|direct\nGOAUTH={TOKEN}\n",
    ".m2/settings.xml": f"<settings a='b'><servers><server><id>m</id><password>{TOKEN}</password></server></servers>"
    f"<mirrors><!-- {TOKEN} --><mirror><url>https://a:{TOKEN}@maven.example/</url></mirror></mirrors></settings>",
    ".config/mise/config.toml": f'[tools]\nnode = "20"\n[env]\nKEY = "{TOKEN}"\n',
    ".tool-versions": "nodejs 20.1.0\n",
}


def test_mirrors_are_carried_over_without_their_tokens(at_home):
    daemon, home = at_home(MIRRORS, UV_INDEX_URL=f"https://ann:{TOKEN}@env.example/", NPM_TOKEN=TOKEN)
    assert TOKEN not in output(daemon, "env; grep -Rs '' ~ /etc/interlock")
    assert {name: output(daemon, f"cat ~/{name}") for name in MIRRORS} == {
        ".npmrc": "registry=https://npm.example/\n@corp:registry=https://corp.example/@corp/\n",
        ".yarnrc.yml": 'npmRegistryServer: "https://yarn.example"\n',
        ".config/pip/pip.conf": "[global]\nindex-url = https://pip.example/simple \nextra-index-url =\n"
        "  https://more.example/\n",
        ".config/uv/uv.toml": '[[index]]\nurl = "https://uv.example/simple"\n',
        ".condarc": "channels:\n- https://conda.example/corp\n",
        ".cargo/config.toml": '[registries.corp]\nindex = "sparse+https://cargo.example/"\n',
        ".config/go/env": "GOPROXY=https://go.example,https://two.example|direct\n",
        ".m2/settings.xml": "<settings><mirrors><mirror><url>https://maven.example/</url>\n</mirror>\n</mirrors>\n"
        "</settings>\n",
        ".config/mise/config.toml": '[tools]\nnode = "20"\n',
        ".tool-versions": "nodejs 20.1.0\n",
    }
    (home / ".npmrc").write_text("registry=https://new.example/\n")
    assert output(daemon, "cat ~/.npmrc; echo $UV_INDEX_URL") == "registry=https://new.example/\nhttps://env.example/\n"

    # A file above the workspace chooses a version too, unless it is a link to some other kind of file.
    write_files(daemon.root, {".python-version": "3.12\n", ".nvmrc": home / ".tool-versions"})
    assert output(daemon, "cat ../.python-version ../.nvmrc 2>/dev/null") == "3.12\n"


def homes_of(daemon):
    return [path for path in daemon.home.glob("homes/*/*") if path.parent.name != "discarded"]


def test_each_workspace_has_a_private_home_whose_files_keep_their_labels(at_home):
    daemon, home = at_home({".cargo/bin/cargo": says("cargo"), ".config/pip/pip.conf": "[a]\nindex-url = b\n"})
    daemon.write(".env", "A=1")
    assert output(daemon, "mkdir ~/.cache; echo kept > ~/.cache/plain") == ""
    assert output(daemon, "cp .env ~/.cache/copy") == ""
    (kept,) = homes_of(daemon)
    assert kept.stat().st_mode & 0o777 == 0o700 and not (home / ".cache").exists()

    # As an earlier command could have left them. They lead to the workspace, for init and for commands.
    daemon.stop()
    for name, target in ((".cargo", "/slots/0"), (".config", daemon.workspace)):
        shutil.rmtree(kept / name)
        (kept / name).symlink_to(target)
    daemon.start()
    assert (
        output(daemon, "cat ~/.cache/plain; cargo; wc -l < ~/.config/pip/pip.conf", session="s2") == "kept\ncargo\n2\n"
    )
    assert os.listdir(daemon.workspace) == [".env"] and daemon.labels("s2")[0] < 90
    assert output(daemon, "cat ~/.cache/copy", session="s2") == "A=1" and daemon.labels("s2")[0] == 90

    (other := daemon.root / "other").mkdir()
    agent = Agent(daemon, "builder", "--folder", daemon.workspace)
    assert daemon.exec("ls ~/.cache", session="s3", cwd=str(other))["exit_code"] != 0
    assert agent.exec("touch ~/mine; ls ~", cwd=str(daemon.workspace))["stdout"] == "mine\n"
    assert len(homes_of(daemon)) == 3

    assert daemon.cli("agents", "delete", "builder", "--yes").returncode == 0
    assert len(homes_of(daemon)) == 2 and not list(daemon.home.rglob("mine"))
    assert daemon.cli("audit", "erase", "--session", "s3", "--why", "asked").returncode == 0
    eventually(lambda: list(daemon.home.glob("homes/*/*")) == [kept])
    daemon.stop()
    os.utime(kept, (time.time() - 31 * 86400,) * 2)
    daemon.start()
    eventually(lambda: not list(daemon.home.glob("homes/*/*")))


def test_a_home_that_is_full_is_emptied(ann, request):
    daemon = ann.daemon("[limits]\ncache_mb = 8")
    request.addfinalizer(daemon.start().stop)
    outside = ann.home / "outside"
    ann.write({"outside/file": ""})
    deep = "/".join("d" * 40)
    fill = f"mkdir -p ~/go/{deep}; ln -s {outside} ~/go/link; head -c 2M /dev/zero > ~/go/a; chmod -R a-w ~/go"
    assert ann.run(daemon, fill).returncode == 0
    full = ann.run(daemon, "for i in $(seq 400); do head -c 1M /dev/zero > ~/big$i; done")
    assert full.returncode != 0 and "cache_mb" in full.err and "emptied" in full.err
    assert ann.run(daemon, "head -c 2M /dev/zero > ~/again; ls ~").out.split() == ["again", "work"]
    eventually(lambda: not list(daemon.home.glob("homes/discarded/*")))
    assert (outside / "file").exists()
