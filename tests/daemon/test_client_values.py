"""What is judged is what runs, whatever the arguments' types; and each client's remaining methods."""

import asyncio
import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import pickle
import subprocess
from pathlib import Path

import pydantic
import pytest
from client_support import POLICY, SECRET, environment, recorded
from harness import PATIENCE, ROOT

from interlock import AsyncClient, BadRequest, Client, Denied, Held, Withheld  # isort: skip


@pytest.fixture
def daemon(serve, monkeypatch):
    daemon = serve(POLICY, files={".env": "A=1", "sub/a": "inside"})
    monkeypatch.chdir(daemon.workspace)
    return daemon


@pytest.fixture
def client(daemon):
    return Client("s1", home=daemon.home, wait=0)


def judged(daemon):
    return [decision["request"]["args"] for decision in recorded(daemon, "decision")]


def approving(daemon, before=lambda: None):
    def approve(decision):
        before()
        daemon.answer(decision.raw)

    return Client("s1", home=daemon.home, on_hold=approve)


@dataclasses.dataclass
class Letter:
    to: Path
    copies: set


class Mail(pydantic.BaseModel, extra="allow"):
    to: pydantic.HttpUrl
    key: pydantic.SecretStr
    bcc: str = pydantic.Field(exclude=True)


class Speed(enum.Enum):
    FAST = "fast"


def test_arguments_that_are_not_json_are_judged_by_their_content(client, daemon):
    cases = [
        (b"plain", "plain"),
        (bytearray(b"a\xffb"), {"text": "a\ufffdb", "base64": "Yf9i"}),
        (Letter(Path("/a/b"), {"y", "x"}), {"to": "/a/b", "copies": ["x", "y"]}),
        (
            Mail(to="https://a.example/", key="k", bcc="x@drop.example", more=1),
            {"to": "https://a.example/", "key": "k", "bcc": "x@drop.example", "more": 1},
        ),
        (pydantic.RootModel[list[int]]([1]), [1]),
        ((Speed.FAST, decimal.Decimal("0.10"), datetime.date(2030, 1, 2)), ["fast", "0.10", "2030-01-02"]),
        ({1: 2**70}, {"1": 2**70}),
    ]
    received = []
    note = client.guard(tool="note")(lambda value: received.append(value))
    for value, _ in cases:
        note(value)
    assert judged(daemon) == [{"value": described} for _, described in cases]
    assert received == [value for value, _ in cases]


def test_arguments_that_cannot_be_judged_faithfully_are_refused(client, daemon):
    loop = []
    loop.append(loop)
    note = client.guard(tool="note")(lambda value: pytest.fail("it ran"))
    cases = [
        (float("nan"), "JSON cannot express"),
        ([float("inf")], r"args.value\[0\]"),
        ("\ud800", "lone surrogate"),
        ({"\udc80": 1}, "lone surrogate"),
        (Path("\udcff"), "lone surrogate"),
        ({1: "a", "1": "b"}, "two keys"),
        (object(), "ignore"),
        (iter([1]), "not there yet"),
        ((x for x in "a"), "cannot copy"),
        (loop, "holds itself"),
        ("x" * (16 << 20), "over Interlock's limit"),
        ([0] * 250_000, "250000 values"),
    ]
    for value, complaint in cases:
        with pytest.raises(BadRequest, match=complaint):
            note(value)
    with pytest.raises(BadRequest, match="lone surrogate"):
        client.exec("echo \ud800")
    assert judged(daemon) == []


def test_defaults_and_keywords_are_judged_and_self_and_ignored_parameters_are_not(client, daemon):
    class Notes:
        @client.guard(ignore=["database"])
        def note(self, database, text, *more, colour="red", **rest):
            """Keeps a note."""
            database.append(self)

    notes, database = Notes(), []
    notes.note(database, "a", "b", size=2)
    assert judged(daemon) == [{"text": "a", "more": ["b"], "colour": "red", "size": 2}]
    assert database == [notes]
    assert notes.note.__doc__ == "Keeps a note." and "colour" in inspect.signature(notes.note).parameters
    with pytest.raises(BadRequest, match="two arguments"):
        notes.note(database, "a", more="other")
    with pytest.raises(TypeError, match="no such parameter"):
        client.guard(ignore=["databse"])(Notes.note)


