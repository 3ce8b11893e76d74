"""The inputs that fuzzing starts from, all taken from the project's own packs, docs and tests."""

import ast
import contextlib
import json
import re
import ssl
import struct
import tomllib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
LITERAL = re.compile(r'R"(\w*)\((.*?)\)\1"|\'(?:\\.|[^\'\\])\'|//[^\n]*|"((?:\\.|[^"\\\n])*)"', re.DOTALL)
Seeds = Iterator[str | bytes]


def files(*patterns: str) -> list[Path]:
    if stale := [pattern for pattern in patterns if not any(ROOT.glob(pattern))]:
        raise FileNotFoundError(f"no file matches {stale}; correct that in {__file__}")
    return sorted(path for pattern in patterns for path in ROOT.glob(pattern))


def literals(*patterns: str) -> Iterator[str]:
    """The strings in C++ and Python files."""
    for path in files(*patterns):
        if path.suffix == ".py":
            constants = (node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant))
            yield from (value for value in constants if isinstance(value, str))
            continue
        for _, raw, quoted in LITERAL.findall(path.read_text()):
            with contextlib.suppress(SyntaxError):
                yield raw or ast.literal_eval(f'"{quoted}"')


def examples(language: str) -> Iterator[str]:
    for path in files("README.md", "docs/*.md"):
        yield from re.findall(rf"```{language}\n(.*?)```", path.read_text(), re.DOTALL)


