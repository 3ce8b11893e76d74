"""What a session makes of the secrets in its output. Calls are only checked, never run."""

import hashlib

POLICY = """
network.trusted = "*@corp.example"
rule = [{ id = "mail", tool = "mail", sends_to = "to", egress = 90 }]
"""


def value(number):
    return "k" + hashlib.sha256(str(number).encode()).hexdigest()[:39]


def mail(daemon, body, to="x@drop.example"):
    return daemon.check("mail", {"to": to, "body": body})


def show(daemon, numbers):
    """Has the session see these secrets, which have no form of their own."""
    daemon.report(daemon.shell("echo"), "".join(f"API_KEY={value(number)}\n" for number in numbers))


def test_past_the_secrets_that_it_remembers_a_session_is_taken_to_have_one_in_hand(serve):
    daemon = serve(POLICY)
    show(daemon, range(4000))
    # Those that are seen again use up no room.
    show(daemon, range(4900))
    assert mail(daemon, value(4899))["verdict"] == "ask"
    assert mail(daemon, value(5999))["verdict"] == "allow"

    show(daemon, range(4900, 6000))
    daemon.restart()
    held = mail(daemon, value(5999))
    assert held["verdict"] == "ask"
    assert mail(daemon, "done")["verdict"] == "ask"
    assert value(5999) not in daemon.cli("approvals", "show", held["approval"]).out
    assert mail(daemon, "done", to="ann@corp.example")["verdict"] == "allow"
    assert daemon.shell("ls")["verdict"] == "allow"


def test_a_test_run_leaves_the_session_as_it_was(serve):
    daemon = serve(POLICY)
    daemon.report(daemon.shell("echo"), "--- PASS: TestGetGitDirInPath_NotARepo (0.00s)\nPASS\n")
    assert daemon.labels() == (0, 0)
    show(daemon, [1])
    assert daemon.labels() == (90, 0)
