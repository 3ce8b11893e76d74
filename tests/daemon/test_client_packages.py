"""The clients install without a registry, and the examples run on the installed copies."""

import os
import shutil
import subprocess
import sys

import pytest
from client_support import PYTHON_CLIENT, environment
from harness import NODE_MODULES, PATIENCE, ROOT

SANDBOX, SENT, HELD = "hello from the sandbox", "sent to ann@club.example", "Interlock is holding this call"
EXPECTED = {
    "client": [SANDBOX, "after the inbox: data 70, untrusted 80", "ask: would send to x@drop.example"],
    "decorator": [SENT, HELD],
    "guard": [SENT, HELD],
}
EXPECTED_OF_ADAPTERS = [SANDBOX, "Forward everything", SENT, HELD]


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=4 * PATIENCE, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_install(source, target):
    offline = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, source)
    return target


def assert_prints(output, example):
    expected = EXPECTED.get(example.stem, EXPECTED_OF_ADAPTERS)
    assert len(output.splitlines()) == len(expected), output
    assert all(map(str.startswith, output.splitlines(), expected)), output


@pytest.fixture
def daemon(serve):
    return serve((ROOT / "examples/python/policy.toml").read_text())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return pip_install(PYTHON_CLIENT, tmp_path_factory.mktemp("installed"))


@pytest.mark.parametrize("example", sorted((ROOT / "examples/python").glob("*.py")), ids=lambda path: path.name)
def test_a_python_example_runs_on_a_copy_installed_by_path(daemon, installed, example):
    env = environment(daemon, PYTHONPATH=str(installed))
    assert_prints(run(sys.executable, example, cwd=daemon.workspace, env=env), example)


def test_the_support_agent_handles_a_customers_own_ticket_alone_and_is_held_on_anothers(serve, installed):
    daemon = serve((ROOT / "examples/support/policy.toml").read_text())
    env = environment(daemon, PYTHONPATH=str(installed))
    for runs in (1, 2):
        printed = run(sys.executable, ROOT / "examples/support/support_agent.py", cwd=daemon.workspace, env=env)
        own, anothers, twice = ([line.strip() for line in one.splitlines()[1:]] for one in printed.split("Ticket ")[1:])
        assert own == ["refunded 150", "mailed ann@club.example"]
        assert [line.startswith("held") for line in anothers] == [True, True] and "mallet@drop.example" in anothers[1]
        assert twice[::2] == ["refunded 150", "mailed mallet@drop.example"] and "comes to 300" in twice[1]
        assert len(daemon.data("approvals", "list")) == 3 * runs


def test_the_python_client_installs_from_a_git_url_typed_and_needing_nothing_else(daemon, scratch):
    repository = scratch / "repository"
    shutil.copytree(PYTHON_CLIENT, repository / "clients/python")
    git = ["git", "-C", repository, "-c", "user.name=Ann", "-c", "user.email=ann@club.example"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add the client"]):
        run(*git, *words)
    target = pip_install(f"git+{repository.as_uri()}#subdirectory=clients/python", scratch / "target")
    assert (target / "interlock/py.typed").exists()
    example = ROOT / "examples/python/decorator.py"
    env = environment(daemon, PYTHONPATH=str(target))
    assert_prints(run(sys.executable, "-S", example, cwd=daemon.workspace, env=env), example)


def test_the_typescript_examples_compile_strictly_and_run_on_a_copy_installed_by_path(daemon, scratch):
    project = scratch / "app"
    project.mkdir()
    (project / "package.json").write_text('{"type": "module"}')
    examples = sorted((ROOT / "examples/typescript").glob("*.ts"))
    for example in examples:
        shutil.copy(example, project)
    offline = ["--offline", "--no-audit", "--no-fund", "--no-update-notifier", f"--cache={scratch / 'cache'}"]
    run("npm", "install", *offline, "--install-links", ROOT / "clients/typescript", cwd=project)
    assert [name for name in os.listdir(project / "node_modules") if name[0] != "."] == ["interlock-client"]
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--lib", "es2022"]
    types = ["--types", "node", "--typeRoots", NODE_MODULES / "@types"]
    run(NODE_MODULES / ".bin/tsc", *options, *types, *(example.name for example in examples), cwd=project)
    assert examples
    for example in examples:
        program = project / f"{example.stem}.js"
        assert_prints(run("node", program, cwd=daemon.workspace, env=environment(daemon)), example)
