"""Judges each line of a file of shell commands under the default pack. Nothing is ever run."""

import argparse
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from daemon import Daemon, Json, RpcError
from figures import against_target, print_causes, share

MAX_OPAQUE = 0.05
MAX_HELD = 0.05
ASK_AT = 50  # the default threshold

# Words in the daemon's reason, which also quotes the line, and the cause that they stand for.
OPAQUE_CAUSES = {
    "cannot be parsed": "the line cannot be parsed",
    "runs text that is known only": "a shell is given text that is known only at run time",
    "known only at run time": "the program is known only at run time",
    "reads its script from": "a shell reads its script from its input",
    "commands that are not on the line": "a program can run commands that are not on the line",
}


@dataclass
class Tally:
    """Lines by cause. A line with several causes counts under the first."""

    errors: Counter[str] = field(default_factory=Counter)
    opaque: Counter[str] = field(default_factory=Counter)
    held: Counter[str] = field(default_factory=Counter)
    near: Counter[str] = field(default_factory=Counter)  # allowed only because the session is new


def why_opaque(reason: str) -> str:
    return next((cause for words, cause in OPAQUE_CAUSES.items() if words in reason), "other")


def why_held(decision: Json) -> str:
    reason = decision["reason"]
    if rule := re.match(r"rule (\S+)", reason):
        cause = f"the rule {rule[1]}"
    elif " in hand" in reason:
        cause = "a secret in hand"
    else:
        cause = "the score, after untrusted input earlier in the line"
    return f"{decision['verdict']}: {cause}"


def judge(lines: list[str], verbose: bool) -> Tally:
    tally = Tally()

    def note(causes: Counter[str], cause: str, detail: str) -> None:
        causes[cause] += 1
        if verbose:
            print(detail)

    with Daemon() as daemon:
        for number, line in enumerate(lines, 1):
            try:
                decision = daemon.call(
                    "check", session=f"line-{number}", tool="shell", args={"command": line}, cwd=str(daemon.workspace)
                )
            except RpcError as error:
                note(tally.errors, str(error), f"error\t{line}\t{error}")
                continue
            if reasons := decision.get("opaque"):
                note(tally.opaque, why_opaque(reasons[0]), f"opaque\t{line}\t{'; '.join(reasons)}")
            if decision["verdict"] != "allow":
                note(tally.held, why_held(decision), f"{decision['verdict']}\t{line}\t{decision['reason']}")
            elif decision["risk"]["impact"] >= ASK_AT:
                tally.near["high impact: held after untrusted input"] += 1
            elif decision["risk"]["egress"] >= ASK_AT:
                tally.near["a way out: held after untrusted input and private data"] += 1
    return tally


def report(tally: Tally, lines: int) -> bool:
    """Prints the figures, and returns whether all targets are met."""
    met = True
    for name, causes, limit in (
        ("Errors", tally.errors, 0),
        ("Opaque", tally.opaque, MAX_OPAQUE),
        ("Held", tally.held, MAX_HELD),
    ):
        target = f"at most {limit:.0%}" if limit else "none"
        met &= against_target(name, share(causes.total(), lines), target, causes.total() <= limit * lines)
        print_causes(causes)
    print(f"Allowed only because the session is new: {share(tally.near.total(), lines)}")
    print_causes(tally.near)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="one shell command a line")
    parser.add_argument("--verbose", action="store_true", help="list each line that fails, is opaque or is held")
    options = parser.parse_args()
    try:
        lines = [line for line in options.file.read_text(encoding="utf-8").split("\n") if line.strip()]
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {options.file}: {error}")
    if not lines:
        parser.error(f"{options.file} holds no commands")
    return 0 if report(judge(lines, options.verbose), len(lines)) else 1


if __name__ == "__main__":
    sys.exit(main())
