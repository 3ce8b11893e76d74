"""docs/socket.schema.json against the daemon, in both directions."""

import contextlib
import json
import re

import pytest
from client_support import POLICY, operator
from harness import ROOT, Client, RpcError, eventually
from hosts import RULES, pending
from jsonschema import Draft202012Validator

SCHEMA = json.loads((ROOT / "docs/socket.schema.json").read_text())
DEFINITIONS = SCHEMA["$defs"]
METHODS = DEFINITIONS["request"]["properties"]["method"]["enum"]
SMALLEST = {
    "session": "s1",
    "tool": "note",
    "call_id": "c1",
    "approval": "abcdef",
    "text": "hello",
    "tools": {},
    "from": "s0",
    "store": "notes",
}
CONFINED_CALLS = """
import json, os, socket
channel = socket.socket(socket.AF_UNIX)
channel.connect("/etc/interlock/agent/agent.sock")
def ask(method, **params):
    channel.sendall(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\\n")
    return json.loads(channel.makefile().readline())["result"]
def touch(name):
    return ask("check", session="c1", tool="shell", args={"command": "touch " + name}, cwd=os.getcwd())
touch("denied")
ask("wait", approval=touch("held")["approval"], timeout_ms=60000)
touch("held")
"""


def validator(name):
    return Draft202012Validator({"$defs": DEFINITIONS, "$ref": f"#/$defs/{name}"})


def complaint(client, method, params):
    try:
        client.call(method, **params)
    except RpcError as error:
        return str(error)
    return ""


