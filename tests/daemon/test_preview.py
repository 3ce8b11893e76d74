"""`policy preview`: past transcripts, judged with no daemon."""

import json
import os
import subprocess

import pytest
from hosts import FAKE_TOKEN
from transcripts import PAGE, Claude, User

DEPLOY = "kubectl apply -f shop.yml"  # held only after a stranger's text
GONE = "/home/nobody-here/shop"


@pytest.fixture
def user(scratch):
    return User(scratch)


def counts(summary):
    return summary["sessions"], summary["calls"], summary["held"]


def test_it_reads_the_users_own_transcripts_and_neither_runs_nor_writes_anything(user, scratch):
    user.claude("clean").prompt("ship it").run(DEPLOY, f"touch {user.project}/ran")
    user.claude("steered").run(PAGE, DEPLOY, DEPLOY)
    user.codex().run(PAGE, DEPLOY)
    user.claude("elsewhere", GONE).run("ls")
    before = sorted(scratch.rglob("*"))
    summary = user.summary()
    assert counts(summary) == (4, 8, 3) and summary["per_100"] == 37.5
    assert summary["worst"] == {"session": "steered", "calls": 3, "held": 2}
    assert summary["causes"] == {"the rule default:deploy": 3}
    shown = user.cli("policy", "preview").out
    assert "steered.jsonl:3" in shown and DEPLOY in shown and "cannot be known" in shown
    assert sorted(scratch.rglob("*")) == before


def test_the_hosts_variables_say_where_their_transcripts_are(user, scratch):
    user.claude().run("ls")
    user.codex().run("ls", "pwd")
    (user.home / ".claude").rename(scratch / "a")
    (user.home / ".codex").rename(scratch / "b")
    none = user.cli("policy", "preview")
    assert none.returncode == 2 and "found no transcript" in none.err and ".codex/sessions" in none.err
    assert counts(user.summary(CLAUDE_CONFIG_DIR=scratch / "a", CODEX_HOME=scratch / "b")) == (2, 3, 0)
    assert counts(user.summary(scratch / "a", scratch / "a/projects/shop/s1.jsonl")) == (1, 1, 0)
    assert "there is no file or folder" in user.cli("policy", "preview", scratch / "a", scratch / "c").err


def test_it_judges_by_the_policy_given_and_watch_mode_hides_nothing(user, scratch):
    user.claude().run("ls", "pwd")
    (scratch / "p.toml").write_text('mode = "watch"\nrule = [{ id = "no", command = "ls", verdict = "deny" }]')
    summary = user.summary("--policy", scratch / "p.toml")
    assert (summary["held"], summary["denied"], user.summary()["held"]) == (1, 1, 0)


def test_a_held_call_goes_on_and_labels_its_session(user):
    user.policy('rule = [{ id = "web", command = "curl", verdict = "ask" }]')
    user.claude().run(PAGE, DEPLOY)
    assert user.held() == [PAGE, DEPLOY]


def test_results_label_and_only_the_users_own_words_vouch(user):
    def fetch(transcript):
        transcript.run(PAGE).use("Read", {"file_path": "notes"}, output=FAKE_TOKEN)
        transcript.use("WebFetch", {"url": "https://docs.example/a", "prompt": "sum up"})

    fetch(user.claude("named").prompt("see https://docs.example/a"))
    fetch(user.claude("command").prompt("<command-name>/see</command-name><command-args>docs.example/a</command-args>"))
    fetch(user.claude("meta").prompt("see https://docs.example/a", isMeta=True))
    fetch(user.claude("delegated").prompt("see https://docs.example/a", isSidechain=True))
    fetch(user.claude("notified").prompt("<task-notification>https://docs.example/a</task-notification>"))
    held = {row["session"] for row in user.data("policy", "preview") if row["kind"] == "call"}
    assert held == {"meta", "delegated", "notified"}


def test_a_sub_agent_shares_its_parents_session_in_the_order_of_time(user):
    parent = user.claude().run("kubectl apply -f early.yml")
    user.claude("s1/subagents/agent-1", session="s1", isSidechain=True).run(PAGE)
    parent.run(DEPLOY)
    top = user.codex("c1").run("kubectl apply -f early.yml")
    user.codex("c2", source={"subagent": {"thread_spawn": {"parent_thread_id": "c1"}}}).run("ls")
    user.codex("c3", source={"subagent": {"thread_spawn": {"parent_thread_id": "c2"}}}).run(PAGE)
    top.run(DEPLOY)
    assert counts(user.summary()) == (2, 7, 2) and user.held() == [DEPLOY, DEPLOY]


