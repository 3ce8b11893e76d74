"""One request and its answer, on a connection of their own.

Sharing nothing makes a client safe across threads, event loops and forks, and leaves no doubt about which request an
error with a null id belongs to.
"""

import json
import os
import pwd
import socket
import time
from typing import Self

from ._steps import Pause, Steps
from .answers import Json
from .errors import BadRequest, Unavailable

MAX_REQUEST_BYTES = 16 << 20
MAX_ANSWER_BYTES = 256 << 20
MAX_ADDRESS_BYTES = 107
MAX_TOKEN_BYTES = 1024
TRY_LATER = -32000
REQUEST_ID, PROBE_ID = 1, 2
# Whatever the daemon says to this shows that it is alive.
PROBE = json.dumps({"jsonrpc": "2.0", "id": PROBE_ID, "method": "ping"}).encode() + b"\n"


class TryLater(Exception):
    """The daemon could not do it now."""


def find_token(given: str | None) -> str | None:
    """As the command line does. One that is named and empty is an error: going on without would shed its policy."""
    if given is not None:
        return given
    token, file = os.environ.get("INTERLOCK_TOKEN"), os.environ.get("INTERLOCK_TOKEN_FILE")
    if token is not None and file is not None:
        raise ValueError("set INTERLOCK_TOKEN or INTERLOCK_TOKEN_FILE, not both")
    if file is not None:
        try:
            with open(file, "rb") as opened:
                token = opened.read(MAX_TOKEN_BYTES).decode("utf-8-sig")
        except (OSError, UnicodeError):
            # The cause would quote the variable, and someone may have put the token itself there.
            raise ValueError(
                "INTERLOCK_TOKEN_FILE does not name a readable file that holds only a token, in UTF-8"
            ) from None
    if token is not None and not token.strip():
        raise ValueError("INTERLOCK_TOKEN or INTERLOCK_TOKEN_FILE gives an empty token; unset it to act as `default`")
    return token and token.strip()


def find_home(given: str | os.PathLike[str] | None) -> str:
    """As the command line does."""
    if named := (given and os.fspath(given)) or os.environ.get("INTERLOCK_HOME"):
        return os.path.realpath(named)
    own = os.environ.get("HOME", "")
    if not own.startswith("/"):
        try:
            own = pwd.getpwuid(os.geteuid()).pw_dir
        except KeyError:
            own = "/nonexistent"
    return os.path.realpath(os.path.join(own, ".interlock"))


def encode(method: str, params: Json) -> bytes:
    given = {key: value for key, value in params.items() if value is not None}
    request = {"jsonrpc": "2.0", "id": REQUEST_ID, "method": method, "params": given}
    try:
        line = json.dumps(request, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except UnicodeEncodeError:
        raise BadRequest(f"the text for `{method}` has a lone surrogate, and so is not valid Unicode") from None
    except (TypeError, ValueError) as error:
        raise BadRequest(f"the parameters of `{method}` are not JSON: {error}") from None
    if len(line) > MAX_REQUEST_BYTES:
        raise BadRequest(f"the request is over Interlock's limit of {MAX_REQUEST_BYTES} bytes")
    return line + b"\n"


def _result_of(message: Json) -> Json:
    error, result = message.get("error"), message.get("result")
    if isinstance(error, dict):
        if error.get("code") == TRY_LATER:
            raise TryLater(error.get("message"))
        raise BadRequest(f"Interlock refused the request: {error.get('message')}")
    if "error" in message or message.get("id") != REQUEST_ID or not isinstance(result, dict):
        raise Unavailable("Interlock's socket sent something that is no answer to the request")
    return result


class Exchange:
    """A broken connection raises OSError, after which the request may be sent again."""

    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.setblocking(False)
        self._received = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def connect(self, home: str) -> None:
        path = os.path.join(home, "agent.sock")
        if len(os.fsencode(path)) <= MAX_ADDRESS_BYTES:
            return self._socket.connect(path)
        folder = os.open(home, os.O_PATH | os.O_DIRECTORY)
        try:
            self._socket.connect(f"/proc/self/fd/{folder}/agent.sock")
        finally:
            os.close(folder)

    def send(self, line: bytes, seconds: float) -> Steps[None]:
        deadline = time.monotonic() + seconds
        rest = memoryview(line)
        while rest:
            try:
                rest = rest[self._socket.send(rest, socket.MSG_NOSIGNAL) :]
            except BlockingIOError:
                if (left := deadline - time.monotonic()) <= 0:
                    raise Unavailable(f"Interlock did not take the request within {seconds:g} seconds") from None
                yield Pause(left, self._socket.fileno(), writing=True)
            except BrokenPipeError:
                return  # a daemon that turns a user away says why before it closes

    def answer(self, seconds: float, patient: bool = False) -> Steps[Json]:
        """If `patient`, it waits for as long as the daemon shows signs of life."""
        probing = False
        while True:
            message = yield from self._message(seconds / 2 if patient else seconds)
            if message is None and patient and not probing:
                probing = True
                yield from self.send(PROBE, seconds)
            elif message is None:
                raise Unavailable(f"Interlock did not answer within {seconds:g} seconds")
            elif probing and message.get("id") == PROBE_ID:
                probing = False
            else:
                return _result_of(message)

    def _message(self, seconds: float) -> Steps[Json | None]:
        deadline = time.monotonic() + seconds
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            if searched > MAX_ANSWER_BYTES:
                raise Unavailable(f"Interlock's answer is over {MAX_ANSWER_BYTES} bytes")
            try:
                chunk = self._socket.recv(1 << 16)
            except BlockingIOError:
                if (left := deadline - time.monotonic()) <= 0:
                    return None
                yield Pause(left, self._socket.fileno())
                continue
            if not chunk:
                raise ConnectionResetError("the connection was closed")
            self._received += chunk
        line, self._received = self._received[:end], self._received[end + 1 :]
        try:
            message = json.loads(line.decode())
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
            raise Unavailable("Interlock's socket sent something that is not JSON-RPC")
        return message
