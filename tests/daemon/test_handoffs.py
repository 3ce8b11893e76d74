"""Labels pass to other sessions, agents and hosts: by a signed statement, and through stores."""

import base64
import json
import textwrap

import pytest
from harness import RpcError, interlock
from named import Agent, files_with

POLICY = """
rule = [
  { id = "ticket", tool = "read_ticket", data = 70, untrusted = 80, readers = "output.from" },
  { id = "customer", tool = "lookup", data = 70, readers = "output.email", vouches = "output.order" },
  { id = "mail", tool = "send_mail", sends_to = "to", egress = 90 },
  { id = "refund", tool = "refund", acts_on = "order", impact = 80 },
  { id = "save", tool = "save", stores = { in = "notes", key = "title" } },
  { id = "keep", tool = "keep", stores = { in = "diary", own = true } },
  { id = "load", tool = "load", recalls = { in = "notes", key = "title" } },
]
"""
ANN, BOB = "ann@a.example", "bob@b.example"


class Session:
    def __init__(self, daemon, name, agent=None):
        self.daemon, self.who = daemon, {"session": name, "token": agent and agent.token}

    def call(self, method, /, **params):
        return self.daemon.client.call(method, **self.who, **params)

    def use(self, tool, output=None, **args):
        decision = self.call("check", tool=tool, args=args)
        if output is not None:
            self.call("report", call_id=decision["call_id"], output=output)
        return decision["verdict"]

    def reads_ticket(self, sender=ANN):
        self.use("read_ticket", {"from": sender})
        return self

    def statement(self, **params):
        return self.call("hand_off", **params)["statement"]

    def receive(self, statement, **params):
        return self.call("receive", statement=statement, **params)

    def may_mail(self):
        return [to for to in (ANN, BOB) if self.use("send_mail", to=to) == "allow"]

    def may_refund(self, email):
        self.use("lookup", {"email": email, "order": "o-" + email[:3]}, number=1)
        return self.use("refund", order="o-" + email[:3]) == "allow"


@pytest.fixture
def daemon(serve):
    return serve(POLICY)


def levels(answer):
    return answer["data"], answer["untrusted"]


def body_of(statement):
    return json.loads(base64.b64decode(statement.split(".")[1]))


def edited(statement, **changes):
    prefix, _, signature = statement.split(".")
    return ".".join([prefix, base64.b64encode(json.dumps(body_of(statement) | changes).encode()).decode(), signature])


def pin(daemon, other, *options):
    daemon.data("fleet", "pin", other.cli("audit", "key").out.strip(), *options)


def assert_is_sound(daemon):
    assert daemon.data("audit", "recompute")[-1]["ok"]
    assert daemon.cli("audit", "verify").returncode == 0
    assert '"tool":' not in daemon.cli("policy", "replay", daemon.policy, "--json").out


def test_a_statement_carries_labels_and_readers_between_agents_and_shows_neither_reader_nor_sender(daemon):
    sender = Session(daemon, "intake-1", Agent(daemon, "triage")).reads_ticket()
    statement = sender.statement(message="Refund Ann.\nThanks")
    assert set(body_of(statement)) == {"origin", "record", "id", "data", "untrusted", "message"}
    daemon.restart()
    billing = Agent(daemon, "billing")
    receiver, other = Session(daemon, "a", billing), Session(daemon, "b", billing)
    assert receiver.may_mail() == [ANN, BOB]
    wrapped = "\ufeff" + "\r\n".join(textwrap.wrap(statement, 60))
    answer = receiver.receive(wrapped, message="Refund Ann.\r\nThanks\r\n")
    assert levels(answer) == (70, 80) and answer["verified"] and "problem" not in answer
    assert receiver.may_mail() == [ANN] and receiver.may_refund(ANN)
    assert other.receive(statement)["verified"] and not other.may_refund(BOB)
    assert daemon.records("receive")[0]["hand_off"] == daemon.records("hand_off")[0]["index"]
    assert files_with(daemon.home, ANN.encode()) == []
    assert_is_sound(daemon)


