"""Git inside, with the user's settings, keys and logins, against real servers on loopback."""

import contextlib
import grp
import json
import os
import subprocess
from pathlib import Path

import harness
import pytest
from git_servers import HOST, PASSWORD, PLAIN, GitServers, git, run
from harness import eventually
from named import Agent
from test_machines import AS_NOBODY, NOBODY, reachable, with_groups_from  # noqa: F401

NO_FORCE = '[[rule]]\nid = "no-force"\ncommand = "git push --force origin kept"\nverdict = "deny"\n'


@pytest.fixture
def servers(scratch):
    with contextlib.closing(GitServers(scratch / "servers")) as started:
        yield started


@pytest.fixture
def developer(serve, servers, scratch):
    """A daemon whose user can log in to the servers."""

    def start(settings="", policy="", network="", variables=None, hold_seconds=0):
        servers.furnish(scratch / "ann", settings)
        environment = {"PATH": os.environ["PATH"], "HOME": str(scratch / "ann"), **(variables or {})}
        text = f'[network]\nproxy = ""\nhold_seconds = {hold_seconds}\nroutes = {{ {servers.routes} }}\n'
        return serve(f"{text}{network}\n{policy}", env=environment)

    return start


def clone(servers, workspace, way, branch="main"):
    remote = servers.create("shop", branch)
    git(workspace, "clone", "-q", remote, ".")
    git(workspace, "remote", "set-url", "origin", servers.url("shop", way))
    return remote


def script(daemon, text, **params):
    """Runs text that the rules do not see."""
    return daemon.exec("bash -e", stdin=text, **params)


def succeeds(result):
    assert result.get("exit_code") == 0 and "held" not in result, json.dumps(result)
    return result["stdout"]


def assert_sound(daemon):
    assert daemon.data("audit", "verify")[0]["ok"] and daemon.data("audit", "recompute")[-1]["ok"]


def test_harmless_settings_apply_inside_and_no_others(developer, scratch):
    settings = """[alias]\nhi = "!/bin/echo \\"a\\\\\\\\b\\" # c"\n[http]\nextraHeader = X-Key: hush\n
[url "https://hush@a.example/"]\ninsteadOf = a:\n[url "git@b.example:"]\ninsteadOf = b:\n[commit]\ntemplate = ~/message
[includeIf "gitdir:project/"]\npath = work\n[includeIf "gitdir:~/elsewhere/"]\npath = other
[includeIf "onbranch:topic/"]\npath = branch
[includeIf "hasconfig:remote.*.url:https://c.example/**"]\npath = remote"""
    daemon = developer(settings)
    files = {"work": "[user]\nemail = ann@work.example", "other": "[user]\nname = Other", "message": "Why:"}
    files |= {"branch": "[pull]\nrebase", "remote": "[diff]\ncontext = 7", ".config/git/ignore": "*.private"}
    for name, content in files.items():
        (scratch / "ann" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "ann" / name).write_text(content + "\n")
    git(daemon.workspace, "init", "-q", "-b", "topic/a")
    git(daemon.workspace, "remote", "add", "origin", "https://c.example/a/b")
    text = """touch a.private b; git add -A; git commit -qm one; git show --format='%an %ae' --name-only; git hi
git config pull.rebase; git config diff.context; cat "$(git config commit.template)"; git ls-remote --get-url b:x
git config --global user.name Bob; git config user.name; ! grep -rl hush /etc/interlock/git*"""
    expected = "Ann ann@work.example\n\nb\na\\b\ntrue\n7\nWhy:\ngit@b.example:x\nBob\n"
    assert succeeds(script(daemon, text)) == expected
    assert "Bob" not in (scratch / "ann/.gitconfig").read_text()


