"""For Pydantic AI: the capability `Interlock(client)`, and `shell_tool(client)`."""

import secrets
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic_ai import AgentRunResult, ModelMessage, ModelRequest, ModelResponse, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from ._adapters import SHELL_DESCRIPTION, Clients, pass_on_prompt, session_for, with_defaults
from ._guard import acall
from ._stamps import KEY, Stamp, make_stamp, stamps_in, take_stamps
from ._steps import arun
from ._values import describe_args, snapshot
from .errors import InterlockError

__all__ = ["Interlock", "shell_tool"]

Context = RunContext[Any]
# Marks the tool whose commands the daemon judges when it runs them. Another toolset cannot guess it.
SANDBOXED = secrets.token_hex(16)


def shell_tool(client: Clients[Context], name: str = "shell") -> Tool[Any]:
    """A tool that runs the model's commands in Interlock's sandbox."""

    async def shell(context: RunContext[Any], command: str) -> str:
        try:
            return str(await arun(session_for(client, context).shell(command)))
        except InterlockError as error:
            raise ToolFailed(str(error)) from error

    return Tool(shell, name=name, description=SHELL_DESCRIPTION, metadata={"interlock": SANDBOXED})


def _stamps_of(messages: list[ModelMessage]) -> list[Stamp]:
    return stamps_in(message.metadata for message in messages)


@dataclass
class _Judged(WrapperToolset[Any]):
    """A toolset rather than a hook, since hooks that run later may still change the arguments."""

    client: Clients[Context]

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: Context, tool: ToolsetTool[Any]) -> Any:
        if (tool.tool_def.metadata or {}).get("interlock") == SANDBOXED:
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        session = session_for(self.client, ctx)
        try:
            args = snapshot(tool_args)
            judged = _as_declared(args, tool.tool_def.parameters_json_schema.get("properties", {}))
            return await acall(session, name, judged, lambda: self.wrapped.call_tool(name, args, ctx, tool))
        except InterlockError as error:
            raise ToolFailed(str(error)) from error


def _as_declared(args: dict[str, Any], properties: dict[str, Any]) -> dict[str, Any]:
    """A tool whose only parameter is a model shows that model's fields as its parameters, and rules name those."""
    if len(args) == 1 and not args.keys() & properties.keys():
        (only,) = describe_args(args).values()
        if isinstance(only, dict) and only.keys() & properties.keys():
            return only
    return with_defaults(args, properties)


@dataclass
class Interlock(AbstractCapability[Any]):
    """Has Interlock judge the calls to every toolset. Set `prompts` if a run's prompt is what the user typed.

    With `handoffs`, messages carry this session's labels to any other that gets them as its history.
    """

    client: Clients[Context]
    _: KW_ONLY
    prompts: bool = False
    handoffs: bool = True

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Judged(toolset, self.client)

    async def _take(self, ctx: Context) -> None:
        if self.handoffs:
            await arun(take_stamps(session_for(self.client, ctx), _stamps_of(ctx.messages)))

    async def _stamp(self, ctx: Context, message: ModelMessage) -> None:
        if self.handoffs:
            stamp = await arun(make_stamp(session_for(self.client, ctx), _stamps_of(ctx.messages)))
            message.metadata = {**(message.metadata or {}), KEY: stamp}

    async def before_run(self, ctx: Context) -> None:
        session = session_for(self.client, ctx)
        await arun(session.join_caller())
        # A history may end in tool calls, which then run before any model is asked.
        await self._take(ctx)
        if self.prompts:
            await arun(pass_on_prompt(session, ctx.prompt))

    async def before_model_request(self, ctx: Context, request_context: ModelRequestContext) -> ModelRequestContext:
        await self._take(ctx)
        return request_context

    async def after_model_request(
        self, ctx: Context, *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        await self._stamp(ctx, response)
        return response

    async def after_run(self, ctx: Context, *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        # Tools that were called beside the final answer have their results after it.
        if (messages := result.new_messages()) and isinstance(messages[-1], ModelRequest):
            await self._stamp(ctx, messages[-1])
        return result
