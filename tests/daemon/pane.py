"""A real terminal emulator: one pane of a tmux server of its own."""

import itertools
import re
import shlex
import subprocess

from harness import BINARY, PATIENCE, eventually

LATER = "Escape"
NUMBERS = itertools.count()


class Pane:
    """Runs `interlock WORDS`, and `after` on the same shell line. Its end is shown as "exit CODE"."""

    def __init__(self, *words, cwd, after="", size=(50, 120), **options):
        self.socket = cwd.parent / f"tmux-{next(NUMBERS)}.sock"
        self.options = options  # for subprocess.run
        script = f'{shlex.join(map(str, [BINARY, *words]))} {after}; echo "exit $?"; exec sleep 600'
        place = ["-y", size[0], "-x", size[1], "-c", cwd]
        self.tmux("-f", "/dev/null", "-u", "new-session", "-d", *place, "bash", "-c", script)

    def tmux(self, *words):
        argv = ["tmux", "-S", self.socket, *map(str, words)]
        quiet = {"capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(argv, check=True, **quiet, **self.options).stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", "-J", *options)

    def shows(self, pattern):
        try:
            return eventually(lambda: re.search(pattern, self.screen()), pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.screen()}") from None

    def modes(self, *names):
        return self.tmux("display-message", "-p", " ".join(f"#{{{name}}}" for name in names)).split()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def paste(self, text):
        self.tmux("set-buffer", text, ";", "paste-buffer", "-p")

    def choose(self, key):
        """Returns the number that confirms the choice."""
        self.shows("Esc later")
        self.press(key)
        return self.shows(r"Type (\d+) to")[1]

    def answer(self, key):
        self.press(*self.choose(key))

    def close(self):
        self.tmux("kill-server")