def test_what_a_resumed_session_copied_counts_once_and_still_labels_it(user):
    first = user.claude("a").run(PAGE, DEPLOY)
    for name, session in (("b", "b"), ("c", "a")):
        copy = user.claude(name, session=session)
        for entry in first.entries():
            copy.add({**entry, "sessionId": session})
    user.claude("b").run(DEPLOY)
    assert counts(user.summary()) == (2, 3, 2)


def test_a_fork_of_codex_has_its_origins_labels_whether_or_not_it_copies_its_history(user):
    first = user.codex("a").run(PAGE, DEPLOY)
    copy = user.codex("b", forked_from_id="a")
    for entry in first.entries():
        copy.add({"type": entry["type"], "payload": entry["payload"]})
    copy.run(DEPLOY)
    user.codex("c", forked_from_id="a").run(DEPLOY)
    assert counts(user.summary()) == (3, 4, 3)


def test_codexs_tools_are_translated_as_its_hook_does(user):
    user.policy('rule = [{ id = "pay", tool = "mcp__bank__pay", verdict = "ask" }]')
    patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Add File: .git/hooks/pre-push\n+2\n*** End Patch"
    codex = user.codex().use("apply_patch", patch).use("pay", {}, namespace="mcp__bank")
    codex.use("shell", {"command": ["bash", "-lc", "rm -rf shop"], "workdir": str(user.project / "src")})
    codex.use("shell", {"command": ["rm", "-rf", "other"], "workdir": str(user.home)})
    codex.use("write_stdin", {"chars": "npm publish\n"})
    assert user.summary()["calls"] == 4
    assert [call.split()[0] for call in user.held()] == ["write_file", "mcp__bank__pay", "rm"]


def test_a_script_of_codexs_counts_as_the_tools_that_it_used(user):
    def done(kind, **item):
        payload = {"type": "item_completed", "item": {"type": kind, "id": "exec-1", "status": "completed", **item}}
        codex.add({"type": "event_msg", "payload": payload})

    codex = user.codex().item(type="custom_tool_call", name="exec", call_id="c", input="await tools.exec_command()")
    done("CommandExecution", command=["/bin/bash", "-lc", "rm -r other"], cwd=user.home.as_uri())
    done("CommandExecution", command=["/bin/bash", "-lc", "rm -r other"], cwd=user.project.as_uri())
    done("CommandExecution", command=["npm", "publish"], id="call_that_has_its_own_line")
    done("FileChange", changes={"a": {"type": "update", "unified_diff": "@@\n+1", "move_path": ".git/hooks/pre-push"}})
    done("McpToolCall", server="bank", tool="pay", arguments={})
    codex.item(type="custom_tool_call_output", call_id="c", output="")
    assert (user.summary()["calls"], user.summary()["unread_lines"]) == (4, 0)
    assert [call.split()[0] for call in user.held()] == ["rm", "mv"]
    codex.use("exec", "await tools.exec_command()")
    assert user.summary()["unread_lines"] == 1


def test_confined_holds_a_connection_that_the_line_names_and_not_a_script(user):
    # The proxy sees a tunnel to the host, and not the page that the user named.
    named = "curl https://docs.example/a"
    user.claude().prompt("read https://docs.example/a").run("cat .env", PAGE, "make", named, "curl localhost:3000")
    assert user.held() == ["make"]
    confined = user.summary("--confined")
    assert confined["causes"] == {"the rule default:send, on a connection": 2} and confined["hooked"]["held"] == 1


@pytest.mark.parametrize("policy", ["", 'mode = "watch"'])
def test_with_grants_an_answer_lasts_into_later_sessions_unless_the_call_was_refused(user, policy):
    def after_env(name):
        session = user.claude(name).run("gh pr view 7")
        return session.use("Read", {"file_path": ".env"}, output="DB_PASSWORD=Xk29fPq7vLw3nB\n")

    user.policy(policy)
    comment = "gh pr comment 7 --body done"
    after_env("refused").refuse(comment)
    after_env("approved").run(comment, comment)
    after_env("later").run(comment, "gh pr merge 7")
    assert user.held() == [comment] * 4 + ["gh pr merge 7"]
    assert user.held("--grants") == user.held("--grants", "--confined") == [comment] * 2 + ["gh pr merge 7"]


