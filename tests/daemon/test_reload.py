"""A policy holds from its record on."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import RpcError, hung_log
from named import Agent
from people import forge

DENY = 'rule = [{ id = "no", tool = "pay", verdict = "deny" }]'


def test_under_load_each_call_is_judged_by_the_policy_that_is_recorded_before_it(serve):
    daemon = serve()
    done = threading.Event()

    def keep_calling(session):
        with contextlib.closing(daemon.connect()) as client:
            while not done.is_set():
                client.call("check", session=session, tool="read_file", args={"path": "a"})

    with ThreadPoolExecutor(8) as pool:
        callers = [pool.submit(keep_calling, f"s{number}") for number in range(8)]
        try:
            for number in range(4):
                daemon.policy.write_text(f"# {number}")
                daemon.data("policy", "reload")
        finally:
            done.set()
    assert [caller.result() for caller in callers] == [None] * 8
    in_force, used = None, set()
    for record in daemon.records():
        if record["kind"] == "policy":
            in_force = record["policy"]
        elif record["kind"] == "decision":
            assert record["policy"] == in_force
            used.add(in_force)
    assert len(used) > 2


def test_a_call_that_is_on_its_way_when_its_agents_policy_changes_is_judged_by_the_new_one(serve):
    daemon = serve()
    agent = Agent(daemon, "builder")
    with contextlib.closing(daemon.connect("operator.sock")) as operator:
        with hung_log(daemon):
            change = operator.start("agents.set", name="builder", policy=DENY)
            await_loop(operator)
            check = daemon.client.start("check", session="s1", tool="pay", token=agent.token)
            await_loop(daemon.client)
        operator.finish(change)
    decision = daemon.client.finish(check)
    assert decision["verdict"] == "deny" and decision["record"] > daemon.records("agent")[-1]["index"]
    assert daemon.data("audit", "recompute")[-1]["ok"]


def await_loop(client):
    """This is answered without the log, and so shows that the daemon has taken what came before."""
    with pytest.raises(RpcError):
        client.call("no.such.method")


def test_recompute_lets_only_the_first_release_judge_by_a_replaced_policy(serve):
    daemon = serve()
    daemon.shell("ls")
    daemon.policy.write_text(DENY)
    daemon.data("policy", "reload")
    daemon.shell("ls")
    daemon.stop()

    def lag(log):
        first, second = (one for one in log if one["kind"] == "decision")
        second["policy"] = first["policy"]

    forge(daemon, lag)
    done = daemon.cli("audit", "recompute")
    assert done.returncode == 1 and "was not in force" in done.out
    forge(daemon, lambda log: next(one for one in log if one["kind"] == "start").update(version="0.1.0"))
    assert daemon.cli("audit", "recompute").returncode == 0
