"""For LangChain and LangGraph: `InterlockMiddleware(client)`, `shell_tool(client)` and `LabelledStore`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command

from ._adapters import SHELL_DESCRIPTION, Clients, pass_on_prompt, session_for, with_defaults
from ._guard import acall, call
from ._langgraph_store import LabelledStore
from ._session import Session
from ._stamps import KEY, Stamp, make_stamp, stamps_in, take_stamps
from ._steps import Steps, arun, run
from ._values import snapshot
from .errors import InterlockError

__all__ = ["InterlockMiddleware", "LabelledStore", "shell_tool"]

Result = ToolMessage | Command[Any]


class _SandboxedShell(StructuredTool):
    """The daemon judges and records its commands when it runs them."""


def shell_tool(client: Clients[RunnableConfig], name: str = "shell") -> BaseTool:
    """A tool that runs the model's commands in Interlock's sandbox."""

    def steps(command: str, config: RunnableConfig) -> Steps[str]:
        try:
            return str((yield from session_for(client, config).shell(command)))
        except InterlockError as error:
            raise ToolException(str(error)) from error

    def shell(command: str, config: RunnableConfig) -> str:
        return run(steps(command, config))

    async def ashell(command: str, config: RunnableConfig) -> str:
        return await arun(steps(command, config))

    return _SandboxedShell.from_function(shell, ashell, name, SHELL_DESCRIPTION, handle_tool_error=True)


def _summary(result: Result) -> tuple[object, bool]:
    if isinstance(result, ToolMessage):
        return result.content, result.status == "error"
    # A command may carry the whole conversation, with the model's words in it, so like an error it must not vouch.
    return (result.update if isinstance(result, Command) else result), True


def _refusal(request: ToolCallRequest, error: InterlockError) -> ToolMessage:
    return ToolMessage(str(error), tool_call_id=request.tool_call["id"], name=request.tool_call["name"], status="error")


def _name(request: ToolCallRequest) -> str:
    """Earlier middleware may have put another tool in the place of the one that the model named."""
    return request.tool.name if request.tool else request.tool_call["name"]


def _pinned(request: ToolCallRequest) -> tuple[ToolCallRequest, dict[str, Any]]:
    """The request with arguments of its own, and what to judge."""
    tool_call = snapshot(request.tool_call)
    try:
        properties = request.tool.args if request.tool else {}
    except KeyError:  # a schema given as a dict need not list any
        properties = {}
    return request.override(tool_call=tool_call), with_defaults(tool_call["args"], properties)


def _messages_in(state: object) -> list[Any]:
    """Of a graph's state, or of an update to it."""
    messages = state.get("messages", []) if isinstance(state, Mapping) else getattr(state, "messages", state)
    return list(messages) if isinstance(messages, list | tuple) else [messages]


def _stamps_of(state: object) -> list[Stamp]:
    return stamps_in(getattr(message, "response_metadata", None) for message in _messages_in(state))


def _made_by(request: ToolCallRequest, result: Result) -> list[Any]:
    """A command may also carry other sessions' messages, which keep their stamps."""
    messages = _messages_in(result.update if isinstance(result, Command) else result)
    return [one for one in messages if getattr(one, "tool_call_id", None) == request.tool_call["id"]]


class InterlockMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Has Interlock judge every tool call. List it last: middleware after it could change a call that it has allowed.

    Set `prompts` if the message that starts a run is what the user typed. With `handoffs`, messages carry this
    session's labels to any other that takes them up.
    """

    def __init__(self, client: Clients[RunnableConfig], *, prompts: bool = False, handoffs: bool = True) -> None:
        super().__init__()
        self._client = client
        self._prompts = prompts
        self._handoffs = handoffs

    def _take(self, session: Session, state: object) -> Steps[None]:
        if self._handoffs:
            yield from take_stamps(session, _stamps_of(state))

    def _stamp(self, session: Session, state: object, messages: list[Any]) -> Steps[None]:
        if self._handoffs and (made := [one for one in messages if isinstance(one, BaseMessage)]):
            stamp = yield from make_stamp(session, _stamps_of(state))
            for message in made:
                message.response_metadata = {**message.response_metadata, KEY: stamp}

    def _start(self, state: AgentState[Any]) -> Steps[None]:
        session = session_for(self._client, get_config())
        yield from session.join_caller()
        # Before other middleware can put a summary in the place of those messages.
        yield from self._take(session, state)
        # Only here: later on, other middleware writes summaries and reminders in the user's name.
        if self._prompts and state["messages"] and isinstance(last := state["messages"][-1], HumanMessage):
            yield from pass_on_prompt(session, last.content)

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        run(self._start(state))

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await arun(self._start(state))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        session = session_for(self._client, get_config())
        run(self._take(session, request.state))
        response = handler(request)
        run(self._stamp(session, request.state, response.result))
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        session = session_for(self._client, get_config())
        await arun(self._take(session, request.state))
        response = await handler(request)
        await arun(self._stamp(session, request.state, response.result))
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        session = session_for(self._client, request.runtime.config)
        try:
            run(self._take(session, request.state))
            if isinstance(request.tool, _SandboxedShell):
                result = handler(request)
            else:
                pinned, args = _pinned(request)
                result = call(session, _name(pinned), args, lambda: handler(pinned), _summary)
        except InterlockError as error:
            return _refusal(request, error)
        run(self._stamp(session, request.state, _made_by(request, result)))
        return result

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        session = session_for(self._client, request.runtime.config)
        try:
            await arun(self._take(session, request.state))
            if isinstance(request.tool, _SandboxedShell):
                result = await handler(request)
            else:
                pinned, args = _pinned(request)
                result = await acall(session, _name(pinned), args, lambda: handler(pinned), _summary)
        except InterlockError as error:
            return _refusal(request, error)
        await arun(self._stamp(session, request.state, _made_by(request, result)))
        return result
