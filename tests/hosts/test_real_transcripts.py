"""`policy preview` reads what the real agents write, and judges it as their hooks had it judged."""

import json

import pytest
from test_real_hosts import converse, daemon, shell  # noqa: F401 - a fixture

HELD = "touch held"
PATCH = "*** Begin Patch\n*** Add File: x\n+ran\n*** End Patch"


def compare(daemon):  # noqa: F811
    home = daemon.root / "user"
    rows = daemon.data("policy", "preview", *home.glob(".claude/projects"), *home.glob(".codex/sessions"))
    decisions, summary = daemon.records("decision"), rows[-1]
    assert (summary["calls"], summary["unread_lines"]) == (len(decisions), 0)
    assert summary["held"] == sum(one["verdict"] != "allow" for one in decisions) > 0
    sessions = {row["session"]: row["hooked"]["data"] for row in rows if row["kind"] == "session"}
    assert sessions == {one["session"]: 90 for one in decisions}


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_session_with_a_sub_agent(daemon, name):  # noqa: F811
    start = {
        "claude": [("Agent", {"description": "d", "prompt": "go on", "subagent_type": "general-purpose"})],
        "codex": [("apply_patch", PATCH), ("multi_agent_v1.spawn_agent", {"message": "go on"})],
    }
    # Parent and child take these from one list, each as it comes to ask.
    shared = [shell(name, f"sleep {seconds}") for seconds in (3, 1, 1, 0)]
    converse(name, daemon, [shell(name, "cat notes.txt"), shell(name, HELD), *start[name], *shared])
    assert len(list((daemon.root / "user").glob(".c*/[ps]*/**/*.jsonl"))) == 2
    compare(daemon)


def test_a_fork_of_claude_code(daemon):  # noqa: F811
    converse("claude", daemon, [shell("claude", "cat notes.txt"), shell("claude", HELD)])
    converse("claude", daemon, [shell("claude", "true")], more=["--continue", "--fork-session"])
    compare(daemon)


def test_codex_calling_its_tools_from_a_script(daemon):  # noqa: F811
    script = f'await tools.exec_command({{cmd: "cat notes.txt"}}); await tools.apply_patch({json.dumps(PATCH)})'
    converse("codex", daemon, [("exec", script), shell("codex", HELD)], more=["--enable", "code_mode"])
    compare(daemon)
