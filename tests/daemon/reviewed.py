"""A log with each kind of call that a review could misreport, for the command line's tests and the console's."""

import contextlib

from harness import Daemon
from named import Agent
from people import enrol, vote

POLICY = """
rule = [
  { id = "look", tool = "look", verdict = "allow" },
  { id = "money", tool = "pay", impact = 20 },
  { id = "pay", tool = "pay", verdict = "ask" },
  { id = "drop", tool = "drop", verdict = "deny" },
]
"""
FILES = {"config/prod/.env": "A=1\n", "config/prod/notes.txt": "", "docs/a.md": ""}


@contextlib.contextmanager
def reviewed_daemon(root):
    """Its `calls` are the decisions' records, by name. Tests add none."""
    daemon = Daemon(root, POLICY, FILES).start()
    try:
        daemon.data("approvers", "add", "rita", "--roles", "review")
        sam, kim = enrol(daemon, "sam"), enrol(daemon, "kim")
        calls = {name: daemon.check("pay", {"to": name}, session="bills") for name in ("paid", "refused", "voided")}
        vote(daemon, calls["paid"], *sam, "--note", "known payee")
        vote(daemon, calls["refused"], *kim, verdict="deny")
        calls["used"] = daemon.check("pay", {"to": "paid"}, session="bills")
        calls["denied"] = daemon.check("drop", session="bills")
        calls["unjudged"] = daemon.check("drop", {"late": True}, session="bills", ran=True)
        for name, line in {
            "named": "cat config/prod/notes.txt",
            "searched": "grep -r A config",
            "packed": "tar czf /tmp/out.tgz config/prod",
            "removed": "rm -r config",
            "elsewhere": "grep -r A docs",
            "script": "python3 tool.py",
        }.items():
            calls[name] = daemon.shell(line, session=name)
        calls["bot"] = Agent(daemon, "bot", policy='unmatched = "allow"').check("look", session="bills")
        daemon.policy.write_text('mode = "watch"\n' + POLICY)
        daemon.data("policy", "reload")
        calls["watched"] = daemon.check("drop", {"watch": True}, session="bills")
        daemon.calls = {name: call["record"] for name, call in calls.items()}
        yield daemon
    finally:
        daemon.stop()
