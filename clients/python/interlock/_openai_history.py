"""The OpenAI Agents SDK's memory of a conversation, with labels."""

from agents import SessionSettings, TResponseInputItem
from agents.memory import Session as History

from ._adapters import digest
from ._steps import arun
from .client import BaseClient


class LabelledSession:
    """Wraps one of the SDK's sessions, so that whoever reads it takes on the labels of those that wrote to it.

    `client` is that of the agent which the run starts with. Agents that share a database must give it the same `name`.
    """

    def __init__(self, history: History, client: BaseClient, name: str = "openai-agents") -> None:
        self._history = history
        self._session = client._session
        self._name = name
        self.session_id = history.session_id
        self.session_settings: SessionSettings | None = getattr(history, "session_settings", None)

    async def _recall(self) -> None:
        await arun(self._session.recall(self._name, [digest(self.session_id)]))

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        items = await self._history.get_items(limit)
        if items:
            await self._recall()
        return items

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await arun(self._session.remember(self._name, [digest(self.session_id)]))
        await self._history.add_items(items)

    async def pop_item(self) -> TResponseInputItem | None:
        await self._recall()
        return await self._history.pop_item()

    async def clear_session(self) -> None:
        await self._history.clear_session()
