"""`interlock init`, only ever in scratch home folders."""

import json
import os
import pty
import shutil
import subprocess
import tomllib

import pytest
from harness import BINARY, PATIENCE
from hosts import FAKE_TOKEN, HOSTS
from person import Person

CLAUDE = ".claude/settings.json"
DESKTOP = ".config/Claude/claude_desktop_config.json"
VSCODE = ".config/Code/User/mcp.json"
WINDSURF = ".codeium/windsurf/mcp_config.json"
HOOK_FILES = {
    "claude": CLAUDE,
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
    "copilot": ".copilot/hooks/interlock.json",
}
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint-it"}]}
THEIRS = {"zebra": 1, "permissions": {"deny": ["Bash(rm:*)"]}, "hooks": {"PreToolUse": [THEIR_HOOK]}, "apple": "é"}
FILES = {"command": "npx", "args": ["-y", "server-filesystem", "/srv"]}
SAVED = {
    "two spaces": json.dumps(THEIRS, indent=2) + "\n",
    "tabs, BOM and CRLF": "\ufeff" + json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    "one line": json.dumps(THEIRS, separators=(",", ":")),
    "comments": '// mine\n{\n    "a": 1.50, /* b */\n    "hooks": {\n        "Stop": [] // c\n    } // d\n}\n',
    "final commas": '{\n  "hooks": {\n    "PreToolUse": [\n      {"hooks": []},\n    ],\n  },\n}\n',
    "half a character": '{\n  "title": "\\ud83d"\n}\n',
}


@pytest.fixture
def person(scratch):
    return Person(scratch)


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(byte in rest for byte in part)


def policy_of(person):
    return tomllib.loads((person.home / "policy.toml").read_text())


def test_every_installed_agent_gets_its_hook_and_undo_leaves_no_trace(person):
    for host in HOSTS[1:]:
        (person.folder / f".{host}").mkdir()
    person.program("claude", "")
    before = person.files()
    said = person.init().out
    for host, name in HOOK_FILES.items():
        assert person.read(name) == json.loads(person.run("hook", host, "--home", person.home, "--print-config").out)
    assert policy_of(person) == {"mode": "enforce"}
    assert all(step in said for step in ("interlock serve", "/hooks", "interlock doctor", "confines nothing"))

    installed = person.files()
    assert "nothing to change" in person.init().out and person.files() == installed
    person.init("--undo")
    assert person.files() == before and not (person.home / "policy.toml").exists()
    assert "nothing to change" in person.init("--undo").out


def test_only_the_agents_that_are_installed_or_named_are_touched(person):
    assert "No agent was found" in person.init().out and person.files() == {}
    person.write(CLAUDE, THEIRS)
    person.init("gemini", "cursor")
    assert person.read(CLAUDE) == THEIRS and "hooks" in person.read(HOOK_FILES["gemini"])
    person.init("--undo", "gemini")
    assert set(person.files()) == {".claude", CLAUDE, ".cursor", HOOK_FILES["cursor"]}
    assert "windsurf" in person.init("clod", code=2).err


@pytest.mark.parametrize("form", SAVED)
def test_a_file_keeps_every_byte_and_undo_keeps_what_was_edited_since(person, form):
    path = person.write(CLAUDE, SAVED[form])
    original = path.read_bytes()
    person.init()
    changed = path.read_bytes()
    assert is_subsequence(original, changed) and changed.count(b" hook claude") == 7
    assert changed.count(b"\r\n") == (changed.count(b"\n") if b"\r" in original else 0)
    assert (b"\n\t\t\t\t" in changed) == (b"\t" in original) and (b"\n" in changed) == (b"\n" in original)
    assert [backup.read_bytes() for backup in person.home.glob("init/backup-*/**/settings.json")] == [original]

    def edited(text):
        return text.replace(b"{", b'{"later": true,', 1)

    path.write_bytes(edited(changed))
    person.init("--undo")
    assert path.read_bytes() == edited(original)