def tables_in(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from tables_in(inner)


@cache
def tables() -> list[dict[str, Any]]:
    """Every table of the packs and scenarios, at any depth."""
    paths = files("rules/packs/*.toml", "tests/scenarios/*.toml")
    return [table for path in paths for table in tables_in(tomllib.loads(path.read_text()))]


def tool_uses(*patterns: str) -> Iterator[tuple[str, Any]]:
    """Wherever a Python test writes a name and then a dictionary."""
    for path in files(*patterns):
        for node in ast.walk(ast.parse(path.read_text())):
            items = node.elts if isinstance(node, ast.Tuple) else node.args if isinstance(node, ast.Call) else []
            for name, args in zip(items, items[1:], strict=False):
                if isinstance(name, ast.Constant) and isinstance(name.value, str) and isinstance(args, ast.Dict):
                    with contextlib.suppress(ValueError):
                        yield name.value, ast.literal_eval(args)


def calls() -> Iterator[tuple[str, Any]]:
    yield from ((table["tool"], table["args"]) for table in tables() if "args" in table and "tool" in table)
    yield from tool_uses("tests/daemon/test_[a-g,i-z]*.py")


def line(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=str) + "\n"


def requests() -> Seeds:
    for number, (tool, args) in enumerate(calls()):
        params = {"session": "s1", "tool": tool, "args": args}
        yield line({"jsonrpc": "2.0", "id": number, "method": "check", "params": params})
    yield from examples("json")
    yield from (text for text in literals("tests/unit/json_test.cpp", "tests/daemon/test_protocol.py") if "{" in text)


def shell() -> Seeds:
    yield from (table["shell"] for table in tables() if "shell" in table)
    yield from (text for text in literals("tests/unit/shell_*.cpp") if " " in text)
    yield from examples("sh")


def policy() -> Seeds:
    yield from examples("toml")
    yield from (table["policy"] for table in tables() if "policy" in table)
    for path in files("rules/packs/*.toml", "rules/programs/*.toml", "examples/*/policy.toml"):
        yield from re.split(r"\n(?=\[\[(?:rule|program)\]\])", path.read_text())
    yield from (text for text in literals("tests/daemon/test_policy*.py", "tests/unit/notify_test.cpp") if "=" in text)


def url() -> Seeds:
    texts = list(literals("tests/unit/host_test.cpp", "tests/unit/destination_test.cpp"))
    yield from texts
    yield from map("\n".join, zip(texts, texts[1:], strict=False))


def proxy_head() -> Seeds:
    for text in literals("tests/unit/sandbox_test.cpp", "tests/daemon/test_egress.py"):
        if " HTTP/1." in text:
            yield text + "\r\n\r\n"
            yield text + "\r\nHost: b.example\r\nProxy-Connection: keep-alive\r\nAccept: */*\r\n\r\nbody"


def tls_name() -> Seeds:
    for name in ("a.example", None):
        context, sent = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.MemoryBIO()
        context.check_hostname = False
        with contextlib.suppress(ssl.SSLWantReadError):
            context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
        yield sent.read()


def init_channel() -> Seeds:
    enum = (ROOT / "sandbox/channel/protocol.h").read_text().split("enum class Message")[1].split("};")[0]
    names = re.findall(r"^  (\w+),", enum, re.MULTILINE)

    def frame(name: str, *fields: bytes) -> bytes:
        body = b"".join(field + b"\0" for field in fields)
        return struct.pack("=IIB", len(body), 1, names.index(name)) + body

    for name in names:
        yield frame("ready") + frame(name, b".env", b"90", b"0")
    yield frame("out", b"hello") + frame("err", b"oh") + frame("exit", b"256", b"1", b"scratch")


def checkpoint() -> Seeds:
    for path in files("tests/homes/*/checkpoint", "tests/homes/*/keys/signing.key", "tests/homes/*/keys/*.pub"):
        yield path.read_text()
        yield path.read_text().split("\n\n")[-1]
    yield from (text for text in literals("tests/unit/audit_test.cpp") if "+" in text or "\n" in text)
    yield from re.findall(r'^key = "(.*)"', "".join(examples("toml")), re.MULTILINE)


def hook() -> Seeds:
    patches = [text for text in literals("tests/daemon/test_hooks*.py") if "*** Begin Patch" in text]
    uses = [*tool_uses("tests/daemon/test_hooks*.py"), *(("apply_patch", {"command": text}) for text in patches)]
    uses += [("Bash", {"command": f"cd a && apply_patch <<'EOF'\n{text}\nEOF\n"}) for text in patches]
    for tool, args in uses:
        use = {"session_id": "s", "cwd": "/nonexistent", "tool_name": tool, "tool_input": args}
        yield line({"hook_event_name": "PreToolUse", **use})
        yield line({"hook_event_name": "AfterTool", "tool_response": {"llmContent": args}, **use})
        yield line({"sessionId": "s", "toolName": tool, "toolArgs": json.dumps(args)})
    for path in files("examples/hooks/*.json"):
        session = "conversation_id" if path.stem == "cursor" else "session_id"
        for event in json.loads(path.read_text())["hooks"]:
            yield line({"hook_event_name": event, session: "s", "prompt": "hi", "command": "ls", "source": "user"})


def mcp() -> Seeds:
    for number, (tool, args) in enumerate(calls()):
        asked = {"id": number, "method": "tools/call", "params": {"name": tool, "arguments": args}}
        content = [{"type": "text", "text": tool}, {"mimeType": "text/plain", "data": "aGk="}]
        answered = {"id": number, "result": {"content": content, "structuredContent": args}}
        yield line({"jsonrpc": "2.0", **asked})
        yield f"id: {number}\r\nretry: 10\nevent: message\ndata: {line({'jsonrpc': '2.0', **answered})}\n"
    yield from (text for text in literals("tests/daemon/test_mcp*.py") if "{" in text or "data:" in text)


class Target(NamedTuple):
    seeds: Callable[[], Seeds]
    parser: list[str]  # its files, whose strings the fuzzer is given as words to try

    def words(self) -> Iterable[str]:
        texts = (text for text in literals(*self.parser) if not re.search(r"[;,] |\{\}", text))
        return sorted({word for text in texts for word in (text, *text.split()) if 1 < len(word.encode()) < 32})


TARGETS = {
    "requests": Target(requests, ["net/rpc/rpc_server.cpp", "rules/gather/gather.cpp", "rules/secrets/*.cpp"]),
    "shell": Target(shell, ["rules/shell/*/*.cpp"]),
    "policy": Target(
        policy,
        ["rules/load/load.cpp", "rules/load/rules.cpp", "rules/*/*settings.cpp", "rules/shell/descriptions/*.cpp"],
    ),
    "url": Target(
        url,
        [
            "base/url/url.cpp",
            "base/url/host.cpp",
            "rules/*/dest*.cpp",
            "rules/arguments/links.cpp",
            "rules/arguments/mail.cpp",
        ],
    ),
    "proxy-head": Target(proxy_head, ["net/http/http.cpp", "sandbox/interface/proxy_request.cpp"]),
    "tls-name": Target(tls_name, []),
    "init-channel": Target(init_channel, ["sandbox/interface/run.cpp"]),
    "checkpoint": Target(checkpoint, ["audit/tree/checkpoint.cpp"]),
    "hook": Target(hook, ["adapters/hooks/*.cpp"]),
    "mcp": Target(mcp, ["adapters/mcp/message.cpp", "adapters/mcp/transport/event_stream.cpp"]),
}
