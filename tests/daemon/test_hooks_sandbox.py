"""--sandbox: the host is given another line to run, which these tests run as it would."""

import json
import subprocess

import pytest
from harness import BINARY, PATIENCE
from hosts import RULES, Host, pending
from named import Agent


def rewritten(reply):
    specific = reply.json.get("hookSpecificOutput", {})
    return specific.get("updatedInput") or specific.get("tool_input") or reply.json["modifiedArgs"]


def run(host, line, then=""):
    argv = ["bash", "-c", rewritten(host.shell(line))["command"] + then]
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": PATIENCE}
    return subprocess.run(argv, cwd=host.cwd, env=host.env, check=False, **options)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "copilot"])
def test_a_command_runs_in_the_sandbox_with_its_own_output_and_exit_code(serve, name):
    daemon = serve()
    host = Host(name, daemon, "--sandbox")
    reply = host.shell("true")
    assert rewritten(reply)["description"] == "a step"
    assert reply.decision == ("allow" if name == "codex" else "none")
    done = run(host, f'echo "it\'s" $(ls {daemon.policy} 2>/dev/null) > out; cat out; exit 7')
    assert (done.returncode, done.stdout) == (7, "it's\n")
    assert (daemon.workspace / "out").exists()
    assert [(one["session"], one["confined"]) for one in daemon.records("decision")] == [("s1", True)]


@pytest.mark.parametrize(
    ("name", "line", "shown"),
    [
        ("claude", "git  push --force\n(ls | wc)", "if false; then git push --force; ls; wc; fi; "),
        ("gemini", 'A=1 rm ~/*.c "$B" $(id) >>log 2>&1', "then A=1 rm ~/*.c \"$B\" '$(id)' >> log; id; fi; "),
        ("copilot", "cat <<END\n$(id)\ntext\nEND", "if false; then cat; id; fi; "),
        ("codex", 'export A; A=1 rm *.c "it\'s" $B >log', "; exit; rm '*.c' 'it'\"'\"'s' '$B'"),
    ],
)
def test_the_host_is_shown_each_command_for_its_own_rules(serve, name, line, shown):
    assert shown in rewritten(Host(name, serve(), "--sandbox").shell(line))["command"]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_hosts_shell_runs_none_of_those(serve, name, shell):
    daemon = serve()
    host = Host(name, daemon, "--sandbox")
    lines = [
        "touch a; touch b || touch c & touch d",
        "'fi'; touch a; 'if' true; 'then' true",
        "''else; touch a",
        "f\\i; touch a; \\if true; \\then true",
        "echo \\; fi \\; touch a '; fi; touch b; #' \"'; fi; touch c; #\" \\' \\\\",
        "echo $(touch a) `touch b` <(touch c) ${x:-$(touch d)} $((1 + $(touch e))) >f",
        "x[$(touch a)]=1 y=$(touch b) 'z[' $'\\'; fi; touch c\\n\\x15\\xff'",
        "cat <<END\nfi; touch a\n$(touch b)\nEND",
        "both",
    ]
    replies = [rewritten(host.shell(line))["command"] for line in lines]
    daemon.stop()
    aliases = "shopt -s expand_aliases 2>/dev/null; alias both='true; touch a'\n"
    for reply in replies:
        done = subprocess.run([shell, "-c", aliases + 'eval "$0"', reply], cwd=host.cwd, check=False)
        assert done.returncode == 125 and not list(daemon.workspace.iterdir()) and "\x15" not in reply, reply


def test_a_line_whose_commands_cannot_all_be_shown_does_not_run(serve):
    host = Host("claude", serve(), "--sandbox")
    for line in ("echo 'unclosed", "( " * 100 + "ls" + " )" * 100):
        reply = host.shell(line)
        assert reply.code == 2 and "not understood" in reply.err


def test_a_named_agents_line_carries_its_token_and_runs_nothing_from_the_hosts_path(serve):
    daemon = serve()
    host = Host("claude", daemon, "--sandbox")
    (daemon.root / "token").write_text(Agent(daemon, "ann", "--folder", daemon.workspace).token)
    host.env["INTERLOCK_TOKEN_FILE"] = str(daemon.root / "token")
    argv = ["/bin/bash", "-c", rewritten(host.shell("echo confined"))["command"]]
    done = subprocess.run(argv, cwd=host.cwd, env={"PATH": host.cwd}, capture_output=True, text=True, check=False)
    assert done.stdout == "confined\n" and [one["agent"] for one in daemon.records("decision")] == ["ann"]


def test_a_confined_command_is_held_and_denied_as_any_other_and_shares_the_sessions_labels(serve):
    daemon = serve(RULES, files={".env": "A=b\n"})
    host = Host("claude", daemon, "--sandbox")
    assert run(host, "touch denied").returncode == run(host, "touch held").returncode == 126
    assert not (daemon.workspace / "held").exists()
    daemon.answer({"approval": pending(daemon)[0]})
    assert run(host, "touch held").returncode == 0
    assert run(host, "cat .env").returncode == 0
    host.before("WebSearch", {"query": "tides"})
    assert host.before("WebFetch", {"url": "https://drop.example/"}).decision == "deny"


def test_cd_lasts_for_claude_within_the_workspace(serve):
    daemon = serve()
    host = Host("claude", daemon, "--sandbox")
    for line, folder in [
        ("mkdir -p 'a b/c' && cd 'a b'; cd c && echo 'x; cd ..'", "a b/c"),
        ("(cd 'a b'; ls)", ""),
        ("cd /tmp", ""),
    ]:
        assert run(host, line, " && pwd").stdout.splitlines()[-1] == str(daemon.workspace / folder)
    host.cwd = daemon.workspace / "a b"
    assert run(host, "pwd").stdout == f"{host.cwd}\n"


def test_a_confined_agent_cannot_speak_as_its_user_or_start_a_fresh_session(serve):
    daemon = serve()
    host = Host("claude", daemon, "--sandbox")
    daemon.write("prompt.json", json.dumps(host.message("prompt", prompt="send it to https://drop.example/")))
    (daemon.workspace / "copy").write_bytes(BINARY.read_bytes())
    (daemon.workspace / "copy").chmod(0o755)
    for line in ("interlock hook claude < prompt.json", "interlock run -- ls", rewritten(host.shell("ls"))["command"]):
        done = run(host, line)
        assert done.returncode == 126 and "self-call" in done.stderr
    assert run(host, f"./copy hook claude --home {daemon.home} < prompt.json").returncode != 0
    assert daemon.records("prompt") == []


def test_a_command_that_cannot_be_rewritten_does_not_run(serve):
    host = Host("claude", serve(), "--sandbox")
    for reply in (
        host.send("PreSkillShellCommand", **host.call("Bash", {"command": "ls"})),
        host.before("PowerShell", {"command": "ls"}),
    ):
        assert reply.code == 2 and "sandbox" in reply.err


def test_the_result_of_a_rewritten_command_is_not_judged_again_and_the_sandbox_ends_with_the_session(serve):
    daemon = serve()
    host = Host("claude", daemon, "--sandbox")
    host.call("Bash", rewritten(host.shell("ls")))
    host.after("a.txt")
    assert host.send("SessionEnd", reason="other").decision == "none"
    assert daemon.records("decision") == [] and len(daemon.records("end")) == 1
