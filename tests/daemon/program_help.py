"""Reads the options that a program's own help lists, and how each takes a value."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

NONE, OPTIONAL, ONE = "no value", "an optional value", "a value"

# No program is to look for updates or report its use.
QUIET = {
    "LC_ALL": "C",
    "COLUMNS": "200",
    "GOTOOLCHAIN": "local",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "0",
    "DO_NOT_TRACK": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_update_notifier": "false",
}
TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m|\x1b\].*?\x1b\\")
SPELLING = r"--?(?:\[no-\])?[A-Za-z0-9#?@][\w.-]*(?<![.])|-[#?.]"
# One spelling and what stands for its value: --a[=B], -a[<b>], --a=B, --a <b>, -a B or --a string.
ENTRY = re.compile(
    rf"({SPELLING})(?:\.\.\.)?"
    r"(?:(?P<optional>\[\S*\](?:\.\.\.)?| \w+\[=\S*\]| \[<[^>]*>\])"
    r"|(?P<one>=\S*[^\s,]| ?<[^>]*>[^\s,]*| [\[({'\"]\S*[^\s,]| [A-Z][A-Z_0-9]*(?![a-z])[^\s,]*| [a-z][^\s,]*(?=,|$)))?"
    r"(?P<more>, *|  ?(?=--?\w))?"
)


def help_of(command):
    with tempfile.TemporaryDirectory() as folder:
        # Some of git's commands show their help only inside a repository.
        for name in (".git/objects", ".git/refs", "go/telemetry"):
            Path(folder, name).mkdir(parents=True)
        Path(folder, ".git/HEAD").write_text("ref: refs/heads/main\n")
        Path(folder, "go/telemetry/mode").write_text("off")
        own = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "npm_config_cache"), folder)
        done = subprocess.run(
            command, cwd=folder, env=os.environ | QUIET | own, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    return TERMINAL_CODES.sub("", (done.stdout + done.stderr).decode(errors="replace"))


def in_table(text, deepest=8):
    """From lines that start with an option, as most programs print them."""
    found = {}
    for line in text.expandtabs().splitlines():
        if len(line) - len(line.lstrip()) > deepest:
            continue
        rest = re.split(r"(?<!,) {2,}| +: ", line.strip())[0]
        spellings, arity = [], NONE
        while entry := ENTRY.match(rest):
            spellings.append(entry[1].replace("[no-]", ""))
            arity = OPTIONAL if entry["optional"] else ONE if entry["one"] else arity
            rest = rest[entry.end() :]
            if not entry["more"]:
                break
        # A sentence may start with an option, and -NUM stands for any number.
        if not re.match(r" ?[a-z]+ |[.;:)]", rest):
            found = {spelling: arity for spelling in spellings if not re.fullmatch(r"-NUM|-\d+", spelling)} | found
    return found


def in_brackets(text):
    """From a synopsis such as npm's: [-w|--workspace <name>]."""
    found = {}
    for names, value in re.findall(r"\[(-[\w|-]+)(\[=|=| [^\]-])?", text):
        found |= dict.fromkeys(names.split("|"), OPTIONAL if value == "[=" else ONE if value else NONE)
    return found


def in_clusters(text):
    """From a synopsis such as ssh's: [-46Aa] [-B interface]."""
    found = {
        f"-{letter}": NONE for letters in re.findall(r"\[-(\w+)\]", text) for letter in letters if letter.isalpha()
    }
    return found | dict.fromkeys(re.findall(r"\[(-\w) ", text), ONE)


def in_expression(text):
    """From find's, where they follow each other in a line: -name PATTERN -empty."""
    text = text[text.lower().index("positional options") : text.index("Valid arguments")]
    return {name: ONE if value else NONE for name, value in re.findall(r"(?<=\s)(-[a-z][\w-]+)( [A-Z\[])?", text)}