@pytest.mark.parametrize("text", ["", "{ }", "{\n}\n", '{"hooks": {\n\n}}', "\ufeff", "// nothing yet"])
def test_an_empty_file_comes_back_as_it_was(person, text):
    path = person.write(CLAUDE, text)
    person.init()
    assert path.read_text().count(" hook claude") == 7
    person.init("--undo")
    assert path.read_text() == text


def test_undo_keeps_the_hooks_that_the_user_has_put_beside_ours(person):
    person.init("claude", "cursor")
    settings = person.read(CLAUDE)
    settings["hooks"]["PreToolUse"].insert(0, THEIR_HOOK)
    settings["hooks"]["PostToolUse"][0]["hooks"] += THEIR_HOOK["hooks"]
    settings["hooks"]["SessionEnd"][0]["hooks"][0]["command"] += " --wait 1"
    person.write(CLAUDE, settings)
    cursor = person.read(HOOK_FILES["cursor"])
    cursor["hooks"]["stop"] = [{"command": "chime"}]
    person.write(HOOK_FILES["cursor"], cursor)
    person.init("--undo")
    assert person.read(CLAUDE) == {
        "hooks": {"PreToolUse": [THEIR_HOOK], "PostToolUse": [{"hooks": THEIR_HOOK["hooks"]}]}
    }
    assert person.read(HOOK_FILES["cursor"]) == {"version": 1, "hooks": {"stop": [{"command": "chime"}]}}


def test_a_hook_that_was_put_in_by_hand_is_neither_doubled_nor_undone(person):
    by_hand = person.write(CLAUDE, person.run("hook", "claude", "--wait", "60", "--print-config").out).read_bytes()
    for words in ([], ["--undo"]):
        person.init(*words)
        assert person.files()[CLAUDE] == by_hand


def test_new_options_replace_the_hook_and_last_until_others_are_given(person):
    path = person.write(CLAUDE, THEIRS)
    before = path.read_bytes()
    person.init()
    person.init("--sandbox", "--wait", "60")
    assert "nothing to change" in person.init().out
    assert path.read_text().count(" hook claude") == path.read_text().count("--wait 60 --sandbox") == 7
    person.init("--undo")
    assert path.read_bytes() == before
    assert "--wait takes" in person.init("--wait", "soon", code=2).err