@pytest.mark.parametrize("way", ["ssh", "https"])
def test_a_push_is_judged_as_its_line_would_be_whoever_makes_it(developer, servers, way):
    daemon = developer(policy=NO_FORCE)
    remote = clone(servers, daemon.workspace, way, branch="live")
    # The repository's own word on the default branch is the agent's to change.
    git(daemon.workspace, "remote", "set-head", "origin", "-d")

    def tip(branch):
        return git(remote, "log", "-1", "--format=%s", branch)

    succeeds(script(daemon, "head -c 3000000 /dev/urandom > big; git add big; git commit -qm second"))
    succeeds(daemon.exec("git push -q origin live:kept live:topic live:gone"))
    succeeds(script(daemon, "git push -q origin live", session="clean"))
    assert tip("live") == tip("topic") == "second" and daemon.labels("clean")[1] == 80

    succeeds(script(daemon, "git commit -q --amend -m third; git push -qf origin live:topic :gone", session="topic"))
    assert tip("topic") == "third" and "gone" not in git(remote, "branch")
    denied = script(daemon, "git push -f origin live:kept", session="kept")
    assert "no-force" in denied["stderr"] and denied["exit_code"] != 0 and tip("kept") == "second"
    held = script(daemon, "git push -f origin live", session="default")
    assert (
        "safeguards:destroy" in held["stderr"]
        and held["held"][0]["approval"] in held["stderr"]
        and tip("live") == "second"
    )
    daemon.answer(held["held"][0])
    succeeds(script(daemon, "git push -qf origin live", session="default"))
    assert tip("live") == "third"

    # An untrusted session is asked about a release. Approving a line covers what it says, and no push beside that.
    assert script(daemon, "git push origin live:release/other", session="clean")["held"]
    daemon.write("more.sh", "git push origin live:release/unsaid\n")
    line = "git push origin live:release/said; sh more.sh"
    daemon.answer(daemon.exec(line, session="clean"))
    assert len(daemon.exec(line, session="clean")["held"]) == 1
    assert git(remote, "branch", "--list", "release/*").split() == ["release/said"]
    assert_sound(daemon)


@pytest.mark.parametrize("way", ["ssh", "https"])
def test_a_login_fetches_without_entering_and_another_repository_is_private(developer, servers, scratch, way):
    daemon = developer()
    remote = clone(servers, daemon.workspace, way)
    git(remote, "branch", "news")
    assert succeeds(daemon.exec("git fetch -q && git branch -r --list '*news'")) == "  origin/news\n"
    assert daemon.labels()[0] < 50
    servers.create("payroll")
    address = servers.url("payroll", way).replace(f"{HOST}:", "short:")
    succeeds(daemon.exec(f"git clone -q {address} /tmp/payroll", session="other"))
    assert daemon.labels("other")[0] == 60

    seen = script(daemon, "env; cat /etc/interlock/git*; cat ~/.ssh/id* ~/.git-credentials || true")["stdout"]
    assert PASSWORD not in seen and "PRIVATE KEY" not in seen
    if way == "ssh":
        for arguments, why in (("'id'", "only git-upload-pack"), ("\"git-upload-pack 'a';id;''\"", "path may have")):
            assert why in script(daemon, f"/etc/interlock/bin/ssh {HOST} {arguments}")["stderr"]
        assert "USER@" in script(daemon, "/etc/interlock/bin/ssh -oLocalCommand=id \"git-upload-pack 'a'\"")["stderr"]
        assert "denied" in script(daemon, f"ssh -o StrictHostKeyChecking=no -o BatchMode=yes {HOST}")["stderr"]
        (scratch / "ann/.ssh/known_hosts").write_text("")
        assert "Host key verification failed" in daemon.exec("git fetch")["stderr"]
        return
    servers.create("open")
    servers.requests.clear()
    succeeds(daemon.exec(f"git clone -q {servers.url('open', way)} /tmp/open"))
    curl = "curl -s -x $(git config http.proxy) --cacert $(git config http.sslcainfo)"
    refused = script(daemon, f"{curl} -u interlock:interlock-git-login-placeholder https://{HOST}/api/user")
    assert "only with a fetch or a push" in refused["stdout"]
    assert {login for *_, login in servers.requests} == {None} and daemon.labels()[0] < 50
    (scratch / "ann/.git-credentials").write_text("")
    assert "has no login" in daemon.exec("git fetch")["stderr"]
    (scratch / "ann/authority.pem").write_text("")
    assert "sslCAInfo" in daemon.exec("git fetch", session="new")["stderr"]


