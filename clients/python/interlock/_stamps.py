"""Statements that travel in the metadata of a framework's messages, which no model sees.

A stamp says `by` which session a message was made, holds that session's `statement`, and lists the stamps that the
session `has` received since its last. So whoever takes up a conversation need receive only the latest few.
"""

import os
import socket
from collections.abc import Iterable, Mapping
from typing import Any

from ._adapters import digest
from ._session import Session
from ._steps import Steps
from .errors import InterlockError

KEY = "interlock"
Stamp = Mapping[str, Any]


def stamps_in(metadata: Iterable[object]) -> list[Stamp]:
    """One that is damaged has no statement, and so counts as the worst."""
    found = (one[KEY] for one in metadata if isinstance(one, Mapping) and KEY in one)
    return [stamp if isinstance(stamp, Mapping) else {} for stamp in found]


def _author(session: Session) -> str:
    return digest(socket.gethostname(), os.geteuid(), *session.identity)


def _name(stamp: Stamp) -> str:
    return digest(stamp.get("by"), stamp.get("statement"))


def _outstanding(session: Session, stamps: list[Stamp]) -> list[Stamp]:
    latest = {str(stamp.get("by")): stamp for stamp in stamps}
    latest.pop(_author(session), None)
    covered = {str(name) for stamp in stamps if isinstance(stamp.get("has"), list) for name in stamp["has"]}
    return [stamp for stamp in latest.values() if _name(stamp) not in covered]


def take_stamps(session: Session, stamps: list[Stamp]) -> Steps[None]:
    for stamp in _outstanding(session, stamps):
        yield from session.receive(stamp.get("statement"))


def make_stamp(session: Session, taken: list[Stamp]) -> Steps[Stamp]:
    try:
        statement = yield from session.hand_off()
    except InterlockError:
        # The run can go on without the daemon, and any other session will take this for the worst.
        statement = None
    return {"by": _author(session), "statement": statement, "has": list(map(_name, _outstanding(session, taken)))}
