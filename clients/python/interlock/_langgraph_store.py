"""LangGraph's long-term memory, with labels."""

from collections.abc import Iterable

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.store.base import BaseStore, GetOp, Op, PutOp, Result, SearchItem, SearchOp

from ._adapters import Clients, digest, session_for
from ._session import Session
from ._steps import Steps, arun, run
from .client import BaseClient


def _keys_written(op: PutOp) -> list[str]:
    """A search of any namespace above an item may find it."""
    above = [digest(op.namespace[:size]) for size in range(1, len(op.namespace) + 1)]
    return [digest(op.namespace, op.key), *above]


def _keys_read(op: Op, result: Result) -> list[str]:
    """An empty list stands for all."""
    if isinstance(op, GetOp):
        return [digest(op.namespace, op.key)]
    if not isinstance(op, SearchOp) or not op.namespace_prefix:
        return []
    # Some stores match a prefix as text, and so find items of a neighbouring namespace.
    found = result if isinstance(result, list) else []
    namespaces = {tuple(item.namespace) for item in found if isinstance(item, SearchItem)}
    return [digest(namespace) for namespace in {tuple(op.namespace_prefix), *namespaces}]


class LabelledStore(BaseStore):
    """Wraps a store, so that whoever reads a value takes on the labels of the sessions that wrote it.

    Agents that share the store must give it the same `name`.
    """

    def __init__(self, store: BaseStore, client: Clients[RunnableConfig], name: str = "langgraph") -> None:
        self._store = store
        self._client = client
        self._name = name
        self.supports_ttl = store.supports_ttl
        self.ttl_config = store.ttl_config

    def _session(self) -> Session:
        # Outside a run there is no config, and one client needs none.
        return session_for(self._client, RunnableConfig() if isinstance(self._client, BaseClient) else get_config())

    def _before(self, ops: list[Op]) -> Steps[None]:
        for op in ops:
            if isinstance(op, PutOp) and op.value is not None:
                yield from self._session().remember(self._name, _keys_written(op))

    def _after(self, ops: list[Op], results: list[Result]) -> Steps[None]:
        for op, result in zip(ops, results, strict=True):
            if not isinstance(op, PutOp):
                yield from self._session().recall(self._name, _keys_read(op, result))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        listed = list(ops)
        run(self._before(listed))
        results = self._store.batch(listed)
        run(self._after(listed, results))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        listed = list(ops)
        await arun(self._before(listed))
        results = await self._store.abatch(listed)
        await arun(self._after(listed, results))
        return results
