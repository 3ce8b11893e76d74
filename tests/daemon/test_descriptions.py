"""The built-in descriptions of the most used programs, against the help of those that are first on PATH."""

import functools
import re
import shutil
import tomllib
from pathlib import Path

import pytest
from program_help import NONE, ONE, OPTIONAL, help_of, in_brackets, in_clusters, in_expression, in_table

FILES = sorted((Path(__file__).resolve().parents[2] / "rules/programs").glob("*.toml"))
DESCRIPTIONS = {
    name: program
    for file in FILES
    for program in tomllib.loads(file.read_text())["program"]
    for name in program["name"].split()
}

PROGRAMS = """git gh go npm pip python3 make curl wget ssh rsync tar gzip find xargs grep rg sed jq diff sort uniq cut
    tr head tail cat wc tee ls cp mv rm ln mkdir touch chmod chown date"""

# Where the help does not show how the program reads an option.
MISLEADING = {
    "curl": "-h --help",
    "diff": "--LTYPE-line-format --GTYPE-group-format",
    "find": "-regextype",
    "gh auth setup-git": "--hostname",
    "gh browse": "-c",
    "gh pr checks": "-i --interval",
    "git am": "--resolvemsg",
    "git cat-file": "--path",
    "git diff-": "-B -C -M --abbrev",
    "git rev-list": "--abbrev --max-parents --min-parents",
    "go": "-buildvcs -cpu",
    "jq": "-f --from-file",
    "ls": "-p",
    "npm": "--color --no-color --no-browser --provenance --expect-results",
    "python3": "-OO",
    "rg": "-C",
    "rsync": "-h --help --no-OPTION",
    "sort": "-c -C --check",
    "tar": "-f- -b20",
    "wget": "--hsts-file --max-redirect",
    "xargs": "--max-lines",
}
# These come in packages of their own.
APART = {("git", "lfs"), ("git", "send-email")}


def listed(text, sets):
    options = {}
    for entry in text.split():
        if entry.startswith("@"):
            options = listed(sets[entry[1:]], {}) | options
            continue
        spellings, mark = re.match(r"([^=?:]+)([=?]?)", entry).groups()
        options = dict.fromkeys(spellings.split(","), {"": NONE, "?": OPTIONAL, "=": ONE}[mark]) | options
    return options


def levels(path, description, inherited, sets):
    """The program and each of its subcommands, with the options that hold there."""
    options = inherited | listed(description.get("options", ""), sets)
    yield path, options | listed(description.get("leading", ""), sets)
    for names, command in description.get("commands", {}).items():
        command = command if isinstance(command, dict) else {}
        for name in names.split():
            inner = (*path, name.split(",")[0])
            if "*" not in name and inner not in APART and (inner == ("go", "test") or "unlisted" not in command):
                yield from levels(inner, command, options, sets)


@functools.cache
def sections(program):
    """The help of all its subcommands from one call, since these two are slow to start."""
    if program == "gh":
        pieces = re.split(r"(?m)^#+ `?(gh(?: [a-z][a-z-]*)+)", help_of(["gh", "help", "reference"]))
        return dict(zip(pieces[1::2], pieces[2::2], strict=True))
    pieces = re.split(r'Run "npm help ([\w-]+)"', help_of(["npm", "-l"]))
    return {f"npm {name}".removesuffix("-script"): text for text, name in zip(pieces[:-1:2], pieces[1::2], strict=True)}


def documented(path):
    match path:
        case ("git",):
            return in_brackets(help_of(["git", "-h"]).replace(" | ", "|"))
        case ("git", "diff"):
            return in_table(help_of(["git", "diff", "--no-index", "-h"]))
        case ("git", *_):
            return in_table(help_of([*path, "-h"]))
        case ("go", "test"):
            return in_table(help_of(["go", "help", "testflag"]))
        case ("go", *command):
            # Its tables are indented, and the rest is prose.
            return in_table("\n".join(re.findall(r"(?m)^\t.*", help_of(["go", "help", *command]))))
        case ("gh", *_):
            return in_table(sections("gh").get(" ".join(path), ""))
        case ("npm", *_):
            return in_brackets(sections("npm").get(" ".join(path), ""))
        case ("curl",):
            return in_table(help_of(["curl", "--help", "all"]))
        case ("ssh",):
            return in_clusters(help_of(["ssh"]))
        case ("find",):
            return in_expression(help_of(["find", "--help"]))
    return in_table(help_of([*path, "--help"]))


def mismatches(path, described, shown):
    command = " ".join(path)
    misleading = " ".join(options for start, options in MISLEADING.items() if command.startswith(start)).split()
    for option, arity in shown.items():
        if option in ("--help", "--version", "-?", *misleading):
            continue
        negates = option.startswith("--no-") and "--" + option[5:] in described
        ours = described.get(option, NONE if negates else None)
        # "-u, --update[=WHEN]" does not say whether the letter takes a value too, and "-u, -U NUM" joins two options.
        is_vague = arity == OPTIONAL and len(option) == 2
        # A later version has given it an optional value.
        is_older = (arity, ours) == (NONE, OPTIONAL) and option.startswith("--")
        if ours is None or not (ours == arity or is_vague or is_older):
            yield f"{command} {option} takes {arity}, but is {f'described with {ours}' if ours else 'not listed'}"


@pytest.mark.parametrize("program", PROGRAMS.split())
def test_a_description_has_every_option_of_the_help(program):
    assert shutil.which(program), f"{program} is not installed; run scripts/setup test"
    description = DESCRIPTIONS[program]
    described = dict(levels((program,), description, {}, description.get("sets", {})))
    shown = {path: documented(path) for path in described}
    assert sum(map(len, shown.values())) >= 5, "its help was not understood"
    found = [text for path in described for text in mismatches(path, described[path], shown[path])]
    assert not found, "\n".join(found)


def test_a_missing_option_and_a_wrong_arity_are_noticed():
    shown = in_table(
        "  -o, --output=FILE  write there\n      --color[=WHEN]  paint\n  -q  hush\n  --no-color  do not\n"
    )
    assert list(mismatches(("a",), listed("-o,--output=write --color? -q", {}), shown)) == []
    assert sorted(mismatches(("a",), listed("-o,--output --color?", {}), shown)) == [
        "a --output takes a value, but is described with no value",
        "a -o takes a value, but is described with no value",
        "a -q takes no value, but is not listed",
    ]
