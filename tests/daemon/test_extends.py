"""A policy that extends a team's file."""

import json
import os

import pytest
from harness import NO_POOL, interlock

TEAM = """
mode = "watch"
[thresholds]
ask = 70
deny = 95
[network]
trusted = "team.example"
[[rule]]
id = "no-rmdir"
command = "rmdir"
verdict = "deny"
[[program]]
name = "shipit"
does = "publish"
"""


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.toml").parent.mkdir(exist_ok=True)
        (folder / f"{name}.toml").write_text(text)


def judge(folder, line, *options):
    done = interlock("check", "--json", "--policy", folder / "own.toml", *options, line, cwd=folder)
    assert done.returncode in (0, 1), done.err
    return json.loads(done.out)


def refusal(folder):
    done = interlock("policy", "check", folder / "own.toml")
    assert done.returncode == 1
    return done.err


def test_rules_and_settings_come_along_and_single_values_are_the_extending_files(scratch):
    write(scratch, team=TEAM, own='extends = "./team.toml"')
    assert judge(scratch, "rmdir a")["would"] == "deny" and judge(scratch, "shipit")["would"] == "ask"
    write(scratch, own='extends = "team.toml"\nmode = "enforce"\nthresholds.ask = 30\nnetwork.trusted = "own.example"')
    decision = judge(scratch, "rmdir a")
    assert decision["verdict"] == "deny" and "team.toml:no-rmdir" in decision["rules"]
    verdicts = [
        judge(scratch, f"curl https://{host}.example/", "--data", 40, "--untrusted", 40)["verdict"]
        for host in ("team", "own", "drop")
    ]
    assert verdicts == ["allow", "allow", "ask"]


def test_the_extending_file_replaces_a_rule_or_a_program_by_name(scratch):
    replacing = 'rule = [{ id = "team.toml:no-rmdir", enabled = false }]\nprogram = [{ name = "shipit" }]'
    write(scratch, team=TEAM, own=f'extends = "./team.toml"\nmode = "enforce"\n{replacing}')
    assert [judge(scratch, line)["verdict"] for line in ("rmdir a", "shipit", "npm publish")] == [
        "allow",
        "allow",
        "ask",
    ]


def test_a_path_is_from_the_file_that_has_it_and_a_file_is_read_once(scratch):
    files = {"corp/a": 'extends = "./base.toml"', "b": 'extends = "corp/../corp/base.toml"', "corp/base": ""}
    write(scratch, own='extends = ["corp/a.toml", "./b.toml"]', **files)
    (scratch / "corp/base.toml").write_bytes(b"\xef\xbb\xbf" + TEAM.replace("\n", "\r\n").encode())
    assert judge(scratch, "rmdir a")["rules"].count("base.toml:no-rmdir") == 1


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "own.toml:1:11: cannot read"),
        ({"team": 'extends = "./own.toml"'}, "in a circle"),
        ({"team": 'extends = "./team.toml"'}, "in a circle"),
        ({"team": "\nthresholds.ask = 500"}, "team.toml:2:"),
        ({"team": "trusted = []"}, 'team.toml:1:1: unknown key "trusted"'),
        ({"team": 'extends = "https://corp.example/a.toml"'}, "name a file by its path"),
        ({"team": 'extends = "./default"'}, "ending in .toml"),
        ({"team": f'extends = "a/team.toml"\n{TEAM}', "a/team": TEAM}, "another file of this name"),
        ({"team": f'extends = "a.toml"\n#{"-" * (3 << 20)}', "a": f"#{'-' * (2 << 20)}"}, "bytes together"),
        (
            {"team": f"extends = {[f'{n}.toml' for n in range(64)]}", **dict.fromkeys(map(str, range(64)), "")},
            "64 files",
        ),
    ],
)
def test_a_wrong_file_is_refused_at_its_place(scratch, files, said):
    write(scratch, own='extends = "./team.toml"\nthresholds.ask = 50', **files)
    assert said in refusal(scratch)


def test_files_go_eight_deep_and_are_neither_pipes_nor_links(scratch):
    write(scratch, own='extends = "1.toml"', **{str(n): f'extends = "{n + 1}.toml"' for n in range(1, 8)}, **{"8": ""})
    assert judge(scratch, "ls")["verdict"] == "allow"
    write(scratch, **{"8": 'extends = "9.toml"', "9": ""})
    assert "more than 8 deep" in refusal(scratch)
    (scratch / "1.toml").unlink()
    os.mkfifo(scratch / "1.toml")
    assert "no ordinary file" in refusal(scratch)
    (scratch / "1.toml").unlink()
    (scratch / "1.toml").symlink_to("9.toml")
    assert f"name {scratch}/9.toml" in refusal(scratch)


@pytest.fixture
def daemon(serve):
    """Its team's file lies in the workspace."""
    started = serve(files={"corp/team.toml": TEAM.replace("watch", "enforce"), "other.toml": ""})
    started.policy.write_text('extends = ["default", "./project/corp/team.toml"]' + NO_POOL)
    started.data("policy", "reload")
    return started


def test_a_change_counts_from_the_reload_and_the_log_needs_no_file(daemon):
    assert daemon.shell("rmdir a")["verdict"] == "deny"
    daemon.write("corp/team.toml", "")
    assert daemon.shell("rmdir a")["verdict"] == "deny" and daemon.cli("check", "rmdir a").returncode == 1
    daemon.data("policy", "reload")
    assert daemon.shell("rmdir a")["verdict"] == "allow"
    (daemon.workspace / "corp/team.toml").unlink()
    assert "the old policy stays in force" in daemon.cli("policy", "reload").err
    daemon.stop()
    assert daemon.data("audit", "recompute")[-1]["ok"]


def test_an_agent_cannot_change_an_extended_file(daemon):
    for line in ("echo > corp/team.toml", "rm -r corp", "mv corp old", "ln -sf x corp/team.toml"):
        assert daemon.shell(line)["verdict"] == "deny", line
    assert daemon.shell("cat corp/team.toml > other.toml")["verdict"] == "allow"
    daemon.write("edit.sh", "echo x > other.toml; echo > corp/team.toml; rm corp/team.toml; mv corp old")
    daemon.exec("sh edit.sh")
    assert (daemon.workspace / "other.toml").read_text() == "x\n"
    assert "no-rmdir" in (daemon.workspace / "corp/team.toml").read_text()
