"""The package as its users meet it. The machine's state carries over, so each test stops what it started."""

import itertools
import json
import shlex

import pytest

HOME = "/var/lib/interlock"
ROOTS = f"export INTERLOCK_HOME={HOME}; "
BOBS = f"export INTERLOCK_HOME={HOME} INTERLOCK_TOKEN_FILE=~/token; "
LIMITS = "[limits]\nmemory_mb = 128\ncpu_percent = 150"
GREEDY = """python3 -c 'b"x" * 600_000_000'"""
GROUPS = "find /sys/fs/cgroup -name 'interlock-*' ! -name '*.service'"


def write(path, text):
    return f"printf '%s\\n' {shlex.quote(text)} > {path}"


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def checks(machine, prefix="", user=None):
    return {line["check"]: line["result"] for line in objects(machine.run(prefix + "interlock doctor --json", user))}


def survives_a_kill(machine, systemctl, prefix="", user=None):
    main = f"{systemctl} show --value -p MainPID interlock"
    before = machine.run(main, user)
    machine.run(f"kill -9 {before}")
    machine.wait_for(f"{prefix}test $({main}) != {before}; interlock health", user)
    return machine.run(f"{systemctl} show --value -p NRestarts interlock", user) == "1"


def keeps_its_port_when_stopped(machine, systemctl, prefix="", user=None):
    address = json.loads(machine.run(prefix + "interlock status --json", user))["console"]["address"]
    host, port = address.split(":")
    machine.run(f"{systemctl} stop interlock", user)
    machine.run(f"""python3 -c 'import socket; socket.create_connection(("{host}", {port}))'""")
    said = machine.attempt(f"""python3 -c 'import socket; socket.create_server(("{host}", {port}))' 2>&1""", "bob")
    machine.wait_for(f"{systemctl} is-active interlock-port", user)
    return "in use" in said and machine.attempt(f"{systemctl} is-active interlock", user) == "inactive"


@pytest.fixture
def system(machine):
    machine.run("systemctl enable --now interlock")
    machine.wait_for(ROOTS + "interlock health")
    yield machine
    machine.run("systemctl disable --now interlock-fleet interlock interlock.socket")
    assert machine.run(GROUPS) == ""


def test_the_systems_unit_limits_and_encrypts_for_a_user_of_its_group(system):
    system.run(ROOTS + "interlock agents create builder > ~bob/token")
    system.run(write(f"{HOME}/policy.toml", LIMITS) + "; systemctl reload interlock")
    system.wait_for("journalctl -u interlock | grep -i 'policy'")
    assert "interlock" in system.attempt(ROOTS + "interlock run --storage -- true", "ann") and system.status == 125

    system.run(BOBS + "interlock run --storage -- sh -c 'echo kept-$((6 * 7)) > note'", "bob")
    assert "128 MB" in system.attempt(BOBS + f"interlock run --storage -- {GREEDY}", "bob") and system.status == 137
    while_one_runs = f"""interlock run --storage -- sleep 600 >/dev/null 2>&1 & trap 'kill $!; wait' EXIT
        until grep -xq '150000 100000' $({GROUPS} -printf '%p/cpu.max ') /dev/null; do kill -0 $!; sleep 1; done"""
    system.run(BOBS + while_one_runs, "bob")
    found = checks(system, BOBS, "bob")
    assert found["sandbox"] == found["limits"] == "ok"

    assert survives_a_kill(system, "systemctl", ROOTS)
    assert system.run(BOBS + "interlock run --storage -- cat note", "bob") == "kept-42"
    system.run(f"rm {HOME}/policy.toml")
    assert keeps_its_port_when_stopped(system, "systemctl", ROOTS)
    assert system.attempt(f"grep -rl kept-42 {HOME}") == ""


def test_a_users_unit_limits_memory_without_root(machine):
    machine.run("loginctl enable-linger ann")
    machine.wait_for("systemctl --user is-system-running", "ann")
    machine.run(f"mkdir -m 700 .interlock project; {write('.interlock/policy.toml', LIMITS)}", "ann")
    machine.run("systemctl --user enable --now interlock", "ann")
    try:
        machine.wait_for("interlock health", "ann")
        assert "128 MB" in machine.attempt(f"cd project; interlock run -- {GREEDY}", "ann") and machine.status == 137
        machine.run("systemctl --user reload interlock", "ann")
        assert survives_a_kill(machine, "systemctl --user", user="ann")
        assert checks(machine, user="ann")["limits"] == "ok"
        assert keeps_its_port_when_stopped(machine, "systemctl --user", user="ann")
    finally:
        machine.run("systemctl --user disable --now interlock interlock.socket", "ann")
    assert machine.run(GROUPS) == ""


