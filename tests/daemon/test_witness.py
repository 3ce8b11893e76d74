"""Witnesses: a real one for the protocol, and a scripted one for the answers that it never gives."""

import contextlib
import http.server
import json
import socket
import threading

import pytest
from harness import eventually, interlock
from signing import Key, LiteWitness, copy_home, sign_again
from test_log import POLICY, bodies, key, look, save_checkpoint, sql, verify


def table(url, witness_key, every=3600):
    return f'[[witness]]\nurl = "{url}"\nkey = "{witness_key}"\nevery_seconds = {every}\n'


def status(daemon, *args):
    done = daemon.cli("audit", "witnesses", "--json", *args)
    view = json.loads(done.out)
    assert done.returncode == (1 if view["alarms"] or any("error" in one for one in view["witnesses"]) else 0)
    return view


def send(daemon):
    return status(daemon, "--send")


@pytest.fixture(scope="module")
def witness(tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        yield LiteWitness(tmp_path_factory.mktemp("w"), cleanup)


@pytest.fixture
def watched(serve, witness):
    daemon = serve(POLICY + table(witness.url, witness.key))
    assert "audit key --current" in send(daemon)["witnesses"][0]["error"]
    witness.admit(key(daemon))
    look(daemon, 20)
    assert send(daemon)["unwitnessed"] == 0
    return daemon


@pytest.fixture
def scripted():
    """Its `answer` gets the old size and the note, and gives a status and a body."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            head, note = self.rfile.read(int(self.headers["Content-Length"])).decode().split("\n\n", 1)
            server.paths.append(self.path)
            code, body = server.answer(int(head.split()[1]), note)
            self.send_response(code)
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.key, server.paths = Key("scripted.example", kind=b"\4"), []
        server.answer = lambda _, note: (200, server.key.cosign(note))
        server.table = table(f"http://127.0.0.1:{server.server_port}/prefix/", server.key.text)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_checkpoints_are_cosigned_in_the_background_without_adding_a_record(serve, witness):
    daemon = serve(POLICY)
    witness.admit(key(daemon))
    daemon.policy.write_text(POLICY + table(witness.url, witness.key, every=1))
    daemon.data("policy", "reload")
    for _ in range(2):
        look(daemon, 3)
        size = len(bodies(daemon))
        eventually(lambda size=size: status(daemon)["witnesses"][0]["size"] == size)
    assert send(daemon)["records"] == size
    assert verify(daemon, "--witness", witness.key) is None


def test_the_unwitnessed_tail_is_shown_and_shutdown_leaves_none(watched, witness):
    look(watched, 3)
    first = watched.records()[-3]
    for view in (status(watched), *watched.data("audit", "verify", "--witness", witness.key)):
        assert (view["unwitnessed"], view["unwitnessed_since"]) == (3, first["time"])
        assert (view["witnesses"][0]["size"], view["witnesses"][0]["name"]) == (first["index"], "witness.example")
    assert "Unwitnessed: the last 3 of" in watched.cli("audit", "verify").out
    watched.stop()
    assert status(watched)["unwitnessed"] == 0
    assert watched.start().records("start")[-1]["after_crash"] is False


def test_checkpoints_and_proofs_carry_cosignatures_only_when_asked(watched, witness):
    look(watched, 1)
    last = len(bodies(watched)) - 1
    for command in (["checkpoint"], ["prove", 7]):
        assert "witness.example" not in watched.cli("audit", *command).out
        assert "\n— witness.example " in watched.cli("audit", *command, "--witnessed").out
    assert "covers only" in watched.cli("audit", "prove", last, "--witnessed").err
    saved = watched.root / "cosigned"
    saved.write_bytes(watched.cli("audit", "checkpoint", "--witnessed").stdout)
    sql(watched, "DELETE FROM cosignatures")
    assert verify(watched, "--witness", witness.key) == ("unwitnessed", None)
    assert verify(watched, "--witness", witness.key, "--since", saved) is None


@pytest.mark.parametrize(("problem", "growth"), [("rollback", 0), ("fork", 30)])
def test_an_older_home_raises_one_alarm_that_stays_until_it_is_cleared(watched, witness, problem, growth):
    watched.stop()
    older = copy_home(watched, "older")
    look(watched.start(), 10)
    watched.stop()
    watched.home = older
    watched.policy.write_text(POLICY)
    look(watched.start(), growth)
    watched.policy.write_text(POLICY + table(witness.url, witness.key))
    watched.data("policy", "reload")
    (alarm,) = send(watched)["alarms"]
    assert (alarm["problem"], alarm["witness"]) == (problem, witness.key)
    assert watched.log.read_text().count("ALARM") == 1

    watched.restart(kill=False)
    assert send(watched)["alarms"] == watched.records("alarm") == [alarm]
    assert watched.log.read_text().count("ALARM") == 2
    sql(watched, "UPDATE alarms SET record = 0")
    assert verify(watched) == ("alarm", alarm["index"])
    sql(watched, "UPDATE alarms SET record = ?", alarm["index"])

    assert watched.cli("audit", "clear-alarm", alarm["index"]).returncode == 2
    assert "no alarm" in watched.cli("audit", "clear-alarm", 1, "--why", "x").err
    watched.data("audit", "clear-alarm", alarm["index"], "--why", "restored by mistake")
    assert verify(watched) is None and status(watched)["alarms"] == []
    watched.stop()
    assert len(status(watched)["alarms"]) == 1
    assert watched.start().records("start")[-1]["after_crash"] is False


def test_an_alarm_is_sent_to_whoever_gets_notifications(serve, scripted, receiver, endpoint):
    hook, phone = receiver(), receiver()
    scripted.answer = lambda *_: (409, "5000\n")
    daemon = serve(POLICY + scripted.table + endpoint(hook.url) + endpoint(phone.url, "ntfy"))
    (alarm,) = send(daemon)["alarms"]
    assert "rollback" in phone.nth(1).body and hook.nth(1)
    (event,) = hook.events()
    assert (event["type"], event["data"]["record"], event["data"]["problem"]) == (
        "log.alarm",
        alarm["index"],
        "rollback",
    )


def test_a_log_signed_again_with_another_key_is_caught_by_the_key(serve):
    daemon = serve(POLICY)
    look(daemon, 20)
    daemon.stop()
    real = key(daemon)
    other = Key(real.split("+")[0])
    sign_again(daemon, other, {0: {"verifier_key": other.text}, 9: {"verdict": "deny"}})
    (daemon.home / "keys/verifier.pub").write_text(other.text)
    assert verify(daemon) is None
    assert verify(daemon, "--key", real) == ("bad_checkpoint", None)


def test_a_log_signed_again_with_its_own_key_is_caught_by_a_checkpoint_or_a_witness(watched, witness):
    watched.stop()
    real, saved = key(watched), save_checkpoint(watched)
    sign_again(watched, Key.of(watched), {9: {"verdict": "deny"}})
    assert verify(watched, "--key", real) == ("forked", None)

    # The cosignatures give way to those of a made-up witness with the real one's name.
    sql(watched, "DELETE FROM cosignatures")
    made_up, note = Key("witness.example", kind=b"\4"), watched.cli("audit", "checkpoint").out
    row = (len(bodies(watched)), made_up.text, 1_700_000_000_000, note + made_up.cosign(note))
    sql(watched, "INSERT INTO cosignatures VALUES(?, ?, ?, ?)", *row)
    assert verify(watched, "--key", real) is None
    assert verify(watched, "--key", real, "--since", saved) == ("forked", None)
    assert verify(watched, "--key", real, "--witness", witness.key) == ("unwitnessed", None)
    assert send(watched.start())["alarms"][0]["problem"] == "fork"


def test_a_prepared_key_keeps_the_witness_through_a_rotation(watched, witness):
    (prepared,) = watched.data("audit", "rotate-key", "--prepare")
    witness.admit(prepared["key"], is_new_log=False)
    assert watched.data("audit", "rotate-key")[0]["key"] == prepared["key"]
    for more in (0, 2):
        look(watched, more)
        assert send(watched)["unwitnessed"] == 0
    assert verify(watched, "--key", key(watched), "--witness", witness.key) is None


def test_a_stored_cosignature_whose_time_was_edited_is_a_finding(watched):
    sql(watched, "UPDATE cosignatures SET time = time - 1000")
    assert verify(watched) == ("bad_cosignature", None)


def test_only_the_last_cosignature_of_each_hour_is_kept(serve, scripted):
    scripted.answer = lambda _, note: (200, scripted.key.cosign(note, 7200))
    daemon = serve(POLICY + scripted.table)
    for time in (7201, 7300, 10800, 10801):
        send(daemon)
        scripted.answer = lambda _, note, time=time: (200, "— other AAAAAAAA\n" + scripted.key.cosign(note, time))
        look(daemon, 1)
    send(daemon)
    assert sql(daemon, "SELECT time / 1000 FROM cosignatures ORDER BY size") == [(7300,), (10801,)]
    assert set(scripted.paths) == {"/prefix/add-checkpoint"}


ANSWERS = {
    "another key's cosignature": lambda _, note: (200, Key("scripted.example", kind=b"\4").cosign(note)),
    "junk": lambda *_: (200, "\x1b[2J<html>"),
    "too many requests": lambda *_: (429, ""),
    "never the same size": lambda old, _: (409, f"{old % 2 + 1}\n"),
    "a conflict without a size": lambda *_: (409, "sorry"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_bad_answer_is_an_error_and_neither_a_cosignature_nor_an_alarm(serve, scripted, name):
    scripted.answer = ANSWERS[name]
    daemon = serve(POLICY + scripted.table)
    view = send(daemon)
    assert view["witnesses"][0]["error"] and view["witnesses"][0]["size"] == 0 and view["alarms"] == []
    assert len(scripted.paths) <= 6


def test_a_conflict_at_the_same_size_is_a_fork(serve, scripted):
    scripted.answer = lambda _, note: (409, note.split("\n")[1] + "\n")
    assert send(serve(POLICY + scripted.table))["alarms"][0]["problem"] == "fork"


def test_a_witness_that_hangs_holds_up_neither_calls_nor_shutdown(serve):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        daemon = serve(POLICY + table(f"http://127.0.0.1:{silent.getsockname()[1]}", Key("w", kind=b"\4").text))
        with silent.accept()[0]:
            look(daemon, 3)
            daemon.stop()
    assert "witness w" not in daemon.log.read_text()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[[witness]]\nurl = "http://127.0.0.1:1"', 'its "key"'),
        (table("ftp://127.0.0.1", Key("w", kind=b"\4").text), "write the URL"),
        (table("http://127.0.0.1:1", Key("w").text), "a log's key"),
        (table("http://127.0.0.1:1", "x" + Key("w", kind=b"\4").text), "its own id"),
        (table("http://127.0.0.1:1", Key("w", kind=b"\4").text) * 2, "keep one"),
    ],
    ids=["no key", "scheme", "key type", "key id", "twice"],
)
def test_a_wrong_witness_table_is_refused_with_its_place(scratch, text, complaint):
    (scratch / "p.toml").write_text(text)
    done = interlock("--home", scratch / "home", "policy", "check", scratch / "p.toml")
    assert done.returncode == 1 and complaint in done.out + done.err and "p.toml:" in done.out + done.err


def test_witness_keys_may_come_in_a_saved_file_and_each_must_have_cosigned(watched, witness):
    keys = watched.root / "witnesses"
    keys.write_bytes(f"{witness.key}\r\n\r\n".encode("utf-8-sig"))
    assert verify(watched, "--witness", keys) is None
    assert verify(watched, "--witness", f"{witness.key}, {Key('w', kind=bytes([4])).text}") == ("unwitnessed", None)
    for wrong in ("", "junk", key(watched)):
        assert watched.cli("audit", "verify", "--witness", wrong).returncode == 2
