"""For the OpenAI Agents SDK: `protect(agent, client)`, `shell_tool(client)` and `LabelledSession(history, client)`."""

import copy
import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from agents import (
    Agent,
    FunctionTool,
    GuardrailFunctionOutput,
    Handoff,
    InputGuardrail,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    TResponseInputItem,
    UserError,
    function_tool,
)
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function

from ._adapters import SHELL_DESCRIPTION, Clients, pass_on_prompt, session_for, with_defaults
from ._openai_history import LabelledSession
from ._session import Session, ToolRun, running_tool
from ._steps import Steps, arun
from .errors import BadRequest, InterlockError

__all__ = ["LabelledSession", "protect", "shell_tool"]

A = TypeVar("A", bound=Agent[Any])
Context = RunContextWrapper[Any]
# An attribute, since the SDK copies tools and since a name proves nothing.
JUDGED_BY = "_interlock_judged_by"
THE_SANDBOX = "exec"
PROTECTION = "_interlock_protection"
SESSIONS = "_interlock_sessions"


def _sessions_of_run(context: Context) -> dict[object, Session]:
    """Its agents share one conversation, and so their labels. All of a run's contexts have one `usage`."""
    sessions: dict[object, Session] = vars(context.usage).setdefault(SESSIONS, {})
    return sessions


def _join_run(context: Context, session: Session) -> Steps[None]:
    sessions = _sessions_of_run(context)
    if session.identity not in sessions:
        for other in list(sessions.values()):
            yield from other.pass_labels(session)
        sessions[session.identity] = session


def _tell_run(context: Context, session: Session) -> Steps[None]:
    """Any of the others may have the conversation next, in this run or a later one."""
    for other in list(_sessions_of_run(context).values()):
        if other.identity != session.identity:
            yield from session.pass_labels(other)


def shell_tool(client: Clients[Context], name: str = "shell") -> FunctionTool:
    """A tool that runs the model's commands in Interlock's sandbox."""

    async def shell(context: RunContextWrapper[Any], command: str) -> str:
        session = session_for(client, context)
        try:
            await arun(_join_run(context, session))
            outcome = await arun(session.shell(command))
            await arun(_tell_run(context, session))
            return str(outcome)
        except InterlockError as error:
            return str(error)

    tool = function_tool(shell, name_override=name, description_override=SHELL_DESCRIPTION)
    setattr(tool, JUDGED_BY, THE_SANDBOX)
    return tool


def protect(agent: A, client: Clients[Context], *, prompts: bool = False, unjudged: Collection[str] = ()) -> A:
    """Has Interlock judge the function tools of `agent`, and of the agents that it hands off to or uses as tools.

    The agents are changed in place. One that `protect` was given before keeps its own client, and labels pass between
    them. Set `prompts` if a run's input is what the user typed. Hosted tools and MCP servers cannot be judged here, and
    are refused unless `unjudged` names them.
    """
    protection = _Protection(client, prompts, {unjudged} if isinstance(unjudged, str) else set(unjudged))
    protection.cover(agent)
    setattr(agent, PROTECTION, protection)
    others = [guardrail for guardrail in agent.input_guardrails if guardrail.name != "interlock"]
    agent.input_guardrails = [*others, InputGuardrail(protection.start_run, "interlock", run_in_parallel=False)]
    return agent


@dataclass
class _Allowed:
    run: ToolRun
    call_id: str
    failed: bool = False


def _parse(arguments: str) -> dict[str, Any]:
    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(named := dict(pairs)) < len(pairs):
            raise ValueError("a key is there twice")  # the tool's own parser might take the other one
        return named

    try:
        args = json.loads(arguments or "{}", object_pairs_hook=members)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the arguments are not valid JSON: {error}") from None
    if not isinstance(args, dict):
        raise BadRequest("the arguments must be a JSON object")
    return args


