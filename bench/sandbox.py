"""What a command costs in Interlock's sandbox, beside runsc itself and bubblewrap, and what idle sessions cost.

usage: sandbox.py. Run it as root on a quiet machine.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from daemon import Daemon, run
from figures import against_target, timed

ROUNDS = 21
IDLE_SESSIONS = 50
IDLE_SECONDS = 10
WORKSPACE_FILES = 2000
REFILL_SECONDS = 1.0
WORK_ROUNDS = 5
WORK = {
    "unpack and delete 1,200 files": "mkdir out; tar -xf files.tar -C out; rm -r out",
    "10,000 writes of 4 KiB": "dd if=/dev/zero of=zeros bs=4k count=10000 status=none",
    "500 requests on one connection": "curl -sf 'http://$SERVER/small?[1-500]' > /dev/null",
    "a download of 100 MB": "curl -sf http://$SERVER/large > /dev/null",
}


def median(action: Callable[[], object]) -> float:
    return statistics.median(timed(action) for _ in range(ROUNDS))


def quietly(*argv: str) -> None:
    subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def write_bundle(folder: Path, argv: list[str]) -> str:
    (folder / "root").mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (folder / "root" / name).symlink_to(f"usr/{name}")
    config = {
        "ociVersion": "1.0.2",
        "root": {"path": "root", "readonly": True},
        "process": {"args": argv, "cwd": "/", "env": ["PATH=/usr/bin"], "user": {"uid": 0, "gid": 0}},
        "mounts": [{"destination": "/usr", "type": "bind", "source": "/usr", "options": ["rbind", "ro"]}],
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")]},
    }
    (folder / "config.json").write_text(json.dumps(config))
    return f"--bundle={folder}"


def measure_peers() -> float:
    """Returns the time of a cold start."""
    with tempfile.TemporaryDirectory(prefix="interlock-bench-") as scratch:
        runsc = partial(quietly, "runsc", f"--root={scratch}/state", "--network=none", "--overlay2=none")
        cold = median(partial(runsc, "run", write_bundle(Path(scratch, "cold"), ["/bin/true"]), "cold"))
        runsc("run", "--detach", write_bundle(Path(scratch, "warm"), ["/bin/sleep", "600"]), "warm")
        try:
            warm = median(partial(runsc, "exec", "warm", "/bin/true"))
        finally:
            runsc("delete", "--force", "warm")
            subprocess.run(["umount", f"{scratch}/state/null-netns"], stderr=subprocess.DEVNULL, check=False)
    wrapped = median(partial(quietly, "bwrap", "--unshare-all", "--ro-bind", "/", "/", "/bin/true"))
    print(f"cold runsc run: {cold:.1f} ms\nrunsc exec: {warm:.1f} ms\nbubblewrap: {wrapped:.1f} ms")
    return cold


def measure_commands(cold: float) -> bool:
    with Daemon() as daemon:
        for number in range(WORKSPACE_FILES):
            file = daemon.workspace / f"src/{number // 20}/{number}.c"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        (daemon.workspace / ".env").write_text("A=1\n")
        firsts, thawed = [], []
        for number in range(ROUNDS + 1):
            time.sleep(REFILL_SECONDS)
            if number > 0:
                thawed.append(timed(partial(run, daemon, "s0", command="/bin/true")))
            firsts.append(timed(partial(run, daemon, f"s{number}", command="/bin/true")))
        time.sleep(REFILL_SECONDS)
        later = median(partial(run, daemon, "s0", command="/bin/true"))
        shell = median(partial(run, daemon, "s0", command=":"))
    print(f"the very first command, with the scan of {WORKSPACE_FILES} files: {firsts[0]:.1f} ms")
    print(f"a later line that needs bash: {shell:.1f} ms")
    figures = [
        ("a session's first command", statistics.median(firsts[1:]), 5),
        ("a later command", later, 10),
        ("a later command, after a pause", statistics.median(thawed), 10),
    ]
    return all(
        [against_target(name, f"{ms:.1f} ms", f"{cold / part:.1f} ms", ms <= cold / part) for name, ms, part in figures]
    )


class Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def file_server() -> Iterator[str]:
    """Yields its address."""
    with tempfile.TemporaryDirectory(prefix="interlock-bench-") as folder:
        Path(folder, "small").write_bytes(bytes(1000))
        Path(folder, "large").write_bytes(bytes(100_000_000))
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=folder)) as server:
            threading.Thread(target=server.serve_forever).start()
            try:
                yield f"127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()


def measure_work() -> None:
    with file_server() as address, Daemon(f'[network]\nroutes = {{ "files.example:80" = "{address}" }}') as daemon:
        outside = partial(subprocess.run, shell=True, cwd=daemon.workspace, env={"PATH": "/usr/bin"}, check=True)
        outside("mkdir in; cd in; seq 1200 | split -l 1 -a 3; tar -cf ../files.tar .; cd ..; rm -r in")
        for name, line in WORK.items():
            ways = (
                partial(run, daemon, name, command="sh -e", stdin=line.replace("$SERVER", "files.example")),
                partial(outside, line.replace("$SERVER", address)),
            )
            within, without = (statistics.median(timed(way) for _ in range(WORK_ROUNDS)) for way in ways)
            print(f"{name}: {within:.0f} ms inside, {without:.0f} ms outside")


def family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(member for path in lists for child in path.read_text().split() for member in family(int(child)))]


def cpu_seconds(pids: list[int]) -> float:
    tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def memory_mib(pids: list[int]) -> float:
    """Proportional set sizes, and the pages of each guest's memory file, which need not be mapped."""
    kib = 0
    files = {}
    for pid in pids:
        sizes = dict(line.split()[:2] for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()[1:])
        kib += int(sizes.get("Pss:", 0)) - int(sizes.get("Pss_Shmem:", 0))
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            if "memfd:" in str(descriptor.readlink()):
                files[descriptor.stat().st_ino] = descriptor.stat().st_blocks / 2
    return (kib + sum(files.values())) / 1024


def measure_idle() -> bool:
    with Daemon("[sandbox]\npool = 0") as daemon:
        for number in range(IDLE_SESSIONS):
            run(daemon, f"s{number}", command="ls")
        time.sleep(2)
        pids = family(daemon.pid)
        before = cpu_seconds(pids)
        time.sleep(IDLE_SECONDS)
        busy = (cpu_seconds(pids) - before) / IDLE_SECONDS
        each = memory_mib(pids) / IDLE_SESSIONS
    calm = against_target(
        f"{IDLE_SESSIONS} idle sessions, with the daemon", f"{busy:.2%} of a core", "under 5%", busy < 0.05
    )
    return against_target("memory for each", f"{each:.1f} MiB", "under 25 MiB", each < 25) and calm


if __name__ == "__main__":
    fast = measure_commands(measure_peers())
    measure_work()
    sys.exit(0 if measure_idle() and fast else 1)