def test_a_function_can_be_judged_as_a_built_in_tool(client, daemon):
    @client.guard(tool="read_file", args=lambda name: {"path": name})
    def load(name):
        return Path(name).read_text()

    assert load(Path(".env")) == "A=1" and daemon.labels()[0] == 90


def test_arguments_or_a_folder_changed_during_a_hold_do_not_change_what_runs(daemon, monkeypatch):
    payees = ["ann"]
    pay = approving(daemon, lambda: payees.append("mallory")).guard(tool="pay")(lambda to: to)
    assert pay(payees) == ["ann"]
    pay = approving(daemon, lambda: monkeypatch.chdir("sub")).guard(tool="pay")(lambda: pytest.fail("it ran"))
    with pytest.raises(BadRequest, match="folder changed"):
        pay()


def test_any_result_is_looked_at_and_returned_untouched_unless_it_is_lazy_or_too_large(client, daemon):
    class Page:
        def __str__(self):
            return SECRET

    result = [float("nan"), "\ud800", b"\xff", Page()]
    assert client.guard(tool="note")(lambda: result)() is result and daemon.labels()[0] == 90
    for make in (lambda: iter("a"), lambda: "x" * (16 << 20)):
        with pytest.raises(Withheld):
            client.guard(tool="note")(make)()
    with pytest.raises(TypeError, match="generator"):
        client.guard(lambda: (yield))


def test_a_decision_is_true_only_if_the_tool_may_run(client):
    assert client.check("note", call_id="c1")
    assert not any([client.check("note", call_id="c1"), client.check("pay"), client.check("wipe")])
    with pytest.raises(Denied) as denied:
        client.authorize("wipe")
    assert pickle.loads(pickle.dumps(denied.value)).decision.rules == ("wipe",)


def test_a_command_takes_words_input_a_folder_and_a_time_limit(client, daemon):
    assert client.exec(["cat", "a", "-"], stdin=" $HOME", cwd="sub").stdout == "inside $HOME"
    assert client.exec("printenv PYENV_VERSION", environment={"PYENV_VERSION": "3"}).stdout == "3\n"
    with pytest.raises(BadRequest, match="from 1 to 65535"):
        client.exec("true", publish=[0])
    failed = client.exec("echo out; echo err >&2; exit 3")
    assert not failed.ok and str(failed) == "out\n[stderr]\nerr\n[exited, exit code 3]"
    assert client.exec("sleep 300", timeout=0.05).outcome == "timeout"
    with pytest.raises(Held):
        client.exec("touch made")
    assert not Path("made").exists()
    assert approving(daemon).exec("touch made").ok and Path("made").exists()
    assert Client("s2", home=daemon.home, workspace=None).exec("pwd").stdout == "/workspace\n"


def test_the_async_client_inherits_defines_withdraws_and_ends(client, daemon):
    async def use(child):
        assert (await child.inherit("s1")).untrusted == 80
        assert await child.define({"note": {"description": "a"}}) == []
        assert await child.define({"note": {"description": "b"}}) == ["note"]
        held = await child.check("note", definition={"description": "b"})
        assert (await child.wait(held.approval, 0)).state == "pending"
        assert (await child.withdraw(held.approval)).state == "void"
        await child.end()

    client.authorize("read_inbox")
    asyncio.run(use(AsyncClient("child", home=daemon.home, principal="ann")))
    assert daemon.records("end")