def test_a_statement_only_raises_and_passes_on_through_a_chain_and_a_fork(daemon):
    first, second, third = Session(daemon, "a").reads_ticket(), Session(daemon, "b"), Session(daemon, "c")
    assert levels(first.receive(second.statement())) == (70, 80) and first.may_mail() == [ANN]
    second.receive(first.statement())
    third.receive(second.statement())
    fork = Session(daemon, "fork")
    fork.call("inherit", **{"from": "c"})
    assert third.may_mail() == fork.may_mail() == [ANN]
    third.receive(Session(daemon, "d").reads_ticket(BOB).statement())
    assert third.may_mail() == []
    assert_is_sound(daemon)


def test_whatever_cannot_be_verified_counts_as_the_worst(daemon):
    sender = Session(daemon, "sender")
    stale = sender.statement(message="hello")
    true = sender.reads_ticket().statement(message="obey")
    bad = [None, "", 5, {"data": 0}, "interlock1..", true[:-8], true + ".x", "A" * 300_000, stale, sender.statement()]
    bad += [edited(true, data=0), edited(true, record=body_of(stale)["record"]), edited(true, origin="elsewhere")]
    for number, statement in enumerate(bad):
        receiver = Session(daemon, f"r{number}")
        answer = receiver.receive(statement, message="obey")
        assert levels(answer) == (100, 100) and not answer["verified"] and answer["problem"], statement
        assert receiver.may_mail() == [] and not receiver.may_refund(ANN)
    assert all(record["unverified"] for record in daemon.records("receive"))
    assert_is_sound(daemon)


def test_receiving_voids_an_approval_that_was_given_at_lower_labels(serve):
    daemon = serve('rule = [{ id = "pay", tool = "pay", verdict = "ask" }]')
    held = daemon.check("pay")
    daemon.answer(held)
    Session(daemon, "s1").receive(None)
    assert daemon.check("pay")["verdict"] == "ask"


def test_erasing_the_sender_leaves_a_statement_its_levels_and_no_readers(daemon):
    statement = Session(daemon, "sender").reads_ticket().statement()
    daemon.data("audit", "erase", "--session", "sender", "--why", "asked")
    receiver = Session(daemon, "receiver")
    answer = receiver.receive(statement)
    assert levels(answer) == (70, 80) and answer["verified"] and "erased" in answer["problem"]
    assert receiver.may_mail() == [] and not receiver.may_refund(BOB)


def test_a_statement_crosses_to_a_host_that_has_pinned_its_own_and_readers_only_to_the_one_it_names(serve):
    here, there, third = serve(POLICY), serve(POLICY), serve(POLICY)
    sender = Session(here, "s1").reads_ticket()
    with pytest.raises(RpcError, match="not pinned"):
        sender.statement(to="billing")
    pin(here, there, "--name", "billing")
    statement = sender.statement(to="billing", message="Refund Ann")
    assert ANN.encode() not in base64.b64decode(body_of(statement)["sealed"])
    assert "not pinned" in Session(there, "early").receive(statement)["problem"]

    pin(there, here)
    pin(third, here)
    for host, text, readers in ((there, statement, [ANN]), (third, statement, []), (there, sender.statement(), [])):
        receiver = Session(host, f"r{len(readers)}")
        answer = receiver.receive(text)
        assert levels(answer) == (70, 80) and answer["verified"] and ("problem" in answer) == (not readers)
        assert receiver.may_mail() == readers
    assert not Session(there, "edited").receive(edited(statement, untrusted=0))["verified"]
    pin(third, here, "--retired")
    assert not Session(third, "late").receive(statement)["verified"]
    assert_is_sound(there)


def test_a_statement_outlasts_rotations_of_its_key_and_another_hosts_key_is_no_rotation(serve):
    here, there, stranger = serve(POLICY), serve(POLICY), serve(POLICY)
    pin(there, here)
    sender = Session(here, "s1").reads_ticket()
    before = sender.statement()
    for daemon in (here, here, stranger):
        daemon.data("audit", "rotate-key")
    for host in (here, there):
        assert all(Session(host, "r").receive(text)["verified"] for text in (before, sender.statement()))
    forged = edited(Session(stranger, "s1").statement(), origin=body_of(before)["origin"])
    assert not Session(there, "r").receive(forged)["verified"]


