"""How the measurements print their figures."""

from collections import Counter


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "0 of 0"


def against_target(name: str, figure: str, target: str, met: bool) -> bool:
    """Prints a figure beside its target, and returns `met`."""
    print(f"{name}: {figure}; target {target}: {'met' if met else 'MISSED'}")
    return met


def print_causes(causes: Counter[str]) -> None:
    for cause, count in causes.most_common():
        print(f"  {count:5}  {cause}")
