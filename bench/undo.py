"""What keeping a command's changes costs among many files, and how long it takes to list and undo them.

usage: undo.py. Run it on a quiet machine.
"""

import statistics
import subprocess
import sys
from functools import partial

from daemon import Daemon, run
from figures import against_target, timed

FILES = 30_000
FILE_BYTES = 4096
CHANGED = 10
ROUNDS = 21
TARGET_MS = 50


def name_of(number: int) -> str:
    return f"src/{number // 100}/{number}.c"


def fill(daemon: Daemon) -> None:
    for number in range(FILES):
        file = daemon.workspace / name_of(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number:063}\n" * (FILE_BYTES // 64))
    subprocess.run("git init -q && git add -A && sync", shell=True, cwd=daemon.workspace, check=True)


def time_of(daemon: Daemon, action: str, turn: int) -> float:
    """Each turn has files that no earlier one has touched, in ten folders."""
    names = " ".join(name_of(turn + part * FILES // CHANGED) for part in range(CHANGED))
    return timed(partial(run, daemon, "s1", command="sh -e", stdin=f"for n in {names}; do {action}; done"))


def main() -> bool:
    with Daemon() as daemon:
        fill(daemon)
        run(daemon, "s1", command="true")
        turns = [
            (time_of(daemon, ": < $n", turn), time_of(daemon, "echo >> $n", ROUNDS + turn)) for turn in range(ROUNDS)
        ]
        reading, changing = map(statistics.median, zip(*turns, strict=True))
        print(f"opening {CHANGED} of {FILES} files: {reading:.1f} ms; changing them: {changing:.1f} ms")
        print(f"changes --diff of {CHANGED * ROUNDS} files: {timed(partial(daemon.cli, 'changes', '--diff')):.0f} ms")
        print(f"undo of those: {timed(partial(daemon.cli, 'undo', '--yes')):.0f} ms")
        print(f"deleting all {FILES}: {timed(partial(run, daemon, 's2', command='sh', stdin='rm -r src')):.0f} ms")
        print(f"undo of that: {timed(partial(daemon.cli, 'undo', '--yes')):.0f} ms")
    # The difference also has the writes themselves, so the shadow store costs less than this.
    paid = changing - reading
    return against_target("what changing them adds", f"{paid:.1f} ms", f"{TARGET_MS} ms", paid <= TARGET_MS)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