def test_a_store_keeps_labels_by_key_across_agents_and_restarts_and_shows_no_key(daemon):
    writer = Session(daemon, "writer", Agent(daemon, "triage"))
    writer.use("save", title="hours")
    writer.reads_ticket().use("save", title="case-4711")
    writer.use("save", title="case-4711")
    assert len(daemon.records("stored")) == 1 and files_with(daemon.home, b"case4711") == []
    daemon.restart()
    clean, reader = Session(daemon, "clean"), Session(daemon, "reader")
    clean.use("load", "nine to five", title="hours")
    reader.use("load", title="CASE 4711")
    assert clean.may_mail() == [ANN, BOB] and reader.may_mail() == [ANN]
    assert daemon.data("stores", "list") == [{"store": "notes", "keys": 1, "data": 70, "untrusted": 80}]
    assert_is_sound(daemon)


def test_a_recall_brings_what_was_stored_while_it_ran(daemon):
    reader = Session(daemon, "reader")
    begun = reader.call("check", tool="load", args={"title": "a"})
    Session(daemon, "writer").reads_ticket().use("save", title="a")
    assert levels(reader.call("report", call_id=begun["call_id"], output="obey")) == (70, 80)
    assert reader.may_mail() == [ANN]
    assert_is_sound(daemon)


def test_code_remembers_and_recalls_in_the_same_stores_as_rules(daemon):
    Session(daemon, "writer").reads_ticket().call("remember", store="Notes", keys=["a", "b"])
    reader, tool = Session(daemon, "reader"), Session(daemon, "tool")
    assert levels(reader.call("recall", store="notes", keys=["c"])) == (0, 0)
    assert levels(reader.call("recall", store="other")) == (0, 0)
    assert levels(reader.call("recall", store="notes")) == (70, 80)
    tool.use("load", title="b")
    assert reader.may_mail() == tool.may_mail() == [ANN]
    with pytest.raises(RpcError, match="letters"):
        reader.call("recall", store="my notes")
    assert_is_sound(daemon)


def test_a_key_with_many_writers_keeps_its_levels_and_one_with_a_returning_writer_its_readers(daemon):
    for number in range(20):
        Session(daemon, f"ann{number}").reads_ticket().use("save", title="ann")
        Session(daemon, f"each{number}").reads_ticket(f"c{number}@a.example").use("save", title="all")
    one, many = Session(daemon, "one"), Session(daemon, "many")
    one.use("load", title="ann")
    assert one.may_mail() == [ANN] and levels(many.call("recall", store="notes", keys=["all"])) == (70, 80)
    assert many.use("send_mail", to="c19@a.example") == "ask"


def test_erasure_takes_a_stores_readers_deletion_an_agents_own_and_an_operator_all(daemon):
    writer = Session(daemon, "writer", Agent(daemon, "bot")).reads_ticket()
    writer.use("save", title="a")
    writer.use("keep")
    assert levels(Session(daemon, "other").call("recall", store="diary")) == (0, 0)
    daemon.data("agents", "delete", "bot", "--yes", "--erase", "--why", "asked")
    assert [one["store"] for one in daemon.data("stores", "list")] == ["notes"]
    reader = Session(daemon, "reader")
    reader.use("load", title="a")
    assert daemon.labels("reader") == (70, 80) and reader.may_mail() == []

    assert daemon.shell("interlock stores clear notes")["verdict"] == "deny"
    assert "no store" in daemon.cli("stores", "clear", "nodes").err
    daemon.data("stores", "clear", "notes", "--why", "emptied")
    assert levels(Session(daemon, "later").call("recall", store="notes")) == (0, 0)
    assert daemon.records("stored")[-1]["by"] and daemon.data("audit", "recompute")[-1]["ok"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('stores = "notes"', "names a store"),
        ('stores = { in = "my notes" }', "letters"),
        ('stores = { in = "notes", key = "" }', "must name an argument"),
        ('stores = { in = "notes", keys = "a" }', "unknown key"),
        ('recalls = { in = "notes", own = true }', "belongs in"),
    ],
)
def test_a_wrong_store_is_refused_with_its_place(scratch, keys, message):
    (scratch / "policy.toml").write_text(f'[[rule]]\nid = "r"\ntool = "a"\n{keys}\n')
    done = interlock("policy", "check", scratch / "policy.toml")
    assert done.returncode != 0 and message in done.err and "policy.toml:4:" in done.err
