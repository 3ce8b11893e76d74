"""The shape of the source and of the built programs."""

import re
import subprocess

import pytest
from harness import BINARY, ROOT

# Besides its own headers.
MAY_INCLUDE = {
    "base": set(),
    "net": {"base"},
    "rules": {"base"},
    "audit": {"base"},
    "approvals": {"base", "net"},
    "sandbox": {"base", "net"},
    "engine": {"base", "net", "rules", "audit", "approvals", "sandbox"},
    "app": {"base", "net", "rules", "audit", "approvals", "sandbox", "engine"},
}
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)


def sources(folder):
    found = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp")]
    assert found, f"{folder} has no source"
    return found


def forbidden(folder, source):
    """Our own headers are named from the root, so any other quoted name could hide where it leads."""
    found = []
    for mark, header in INCLUDE.findall(source):
        top = header.split("/")[0]
        is_ours = mark == '"' or top in MAY_INCLUDE
        # The system has a net/ too.
        if mark == "<" and not (ROOT / header).exists():
            is_ours = False
        if ".." in header or (is_ours and top not in MAY_INCLUDE[folder] | {folder}):
            found.append(header)
    return found


def uses_asio(source):
    return any(re.match(r"(boost/)?(asio|beast)\b", header) for _, header in INCLUDE.findall(source))


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_folder_includes_only_what_it_may(folder):
    assert {path: found for path in sources(folder) if (found := forbidden(folder, path.read_text()))} == {}


@pytest.mark.parametrize(
    "line", ['#include "audit/write/log.h"', "# include <audit/write/log.h>", '#include "base/../audit/log.h"']
)
def test_an_include_against_the_order_is_noticed(line):
    assert forbidden("rules", line)


def test_only_net_sees_asio_and_beast():
    users = {folder for folder in MAY_INCLUDE for path in sources(folder) if uses_asio(path.read_text())}
    assert users == {"net"}
    assert not [path for path in sources("net") if path.suffix == ".h" and uses_asio(path.read_text())]


def test_the_command_line_loads_no_library_that_is_slow_to_start():
    loaded = subprocess.run(
        ["ldd", BINARY.with_name("interlock-cli")], capture_output=True, text=True, check=True
    ).stdout
    assert "libc.so" in loaded
    assert not re.findall(r"lib(?:ssl|crypto|curl|pq)\b", loaded)
