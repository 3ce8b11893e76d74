"""The table of MCP servers' tools in mcp_fixtures/servers.toml, and how a running server differs from it.

Run as a program, it installs the table's servers into a temporary folder and compares each. With --latest it takes
their newest releases, which shows what the packs have yet to learn.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TABLE = Path(__file__).with_name("mcp_fixtures") / "servers.toml"
PATIENCE = 120


@dataclass(frozen=True)
class Tool:
    kind: str
    name: str
    marks: dict[str, list[str]]  # by argument
    values: dict[str, str]

    @staticmethod
    def parse(line: str) -> "Tool":
        kind, name, *arguments = line.split()
        tool = Tool(kind, name, {}, {})
        for argument in arguments:
            marked, _, value = argument.partition("=")
            key, *marks = marked.split(":")
            tool.marks[key] = marks
            if value:
                tool.values[key] = value
        return tool

    def marked(self, mark: str) -> list[str]:
        return [key for key, marks in self.marks.items() if mark in marks]


@dataclass(frozen=True)
class Server:
    pack: str
    name: str
    version: str
    tools: list[Tool]
    npm: str = ""
    pip: str = ""
    source: str = ""
    args: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.npm or self.pip or self.source} {self.version}"


SERVERS = [
    Server(**{**table, "tools": [Tool.parse(line) for line in table["tools"].splitlines()]})
    for table in tomllib.loads(TABLE.read_text())["server"]
]


def node_command(server: Server, node_modules: Path) -> list[str]:
    package = node_modules / server.npm
    programs = json.loads((package / "package.json").read_text())["bin"]
    return ["node", str(package / next(iter(programs.values())))]


def listed_tools(server: Server, command: list[str], folder: Path) -> dict[str, set[str]]:
    """The arguments of each tool. The server has made-up credentials and no network, and no tool is called."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **dict.fromkeys(server.variables, "made-up")}
    with subprocess.Popen(
        ["unshare", "--user", "--map-root-user", "--net", *command, *server.args],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        cwd=folder,
        env=environment,
    ) as process:

        def send(**message: Any) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        def ask(method: str, **params: Any) -> Any:
            send(id=method, method=method, params=params)
            for line in process.stdout or ():
                if line.startswith("{") and (answer := json.loads(line)).get("id") == method:
                    return answer["result"]
            raise RuntimeError(f"{server} did not answer {method}")

        deadline = threading.Timer(PATIENCE, process.kill)
        deadline.start()
        try:
            # Some tools are listed only to a client that can serve them.
            able: dict[str, Any] = {"sampling": {}, "roots": {}, "elicitation": {}}
            client = {"name": "interlock-tests", "version": "1"}
            ask("initialize", protocolVersion="2025-06-18", capabilities=able, clientInfo=client)
            send(method="notifications/initialized")
            return {tool["name"]: set(tool["inputSchema"].get("properties", {})) for tool in ask("tools/list")["tools"]}
        finally:
            deadline.cancel()
            process.kill()


def differences(server: Server, listed: dict[str, set[str]]) -> list[str]:
    known = {tool.name: {key for key in tool.marks if "." not in key} for tool in server.tools}
    found = [f"{name} is gone" for name in sorted(known.keys() - listed.keys())]
    for name, arguments in sorted(listed.items()):
        if name not in known:
            found.append(f"{name} is new, with {sorted(arguments)}")
        elif arguments != known[name]:
            found.append(f"{name} gained {sorted(arguments - known[name])} and lost {sorted(known[name] - arguments)}")
    return found


def install(folder: Path, latest: bool) -> None:
    npm = [f"{server.npm}@{'latest' if latest else server.version}" for server in SERVERS if server.npm]
    quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--legacy-peer-deps", "--loglevel=error"]
    subprocess.run(["npm", "install", "--prefix", str(folder), *quietly, *npm], check=True)
    pip = [server.pip + ("" if latest else f"=={server.version}") for server in SERVERS if server.pip]
    subprocess.run([sys.executable, "-m", "venv", str(folder / "python")], check=True)
    # The archived SQLite server was written for version 1 of the SDK, and sets no bound.
    subprocess.run([str(folder / "python/bin/pip"), "install", "--quiet", "mcp<2", *pip], check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latest", action="store_true", help="install the newest releases, and not the table's")
    latest = parser.parse_args().latest
    differ = False
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        install(folder, latest)
        for server in (server for server in SERVERS if not server.source):
            program = folder / "python/bin" / server.pip
            command = node_command(server, folder / "node_modules") if server.npm else [str(program)]
            found = differences(server, listed_tools(server, command, folder))
            print(f"{server}: {'differs' if found else 'as in the table'}", *found, sep="\n  ", flush=True)
            differ = differ or bool(found)
    return int(differ)


if __name__ == "__main__":
    sys.exit(main())
