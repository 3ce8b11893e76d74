"""What a running command does cannot be refused, so its records must outlast a log that fails just then."""

import contextlib
import socket

import pytest
from harness import PATIENCE, RpcError, eventually
from rig import POLICY

FILES = {".env": "SHOP_TOKEN=made-up-7f3k9q2m8x4c6z1b5n\n", "old.txt": "from before\n"}
WAIT = "touch ready; until test -e go; do sleep 0.05; done"


def begin(rig, script, call_id="job"):
    """Starts a script, which hides from the facts what it will do, and returns once it waits for `go`."""
    rig.write("job.sh", script)
    number = rig.client.start("exec", session="s1", cwd=str(rig.workspace), command="bash job.sh", call_id=call_id)
    eventually((rig.workspace / "ready").exists, "the command's start")
    return number


def go_on_and_be_refused(rig, number):
    rig.write("go", "")
    with pytest.raises(RpcError, match="log cannot be written"):
        rig.client.finish(number)


def data_of(rig, name):
    return rig.check("read_file", {"path": str(rig.workspace / name)}, session=f"reads {name}")["risk"]["data"]


def test_a_connection_and_an_outcome_are_recorded_once_the_log_can_be_written(make_rig):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        routes = f'[network]\nroutes = {{ "slow.example:80" = "127.0.0.1:{server.getsockname()[1]}" }}\n'
        rig = make_rig(routes + POLICY).start()
        number = begin(rig, "touch ready; curl -s http://slow.example/")
        link, _ = server.accept()
        with contextlib.closing(link), rig.failing():
            link.recv(65536)
            link.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
            link.close()
            go_on_and_be_refused(rig, number)
    rig.check("look")
    log = rig.ledger.check()
    (connection,) = (one for one in log if one["kind"] == "connection")
    assert connection["bytes_received"] > 0


def test_a_failed_outcome_is_given_to_a_retry_and_the_command_does_not_run_again(rig):
    number = begin(rig, f"{WAIT}; echo job >> ran; echo made; exit 7")
    with rig.failing():
        go_on_and_be_refused(rig, number)
    again = rig.exec("bash job.sh", call_id="job")
    assert (again["replayed"], again["exit_code"], again["stdout"]) == (True, 7, "made\n")
    rig.ledger.check()


def test_a_planted_file_is_recorded_once_the_log_can_be_written(make_rig):
    rig = make_rig(files={".git/HEAD": "ref: refs/heads/main\n"}).start()
    number = begin(rig, f"{WAIT}; mkdir -p .vscode; echo '{{}}' > .vscode/tasks.json")
    with rig.failing():
        go_on_and_be_refused(rig, number)
    rig.check("look")
    assert [one["files"] for one in rig.ledger.check() if one["kind"] == "planted"] == [1]


@pytest.mark.parametrize("then", ["mended", "killed", "stopped"])
def test_a_copy_of_a_private_file_is_labelled_though_the_log_failed_as_it_was_made(make_rig, then):
    rig = make_rig(files=FILES).start()
    number = begin(rig, f"exec 3< .env; {WAIT}; cat <&3 > copy.txt; sleep 60")
    eventually(lambda: rig.records("file_labels"), "the labels of what it has written so far")
    with rig.failing():
        go_on_and_be_refused(rig, number)
        if then != "mended":
            rig.crash() if then == "killed" else rig.try_stop()
    rig.process or rig.start()
    assert (data_of(rig, "copy.txt"), data_of(rig, "old.txt")) == (90, 30)
    rig.ledger.check()


def test_a_crash_labels_what_was_written_even_if_no_read_was_recorded(make_rig):
    rig = make_rig(files=FILES).start()
    number = begin(rig, f"{WAIT}; exec 3> copy.txt; cat .env >&3; sleep 60")
    with rig.failing():
        go_on_and_be_refused(rig, number)
        rig.crash()
    assert (data_of(rig.start(), "copy.txt"), data_of(rig, "old.txt")) == (90, 30)
    assert rig.records("read") == []


@pytest.mark.parametrize("is_running", [True, False])
def test_a_crash_labels_what_was_written_only_while_a_background_job_ran(make_rig, is_running):
    rig = make_rig(files=FILES).start()
    rig.client.finish(begin(rig, f"({WAIT}; sleep 60) &> /dev/null &"))
    if not is_running:
        rig.client.call("end", session="s1")
        rig.check("look")
    rig.crash()
    rig.write("new.txt", "perhaps the job's")
    assert data_of(rig.start(), "new.txt") == (90 if is_running else 30)
