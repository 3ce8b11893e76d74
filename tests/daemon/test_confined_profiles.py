"""Agents' data files, and the homes of the users that they meet."""

import hashlib
import json
import re
import subprocess
import tomllib

import pytest
from harness import BINARY, PATIENCE, ROOT, eventually
from hosts import FAKE_TOKEN, RULES
from ordinary import TEAM, UID, Ordinary
from test_confined_model import ACCESS, ENDPOINT, KEY, REFRESH
from test_machines import reachable, with_groups_from  # noqa: F401
from toy import PROFILE, Toy

BUILT_IN = {path.stem: tomllib.loads(path.read_text()) for path in (ROOT / "setup/profiles/agents").glob("*.toml")}
LOGIN = json.dumps({"oauth": {"access": ACCESS, "refresh": REFRESH}})


@pytest.mark.parametrize("name", sorted(BUILT_IN))
def test_each_built_in_profile_starts_its_agent_with_a_hook_and_without_its_key(toy, name):
    ann, profile = toy(), BUILT_IN[name]
    folder = ann.home / profile["folder"][-1].removeprefix("~/")
    variable = next(key for endpoint in profile["endpoint"] for key in endpoint.get("keys", ()))[1:]
    stand_in = f'#!/bin/sh\necho "$@"; env; cd {folder}; cat {profile["hook"]["file"]} NOTES.md\n'
    ann.write({f".local/bin/{name}": stand_in, folder / "NOTES.md": "my notes"})
    done = ann.daemon.cli("run", name, "--help", env=ann.env | {variable: KEY})
    assert done.returncode == 0, done.err
    assert done.out.startswith(" ".join([*profile.get("arguments", ()), "--help"]))
    assert f"{variable}=interlock-{variable}-placeholder" in done.out and KEY not in done.out
    assert f"/etc/interlock/programs/interlock hook {name}" in done.out and done.out.endswith("my notes")
    assert ann.daemon.records("decision")[0]["session"].startswith(f"{name}-")


def secret(number):
    return f"made-up/{number}-" + hashlib.sha256(bytes([number])).hexdigest()


# Each file has several, as after a user has both logged in and saved a key.
CREDENTIALS = {
    "claude": {
        ".claude/.credentials.json": {"claudeAiOauth": {"accessToken": secret(1), "refreshToken": secret(2)}},
        ".claude/settings.json": {"env": {"ANTHROPIC_API_KEY": secret(3), "ANTHROPIC_AUTH_TOKEN": secret(4)}},
        ".claude.json": {"primaryApiKey": secret(5), "customApiKeyResponses": {"approved": [secret(5)[-20:]]}},
    },
    "codex": {
        ".codex/auth.json": {
            "OPENAI_API_KEY": secret(1),
            "tokens": {"access_token": secret(2), "id_token": secret(2), "refresh_token": secret(3)},
        }
    },
    "gemini": {".gemini/oauth_creds.json": {"access_token": secret(1), "refresh_token": secret(2)}},
    "copilot": {".copilot/config.json": {"copilotTokens": {"ann": secret(1), "work": secret(2)}}},
}


@pytest.mark.parametrize("slash", ["/", "\\/"])
@pytest.mark.parametrize("name", CREDENTIALS)
def test_no_part_of_any_credential_in_the_users_files_goes_in(toy, name, slash):
    ann = toy()
    ann.write({path: json.dumps(value).replace("/", slash) for path, value in CREDENTIALS[name].items()})
    ann.write({f".local/bin/{name}": f"#!/bin/sh\nfind ~/.{name} -type f | xargs cat\n"})
    done = ann.daemon.cli("run", name, env=ann.env)
    assert done.returncode == 0 and "-placeholder" in done.out, done.err
    assert "made-up" not in done.out and not re.findall("[0-9a-f]{20}", done.out)


@pytest.mark.parametrize("linked", ["folder", "files"])
def test_settings_that_are_links_into_dotfiles_work_and_the_originals_stay_outside(toy, linked):
    ann = toy(profile=ENDPOINT)
    commands = [{"command": "~/.toy/line.sh"}, {"command": "~/.toy/scripts/check.sh"}]
    files = {
        "settings.json": json.dumps({"key": KEY, "hooks": commands}),
        "login.json": LOGIN,
        "line.sh": "#!/bin/sh\necho line\n",
        "scripts/check.sh": '#!/bin/sh\ncat "${0%/*}/beside"\n',
        "scripts/beside": "check\n",
        "skills/own/SKILL.md": "skill\n",
    }
    real = ann.home / "dotfiles/toy"
    ann.write({real / name: text for name, text in files.items()} | {"dotfiles/package.json": "{}"})
    ann.write({".toy": real} if linked == "folder" else {f".toy/{path.name}": path for path in real.iterdir()})
    out = ann.run(f"""
        os.system("~/.toy/line.sh; ~/.toy/scripts/check.sh; cat ~/.toy/skills/own/SKILL.md")
        os.system("grep -rl -e {KEY} -e {ACCESS} ~/dotfiles ~/.toy; grep -c placeholder ~/.toy/login.json")
    """)
    assert out == "line\ncheck\nskill\n1\n"


