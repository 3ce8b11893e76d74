"""A daemon whose disk and clock can be made to fail, and how large the scenarios are."""

import contextlib
import errno
import mmap
import os
import re
from pathlib import Path

from harness import PATIENCE, Daemon, sanitizer
from ledger import Ledger

SEED = int(os.environ.get("INTERLOCK_FAULTS_SEED", "1"))
IS_LONG = "INTERLOCK_FAULTS_PERCENT" in os.environ
PERCENT = float(os.environ.get("INTERLOCK_FAULTS_PERCENT", "0"))
WRITE, SYNC = 1, 2
HANG = 0
FIELDS = ("kinds", "seen", "first", "last", "error", "struck", "clock")
MIB = 1 << 20

POLICY = """
[[rule]]
id = "look"
tool = "look"
verdict = "allow"
[[rule]]
id = "pay"
tool = "pay"
verdict = "ask"
[[rule]]
id = "drop"
tool = "drop"
verdict = "deny"
[[rule]]
id = "tee"
command = "tee"
verdict = "ask"
"""


def sized(short, long):
    return max(short, round(long * PERCENT / 100))


class Rig(Daemon):
    def __init__(self, root, preload, policy=POLICY, files=None, args=()):
        super().__init__(root, policy, files, ("--no-console", *args), pool=True)
        control = root / "control"
        control.write_bytes(bytes(8 * len(FIELDS)))
        with control.open("r+b") as file:
            self._control = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self._preload = {"LD_PRELOAD": str(preload), "FAULTS_CONTROL": str(control), "FAULTS_FOLDER": str(self.home)}
        sanitizer = f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
        self.options = {"env": {**os.environ, **self._preload, "ASAN_OPTIONS": sanitizer}}
        self.ledger = Ledger(self)

    def _set(self, **values):
        for name, value in values.items():
            self._control[FIELDS.index(name)] = value

    def count(self, name):
        """How many writes or syncs were `seen`, or `struck`, since `strike`."""
        return self._control[FIELDS.index(name)]

    def strike(self, kinds, error=errno.EIO, first=1, last=1 << 62):
        self._set(kinds=0, seen=0, struck=0, first=first, last=last, error=error)
        self._set(kinds=kinds)

    def mend(self):
        self._set(kinds=0)

    @contextlib.contextmanager
    def failing(self, kinds=WRITE | SYNC, error=errno.EIO):
        self.strike(kinds, error)
        try:
            yield
        finally:
            self.mend()

    def set_clock(self, seconds_ahead):
        self._set(clock=seconds_ahead)

    def try_start(self):
        """Whether it came up. If not, it must have said why and left in good order."""
        try:
            self.start()
        except AssertionError:
            assert self.process.poll() == 3, self.log.read_text()
            self.process = None
        return self.process is not None

    def try_stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) in (0, 3), self.log.read_text()
        self.stop(kill=True)

    def crash(self):
        assert self.process.poll() is None, f"it died by itself: {self.log.read_text()}"
        self.stop(kill=True)

    def operator(self):
        return contextlib.closing(self.connect("operator.sock"))

    def proc(self, name):
        return Path(f"/proc/{self.process.pid}/{name}")

    def descriptors(self):
        return len(os.listdir(self.proc("fd")))

    def memory(self, field="VmHWM"):
        """In bytes. 0 under a sanitizer, which keeps what is freed."""
        if sanitizer():
            return 0
        return int(re.search(rf"{field}:\s*(\d+)", self.proc("status").read_text())[1]) << 10

    def _call(self, method, params):
        return self.ledger.call(self.client, method, **{"session": "s1", "cwd": str(self.workspace), **params})
