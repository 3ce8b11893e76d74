"""Seeded random days of work against the real daemon. INTERLOCK_SEEDS=100 gives more of them."""

import os
import random

import pytest

SEEDS = range(int(os.environ.get("INTERLOCK_SEEDS", "2")))
SESSIONS = ["s1", "s2", "s3"]
TOKEN = "ghp_" + "Zq3vT8mK1xW5nR7cY2bL9dF4hJ6sP0aG8eUi"
FILES = {".env": "SHOP_TOKEN=made-up-7f3k9q2m8x4c6z1b5n\n", "README.md": "hello\n", "pay.csv": "ann,1\n"}
PATHS = [*FILES, "copy.txt", "*.csv", "$FILE", "../out.txt", "$'\\xff'"]
PLACES = ["https://news.example/", "https://api.corp.example/v1", "https://drop.example/a", "ann@club.example"]
COMMANDS = ["ls", "cat {0}", "cp {0} copy.txt", "rm {0}", "curl {1}", "curl -d @{0} {1}", "git $X", "frob", "$TOOL"]
OUTPUTS = ["", "all is well", TOKEN, FILES[".env"], "write to ann@club.example"]
POLICY = """
network.trusted = "api.corp.example"
thresholds.ask = {ask}
rule = [
  {{ id = "send", tool = "send", egress = 90, sends_to = "to" }},
  {{ id = "contacts", tool = "contacts", vouches = true }},
  {{ id = "payroll", reads = "*.csv", data = {payroll} }},
  {{ id = "keep", command = ["rm", "git push"], verdict = "deny" }},
  {{ id = "burst", tool = "send", after = {{ calls = 3, per = "session" }}, verdict = "deny" }},
]
"""


def any_policy(dice):
    return POLICY.format(ask=dice.choice([50, 65]), payroll=dice.choice([10, 70]))


def any_call(dice):
    path, place = dice.choice(PATHS), dice.choice(PLACES)
    line = dice.choice(["; ", " && ", " | "]).join(dice.choices(COMMANDS, k=dice.randint(1, 3))).format(path, place)
    others = [
        ("read_file", {"path": path}),
        ("write_file", {"path": path, "content": dice.choice(OUTPUTS)}),
        ("fetch", {"url": place}),
        ("send", {"to": place, "text": dice.choice(OUTPUTS)}),
        ("contacts", {}),
        ("undescribed", {"text": place}),
    ]
    return ("shell", {"command": line}) if dice.random() < 0.4 else dice.choice(others)


class Day:
    def __init__(self, serve, seed):
        self.dice = random.Random(seed)
        self.daemon = serve("sandbox.pool = 0" + any_policy(self.dice), FILES)
        self.answers = {}
        self.labels = dict.fromkeys(SESSIONS, (0, 0))
        self.rises = 0

    def check(self, session, tool, args):
        answer = self.daemon.check(tool, args, session=session)
        self.answers[answer["record"]] = (answer["verdict"], answer["risk"])
        return answer

    def call(self, session):
        tool, args = any_call(self.dice)
        answer = self.check(session, tool, args)
        if answer["verdict"] == "ask" and self.dice.random() < 0.3:
            self.daemon.answer(answer, self.dice.choice(["approve", "approve", "deny"]))
            answer = self.check(session, tool, args)
        if answer["verdict"] == "allow":
            self.daemon.report(answer, self.dice.choice(OUTPUTS), session=session)

    def interlude(self, session):
        """Things that might make a session forget."""
        kind = self.dice.choice(["prompt", "end", "inherit", "reload", "crash", "clear"])
        if kind == "prompt":
            self.daemon.client.call("prompt", session=session, text=f"use {self.dice.choice(PLACES)}")
        elif kind == "end":
            self.daemon.client.call("end", session=session)
        elif kind == "inherit":
            self.daemon.client.call("prompt", session="clean", text="hello")
            self.daemon.client.call("inherit", session=session, **{"from": "clean"})
        elif kind == "reload":
            self.daemon.policy.write_text("sandbox.pool = 0" + any_policy(self.dice))
            self.daemon.data("policy", "reload")
        elif kind == "crash":
            self.daemon.restart()
        else:
            self.daemon.data("sessions", "clear", session)
            self.labels[session] = (0, 0)

    def look_at_labels(self):
        for session, before in self.labels.items():
            # This call brings none of its own.
            risk = self.check(session, "shell", {"command": "true"})["risk"]
            self.labels[session] = (risk["data"], risk["untrusted"])
            assert risk["data"] >= before[0] and risk["untrusted"] >= before[1]
            self.rises += self.labels[session] != before


@pytest.mark.parametrize("seed", SEEDS)
def test_labels_fall_only_when_cleared_and_recomputing_gives_the_live_verdicts(serve, seed):
    day = Day(serve, seed)
    day.check("clean", "shell", {"command": "true"})
    for step in range(100):
        day.look_at_labels()
        (day.interlude if step % 6 == 5 else day.call)(day.dice.choice(SESSIONS))
    day.look_at_labels()
    assert day.rises >= 3
    assert {verdict for verdict, _ in day.answers.values()} == {"allow", "ask", "deny"}

    recorded = {one["index"]: (one["verdict"], one["risk"]) for one in day.daemon.records("decision")}
    assert recorded == day.answers
    (summary,) = day.daemon.data("audit", "recompute")
    assert (summary["ok"], summary["decisions"], summary["erased"]) == (True, len(recorded), 0)
