"""A log that hangs, as on a dead disk."""

import ctypes
import os
import time
from pathlib import Path

import pytest
from harness import RpcError

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000


def test_a_hung_log_gives_a_refusal_and_the_command_never_runs(serve):
    daemon = serve()
    assert daemon.exec("true")["exit_code"] == 0
    time.sleep(0.3)  # for its thread to be waiting, rather than holding the queue that the loop needs too
    (journal,) = {int(task.name) for task in Path(f"/proc/{daemon.process.pid}/task").iterdir()} - {daemon.process.pid}
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(PTRACE_SEIZE, journal, None, None) == ptrace(PTRACE_INTERRUPT, journal, None, None) == 0
    try:
        os.waitpid(journal, WAIT_FOR_THREADS)
        with pytest.raises(RpcError, match="not written within"):
            daemon.exec("touch ran")
    finally:
        ptrace(PTRACE_DETACH, journal, None, None)
    assert daemon.exec("test -e ran")["exit_code"] == 1