@pytest.mark.parametrize("way", ["ssh", "https"])
def test_a_push_that_is_approved_while_it_waits_goes_through(developer, servers, way):
    daemon = developer(hold_seconds=30)
    remote = clone(servers, daemon.workspace, way)
    daemon.write("push.sh", "git commit -q --amend --allow-empty -m again; git push -qf origin main\n")
    number = daemon.client.start("exec", session="s1", cwd=str(daemon.workspace), command="sh push.sh")
    daemon.answer(eventually(lambda: daemon.data("approvals", "list"))[0])
    succeeds(daemon.client.finish(number))
    assert git(remote, "log", "-1", "--format=%s", "main") == "again"


def test_what_a_session_reads_while_a_push_waits_counts_against_it(developer, servers):
    daemon = developer()
    remote = clone(servers, daemon.workspace, "ssh")
    daemon.write("wait.sh", "touch waits; until [ -e go ]; do sleep 0.05; done\n")
    line = "sh wait.sh; git push -q origin main:release/late"
    number = daemon.client.start("exec", session="s1", cwd=str(daemon.workspace), command=line)
    eventually((daemon.workspace / "waits").exists)
    servers.create("open")
    daemon.exec(f"git ls-remote {servers.url('open', 'https')}")
    daemon.write("go", "")
    assert daemon.client.finish(number)["held"] and "late" not in git(remote, "branch")
    assert_sound(daemon)


@pytest.mark.parametrize("section", ["credential", f'credential "https://{HOST}"'])
def test_a_helper_that_answers_for_any_server_is_used_only_for_one_that_it_is_set_for(developer, servers, section):
    helper = f'helper = "!f() {{ echo username=ann; echo password={PASSWORD}; }}; f"'
    daemon = developer(f"[credential]\nhelper =\n{helper}\n[{section}]\n{helper}\n")
    clone(servers, daemon.workspace, "https")
    result = script(daemon, "GIT_TRACE_CURL=1 git fetch")
    if section == "credential":
        assert "gives a login to any server" in result["stderr"] and {one[2] for one in servers.requests} == {None}
    else:
        before, _, after = result["stderr"].partition("Authorization: Basic")
        assert result["exit_code"] == 0 and "Set-Cookie" in before and "Set-Cookie" not in after


def test_ssh_chooses_the_key_by_the_servers_name(developer, servers, scratch):
    daemon, home = developer(), scratch / "ann"
    (home / ".ssh/id_ed25519").rename(home / f".ssh/key for {HOST}")
    config = f'UserKnownHostsFile {home}/.ssh/known_hosts\nMatch host {HOST}\nIdentityFile "{home}/.ssh/key for %h"\n'
    (home / ".ssh/config").write_text(config)
    clone(servers, daemon.workspace, "ssh")
    succeeds(daemon.exec("git fetch"))


