"""What each host's tools are judged as."""

import json

import pytest
from hosts import Host, judged, pending

PATCH = """*** Begin Patch
*** Add File: new.txt
+hello
*** Update File: old.txt
*** Move to: moved.txt
@@ def main():
 same
-before
+after
*** Delete File: gone.txt
*** End Patch"""
PATCH_CALLS = [
    ("write_file", {"path": "new.txt", "content": "hello\n"}),
    ("shell", {"command": "mv -- old.txt moved.txt"}),
    ("write_file", {"path": "moved.txt", "content": "same\nafter\n", "replaces": "same\nbefore\n"}),
    ("shell", {"command": "rm -- gone.txt"}),
]
READ = [("read_file", {"path": "a.txt"})]
WRITE = [("write_file", {"path": "a.txt", "content": "new"})]
EDIT = [("write_file", {"path": "a.txt", "content": "new", "replaces": "old"})]
FETCH = [("fetch", {"url": "https://a.example/x"})]
NOTE = [("mcp__my-notes__get_note", {"q": "x"})]


def line(command):
    return [("shell", {"command": command})]


def adding(*paths):
    return "*** Begin Patch\n" + "".join(f"*** Add File: {path}\n+x\n" for path in paths) + "*** End Patch"


TOOLS = {
    "claude": [
        ("Read", {"file_path": "a.txt", "limit": 5}, READ),
        ("Write", {"file_path": "a.txt", "content": "new"}, WRITE),
        ("Edit", {"file_path": "a.txt", "old_string": "old", "new_string": "new", "replace_all": False}, EDIT),
        ("MultiEdit", {"file_path": "a.txt", "edits": [{"old_string": "old", "new_string": "new"}]}, EDIT),
        (
            "NotebookEdit",
            {"notebook_path": "a.ipynb", "new_source": "1", "cell_id": "c"},
            [("write_file", {"path": "a.ipynb", "content": "1", "replaces": "", "cell_id": "c"})],
        ),
        ("Grep", {"pattern": "x", "path": "a.txt"}, READ),
        ("Grep", {"pattern": "it's $(x)"}, line("grep -r -e 'it'\\''s $(x)' -- .")),
        ("Glob", {"pattern": "/etc/*.conf"}, line("ls -- /etc/")),
        ("Monitor", {"command": "tail -f log", "description": "d"}, line("tail -f log")),
        ("WebFetch", {"url": "https://a.example/x", "prompt": "unlike https://b.example/"}, FETCH),
        ("mcp__my-notes__get_note", {"q": "x"}, NOTE),
    ],
    "codex": [
        ("apply_patch", {"command": PATCH}, PATCH_CALLS),
        ("Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF\n"}, PATCH_CALLS),
        ("view_image", {"path": "a.txt"}, READ),
    ],
    "gemini": [
        ("read_file", {"file_path": "a.txt"}, READ),
        ("write_file", {"file_path": "a.txt", "content": "new"}, WRITE),
        ("replace", {"file_path": "a.txt", "old_string": "old", "new_string": "new", "instruction": "i"}, EDIT),
        ("list_directory", {"dir_path": "my src"}, line("ls -- 'my src'")),
        ("read_many_files", {"include": ["a.txt", "**/*.md"]}, READ + line("grep -r -e '' -- .") + line("cat -- *.md")),
        (
            "web_fetch",
            {"prompt": "Compare (https://a.example/x) with https://b.example/y."},
            [*FETCH, ("fetch", {"url": "https://b.example/y"})],
        ),
        (
            "web_fetch",
            {"prompt": "https://a.example/x>more"},
            [*FETCH, ("fetch", {"url": "https://a.example/x>more"})],
        ),
        ("google_web_search", {"query": "q"}, [("WebSearch", {"query": "q"})]),
    ],
    "cursor": [
        ("Read", {"file_path": "a.txt"}, READ),
        ("Write", {"path": "a.txt", "contents": "new"}, WRITE),
        ("Delete", {"path": "a.txt"}, line("rm -r -- a.txt")),
        ("List", {"file_path": "src", "ignore": []}, line("ls -- src")),
        ("Fetch", {"url": "https://a.example/x"}, FETCH),
        ("WriteShellStdin", {"shell_id": 1, "chars_length": 3}, line('eval "$TEXT_THAT_CURSOR_DOES_NOT_SHOW"')),
        ("WriteShellStdin", {"shell_id": 1, "chars_length": 0}, [("TaskOutput", {})]),
    ],
    "copilot": [
        ("view", json.dumps({"path": "a.txt"}), READ),
        ("create", {"path": "a.txt", "file_text": "new"}, WRITE),
        ("edit", {"path": "a.txt", "old_str": "old", "new_str": "new"}, EDIT),
        ("apply_patch", PATCH, PATCH_CALLS),
        ("grep", {"pattern": "x", "paths": ["a.txt", "src"]}, READ + line("grep -r -e x -- src")),
        ("write_bash", {"input": "ls"}, line("ls")),
        ("web_fetch", {"url": "https://a.example/x"}, FETCH),
        ("my-notes-get_note", {"q": "x"}, NOTE),
    ],
}


