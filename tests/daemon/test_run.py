"""`interlock run` and `interlock demo`, with pipes and on a terminal."""

import fcntl
import os
import pty
import random
import select
import signal
import struct
import subprocess
import termios

import pytest
from harness import BINARY, PATIENCE, eventually, interlock
from mcp_harness import SECRET

POOL = True
ASKS = '[[rule]]\nid = "a"\ncommand = "touch"\nverdict = "ask"\n[[rule]]\nid = "d"\ncommand = "rm"\nverdict = "deny"'


def start(daemon, *args, **options):
    argv = [BINARY, "--home", daemon.home, "run", *args]
    return subprocess.Popen(argv, cwd=daemon.workspace, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options)


class Terminal:
    def __init__(self, *args, **options):
        self.fd, other = pty.openpty()
        self.resize(30, 100)
        streams = {"stdin": other, "stdout": other, "stderr": other}
        self.process = subprocess.Popen(["setsid", "--ctty", BINARY, *args], **streams, **options)
        os.close(other)
        self.unread = b""

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, text, then=""):
        while text.encode() not in self.unread:
            assert select.select([self.fd], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.fd, 65536)
        self.unread = self.unread.partition(text.encode())[2]
        os.write(self.fd, then.encode())


def test_bytes_pass_exactly_and_beyond_the_cap_on_what_is_kept(serve):
    data = random.Random(1).randbytes(3_000_000)
    done = serve().cli("run", "--", "sh", "-c", 'cat; printf "$0\\377" >&2; exit 3', "[a,b]", stdin=data)
    assert (done.returncode, done.stderr) == (3, b"[a,b]\xff") and done.stdout == data


def test_a_secret_beyond_that_cap_still_labels_the_session(serve):
    daemon = serve("[limits]\noutput_kb = 1", {"notes": f"{SECRET}\n", "filler": "plain words\n" * 50_000})
    orders = {"none": "filler filler", "last": "filler notes", "between": "filler notes filler"}
    for session, names in orders.items():
        assert daemon.cli("run", "--session", session, "--", "cat", *names.split()).returncode == 0
    assert [daemon.labels(session)[0] for session in orders] == [30, 90, 90]


def test_output_comes_as_it_is_written_and_signals_reach_the_command(serve):
    process = start(
        serve(), "--", "bash", "-c", "trap 'echo caught; exit 9' INT; echo ready; while :; do sleep 1; done"
    )
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=PATIENCE)[0], process.returncode) == (b"caught\n", 9)


def test_a_command_ends_when_its_reader_or_its_caller_goes(serve):
    daemon = serve()
    process = start(daemon, "yes")
    assert process.stdout.readline() == b"y\n"
    process.stdout.close()
    assert process.wait(PATIENCE) == 128 + signal.SIGPIPE
    process = start(daemon, "--", "sh", "-c", "echo ready; sleep 300")
    process.stdout.readline()
    process.kill()
    process.communicate()
    eventually(lambda: daemon.records("outcome")[-1]["outcome"] == "stopped")


def test_exit_codes_of_its_own(serve, scratch):
    daemon = serve(ASKS, {"kept": ""})
    assert daemon.cli("run", "--timeout", "1", "--", "sleep", "300").returncode == 124
    missing = interlock("--home", scratch / "none", "run", "--batch", "--", "true")
    assert missing.returncode == 125 and "interlock serve" in missing.err
    assert daemon.cli("run", "--", "rm", "kept").returncode == 126
    assert (daemon.workspace / "kept").exists()


def test_a_held_command_can_be_repeated_once_approved(serve):
    daemon = serve(ASKS)
    assert daemon.cli("run", "--wait", "0", "--", "touch", "made").returncode == 126
    daemon.answer(daemon.data("approvals", "list")[0])
    assert not (daemon.workspace / "made").exists()
    assert daemon.cli("run", "--wait", "0", "--", "touch", "made").returncode == 0


@pytest.mark.parametrize(("vote", "code"), [("approve", 0), ("deny", 126)])
def test_it_waits_for_the_operator(serve, vote, code):
    daemon = serve(ASKS)
    process = start(daemon, "--", "touch", "made")
    daemon.answer(eventually(lambda: daemon.data("approvals", "list"))[0], vote)
    process.communicate(timeout=PATIENCE)
    assert (process.returncode, (daemon.workspace / "made").exists()) == (code, code == 0)


def test_a_shell_gets_a_terminal_with_ctrl_c_and_resizing(serve):
    daemon = serve()
    terminal = Terminal(
        "--home", daemon.home, "run", "--", "env", "PS1=ready> ", "bash", "--norc", cwd=daemon.workspace
    )
    terminal.expect("ready> ", "stty size; python3 -c 'import time; print(6 * 7, \"asleep\"); time.sleep(300)'\r")
    terminal.expect("30 100")
    terminal.expect("42 asleep", "\x03")
    terminal.expect("KeyboardInterrupt")
    terminal.expect("ready> ", "sh -c 'trap \"stty size; exit\" WINCH; echo $((6 * 7)); while sleep 0.1; do :; done'\r")
    terminal.expect("42\r")
    terminal.resize(40, 120)
    terminal.expect("40 120", "exit 5\r")
    assert terminal.process.wait(PATIENCE) == 5
    assert termios.tcgetattr(terminal.fd)[3] & termios.ECHO


def test_a_terminal_has_a_time_limit_of_its_own(serve):
    for limits, code in (("seconds = 1", 124), ("seconds = 1\nterminal_seconds = 60", 0)):
        daemon = serve(f"[limits]\n{limits}")
        terminal = Terminal("--home", daemon.home, "run", "--", "sleep", "2", cwd=daemon.workspace)
        assert terminal.process.wait(PATIENCE) == code


def test_the_demo_ends_by_itself_and_leaves_nothing(scratch):
    done = interlock("demo", env={**os.environ, "TMPDIR": str(scratch)})
    assert done.returncode == 0, done.err
    for text in (
        "a person refused this",
        "has had 0 requests",
        "released from gVisor",
        "Undid 4 files",
        "verified",
        "FAILED: record",
    ):
        assert text in done.out
    assert not list(scratch.iterdir())


def test_on_a_terminal_the_user_gives_the_demos_answers():
    terminal = Terminal("demo")
    terminal.expect("[y/N]", "y\n")
    terminal.expect("approved by")
    terminal.expect("[Y/n]", "n\n")
    terminal.expect("a person refused this")
    terminal.expect("Next:")
    assert terminal.process.wait(PATIENCE) == 0
