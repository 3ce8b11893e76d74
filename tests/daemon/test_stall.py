"""Things that hang: a log on a dead disk, and a sandbox that never starts."""

import pytest
from harness import RpcError, eventually, hung_log
from test_exec import descendants, is_alive, read_proc


def test_a_hung_log_gives_a_refusal_and_the_command_never_runs(serve):
    daemon = serve()
    assert daemon.exec("true")["exit_code"] == 0
    with hung_log(daemon), pytest.raises(RpcError, match="not written within"):
        daemon.exec("touch ran")
    assert daemon.exec("test -e ran")["exit_code"] == 1


@pytest.mark.parametrize("ending", ["end", "terminate", "kill"])
def test_a_sandbox_that_hangs_while_starting_ends_with_its_session_or_its_daemon(serve, scratch, ending):
    runsc = scratch / "runsc"
    runsc.write_text("#!/bin/sh\ntrap '' TERM\nsetsid sleep 300 &\nwait\n")
    runsc.chmod(0o755)
    daemon = serve(f'[sandbox]\nrunsc = "{runsc}"\npool = 0')
    number = daemon.client.start("exec", session="s1", cwd=str(daemon.workspace), command="true")
    eventually(lambda: any(read_proc(f"{pid}/comm") == "sleep\n" for pid in descendants(daemon.process.pid)))
    processes = descendants(daemon.process.pid)
    if ending == "end":
        daemon.client.call("end", session="s1")
        assert daemon.client.finish(number)["outcome"] == "stopped"
    else:
        daemon.stop(kill=ending == "kill")
    eventually(lambda: not any(map(is_alive, processes)), "the end of the wardens")