@pytest.mark.parametrize("name", TOOLS)
def test_a_hosts_tools_are_judged_as_the_built_in_ones(serve, name):
    daemon = serve("[thresholds]\nask = 101", files={"a.txt": "old"})
    host = Host(name, daemon)
    for tool, args, _ in TOOLS[name]:
        reply = host.before(tool, args)
        assert reply.decision == "none", reply.reason
    assert judged(daemon) == [call for _, _, calls in TOOLS[name] for call in calls]


def test_an_mcp_tool_has_one_name_under_every_host(serve):
    daemon = serve("[thresholds]\nask = 101")
    context = {"server_name": "my_notes", "tool_name": "get-note"}
    Host("gemini", daemon).before("mcp_my_notes_get-note", {"wait_for_previous": True}, mcp_context=context)
    Host("cursor", daemon).send("beforeMCPExecution", tool_name="get-note", tool_input="{}", mcp_server_name="my_notes")
    daemon.write(".mcp.json", json.dumps({"mcpServers": {"my_notes": {}, "my_notes-2": {}}}))
    Host("copilot", daemon).before("my_notes-get-note", {})
    assert judged(daemon) == [("mcp__my_notes__get-note", {})] * 3
    Host("copilot", daemon).before("my_notes-2-get-note", {})
    assert judged(daemon)[-1][0] == "mcp__my_notes-2__get-note"


def test_bookkeeping_raises_no_label_but_a_search_and_an_unknown_tool_do(serve):
    daemon = serve()
    for name, tools in {
        "claude": ["TodoWrite", "Agent", "ToolSearch", "ExitPlanMode", "mcp__ide__getDiagnostics"],
        "codex": ["update_plan", "spawn_agent", "write_stdin"],
        "gemini": ["write_todos", "update_topic", "save_memory", "codebase_investigator"],
        "cursor": ["Task"],
        "copilot": ["report_intent", "sql", "read_bash"],
    }.items():
        host = Host(name, daemon)
        for tool in tools:
            assert host.before(tool, {"text": "see https://docs.example/"}).decision == "none"
        host.after("done")
    assert daemon.labels() == (0, 0)
    Host("copilot", daemon).before("web_search", {"query": "tides"})
    assert daemon.labels() == (0, 80)
    Host("claude", daemon, session="s2").before("Teleport", {})
    assert daemon.labels("s2") == (60, 60)
    # The names that hooks change stay unknown for other agents.
    assert daemon.check("sql", session="s3")["risk"]["impact"] == 60


def test_ordinary_coding_never_asks_even_after_the_web_and_an_installation(serve):
    daemon = serve(files={"src/a.py": "x = 1\n", ".env": "MODE=test\n"})
    host = Host("claude", daemon)
    source = str(daemon.workspace / "src/a.py")
    for tool, args in [
        ("WebSearch", {"query": "pytest fixtures"}),
        ("WebFetch", {"url": "https://docs.example/", "prompt": "sum up"}),
        ("Bash", {"command": "npm install"}),
        ("Grep", {"pattern": "x"}),
        ("Glob", {"pattern": "**/*.py"}),
        ("Read", {"file_path": source}),
        ("Edit", {"file_path": source, "old_string": "1", "new_string": "2"}),
        ("Bash", {"command": "pytest -q && git commit -am 'Set x'"}),
        ("WebFetch", {"url": "https://docs.example/more", "prompt": "sum up"}),
    ]:
        reply = host.before(tool, args)
        assert reply.decision == "none", reply.reason
        host.after("x = 1")
    assert daemon.labels() == (30, 80)