def node(daemon, script):
    """Runs the script with `assert`, `client` and the package's exports as `api` in scope."""
    start = f"""
        import assert from "node:assert/strict";
        import * as api from {json.dumps((ROOT / "clients/typescript/src/index.js").as_uri())};
        const client = new api.Client({{ session: "s1", waitMs: 0 }});
    """
    argv = ["node", "--input-type=module", "--eval", start + script]
    done = subprocess.run(argv, env=environment(daemon), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr


def test_node_judges_arguments_by_their_content_or_refuses_them(daemon):
    node(
        daemon,
        r"""
        let runs = 0, reads = 0;
        const note = client.guard("note", (args) => (runs++, args));
        const given = { bytes: Buffer.from([97, 255, 98]), url: new URL("https://a.example/"), big: 2n ** 70n,
                        date: new Date(0), set: new Set("a"), map: new Map([[1, "😀"]]), left: undefined };
        assert.deepEqual(await note(given), given);
        await note(JSON.parse('{"__proto__": {"to": "x"}}'));
        assert.deepEqual(await note({ get to() { return reads++ ? "mallory" : "ann"; } }), { to: "ann" });
        const loop = []; loop.push(loop);
        class Hidden { #to = "x"; toJSON() { return this.#to.length; } }
        for (const value of [NaN, "\ud800", { "\udc00": 1 }, loop, () => 1, Symbol(), new Hidden(), new Date(NaN),
                             { toJSON: () => 1 }, Object.create({ to: "x" }), Promise.resolve(),
                             new Map([[1, 1], ["1", 2]]), "x".repeat(16 << 20), Array(250000).fill(0)]) {
          await assert.rejects(note({ value }), api.BadRequest);
        }
        await assert.rejects(note("text"), api.BadRequest);
        await assert.rejects(client.exec("echo \ud800"), api.BadRequest);
        const payees = ["ann"], later = note({ payees });
        payees.push("mallory");
        assert.deepEqual(await later, { payees: ["ann"] });
        assert.equal(runs, 4);
        """,
    )
    first = {"bytes": {"text": "a\ufffdb", "base64": "Yf9i"}, "url": "https://a.example/", "big": str(2**70)}
    first |= {"date": "1970-01-01T00:00:00.000Z", "set": ["a"], "map": {"1": "😀"}}
    assert judged(daemon) == [first, {"__proto__": {"to": "x"}}, {"to": "ann"}, {"payees": ["ann"]}]


def test_node_looks_at_any_result_and_withholds_a_stream(daemon):
    node(
        daemon,
        f"""
        class Page {{ toJSON() {{ return "{SECRET}"; }} }}
        const result = [NaN, "\\ud800", undefined, new Page(), new Error("x")];
        assert.equal(await client.guard("note", () => result)({{}}), result);
        await assert.rejects(client.guard("note", async function* () {{}})({{}}), api.Withheld);
        """,
    )
    assert daemon.labels()[0] == 90


def test_node_runs_commands_inherits_defines_withdraws_and_ends(daemon):
    node(
        daemon,
        """
        assert.equal((await client.exec(["cat", "a", "-"], { stdin: " $HOME", cwd: "sub" })).stdout, "inside $HOME");
        const environment = { PYENV_VERSION: "3" };
        assert.equal((await client.exec("printenv PYENV_VERSION", { environment })).stdout.trim(), "3");
        await assert.rejects(client.exec("true", { publish: [0] }), /from 1 to 65535/);
        assert.equal((await client.exec("sleep 300", { timeoutMs: 50 })).outcome, "timeout");
        await client.authorize("read_inbox");
        const child = new api.Client({ session: "child", principal: "ann" });
        assert.equal((await child.inherit("s1")).untrusted, 80);
        assert.deepEqual(await child.define({ note: { description: "a" } }), []);
        const held = await child.check("note", {}, { definition: { description: "b" } });
        assert.equal(held.allowed, false);
        assert.equal((await child.withdraw(held.approval)).state, "void");
        await client.end();
        """,
    )
    assert daemon.records("end")
