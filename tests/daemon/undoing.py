"""What the tests of `changes` and `undo` share."""

import json
import os
import stat


def tree(top):
    """All that an undo promises to bring back."""
    found = {}
    for path in (top, *top.rglob("*")):
        mode = path.lstat().st_mode
        content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
        found[str(path.relative_to(top))] = stat.filemode(mode), content
    return found


def run(daemon, text, **params):
    """Runs shell text that the rules cannot see, and that must succeed."""
    result = daemon.exec("bash -es", stdin=text, **params)
    assert result.get("exit_code") == 0, result
    return result


def undo(daemon, *args, code=0, **options):
    done = daemon.cli("undo", "--yes", "--json", *args, **options)
    assert done.returncode == code, done.out + done.err
    return json.loads(done.out)


def conflicts(undone):
    return {one["path"]: one["why"] for one in undone["conflicts"]}


def steps(daemon, *args):
    """What each step did, by its record."""
    (listed,) = daemon.data("changes", *args)
    return {step["record"]: {file["path"]: file["change"] for file in step["files"]} for step in listed["steps"]}


def packs(daemon):
    return sorted(daemon.home.glob("undo/[0-9]*/*"))


def read(daemon, name):
    return (daemon.workspace / name).read_text()