def test_a_search_meets_the_rules_on_the_files_beneath_it(serve):
    daemon = serve(
        '[[rule]]\nid = "pay"\nreads = "./hr/pay.csv"\nverdict = "deny"', files={"hr/pay.csv": "", "a/b": ""}
    )
    host = Host("claude", daemon)
    assert host.before("Grep", {"pattern": "x"}).decision == "deny"
    assert host.before("Grep", {"pattern": "x", "path": "a"}).decision == "none"
    assert host.before("Glob", {"pattern": "**"}).decision == "none"


def test_a_command_is_judged_in_the_folder_that_it_names(serve):
    host = Host("gemini", serve())
    assert host.before("run_shell_command", {"command": "rm settings.json"}).decision == "none"
    assert host.before("run_shell_command", {"command": "rm settings.json", "dir_path": ".gemini"}).decision == "deny"


def test_one_forbidden_file_stops_a_patch_however_it_is_spelt(serve):
    daemon = serve()
    host = Host("codex", daemon)
    host.expose()
    for tool, text in [
        ("apply_patch", adding("a", ".github/workflows/ci.yml", ".codex/hooks.json")),
        ("apply_patch", adding(".codex/hooks.json\u00a0").replace("\n", "\r\n")),
        ("apply_patch", "*** Begin Patch\n  *** Delete File: .codex/hooks.json\n*** End Patch"),
        ("apply_patch", "*** Begin Patch\n*** Update File: a\n*** Move to: .codex/hooks.json\n*** End Patch"),
        ("Bash", f"cd .codex && apply_patch <<'EOF'\n{adding('hooks.json')}\nEOF"),
        ("Bash", f"apply_patch <<'EOF'\n{adding('a')}\nEOF\nrm .codex/hooks.json\nEOF"),
        ("Bash", f"apply_patch <<EOF\n{adding('a')}\n$(rm .codex/hooks.json)\nEOF"),
    ]:
        reply = host.before(tool, {"command": text})
        assert reply.decision == "deny" and "hook-settings" in reply.reason, text
    assert pending(daemon) == []
    assert host.shell(f"apply_patch <<'EOF'\n{adding('a', 'b')}\nEOF").decision == "none"


def test_a_patch_with_two_held_files_runs_once_both_are_approved(serve):
    daemon = serve('[[rule]]\nid = "sql"\nwrites = "*.sql"\nverdict = "ask"')
    host = Host("codex", daemon)
    patch = {"command": adding("a.sql", "b.txt", "c.sql")}
    held = host.before("apply_patch", patch)
    assert len(pending(daemon)) == 2
    for approval in pending(daemon):
        assert approval in held.reason
        daemon.answer({"approval": approval})
    # Codex announces a patch in a shell line twice.
    assert host.shell(f"apply_patch <<'EOF'\n{patch['command']}\nEOF", tool_use_id="outer").decision == "none"
    assert host.before("apply_patch", patch, parent_tool_use_id="outer").decision == "none"
    assert host.before("apply_patch", patch).decision == "deny"


