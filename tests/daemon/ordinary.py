"""An ordinary user with a name, a home and a daemon of their own. This needs root."""

import ctypes
import os
import subprocess
from pathlib import Path

from harness import Daemon

UID, GID, TEAM = 54310, 54311, 54312
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


class Ordinary:
    """Only their own processes find them in /etc/passwd."""

    def __init__(self, scratch):
        self.home = scratch / "ann"
        self.home.mkdir()
        self.env = {"HOME": str(self.home), "PATH": SYSTEM_PATH}
        self._passwd = scratch / "passwd"
        self._passwd.write_text(f"{Path('/etc/passwd').read_text()}ann:x:{UID}:{GID}::{self.home}:/bin/bash\n")
        self.own(self.home)

    def make_known(self):
        """To this process, and those that it starts."""
        new_mounts, bind, all_private = 0x20000, 0x1000, 0x44000
        libc = ctypes.CDLL(None)
        assert libc.unshare(new_mounts) == libc.mount(None, b"/", None, all_private, None) == 0
        assert libc.mount(bytes(self._passwd), b"/etc/passwd", None, bind, None) == 0

    def _become(self):
        self.make_known()
        os.setgroups([TEAM])
        os.setgid(GID)
        os.setuid(UID)

    def options(self, **variables):
        """For subprocess."""
        return {"preexec_fn": self._become, "env": {**self.env, **variables}}

    def own(self, path):
        subprocess.run(["chown", "-hR", f"{UID}:{GID}", path], check=True)

    def write(self, files):
        write_files(self.home, files)
        self.own(self.home)

    def shell(self, line, cwd=None):
        """Outside the sandbox."""
        done = subprocess.run(
            ["bash", "-ec", line], cwd=cwd or self.home, capture_output=True, text=True, check=False, **self.options()
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def daemon(self, policy="", files=None):
        """It is not started yet. Its home and workspace lie in the user's home."""
        daemon = Daemon(self.home / "work", policy, files, **self.options())
        self.own(daemon.root)
        return daemon

    def run(self, daemon, script, session="s1", **variables):
        argv = ["run", "--session", session, "--wait", "0", "--", "bash", "-es"]
        return daemon.cli(*argv, stdin=script.encode(), **self.options(**variables))


def write_files(folder, files):
    """A script can be run, and a Path makes a link."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_text(content)
            path.chmod(0o755 if content.startswith("#!") else 0o644)
