"""Runs clang-tidy over all that a build folder compiles. usage: tidy.py BUILD

A unit that has passed is remembered by the hash of its settings and of every file of ours that it includes.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "interlock-tidy"
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def own_files(path: Path, seen: set[Path]) -> set[Path]:
    if path not in seen and path.is_file():
        seen.add(path)
        for name in INCLUDE.findall(path.read_text()):
            own_files(ROOT / name, seen)
    return seen


def flags_of(command: str) -> list[str]:
    """Those that change what the code means. g++'s precompiled headers and warnings are of no use to clang."""
    words = shlex.split(command)
    paths = [word for flag, word in zip(words, words[1:], strict=False) if flag == "-isystem"]
    return [word for word in words if word.startswith(("-D", "-I", "-std"))] + [f"-isystem{path}" for path in paths]


def check(unit: dict[str, str], settings: str) -> bool:
    source, flags = Path(unit["file"]), flags_of(unit["command"])
    inputs = [settings, *flags, *(path.read_text() for path in sorted(own_files(source, set())))]
    stamp = PASSED / hashlib.sha256("\0".join(inputs).replace(str(ROOT), "").encode()).hexdigest()
    if stamp.exists():
        return True
    with tempfile.TemporaryFile("w+") as output:
        argv = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source), "--", *flags]
        if subprocess.run(argv, stdout=output, stderr=output, check=False).returncode == 0:
            stamp.touch()
            return True
        output.seek(0)
        print(output.read(), flush=True)
        return False


def main(build: Path) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    settings = version + (ROOT / ".clang-tidy").read_text()
    units = json.loads((build / "compile_commands.json").read_text())
    units = [unit for unit in units if "/generated/" not in unit["file"] and "cmake_pch" not in unit["file"]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(lambda unit: check(unit, settings), units))) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
