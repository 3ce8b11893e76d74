"""A user who has the agent in toy_agent.py, and a data file for it."""

import json
import os
import textwrap
from pathlib import Path

from ordinary import SYSTEM_PATH, write_files

PROFILE = """
folder = "~/.toy"
settings = ["settings.json", "login.json"]
state = "state.json"
shared = "skills"
transcripts = "*.log"
pass = "TOY_*"
environment = { TOY_HOME = "{folder}" }
hook = { dialect = "claude", file = "/etc/toy/hooks.json" }
"""


class Toy:
    def __init__(self, serve, scratch, policy="", files=None, profile=""):
        self.home = scratch / "ann"
        program = Path(__file__).with_name("toy_agent.py").read_text()
        self.write({"tools/toy/toy.py": program, ".local/bin/toy": self.home / "tools/toy/toy.py"})
        self.write({".interlock/profiles/toy.toml": PROFILE + profile})
        self.env = {"HOME": str(self.home), "PATH": f"{self.home}/.local/bin:{SYSTEM_PATH}"}
        # A sanitized hook cannot trace itself under gVisor.
        policy += '\n[sandbox]\npool = 0\nenvironment = { ASAN_OPTIONS = "detect_leaks=0" }\n'
        self.daemon = serve(policy, files, env=os.environ | self.env)

    def write(self, files):
        write_files(self.home, files)

    def argv(self, plan, conversation="c1", more=(), wait=0):
        self.daemon.write("plan.py", textwrap.dedent(plan))
        return ["run", "--wait", str(wait), "toy", conversation, *more]

    def start(self, plan, *args, **variables):
        return self.daemon.cli(*self.argv(plan, *args), env=self.env | variables)

    def run(self, plan, *args, **variables):
        done = self.start(plan, *args, **variables)
        assert done.returncode == 0, done.out + done.err
        return done.out

    def json(self, plan, *args, **variables):
        return [json.loads(line) for line in self.run(plan, *args, **variables).splitlines()]

    def labels(self):
        latest = self.daemon.data("sessions", "list")[0]
        return latest["data"], latest["untrusted"]

    def file_labels(self):
        return {Path(one["path"]).name: one["data"] for one in self.daemon.data("files", "list")}

    def calls(self):
        return [one for one in self.daemon.records("decision") if one["method"] == "check"]
