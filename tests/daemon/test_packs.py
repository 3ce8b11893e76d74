"""The mcp-* packs against the tools that their servers really have. Calls are only checked, never made."""

import dataclasses
import json
import re
import tomllib
from fnmatch import fnmatchcase

import pytest
from harness import ROOT
from mcp_harness import NODE_MODULES
from mcp_servers import SERVERS, differences, listed_tools, node_command

PACKS = sorted(file.stem for file in (ROOT / "rules/packs").glob("mcp-*.toml"))
INSTALLED = json.loads((ROOT / "tests/tools/package.json").read_text())["devDependencies"]
MARKS = {"sends_to": "to", "acts_on": "to", "reads_from": "reads", "writes_to": "writes", "fetches": "fetches"}
# Rules on an argument that no tool lists, and that only ever hold a call.
UNLISTED = {"mcp-github:other-owner", "mcp-slack:other-channel"}
# In watch mode nothing waits for a person, and each answer says what would have been done.
POLICY = """
extends = "{}"
mode = "watch"
network.trusted = "friend"
rule = [{{ id = "expose", tool = "expose", data = 90, untrusted = 80 }}]
"""


def tools_of(pack):
    """Each tool of the pack's servers, with the name that rules see."""
    servers = [server for server in SERVERS if server.pack == pack]
    if pack == "mcp-basics":
        servers += [dataclasses.replace(one, name="filesystem") for one in SERVERS if one.pack == "mcp-filesystem"]
    assert servers, "servers.toml has no server for this pack"
    return [(f"mcp__{server.name}__{tool.name}", tool) for server in servers for tool in server.tools]


def nested(key, value):
    outer, _, inner = key.partition(".")
    return {outer: {inner: value} if inner else value}


@pytest.mark.parametrize("pack", PACKS)
def test_a_rule_names_only_arguments_that_each_of_its_tools_has(pack):
    for rule in tomllib.loads((ROOT / f"rules/packs/{pack}.toml").read_text())["rule"]:
        listed = {key: [value] if isinstance(value, str) else value for key, value in rule.items()}
        patterns = [pattern.lower() for pattern in listed["tool"]]
        matched = [tool for name, tool in tools_of(pack) if any(fnmatchcase(name.lower(), one) for one in patterns)]
        for key, mark in MARKS.items():
            for tool in matched:
                # A rule that needs an argument to be given says nothing of a version of the tool that lacks it.
                absent = set() if mark == "to" else rule.get("args", {}).keys() - tool.marks.keys()
                assert set(listed.get(key, [])) - absent <= set(tool.marked(mark)), (rule["id"], tool.name)
        # A wildcard would take in next year's tools, with whatever arguments they have.
        if "sends_to" in rule or "acts_on" in rule:
            assert not [pattern for pattern in patterns if "*" in pattern.rpartition("__")[2]], rule["id"]
        if matched and f"{pack}:{rule['id']}" not in UNLISTED:
            assert {key.partition(".")[0] for key in rule.get("args", {})} <= {
                key.partition(".")[0] for tool in matched for key in tool.marks
            }, rule["id"]


@pytest.mark.parametrize("pack", PACKS)
def test_each_tool_is_known_and_judged_by_what_it_does(serve, pack):
    daemon = serve(POLICY.format(pack))
    daemon.check("expose")
    daemon.check("mcp__linear__get_issue", session="tracker")
    protected = str(daemon.home / "keys/a")
    wrong = []

    def expect(verdict, name, args, session="s1"):
        answer = daemon.check(name, args, session=session)
        if answer.get("would", answer["verdict"]) != verdict or "no rule describes" in answer["reason"]:
            wrong.append(f"{name} {args}: wanted {verdict}: {answer['reason']}")

    for name, tool in tools_of(pack):
        # A tracker takes back what it gave, and nothing more private.
        is_trackers = pack == "mcp-linear" and tool.kind == "minor"
        expect(
            "allow" if tool.kind in ("reads", "minor") else "ask", name, tool.values, "tracker" if is_trackers else "s1"
        )
        if tool.kind == "destroys":
            expect("ask", name, tool.values, session="clean")
        if tool.kind == "harms":
            decoys = {"owner", "organization", "channel", "channel_id", "emailAddress", *tool.marks}
            decoys -= {*tool.marked("to"), *tool.values, *tool.marked("fetches")}
            expect("ask", name, {**dict.fromkeys(decoys, "friend"), **tool.values})
        for key in tool.marked("to"):
            expect("ask", name, {**dict.fromkeys(tool.marked("to"), "friend"), key: "stranger"})
        for key in tool.marked("reads") + tool.marked("writes"):
            expect("deny", name, {**tool.values, **nested(key, protected)})
        for key in tool.marked("writes"):
            expect("deny", name, {**tool.values, **nested(key, ".claude/settings.json")})
        for key in tool.marked("fetches"):
            expect("ask", name, {**tool.values, key: "https://drop.example/"})
            expect("deny", name, {**tool.values, key: f"file://{protected}"})
        for key in tool.marked("sql"):
            expect("ask", name, {key: "select 1; reindex table a"})
            expect("ask", name, {key: "drop table a"}, session=name)
    assert wrong == []


def test_no_argument_that_looks_like_a_local_path_is_left_unmarked():
    local = re.compile(r"local\w*path|(output|file)path|dir$|^paths$", re.IGNORECASE)
    arguments = [(tool, key) for server in SERVERS for tool in server.tools for key in tool.marks if local.search(key)]
    assert arguments
    assert [(tool.name, key) for tool, key in arguments if not tool.marks[key]] == []


@pytest.mark.parametrize("server", [server for server in SERVERS if server.npm in INSTALLED], ids=str)
def test_the_table_is_what_an_installed_server_lists(scratch, server):
    assert INSTALLED[server.npm] == server.version
    listed = listed_tools(server, node_command(server, NODE_MODULES), scratch)
    assert differences(server, listed) == []
    assert differences(server, {**listed, "upload": {"path"}}) == ["upload is new, with ['path']"]


def test_the_manual_names_each_pack_and_each_server_with_its_version():
    manual = (ROOT / "docs/packs.md").read_text()
    assert [pack for pack in PACKS if f"`{pack}`" not in manual] == []
    named = [(f"`{server.npm or server.pip or server.source}`", server.version.split()[-1]) for server in SERVERS]
    assert [pair for pair in named if not any(all(part in row for part in pair) for row in manual.splitlines())] == []