def test_links_and_modes_are_kept(person):
    kept = person.write("dotfiles/claude.json", THEIRS)
    kept.chmod(0o640)
    (person.folder / ".claude").mkdir()
    (person.folder / CLAUDE).symlink_to("../dotfiles/claude.json")
    twin = person.folder / "twin.json"
    twin.hardlink_to(person.write(HOOK_FILES["gemini"], {"theme": "dark"}))
    before = person.files()
    person.init()
    assert (person.folder / CLAUDE).is_symlink() and kept.stat().st_mode & 0o777 == 0o640
    assert "hook claude" in kept.read_text() and "hook gemini" in twin.read_text()
    assert all(path.stat().st_mode & 0o077 == 0 for path in person.home.rglob("*"))
    person.init("--undo")
    assert person.files() == before and (person.folder / CLAUDE).is_symlink()


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{\n"a": 1\n"b": 2}', "line 3: a comma or } is missing"),
        ('{"a": 1, "a": 2}', "occurs twice"),
        ('{"a": "C:\\users"}', "bad escape"),
        ('{"a": "cut off', "not closed"),
        ('{"a": yes}', "not JSON"),
        ("{} {}", "more after the end"),
        ("[]", "not a JSON object"),
        ('{"hooks": []}', '"hooks" is not an object'),
        ('{"hooks": {"SessionEnd": {}}}', '"hooks.SessionEnd" is not a list'),
        ("{}".encode("utf-16"), "not UTF-8"),
        pytest.param('{"a":' * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_file_that_is_not_understood_is_named_and_left_alone(person, text, why):
    before = person.write(CLAUDE, text).read_bytes()
    complaint = person.init("claude", "codex", code=1).err
    assert CLAUDE in complaint and why in complaint
    assert person.files()[CLAUDE] == before and "hooks" in person.read(HOOK_FILES["codex"])


def test_a_file_that_was_broken_since_can_be_undone_once_it_is_mended(person):
    person.init("claude")
    good = person.files()[CLAUDE]
    person.write(CLAUDE, good + b"oops")
    assert "more after the end" in person.init("--undo", code=1).err
    person.write(CLAUDE, good)
    person.init("--undo")
    assert person.files() == {}


def test_nothing_changes_without_a_yes(person):
    person.write(CLAUDE, THEIRS)
    before = person.files()
    shown = person.run("init", "--dry-run").out
    assert '+mode = "enforce"' in shown and '+    "PostToolUse": [' in shown
    assert "--yes" in person.run("init", stdin=b"y\n", code=2).err
    plan = json.loads(person.run("init", "--dry-run", "--json").out)
    assert [change["action"] for change in plan["changes"]] == ["create", "change"] and not plan["done"]
    assert person.files() == before and not person.home.exists()


@pytest.mark.parametrize(
    ("typed", "policy"),
    [
        (b"y\n\n", None),
        (b"n\nYes\n", {"mode": "enforce"}),
        (b"y\ny\n", {"mode": "enforce", "network": {"packages": ["gems.corp.example"]}}),
    ],
)
def test_a_terminal_is_asked_about_the_sources_and_then_the_changes(person, typed, policy):
    person.program("gem", "echo https://gems.corp.example/")
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    subprocess.run(
        [BINARY, "init", "--no-start"], stdin=theirs, stdout=theirs, env=person.env, timeout=PATIENCE, check=True
    )
    os.close(theirs)
    os.close(ours)
    assert (policy_of(person) if person.home.exists() else None) == policy


def test_a_policy_is_never_overwritten_nor_removed_once_edited(person):
    person.program("gem", "echo https://gems.corp.example/")
    person.init("--no-packages")
    assert policy_of(person) == {"mode": "enforce"}
    person.write(".interlock/policy.toml", 'mode = "watch"\n')
    assert 'packages = ["gems.corp.example"]' in person.init("claude").out
    assert "since you have edited it" in person.init("--undo").out
    assert policy_of(person) == {"mode": "watch"}


def test_only_a_new_policy_takes_watch_mode(person):
    assert "policy summary" in person.init("--watch").out and policy_of(person) == {"mode": "watch"}
    person.init("--undo")
    assert "policy summary" not in person.init().out
    assert "--watch changes nothing" in person.init("--watch").out and policy_of(person) == {"mode": "enforce"}
    assert "--undo" in person.init("--watch", "--undo", code=2).err


def test_servers_get_the_proxy_only_where_there_is_no_hook(person):
    remote = {"url": "https://mcp.corp.example/"}
    person.write(DESKTOP, {"mcpServers": {"My files__": FILES | {"env": {"T": FAKE_TOKEN}}, "far": remote}})
    person.write(VSCODE, '{\n\t// mine\n\t"servers": {\n\t\t"time": { "command": "/opt/my time" },\n\t},\n}')
    person.write(WINDSURF, json.dumps({"mcpServers": {"files": FILES, "line": {"command": "npx x"}}, "k": FAKE_TOKEN}))
    person.write(".cursor/mcp.json", {"mcpServers": {"files": FILES}})
    before = person.files()
    said = person.init().out
    assert '"far" is not covered' in said and '"line" is not covered' in said and FAKE_TOKEN not in said
    words = ["mcp", "--name", "My-files_-", "--home", str(person.home), "--", "npx", *FILES["args"]]
    wrapped = {"command": str(BINARY), "args": words, "env": {"T": FAKE_TOKEN}}
    assert person.read(DESKTOP) == {"mcpServers": {"My files__": wrapped, "far": remote}}
    assert all(b'"--name"' in person.files()[name] for name in (VSCODE, WINDSURF))
    assert person.files()[".cursor/mcp.json"] == before[".cursor/mcp.json"]
    assert "nothing to change" in person.init().out

    for name in (DESKTOP, VSCODE, WINDSURF):
        person.write(name, person.files()[name].replace(b'"files"', b'"renamed"', 1) + b"\n")
        before[name] = before[name].replace(b'"files"', b'"renamed"') + b"\n"
    person.init("--undo")
    assert person.files() == before


@pytest.mark.parametrize("name", [".cursor/mcp.json", ".gemini/settings.json", ".copilot/mcp-config.json"])
def test_a_hook_takes_over_from_the_proxy(person, name):
    person.write(name, {"mcpServers": {"files": FILES}})
    before = person.files()
    person.init("--no-hooks")
    assert person.read(name)["mcpServers"]["files"]["command"] == str(BINARY) and set(person.files()) == set(before)
    assert "hooks" not in person.read(name)
    person.init()
    assert person.read(name)["mcpServers"] == {"files": FILES}
    person.init("--undo")
    assert person.files() == before


def test_a_wrapped_server_is_judged_under_the_users_name_for_it(scratch, serve):
    daemon = serve('[[rule]]\nid = "no"\ntool = "mcp__notes__erase"\nverdict = "deny"\n')
    person = Person(scratch, daemon.home)
    person.write(DESKTOP, {"mcpServers": {"notes": {"command": shutil.which("cat")}}})
    assert "another policy" in person.init().out
    server = person.read(DESKTOP)["mcpServers"]["notes"]
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "erase", "arguments": {}}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([server["command"], *server["args"]], env={}, cwd=daemon.workspace, **pipes) as proxy:
        proxy.stdin.write(json.dumps(call).encode() + b"\n")
        proxy.stdin.flush()
        assert json.loads(proxy.stdout.readline())["result"]["isError"]
    assert [(one["tool"], one["verdict"]) for one in daemon.records("decision")] == [("mcp__notes__erase", "deny")]


