"""What the adapters for frameworks share."""

import hashlib
import json
import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ._session import Session, running_tool
from ._steps import Steps
from .client import BaseClient
from .errors import InterlockError

Context = TypeVar("Context")
# One client, or a function that gives each conversation its own.
Clients = BaseClient | Callable[[Context], BaseClient]

SHELL_DESCRIPTION = (
    "Runs a shell command in a sandbox, in the project's folder, and returns its output. "
    "A risky command may wait for a person's approval."
)


def session_for(clients: Clients[Context], context: Context) -> Session:
    return (clients if isinstance(clients, BaseClient) else clients(context))._session


def digest(*parts: object) -> str:
    """As a key of a store, it stays apart from keys that differ only in case or punctuation."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


def with_defaults(args: Mapping[str, Any], properties: Mapping[str, Any]) -> dict[str, Any]:
    """An argument that the model left out still has a value when the tool runs."""
    schemas = {name: schema for name, schema in properties.items() if isinstance(schema, Mapping)}
    return {name: schema["default"] for name, schema in schemas.items() if "default" in schema} | dict(args)


def _typed_text(part: object) -> str:
    if isinstance(part, Mapping) and part.get("type") in ("text", "input_text") and "mime_type" not in part:
        part = part.get("text")
    return part if isinstance(part, str) else ""


def pass_on_prompt(session: Session, content: object) -> Steps[None]:
    """Takes the text of a user's message, but no attachment: a stranger may have written that."""
    parts = content if isinstance(content, list | tuple) else [content]
    text = "\n".join(filter(None, map(_typed_text, parts)))
    # An agent that is started from inside a tool takes its prompt from a model, not from the user.
    if not text or running_tool.get():
        return
    try:
        yield from session.prompt(text)
    except InterlockError as error:
        # Without it, more calls are held, and none is let through.
        logging.getLogger("interlock").warning("the user's prompt was not passed on: %s", error)
