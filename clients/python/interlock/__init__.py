"""Asks the Interlock daemon before an agent's tools run. The adapters for frameworks are separate modules."""

from .answers import Decision, Labels, Outcome, Received, Risk, Status
from .client import AsyncClient, BaseClient, Client
from .errors import BadRequest, Denied, Held, InterlockError, Replayed, Unavailable, Withheld

__all__ = [
    "AsyncClient",
    "BadRequest",
    "BaseClient",
    "Client",
    "Decision",
    "Denied",
    "Held",
    "InterlockError",
    "Labels",
    "Outcome",
    "Received",
    "Replayed",
    "Risk",
    "Status",
    "Unavailable",
    "Withheld",
]