def test_package_sources_are_the_managers_own_without_their_credentials(person):
    person.lend("env", "grep", "cat", "sed")
    npm = [
        '; registry = "https://overridden.example/"',
        'registry = "https://ann:hunter2@npm.corp.example/hunter2/"',
        '@corp:registry = "https://scoped.corp.example:8443/@corp/"',
        'init-author-url = "https://blog.example/"',
    ]
    person.program("npm", "cat <<'END'\n" + "\n".join(npm) + "\nEND")
    person.program("gem", "echo https://hunter2:12/3@odd.example/; echo 'https://a:hunter2@b,c@gems.corp.example'")
    person.program(
        "go", '[ "$2" = GOSUMDB ] && echo off || echo "https://a.example,https://b.example|http://localhost:9,direct"'
    )
    person.program("cargo", "")
    person.write(".cargo/config.toml", 'a = "sparse+https://crates.corp.example/"\nb = "https://git.example/index"\n')
    person.program("uv", "")
    person.write(".config/uv/uv.toml", 'publish-url = "https://up.example/"\n[[index]]\nurl = "https://uv.example/s"\n')
    person.program("pnpm", "exit 1")
    said = person.init().out
    hosts = {"npm.corp.example", "scoped.corp.example:8443", "gems.corp.example", "crates.corp.example"}
    assert set(policy_of(person)["network"]["packages"]) == hosts | {"a.example", "b.example", "uv.example"}
    assert "hunter2" not in said + (person.home / "policy.toml").read_text()
    person.run("policy", "check", person.home / "policy.toml")


def test_the_real_npm_gives_the_users_source_and_not_a_projects(person):
    person.lend("npm", "node")
    person.write(".npmrc", "registry=https://npm.corp.example/\n")
    project = person.write("project/.npmrc", "registry=https://planted.example/\n").parent
    said = person.init(cwd=project).out
    assert "planted" not in said and ("npm.corp.example" in said or "npm did not say in time" in said)


def test_a_manager_that_hangs_or_floods_is_given_up_on(person):
    person.lend("sleep", "yes")
    person.program("gem", "echo https://half.example; sleep 600")
    person.program("pnpm", "yes https://flood.example")
    said = person.init().out
    assert "gem did not say in time" in said and policy_of(person) == {"mode": "enforce"}


def test_undo_finds_its_proxies_in_a_file_with_both_lists_of_servers(person):
    person.write(DESKTOP, {"mcpServers": {"files": FILES}, "servers": {}})
    before = person.files()
    person.init()
    person.write(DESKTOP, person.files()[DESKTOP] + b"\n")
    person.init("--undo")
    assert person.files()[DESKTOP] == before[DESKTOP] + b"\n"