@pytest.mark.parametrize("link", [".toy", ".toy/login.json"])
def test_a_workspace_that_has_the_agents_real_folder_or_login_is_refused(toy, link):
    ann = toy("", {"toy/login.json": LOGIN}, ENDPOINT)
    ann.write({link: ann.daemon.workspace / link[1:]})
    done = ann.start('open("ran", "w")')
    assert done.returncode != 0 and "must lie apart" in done.err and not (ann.daemon.workspace / "ran").exists()


def test_settings_that_were_deleted_outside_or_planted_inside_go_at_the_next_start(toy):
    ann = toy()
    profile = PROFILE.replace('"login.json"', '"*.md"')
    ann.write({".interlock/profiles/toy.toml": profile, ".toy/settings.json": "{}", ".toy/KEPT.md": ""})
    ann.run('for name in ("PLANTED.md", "state.json", "cache"): (FOLDER / name).write_text("{}")')
    (ann.home / ".toy/settings.json").unlink()
    assert ann.run("print(*sorted(os.listdir(FOLDER)))") == "KEPT.md cache state.json\n"


def test_settings_are_found_in_a_crowded_folder(toy):
    ann = toy()
    profile = PROFILE.replace('"login.json"', '"*.md"').replace('" }', '", NOTES = "{folder}/z.md" }', 1)
    ann.write({f".toy/cache-{number}": "" for number in range(1000)})
    ann.write({".interlock/profiles/toy.toml": profile, ".toy/z.md": "my notes"})
    assert ann.run('print(open(os.environ["NOTES"]).read())') == "my notes\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("folder = '.toy'", '`folder` takes "~/NAME"'),
        ("folder = '$NOWHERE'", "$NOWHERE gives no absolute path"),
        ("folder = '~/.toy'\nleave_out = 'token'", '`leave_out` takes "FILE.json:'),
        ("folder = '~/.toy'\nset = 'x'", "this names a JSON file"),
        ("folder = '~/.toy'\nhook = { dialect = 'claude', file = '~/.toy/h.json' }", "`file` takes a JSON file"),
        (PROFILE + "[[endpoint]]\nurl = 'localhost:11434'\npaths = '/*'", '`url` takes "https://HOST"'),
        (PROFILE + "[[endpoint]]\nurl = 'https://m.example'\npaths = '/*'\nkeys = 'TOY_KEY'", '`keys` takes "$VAR'),
    ],
)
def test_a_slip_that_would_do_nothing_is_named(toy, text, message):
    ann = toy()
    ann.write({".interlock/profiles/toy.toml": text})
    done = ann.start('open("ran", "w")')
    assert done.returncode != 0 and message in done.err and not (ann.daemon.workspace / "ran").exists()


def test_two_agents_in_one_workspace_have_their_own_sessions_and_labels(toy):
    ann = toy("", {".env": f"TOKEN={FAKE_TOKEN}\n"})
    plan = 'read(".env"); write("begun", ""); input(); print(bash("echo first"))'
    argv = [BINARY, "--home", ann.daemon.home, *ann.argv(plan)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(argv, cwd=ann.daemon.workspace, env=ann.env, **pipes) as first:
        eventually((ann.daemon.workspace / "begun").exists)
        assert ann.run('print(bash("echo second"))', "c2") == "second\n"
        assert first.communicate(b"\n", timeout=PATIENCE)[0] == b"first\n"
    assert sorted(one["data"] > 30 for one in ann.daemon.data("sessions", "list")) == [False, True]


@pytest.mark.usefixtures("reachable")
def test_a_root_daemon_runs_an_ordinary_users_agent_with_that_users_rights(serve, scratch):
    user = Ordinary(scratch)
    (scratch / "group").write_text(f"team:x:{TEAM}:ann\n")

    def prepare():
        with_groups_from(scratch / "group")()
        user.make_known()

    def serve_as_root(policy, files, env):
        return serve(policy, files, ["--agent-group", "team", "--default-agent", "on"], preexec_fn=prepare)

    ann = Toy(serve_as_root, scratch, RULES, profile=ENDPOINT)
    user.write({".toy/settings.json": '{"theme": "mine"}', ".toy/skills/own": "skill"})
    plan = """
        shown = bash("cat ~/.toy/settings.json ~/.toy/skills/own; touch made")
        print(os.getuid(), shown, len(list(FOLDER.glob("*.log"))))
        print("forbids" in bash("touch denied"))
    """
    argv = ann.argv(plan)
    user.own(ann.daemon.workspace)
    done = ann.daemon.cli(*argv, **user.options(**ann.env))
    assert done.out == f'{UID} {{"theme": "mine"}}skill 1\nTrue\n', done.err
    assert (ann.daemon.workspace / "made").stat().st_uid == UID