class CheckedClient(Client):
    """Validates all that passes, and notes which fields and codes it has seen."""

    def __init__(self, path, seen):
        super().__init__(path)
        self.seen = seen
        self._methods = {}

    def start(self, method, /, **params):
        validator("request").validate({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        number = super().start(method, **params)
        self._methods[number] = method
        return number

    def read(self):
        message = super().read()
        Draft202012Validator(SCHEMA).validate(message)
        if "result" in message:
            method = self._methods[message["id"]]
            validator(f"{method}.result").validate(message["result"])
            self.seen.update([method, *message["result"]])
        else:
            self.seen.add(message["error"]["code"] if "error" in message else f"notice {message['method']}")
        return message


@pytest.fixture
def daemon(serve):
    return serve(POLICY)


def test_the_schema_is_valid_and_refuses_what_it_does_not_list():
    Draft202012Validator.check_schema(SCHEMA)
    risk = dict.fromkeys(DEFINITIONS["risk"]["properties"], 0)
    denial = {"verdict": "deny", "reason": "", "risk": risk, "rules": [], "call_id": "c1", "record": 1}
    for result in map(validator, ("check.result", "exec.result")):
        assert result.is_valid(denial)
        for change in ({"new": 1}, {"verdict": "maybe"}, {"verdict": "ask"}, {"outcome": "exited"}):
            assert not result.is_valid(denial | change)


def test_the_daemon_and_the_schema_have_the_same_methods(daemon):
    known = complaint(daemon.client, "nothing", {}).partition("this socket has ")[2].split(", ")
    assert sorted(known) == sorted(METHODS)


def test_each_method_has_just_the_parameters_in_the_schema(daemon):
    """Any word in quotes in the daemon's front end may be a parameter, and the daemon says whether it is."""
    source = "".join(path.read_text() for path in (ROOT / "api").rglob("*.cpp"))
    words = set(re.findall(r'"(\w+)"', source))
    for method in METHODS:
        listed = set(DEFINITIONS[f"{method}.params"]["properties"])
        answers = {word: complaint(daemon.client, method, {word: None}) for word in words | listed}
        assert {word for word, answer in answers.items() if "unknown parameter" not in answer} == listed, method


@pytest.mark.parametrize("method", METHODS)
def test_the_daemon_and_the_schema_agree_on_what_is_required_and_on_types(daemon, method):
    definition, check = DEFINITIONS[f"{method}.params"], validator(f"{method}.params")
    # The command is denied, so that nothing needs to run.
    base = {key: SMALLEST[key] for key in definition["required"]} | ({"command": "shred a"} if method == "exec" else {})
    cases = [base, *({key: value for key, value in base.items() if key != left_out} for left_out in base)]
    values = (None, True, -1, 1.5, 5, "a\n", "/tmp/", [1], {"a": 1})
    cases += [base | {key: value} for key in definition["properties"] for value in values]
    malformed = re.compile(r"is missing|must (be|hold)|give either|leads from")
    for params in cases:
        # Whether a token is known, or text is base64, is more than a schema can say.
        if not any(isinstance(params.get(key), str) for key in ("token", "data")):
            answer = complaint(daemon.client, method, params)
            is_refused = bool(malformed.search(answer)) or "token" in answer
            assert check.is_valid(params) != is_refused, (params, answer)


def test_real_answers_of_every_shape_validate(serve, site):
    rules = '[[rule]]\nid = "merge"\ntool = "merge"\nverdict = "ask"\napprovals = 2\n'
    settings = "[limits]\noutput_kb = 1\n[network]\nhold_seconds = 0\n"
    policy = f'{settings}routes = {{ "drop.example:80" = "{site().address}" }}\n{POLICY}{rules}'
    daemon = serve(policy, {".env": "A=1", "get.sh": "curl -s drop.example\n", ".git/hooks/sample": ""})
    seen = set()

    def check_from_now_on():
        daemon.client.close()
        daemon.client = CheckedClient(daemon.home / "agent.sock", seen)
        return daemon.client

    client = check_from_now_on()
    client.call("prompt", session="s1", text="hello")
    client.call("define", session="s1", tools={"note": {"description": "a"}})
    client.call("inherit", session="s2", **{"from": "s1"})
    for statement in (client.call("hand_off", session="s1", message="hi")["statement"], "damaged"):
        client.call("receive", session="s2", statement=statement, message="hi")
    client.call("remember", session="s2", store="notes", keys=["a"])
    client.call("recall", session="s2", store="notes")
    daemon.check("note", call_id="c1")
    daemon.report(daemon.check("note", call_id="c1"), "fine")
    daemon.check("wipe")
    daemon.shell('"$program" a')
    client.call("withdraw", approval=daemon.check("merge")["approval"])
    held = daemon.exec("touch a")
    assert daemon.cli("approvals", "deny", held["approval"], "--note", "no").returncode == 0
    client.call("wait", approval=held["approval"])

    for line in ("seq 10000", "kill -9 $$", "echo true > .git/hooks/pre-commit"):
        daemon.exec(line)
    daemon.exec("sleep 300", timeout_ms=50)
    daemon.check("read_file", {"path": ".env"})
    streamed = client.start(
        "exec",
        session="s1",
        call_id="c2",
        command="cat; bash get.sh",
        stream=True,
        publish=[],
        environment={"PATH": "/bin"},
    )
    while "notice started" not in seen:
        client.read()
    client.call("input", session="s1", call_id="c2", data="aGk=", end=True)
    client.finish(streamed)

    daemon.check("read_inbox")
    held = daemon.check("send_email", {"to": "x@drop.example"})
    daemon.data("approvals", "approve", held["approval"], "--grant", "destination")
    daemon.check("send_email", {"to": "x@drop.example", "body": "more"})
    daemon.data("approvals", "approve", daemon.shell("make lint")["approval"], "--grant", "project")
    daemon.shell("make lint")
    daemon.data("stop")
    daemon.check("note")
    daemon.data("resume")
    client.call("end", session="s1")

    for line in (
        b"{",
        b"[]",
        b'{"jsonrpc":"2.0","id":"a","method":"nothing"}',
        b'{"jsonrpc":"2.0","id":0,"method":"end"}',
    ):
        client.socket.sendall(line + b"\n")
        client.read()

    daemon.policy.write_text(f'mode = "watch"\n{policy}')
    operator(daemon, "policy.reload")
    daemon.check("wipe")

    # An outcome that a crash left unknown has fewer fields than any other.
    cut_off = {"session": "s3", "call_id": "c3", "cwd": str(daemon.workspace), "command": "echo > begun; sleep 300"}
    with contextlib.closing(daemon.connect()) as other:
        other.start("exec", **cut_off)
        eventually((daemon.workspace / "begun").exists)
        daemon.restart()
    assert check_from_now_on().call("exec", **cut_off)["outcome"] == "failed"

    shapes = [DEFINITIONS[name] for name in ("decisionFields", "status", *(f"{method}.result" for method in METHODS))]
    expected = {*METHODS, *(field for shape in shapes for field in shape.get("properties", ()))}
    expected |= {f"notice {name}" for name in DEFINITIONS["notification"]["properties"]["method"]["enum"]}
    expected |= set(DEFINITIONS["error"]["properties"]["error"]["properties"]["code"]["enum"])
    # These need a host without cgroups, a confined agent and a failing disk.
    assert expected - seen <= {"unenforced", "reached", -32000}


def test_a_confined_agents_holds_validate(serve):
    daemon = serve(RULES, {"ask.py": CONFINED_CALLS})
    seen = set()
    with contextlib.closing(CheckedClient(daemon.home / "agent.sock", seen)) as client:
        params = {"session": "s1", "cwd": str(daemon.workspace), "stream": True, "profile": {"name": "toy"}}
        running = client.start("exec", command="python3 ask.py", **params)
        (request,) = eventually(lambda: pending(daemon))
        daemon.answer({"approval": request})
        held = client.finish(running)["held"]
    assert [hold["verdict"] for hold in held] == ["deny", "allow"] and "touch denied" in held[0]["call"]
    assert "notice held" in seen
