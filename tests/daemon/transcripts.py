"""Small transcripts in the forms that Claude Code and Codex write, and a user's home to keep them in."""

import itertools
import json
import os
import subprocess

from harness import interlock

PAGE = "curl https://news.example/"
CLOCK = itertools.count()


def now():
    tick = next(CLOCK)
    return f"2026-03-01T10:{tick // 60_000:02}:{tick // 1000 % 60:02}.{tick % 1000:03}Z"


class Transcript:
    def __init__(self, path):
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, entry):
        with self.path.open("a") as file:
            print(json.dumps({"timestamp": now(), **entry}), file=file)
        return self

    def entries(self):
        return [json.loads(line) for line in self.path.read_text().splitlines()]


class Claude(Transcript):
    def __init__(self, path, cwd, session=None, **common):
        super().__init__(path)
        self.common = {"sessionId": session or path.stem, "cwd": str(cwd), **common}

    def message(self, role, content, **more):
        uuid = f"uuid-{next(CLOCK)}"
        return self.add({"type": role, "uuid": uuid, "message": {"content": content}, **self.common, **more})

    def prompt(self, text, **more):
        return self.message("user", text, **more)

    def use(self, tool, given, output="", failed=False, **more):
        call_id = f"toolu_{next(CLOCK)}"
        self.message("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": given}], **more)
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        return self.message("user", [result], **more)

    def run(self, *lines, **more):
        for line in lines:
            self.use("Bash", {"command": line}, **more)
        return self

    def refuse(self, line):
        return self.run(line, output="The user doesn't want to proceed with this tool use.", failed=True)


class Codex(Transcript):
    def __init__(self, path, cwd, **about):
        super().__init__(path)
        self.add({"type": "session_meta", "payload": {"id": path.stem, "cwd": str(cwd), **about}})

    def item(self, **item):
        return self.add({"type": "response_item", "payload": item})

    def prompt(self, text):
        return self.item(type="message", role="user", content=[{"type": "input_text", "text": text}])

    def use(self, tool, given, output="", **more):
        call = {"call_id": f"call_{next(CLOCK)}"}
        if isinstance(given, str):
            self.item(type="custom_tool_call", name=tool, input=given, **call)
            return self.item(type="custom_tool_call_output", output=output, **call)
        self.item(type="function_call", name=tool, arguments=json.dumps(given), **call, **more)
        return self.item(type="function_call_output", output=output, **call)

    def run(self, *lines, **more):
        for line in lines:
            self.use("exec_command", {"cmd": line}, **more)
        return self


class User:
    """Has a checkout of acme/shop, on a topic branch."""

    def __init__(self, root):
        self.home = root / "ann"
        self.project = self.home / "shop"
        self.temporary = root / "tmp"
        self.temporary.mkdir()
        subprocess.run(["git", "init", "-q", "-b", "topic", self.project], check=True)
        subprocess.run(["git", "remote", "add", "origin", "git@github.com:acme/shop.git"], cwd=self.project, check=True)

    def claude(self, name="s1", cwd=None, **common):
        return Claude(self.home / f".claude/projects/shop/{name}.jsonl", cwd or self.project, **common)

    def codex(self, name="c1", cwd=None, **about):
        return Codex(self.home / f".codex/sessions/2026/03/01/{name}.jsonl", cwd or self.project, **about)

    def policy(self, text):
        (self.home / ".interlock").mkdir(exist_ok=True)
        (self.home / ".interlock/policy.toml").write_text(text)

    def cli(self, *args, **variables):
        environment = {"HOME": self.home, "TMPDIR": self.temporary, "PATH": os.environ["PATH"], **variables}
        return interlock(*args, env=environment)

    def data(self, *args, **variables):
        done = self.cli(*args, "--json", **variables)
        assert done.returncode == 0, done.err
        return [json.loads(line) for line in done.out.splitlines()]

    def summary(self, *args, **variables):
        return self.data("policy", "preview", *args, **variables)[-1]

    def held(self, *args):
        return [row["call"] for row in self.data("policy", "preview", *args) if row["kind"] == "call"]
