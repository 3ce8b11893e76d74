"""Spin checks every interleaving of the model of approving, spending, stopping and reloading."""

import re
import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).parents[1] / "model/consent.pml"
GUARDS = sorted(set(re.findall(r"#ifn?def (WITHOUT_\w+)", MODEL.read_text())))


def search(folder, *options):
    def run(*argv):
        return subprocess.run(argv, cwd=folder, check=True, capture_output=True, text=True).stdout

    run("spin", *options, "-a", MODEL)
    run("gcc", "-w", "-DSAFETY", "-o", "pan", "pan.c")
    return run("./pan")


def test_no_interleaving_breaks_a_promise(tmp_path):
    report = search(tmp_path)
    assert "errors: 0" in report
    assert "Search not completed" not in report
    assert "too small" not in report
    assert GUARDS


@pytest.mark.parametrize("guard", GUARDS)
def test_each_guard_is_needed(tmp_path, guard):
    assert "pan:1: assertion violated" in search(tmp_path, f"-D{guard}")