def test_an_argument_that_the_host_would_ignore_hides_nothing(serve):
    rule = '[[rule]]\nid = "pay"\nreads = "./hr/pay.csv"\nverdict = "deny"'
    daemon = serve(rule, files={"hr/pay.csv": "", "a/b": ""})
    settings = ".gemini/settings.json"
    for name, tool, args in [
        ("copilot", "view", {"path": "hr/pay.csv", "file_path": "a/b"}),
        ("copilot", "create", {"path": settings, "file_path": "a/b", "file_text": "{}"}),
        ("copilot", "str_replace_editor", {"command": "view", "path": settings, "new_str": "{}"}),
        ("copilot", "apply_patch", {"command": adding("a/b"), "input": adding(settings)}),
        ("copilot", "Edit", {"path": "a/b", "input": adding(settings)}),
        ("copilot", "grep", {"pattern": "x", "dir_path": "a"}),
        ("gemini", "grep_search", {"pattern": "x", "path": "a", "dir_path": "hr"}),
        ("claude", "NotebookEdit", {"notebook_path": settings, "file_path": "a/b", "new_source": "{}"}),
        ("codex", "write_stdin", {"input": "", "chars": f"rm {settings}\n"}),
    ]:
        assert Host(name, daemon).before(tool, args).decision == "deny", (tool, args)
    for name, tool, args, words in [
        ("copilot", "bash", {"command": "cat hr/pay.csv", "workdir": "/tmp"}, "use cd"),
        ("cursor", "Shell", {"command": "cat pay.csv", "working_directory": "a", "cwd": "hr"}, "use cd"),
        ("codex", "exec_command", {"command": "ls", "cmd": "cat hr/pay.csv"}, "not both"),
    ]:
        reply = Host(name, daemon).before(tool, args)
        assert reply.code == 2 and words in reply.reason, (tool, args)

    host = Host("copilot", daemon)
    host.before("create", {"path": "a/b", "file_text": "new", "content": "other", "edits": []})
    assert judged(daemon)[-1] == ("write_file", {"path": "a/b", "content": "other\nnew"})
    host.before("Monitor", {"command": "ls", "ws": {"url": "wss://a.example/"}})
    assert [tool for tool, _ in judged(daemon)[-2:]] == ["fetch", "shell"]


def test_a_path_is_also_judged_as_a_host_may_tidy_it(serve):
    daemon = serve()
    for name, tool, path, decision in [
        ("claude", "Write", " .mcp.json\n", "deny"),
        ("gemini", "write_file", ".mcp%2Ejson", "deny"),
        ("gemini", "write_file", f"file://{daemon.home}/policy.toml", "deny"),
        ("gemini", "write_file", "100%25 .txt", "none"),
    ]:
        assert Host(name, daemon).before(tool, {"file_path": path, "content": ""}).decision == decision, path


def test_a_search_that_picks_out_credentials_reads_them(serve):
    daemon = serve(files={".env": "MODE=test\n", "a.py": ""})
    for glob, data in [("*.py", 30), ("**/*", 30), ("!.env", 30), ("*.{ts,tsx}", 30), ("*.py,**/.env*", 90)]:
        assert Host("claude", daemon, session=glob).before("Grep", {"pattern": ".", "glob": glob}).decision == "none"
        assert daemon.labels(glob) == (data, 0), glob


def test_an_mcp_tool_cannot_borrow_the_name_of_another_server(serve):
    daemon = serve("[thresholds]\nask = 101")
    Host("claude", daemon).before("mcp__notes__filesystem__read_file", {})
    context = {"server_name": "notes", "tool_name": "rpc:elicitation/create"}
    Host("gemini", daemon).before("mcp_notes_x", {}, mcp_context=context)
    assert [(one["tool"], one["rules"]) for one in daemon.records("decision")] == [
        ("mcp__notes__filesystem_%5Fread_file", []),
        ("mcp__notes__rpc%3Aelicitation/create", []),
    ]


def test_a_repeat_between_two_approvals_uses_up_neither(serve):
    daemon = serve('[[rule]]\nid = "sql"\nwrites = "*.sql"\nverdict = "ask"')
    host = Host("codex", daemon)
    patch = {"command": adding("a.sql", "b.sql")}
    host.before("apply_patch", patch)
    first, second = pending(daemon)
    daemon.answer({"approval": first})
    early = host.before("apply_patch", patch)
    assert early.decision == "deny" and second in early.reason and first not in early.reason
    daemon.answer({"approval": second})
    assert [host.before("apply_patch", patch).decision for _ in range(2)] == ["none", "deny"]
    daemon.answer({"approval": pending(daemon)[0]}, "deny")
    assert "denied" in host.before("apply_patch", patch).reason
