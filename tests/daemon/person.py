"""A user with a scratch home folder, and a PATH that has only the programs that a test gives it."""

import json
import shutil

from harness import interlock


class Person:
    def __init__(self, root, home=None):
        self.folder, self.bin = root / "user", root / "path"
        self.folder.mkdir()
        self.bin.mkdir()
        self.home = home or self.folder / ".interlock"
        self.env = {"HOME": str(self.folder), "PATH": str(self.bin), "TMPDIR": str(root)}
        if home:
            self.env["INTERLOCK_HOME"] = str(home)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2) + "\n"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(self, name):
        return json.loads((self.folder / name).read_text("utf-8-sig"))

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def lend(self, *names):
        for name in names:
            (self.bin / name).symlink_to(shutil.which(name))

    def files(self):
        """All but Interlock's own, with None for a folder."""
        paths = (path for path in self.folder.rglob("*") if not path.is_relative_to(self.home))
        return {str(path.relative_to(self.folder)): path.read_bytes() if path.is_file() else None for path in paths}

    def run(self, *args, code=0, **options):
        done = interlock(*args, **{"env": self.env, "cwd": self.folder, **options})
        assert done.returncode == code, done.out + done.err
        return done

    def init(self, *args, **options):
        return self.run("init", "--yes", "--no-start", *args, **options)
