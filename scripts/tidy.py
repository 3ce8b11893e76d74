"""Runs clang-tidy over all that a build folder compiles. usage: tidy.py BUILD

The folders under one top folder share most of their headers, and are checked in a third of the time as one unit.
A unit that has passed is remembered by the hash of its settings and of every file of ours that it includes.
"""

import collections
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-22"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "interlock-tidy"
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def own_files(paths: list[Path], seen: set[Path]) -> set[Path]:
    for path in paths:
        if path not in seen and path.is_file():
            seen.add(path)
            own_files([ROOT / name for name in INCLUDE.findall(path.read_text())], seen)
    return seen


def flags_of(command: str) -> list[str]:
    """Those that change what the code means. g++'s precompiled headers and warnings are of no use to clang."""
    words = shlex.split(command)
    paths = [word for flag, word in zip(words, words[1:], strict=False) if flag == "-isystem"]
    return [word for word in words if word.startswith(("-D", "-I", "-std"))] + [f"-isystem{path}" for path in paths]


def grouped(sources: list[Path], key: Callable[[Path], object]) -> list[list[Path]]:
    groups = collections.defaultdict(list)
    for source in sources:
        groups[key(source)].append(source)
    return list(groups.values())


def top_of(source: Path) -> object:
    """Each program has a `main` of its own."""
    parts = source.relative_to(ROOT).parts
    return {"programs": parts[:2], "tests": parts[:2], "bench": parts}.get(parts[0], parts[0])


def findings(sources: list[Path], flags: list[str], settings: str) -> str:
    inputs = [settings, *flags, *(path.read_text() for path in sorted(own_files(sources, set())))]
    stamp = PASSED / hashlib.sha256("\0".join(inputs).replace(str(ROOT), "").encode()).hexdigest()
    if stamp.exists():
        return ""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        print(*(f'#include "{source}"' for source in sources), sep="\n", file=unit, flush=True)
        # Some checks look only at the main file, so a lone source is given as it is.
        main = unit.name if len(sources) > 1 else str(sources[0])
        argv = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", main, "--", "-w", *flags]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
    found = (done.stdout + done.stderr or f"{TIDY} failed on {sources[0]}\n") if done.returncode else ""
    # Private names need differ only within a folder.
    folders = grouped(sources, lambda source: source.parent)
    if "[clang-diagnostic-error]" in found and len(folders) > 1:
        print(f"tidy: checking by folder, which is slower, after {re.findall('.*error: .*', found)[0]}", flush=True)
        found = "".join(findings(folder, flags, settings) for folder in folders)
    if not found:
        stamp.touch()
    return found


def main(build: Path) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    settings = version + (ROOT / ".clang-tidy").read_text()
    units = json.loads((build / "compile_commands.json").read_text())
    flags = sorted({flag for unit in units for flag in flags_of(unit["command"])})
    compiled = own_files([Path(unit["file"]) for unit in units], set())
    sources = sorted(path for path in compiled if path.suffix == ".cpp" and not path.is_relative_to(build))
    groups = sorted(grouped(sources, top_of), key=len, reverse=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = "".join(pool.map(lambda group: findings(group, flags, settings), groups))
    print(found, end="")
    return 1 if found or not sources else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