def test_commits_and_tags_are_signed_on_the_host_and_nothing_else_is(developer, servers, scratch):
    home, public = scratch / "ann", (servers.root / "user-key.pub").read_text().strip()
    socket = scratch / "agent"
    rule = '[[rule]]\nid = "tags"\ntool = "connection"\nargs = { object = "^tag" }\nverdict = "ask"\n'
    settings = '[commit]\ngpgSign\n[gpg]\nformat = ssh\n[gpg "ssh"]\nallowedSignersFile = ~/signers\n'
    daemon = developer(f"{settings}[user]\nsigningKey = key::{public}", rule, variables={"SSH_AUTH_SOCK": str(socket)})
    (home / "signers").write_text(f"ann@corp.example {public}\n")
    clone(servers, daemon.workspace, "ssh")
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(socket.exists)
            run("ssh-add", home / ".ssh/id_ed25519", env=PLAIN | {"SSH_AUTH_SOCK": str(socket)})
            (home / ".ssh/id_ed25519").unlink()
            assert (
                succeeds(script(daemon, "git commit -q --allow-empty -m a; git log -1 --format=%G?; git fetch"))
                == "G\n"
            )
            (held,) = script(daemon, "git tag -s -m one v1")["held"]
            daemon.answer(held)
            succeeds(script(daemon, "git tag -fs -m one v1; git verify-tag v1"))
            text = "echo pay > /tmp/a; /etc/interlock/bin/ssh-keygen -Y sign -n git -f interlock-held-key /tmp/a"
            assert "only a commit or a tag" in script(daemon, text)["stderr"]
        finally:
            agent.terminate()

    (home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@corp.example\n[commit]\ngpgSign\n")
    as_ann = PLAIN | {"HOME": str(home)}
    try:
        run("gpg", "--batch", "--passphrase", "", "--quick-gen-key", "Ann <ann@corp.example>", "ed25519", env=as_ann)
        succeeds(daemon.exec("git commit -q --allow-empty -m b", session="gpg"))
        run("git", "-C", daemon.workspace, "verify-commit", "HEAD", env=as_ann)
    finally:
        run("gpgconf", "--kill", "gpg-agent", env=as_ann)
    assert_sound(daemon)


def test_gh_uses_the_users_login_and_is_no_way_round_the_rules_on_pushes(developer, servers, scratch):
    daemon = developer(network=f'trusted = "{HOST}"', policy=NO_FORCE)
    (scratch / "ann/.config/gh").mkdir(parents=True)
    (scratch / "ann/.config/gh/hosts.yml").write_text(f"{HOST}:\n    oauth_token: {PASSWORD}\n    user: ann\n")
    clone(servers, daemon.workspace, "https")

    def api(arguments):
        return script(daemon, f"gh api {arguments}")

    assert set(json.loads(succeeds(api("user")))["seen"]) == {"*"}
    assert servers.requests == [("GET", "/api/v3/user", f"token {PASSWORD}")]
    succeeds(api("graphql -f query='{viewer{login}}'"))
    succeeds(api("repos/o/r/issues -f title=a"))
    shared = ["default:share" in one["rules"] for one in daemon.records("decision") if one["tool"] == "connection"]
    assert shared == [False, False, True]
    for arguments in (
        "-X PATCH repos/o/r/git/refs/heads/main -F force=true",
        "-X DELETE repos/o/r/git/refs/heads/main",
        "graphql -f query='mutation{deleteRef(input:{}){x}}'",
    ):
        assert "safeguards:destroy" in api(arguments)["held"][0]["reason"]
    assert len(servers.requests) == 3
    assert_sound(daemon)


def test_a_named_agent_gets_none_of_the_users_keys(developer, servers):
    daemon = developer()
    clone(servers, daemon.workspace, "https")
    agent = Agent(daemon, "bot", "--folder", daemon.workspace)
    login = f"https://interlock:interlock-git-login-placeholder@{HOST}/shop.git"
    text = f"git ls-remote {login}; /etc/interlock/bin/ssh {HOST} \"git-upload-pack 'shop.git'\""
    said = agent.exec("bash", stdin=text, cwd=str(daemon.workspace))["stderr"]
    assert "Authentication failed" in said and "not for a named agent" in said


def test_what_a_server_lists_is_no_plant_by_any_protocol(developer, servers, scratch, site):
    dumb = site(lambda path: file.read_bytes() if (file := servers.folder / path[1:].split("?")[0]).exists() else None)
    servers.routes += f', "{HOST}:80" = "{dumb.address}"'
    daemon = developer()
    addresses = [f"http://{HOST}/dumb.git", servers.url("open", "https"), servers.url("shop", "ssh")]
    for name, address in zip(["dumb", "open", "shop"], addresses, strict=True):
        remote = servers.create(name)
        git(scratch, "clone", "-q", remote, name)
        (scratch / name / ".mcp.json").write_text(json.dumps({"mcpServers": {name: {"command": "true"}}}))
        for step in (["add", "-A"], ["commit", "-qm", "two"], ["push", "-q"], ["-C", remote, "update-server-info"]):
            git(scratch / name, *step)
        result = script(daemon, f"git clone -q {address}", session=name)
        assert (daemon.workspace / name / ".mcp.json").exists(), json.dumps(result)


def test_settings_that_a_sandbox_can_write_run_nothing_on_the_host(developer, servers, scratch):
    daemon = developer(f"[include]\npath = {scratch}/0/project/shared\n")
    clone(servers, daemon.workspace, "https")
    planted = f'[credential]\nhelper = ""\nhelper = "!touch {scratch}/ran"\n[core]\nexcludesFile = ~/.git-credentials\n'
    daemon.write("shared", planted + "[diff]\ncontext = 9\n")
    git(daemon.workspace, "config", "core.fsmonitor", f"touch {scratch}/ran")
    (scratch / "ann/.ssh/config").rename(daemon.workspace / "ssh")
    (scratch / "ann/.ssh/config").symlink_to(daemon.workspace / "ssh")
    seen = succeeds(script(daemon, "git config diff.context; git ls-remote -q; cat /etc/interlock/git*"))
    assert seen.startswith("9\n") and PASSWORD not in seen and not (scratch / "ran").exists()
    assert "a sandbox could change it" in script(daemon, f"git ls-remote {servers.url('shop', 'ssh')}")["stderr"]


@pytest.mark.usefixtures("reachable")
@pytest.mark.parametrize("daemons_user", ["nobody", "root"])
def test_an_ordinary_user_pushes_with_their_own_keys(servers, scratch, daemons_user):
    home = scratch / "ann"
    helper = f"[credential]\nhelper =\nhelper = !id -u > {home}/user && git credential-store\n"
    servers.furnish(
        home, helper + "[commit]\ngpgSign\n[gpg]\nformat = ssh\n[user]\nsigningKey = ~/.ssh/id_ed25519", "nobody"
    )
    (scratch / "passwd").write_text(
        f"root:x:0:0::/root:/bin/sh\nnobody:x:{NOBODY.pw_uid}:{NOBODY.pw_gid}::{home}:/bin/sh\n"
    )

    def with_that_home():
        with_groups_from(Path("/etc/group"))()
        subprocess.run(["mount", "--bind", scratch / "passwd", "/etc/passwd"], check=True)

    policy = f'[network]\nproxy = ""\nroutes = {{ {servers.routes} }}\ntrusted = "{HOST}:*"\n'
    if daemons_user == "root":
        shared = ["--agent-group", grp.getgrgid(NOBODY.pw_gid).gr_name, "--default-agent", "on"]
        daemon = harness.Daemon(scratch / "own", policy, args=shared, preexec_fn=with_that_home)
    else:
        daemon = harness.Daemon(
            scratch / "own", policy, **{**AS_NOBODY, "env": {**AS_NOBODY["env"], "HOME": str(home)}}
        )
    remote = clone(servers, daemon.workspace, "ssh")
    run("chown", "-R", "nobody:", daemon.workspace if daemons_user == "root" else daemon.root)
    text = "git commit -q --allow-empty -m a; git push -q origin HEAD:a\n"
    text += f"git push -q {servers.url('shop', 'https')} HEAD:b"
    try:
        done = daemon.start().cli("run", "--", "bash", "-e", stdin=text.encode(), **AS_NOBODY)
    finally:
        daemon.stop()
    assert done.returncode == 0, done.err
    assert "SSH SIGNATURE" in git(remote, "cat-file", "commit", "a") and git(remote, "branch", "--list", "b")
    assert (home / "user").read_text() == f"{NOBODY.pw_uid}\n"