class _Protection:
    def __init__(self, client: Clients[Context], prompts: bool, unjudged: set[str]) -> None:
        self._client = client
        self._prompts = prompts
        self._unjudged = unjudged
        self._allowed: WeakKeyDictionary[Context, _Allowed] = WeakKeyDictionary()

    def cover(self, agent: Agent[Any], seen: set[int] | None = None) -> None:
        seen = set() if seen is None else seen
        if id(agent) in seen:
            return
        seen.add(id(agent))
        others = [tool.name for tool in agent.tools if not isinstance(tool, FunctionTool)]
        if unjudged := {*others, *(server.name for server in agent.mcp_servers)} - self._unjudged:
            raise UserError(
                f"Interlock cannot judge {sorted(unjudged)} of the agent {agent.name!r}. Use function tools and "
                "`shell_tool`, start MCP servers through `interlock mcp`, and name what remains in `unjudged`"
            )
        tools = [self._guarded(tool) for tool in agent.tools]
        if any(new is not old for new, old in zip(tools, agent.tools, strict=True)):
            agent.tools = tools
        agent.handoffs = [self._followed(to) if isinstance(to, Handoff) else to for to in agent.handoffs]
        for link in (*agent.handoffs, *tools):
            target = getattr(link, "_agent_ref", None)
            if isinstance(reached := target() if target else getattr(link, "_agent_instance", link), Agent):
                self._in_charge_of(reached).cover(reached, seen)

    def _in_charge_of(self, agent: Agent[Any]) -> "_Protection":
        own: _Protection = getattr(agent, PROTECTION, self)
        return self if own._client is self._client else own

    def _is_covered(self, part: object, name: str) -> bool:
        judge = getattr(part, JUDGED_BY, None)
        if judge is not None and judge is not THE_SANDBOX and judge is not self._client:
            raise UserError(f"{name} is protected by another client; to choose one for each run, pass a function")
        return judge is not None

    def _followed(self, handoff: Handoff[Any, Any]) -> Handoff[Any, Any]:
        """Its target may be chosen only when it is taken."""
        if self._is_covered(handoff, handoff.tool_name):
            return handoff

        async def take(context: Context, arguments: str) -> Any:
            target = await handoff.on_invoke_handoff(context, arguments)
            self._in_charge_of(target).cover(target)
            return target

        followed = copy.copy(handoff)
        followed.on_invoke_handoff = take
        setattr(followed, JUDGED_BY, self._client)
        return followed

    def _guarded(self, tool: Tool) -> Tool:
        if not isinstance(tool, FunctionTool) or self._is_covered(tool, tool.name):
            return tool

        async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            session = session_for(self._client, data.context)
            try:
                args = with_defaults(_parse(data.context.tool_arguments), tool.params_json_schema.get("properties", {}))
                await arun(_join_run(data.context, session))
                decision = await arun(session.authorize(tool.qualified_name, args))
            except InterlockError as error:
                return ToolGuardrailFunctionOutput.reject_content(str(error))
            self._allowed[data.context] = allowed = _Allowed(ToolRun(session), decision.call_id)
            running_tool.set(allowed.run)  # each call has a task of its own, from which the tool's is started
            return ToolGuardrailFunctionOutput.allow()

        async def note_failure(context: Context, error: Exception) -> Any:
            # The SDK turns an error into a result, and an error must not vouch for what it quotes.
            if allowed := self._allowed.get(context):
                allowed.failed = True
            return await maybe_invoke_function_tool_failure_error_function(
                function_tool=tool, context=context, error=error
            )

        # Ours are nearest to the tool, so that no person is asked about a call that another guardrail then stops.
        guarded = set_function_tool_failure_error_function(copy.copy(tool), note_failure)
        guarded.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), ToolInputGuardrail(check, "interlock")]
        report: ToolOutputGuardrail[Any] = ToolOutputGuardrail(self._report, "interlock")
        guarded.tool_output_guardrails = [report, *(tool.tool_output_guardrails or ())]
        setattr(guarded, JUDGED_BY, self._client)
        return guarded

    async def _report(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        allowed = self._allowed.pop(data.context)
        try:
            await arun(allowed.run.session.report(allowed.call_id, data.output, allowed.failed, allowed.run))
            await arun(_tell_run(data.context, allowed.run.session))
        except InterlockError as error:
            return ToolGuardrailFunctionOutput.reject_content(str(error))
        return ToolGuardrailFunctionOutput.allow()

    async def start_run(
        self, context: Context, agent: Agent[Any], given: str | list[TResponseInputItem]
    ) -> GuardrailFunctionOutput:
        if any(isinstance(tool, FunctionTool) and not hasattr(tool, JUDGED_BY) for tool in agent.tools):
            raise UserError(f"the agent {agent.name!r} has gained a tool since `protect`; call that again")
        self.cover(agent)
        session = session_for(self._client, context)
        await arun(session.join_caller())
        await arun(_join_run(context, session))
        items: list[Any] = [{"role": "user", "content": given}] if isinstance(given, str) else given
        if self._prompts and items and items[-1].get("role") == "user":
            await arun(pass_on_prompt(session, items[-1].get("content")))
        return GuardrailFunctionOutput(output_info=None, tripwire_triggered=False)