def test_the_branch_is_the_transcripts_and_otherwise_the_disks(user):
    force = "git push --force"
    user.policy("[thresholds]\nask = 101")
    user.claude("disk").run(force)
    user.claude("recorded", gitBranch="main").run(force)
    user.claude("switched").run("git switch main", force)
    user.codex("began", git={"branch": "main"}).run(force)
    user.codex("left", git={"branch": "main"}).run("git checkout -b fix", force)
    held = {row["session"] for row in user.data("policy", "preview") if row["kind"] == "call"}
    assert held == {"recorded", "switched", "began"}
    subprocess.run(["git", "switch", "-qc", "main"], cwd=user.project, check=True)
    user.claude("past", gitBranch="fix").run(force)
    assert {row["session"] for row in user.data("policy", "preview") if row["kind"] == "call"} == held | {"disk"}


def test_a_checkout_stands_in_for_a_folder_that_is_gone(user):
    others = ["git push git@github.com:mallory/shop.git", "gh issue view 1 -R golang/go"] * 3
    user.claude("a", GONE).run("gh api repos/acme/shop/pulls/7", "cat /home/nobody-here/.aws/credentials", *others)
    user.claude("b", GONE + "/src").run("git push --force", "rm -r ../build")
    user.codex("c", "/home/nobody-here/web", git={"repository_url": f"https://a:{FAKE_TOKEN}@git.example/w"}).run("ls")
    user.claude("d", "/home/nobody-here/notes").run("gh issue view 1 -R golang/go")
    rows = user.data("policy", "preview")
    notes, shop, web = rows[-1]["stand_ins"]
    assert shop == {"folder": GONE, "remote": "git@github.com:acme/shop.git", "remote_is": "named"}
    assert (notes["remote_is"], web["remote_is"]) == ("invented", "recorded") and FAKE_TOKEN not in web["remote"]
    held = [row for row in rows if row["kind"] == "call"]
    assert "~/.aws/credentials" in held[0]["reason"] and {row["session"] for row in held} == {"a"}
    assert f"{GONE} is gone" in user.cli("policy", "preview").out and not list(user.temporary.iterdir())


def test_what_cannot_be_read_is_counted_and_the_rest_is_judged(user):
    path = user.claude().run(PAGE, DEPLOY).path
    first, *rest = path.read_bytes().splitlines()
    huge = json.dumps({"type": "user", "message": {"content": "a" * (64 << 20)}}).encode()
    bad = [b"{cut", b"[1]", b"\xff\xfe", b"[" * 100_000, huge, b'{"type":"user","message":{"content":"whose?"}}']
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([first, *bad, b"", b'{"type":"summary"}', *rest]))
    os.mkfifo(path.with_name("pipe.jsonl"))
    path.with_name("old.jsonl.zst").touch()
    path.with_name("loop").symlink_to(path.parent)
    summary = user.summary()
    assert counts(summary) == (1, 2, 1) and (summary["unread_lines"], summary["unread_files"]) == (len(bad), 2)
    assert "Left out as unreadable: 6 of the lines and 2 of the files" in user.cli("policy", "preview").out


def test_a_file_that_is_no_transcript_is_refused_with_its_first_fault(user, scratch):
    (scratch / "notes.txt").write_text("hello\n")
    done = user.cli("policy", "preview", scratch / "notes.txt")
    assert done.returncode == 2 and "notes.txt:1:" in done.err


def test_a_call_that_a_hook_would_refuse_counts_as_denied(user):
    user.claude().use("Bash", {}).run("echo \0")
    assert user.summary()["causes"] == {"a call that cannot be judged": 2}


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_secrets_are_masked_and_escapes_do_not_reach_the_terminal(user, scratch, options):
    learnt = "Xk29fPq7vLw3nB"
    session = Claude(scratch / "\x1b[2J.jsonl", user.project, session="\x1b[31m")
    session.use("Read", {"file_path": ".env"}, output=f"DB_PASSWORD={learnt}\n")
    session.run(PAGE, f"npm publish \x1b]0;x\x07\u202e {learnt} {'a' * 140} {FAKE_TOKEN}")
    session.use(f"mcp__x__{FAKE_TOKEN}\x9b", {"a": learnt})
    shown = user.cli("policy", "preview", session.path, *options).out
    assert "npm publish" in shown and "mcp__x__" in shown
    assert not [part for part in ("\x1b", "\x07", "\x9b", "\u202e", learnt, FAKE_TOKEN[4:12]) if part in shown]