@pytest.mark.parametrize(("user", "is_limited"), [("root", True), ("bob", False)])
def test_a_daemon_that_is_started_by_hand_says_whether_memory_is_limited(machine, user, is_limited):
    said = machine.run(
        """mkdir by-hand; cd by-hand; interlock serve >/dev/null 2>&1 & trap 'kill $!; wait' EXIT
        until interlock health >/dev/null 2>&1; do kill -0 $!; sleep 1; done
        interlock run -- echo ran""",
        user,
    )
    assert "ran" in said.splitlines() and ("memory" not in said) == is_limited
    assert machine.run(GROUPS) == ""


def test_the_shippers_unit_reaches_postgresql_over_tls_and_waits_out_an_outage(system):
    system.wait_for("pg_isready")
    system.run(
        """psql -c "CREATE ROLE web1 LOGIN PASSWORD 'made-up'"; createdb fleet; \
        interlock fleet setup --db postgresql:///fleet; psql -c 'GRANT interlock_host TO web1'""",
        "postgres",
    )
    system.run(f"""cd /etc/ssl
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost \
            -keyout private/ssl-cert-snakeoil.key -out certs/ssl-cert-snakeoil.pem
        systemctl stop postgresql
        umask 077; mkdir ~root/.postgresql; cp certs/ssl-cert-snakeoil.pem ~root/.postgresql/root.crt
        echo '*:*:*:web1:made-up' > ~root/.pgpass
        echo 'INTERLOCK_FLEET_DB=postgresql://web1@localhost/fleet?sslmode=verify-full' > {HOME}/fleet.env
        echo 'SHIP_OPTIONS=--name web1 --every 2s' >> {HOME}/fleet.env
        systemctl enable --now interlock-fleet""")
    system.wait_for("journalctl -u interlock-fleet | grep 'trying again'")
    system.run("systemctl start postgresql")
    system.wait_for("interlock fleet status --db postgresql:///fleet | grep web1", "postgres")
    system.wait_for("interlock fleet verify --db postgresql:///fleet", "postgres")


def test_no_answered_call_is_lost_when_the_power_is_cut(system):
    lost_unsynced = 0
    for cut, calls in enumerate((40, 75, 110, 333, 520)):
        system.run(ROOTS + f"interlock agents create cut{cut} > /root/token; sync")
        answers = system.lines(f"python3 /opt/caller.py {HOME}/agent.sock /root/token /root/unsynced{cut}")
        answered = list(itertools.islice(answers, calls))
        system.cut_power()
        answered = {line.strip() for line in (*answered, *answers)}
        assert len(answered) >= calls, answered

        system.start()
        system.wait_for(ROOTS + "interlock health")
        records = objects(system.run(ROOTS + f"interlock audit query --kind decision --agent cut{cut} --json"))
        assert answered <= {record["call_id"] for record in records}
        system.run(ROOTS + "interlock audit verify; interlock audit recompute")
        lost_unsynced += len(answered - set(system.attempt(f"cat /root/unsynced{cut}").split()))
    print(f"the same calls in a file that was not synced: {lost_unsynced} lost")
    assert lost_unsynced > 0, "the cuts lost nothing, so they show nothing"


def test_an_upgrade_restarts_the_daemon_and_a_purge_stops_it_and_keeps_the_log(system):
    main = "systemctl show --value -p MainPID interlock"
    before = system.run(main)
    system.run("dpkg -i /opt/interlock.deb")
    system.wait_for(ROOTS + "interlock health")
    assert system.run(main) != before
    assert "init --undo" in system.run("dpkg --purge interlock")
    assert system.attempt("pgrep interlock; ls /usr/libexec/interlock /etc/systemd/system/*/interlock* 2>&-") == ""
    system.run(ROOTS + "dpkg -i /opt/interlock.deb; ! systemctl is-active interlock && interlock audit verify")
