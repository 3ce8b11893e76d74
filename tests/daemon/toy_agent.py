#!/usr/bin/python3
"""A coding agent without a model: it runs the Python in plan.py, and has Claude Code's hooks around each tool."""

import itertools
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ["TOY_HOME"])
HOOKS = json.loads(Path("/etc/toy/hooks.json").read_text())["hooks"]
conversation = sys.argv[1]
ids = itertools.count()


def hook(name, **fields):
    """Returns why it is blocked, if it is."""
    event = {"hook_event_name": name, "session_id": conversation, "cwd": os.getcwd(), **fields}
    command = HOOKS[name][0]["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, input=json.dumps(event), capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def tool(name, args, work):
    call = {"tool_name": name, "tool_input": args, "tool_use_id": f"t{next(ids)}"}
    if blocked := hook("PreToolUse", **call):
        return blocked
    output = work()
    with (FOLDER / f"{conversation}.log").open("a") as transcript:
        transcript.write(f"{output}\n")
    return hook("PostToolUse", **call, tool_response=output) + str(output)


def bash(line):
    return tool("Bash", {"command": line}, lambda: subprocess.getoutput(line))


def read(path):
    return tool("Read", {"file_path": os.path.abspath(path)}, Path(path).read_text)


def write(path, text):
    return tool("Write", {"file_path": os.path.abspath(path), "content": text}, lambda: Path(path).write_text(text))


def ask(method, **params):
    """As a script beside the agent could."""
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect("/etc/interlock/agent/agent.sock")
        channel.sendall(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
        answer = json.loads(channel.makefile().readline())
    return answer.get("result", answer.get("error"))


exec(Path("plan.py").read_text())
