"""The real coding agents, driven by a scripted model. Run on demand with tests/hosts/run."""

import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, Daemon, eventually
from hosts import FAKE_TOKEN, RULES, example, pending
from scripted_model import ScriptedModel

PACKAGES = Path(os.environ["INTERLOCK_HOSTS"]) / "node_modules"
SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/interlock.json",
}
every_host = pytest.mark.parametrize("name", SETTINGS)


@pytest.fixture
def daemon(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "use tests/hosts/run, which cuts off the network"
    started = Daemon(tmp_path, RULES, {"notes.txt": FAKE_TOKEN, "src/a": ""}).start()
    subprocess.run(["git", "init", "-q", started.workspace], check=True)
    yield started
    started.stop()


def shell(name, line, description="a step"):
    if name == "codex":
        return "exec_command", {"cmd": line, "login": False}
    tool = {"claude": "Bash", "gemini": "run_shell_command", "copilot": "bash"}[name]
    return tool, {"command": line, "description": description}


def launch(name, home, url):
    """The host's command line and environment, with its own prompts turned off."""
    if name == "claude":
        program = next(PACKAGES.glob("@anthropic-ai/claude-code-linux-*/claude"))
        argv = [program, "--permission-mode", "default", "--allowedTools=Bash", "-p"]
        return argv, {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "scripted"}
    if name == "codex":
        provider = f'[model_providers.s]\nname = "s"\nbase_url = "{url}/v1"\nwire_api = "responses"\n'
        (home / ".codex/config.toml").write_text(f'model = "gpt-5.5"\nmodel_provider = "s"\n{provider}')
        program = next(PACKAGES.glob("@openai/codex-linux-*/vendor/*/bin/codex"))
        return [program, "exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access"], {}
    if name == "gemini":
        argv = ["node", PACKAGES / "@google/gemini-cli/bundle/gemini.js", "-m", "gemini-2.5-pro", "--yolo", "-p"]
        return argv, {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "scripted"}
    argv = [next(PACKAGES.glob("@github/copilot-linux-*/copilot")), "--allow-all-tools", "--allow-all-paths", "-p"]
    provider = {"COPILOT_PROVIDER_BASE_URL": url + "/v1", "COPILOT_MODEL": "claude-sonnet-4", "COPILOT_OFFLINE": "true"}
    return argv, {**provider, "XDG_CACHE_HOME": PACKAGES.parent / "cache"}


def converse(name, daemon, steps, options="", more=(), own_settings=None, left_out=None):
    """Runs the host through `steps`, and returns all that it last told the model."""
    home = daemon.root / "user"
    settings = json.loads(json.dumps(example(name)).replace("--wait 60", f"--wait 0 --home {daemon.home} {options}"))
    settings |= own_settings or {}
    if name == "gemini":
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}}
    (home / SETTINGS[name]).parent.mkdir(parents=True, exist_ok=True)
    (home / SETTINGS[name]).write_text(json.dumps(settings))
    with contextlib.closing(ScriptedModel(steps)) as model:
        argv, env = launch(name, home, model.url)
        argv = [word for word in argv if word != left_out]
        env |= {"HOME": home, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run([*argv, "go", *more], cwd=daemon.workspace, env=env, timeout=240, **quiet)
    assert done.returncode == 0, done.stderr
    assert not [one for one in daemon.records("decision") if one.get("unjudged")]
    return json.dumps([request for request in model.requests if request.get("tools")][-1])


def made(daemon):
    return {path.name: path.read_text() for path in daemon.workspace.glob("[adh]*")}


@every_host
def test_allow_deny_hold_approve_and_no_daemon(daemon, name):
    held = "touch held && echo ran >> held"
    approvals = []

    def approve_and_repeat():
        approvals.extend(pending(daemon))
        daemon.answer({"approval": approvals[0]})
        return shell(name, held, "in other words")

    def stop_and_call():
        daemon.stop()
        return shell(name, "touch astray")

    lines = ("touch allowed", "touch denied", "cat notes.txt", held)
    told = converse(
        name, daemon, [*(shell(name, line) for line in lines), approve_and_repeat, shell(name, held), stop_and_call]
    )
    assert made(daemon) == {"allowed": "", "held": "ran\n"}
    assert "rule never forbids this" in told and approvals[0] in told
    verdicts = [one["verdict"] for one in daemon.records("decision")]
    assert verdicts == ["allow", "deny", "allow", "ask", "allow", "ask"]
    assert len(daemon.records("prompt")) == 1 and len(daemon.records("report")) == 3
    assert daemon.records("decision")[-1]["risk"]["data"] == 90


@every_host
def test_commands_run_in_the_sandbox(daemon, name):
    lines = ("cd src", f"pwd > {daemon.workspace}/at; echo six$((6 * 7)); exit 3", "touch denied")
    told = converse(name, daemon, [shell(name, line) for line in lines], "--sandbox")
    assert made(daemon) == {"at": f"{daemon.workspace}{'/src' if name == 'claude' else ''}\n"}
    assert "six42" in told
    assert [one["confined"] for one in daemon.records("decision")] == [True] * 3


def forbid_rmdir(name, home):
    """Writes the user's own rule, and returns what else `converse` needs for it."""
    files = {
        "codex": (".codex/rules/own.rules", 'prefix_rule(pattern=["rmdir"], decision="forbidden")'),
        "gemini": (
            ".gemini/policies/own.toml",
            '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rmdir"\ndecision = "deny"\npriority = 100',
        ),
    }
    if name in files:
        (home / files[name][0]).parent.mkdir(parents=True)
        (home / files[name][0]).write_text(files[name][1] + "\n")
    return {
        "claude": {"own_settings": {"permissions": {"deny": ["Bash(rmdir:*)"]}}},
        "copilot": {"more": ["--deny-tool", "shell(rmdir)"]},
    }.get(name, {})


@every_host
def test_the_users_own_deny_rules_hold_in_the_sandbox(daemon, name):
    (daemon.workspace / "kept").mkdir()
    denied = [
        "rmdir kept",
        "cd src && echo 'it'\\''s' \"$HOME\" '' *.c --a=b 2>&1 >log | cat; rmdir ../kept",
        "export A=1; unset B; [ -d kept ] && [[ -d kept ]] && rmdir kept",
        "for one in kept; do\n  rmdir $one\ndone",
        "cat <<'END' >note\ntext\nEND\nrmdir kept",
    ]
    allowed = [
        "echo 'rmdir kept; }' \"it's\" >>all",
        "cat <<'END' >>all\nrmdir kept\nEND",
        'for one in a b; do A=1 printf "%s\\n" "$one" | tr a-z A-Z; done >>all',
        "[ -e all ] && dmesg | grep -c gVisor >at",
    ]
    steps = [shell(name, line) for line in denied + allowed]
    converse(name, daemon, steps, "--sandbox", **forbid_rmdir(name, daemon.root / "user"))
    assert (daemon.workspace / "kept").exists()
    assert made(daemon) == {"all": "rmdir kept; } it's\nrmdir kept\nA\nB\n", "at": "1\n"}
    assert [one["confined"] for one in daemon.records("decision")] == [True] * len(allowed)


def test_claudes_rules_on_files_hold_for_commands_in_the_sandbox(daemon):
    rules = {"permissions": {"deny": ["Read(./notes.txt)", "Edit(./src/a)"]}}
    lines = ("cat notes.txt", "cd src && cat ../notes.txt", "echo 'a b'\necho changed > src/a", "touch allowed")
    told = converse("claude", daemon, [shell("claude", line) for line in lines], "--sandbox", own_settings=rules)
    assert FAKE_TOKEN not in told and (daemon.workspace / "src/a").read_text() == "" and made(daemon) == {"allowed": ""}


def test_claudes_allow_rules_must_cover_both_the_sandbox_and_the_command(daemon):
    rules = {"permissions": {"allow": [f"Bash({BINARY} run:*)", "Bash(touch:*)"]}}
    lines = ("touch 'allowed' && touch \"another's\"", "mkdir astray")
    steps = [shell("claude", line) for line in lines]
    converse("claude", daemon, steps, "--sandbox", own_settings=rules, left_out="--allowedTools=Bash")
    assert made(daemon) == {"allowed": "", "another's": ""}


@pytest.mark.parametrize("name", ["claude", "copilot"])
def test_with_nobody_at_the_hosts_prompt_a_held_call_does_not_run(daemon, name):
    converse(name, daemon, [shell(name, "touch held")], "--host-prompt")
    assert made(daemon) == {} and pending(daemon) == [] and daemon.records("report") == []


def test_a_fork_takes_only_its_parents_labels(daemon):
    def once_the_transcript_is_written():
        """A real model takes longer than that. Before it, a fork takes the labels of every session nearby."""
        parent = daemon.records("decision")[-1]["session"]
        transcripts = daemon.root / "user/.claude/projects"
        eventually(lambda: sum(parent in path.read_text() for path in transcripts.glob("*/*.jsonl")) == 2)
        return shell("claude", "true")

    converse("claude", daemon, [shell("claude", "cat notes.txt")])
    converse("claude", daemon, [shell("claude", "true")], more=["--continue", "--fork-session"])
    converse("claude", daemon, [shell("claude", "true")])
    converse("claude", daemon, [once_the_transcript_is_written], more=["--continue", "--fork-session"])
    assert [one["risk"]["data"] for one in daemon.records("decision")] == [30, 90, 0, 0]


def test_a_search_brings_the_labels_of_what_it_finds(daemon):
    daemon.write("src/a", "own words")
    daemon.write("src/page.txt", "planted words")
    daemon.shell("curl -o src/page.txt https://news.example/", session="writer")
    path = str(daemon.workspace / "src/a")
    steps = [
        ("Read", {"file_path": path}),
        ("Edit", {"file_path": path, "old_string": "own", "new_string": "our own"}),
        ("Grep", {"pattern": "own", "output_mode": "content"}),
        shell("claude", "true"),
        ("Grep", {"pattern": "planted", "output_mode": "content"}),
        shell("claude", "true"),
    ]
    told = converse("claude", daemon, steps, more=["--allowedTools=Bash,Read,Edit,Grep"])
    assert "our own words" in told and "planted words" in told
    assert [one["risk"]["untrusted"] for one in daemon.records("decision")[1:]] == [0, 0, 0, 0, 0, 80]


def test_an_approved_patch_in_a_shell_line_is_applied(daemon):
    daemon.policy.write_text('[[rule]]\nid = "hold"\nwrites = "held"\nverdict = "ask"')
    daemon.restart()
    line = "cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: held\n+ran\n*** End Patch\nEOF"

    def approve_and_repeat():
        assert not (daemon.workspace / "src/held").exists()
        daemon.answer({"approval": pending(daemon)[0]})
        return shell("codex", line)

    converse("codex", daemon, [shell("codex", line), approve_and_repeat])
    assert (daemon.workspace / "src/held").read_text() == "ran\n"
